"""What every method is handed, and what it provides."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np

from evo.payoffs.bits import Draw
from evo.payoffs.sources import Payoffs
from evo.rules.protocol import Game
from strategies.arrays import Array
from strategies.curve import Curve
from strategies.families import Family

REPLICAS = 16
"""Independent replicas of a learner on sampled payoffs. Their spread gives the error bars."""

Strategies: TypeAlias = tuple[Curve, ...]
"""One strategy per role: a single one in a symmetric game."""


@dataclass(frozen=True)
class Task:
    """All that a learner knows: payoffs, a family per role, and the user's options."""

    payoffs: Payoffs
    families: tuple[Family, ...]
    keys: Array
    """(replicas, 2): a key for each independent copy of the learner."""
    warm: bool = False
    """Whether it starts from an earlier stage's result."""
    final: bool = True
    """Whether its result is the run's answer, and not just the next stage's start."""
    steps: int | None = None
    population: int | None = None
    temperature: float | None = None
    individuals: int | None = None
    intensity: float | None = None
    mutation: float | None = None
    OPTIONS: ClassVar = (
        "steps",
        "population",
        "temperature",
        "individuals",
        "intensity",
        "mutation",
    )

    @property
    def replicas(self) -> int:
        """Replicas per repeat. Defaults may depend on this, but not on the number of repeats."""
        return REPLICAS if self.payoffs.noisy else 1

    @property
    def game(self) -> Game:
        return self.payoffs.game


class Tick(NamedTuple):
    """Which step a replica is taking."""

    replica: Array
    key: Array
    step: Array

    @property
    def draw(self) -> Draw:
        return Draw(self.key, self.step)


class Population(NamedTuple):
    """A role's population: how often each member takes the first action, and its share."""

    positions: Array  # (P,), as thresholds at the first decision
    shares: Array  # (P,)

    @staticmethod
    def of(members: Curve, shares: Array) -> Population:
        """From a batch of step curves."""
        firsts = (members.heights[:, 0, :, 0] * members.widths[:, 0]).sum(axis=1)
        return Population(members.edges[:, 0, 0] + firsts, shares / shares.sum())


class Learner:
    """An init/step pair. Subclasses are frozen dataclasses and pytrees, so a step compiles once."""

    name: ClassVar[str]
    tolerance: ClassVar[float]
    """The exploitability, as a share of the payoff range, that a healthy run gets under."""
    worst_tolerance: ClassVar[float] = 0.0
    """A looser one, for a method that is slow on games without a threshold's structure."""
    population_size: ClassVar[int] = 33
    """Members per role on a continuous card, in its population and the opening round robin."""
    deals: ClassVar[int] = 2**16
    """On sampled payoffs, the deals × paths that a replica plays for one step."""
    uses_family: ClassVar[bool] = False
    """Whether it searches the task's families. If not, its answer is projected onto them."""
    growth: ClassVar[float] = 0.25
    """The driver returns to the host each time the steps have grown by this share."""
    compiled: ClassVar[bool] = True
    steps: int
    """The most steps to take."""
    stride: int
    """Steps that take a moment: the driver returns to the host at least this often."""

    @classmethod
    def check(cls, game: Game, population: int | None) -> None:
        """Raise `InputError` if the method is not defined for this game."""

    @classmethod
    def create(cls, task: Task) -> Self:
        raise NotImplementedError

    def init(self, start: Strategies | None, key: Array) -> Any:
        """One replica's state, on the host. With no `start`, it depends on the key alone."""
        raise NotImplementedError

    def init_replicas(self, starts: Sequence[Strategies | None], keys: Array) -> list[Any]:
        return list(map(self.init, starts, keys))

    def step(self, state: Any, tick: Tick) -> Any:
        raise NotImplementedError

    def strategies(self, state: Any) -> Strategies:
        """The answer so far, on the host."""
        raise NotImplementedError

    def residual(self, state: Any) -> float | None:
        """How far its parameters still move in a step, or None if it has no such measure.

        Infinite for a method that improves with every step and is cheap enough to take them all.
        """
        return np.inf

    def temperature(self, step: int) -> float | None:
        return None

    def populations(self, state: Any) -> tuple[Population, ...]:
        """Its populations, if it has any."""
        return ()


def affordable(most: int, budget: float, cost: float) -> int:
    """The default number of steps: `most`, or fewer where each one has a high `cost`."""
    return int(np.clip(budget / cost, min(most, 64), most))
