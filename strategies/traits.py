"""Strategies as vectors of d numbers, or traits, which individuals carry and mutate."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

from . import shapes
from .arrays import Array, namespace
from .curve import Curve
from .domain import Layout
from .families import Family, Table, Threshold
from .parametric import Strategy, sketched, traced
from .pytree import combine, partition
from .text.write import to_text

_BINS, _MOST_HALVED, _MOST_DRAWN = 10, 6, 256


@dataclass(frozen=True)
class Traits(ABC):
    """One seat's strategies, by their traits (d,)."""

    layout: Layout
    decisions: tuple[str, ...]
    """The label of each of the seat's decisions."""

    @property
    @abstractmethod
    def names(self) -> tuple[str, ...]:
        """The name of each of the d traits."""

    @abstractmethod
    def strategy(self, traits: Array) -> Curve:
        """Returns the strategy with these traits (d,)."""

    @abstractmethod
    def constrain(self, traits: Array) -> Array:
        """Returns the nearest legal traits (..., d)."""

    @abstractmethod
    def fit(self, strategy: Strategy) -> Array:
        """Returns the traits (d,) that come closest to `strategy`. It runs on the host."""

    @abstractmethod
    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        """Returns random traits (..., d), with no regard to the payoffs. It runs on the host."""

    @property
    def cost(self) -> float:
        """The approximate nanoseconds that `strategy` takes."""
        return 0.0

    def shown(self, traits: Array) -> Array:
        """Returns the traits (..., d) in the game's own units, such as cards or bids."""
        return traits

    @property
    def kinds(self) -> tuple[str, ...]:
        """The names of the classes in which individuals are counted."""
        return ("all",)

    def kind_of(self, traits: Array) -> Array:
        """Returns (...): the class of each vector of traits."""
        return jnp.zeros(traits.shape[:-1], "int32")


class Cube(Traits):
    """Traits that each run from 0 to 1. A lone one has ten classes, and each of a few has two."""

    corners: ClassVar[tuple[float, float]] = (0.25, 0.75)
    """The values that stand for a trait's lower and its upper half."""

    def constrain(self, traits: Array) -> Array:
        return traits.clip(0, 1)

    def spread(self, uniform: Array) -> Array:
        """Returns random traits, from as many uniform numbers."""
        return uniform

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        return self.spread(rng.random((*shape, len(self.names)), "float32"))

    @property
    def halved(self) -> int:
        """How many of the first traits tell the classes apart."""
        return len(self.names)

    @cached_property
    def kinds(self) -> tuple[str, ...]:
        if len(self.names) == 1:
            ends = self.shown(np.linspace(0, 1, _BINS + 1)[:, None])[:, 0]
            return tuple(f"{ends[n]:.4g} to {ends[n + 1]:.4g}" for n in range(_BINS))
        if self.halved > _MOST_HALVED:
            return super().kinds
        return tuple(map(self.label, product(self.corners, repeat=self.halved)))

    def label(self, corner: tuple[float, ...]) -> str:
        return to_text(self.strategy(np.array(corner)), self.layout)

    def kind_of(self, traits: Array) -> Array:
        if len(self.names) == 1:
            return jnp.minimum(traits[..., 0] * _BINS, _BINS - 1).astype("int32")
        if self.halved > _MOST_HALVED:
            return super().kind_of(traits)
        halves = ((traits[..., n] > 0.5).astype("int32") for n in range(self.halved))
        return sum(half << place for place, half in enumerate(reversed(list(halves))))


class Cuts(Cube):
    """A threshold for each decision."""

    @property
    def names(self) -> tuple[str, ...]:
        is_lone = len(self.decisions) == 1
        return ("threshold",) if is_lone else tuple(f"threshold at {x}" for x in self.decisions)

    def strategy(self, traits: Array) -> Curve:
        return Threshold(self.layout).apply(traits[:, None])

    def fit(self, strategy: Strategy) -> Array:
        return Threshold(self.layout).fit(strategy)[:, 0]

    def shown(self, traits: Array) -> Array:
        return self.layout.start[:, 0] + traits * self.layout.span[:, 0]


