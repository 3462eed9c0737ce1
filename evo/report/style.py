"""The look that all figures share. It is set on each one, as matplotlib's settings are global."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from evo.formats.text import printable
from evo.strategies.errors import shortened

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
"""Colours from Okabe and Ito's palette, which colour-blind readers can tell apart."""
MARKERS = "os^DvPX"
"""Marker shapes. There is one more than of colours, so that their pairings take long to repeat."""
INK, MUTED, FAINT = "#1a1a1a", "#666666", "#e4e4e4"
Look = dict[str, Any]
"""Keyword arguments for a line."""
ANALYTIC: Look = {"color": INK, "linestyle": (0, (4, 2.5)), "linewidth": 1.3}

WIDTH, HEIGHT = 5.4, 3.8
"""A figure's size in inches. It is small, so that labels stay legible on a phone or a slide."""
LARGE, SMALL, TINY = 12, 11, 9
ROUNDING = 1e-16
"""The share of the payoff scale below which exploitability cannot be told from zero."""
_CHARACTERS_PER_INCH, _MOST_KEYS = 11, 12

Key = tuple[Artist, str]
"""An entry of a legend."""


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def literal(text: str, width: int = 44, lines: int = 3) -> str:
    """Returns a user's text as a label, which matplotlib will not read as mathematics.

    It is wrapped, and cut only if it would need more `lines`.
    """
    plain = "".join(c if c.isprintable() else " " for c in printable(text))
    parts = textwrap.wrap(plain, width, max_lines=lines, placeholder="…") if lines > 1 else []
    return ("\n".join(parts) or shortened(plain, width)).replace("$", r"\$")


def blank(width: float = WIDTH, height: float = HEIGHT) -> Figure:
    return Figure(figsize=(width, height), layout="constrained", facecolor="white")


def panel(across: str, up: str, height: float = HEIGHT) -> tuple[Figure, Axes]:
    """Returns a figure and its one pair of axes, with `across` as the x label and `up` as the y."""
    figure = blank(height=height)
    return figure, dressed(figure.add_subplot(), across, up)


def dressed(axes: Axes, across: str, up: str) -> Axes:
    """Labels `axes`, gives them the shared style, and returns them."""
    axes.set_xlabel(literal(across), fontsize=LARGE)
    axes.set_ylabel(literal(up, 32), fontsize=LARGE)
    axes.tick_params(labelsize=SMALL, color=MUTED)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(MUTED)
    axes.grid(axis="y", color=FAINT)
    axes.set_axisbelow(True)
    return axes


def key(label: str, **look: Any) -> Key:
    return Line2D([], [], **look), label


def series_keys(labels: Sequence[str], **look: Any) -> list[Key]:
    """Returns a key in each series' colour and marker. Past twelve, one key counts the rest."""
    keys = [
        key(label, color=colour(n), marker=marker(n), **look)
        for n, label in enumerate(labels[:_MOST_KEYS])
    ]
    if len(labels) > _MOST_KEYS:
        keys.append(key(f"and {len(labels) - _MOST_KEYS} more", linestyle=""))
    return keys


def legend(figure: Figure, keys: Sequence[Key]) -> None:
    """Adds a legend below the axes, where it hides no data. The figure grows to make room."""
    labels = [label for _, label in keys]
    room = _CHARACTERS_PER_INCH * figure.get_figwidth()
    columns = max(n for n in range(1, len(keys) + 1) if n == 1 or _width(labels, n) <= room)
    figure.set_figheight(figure.get_figheight() + 0.25 * ((len(keys) - 1) // columns))
    drawn = figure.legend(
        [artist for artist, _ in keys],
        ["unset"] * len(keys),  # matplotlib would drop a label that starts with an underscore
        loc="outside lower center",
        ncols=columns,
        fontsize=SMALL,
        frameon=False,
        columnspacing=1.2,
        handletextpad=0.5,
    )
    for text, label in zip(drawn.get_texts(), labels, strict=True):
        text.set_text(literal(label))


def _width(labels: list[str], columns: int) -> int:
    """Returns a legend's width in characters, counting six for each key's sample and spacing."""
    lengths = np.array_split([min(len(label), 44) for label in labels], columns)
    return sum(int(column.max()) + 6 for column in lengths)
