"""Build a game from its rules alone, and play it by following every path of its tree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import jax
import numpy as np

from evo.rules import chance
from evo.rules.duplicates import duplicate_actions
from evo.rules.information_sets import SeatTree, seat_tree
from evo.rules.mistakes import Mistake
from evo.rules.protocol import Deals, Game
from evo.rules.replay import Path, Played, Script
from evo.rules.rows import MOST_SEPARATE, gathered, stacked, sum_rows
from strategies.arrays import Array, namespace

MOST_LISTED = 2**24
"""Deals × paths up to which finite chance is enumerated. Beyond it, it is sampled."""

_PROBE = 2**22
"""Deals × paths tried on other games, to find their cards, facts and payoffs."""


@dataclass(frozen=True, eq=False)
class Tree:
    """`Play` for a tree with L paths. Its outcomes are their payoffs, (L, S) per seat."""

    script: Script
    seat_trees: tuple[SeatTree, ...]

    @property
    def size(self) -> int:
        return len(self.script.endings)

    def work_out(self, deal: Sequence[Array], count: int, dtype: str) -> Deals:
        # Without this, a plain 1.0 in the rules would drag their arithmetic into 64 bits.
        with jax.enable_x64(dtype == "float64"):
            return self.arrange(self.script.play(deal, count), dtype)

    def arrange(self, played: Played, dtype: str) -> Deals:
        separate = max(self.size, *(s.seat.sequences for s in self.seat_trees)) <= MOST_SEPARATE

        def floats(arrays: Sequence[Array]) -> Array:
            return gathered([array.astype(dtype) for array in arrays], separate=separate)

        def decisions(own: SeatTree) -> Array | None:
            if own.seat.decided is not None:
                return None
            found = (node.decide(played.facts[node.question]) for node in own.nodes)
            spread = [namespace(played).broadcast_to(one, played.cards[0].shape) for one in found]
            return gathered(spread, separate=separate)

        return Deals(
            tuple(
                floats([played.cards[node.question] for node in s.nodes]) for s in self.seat_trees
            ),
            tuple(map(decisions, self.seat_trees)),
            tuple(map(floats, zip(*played.payoffs, strict=True))),
        )

    def sequence_payoffs(self, outcomes: Array, reaches: Sequence[Array], seat: int) -> Array:
        own, paths = self.seat_trees[seat], list(self.script.endings)
        earned = outcomes[seat] * self._others(reaches, seat, paths)
        return sum_rows(own.seat.sequences, [own.sequence_at[p] for p in paths], earned)

    def arrivals(self, reaches: Sequence[Array], seat: int) -> Array:
        if len(self.seat_trees) == 1:
            return 1.0
        own = self.seat_trees[seat]
        others = self._others(reaches, seat, list(own.node_at))
        return sum_rows(len(own.nodes), list(own.node_at.values()), others)

    def _others(self, reaches: Sequence[Array], seat: int, paths: Sequence[Path]) -> Array:
        """(paths, S): the chance that the other seats play their part of each path."""
        return math.prod(
            reaches[other][np.array([theirs.sequence_at[path] for path in paths])]
            for other, theirs in enumerate(self.seat_trees)
            if other != seat
        )


def build(name: str, script: Script, sources: tuple[chance.Source, ...]) -> Game:
    """Check the explored rules on every deal or on many, and return the game."""
    if not script.questions:
        raise Mistake(script.file, script.endings[()], "nobody decides anything: call ask(…)")
    paths = len(script.endings)
    listed = chance.count_deals(sources) * paths <= MOST_LISTED
    count = int(np.clip(_PROBE // paths, 2**12, 2**16))
    deals, weights = chance.list_deals(sources) if listed else (chance.probe(sources, count), None)
    probe = jax.device_get(script.play(deals, count if weights is None else len(weights)))
    tree = Tree(
        script, tuple(seat_tree(script, probe, s, listed=listed) for s in range(len(script.seats)))
    )
    dealt = tree.arrange(probe, "float64")
    outcomes = np.stack([stacked(paid) for paid in dealt.outcomes], axis=1)
    for payoffs, line in zip(outcomes, script.endings.values(), strict=True):
        if not (np.abs(payoffs) < 1e30).all():
            problem = "a payoff is nan or infinite on some deals: check divisions, logs and roots"
            raise Mistake(script.file, line, problem)
    spread = float(np.ptp(outcomes, axis=(0, 2)).max())
    sums = outcomes.sum(axis=1)
    constant = np.ptp(sums) <= 1e-12 * spread
    return Game(
        name,
        tuple(own.seat for own in tree.seat_trees),
        sources,
        tree,
        payoff_range=spread or 1.0,
        constant_sum=float(sums[0, 0]) if constant else None,
        listed=None if weights is None else pooled(dealt, weights),
        doubts=tuple(duplicate_actions(script, probe)),
    )


def pooled(dealt: Deals, weights: Array) -> tuple[Deals, Array]:
    """Make one deal of all those that no seat can tell apart, with their mean outcomes."""
    group = np.zeros(len(weights), int)
    for shown in np.vstack(jax.tree.leaves((dealt.cards, dealt.decisions))):
        group = _ranks(group * (len(values := np.unique(shown))) + np.searchsorted(values, shown))
    total, one_of = np.bincount(group, weights), np.zeros(group.max() + 1, int)
    one_of[group] = np.arange(len(group))

    def mean(rows: Array) -> Array:
        return np.apply_along_axis(lambda row: np.bincount(group, row * weights) / total, -1, rows)

    cards, decisions = jax.tree.map(lambda a: a[..., one_of], (dealt.cards, dealt.decisions))
    return Deals(cards, decisions, jax.tree.map(mean, dealt.outcomes)), total


def _ranks(codes: Array) -> Array:
    """Number the distinct `codes` from 0, without sorting them if they are small."""
    if codes.max() > 8 * len(codes):
        return np.unique(codes, return_inverse=True)[1]
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
