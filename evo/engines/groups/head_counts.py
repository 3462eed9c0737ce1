"""The payoffs of head counts, played as they are needed, and their means under mixed strategies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import ClassVar, TypeAlias

import numpy as np

from evo.algebra.compositions import compositions, count, multinomial_weights, positions
from evo.engines.groups.referee import Referee
from evo.listeners import if_slow
from evo.strategies.arrays import Array
from evo.strategies.errors import InputError

HeadCount: TypeAlias = tuple[tuple[int, int], ...]
"""Each action that is taken, in order, with the number of seats that take it."""
Crowd: TypeAlias = tuple[tuple[tuple[float, ...], int], ...]
"""Each distinct mixed strategy (A,) of the other seats, with the number of seats that play it."""

MOST_WORK, QUICK_WORK = 2**26, 2**22
"""In the units of `Referee.work`: the most for one request, and what takes a few seconds."""
_MOST_PAYOFFS, _MOST_NUMBERS = 2**22, 2**24


class TooManyHeadCounts(InputError):
    """Raised in place of work that would take minutes, or more memory than is reasonable."""

    def __init__(self) -> None:
        super().__init__(
            "these strategies lead to too many head counts to play: "
            "mix fewer actions, or give the game fewer seats or actions"
        )


@dataclass(frozen=True, eq=False)
class HeadCounts:
    """A group game's `play`. Payoffs are in the game's own units."""

    referee: Referee
    size: int
    """The mean work of playing one head count."""
    _played: dict[HeadCount, dict[int, float]] = field(default_factory=dict)
    host_only: ClassVar[tuple[str, ...]] = ("referee", "_played")

    @property
    def seats(self) -> int:
        return len(self.referee.seats)

    @property
    def actions(self) -> int:
        return len(self.referee.actions)

    def can_list(self, work: float) -> bool:
        """Whether the whole `table` is small, and takes no more than this `work` to play."""
        is_small = count(self.seats - 1, self.actions) * self.actions <= _MOST_PAYOFFS // 4
        return is_small and count(self.seats, self.actions) * self.size <= work

    @cached_property
    def table(self) -> Array:
        """Each action's payoff (C, A) against each row of `compositions(seats - 1, actions)`."""
        return self.against(compositions(self.seats - 1, self.actions))

    def against(self, others: Array, actions: Sequence[int] | None = None) -> Array:
        """Returns the payoffs (C, A), or those of `actions`, against the head counts (C, A)."""
        others = np.asarray(others)
        columns = list(range(self.actions) if actions is None else map(int, actions))
        assert others.shape[1:] == (self.actions,)
        assert (others.sum(axis=1) == self.seats - 1).all()
        if "table" in vars(self):
            return self.table[np.ix_(positions(others), columns)]
        if len(others) * len(columns) > _MOST_PAYOFFS:
            raise TooManyHeadCounts
        wanted: dict[HeadCount, HeadCount] = {}
        cells = []
        for row in others:
            used = row.nonzero()[0]
            theirs = dict(zip(used.tolist(), row[used].tolist(), strict=True))
            for action in columns:
                key = tuple(sorted((theirs | {action: theirs.get(action, 0) + 1}).items()))
                cells.append(wanted.setdefault(key, key))
            if (len(wanted) - len(self._played)) * self.size > MOST_WORK:
                raise TooManyHeadCounts
        self._play([key for key in wanted if key not in self._played])
        each = zip(cells, columns * len(others), strict=True)
        found = np.array([self._played[key][action] for key, action in each], float)
        return found.reshape(len(others), len(columns))

    def spread(self, seats: int, support: Array) -> Array:
        """Returns every head count (C, A) of `seats` that take only the actions in `support`."""
        if count(seats, len(support)) * self.actions > _MOST_NUMBERS:
            raise TooManyHeadCounts
        found = np.zeros((count(seats, len(support)), self.actions), int)
        found[:, support] = compositions(seats, len(support))
        return found

    def _play(self, missing: list[HeadCount]) -> None:
        if not missing:
            return
        report = if_slow("playing head counts")
        with self.referee.running():
            for done, key in enumerate(missing):
                seating = [action for action, seats in key for _ in range(seats)]
                self._played[key] = self.referee.payoffs(seating)
                if done % (1 + 2**14 // self.size) == 0:
                    report(done / len(missing), f"{done:,} of {len(missing):,}")


@lru_cache(maxsize=256)
def action_values(play: HeadCounts, crowd: Crowd, actions: tuple[int, ...], offset: float) -> Array:
    """Returns the mean payoff of each of `actions` against the `crowd`, less the `offset`.

    The seats that share a strategy have a multinomial head count, and those are convolved.
    """
    counts, weights = np.zeros((1, play.actions), int), np.ones(1)
    for strategy, seats in crowd:
        chances = np.array(strategy)
        support = np.flatnonzero(chances > 0)
        own = play.spread(seats, support)
        odds = multinomial_weights(own[:, support], chances[support])
        counts, weights = _convolved(counts, weights, own[odds > 0], odds[odds > 0] / odds.sum())
    return weights @ (play.against(counts, actions) - offset)


def _convolved(
    ours: Array, our_odds: Array, theirs: Array, their_odds: Array
) -> tuple[Array, Array]:
    """Returns the distinct sums of two independent head counts, and their probabilities."""
    if min(len(ours), len(theirs)) == 1:
        return ours + theirs, our_odds * their_odds
    if len(ours) * len(theirs) > _MOST_NUMBERS:
        raise TooManyHeadCounts
    # As the digits of one number, head counts can be added and sorted all at once.
    bases = (ours.max(axis=0) + theirs.max(axis=0) + 1).tolist()
    kind = int if math.prod(bases) < 2**63 else object
    places = np.cumprod(np.array([1, *bases[:-1]], kind))
    sums = np.add.outer(ours @ places, theirs @ places).ravel()
    _, firsts, owners = np.unique(sums, return_index=True, return_inverse=True)
    if len(firsts) * len(bases) > _MOST_NUMBERS:
        raise TooManyHeadCounts
    left, right = np.divmod(firsts, len(theirs))
    return ours[left] + theirs[right], np.bincount(owners, np.outer(our_odds, their_odds).ravel())
