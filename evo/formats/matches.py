"""Logs of two-player matches: two names and a result to a row."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from evo.formats.numerals import is_number, read_number
from evo.formats.spreadsheet import Row
from evo.formats.summaries import is_summary
from evo.formats.table import MOST_ACTIONS, PayoffTable, Results
from evo.strategies.errors import InputError, quoted

_SIDE = r"(?:player|team|model|agent|bot|engine|name|side|entrant|strategy|p)"
_HEADINGS = (
    (rf"{_SIDE} ?(?:1|a|one)(?: name)?", rf"{_SIDE} ?(?:2|b|two)(?: name)?"),
    ("winner(?: name| id)?", "loser(?: name| id)?"),
    ("white(?: player)?", "black(?: player)?"),
    ("home(?: ?team)?", "(?:away|visitor)(?: ?team)?"),
    ("(?:player|team|name)", "opponent"),
    *(("first", "second"), ("a", "b"), ("left", "right")),
)
_RESULT = re.compile(r"result|outcome|winner|won|win|score|ftr|final score")
_SCORE = re.compile(r".*(?:score|goals|points|pts).*|ft[ha]g")
_SCORES = re.compile(r"(\d+(?:[.,]5)?|\d?½|1/2) ?[-–:] ?(\d+(?:[.,]5)?|\d?½|1/2)")
_WORDS = {
    **dict.fromkeys(("win", "won", "w", "true", "yes", "h"), 1.0),
    **dict.fromkeys(("loss", "lose", "lost", "l", "false", "no"), 0.0),
    **dict.fromkeys(("draw", "drawn", "drew", "tie", "tied", "d", "t", "=", "tie (bothbad)"), 0.5),
}
_HEADER_ROWS = 10


def parse_matches(rows: Sequence[Row]) -> PayoffTable | None:
    """Each entrant's mean result against each other, or None if the rows are no such log.

    Where two have not met, it is NaN.
    """
    if (found := _headed(rows) or _unheaded(rows)) is None:
        return None
    header, body, sides = found
    columns, notes = _result_columns(header, body, sides), []
    names: dict[str, int] = {}
    spelt: dict[str, str] = {}
    played = []
    for row in body:
        cells = row.cells + [""] * (max(*sides, *columns) + 1 - len(row.cells))
        pair, result = [cells[side] for side in sides], [cells[column] for column in columns]
        if cells == header or (is_summary(row.filled[0]) and not all(pair)):
            continue
        if len(row.filled) == 1 and row is body[-1]:  # a note below
            continue
        keys = list(map(_key, pair))
        if not all(pair) or keys[0] == keys[1]:
            raise InputError(f"row {row.line} does not name two entrants: mend it or delete it")
        if columns and set(result) <= {"", "*", "-"}:
            notes = [f"matches with no result, as in row {row.line}, are left out"]
            continue
        for key, name in zip(keys, pair, strict=True):
            spelt.setdefault(key, name)
        first, second = (names.setdefault(key, len(names)) for key in keys)
        played.append((first, second, _score(row, result, keys, header, sides)))
        if len(names) > MOST_ACTIONS:
            raise InputError(f"the log has over {MOST_ACTIONS:,} entrants: use a smaller one")
    if not played:
        raise InputError("the log has no results: give one for each match")
    firsts, seconds, scores = map(np.array, zip(*played, strict=True))
    points, counts = np.zeros((2, len(names), len(names)))
    np.add.at(points, (firsts, seconds), _from_codes(scores))
    np.add.at(counts, (firsts, seconds), 1)
    points, counts = points + (counts - points).T, counts + counts.T
    means = np.divide(points, counts, out=np.full_like(points, np.nan), where=counts > 0)
    labels, results = (tuple(spelt.values()),) * 2, Results(1.0, counts)
    return PayoffTable(labels, means[None], symmetric=True, results=results, notes=tuple(notes))


_Found = tuple[list[str], Sequence[Row], tuple[int, int]]


def _headed(rows: Sequence[Row]) -> _Found | None:
    for index, row in enumerate(rows[: min(_HEADER_ROWS, len(rows) - 1)]):
        words = list(map(_bare, row.cells[:64]))
        for headings in _HEADINGS:
            sides = [[c for c, word in enumerate(words) if re.fullmatch(x, word)] for x in headings]
            if not all(sides):
                continue
            found = sides[0][0], sides[1][0]
            below = [x.cells[c] for x in rows[index + 1 :][:8] for c in found if c < len(x.cells)]
            # Under "a" and "b" there may as well be payoffs. Under "player 1", numbers are names.
            numbered = headings in _HEADINGS[:2] and any(map(_RESULT.fullmatch, words))
            if numbered or 2 * sum(map(_is_name, below)) > len(below):
                return row.cells, rows[index + 1 :], found
    return None


def _unheaded(rows: Sequence[Row]) -> _Found | None:
    """The first two columns of words that have an entrant in common, under any other header."""
    for top in range(min(_HEADER_ROWS, len(rows) - 1)):
        body = rows[top:]
        width = min(len(body[-1].cells), 16)
        columns = [{row.cells[c] for row in body[1:65] if len(row.cells) > c} for c in range(width)]
        words = [c for c, own in enumerate(columns) if all(map(_is_name, own))]
        for sides in ((a, b) for a in words for b in words if a < b):
            if len(body[0].cells) <= sides[1] or not all(_is_name(body[0].cells[c]) for c in sides):
                continue
            if len(columns[sides[0]]) == 1 and _is_grid(body, sides):
                continue
            entrants = columns[sides[0]] | columns[sides[1]]
            is_match = any(body[0].cells[c] in entrants for c in sides) or any(
                _is_result(x) for x in body[0].filled
            )
            if columns[sides[0]] & columns[sides[1]] or (is_match and sides[1] == sides[0] + 1):
                return ([], body, sides) if is_match else (body[0].cells, body[1:], sides)
    return None


def _is_grid(body: Sequence[Row], sides: tuple[int, int]) -> bool:
    """Whether the two columns are a player and its actions, each with a row of payoffs."""
    actions = [row.cells[sides[1]] for row in body if len(row.filled) > 3]
    return len(set(actions)) == len(body)


def _is_name(cell: str) -> bool:
    return (
        bool(re.search(r"[^\W\d]", cell))
        and not is_number(cell)
        and cell.casefold() not in ("nan", "n/a", "vs", "vs.", "inf")
    )


def _is_result(cell: str) -> bool:
    return is_number(cell) or bool(_SCORES.fullmatch(cell)) or cell.casefold() in _WORDS


def _bare(heading: str) -> str:
    return " ".join(re.sub(r"[_.:]", " ", heading.casefold()).split())


def _result_columns(header: list[str], body: Sequence[Row], sides: tuple[int, int]) -> list[int]:
    """One with the result, or two with the scores, or none if the first name is the winner's."""
    headings = {c: _bare(cell) for c, cell in enumerate(header) if c not in sides}
    if header and _bare(header[sides[0]]).startswith("winner"):
        return []
    results, scores = (
        [c for c, x in headings.items() if form.fullmatch(x)] for form in (_RESULT, _SCORE)
    )
    if len(scores) == 2:
        return scores
    if results:
        return results[:1]
    row = body[0]
    rest = [
        c
        for c in range(sides[0], row.end)
        if c not in sides and row.cells[c] not in ("", "vs", "vs.", "-")
    ]
    if len(rest) == 1 or (
        len(rest) == 2 and not header and all(is_number(row.cells[c]) for c in rest)
    ):
        return rest
    raise InputError(
        f"row {row.line} looks like a match, but its result cannot be told: head one column "
        "'result', or two 'score 1' and 'score 2', or the names 'winner' and 'loser'"
    )