class Amounts(Cube):
    """A sure amount for each continuous action, where the seat sees no card."""

    @property
    def names(self) -> tuple[str, ...]:
        is_lone = len(self.decisions) == 1
        return ("amount",) if is_lone else tuple(f"amount at {x}" for x in self.decisions)

    def strategy(self, traits: Array) -> Curve:
        edges = np.hstack([self.layout.start, self.layout.end]).astype(float)
        return Curve.steps(edges, self.shown(traits)[:, None, None])

    def fit(self, strategy: Strategy) -> Array:
        low, high = self._ends
        return self.constrain((sketched(strategy).total()[:, 0] - low) / (high - low))

    def shown(self, traits: Array) -> Array:
        low, high = self._ends
        return low + traits * (high - low)

    @property
    def _ends(self) -> Array:
        return np.array([domain.limits for domain in self.layout.domains], float).T


class Chances(Cube):
    """The chance of the first of two actions, on each card or after each history."""

    corners = (0.0, 1.0)

    @property
    def names(self) -> tuple[str, ...]:
        (domain, *_), cells = self.layout.domains, self.layout.cells()[:, 1:].size
        if not self.layout.is_repeated or domain.memory != 1:
            name = f"P({domain.actions[0]})"
            return (name,) if cells == 1 else tuple(f"{name} {n + 1}" for n in range(cells))
        rounds = (
            f"after {ours}, {theirs}" for ours, theirs in product(domain.actions, domain.replies)
        )
        return tuple(f"P({domain.actions[0]}) {when}" for when in (*rounds, "at first"))

    def strategy(self, traits: Array) -> Curve:
        return Curve.table(
            self.layout, shapes.two_way(traits.reshape(len(self.layout.domains), -1))
        )

    def fit(self, strategy: Strategy) -> Array:
        return Table(self.layout).fit(strategy)[..., 0].ravel()

    def spread(self, uniform: Array) -> Array:
        """Returns chances with the arcsine density, which reaches the nearly sure strategies
        (Nowak and Sigmund, 1993)."""
        return namespace(uniform).sin(uniform * (np.pi / 2)) ** 2

    @property
    def halved(self) -> int:
        return len(self.names) - self.layout.is_repeated  # the opening move is left out

    def label(self, corner: tuple[float, ...]) -> str:
        """Returns the class's text. In a repeated game it opens as it plays after cooperation."""
        return super().label(corner + corner[:1] * self.layout.is_repeated)


@dataclass(frozen=True)
class Parameters(Traits):
    """The floats among any family's parameters."""

    family: Family

    @property
    def names(self) -> tuple[str, ...]:
        if isinstance(self.family, Table) and self.layout.is_one_choice:
            return tuple(f"P({action})" for action in self.layout.domains[0].actions)
        return tuple(f"parameter {n + 1}" for n in range(len(self._flat(self._example))))

    @property
    def cost(self) -> float:
        return self.family.cost

    def strategy(self, traits: Array) -> Curve:
        return traced(self.family.apply(self._params(traits)))

    def constrain(self, traits: Array) -> Array:
        def one(own: Array) -> Array:
            return self._flat(self.family.constrain(self._params(own))).astype(own.dtype)

        return jnp.vectorize(one, signature="(d)->(d)")(traits)

    def fit(self, strategy: Strategy) -> Array:
        return np.asarray(self._flat(self.family.fit(strategy)))

    def draw(self, shape: tuple[int, ...], rng: np.random.Generator) -> Array:
        count = min(int(np.prod(shape)), _MOST_DRAWN)
        drawn = np.array([self._flat(self.family.init(rng)) for _ in range(count)], "float32")
        return drawn[rng.permutation(np.prod(shape)).reshape(shape) % count]

    @cached_property
    def _example(self) -> Any:
        with jax.ensure_compile_time_eval():
            return jax.device_get(self.family.init(np.random.default_rng(0)))

    def _flat(self, params: Any) -> Array:
        return ravel_pytree(partition(params)[0])[0]

    def _params(self, traits: Array) -> Any:
        floats, others = partition(self._example)
        flat, unravel = ravel_pytree(floats)
        return combine(unravel(traits.astype(flat.dtype)), others)


def traits_of(family: Family, decisions: tuple[str, ...]) -> Traits:
    """Returns the family's members by their traits, given the labels of its `decisions`."""
    layout = family.layout
    if type(family) is Threshold:
        return Cuts(layout, decisions)
    is_free = type(family) is Table or (isinstance(family, Table) and layout.blind)
    if is_free and layout.legal.shape[-1] == 2 and layout.legal.all():
        return Chances(layout, decisions)
    return Parameters(layout, decisions, family)
