"""What evolved, as tables of text for a terminal or a page."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evo.explain.evolution_words import figure
from evo.explain.labels import short
from evo.results import Abundances, Evolution

_MOST_ROWS, _MOST_COLUMNS = 16, 6


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""


def leading(population: Abundances, most: int) -> list[int]:
    """Returns the `most` abundant strategies, in the order in which they were listed."""
    return sorted(np.argsort(population.abundance, kind="stable")[::-1][:most].tolist())


def tables(evolution: Evolution) -> Iterator[Table]:
    for own in evolution.populations:
        whose = f": {own.name}" if len(evolution.populations) > 1 else ""
        if own.traits:
            yield _traits(own, whose)
        if own.strategies != ("all",):
            yield _abundance(own, whose, with_end=not evolution.exact)
        if own.fixation and len(own.strategies) > 1:
            yield _fixation(own, whose)


def _abundance(own: Abundances, whose: str, *, with_end: bool) -> Table:
    errors, names = own.abundance_stderr or (None,) * len(own.strategies), own.trait_names or ()
    kind = "nearest strategy" if names else "strategy"
    header = [names[0] if len(names) == 1 else kind, "abundance", "at the end"]
    rows = [
        [short(own.strategies[n], 48), figure(own.abundance[n], errors[n]), f"{own.end[n]:.4f}"]
        for n in leading(own, _MOST_ROWS)
    ]
    columns = 3 if with_end else 2
    note = _and_more(len(own.strategies) - len(rows))
    return Table(f"Abundance{whose}", header[:columns], [row[:columns] for row in rows], note)


def _fixation(own: Abundances, whose: str) -> Table:
    chances, shown = own.fixation or (), leading(own, _MOST_COLUMNS)
    rows = [
        [short(own.strategies[i]), *("–" if i == j else f"{chances[i][j]:.3g}" for j in shown)]
        for i in shown
    ]
    header = ["resident", *(short(own.strategies[j], 14) for j in shown)]
    note = _and_more(len(own.strategies) - len(rows))
    return Table(f"Fixation probability of each mutant{whose}", header, rows, note)


def _traits(own: Abundances, whose: str) -> Table:
    averages = map(figure, own.trait_averages or (), own.trait_averages_stderr or ())
    each = zip(own.trait_names or (), averages, own.traits or (), strict=True)
    rows = [
        [name, average, *(f"{quantiles[x]:.3g}" for x in (5, 50, 95))]
        for name, average, quantiles in each
    ]
    header = ["trait", "mean in the long run", "at the end: 5%", "median", "95%"]
    return Table(f"Traits{whose}", header, rows[:_MOST_ROWS], _and_more(len(rows) - _MOST_ROWS))


def _and_more(count: int) -> str:
    return f"And {count:,} more, in the JSON." if count > 0 else ""
