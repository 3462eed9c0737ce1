"""What a payoff table is, in whichever file it comes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from evo.formats.text import MEBIBYTE, printable
from strategies.errors import InputError

MOST_ACTIONS = 1024
MOST_BYTES = 64 * MEBIBYTE  # two payoffs for each of 1,024² cells, at 25 characters, take 50


@dataclass(frozen=True)
class PayoffTable:
    """A two-player game as a table: `payoffs[r, c]` is what row `r` earns against column `c`."""

    rows: tuple[str, ...]
    columns: tuple[str, ...]
    payoffs: NDArray[np.float64]  # (rows, columns)
    column_payoffs: NDArray[np.float64] | None = None  # likewise; None if the file does not say


def check_actions(count: int, side: str) -> None:
    """Refuse a table with no `side` ("rows" or "columns") or too many."""
    if not 1 <= count <= MOST_ACTIONS:
        raise InputError(
            f"the table has {count:,} {side} of payoffs: give it 1 to {MOST_ACTIONS:,}"
        )


def distinct_labels(written: Sequence[str]) -> tuple[str, ...]:
    """Printable, unique labels: a missing one becomes its position, a second "a" is "a (2)"."""
    given = [printable(label) for label in written]
    reserved = set(given)
    labels: dict[str, None] = {}
    copies: Counter[str] = Counter()
    for position, own in enumerate(given, 1):
        label = stem = own or str(position)
        while label in labels or (label != own and label in reserved):
            copies[stem] += 1
            label = f"{stem} ({copies[stem] + 1})"
        labels[label] = None
    return tuple(labels)