def _key(name: str) -> str:
    """The same however its letters were typed: in either case, composed or not, wide or narrow."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _score(
    row: Row, result: list[str], keys: list[str], header: list[str], sides: tuple[int, int]
) -> float:
    """The first entrant's: 1 for a win, ½ for a draw. A lone number is left as it is."""
    if not result:
        return 1.0
    word = " ".join(result[0].casefold().split())
    if len(result) == 1:
        headings = [_key(header[side]) for side in sides] if header else []
        for names in (
            keys,
            headings,
            ["a", "b"] if word != "a" or "home" not in "".join(headings) else ["", "a"],
        ):
            if _key(word) in names:
                return 1.0 - names.index(_key(word))
        if word in _WORDS:
            return _WORDS[word]
        result = list(match.groups()) if (match := _SCORES.fullmatch(word)) else result
    numbers = [read_number(x, "," if "," in x else ".") for x in result]
    if (found := [x for x in numbers if x is not None and np.isfinite(x)]) != numbers:
        raise InputError(
            f"row {row.line} has the result {quoted(' '.join(result))}: write the winner's name, "
            "draw, a score such as 2-1, or 1, 0.5 or 0 for the first entrant"
        )
    return found[0] if len(found) == 1 else (np.sign(found[0] - found[1]) + 1) / 2


def _from_codes(scores: Any) -> Any:
    """Results that are shares of a win, or −1, 0 and 1, or the winner's place: 1 or 2."""
    if scores.min() >= 0 and scores.max() <= 1:
        return scores
    if set(scores) <= {-1, 0, 1}:
        return (scores + 1) / 2
    if set(scores) <= {1, 2}:
        return 2 - scores
    strange = scores[(scores < 0) | (scores > 1)][0]
    raise InputError(
        f"a result is {strange:g}: use 1, 0.5 or 0 for the first entrant, or give both scores"
    )
