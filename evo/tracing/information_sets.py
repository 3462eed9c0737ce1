"""Group the calls of `ask` into decisions: information sets that differ only in the card seen."""

import linecache
import math
import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from evo.core.game import Decision, Inexact
from evo.strategies.arrays import Array, namespace
from evo.strategies.domain import BINS, Domain
from evo.strategies.errors import InputError
from evo.tracing.game_tree import GameNode
from evo.tracing.mistakes import Mistake
from evo.tracing.observed_ranges import ObservedRange
from evo.tracing.questions import Question
from evo.tracing.terms import Term, in_order
from evo.tracing.tracers import NOT_WHOLE

MOST_DECISIONS = 2**16
MOST_CARDS = 4096
MOST_TABLE_ENTRIES = 2**23
_MOST_FACT_COMBINATIONS = 2**20
_LARGEST_WHOLE = 2**22
"""Games are sampled in float32, which tells whole numbers and their halves apart up to here."""


class _Move(NamedTuple):
    """One of a seat's own earlier decisions, and the action that it took there."""

    name: str
    choice: Hashable


class _History(NamedTuple):
    moves: tuple[_Move, ...] = ()
    actions: tuple[str, ...] = ()
    """The names of the actions in those moves."""


@dataclass(frozen=True, eq=False)
class Index:
    """A table from the values of a node's facts, counted from `lows`, to its decision's number."""

    lows: tuple[int, ...]
    decisions: Array

    def decide(self, facts: Sequence[Array]) -> Array:
        if not facts:
            return self.decisions
        xp = namespace(facts)
        index = tuple(
            xp.clip(fact.astype("int32") - low, 0, size - 1)
            for fact, low, size in zip(facts, self.lows, self.decisions.shape, strict=True)
        )
        return xp.asarray(self.decisions)[index]


class _Key(NamedTuple):
    """What tells one decision from another. Each part is compared by value, never by its text."""

    name: str
    moves: tuple[_Move, ...]
    known: Hashable
    sees_number: bool
    choices: tuple[Hashable, ...]
    amounts: tuple[float, float] | None


class _Words(NamedTuple):
    """The text of a decision's earlier actions, facts and actions, where it was first met."""

    after: tuple[str, ...]
    knows: tuple[str, ...]
    actions: tuple[str, ...]


@dataclass
class _Entry:
    """The cards observed at one decision, with its line and its labels."""

    line: int
    low: float = math.inf
    high: float = -math.inf
    whole: bool = True
    cards: list[Array] = field(default_factory=list)
    words: _Words = field(default=_Words((), (), ()))

    def add(self, other: "_Entry") -> None:
        self.low, self.high = min(self.low, other.low), max(self.high, other.high)
        self.whole &= other.whole
        self.cards += other.cards


@dataclass(frozen=True)
class Observations:
    """The cards and facts observed at each decision node, on every deal if `finite`."""

    sampled: Mapping[GameNode, ObservedRange]
    exact: Mapping[GameNode, ObservedRange]
    """The observations on polytopes, if there are any. Their extremes are the true ones."""
    finite: bool


def decisions_of(
    root: GameNode,
    file: str,
    seats: int,
    observations: Observations,
    *,
    recall: bool,
    symmetric: bool,
) -> tuple[list[tuple[Decision, ...]], dict[GameNode, Index]]:
    """Returns each seat's decisions in order of first visit, and each decision node's `Index`.

    A question that no deal reaches has no index.
    """
    ledgers: list[dict[_Key, _Entry]] = [{} for _ in range(seats)]
    keys: dict[GameNode, dict[tuple[float, ...], _Key]] = {}
    pending: list[tuple[GameNode, tuple[_History, ...]]] = [(root, (_History(),) * seats)]
    while pending:
        game_node, histories = pending.pop()
        if (question := game_node.question) is None:
            pending += [(child, histories) for child in reversed(game_node.children)]
            continue
        if game_node not in observations.sampled and game_node not in observations.exact:
            continue
        seat = question.seat
        try:
            keys[game_node] = _enter(
                ledgers[seat], question, histories[seat], game_node, observations
            )
        except InputError as error:
            raise Mistake(file, question.line, str(error)) from None
        moves, actions = histories[seat]
        each = zip(question.actions, question.choices, game_node.children, strict=True)
        for action, choice, child in reversed(list(each)):
            move = _Move(question.name, choice)
            own = _History((*moves, move), (*actions, action)) if recall else _History()
            pending.append((child, (*histories[:seat], own, *histories[seat + 1 :])))
    if symmetric and all(ledger.keys() == ledgers[0].keys() for ledger in ledgers):
        for ledger in ledgers[1:]:
            for key, entry in ledger.items():
                ledgers[0][key].add(entry)
        ledgers = [ledgers[0]] * seats
    numbers = [{key: d for d, key in enumerate(ledger)} for ledger in ledgers]
    indexes = {}
    for game_node, cases in keys.items():
        assert game_node.question is not None
        number_of = numbers[game_node.question.seat]
        indexes[game_node] = _index({case: number_of[key] for case, key in cases.items()})
    return [_decisions(ledger, file, observations.finite) for ledger in ledgers], indexes


