"""Put an evolution's page together."""

from base64 import b64encode
from collections.abc import Iterator, Mapping
from itertools import starmap
from typing import NamedTuple

import numpy as np

from evo.explain import evolution_tables, evolution_words
from evo.explain.labels import short
from evo.report import abundances, lattice, traits
from evo.report.chart import Chart
from evo.report.tables import TextTable
from evo.report.templating import fill
from evo.results import Evolution, extras
from evo.storage.store import Manifest

_MOST_POPULATIONS = 4
_UNITS = {"replicator": "time", "rare-mutation": "mutants"}


class Film(NamedTuple):
    gif: bytes
    still: bytes
    keys: list[tuple[str, str]]
    """The legend: a colour, and what it stands for."""
    is_cropped: bool


def charts(evolution: Evolution) -> Iterator[Chart]:
    frames, first = extras(evolution)["frames"], 0
    unit = _UNITS.get(evolution.process, "generation")
    is_rare = evolution.process == "rare-mutation"
    for role, own in enumerate(evolution.populations[:_MOST_POPULATIONS]):
        whose, number = f": {own.name}" if len(evolution.populations) > 1 else "", role + 1
        columns, first = slice(first, first + len(own.strategies)), first + len(own.strategies)
        for n, quantiles in enumerate(
            np.swapaxes(frames.get(f"traits {role}", np.zeros((0, 0))), 0, 1)
        ):
            about = "over the seeds’ residents" if is_rare else "in the first seed"
            title, ends = (own.trait_names or ())[n] + whose, frames[f"ends {role}"][:, n]
            name = f"trait-{number}-{n + 1}"
            yield traits.over_time(title, frames["times"], quantiles, ends, unit, about, name)
        if len(own.strategies) > 1:
            yield abundances.bars(own, whose, f"abundance-{number}")
        if own.fixation and len(own.strategies) > 1:
            individuals = evolution.individuals or 0
            yield abundances.invasion_diagram(own, individuals, whose, f"invasions-{number}")
        if frames and len(own.strategies) > 1 and len(own.trait_names or ()) != 1:
            for key, about in _series(evolution):
                shares, name = frames[key][:, columns], f"shares-{key}-{number}"
                yield abundances.over_time(own, frames["times"], shares, unit, about + whose, name)


def film(evolution: Evolution) -> Film | None:
    """Returns the first seed's lattice over time, or None if it had none."""
    frames, (own, *_) = extras(evolution)["frames"], evolution.populations
    if "pictures" not in frames:
        return None
    if own.trait_names:
        colours, (low, high) = lattice.shades(), frames["ends 0"][:, 0]
        levels = (0, 64, 128, 191, 255)
        keys = [
            (colours[n], f"{own.trait_names[0]} {low + round(n / 255, 2) * (high - low):.3g}")
            for n in levels
        ]
    else:
        colours = abundances.colours(own)
        keys = [(colours[n], short(own.strategies[n])) for n in evolution_tables.leading(own, 6)]
    images = lattice.animation(frames["pictures"], frames["picture times"], colours)
    return Film(*images, keys, frames["pictures"][0].size < (evolution.individuals or 0))


def render(
    evolution: Evolution,
    manifest: Manifest,
    config: str,
    drawn: list[Chart],
    images: Mapping[str, bytes],
    moving: Film | None,
) -> str:
    """Returns an evolution's HTML page. `images` holds each chart's SVG, under its name."""
    return fill(
        "evolution",
        manifest.game,
        images,
        setting=evolution_words.setting(evolution),
        sentences=list(evolution_words.sentences(evolution)),
        notes=[evolution_words.method(evolution), *evolution.notes],
        charts=drawn,
        film=moving,
        encoded=lambda data: b64encode(data).decode(),
        tables=list(starmap(TextTable, evolution_tables.tables(evolution))),
        config=config,
        manifest=manifest,
    )


def _series(evolution: Evolution) -> list[tuple[str, str]]:
    """Returns the frames of shares that are worth a chart, each with the end of its title."""
    if evolution.seeds == 1:
        return [("first", "over time")]
    mean = "mean", f"in the mean of {evolution.seeds} seeds"
    return (
        [mean] if evolution.process == "rare-mutation" else [("first", "in the first seed"), mean]
    )
