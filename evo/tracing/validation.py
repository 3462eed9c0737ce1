"""Play the rules on ordinary numbers, and see that the tree which symbolic cards gave agrees.

Every path of the tree is played on a deal that reaches it. A thousand or so further plays cover
the deals: all of them if they are that few. Each play must ask the same questions, with the same
cards and facts, and end with the same payoffs.
"""

import math
import random
import traceback
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import PurePath
from typing import Any

import jax
import numpy as np

from evo.core import chance
from evo.strategies.errors import InputError
from evo.tracing.constructs import Construct, Realism
from evo.tracing.questions import Between, Question, read_options, read_payoffs, read_question
from evo.tracing.replay import Abandoned, Deal, Node, Script
from evo.tracing.samples import Sample, list_deals
from evo.tracing.terms import Term, Terms
from evo.tracing.tracers import CardTrace, CardTracer

_FURTHER_PLAYS, _RANDOM_DEALS = 1024, 128
_DEALS_AT_ONCE = 256


class Validation:
    """Checks a growing tree against plays on ordinary numbers, each path on its own deal once."""

    def __init__(self, script: Script) -> None:
        self.script = script
        self.doubts: list[str] = []
        """A warning for the first arithmetic error that ordinary numbers raise and cards do not."""
        self._checked: set[Node] = set()

    def misread(self, nodes: Sequence[Node]) -> Construct | None:
        """Returns where the rules and the tree of these `nodes` first disagree, or None."""
        script = self.script
        endings = [node for node in nodes if node.witness and node not in self._checked]
        if not endings or not _has_symbols(script):
            return None
        plays = [self._witnessed(endings)] + [self._further()] * (not self._checked)
        self._checked.update(endings)
        script.forget_path()
        script.card_trace.on_jax = _abandon  # JAX would compile every operation
        try:
            with script.running() as restart:
                for deal, ending in (play for some in plays for play in some):
                    restart()
                    if ending not in script.inverting and (line := self._differs(deal, ending)):
                        words = "what the rules do with a card"
                        return Construct(Realism.COMPARISONS, words, script.file, line)
        finally:
            script.card_trace.on_jax = lambda: None
        return None

    def _differs(self, deal: "_Deal", ending: Node) -> int:
        """Returns the line at which the rules leave the path to `ending`, or 0 if they do not."""
        play = _Play(self.script, deal, ending)
        try:
            play.run()
        except (Abandoned, AttributeError, TypeError, InputError):
            pass  # the rules call JAX or a method of arrays, or the play has already differed
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            line = [frame.lineno for frame in frames if frame.filename == self.script.file][-1]
            if not isinstance(error, ArithmeticError | ValueError):
                return line or 0
            self.doubts = self.doubts or [
                f"{PurePath(self.script.file).name}, line {line}: on some deals Python raises "
                f"{type(error).__name__} here, and it is read as infinity or nan, as in NumPy. "
                "If that is not meant, test for the case first."
            ]
        return play.differs_at

    def _witnessed(self, endings: Iterable[Node]) -> Iterator[tuple["_Deal", Node]]:
        """Yields each terminal node with a deal that reaches it: its `witness`, completed."""
        reached: dict[Sample, list[Node]] = {}
        for ending in endings:
            reached.setdefault(ending.witness, []).append(ending)
        alike: dict[int, list[Sample]] = {}
        for witness in reached:
            alike.setdefault(witness.places, []).append(witness)
        rng, agreed = np.random.default_rng(0), set[Node]()
        for witnesses in alike.values():
            for first in range(0, len(witnesses), _DEALS_AT_ONCE):
                some = witnesses[first : first + _DEALS_AT_ONCE]
                sample = _completed(some, rng)
                for row, witness in enumerate(some):
                    deal = _Deal(self.script, sample, row, agreed)
                    yield from ((deal, ending) for ending in reached[witness])

    def _further(self) -> Iterator[tuple["_Deal", Node]]:
        """Yields further deals, each with the terminal nodes it can reach, or a random few."""
        terms, root = self.script.terms, self.script.root
        if chance.count_deals(terms.sources) <= _FURTHER_PLAYS:
            sample = Sample.of(terms, *list_deals(terms))
            share = _FURTHER_PLAYS // len(sample)
        else:
            deals = chance.probe(terms.sources, _RANDOM_DEALS)
            sample, share = Sample.of(terms, deals, np.ones(_RANDOM_DEALS)), 1
        rng = random.Random(0)
        for row in range(len(sample)):
            deal = _Deal(self.script, sample, row, set())
            yield from ((deal, ending) for ending in islice(deal.endings(root, rng), share))