def _enter(
    ledger: dict[_Key, _Entry],
    question: Question,
    history: _History,
    game_node: GameNode,
    observations: Observations,
) -> dict[tuple[float, ...], _Key]:
    """Records a node in `ledger`, and returns its decision's key for each value of its facts."""
    sampled, exact = observations.sampled.get(game_node), observations.exact.get(game_node)
    cases = sorted({case for found in (sampled, exact) if found for case in found.cases})
    if question.facts:
        values = np.array(cases, float)
        if not _is_whole(values):
            raise InputError(NOT_WHOLE)
        if np.prod(np.ptp(values, axis=0) + 1) > _MOST_FACT_COMBINATIONS:
            raise InputError("the facts in knows take too many values: give coarser ones")
    shown, keys = _entry(question, sampled, exact, observations.finite), {}
    amounts = (question.amount.low, question.amount.high) if question.amount else None
    offered = question.seen is not None, question.choices, amounts
    for case in cases:
        keys[case] = key = _Key(question.name, history.moves, question.known_given(case), *offered)
        if (entry := ledger.get(key)) is None:
            words = _Words(history.actions, question.knowing(case), question.actions)
            entry = ledger[key] = _Entry(question.line, words=words)
        entry.add(shown)
        if len(ledger) > MOST_DECISIONS:
            raise InputError(f"this seat has over {MOST_DECISIONS:,} decisions: give fewer facts")
    return keys


def _entry(
    question: Question, sampled: ObservedRange | None, exact: ObservedRange | None, finite: bool
) -> _Entry:
    if (seen := question.seen) is None:
        return _Entry(question.line, 1, 1)
    found = exact or sampled
    assert found is not None
    cards = found.cards
    low, high = float(cards.min()), float(cards.max())
    if not math.isfinite(high - low):
        raise InputError("sees is nan or infinite on some deals: check divisions, logs and roots")
    whole = not found.spread and _is_whole(cards)
    if whole and max(-low, high) > _LARGEST_WHOLE:
        raise InputError(f"sees is a whole number beyond ±{_LARGEST_WHOLE:,}: show a smaller one")
    endless = seen.continuous and not math.isfinite(seen.high - seen.low)
    if question.within is not None:
        if sampled is not None:
            _check_within(sampled.cards, *question.within, endless=endless and _is_unbounded(seen))
        if exact is None or (exact.spread and _is_inside(cards, *question.within).all()):
            low, high = question.within
        else:
            low, high = min(low, question.within[0]), max(high, question.within[1])
    elif seen.op == "dealt" and not endless:
        low, high = seen.low, seen.high
    elif found.spread and exact is None:
        low, high = _padded(low, high, seen.low, seen.high)
    elif not found.spread and not whole:
        margin = np.diff(np.unique(cards.round(12))).min(initial=1) / 2
        low, high = (low - margin, high + margin) if finite or not seen.continuous else (low, high)
    return _Entry(question.line, low, high, whole, [cards] if finite else [])


def _is_unbounded(seen: Term) -> bool:
    """Returns whether the term depends on an unbounded distribution, so that no range holds it."""
    return any(t.op == "dealt" and math.isinf(t.high) for t in in_order([seen]))


def _is_inside(cards: Array, low: float, high: float) -> Array:
    slack = 1e-6 * (high - low)
    return (low - slack <= cards) & (cards <= high + slack)


