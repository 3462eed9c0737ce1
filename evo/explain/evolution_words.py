"""Sentences about what evolved."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from evo.explain.labels import short
from evo.results import Abundances, Evolution

_NAMES = {
    "replicator": "Replicator dynamics",
    "moran": "The Moran process",
    "wright-fisher": "The Wright–Fisher process",
    "rare-mutation": "Rare mutations",
    "death-birth": "Death–birth updating",
    "birth-death": "Birth–death updating",
    "best-neighbour": "Copying the best neighbour",
}
_UNITS = {"rare-mutation": "mutant", "replicator": "time unit"}
_FEW_TRAITS = 3


def setting(evolution: Evolution) -> str:
    """Returns the process and its parameters, as a heading."""
    text = _NAMES[evolution.process]
    if evolution.individuals:
        each = " for each seat" if len(evolution.populations) > 1 else ""
        text += f" among {evolution.individuals:,} individuals{each}"
    if evolution.graph:
        text += " on your graph" if evolution.graph == "your own" else f" on {evolution.graph}"
    if evolution.self_play:
        text += ", with self-play"
    figures = {"intensity": evolution.intensity, "mutation": evolution.mutation or None}
    given = [f"{name} {value:g}" for name, value in figures.items() if value is not None]
    return f"{text}, at {' and '.join(given)}" if given else text


def method(evolution: Evolution) -> str:
    """Returns a sentence on how the abundances were found."""
    if evolution.exact:
        return "Abundance is the exact stationary distribution of the Markov chain."
    seeds, steps = evolution.seeds or 0, evolution.steps or 0
    unit = _UNITS.get(evolution.process, "generation")
    over = f", in {seeds:,} independent populations" if seeds > 1 else ""
    span = f"the last three quarters of {steps:,} {unit}s" if steps > 1 else f"one {unit}"
    return f"The long run is the mean over {span}{over}."


def sentences(evolution: Evolution) -> Iterator[str]:
    """Yields a few sentences on each population."""
    for population in evolution.populations:
        whose = f"{population.name}: " if len(evolution.populations) > 1 else ""
        for sentence in _on_population(population, evolution.process):
            yield whose + sentence


def figure(value: float, stderr: float | None = None) -> str:
    if not stderr:
        return f"{value:.6g}"
    places = int(np.clip(1 - np.floor(np.log10(stderr)), 0, 9))
    if abs(value) + stderr < 1e-4:
        return f"{value:.1e} ± {stderr:.0e}"
    return f"{value:.{places}f} ± {stderr:.{places}f}"


def _on_population(population: Abundances, process: str) -> Iterator[str]:
    traits, names = population.traits or (), population.trait_names or ()
    if len(population.strategies) > 1 and len(traits) != 1:
        best = max(population.abundance)
        near = [
            x
            for x, y in zip(population.strategies, population.abundance, strict=True)
            if y > best - 1e-9
        ]
        nearest = "the strategies nearest to " if traits else ""
        verb = "Most abundant" if len(near) == 1 else f"One of the {len(near)} most abundant"
        yield f"{verb}: {nearest}{short(near[0], 60)}, with {best:.1%}."
    for name, quantiles, mean in zip(names, traits, population.trait_means or (), strict=True):
        if len(traits) <= _FEW_TRAITS:
            parts = _branches(np.array(quantiles)) if process != "rare-mutation" else None
            if parts:
                yield f"The {name} has split in two, near {parts[0]:.3g} and {parts[1]:.3g}."
            else:
                low, high = quantiles[5], quantiles[95]
                spread = f"with 90% from {low:.3g} to {high:.3g}"
                yield f"The {name} ends at a mean of {mean:.4g}, {spread}."
    if population.cooperation is not None:
        rate = figure(population.cooperation, population.cooperation_stderr)
        yield f"The first action, cooperation, makes up {rate} of all moves."


def _branches(quantiles: NDArray[np.float64]) -> tuple[float, float] | None:
    """Returns the medians on either side of a gap that is far wider than both sides, or None."""
    middle = quantiles[3:-3]
    place = int(np.argmax(middle[2:] - middle[:-2])) + 1
    below, above = middle[:place], middle[place + 1 :]
    if (
        min(len(below), len(above)) < 5
        or above[0] - below[-1] <= max(np.ptp(below), np.ptp(above)) * 2
    ):
        return None
    return float(np.median(below)), float(np.median(above))
