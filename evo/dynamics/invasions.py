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

_MOST_SEEDS, _MOST_LINKS, _TRIALS_A_SEED = 2**9, 2**19, 64
_NANOSECONDS_A_CALL, _NANOSECONDS, _PATIENCE = 2e8, 1.5e10, 2e10


class Trials(NamedTuple):
    people: Array  # (S, N): 1 for a mutant
    left: Array  # (S,): the trials that each seed has still to finish
    fixed: Array  # (S,)


@pytree
class Invasions(Process):
    """Every trial that begins is finished, since cutting them off would favour short ones."""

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


def simulate(
    process: OnGraph,
    trials: int,
    key: Array,
    report: Callable[[float, str], None],
    *,
    hurries: bool,
) -> tuple[int | None, int]:
    """Returns how many mutants took over, or None if they coexist too long, and how many tried.

    If it `hurries`, no trial begins after about ten seconds' worth of steps. Those under way are
    still finished, so by Wald's identity the expected counts keep their true ratio.
    """
    seeds, invasions = _seeds(process, trials), Invasions(process)
    quotas = (trials + np.arange(seeds)) // seeds
    zeros, state = np.zeros((seeds, 1)), invasions.start([quotas], np.random.default_rng(key))
    batch = Batch(state, np.arange(seeds, dtype="uint32"), zeros, zeros)
    cost = process.cost(seeds) / width()
    stride, step, left, waited = max(1, int(_NANOSECONDS_A_CALL / cost)), 0, trials, 0
    # A lone mutant that spreads at all needs about a generation for each node.
    while left and waited < max(_PATIENCE / cost, 4 * process.graph.size):
        batch = advance(invasions, batch, key, step, step + stride, mesh_for(seeds))
        step, each = step + stride, np.asarray(batch.state.left)
        waited = waited + stride if left - each.sum() <= left // 1000 else 0
        if hurries and step * cost > _NANOSECONDS:
            trials, each = trials - int((each - 1).clip(0).sum()), np.minimum(each, 1)
            batch = batch._replace(state=batch.state._replace(left=each))
        left = int(each.sum())
        report(1 - left / trials, f"{trials - left:,} invasions")
    return None if left else int(np.asarray(batch.state.fixed).sum()), trials


def _seeds(process: OnGraph, trials: int) -> int:
    most = min(_MOST_SEEDS, _MOST_LINKS // (process.graph.size * process.graph.most)) * width()
    return max(2, min(most, trials // _TRIALS_A_SEED))
