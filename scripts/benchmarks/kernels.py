"""Round-robin kernels against their baselines. `scale` multiplies the deals, for a fast device."""

from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.timing import Row, Timing, require, timed
from evo.core.game import Game
from evo.engines.sequence_form import sources
from evo.engines.sequence_form.kernels import Shared
from evo.inputs.loading import load
from evo.jax_utils import bits
from evo.strategies.arrays import pick, stack_trees
from evo.strategies.curve import Curve, batch
from evo.strategies.functions import Neural
from evo.strategies.spaces import space_of
from evo.tournament import batches, round_robin
from evo.tournament.batches import Sampled, Seatings
from evo.tournament.round_robin import Sampling

ENTRANTS = 1024
SHARED, INDEPENDENT = "pairings × deals/s", "games/s"
KEY = bits.keys(1)[0]


def grid(game: Game, size: int) -> tuple[Curve, ...]:
    return game.seated([batch(space_of(seat.layout).population(size)) for seat in game.roles])


def shared_deals(scale: int = 1) -> Iterator[Row]:
    game = load("draw-or-stand").game
    entrants = grid(game, ENTRANTS)
    games = 2**20 * scale
    kernel = Shared.of(game, 0, entrants[0], [None, entrants[1]], batches.batch_size(games))
    both = Seatings([kernel], game.constant_sum)
    product = timed(
        lambda: batches.play(both, [np.ones(ENTRANTS, bool)] * 2, KEY, games, lambda _: None), 3
    )
    _check(game, entrants, product.result)
    rate = ENTRANTS**2 * games / product.seconds

    yield Row(
        "Matrix-product kernel, 1,024 entrants",
        SHARED,
        rate,
        "the best plain float32 product",
        _best_dot_rate(scale),
        0.7,
        product.compiling,
    )

    buckets = _played(game, entrants, Sampling("shared", 2**24 * scale, KEY))
    yield Row(
        "Bucket kernel, 1,024 thresholds on 2²⁴ deals" + f" × {scale}" * (scale > 1),
        SHARED,
        ENTRANTS**2 * 2**24 * scale / buckets.seconds,
        "the matrix-product kernel",
        rate,
        50,
        buckets.compiling,
    )


def networks(scale: int = 1) -> Iterator[Row]:
    """The time includes tabulating the networks."""
    game, games = load("draw-or-stand").game, 2**20 * scale
    family, rng = Neural(game.seats[0].layout), np.random.default_rng(0)
    entrants = game.seated([stack_trees([family.apply(family.init(rng)) for _ in range(ENTRANTS)])])
    timing = timed(lambda: round_robin.play(game, 0, entrants, Sampling("shared", games, KEY)), 3)
    corner = timing.result._replace(
        means=timing.result.means[:64, :64], stderr=timing.result.stderr[:64, :64]
    )
    _check(game, pick(entrants, slice(64)), corner)
    yield Row(
        "Round robin of 1,024 networks",
        SHARED,
        ENTRANTS**2 * games / timing.seconds,
        "the best plain float32 product",
        _best_dot_rate(scale),
        0.5,
        timing.compiling,
    )


def independent_games(scale: int = 1) -> Iterator[Row]:
    rate, compiling = independent_rate("draw-or-stand", 32, 2**20 * scale)
    cuts, games = np.linspace(0, 1, 32, dtype="float32"), 2**12 * min(scale, 16)

    def play(ours: jax.Array, theirs: jax.Array, key: jax.Array) -> jax.Array:
        a, b, c, d = jax.random.uniform(key, (4,), "float32")
        return jnp.where(a <= ours, b, a) > jnp.where(c <= theirs, d, c)

    @jax.jit
    def naive(key: jax.Array) -> jax.Array:
        pairing = jax.vmap(play, (None, None, 0))
        table = jax.vmap(jax.vmap(pairing, (None, 0, 0)), (0, None, 0))
        return table(cuts, cuts, jax.random.split(key, (32, 32, games))).mean(axis=-1)

    baseline = 32**2 * games / timed(lambda: naive(jax.random.key(0))).seconds
    yield Row(
        "Independent games of draw-or-stand",
        INDEPENDENT,
        rate,
        "vmap with a key per game",
        baseline,
        20,
        compiling,
    )


def independent_rate(name: str, size: int, games: int) -> tuple[float, float]:
    game = load(name).game
    timing = _played(game, grid(game, size), Sampling("independent", games, KEY))
    return size**2 * games / timing.seconds, timing.compiling


def hash_rate() -> float:
    """Deals a second on all devices, if nothing were done but to hash their numbers."""
    block, blocks = 2**14, 2**12

    @jax.pmap
    def hashed(stream: jax.Array) -> jax.Array:
        def mix(index: jax.Array, mixed: jax.Array) -> jax.Array:
            a, b, c = bits.random_words(KEY + stream, index * block, block, 3)
            return mixed ^ a ^ b ^ c

        return jax.lax.fori_loop(0, blocks, mix, jnp.zeros(block, "uint32"))

    streams = np.arange(jax.local_device_count(), dtype="uint32")
    return len(streams) * block * blocks / timed(lambda: hashed(streams)).seconds


def _best_dot_rate(scale: int) -> float:
    return max(_dot_rate(depth * min(scale, 16)) for depth in (2**9, 2**10, 2**11, 2**13))


def _dot_rate(depth: int) -> float:
    """Multiply-adds a second, in the better of the two layouts of a product this deep."""
    ones = jnp.ones((ENTRANTS, depth), "float32")
    rates = []
    for right, axis in ((ones.T, 0), (ones, 1)):
        dot = jax.jit(partial(jnp.tensordot, axes=(1, axis), precision="highest"))
        seconds = timed(lambda: [dot(ones, right) for _ in range(8)]).seconds  # noqa: B023
        rates.append(8 * ENTRANTS**2 * depth / seconds)
    return max(rates)


def _played(game: Game, entrants: tuple[Curve, ...], how: Sampling) -> Timing:
    timing = timed(lambda: round_robin.play(game, 0, entrants, how), 3)
    _check(game, entrants, timing.result)
    return timing


def _check(game: Game, entrants: tuple[Curve, ...], table: Sampled) -> None:
    exact = sources.exact(game)
    assert exact is not None
    errors = np.abs(table.means - round_robin.play(game, 0, entrants, exact).means)
    require((errors <= 7 * table.stderr + 1e-6).all(), f"{game.name}'s sampled table is off")
