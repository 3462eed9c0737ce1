"""One seat's entrants in a round robin: who won, the standings and a chart of the scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from evo.report import style, tables, wording
from evo.report.chart import Chart
from evo.report.tables import Table
from evo.results import GameInfo, Standing, Tournament

_MOST_WINNERS, _MOST_MARKS, _MOST_ROWS = 4, 40, 500
_ROUNDING = 1e-12
"""Below this share of the largest score, a difference is only rounding error."""
_DECIMALS = {"elo": 0, "nash_weight": 3, "alpha_rank": 3}


@dataclass(frozen=True)
class Field:
    """`standings` come best first. `seat` is empty if there is no other field to tell it from."""

    seat: str
    actions: tuple[str, ...]
    standings: Sequence[Standing]

    @cached_property
    def named(self) -> bool:
        return any(entrant.name for entrant in self.standings)

    @property
    def kind(self) -> str:
        return wording.kind(tuple(entrant.strategy for entrant in self.standings))

    def strategy(self, entrant: Standing) -> str:
        return wording.entrant(entrant.strategy, self.actions)

    def label(self, entrant: Standing) -> str:
        return entrant.name or self.strategy(entrant)

    def score(self, entrant: Standing) -> str:
        return wording.fixed(entrant.score, self._decimals, entrant.score_stderr)

    @cached_property
    def _decimals(self) -> int:
        """As many as the noisiest score earns, or six figures' worth if there is no noise."""
        noise = max(entrant.score_stderr or 0 for entrant in self.standings)
        size = max(abs(entrant.score) for entrant in self.standings)
        if noise > _ROUNDING * size:
            return wording.decimals(noise, figures=2)
        return wording.decimals(size, figures=6)

    def places(self) -> list[int]:
        """Equal scores share a place: 1, 2, 2, 4."""
        scores = [entrant.score for entrant in self.standings]
        rounding = _ROUNDING * max(map(abs, scores))
        places = [1]
        for index, score in enumerate(scores[1:], 1):
            tied = math.isclose(score, scores[index - 1], rel_tol=0, abs_tol=rounding)
            places.append(places[-1] if tied else index + 1)
        return places


def fields_of(game: GameInfo, result: Tournament) -> list[Field]:
    seats = list(dict.fromkeys(entrant.seat for entrant in result.standings))
    return [
        Field(
            seat if len(seats) > 1 else "",
            game.seats[seat][0].actions,
            [entrant for entrant in result.standings if entrant.seat == seat],
        )
        for seat in seats
    ]


def winner(field: Field) -> str:
    """A sentence that names whoever has the best mean score."""
    best, count = field.standings[0], field.places().count(1)
    names = [
        entrant.name or f"{field.kind.capitalize()} {field.strategy(entrant)}"
        for entrant in field.standings[: min(count, _MOST_WINNERS)]
    ]
    if count > len(names):
        names.append(f"{count - len(names):,} more")
    who = f"{names[0]} wins" if count == 1 else f"{', '.join(names[:-1])} and {names[-1]} tie"
    where = f" as {field.seat}" if field.seat else ""
    return f"{who}{where}, with a mean score of {field.score(best)}."


def standings(field: Field) -> Table:
    shown = field.standings[:_MOST_ROWS]
    ratings = tables.ratings_of(shown)
    rows = [
        [
            str(place),
            *([entrant.name or "–"] if field.named else []),
            field.strategy(entrant),
            field.score(entrant),
            *(wording.fixed(getattr(entrant, key), _DECIMALS[key]) for key in ratings),
        ]
        for place, entrant in zip(field.places(), shown, strict=False)
    ]
    titles = [tables.RATINGS[key] for key in ratings]
    header = ["#", *["name"] * field.named, field.kind, "mean score", *titles]
    return Table(field.seat, header, rows, _left_out(field, len(shown)))


def scores(field: Field, name: str) -> Chart:
    """Marks rather than bars, since close scores need an axis that does not start at zero."""
    shown = field.standings[:_MOST_MARKS]
    across, places = [entrant.score for entrant in shown], range(len(shown))
    up = "" if field.named else field.kind
    figure, axes = style.panel("mean score", up, height=1.3 + 0.22 * len(shown))
    caption = "Each entrant’s mean payoff, best first."
    if any(errors := [entrant.score_stderr or 0 for entrant in shown]):
        axes.errorbar(across, places, xerr=errors, fmt="none", ecolor=style.INK)
        caption += " Bars reach one standard error either side, and may hide behind their marks."
    leaders = field.places().count(1)
    colours = [style.colour(place < leaders) for place in places]
    axes.scatter(across, places, s=24, c=colours, zorder=3)
    axes.set_yticks(places, [style.literal(field.label(entrant), 18) for entrant in shown])
    axes.set_ylim(len(shown) - 0.4, -0.6)
    axes.locator_params(axis="x", nbins=4)
    axes.ticklabel_format(axis="x", useOffset=False)
    return Chart(
        name=name,
        title=f"Scores as {field.seat}" if field.seat else "Scores",
        figure=figure,
        alt=f"Mean scores, from {across[0]:.3g} for {field.label(shown[0])} "
        f"to {across[-1]:.3g} for {field.label(shown[-1])}.",
        caption=f"{caption} {_left_out(field, len(shown))}".strip(),
    )


def _left_out(field: Field, shown: int) -> str:
    total = len(field.standings)
    return f"These are the best {shown} of {total:,}." if shown < total else ""
