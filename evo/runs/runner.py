"""Run a job in its folder: lock the folder, resume from what it holds, and save progress."""

import hashlib
import logging
import platform
import shlex
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import jax

from evo.devices import peers
from evo.devices.choice import announce
from evo.formats.atomic import write_atomically
from evo.formats.spreadsheet import write_rows
from evo.inputs.describing import game_info
from evo.inputs.loading import Loaded
from evo.inputs.python_files import digest, split_address
from evo.inputs.table_games import as_nfg
from evo.listeners import Listener
from evo.results import Run, Tournament, amended, attach
from evo.runs import certifying, round_robins, stages
from evo.runs.dynamics import dynamics
from evo.runs.job import Job
from evo.runs.observing import Observer
from evo.runs.plan import LearningStage
from evo.storage import carrying, checkpoint, history, parameters, paths, store
from evo.storage.checkpoint import Progress
from evo.strategies.arrays import Array
from evo.strategies.by_state import Ruled
from evo.strategies.errors import InputError, quoted
from evo.strategies.functions import Functions
from evo.strategies.parametric import Parametric, Strategy

log = logging.getLogger("evo")

CHECKPOINT_SECONDS = 2.0


def conduct(job: Job, folder: Path | None, listen: Listener, *, continues: bool) -> Run:
    """Runs the job and saves it in `folder`. A run already there is refused unless `continues`."""
    for stage in job.plan.stages:
        if isinstance(stage, LearningStage) and stage.caution:
            log.warning("%s", stage.caution)
    if folder is None:
        announce(job.plan.settings.device)
        return _play(
            job, round_robins.opening(job.plan, listen), Progress(job.starts), None, listen
        )
    with ExitStack() as held:
        reached = peers.from_first(lambda: _claim(job, folder, held, continues=continues))
        if reached == store.RESULT:
            return store.read_run(folder)
        table, progress = None, Progress(job.starts)
        if reached == store.TOURNAMENT:
            table = store.read_record(folder / store.TOURNAMENT, Tournament)
        if (folder / store.CHECKPOINT).exists() and (table or continues):
            progress = checkpoint.restore(
                folder / store.CHECKPOINT, _state_formats(job), partial(_member, job)
            )
        with advising(f"To finish the run: evo resume {shlex.quote(str(folder))}"):
            announce(job.plan.settings.device)
            log.info("Saving in %s", folder)
            if table is None:
                table = round_robins.opening(job.plan, listen)
                if peers.is_first():
                    store.write_record(folder / store.TOURNAMENT, table)
            return amended(_play(job, table, progress, folder, listen), run_dir=str(folder))


@contextmanager
def advising(advice: str) -> Iterator[None]:
    """Add a note on how to carry on to whatever stops the work, unless it is bad input."""
    try:
        yield
    except BaseException as error:
        if not isinstance(error, InputError):
            error.add_note(advice)
        raise


def _claim(job: Job, folder: Path, held: ExitStack, *, continues: bool) -> str:
    """Locks and sets up the folder. Returns the name of the latest progress file that it holds."""
    if continues and (folder / store.RESULT).exists():  # it may well be read-only
        return store.RESULT
    begun = continues and (folder / store.MANIFEST).exists()
    if not begun:
        store.check_unused(folder)
    held.enter_context(store.locked(folder))
    if not begun:
        store.check_unused(folder)  # again, now that no other process can be founding it
        _found(job, folder)
    elif (then := store.read_manifest(folder)).device != job.device or then.versions != _versions():
        log.warning("This run began on another device or other versions: its numbers may differ.")
    milestones = (store.RESULT, store.TOURNAMENT)
    return next((name for name in milestones if (folder / name).exists()), store.MANIFEST)


