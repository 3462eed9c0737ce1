"""The interface of a learning method: its task, its options and its reports."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np
from jax.sharding import Mesh

from evo.core.engine import has_imperfect_recall
from evo.core.finite import FinitePayoffs
from evo.core.game import Game
from evo.core.payoffs import CounterfactualPayoffs, Payoffs
from evo.jax_utils.bits import Draw
from evo.strategies.arrays import Array
from evo.strategies.curve import Curve
from evo.strategies.families import Family
from evo.strategies.parametric import Strategy

REPLICAS = 16
"""Independent copies of a learner on sampled payoffs. Their spread gives the error bars."""

Strategies: TypeAlias = tuple[Strategy, ...]
"""One strategy per role: a single one in a symmetric game."""

Start: TypeAlias = tuple[Any, ...]
"""Per role, the parameters of its family if the method `uses_family`, and otherwise a curve."""


@dataclass(frozen=True, eq=False)
class Roster:
    """The different strategies that were entered for a role, and how many entered each."""

    strategies: tuple[Curve, ...]
    names: tuple[str, ...]
    heads: tuple[int, ...]


@dataclass(frozen=True)
class Task:
    """All that a learner knows of the game and of the run."""

    payoffs: Payoffs
    families: tuple[Family, ...]
    keys: Array
    """(replicas of all repeats, 2): a key for each independent copy of the learner."""
    replicas: int = 1
    """The replicas per repeat. Defaults may depend on this, but not on the number of repeats."""
    monotone: bool = False
    """Whether best responses were found to be thresholds."""
    warm: bool = False
    """Whether it starts from an earlier stage's result."""
    final: bool = True
    """Whether its result is the run's answer, and not just the next stage's start."""
    seed: int = 0
    """The seed of the run's certificates."""
    rosters: tuple[Roster, ...] = ()
    """Each role's roster, if the user chose the members of its population."""

    @property
    def game(self) -> Game:
        return self.payoffs.game


def counterfactual(payoffs: Payoffs) -> CounterfactualPayoffs:
    """Returns the payoffs, for a learner that needs the value of each action on each card.

    An engine whose payoffs have no such values refuses the method before a run starts.
    """
    assert isinstance(payoffs, CounterfactualPayoffs)
    return payoffs


def finite(payoffs: Payoffs) -> FinitePayoffs:
    """Returns the payoffs, for a learner that was chosen because they have best responses."""
    assert isinstance(payoffs, FinitePayoffs)
    return payoffs


def caution_if_forgetful(task: Task) -> str | None:
    """Returns the `caution` of a method that mixes whole strategies, for a seat that forgets."""
    if task.rosters or not task.final or all(me.recalls for me in task.game.seats):
        return None
    if not has_imperfect_recall(task.game):
        return None
    return (
        "A seat that forgets its own moves may do best to randomise afresh each time, which a "
        "population cannot stand for. If this run falls short, use --method gradient."
    )


@dataclass(frozen=True)
class Options:
    """What a user may set, which each method extends. A count of 0 is left to `settled`."""

    steps: int = 0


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
        return Population(Population.places(members), shares / shares.sum())

    @staticmethod
    def places(members: Curve) -> Array:
        """Returns the `positions` of a batch of curves."""
        first = Curve(members.edges[:, 0], members.terms[:, 0])
        return first.edges[:, 0] + first.total()[:, 0]


class Generation(NamedTuple):
    """A generation's best and mean payoff for one role, and the spread of its parameters."""

    best: Array
    mean: Array
    diversity: Array


class Snapshot(NamedTuple):
    """The shares in a replica's C independent chains. P counts all roles' members, end to end."""

    shares: Array  # (C, P)
    average: Array  # (P,): the time average so far, over all chains, from which the answer is made
    logs: Array | None = None  # (C, P): log shares, where shares can be too small for a float


