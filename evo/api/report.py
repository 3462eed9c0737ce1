"""Turn a saved run into a page."""

from os import PathLike
from pathlib import Path

from evo.formats.atomic import write_atomically
from evo.report import page
from evo.report.saved import read_saved
from evo.report.saving import save_figure
from evo.storage import paths, store

PAGE, FIGURES = "report.html", "figures"


def write_report(folder: str | PathLike[str]) -> Path:
    """Write `report.html` into a finished run's folder, and its figures under `figures/`.

    The page needs no other file and no network. None of the run's code is executed.

    Returns:
        The page's path.

    Raises:
        InputError: If the run is missing, unfinished or damaged, or its folder cannot be written.
    """
    path = Path(folder)
    saved = read_saved(path)
    # Files that are each well formed can still contradict one another.
    with store.undamaged(path):
        sections = page.charts(saved)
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