def _check_within(cards: Array, low: float, high: float, *, endless: bool) -> None:
    if not endless and not (inside := _is_inside(cards, low, high)).all():
        raise InputError(
            f"sees is {cards[~inside][0]:.4g} on some deal, outside within=({low:g}, {high:g}): "
            "widen the range"
        )


def _padded(low: float, high: float, least: float, most: float) -> tuple[float, float]:
    """Widens a sampled range to round numbers, or to the bounds `least` and `most` if near."""
    span = (high - low) or 1.0
    step = 10.0 ** math.floor(math.log10(span / 4))
    rounded = (
        round(f(x / step) * step, 14 - math.ceil(math.log10(abs(x) + span)))
        for f, x in ((math.floor, low), (math.ceil, high + step / 1e3))
    )
    bottom, top = rounded
    return least if low - least < span / 4 else bottom, most if most - high < span / 4 else top


def _index(numbers: Mapping[tuple[float, ...], int]) -> Index:
    if () in numbers:
        return Index((), np.array(numbers[()], "int32"))
    cases = np.array(list(numbers), int)
    lows = cases.min(axis=0)
    table = np.full(np.ptp(cases, axis=0) + 1, next(iter(numbers.values())), "int32")
    table[tuple((cases - lows).T)] = list(numbers.values())
    return Index(tuple(lows.tolist()), table)


def _decisions(ledger: Mapping[_Key, _Entry], file: str, finite: bool) -> tuple[Decision, ...]:
    decisions, menus = [], Counter(key[:4] for key in ledger)
    sighted, alike = {key[:3] for key in ledger if key.sees_number}, Counter[object]()
    for key, entry in ledger.items():
        after, knows, actions = entry.words
        if entry.whole:
            domain = Domain(actions, math.ceil(entry.low), math.floor(entry.high))
        else:
            high = entry.high if entry.high > entry.low else entry.low + 1
            domain = Domain(actions, float(entry.low), float(high), whole=False)
        if domain.whole and domain.span > MOST_CARDS:
            problem = f"sees takes over {MOST_CARDS:,} whole values: show a coarser number"
            raise Mistake(file, entry.line, problem)
        if finite and not domain.whole:
            domain = _one_card_a_bin(domain, np.concatenate(entry.cards), entry.line)
        menu = " or ".join(actions)
        if key.amounts:
            menu = "{:g} to {:g}".format(*key.amounts)
            domain = replace(domain, amounts=key.amounts, seen=_name_seen(file, entry.line))
        # A seat knows what it may do, so other actions make another decision.
        knows += (f"the choice of {menu}",) * (menus[key[:4]] > 1)
        knows += ("that it sees no number",) * (not key.sees_number and key[:3] in sighted)
        # Different facts can read the same, as the number 1 and the text "1" do.
        alike[text := (key.name, tuple(move.name for move in key.moves), after, knows)] += 1
        knows += (f"case {alike[text]}",) * (alike[text] > 1)
        decisions.append(Decision(key.name, domain, after, knows))
    cells = max((d.domain.span if d.domain.whole else BINS for d in decisions), default=0) + 1
    if (
        len(decisions) * cells * max((len(key.choices) for key in ledger), default=0)
        > MOST_TABLE_ENTRIES
    ):
        problem = (
            f"this seat has over {MOST_TABLE_ENTRIES:,} combinations of decision, card and "
            "action: give it fewer"
        )
        raise Mistake(file, next(iter(ledger.values())).line, problem)
    return tuple(decisions)


def _name_seen(file: str, line: int) -> str:
    """Returns the name of the variable passed as `sees` on this line, or else "card"."""
    source = "".join(linecache.getlines(file)[line - 1 : line + 5])
    match = re.search(r"\bsees\s*=\s*(?:([^\W\d]\w*)(\[[^][]*\])?\s*[,)])?", source)
    name = match and match[1] and (match[1].removesuffix("s") if match[2] else match[1])
    return name if name and name != "deal" else "card"


def _is_whole(values: Array) -> bool:
    return bool(np.isfinite(values).all() and np.array_equal(values, values.round()))


def _one_card_a_bin(domain: Domain, cards: Array, line: int) -> Domain:
    """Returns the domain, stretched a little if need be, so that each card is inside its own bin.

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
    raise Inexact(
        f"line {line} shows fractions too close to tell apart: scale them to whole numbers"
    )
