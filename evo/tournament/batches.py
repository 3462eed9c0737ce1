"""Play a kernel's deals in batches, spread over all devices, and get standard errors from them.

The deals are cut into the same batches whatever the kernel or the number of devices. The spread
of the batches' means gives the standard error of any cell or score, however they are correlated.
"""

from collections.abc import Callable, Sequence
from inspect import unwrap
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from evo.core.kernel import Kernel, has_short_arrays
from evo.jax_utils.compiling import apart, compiled, devices_in_use, mesh_of
from evo.strategies.arrays import Array
from evo.strategies.pytree import Static, pytree

BATCHES = 64
_TURNS = 16


class Sampled(NamedTuple):
    """A table of mean payoffs, with its standard errors and each batch's row and column sums."""

    means: Array  # (P, Q)
    stderr: Array  # (P, Q)
    by_row: Array  # (batches, P): each batch's mean payoffs, summed along a row
    by_column: Array  # (batches, Q)


@pytree
class Seatings:
    """A kernel that averages over seatings. With `mirror`, one kernel serves for both seatings."""

    kernels: Sequence[Kernel]
    mirror: Static[float | None] = None
    """What the two seats' payoffs add up to."""

    @property
    def has_short_arrays(self) -> bool:
        return has_short_arrays(self.kernels[0])

    def total(self, key: Array, first: Array, deals: Array) -> Array:
        totals = [kernel.total(key, first, deals) for kernel in self.kernels]
        if self.mirror is not None:
            return (self.mirror * deals + (totals[0] - totals[0].T)) / 2
        return sum(totals) / len(totals)


def batch_size(games: int) -> int:
    return -(-games // BATCHES)


def play(
    kernel: Kernel, real: Sequence[Array], key: Array, games: int, advance: Callable[[float], None]
) -> Sampled:
    """Play `games` deals, calling `advance` with each share of the work as it is done.

    `real` tells the kernel's rows, and its columns, from those that only fill up its shape.
    """
    shape = len(real[0]), len(real[1])
    devices = devices_in_use()
    mesh = mesh_of(devices, "batch")
    batches = min(BATCHES, games)
    # Several batches a call reuse one workspace. Long ones return sooner, for progress and Ctrl-C.
    turns = min(-(-batches // len(devices)), _TURNS if games * shape[0] < 2**36 else 1)
    at_once = turns * len(devices)
    calls = -(-batches // at_once)
    bounds = np.minimum(np.arange(calls * at_once + 1), batches) * games // batches
    sums, margins = _zeros(mesh, shape), []
    add_batches = _add_batches_in_one_thread if has_short_arrays(kernel) else _add_batches
    for call in range(calls):
        sums, margin = add_batches(
            mesh, kernel, real, key, bounds[call * at_once :][: at_once + 1], sums
        )
        margins.append(jax.device_get(margin))
        advance(1 / calls)
    means, stderr = jax.device_get(_summary(mesh, sums, games, batches))
    by_row, by_column = (np.concatenate(side)[:batches] for side in zip(*margins, strict=True))
    cells = np.ix_(*real)
    return Sampled(means[cells], stderr[cells], by_row[:, real[0]], by_column[:, real[1]])


@compiled("mesh", "shape")
def _zeros(mesh: Mesh, shape: tuple[int, int]) -> tuple[Array, Array]:
    zeros = jnp.zeros((mesh.size, *shape))
    spread = jax.lax.with_sharding_constraint(zeros, NamedSharding(mesh, PartitionSpec("batch")))
    return spread, spread + 0


@compiled("mesh", donate="sums")
def _add_batches(
    mesh: Mesh,
    kernel: Kernel,
    real: Sequence[Array],
    key: Array,
    bounds: Array,
    sums: tuple[Array, Array],
) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """Share out the batches between `bounds`. Each device adds its own to its own `sums`."""

    def on_device(given: Array, firsts: Array, sizes: Array, sums: Array) -> Array:
        kernel, (rows, columns), key = given

        def add(sums: Array, batch: tuple[Array, Array]) -> tuple[Array, Array]:
            total, share = apart(kernel.total(key, *batch)), 1 / jnp.maximum(batch[1], 1)
            margins = ((total * columns).sum(axis=1) * share, (total.T * rows).sum(axis=1) * share)
            return (sums[0] + total, sums[1] + total**2 * share), margins

        sums, margins = jax.lax.scan(add, sums, (firsts, sizes))
        return sums, jax.lax.all_gather(margins, "batch", tiled=True)

    whole, split = PartitionSpec(), PartitionSpec("batch")
    spread = jax.shard_map(
        on_device,
        mesh=mesh,
        in_specs=(whole, split, split, split),
        out_specs=(split, whole),
        check_vma=False,
    )
    return spread((kernel, real, key), bounds[:-1], jnp.diff(bounds), sums)  # type: ignore[no-any-return]


_add_batches_in_one_thread = compiled("mesh", donate="sums", threads=False)(unwrap(_add_batches))


@compiled("mesh")
def _summary(
    mesh: Mesh, sums: tuple[Array, Array], games: int, batches: int
) -> tuple[Array, Array]:
    total, squares = (part.sum(axis=0) for part in sums)
    variance = jnp.maximum(squares - total**2 / games, 0) / (batches - 1)
    summary = total / games, jnp.sqrt(variance / games)
    return jax.lax.with_sharding_constraint(summary, NamedSharding(mesh, PartitionSpec()))  # type: ignore[no-any-return]
