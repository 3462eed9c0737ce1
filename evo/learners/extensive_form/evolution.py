"""An evolution strategy (Salimans and others, 2017), for thousands of parameters.

A role has one parent. Each generation adds Gaussian noise ε to its parameters, in mirrored pairs
±ε, and Adam moves the parent toward the fitter of each pair. No derivative of the game is taken.

A member's fitness is minus the exploitability of the profile in which it replaces its parent.
Between two seats with opposed interests, that ranks members by their payoff against their own best
response. With one seat, it ranks them by their payoff. A fading barrier is added to it.
"""

from collections.abc import Container
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jax.sharding import Mesh

from evo.core.best_response import swapped
from evo.core.finite import FinitePayoffs
from evo.jax_utils.compiling import mesh_for, shared_out
from evo.learners import breeding, protocol
from evo.learners.deferred import optax
from evo.learners.extensive_form.barrier import barrier_weight
from evo.learners.protocol import (
    Generation,
    Learner,
    Start,
    Strategies,
    Task,
    Tick,
    affordable,
    finite,
)
from evo.strategies.arrays import Array, ratio
from evo.strategies.curve import Curve
from evo.strategies.errors import InputError
from evo.strategies.families import Family, Table
from evo.strategies.functions import Functions
from evo.strategies.parametric import Params, traced
from evo.strategies.pytree import Static, pytree

_FEWEST_STEPS, _STEPS_PER_PARAMETER, _MOST_STEPS = 1500, 14, 6000
_BUDGET, _MOST_NUMBERS = 2e10, 2**28
_LARGEST_LOGIT = 20.0


class Scales(NamedTuple):
    mutation: float
    """The standard deviation of the noise at first. It shrinks to a fifth of that."""
    learning_rate: float


_OF_LOGITS, _OF_WEIGHTS = Scales(0.15, 0.07), Scales(0.01, 0.01)


@dataclass(frozen=True)
class Options(protocol.Options):
    population: int = 0
    mutation: float | None = None


class RoleState(NamedTuple):
    parent: Array  # (m,): a table's logits, or a function's parameters end to end
    optimizer: Any
    last: Generation


