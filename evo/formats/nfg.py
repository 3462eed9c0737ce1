"""Gambit's strategic-form files (.nfg), for two players."""

import math
import re
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from evo.formats.efg import gambit_string
from evo.formats.numerals import read_number
from evo.formats.table import MOST_ACTIONS, PayoffTable, check_actions, distinct_labels
from strategies.errors import InputError, quoted

_Item = TypeVar("_Item")

# A string, a brace, a word, or a quotation mark left open. Commas are white space.
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}]|[^\s{}",]++|"', re.DOTALL)


def parse_nfg(text: str) -> PayoffTable:
    """The game in the text of an .nfg file, with either kind of body."""
    tokens = _Tokens(text)
    tokens.take("NFG", "'NFG 1 R', with which Gambit's strategic-form files begin")
    tokens.take("1", "the format's version, 1")
    tokens.take("[RD]", "the letter R or D")
    tokens.string("the title")
    players = tokens.braced(lambda: tokens.string("a player's name"), "players")
    if len(players) != 2:
        raise InputError(
            f"a payoff table is for two players, and this game has {len(players)}: "
            "write it as a Python game instead"
        )
    sides = tokens.braced(lambda: _strategies(tokens), "sets of strategies")
    if len(sides) != 2:
        raise InputError(f"there are strategies for {len(sides)} players: give them for both")
    rows, columns = sides
    check_actions(len(rows), "rows")
    check_actions(len(columns), "columns")
    if tokens.next.startswith('"'):
        tokens.string("the comment")
    payoffs = _body(tokens, len(rows), len(columns))
    return PayoffTable(distinct_labels(rows), distinct_labels(columns), payoffs[0], payoffs[1])


def format_nfg(table: PayoffTable, title: str, *, labels: bool = True) -> str:
    """The text of an .nfg file. A table without `column_payoffs` is written as zero-sum.

    Without `labels` it has counts and no comment, which is all that OpenSpiel reads, and the
    title lists the actions.
    """
    theirs = 0.0 - table.payoffs if table.column_payoffs is None else table.column_payoffs
    by_column = np.stack([table.payoffs.T, theirs.T], axis=-1).reshape(len(table.columns), -1)
    players = _strings(["row", "column"])
    if labels:
        actions = f"{{ {_strings(table.rows)}\n  {_strings(table.columns)} }}"
        head = f'{_string(title)} {players}\n{actions}\n""'
    else:
        title += f". Rows: {' | '.join(table.rows)}. Columns: {' | '.join(table.columns)}."
        head = f"{gambit_string(title)} {players} {{ {len(table.rows)} {len(table.columns)} }}"
    body = (" ".join(map(repr, column.tolist())).replace("e+", "e") for column in by_column)
    return "\n".join([f"NFG 1 R {head}", "", *body, ""])


class _Tokens:
    """A file's tokens, read one at a time. `next` is the coming one, and empty at the end."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._matches = _TOKEN.finditer(text)
        self._position = 0
        self.next = ""
        self._advance()

    def _advance(self) -> str:
        token, match = self.next, next(self._matches, None)
        self.next, self._position = (match[0], match.start()) if match else ("", self._position)
        return token

    def expected(self, what: str) -> InputError:
        line = self._text.count("\n", 0, self._position) + 1
        found = quoted(self.next) if self.next else "the end of the file"
        return InputError(f"line {line}: expected {what}, but found {found}")

    def take(self, pattern: str, what: str) -> str:
        if not re.fullmatch(pattern, self.next, re.IGNORECASE | re.DOTALL):
            raise self.expected(what)
        return self._advance()

    def string(self, what: str) -> str:
        token = self.take('".*"', f"{what} between quotation marks")
        return re.sub(r'\\(["\\])', r"\1", token[1:-1])

    def whole_number(self, what: str, least: int, most: int) -> int:
        if not (self.next.isdecimal() and len(self.next) < 20 and least <= int(self.next) <= most):
            raise self.expected(f"{what} ({least} to {most:,})")
        return int(self._advance())

    def payoffs(self, place: str) -> tuple[float, float]:
        return self._payoff("first", place), self._payoff("second", place)

    def _payoff(self, player: str, place: str) -> float:
        value = read_number(self.next)
        if value is None or not math.isfinite(value):
            raise self.expected(f"a finite number as the {player} player's payoff in {place}")
        self._advance()
        return value

    def braced(self, item: Callable[[], _Item], what: str, most: int = MOST_ACTIONS) -> list[_Item]:
        self.take("{", f"'{{' before the {what}")
        items: list[_Item] = []
        while self.next != "}":
            if len(items) == most:
                raise self.expected(f"'}}' after at most {most:,} {what}")
            items.append(item())
        self._advance()
        return items


def _strategies(tokens: _Tokens) -> list[str]:
    """One player's labels, which are empty if the file only counts them."""
    if tokens.next == "{":
        return tokens.braced(lambda: tokens.string("a strategy's label"), "strategies")
    return [""] * tokens.whole_number("a number of strategies", 1, MOST_ACTIONS)


def _body(tokens: _Tokens, rows: int, columns: int) -> NDArray[np.float64]:
    """The payoffs, of shape (2, rows, columns)."""
    outcomes = None
    if tokens.next == "{":
        listed = tokens.braced(lambda: _outcome(tokens), "outcomes", MOST_ACTIONS**2)
        outcomes = [(0.0, 0.0), *listed]  # number 0 pays nothing

    def cell(place: str) -> tuple[float, float]:
        if outcomes is None:
            return tokens.payoffs(place)
        return outcomes[tokens.whole_number(f"the outcome of {place}", 0, len(outcomes) - 1)]

    payoffs = np.empty((2, rows, columns))
    for c in range(columns):  # the first player's strategy changes fastest
        payoffs[:, :, c].T[:] = [cell(f"row {r + 1}, column {c + 1}") for r in range(rows)]
    if tokens.next:
        raise tokens.expected(f"no more after the payoffs of a {rows} × {columns} game")
    return payoffs


def _outcome(tokens: _Tokens) -> tuple[float, float]:
    tokens.take("{", "'{' before an outcome, or '}' after the last")
    tokens.string("the outcome's name")
    payoffs = tokens.payoffs("an outcome")
    tokens.take("}", "'}' after an outcome's two payoffs")
    return payoffs


def _string(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def _strings(texts: Iterable[str]) -> str:
    return "{ " + " ".join(map(_string, texts)) + " }"
