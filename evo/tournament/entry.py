"""An entrant to a round robin, and the most that one can hold."""

from typing import NamedTuple

from strategies.curve import Curve
from strategies.errors import InputError

MOST_ENTRANTS = 2**14
_MOST_NUMBERS = 2**25
"""In one seat's entrants, once all are padded to the largest."""


class Entry(NamedTuple):
    text: str
    """What can be pasted back: as it was given, with any name spelt out."""
    strategy: Curve
    name: str | None = None


def check_size(entrants: int, numbers_each: int) -> None:
    most = min(MOST_ENTRANTS, _MOST_NUMBERS // numbers_each)
    if entrants > most:
        raise InputError(f"{entrants:,} entrants are too many: enter at most {most:,} of this size")
