"""Sort a game's questions into each seat's nodes and decisions, using a probe of deals."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evo.rules.mistakes import Mistake
from evo.rules.protocol import Decision, Seat
from evo.rules.replay import Path, Played, Question, Script
from strategies.arrays import Array, namespace
from strategies.domain import BINS, Domain
from strategies.errors import InputError, quoted

MOST_DECISIONS = 2048
MOST_CARDS = 4096
MOST_TABLE_ENTRIES = 2**21
_MOST_FACT_COMBINATIONS = 2**20
_LARGEST_WHOLE = 2**22
"""Games are sampled in float32, which tells whole numbers and their halves apart up to here."""


@dataclass(frozen=True, eq=False)
class Node:
    """Where a node finds its card and its decision among the results of a replay."""

    question: int
    lows: tuple[int, ...]
    decisions: Array
    """The decision for each value of the facts that depend on the deal, counted from `lows`."""

    def decide(self, facts: Sequence[Array]) -> Array:
        xp = namespace(facts)
        index = tuple(
            xp.clip(fact.astype("int32") - low, 0, size - 1)
            for fact, low, size in zip(facts, self.lows, self.decisions.shape, strict=True)
        )
        return xp.asarray(self.decisions)[index]


@dataclass(frozen=True)
class SeatTree:
    seat: Seat
    nodes: tuple[Node, ...]
    node_at: dict[Path, int]
    """The node that each of the seat's questions belongs to."""
    sequence_at: dict[Path, int]
    """The seat's latest sequence at every question and ending."""


def seat_tree(script: Script, probe: Played, seat: int, *, listed: bool) -> SeatTree:
    """Questions are one node if they show the seat the same things on every probed deal."""
    own = [question for question in script.questions.values() if question.seat == seat]
    width = max(len(question.actions) for question in own)
    sequence_at: dict[Path, int] = {(): 0}
    history: dict[int, tuple[tuple[str, str], ...]] = {0: ()}
    known: dict[object, int] = {}
    node_at: dict[Path, int] = {}
    nodes: list[Node] = []
    parents: list[int] = []
    ledger = _Ledger(listed)
    for index, (path, question) in enumerate(script.questions.items()):
        sequence, children = sequence_at[path], range(len(question.actions))
        if question.seat != seat:
            sequence_at |= {(*path, action): sequence for action in children}
            continue
        card, facts = probe.cards[index], probe.facts[index]
        shown = tuple(hash(np.asarray(values, float).tobytes()) for values in (card, *facts))
        node = node_at[path] = known.setdefault((sequence, question, shown), len(nodes))
        if node == len(nodes):
            try:
                nodes.append(Node(index, *ledger.enter(question, history[sequence], card, facts)))
            except InputError as error:
                raise Mistake(script.file, question.line, str(error)) from None
            parents.append(sequence)
        for action in children:
            child = sequence_at[(*path, action)] = 1 + node * width + action
            history[child] = (*history[sequence], (question.name, question.actions[action]))
    fixed = all(node.decisions.size == 1 for node in nodes)
    decided = tuple(node.decisions.item() for node in nodes) if fixed else None
    result = Seat(script.seats[seat], tuple(ledger.decisions), tuple(parents), decided)
    if result.layout.cells().size * width > MOST_TABLE_ENTRIES:
        problem = (
            f"seat {quoted(result.name)} has over {MOST_TABLE_ENTRIES:,} combinations of "
            "decision, card and action: give it fewer"
        )
        raise Mistake(script.file, own[0].line, problem)
    return SeatTree(result, tuple(nodes), node_at, sequence_at)


