"""Trace one step of a game with a state, so that it can be played from whole arrays of states.

The whole numbers of the state are tracers, like the dice. The tree grows a node at a time, as some
state reaches it, so the rules never run on a case that cannot happen. A terminal node holds each
seat's payoff, then whether the game goes on, and then the row of the next state.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import deepcopy
from typing import Any

import numpy as np

from evo.strategies.arrays import Array
from evo.strategies.states import Coding, Misfit, parts_of
from evo.tracing.constructs import Realism
from evo.tracing.menus import move_code, split_seen
from evo.tracing.questions import Between, Question, read_options, read_payoffs
from evo.tracing.replay import Abandoned, Deal, Node, Payoffs, Script
from evo.tracing.samples import Sample
from evo.tracing.steps import Next, Step
from evo.tracing.terms import Term
from evo.tracing.tracers import AS_NUMBERS, CardTracer

_MOST_NODES, _MOST_GUESSES, _LARGE = 2048, 64, 2**22
_SOURCE = -1
"""The column of a `Sample` that holds each deal's state. Those below it hold the moves made."""


class Untraceable(Exception):
    """Raised when a step cannot be played on arrays, and must go state by state."""


class StepTree(Script):
    """The explored paths of a step. A question's `known` is the number of its menu."""

    def __init__(self, step: Step, coding: Coding, realism: Realism) -> None:
        super().__init__(
            step.function, dict(step.settings), step.seats, step.sources, realism=realism
        )
        self.step, self.coding, self.nodes = step, coding, 0
        self.parts = [self.terms.given(kind or int) for kind in coding.kinds]
        self.rules = self._step
        self.reached: set[Node] = set()
        """The terminal nodes that have been compared with plain play."""
        self.needs_64_bits = False
        """Whether the rules compare floats, or have made a whole number too large for 32 bits."""

    def leaves(self, rows: Array) -> Iterator[tuple[Node, Sample, Array, Array, list[Array]]]:
        """Plays every path from the states with these (S, parts) `rows`.

        Yields each terminal node that is reached, with the n deals that reach it, the index (n,) of
        each one's state, its `move_code`s (n, moves), and the values (n,) of the node's terms.
        """
        columns = {x.data: rows[:, k].astype(x.kind) for k, x in enumerate(self.parts)}
        everything = Sample(
            self.terms, columns | {_SOURCE: np.arange(len(rows))}, np.ones(len(rows)), True
        )
        pending = [(self._child(None, None), everything, 0)]
        while pending:
            node, sample, depth = pending.pop()
            step = node.step
            used = step.shown if isinstance(step, Question) else step
            for place in sample.missing([used] if isinstance(used, Term) else used):
                sample, _, _ = sample.listing(place)
            found = list(map(sample.values, [used] if isinstance(used, Term) else used))
            self._note_sizes(sample, is_condition=isinstance(step, Term))
            if isinstance(step, Term):
                for value in (False, True) if step.kind is bool else np.unique(found[0]).tolist():
                    if (chosen := found[0] == value).any():
                        own = sample if chosen.all() else sample.take(np.flatnonzero(chosen))
                        pending.append((self._child(node, value), own, depth))
            elif isinstance(step, Question):
                cards = found[0] if found else np.ones(len(sample), int)
                for choice in range(len(step.actions)):
                    moved = {_SOURCE - 1 - depth: move_code(step.known, choice, cards.astype(int))}
                    own = Sample(self.terms, sample.columns | moved, sample.weights, True)
                    pending.append((self._child(node, choice), own, depth + 1))
            else:
                moves = np.array([sample.columns[_SOURCE - 1 - d] for d in range(depth)], int)
                moves = moves.reshape(depth, len(sample)).T
                yield node, sample, sample.columns[_SOURCE], moves, found

    def explored(self) -> list[Node]:
        """Returns every node so far, parents before their children."""
        nodes = [self.root] if self.root else []
        for node in nodes:
            nodes += node.children.values()
        return nodes

    def guess(self) -> None:
        """Adds the sides of conditions that no state has taken yet, where the rules allow them."""
        nodes, limit = self.explored(), self.nodes + _MOST_GUESSES
        for node in nodes:
            is_condition = isinstance(node.step, Term) and node.step.kind is bool
            asked = range(len(node.step.actions)) if isinstance(node.step, Question) else ()
            for outcome in (False, True) if is_condition else asked:
                if outcome not in node.children and self.nodes < limit:
                    with suppress(Exception):  # the case may well be impossible
                        nodes.append(self._child(node, outcome))

    def ask(
        self,
        seat: str,
        name: str,
        actions: Iterable[Any] | Between,
        *,
        sees: Any = None,
        within: Any = None,
        knows: Any = (),
    ) -> Any:
        options = [_concrete(option) for option in read_options(actions)]  # type: ignore[arg-type]
        if len(options) == 1:
            return options[0]
        card, seen = split_seen(sees)
        if type(card) is CardTracer and (card.term is None or card.term.kind is float):
            card, seen = split_seen(_concrete(sees))
        # A stand-in for the card gives the menu, which depends only on whether there is one.
        shown = _concrete(seen) if card is None else (0, *_concrete(seen))
        menu, _ = self.step.menus.read(
            seat, name, options, shown, _concrete(knows), self._taken, within
        )
        term, names = self.card_trace.term(card), tuple(map(str, range(len(options))))
        self._check([term] if term else [])
        question = Question(self.seats.index(seat), name, names, term, None, (), (), 0, known=menu)
        choice = self._take(question)
        self._taken += ((menu, choice),)
        return options[choice]

    def _note_sizes(self, sample: Sample, *, is_condition: bool) -> None:
        for term, values in sample.known.items():
            compares_floats = is_condition and term.kind is float and not term.is_constant
            is_large = term.kind is int and np.abs(np.ravel(values)[::64]).max() > _LARGE
            self.needs_64_bits |= bool(compares_floats or is_large)

    def _step(self, deal: Deal, ask: Any) -> Any:
        self._taken: tuple[tuple[int, int], ...] = ()
        cards = map(self.card_trace.card, self.parts)
        each = zip(cards, self.coding.kinds, self.coding.codes, strict=True)
        state = self.coding.rebuilt(
            card if kind else list(codes)[card.value()] for card, kind, codes in each
        )
        return self.function(deal, ask, state, **self.step.settings)

    def _read_ending(self, returned: Any) -> Payoffs:
        seats, terms = len(self.seats), self.terms
        if type(returned) is not Next:
            return (*read_payoffs(self.card_trace, returned, seats), terms.false, *self.parts)
        paid = [0] * seats if returned.payoffs is None else returned.payoffs
        row = []
        for part, kind, codes in zip(
            parts_of(returned.state, self.coding.template),
            self.coding.kinds,
            self.coding.codes,
            strict=True,
        ):
            term = self.card_trace.term(
                part if kind else codes.setdefault(_concrete(part), len(codes))
            )
            if term is None or term.kind not in (bool, kind or int):
                raise Misfit
            row.append(term)
        return (*read_payoffs(self.card_trace, paid, seats), terms.true, *row)

    def _child(self, node: Node | None, outcome: Any) -> Node:
        """Returns the node after this outcome, or the root, and replays the rules if it is new."""
        if (self.root if node is None else node.children.get(outcome)) is None:
            self.nodes += 1
            if self.nodes > _MOST_NODES:
                raise Untraceable
            with self.running():
                self.replay(node.path(outcome) if node else [], _stop)
        found = self.root if node is None else node.children[outcome]
        if found is None or self.card_trace.unimitated or self.card_trace.inverted:
            raise Untraceable
        return found


def _stop(node: Node) -> None:
    raise Abandoned


def _concrete(value: Any) -> Any:
    """Returns `value` with this path's numbers in place of any tracers in it."""
    return deepcopy(value, {AS_NUMBERS: True})
