"""Run a game over a grid of rules."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import quote

from evo.api.run import read_options
from evo.devices import peers
from evo.devices.choice import running_on
from evo.formats.spreadsheet import write_rows
from evo.inputs import settings
from evo.inputs.loading import GameSpec, digest, load
from evo.listeners import Listener, silent
from evo.results import Run
from evo.rules.protocol import RuleValue
from evo.runs import running
from evo.runs.conducting import advising, conduct
from evo.storage import paths, store
from strategies.errors import InputError, quoted

MOST_CELLS = 1000
TABLE, FIGURE = "sweep.csv", "sweep"


def sweep(
    game: GameSpec | None = None,
    *,
    rules: Mapping[str, RuleValue | Sequence[RuleValue]] | None = None,
    out: str | PathLike[str] | None = None,
    config: str | PathLike[str] | None = None,
    progress: Listener | None = None,
    **options: Any,
) -> list[Run]:
    """`run` every combination of the rules' values, each in a folder of its own under `out`.

    Finished runs are kept and interrupted ones resumed. `out`, by default `sweeps/GAME`, also
    gets a table and a figure of learned against analytic. `options` are those of `run`.
    """
    base, folder = read_options(game, config, out, {**options, "rules": rules})
    grid = {key: _values(key, values) for key, values in base.rules.items()}
    if (cells := math.prod(map(len, grid.values()))) > MOST_CELLS:
        raise InputError(f"the sweep has {cells:,} runs: give at most {MOST_CELLS:,} combinations")
    with running_on(base.device) as kind:
        jobs = [
            running.prepare(
                load(game or base.game, dict(zip(grid, values, strict=True))), base, kind
            )
            for values in product(*grid.values())
        ]
        folder = folder or Path("sweeps") / paths.stem(jobs[0].loaded.game.name)
        homes = {folder / _cell_name(job, list(grid)): job for job in jobs}
        peers.from_first(lambda: _check_homes(homes))
        with advising("To finish the sweep, run it again."):
            runs = []
            for number, (home, job) in enumerate(homes.items(), 1):
                listen = _labelled(progress or silent, f"{number}/{len(homes)} {home.name}")
                runs.append(conduct(job, home, listen, continues=True))
            if peers.is_first():
                _summarise(runs, [key for key, values in grid.items() if len(values) > 1], folder)
    return runs


def _labelled(listen: Listener, label: str) -> Listener:
    return lambda task, share, remark: listen(label, share, task)


def _values(key: str, values: Any) -> list[RuleValue]:
    listed = values.split(",") if isinstance(values, str) else values
    found = list(listed) if isinstance(listed, list | tuple | range) else [listed]
    if not found:
        raise InputError(f"rule {key} has no values: list some, as in {key}=1,2")
    return found


def _cell_name(job: running.Job, keys: list[str]) -> str:
    rules = job.loaded.game.rules
    return ",".join(f"{key}={quote(str(rules[key]), safe='')}" for key in sorted(keys)) or "default"


def _check_homes(homes: Mapping[Path, running.Job]) -> None:
    for home, job in homes.items():
        with paths.writable(home):
            begun = (home / store.MANIFEST).exists()
        _check_same(home, job) if begun else store.check_unused(home)


def _check_same(home: Path, job: running.Job) -> None:
    """A run that is already there may be kept only if it is the run that would be made."""
    manifest, file = store.read_manifest(home), job.loaded.file
    with store.undamaged(home / store.CONFIG):
        same = (home / store.CONFIG).read_bytes() == settings.to_toml(job.plan.settings).encode()
    if not same or manifest.game_digest != (file and digest(file)):
        raise InputError(
            f"{quoted(home, 200)} was run with other settings or another game file: "
            "choose another --out"
        )


def _summarise(runs: list[Run], varied: list[str], folder: Path) -> None:
    from evo.report.saving import save_figure  # matplotlib is slow to import
    from evo.report.sweep import sweep_figure

    rows = [{key: run.rules[key] for key in varied} | _figures(run) for run in runs]
    header = list(dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row))
    cells = (
        [str(v).lower() if isinstance(v := row.get(key), bool) else v for key in header]
        for row in rows
    )
    with paths.writable(folder):
        write_rows(folder / TABLE, [header, *cells])
        save_figure(sweep_figure(runs, varied), folder / FIGURE)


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
    return figures
