"""Build a game from its rules alone, and play it by following every path of its tree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import jax
import numpy as np

from evo.rules import chance
from evo.rules.duplicates import twin_actions
from evo.rules.information_sets import Seating, seat_up
from evo.rules.mistakes import Mistake
from evo.rules.protocol import Game, Scene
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
    seatings: tuple[Seating, ...]

    @property
    def size(self) -> int:
        return len(self.script.endings)

    def scene(self, deal: Sequence[Array], count: int, dtype: str) -> Scene:
        # Without this, a plain 1.0 in the rules would drag their arithmetic into 64 bits.
        with jax.enable_x64(dtype == "float64"):
            return self.arrange(self.script.play(deal, count), dtype)

    def arrange(self, played: Played, dtype: str) -> Scene:
        separate = max(self.size, *(s.seat.sequences for s in self.seatings)) <= MOST_SEPARATE

        def floats(arrays: Sequence[Array]) -> Array:
            return gathered([array.astype(dtype) for array in arrays], separate=separate)

        def decisions(seating: Seating) -> Array | None:
            if seating.seat.decided is not None:
                return None
            found = (look.decide(played.facts[look.question]) for look in seating.looks)
            spread = [namespace(played).broadcast_to(one, played.cards[0].shape) for one in found]
            return gathered(spread, separate=separate)

        return Scene(
            tuple(floats([played.cards[look.question] for look in s.looks]) for s in self.seatings),
            tuple(map(decisions, self.seatings)),
            tuple(map(floats, zip(*played.payoffs, strict=True))),
        )

    def stakes(self, outcomes: Array, reaches: Sequence[Array], seat: int) -> Array:
        seating, paths = self.seatings[seat], list(self.script.endings)
        earned = outcomes[seat] * self._others(reaches, seat, paths)
        return sum_rows(seating.seat.sequences, [seating.sequence_at[p] for p in paths], earned)

    def arrivals(self, reaches: Sequence[Array], seat: int) -> Array:
        if len(self.seatings) == 1:
            return 1.0
        seating = self.seatings[seat]
        others = self._others(reaches, seat, list(seating.look_at))
        return sum_rows(len(seating.looks), list(seating.look_at.values()), others)

    def _others(self, reaches: Sequence[Array], seat: int, paths: Sequence[Path]) -> Array:
        """(paths, S): the chance that the other seats play their part of each path."""
        return math.prod(
            reaches[other][np.array([seating.sequence_at[path] for path in paths])]
            for other, seating in enumerate(self.seatings)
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
        script, tuple(seat_up(script, probe, s, listed=listed) for s in range(len(script.seats)))
    )
    scene = tree.arrange(probe, "float64")
    outcomes = np.stack([stacked(paid) for paid in scene.outcomes], axis=1)
    for payoffs, line in zip(outcomes, script.endings.values(), strict=True):
        if not (np.abs(payoffs) < 1e30).all():
            problem = "a payoff is nan or infinite on some deals: check divisions, logs and roots"
            raise Mistake(script.file, line, problem)
    spread = float(np.ptp(outcomes, axis=(0, 2)).max())
    sums = outcomes.sum(axis=1)
    constant = np.ptp(sums) <= 1e-12 * spread
    return Game(
        name,
        tuple(seating.seat for seating in tree.seatings),
        sources,
        tree,
        payoff_range=spread or 1.0,
        constant_sum=float(sums[0, 0]) if constant else None,
        listed=None if weights is None else pooled(scene, weights),
        doubts=tuple(twin_actions(script, probe)),
    )


def pooled(scene: Scene, weights: Array) -> tuple[Scene, Array]:
    """Make one deal of all those that no seat can tell apart, with their mean outcomes."""
    group = np.zeros(len(weights), int)
    for shown in np.vstack(jax.tree.leaves((scene.cards, scene.decisions))):
        group = _ranks(group * (len(values := np.unique(shown))) + np.searchsorted(values, shown))
    total, one_of = np.bincount(group, weights), np.zeros(group.max() + 1, int)
    one_of[group] = np.arange(len(group))

    def mean(rows: Array) -> Array:
        return np.apply_along_axis(lambda row: np.bincount(group, row * weights) / total, -1, rows)

    cards, decisions = jax.tree.map(lambda a: a[..., one_of], (scene.cards, scene.decisions))
    return Scene(cards, decisions, jax.tree.map(mean, scene.outcomes)), total


def _ranks(codes: Array) -> Array:
    """Number the distinct `codes` from 0, without sorting them if they are small."""
    if codes.max() > 8 * len(codes):
        return np.unique(codes, return_inverse=True)[1]
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
