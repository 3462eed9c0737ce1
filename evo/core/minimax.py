"""An equilibrium of a zero-sum table, as accurate as float64 allows.

The row player's linear programme is: maximise v over weights x ≥ 0 with Σx = 1 and xᵀA ≥ v.
Its multipliers are the column player's weights.
"""

from decimal import Context, Decimal, localcontext
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evo.core.units import ordinary

Floats = NDArray[np.float64]
Numbers = NDArray[Any]  # Fractions or Decimals, held as objects

_LARGE = 1e3
_FEW_CELLS = 36  # So few are solved in long decimals sooner than SciPy's solver is imported.
MOST_PRECISE_CELLS = 128 * 128  # Solving this much again in long decimals takes about a second.


def solve_zero_sum(payoffs: ArrayLike, *, precise: bool = True) -> tuple[float, Floats, Floats]:
    """Returns the value and optimal strategies (R,) and (C,), for the row's `payoffs` (R, C).

    Where there are several equilibria this is one of them. Best responses gain only rounding error,
    unless the table has nearly identical strategies and more than `MOST_PRECISE_CELLS` entries
    among the contenders: then they may gain about 1e-9 of the payoff range. Unless it is to be
    `precise`, they may always gain that much.
    """
    table = np.asarray(payoffs, dtype=np.float64)
    tame = tamed(table)
    if tame is not table:
        value, rows, columns = _solved(tame, precise)
        if _gap(table, rows, columns) <= 1e-14 * np.ptp(tame):
            return value, rows, columns
    return _solved(table, precise)


def tamed(payoffs: Floats) -> Floats:
    """Returns the payoffs with extreme outliers clipped, so that they do not swamp the others.

    As a rule that leaves the equilibria as they are. With no outlier the same array is returned.
    """
    middle, size = ordinary(payoffs.ravel())
    most = _LARGE * size
    return payoffs.clip(middle - most, middle + most) if np.ptp(payoffs) > 2 * most else payoffs


def _solved(table: Floats, precise: bool) -> tuple[float, Floats, Floats]:
    low, span = table.min(), np.ptp(table) or 1.0
    scaled = (table - low) / span
    rounding = 4 * np.finfo(np.float64).eps * max(1.0, np.abs(table).max() / span)

    rounding = rounding if precise or table.size <= _FEW_CELLS else 1e-9

    def settled(rows: Floats, columns: Floats) -> bool:
        return bool(_gap(scaled, rows, columns) <= rounding * np.sqrt(np.count_nonzero(rows)))

    weights = _safest(scaled), _safest(-scaled.T)
    if not settled(*weights) and table.size > _FEW_CELLS:
        weights = _programme(scaled) or weights
    if not settled(*weights):
        weights = _resolve(scaled, *weights)
    rows, columns = weights
    return float(low + span * (rows @ scaled @ columns)), rows, columns


def simplex(table: Numbers, *, zero: Decimal | int = 0) -> tuple[Any, Numbers, Numbers]:
    """Returns the value and both optimal strategies, by the simplex method on the row's payoffs.

    The arithmetic is that of the entries, and numbers no larger than `zero` are ignored. With the
    payoffs A shifted to be positive, maximise Σy subject to Ay ≤ 1 and y ≥ 0. The optimum is 1 /
    value, y is proportional to the column weights, and the prices to the row weights.
    """
    height, width = table.shape
    shift = 1 - table.min()
    one = type(shift)(1)
    tableau = np.full((height + 1, width + 1), one)
    tableau[:-1, :-1], tableau[-1, :-1], tableau[-1, -1] = table + shift, -one, 0 * one
    outside, inside = np.arange(width), width + np.arange(height)  # the y, then the slacks
    stalled = False
    while (gainful := np.flatnonzero(tableau[-1, :-1] < -zero)).size:
        # Take the steepest gain, but after a step of length zero use Bland's rule against cycling.
        j = gainful[(outside if stalled else tableau[-1])[gainful].argmin()]
        column, room = tableau[:, j].copy(), np.where(tableau[:, -1] > zero, tableau[:, -1], 0)
        step, _, i = min((room[i] / column[i], inside[i], i) for i in np.flatnonzero(column > zero))
        tableau[:, j], tableau[i, j] = 0, one
        pivot_row = tableau[i] / column[i]
        tableau -= np.outer(column, pivot_row)
        tableau[i], inside[i], outside[j], stalled = pivot_row, outside[j], inside[i], step == 0

    total = tableau[-1, -1]
    amounts, prices = np.zeros((2, width + height), dtype=object)
    amounts[inside], prices[outside] = tableau[:-1, -1], tableau[-1, :-1]
    return 1 / total - shift, prices[width:] / total, amounts[:width] / total