class _Ledger:
    """A seat's decisions, numbered in the order in which they are first met."""

    def __init__(self, listed: bool) -> None:
        self.listed = listed
        self.decisions: list[Decision] = []
        self.numbers: dict[object, int] = {}
        self.cards: dict[int, Array] = defaultdict(list)

    def enter(
        self,
        question: Question,
        history: tuple[tuple[str, str], ...],
        card: Array,
        facts: list[Array],
    ) -> tuple[tuple[int, ...], Array]:
        """Number a node's decisions, one for each value that its facts take."""
        domain = _domain(question, card, self.listed)
        if not all(map(_is_whole, facts)):
            raise InputError("a fact in knows is not a whole number: pass it as sees, or round it")
        lows = tuple(int(fact.min()) for fact in facts)
        shape = [int(fact.max()) - low + 1 for fact, low in zip(facts, lows, strict=True)]
        if math.prod(shape) > _MOST_FACT_COMBINATIONS:
            raise InputError("the facts in knows take too many values: give coarser ones")
        cases = np.unique(np.array(facts, int), axis=1).T if facts else np.zeros((1, 0), int)
        numbers, seen = [], np.unique(card.astype(float))
        for case in cases:
            values = (
                fact.dtype.type(v) if fact.dtype == bool else v
                for fact, v in zip(facts, case, strict=True)
            )
            knows = tuple("\0".join(question.facts).format(*values).split("\0"))
            after = tuple(action for _, action in history)
            decision = Decision(question.name, domain, after, knows if question.facts else ())
            numbers.append(self._number(decision, history, seen))
        table = np.full(shape, numbers[0], "int32")
        if facts:
            table[tuple((cases - lows).T)] = numbers
        return lows, table

    def _number(self, decision: Decision, history: object, cards: Array) -> int:
        key = (decision.name, history, decision.knows)
        number = self.numbers.setdefault(key, len(self.decisions))
        if number == MOST_DECISIONS:
            raise InputError(f"this seat has over {MOST_DECISIONS:,} decisions: give fewer facts")
        if number == len(self.decisions):
            self.decisions.append(decision)
        ours, theirs = self.decisions[number].domain, decision.domain
        if ours.actions != theirs.actions:
            raise InputError(
                f"decision {quoted(decision.name)} has other actions elsewhere: "
                "give this one its own name"
            )
        low, high = min(ours.low, theirs.low), max(ours.high, theirs.high)
        wider = Domain(ours.actions, low, high, ours.whole and theirs.whole)
        if wider.whole and wider.span > MOST_CARDS:
            raise InputError(f"sees takes over {MOST_CARDS:,} whole values: show a coarser number")
        if self.listed:
            self.cards[number] = np.union1d(self.cards[number], cards)
            wider = wider if wider.whole else _one_card_a_bin(wider, self.cards[number])
        self.decisions[number] = replace(decision, domain=wider)
        return number


def _domain(question: Question, card: Array, listed: bool) -> Domain:
    if not question.sees:
        return Domain(question.actions)
    card = card.astype(float)
    if not np.isfinite(card).all():
        raise InputError("sees is nan or infinite on some deals: check divisions, logs and roots")
    whole = _is_whole(card)
    if np.abs(card).max() > _LARGEST_WHOLE and np.array_equal(card, card.round()):
        raise InputError(f"sees is a whole number beyond ±{_LARGEST_WHOLE:,}: show a smaller one")
    if question.within is None and not whole and not listed:
        raise InputError("sees is a computed number: state its range, as in within=(0, 1)")
    margin = 0 if whole else np.diff(np.unique(card.round(12))).min(initial=1) / 2
    low, high = question.within or (card.min() - margin, card.max() + margin)
    slack = 1e-6 * (high - low)
    if (outside := (card < low - slack) | (card > high + slack)).any():
        raise InputError(
            f"sees is {card[outside][0]:.4g} on some deal, outside within=({low:g}, {high:g}): "
            "widen the range"
        )
    if whole:
        return Domain(question.actions, math.ceil(low), math.floor(high))
    return Domain(question.actions, float(low), float(high), whole=False)


def _is_whole(values: Array) -> bool:
    return bool(np.isfinite(values).all() and np.array_equal(values, values.astype(float).round()))


def _one_card_a_bin(domain: Domain, cards: Array) -> Domain:
    """The domain, stretched a little if need be, so that each of `cards` is inside its own bin.

    A best response is then exact. On the edge between two bins a card could be tallied in one and
    played in the other.
    """
    cards = cards[np.unique(cards.round(12), return_index=True)[1]]
    step = 10 ** math.floor(math.log10(domain.span) - 3)
    for steps in range(100):
        wider = replace(domain, high=domain.high + steps * step)
        places = np.clip((cards - wider.low) / wider.span * BINS, 0.5, BINS - 0.5)
        if np.diff(places.astype(int)).all() and np.abs(places - places.round()).min() > 1e-4:
            return replace(wider, fractions=tuple(cards.tolist()))
    raise InputError("sees takes fractions too close to tell apart: scale it to whole numbers")
