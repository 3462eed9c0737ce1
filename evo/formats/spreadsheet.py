"""CSV and TSV files as rows of cells."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from numbers import Integral
from pathlib import Path
from typing import NamedTuple

from evo.formats.atomic import write_atomically
from evo.formats.text import printable
from strategies.errors import InputError

Cell = str | float | None

_SEPARATORS = "\t;|,"  # the rarer inside a cell, the earlier: the first wins a tie
_MOST_CELLS = 2**22  # bounds the memory that a file of tiny cells takes
_SPARE_ROWS = 100  # for titles and headers, which only the caller can tell from data
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 30, 100_000
_DECLARATION = re.compile(rf'"?sep=([{_SEPARATORS}])"?[{_SEPARATORS}]*$', re.I | re.M)
# What a spreadsheet would run, behind any apostrophes: counting those keeps the guard reversible.
_FORMULA = re.compile(r"['\s]*[=+\-@]")


class Row(NamedTuple):
    """A row that is not blank, and the line of the file on which it starts."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        """The cells that are not empty."""
        return [cell for cell in self.cells if cell]

    @property
    def start(self) -> int:
        """The index of the first filled cell."""
        return next(index for index, cell in enumerate(self.cells) if cell)

    @property
    def end(self) -> int:
        """The index after the last filled cell."""
        return next(end for end in range(len(self.cells), 0, -1) if self.cells[end - 1])


def split_rows(
    text: str, sense: Callable[[list[Row]], float], most_rows: int
) -> tuple[list[Row], str]:
    """The rows of `text`, at least one, and the separator between their cells.

    Commas and semicolons also occur inside cells, so counting them settles nothing. The caller
    knows what the cells should hold, and `sense` rates the first rows under each separator.
    """
    if declared := _DECLARATION.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        head = text.lstrip()[:_SAMPLE_CHARACTERS]
        present = [each for each in _SEPARATORS if each in head] or [" "]
        separator = max(present, key=lambda each: sense(_sample(head, each)))
    if text.count(separator) + text.count("\n") > _MOST_CELLS:
        raise InputError(f"this is over the limit of {_MOST_CELLS:,} cells: use a smaller file")
    rows = list(islice(_rows(text, separator, strict=True), most_rows + _SPARE_ROWS + 1))
    if len(rows) > most_rows + _SPARE_ROWS:
        raise InputError(f"this is over the limit of {most_rows:,} rows: use a smaller file")
    if not rows:
        raise InputError("the file is empty: check that the right sheet was saved")
    return rows, separator


def write_rows(path: Path, rows: Iterable[Iterable[Cell]]) -> None:
    """Write CSV, or TSV if the suffix says so: numbers in full, None as empty, text never live."""
    separator = "\t" if path.suffix.lower() == ".tsv" else ","
    text = "".join(separator.join(map(_written, row)) + "\n" for row in rows)
    # Excel takes a file for UTF-8 only if it has a byte order mark, which ASCII can do without.
    write_atomically(path, text.encode("ascii" if text.isascii() else "utf-8-sig", "replace"))


def _sample(head: str, separator: str) -> list[Row]:
    with suppress(InputError):
        return list(islice(_rows(head, separator, strict=False), _SAMPLE_ROWS))
    return []


def _rows(text: str, separator: str, *, strict: bool) -> Iterator[Row]:
    # Strictness catches a lost quote, which would swallow rows, but would also refuse "a" ,"b".
    text = re.sub(rf'"(?<!"") ++(?=[{separator}\n]|\Z)', '"', text)
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for written in reader:
            cells = [_unguarded(printable(cell)) for cell in written]
            if any(cells):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"row {line} has a stray quotation mark, or a cell of over {csv.field_size_limit():,} "
            "characters: close or remove the quotation mark, or shorten the cell"
        ) from None


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _written(cell: Cell) -> str:
    if cell is None:
        return ""
    if not isinstance(cell, str):
        return repr(int(cell) if isinstance(cell, Integral) else float(cell))
    text = "'" + cell if _FORMULA.match(cell) else cell
    if re.search(rf'[{_SEPARATORS}"\r\n]', text):
        return '"' + text.replace('"', '""') + '"'
    return text
