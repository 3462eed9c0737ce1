"""Run any learner: a host loop over compiled chunks, with all replicas in one vmapped batch."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from evo.learners.protocol import Learner, Tick
from evo.payoffs.compiling import compiled, local_devices, mesh_of
from evo.strategies.arrays import Array, pick, stack_trees


def drive(
    learner: Learner, states: list[Any], keys: Array, step: int = 0, each: int = 0
) -> Iterator[tuple[int, list[Any]]]:
    """Yield the step count and each replica's state, often at first and then every `stride`.

    It stops at `each` of that many first steps. The stops do not depend on where it was started,
    so a resumed run makes the same ones.
    """
    mesh = mesh_for(len(keys))
    everywhere = mesh and NamedSharding(mesh, PartitionSpec())
    on_device = jax.device_put(learner, everywhere) if learner.compiled else learner
    while step < learner.steps:
        longest = 1 if step < each else max(1, learner.stride)
        until = min(step + int(np.clip(step * learner.growth, 1, longest)), learner.steps)
        if learner.compiled:
            batch = jax.device_get(advance(on_device, stack_trees(states), keys, step, until, mesh))
            states = [pick(batch, replica) for replica in range(len(keys))]
        else:
            for now in range(step, until):
                states = [learner.step(s, Tick(i, keys[i], now)) for i, s in enumerate(states)]
        step = until
        yield step, states


@compiled("mesh")
def advance(
    learner: Learner, states: Any, keys: Array, first: int, until: int, mesh: Mesh | None = None
) -> Any:
    """Take steps `first` to `until` in every replica, shared out over the `mesh`."""

    def run(
        learner: Learner, first: int, until: int, replicas: Array, keys: Array, states: Any
    ) -> Any:
        def one(replica: Array, key: Array, state: Any) -> Any:
            return jax.lax.fori_loop(
                first, until, lambda i, s: learner.step(s, Tick(replica, key, i)), state
            )

        if len(keys) == 1:  # a batch of one would turn cheap slices into gathers
            return jax.tree.map(lambda leaf: leaf[None], one(replicas[0], keys[0], pick(states, 0)))
        return jax.vmap(one)(replicas, keys, states)

    if mesh is not None:
        whole, split = PartitionSpec(), PartitionSpec("replicas")
        run = jax.shard_map(
            run, mesh=mesh, in_specs=(whole,) * 3 + (split,) * 3, out_specs=split, check_vma=False
        )
    return run(learner, first, until, np.arange(len(keys)), keys, states)


def mesh_for(replicas: int) -> Mesh | None:
    """As many of this process's devices as can take equal shares of the replicas."""
    devices = local_devices()
    count = max(n for n in range(1, len(devices) + 1) if replicas % n == 0)
    return None if count == 1 else mesh_of(devices[:count], "replicas")
