"""Head counts: the ways to split a number among several kinds, and their multinomial weights."""

import math

import numpy as np

from evo.strategies.arrays import Array


def count(total: int, parts: int) -> int:
    """Returns how many rows `compositions(total, parts)` has, without listing them."""
    return math.comb(total + parts - 1, total)


def compositions(total: int, parts: int) -> Array:
    """Returns every way (C, parts) to write `total` as a sum of `parts` whole numbers from 0 up.

    The rows are in lexicographic order, from (0, …, 0, total) to (total, 0, …, 0).
    """
    left = np.array([total], dtype=np.int64)
    levels = []
    for _ in range(parts - 1):
        parents = np.repeat(np.arange(len(left)), left + 1)
        firsts = np.cumsum(left + 1) - (left + 1)
        taken = np.arange(len(parents)) - firsts[parents]
        levels.append((parents, taken))
        left = left[parents] - taken
    columns = np.empty((parts, len(left)), dtype=np.int64)
    columns[-1] = left
    ancestors = np.arange(len(left))
    for part, (parents, taken) in reversed(list(enumerate(levels))):
        columns[part] = taken[ancestors]
        ancestors = parents[ancestors]
    return np.ascontiguousarray(columns.T)


def positions(counts: Array) -> Array:
    """Returns the row (...) that each of `counts` (..., parts) has in `compositions` of its sum."""
    counts = np.asarray(counts)
    left = counts.sum(axis=-1)
    ways = [np.ones(int(left.max(initial=0)) + 1, dtype=np.int64)]
    for _ in range(counts.shape[-1] - 1):
        ways.append(np.cumsum(ways[-1]))  # ways[k][t] is count(t, k + 1)
    found = np.zeros(left.shape, dtype=np.int64)
    for part, among in enumerate(reversed(ways[1:])):
        found += among[left] - among[left - counts[..., part]]
        left = left - counts[..., part]
    return found


def log_coefficients(counts: Array) -> Array:
    """Returns the logarithms (...) of the multinomial coefficients of `counts` (..., parts)."""
    totals = counts.sum(axis=-1)
    log_factorials = np.array([math.lgamma(n + 1) for n in range(int(totals.max(initial=0)) + 1)])
    return log_factorials[totals] - log_factorials[counts].sum(axis=-1)


def multinomial_weights(counts: Array, shares: Array) -> Array:
    """Returns the probability (..., C) of each row of `counts` (C, parts), when every individual
    is drawn independently with the probabilities `shares` (..., parts). Shares may be 0."""
    is_absent = shares <= 0
    logarithms = np.log(np.where(is_absent, 1.0, shares)) @ counts.T + log_coefficients(counts)
    is_impossible = is_absent.astype(float) @ counts.T > 0
    return np.exp(np.where(is_impossible, -np.inf, logarithms))
