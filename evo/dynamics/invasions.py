"""Fixation on a graph, by simulating one mutant after another in each of many seeds."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from evo.dynamics.on_graphs import OnGraph
from evo.dynamics.process import Batch, Process, Turn, advance, below
from evo.jax_utils.compiling import mesh_for, width
from evo.strategies.arrays import Array
from evo.strategies.pytree import pytree

_MOST_SEEDS, _MOST_NODES, _TRIALS_A_SEED = 2**9, 2**17, 64
_NANOSECONDS_A_CALL, _PATIENCE = 2e8, 2e10


class Trials(NamedTuple):
    people: Array  # (S, N): 1 for a mutant
    left: Array  # (S,): the trials that each seed has still to finish
    fixed: Array  # (S,)


@pytree
class Invasions(Process):
    """Each seed has a set number of trials, since a set time would favour short ones."""

    inner: OnGraph

    def start(self, origins: list[Array], rng: np.random.Generator) -> Trials:
        """Returns the first state, from each seed's number of trials."""
        (trials,), size = origins, self.inner.graph.size
        people = np.arange(size) == rng.integers(size, size=(len(trials), 1))
        return Trials(people.astype("int32"), trials, 0 * trials)

    def step(self, state: Trials, turn: Turn) -> Trials:
        size, shape = self.inner.graph.size, self.inner.graph.shape
        people = self.inner.step(state.people.reshape(-1, *shape), turn).reshape(-1, size)
        mutants = people.sum(axis=1)
        is_over = ((mutants == 0) | (mutants == size)) & (state.left > 0)
        fresh = np.arange(size) == below(turn.words(1, 1, part=2)[0], size).T
        people = jnp.where(is_over[:, None], fresh, people)
        return Trials(people, state.left - is_over, state.fixed + (is_over & (mutants == size)))

    def observe(self, state: Trials, turn: Turn) -> Array:
        return state.left[:, None]

    def cost(self, seeds: int) -> float:
        return self.inner.cost(seeds)


def affordable_trials(process: OnGraph, most: int) -> int:
    """Returns `most` trials, or as many as take about ten seconds under weak selection."""
    seeds = _seeds(process, most)
    generations = 4 * np.log(process.graph.size)
    found = 1e10 * width() * seeds / (generations * process.cost(seeds))
    return most if found >= most else max(100, int(float(f"{found:.1g}")))


def simulate(
    process: OnGraph, trials: int, key: Array, report: Callable[[float, str], None]
) -> int | None:
    """Returns how many of `trials` mutants take over, or None if they coexist for too long."""
    seeds, invasions = _seeds(process, trials), Invasions(process)
    quotas = (trials + np.arange(seeds)) // seeds
    zeros, state = np.zeros((seeds, 1)), invasions.start([quotas], np.random.default_rng(key))
    batch = Batch(state, np.arange(seeds, dtype="uint32"), zeros, zeros)
    stride = max(1, int(_NANOSECONDS_A_CALL * width() / process.cost(seeds)))
    step, left, waited = 0, trials, 0.0
    # A lone mutant that spreads at all needs about a generation for each node.
    while left and waited < max(_PATIENCE, 4 * process.graph.size * process.cost(seeds)):
        batch = advance(invasions, batch, key, step, step + stride, mesh_for(seeds))
        step, now = step + stride, int(np.asarray(batch.last).sum())
        is_stuck = left - now <= left // 1000
        waited = (waited + stride * process.cost(seeds) / width()) * is_stuck
        left = now
        report(1 - left / trials, f"{trials - left:,} invasions")
    return None if left else int(np.asarray(batch.state.fixed).sum())


def _seeds(process: OnGraph, trials: int) -> int:
    most = min(_MOST_SEEDS, _MOST_NODES // process.graph.size) * width()
    return max(2, min(most, trials // _TRIALS_A_SEED))
