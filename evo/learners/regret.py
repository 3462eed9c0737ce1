"""Predictive CFR+ (Farina, Kroer and Sandholm, 2021): regret matching in every information set.

With r the latest counterfactual regret of each action, R ← max(R + r, 0), and the next strategy
is in proportion to max(R + r, 0): it expects the same regret again. The answer is the average
strategy, weighted by the seat's own reach and heavily toward recent steps.
"""

from typing import ClassVar, NamedTuple, Self

import jax.numpy as jnp
import numpy as np

from evo.learners.protocol import Learner, Options, Start, Task, Tick, affordable
from evo.payoffs.protocol import Payoffs
from evo.rules.protocol import Profile
from strategies import shapes
from strategies.arrays import Array, ratio
from strategies.curve import Curve
from strategies.families import Table
from strategies.pytree import Static, pytree


class Role(NamedTuple):
    """Each is (D, C, A)."""

    strategy: Array
    regrets: Array
    total: Array


@pytree
class Regret(Learner):
    payoffs: Payoffs
    steps: Static[int]
    stride: Static[int]
    name: ClassVar[str] = "regret"
    tolerance: ClassVar[float] = 1e-9
    deals: ClassVar[int] = 2**18

    @classmethod
    def settled(cls, task: Task, options: Options) -> Options:
        return Options(options.steps or affordable(2**16, 8e9, task.payoffs.cost * task.replicas))

    @classmethod
    def build(cls, task: Task, options: Options) -> Self:
        return cls(task.payoffs, options.steps, stride=cls.settled(task, Options()).steps // 32)

    def init(self, start: Start | None, key: Array) -> tuple[Role, ...]:
        layouts = [role.layout for role in self.payoffs.game.roles]
        start = start or tuple(map(shapes.constant, layouts))
        tables = (
            Table(layout).project(s).heights for layout, s in zip(layouts, start, strict=True)
        )
        return tuple(Role(table, np.zeros_like(table), np.zeros_like(table)) for table in tables)

    def step(self, state: tuple[Role, ...], tick: Tick) -> tuple[Role, ...]:
        game, roles = self.payoffs.game, list(state)
        # Step t counts t^power. Exact steps close in on the answer; sampled ones need averaging.
        fade = (tick.step / (tick.step + 1.0)) ** (2 if self.payoffs.noisy else 8)
        for index, (strategy, regrets, total) in enumerate(state):
            layout = game.roles[index].layout
            curves = [
                Curve.table(s.layout, r.strategy) for s, r in zip(game.roles, roles, strict=True)
            ]
            found = self.payoffs.assess(game.seated(curves), index, tick.draw)
            worth = found.actions.areas(layout.cells())
            regret = (worth - (strategy * worth).sum(axis=-1, keepdims=True)) * layout.legal
            regrets = jnp.maximum(regrets + regret, 0)
            expected = regrets if self.payoffs.noisy else jnp.maximum(regrets + regret, 0)
            roles[index] = Role(
                ratio(expected, expected.sum(axis=-1, keepdims=True), strategy),
                regrets,
                fade * total + found.reach.areas(layout.cells()) * strategy,
            )
        return tuple(roles)

    def strategies(self, state: tuple[Role, ...]) -> Profile:
        return tuple(
            Curve.table(seat.layout, ratio(total, total.sum(axis=-1, keepdims=True), strategy))
            for seat, (strategy, _, total) in zip(self.payoffs.game.roles, state, strict=True)
        )

    def residual(self, state: tuple[Role, ...]) -> None:
        return None
