"""Find a match log on a sheet: its header, its rows and the two columns of names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, compress, product

import numpy as np
from numpy.typing import NDArray

from evo.formats import match_cells, match_headings
from evo.formats.match_cells import is_name
from evo.formats.match_headings import (
    HOME_AWAY,
    OWN_OPPONENT,
    WHITE_BLACK,
    Column,
    Holds,
    Sides,
    classify,
    words,
)
from evo.formats.spreadsheet import Row
from evo.strategies.errors import listed, quoted

_HEADER_ROWS, _SAMPLE_ROWS, _MOST_COLUMNS = 10, 64, 256
_ID = re.compile(r"#?\d[\w-]*(\.0)?|[^\W\d].*")
_OF_SEATS = {"colour", "color", "pieces", "side", "venue", "location"}
_OF_RESULTS = (Holds.RESULT, Holds.WINNER, Holds.LOSER, Holds.SCORE, Holds.WINS)


@dataclass(frozen=True)
class Log:
    """A sheet with one match in each row. Side 0 is the one that `sides.first` names."""

    header: list[str]
    """The columns' headings, which are all empty if the sheet has no header."""
    rows: Sequence[Row]
    sides: Sides
    names: tuple[int, int]
    """The index of the column that holds each side's names."""

    @cached_property
    def columns(self) -> list[Column]:
        """Every column except the two that hold the entrants' names."""
        return [x for x in classify(self.header, self.sides) if x.place not in self.names]

    @property
    def lead(self) -> int:
        """The side whose score comes first in "2-1", where the heading does not say.

        That is White, player 1 or the winner. Logs put home and away in either order, and
        their scores follow suit, so there it is the side on the left.
        """
        return int(self.sides == HOME_AWAY and self.names[1] < self.names[0])

    @cached_property
    def seats(self) -> tuple[Column, Sides, NDArray[np.bool_]] | None:
        """Any column of colours or venues, its two sides, and a mask of the Black or away rows."""
        own = self.having(Holds.OTHER, Holds.NAME) if self.sides == OWN_OPPONENT else []
        for column, sides in product(own, (WHITE_BLACK, HOME_AWAY)):
            cells = [cell.casefold() for cell in self.cells(column.place)]
            seats = {cell: sides.named_in([cell]) for cell in set(cells) - {"", "n", "neutral"}}
            found = set(seats.values())
            if found == {0, 1} or (found == {1} and column.words & _OF_SEATS):
                return column, sides, np.array([seats.get(cell) == 1 for cell in cells])
        return None

    def having(self, *roles: Holds) -> list[Column]:
        """Returns the columns in these roles that are not blank, in the order of their headings."""
        found = (x for x in self.columns if x.role in roles and any(self.cells(x.place)))
        return sorted(found, key=lambda column: column.heading)

    def cells(self, place: int) -> list[str]:
        return [row.cells[place] if place < len(row.cells) else "" for row in self.rows]

    def titles(self, *places: int, most: int = 4) -> str:
        """Returns the headings of the columns at `places`, listed for a message to the user."""
        titles = [quoted(self.header[x]) if self.header[x] else f"column {x + 1}" for x in places]
        return listed(titles, most)

    def lines(self, chosen: NDArray[np.bool_]) -> str:
        """Returns the line numbers of the `chosen` rows, listed for a message to the user."""
        lines = [str(row.line) for row in compress(self.rows, chosen)]
        return f"rows {listed(lines)}" if len(lines) > 1 else f"row {lines[0]}"


def find_log(rows: Sequence[Row]) -> Log | None:
    """Returns the log, or None if the rows are something else, such as a payoff table."""
    return find_by_headings(rows) or _by_content(rows)


def find_by_headings(rows: Sequence[Row]) -> Log | None:
    """Returns a log whose headings say where its names are. Names are preferred to numbers."""
    for top, row in enumerate(rows[: min(_HEADER_ROWS, len(rows) - 1)]):
        header, body = row.cells[:_MOST_COLUMNS], rows[top + 1 :]
        if sum(map(is_name, header)) < 2:
            continue
        numbered = None
        for sides in match_headings.ALL_SIDES:
            columns = classify(header, sides)
            first, second = (_name_column(columns, side, body) for side in (0, 1))
            if first is None or second is None:
                continue
            log = Log(header, body, sides, (first.place, second.place))
            if _holds_names(body, first.place) and _holds_names(body, second.place):
                return log
            if numbered is None and _numbers_are_entrants(log, first):
                numbered = log
        if numbered is not None:
            return numbered
    return None


