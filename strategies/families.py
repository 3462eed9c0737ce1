"""The families that learners search. A member of any family is a step curve.

Threshold and interval strategies move their edges and keep their actions. Tables and threshold
mixtures keep their edges and move their probabilities.
"""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import jax
import jax.numpy as jnp
import numpy as np

from strategies import shapes
from strategies.arrays import Array, namespace, ratio
from strategies.curve import Curve
from strategies.domain import Layout
from strategies.intervals import purified


class Family(Protocol):
    name: ClassVar[str]
    moves_edges: ClassVar[bool]

    @property
    def layout(self) -> Layout: ...

    def project(self, strategy: Curve) -> Curve:
        """The member that plays most like any strategy. Runs on the host."""

    def random(self, rng: np.random.Generator) -> Curve:
        """A member drawn with no regard to the game. Runs on the host."""

    def parameters(self, member: Curve) -> Array:
        """The numbers that a learner may change, each in [0, 1]."""

    def build(self, parameters: Array, like: Curve) -> Curve:
        """The member `like` with other `parameters`. Linear in them."""

    def clip(self, parameters: Array) -> Array:
        """The nearest legal parameters."""


@dataclass(frozen=True)
class Intervals:
    """One sure action on each of a few intervals. Parameters (D, K − 1): the boundaries."""

    layout: Layout
    name: ClassVar[str] = "intervals"
    moves_edges: ClassVar[bool] = True

    def project(self, strategy: Curve) -> Curve:
        return purified(strategy, self.layout)

    def random(self, rng: np.random.Generator) -> Curve:
        decisions, _, actions = self.layout.legal.shape
        shares = rng.uniform(0.1, 1, (decisions, 1, actions))
        return self.project(shapes.constant(self.layout, shares))

    def parameters(self, member: Curve) -> Array:
        return (member.edges[..., 1:-1] - self.layout.start) / self.layout.span

    def build(self, parameters: Array, like: Curve) -> Curve:
        start, end = self.layout.start, self.layout.end
        inner = start + parameters * self.layout.span
        return Curve(namespace(parameters).concatenate([start, inner, end], axis=1), like.terms)

    def clip(self, parameters: Array) -> Array:
        return jnp.clip(_ascending(parameters), 0, 1)


@dataclass(frozen=True)
class Threshold(Intervals):
    """The first action at or below one boundary per decision."""

    name: ClassVar[str] = "threshold"

    def project(self, strategy: Curve) -> Curve:
        return shapes.threshold(self.layout, shapes.matching_cuts(strategy, self.layout))

    def random(self, rng: np.random.Generator) -> Curve:
        cuts = self.layout.start + self.layout.span * rng.random(self.layout.span.shape)
        return shapes.threshold(self.layout, cuts)


@dataclass(frozen=True)
class Table:
    """Any probabilities for each card or bin. Parameters (D, C, A)."""

    layout: Layout
    name: ClassVar[str] = "table"
    moves_edges: ClassVar[bool] = False

    def project(self, strategy: Curve) -> Curve:
        cells = self.layout.cells()
        return self._normalised(np.clip(strategy.means(cells), 0, 1))

    def random(self, rng: np.random.Generator) -> Curve:
        decisions, edges = self.layout.cells().shape
        shape = (decisions, edges - 1, self.layout.legal.shape[-1])
        return self._normalised(rng.exponential(size=shape) * self.layout.legal)

    def parameters(self, member: Curve) -> Array:
        return member.heights

    def build(self, parameters: Array, like: Curve) -> Curve:
        return Curve.table(self.layout, parameters)

    def clip(self, parameters: Array) -> Array:
        if self.layout.two_way:
            return shapes.two_way(jnp.clip(_first_share(parameters), 0, 1))
        # Euclidean projection on the simplex: shift down until the positive part sums to one.
        masked = jnp.where(self.layout.legal, parameters, -jnp.inf)
        descending = -jnp.sort(-masked, axis=-1)
        shifts = (jnp.cumsum(descending, axis=-1) - 1) / np.arange(1, masked.shape[-1] + 1)
        return jnp.maximum(masked - shifts.max(axis=-1, keepdims=True), 0)

    def _normalised(self, weights: Array) -> Curve:
        even = shapes.constant(self.layout).heights
        shares = ratio(weights, weights.sum(axis=-1, keepdims=True), even)
        return Curve.table(self.layout, shares)


@dataclass(frozen=True)
class Mixed(Table):
    """A threshold drawn anew from the cell edges: a table whose first action never rises."""

    name: ClassVar[str] = "mixed"

    def project(self, strategy: Curve) -> Curve:
        first = super().project(strategy).heights[..., 0] * (np.diff(self.layout.cells()) > 0)
        return self._normalised(shapes.two_way(-np.sort(-first, axis=-1)))

    def random(self, rng: np.random.Generator) -> Curve:
        return self.project(super().random(rng))

    def clip(self, parameters: Array) -> Array:
        return shapes.two_way(jnp.clip(-_ascending(-_first_share(parameters)), 0, 1))


FAMILIES = {family.name: family for family in (Threshold, Mixed, Table, Intervals)}


def _first_share(pairs: Array) -> Array:
    """The first coordinate of the nearest pair that sums to one."""
    return (1 + pairs[..., 0] - pairs[..., 1]) / 2


def _ascending(values: Array) -> Array:
    """The nearest non-decreasing rows (isotonic regression): maxⱼ≤ᵢ minₖ≥ᵢ mean(values[j..k])."""
    count = values.shape[-1]
    if count < 2:
        return values
    sums = jnp.cumsum(values, axis=-1)
    j, k = jnp.arange(count)[:, None], jnp.arange(count)
    means = (sums[..., None, :] - (sums - values)[..., None]) / jnp.maximum(k - j + 1, 1)
    means = jnp.where(j == k, values[..., None], means)  # rows already in order stay exact
    least = jax.lax.cummin(means, axis=means.ndim - 1, reverse=True)
    return jnp.where(j <= k, least, -jnp.inf).max(axis=-2)