def _gap(table: Floats, rows: Floats, columns: Floats) -> float:
    """Returns the sum of the two players' best-response gains, which is zero at an equilibrium."""
    return float((table @ columns).max() - (rows @ table).min())


def _safest(table: Floats) -> Floats:
    """Returns the pure maximin strategy: all the weight on the row with the best worst payoff."""
    weights = np.zeros(len(table))
    weights[table.min(axis=1).argmax()] = 1.0
    return weights


def _programme(table: Floats) -> tuple[Floats, Floats] | None:
    """Returns both optimal strategies by SciPy, or None if it gives up. Payoffs lie in [0, 1]."""
    from scipy.optimize import linprog

    height, width = table.shape
    # With positive payoffs, x / v is the vector of least sum that earns 1 against every column.
    result = linprog(
        np.ones(height),
        A_ub=-(table.T + 1),
        b_ub=-np.ones(width),
        options={"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9},
    )
    if not result.success:
        return None
    rows, columns = _normalised(result.x), _normalised(-result.ineqlin.marginals)
    return _level(table, rows, columns), _level(-table.T, columns, rows)


def _level(table: Floats, rows: Floats, columns: Floats) -> Floats:
    """Returns `rows`, adjusted to earn the same against every column in use if that is better."""
    used = rows > 0
    block = table[used][:, columns > 0]
    earned = rows[used] @ block
    equations = np.vstack([(block - block.mean(axis=1, keepdims=True)).T, np.ones(len(block))])
    levelled = rows.copy()
    levelled[used] += np.linalg.lstsq(equations, np.append(earned.mean() - earned, 0.0))[0]
    return max(rows, _normalised(levelled), key=lambda weights: (weights @ table).min())


def _resolve(table: Floats, rows: Floats, columns: Floats) -> tuple[Floats, Floats]:
    """Solves again in long decimals among the near-best responses, adding more until none is left.

    SciPy's solver cannot tell apart strategies that differ by less than about 1e-9.
    """
    best = rows, columns
    in_rows, in_columns, cells = rows > 0, columns > 0, 0
    while True:
        in_rows |= _contenders(table, columns)
        in_columns |= _contenders(-table.T, rows)
        solved, cells = cells, in_rows.sum() * in_columns.sum()
        if cells == solved or cells > MOST_PRECISE_CELLS:
            return best
        with localcontext(Context(prec=76)):
            block = np.vectorize(Decimal, otypes=[object])(table[in_rows][:, in_columns])
            _, block_rows, block_columns = simplex(block, zero=Decimal("1e-40"))
        rows, columns = np.zeros_like(rows), np.zeros_like(columns)
        rows[in_rows], columns[in_columns] = block_rows, block_columns
        rows, columns = _normalised(rows), _normalised(columns)
        best = min(best, (rows, columns), key=lambda weights: _gap(table, *weights))


def _contenders(table: Floats, columns: Floats) -> NDArray[np.bool_]:
    """Returns a mask of the rows that are best responses, or too nearly so for SciPy to judge."""
    earned = table @ columns
    return np.asarray(earned >= earned.max() - 1e-8)


def _normalised(weights: Floats) -> Floats:
    kept = np.maximum(weights, 0.0)
    return np.asarray(kept / kept.sum())
