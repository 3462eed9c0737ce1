"""Save the seats' learned parameters, which JSON leaves out, as named arrays with no pickles."""

import io
import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from evo import results
from evo.formats.atomic import write_atomically

_INDEX = "index"
"""The entry that holds, as JSON, each seat's trees with the name of an array at every leaf."""
_LARGE = 2**12


def save(path: Path, run: results.Run) -> None:
    arrays: dict[str, Any] = {}
    names: dict[int, str] = {}  # seats share the arrays that list a game's states

    def named(tree: Any, name: str) -> Any:
        if isinstance(tree, np.ndarray) and tree.size > _LARGE and id(tree) in names:
            return names[id(tree)]
        if isinstance(tree, np.ndarray | np.generic | float):
            name += "'" * sum(key.rstrip("'") == name for key in arrays)
            arrays[name], names[id(tree)] = tree, name
            return name
        parts = _children(tree)
        if isinstance(parts, Mapping):
            return {key: named(part, f"{name}/{key}") for key, part in parts.items()}
        return parts and [named(part, f"{name}/{key}") for key, part in enumerate(parts)]

    index = [
        [named(results.extras(seat), f"seed{r}/seat{s}") for s, seat in enumerate(seats)]
        for r, seats in enumerate(_repeats(run))
    ]
    arrays[_INDEX] = np.frombuffer(json.dumps(index).encode(), "uint8")
    np.savez(buffer := io.BytesIO(), **arrays)
    write_atomically(path, buffer.getvalue())


def restore(path: Path, run: results.Run) -> None:
    """Attaches the saved parameters to the run's seats. A model becomes plain dicts and tuples."""
    with np.load(io.BytesIO(path.read_bytes()), allow_pickle=False) as archive:
        read = cache(archive.__getitem__)

        def built(tree: Any) -> Any:
            if isinstance(tree, dict):
                return {key: built(part) for key, part in tree.items()}
            if isinstance(tree, list):
                return tuple(map(built, tree))
            return tree and read(tree)[()]

        saved = built(json.loads(archive[_INDEX].tobytes()))
    for seats, extras in zip([run.seats, *_repeats(run)], [saved[0], *saved], strict=True):
        for seat, extra in zip(seats, extras, strict=True):
            results.attach(seat, **extra)


def _repeats(run: results.Run) -> list[tuple[results.Seat, ...]]:
    return [repeat.seats for repeat in run.repeats or (run,)]


def _children(tree: Any) -> Mapping[str, Any] | Sequence[Any] | None:
    """Returns the children of a pytree node, by name if they have names, or None for a leaf."""
    import jax

    paths, _ = jax.tree.flatten_with_path(tree, is_leaf=lambda part: part is not tree)
    if any(not path for path, _ in paths):
        return None
    if all(isinstance(key, jax.tree_util.SequenceKey) for (key,), _ in paths):
        return [part for _, part in paths] or None
    return {jax.tree_util.keystr(path, simple=True): part for path, part in paths}
