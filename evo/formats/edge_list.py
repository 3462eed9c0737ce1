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
        rows = _below_heading([row for row in map(_uncommented, rows) if row.cells])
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
            note(
                f"{quoted(first)} and {quoted(name)} are two nodes: if they are one, spell them alike"
            )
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


def _below_heading(rows: list[Row]) -> list[Row]:
    """Returns the rows after any heading: one of the usual ones, or words above numbered nodes."""
    for place, row in enumerate(rows[:_MOST_TITLES]):
        names = ["".join(filter(str.isalnum, cell)).lower() for cell in row.cells[:2]]
        if tuple(names) in _HEADINGS or tuple(reversed(names)) in _HEADINGS:
            return rows[place + 1 :]
    is_numbered = len(rows) > 1 and all(row.cells[0].isdigit() for row in rows[1:])
    return rows[1:] if is_numbered and not any(x.isdigit() for x in rows[0].cells) else rows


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
