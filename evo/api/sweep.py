"""Run a game over a grid of rules and options."""

import math
import os
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from evo.api.run import read_options
from evo.core.game import RuleValue
from evo.devices import peers
from evo.devices.choice import running_on
from evo.formats.spreadsheet import write_rows
from evo.inputs import settings
from evo.inputs.loading import GameSpec, load
from evo.jax_utils.compiling import in_cluster
from evo.listeners import Listener, listening, silent
from evo.results import Run, amended
from evo.runs.job import Job, prepare
from evo.runs.runner import advising, conduct, game_digest
from evo.storage import paths, store
from evo.storage.migrations import read_used
from evo.strategies.errors import InputError, quoted, unknown

MOST_CELLS = 1000
TABLE, FIGURE = "sweep.csv", "sweep"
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
) -> list[Run]:
    """`run` every combination of the values in `rules` and `vary`, each in a folder under `out`.

    Finished runs are kept and interrupted ones resumed. `out`, by default `sweeps/GAME`, also gets
    a table and a figure: of exploitability against time if `method` is varied, and otherwise of
    learned against analytic. `options` are those of `run`, and `vary` lists several values for any
    of them, as in {"mutation": [0.05, 0.2]}.
    """
    base, folder = read_options(game, config, out, {**options, "rules": rules})
    grid = {key: _values(f"rule {key}", key, values) for key, values in base.rules.items()}
    varied = _varied(vary, options)
    if (cells := math.prod(map(len, [*grid.values(), *varied.values()]))) > MOST_CELLS:
        raise InputError(f"the sweep has {cells:,} runs: give at most {MOST_CELLS:,} combinations")
    with running_on(base.device) as kind, listening(progress):
        homes = {}
        for setup, changes in product(_combinations(grid), _combinations(varied)):
            loaded = load(base.game if game is None else game, setup)
            folder = folder or Path("sweeps") / paths.stem(loaded.game.name)
            shown = {key: _shown(value) for key, value in changes.items()}
            home = folder / _cell_name({key: loaded.game.rules[key] for key in grid}, shown)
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


def _values(what: str, key: str, values: Any) -> list[Any]:
    listed = values.split(",") if isinstance(values, str) else values
    listed = listed.tolist() if isinstance(listed, np.ndarray) else listed
    found = list(listed) if isinstance(listed, list | tuple | range) else [listed]
    if not found:
        raise InputError(f"{what} has no values: list some, as in {key}=1,2")
    return found


def _varied(vary: Any, options: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Returns the checked values of each option that is varied."""
    found = {}
    for name, values in settings.pairs("vary", vary or {}).items():
        key = str(name).lower().lstrip("-").replace("-", "_")
        if key not in _VARIABLE:
            raise InputError(f"{unknown('option', str(name), _VARIABLE)}; vary a rule with --rule")
        if options.get(key) is not None:
            raise InputError(f"{key} is both set and varied: leave out one of them")
        found[key] = [settings.checked(key, _stripped(x)) for x in _values(key, key, values)]
        for value in found[key]:
            if not isinstance(_shown(value), str | int | float):
                raise InputError(
                    f"{key} is varied over {quoted(value)}, which cannot name a folder: "
                    "give names, or call run for each"
                )
    return found


def _stripped(value: Any) -> Any:
    """Strips a name and turns + into a comma: in a sweep, + joins the stages of one method."""
    return (
        value.strip().replace("+", ",") if isinstance(value, str) and value[:1].isalpha() else value
    )


def _shown(value: Any) -> Any:
    return "+".join(value) if isinstance(value, tuple) and not hasattr(value, "init") else value


def _combinations(grid: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _cell_name(rules: Mapping[str, Any], options: Mapping[str, Any]) -> str:
    pairs = [*sorted(rules.items()), *sorted(options.items())]
    return ",".join(f"{key}={quote(str(value), safe='')}" for key, value in pairs) or "default"


def _check_homes(homes: Mapping[Path, Job]) -> None:
    for home, job in homes.items():
        with paths.writable(home):
            begun = (home / store.MANIFEST).exists()
        _check_same(home, job) if begun else store.check_unused(home)


def _check_same(home: Path, job: Job) -> None:
    """Refuses a saved run whose settings or game file differ from those of `job`."""
    manifest = store.read_manifest(home)
    with store.undamaged(home / store.CONFIG):
        texts = (home / store.CONFIG).read_text("utf-8"), job.config
        theirs, ours = (tomllib.loads(text) | {"used": None} for text in texts)
        for config, key in product(
            (theirs, ours), ("game", "family")
        ):  # their files may have moved
            config[key] = Path(config.get(key, "")).name
    if ours != theirs or manifest.game_digest != game_digest(job.loaded):
        raise InputError(
            f"{quoted(home, 200)} was run with other settings or another game file: "
            "choose another --out"
        )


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
        write_rows(folder / TABLE, [header, *cells])
        figure = (
            convergence_figure(runs, rules, options)
            if compares_methods
            else sweep_figure(runs, varied)
        )
        save_figure(figure, folder / FIGURE)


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
