"""The steps from a range of states, as arrays on which a whole range is worked out at once.

There are n states, R rows, I information sets and E entries. A row is a state and the entries taken
in its step, with chance summed out. A *profile* is the chance (E,) of every entry, for all seats.
A row's *payoffs* are its rewards plus the discounted values of what follows, weighted by its odds.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.sparse import csr_array

from evo.strategies.arrays import Array
from evo.strategies.state_tables import Sets

SLACK = 2e-13
"""An action is better than another only by more than this share of their values."""


@dataclass(frozen=True, eq=False)
class Steps:
    """States, information sets and entries are numbered from 0, except in `transitions`."""

    first: int
    """The first state's number in the whole game. `first_entry` is the first entry's."""
    first_entry: int
    discount: float
    row_starts: Array  # (n + 1,): the first row of each state
    paths: Array  # (R, L): the entries taken, padded with −1
    odds: Array  # (R,)
    rewards: Array  # (R, seats)
    ends: Array  # (R,): whether the game can end with this row
    transitions: Array  # sparse (R, all states)
    sets: Sets

    @property
    def count(self) -> int:
        return len(self.row_starts) - 1

    @property
    def states(self) -> slice:
        """The numbers that the states have in the whole game."""
        return slice(self.first, self.first + self.count)

    @property
    def entries(self) -> slice:
        """The numbers that the entries have in the whole game."""
        return slice(self.first_entry, self.first_entry + len(self.sets.actions))

    def part(self, first: int, stop: int) -> "Steps":
        """Returns the steps from states `first` to `stop` − 1 of these."""
        if (first, stop) == (0, self.count):
            return self
        sets, whole = self.sets, self.transitions
        rows = slice(self.row_starts[first], self.row_starts[stop])
        own = slice(*sets.states.searchsorted(np.array([first, stop], sets.states.dtype)))
        starts = sets.starts[own.start : own.stop + 1]
        pointers = whole.indptr[rows.start : rows.stop + 1]
        cells, entry = slice(pointers[0], pointers[-1]), starts[0]
        return Steps(
            self.first + first,
            self.first_entry + int(entry),
            self.discount,
            self.row_starts[first : stop + 1] - rows.start,
            np.maximum(self.paths[rows] - entry, -1),
            self.odds[rows],
            self.rewards[rows],
            self.ends[rows],
            csr_array(
                (whole.data[cells], whole.indices[cells], pointers - pointers[0]),
                (len(pointers) - 1, whole.shape[1]),
            ),
            Sets(
                sets.states[own] - first,
                sets.seats[own],
                sets.decisions[own],
                sets.cards[own],
                np.maximum(sets.parents[own] - entry, -1),
                starts - entry,
                sets.actions[entry : starts[-1]],
            ),
        )

    @cached_property
    def inner(self) -> Array:
        """Sparse (R, n): the transitions that stay among these states."""
        return self.transitions[:, self.states]

    @cached_property
    def leaves(self) -> Array:
        """(R,): whether the row can end the game, or lead out of these states."""
        return self.ends | (np.diff(self.inner.indptr) < np.diff(self.transitions.indptr))

    @cached_property
    def row_states(self) -> Array:
        return np.repeat(np.arange(self.count), np.diff(self.row_starts))

    @cached_property
    def entry_sets(self) -> Array:
        return np.repeat(np.arange(len(self.sets.states)), np.diff(self.sets.starts))

    @cached_property
    def entry_seats(self) -> Array:
        """(E + 1,): each entry's seat, and then −1 for the padding."""
        return np.append(self.sets.seats[self.entry_sets], -1).astype("int8")

    @cached_property
    def uniform(self) -> Array:
        """The profile in which all actions on offer are equally likely."""
        return 1 / np.diff(self.sets.starts)[self.entry_sets]

    @cached_property
    def depths(self) -> Array:
        """(I,): how many times the seat has acted in this step before each information set."""
        found, parents = np.zeros(len(self.sets.parents), "int16"), self.sets.parents
        while (deep := parents >= 0).any():
            found += deep
            parents = np.where(deep, self.sets.parents[self.entry_sets[parents]], -1)
        return found

    @cached_property
    def last_entries(self) -> Array:
        """(seats, R): each seat's last entry in each row, or −1 if it is not asked."""
        found = np.full(self.rewards.shape[::-1], -1)
        for column, seats in zip(self.paths.T, self.entry_seats[self.paths.T], strict=True):
            found = np.where(seats == np.arange(len(found))[:, None], column, found)
        return found

    @cached_property
    def is_shared(self) -> bool:
        """Whether any row has the actions of two seats."""
        return bool(((self.last_entries >= 0).sum(axis=0) > 1).any())

    def by_set(self, operation: np.ufunc, by_entry: Array) -> Array:
        """Returns the `operation`, such as `np.add`, over each information set's entries."""
        if self._common_size:  # `reduceat` is several times slower
            return reduce(operation, by_entry.reshape(-1, self._common_size).T)
        return operation.reduceat(by_entry, self.sets.starts[:-1])

    @cached_property
    def _common_size(self) -> int:
        """The number of entries in each information set, if that is the same and small; else 0."""
        sizes = np.diff(self.sets.starts)
        return int(sizes[0]) if len(sizes) and sizes.min() == sizes.max() <= 8 else 0

    def weights(self, profile: Array, without: int | None = None) -> Array:
        """Returns (R,): the chance that each row's entries are taken, `without` one seat's."""
        chances = np.append(profile, 1.0)
        if without is not None:
            chances[self.entry_seats == without] = 1.0
        found = chances[self.paths[:, 0]]
        for column in self.paths.T[1:]:
            found = found * chances[column]
        return found

    def by_state(self, by_row: Array) -> Array:
        """Returns the sum (n, ...) over each state's rows."""
        return np.add.reduceat(by_row, self.row_starts[:-1])

    def payoffs_outside(self, values: Array, rewards: Array) -> Array:
        """Returns the rows' payoffs (R, m), as if these states were worth nothing.

        `values` (all states, m) has those of the states that follow. These states' are set to 0.
        """
        values[self.states] = 0
        return rewards + self.discount * (self.transitions @ values)

    def payoffs(self, outside: Array, values: Array) -> Array:
        """Returns the rows' payoffs, from `payoffs_outside` and these states' own `values`."""
        return outside + self.discount * (self.inner @ values) if self.inner.nnz else outside

    def action_values(self, profile: Array, seat: int, payoffs: Array) -> Array:
        """Returns the counterfactual value (E,) of the seat's entries, given its `payoffs`."""
        values = self._last_values(profile, seat, payoffs)
        for depth in reversed(range(1, self.depths.max(initial=0) + 1)):
            here = (self.sets.seats == seat) & (self.depths == depth)
            means = self.by_set(np.add, profile * values)
            values += np.bincount(self.sets.parents[here], means[here], len(values))
        return values

    def _last_values(self, profile: Array, seat: int, payoffs: Array) -> Array:
        """Returns (E,): the seat's counterfactual payoff from the rows that end with each."""
        weighted = self.weights(profile, seat) * payoffs if self.is_shared else payoffs
        return np.bincount(self.last_entries[seat] + 1, weighted, len(profile) + 1)[1:]

    def best_reply(
        self, profile: Array, seat: int, payoffs: Array, *, purely: bool = False
    ) -> Array:
        """Returns the profile after the seat's best reply within each step.

        `payoffs` (R,) are the seat's. It changes its play only where that is clearly better, or
        everywhere if `purely`. If nothing changes, it is the very same array.
        """
        sets, size = self.sets, len(profile)
        if not (own := sets.seats == seat).any():
            return profile
        values, reply = self._last_values(profile, seat, payoffs), profile
        for depth in reversed(range(self.depths.max() + 1)):
            here = own & (self.depths == depth)
            best, now = self.by_set(np.maximum, values), self.by_set(np.add, reply * values)
            changes = here if purely else here & (best - now > SLACK * np.abs(best))
            if changes.any():
                tops = np.where(values == best[self.entry_sets], np.arange(size), size)
                reply = np.where(changes[self.entry_sets], 0.0, reply)
                reply[self.by_set(np.minimum, tops)[changes]] = 1
            if depth:
                values += np.bincount(sets.parents[here], np.where(changes, best, now)[here], size)
        return reply
