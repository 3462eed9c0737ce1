"""Helpers for compiled code."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import AxisType, Mesh, PartitionSpec

from evo.caching.programs import Program
from evo.strategies.arrays import Array, namespace

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


def compiled(*static: str, donate: str | None = None) -> Callable[[F], F]:
    """Compile a function that is called from the host. `static` names its fixed arguments."""
    # XLA stops at 256-bit vectors unless told; hashing and comparing run twice as fast on 512.
    options = {"xla_cpu_prefer_vector_width": 512}
    return lambda function: Program(function, static, donate, options)  # type: ignore[return-value]


def devices_in_use() -> list[jax.Device]:
    """Every device, in every process, of the default device's kind."""
    default = jax.config.values["jax_default_device"]
    return jax.devices(getattr(default, "platform", default))


def local_devices() -> list[jax.Device]:
    """Those of them that this process drives."""
    return [device for device in devices_in_use() if device.process_index == jax.process_index()]


def mesh_of(devices: list[jax.Device], axis: str) -> Mesh:
    return Mesh(np.array(devices), (axis,), axis_types=(AxisType.Auto,))


def apart(values: Array) -> Array:
    """The same values, kept apart from a sum or a matrix product that uses or makes them.

    XLA's CPU library would take over the arithmetic beside those too, and run it one operation
    at a time. It stops at a `where`.
    """
    return values if namespace(values) is np else _apart(values)


@jax.custom_jvp
def _apart(values: Array) -> Array:
    return jnp.where(values != 0, values, 0)


_apart.defjvps(lambda tangent, *_: tangent)  # that of the `where` is lost on every zero


def sum_deals(values: Array) -> Array:
    return apart(apart(values).sum(axis=-1))


def sum_over(term: Callable[[Array], T], count: Array) -> T:
    """term(0) + … + term(count − 1) as a compiled loop, for any pytree of arrays."""
    if isinstance(count, int) and count == 1:
        return term(0)
    # Traced once, though called twice. A gradient works each term out again, and stores none.
    term = jax.jit(jax.checkpoint(term, prevent_cse=False))
    zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(term, np.int64(0)))
    return jax.lax.fori_loop(  # type: ignore[no-any-return]
        0, count, lambda i, total: jax.tree.map(jnp.add, total, term(i)), zeros
    )


def sum_across(mesh: Mesh, term: Callable[..., T], count: Array, *given: Any) -> T:
    """`sum_over` for term(index, *given), with the terms dealt out to the devices in turn."""
    (axis,) = mesh.axis_names

    def share(count: Array, *given: Any) -> T:
        first = jax.lax.axis_index(axis)
        turns = -((first - count) // mesh.size)
        total = sum_over(lambda turn: term(first + turn * mesh.size, *given), turns)
        return jax.lax.psum(total, axis)  # type: ignore[no-any-return]

    whole = PartitionSpec()
    spread = jax.shard_map(share, mesh=mesh, in_specs=whole, out_specs=whole, check_vma=False)
    return spread(count, *given)


def power_of_two(at_least: float) -> int:
    """Sizes are rounded up to these, so that there are few shapes to compile."""
    return 1 << max(0, int(np.ceil(np.log2(at_least))))
