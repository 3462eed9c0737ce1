"""Double oracle (McMahan, Gordon and Blum, 2003): solve the population's own table, add the
best responses to that solution, and repeat. The population grows, so steps run on the host.

This is PSRO with exact best responses and the Nash equilibrium as its meta-solver.
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import jax
import numpy as np

from evo.core.best_response import best_response, swapped
from evo.core.game import Assessment, Game, Profile
from evo.core.minimax import solve_zero_sum
from evo.core.payoffs import Payoffs, assess_compiled
from evo.jax_utils.bits import Draw
from evo.jax_utils.compiling import power_of_two
from evo.learners.protocol import (
    Learner,
    Options,
    Population,
    Start,
    Task,
    Tick,
    caution_if_forgetful,
    counterfactual,
)
from evo.strategies import shapes
from evo.strategies.arrays import Array, pick
from evo.strategies.curve import Curve, batch
from evo.strategies.errors import InputError
from evo.strategies.families import Intervals, Table
from evo.strategies.spaces import space_of


class State(NamedTuple):
    pools: tuple[Curve, ...]
    weights: tuple[Array, ...]
    answer: Profile
    grew: Array


@dataclass(frozen=True)
class DoubleOracle(Learner):
    payoffs: Payoffs
    steps: int
    stride: int = 1
    name: ClassVar[str] = "double-oracle"
    tolerance: ClassVar[float] = 1e-10
    worst_tolerance: ClassVar[float] = 1e-9
    compiled: ClassVar[bool] = False

    @classmethod
    def settled(cls, task: Task, options: Options) -> Options:
        check_opposed(task.game)
        return Options(options.steps or (24 if task.payoffs.noisy else 200))

    @classmethod
    def caution(cls, task: Task) -> str | None:
        return caution_if_forgetful(task)

    @classmethod
    def build(cls, task: Task, options: Options) -> Self:
        return cls(task.payoffs.times(64), options.steps)

    def init(self, start: Start | None, key: Array) -> State:
        rng, layouts = np.random.default_rng(key), [role.layout for role in self.payoffs.game.roles]
        start = start or tuple(f.apply(f.init(rng)) for f in map(Intervals, layouts))
        pools = []
        for role, (layout, first) in enumerate(zip(layouts, start, strict=True)):
            # A payoff table has few enough pure strategies to enter them all at once.
            pure = space_of(layout).population(layout.legal.size) if layout.blind else []
            pools.append(batch([self._stored(role, member) for member in [first, *pure]]))
        weights = tuple(np.eye(len(pool.edges))[0] for pool in pools)
        return State(tuple(pools), weights, start, np.True_)

    def step(self, state: State, tick: Tick) -> State:
        game, draw = self.payoffs.game, Draw(tick.key)  # the same deals at every step
        payoffs = counterfactual(self.payoffs)

        def assess(profile: Profile, seat: int) -> Assessment:
            if not payoffs.noisy:
                return payoffs.assess(profile, seat)
            tables = tuple(self._stored(s % len(state.pools), c) for s, c in enumerate(profile))
            return jax.device_get(assess_compiled(payoffs, tables, seat, draw))  # type: ignore[no-any-return]

        profile, pools = game.seated(state.answer), []
        for role, pool in enumerate(state.pools):
            members = [pick(pool, i) for i in range(len(pool.edges))]
            response = self._stored(
                role,
                best_response(lambda *at: assess(*at).actions, profile, role, game.roles[role]),
            )
            larger = batch([*members, response])
            same = [
                (leaf[:-1] == leaf[-1]).reshape(len(members), -1)
                for leaf in jax.tree.leaves(larger)
            ]
            pools.append(pool if np.hstack(same).all(axis=1).any() else larger)
        grew = any(new is not old for new, old in zip(pools, state.pools, strict=True))
        weights = self._equilibrium(pools, draw)

        def mixture(role: int) -> Curve:
            used = np.flatnonzero(weights[role])
            members = [pick(pools[role], i) for i in used]
            deep = game.roles[role].longest > 1
            reaches = (
                [assess(swapped(profile, role, m), role).reach for m in members] if deep else None
            )
            return shapes.mix(members, weights[role][used], reaches)

        return State(
            tuple(pools),
            weights,
            tuple(map(mixture, range(len(pools)))),
            np.bool_(grew or tick.step == 0),
        )

    def _equilibrium(self, pools: list[Curve], draw: Draw) -> tuple[Array, ...]:
        game, sizes = self.payoffs.game, [len(pool.edges) for pool in pools]
        # Rounding the sizes up leaves few shapes to compile.
        filled = [
            p if game.table else pick(p, np.arange(max(32, power_of_two(n))) % n)
            for p, n in zip(pools, sizes, strict=True)
        ]
        opponents = [None, filled[-1]][: len(game.seats)]
        results = np.asarray(self.payoffs.host_table(0, filled[0], opponents, draw))
        _, rows, columns = solve_zero_sum(results[: sizes[0], : sizes[-1]])
        return (rows, columns)[: len(pools)]

    def _stored(self, role: int, strategy: Curve) -> Curve:
        """Returns the strategy to store: a table, of fixed shape, if the payoffs see no more."""
        layout = self.payoffs.game.roles[role].layout
        return Table(layout).project(strategy) if self.payoffs.cell_for_cell(role) else strategy

    def strategies(self, state: State) -> Profile:
        return state.answer

    def residual(self, state: State) -> float | None:
        return None if state.grew else 0.0

    def populations(self, state: State) -> tuple[Population, ...]:
        return tuple(map(Population.of, state.pools, state.weights))


def check_opposed(game: Game) -> None:
    """Refuses a game whose populations' table is not zero-sum, and so has no minimax solution."""
    if len(game.seats) > 1 and not game.units.opposed:
        raise InputError(
            "method double-oracle needs two seats, one of which wins what the other loses: "
            "use regret or gradient"
        )
