"""A listed game move by move, as a simulation plays it.

A *branch* is a state and the entries taken so far in its step. From a branch, chance leads to a
*turn*, at which a seat chooses among further branches; or to the next state; or to the end.
Branches come first in the numbering, and the first of them are the states themselves.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csr_array, hstack
from scipy.sparse.csgraph import connected_components

from evo.engines.stochastic.steps import Steps
from evo.strategies.arrays import Array, ranks


class Moves(NamedTuple):
    """B branches and T turns."""

    outcomes: Array  # sparse (B, B + T): the chance of what follows each branch
    rewards: Array  # (B, seats): the mean payoff on leaving each branch
    ends: Array  # (B,): whether the game can end there
    turn_sets: Array  # (T,): each turn's information set
    turn_branches: Array  # (T,): the branch after its first action. The others follow in order


def moves_of(steps: Steps) -> Moves:
    """Returns the moves of the whole game, whose `steps` have chance summed out.

    The chance of a turn, given its branch, is the same whatever the seats do later. So it is read
    off from uniform play.
    """
    starts, mass = steps.sets.starts, steps.odds * steps.weights(steps.uniform)
    branches, count = steps.row_states.copy(), steps.count
    totals, turns = [np.bincount(branches, mass)], []
    for column in steps.paths.T:
        rows = np.flatnonzero(column >= 0)
        sets = steps.entry_sets[column[rows]]
        turn = ranks([branches[rows], sets], len(rows))
        example = np.zeros(turn.max(initial=-1) + 1, int)
        example[turn] = np.arange(len(rows))
        sizes = np.diff(starts)[sets[example]]
        firsts = count + np.cumsum(sizes) - sizes
        turns.append(
            (branches[rows[example]], np.bincount(turn, mass[rows]), sets[example], firsts)
        )
        branches[rows] = firsts[turn] + column[rows] - starts[sets]
        totals.append(np.bincount(branches[rows] - count, mass[rows], sizes.sum()))
        count += sizes.sum()
    total = np.concatenate(totals)
    before, reaching, turn_sets, turn_branches = map(np.concatenate, zip(*turns, strict=True))
    to_turns = coo_array(
        (reaching / total[before], (before, np.arange(len(before)))), (count, len(before))
    )
    shares = (mass / steps.odds / total[branches], (branches, np.arange(len(mass))))
    leaving = csr_array(shares, (count, len(mass)))
    to_states = leaving @ steps.transitions
    to_states.resize(count, count)
    outcomes = hstack([to_states, to_turns.tocsr()], "csr")
    return Moves(
        outcomes, leaving @ steps.rewards, leaving @ steps.ends > 0, turn_sets, turn_branches
    )


def endless_branches(moves: Moves, steps: Steps) -> Array:
    """Returns whether the seats together could come back to each branch (B,) for ever.

    These are the branches of the maximal end components (de Alfaro, 1997).
    """
    count, sizes = len(moves.ends), np.diff(steps.sets.starts)[moves.turn_sets]
    chance, nodes = moves.outcomes.tocoo(), moves.outcomes.shape[1]
    tails = np.append(chance.row, count + np.repeat(np.arange(len(sizes)), sizes))
    heads = np.append(chance.col, np.arange(steps.count, count))
    alive = np.append(~moves.ends, np.ones(len(sizes), bool))
    while True:
        kept = alive[tails] & alive[heads]
        arrows = csr_array((np.ones(kept.sum(), bool), (tails[kept], heads[kept])), (nodes, nodes))
        components = connected_components(arrows, connection="strong")[1]
        escapes = ~alive[chance.col] | (components[chance.row] != components[chance.col])
        if not alive[dying := chance.row[escapes]].any():
            return alive[:count]
        alive[dying] = False
