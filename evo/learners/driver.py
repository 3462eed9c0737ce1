"""Run any learner: a host loop over compiled chunks, with all replicas in one vmapped batch."""

from collections.abc import Callable, Iterable, Iterator
from inspect import unwrap
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from evo.core.kernel import has_short_arrays
from evo.jax_utils.compiling import compiled, in_cluster, looped, mesh_for, shared_out
from evo.learners.protocol import Learner, Tick
from evo.strategies.arrays import Array, pick, stack_trees


def drive(
    learner: Learner, states: list[Any], keys: Array, step: int = 0, each: int = 0
) -> Iterator[tuple[int, list[Any]]]:
    """Yield the step count and each replica's state, often at first and then every `stride`.

    It yields after every one of the first `each` steps. The steps at which it yields do not depend
    on where it started, so they are the same in a resumed run.
    """
    return drive_through(learner, states, keys, step, usual_stops(learner, step, each))


def usual_stops(learner: Learner, step: int, each: int) -> Iterator[int]:
    """Yield the step counts after `step` at which `drive` yields."""
    while step < learner.steps:
        longest = 1 if step < each else max(1, learner.stride)
        step = min(step + int(np.clip(step * learner.growth, 1, longest)), learner.steps)
        yield step


def drive_through(
    learner: Learner, states: list[Any], keys: Array, step: int, stops: Iterable[int]
) -> Iterator[tuple[int, list[Any]]]:
    """Yield the step count and each replica's state at each of the rising `stops` after `step`."""
    mesh = mesh_for(len(keys))
    used = mesh or learner.mesh
    everywhere = used and NamedSharding(used, PartitionSpec())
    # In a cluster, putting an array on every device compares each process's copy with the others'.
    on_device = (
        jax.device_put(learner, everywhere) if learner.compiled and not in_cluster() else learner
    )
    program = program_for(learner)
    for until in stops:
        if learner.compiled:
            batch = jax.device_get(program(on_device, stack_trees(states), keys, step, until, mesh))
            states = [pick(batch, replica) for replica in range(len(keys))]
        else:
            for now in range(step, until):
                states = [learner.step(s, Tick(i, keys[i], now)) for i, s in enumerate(states)]
        step = until
        yield step, states


def program_for(learner: Learner) -> Callable[..., Any]:
    """Returns `advance`, compiled in the way that is quickest for this learner."""
    is_short = learner.has_short_arrays or has_short_arrays(getattr(learner, "payoffs", None))
    return _advance_in_one_thread if is_short else advance


@compiled("mesh")
def advance(
    learner: Learner, states: Any, keys: Array, first: int, until: int, mesh: Mesh | None = None
) -> Any:
    """Take steps `first` to `until` in every replica, shared out over the `mesh`."""

    def run(own: tuple[Array, Array, Any], learner: Learner, first: int, until: int) -> Any:
        def one(replica: Array, key: Array, state: Any) -> Any:
            return looped(first, until, lambda i, s: learner.step(s, Tick(replica, key, i)), state)

        if len(own[0]) == 1:  # a batch of one would turn cheap slices into gathers
            return jax.tree.map(lambda leaf: leaf[None], one(*pick(own, 0)))
        return jax.vmap(one)(*own)

    return shared_out(mesh, run, (np.arange(len(keys)), keys, states), learner, first, until)


_advance_in_one_thread = compiled("mesh", threads=False)(unwrap(advance))
