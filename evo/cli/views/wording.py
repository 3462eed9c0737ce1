"""Figures, rules and strategies as short text."""

import math
from collections.abc import Sequence

from evo import results
from evo.cli.console import say
from evo.explain import verdict

MOST_ROWS = 30
MOST_SEATS = 10
"""With more seats than this, those that fare alike are shown as one."""


def say_words(seats: Sequence[results.Seat]) -> None:
    distinct = distinct_seats(seats)
    for seat in distinct:
        for sentence in seat.words[:MOST_ROWS]:
            say(sentence)
        if len(seat.words) > MOST_ROWS:
            say(f"… and {len(seat.words) - MOST_ROWS:,} more decisions, which --json lists.")
    if len(distinct) < len(seats):
        say("So does " + ("every other seat." if len(seats) > 2 else f"{seats[1].name}."))


def say_cooperation(seats: Sequence[results.Seat]) -> None:
    if line := verdict.on_cooperation(seats):
        say(line)


def say_caveats(result: results.Run | results.Evaluation) -> None:
    for line in filter(None, [*verdict.caveats(result), verdict.on_states(result)]):
        say(line)


def distinct_seats(seats: Sequence[results.Seat]) -> Sequence[results.Seat]:
    """Returns only the first seat if all have the same strategy and value, and otherwise all."""
    alike = len({(seat.strategy, seat.value) for seat in seats}) == 1
    return seats[:1] if alike and seats[0].strategy != "by state" else seats


def figure(value: float | None, stderr: float | None = None, scale: float = 1.0) -> str:
    """Formats `value` and any standard error, less the digits that are only rounding at `scale`."""
    if value is None:
        return ""
    if stderr:
        places = max(6, 1 - math.floor(math.log10(max(stderr, 1e-10 * scale))))
        return f"{value:.{places}f} ± {stderr:.1g}"
    places = 12 - math.floor(math.log10(min(scale, 1)))
    return f"{round(value, places) + 0.0:.{12 + 3 * (abs(value) > 1e3 * scale)}g}"


def rule_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool | None) else str(value)