def _found(job: Job, folder: Path) -> None:
    """Writes a new run's files. The manifest comes last, so a run always has its configuration."""
    config = job.config.encode()
    manifest = store.Manifest(
        format=store.FORMAT,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        versions=_versions(),
        device=job.device,
        device_name=jax.devices(job.device)[0].device_kind,
        game=game_info(job.loaded),
        game_digest=game_digest(job.loaded),
        config_digest=hashlib.sha256(config).hexdigest(),
    )
    with paths.writable(folder):
        if job.loaded.address == store.MATRIX:  # a game given as arrays has no file but this
            matrix = folder / store.MATRIX
            if matrix.exists() and digest(matrix) != manifest.game_digest:
                raise InputError(f"{quoted(matrix, 200)} is another game: choose another --out")
            write_atomically(matrix, as_nfg(job.loaded.game))
        family, _ = split_address(str(job.plan.settings.family))
        carrying.carry(folder, [x for x in (job.loaded.file, family) if x and x.is_absolute()])
        write_atomically(folder / store.CONFIG, config)
        store.write_record(folder / store.MANIFEST, manifest)
        if any(isinstance(strategy, Parametric) for start in job.starts for strategy in start):
            _save(job, Progress(job.starts), folder)  # the configuration has only their tables


def game_digest(loaded: Loaded) -> str | None:
    if loaded.address == store.MATRIX:
        return hashlib.sha256(as_nfg(loaded.game)).hexdigest()
    return None if loaded.file is None else digest(loaded.file)


def _play(
    job: Job, table: Tournament, progress: Progress, folder: Path | None, listen: Listener
) -> Run:
    """Runs the remaining stages. The result is written last, so a finished run has every file."""
    due = time.monotonic() + CHECKPOINT_SECONDS
    observers: dict[int, Observer] = {}
    if job.plan.starts_from_opening and not progress.starts:
        progress.starts = [round_robins.winners(job.loaded, table)]
    for _ in stages.run_stages(job.plan, progress, listen, observers):
        if folder is not None and peers.is_first() and time.monotonic() >= due:
            began = time.monotonic()
            _save(job, progress, folder)
            # A long history takes long to write, and must not crowd out the learning.
            due = time.monotonic() + CHECKPOINT_SECONDS * max(1, 5 * (time.monotonic() - began))
    run = certifying.result(job, progress, table)
    found, shares = dynamics(job, progress, observers, run.kept)
    run = attach(amended(run, dynamics=found), shares=shares and history.columns(shares))
    if folder is None:
        return run
    closing = round_robins.closing(job.loaded, job.plan, progress, run)  # all processes join in
    if peers.is_first():
        _save(job, progress, folder)
        if closing is not None:
            store.write_record(folder / store.CLOSING, closing)
        if shares:
            write_rows(folder / store.SHARES, shares)
        parameters.save(folder / store.PARAMETERS, run)
        store.write_record(folder / store.RESULT, replace(run, run_dir=str(folder)))
    return run


def _save(job: Job, progress: Progress, folder: Path) -> None:
    # A table over states is saved with the result. Until then, resuming solves the game again.
    if not any(isinstance(x, Ruled) for start in progress.starts for x in start):
        checkpoint.save(folder / store.CHECKPOINT, progress, _state_formats(job))
    if progress.moments:
        roles = [role.name for role in job.plan.game.roles]
        write_rows(folder / store.HISTORY, history.history_rows(roles, progress.moments))
        write_rows(folder / store.POPULATION, history.population_rows(roles, progress.moments))


def _state_formats(job: Job) -> list[int]:
    """Returns each stage's version of its saved state. A solver saves none, and starts again."""
    return [x.method.state_format if isinstance(x, LearningStage) else 0 for x in job.plan.stages]


def _member(job: Job, role: int, leaves: list[Array]) -> Strategy:
    family = job.plan.stages[-1].families[role]
    assert isinstance(family, Functions)
    return family.apply(jax.tree.unflatten(jax.tree.structure(family.example), leaves))


def _versions() -> dict[str, str]:
    def installed(distribution: str) -> str:
        try:
            return version(distribution)
        except PackageNotFoundError:  # run from a checkout
            return "unknown"

    libraries = ("evotourney", "jax", "jaxlib", "numpy", "optax", "scipy")
    return {"python": platform.python_version(), **{name: installed(name) for name in libraries}}
