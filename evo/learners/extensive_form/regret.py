"""Predictive CFR+ (Farina, Kroer and Sandholm, 2021), with alternating updates."""

from typing import ClassVar, Self

import numpy as np

from evo.core.finite import FinitePayoffs
from evo.core.game import Profile
from evo.core.regret_matching import Regrets
from evo.learners.extensive_form.tabular import Tabular
from evo.learners.protocol import Options, Start, Task, Tick, affordable, finite
from evo.strategies.arrays import Array
from evo.strategies.pytree import pytree

_FEWEST_STEPS, _MOST_STEPS, _BUDGET = 3000, 2**16, 4e10
_ENOUGH_FOR_ALL_DIGITS = 2**15


@pytree
class Regret(Tabular):
    payoffs: FinitePayoffs
    steps: int
    stride: int
    name: ClassVar[str] = "regret"
    tolerance: ClassVar[float] = 1e-9
    worst_tolerance: ClassVar[float] = 1e-4

    @classmethod
    def settled(cls, task: Task, options: Options) -> Options:
        usual = max(_FEWEST_STEPS, affordable(_MOST_STEPS, _BUDGET, task.payoffs.cost))
        return Options(options.steps or usual)

    @classmethod
    def least_tolerance(cls, task: Task, options: Options) -> float:
        """Returns a looser tolerance for a large game in which some seat acts more than once."""
        is_shallow = all(me.longest == 1 for me in task.game.seats)
        is_small = cls.settled(task, Options()).steps >= _ENOUGH_FOR_ALL_DIGITS
        return cls.tolerance if is_small or is_shallow else cls.worst_tolerance

    @classmethod
    def build(cls, task: Task, options: Options) -> Self:
        return cls(finite(task.payoffs), options.steps, cls.settled(task, Options()).steps // 32)

    def init(self, start: Start | None, key: Array) -> tuple[Regrets, ...]:
        uniform = [sets.uniform for sets in self.roles]
        behaviours = self.payoffs.behaviours(start) if start else uniform
        return tuple(Regrets.of(np.asarray(own, float)) for own in behaviours)

    def step(self, state: tuple[Regrets, ...], tick: Tick) -> tuple[Regrets, ...]:
        payoffs, roles = self.payoffs, list(state)
        for role, own in enumerate(state):
            behaviours = payoffs.game.seated([x.strategy for x in roles])
            roles[role] = own.matched(
                payoffs.counterfactuals(behaviours, role),
                payoffs.own_reach(own.strategy, role),
                1,
                tick.step,
                power=8,
                predict=True,
                over_actions=payoffs.sets[role].totals,
            )
        return tuple(roles)

    def strategies(self, state: tuple[Regrets, ...]) -> Profile:
        each = zip(self.roles, state, strict=True)
        return self.payoffs.strategies([sets.normalised(x.total, x.strategy) for sets, x in each])

    def residual(self, state: tuple[Regrets, ...]) -> None:
        return None
