"""Run a game over a grid of rules and options."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

from evo.api.run import read_options
from evo.core.game import RuleValue
from evo.devices import peers
from evo.devices.choice import running_on
from evo.formats.spreadsheet import write_rows
from evo.inputs import grids, settings
from evo.inputs.loading import GameSpec, load
from evo.jax_utils.compiling import in_cluster
from evo.listeners import Listener, listening, silent
from evo.results import Run, amended
from evo.runs.folders import advising, check_home
from evo.runs.job import Job, prepare
from evo.runs.runner import conduct
from evo.storage import paths, store
from evo.storage.migrations import read_used
from evo.strategies.errors import InputError

_VARIABLE = [
    key for key in settings.KEYS if key not in ("game", "rules", "device", "init", "roster", "all")
]


def sweep(
    game: GameSpec | None = None,
    *,
    rules: Mapping[str, RuleValue | Sequence[RuleValue]] | None = None,
    vary: Mapping[str, Any] | Sequence[str] | None = None,
    out: str | PathLike[str] | None = None,
    config: str | PathLike[str] | None = None,
    progress: Listener | None = None,
    **options: Any,
) -> list[Any]:
    """`run` every combination of the values in `rules` and `vary`, each in a folder under `out`.

    Finished runs are kept and interrupted ones resumed. `out`, by default `sweeps/GAME`, also gets
    a table and a figure: of exploitability against time if `method` is varied, and otherwise of
    learned against analytic. `options` are those of `run`, and `vary` lists several values for any
    of them, as in {"mutation": [0.05, 0.2]}.

    With a `process` among them, each is an `evolve` instead, and the figure shows its abundances.
    """
    if options.get("process") or "process" in settings.pairs("vary", vary or {}):
        if game is None or config is not None:
            raise InputError("a sweep with --process takes no --config: name its game and options")
        from evo.api.evolve_sweep import sweep_evolutions  # slow to import, and no run needs it

        return sweep_evolutions(game, rules, vary, out, progress, options)
    for key in ("graph", "self_play", "mutation_size"):
        if options.get(key):
            raise InputError(f"--{key.replace('_', '-')} is for evolving: add a --process")
    base, folder = read_options(game, config, out, {**options, "rules": rules})
    varied = grids.varied_options(vary, options, _VARIABLE, settings.checked)
    grid = grids.rule_grid(base.rules, varied)
    with running_on(base.device) as kind, listening(progress):
        homes = {}
        for setup, changes in product(grids.combinations(grid), grids.combinations(varied)):
            loaded = load(base.game if game is None else game, setup)
            folder = folder or Path("sweeps") / paths.stem(loaded.game.name)
            shown = {key: grids.as_shown(value) for key, value in changes.items()}
            home = folder / grids.cell_name({key: loaded.game.rules[key] for key in grid}, shown)
            used = read_used(home) if os.path.isfile(home / store.MANIFEST) else None  # noqa: PTH113
            job = prepare(loaded, replace(base, **changes), kind, used)
            homes[home] = replace(job, varied=shown or None)
        assert folder is not None
        peers.from_first(lambda: _check_homes(homes))
        with advising("To finish the sweep, run it again."):
            points = [
                partial(_conducted, job, home, progress or silent, f"{number}/{len(homes)}")
                for number, (home, job) in enumerate(homes.items(), 1)
            ]
            if in_cluster() and len(homes) > 1:  # then all that is left is to read them
                peers.share_out(points)
            runs = [point() for point in points]
            if peers.is_first():
                each = ([key for key, own in x.items() if len(own) > 1] for x in (grid, varied))
                _summarise(folder, runs, *each)
    return runs


def _conducted(job: Job, home: Path, progress: Listener, number: str) -> Run:
    def listen(task: str, share: float, remark: str) -> None:
        progress(f"{number} {home.name}", share, task)

    return amended(conduct(job, home, listen, continues=True), varied=job.varied)


def _check_homes(homes: Mapping[Path, Job]) -> None:
    for home, job in homes.items():
        check_home(home, job.config, job.loaded)


def _summarise(folder: Path, runs: list[Run], rules: list[str], options: list[str]) -> None:
    """Writes the table and the figure, given the names of the `rules` and `options` that vary."""
    from evo.report.convergence import convergence_figure
    from evo.report.saving import save_figure  # matplotlib is slow to import
    from evo.report.sweep import sweep_figure

    runs = [amended(run, rules={**run.rules, **(run.varied or {})}) for run in runs]
    varied = rules + options
    rows = [{key: run.rules[key] for key in varied} | _figures(run) for run in runs]
    header = list(dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row))
    cells = (
        [str(v).lower() if isinstance(v := row.get(key), bool) else v for key in header]
        for row in rows
    )
    compares_methods = "method" in options
    with paths.writable(folder):
        write_rows(folder / store.SWEEP_TABLE, [header, *cells])
        figure = (
            convergence_figure(runs, rules, options)
            if compares_methods
            else sweep_figure(runs, varied)
        )
        save_figure(figure, folder / store.SWEEP_FIGURE)


def _figures(run: Run) -> dict[str, RuleValue]:
    error = None if run.analytic is None else run.analytic.error
    figures: dict[str, RuleValue] = {
        "status": run.status,
        "exploitability": run.exploitability,
        "error": error,
    }
    alike = len({seat.strategy for seat in run.seats}) == 1
    for index, seat in enumerate(run.seats[:1] if alike else run.seats):
        for source, found in (
            ("learned", seat),
            ("analytic", run.analytic and run.analytic.seats[index]),
        ):
            if found:
                figures[f"{seat.name}.value.{source}"] = found.value
                figures |= {
                    f"{seat.name}.threshold{d + 1}.{source}": t
                    for d, t in enumerate(found.thresholds)
                }
    if "method" in (run.varied or {}):
        figures |= {"tolerance": run.tolerance, "seconds": sum(x.seconds for x in run.stages)}
    return figures
