"""Best responses over all strategies, from action values. Runs on the host."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from evo.rules.protocol import Assessment, Profile, Seat
from strategies import shapes
from strategies.arrays import Array
from strategies.curve import Curve, join

Assess = Callable[[Profile, int], Assessment]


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


def swapped(profile: Sequence[Any], seat: int, strategy: Curve) -> Profile:
    return (*profile[:seat], strategy, *profile[seat + 1 :])


def greedy(values: Curve, actions: int, width: int) -> Curve:
    """For one decision, the best of its first `actions` on every card, padded to `width`."""
    edges, terms = np.asarray(values.edges[0]), np.asarray(values.terms[0, :, :actions])
    if terms.shape[-1] > 1:
        edges = np.unique([*edges, *_crossings(edges, terms[:, 0] - terms[:, 1])])
    edges = np.unique(edges)
    worth = np.asarray(values.at((edges[None, 1:] + edges[None, :-1]) / 2))[0, :, :actions]
    best = worth.argmax(axis=-1)
    # Where nothing is at stake, follow the neighbouring card, so that a threshold stays one.
    matters = np.ptp(worth, axis=-1) > 1e-14 * np.abs(worth).max(axis=-1)
    return shapes.merged(
        Curve.steps(edges[None], np.eye(width)[None, best[shapes.nearest(matters)]])
    )


def _crossings(edges: Array, gaps: Array) -> Array:
    """The root of each piece's polynomial (K, M), where it changes sign, by bisection."""

    def positive(offsets: Array) -> Array:
        return np.polynomial.polynomial.polyval(offsets, gaps.T, tensor=False) > 0

    low, high = np.zeros(len(gaps)), np.diff(edges)
    crosses = positive(low) != positive(high)
    gaps, low, high = gaps[crosses], low[crosses], high[crosses]
    at_start = positive(low)
    for _ in range(60):
        middle = (low + high) / 2
        before = positive(middle) == at_start
        low, high = np.where(before, middle, low), np.where(before, high, middle)
    return edges[:-1][crosses] + high
