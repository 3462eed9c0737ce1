"""Carry a run from its opening round robin to its result, saving as it goes."""

import hashlib
import platform
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import jax
import numpy as np

from evo import results
from evo.formats.atomic import write_atomically
from evo.formats.spreadsheet import write_rows
from evo.learners.protocol import Strategies
from evo.payoffs import bits
from evo.runs import checkpoint, comparison, contest, history, stages, store, verdict
from evo.runs.describing import game_info
from evo.runs.entries import read_entry, split_seat
from evo.runs.loading import Loaded, digest
from evo.runs.plan import Plan, plan
from evo.runs.progress import Listener, advancing
from evo.runs.settings import Settings, to_toml
from evo.runs.stages import Answer, Progress
from evo.tournament import round_robin
from strategies.errors import InputError

CHECKPOINT_SECONDS = 2.0
_OPENING_GAMES = 2**17
_LEADERS = 5
_SAVED_ENTRANTS = 65
"""The saved table is thinned to this many a side, which is all that a heat map can show."""


@dataclass(frozen=True)
class Job:
    """A run that has passed every check, and has yet to start."""

    loaded: Loaded
    plan: Plan
    starts: list[Strategies]
    device: str


def prepare(loaded: Loaded, settings: Settings, device: str) -> Job:
    """Refuse whatever is wrong with a run before anything is written."""
    made = plan(loaded.game, settings)
    comparison.known_strategies(loaded)
    resolved = replace(
        settings,
        game=loaded.address,
        rules=dict(loaded.game.rules),
        method=tuple(stage.method.name for stage in made.stages),
        tolerance=made.stages[-1].tolerance,
    )
    return Job(loaded, replace(made, settings=resolved), _user_start(loaded, settings), device)


def found(job: Job, folder: Path) -> None:
    """Make `folder` a run. The manifest comes last, so a run always has its configuration."""
    config = to_toml(job.plan.settings).encode()
    manifest = store.Manifest(
        format=store.FORMAT,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        versions={
            "python": platform.python_version(),
            **{
                name: _version(name)
                for name in ("evotourney", "jax", "jaxlib", "numpy", "optax", "scipy")
            },
        },
        device=job.device,
        device_name=jax.devices(job.device)[0].device_kind,
        game=game_info(job.loaded),
        game_digest=None if job.loaded.file is None else digest(job.loaded.file),
        config_digest=hashlib.sha256(config).hexdigest(),
    )
    with store.writable(folder):
        write_atomically(folder / store.CONFIG, config)
        store.write_record(folder / store.MANIFEST, manifest)


def finish(job: Job, folder: Path | None, listen: Listener, *, writes: bool = True) -> results.Run:
    """Do whatever is left of the run in `folder`, which the caller has locked."""
    game, target = job.plan.game, folder if writes else None
    saved = folder is not None and (folder / store.CHECKPOINT).exists()
    progress = (
        checkpoint.restore(folder / store.CHECKPOINT) if folder and saved else Progress(job.starts)
    )
    if folder is not None and (folder / store.TOURNAMENT).exists():
        table = store.read_record(folder / store.TOURNAMENT, results.Tournament)
    else:
        table = _opening(job, listen)
        if target is not None:
            store.write_record(target / store.TOURNAMENT, table)

    def save(folder: Path) -> None:
        checkpoint.save(folder / store.CHECKPOINT, progress)
        write_rows(folder / store.HISTORY, history.history_rows(game, progress.moments))
        write_rows(folder / store.POPULATION, history.population_rows(game, progress.moments))

    due = time.monotonic() + CHECKPOINT_SECONDS
    for _ in stages.learn(job.plan, progress, listen):
        if target is not None and time.monotonic() >= due:
            save(target)
            due = time.monotonic() + CHECKPOINT_SECONDS
    run = _result(job, progress, table)
    if target is not None:
        save(target)
        store.write_record(target / store.RESULT, replace(run, run_dir=str(target)))
    return replace(run, run_dir=None if folder is None else str(folder))


