"""A figure, with the words that go with it."""

from dataclasses import dataclass

from matplotlib.figure import Figure


@dataclass(frozen=True, kw_only=True)
class Chart:
    """`name` is the stem of its files, so it never comes from a user. `alt` says what it shows."""

    name: str
    title: str
    figure: Figure
    alt: str
    caption: str
