"""The members of a population whose shares change. Shares have them on their last axis."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeAlias

import jax
import numpy as np

from evo.dynamics.shares import read_shares
from evo.learners.protocol import Population, Roster, Task
from evo.strategies import machines, shapes
from evo.strategies.arrays import Array, namespace, ratio
from evo.strategies.curve import Curve, padded
from evo.strategies.domain import Layout
from evo.strategies.families import Table
from evo.strategies.spaces import grid, space_of
from evo.strategies.text.write import to_text


@dataclass(frozen=True)
class Thresholds:
    """A population of P evenly spaced thresholds at each decision, with shares (D, P)."""

    layout: Layout
    size: int

    @property
    def legal(self) -> Array:
        return np.ones((len(self.layout.domains), self.size), bool)

    def strategy(self, shares: Array) -> Curve:
        above = namespace(shares).cumsum(shares[:, :0:-1], axis=1)[:, ::-1]
        return Curve.steps(grid(self.layout, self.size), shapes.two_way(above))

    def shares(self, strategy: Curve) -> Array:
        first = strategy.means(grid(self.layout, self.size))[..., 0].round(12)
        return -np.diff(-np.sort(-first.clip(0, 1)), prepend=1, append=0)

    def fitness(self, actions: Curve, arrivals: Curve) -> Array:
        below = actions.integral().at(grid(self.layout, self.size))
        return below[..., 0] - below[..., 1]

    def population(self, shares: Array) -> Population | None:
        return Population(grid(self.layout, self.size)[0], shares[0])


@dataclass(frozen=True)
class Actions:
    """A population of the pure actions on each card, with shares (D, C, A)."""

    layout: Layout

    @property
    def size(self) -> int:
        return int(self.layout.legal.shape[-1])

    @property
    def legal(self) -> Array:
        return self.layout.legal & np.ones_like(self.layout.cells()[:, 1:, None], bool)

    def strategy(self, shares: Array) -> Curve:
        return Curve.table(self.layout, shares)

    def shares(self, strategy: Curve) -> Array:
        return Table(self.layout).fit(strategy)

    def fitness(self, actions: Curve, arrivals: Curve) -> Array:
        return ratio(actions.areas(self.layout.cells()), arrivals.areas(self.layout.cells()))

    def population(self, shares: Array) -> Population | None:
        return None


@dataclass(frozen=True, eq=False)
class Entrants:
    """A population of P whole strategies, with shares (1, P)."""

    layout: Layout
    curves: tuple[Curve, ...]
    given_names: tuple[str, ...] = ()
    heads: tuple[int, ...] = ()
    """The number of a roster's entrants that submitted each strategy."""

    @property
    def size(self) -> int:
        return len(self.curves)

    @property
    def legal(self) -> Array:
        return np.ones((1, self.size), bool)

    @cached_property
    def names(self) -> tuple[str, ...]:
        texts = (to_text(curve, self.layout) for curve in self.curves)
        return self.given_names or tuple(
            x.removeprefix("choose:").replace("threshold:", "") for x in texts
        )

    @cached_property
    def batch(self) -> Curve:
        return machines.stacked(self.curves, self.layout.domains[0])

    def strategy(self, shares: Array) -> Curve:
        """Returns the members' mixture, or the commonest member if strategies cannot be mixed."""
        if self.layout.is_linear:
            return shapes.mix(self.curves, shares.ravel())
        return self.curves[int(shares.argmax())]

    def shares(self, strategy: Curve) -> Array:
        """Returns the shares of the member equal to `strategy`, or else of the closest mixture."""
        from scipy.optimize import nnls

        if not self.layout.is_linear:
            text = to_text(strategy, self.layout)
            if any(same := [to_text(curve, self.layout) == text for curve in self.curves]):
                return normalised(np.array([same]))
        *tables, target = (
            x.means(self.layout.cells()).ravel() for x in padded([*self.curves, strategy])
        )
        return normalised(nnls(np.array(tables).T, target)[0][None] + 1e-300)

    def fitness(self, actions: Curve, arrivals: Curve) -> Array:
        return jax.vmap(lambda member: member.score(actions).sum())(self.batch)[None]

    def population(self, shares: Array) -> Population | None:
        return Population.of(self.batch, shares.ravel())


Kind: TypeAlias = Thresholds | Actions | Entrants
Members: TypeAlias = tuple[Kind, ...]


def entrants_of(task: Task, population: int, default: int) -> tuple[Entrants, ...]:
    """Returns each role's roster, or else a grid of `population` strategies.

    If `population` is 0, the grid has the role's natural size, or `default` if it has none.
    """
    layouts = [family.layout for family in task.families]
    if task.rosters:
        return tuple(map(_entered, layouts, task.rosters))
    return tuple(_grid(x, population or space_of(x).natural_size(default)) for x in layouts)


def members_of(task: Task, population: int, default: int) -> Members:
    """Returns each role's population: whole strategies, a grid of thresholds, or pure actions."""
    if task.rosters or not task.game.is_linear:
        return entrants_of(task, population, default)
    return tuple(
        Thresholds(layout, population or space_of(layout).natural_size(default))
        if space_of(layout := family.layout).has_thresholds
        and (task.monotone or family.name in ("threshold", "mixed"))
        else Actions(layout)
        for family in task.families
    )


def common_size(sizes: Iterable[int]) -> int:
    """Returns the size of every role's population, or 0 if they differ."""
    first, *others = set(sizes)
    return 0 if others else first


def is_one_list(members: Members) -> bool:
    """Whether each role has a single population, and not one for each decision or card."""
    return all(kind.legal.size == kind.size for kind in members)


def listed(kind: Kind) -> Entrants:
    """Returns the members as whole strategies, for a population that passes `is_one_list`."""
    return kind if isinstance(kind, Entrants) else _grid(kind.layout, kind.size)


def starting_shares(
    members: Members, text: str | None, rng: np.random.Generator
) -> list[Array] | None:
    """Returns the initial shares in `text`, or else from a roster's head counts, or else None."""
    asked = read_shares(text, [kind.legal for kind in members], rng)
    found = (
        normalised(np.array([kind.heads]))
        if own is None and isinstance(kind, Entrants) and kind.heads
        else own
        for kind, own in zip(members, asked, strict=True)
    )
    return [own for own in found if own is not None] or None


def normalised(weights: Array) -> Array:
    return weights / weights.sum(axis=-1, keepdims=True)


@lru_cache(maxsize=8)
def _grid(layout: Layout, size: int) -> Entrants:
    return Entrants(layout, tuple(space_of(layout).population(size)))


@lru_cache(maxsize=8)
def _entered(layout: Layout, roster: Roster) -> Entrants:
    return Entrants(layout, roster.strategies, roster.names, roster.heads)
