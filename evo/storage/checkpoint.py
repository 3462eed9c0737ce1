"""Save and restore a run's progress: arrays and JSON in one NumPy archive, with no pickles."""

import io
import json
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from evo.formats.atomic import write_atomically
from evo.learners.protocol import Strategies
from evo.records import from_plain, to_plain
from evo.results import Stage
from evo.storage.history import Moment
from evo.storage.store import undamaged
from strategies.arrays import Array
from strategies.curve import Curve

STATE_FORMAT = 1
"""Raise this when any learner's state changes shape. Older checkpoints then redo their stage."""


@dataclass
class Progress:
    """All that it takes to carry on. A checkpoint saves exactly this."""

    starts: list[Strategies]
    """What each replica of the last stage ended on, or else the user's start, or nothing."""
    earlier: list[Strategies] = field(default_factory=list)
    """What `starts` was before that stage."""
    finished: list[Stage] = field(default_factory=list)
    moments: list[Moment] = field(default_factory=list)
    stalled: bool = False
    step: int = 0
    seconds: float = 0.0
    states: list[list[Array]] = field(default_factory=list)
    """The leaves of each replica's state, part-way through a stage."""


@dataclass(frozen=True)
class _Header:
    state_format: int
    finished: tuple[Stage, ...]
    moments: tuple[Moment, ...]
    stalled: bool
    step: int
    seconds: float
    bins: tuple[tuple[int, ...], ...]
    """For the curves of each replica in `starts` and then in `earlier`, their `bins`."""
    starts: int
    leaves: tuple[int, ...]
    """How many arrays each replica's state has."""


def save(path: Path, progress: Progress) -> None:
    replicas = progress.starts + progress.earlier
    header = _Header(
        STATE_FORMAT,
        tuple(progress.finished),
        tuple(progress.moments),
        progress.stalled,
        progress.step,
        progress.seconds,
        tuple(tuple(curve.bins for curve in replica) for replica in replicas),
        len(progress.starts),
        tuple(map(len, progress.states)),
    )
    arrays = [np.frombuffer(json.dumps(to_plain(header)).encode(), "uint8")]
    arrays += [part for replica in replicas for c in replica for part in (c.edges, c.terms)]
    arrays += [leaf for state in progress.states for leaf in state]
    np.savez(buffer := io.BytesIO(), *arrays, allow_pickle=False)
    write_atomically(path, buffer.getvalue())


def restore(path: Path) -> Progress:
    with undamaged(path, "delete it, and evo resume will start the run afresh"):
        with np.load(io.BytesIO(path.read_bytes()), allow_pickle=False) as archive:
            arrays = iter([archive[f"arr_{i}"] for i in range(len(archive.files))])
        header = from_plain(_Header, json.loads(next(arrays).tobytes()))
        replicas = [
            tuple([Curve(next(arrays), next(arrays), n) for n in bins]) for bins in header.bins
        ]
        states = [[next(arrays) for _ in range(count)] for count in header.leaves]
    ended = Progress(
        starts=replicas[: header.starts],
        earlier=replicas[header.starts :],
        finished=list(header.finished),
        moments=[moment for moment in header.moments if moment.stage <= len(header.finished)],
        stalled=header.stalled,
    )
    if header.state_format != STATE_FORMAT:
        return ended
    return replace(
        ended, moments=list(header.moments), step=header.step, seconds=header.seconds, states=states
    )
