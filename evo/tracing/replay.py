"""Run a game's rules along one path of its tree, and record the steps that are new."""

from __future__ import annotations

import inspect
import random
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePath
from types import FrameType, FunctionType, ModuleType
from typing import Any, TypeAlias

import numpy as np

from evo.core import chance
from evo.strategies.errors import InputError, unknown
from evo.tracing.constructs import Author, Realism
from evo.tracing.mistakes import Mistake, blaming, watched
from evo.tracing.questions import (
    Action,
    Ask,
    Between,
    Question,
    read_options,
    read_payoffs,
    read_question,
)
from evo.tracing.terms import Term, Terms, in_order
from evo.tracing.tracers import CardTrace, CardTracer

MOST_DEALT = 64
"""The most numbers in `deal=`, or drawn in a row with nothing looked at in between."""
MOST_ASKED, MOST_STEPS = 256, 2048
MOST_AMOUNTS = 10
"""The most continuous actions in one play of a game."""
WITH_A_STATE = "If histories meet in one position, write one step of it, with start= and Next"
OWN_CHANCE = "take all chance from deal, and keep no state between games"

Payoffs: TypeAlias = tuple[Term, ...]


class Node:
    """A point in the game: a `Question`, a fork on the value of a `Term`, or the `Payoffs`.

    Its `children` are by action or by value. Only those that have been explored are there.
    """

    __slots__ = ("children", "drawn", "line", "outcome", "parent", "step", "witness")

    def __init__(
        self,
        parent: Node | None,
        outcome: Any,
        step: Question | Term | Payoffs,
        line: int,
        drawn: int,
    ) -> None:
        self.parent, self.outcome, self.step, self.line = parent, outcome, step, line
        self.children: dict[Any, Node] = {}
        self.drawn = drawn
        """How many times `deal` was called on the way here."""
        self.witness: Any = None
        """At a terminal node, a `Sample` of one deal that reaches it, weighted by its chance."""

    def path(self, outcome: Any = None) -> list[tuple[Node, Any]]:
        """Returns each node from this one back to the root, with the outcome taken there."""
        path, node = [(self, outcome)], self
        while node.parent is not None:
            path.append((node.parent, node.outcome))
            node = node.parent
        return path


class Abandoned(BaseException):
    """Raised through the rules, to leave a path."""


class Deal(tuple[CardTracer, ...]):
    """The numbers that `deal=` lists. Call it with a source of chance to draw more."""

    draw: Callable[[chance.Source], Any]

    def __call__(self, source: chance.Source = None) -> Any:  # type: ignore[assignment]
        return self.draw(source)


