"""Run any learner: a host loop over compiled chunks, with all lanes in one vmapped batch."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from evo.learners.protocol import Learner, Tick
from evo.payoffs.compiling import compiled
from strategies.arrays import Array, pick, stack_trees


def drive(
    learner: Learner, states: list[Any], keys: Array, step: int = 0
) -> Iterator[tuple[int, list[Any]]]:
    """Yield the step count and each lane's state, often at first and then every `stride`.

    The stops depend on nothing but `step`, so a resumed run makes the same ones.
    """
    on_device = jax.device_put(learner) if learner.compiled else learner
    while step < learner.steps:
        until = min(step + int(np.clip(step // 4, 1, max(1, learner.stride))), learner.steps)
        if learner.compiled:
            batch = jax.device_get(advance(on_device, stack_trees(states), keys, step, until))
            states = [pick(batch, lane) for lane in range(len(keys))]
        else:
            for now in range(step, until):
                states = [learner.step(s, Tick(i, keys[i], now)) for i, s in enumerate(states)]
        step = until
        yield step, states


@compiled()
def advance(learner: Learner, states: Any, keys: Array, first: int, until: int) -> Any:
    """Take steps `first` to `until` in every lane."""

    def run(lane: Array, key: Array, state: Any) -> Any:
        return jax.lax.fori_loop(
            first, until, lambda i, s: learner.step(s, Tick(lane, key, i)), state
        )

    if len(keys) == 1:  # a batch of one would turn cheap slices into gathers
        return jax.tree.map(lambda leaf: leaf[None], run(0, keys[0], pick(states, 0)))
    return jax.vmap(run)(np.arange(len(keys)), keys, states)