def _name_column(columns: Sequence[Column], side: int, body: Sequence[Row]) -> Column | None:
    def preference(column: Column) -> tuple[bool, bool, bool, bool, list[str]]:
        is_id, is_text = column.role is Holds.ID, _holds_names(body, column.place)
        found = column.words
        return not is_text, is_id, "name" not in found, "side" in found, sorted(found)

    own = [x for x in columns if x.side == side and x.role in (Holds.NAME, Holds.ID)]
    return min((x for x in own if is_name(x.heading)), key=preference, default=None)


def _sample(body: Sequence[Row], place: int) -> list[str]:
    return [x.cells[place] for x in body[:_SAMPLE_ROWS] if place < len(x.cells) and x.cells[place]]


def _holds_names(body: Sequence[Row], place: int) -> bool:
    cells = _sample(body, place)
    return 2 * sum(map(is_name, cells)) > len(cells)


def _numbers_are_entrants(log: Log, first: Column) -> bool:
    """Returns whether the numbers in the two columns of names are entrants' ids.

    Under "player 1" or "winner" they are. Under "a" or "left" they may be payoffs.
    """
    ids = [cell for place in log.names for cell in _sample(log.rows, place)]
    if 2 * sum(bool(_ID.fullmatch(cell)) for cell in ids) <= len(ids):
        return False
    if any(first.heading in _sample(log.rows, column.place) for column in log.columns[:1]):
        return False  # a table whose rows and columns are both "model a", "model b"
    if log.sides == match_headings.WINNER_LOSER:
        return bool(first.words) or "winner" in words(first.heading)
    is_specific = bool(first.words) or log.sides == WHITE_BLACK
    results = [column for column in log.columns if column.role in _OF_RESULTS]
    if [column.place for column in results] == [0]:  # "result" may be the corner of a table
        return is_specific and any(_is_result(x) or x in ids for x in _sample(log.rows, 0))
    return is_specific and bool(results)


def _by_content(rows: Sequence[Row]) -> Log | None:
    """Returns a log whose names are in the first two columns that have an entrant in common."""
    for top in range(min(_HEADER_ROWS, len(rows) - 1)):
        body, first = rows[top:], rows[top].cells
        for names in _columns_of_words(body):
            left, right = (set(_sample(body[1:], place)) for place in names)
            if len(left) == 1 and _is_grid(body, names):
                continue
            is_match = any(first[x] in left | right for x in names) or any(map(_is_result, first))
            if not (left & right or (is_match and names[1] == names[0] + 1)):
                continue
            if is_match:
                width = min(max(len(row.cells) for row in body), _MOST_COLUMNS)
                return Log([""] * width, body, Sides(frozenset(), frozenset()), names)
            return _with_unknown_headings(first[:_MOST_COLUMNS], body[1:], names)
    return None


def _with_unknown_headings(header: list[str], body: Sequence[Row], names: tuple[int, int]) -> Log:
    """Returns a log whose sides go by the words in which the two headings of names differ."""
    left, right = (words(header[place]) for place in names)
    for sides in match_headings.ALL_SIDES:
        named = sides.named_in(left - right), sides.named_in(right - left)
        if set(named) == {0, 1}:
            return Log(header, body, sides, (names[1], names[0]) if named[0] else names)
    return Log(header, body, Sides(left - right, right - left), names)


def _columns_of_words(body: Sequence[Row]) -> Iterator[tuple[int, int]]:
    """Yields pairs of columns that hold only words. One headed "winner" is tried last."""
    first = classify(body[0].cells[:16], Sides(frozenset(), frozenset()))
    places = [
        column.place
        for column in sorted(first, key=lambda column: column.role in _OF_RESULTS)
        if is_name(column.heading)
        and (cells := _sample(body[1:], column.place))
        and all(map(is_name, cells))
    ]
    for pair in sorted(combinations(places, 2), key=lambda x: first[x[1]].role in _OF_RESULTS):
        yield min(pair), max(pair)


def _is_grid(body: Sequence[Row], names: tuple[int, int]) -> bool:
    """Whether every row has more than three filled cells, and a different entry in the second name
    column. That column then probably lists a table's actions, since opponents repeat in a log."""
    actions = [row.cells[names[1] : names[1] + 1] for row in body if len(row.filled) > 3]
    return len(set(map(tuple, actions))) == len(body)


def _is_result(cell: str) -> bool:
    readers = (match_cells.number, match_cells.from_score, match_cells.from_word)
    is_likelier_a_heading = cell.casefold() in ("x", "y", "n")
    return not is_likelier_a_heading and any(read(cell) is not None for read in readers)
