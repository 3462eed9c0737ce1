"""Carry out an evolution in its folder: resume from what that holds, and save progress."""

import logging
import shlex
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import jax
import numpy as np

from evo.devices.choice import announce
from evo.dynamics.graphs import edges_of
from evo.evolving import outcome, simulating
from evo.evolving.job import Job
from evo.evolving.simulating import Record
from evo.formats.spreadsheet import write_rows
from evo.inputs.graphs import is_named
from evo.listeners import Listener
from evo.results import Evolution, attach
from evo.runs import folders
from evo.storage import evolutions, store
from evo.strategies.arrays import Array

CHECKPOINT_SECONDS = 2.0
_STATE_FORMAT = 1


def conduct(job: Job, folder: Path | None, listen: Listener, *, continues: bool) -> Evolution:
    """Runs the job and saves it in `folder`. A run already there is refused unless `continues`."""
    if folder is None:
        announce(job.plan.request.device)
        return _evolved(job, None, listen)
    with ExitStack() as held:
        found = partial(_found, job, folder)
        if folders.claim(folder, held, found, job.device, continues=continues) == store.RESULT:
            return evolutions.read_evolution(folder)
        with folders.advising(f"To finish the run: evo resume {shlex.quote(str(folder))}"):
            announce(job.plan.request.device)
            logging.getLogger("evo").info("Saving in %s", folder)
            return _evolved(job, folder, listen)


def _found(job: Job, folder: Path) -> None:
    request, graph = job.plan.request, job.plan.graph
    if graph is not None and not is_named(request.graph):
        evolutions.save_edges(folder, edges_of(graph))
    folders.found(folder, job.loaded, job.config, job.device, request.family, request.process)


def _evolved(job: Job, folder: Path | None, listen: Listener) -> Evolution:
    """Returns the outcome. The result is written last, so a finished run has every file."""
    frames: dict[str, Array] = {}
    if job.plan.process is None:
        result = outcome.of_limit(job)
    else:
        record, starts = simulating.begin(job)
        if folder is not None and (folder / store.CHECKPOINT).exists():
            record = _restored(folder, record)
        due = time.monotonic() + CHECKPOINT_SECONDS
        for _ in simulating.simulate(job, record, listen):
            if folder is not None and (began := time.monotonic()) >= due:
                _save(folder, record)
                # A large population takes long to write, and must not crowd out its evolution.
                due = time.monotonic() + max(CHECKPOINT_SECONDS, 10 * (time.monotonic() - began))
        result, frames = outcome.of_record(job, record, starts), _frames(job, record)
    if folder is not None:
        result = replace(result, run_dir=str(folder))
        evolutions.save_arrays(folder / store.FRAMES, frames)
        if frames:
            write_rows(folder / store.SHARES, evolutions.share_rows(result, frames))
        store.write_record(folder / store.RESULT, result)
        (folder / store.CHECKPOINT).unlink(missing_ok=True)
    return attach(result, frames=frames)


def _frames(job: Job, record: Record) -> dict[str, Array]:
    """Returns what the report draws, with traits in the game's own units."""
    frames = {name: np.array(values) for name, values in record.lists.items() if name != "totals"}
    for role, members in enumerate(job.plan.members):
        if members.traits is not None:
            frames[f"ends {role}"] = members.traits.shown(
                np.outer([0, 1], np.ones(len(members.traits.names)))
            )
    return frames


def _save(folder: Path, record: Record) -> None:
    arrays = {f"batch {n}": np.asarray(x) for n, x in enumerate(jax.tree.leaves(record.batch))}
    arrays |= {f"list {name}": np.array(values) for name, values in record.lists.items()}
    header = {"format": _STATE_FORMAT, "step": record.step, "seconds": record.seconds}
    evolutions.save_arrays(folder / store.CHECKPOINT, arrays | header)


def _restored(folder: Path, fresh: Record) -> Record:
    """Returns the saved record, or the `fresh` one if another version's state has another shape."""
    path = folder / store.CHECKPOINT
    with store.undamaged(path, "delete it, and evo resume will start the run afresh"):
        arrays, (leaves, shape) = evolutions.read_arrays(path), jax.tree.flatten(fresh.batch)
        if arrays["format"] != _STATE_FORMAT:
            return fresh
        saved = [arrays[f"batch {n}"].reshape(own.shape) for n, own in enumerate(leaves)]
        lists = {
            k.removeprefix("list "): list(v) for k, v in arrays.items() if k.startswith("list ")
        }
        return Record(
            jax.tree.unflatten(shape, saved), int(arrays["step"]), float(arrays["seconds"]), lists
        )
