"""A genetic algorithm: round robin, selection, crossover and a shrinking mutation.

Fitness is the mean payoff against the other seats' populations. Between two seats with opposed
interests that would circle, so there it is the worst payoff against the opposing population and
its recent champions. Nothing but the games' results moves the population.

On sampled payoffs the worst result is mostly bad luck. There each generation meets one profile
drawn from the populations, and the answer is the parents' mean over time.
"""

from typing import ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from evo.learners.protocol import Learner, Population, Strategies, Task, Tick, affordable
from evo.payoffs.sources import Payoffs
from evo.payoffs.tables import table
from evo.rules.protocol import Game
from strategies.arrays import Array, pick
from strategies.curve import Curve, batch
from strategies.errors import InputError
from strategies.families import Family
from strategies.pytree import Static, pytree

_CHAMPIONS = 32
_OPPONENTS = 8
"""Opposing profiles drawn from the populations each generation, with three seats or more."""
_FIRST_MUTATION, _LAST_MUTATION, _LAST_SAMPLED_MUTATION = 0.2, 1e-9, 0.0015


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
    deals: ClassVar[int] = 2**18
    uses_family: ClassVar[bool] = True

    @classmethod
    def check(cls, game: Game, population: int | None) -> None:
        if population is not None and population < 4:
            raise InputError(f"population {population} is too small to breed: use 4 or more")

    @classmethod
    def create(cls, task: Task) -> Self:
        size = task.population or cls.population_size
        cost = task.payoffs.cost * (task.replicas if task.payoffs.noisy else size / 2)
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
        keys = jax.random.split(jax.random.fold_in(tick.key, tick.step), (len(state), 3))
        last = _LAST_SAMPLED_MUTATION if self.payoffs.noisy else _LAST_MUTATION
        progress = jnp.minimum(tick.step / self.steps * (3 if self.payoffs.noisy else 1), 1)
        mutation = self.mutation ** (1 - progress) * min(last, self.mutation) ** progress
        overshoot = 0.0 if self.payoffs.noisy else 0.5  # weak selection could not rein it in
        roles = []
        for index, (family, role) in enumerate(zip(self.families, state, strict=True)):
            fitness = self._fitness(index, state, keys[index, 0], tick)
            parents = role.population[jnp.argsort(-fitness)[: self.size // 4]]
            children = _cross(parents, self.size - len(parents), overshoot, keys[index, 1])
            children += _mutations(children.shape, mutation, keys[index, 2])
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
            build = self.families[role].build
            return jax.vmap(lambda own: build(own, state[role].like))(parameters)

        def drawn(other: int, shape: tuple[int, ...]) -> Curve:
            role, choice = other % len(state), jax.random.fold_in(key, other)
            chosen = jax.random.randint(choice, shape, 0, self.size)
            return pick(members(role, state[role].population), chosen)

        def met(other: int) -> Curve:
            if len(game.seats) > 2:
                return drawn(other, (_OPPONENTS,))
            _, population, champions, _ = state[role := other % len(state)]
            return members(
                role, jnp.concatenate([population, champions]) if game.duel else population
            )

        entrants = members(seat, state[seat].population)
        if self.payoffs.noisy:  # the games are tallied by card once, and serve every member
            rivals = tuple(drawn(s, ()) for s in range(len(game.seats)))
            worth = self.payoffs.assess(rivals, seat, tick.draw).actions
            return jax.vmap(lambda member: member.score(worth).sum())(entrants)
        opponents = [None if s == seat else met(s) for s in range(len(game.seats))]
        results = table(self.payoffs, seat, entrants, opponents)
        return results.min(axis=1) if game.duel else results.mean(axis=1)

    def strategies(self, state: tuple[Role, ...]) -> Strategies:
        return tuple(f.build(r.answer, r.like) for f, r in zip(self.families, state, strict=True))

    def populations(self, state: tuple[Role, ...]) -> tuple[Population, ...]:
        def population(family: Family, role: Role) -> Population:
            members = batch([family.build(x, role.like) for x in role.population])
            return Population.of(members, np.ones(self.size))

        return tuple(map(population, self.families, state))


def _cross(parents: Array, count: int, overshoot: float, key: Array) -> Array:
    """`count` children, each a blend of two parents that may `overshoot` either."""
    pair_key, blend_key = jax.random.split(key)
    mothers, fathers = parents[jax.random.randint(pair_key, (2, count), 0, len(parents))]
    blend = jax.random.uniform(blend_key, mothers.shape, "float64", -overshoot, 1 + overshoot)
    return mothers + blend * (fathers - mothers)


def _mutations(shape: tuple[int, ...], size: Array, key: Array) -> Array:
    """Gaussian noise on boundaries (children, D, K), or on tables (children, D, C, A).

    Most of a good table is sure of its action, and noise on every card would only spoil that.
    So a table's mutation moves one run of cards, by anything from `size` up to all the way.
    """
    noise_key, place_key = jax.random.split(key)
    if len(shape) == 3 or shape[2] == 1:
        return size * jax.random.normal(noise_key, shape, "float64")
    children, decisions, cards, actions = shape
    which, where, length, scale = jax.random.uniform(place_key, (4, children, 1, 1), "float64")
    chosen = (jnp.floor(which * decisions) == np.arange(decisions)[:, None]) & (
        jnp.abs(np.arange(cards) + 0.5 - where * cards) <= cards ** (length**2) / 2
    )
    push = 2 * jax.random.normal(noise_key, (children, 1, 1, actions), "float64")
    return (chosen * size ** (scale**2))[..., None] * push
