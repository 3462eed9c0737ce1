"""The opening round robin as a heat map, or as a curve where there is no opponent."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from evo.report import style, wording
from evo.report.chart import Chart
from evo.report.saved import Role, Saved

_MOST_TICKS = 10
_CHARACTERS_ACROSS = 30


def charts(saved: Saved) -> Iterator[Chart]:
    table, first = saved.tournament, saved.run.seats[0].name
    players = len(saved.run.seats)
    if players == 1:
        figure, caption = _curve(saved), "Each entrant’s mean payoff."
    else:
        figure = _heat_map(saved)
        caption = "The row’s mean payoff against each column. A dot marks a best row in each."
        if players > 2 and saved.manifest.game.symmetric:
            caption += " All the other players play the column’s strategy."
    if len(table.rows) < sum(standing.seat == first for standing in table.standings):
        caption += f" It shows {len(table.rows)} of the entrants, evenly spaced."
    yield Chart(
        name="tournament",
        title="Payoffs",
        figure=figure,
        alt=f"Payoffs of {len(table.rows)} entrants in the round robin, "
        f"from {table.payoffs.min():.3g} to {table.payoffs.max():.3g}.",
        caption=caption,
    )


def _curve(saved: Saved) -> Figure:
    table = saved.tournament
    figure, axes = style.panel(wording.kind(table.rows), "mean payoff")
    axes.plot(table.payoffs[:, 0], "o", color=style.colour(0), markersize=4)
    _name_entrants(axes.xaxis, table.rows, saved.roles[0])
    return figure


def _heat_map(saved: Saved) -> Figure:
    table, roles = saved.tournament, saved.roles
    names = [style.shortened(role.name, 18) for role in roles]
    if len(roles) == 1:
        names = ["player", "opponent"]
    across = f"{names[1]}’s {wording.kind(table.columns)}" if len(roles) <= 2 else "the other seats"
    figure, axes = style.panel(across, f"{names[0]}’s {wording.kind(table.rows)}", height=4.4)
    axes.grid(visible=False)
    image = axes.imshow(
        table.payoffs, cmap="viridis", origin="lower", aspect="auto", interpolation="none"
    )
    if wording.kind(table.rows) != "threshold":  # named actions read downward, as in their table
        axes.invert_yaxis()
    axes.plot(
        table.payoffs.argmax(axis=0),
        "o",
        color="white",
        markeredgecolor=style.INK,
        markeredgewidth=0.5,
        markersize=float(np.clip(200 / len(table.columns), 3, 7)),
    )
    bar = figure.colorbar(image)
    bar.set_label(style.literal(f"{names[0]}’s mean payoff"), fontsize=style.LARGE)
    bar.ax.tick_params(labelsize=style.SMALL)
    _name_entrants(axes.yaxis, table.rows, roles[0])
    _name_entrants(axes.xaxis, table.columns, roles[-1])
    return figure


def _name_entrants(axis: Axis, entrants: tuple[str, ...], role: Role) -> None:
    count = len(entrants)
    stride = 1 if count <= _MOST_TICKS else (count + 2) // 4 if count > 30 else (count + 6) // 7
    places = range(0, count, stride)
    labels = [style.literal(wording.entrant(entrants[place], role), 12) for place in places]
    axis.set_ticks(places, labels)
    if axis is axis.axes.xaxis and max(map(len, labels)) * len(labels) > _CHARACTERS_ACROSS:
        for label in axis.get_ticklabels():
            label.set(rotation=40, horizontalalignment="right", rotation_mode="anchor")
