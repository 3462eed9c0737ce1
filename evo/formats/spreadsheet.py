"""CSV and TSV files as rows of cells."""

import re
from collections.abc import Iterable
from numbers import Integral
from pathlib import Path

from evo.formats.atomic import write_atomically

Cell = str | float | None

# What a spreadsheet would run, behind any apostrophes: counting those keeps the guard reversible.
_FORMULA = re.compile(r"['\s]*[=+\-@]")


def write_rows(path: Path, rows: Iterable[Iterable[Cell]]) -> None:
    """Write CSV, or TSV if the suffix says so: numbers in full, None as empty, text never live."""
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    text = "".join(separator.join(map(_written, row)) + "\n" for row in rows)
    # Excel takes a file for UTF-8 only if it has a byte order mark, which ASCII can do without.
    write_atomically(path, text.encode("ascii" if text.isascii() else "utf-8-sig", "replace"))


def _written(cell: Cell) -> str:
    if cell is None:
        return ""
    if not isinstance(cell, str):
        return repr(int(cell) if isinstance(cell, Integral) else float(cell))
    text = "'" + cell if _FORMULA.match(cell) else cell
    return '"' + text.replace('"', '""') + '"' if re.search(r'[,;"\t\r\n]', text) else text
