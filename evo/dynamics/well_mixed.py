"""Finite populations in which everyone is equally likely to meet everyone else.

Their meta-games have been through `MetaGame.selecting`, so a payoff is the exponent of fitness. A
mutant takes any of the K strategies with equal chance, which may be the one that it had.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from evo.core import chance
from evo.dynamics.meta_game import MetaGame, head_counts, rows
from evo.dynamics.process import Delayed, Process, Turn, below, happens, whole_heads
from evo.strategies.arrays import Array, namespace, pick
from evo.strategies.pytree import Static, pytree

_FEW_INDIVIDUALS = 2**10


def observed(counts: Sequence[Array], individuals: int, cooperation: MetaGame | None) -> Array:
    """Returns `Process.observe` for populations with these head `counts`."""
    shares = [own / individuals for own in counts]
    rates = [
        (own * cooperation.among(role, counts, individuals)).sum(axis=-1, keepdims=True)
        for role, own in enumerate(shares)
        if cooperation
    ]
    return namespace(counts).concatenate(shares + rates, axis=-1)


class Events(NamedTuple):
    """A generation's random draws, each (N, populations, S). Numbering runs over all seeds."""

    learner: Array
    model: Array
    reluctance: Array
    """The lead at which the learner copies. It is logistic, and so gives the Fermi rule."""
    mutant: Array
    """The strategy that the learner mutates to, or −1."""


@pytree
class Moran(Process):
    """Pairwise comparison (Traulsen, Nowak and Pacheco, 2006). The state is everyone's strategy.

    In one event a random individual mutates, or else compares itself with another and copies it
    with probability sigmoid(the other's lead). Populations take turns.
    """

    game: MetaGame
    individuals: Static[int]
    mutation: float
    cooperation: MetaGame | None = None

    def start(self, origins: list[Array], rng: np.random.Generator) -> list[Array]:
        return [whole_heads(shares, self.individuals, rng) for shares in origins]

    def step(self, state: Sequence[Array], turn: Turn) -> list[Array]:
        game, seeds = self.game, jnp.arange(len(turn.seeds), dtype="int32")

        def event(carry: tuple[list[Delayed], list[Array]], events: Events) -> tuple[Array, None]:
            (populations, tally), changed = carry, []
            for role, size in enumerate(game.sizes):
                people = populations[role].written()
                learner, model, reluctance, mutant = pick(events, role)
                own, other = rows(people, learner), rows(people, model)
                payoffs = game.tallied(tally, role, self.individuals).ravel()
                lead = rows(payoffs, seeds * size + other) - rows(payoffs, seeds * size + own)
                new = jnp.where(mutant >= 0, mutant, jnp.where(lead > reluctance, other, own))
                changed.append(Delayed(people, learner, new))
                tally = game.retally(tally, role, own, new)
            return (changed, tally), None

        # The tally is worked out afresh in each generation, before rounding can build up.
        tally = game.tally([own.astype("float32") for own in self.counts(state)])
        start = [Delayed.of(jnp.ravel(own), len(seeds)) for own in state], tally
        (people, _), _ = jax.lax.scan(event, start, self._events(turn))
        return [own.written().reshape(-1, self.individuals) for own in people]

    def counts(self, state: Sequence[Array]) -> list[Array]:
        return list(map(head_counts, state, self.game.sizes))

    def observe(self, state: Sequence[Array], turn: Turn) -> Array:
        counts = [own.astype(float) for own in self.counts(state)]
        return observed(counts, self.individuals, self.cooperation)

    def cost(self, seeds: int) -> float:
        return self.individuals * len(self.game.sizes) * (200 + seeds * (8 + self.game.cost))

    def _events(self, turn: Turn) -> Events:
        """Returns all the random draws of one step, made at once so that they are vectorised."""
        size, sizes = self.individuals, np.array(self.game.sizes, "uint32")[:, None]
        words = turn.words(size * len(sizes), 3 if size <= _FEW_INDIVIDUALS else 4)
        who, mutates, copies, *more = (x.reshape(size, len(sizes), -1) for x in words)
        # Random words are costly to store. What is left of one after a small choice is uniform.
        whom = more[0] if more else who * size
        learner, model = below(who, size), below(whom, size - 1)
        first = size * jnp.arange(len(turn.seeds), dtype="int32")
        return Events(
            first + learner,
            first + model + (model >= learner),
            jax.scipy.special.logit(chance.unit(copies)),
            jnp.where(happens(mutates, self.mutation), below(copies, sizes), -1),
        )


@pytree
class WrightFisher(Process):
    """Whole generations, in which each child's parent is drawn in proportion to exp(its payoff).

    The state is each population's head counts.
    """

    game: MetaGame
    individuals: Static[int]
    mutation: float
    cooperation: MetaGame | None = None

    def start(self, origins: list[Array], rng: np.random.Generator) -> list[Array]:
        def counted(shares: Array) -> Array:
            ends = np.floor(self.individuals * shares.cumsum(axis=1) + rng.random((len(shares), 1)))
            return np.diff(
                ends[:, :-1].clip(0, self.individuals), prepend=0, append=self.individuals
            )

        return list(map(counted, origins))

    def chances(self, counts: Sequence[Array], role: int) -> Array:
        """Returns (..., K): the chance that a child in this population has each strategy."""
        xp, size = namespace(counts), self.game.sizes[role]
        payoffs = self.game.among(role, counts, self.individuals)
        payoffs = xp.where(counts[role] > 0, payoffs, -np.inf)
        weights = counts[role] * xp.exp(payoffs - payoffs.max(axis=-1, keepdims=True))
        parents = weights / weights.sum(axis=-1, keepdims=True)
        return (1 - self.mutation) * parents + self.mutation / size

    def step(self, state: Sequence[Array], turn: Turn) -> list[Array]:
        def children(words: Array, chances: Array) -> Array:
            key = jax.random.wrap_key_data(words, impl="threefry2x32")
            return jax.random.multinomial(key, self.individuals, chances)

        keys = jnp.stack(turn.words(len(state), 2), axis=-1)
        return [jax.vmap(children)(key, self.chances(state, role)) for role, key in enumerate(keys)]

    def observe(self, state: Sequence[Array], turn: Turn) -> Array:
        return observed(state, self.individuals, self.cooperation)

    def cost(self, seeds: int) -> float:
        return sum(self.game.sizes) * (1e4 + 600 * seeds) + seeds * self.game.cost
