"""Step a job's seeds to the end, and record a bounded history of them on the way."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import jax
import numpy as np

from evo.dynamics.process import Batch, Turn, advance, observe
from evo.evolving.job import Job
from evo.jax_utils import bits
from evo.jax_utils.compiling import mesh_for
from evo.listeners import Listener
from evo.strategies.arrays import Array

_STRETCHES, _BURN_IN, _FRAMES, _PICTURES = 16, 4, 200, 60
_MOST_DRAWN, _MOST_POOLED, _QUANTILES, _MOST_CELLS, _SECONDS_A_CALL = 6, 2**16, 400, 400, 0.5


@dataclass
class Record:
    """All that is needed to carry on, and to draw what has happened. M is as in `observe`."""

    batch: Batch
    step: int = 0
    seconds: float = 0.0
    lists: dict[str, list[Array]] = field(default_factory=dict)
    """What has been noted so far, by name:

    `totals`: the batch's (S, M), at the end of the burn-in and of each later stretch;
    `times`, `first` and `mean`: each frame's step, and the first and the mean seed's (M,);
    `traits 0`, …: each frame's quantiles (d, Q) of a population's first traits;
    `picture times` and `pictures`: the first seed's lattice at some steps.
    """

    def note(self, name: str, value: Array) -> None:
        self.lists.setdefault(name, []).append(np.array(value))


def stretches(steps: int) -> Array:
    """Returns the steps at which the burn-in ends, and then each stretch of the long run."""
    return np.unique(np.arange(_BURN_IN, _STRETCHES + 1) * steps // _STRETCHES)


def begin(job: Job) -> tuple[Record, Array]:
    """Returns the record before the first step, and the kind (S,) of each seed's start."""
    process, seeds = job.plan.process, np.arange(job.seeds, dtype="uint32")
    assert process is not None
    rng = np.random.default_rng(_keys(job)[1])
    origins = job.plan.origins(job.seeds, rng)
    state = process.start(origins.values, rng)
    zeros = np.zeros(jax.eval_shape(process.observe, state, Turn(_keys(job)[0], 0, seeds)).shape)
    return Record(Batch(state, seeds, zeros, zeros)), origins.kinds


def simulate(job: Job, record: Record, listen: Listener) -> Iterator[None]:
    """Takes the `record` to the last step. It yields whenever the record could be saved."""
    process, steps, key, mesh = job.plan.process, job.steps, _keys(job)[0], mesh_for(job.seeds)
    assert process is not None
    ends = set(stretches(steps).tolist())
    frames = set(np.linspace(0, steps, _FRAMES + 1).astype(int).tolist()) - {0}
    # Pictures crowd towards the start, where a lattice changes most.
    pictures = set((np.linspace(0, 1, _PICTURES) ** 3 * steps).astype(int).tolist())
    pictures = pictures if process.picture(record.batch.state) is not None else set()

    def note() -> None:
        batch = jax.device_get(record.batch)
        if record.step in ends:
            record.note("totals", batch.totals)
        if record.step in pictures and (cells := process.picture(batch.state)) is not None:
            record.note("picture times", record.step)
            record.note("pictures", cells[:_MOST_CELLS, :_MOST_CELLS].astype("uint16"))
        if record.step in frames or not record.step:
            record.note("times", record.step)
            record.note("first", batch.last[0])
            record.note("mean", batch.last.mean(axis=0))
            for role, traits in enumerate(process.traits(batch.state)):
                record.note(f"traits {role}", _quantiles(traits))

    listen(job.plan.request.process, record.step / steps, "")
    if not record.lists:
        state, seeds = record.batch[:2]
        record.batch = record.batch._replace(last=observe(process, state, Turn(key, 0, seeds)))
        note()
    stride = 1
    for stop in sorted(x for x in ends | frames | pictures if x > record.step):
        while record.step < stop:
            began, until = time.perf_counter(), min(stop, record.step + stride)
            batch = jax.block_until_ready(
                advance(process, record.batch, key, record.step, until, mesh)
            )
            seconds = time.perf_counter() - began
            stride = max(1, int((until - record.step) * min(16, _SECONDS_A_CALL / seconds)))
            record.batch, record.step, record.seconds = batch, until, record.seconds + seconds
            if until == stop:
                note()
            listen(job.plan.request.process, until / steps, f"step {until:,}")
            yield


def _quantiles(traits: Array) -> Array:
    """Returns (d, Q) for the first seed; or for all seeds, if one individual stands for each."""
    pooled = traits[:, 0] if traits.shape[1] == 1 else traits[0, :_MOST_POOLED]
    places = (np.arange(_QUANTILES) + 0.5) / _QUANTILES * len(pooled)
    return np.sort(pooled[:, :_MOST_DRAWN].T)[:, places.astype(int)]


def _keys(job: Job) -> Array:
    return bits.keys(job.plan.request.seed, bits.Purpose.EVOLUTION, count=2)
