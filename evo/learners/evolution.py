"""A genetic algorithm: round robin, selection, crossover and a shrinking mutation.

Fitness is the mean payoff against the other seats' populations. Between two seats with opposed
interests that would circle, so there it is the worst payoff against the opposing population and
its recent champions. Nothing but the games' results moves the population.

On sampled payoffs the worst result is mostly noise. There each generation plays one profile
drawn from the populations, and the answer is the parents' mean over time.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh

from evo.core.payoffs import Payoffs
from evo.jax_utils.compiling import compiled, mesh_for, shared_out, width
from evo.learners import breeding, protocol
from evo.learners.protocol import (
    Generation,
    Learner,
    Population,
    Start,
    Strategies,
    Task,
    Tick,
    affordable,
)
from evo.strategies.arrays import Array, pick, stack_trees
from evo.strategies.curve import Curve
from evo.strategies.families import Family
from evo.strategies.parametric import Params, Strategy, sketched, traced
from evo.strategies.pytree import Static, combine, partition, pytree

_CHAMPIONS, _GPU_FACTOR = 32, 4
_MOST_DECISIONS = 16
_OPPONENTS = 8
"""Opposing profiles drawn from the populations each generation, with three seats or more."""
_LAST_MUTATION, _LAST_FREE_MUTATION = 1e-9, 1e-4


@dataclass(frozen=True)
class Options(protocol.Options):
    population: int = 0
    mutation: float = 0.2
    """The size of a mutation in the first generation."""
    selection: str = "truncation"
    crossover: str = "blend"


class RoleState(NamedTuple):
    fixed: Params
    """The parameters that are not learned, which all members share."""
    population: Params  # (P, ...)
    champions: Params  # (32, ...), the latest first
    answer: Params
    last: Generation
    """The statistics of the generation that was played last."""
    positions: Array  # (P,): its members, as in `Population`


@pytree
class Evolution(Learner):
    payoffs: Payoffs
    families: Static[tuple[Family, ...]]
    options: Static[Options]
    """The options, except the numbers below, which can change without recompiling."""
    mutation: float
    steps: int
    stride: int
    devices: Static[Mesh | None] = None
    name: ClassVar[str] = "evolution"
    options_type: ClassVar[type[Options]] = Options
    state_format: ClassVar[int] = 2
    tolerance: ClassVar[float] = 1e-6
    population_size: ClassVar[int] = 64
    deals: ClassVar[int] = 2**18
    uses_family: ClassVar[bool] = True
    generational: ClassVar[bool] = True

    @classmethod
    def settled(cls, task: Task, options: Options) -> Options:
        wide = width() > 1 and not task.payoffs.noisy and len(task.keys) <= _GPU_FACTOR
        usual = cls.population_size * (_GPU_FACTOR if wide else 1)
        options = replace(options, population=options.population or usual)
        breeding.check_population(options.population)
        return replace(options, steps=options.steps or cls._default_steps(task, options))

    @classmethod
    def caution(cls, task: Task) -> str | None:
        is_large = sum(len(me.decisions) for me in task.game.seats) > _MOST_DECISIONS
        if not (is_large and task.final) or task.families[0].moves_edges:
            return None
        return (
            "A genetic algorithm makes little headway on so many decisions. For an equilibrium use "
            "--method regret, or leave out any --selection, --crossover and --payoffs."
        )

    @classmethod
    def _default_steps(cls, task: Task, options: Options) -> int:
        cost = task.payoffs.cost * (task.replicas if task.payoffs.noisy else options.population / 2)
        return affordable(400, 3e10 * width(), cost)

    @classmethod
    def build(cls, task: Task, options: Options) -> Self:
        stride = max(1, cls._default_steps(task, options) // 64)
        fixed = replace(options, mutation=0.0, steps=0)
        large = len(task.keys) == 1 and options.population >= breeding.WORTH_SHARING
        mesh = mesh_for(options.population) if large else None
        return cls(
            task.payoffs, task.families, fixed, options.mutation, options.steps, stride, mesh
        )

    @property
    def mesh(self) -> Mesh | None:
        return self.devices

    @property
    def wanders(self) -> bool:
        return self.families[0].free_form and not self.payoffs.noisy

    def init(self, start: Start | None, key: Array) -> tuple[RoleState, ...]:
        rng, size = np.random.default_rng(key), self.options.population

        def role(index: int, family: Family) -> RoleState:
            members = [start[index] if start else family.init(rng) for _ in range(size)]
            first, fixed = partition(members[0])
            population = stack_trees([partition(member)[0] for member in members])
            champions = pick(population, np.arange(_CHAMPIONS) % size)
            return RoleState(
                fixed, population, champions, first, Generation(*np.zeros(3)), np.zeros(size)
            )

        return tuple(role(index, family) for index, family in enumerate(self.families))

    def step(self, state: tuple[RoleState, ...], tick: Tick) -> tuple[RoleState, ...]:
        keys = jax.random.split(jax.random.fold_in(tick.key, tick.step), (len(state), 3))
        return tuple(self._next(role, state, keys[role], tick) for role in range(len(state)))

    def _next(self, index: int, state: tuple[RoleState, ...], keys: Array, tick: Tick) -> RoleState:
        """Returns one role's state in the next generation."""
        role, fitness = state[index], self._fitness(index, state, keys[0], tick)
        parents = pick(role.population, self._select(keys[0], fitness))
        children = self._breed(self.families[index], role, parents, keys[1:], tick)
        sound = jnp.isfinite(fitness).all()  # if not, the member at fault is kept, to be named
        members = self._members(index, role.population, role.fixed)
        return RoleState(
            role.fixed,
            jax.tree.map(partial(jnp.where, sound), _joined(parents, children), role.population),
            _joined(pick(parents, slice(1)), pick(role.champions, slice(-1))),
            self._answer(role.answer, parents, tick.step),
            Generation(fitness.max(), fitness.mean(), _diversity(role.population)),
            Population.places(jax.vmap(traced)(members)),
        )

    def _answer(self, before: Params, parents: Params, step: Array) -> Params:
        """Returns the fittest parent, or on noisy payoffs the parents' mean over time."""
        if not self.payoffs.noisy:
            return pick(parents, 0)
        # Free-form parameters can be averaged only once they have come close together.
        settled = self.steps * 2 // 3 if self.families[0].free_form else self.steps // 3
        count = jnp.maximum(step + 1 - settled, 1)
        return jax.tree.map(
            lambda old, new: old + (new.mean(axis=0) - old) / count, before, parents
        )

    def _select(self, key: Array, fitness: Array) -> Array:
        """Returns the indices of the parents: a quarter of the population, the fittest first."""
        select = breeding.SELECTIONS[self.options.selection]
        chosen = select(
            jax.random.fold_in(key, len(self.payoffs.game.seats)), fitness, len(fitness) // 4
        )
        return chosen.at[0].set(fitness.argmax())

    def _breed(
        self, family: Family, role: RoleState, parents: Params, keys: Array, tick: Tick
    ) -> Params:
        """Returns enough children to bring the parents back up to a whole population."""
        cross, mutate = breeding.CROSSOVERS[self.options.crossover], breeding.mutation_for(family)
        overshoot = 0.0 if self.payoffs.noisy else 0.5  # weak selection could not rein it in
        size, (pair_key, cross_key) = self.options.population, jax.random.split(keys[0])
        pairs = jax.random.randint(pair_key, (2, size - size // 4), 0, size // 4)
        leaves, shape = jax.tree.flatten(parents)

        def children(index: int, leaf: Array) -> Array:
            own = [jax.random.fold_in(key, index) if index else key for key in (cross_key, keys[1])]
            crossed = cross(own[0], leaf[pairs[0]], leaf[pairs[1]], overshoot)
            return mutate(own[1], crossed, self._mutation(tick.step))

        bred = jax.tree.unflatten(
            shape, [children(index, leaf) for index, leaf in enumerate(leaves)]
        )
        return jax.vmap(lambda own: partition(family.constrain(combine(own, role.fixed)))[0])(bred)

    def _mutation(self, step: Array) -> Array:
        """Returns the mutation size at `step`, which shrinks geometrically."""
        first, noisy = self.mutation, self.payoffs.noisy
        last = _LAST_FREE_MUTATION if self.families[0].free_form else _LAST_MUTATION
        end = jnp.minimum(self.payoffs.finest if noisy else last, first)
        progress = jnp.minimum(step / self.steps * (3 if noisy else 1), 1)
        return first ** (1 - progress) * end**progress

    def _members(self, role: int, population: Params, fixed: Params) -> Strategy:
        return jax.vmap(lambda own: self.families[role].apply(combine(own, fixed)))(population)

    def _fitness(self, seat: int, state: tuple[RoleState, ...], key: Array, tick: Tick) -> Array:
        payoffs, game = self.payoffs, self.payoffs.game

        def members(role: int, population: Params) -> Strategy:
            found = self._members(role, population, state[role].fixed)
            return jax.vmap(payoffs.as_curve)(found) if payoffs.cell_for_cell(role) else found

        def drawn(other: int, shape: tuple[int, ...]) -> Strategy:
            role, choice = other % len(state), jax.random.fold_in(key, other)
            chosen = jax.random.randint(choice, shape, 0, self.options.population)
            return pick(members(role, state[role].population), chosen)

        def met(other: int) -> Strategy:
            if len(game.seats) > 2:
                return drawn(other, (_OPPONENTS,))
            own = state[role := other % len(state)]
            return members(
                role,
                _joined(own.population, own.champions) if game.units.opposed else own.population,
            )

        entrants = members(seat, state[seat].population)
        if payoffs.noisy:
            rivals = tuple(payoffs.as_curve(drawn(s, ())) for s in range(len(game.seats)))
            rows = jax.vmap(payoffs.as_curve)(entrants)
            return payoffs.scores(seat, rows, rivals, tick.draw)
        opponents = [None if s == seat else met(s) for s in range(len(game.seats))]

        def fitness(own: Strategy, payoffs: Payoffs, opponents: list[Strategy | None]) -> Array:
            results = payoffs.table(seat, own, opponents)
            return results.min(axis=1) if game.units.opposed else results.mean(axis=1)

        return shared_out(self.devices, fitness, entrants, payoffs, opponents)

    def strategies(self, state: tuple[RoleState, ...]) -> Strategies:
        for family, role in zip(self.families, state, strict=True):
            for index in range(0 if np.isfinite(role.last.mean) else self.options.population):
                sketched(family.apply(combine(pick(role.population, index), role.fixed)))
        each = zip(self.families, state, strict=True)
        return tuple(family.apply(combine(role.answer, role.fixed)) for family, role in each)

    def populations(self, state: tuple[RoleState, ...]) -> tuple[Population, ...]:
        shares = np.full(self.options.population, 1 / self.options.population)
        return tuple(Population(role.positions, shares) for role in state)

    def mixtures(self, state: tuple[RoleState, ...]) -> tuple[tuple[Curve, Array], ...]:
        shares = np.full(self.options.population, 1 / self.options.population)
        return tuple((curves, shares) for curves in jax.device_get(Evolution._curves(self, state)))

    @compiled()
    def _curves(self, state: tuple[RoleState, ...]) -> list[Curve]:
        each = (self._members(role, x.population, x.fixed) for role, x in enumerate(state))
        return list(map(jax.vmap(traced), each))

    def generations(self, state: tuple[RoleState, ...]) -> tuple[Generation, ...]:
        each = zip((role.last for role in state), self.payoffs.game.units.offsets, strict=False)
        return tuple(
            Generation(x.best + offset, x.mean + offset, x.diversity) for x, offset in each
        )


def _joined(first: Params, second: Params) -> Params:
    return jax.tree.map(lambda *leaves: jnp.concatenate(leaves), first, second)


def _diversity(population: Params) -> Array:
    """Returns the root mean square of the members' distances from their mean, per parameter."""
    variances = [leaf.var(axis=0).ravel() for leaf in jax.tree.leaves(population)]
    return jnp.sqrt(jnp.concatenate([*variances]).mean()) if variances[0].size else jnp.zeros(())
