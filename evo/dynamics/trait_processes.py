"""Populations whose individuals carry traits. The state is each population's, as (S, N, d)."""

from abc import abstractmethod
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

_WAVES = 8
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
        means = [own.mean(axis=1) for own in state]
        return jnp.column_stack([*map(_shares, self.spaces, state), *rates, *means])

    def traits(self, state: Sequence[Array]) -> list[Array]:
        return list(state)

    def mutants(self, role: int, traits: Array, words: Array, turn: Turn) -> Array:
        """Returns a mutant of each of the `traits` (S, N, d). A lone one uses `words` (S, N)."""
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
    """Everyone is updated once in a generation, and then mutates with chance `mutation`."""

    individuals: Static[int]
    mutation: float

    @abstractmethod
    def selected(self, state: list[Array], words: list[list[Array]], turn: Turn) -> list[Array]:
        """Returns the traits after selection, given two random words (S, N) for each population."""

    def step(self, state: Sequence[Array], turn: Turn) -> list[Array]:
        words = [turn.words(self.individuals, 4, role, by_seed=True) for role in range(len(state))]
        children = self.selected(list(state), [own[:2] for own in words], turn)

        def mutated(role: int) -> Array:
            (*_, whether, how), traits = words[role], children[role]
            mutants = self.mutants(role, traits, how, turn)
            return jnp.where(happens(whether, self.mutation)[..., None], mutants, traits)

        return [mutated(role) for role in range(len(state))]

    def exponents(self, role: int, state: list[Array], whose: Array, turn: Turn) -> Array:
        """Returns the payoffs (S, M) of the individuals numbered `whose`, times the intensity."""
        payoffs = self.game.fitness(role, state, whose, turn)
        return (self.intensity * (payoffs - payoffs[:, :1])).astype("float32")

    def cost(self, seeds: int) -> float:
        return seeds * self.individuals * sum(4 + 4 * len(space.names) for space in self.spaces)


@pytree
class Comparisons(Generations):
    """Each individual compares itself with a random other, and copies it by the Fermi rule.

    They do so in eight waves. If all did at once, strong selection would overshoot and oscillate.
    """

    def selected(self, state: list[Array], words: list[list[Array]], turn: Turn) -> list[Array]:
        size = self.individuals
        count = -(-size // _WAVES)

        def wave(number: Array, state: list[Array]) -> list[Array]:
            first, later = jnp.minimum(number * count, size - count).astype("int32"), list(state)
            for role, traits in enumerate(state):
                whom, coin = (jax.lax.dynamic_slice_in_dim(x, first, count, 1) for x in words[role])
                selves = jnp.broadcast_to(first + jnp.arange(count, dtype="int32"), whom.shape)
                models = below(whom, size - 1)
                models += models >= selves
                payoffs = self.exponents(role, state, jnp.hstack([selves, models]), turn)
                copies = chance.unit(coin) < jax.nn.sigmoid(payoffs[:, count:] - payoffs[:, :count])
                copies &= selves >= number * count  # the last wave may overlap the one before it
                new = jax.vmap(rows)(traits, jnp.where(copies, models, selves))
                later[role] = jax.lax.dynamic_update_slice_in_dim(traits, new, first, 1)
            return later

        return jax.lax.fori_loop(0, -(-size // count), wave, state)  # type: ignore[no-any-return]

    def cost(self, seeds: int) -> float:
        each_wave = 1e4 + seeds * self.game.cost(self.individuals, self.individuals // 4)
        return super().cost(seeds) + _WAVES * len(self.spaces) * each_wave


@pytree
class Births(Generations):
    """The Wright–Fisher process: each child's parent is drawn in proportion to its fitness."""

    def selected(self, state: list[Array], words: list[list[Array]], turn: Turn) -> list[Array]:
        def children(role: int, word: Array) -> Array:
            everyone = jnp.broadcast_to(jnp.arange(self.individuals, dtype="int32"), word.shape)
            payoffs = self.exponents(role, state, everyone, turn)
            running = jnp.exp(payoffs - payoffs.max(axis=1, keepdims=True)).cumsum(
                axis=1, dtype=float
            )
            parents = jax.vmap(jnp.searchsorted)(running, (word + 0.5) * 2.0**-32 * running[:, -1:])
            return jax.vmap(rows)(state[role], parents)

        return [children(role, own[0]) for role, own in enumerate(words)]

    def cost(self, seeds: int) -> float:
        each = 40 * self.individuals + self.game.cost(self.individuals, self.individuals)
        return super().cost(seeds) + len(self.spaces) * (2e4 + seeds * each)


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
        each = self.game.cost(2, 2) * self.game.group + 2 * len(self.summed_weights)
        return len(self.spaces) * (1e4 + seeds * each)


@pytree
class TraitOnGraph(Process):
    """A lone trait on a graph, as the evenly spaced levels that are the `inner` strategies."""

    inner: OnGraph
    space: Static[Traits]

    def start(self, origins: list[Array], rng: np.random.Generator) -> Array:
        return levels_of(origins[0], len(self.inner.table)).reshape(-1, *self.inner.graph.shape)

    def step(self, state: Array, turn: Turn) -> Array:
        return self.inner.step(state, turn)

    def observe(self, state: Array, turn: Turn) -> Array:
        (traits,) = self.traits(state)
        return jnp.column_stack([_shares(self.space, traits), traits.mean(axis=1)])

    def cost(self, seeds: int) -> float:
        return self.inner.cost(seeds)

    def traits(self, state: Array) -> list[Array]:
        return [state.reshape(len(state), -1, 1).astype("float32") / (len(self.inner.table) - 1)]

    def picture(self, state: Array) -> Array | None:
        cells = self.inner.picture(state)
        return None if cells is None else cells * 255 // (len(self.inner.table) - 1)
