"""Turn a saved run into a page."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from evo.formats.atomic import write_atomically
from evo.report import evolution, page
from evo.report.chart import Chart
from evo.report.policy import Section
from evo.report.saved import read_saved
from evo.report.saving import save_figure
from evo.storage import evolutions, paths, store
from evo.strategies.errors import InputError

PAGE, FIGURES = "report.html", "figures"


def write_report(
    folder: str | PathLike[str],
    *,
    parts: str | Sequence[str | int] | None = None,
    state: Any = None,
) -> Path:
    """Write `report.html` into a finished run's folder, and its figures under `figures/`.

    The page needs no other file and no network. None of the run's code is executed.

    Args:
        parts: In a game with a state, the two parts of it over which the play is drawn: by name,
            or by number from 0. By default, those that tell most about the play.
        state: The state whose other parts are held fixed. By default, they leave the most to draw.

    Returns:
        The page's path.

    Raises:
        InputError: If the run is missing, unfinished or damaged, or its folder cannot be written.
    """
    path = Path(folder)
    if store.read_manifest(path).process:
        if parts is not None or state is not None:
            raise InputError(
                "an evolution has no play by state to draw: leave out --parts and --state"
            )
        return _of_evolution(path)
    saved = read_saved(path)
    section = Section.read(saved.run.seats, parts, state)
    # Files that are each well formed can still contradict one another.
    with store.undamaged(path):
        sections = page.charts(saved, section)
    images = _saved(path, [chart for charts in sections.values() for chart in charts])
    with store.undamaged(path):
        html = page.render(saved, sections, images)
    return _written(path, html)


def _of_evolution(path: Path) -> Path:
    found, manifest = evolutions.read_evolution(path), store.read_manifest(path)
    with store.undamaged(path):
        config = (path / store.CONFIG).read_text(encoding="utf-8")
        charts, film = list(evolution.charts(found)), evolution.film(found)
    images = _saved(path, charts)
    if film is not None:
        with paths.writable(path):
            write_atomically(path / FIGURES / "lattice.gif", film.gif)
    with store.undamaged(path):
        html = evolution.render(found, manifest, config, charts, images, film)
    return _written(path, html)


def _saved(path: Path, charts: Sequence[Chart]) -> dict[str, bytes]:
    """Writes the charts' files, and returns each one's SVG by its name."""
    with paths.writable(path):
        (path / FIGURES).mkdir(exist_ok=True)
        return {x.name: save_figure(x.figure, path / FIGURES / x.name) for x in charts}


def _written(path: Path, html: str) -> Path:
    with paths.writable(path):
        write_atomically(path / PAGE, html.encode(errors="replace"))
    return path / PAGE
