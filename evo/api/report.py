"""Turn a saved run into a page."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from evo.formats.atomic import write_atomically
from evo.report import page
from evo.report.policy import Section
from evo.report.saved import read_saved
from evo.report.saving import save_figure
from evo.storage import paths, store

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
    saved = read_saved(path)
    section = Section.read(saved.run.seats, parts, state)
    # Files that are each well formed can still contradict one another.
    with store.undamaged(path):
        sections = page.charts(saved, section)
    with paths.writable(path):
        (path / FIGURES).mkdir(exist_ok=True)
        images = {
            chart.name: save_figure(chart.figure, path / FIGURES / chart.name)
            for charts in sections.values()
            for chart in charts
        }
    with store.undamaged(path):
        html = page.render(saved, sections, images)
    with paths.writable(path):
        write_atomically(path / PAGE, html.encode(errors="replace"))
    return path / PAGE
