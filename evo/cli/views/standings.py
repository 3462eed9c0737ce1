"""Show a round robin's standings and table."""

import math
from collections.abc import Sequence

from evo import results
from evo.cli.console import say, show_table
from evo.cli.views.wording import MOST_ROWS
from evo.tournament.labels import places, short

_MOST_COLUMNS, _ROOM_FOR_COLUMNS = 6, 56


def tournament(result: results.Tournament) -> None:
    deals = (
        "exact payoffs"
        if result.deals == "exact"
        else f"{result.games:,} {result.deals} deals per pairing"
    )
    say(f"Round robin on {deals}, in {result.seconds:.1f} s", "bold")
    seats = dict.fromkeys(standing.seat for standing in result.standings)
    for seat in seats:
        standings = [s for s in result.standings if s.seat == seat]
        say()
        _standings(
            standings, f"{seat}'s strategy" if len(seats) > 1 else "strategy", _places(result)
        )
    if max(result.payoffs.shape) <= _MOST_COLUMNS and result.columns != ("payoff",):
        _payoffs(result)
    if result.notes:
        say()
    for note in result.notes:
        say(note)


def _places(result: results.Tournament) -> int:
    """Decimal places: five, or more where all payoffs are tiny."""
    largest = abs(result.payoffs).max()
    return 4 - math.floor(math.log10(largest)) if 1e-14 < largest < 0.01 else 5


def _payoffs(result: results.Tournament) -> None:
    """The table, if its columns can be told apart in the room that they have."""
    rows, columns = result.labels()
    heads = [short(_plain(text), _ROOM_FOR_COLUMNS // len(columns)) for text in columns]
    if len(set(heads)) < len(set(map(_plain, columns))):
        return
    say()
    show_table(
        ["row's payoff", *heads],
        (
            [short(_plain(name), 16), *(f"{x:.{_places(result) - 1}f}" for x in row)]
            for name, row in zip(rows, result.payoffs, strict=True)
        ),
    )
    if result.deals != "exact":
        say(f"Each cell's standard error is at most {result.stderr.max():.1e}.")


def _plain(text: str) -> str:
    """A bare number is a threshold too, and takes less room."""
    return text.replace("threshold:", "")


def _standings(standings: Sequence[results.Standing], heading: str, digits: int) -> None:
    named = any(s.name for s in standings)
    formats = {
        "cooperation": ("cooperates", ".1%"),
        "elo": ("Elo", ".0f"),
        "nash_weight": ("Nash", ".3f"),
        "alpha_rank": ("α-Rank", ".3f"),
    }
    formats = {key: form for key, form in formats.items() if getattr(standings[0], key) is not None}
    # Further down a long list, show those that a rating favours, and everyone with a name.
    shown = [
        (place, s)
        for index, (place, s) in enumerate(zip(places(standings), standings, strict=True))
        if index < MOST_ROWS or s.name or max(s.nash_weight or 0, s.alpha_rank or 0) >= 0.05
    ]
    show_table(
        ["#", *["name"] * named, heading, "mean score", *(title for title, _ in formats.values())],
        (
            [
                str(place),
                *[short(s.name or "")] * named,
                short(_plain(s.strategy)),
                f"{s.score:.{digits}f}"
                + f" ± {s.score_stderr or 0:.{digits}f}" * bool(s.score_stderr),
                *(format(getattr(s, key), form) for key, (_, form) in formats.items()),
            ]
            for place, s in shown
        ),
        texts=2 + named,
    )
    if len(shown) < len(standings):
        say(f"… and {len(standings) - len(shown):,} more, which --json lists.")
