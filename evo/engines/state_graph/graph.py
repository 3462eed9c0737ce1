"""Lay a game with finitely many deals out as a graph of states.

A number is dealt when it is first looked at. Deals are then merged if they agree on all that the
rest of the game reads, so six spins of a wheel make thousands of states and not millions.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evo.core import chance
from evo.core.game import Inexact
from evo.engines.sequence_form.tree import Tree
from evo.strategies.arrays import Array, ranks
from evo.strategies.domain import BINS
from evo.tracing.game_tree import GameNode
from evo.tracing.observed_ranges import ObservedRange, RangeRecorder
from evo.tracing.samples import Sample
from evo.tracing.terms import Term

CHANCE = -1
MOST_EDGES = 2**24
_EXAMPLES = 32
_FEW_STATES = 64
"""A sample of at most this many states is not merged, since that would cost more than it saves."""


class Layer(NamedTuple):
    """The edges that one seat, or `CHANCE`, takes at one depth.

    All the edges out of a state are in one layer.
    """

    seat: int
    sources: Array
    targets: Array
    keys: Array
    """An edge's probability, or its index in the seat's flat (decision, card, action) table."""


@dataclass(frozen=True, eq=False)
class Graph:
    """A finite game as an acyclic graph of `size` states, of which the `ends` are terminal.

    `lost` bounds the probability of the paths that are left out, as when a loop is cut short.
    """

    size: int
    start: Array
    """The probability of each initial state. These states are numbered first."""
    layers: tuple[Layer, ...]
    ends: Array
    payoffs: Array  # (seats, ends)
    bins: int
    """The number of bins that a continuous card is sorted into."""
    lost: float


class _Move(NamedTuple):
    game_node: GameNode
    depth: int
    states: Array
    first: int
    """The states that its actions lead to are numbered from here, action by action."""
    cards: Array
    facts: list[Array]


class Unfolding:
    """Expands a game tree into states, from a `sample`, before its decisions have been numbered."""

    def __init__(self, root: GameNode, sample: Sample, recorder: RangeRecorder | None) -> None:
        self._recorder, self._start = recorder, sample.weights
        self._size, self._edges = len(sample), 0
        self._draws: dict[int, list[tuple[Array, Array, Array]]] = defaultdict(list)
        self._moves: list[_Move] = []
        self._ends: list[tuple[Array, Array]] = []
        pending = [(root, sample, np.arange(len(sample)), 0)]
        while pending:
            pending += reversed(self._visit(*pending.pop()))

    def graph(self, tree: Tree, bins: int = BINS) -> Graph:
        parts: dict[tuple[int, int], list[tuple[Array, ...]]] = defaultdict(list)
        parts |= {(depth, CHANCE): list(draws) for depth, draws in self._draws.items()}
        for game_node, depth, states, first, cards, facts in self._moves:
            assert game_node.question is not None
            actions = np.arange(len(game_node.children))[:, None]
            decisions = np.broadcast_to(tree.indexes[game_node].decide(facts), states.shape)
            sources = np.tile(states, len(actions))
            targets = first + np.arange(len(sources))
            shown = (np.tile(x, len(actions)) for x in (cards, decisions))
            parts[depth, game_node.question.seat].append(
                (sources, targets, *shown, actions.repeat(len(states)))
            )

        def layer(seat: int, sources: Array, targets: Array, *keys: Array) -> Layer:
            if seat == CHANCE:
                return Layer(seat, sources, targets, keys[0])
            (cards, decisions, actions), me = keys, tree.seats[seat]
            edges = me.layout.cells(bins)
            cells = decisions.astype(int) * (edges.shape[1] - 1)
            cells += me.layout.cell_of(cards.astype(float), decisions, edges)
            return Layer(seat, sources, targets, cells * me.actions + actions)

        layers = (
            layer(seat, *map(np.concatenate, zip(*parts[depth, seat], strict=True)))
            for depth, seat in sorted(parts)
        )
        ends, payoffs = (np.concatenate(x, axis=-1) for x in zip(*self._ends, strict=True))
        payoffs = payoffs - np.array(tree.offsets)[:, None]
        lost = self._recorder.lost if self._recorder else 0.0
        return Graph(self._size, self._start, tuple(layers), ends, payoffs, bins, lost)

    def _visit(
        self, game_node: GameNode, sample: Sample, states: Array, depth: int
    ) -> list[tuple[GameNode, Sample, Array, int]]:
        for place in sample.missing(game_node.used):
            sample, states = self._deal(game_node, place, sample, states, depth)
            depth += 1
        recorder = self._recorder
        if (
            recorder
            and not game_node.gap.is_constant
            and (off := sample.values(game_node.gap)).any()
        ):
            recorder.fall(game_node, sample.weights[off].sum(), lambda: sample.take(off))
        if game_node.payoffs:
            payoffs, *found = _paid(game_node, sample)
            self._ends.append((states, payoffs))
            if recorder:
                recorder.pay(game_node, *found)
            return []
        if (question := game_node.question) is None:
            return [
                (child, part, states[rows], depth)
                for child, (rows, part) in zip(
                    game_node.children, _parts(game_node, sample), strict=True
                )
                if len(rows)
            ]
        cards = np.ones(len(sample)) if question.seen is None else sample.values(question.seen)
        facts = list(map(sample.values, question.facts))
        if recorder:
            if (key := ("range_seen", question.seen, question.facts)) not in sample.known:
                sample.known[key] = _range_seen(
                    cards, facts, bool(question.seen and question.seen.continuous)
                )
            recorder.see(game_node, sample.known[key])
        self._moves.append(_Move(game_node, depth, states, self._size, cards, facts))
        self._spend(len(states) * len(game_node.children))
        return [(child, sample, self._new(len(states)), depth + 1) for child in game_node.children]

    def _deal(
        self, game_node: GameNode, place: int, sample: Sample, states: Array, depth: int
    ) -> tuple[Sample, Array]:
        ((_, faces), *_) = chance.ranges([sample.terms.source(place)])
        self._spend(len(sample) * int(faces))
        if (listed := sample.known.get(("listing", place))) is None:
            listed = sample.listing(place)
        larger, rows, odds = listed
        if len(larger) <= _FEW_STATES:
            sample.known["listing", place], groups = listed, np.arange(len(larger))
        else:
            groups = ranks(_still_read(game_node, larger), len(larger))
            one_of = np.zeros(groups.max() + 1, int)
            one_of[groups] = np.arange(len(groups))
            larger = larger.take(one_of, np.bincount(groups, larger.weights))
        targets = self._new(len(larger))
        self._draws[depth].append((states[rows], targets[groups], odds))
        return larger, targets

    def _new(self, count: int) -> Array:
        self._size += count
        return np.arange(self._size - count, self._size)

    def _spend(self, edges: int) -> None:
        self._edges += edges
        if self._edges > MOST_EDGES:
            raise Inexact(f"it has over {MOST_EDGES:,} combinations of dice, cards and actions")


def _parts(fork: GameNode, sample: Sample) -> list[tuple[Array, Sample]]:
    """Returns, for each branch of a chance node, the rows that take it and their sample."""
    if (found := sample.known.get(key := ("parts", fork.conditions))) is None:
        each = (np.flatnonzero(sample.values(condition)) for condition in fork.conditions)
        found = [(rows, sample if len(rows) == len(sample) else sample.take(rows)) for rows in each]
        if len(sample) <= _FEW_STATES:
            sample.known[key] = found
    return found


def _paid(ending: GameNode, sample: Sample) -> tuple[Array, Array, Array, Array]:
    """Returns the (seats, S) payoffs, the minima and maxima of each and their sum, and examples."""
    if (found := sample.known.get(key := ("paid", ending.payoffs))) is None:
        payoffs = np.array(list(map(sample.values, ending.payoffs)), float)
        with np.errstate(all="ignore"):
            every = np.vstack([payoffs, payoffs.sum(axis=0)])
        some = [*every.argmin(axis=1), *every.argmax(axis=1)]
        some += range(0, len(sample), -(-len(sample) // _EXAMPLES))
        found = sample.known[key] = payoffs, every.min(axis=1), every.max(axis=1), payoffs[:, some]
    return found


def _range_seen(cards: Array, facts: list[Array], continuous: bool) -> ObservedRange:
    cards = cards.astype(float)
    spread = continuous and not np.array_equal(cards, cards.round())
    _, rows = np.unique(ranks(facts, len(cards)), return_index=True)
    cases = set(zip(*(fact[rows].tolist() for fact in facts), strict=True)) or {()}
    return ObservedRange(
        np.array([cards.min(), cards.max()]) if spread else np.unique(cards), spread, cases
    )


def _still_read(game_node: GameNode, sample: Sample) -> list[Array]:
    """Returns the values, known by now, on which play from this node on can still depend."""
    dealt, terms = sample.places, sample.terms
    pending = [term for later in game_node.walk() for term in later.used]
    seen: set[Term] = set()
    found, decks = [], set()
    while pending:
        if (term := pending.pop()) in seen or not term.places:
            continue
        seen.add(term)
        if not term.places & ~dealt and term.kind in (bool, int, float):
            found.append(sample.values(term))
        elif term.op == "dealt":  # the cards that are gone set the odds of this one
            decks.update(terms.siblings(term.data))
        else:
            pending += term.args
    gone = sorted(decks & sample.columns.keys())
    return found + [sample.columns[place] for place in gone]
