"""A game whose states are all listed, sorted so that each comes after those that follow it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.sparse.csgraph import connected_components

from evo.engines.stochastic.outcomes import Rows, padded_moves
from evo.engines.stochastic.steps import Steps
from evo.strategies.arrays import Array, ranks
from evo.strategies.by_state import Situation
from evo.strategies.state_tables import Listing, Question, Sets
from evo.strategies.states import Coding, spelt
from evo.tracing.menus import Menus, read_moves

_STATES_AT_ONCE, _FEW_ROWS = 2**12, 2**18


@dataclass(frozen=True, eq=False)
class Graph:
    """A *component* is a largest set of states that can all lead to each other. A *level* is the
    components from which the longest way to the end passes equally many others."""

    steps: Steps
    listing: Listing
    coding: Coding
    components: Array
    """The first state of each component, and then the number of states. Likewise `levels`."""
    levels: Array
    has_cycles: bool
    menus: Array
    """(I,): each information set's row in `offered`."""
    offered: Array
    """(menus, A): which of its decision's actions each menu offers."""

    def each_level(self, first: int = 0) -> Iterator[Steps]:
        """Yields the steps of each level, from that of state `first` toward the start."""
        bounds = self.levels[self.levels.searchsorted(first, "right") - 1 :]
        return (self._part(*ends) for ends in pairwise(bounds.tolist()))

    def each_block(self, *, reverse: bool = False) -> Iterator[Steps]:
        """Yields the steps of every level, but with small neighbouring levels joined."""
        _, places = np.unique(self.levels[:-1] // _STATES_AT_ONCE, return_index=True)
        ranges = list(pairwise([*self.levels[places].tolist(), self.steps.count]))
        return (self._part(*ends) for ends in ranges[:: -1 if reverse else 1])

    def situations(self, sets: Array, width: int, *, features: bool = True) -> Situation:
        """Returns the situations of some information `sets`, for a seat with `width` actions."""
        found = self.listing.sets
        columns = self.listing.rows[found.states[sets]].T
        return Situation(
            found.decisions[sets],
            found.cards[sets],
            self.offered[self.menus[sets], :width],
            self.coding.features_of_columns(columns) if features else np.zeros((len(sets), 0)),
        )

    def _part(self, first: int, stop: int) -> Steps:
        if len(self.steps.odds) > _FEW_ROWS or len(self.levels) > _STATES_AT_ONCE:
            return self.steps.part(first, stop)
        if (first, stop) not in self._kept:
            self._kept[first, stop] = self.steps.part(first, stop)
        return self._kept[first, stop]

    @cached_property
    def _kept(self) -> dict[tuple[int, int], Steps]:
        """The parts of a small game, which a learner goes through again and again."""
        return {}


def graph_of(
    parts: list[Rows], states: Array, coding: Coding, menus: Menus, discount: float
) -> Graph:
    """Returns the graph of the `states` (N, parts), whose steps are the rows in `parts`.

    The list is emptied, to free its memory.
    """
    count, moves = len(states), padded_moves([part.moves for part in parts])
    transitions = vstack([part.transitions for part in parts], "csr")
    sources, odds, rewards, ends = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("states", "odds", "rewards", "ends")
    )
    parts.clear()
    row_starts = np.append(0, np.cumsum(np.bincount(sources)))
    components, levels, has_cycles = _layers(transitions.indices, transitions.indptr[row_starts])
    # Within a component, later states come first. Its matrix is then nearly triangular.
    order = (
        count
        - 1
        - np.argsort((levels * count + np.arange(len(levels)))[components][::-1], kind="stable")
    )
    numbers = np.empty(count, "int32")
    numbers[order] = np.arange(count)
    rows = _ranges(row_starts[order], np.diff(row_starts)[order])
    transitions = transitions[rows]
    transitions = csr_array(
        (transitions.data, numbers[transitions.indices], transitions.indptr), (len(rows), count)
    )
    sets, set_menus, paths = _information_sets(numbers[sources[rows]], moves[rows], menus)
    row_starts = np.append(0, np.cumsum(np.diff(row_starts)[order]))
    steps = Steps(
        0, 0, discount, row_starts, paths, odds[rows], rewards[rows], ends[rows], transitions, sets
    )
    listing = Listing(
        coding.template,
        tuple(tuple(map(spelt, codes)) for codes in coding.codes),
        int(numbers[0]),
        tuple(
            tuple(Question(x.label, tuple(x.names), x.sees) for x in own) for own in menus.decisions
        ),
        states[order],
        sets,
    )
    components, levels = (
        np.flatnonzero(np.diff(labels, prepend=-1, append=-1))
        for labels in (components[order], levels[components[order]])
    )
    return Graph(steps, listing, coding, components, levels, has_cycles, set_menus, menus.offered())


