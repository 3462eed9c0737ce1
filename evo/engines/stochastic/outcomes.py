"""Gather the paths of many steps into *rows*, in which chance is summed out.

A row is a state together with the moves made in its step. Both explorers write to one `Outcomes`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from evo.strategies.arrays import Array, ranks

MOST_STATES, MOST_PATHS = 2**22, 2**25
"""The most states that are listed, and the most paths of all their steps together."""


class Rows(NamedTuple):
    """R rows. The odds, rewards and transitions are all weighted by the chance of the dice."""

    states: Array  # (R,)
    moves: Array  # (R, L): `move_code`s, padded with −1
    odds: Array  # (R,)
    rewards: Array  # (R, seats)
    ends: Array  # (R,): whether the game can end here
    transitions: Array  # sparse (R, states)


@dataclass
class Outcomes:
    seats: int
    parts: list[Rows] = field(default_factory=list)
    paths: int = 0
    moves: set[int] = field(default_factory=set)
    """Every `move_code` that has been met."""
    extremes: dict[bool, Array] = field(default_factory=dict)
    """For paths that end the game (True) and for the others: the least and the greatest
    (2, seats + 1) of each seat's payoff and of their sum."""

    def add(self, states: Array, moves: Array, odds: Array, following: Array, paid: Array) -> None:
        """Adds n paths, with `moves` (n, L) and `paid` (n, seats). `following` is −1 at an end."""
        self.paths += len(states)
        self.note(following < 0, paid)
        distinct = np.unique(moves)
        self.moves.update(distinct.tolist())
        numbered: Array = distinct.searchsorted(moves)
        row = ranks([states, *numbered.T], len(states)).astype("int32")
        count, going = int(row.max()) + 1, following >= 0
        example = np.zeros(count, int)
        example[row] = np.arange(len(row))
        places = row[going], following[going].astype("int32")
        self.parts.append(
            Rows(
                states[example].astype("int32"),
                moves[example],
                np.bincount(row, odds),
                np.column_stack([np.bincount(row, odds * own) for own in paid.T]),
                np.bincount(row, ~going) > 0,
                coo_array((odds[going], places), (count, 2 * MOST_STATES)).tocsr(),
            )
        )

    def note(self, ends: Array, paid: Array) -> None:
        """Widens `extremes` to hold these payoffs (n, seats), of paths that `ends` (n,) or not."""
        for kind in (False, True):
            if len(some := paid[ends == kind]):
                found = np.array(
                    [(x.min(), x.max()) for x in (*some.T, some @ np.ones(self.seats))]
                ).T
                both = np.vstack([found, self.extremes.get(kind, found)])
                self.extremes[kind] = np.array([both.min(axis=0), both.max(axis=0)])


def padded_moves(blocks: Sequence[Array]) -> Array:
    """Returns blocks of moves (n, L) end to end, padded with −1 to the longest, and at least 1."""
    width = max(1, *(block.shape[1] for block in blocks))
    found, first = np.full((sum(map(len, blocks)), width), -1), 0
    for block in blocks:
        found[first : first + len(block), : block.shape[1]] = block
        first += len(block)
    return found
