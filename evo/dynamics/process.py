"""What every simulated process offers, and the compiled loop that steps a batch of its seeds."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh

from evo.dynamics.meta_game import UNCHECKED
from evo.jax_utils import bits
from evo.jax_utils.compiling import compiled, looped, shared_out
from evo.strategies.arrays import Array

State = Any
"""A pytree of arrays, each with the S seeds on its first axis."""


class Turn(NamedTuple):
    """What a step's random numbers depend on. So they are the same on any number of devices."""

    key: Array  # (2,) uint32
    step: Array
    seeds: Array  # (S,) uint32: the seeds' numbers

    def words(self, count: int, words: int, part: int = 0, *, by_seed: bool = False) -> list[Array]:
        """Returns up to four arrays of random words: (`count`, S), or (S, `count`) if `by_seed`.

        Each `part` of a step has its own.
        """
        number = jnp.asarray(self.step, "uint64") * 256 + part
        places = jnp.arange(count, dtype="uint32")
        if by_seed:
            return bits.words_by_stream(self.key, number, places, self.seeds[:, None], words)
        return bits.words_by_stream(self.key, number, places[:, None], self.seeds, words)


class Process(ABC):
    """An evolutionary process, as a pytree. A step is a generation, which updates everyone."""

    @abstractmethod
    def start(self, origins: list[Array], rng: np.random.Generator) -> State:
        """Returns the first state, from each population's shares (S, K) or traits (S, N, d)."""

    @abstractmethod
    def step(self, state: State, turn: Turn) -> State:
        """Returns the state a generation later."""

    @abstractmethod
    def observe(self, state: State, turn: Turn) -> Array:
        """Returns (S, M): all the shares, then any rates of cooperation, then any mean traits."""

    @abstractmethod
    def cost(self, seeds: int) -> float:
        """Returns the approximate nanoseconds that a step takes on two cores."""

    def traits(self, state: State) -> list[Array]:
        """Returns each population's traits (S, N, d), or nothing if its strategies are listed."""
        return []

    def picture(self, state: State) -> Array | None:
        """Returns the first seed's strategies (height, width), if they are on a lattice."""
        return None


class Delayed(NamedTuple):
    """An array with a change that has yet to be written.

    XLA may copy a whole array that is read and then changed in one turn of a loop. It changes the
    array in place if each turn first writes the change from the turn before.
    """

    values: Array
    places: Array
    new: Array

    @staticmethod
    def of(values: Array, changes: int) -> "Delayed":
        """Returns the `values`, with room for so many `changes` at a time."""
        return Delayed(values, jnp.arange(changes, dtype="int32"), values[:changes])

    def written(self) -> Array:
        return self.values.at[self.places].set(self.new, **UNCHECKED)


class Batch(NamedTuple):
    state: State
    seeds: Array  # (S,)
    totals: Array  # (S, M): the sum of what has been observed
    last: Array  # (S, M): what was observed last


@compiled("mesh", threads=False)  # seeds are shared out instead, and an event is too short for it
def advance(
    process: Process, batch: Batch, key: Array, first: Array, until: Array, mesh: Mesh | None
) -> Batch:
    """Returns the batch after steps `first` to `until` − 1. The `mesh` shares out its seeds."""

    def some_seeds(batch: Batch, process: Process, key: Array, first: Array, until: Array) -> Batch:
        def step(number: Array, now: Batch) -> Batch:
            turn = Turn(key, number, now.seeds)
            state = process.step(now.state, turn)
            seen = process.observe(state, turn).astype(now.totals.dtype)
            return Batch(state, now.seeds, now.totals + seen, seen)

        return looped(first, until, step, batch)

    return shared_out(mesh, some_seeds, batch, process, key, first, until)


@compiled()
def observe(process: Process, state: State, turn: Turn) -> Array:
    return process.observe(state, turn).astype(float)


def below(word: Array, count: int | Array) -> Array:
    """Returns a uniform whole number below `count`, from a random 32-bit word."""
    return ((word.astype("uint64") * jnp.asarray(count, "uint64")) >> 32).astype("int32")


def happens(word: Array, chance: Array) -> Array:
    """Returns true with this `chance`, from a random 32-bit word."""
    return word < jnp.minimum(jnp.round(chance * 2.0**32), 2**32 - 1).astype("uint32")


def whole_heads(shares: Array, individuals: int, rng: np.random.Generator) -> Array:
    """Returns strategies (S, N) in order, in numbers as near to the `shares` (S, K) as can be."""
    places = (np.arange(individuals) + rng.random((len(shares), 1))) / individuals
    each = zip(np.cumsum(shares, axis=1)[:, :-1], places, strict=True)
    return np.array([np.searchsorted(ends, own, "right") for ends, own in each], "int32")