@pytree
class Evolution(Learner):
    payoffs: FinitePayoffs
    families: Static[tuple[Family, ...]]
    pairs: Static[int]
    mutation: float
    steps: int
    stride: int
    devices: Static[Mesh | None] = None
    name: ClassVar[str] = "evolution"
    options_type: ClassVar[type[Options]] = Options
    tolerance: ClassVar[float] = 2e-3
    population_size: ClassVar[int] = 64
    uses_family: ClassVar[bool] = True
    needs_best_responses: ClassVar[bool] = True
    generational: ClassVar[bool] = True
    most_recorded: ClassVar[int] = 16

    @classmethod
    def suits(cls, task: Task, given: Container[str]) -> bool:
        """Whether the family is large, and no option of the genetic algorithm was `given`."""
        if "selection" in given or "crossover" in given:
            return False
        family = task.families[0]
        is_tree = isinstance(task.payoffs, FinitePayoffs)
        is_sampled = task.payoffs.noisy
        is_large = family.name == Table.name and (is_tree or is_sampled)
        return is_large or family.is_network or (family.free_form and is_tree)

    @classmethod
    def settled(cls, task: Task, options: Options) -> Options:
        population = options.population or cls.population_size
        breeding.check_population(population)
        payoffs = finite(task.payoffs)
        numbers = payoffs.terms + sum(_size(family) for family in task.families)
        if (most := _MOST_NUMBERS // numbers // len(task.keys)) < population:
            raise InputError(
                f"population {population:,} with {len(task.keys)} seeds needs too much memory in "
                f"this game: use at most {most:,}, fewer seeds, or method regret"
            )
        mutation = options.mutation
        return Options(
            options.steps or cls._default_steps(task, population),
            population,
            _scales(task.families[0]).mutation if mutation is None else mutation,
        )

    @classmethod
    def _default_steps(cls, task: Task, population: int) -> int:
        """Returns more generations for more parameters, as far as their cost allows."""
        roles = list(zip(task.families, finite(task.payoffs).sets, strict=False))
        parameters = max(_size(family) or len(sets) for family, sets in roles)
        member = task.payoffs.cost / 4 + sum(8 * len(x) + f.cost + 8 * _size(f) for f, x in roles)
        wanted = min(_FEWEST_STEPS + _STEPS_PER_PARAMETER * parameters, _MOST_STEPS)
        return affordable(wanted, _BUDGET, population * member)

    @classmethod
    def build(cls, task: Task, options: Options) -> Self:
        pairs, stride = options.population // 2, cls._default_steps(task, options.population) // 64
        is_large = len(task.keys) == 1 and options.population >= breeding.WORTH_SHARING
        mesh, mutation = mesh_for(pairs) if is_large else None, options.mutation or 0.0
        return cls(
            finite(task.payoffs), task.families, pairs, mutation, options.steps, stride, mesh
        )

    @property
    def mesh(self) -> Mesh | None:
        return self.devices

    @property
    def wanders(self) -> bool:
        return True

    def init(self, start: Start | None, key: Array) -> tuple[RoleState, ...]:
        rng = np.random.default_rng(key)

        def role(index: int, family: Family) -> RoleState:
            params = start[index] if start else family.init(rng)
            if family.free_form:
                parent = np.concatenate([np.ravel(x) for x in jax.tree.leaves(params)])
            else:
                table = Curve.table(family.layout, params)
                parent = np.log(self.payoffs.sets[index].behaviour(table) + 1e-3)
            optimizer = jax.device_get(optax.scale_by_adam().init(parent))
            return RoleState(parent, optimizer, Generation(*np.zeros(3)))

        return tuple(role(index, family) for index, family in enumerate(self.families))

    def step(self, state: tuple[RoleState, ...], tick: Tick) -> tuple[RoleState, ...]:
        keys = jax.random.split(jax.random.fold_in(tick.key, tick.step), len(state))
        parents = [self._behaviours(role, x.parent[:, None]) for role, x in enumerate(state)]
        progress = tick.step / self.steps
        return tuple(
            self._next(role, own, parents, keys[role], progress) for role, own in enumerate(state)
        )

    def _next(
        self, role: int, own: RoleState, parents: list[Array], key: Array, progress: Array
    ) -> RoleState:
        """Returns one role's state after a generation, `progress` of the way through the run."""
        scales, spread = _scales(self.families[role]), self.mutation * 0.2**progress
        noise = jax.random.normal(key, (self.pairs, len(own.parent)), "float32")

        def fitness(noise: Array, learner: Evolution, parent: Array, *given: Any) -> Array:
            (parents, spread, weight), payoffs = given, learner.payoffs
            members = parent[:, None] + spread * jnp.concatenate([noise, -noise]).T
            ours = learner._behaviours(role, members)
            seated = payoffs.game.seated(swapped(parents, role, ours))
            gap = payoffs.exploitability(seated, relative=True)
            return (weight * payoffs.barrier(ours, role) - gap).reshape(2, -1).T

        given = (parents, spread, barrier_weight(progress))
        found = shared_out(self.devices, fitness, noise, self, own.parent, *given)
        lead = found[:, 0] - found[:, 1]
        uphill = ratio(lead, 2 * self.pairs * jnp.sqrt((lead**2).mean())) @ noise
        move, optimizer = optax.scale_by_adam().update(uphill, own.optimizer)
        rate = scales.learning_rate * (0.02 + 0.49 * (1 + jnp.cos(jnp.pi * progress)))
        last = Generation(found.max(), found.mean(), spread)
        return RoleState(own.parent + rate * move, optimizer, last)

    def _behaviours(self, role: int, members: Array) -> Array:
        """Returns the behaviour vectors (n, P) of members with the parameters (m, P)."""
        sets, family = self.payoffs.sets[role], self.families[role]
        if not family.free_form:
            return sets.normalised(jnp.exp(members.clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)))

        def behaviour(flat: Array) -> Array:
            return sets.behaviour(traced(family.apply(_params(family, flat))))

        return jax.vmap(behaviour, 1, 1)(members)

    def strategies(self, state: tuple[RoleState, ...]) -> Strategies:
        def strategy(role: int, family: Family) -> Any:
            parent, sets = state[role].parent, self.payoffs.sets[role]
            if family.free_form:
                return family.apply(jax.device_get(_params(family, parent)))
            weights = np.exp(parent.clip(-_LARGEST_LOGIT, _LARGEST_LOGIT))
            return family.project(sets.strategy(sets.normalised(weights)))

        return tuple(strategy(role, family) for role, family in enumerate(self.families))

    def residual(self, state: tuple[RoleState, ...]) -> None:
        return None

    def generations(self, state: tuple[RoleState, ...]) -> tuple[Generation, ...]:
        size = np.mean(self.payoffs.game.units.sizes)
        return tuple(Generation(size * x.last.best, size * x.last.mean, x.last[2]) for x in state)


def _scales(family: Family) -> Scales:
    return _OF_WEIGHTS if family.is_network else _OF_LOGITS


def _size(family: Family) -> int:
    """Returns the number of a function's parameters, or 0 for a table."""
    example = family.example if isinstance(family, Functions) else ()
    return sum(map(np.size, jax.tree.leaves(example)))


def _params(family: Family, flat: Array) -> Params:
    """Returns the legal parameters of a family of functions that are nearest to `flat` (m,)."""
    assert isinstance(family, Functions)
    return family.constrain(ravel_pytree(family.example)[1](flat))
