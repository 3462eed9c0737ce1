"""Solve many small zero-sum matrix games at once, by the simplex method on a batch of tableaux."""

import numpy as np

from evo.core.minimax import solve_zero_sum
from evo.strategies.arrays import Array

_TINY, _SOLVED = 1e-13, 1e-13


def minimax(games: Array) -> tuple[Array, Array]:
    """Returns optimal mixtures (B, m) and (B, n) for the row player's payoffs `games` (B, m, n).

    With payoffs A scaled into [1, 2], the column player maximises Σy subject to A·y ≤ 1, and the
    row player's mixture is the dual solution.
    """
    count, height, width = games.shape
    lows, spans = games.min(axis=(1, 2), keepdims=True), np.ptp(games, axis=(1, 2), keepdims=True)
    scaled = 1 + (games - lows) / np.where(spans > 0, spans, 1)
    tableaux = np.ones((count, height + 1, width + 1))
    tableaux[:, :-1, :-1], tableaux[:, -1] = scaled, np.append(-np.ones(width), 0)
    outside = np.tile(np.arange(width), (count, 1))
    inside = np.tile(width + np.arange(height), (count, 1))
    for _ in range(8 * (height + width)):
        if not len(active := np.flatnonzero(tableaux[:, -1, :-1].min(axis=1) < -_TINY)):
            break
        tableaux[active], row, column = _pivoted(tableaux[active])
        outside[active, column], inside[active, row] = inside[active, row], outside[active, column]
    primal, dual, each = *np.zeros((2, count, width + height)), np.arange(count)[:, None]
    primal[each, inside], dual[each, outside] = tableaux[:, :-1, -1], tableaux[:, -1, :-1]
    with np.errstate(invalid="ignore"):
        rows, columns = (_mixture(x) for x in (dual[:, width:], primal[:, :width]))
    secured = np.einsum("bm,bmn->bn", rows, scaled).min(axis=1)
    conceded = np.einsum("bmn,bn->bm", scaled, columns).max(axis=1)
    for game in np.flatnonzero(~(conceded - secured <= _SOLVED)):  # it cycled, or lost digits
        _, rows[game], columns[game] = solve_zero_sum(scaled[game])
    return rows, columns


def _pivoted(tableaux: Array) -> tuple[Array, Array, Array]:
    """Returns the tableaux after one pivot by Dantzig's rule, with each pivot's row and column."""
    each, column = np.arange(len(tableaux)), tableaux[:, -1, :-1].argmin(axis=1)
    entering = tableaux[each, :, column]
    heads, room = entering[:, :-1], tableaux[:, :-1, -1]
    # Of rows that tie, the one with the largest pivot wins.
    row = np.where(heads > _TINY, (room + _TINY / 100) / heads.clip(_TINY), np.inf).argmin(axis=1)
    pivot = entering[each, row][:, None]
    leaving = tableaux[each, row] / pivot
    tableaux -= entering[:, :, None] * leaving[:, None]
    tableaux[each, row], tableaux[each, :, column] = leaving, -entering / pivot
    tableaux[each, row, column] = 1 / pivot[:, 0]
    return tableaux, row, column


def _mixture(weights: Array) -> Array:
    weights = np.where(weights > _TINY / 10, weights, 0)
    return weights / weights.sum(axis=1, keepdims=True)
