"""Payoff tables in CSV and TSV files."""

import math
import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from evo.formats.layout import CORNER, Layout, find_table
from evo.formats.numerals import is_number, read_number
from evo.formats.spreadsheet import Cell, Row, split_rows
from evo.formats.table import MOST_ACTIONS, PayoffTable, distinct_labels
from strategies.errors import InputError, quoted

_TWO_WAYS = re.compile(r"\D*[1-9]\d{0,2}([.,])\d{3}\D*")  # 1.234: a fraction, or thousands?
_PAIR = re.compile(r"\(?[-−]?[\d./]+ ?[,;] ?[-−]?[\d./]+\)?")
_USE_NFG = "give the row player's payoff alone, or use an .nfg file for both players'"


def parse_payoff_csv(text: str) -> PayoffTable:
    """The table in the text of a CSV or TSV file."""
    rows, separator = split_rows(text, _sense, MOST_ACTIONS)
    layout = find_table(rows)
    _refuse_pairs(layout, separator)
    return PayoffTable(
        distinct_labels(layout.row_labels),
        distinct_labels(layout.column_labels),
        _payoffs(layout, separator),
    )


def payoff_rows(table: PayoffTable) -> Iterator[list[Cell]]:
    """The rows that `parse_payoff_csv` reads back as `table`, whatever its labels look like."""
    if (theirs := table.column_payoffs) is not None:
        constant_sum = np.ptp(table.payoffs + theirs) <= 1e-9 * np.abs(table.payoffs).max()
        if not (constant_sum or np.array_equal(theirs, table.payoffs.T)):
            raise InputError("one payoff a cell cannot hold this general-sum game: write .nfg")
    yield [CORNER, *table.columns]
    for label, payoffs in zip(table.rows, table.payoffs, strict=True):
        yield [label, *payoffs.tolist()]


def _sense(rows: list[Row]) -> float:
    """The share of cells that are numbers, and one more if some row splits and ends in one."""
    if rows and rows[0].cells[0] == CORNER:
        return math.inf  # written by this program, and no label may outvote that
    numbers = [list(map(is_number, row.filled)) for row in rows]
    share = sum(map(sum, numbers)) / max(1, sum(map(len, numbers)))
    splits = any(len(row) > 1 and row[-1] for row in numbers)
    return share + splits if any(len(row.cells) > 1 for row in rows) else -1


def _refuse_pairs(layout: Layout, separator: str) -> None:
    """Refuse a textbook's "3,3" and "5,0", which would pass for numbers with decimal commas."""
    cells = [cell for row in layout.body for cell in row.cells]
    if separator == "," and all(map(_PAIR.fullmatch, cells)):
        for cell in cells:
            if cell.endswith(",0"):
                raise InputError(
                    f"cells such as {quoted(cell)} may be pairs of payoffs: {_USE_NFG}; "
                    "if they are single numbers, write them with decimal points"
                )


def _payoffs(layout: Layout, separator: str) -> NDArray[np.float64]:
    """Every cell's value. Those that read two ways follow the decimal mark of the others."""
    payoffs = np.empty((len(layout.row_labels), len(layout.column_labels)))
    marks: set[str] = set()
    doubtful: list[tuple[int, int, str]] = []

    def refuse(r: int, c: int, fault: str) -> InputError:
        return InputError(f"row {layout.body[r].line}, column {layout.first_column + c} {fault}")

    for r, row in enumerate(layout.body):
        for c, cell in enumerate(row.cells):
            if match := _TWO_WAYS.fullmatch(cell):
                doubtful.append((r, c, match[1]))
            mark, value = ".", read_number(cell)
            if value is None:
                mark, value = ",", read_number(cell, ",")
            if value is None or not math.isfinite(value):
                at_edge = r == 0 or c == 0
                raise refuse(r, c, _fault(cell, may_be_label=at_edge and value is None))
            if not match and ("." in cell or "," in cell):
                marks.add(mark)
            payoffs[r, c] = value

    # Spreadsheets separate with semicolons where the comma is the decimal mark.
    customary = "," if separator == ";" else "."
    for r, c, written in doubtful:
        cell = layout.body[r].cells[c]
        if len(marks) != 1 and written != customary:
            raise refuse(
                r,
                c,
                f"holds {quoted(cell)}, where {quoted(written)} may mark decimals or thousands: "
                "add a zero after decimals, or leave out the thousands separator",
            )
        payoffs[r, c] = read_number(cell, next(iter(marks)) if len(marks) == 1 else written)
    return payoffs


def _fault(cell: str, *, may_be_label: bool) -> str:
    if not cell:
        return "is empty: fill in its payoff (0 for none)"
    if _PAIR.fullmatch(cell) and not is_number(cell):
        return f"holds {quoted(cell)}, a pair of payoffs: {_USE_NFG}"
    fault = f"holds {quoted(cell)}, which is not a finite number: write one such as -1, 0.5 or 2/3"
    hint = f" (if the first row and column are labels, write {CORNER} where they meet)"
    return fault + hint if may_be_label else fault
