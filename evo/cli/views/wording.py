"""Figures, rules and strategies as short text."""

from collections.abc import Sequence

from evo import results
from evo.cli.console import say

MOST_ROWS = 30


def say_words(seats: Sequence[results.Seat]) -> None:
    distinct = distinct_seats(seats)
    for seat in distinct:
        for sentence in seat.words[:MOST_ROWS]:
            say(sentence)
        if len(seat.words) > MOST_ROWS:
            say(f"… and {len(seat.words) - MOST_ROWS:,} more decisions, which --json lists.")
    if len(distinct) < len(seats):
        say("So does " + ("every other seat." if len(seats) > 2 else f"{seats[1].name}."))


def say_why_estimated(reason: str | None) -> None:
    if reason:
        say(f"The figures are estimates, since {reason}.")


def distinct_seats(seats: Sequence[results.Seat]) -> Sequence[results.Seat]:
    """Only the first, if all are alike."""
    return seats[:1] if len({(seat.strategy, seat.value) for seat in seats}) == 1 else seats


def figure(value: float | None, stderr: float | None = None) -> str:
    if value is None:
        return ""
    return f"{value:.6f} ± {stderr:.1g}" if stderr else f"{round(value, 12) + 0.0:.12g}"


def rule_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool | None) else str(value)
