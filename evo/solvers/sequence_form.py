"""Solve a finite duel by the linear programme of its sequence form (von Stengel, 1996).

A seat's plan x gives each of its sequences the chance that it plays it, so Ex = e and x ≥ 0. The
first seat maximises v₀ subject to Fᵀv ≤ Aᵀx, and the multipliers are the second seat's plan.
"""

import numpy as np

from evo.listeners import if_slow
from evo.rules.graph import CHANCE, Graph
from evo.rules.protocol import Game, Profile, Seat
from strategies import shapes
from strategies.arrays import Array, ranks, ratio
from strategies.curve import Curve

_MOST_HISTORIES, _MOST_SEQUENCES = 2**23, 2**18
_MANY_SEQUENCES = 10**4
_DUST = 1e-11


class _Sequences:
    """A seat's sequences, numbered as they are met. It recalls here all that it saw and did."""

    def __init__(self, me: Seat) -> None:
        self.me = me
        self.entries = np.diff(me.layout.cells()).size * me.actions
        self.numbers: dict[int, int] = {}
        """By the sequence before and the entry of the seat's table that is played, as one code."""

    def after(self, before: Array, entries: Array) -> Array:
        codes, places = np.unique(before * self.entries + entries, return_inverse=True)
        numbers = [self.numbers.setdefault(code, len(self.numbers) + 1) for code in codes.tolist()]
        return np.array(numbers, int)[places]

    def constraints(self) -> Array:
        """E: the empty sequence has chance 1, and an information set's add up to their parent's."""
        from scipy.sparse import coo_array

        sets, which = np.unique(
            np.array(list(self.numbers)) // self.me.actions, return_inverse=True
        )
        rows = np.concatenate([[0], 1 + which, 1 + np.arange(len(sets))])
        columns = np.append(np.arange(1 + len(which)), sets * self.me.actions // self.entries)
        return coo_array((np.append(np.ones(1 + len(which)), -np.ones(len(sets))), (rows, columns)))

    def strategy(self, plan: Array) -> Curve:
        """The behaviour strategy. A card that the plan never leads to follows its neighbour."""
        layout, entries = self.me.layout, np.array(list(self.numbers)) % self.entries
        total = np.bincount(entries, np.where(plan > _DUST, plan, 0)[1:], self.entries)
        total = total.reshape(len(layout.domains), -1, self.me.actions)
        mass = total.sum(axis=-1, keepdims=True)
        table = ratio(total, mass, np.eye(self.me.actions)[0])
        return Curve.table(layout, shapes.filled(table, mass[..., 0] > 0))


def solve(game: Game, graph: Graph) -> Profile | None:
    """Both seats' strategies, or None if the programme is too large or SciPy gives up."""
    from scipy.optimize import linprog
    from scipy.sparse import block_array

    ours, theirs = seats = list(map(_Sequences, game.seats))
    if (payoffs := _payoff_matrix(graph, seats)) is None:
        return None
    mine, yours = ours.constraints(), theirs.constraints()
    count, sets = mine.shape[1], yours.shape[0]
    # HiGHS cannot report as it goes.
    if_slow("solving", surely=count > _MANY_SEQUENCES)(0, f"a programme in {count:,} sequences")
    result = linprog(
        -np.eye(1, count + sets, count)[0],
        A_ub=block_array([[-payoffs.T / abs(payoffs).max().clip(1e-300), yours.T]]),
        b_ub=np.zeros(yours.shape[1]),
        A_eq=block_array([[mine, type(mine)((mine.shape[0], sets))]]),
        b_eq=np.eye(1, mine.shape[0])[0],
        bounds=[(0, None)] * count + [(None, None)] * sets,
        options={"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9},
    )
    if not result.success:
        return None
    return ours.strategy(result.x[:count]), theirs.strategy(-result.ineqlin.marginals)


def _payoff_matrix(graph: Graph, seats: list[_Sequences]) -> Array | None:
    """A, for the first seat: found by carrying both seats' sequences down the graph."""
    from scipy.sparse import coo_array

    # Each column of `opened` is a history: its state, and each seat's latest sequence.
    opened, odds = np.zeros((3, len(graph.start)), int), graph.start
    opened[0] = np.arange(len(odds))
    for layer in graph.layers:
        order = np.argsort(layer.sources, kind="stable")
        first, last = (
            np.searchsorted(layer.sources[order], opened[0], side) for side in ("left", "right")
        )
        counts = last - first
        if counts.sum() + len(odds) > _MOST_HISTORIES:
            return None
        rows = np.arange(len(odds)).repeat(counts)
        edges = order[np.arange(len(rows)) + (first + counts - counts.cumsum())[rows]]
        later, chances = opened[:, rows], odds[rows]
        later[0] = layer.targets[edges]
        if layer.seat != CHANCE:
            later[1 + layer.seat] = seats[layer.seat].after(
                later[1 + layer.seat], layer.keys[edges]
            )
        else:
            groups = ranks(list(later), len(rows))
            later = later[:, np.unique(groups, return_index=True)[1]]
            chances = np.bincount(groups, chances * layer.keys[edges])
        opened, odds = (
            np.hstack([opened[:, counts == 0], later]),
            np.append(odds[counts == 0], chances),
        )
    shape = tuple(1 + len(seat.numbers) for seat in seats)
    paid = np.zeros(graph.size)
    # The same numbers whatever the units, so that the same one of many equilibria is found.
    own = graph.payoffs[0]
    paid[graph.ends] = ((2 * own - own.min() - own.max()) / (np.ptp(own) or 1)).round(15)
    if max(shape) > _MOST_SEQUENCES:
        return None
    return coo_array((odds * paid[opened[0]], tuple(opened[1:])), shape).tocsr()
