"""Double oracle on a game tree: PSRO (Lanctot and others, 2017) with exact best responses.

Each step adds a best response to each role's population, and solves the populations' payoff table.
Only the table's new row and column are played.
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import jax
import numpy as np

from evo.core.finite import FinitePayoffs
from evo.core.game import Profile
from evo.core.minimax import solve_zero_sum
from evo.jax_utils.compiling import compiled, power_of_two
from evo.learners import double_oracle
from evo.learners.extensive_form.tabular import Tabular
from evo.learners.protocol import Options, Start, Task, Tick, affordable, finite
from evo.strategies.arrays import Array

_MOST_STEPS, _BUDGET = 320, 1e11
_FEW_SEQUENCES = 64
_TREMBLE = 1e-12
"""Responses answer this much of uniform play too. Otherwise they would be arbitrary wherever the
other population never goes, and would be poor members once it does."""


class State(NamedTuple):
    members: tuple[Array, ...]  # for each role (n, P): behaviour vectors
    table: Array  # (P, Q): the first seat's payoffs
    answer: tuple[Array, ...]  # for each role (n,): the table's equilibrium, as own reach × action
    grew: Array


@dataclass(frozen=True)
class DoubleOracle(Tabular):
    payoffs: FinitePayoffs
    steps: int
    stride: int = 8
    name: ClassVar[str] = "double-oracle"
    tolerance: ClassVar[float] = 1e-9
    worst_tolerance: ClassVar[float] = 2e-3
    compiled: ClassVar[bool] = False

    @classmethod
    def settled(cls, task: Task, options: Options) -> Options:
        double_oracle.check_opposed(task.game)
        return Options(options.steps or affordable(_MOST_STEPS, _BUDGET, 256 * task.payoffs.cost))

    @classmethod
    def least_tolerance(cls, task: Task, options: Options) -> float:
        """Returns a looser tolerance where an equilibrium may mix more members than are added."""
        is_small = (
            len(task.game.seats) == 1 or min(map(len, finite(task.payoffs).sets)) <= _FEW_SEQUENCES
        )
        return cls.tolerance if is_small else cls.worst_tolerance

    @classmethod
    def build(cls, task: Task, options: Options) -> Self:
        return cls(finite(task.payoffs), options.steps)

    def init(self, start: Start | None, key: Array) -> State:
        rng, payoffs = np.random.default_rng(key), self.payoffs
        at_random = [sets.normalised(rng.exponential(size=len(sets))) for sets in self.roles]
        first = payoffs.behaviours(start) if start else at_random
        return State(
            tuple(own[:, None] for own in first),
            np.full((1, 1), payoffs.expected(payoffs.game.seated(first), 0)),
            tuple(payoffs.realised(own, role) for role, own in enumerate(first)),
            np.True_,
        )

    def step(self, state: State, tick: Tick) -> State:
        payoffs, game = self.payoffs, self.payoffs.game
        responses = jax.device_get(_responses(payoffs, state.answer))
        members = tuple(
            old if (old == new[:, None]).all(axis=0).any() else np.column_stack([old, new])
            for old, new in zip(state.members, responses, strict=True)
        )
        if all(new is old for new, old in zip(members, state.members, strict=True)):
            return state._replace(grew=np.False_)
        sizes = [own.shape[1] for own in game.seated(members)]
        # Rounding the sizes up leaves few shapes to compile.
        width = max(64, power_of_two(max(sizes)))
        filled = tuple(np.pad(own, [(0, 0), (0, width - own.shape[1])]) for own in members)
        row, column = jax.device_get(_played(payoffs, filled, tuple(x[:, -1] for x in members)))
        table = np.zeros((sizes[0], sizes[1] if sizes[1:] else 1))
        table[: len(state.table), : state.table.shape[1]] = state.table
        table[-1], table[:, -1] = row[: table.shape[1]], column[: len(table)]
        _, *weights = solve_zero_sum(table, precise=False)
        shares = tuple(np.pad(own, (0, width - len(own))) for own in weights[: len(members)])
        return State(members, table, jax.device_get(_mixed(payoffs, filled, shares)), np.True_)

    def strategies(self, state: State) -> Profile:
        return self.payoffs.strategies(self.normalised(state.answer))

    def residual(self, state: State) -> float:
        return np.inf if state.grew else 0.0


@compiled()
def _responses(payoffs: FinitePayoffs, answer: tuple[Array, ...]) -> list[Array]:
    """Returns each role's best response to the others' `answer`, with its trembles."""
    trembling = [
        sets.normalised(own + _TREMBLE * payoffs.realised(sets.uniform, role))
        for role, (sets, own) in enumerate(zip(payoffs.sets, answer, strict=False))
    ]
    return [payoffs.response(payoffs.game.seated(trembling), x)[1] for x in range(len(answer))]


@compiled()
def _played(
    payoffs: FinitePayoffs, members: tuple[Array, ...], latest: tuple[Array, ...]
) -> tuple[Array, Array]:
    """Returns the first seat's payoffs in the table's last row (Q,), and its last column (P,)."""
    (ours, *theirs), (our_last, *their_last) = map(payoffs.game.seated, (members, latest))
    row = payoffs.expected([our_last, *theirs], 0).reshape(-1)
    return row, payoffs.expected([ours, *their_last], 0)


@compiled()
def _mixed(
    payoffs: FinitePayoffs, members: tuple[Array, ...], shares: tuple[Array, ...]
) -> tuple[Array, ...]:
    each = enumerate(zip(members, shares, strict=True))
    return tuple(payoffs.realised(own, role) @ weights for role, (own, weights) in each)
