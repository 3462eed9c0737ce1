"""The equilibrium of a zero-sum payoff table, in exact fractions where that is practical."""

from fractions import Fraction
from math import isclose, lcm
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evo.analytic.cone import is_a_point
from evo.tournament.minimax import solve_zero_sum

Numbers = NDArray[Any]  # floats, or Python integers and Fractions held as objects

MOST_EXACT_CELLS = 1024
LARGEST_DENOMINATOR = 10**6


class Solution(NamedTuple):
    """The row's expected payoff, each player's weights, and whether no other weights would do."""

    value: Fraction | float
    rows: tuple[Fraction | float, ...]
    columns: tuple[Fraction | float, ...]
    unique: bool


def solve(payoffs: ArrayLike) -> Solution:
    """Solve a table (R, C) of the row's payoffs, which the column player loses.

    The answer is in Fractions if the table has at most `MOST_EXACT_CELLS` entries, all of them
    fractions with a common denominator of at most `LARGEST_DENOMINATOR`. Otherwise it is in floats.
    """
    table = np.asarray(payoffs, dtype=np.float64)
    if scale := _common_denominator(table):
        whole = np.array([[round(Fraction(x) * scale) for x in row] for row in table], dtype=object)
        exact, rows, columns = _simplex(whole)
        return _solution(whole * Fraction(1), exact / scale, rows, columns, noise=0.0)
    noise = 1e-13 * max(1.0, np.abs(table).max() / (np.ptp(table) or np.inf))
    return _solution(table, *solve_zero_sum(table), noise=noise)


def _solution(
    table: Numbers, value: Fraction | float, rows: Numbers, columns: Numbers, *, noise: float
) -> Solution:
    """Add the verdict on uniqueness. Differences within `noise` times the payoff range are ties."""
    table = (table - table.min()) / (np.ptp(table) or 1)
    unique = _is_fixed(table, rows, columns, noise) and _is_fixed(-table.T, columns, rows, noise)
    return Solution(value, tuple(rows.tolist()), tuple(columns.tolist()), unique)


def _common_denominator(table: NDArray[np.float64]) -> int | None:
    """The least whole number that makes every entry whole, if the table is small and simple."""
    if table.size > MOST_EXACT_CELLS:
        return None
    common = 1
    for entry in np.unique(table).tolist():
        fraction = Fraction(entry).limit_denominator(LARGEST_DENOMINATOR)
        common = lcm(common, fraction.denominator)
        if common > LARGEST_DENOMINATOR or not isclose(fraction, entry, rel_tol=4e-16):
            return None
    return common


def _simplex(table: Numbers) -> tuple[Fraction, Numbers, Numbers]:
    """The value and both players' weights for a table of Python integers.

    With the payoffs A shifted to be positive, maximise Σy subject to Ay ≤ 1 and y ≥ 0; the
    optimum is 1 / value. Dividing by the previous pivot keeps every entry whole and short.
    """
    height, width = table.shape
    shift = 1 - table.min()
    tableau = np.zeros((height + 1, width + height + 1), dtype=object)
    tableau[:-1, :width] = table + shift
    tableau[:-1, width:-1] = np.eye(height, dtype=object)
    tableau[:-1, -1] = 1
    tableau[-1, :width] = -1
    basis, previous = list(range(width, width + height)), 1
    while tableau[-1].min() < 0:
        entering = tableau[-1].argmin()
        column = tableau[:, entering]
        # Breaking ties by the later columns (the lexicographic rule) prevents cycling.
        leaving = min(
            np.flatnonzero(column > 0),
            key=lambda row: [Fraction(x, column[row]) for x in tableau[row, width:][::-1]],
        )
        pivot_row, pivot = tableau[leaving], column[leaving]
        tableau = (tableau * pivot - np.outer(column, pivot_row)) // previous
        tableau[leaving], basis[leaving], previous = pivot_row, entering, pivot

    total = Fraction(tableau[-1, -1])
    weights = np.zeros(width + height, dtype=object)
    weights[basis] = tableau[:-1, -1]
    return previous / total - shift, tableau[-1, width:-1] / total, weights[:width] / total


def _is_fixed(table: Numbers, rows: Numbers, columns: Numbers, noise: float) -> bool:
    """Whether `rows` is the only optimal strategy.

    Weight may move only among the best replies to `columns`. It must keep its sum, stay positive,
    and lose nothing against the columns that hold the row player to the value.
    """
    conceded, earned = table @ columns, rows @ table
    movable = conceded.max() - conceded <= noise
    binding = earned - earned.min() <= noise
    ones = np.ones(movable.sum())
    unused = np.diag(ones)[rows[movable] <= noise]
    return is_a_point(np.vstack([ones, -ones, unused, table[movable][:, binding].T]))
