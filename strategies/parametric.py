"""What a strategy is: a family's parameters, or the `Curve` that stands for them.

Payoffs are integrated against curves. So a function of the card is converted to one, at three
precisions: `traced` for learners and gradients, `sketched` for a cheap copy on the host, and
`resolved` for certificates.
"""

from functools import partial
from typing import Any, Protocol, TypeAlias

import jax
import numpy as np

from .curve import Curve
from .domain import BINS, Layout
from .pytree import Static, pytree

FINE_BINS = 2 * BINS

Params: TypeAlias = Any
"""A pytree of arrays. Learners change its floats, and carry any other leaves along."""


class Function(Protocol):
    """A family whose members are functions of the card, and not piecewise polynomials."""

    @property
    def layout(self) -> Layout: ...

    @property
    def may_jump(self) -> bool: ...

    def traced(self, params: Params, fine: bool) -> Curve: ...

    def resolved(self, params: Params) -> Curve: ...

    def check(self, params: Params) -> None:
        """Raise `InputError` if the function returns anything but probabilities."""


@pytree
class Parametric:
    """A strategy given as a family of functions and one member's parameters."""

    family: Static[Function]
    params: Params


Strategy: TypeAlias = Curve | Parametric


def is_strategy(tree: object) -> bool:
    return isinstance(tree, Curve | Parametric)


def traced(strategy: Strategy, *, fine: bool = False) -> Curve:
    """Returns the strategy as a curve of fixed shape, which JAX can differentiate."""
    if isinstance(strategy, Curve):
        return strategy
    return strategy.family.traced(strategy.params, fine)


def sketched(strategy: Strategy) -> Curve:
    """Returns the `traced` curve in NumPy arrays; raises `InputError` if it is illegal."""
    if isinstance(strategy, Curve):
        return strategy
    curve: Curve = jax.device_get(_traced(strategy))
    if not np.isfinite(curve.terms).all():
        strategy.family.check(strategy.params)
    return curve


def resolved(strategy: Strategy) -> Curve:
    """Returns the strategy as an accurate curve, refined adaptively. Runs on the host."""
    if isinstance(strategy, Curve):
        return strategy
    return strategy.family.resolved(strategy.params)


def tabulated(strategies: Strategy, *, steps: bool) -> Curve:
    """Returns a batch as fine curves. `steps` makes smooth ones into tables, which play faster."""
    if isinstance(strategies, Curve):
        return strategies
    level = steps and not strategies.family.may_jump
    return jax.device_get(_tabulated(strategies, level))  # type: ignore[no-any-return]


def count(strategies: Strategy) -> int:
    """Returns the number of strategies in a batch."""
    return len(jax.tree.leaves(strategies)[0])


_traced = jax.jit(traced)


@partial(jax.jit, static_argnums=1)
def _tabulated(strategies: Parametric, level: bool) -> Curve:
    def one(strategy: Parametric) -> Curve:
        curve, layout = traced(strategy, fine=True), strategy.family.layout
        if level and not curve.bins and type(curve) is Curve:
            return Curve.table(layout, curve.means(layout.cells(FINE_BINS)), FINE_BINS)
        return curve

    return jax.lax.map(one, strategies, batch_size=16)  # type: ignore[no-any-return]
