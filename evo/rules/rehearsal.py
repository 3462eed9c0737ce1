"""Play the rules on ordinary numbers, and see that the tree which cards gave says the same.

A card passes for a number everywhere but under `is`, `type` and `isinstance`, which it cannot
intercept. Rules that use those would otherwise be misread in silence.
"""

import dis
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from evo.rules import chance
from evo.rules.cards import Card
from evo.rules.questions import Between, Question, read_options, read_payoffs
from evo.rules.replay import Abandoned, Deal, Node, Script
from evo.rules.samples import Sample
from evo.rules.terms import Term

_DEALS = 128


class Misread(BaseException):
    """The rules and the tree part ways. Not an `Exception`, so that the rules do not catch it."""


def is_faithful(script: Script) -> bool:
    """Rules that are written for arrays mean something else on plain numbers, and are let be."""
    functions = (
        x for names in script.modules for x in names.values() if isinstance(x, FunctionType)
    )
    codes = [
        script.code,
        *(x.__code__ for x in functions if any(x.__globals__ is m for m in script.modules)),
    ]
    if script.table.used_jax or any(map(_inverts, codes)):
        return True
    sample = Sample.of(script.terms, chance.probe(script.terms.sources, _DEALS), np.ones(_DEALS))
    rng = np.random.default_rng(0)
    with script.running() as restart:
        for row in range(_DEALS):
            restart()
            try:
                with suppress(Exception, Abandoned):  # such as for a method that only arrays have
                    _Rehearsal(script, sample, row, rng).play()
            except Misread:
                return False
    return True


class _Rehearsal:
    """One deal, with random actions."""

    def __init__(self, script: Script, sample: Sample, row: int, rng: np.random.Generator) -> None:
        self.script, self.sample, self.row, self.rng = script, sample, row, rng
        self.node, self.counts = script.root, Counter[chance.Source]()

    def play(self) -> None:
        deal = Deal(self._numbers(self.script.dealt))
        deal.draw = self._draw
        returned = self.script.rules(deal, self._ask)
        payoffs = read_payoffs(self.script.table, returned, len(self.script.seats))
        if not isinstance(expected := self._next().step, tuple) or not all(
            map(self._is, payoffs, expected)
        ):
            raise Misread

    def _ask(self, seat: str, name: str, actions: Any, *, sees: Any = None, **_: Any) -> Any:
        if isinstance(actions, Between):
            options: Sequence[Any] = [
                self._draw(chance.Luck(float(actions.low), float(actions.high)))
            ]
        elif len(options := read_options(actions)) == 1:
            return options[0]
        script, node = self.script, self._next()
        if not isinstance(asked := node.step, Question):
            raise Misread
        if (seat, str(name), len(options)) != (
            script.seats[asked.seat],
            asked.name,
            len(asked.actions),
        ):
            raise Misread
        if (card := script.table.term(sees)) and asked.seen and not self._is(card, asked.seen):
            raise Misread
        self.node = node.children.get(action := int(self.rng.integers(len(options))))
        return options[action]

    def _next(self) -> Node:
        """The next question or ending on this deal."""
        while self.node is not None and isinstance(self.node.step, Term):
            self.node = self.node.children.get(self._value(self.node.step))
        if self.node is None:
            raise Abandoned
        return self.node

    def _draw(self, source: chance.Source) -> Any:
        self.counts[source] += 1
        numbers = tuple(self._numbers(self.script.draws[source][self.counts[source] - 1]))
        return numbers if len(numbers) > 1 else numbers[0]

    def _numbers(self, cards: Iterable[Card]) -> Iterator[Any]:
        return (self._value(card.term) for card in cards)

    def _value(self, term: Term) -> Any:
        return self.sample.values(term)[self.row].item()

    def _is(self, plain: Term, term: Term) -> bool:
        ours, theirs = float(plain.data), float(self._value(term))
        return not math.isfinite(ours + theirs) or math.isclose(
            ours, theirs, rel_tol=1e-7, abs_tol=1e-7
        )


def _inverts(code: CodeType) -> bool:
    """Whether it uses `~`, which negates a comparison of cards but makes −2 of True."""
    inner = (x for x in code.co_consts if isinstance(x, CodeType))
    return any(step.opname == "UNARY_INVERT" for step in dis.get_instructions(code)) or any(
        map(_inverts, inner)
    )
