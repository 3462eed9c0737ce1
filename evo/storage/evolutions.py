"""The files of an evolution's folder that a run's does not have."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from evo.formats.atomic import write_atomically
from evo.results import Evolution, attach, share_columns
from evo.storage import store
from evo.storage.paths import writable
from evo.strategies.arrays import Array
from evo.strategies.errors import InputError, quoted


def read_evolution(folder: Path) -> Evolution:
    """Returns the finished evolution that is saved in `folder`, without running any of its code."""
    if not (folder / store.RESULT).exists():
        raise InputError(f"{quoted(folder, 200)} is unfinished: finish it with evo resume")
    found = store.read_record(folder / store.RESULT, Evolution)
    with store.undamaged(folder / store.FRAMES):
        frames = read_arrays(folder / store.FRAMES)
    return attach(replace(found, run_dir=str(folder)), frames=frames)


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    """Writes a NumPy archive, with the lightest compression, which is enough for a lattice."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.save(file, values, allow_pickle=False)
    write_atomically(path, buffer.getvalue())


def read_arrays(path: Path) -> dict[str, Array]:
    with np.load(io.BytesIO(path.read_bytes()), allow_pickle=False) as archive:
        return dict(archive)


def save_edges(folder: Path, edges: Array) -> None:
    with writable(folder):
        if (folder / store.EDGES).exists() and not np.array_equal(read_edges(folder), edges):
            raise InputError(f"{quoted(folder, 200)} holds another graph: choose another --out")
        save_arrays(folder / store.EDGES, {"edges": edges})


def read_edges(folder: Path) -> Array:
    with store.undamaged(folder / store.EDGES):
        return read_arrays(folder / store.EDGES)["edges"]


def share_rows(evolution: Evolution, frames: Mapping[str, Array]) -> Iterator[list[Any]]:
    """Yields a header, and then the mean shares over the seeds at each recorded step."""
    columns = share_columns(evolution, frames)
    yield list(columns)
    yield from map(list, zip(*(x.tolist() for x in columns.values()), strict=True))