def _user_start(loaded: Loaded, settings: Settings) -> list[Strategies]:
    """The strategies of `--init`. A role that it leaves out starts from a coin flip."""
    if settings.init is None:
        return []
    roles, given = loaded.game.roles, [split_seat(loaded, text) for text in settings.init]
    loose = [text for seat, text in given if seat is None]
    if len(loose) not in (0, 1, len(roles)):
        raise InputError(
            f"init has {len(loose)} strategies: give one, or one for each of {len(roles)} seats"
        )
    texts = dict(enumerate((loose or ["coin"]) * len(roles)))
    texts |= {seat % len(roles): text for seat, text in given if seat is not None}
    return [tuple(read_entry(loaded, texts[role], role).strategy for role in range(len(roles)))]


def _opening(job: Job, listen: Listener) -> results.Tournament:
    game, settings, method = job.plan.game, job.plan.settings, job.plan.stages[0].method
    entries = [
        contest.grid_entries(seat.layout, settings.population, method.population_size)
        for seat in game.roles
    ]
    games = settings.games or round_robin.default_games(
        game, list(map(len, entries)), "shared", _OPENING_GAMES
    )
    how = round_robin.Sampling(
        "shared", games, bits.keys(settings.seed, bits.Purpose.TOURNAMENT)[0]
    )
    table = contest.hold(game, entries, how, advancing(listen, "round robin"), rated=False)
    down, across = (
        np.unique(np.linspace(0, n - 1, _SAVED_ENTRANTS).round().astype(int))
        for n in table.payoffs.shape
    )
    return replace(
        table,
        rows=tuple(table.rows[i] for i in down),
        columns=tuple(table.columns[j] for j in across),
        payoffs=table.payoffs[np.ix_(down, across)],
        stderr=table.stderr[np.ix_(down, across)],
    )


def _result(job: Job, progress: Progress, table: results.Tournament) -> results.Run:
    game, settings, last = job.plan.game, job.plan.settings, job.plan.stages[-1]
    answers = stages.answers(job.plan, last, progress.starts)
    first, several = answers[0], len(answers) > 1
    if max(answer.certificate.bound for answer in answers) <= last.tolerance * game.payoff_range:
        status = "converged"
    elif settings.temperature and last.method.name == "gradient":
        status = "biased"
    else:
        status = "stalled" if progress.stalled else "step-limit"
    by_seat = [[s for s in table.standings if s.seat == seat.name] for seat in game.roles]
    run = results.Run(
        game=game.name,
        rules=game_info(job.loaded).rules,
        device=job.device,
        seed=settings.seed,
        payoffs=job.plan.kind,
        status=status,
        agrees=False,
        tolerance=last.tolerance,
        payoff_range=game.payoff_range,
        seats=first.seats,
        exploitability=first.certificate.exploitability,
        certificate=first.certificate.kind,
        exploitability_interval=first.certificate.interval,
        tournament=results.Opening(
            entrants=len(table.standings),
            games=table.games,
            seconds=table.seconds,
            standings=tuple(standing for role in by_seat for standing in role[:_LEADERS]),
        ),
        stages=tuple(progress.finished),
        analytic=comparison.analytic(job.loaded, game.seated(first.strategies), first.certificate),
        repeats=tuple(
            results.Repeat(seats=a.seats, exploitability=a.certificate.exploitability)
            for a in answers
        )
        if several
        else None,
        spread=_spread(job, answers) if several else None,
    )
    return replace(run, agrees=status == "converged" and verdict.agrees(run, run.tolerance))


def _spread(job: Job, answers: list[Answer]) -> tuple[results.Spread, ...]:
    figures: dict[str, list[Any]] = {}
    for index, seat in enumerate(job.plan.game.roles):
        for d in range(len(seat.decisions)):
            label = f"{seat.name} threshold" + f" {d + 1}" * (len(seat.decisions) > 1)
            figures[label] = [answer.seats[index].thresholds[d] for answer in answers]
        figures[f"{seat.name} value"] = [answer.seats[index].value for answer in answers]
    figures["exploitability"] = [answer.certificate.exploitability for answer in answers]
    return tuple(
        results.Spread(
            figure=label, mean=float(np.mean(values)), deviation=float(np.std(values, ddof=1))
        )
        for label, values in figures.items()
        if None not in values
    )


def _version(distribution: str) -> str:
    try:
        return version(distribution)
    except PackageNotFoundError:  # run from a checkout
        return "unknown"