class Learner:
    """An init/step pair. Subclasses are frozen dataclasses and pytrees, so a step compiles once."""

    name: ClassVar[str]
    options_type: ClassVar[type[Options]] = Options
    state_format: ClassVar[int] = 1
    """Raise this when the state changes shape. An older checkpoint then redoes its stage."""
    tolerance: ClassVar[float]
    """The exploitability, relative to the payoff scale, that a healthy run gets under."""
    worst_tolerance: ClassVar[float] = 0.0
    """A looser tolerance, for a method that is slow on games that are not monotone."""
    population_size: ClassVar[int] = 33
    """Members per role on a continuous card, in its population and the opening round robin."""
    deals: ClassVar[int] = 2**16
    """On sampled payoffs, the deals × paths that a replica plays for one step."""
    uses_family: ClassVar[bool] = False
    """Whether it searches the task's families. If not, its answer is projected onto them."""
    needs_best_responses: ClassVar[bool] = False
    """Whether its task has a `FinitePayoffs`, even one that only approximates the game."""
    generational: ClassVar[bool] = False
    """Whether each step plays a generation, which has its place in the history."""
    most_recorded: ClassVar[int] = 2**30
    """The most generations that are all recorded, before the history thins out."""
    growth: ClassVar[float] = 0.25
    """The driver returns to the host each time the steps have grown by this share."""
    compiled: ClassVar[bool] = True
    averages: ClassVar[bool] = False
    """Whether its answer is the time average of a population, which itself need not settle."""
    steps: int
    """The most steps to take."""
    stride: int
    """The most steps between returns to the host, chosen so that they take only a moment."""

    @classmethod
    def create(cls, task: Task, **given: Any) -> Self:
        """Returns the learner with the `given` options, and defaults for the rest."""
        return cls.build(task, cls.settled(task, cls.options_type(**given)))

    @classmethod
    def suits(cls, task: Task, given: Container[str]) -> bool:
        """Whether this form of its method fits the task, with the options that are `given`."""
        return True

    @classmethod
    def settled(cls, task: Task, options: Any) -> Any:
        """Returns the options with defaults filled in. Raises `InputError` if they do not fit."""
        raise NotImplementedError

    @classmethod
    def caution(cls, task: Task) -> str | None:
        """Returns why the method will not come near an equilibrium here, and what will; or None."""
        return None

    @classmethod
    def least_tolerance(cls, task: Task, options: Any) -> float:
        return max(cls.tolerance, 0 if task.monotone else cls.worst_tolerance)

    @classmethod
    def build(cls, task: Task, options: Any) -> Self:
        """Returns the learner for options that `settled` has completed."""
        raise NotImplementedError

    @property
    def mesh(self) -> Mesh | None:
        """The devices over which a lone replica shares out its own work."""
        return None

    @property
    def has_short_arrays(self) -> bool:
        """Whether a CPU takes longer to share one array out among threads than to compute it."""
        return False

    @property
    def wanders(self) -> bool:
        """Whether a later step may well be worse, so that the best one seen should be kept."""
        return False

    def init(self, start: Start | None, key: Array) -> Any:
        """Returns one replica's initial state, on the host. With no `start`, `key` decides it."""
        raise NotImplementedError

    def init_replicas(self, starts: Sequence[Start | None], keys: Array) -> list[Any]:
        return list(map(self.init, starts, keys))

    def step(self, state: Any, tick: Tick) -> Any:
        raise NotImplementedError

    def strategies(self, state: Any) -> Strategies:
        """Returns each role's strategy so far, on the host."""
        raise NotImplementedError

    def residual(self, state: Any) -> float | None:
        """Returns how far the parameters still move in a step, or None if that is not measured.

        Infinite for a method that improves with every step and is cheap enough to take them all.
        """
        return np.inf

    def temperature(self, step: int) -> float | None:
        return None

    def populations(self, state: Any) -> tuple[Population, ...]:
        """Returns each role's population, or () if the method has none."""
        return ()

    def generations(self, state: Any) -> tuple[Generation, ...]:
        """Returns the statistics of each role's latest generation, if it is `generational`."""
        return ()

    def mixtures(self, state: Any) -> tuple[tuple[Curve, Array], ...]:
        """Returns each role's current members, as a host batch, and their shares; or ()."""
        return ()

    @property
    def lists(self) -> tuple[Any, ...]:
        """Each role's `Entrants`, if it `averages` over one list of them."""
        return ()

    def snapshot(self, state: Any) -> Snapshot:
        """Returns the shares of the members of `lists` in this state, on the host."""
        raise NotImplementedError


def affordable(most: int, budget: float, cost: float) -> int:
    """Returns a default number of steps: `most`, or fewer if their `cost` exceeds the `budget`."""
    return int(np.clip(budget / cost, min(most, 64), most))
