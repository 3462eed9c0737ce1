"""A genetic algorithm: round robin, selection, crossover and a shrinking mutation.

Fitness is the mean payoff against the other seats' populations. Between two seats with opposed
interests that would circle, so there it is the worst payoff against the opposing population and
its recent champions. Nothing but the tournament's results moves the population.
"""

from typing import ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from evo.games.protocol import Game
from evo.learners.protocol import Crowd, Learner, Strategies, Task, Tick, affordable
from evo.payoffs.sources import Payoffs
from evo.tournament.tables import table
from strategies.arrays import Array, pick
from strategies.curve import Curve, batch
from strategies.errors import InputError
from strategies.families import Family
from strategies.pytree import Static, pytree

_CHAMPIONS = 32
_LINEUPS = 8
"""Opposing line-ups drawn from the populations each generation, with three seats or more."""
_FIRST_MUTATION, _LAST_MUTATION, _LAST_SAMPLED_MUTATION = 0.2, 1e-9, 0.004


class Role(NamedTuple):
    like: Curve
    """A member, for whatever the family's parameters leave fixed."""
    population: Array  # (P, ...)
    champions: Array  # (32, ...), the latest first
    answer: Array


@pytree
class Evolution(Learner):
    payoffs: Payoffs
    families: Static[tuple[Family, ...]]
    size: Static[int]
    mutation: Static[float]
    steps: Static[int]
    stride: Static[int]
    name: ClassVar[str] = "evolution"
    tolerance: ClassVar[float] = 1e-6
    population_size: ClassVar[int] = 64
    deals: ClassVar[int] = 2**15
    uses_family: ClassVar[bool] = True

    @classmethod
    def check(cls, game: Game, population: int | None) -> None:
        if population is not None and population < 4:
            raise InputError(f"population {population} is too small to breed: use 4 or more")

    @classmethod
    def create(cls, task: Task) -> Self:
        size = task.population or cls.population_size
        cost = task.payoffs.cost * size * (len(task.keys) / 8 if task.payoffs.noisy else 0.5)
        steps = affordable(400, 3e10, cost)
        mutation = _FIRST_MUTATION if task.mutation is None else task.mutation
        return cls(
            task.payoffs, task.families, size, mutation, task.steps or steps, max(1, steps // 64)
        )

    def init(self, start: Strategies | None, key: Array) -> tuple[Role, ...]:
        rng = np.random.default_rng(key)

        def role(family: Family, seed: Curve | None) -> Role:
            members = [seed or family.random(rng) for _ in range(self.size)]
            population = np.stack([family.parameters(member) for member in members])
            champions = population[np.arange(_CHAMPIONS) % self.size]
            return Role(members[0], population, champions, population[0])

        return tuple(map(role, self.families, start or [None] * len(self.families)))

    def step(self, state: tuple[Role, ...], tick: Tick) -> tuple[Role, ...]:
        keys = jax.random.split(jax.random.fold_in(tick.key, tick.step), (len(state), 2))
        last = _LAST_SAMPLED_MUTATION if self.payoffs.noisy else _LAST_MUTATION
        progress = jnp.minimum(tick.step / self.steps * (3 if self.payoffs.noisy else 1), 1)
        mutation = self.mutation ** (1 - progress) * min(last, self.mutation) ** progress
        roles = []
        for index, (family, role) in enumerate(zip(self.families, state, strict=True)):
            fitness = self._fitness(index, state, keys[index, 0], tick)
            parents = role.population[jnp.argsort(-fitness)[: self.size // 4]]
            children = _breed(parents, self.size - len(parents), mutation, keys[index, 1])
            if self.payoffs.noisy:  # one generation's winner is mostly luck
                averaged = jnp.maximum(tick.step + 1 - self.steps // 3, 1)
                answer = role.answer + (parents.mean(axis=0) - role.answer) / averaged
            else:
                answer = parents[0]
            population = jnp.concatenate([parents, jax.vmap(family.clip)(children)])
            champions = jnp.concatenate([parents[:1], role.champions[:-1]])
            roles.append(Role(role.like, population, champions, answer))
        return tuple(roles)

    def _fitness(self, seat: int, state: tuple[Role, ...], key: Array, tick: Tick) -> Array:
        game = self.payoffs.game

        def members(role: int, parameters: Array) -> Curve:
            return jax.vmap(self.families[role].build, (0, None))(parameters, state[role].like)

        def opponents(other: int) -> Curve:
            role = other % len(state)
            _, population, champions, _ = state[role]
            if game.duel:
                return members(role, jnp.concatenate([population, champions]))
            if len(game.seats) == 2:
                return members(role, population)
            drawn = jax.random.randint(jax.random.fold_in(key, other), (_LINEUPS,), 0, self.size)
            return pick(members(role, population), drawn)  # type: ignore[no-any-return]

        lineups = [None if s == seat else opponents(s) for s in range(len(game.seats))]
        results = table(
            self.payoffs, seat, members(seat, state[seat].population), lineups, tick.draw
        )
        return results.min(axis=1) if game.duel else results.mean(axis=1)

    def strategies(self, state: tuple[Role, ...]) -> Strategies:
        return tuple(f.build(r.answer, r.like) for f, r in zip(self.families, state, strict=True))

    def crowds(self, state: tuple[Role, ...]) -> tuple[Crowd, ...]:
        def crowd(family: Family, role: Role) -> Crowd:
            members = batch([family.build(x, role.like) for x in role.population])
            return Crowd.of(members, np.ones(self.size))

        return tuple(map(crowd, self.families, state))


def _breed(parents: Array, count: int, mutation: Array, key: Array) -> Array:
    """`count` children: a blend of two parents that may overshoot either, plus Gaussian noise."""
    pair_key, blend_key, noise_key = jax.random.split(key, 3)
    mothers, fathers = parents[jax.random.randint(pair_key, (2, count), 0, len(parents))]
    blend = jax.random.uniform(blend_key, mothers.shape, "float64", -0.5, 1.5)
    noise = jax.random.normal(noise_key, mothers.shape, "float64")
    return mothers + blend * (fathers - mothers) + mutation * noise
