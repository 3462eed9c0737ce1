"""Fixed populations with changing shares, as fictitious play and the replicator use them.

Each decision has a population of its own: a grid of thresholds where thresholds are the family,
and otherwise its actions, separately for each card. Shares have their members on the last axis.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import jax.numpy as jnp
import numpy as np

from evo.learners.protocol import Population, Task, Tick
from evo.payoffs.bits import Draw
from evo.payoffs.protocol import Payoffs
from evo.payoffs.sources import table_compiled
from evo.rules.protocol import Game
from strategies import populations, shapes
from strategies.arrays import Array, namespace, ratio
from strategies.curve import Curve, batch
from strategies.domain import Layout
from strategies.families import Table
from strategies.pytree import Static, pytree

_TABLE_LOTS = 4
"""A sampled table is simulated once, not at every step, so it gets this many steps' deals."""


@dataclass(frozen=True)
class Thresholds:
    """Shares (D, P) of a grid of thresholds."""

    layout: Layout
    size: int

    @property
    def legal(self) -> Array:
        return np.ones((len(self.layout.domains), self.size), bool)

    def strategy(self, shares: Array) -> Curve:
        above = namespace(shares).cumsum(shares[:, :0:-1], axis=1)[:, ::-1]
        return Curve.steps(populations.grid(self.layout, self.size), shapes.two_way(above))

    def shares(self, strategy: Curve) -> Array:
        first = strategy.means(populations.grid(self.layout, self.size))[..., 0].round(12)
        return -np.diff(-np.sort(-first.clip(0, 1)), prepend=1, append=0)

    def fitness(self, actions: Curve, arrivals: Curve) -> Array:
        below = actions.integral().at(populations.grid(self.layout, self.size))
        return below[..., 0] - below[..., 1]

    def population(self, shares: Array) -> Population | None:
        return Population(populations.grid(self.layout, self.size)[0], shares[0])


@dataclass(frozen=True)
class Actions:
    """Shares (D, C, A) of the actions on each card."""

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


Members: TypeAlias = tuple[Thresholds | Actions, ...]


def members_of(task: Task, population: int, default: int) -> Members:
    """Each role's population. A grid has `population` thresholds, or else its natural number."""
    return tuple(
        Thresholds(layout, population or populations.natural_size(layout, default))
        if populations.has_thresholds(layout := family.layout)
        and (task.monotone or family.name in ("threshold", "mixed"))
        else Actions(layout)
        for family in task.families
    )


def common_size(sizes: Iterable[int]) -> int:
    """The size of every role's population, or 0 if they differ."""
    first, *others = set(sizes)
    return 0 if others else first


def has_table(game: Game, members: Members) -> bool:
    return len(game.seats) <= 2 and all(kind.legal.size == kind.size for kind in members)


def cost_of_fitness(task: Task, members: Members) -> float:
    """Roughly the nanoseconds that one `Field.fitness` of every role takes."""
    if not has_table(task.game, members):
        return task.payoffs.cost
    cells = members[0].size * (members[-1].size if len(task.game.seats) == 2 else 1)
    return 500 + len(members) * cells * (len(task.keys) if task.payoffs.noisy else 1) / 8


@pytree
class Field:
    payoffs: Payoffs
    members: Static[Members]
    tables: tuple[Array, ...] | None
    """With one decision each and at most two seats: per role, the tournament table, as
    (replicas or 1, the opponent's members, its own), in its own units."""

    @staticmethod
    def of(task: Task, members: Members) -> Field:
        if not has_table(task.game, members):
            return Field(task.payoffs, members, None)
        entrants = [populations.population(kind.layout, kind.size) for kind in members]
        return Field(task.payoffs, members, meetings(task, entrants))

    @property
    def game(self) -> Game:
        return self.payoffs.game

    def fitness(self, role: int, shares: tuple[Array, ...], tick: Tick) -> Array:
        """Each member's payoff against independent draws from the populations, up to a constant."""
        if self.tables is not None:
            table = replica_of(self.tables[role], tick)
            theirs = shares[-1 - role].ravel() if len(self.game.seats) == 2 else jnp.ones(1)
            return (theirs @ table).reshape(shares[role].shape)
        found = self.payoffs.assess(self.game.seated(self.strategies(shares)), role, tick.draw)
        return (
            self.members[role].fitness(found.actions, found.arrivals) / self.game.units.sizes[role]
        )

    def strategies(self, shares: tuple[Array, ...]) -> tuple[Curve, ...]:
        return tuple(kind.strategy(x) for kind, x in zip(self.members, shares, strict=True))

    def populations(self, shares: tuple[Array, ...]) -> tuple[Population, ...]:
        found = [kind.population(x) for kind, x in zip(self.members, shares, strict=True)]
        return () if None in found else tuple(found)  # type: ignore[arg-type]


def meetings(task: Task, entrants: list[list[Curve]]) -> tuple[Array, ...]:
    """The round robin of a game with one or two seats, in the form of `Field.tables`."""
    game, payoffs, batches = task.game, task.payoffs.times(_TABLE_LOTS), list(map(batch, entrants))

    def played(role: int) -> Array:
        opponents = [None if s == role else batches[-1 - role] for s in range(len(game.seats))]
        replicas = task.keys if payoffs.noisy else task.keys[:1]
        tables = [
            table_compiled(payoffs, role, batches[role], opponents, Draw(key)) for key in replicas
        ]
        return np.stack(tables).swapaxes(1, 2)

    tables = [played(0)]
    if game.duel:  # the other seating is the same games, seen from across the table
        across = game.centred_sum - tables[0].swapaxes(1, 2)
        tables = [(tables[0] + across) / 2] if game.symmetric else [tables[0], across]
    elif len(game.roles) == 2:
        tables.append(played(1))
    each = zip(tables, game.units.sizes, strict=False)
    # Rounded, so that a tie stays one in whatever units the payoffs were written.
    return tuple(np.ascontiguousarray(((t - np.median(t)) / size).round(13)) for t, size in each)


def replica_of(tables: Array, tick: Tick) -> Array:
    return tables[0] if len(tables) == 1 else tables[tick.replica]


def normalised(weights: Array) -> Array:
    return weights / weights.sum(axis=-1, keepdims=True)