def _layers(following: Array, starts: Array) -> tuple[Array, Array, bool]:
    """Returns each state's component, each component's level, and whether there is a cycle.

    The states that can follow state s are `following[starts[s] : starts[s + 1]]`.
    """
    shape = (len(starts) - 1,) * 2
    arrows = csr_array((np.ones(len(following), bool), following, starts), shape, copy=True)
    arrows.sum_duplicates()  # SciPy's search never ends if an arrow is repeated
    count, components = connected_components(arrows, connection="strong")
    tails, heads = np.repeat(components, np.diff(arrows.indptr)), components[arrows.indices]
    across = tails != heads
    tails, heads = tails[across], heads[across]
    into = csr_array((np.ones(len(tails), bool), (heads, tails)), (count, count))
    waiting, levels = np.bincount(into.indices, minlength=count), np.zeros(count, int)
    ready, level = np.flatnonzero(waiting == 0), 0
    while len(ready):  # Kahn's algorithm, a level at a time
        levels[ready], level = level, level + 1
        firsts = into.indptr[ready]
        before = into.indices[_ranges(firsts, into.indptr[ready + 1] - firsts)]
        np.subtract.at(waiting, before, 1)
        ready = np.unique(before[waiting[before] == 0])
    return components, levels, not across.all()


def _ranges(firsts: Array, sizes: Array) -> Array:
    """Returns first, first + 1, … for each of the `firsts` and its size, end to end."""
    ends = np.cumsum(sizes)
    return np.arange(ends[-1] if len(ends) else 0) + np.repeat(firsts - (ends - sizes), sizes)


def _information_sets(states: Array, moves: Array, menus: Menus) -> tuple[Sets, Array, Array]:
    """Returns the information sets, their menus (I,), and each row's entries (R, L).

    A set is a state, a menu and a card, after the seat's own previous entry in the step. So within
    a step, a seat remembers all that it has seen and done.
    """
    row, place = np.nonzero(moves >= 0)
    menu, choice, card = read_moves(moves[row, place])
    seats, decisions, sizes = np.array([(*x[:2], len(x.actions)) for x in menus.menus], "int32").T
    previous, depth = _previous_moves(row, place, seats[menu], (len(moves), len(menus.seats)))
    numbers, count = np.zeros(len(row), int), 0
    for level in range(depth.max() + 1):
        here = np.flatnonzero(depth == level)
        before = [numbers[previous[here]], choice[previous[here]]] if level else [states[row[here]]]
        numbers[here] = count + ranks([*before, menu[here], card[here]], len(here))
        count = numbers[here].max() + 1
    example = np.zeros(count, int)
    example[numbers] = np.arange(len(numbers))
    order = np.argsort(states[row[example]], kind="stable")
    example, renumbered = example[order], np.empty(count, int)
    renumbered[order] = np.arange(count)
    own = menu[example]
    starts = np.append(0, np.cumsum(sizes[own]))
    entries, paths = starts[renumbered[numbers]] + choice, np.full(moves.shape, -1, "int32")
    paths[row, place] = entries
    actions = np.array([action for x in menus.menus for action in x.actions])
    columns: Sequence[Array] = (
        states[row[example]],
        seats[own],
        decisions[own],
        card[example],
        np.append(entries, -1)[previous[example]],
        starts,
        actions[_ranges((np.cumsum(sizes) - sizes)[own], sizes[own])],
    )
    return Sets(*(x.astype("int32") for x in columns)), own.astype("int32"), paths


def _previous_moves(
    row: Array, place: Array, seat: Array, shape: tuple[int, int]
) -> tuple[Array, Array]:
    """Returns for each move the same seat's last one in its row, or −1; and their number."""
    previous, depth = np.full(len(row), -1), np.zeros(len(row), "int16")
    latest = np.full(shape, -1, "int32")
    for column in range(place.max() + 1):
        here = np.flatnonzero(place == column)
        previous[here] = latest[row[here], seat[here]]
        depth[here] = np.where(previous[here] < 0, 0, depth[previous[here]] + 1)
        latest[row[here], seat[here]] = here
    return previous, depth
