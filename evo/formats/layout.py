"""Find a payoff table on a sheet: what is title, what is label and what is payoff."""

import re
from collections import Counter
from itertools import filterfalse
from typing import NamedTuple

from evo.formats.numerals import is_number
from evo.formats.spreadsheet import Row
from evo.formats.table import check_actions
from strategies.errors import InputError, quoted

CORNER = "row \\ column"  # in the top left cell, it says that both sides have labels

_CORNERS = re.compile(
    r".*\\.*|rows?\W+col\w*|rows?|strateg(y|ies)|actions?|names?|labels?|players?|payoffs?"
    r"|thresholds?|index|id|vs\.?|#|unnamed: 0",
    re.IGNORECASE,
)
_TOTALS = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)
# Meant as a payoff, so it is reported rather than taken for a label: nan, #DIV/0!, (5), 1.2.3.
_FAILED_NUMBER = re.compile(r"[+\-−]?(nan|inf|infinity|∞)|#?n/?a|null|#.+[!?]|\W*+\d[\W\d]*", re.I)


class Layout(NamedTuple):
    """A table taken apart. A missing label is empty."""

    row_labels: list[str]
    column_labels: list[str]
    body: list[Row]  # the payoff cells alone, the same number in each row
    first_column: int  # where the payoffs start on the sheet, counting from 1


def find_table(rows: list[Row]) -> Layout:
    """Take apart the table among `rows`, refusing one that is ragged or too large."""
    rows = _without_captions(rows)
    start, end = min(row.start for row in rows), max(row.end for row in rows)
    rows = _with_corner([Row(row.line, row.cells[start:end]) for row in rows])
    _refuse_ragged(rows, start)
    has_header, has_stub = _labelled_sides(rows, start)
    header = rows[0].cells if has_header else [""] * len(rows[0].cells)
    body = rows[has_header:]
    check_actions(len(body), "rows")
    check_actions(len(header) - has_stub, "columns")
    if header[0] != CORNER:  # what this program wrote has no totals, whatever its labels
        _refuse_totals(body[-1].cells[0], "row")
        _refuse_totals(header[-1], "column")
    return Layout(
        row_labels=[row.cells[0] if has_stub else "" for row in body],
        column_labels=header[has_stub:],
        body=[Row(row.line, row.cells[has_stub:]) for row in body],
        first_column=start + has_stub + 1,
    )


def _is_word(cell: str) -> bool:
    return bool(cell) and not is_number(cell) and not _FAILED_NUMBER.fullmatch(cell)


def _are_words(cells: list[str]) -> bool:
    return any(cells) and all(_is_word(cell) for cell in cells if cell)


def _without_captions(rows: list[Row]) -> list[Row]:
    """Drop titles above the table, and notes that a blank row sets off below it."""
    numeric = [index for index, row in enumerate(rows) if any(map(is_number, row.filled))]
    if not numeric:
        raise InputError(
            "there are no payoffs in it: write one number in each cell, with commas, "
            "semicolons or tabs between the cells"
        )
    last, notes = rows[numeric[-1]], rows[numeric[-1] + 1 :]
    if notes and notes[0].line > last.line + 1 and all(len(row.filled) == 1 for row in notes):
        rows = rows[: numeric[-1] + 1]

    def is_title(index: int) -> bool:
        """A lone cell at the left, or a row of another shape with the header still to come."""
        row = rows[index]
        if len(row.filled) == 1 and row.start <= last.start and row.end < last.end:
            return True
        return index + 1 < numeric[0] and (row.end != last.end or len(row.filled) == 1)

    return rows[next(filterfalse(is_title, range(numeric[0])), numeric[0]) :]


def _with_corner(rows: list[Row]) -> list[Row]:
    """Supply the corner cell that R, and many a typist, leaves out of the header."""
    first, *rest = rows
    is_header = all(map(_is_word, first.cells)) and not _CORNERS.fullmatch(first.cells[0])
    width = len(first.cells) + 1
    if is_header and all(len(row.cells) == width and _is_word(row.cells[0]) for row in rest):
        return [Row(first.line, ["", *first.cells]), *rest]
    return rows


def _refuse_ragged(rows: list[Row], margin: int) -> None:
    [(width, _)] = Counter(len(row.cells) for row in rows).most_common(1)
    usual = next(row for row in rows if len(row.cells) == width)
    for line, cells in rows:
        if len(cells) != width:
            fault = "is missing" if len(cells) < width else "is one too many"
            raise InputError(
                f"row {line}, column {margin + min(len(cells), width) + 1} {fault}, as row "
                f"{usual.line} ends at column {margin + width}: make the rows equally long, "
                "and put quotation marks round a cell that holds a comma"
            )


def _refuse_totals(label: str, side: str) -> None:
    if _TOTALS.fullmatch(label):
        raise InputError(
            f"the last {side}, {quoted(label)}, looks like totals: delete it, or rename it if it "
            "is an action"
        )


def _labelled_sides(rows: list[Row], margin: int) -> tuple[bool, bool]:
    """Whether the first row holds labels, and whether the first column does."""
    corner, *top = rows[0].cells
    side = [row.cells[0] for row in rows[1:]]
    if _CORNERS.fullmatch(corner) and top:
        return True, True
    mirrored = len(top) > 1 and top == side and len(set(top)) == len(top)
    if not corner:
        if mirrored or any(map(_is_word, top + side)) or (_counts(top) and _counts(side)):
            return True, True
        raise InputError(
            f"row {rows[0].line}, column {margin + 1} is empty: fill in its payoff or, if the "
            f"first row and column are labels, write {CORNER} there"
        )
    if not _is_word(corner):
        return False, False
    if mirrored:
        return True, True
    if _are_words(top) or not top:
        return True, _are_words(side)
    # With numbers on both sides of it, the corner is a mistyped payoff or heads numeric labels.
    return False, _are_words([corner, *side])


def _counts(cells: list[str]) -> bool:
    """Whether `cells` are 0, 1, … or 1, 2, …, as pandas and people number things."""
    return len(cells) > 1 and any(
        cells == [str(first + step) for step in range(len(cells))] for first in (0, 1)
    )
