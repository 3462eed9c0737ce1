"""Populations whose individuals carry traits. The state is each population's, as (S, N, d)."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from evo.core import chance
from evo.dynamics import fixation
from evo.dynamics.meta_game import head_counts, rows
from evo.dynamics.on_graphs import OnGraph
from evo.dynamics.process import Process, Turn, below, happens
from evo.dynamics.trait_games import Played, TraitGame, levels_of
from evo.strategies.arrays import Array
from evo.strategies.pytree import Static, pytree
from evo.strategies.traits import Cube, Traits

_NOISE = 32
"""The first `part` of a turn's words that mutations take."""


def _shares(space: Traits, traits: Array) -> Array:
    return head_counts(space.kind_of(traits), len(space.kinds)).astype(float) / traits.shape[1]


@pytree
class WithTraits(Process):
    game: TraitGame
    spaces: Static[tuple[Traits, ...]]
    intensity: float
    size: float | None
    """The standard deviation of a mutation in each trait, or None if a mutant is drawn afresh."""
    cooperation: Played | None

    def start(self, origins: list[Array], rng: np.random.Generator) -> list[Array]:
        return [own.astype("float32") for own in origins]

    def observe(self, state: Sequence[Array], turn: Turn) -> Array:
        rates = [
            self.cooperation.mean(role, state) for role in range(len(state)) if self.cooperation
        ]
        return jnp.column_stack([*map(_shares, self.spaces, state), *rates])

    def traits(self, state: Sequence[Array]) -> list[Array]:
        return list(state)

    def mutants(self, role: int, traits: Array, words: Array, turn: Turn) -> Array:
        """Returns a mutant of each of the `traits` (S, N, d). A lone trait uses the `words` (S, N)."""
        space, (_, individuals, count) = self.spaces[role], traits.shape
        if count > 1:
            (words,) = turn.words(individuals * count, 1, _NOISE + role, by_seed=True)
        uniform = chance.unit(words).reshape(traits.shape)
        if self.size is None:
            assert isinstance(space, Cube)
            return space.spread(uniform)
        jumps = jnp.asarray(self.size, "float32") * jax.scipy.special.ndtri(uniform)
        return space.constrain(traits + jumps)


@pytree
class Generations(WithTraits):
    """Everyone is updated at once. If `compares`, each copies a random other by the Fermi rule.
    Otherwise each is the child of a parent who is drawn in proportion to fitness."""

    individuals: Static[int]
    mutation: float
    compares: Static[bool]

    def step(self, state: Sequence[Array], turn: Turn) -> list[Array]:
        return [self._children(role, state, turn) for role in range(len(state))]

    def cost(self, seeds: int) -> float:
        traits = sum(len(space.names) for space in self.spaces)
        choosing = (4 if self.compares else 40) * len(self.spaces)
        each = self.individuals * (choosing + 4 * traits)
        return 2e4 + seeds * (each + len(self.spaces) * self.game.cost(self.individuals))

    def _children(self, role: int, state: Sequence[Array], turn: Turn) -> Array:
        payoffs = self.game.fitness(role, state, turn)
        payoffs = (self.intensity * (payoffs - payoffs.max(axis=1, keepdims=True))).astype(
            "float32"
        )
        whom, copies, mutates, how = turn.words(self.individuals, 4, role, by_seed=True)
        selves = jnp.arange(self.individuals, dtype="int32")
        if self.compares:
            models = below(whom, self.individuals - 1)
            models += models >= selves
            lead = jax.vmap(rows)(payoffs, models) - payoffs
            parents = jnp.where(chance.unit(copies) < jax.nn.sigmoid(lead), models, selves)
        else:
            running = jnp.cumsum(jnp.exp(payoffs).astype(float), axis=1)
            parents = jax.vmap(jnp.searchsorted)(running, (whom + 0.5) * 2.0**-32 * running[:, -1:])
        traits = jax.vmap(rows)(state[role], parents)
        mutants = self.mutants(role, traits, how, turn)
        return jnp.where(happens(mutates, self.mutation)[..., None], mutants, traits)


@pytree
class Substitutions(WithTraits):
    """Rare mutations (Imhof and Nowak, 2010). Each population is uniform, so one individual stands
    for it. In a step it meets one mutant, which takes over with its fixation probability."""

    summed_weights: Array
    """As `fixation.log_fixation` takes them."""

    def step(self, state: Sequence[Array], turn: Turn) -> list[Array]:
        residents = list(state)
        for role, own in enumerate(state):
            how, fixes = turn.words(1, 2, role, by_seed=True)
            mutant = self.mutants(role, own, how, turn)
            contests = self.game.contest(role, residents, mutant, turn).astype(float)
            chances = jnp.exp(fixation.log_fixation(contests, self.summed_weights))
            residents[role] = jnp.where(happens(fixes, chances[:, None])[..., None], mutant, own)
        return residents

    def cost(self, seeds: int) -> float:
        each = self.game.cost(2) * self.game.group + 2 * len(self.summed_weights)
        return len(self.spaces) * (1e4 + seeds * each)


@pytree
class TraitOnGraph(Process):
    """A lone trait on a graph, as the evenly spaced levels that are the `inner` strategies."""

    inner: OnGraph
    space: Static[Traits]

    def start(self, origins: list[Array], rng: np.random.Generator) -> Array:
        return levels_of(origins[0], len(self.inner.table))

    def step(self, state: Array, turn: Turn) -> Array:
        return self.inner.step(state, turn)

    def observe(self, state: Array, turn: Turn) -> Array:
        return _shares(self.space, *self.traits(state))

    def cost(self, seeds: int) -> float:
        return self.inner.cost(seeds)

    def traits(self, state: Array) -> list[Array]:
        return [state[..., None].astype("float32") / (len(self.inner.table) - 1)]

    def picture(self, state: Array) -> Array | None:
        cells = self.inner.picture(state)
        return None if cells is None else cells * 255 // (len(self.inner.table) - 1)
