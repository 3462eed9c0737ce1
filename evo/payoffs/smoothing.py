"""Smoothed payoffs, and their gradients.

At temperature τ a player misreads its card by a uniform error of up to 3τ of the card's range.
That turns threshold t into the ramp hard_sigmoid((t − x)/τ), which is piecewise linear, so exact
payoffs stay exact at any temperature.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from strategies.arrays import Array
from strategies.curve import Curve
from strategies.domain import Layout
from strategies.families import Family

HOTTEST = 1.0
COLDEST = 1e-4
"""Below this temperature the ramps' slopes would cost more in rounding than they smooth."""

_MARGIN = 8 * HOTTEST
"""How far curves are extended past each end of the axis, in spans, to cover the widest blur."""


def blur(layout: Layout, temperature: Array) -> Array:
    """(D, 1): the largest misreading, in the card's units."""
    return 3 * temperature * layout.span


def smoothed(strategy: Curve, layout: Layout, temperature: Array) -> Curve:
    """The step curve `strategy` as it is played at a positive temperature."""
    reach, inner = blur(layout, temperature), strategy.edges[:, 1:-1]
    before, after = _margins(layout)
    wide = Curve(jnp.concatenate([before, inner, after], axis=1), strategy.terms)
    knots = jnp.sort(jnp.concatenate([inner - reach, inner + reach], axis=1), axis=1)
    edges = jnp.concatenate(
        [layout.start, knots.clip(layout.start, layout.end), layout.end], axis=1
    )
    heights = _window_mean(wide.integral(), edges[:, :-1], reach)
    slopes = _window_mean(wide, (edges[:, :-1] + edges[:, 1:]) / 2, reach)
    return Curve(edges, jnp.stack([heights, slopes], axis=-1))


def gradient(family: Family, member: Curve, values: Curve, window: Array | None = None) -> Array:
    """The gradient, in the family's parameters, of what `member` earns from action `values`.

    With Q = ∫q, a step curve earns Σₖ pₖ·(Q(eₖ₊₁) − Q(eₖ)). Misreading the card by up to
    `window` (D, 1 or K − 1) replaces Q at each inner edge by its mean over that window.
    """
    areas = values.areas if window is None else _blurred_areas(values, family.layout, window)

    def earned(parameters: Array) -> Array:
        strategy = family.build(parameters, member)
        return (strategy.heights * areas(strategy.edges)).sum()

    return jax.grad(earned)(family.parameters(member))


def _blurred_areas(values: Curve, layout: Layout, window: Array) -> Callable[[Array], Array]:
    before, after = _margins(layout)
    wide = Curve(
        jnp.concatenate([before, values.edges, after], axis=1),
        jnp.pad(values.terms, [(0, 0), (1, 1), (0, 0), (0, 0)]),
    )
    twice, total = wide.integral().integral(), values.total()[:, None]

    def areas(edges: Array) -> Array:
        inner = _window_mean(twice, edges[:, 1:-1], window)
        return jnp.diff(jnp.concatenate([0 * total, inner, total], axis=1), axis=1)

    return areas


def _window_mean(antiderivative: Curve, at: Array, reach: Array) -> Array:
    rise = antiderivative.at(at + reach) - antiderivative.at(at - reach)
    return rise / (2 * reach[..., None])


def _margins(layout: Layout) -> tuple[Array, Array]:
    margin = np.float64(_MARGIN) * layout.span
    return layout.start - margin, layout.end + margin
