"""Fictitious play in extensive form (Heinrich, Lanctot and Silver, 2015).

Each role in turn mixes an exact best response into its average strategy. To mix whole strategies,
an action's probability is weighted by the role's own reach. The response of step t has weight t.
"""

from collections.abc import Container
from typing import ClassVar, Self

import numpy as np

from evo.core.finite import FinitePayoffs
from evo.core.game import Profile
from evo.learners.extensive_form.tabular import Tabular
from evo.learners.fictitious_play import Options
from evo.learners.protocol import Start, Task, Tick, affordable, finite
from evo.strategies.arrays import Array
from evo.strategies.families import Table
from evo.strategies.pytree import pytree

_MOST_STEPS, _STEPS_BEFORE_ANOTHER_METHOD, _BUDGET = 2**17, 2**12, 1e10


@pytree
class FictitiousPlay(Tabular):
    """A learner whose state is each role's mean of own reach × probability, for every action."""

    payoffs: FinitePayoffs
    steps: int
    stride: int
    name: ClassVar[str] = "fictitious-play"
    options_type: ClassVar[type[Options]] = Options
    tolerance: ClassVar[float] = 2e-3
    growth: ClassVar[float] = 0.5

    @classmethod
    def suits(cls, task: Task, given: Container[str]) -> bool:
        is_table = task.families[0].name == Table.name
        return super().suits(task, given) and is_table and not task.rosters

    @classmethod
    def settled(cls, task: Task, options: Options) -> Options:
        most = _MOST_STEPS if task.final else _STEPS_BEFORE_ANOTHER_METHOD
        steps = options.steps or affordable(most, _BUDGET, task.payoffs.cost)
        return Options(steps, options.population)

    @classmethod
    def build(cls, task: Task, options: Options) -> Self:
        return cls(finite(task.payoffs), options.steps, cls.settled(task, Options()).steps // 16)

    def init(self, start: Start | None, key: Array) -> tuple[Array, ...]:
        rng, payoffs = np.random.default_rng(key), self.payoffs
        at_random = [sets.greedy(rng.random(len(sets))) for sets in self.roles]
        behaviours = payoffs.behaviours(start) if start else at_random
        return tuple(payoffs.realised(own, role) for role, own in enumerate(behaviours))

    def step(self, state: tuple[Array, ...], tick: Tick) -> tuple[Array, ...]:
        payoffs, means = self.payoffs, list(state)
        for role, mean in enumerate(state):
            _, response = payoffs.response(payoffs.game.seated(self.normalised(means)), role)
            means[role] = mean + (payoffs.realised(response, role) - mean) * (2 / (tick.step + 3))
        return tuple(means)

    def strategies(self, state: tuple[Array, ...]) -> Profile:
        return self.payoffs.strategies(self.normalised(state))
