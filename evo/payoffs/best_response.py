"""Best responses over all strategies, from action values. Runs on the host."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evo.rules.protocol import Assessment, Profile, Seat
from strategies import shapes
from strategies.arrays import Array
from strategies.curve import Curve, join

Assess = Callable[[Profile, int], Assessment]


@dataclass(frozen=True)
class BestResponse:
    """One seat's part of a certificate. The error bars are there if it is an estimate."""

    assessment: Assessment
    """How the seat fares with the strategy that it has."""
    response: Curve
    gain: float
    value_stderr: float | None = None
    gain_interval: tuple[float, float] | None = None


def best_response(assess: Assess, profile: Profile, seat: int, me: Seat) -> Curve:
    """The best strategy for `seat` against the others, settled from its last decision back."""
    response = profile[seat]
    for depth in reversed(range(me.depths.max() + 1)):
        values = assess(swapped(profile, seat, response), seat).actions
        response = join(
            [
                greedy(values.row(d), len(decision.domain.actions), me.actions)
                if me.depths[d] == depth
                else response.row(d)
                for d, decision in enumerate(me.decisions)
            ]
        )
    return response


def swapped(profile: Sequence[Any], seat: int, strategy: Any) -> tuple[Any, ...]:
    return (*profile[:seat], strategy, *profile[seat + 1 :])


def greedy(values: Curve, actions: int, width: int) -> Curve:
    """For one decision, the best of its first `actions` on every card, padded to `width`."""
    edges, terms = np.asarray(values.edges[0]), np.asarray(values.terms[0, :, :actions])
    if terms.shape[-1] > 1:
        edges = np.unique([*edges, *_crossings(edges, terms[:, 0] - terms[:, 1])])
    edges = np.unique(edges)
    worth = np.asarray(values.at((edges[None, 1:] + edges[None, :-1]) / 2))[0, :, :actions]
    best = worth.argmax(axis=-1)
    # Where it makes no difference, follow the neighbouring card, so that a threshold stays one.
    matters = np.ptp(worth, axis=-1) > 1e-14 * np.abs(worth).max(axis=-1)
    return shapes.merged(
        Curve.steps(edges[None], np.eye(width)[None, best[shapes.nearest(matters)]])
    )


def _crossings(edges: Array, gaps: Array) -> Array:
    """The root of each piece's polynomial (K, M), where it changes sign, by cutting it in 64."""

    def positive(offsets: Array) -> Array:
        return np.polynomial.polynomial.polyval(offsets, gaps.T[..., None], tensor=False) > 0

    at_start, at_end = positive(np.diff(edges)[:, None] * [0, 1]).T
    crosses = at_start != at_end
    gaps, at_start, step = gaps[crosses], at_start[crosses, None], np.diff(edges)[crosses]
    low = np.zeros(len(gaps))
    for _ in range(10):
        step = step / 64
        before = positive(low[:, None] + step[:, None] * np.arange(1, 64)) == at_start
        low = low + step * before.sum(axis=1)
    return edges[:-1][crosses] + (low + step)