class Script:
    """The rules with their settings filled in, and as much of their tree as has been found.

    Its `realism` says whether comparisons are ordinary truths, and dice ordinary integers too.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        settings: dict[str, Any],
        seats: tuple[str, ...],
        sources: Sequence[chance.Source],
        *,
        realism: Realism = Realism.NONE,
    ) -> None:
        self.rules: Callable[[Deal, Ask], Any] = lambda deal, ask: function(deal, ask, **settings)
        self.modules = _own_modules(inspect.unwrap(function).__globals__)
        self.function, self.code = function, inspect.unwrap(function).__code__
        self.file = str(self.code.co_filename)
        author = Author(self.file, (function.__module__ or "").partition(".")[0])
        self.seats, self.declared = seats, len(sources)
        self.terms = Terms(self.line)
        self.root: Node | None = None
        self.paths = 0
        self.calls_ask = False
        self.card_trace = CardTrace(self.terms, self._fork, author, realism)
        self.inverting: set[Node] = set()
        """The terminal nodes on whose path `~` negates a comparison, as it does for arrays."""
        self.forget_path()
        self.dealt = [card for source in sources for card in self._cards(source)]
        self.draws: dict[chance.Source, list[Any]] = {}
        """What the first, second, … call of `deal` with each source returns, on any path."""

    def line(self) -> int:
        """Returns the line of the game's file that is running, or 0."""
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and frame.f_code.co_filename != self.file:
            frame = frame.f_back
        return frame.f_lineno if frame else 0

    @contextmanager
    def running(self) -> Iterator[Callable[[], None]]:
        """Sets up the context that `replay` needs. Yields a function that resets the time limit."""
        with blaming(self.file), watched() as self._restart, self.card_trace.in_use(self.modules):
            yield self._restart

    def replay(self, path: list[tuple[Node, Any]], choose: Callable[[Node], Any]) -> Node | None:
        """Follow `path`, and go on by the outcome that `choose` picks at each node.

        Returns the ending, or None if `choose` has abandoned the path.
        """
        self._choose, self._strict = choose, False
        self.paths += 1
        try:
            returned = self._play(path)
        except Abandoned:
            return None
        try:
            payoffs = self._read_ending(returned)
            self._check(payoffs)
        except Abandoned:
            return None
        except Mistake:
            raise
        except InputError as error:
            raise Mistake(self.file, self.last_line(self._last), str(error)) from error
        if self._path:
            raise Mistake(self.file, self._path[-1][0].line, f"the game ended sooner: {OWN_CHANCE}")
        ending = self._record(payoffs, 0)
        if self.card_trace.inverted:
            self.inverting.add(ending)
        return ending

    def _read_ending(self, returned: Any) -> Payoffs:
        return read_payoffs(self.card_trace, returned, len(self.seats))

    def forget_path(self) -> None:
        """Make it an error to use a card that the rules have kept from the last play."""
        self._choose = _nowhere
        self._begin([])

    def confirm(self, ending: Node) -> None:
        """Replays the path to `ending`, and raises `Mistake` if the rules behave differently."""
        self._choose, self._strict, before = _nowhere, True, generators()
        payoffs = read_payoffs(self.card_trace, self._play(ending.path()[1:]), len(self.seats))
        if payoffs != ending.step or generators() != before:
            problem = f"the same deal and actions can give another result: {OWN_CHANCE}"
            raise Mistake(self.file, self.last_line((ending.parent, ending.outcome)), problem)

    def last_line(self, last: tuple[Node | None, Any]) -> int:
        """Replays the rules to find the line on which they return after this node and outcome."""
        line, previous = 0, sys.gettrace()

        def follow(frame: FrameType, event: str, _: object) -> Any:
            nonlocal line
            if frame.f_code.co_filename != self.file:
                return None
            line = frame.f_lineno
            return follow

        self._choose, self._strict = _nowhere, False
        sys.settrace(follow)
        try:
            with self.card_trace.in_use(self.modules):
                self._play(last[0].path(last[1]) if last[0] else [])
        except InputError:  # rules that keep state may not get there again
            pass
        finally:
            sys.settrace(previous)
        return line

    def _begin(self, path: list[tuple[Node, Any]]) -> None:
        self._path, self._asked, self._steps = path, 0, 0
        self._last: tuple[Node | None, Any] = (None, None)
        self._values: dict[Term, Any] = {}
        self._counts: dict[chance.Source, int] = {}
        self._drawn = self._in_a_row = self._amounts = 0
        self._stopped: BaseException | None = None
        self.card_trace.inverted = False

    def _play(self, path: list[tuple[Node, Any]]) -> Any:
        self._begin(path)
        self._restart()
        deal = Deal(self._handed(self.dealt))
        deal.draw = self._draw
        returned = self.rules(deal, self.ask)
        if self._stopped is not None:  # the rules have caught it
            raise self._stopped
        return returned

    def _handed(self, cards: Sequence[CardTracer]) -> Sequence[Any]:
        if self.card_trace.realism < Realism.DICE:
            return cards
        return tuple([card if card.term.continuous else card.value() for card in cards])

    def ask(
        self,
        seat: str,
        name: str,
        actions: Iterable[Action] | Between,
        *,
        sees: Any = None,
        within: tuple[float, float] | None = None,
        knows: Any = (),
    ) -> Any:
        self.calls_ask = True
        if isinstance(actions, Between):
            return self._amount(seat, name, actions, (sees, within, knows))
        options = read_options(actions)
        if len(options) == 1:
            if seat not in self.seats:
                raise unknown("seat", str(seat), self.seats)
            return options[0]
        self._asked += 1
        # Most questions of a replay have been read before.
        step = self._path[-1][0].step if self._path and not self._strict else None
        if not (type(step) is Question and len(step.actions) == len(options) and step.name == name):
            asked, shown = (seat, name, options), (sees, within, knows)
            step = read_question(self.card_trace, self.seats, self.line(), asked, shown)
            self._check(step.shown)
        if self._asked > MOST_ASKED:
            raise InputError(
                f"the game is still going after {MOST_ASKED} decisions: "
                f"bound the loop, so that it ends whatever the seats choose. {WITH_A_STATE}"
            )
        return options[self._take(step)]

    def _amount(
        self, seat: str, name: str, ends: Between, shown: tuple[Any, Any, Any]
    ) -> CardTracer:
        self._amounts += 1
        if self._amounts > MOST_AMOUNTS:
            raise InputError(
                f"one game has over {MOST_AMOUNTS} continuous actions: ask for fewer, or offer "
                "lists of amounts"
            )
        step = read_question(self.card_trace, self.seats, self.line(), (seat, name, [name]), shown)
        self._check(step.shown)
        amount: CardTracer = self._draw(chance.ActionNoise(float(ends.low), float(ends.high)))
        self._drawn -= 1  # a continuous action does not count toward the length of a chance loop
        self._take(replace(step, amount=amount.term))
        return amount

    def _fork(self, term: Term) -> Any:
        if term.is_constant:
            return term.data
        if (value := self._values.get(term)) is None:
            if term.fault is not None:
                self._check([term])
            value = self._values[term] = self._take(term)
        return value

    def _check(self, used: Sequence[Term]) -> None:
        for term in used:
            if term.fault is not None and self._fork(term.fault):
                line = next(t.line for t in in_order([term]) if t.fault is not None)
                problem = "an index is out of range on some deals: dice and ranks count from 1"
                raise Mistake(self.file, line, problem)

    def _take(self, step: Question | Term) -> Any:
        """Returns this step's outcome. Once a step has failed, so do all later ones on its path."""
        if self._stopped is None:
            try:
                return self._outcome(step)
            except (InputError, Abandoned) as error:
                self._stopped = error
        raise self._stopped

    def _outcome(self, step: Question | Term) -> Any:
        self._in_a_row, self._steps = 0, self._steps + 1
        if self._path:
            self._last = node, outcome = self._path.pop()
            if node.step is not step and node.step != step:
                raise InputError(f"the same actions led somewhere else: {OWN_CHANCE}")
            return outcome
        if self._steps > MOST_STEPS:
            raise InputError(
                f"the game is still going after {MOST_STEPS:,} conditions: give this loop a bound. "
                f"{WITH_A_STATE}"
            )
        if self._choose is _nowhere:
            raise InputError(f"the same actions led somewhere else: {OWN_CHANCE}")
        node = self._record(step, step.line if isinstance(step, Question) else self.line())
        self._last = node, self._choose(node)
        return self._last[1]

    def _record(self, step: Question | Term | Payoffs, line: int) -> Node:
        parent, outcome = self._last
        node = Node(parent, outcome, step, line, self._drawn)
        if parent is None:
            self.root = node
        else:
            parent.children[outcome] = node
        return node

    def _draw(self, source: chance.Source) -> Any:
        if not isinstance(source, chance.Source):
            raise InputError("deal is called without chance: write deal(Uniform()) or deal(Die(6))")
        count, draws = self._counts.get(source, 0), self.draws.setdefault(source, [])
        self._counts[source] = count + 1
        self._drawn, self._in_a_row = self._drawn + 1, self._in_a_row + 1
        if self._in_a_row > MOST_DEALT:
            raise InputError(f"over {MOST_DEALT} numbers are dealt in a row: deal fewer")
        if count == len(draws):
            draws.append(self._cards(source))
        cards = self._handed(draws[count])
        return cards if len(cards) > 1 else cards[0]

    def _cards(self, source: chance.Source) -> tuple[CardTracer, ...]:
        return tuple(map(self.card_trace.card, self.terms.deal(source)))


def _own_modules(names: dict[str, Any]) -> list[dict[str, Any]]:
    """Returns the globals of the game's module, and of the modules in its folder that it uses."""
    found, folder = [names], PurePath(names.get("__file__") or "").parent
    for space in found:
        for value in list(space.values()):
            other = vars(value) if isinstance(value, ModuleType) else None
            other = value.__globals__ if isinstance(value, FunctionType) else other
            file = other and other.get("__file__")
            if (
                other
                and file
                and PurePath(file).parent == folder
                and all(other is not x for x in found)
            ):
                found.append(other)
    return found


def _nowhere(node: Node) -> None:
    """Stands for `choose` where the whole path is known."""


def generators() -> object:
    """Returns the state of the global random generators, which rules might use by mistake."""
    state = np.random.get_state()  # noqa: NPY002
    return random.getstate(), state[1].tobytes(), state[2]  # type: ignore[index]
