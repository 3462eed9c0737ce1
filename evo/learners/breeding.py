"""The parts of a genetic algorithm: selection, crossover and mutation. Each is a pure function.

Crossover and mutation act on one array of parameters, with the members down its first axis.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from evo.strategies.arrays import Array
from evo.strategies.errors import InputError
from evo.strategies.families import Family

WORTH_SHARING = 512
"""The size from which a lone population is shared out over the devices."""
_TOURNAMENT_SIZE = 8


def check_population(size: int) -> None:
    if size < 4:
        raise InputError(f"population {size} is too small to breed: use 4 or more")


def truncation(key: Array, fitness: Array, count: int) -> Array:
    """Returns the indices of the `count` fittest members."""
    return jnp.argsort(-fitness)[:count]


def tournament(key: Array, fitness: Array, count: int) -> Array:
    """Returns `count` indices, each of the fittest among eight members drawn at random."""
    drawn = jax.random.randint(key, (count, _TOURNAMENT_SIZE), 0, len(fitness))
    return drawn[np.arange(count), fitness[drawn].argmax(axis=1)]


def proportional(key: Array, fitness: Array, count: int) -> Array:
    """Returns `count` indices, drawn in proportion to each member's lead over the median.

    Payoffs have no natural zero, and a lead over the worst would let one failure level the rest.
    """
    lead = jnp.maximum(fitness - jnp.median(fitness), 0)
    return jax.random.categorical(key, jnp.log(lead + 1e-300), shape=(count,))


def blend(key: Array, mothers: Array, fathers: Array, overshoot: float) -> Array:
    """Returns children between or near their parents, by BLX-α (Eshelman and Schaffer, 1993)."""
    share = jax.random.uniform(key, mothers.shape, float, -overshoot, 1 + overshoot)
    return mothers + share * (fathers - mothers)


def uniform(key: Array, mothers: Array, fathers: Array, overshoot: float) -> Array:
    """Returns children that take each parameter from either parent at random."""
    return jnp.where(jax.random.bernoulli(key, shape=mothers.shape), mothers, fathers)


def clone(key: Array, mothers: Array, fathers: Array, overshoot: float) -> Array:
    return mothers


SELECTIONS = {"truncation": truncation, "tournament": tournament, "proportional": proportional}
CROSSOVERS = {"blend": blend, "uniform": uniform, "none": clone}


def mutation_for(family: Family) -> Callable[[Array, Array, Array], Array]:
    """Returns the mutation that suits a family, as a function of a key, children and a size."""
    if family.free_form:
        return relative
    return gaussian if family.moves_edges or family.layout.blind else run_of_cards


def gaussian(key: Array, children: Array, size: Array) -> Array:
    return children + size * jax.random.normal(key, children.shape, float)


def run_of_cards(key: Array, children: Array, size: Array) -> Array:
    """Mutates tables (children, D, C, A) on one run of adjacent cards, by `size` up to 1.

    Most of a good table is sure of its action, and noise on every card would only spoil that.
    """
    noise_key, place_key = jax.random.split(key)
    count, decisions, cards, actions = children.shape
    which, where, length, scale = jax.random.uniform(place_key, (4, count, 1, 1), float)
    chosen = (jnp.floor(which * decisions) == np.arange(decisions)[:, None]) & (
        jnp.abs(np.arange(cards) + 0.5 - where * cards) <= cards ** (length**2) / 2
    )
    push = 2 * jax.random.normal(noise_key, (count, 1, 1, actions), float)
    return children + (chosen * size ** (scale**2))[..., None] * push


def relative(key: Array, children: Array, size: Array) -> Array:
    """Mutates parameters of unknown scale, with noise in proportion to max(|parameter|, 1).

    Each child has a size of its own, from `size` up to its square root, so that some arrays of a
    pytree can change much while others keep their digits.
    """
    noise_key, size_key = jax.random.split(key)
    power = jax.random.uniform(size_key, (len(children),) + (1,) * (children.ndim - 1), float)
    noise = jax.random.normal(noise_key, children.shape, float)
    return children + size ** (1 - power / 2) * jnp.maximum(jnp.abs(children), 1) * noise
