"""The interface of a strategy family, and the families whose members are step functions.

Threshold and interval strategies move their edges and keep their actions. Tables and threshold
mixtures keep their edges and move their probabilities. All their parameters lie in [0, 1].
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from . import shapes
from .arrays import Array, namespace, ratio
from .curve import Curve
from .domain import Layout
from .intervals import purified
from .parametric import Params, Strategy, sketched


@dataclass(frozen=True)
class Family:
    """A parameterised class of strategies for one seat, which a learner searches."""

    layout: Layout
    name: ClassVar[str]
    moves_edges: ClassVar[bool] = False
    free_form: ClassVar[bool] = False
    """Whether the parameters are arbitrary, so that averaging two members' is meaningless."""
    is_network: ClassVar[bool] = False
    """Whether one set of weights serves all of the seat's decisions."""

    @property
    def cost(self) -> float:
        """The approximate nanoseconds to turn a member's parameters into its strategy."""
        return 2.5e4 * len(self.layout.domains) if self.free_form else 0.0

    @property
    def form(self) -> str:
        """The name of the family whose text format is used to write this one's members."""
        return "table" if self.free_form else self.name

    def init(self, rng: np.random.Generator) -> Params:
        """Returns random parameters, drawn with no regard to the payoffs. Runs on the host."""
        raise NotImplementedError

    def apply(self, params: Params) -> Strategy:
        """Returns the strategy with these parameters."""
        raise NotImplementedError

    def constrain(self, params: Params) -> Params:
        """Returns the nearest legal parameters."""
        raise NotImplementedError

    def fit(self, strategy: Strategy) -> Params:
        """Returns the parameters of the member closest to `strategy`. Runs on the host."""
        raise NotImplementedError

    def project(self, strategy: Strategy) -> Strategy:
        return self.apply(self.fit(strategy))

    def stackable(self, members: list[Params]) -> list[Params]:
        """Returns the members' parameters, padded to one shape."""
        return members

    def check_gradient(self) -> None:
        """Raise `InputError` if payoffs have no useful gradient in the parameters."""


class Boundaries(NamedTuple):
    places: Array  # (D, K − 1), as shares of each axis
    actions: Array  # (D, K) integers: the action between them


@dataclass(frozen=True)
class Intervals(Family):
    """Pure strategies with one action on each of a few intervals. Parameters: `Boundaries`."""

    name = "intervals"
    moves_edges = True

    def init(self, rng: np.random.Generator) -> Params:
        decisions, _, actions = self.layout.legal.shape
        return self.fit(shapes.constant(self.layout, rng.uniform(0.1, 1, (decisions, 1, actions))))

    def apply(self, params: Params) -> Curve:
        start, end = self.layout.start, self.layout.end
        inner = start + params.places * self.layout.span
        sure = params.actions[..., None] == np.arange(self.layout.legal.shape[-1])
        edges = namespace(inner).concatenate([start, inner, end], axis=1)
        return Curve.steps(edges, sure.astype(inner.dtype))

    def constrain(self, params: Params) -> Params:
        return params._replace(places=jnp.clip(_ascending(params.places), 0, 1))

    def fit(self, strategy: Strategy) -> Params:
        curve = purified(sketched(strategy), self.layout)
        places = (curve.edges[:, 1:-1] - self.layout.start) / self.layout.span
        return Boundaries(places, curve.heights.argmax(axis=-1))

    def stackable(self, members: list[Params]) -> list[Params]:
        def grown(places: Array, actions: Array) -> Boundaries:
            more = [(0, 0), (0, most - places.shape[1])]
            return Boundaries(
                np.pad(places, more, constant_values=1), np.pad(actions, more, "edge")
            )

        most = max(member.places.shape[1] for member in members)
        return [grown(*member) for member in members]


@dataclass(frozen=True)
class Threshold(Family):
    """Cut-off strategies: the first action at or below a boundary, and the second above.

    Parameters (D, 1): each decision's boundary, as a share of its card's axis.
    """

    name = "threshold"
    moves_edges = True

    def init(self, rng: np.random.Generator) -> Params:
        return rng.random(self.layout.span.shape)

    def apply(self, params: Params) -> Curve:
        return shapes.threshold(self.layout, self.layout.start + params * self.layout.span)

    def constrain(self, params: Params) -> Params:
        return jnp.clip(params, 0, 1)

    def fit(self, strategy: Strategy) -> Params:
        cuts = shapes.matching_cuts(sketched(strategy), self.layout)
        return (cuts - self.layout.start) / self.layout.span


@dataclass(frozen=True)
class Table(Family):
    """Behaviour strategies with free probabilities for each card or bin. Parameters (D, C, A)."""

    name = "table"

    def init(self, rng: np.random.Generator) -> Params:
        decisions, edges = self.layout.cells().shape
        shape = (decisions, edges - 1, self.layout.legal.shape[-1])
        return self._normalised(rng.exponential(size=shape) * self.layout.legal)

    def apply(self, params: Params) -> Curve:
        return Curve.table(self.layout, params)

    def constrain(self, params: Params) -> Params:
        if self.layout.two_way:
            return shapes.two_way(jnp.clip(_first_share(params), 0, 1))
        from optax.projections import projection_simplex  # optax is slow to import

        # An action that is 1 behind the best gets nothing, as padding must.
        best = jnp.where(self.layout.legal, params, -jnp.inf).max(axis=-1, keepdims=True)
        masked = jnp.where(self.layout.legal, params - best, -2.0)
        return jnp.vectorize(projection_simplex, signature="(a)->(a)")(masked)

    def fit(self, strategy: Strategy) -> Params:
        return self._normalised(np.clip(sketched(strategy).means(self.layout.cells()), 0, 1))

    def project(self, strategy: Strategy) -> Curve:
        return self.apply(self.fit(strategy))

    def _normalised(self, weights: Array) -> Array:
        even = shapes.constant(self.layout).heights
        return ratio(weights, weights.sum(axis=-1, keepdims=True), even)


@dataclass(frozen=True)
class Mixed(Table):
    """Mixtures of thresholds: tables whose first action's probability never rises with the card."""

    name = "mixed"

    def init(self, rng: np.random.Generator) -> Params:
        return self.fit(self.apply(super().init(rng)))

    def constrain(self, params: Params) -> Params:
        return shapes.two_way(jnp.clip(-_ascending(-_first_share(params)), 0, 1))

    def fit(self, strategy: Strategy) -> Params:
        first = super().fit(strategy)[..., 0] * (np.diff(self.layout.cells()) > 0)
        return self._normalised(shapes.two_way(-np.sort(-first, axis=-1)))


FAMILIES = {family.name: family for family in (Threshold, Mixed, Table, Intervals)}


def _first_share(pairs: Array) -> Array:
    """Returns the first coordinate of each pair's projection onto the line x + y = 1."""
    return (1 + pairs[..., 0] - pairs[..., 1]) / 2


def _ascending(values: Array) -> Array:
    """Returns each row's isotonic (non-decreasing) fit: maxⱼ≤ᵢ minₖ≥ᵢ mean(values[j..k])."""
    count = values.shape[-1]
    if count < 2:
        return values
    sums = jnp.cumsum(values, axis=-1)
    j, k = jnp.arange(count)[:, None], jnp.arange(count)
    means = (sums[..., None, :] - (sums - values)[..., None]) / jnp.maximum(k - j + 1, 1)
    means = jnp.where(j == k, values[..., None], means)  # rows already in order stay exact
    least = jax.lax.cummin(means, axis=means.ndim - 1, reverse=True)
    return jnp.where(j <= k, least, -jnp.inf).max(axis=-2)
