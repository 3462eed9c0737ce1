"""Ask what evolves over a grid of rules and options."""

from collections.abc import Mapping
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

from evo.devices.choice import running_on
from evo.evolving import request
from evo.evolving.job import prepare
from evo.evolving.runner import conduct
from evo.formats.spreadsheet import write_rows
from evo.inputs import grids, settings
from evo.inputs.loading import GameSpec, load
from evo.jax_utils.compiling import in_cluster
from evo.listeners import Listener, listening, silent
from evo.results import Evolution, amended, headline_figures
from evo.runs.folders import advising, check_home
from evo.storage import paths, store
from evo.strategies.errors import InputError

_VARIABLE = [
    key for key in request.KEYS if key not in ("game", "rules", "device", "init", "roster")
]


def sweep_evolutions(
    game: GameSpec,
    rules: Any,
    vary: Any,
    out: str | PathLike[str] | None,
    progress: Listener | None,
    options: Mapping[str, Any],
) -> list[Evolution]:
    """Returns `evolve` for every combination, as `sweep` describes. All are checked first."""
    if in_cluster():
        raise InputError("a sweep with --process runs on one machine: leave out --coordinator")
    varied = grids.varied_options(vary, options, _VARIABLE, request.checked)
    grid = grids.rule_grid(settings.pairs("rule", rules or {}), varied)
    folder, listen, homes = None if out is None else Path(out), progress or silent, {}
    with running_on(options.get("device")) as kind, listening(progress):
        for setup, changes in product(grids.combinations(grid), grids.combinations(varied)):
            asked, loaded = request.read_request({**options, **changes}), load(game, setup)
            folder = folder or Path("sweeps") / paths.stem(loaded.game.name)
            home = folder / grids.cell_name({key: loaded.game.rules[key] for key in grid}, changes)
            homes[home] = prepare(loaded, asked, kind), changes
            check_home(home, homes[home][0].config, loaded)
        found = []
        with advising("To finish the sweep, run it again."):
            for number, (home, (job, changes)) in enumerate(homes.items(), 1):

                def tell(
                    task: str,
                    share: float,
                    _: str,
                    title: str = f"{number}/{len(homes)} {home.name}",
                ) -> None:
                    listen(title, share, task)

                found.append(
                    amended(conduct(job, home, tell, continues=True), varied=changes or None)
                )
    assert folder is not None
    _summarise(folder, found, [key for key, own in (grid | varied).items() if len(own) > 1])
    return found


def _summarise(folder: Path, found: list[Evolution], varied: list[str]) -> None:
    from evo.report.abundances import sweep_figure  # matplotlib is slow to import
    from evo.report.saving import save_figure

    figures = list(map(headline_figures, found))
    names = list(dict.fromkeys(name for own in figures for name in own))
    rows: list[list[Any]] = [[*varied, *(x + end for x in names for end in ("", ".stderr"))]]
    for each, own in zip(found, figures, strict=True):
        setting = {**each.rules, **(each.varied or {})}
        numbers = (number for name in names for number in own.get(name, (None, None)))
        rows.append([*(setting[key] for key in varied), *numbers])
    with paths.writable(folder):
        write_rows(folder / store.SWEEP_TABLE, rows)
        save_figure(sweep_figure(found, varied), folder / store.SWEEP_FIGURE)