class _Deal:
    """One `row` of a `sample` in which every number has been dealt."""

    def __init__(self, script: Script, sample: Sample, row: int, agreed: set[Node]) -> None:
        self.sample, self.row = sample, row
        self.agreed = agreed
        """The questions whose cards and facts need not be compared again."""
        self.reader = CardTrace(
            Terms(lambda: 0), self.value, script.card_trace.author, Realism.DICE
        )
        """Makes constants of the rules' ordinary numbers, apart from the terms of the game."""
        self._values: dict[Term, Any] = {}

    def value(self, term: Term) -> Any:
        if term.is_constant:
            return term.data
        if term not in self._values:
            with jax.core.eval_context():
                self._values[term] = self.sample.values(term)[self.row].item()
        return self._values[term]

    def endings(self, root: Node | None, rng: random.Random) -> Iterator[Node]:
        """Yields the terminal nodes that some actions reach on this deal, in a random order."""
        pending = [root]
        while pending:
            if (node := pending.pop()) is None:
                continue
            if isinstance(node.step, Term):
                pending.append(node.children.get(self.value(node.step)))
            elif isinstance(node.step, Question):
                pending += rng.sample(list(node.children.values()), len(node.children))
            else:
                yield node


class _Play:
    """One call of the rules, with the numbers of a `deal` and the actions that lead to `ending`."""

    def __init__(self, script: Script, deal: _Deal, ending: Node) -> None:
        self.script, self.deal, self.ending = script, deal, ending
        self.ahead = [step for step in ending.path() if isinstance(step[0].step, Question)]
        self.counts = Counter[chance.Source]()
        self.differs_at = 0

    def run(self) -> None:
        deal = Deal(self._numbers(self.script.dealt))
        deal.draw = self._draw
        returned = self.script.rules(deal, self._ask)
        payoffs = read_payoffs(self.deal.reader, returned, len(self.script.seats))
        expected = self.ending.step
        assert isinstance(expected, tuple)
        if self.ahead or not all(map(self._is, payoffs, expected)):
            self._differ()

    def _ask(
        self,
        seat: str,
        name: str,
        actions: Any,
        *,
        sees: Any = None,
        within: Any = None,
        knows: Any = (),
    ) -> Any:
        is_amount = isinstance(actions, Between)
        options = [name] if is_amount else read_options(actions)
        if len(options) == 1 and not is_amount:
            return options[0]
        if not self.ahead:
            self._differ()
        node, action = self.ahead.pop()
        expected = node.step
        assert isinstance(expected, Question)
        if node not in self.deal.agreed or len(options) != len(expected.actions):
            reader, seats, shown = self.deal.reader, self.script.seats, (sees, within, knows)
            asked = read_question(reader, seats, 0, (seat, name, options), shown, expected.seen_at)
            if not self._agree(asked, expected):
                self._differ()
            self.deal.agreed.add(node)
        if is_amount:
            return self._draw(chance.ActionNoise(float(actions.low), float(actions.high)))
        return options[action]

    def _agree(self, asked: Question, expected: Question) -> bool:
        known = expected.known_given([self.deal.value(fact) for fact in expected.facts])
        if asked.seen is None or expected.seen is None:
            sees_same = asked.seen is expected.seen
        else:
            sees_same = self._is(asked.seen, expected.seen)
        wanted = expected.seat, expected.name, expected.choices, known
        return sees_same and (asked.seat, asked.name, asked.choices, asked.known) == wanted

    def _differ(self) -> None:
        """Abandons the play, noting the line first, since the rules may catch the exception."""
        first_line = self.script.code.co_firstlineno
        self.differs_at = self.differs_at or self.script.line() or first_line
        raise Abandoned

    def _draw(self, source: chance.Source) -> Any:
        drawn = self.script.draws.get(source, [])
        if self.counts[source] == len(drawn):
            self._differ()
        numbers = self._numbers(drawn[self.counts[source]])
        self.counts[source] += 1
        return numbers if len(numbers) > 1 else numbers[0]

    def _numbers(self, cards: Iterable[CardTracer]) -> tuple[Any, ...]:
        return tuple([self.deal.value(card.term) for card in cards])

    def _is(self, plain: Term, term: Term) -> bool:
        ours, theirs = float(self.deal.value(plain)), float(self.deal.value(term))
        if not math.isfinite(ours):
            return True  # NumPy's division by zero
        return math.isclose(ours, theirs, rel_tol=1e-7, abs_tol=1e-7)


def _has_symbols(script: Script) -> bool:
    """Whether the rules were handed any symbolic card at all."""
    real_dice = script.card_trace.realism is Realism.DICE
    return not all(real_dice and chance.is_finite(source) for source in script.terms.sources)


def _completed(witnesses: Sequence[Sample], rng: np.random.Generator) -> Sample:
    """Stacks one-deal samples into one, and deals random numbers to the places that they lack."""
    terms, count = witnesses[0].terms, len(witnesses)
    columns = {
        place: np.concatenate([witness.columns[place] for witness in witnesses])
        for place in witnesses[0].columns
    }
    sample = Sample(terms, columns, np.ones(count), complete=False)
    for place in sorted(set(range(len(terms.owners))) - columns.keys()):
        sample = sample.dealing(place, rng.uniform(1e-9, 1, count))
    return sample


def _abandon() -> None:
    raise Abandoned
