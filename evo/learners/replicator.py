"""Replicator dynamics as a way to find an equilibrium.

Every seat's payoffs are divided by one number, the widest seat's range. That only sets the unit
of time, whereas a scale for each seat would change the orbits and the basins.

Orbits circle a mixed equilibrium for ever, so the answer is the time average.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from evo.core.game import Game, Profile
from evo.dynamics.replicator import flow
from evo.learners import protocol
from evo.learners.members import (
    Entrants,
    Members,
    common_size,
    is_one_list,
    listed,
    members_of,
    normalised,
    starting_shares,
)
from evo.learners.meta_game import MetaGame, cost_of_fitness, has_table
from evo.learners.protocol import (
    Learner,
    Population,
    Snapshot,
    Start,
    Task,
    Tick,
    affordable,
    caution_if_forgetful,
)
from evo.strategies.arrays import Array
from evo.strategies.curve import Curve
from evo.strategies.pytree import Static, pytree

_PARTS = {6: 16, 32: 4}
"""The Runge–Kutta steps in one step, for up to so many members a role."""


@dataclass(frozen=True)
class Options(protocol.Options):
    population: int = 0
    mutation: float = 0.0
    shares: str | None = None


class State(NamedTuple):
    logs: tuple[Array, ...]
    totals: tuple[Array, ...]


@pytree
class Replicator(Learner):
    field: MetaGame
    mutation: float | None
    steps: int
    stride: int
    shares: Static[str | None] = None
    name: ClassVar[str] = "replicator"
    options_type: ClassVar[type[Options]] = Options
    tolerance: ClassVar[float] = 1e-4
    population_size: ClassVar[int] = 129
    averages: ClassVar[bool] = True

    @classmethod
    def settled(cls, task: Task, options: Options) -> Options:
        members = members_of(task, options.population, cls.population_size)
        starting_shares(members, options.shares, np.random.default_rng(0))
        cost = 4 * _parts(task.game, members) * cost_of_fitness(task, members) * task.replicas
        steps = affordable(2**17, 1.5e10, cost)
        population = options.population or common_size(kind.size for kind in members)
        return replace(options, steps=options.steps or steps, population=population)

    @classmethod
    def caution(cls, task: Task) -> str | None:
        return caution_if_forgetful(task)

    @classmethod
    def build(cls, task: Task, options: Options) -> Self:
        field = MetaGame.of(task, members_of(task, options.population, cls.population_size))
        stride = cls.settled(task, replace(options, steps=0)).steps // 64
        return cls(field, options.mutation or None, options.steps, stride, options.shares)

    def init(self, start: Start | None, key: Array) -> State:
        rng, members = np.random.default_rng(key), self.field.members
        shares = starting_shares(members, self.shares, rng)
        if start and not self.shares:
            shares = [kind.shares(strategy) for kind, strategy in zip(members, start, strict=True)]
        elif not shares:  # nearly even: exactly even is a rest point of many games
            shares = [normalised(rng.uniform(0.8, 1.2, m.legal.shape) * m.legal) for m in members]
        with np.errstate(divide="ignore"):
            return State(tuple(map(np.log, shares)), tuple(1e-30 * x for x in shares))

    def step(self, state: State, tick: Tick) -> State:
        parts = _parts(self.field.game, self.field.members)
        logs = jax.lax.fori_loop(0, parts, lambda _, x: self.flow(x, 1 / parts, tick), state.logs)
        weight = averaging_weight(tick.step, self.steps)
        totals = jax.tree.map(lambda total, log: total + weight * jnp.exp(log), state.totals, logs)
        return State(logs, totals)

    def flow(self, logs: tuple[Array, ...], dt: Array, tick: Tick) -> tuple[Array, ...]:
        """Returns the log shares a time `dt` later."""

        def fitness(role: int, shares: tuple[Array, ...]) -> Array:
            return float(speeds(self.field.game)[role]) * self.field.fitness(role, shares, tick)

        mutants = [normalised(kind.legal) for kind in self.field.members]
        return flow(fitness, logs, dt, self.mutation, mutants)

    @property
    def lists(self) -> tuple[Entrants, ...]:
        return tuple(map(listed, self.field.members)) if is_one_list(self.field.members) else ()

    def snapshot(self, state: State) -> Snapshot:
        logs = np.hstack([x.ravel() for x in state.logs])[None]
        return Snapshot(
            np.exp(logs), np.hstack([normalised(x).ravel() for x in state.totals]), logs
        )

    def mixtures(self, state: State) -> tuple[tuple[Curve, Array], ...]:
        return tuple(
            (x.batch, np.exp(logs).ravel()) for x, logs in zip(self.lists, state.logs, strict=False)
        )

    def strategies(self, state: State) -> Profile:
        return self.field.strategies(tuple(map(normalised, state.totals)))

    def populations(self, state: State) -> tuple[Population, ...]:
        return self.field.populations(tuple(map(np.exp, state.logs)))


def averaging_weight(step: Array, steps: int) -> Array:
    """Returns a step's weight in the time average.

    Weights that fade at both ends leave far less of a part-finished orbit in the average.
    """
    return ((step + 1.0) * (steps - step)) ** 2


def speeds(game: Game) -> Array:
    """Returns (roles,): each role's payoff scale divided by the largest."""
    sizes = np.array(game.units.sizes[: len(game.roles)])
    return sizes / sizes.max()


def _parts(game: Game, members: Members) -> int:
    """Returns the Runge–Kutta steps per learner step. One alone would not keep orbits closed."""
    size = max(kind.size for kind in members) if has_table(game, members) else np.inf
    return next((parts for most, parts in _PARTS.items() if size <= most), 1)
