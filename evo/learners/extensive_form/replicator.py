"""Replicator dynamics with a population of actions at each information set.

An action's fitness is its counterfactual value, so each population has no regret in the long run
(Hennes and others, 2020). The answer is the time average of play, weighted by the role's own reach.
"""

from collections.abc import Container
from dataclasses import replace
from typing import ClassVar, NamedTuple, Self

import jax.numpy as jnp
import numpy as np

from evo.core.finite import FinitePayoffs
from evo.core.game import Profile
from evo.dynamics.replicator import runge_kutta
from evo.learners.extensive_form.tabular import Tabular
from evo.learners.protocol import Start, Task, Tick, affordable, finite
from evo.learners.replicator import Options, averaging_weight
from evo.strategies.arrays import Array, ratio
from evo.strategies.families import Table
from evo.strategies.pytree import pytree

_MOST_STEPS, _BUDGET = 2**16, 1e10


class State(NamedTuple):
    """Each field has a vector (n,) for each role."""

    logs: tuple[Array, ...]
    totals: tuple[Array, ...]
    arrivals: tuple[Array, ...]
    """The highest counterfactual reach so far. Fitness is divided by it, so that a population
    which is seldom met moves as fast as any."""


@pytree
class Replicator(Tabular):
    payoffs: FinitePayoffs
    mutation: float
    steps: int
    stride: int
    name: ClassVar[str] = "replicator"
    options_type: ClassVar[type[Options]] = Options
    tolerance: ClassVar[float] = 1e-4
    averages: ClassVar[bool] = True

    @classmethod
    def suits(cls, task: Task, given: Container[str]) -> bool:
        """Whether the game is a tree, and the user has not described a population of their own."""
        is_tree = super().suits(task, given) and task.families[0].name == Table.name
        has_many = any(len(me.decisions) > 1 for me in task.game.seats)
        return is_tree and has_many and not (task.monotone or task.rosters or "shares" in given)

    @classmethod
    def settled(cls, task: Task, options: Options) -> Options:
        usual = affordable(_MOST_STEPS, _BUDGET, 6 * task.payoffs.cost)
        return replace(options, steps=options.steps or usual)

    @classmethod
    def build(cls, task: Task, options: Options) -> Self:
        stride = cls.settled(task, Options()).steps // 64
        return cls(finite(task.payoffs), options.mutation, options.steps, stride)

    def init(self, start: Start | None, key: Array) -> State:
        rng, payoffs = np.random.default_rng(key), self.payoffs
        nearly_even = [sets.normalised(rng.uniform(0.8, 1.2, len(sets))) for sets in self.roles]
        shares = payoffs.behaviours(start) if start else nearly_even
        with np.errstate(divide="ignore"):
            logs = tuple(map(np.log, shares))
        return State(logs, tuple(1e-30 * x for x in shares), tuple(map(np.zeros_like, shares)))

    def step(self, state: State, tick: Tick) -> State:
        payoffs, game = self.payoffs, self.payoffs.game
        now = game.seated(self._shares(state.logs))
        arrivals = tuple(
            jnp.maximum(before, payoffs.counterfactual_reach(now, role))
            for role, before in enumerate(state.arrivals)
        )

        def fitness(logs: tuple[Array, ...]) -> tuple[Array, ...]:
            shares = game.seated(self._shares(logs))
            return tuple(
                ratio(payoffs.counterfactuals(shares, role), reach * max(game.units.sizes))
                for role, reach in enumerate(arrivals)
            )

        mutated, moved = -jnp.expm1(-self.mutation), runge_kutta(fitness, state.logs, 1.0)
        logs = []
        for sets, own in zip(self.roles, moved, strict=True):
            own = own - sets.maxima(own)
            own = own - jnp.log(sets.totals(jnp.exp(own)))
            logs.append(jnp.logaddexp(own + jnp.log1p(-mutated), jnp.log(mutated * sets.uniform)))
        weight = averaging_weight(tick.step, self.steps)
        totals = tuple(
            total + weight * payoffs.realised(now[role], role)
            for role, total in enumerate(state.totals)
        )
        return State(tuple(logs), totals, arrivals)

    def strategies(self, state: State) -> Profile:
        return self.payoffs.strategies(self.normalised(state.totals))

    def _shares(self, logs: tuple[Array, ...]) -> list[Array]:
        return self.normalised([jnp.exp(own.clip(max=100)) for own in logs])
