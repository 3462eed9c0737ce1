"""Excel's .xlsx workbooks as rows of cells."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

from evo.formats.text import MEBIBYTE
from evo.strategies.errors import InputError, quoted, unknown

_MOST_UNPACKED = 64 * MEBIBYTE
_MOST_BESIDE_SHEETS = 16 * MEBIBYTE
"""Strings and styles are kept in memory, at many times their size."""
_LAST_ROW = 2**20


def sheet_rows(data: bytes, name: str | None, notes: list[str]) -> Iterator[list[str]]:
    """Every row of the sheet of that `name`, or else of the first one that holds anything."""
    from openpyxl import load_workbook  # slow to import

    try:
        _check_size(data)
        with warnings.catch_warnings(action="ignore"):  # of styles and such that it drops
            book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            sheets = {sheet.title: sheet for sheet in book.worksheets}
            if name is not None and name not in sheets:
                raise unknown("sheet", name, sheets)
            for sheet in sheets.values():
                sheet.reset_dimensions()  # some programs write wrong ones
            if name is None:
                name = _first_used(sheets, notes)
            for row in islice(sheets[name].values, _LAST_ROW):
                yield ["" if cell is None else str(cell) for cell in row]
    except InputError:
        raise
    except Exception:  # openpyxl lets through whatever its parts raise
        raise InputError(
            "this is not an .xlsx workbook, or it is damaged or locked: save it again, or as CSV"
        ) from None


def _check_size(data: bytes) -> None:
    """`zipfile` unpacks no more than the sizes that an archive declares."""
    parts = [x for x in zipfile.ZipFile(io.BytesIO(data)).infolist() if "/media/" not in x.filename]
    whole = sum(part.file_size for part in parts)
    beside = sum(part.file_size for part in parts if "worksheets/" not in part.filename)
    if whole > _MOST_UNPACKED or beside > _MOST_BESIDE_SHEETS:
        raise InputError(
            f"it unpacks to {whole // MEBIBYTE:,} MiB, over the limit of 64 MiB of sheets and "
            "16 MiB of text and styles: save just the table, as CSV"
        )


def _first_used(sheets: dict[str, Any], notes: list[str]) -> str:
    def is_used(sheet: Any) -> bool:
        cells = (cell for row in islice(sheet.values, 256) for cell in row)
        return sheet.sheet_state == "visible" and any(cell is not None for cell in cells)

    first, *others = [name for name, sheet in sheets.items() if is_used(sheet)] or [*sheets][:1]
    if others:
        notes.append(f"only sheet {quoted(first)} is read, and not {quoted(others[0])}")
    return first
