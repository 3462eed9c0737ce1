"""List a finite game's terminal histories, with their sequences, probabilities and payoffs."""

from typing import NamedTuple

import numpy as np

from evo.core.game import Game, Seat
from evo.engines.state_graph.graph import CHANCE, Graph
from evo.strategies import shapes
from evo.strategies.arrays import Array, ranks, ratio
from evo.strategies.curve import Curve

MOST_HISTORIES = 2**24


class Sequences:
    """Numbers a seat's sequences from 1 as they are met, as if it had perfect recall."""

    def __init__(self, me: Seat, bins: int) -> None:
        self.me = me
        self.entries = np.diff(me.layout.cells(bins)).size * me.actions
        self.numbers: dict[int, int] = {}
        """Each sequence's number, by its code: parent sequence × `entries` + table entry played."""

    @property
    def codes(self) -> Array:
        """The code of each sequence but the empty one, in the order of their numbers."""
        return np.array(list(self.numbers), int)

    @property
    def forgets(self) -> bool:
        """Whether two of the sequences so far end in the same action at the same decision."""
        return len(np.unique(self.codes % self.entries)) < len(self.numbers)

    def after(self, before: Array, entries: Array) -> Array:
        """Returns the numbers of the sequences that extend those `before` by these `entries`."""
        codes, places = np.unique(before * self.entries + entries, return_inverse=True)
        numbers = [self.numbers.setdefault(code, len(self.numbers) + 1) for code in codes.tolist()]
        return np.array(numbers, int)[places]

    def played(self, sequences: Array) -> Array:
        """Returns (H, longest): the table entries of H sequences, last first, padded with −1."""
        before, last = np.divmod([0, *self.numbers], self.entries)
        last[0], steps = -1, []
        while sequences.any():
            steps.append(last[sequences])
            sequences = before[sequences]
        return np.array(steps, int).reshape(-1, len(sequences)).T


def behaviour(me: Seat, weights: Array) -> Curve:
    """Returns the behaviour strategy that is proportional to `weights`, one per table entry.

    A card with no weight is played like its neighbour.
    """
    weights = weights.reshape(len(me.decisions), -1, me.actions)
    mass = weights.sum(axis=-1, keepdims=True)
    table = ratio(weights, mass, np.eye(me.actions)[0])
    return Curve.table(me.layout, shapes.filled(table, mass[..., 0] > 0))


class Histories(NamedTuple):
    seats: list[Sequences]
    sequences: Array  # (seats, H)
    odds: Array  # (H,)
    payoffs: Array  # (seats, H)


def histories(
    game: Game, graph: Graph, most: int, *, perfect_recall: bool = False
) -> Histories | None:
    """Returns the game's terminal histories, or None if there are over `most`.

    With `perfect_recall`, it is also None if a seat has two routes of its own to one decision.
    """
    seats = [Sequences(me, graph.bins) for me in game.seats]
    # Each column of `opened` is a history: its state, and each seat's latest sequence.
    opened, odds = np.zeros((1 + len(seats), len(graph.start)), int), graph.start
    opened[0] = np.arange(len(odds))
    for layer in graph.layers:
        order = np.argsort(layer.sources, kind="stable")
        first, last = (
            np.searchsorted(layer.sources[order], opened[0], side) for side in ("left", "right")
        )
        counts = last - first
        if counts.sum() + len(odds) > most:
            return None
        rows = np.arange(len(odds)).repeat(counts)
        edges = order[np.arange(len(rows)) + (first + counts - counts.cumsum())[rows]]
        later, chances = opened[:, rows], odds[rows]
        later[0] = layer.targets[edges]
        if layer.seat != CHANCE:
            later[1 + layer.seat] = seats[layer.seat].after(
                later[1 + layer.seat], layer.keys[edges]
            )
            if perfect_recall and seats[layer.seat].forgets:
                return None
        else:
            groups = ranks(list(later), len(rows))
            later = later[:, np.unique(groups, return_index=True)[1]]
            each, chances = chances * layer.keys[edges], np.zeros(later.shape[1], odds.dtype)
            np.add.at(chances, groups, each)  # unlike bincount, it keeps fractions
        opened = np.hstack([opened[:, counts == 0], later])
        odds = np.append(odds[counts == 0], chances)
    paid = np.zeros((len(graph.payoffs), graph.size))
    paid[:, graph.ends] = graph.payoffs
    return Histories(seats, opened[1:], odds, paid[:, opened[0]])
