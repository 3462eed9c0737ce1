"""Play a game on arrays of deals, by following every path of its outline."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import jax
import numpy as np

from evo.rules.information_sets import Index
from evo.rules.outline import Stop
from evo.rules.protocol import Deals, Decision, Seat
from evo.rules.questions import Question
from evo.rules.rows import MOST_SEPARATE, gathered, sum_rows
from evo.rules.terms import Term, Terms, evaluate
from strategies.arrays import Array, namespace, ranks


class _Node(NamedTuple):
    question: Question
    numbering: Index
    present: Term
    """Whether the deal lets the game come here."""


class _Path(NamedTuple):
    """A way to a question or an ending, with every seat's latest sequence there."""

    sequences: tuple[int, ...]
    node: int = 0
    payoffs: tuple[Term, ...] = ()


@dataclass(frozen=True, eq=False)
class Tree:
    """`Play` for a tree with L paths. Its outcomes are their payoffs, (L, S) per seat.

    On a deal that rules a path out, its payoffs are 0.
    """

    terms: Terms
    root: Stop
    indexes: Mapping[Stop, Index]
    seats: tuple[Seat, ...] = ()
    nodes: tuple[list[_Node], ...] = ()
    asked: tuple[list[_Path], ...] = ()
    endings: list[_Path] = field(default_factory=list)

    @property
    def size(self) -> int:
        return len(self.endings)

    def work_out(self, deal: Sequence[Array], count: int, dtype: str) -> Deals:
        xp = namespace(deal) if len(deal) else np
        # Without this, a plain 1.0 in the rules would drag their arithmetic into 64 bits.
        with jax.enable_x64(dtype == "float64"):
            return self._arranged(deal, count, dtype, xp)

    def _arranged(self, deal: Sequence[Array], count: int, dtype: str, xp: Any) -> Deals:
        separate = max(self.size, *(seat.sequences for seat in self.seats)) <= MOST_SEPARATE
        terms = self.terms
        known: dict[Term, Array] = {}

        def rows(wanted: Sequence[Term]) -> Array:
            distinct = {term: row for row, term in enumerate(dict.fromkeys(wanted))}
            values = evaluate(list(distinct), deal, known, xp, dtype)
            found = [xp.broadcast_to(xp.asarray(x, dtype), (count,)) for x in values]
            return gathered(found, separate=separate)[np.array([distinct[term] for term in wanted])]

        def seen(node: _Node) -> Term:
            card = node.question.seen or terms.constant(1)
            return terms.select(node.present, card, terms.constant(0))

        def decision(node: _Node) -> Array:
            facts = (terms.select(node.present, x, terms.constant(0)) for x in node.question.facts)
            found = node.numbering.decide(
                [xp.asarray(x) for x in evaluate([*facts], deal, known, xp, dtype)]
            )
            return xp.broadcast_to(found, (count,))

        conditional = any(node.present is not terms.true for own in self.nodes for node in own)
        return Deals(
            tuple(rows(list(map(seen, own))) for own in self.nodes),
            tuple(
                gathered(list(map(decision, own)), separate=separate)
                if seat.decided is None
                else None
                for seat, own in zip(self.seats, self.nodes, strict=True)
            ),
            tuple(map(rows, zip(*(path.payoffs for path in self.endings), strict=True))),
            tuple(rows([node.present for node in own]) for own in self.nodes)
            if conditional
            else None,
        )

    def sequence_payoffs(self, outcomes: Array, reaches: Sequence[Array], seat: int) -> Array:
        earned = outcomes[seat] * _others(reaches, seat, self.endings)
        return sum_rows(
            self.seats[seat].sequences, [p.sequences[seat] for p in self.endings], earned
        )

    def arrivals(self, reaches: Sequence[Array], seat: int) -> Array:
        if len(self.seats) == 1:
            return 1.0
        paths = self.asked[seat]
        return sum_rows(
            len(self.nodes[seat]), [p.node for p in paths], _others(reaches, seat, paths)
        )


def grow(
    bare: Tree, names: Sequence[str], decisions: Sequence[tuple[Decision, ...]], *, recall: bool
) -> Tree:
    """The tree with its seats. Questions are one node if they show a seat the very same things."""
    terms, count = bare.terms, len(names)
    widths = [max(len(decision.domain.actions) for decision in own) for own in decisions]
    numbers: list[dict[object, int]] = [{} for _ in names]
    nodes: list[list[_Node]] = [[] for _ in names]
    parents: list[list[int]] = [[] for _ in names]
    asked: list[list[_Path]] = [[] for _ in names]
    endings, pending = [], [(bare.root, (0,) * count, terms.true)]
    while pending:
        stop, sequences, present = pending.pop()
        if stop.payoffs:
            paid = tuple(terms.select(present, x, terms.constant(0)) for x in stop.payoffs)
            endings.append(_Path(sequences, payoffs=paid))
        elif (question := stop.question) is None:
            branches = zip(stop.children, stop.conditions, strict=True)
            pending += [(child, sequences, terms.both(present, c)) for child, c in branches][::-1]
        elif stop in bare.indexes:
            seat = question.seat
            node = numbers[seat].setdefault((sequences[seat], question, present), len(nodes[seat]))
            if node == len(nodes[seat]):
                nodes[seat].append(_Node(question, bare.indexes[stop], present))
                parents[seat].append(sequences[seat])
            asked[seat].append(_Path(sequences, node))
            for action, child in reversed(list(enumerate(stop.children))):
                own = 1 + node * widths[seat] + action
                pending.append((child, (*sequences[:seat], own, *sequences[seat + 1 :]), present))

    def decided(own: list[_Node]) -> tuple[int, ...] | None:
        fixed = all(node.numbering.decisions.size == 1 for node in own)
        return tuple(node.numbering.decisions.item() for node in own) if fixed else None

    seats = tuple(
        Seat(name, own, tuple(before), decided(found), recall)
        for name, own, before, found in zip(names, decisions, parents, nodes, strict=True)
    )
    return replace(bare, seats=seats, nodes=tuple(nodes), asked=tuple(asked), endings=endings)


def _others(reaches: Sequence[Array], seat: int, paths: Sequence[_Path]) -> Array:
    """(paths, S): the chance that the other seats play their part of each path."""
    return math.prod(
        theirs[np.array([path.sequences[other] for path in paths])]
        for other, theirs in enumerate(reaches)
        if other != seat
    )


def pooled(dealt: Deals, weights: Array) -> tuple[Deals, Array]:
    """Make one deal of all those that no seat can tell apart, with their mean outcomes."""
    shown = np.vstack(jax.tree.leaves((dealt.cards, dealt.decisions)))
    group = ranks(list({row.tobytes(): row for row in shown}.values()), len(weights))
    total, one_of = np.bincount(group, weights), np.zeros(group.max() + 1, int)
    one_of[group] = np.arange(len(group))

    def mean(rows: Array) -> Array:
        return np.apply_along_axis(lambda row: np.bincount(group, row * weights) / total, -1, rows)

    cards, decisions = jax.tree.map(lambda a: a[..., one_of], (dealt.cards, dealt.decisions))
    return Deals(cards, decisions, *jax.tree.map(mean, (dealt.outcomes, dealt.present))), total
