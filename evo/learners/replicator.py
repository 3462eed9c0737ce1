"""Replicator dynamics (Taylor and Jonker, 1978): ẋᵢ = xᵢ·(fᵢ − f̄) + μ·(1/P − xᵢ).

Log shares are integrated, so the state stays on the simplex and an extinct member stays extinct.
Orbits circle a mixed equilibrium for ever, so the answer is the time average.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from evo.learners import protocol
from evo.learners.field import Field, common_size, cost_of_fitness, members_of, normalised
from evo.learners.protocol import Learner, Population, Start, Task, Tick, affordable
from evo.rules.protocol import Profile
from strategies.arrays import Array
from strategies.pytree import Static, pytree

_RUNGE_KUTTA = np.array([(0, 1 / 6), (1 / 2, 1 / 3), (1 / 2, 1 / 3), (1, 1 / 6)])
"""The classical method's four stages: how far each looks ahead, and its weight."""


@dataclass(frozen=True)
class Options(protocol.Options):
    population: int = 0
    mutation: float = 0.0


class State(NamedTuple):
    logs: tuple[Array, ...]
    totals: tuple[Array, ...]


@pytree
class Replicator(Learner):
    field: Field
    mutation: Static[float]
    steps: Static[int]
    stride: Static[int]
    dt: Static[float] = 1.0
    """The time step, with payoffs in units of their range."""
    name: ClassVar[str] = "replicator"
    options_type: ClassVar[type[Options]] = Options
    tolerance: ClassVar[float] = 1e-4
    population_size: ClassVar[int] = 129

    @classmethod
    def settled(cls, task: Task, options: Options) -> Options:
        members = members_of(task, options.population, cls.population_size)
        steps = affordable(2**17, 1.5e10, 4 * cost_of_fitness(task, members) * task.replicas)
        population = options.population or common_size(kind.size for kind in members)
        return replace(options, steps=options.steps or steps, population=population)

    @classmethod
    def build(cls, task: Task, options: Options) -> Self:
        field = Field.of(task, members_of(task, options.population, cls.population_size))
        stride = cls.settled(task, replace(options, steps=0)).steps // 64
        return cls(field, options.mutation, options.steps, stride)

    def init(self, start: Start | None, key: Array) -> State:
        rng, members = np.random.default_rng(key), self.field.members
        if start is None:  # nearly even: exactly even is a rest point of many games
            shares = [normalised(rng.uniform(0.8, 1.2, m.legal.shape) * m.legal) for m in members]
        else:
            shares = [kind.shares(strategy) for kind, strategy in zip(members, start, strict=True)]
        with np.errstate(divide="ignore"):
            return State(tuple(map(np.log, shares)), tuple(1e-30 * x for x in shares))

    def step(self, state: State, tick: Tick) -> State:
        def moved(rates: tuple[Array, ...], time: Array) -> tuple[Array, ...]:
            return jax.tree.map(lambda log, rate: log + time * self.dt * rate, state.logs, rates)  # type: ignore[no-any-return]

        def stage(carry: tuple[Array, Array], coefficients: Array) -> tuple[Array, None]:
            (rates, mean), (ahead, weight) = carry, coefficients
            shares = tuple(map(jax.nn.softmax, moved(rates, ahead)))
            rates = tuple(self.field.fitness(role, shares, tick) for role in range(len(shares)))
            return (rates, jax.tree.map(lambda m, rate: m + weight * rate, mean, rates)), None

        zeros = jax.tree.map(jnp.zeros_like, state.logs)
        (_, mean), _ = jax.lax.scan(stage, (zeros, zeros), _RUNGE_KUTTA)
        logs = tuple(map(self._mutated, moved(mean, 1.0), (m.legal for m in self.field.members)))
        # Weights that fade at both ends leave far less of a part-finished orbit in the average.
        weight = ((tick.step + 1.0) * (self.steps - tick.step)) ** 2
        totals = jax.tree.map(lambda total, log: total + weight * jnp.exp(log), state.totals, logs)
        return State(logs, totals)

    def _mutated(self, logs: Array, legal: Array) -> Array:
        logs = jax.nn.log_softmax(logs)
        if not self.mutation:
            return logs
        share = -np.expm1(-self.mutation * self.dt)
        return jnp.log((1 - share) * jnp.exp(logs) + share * normalised(legal))

    def strategies(self, state: State) -> Profile:
        return self.field.strategies(tuple(map(normalised, state.totals)))

    def populations(self, state: State) -> tuple[Population, ...]:
        return self.field.populations(tuple(map(np.exp, state.logs)))
