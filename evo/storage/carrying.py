"""Keep a run's game and family to hand, wherever its folder goes."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from evo.formats.atomic import write_atomically

CARRIED = "carried"
_MOST_BYTES = 2**24


def carry(folder: Path, files: Iterable[Path]) -> None:
    for file in files:
        if file.stat().st_size <= _MOST_BYTES:
            (folder / CARRIED).mkdir(exist_ok=True)
            write_atomically(folder / CARRIED / file.name, file.read_bytes())


def located(file: Path, folder: Path, fits: Callable[[Path], bool]) -> Path:
    """The `file`, unless it is gone. Then one that `fits`: that moved along with the run's `folder`
    and so still has any modules beside it, or else the run's own copy."""
    if os.path.exists(file):  # noqa: PTH110 (`exists` raises if it may not look)
        return file
    tails = [Path(*file.parts[start:]) for start in range(1, len(file.parts))]
    near = [above / tail for above in folder.resolve().parents for tail in tails]
    each = (*near, folder / CARRIED / file.name)
    return next((x for x in each if os.path.isfile(x) and fits(x)), file)  # noqa: PTH113
