"""Read a graph from a list of its edges, with the names of two nodes in each row."""

import re
from pathlib import Path

import numpy as np

from evo.formats.spreadsheet import Row, read_rows
from evo.formats.text import MEBIBYTE, naming
from evo.strategies.arrays import Array
from evo.strategies.errors import InputError, quoted

_MOST_BYTES, _MOST_EDGES = 32 * MEBIBYTE, 10**6
_HEADINGS = {
    ("source", "target"),
    ("from", "to"),
    ("node1", "node2"),
    ("nodea", "nodeb"),
    ("fromnodeid", "tonodeid"),
    ("id1", "id2"),
}
_COMMENT = re.compile(r"(?:^|\s)[#%]")
_NO_WEIGHT: tuple[list[str], ...] = ([], ["{}"], ["1"], ["1.0"])


def read_edges(path: Path) -> Array:
    """Returns the distinct edges (E, 2), with nodes numbered in the order of their first rows."""
    with naming(path):
        rows, _, _ = read_rows(path, _MOST_BYTES, _pairs, _MOST_EDGES)
        rows = [row for row in map(_uncommented, rows) if row.cells]
        numbers: dict[str, int] = {}
        edges = []
        for row in rows[bool(rows) and _is_heading(rows[0]) :]:
            if len(row.cells) > 1:
                edges.append([numbers.setdefault(name, len(numbers)) for name in _ends(row)])
        for row in (row for row in rows if len(row.cells) == 1):
            if row.cells[0] not in numbers:
                raise InputError(
                    f"line {row.line} has only {quoted(row.cells[0])}, a node with no neighbour: "
                    "write two nodes on each line, or delete this one"
                )
            raise InputError(
                f"line {row.line} has only {quoted(row.cells[0])}: write two nodes on each line"
            )
        if not edges:
            raise InputError("it has no edge: write two nodes on each line, as in 0 1")
    return distinct(np.array(edges))


def distinct(edges: Array) -> Array:
    """Returns each of the `edges` (E, 2) once, whichever way round it was written."""
    return np.unique(np.sort(edges, axis=1), axis=0)


def _pairs(rows: list[Row]) -> float:
    return sum(len(_uncommented(row).cells) >= 2 for row in rows)


def _uncommented(row: Row) -> Row:
    """Returns the row's filled cells before any comment. A lone cell is split at its spaces."""
    text = _COMMENT.split("\n".join(row.filled), maxsplit=1)[0].strip()
    return Row(row.line, text.split("\n" if "\n" in text else None))


def _is_heading(row: Row) -> bool:
    return tuple("".join(filter(str.isalnum, x)).lower() for x in row.cells[:2]) in _HEADINGS


def _ends(row: Row) -> list[str]:
    first, second, *rest = row.cells
    if rest not in _NO_WEIGHT:
        raise InputError(
            f"line {row.line} has {quoted(' '.join(rest))} after its two nodes, and edges have no "
            "weights: write only two nodes on each line"
        )
    if first == second:
        raise InputError(
            f"line {row.line} joins {quoted(first)} to itself: delete it, and use --self-play if "
            "everyone plays themselves"
        )
    return [first, second]
