"""Read a graph from a list of its edges, with the names of two nodes in each row."""

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

import numpy as np

from evo.formats.spreadsheet import Row, read_rows
from evo.formats.text import MEBIBYTE, naming
from evo.strategies.arrays import Array
from evo.strategies.errors import InputError, quoted

_MOST_BYTES, _MOST_EDGES, _MOST_TITLES = 32 * MEBIBYTE, 10**6, 10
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


def read_edges(path: Path, note: Callable[[str], None] = lambda text: None) -> Array:
    """Returns the distinct edges (E, 2), with nodes numbered in the order of their first rows."""
    with naming(path):
        rows, _, _ = read_rows(path, _MOST_BYTES, _pairs, _MOST_EDGES)
        rows = _below_heading([row for row in map(_uncommented, rows) if row.cells], note)
        _check_widths(rows)
        numbers: dict[str, int] = {}
        edges = [
            [numbers.setdefault(name, len(numbers)) for name in _ends(row)]
            for row in rows
            if len(row.cells) > 1
        ]
        for row in (row for row in rows if len(row.cells) == 1):
            alone = "" if row.cells[0] in numbers else ", a node with no neighbour"
            raise InputError(
                f"line {row.line} has only {quoted(row.cells[0])}{alone}: "
                "write two nodes on each line, or delete this one"
            )
        if not edges:
            raise InputError("it has no edge: write two nodes on each line, as in 0 1")
    spellings: dict[str, str] = {}
    for name in numbers:
        if (first := spellings.setdefault(name.casefold().rstrip("."), name)) != name:
            note(f"{quoted(first)} and {quoted(name)} are read as two different nodes")
            break
    return distinct(np.array(edges))


def distinct(edges: Array) -> Array:
    """Returns each of the `edges` (E, 2) once, whichever way round it was written."""
    return np.unique(np.sort(edges, axis=1), axis=0)


def _pairs(rows: list[Row]) -> float:
    return sum(len(_uncommented(row).cells) >= 2 for row in rows)


def _uncommented(row: Row) -> Row:
    """Returns the row's filled cells before any comment. A lone cell is split at its spaces."""
    text = unicodedata.normalize("NFKC", "\n".join(row.filled))
    text = _COMMENT.split(text, maxsplit=1)[0].strip()
    return Row(row.line, text.split("\n" if "\n" in text else None))


def _below_heading(rows: list[Row], note: Callable[[str], None]) -> list[Row]:
    """Returns the rows after any heading: one of the usual ones, or words that are no node's."""
    for place, row in enumerate(rows[:_MOST_TITLES]):
        names = ["".join(filter(str.isalnum, cell)).lower() for cell in row.cells[:2]]
        if tuple(names) in _HEADINGS or tuple(reversed(names)) in _HEADINGS:
            return rows[place + 1 :]
    later = {cell for row in rows[1:] for cell in row.cells}
    if not later or len(rows[0].cells) < 2 or any(x.isdigit() or x in later for x in rows[0].cells):
        return rows
    note(f"{quoted(' '.join(rows[0].cells))} is read as a heading: if it is an edge, move it down")
    return rows[1:]


def _check_widths(rows: list[Row]) -> None:
    for row in (row for row in rows if row.cells[2:] not in _NO_WEIGHT):
        raise InputError(
            f"line {row.line} has {quoted(' '.join(row.cells[2:]))} after its two nodes: write one "
            "edge on each line, with no weights, row numbers or other data"
        )


def _ends(row: Row) -> list[str]:
    if row.cells[0] == row.cells[1]:
        raise InputError(
            f"line {row.line} joins {quoted(row.cells[0])} to itself: delete it, and use "
            "--self-play if everyone plays themselves"
        )
    return row.cells[:2]
