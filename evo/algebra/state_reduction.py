"""Totals along a Markov chain until it is left, however long that takes.

Gaussian elimination loses a digit for each tenfold of the chain's expected length. State reduction
(Grassmann, Taksar and Heyman, 1985) never subtracts one chance from another, and so loses none.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

Floats = NDArray[np.float64]

_LEAST_EXIT, _DENSE = 1e-200, 16


def totals(moves: csr_array, exits: Floats, paid: Floats, *, transpose: bool = False) -> Floats:
    """Returns x (n, m) with (I − P)·x = `paid`, or with (I − P)ᵀ·x = `paid`.

    P (n, n) is `moves`, and `exits` (n,) is the chance of leaving the chain from each state. The
    diagonal of P is not read: it is whatever remains.
    """
    rounds = []
    while moves.nnz * _DENSE < len(exits) ** 2 and len(exits) > _DENSE:
        moves = csr_array(moves - diags_array(moves.diagonal()))
        gone = _unconnected(moves)
        stay = diags_array(1 / np.maximum(exits + moves.sum(axis=1), _LEAST_EXIT)[gone])
        into, onward = moves[~gone][:, gone] @ stay, stay @ moves[gone][:, ~gone]
        ahead, back = (onward.T, into.T) if transpose else (into, onward)
        rounds.append((gone, stay @ paid[gone], back))
        moves = moves[~gone][:, ~gone] + moves[~gone][:, gone] @ onward
        exits, paid = exits[~gone] + into @ exits[gone], paid[~gone] + ahead @ paid[gone]
    visits = _visits(moves.toarray(), exits)
    found: Floats = (visits.T if transpose else visits) @ paid
    for gone, own, back in reversed(rounds):
        later, found = found, np.empty((len(gone), found.shape[1]))
        found[~gone], found[gone] = later, own + back @ later
    return found


def _unconnected(moves: csr_array) -> NDArray[np.bool_]:
    """Returns some states with few moves, none of which leads to another of them."""
    tails, heads = moves.nonzero()
    count = moves.shape[0]
    ties = np.random.default_rng(0).random(count)
    cost = np.bincount(tails, minlength=count) * np.bincount(heads, minlength=count) + ties
    chosen = np.ones(count, bool)
    chosen[np.where(cost[tails] > cost[heads], tails, heads)] = False
    return chosen


def _visits(moves: Floats, exits: Floats) -> Floats:
    """Returns (I − P)⁻¹ for dense `moves`, by taking out the first half of the states."""
    if len(exits) <= 1:
        return np.diag(1 / np.maximum(exits, _LEAST_EXIT))
    first, rest = slice(len(exits) // 2), slice(len(exits) // 2, None)
    early = _visits(moves[first, first], exits[first] + moves[first, rest].sum(axis=1))
    into, onward = moves[rest, first] @ early, early @ moves[first, rest]
    late = _visits(moves[rest, rest] + into @ moves[first, rest], exits[rest] + into @ exits[first])
    across = onward @ late
    return np.block([[early + across @ into, across], [late @ into, late]])
