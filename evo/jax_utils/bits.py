"""Random and quasi-random 32-bit words for numbered deals.

A deal depends on the key and on its number alone. So blocks of any size, on any number of
devices, see the same deals.
"""

from collections.abc import Callable
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from evo.strategies.arrays import Array

T = TypeVar("T")

_ROTATIONS = ((10, 26), (11, 21), (13, 27), (23, 5), (6, 20), (17, 11), (25, 10), (18, 20))
_PARITY = 0x1BD11BDA
_SOBOL_BITS = 24


class Purpose(IntEnum):
    """What a seed's keys are used for. Each purpose has its own, so no deal serves two."""

    TOURNAMENT = 0
    LEARNING = 1
    BINNED = 2
    CERTIFICATE = 3
    INVASION = 4
    REFINEMENT = 5
    EVOLUTION = 6


class Draw(NamedTuple):
    """Which fresh deals to use: the `index`-th replicate of the stream with this `key`."""

    key: Array  # (2,) uint32
    index: Array = 0


def keys(seed: int, *purpose: int, count: int = 1) -> Array:
    """Returns (count, 2) independent keys for a `purpose`, from a seed of any size."""
    sequence = np.random.SeedSequence(seed, spawn_key=purpose)
    return sequence.generate_state(2 * count, np.uint32).reshape(count, 2)


@jax.jit
def threefry(key: Array, counter: list[Array]) -> list[Array]:
    """Hashes `counter` by Threefry-4x32-20 (Salmon et al., 2011), with a key padded by two zeros.

    JAX has it too, but written out here it fuses with the game, so no word reaches memory.
    """
    zero = np.uint32(0)
    schedule = [key[0], key[1], zero, zero, key[0] ^ key[1] ^ np.uint32(_PARITY)]
    x = [word + part for word, part in zip(counter, schedule, strict=False)]
    for turn in range(20):
        pairs = ((0, 3), (2, 1)) if turn % 2 else ((0, 1), (2, 3))
        for (a, b), bits in zip(pairs, _ROTATIONS[turn % 8], strict=True):
            x[a] = x[a] + x[b]
            x[b] = ((x[b] << bits) | (x[b] >> (32 - bits))) ^ x[a]
        if turn % 4 == 3:
            lap = turn // 4 + 1
            x = [x[i] + schedule[(lap + i) % 5] for i in range(4)]
            x[3] = x[3] + np.uint32(lap)
    return x


def random_words(
    key: Array, first: Array, count: int, words: int, stream: Array = 0, *, stored: bool = False
) -> list[Array]:
    """Returns `words` random uint32 arrays (count,), for the deals from `first` in a `stream`.

    Set `stored` to keep them in memory, unless only plain arithmetic follows. Fused into a stack or
    a look-up, the hash is recomputed at every use of every round, which is thousands of times
    slower.
    """

    def hashed() -> list[Array]:
        low, high = _numbers(first, count)
        replica = jnp.asarray(stream, "uint32")
        groups = (threefry(key, [low, high, replica, np.uint32(g)]) for g in range(-(-words // 4)))
        return [word for group in groups for word in group][:words]

    return kept_apart(hashed, first, [jnp.zeros(count, "uint32")] * words) if stored else hashed()


def words_by_stream(
    key: Array, turn: Array, places: Array, streams: Array, words: int
) -> list[Array]:
    """Returns up to four stored uint32 arrays, for one `turn`. `places` and `streams` broadcast."""

    def hashed() -> list[Array]:
        low, high = turn.astype("uint32"), (turn >> 32).astype("uint32")
        return list(threefry(key, [places, streams, low, high])[:words])

    zeros = [jnp.zeros(np.broadcast_shapes(places.shape, streams.shape), "uint32")] * words
    return kept_apart(hashed, turn.astype("int64"), zeros)


def sobol_words(key: Array, first: Array, count: int, words: int) -> list[Array]:
    """Returns `words` Sobol uint32 arrays (count,), with a random digital shift per 2²⁴ deals.

    `count` is a power of two that divides `first`.
    """
    directions, first = _directions(words), jnp.asarray(first, int)
    shifts = _shifts(key, first >> _SOBOL_BITS, words)
    # A point is the xor of the directions that its number's bits pick.
    picked = directions * ((first >> np.arange(_SOBOL_BITS)) & 1).astype("uint32")
    offsets = jnp.bitwise_xor.reduce(picked, axis=-1)
    low, high = np.split(directions[:, : count.bit_length() - 1], [16], axis=1)
    return [
        ((_span(high[w]) ^ offsets[w] ^ shifts[w])[:, None] ^ _span(low[w])).ravel()
        for w in range(words)
    ]


@lru_cache(maxsize=4)
def sobol_net(words: int, count: int) -> Array:
    """Returns (words, count): the Sobol sequence's first points, unshifted and on the host."""
    return np.array([_span(row[: count.bit_length() - 1]) for row in _directions(words)])


def _shifts(key: Array, number: Array, words: int) -> Array:
    """Returns (words, 1): one deal's `random_words`, by a single hash so that it compiles fast."""

    def hashed() -> Array:
        groups = np.arange(-(-words // 4), dtype="uint32")
        counter = jnp.broadcast_arrays(*_numbers(number, 1), np.uint32(0), groups)
        return jnp.stack(threefry(key, counter), axis=1).reshape(-1, 1)[:words]

    return kept_apart(hashed, number, jnp.zeros((words, 1), "uint32"))


def kept_apart(work: Callable[[], T], number: Array, zeros: T) -> T:
    """Returns `work()`, on CPUs through a branch that is always taken: only that stops fusion.

    The `number` is at least 0, which the compiler must not know. `zeros` has the result's shape.
    """
    return jax.lax.platform_dependent(  # type: ignore[no-any-return]
        cpu=lambda: jax.lax.cond(number >= 0, work, lambda: zeros), default=work
    )


def _span(directions: Array) -> Array:
    """Returns the xor of every subset of `directions`, in binary counting order."""
    points = np.zeros(1, "uint32")
    for direction in directions:
        points = np.concatenate([points, points ^ direction])
    return points


def _numbers(first: Array, count: int) -> tuple[Array, Array]:
    """Returns the low and high words of first, first + 1, …, using no 64-bit vectors."""
    first = jnp.asarray(first, int)
    start = first.astype("uint32")
    low = start + jnp.arange(count, dtype="uint32")
    return low, (first >> 32).astype("uint32") + (low < start)


@cache
def _directions(words: int) -> Array:
    """Returns (words, 24): a scrambled Sobol sequence's basis, from its points 1, 2, 4, …"""
    from scipy.stats import qmc  # slow to import, and only continuous user games need it

    engine = qmc.Sobol(words, bits=32, seed=0)
    points = [engine.random(1)[0]]
    for bit in range(_SOBOL_BITS):
        engine.fast_forward(2**bit - engine.num_generated)
        points.append(engine.random(1)[0])
    whole = (np.array(points) * 2.0**32).astype("uint32")
    return (whole[1:] ^ whole[0]).T
