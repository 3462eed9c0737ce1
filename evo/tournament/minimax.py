"""An equilibrium of a zero-sum table, as accurate as float64 allows.

The row player's linear programme is: maximise v over weights x ≥ 0 with Σx = 1 and xᵀA ≥ v.
Its multipliers are the column player's weights.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

# The solver is content with errors near 1e-9, so each round after the first magnifies what is
# left by one of these factors. Nearly singular tables may defeat one factor and yield to another.
_ZOOMS = (1.0, 1e6, 1e3, 1e7, 1e5, 1e8, 1e4)
_TOLERANCES = {"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9}


def solve_zero_sum(payoffs: ArrayLike) -> tuple[float, Floats, Floats]:
    """The value, row weights (R,) and column weights (C,) of a table (R, C) of the row's payoffs.

    Where there are several equilibria this is one of them, usually with few strategies in use.
    """
    table = np.asarray(payoffs, dtype=np.float64)
    low, span = table.min(), np.ptp(table) or 1.0
    scaled = (table - low) / span
    rounding = 4 * np.finfo(np.float64).eps * max(1.0, np.abs(table).max() / span)

    rows, columns = _safest(scaled), _safest(-scaled.T)
    for zoom in _ZOOMS:
        if _gap(scaled, rows, columns) <= rounding * np.sqrt(np.count_nonzero(rows)):
            break
        new_rows, new_columns = _refine(scaled, rows, columns, zoom)
        rows = _best(scaled, rows, new_rows, _level(scaled, new_rows, new_columns))
        columns = _best(-scaled.T, columns, new_columns, _level(-scaled.T, new_columns, new_rows))
    return float(low + span * (rows @ scaled @ columns)), rows, columns


def _gap(table: Floats, rows: Floats, columns: Floats) -> float:
    """What the two players' best replies gain together: zero at an equilibrium."""
    return float((table @ columns).max() - (rows @ table).min())


def _safest(table: Floats) -> Floats:
    """All the weight on the row whose worst payoff is highest."""
    weights = np.zeros(len(table))
    weights[table.min(axis=1).argmax()] = 1.0
    return weights


def _best(table: Floats, *candidates: Floats) -> Floats:
    """The row weights that guarantee most."""
    return max(candidates, key=lambda rows: (rows @ table).min())


def _refine(table: Floats, rows: Floats, columns: Floats, zoom: float) -> tuple[Floats, Floats]:
    """Solve the programme for the correction to these weights, magnified by `zoom`.

    This is iterative refinement (Gleixner, Steffy and Wolter, 2016). The unknowns are the changes
    in x, in each column's slack xᵀA − v, and in v; the costs are those reduced by `columns`.
    """
    from scipy import optimize, sparse

    height, width = table.shape
    earned, conceded = rows @ table, table @ columns
    # The solver drops tiny coefficients. Adding 1 avoids them and changes nothing, as Σx is fixed.
    equations = sparse.block_array(
        [
            [table.T + 1, -sparse.eye_array(width), -np.ones((width, 1))],
            [np.ones((1, height)), None, None],
        ]
    )
    floors = -zoom * np.concatenate([rows, earned - earned.min(), [np.inf]])
    result = optimize.linprog(
        zoom * np.concatenate([conceded.max() - conceded, columns, [0.0]]),
        A_eq=equations,
        b_eq=np.zeros(width + 1),
        bounds=np.column_stack([floors, np.full_like(floors, np.inf)]),
        options=_TOLERANCES | {"maxiter": 50 * (height + width)},
    )
    if not result.success:
        return rows, columns
    return (
        _normalised((result.x - floors)[:height]),
        _normalised(result.lower.marginals[height:-1]),
    )


def _level(table: Floats, rows: Floats, columns: Floats) -> Floats:
    """Nudge the rows in use so that they earn exactly the same against every column in use."""
    used = rows > 0
    block = table[used][:, columns > 0]
    earned = rows[used] @ block
    equations = np.vstack([(block - block.mean(axis=1, keepdims=True)).T, np.ones(len(block))])
    levelled = rows.copy()
    levelled[used] += np.linalg.lstsq(equations, np.append(earned.mean() - earned, 0.0))[0]
    return _normalised(levelled)


def _normalised(weights: Floats) -> Floats:
    kept = np.maximum(weights, 0.0)
    return np.asarray(kept / kept.sum())
