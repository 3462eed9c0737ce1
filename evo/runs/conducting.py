"""Take a run through its folder: claim it, carry on from what it holds, and save as it goes."""

import hashlib
import logging
import platform
import shlex
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import jax

from evo.devices import peers
from evo.devices.choice import announce
from evo.formats.atomic import write_atomically
from evo.formats.spreadsheet import write_rows
from evo.inputs.describing import game_info
from evo.inputs.loading import digest
from evo.inputs.settings import to_toml
from evo.listeners import Listener
from evo.results import Run, Tournament
from evo.runs import running, stages
from evo.runs.running import Job
from evo.storage import checkpoint, history, paths, store
from evo.storage.checkpoint import Progress
from strategies.errors import InputError

log = logging.getLogger("evo")

CHECKPOINT_SECONDS = 2.0


def conduct(job: Job, folder: Path | None, listen: Listener, *, continues: bool) -> Run:
    """Do the job, saving it in `folder`. Unless it `continues`, a run already there is refused."""
    if folder is None:
        announce(job.plan.settings.device)
        return _play(job, running.opening(job, listen), Progress(job.starts), None, listen)
    with ExitStack() as held:
        reached = peers.from_first(lambda: _claim(job, folder, held, continues=continues))
        if reached == store.RESULT:
            return store.read_run(folder)
        table, progress = None, Progress(job.starts)
        if reached == store.TOURNAMENT:
            table = store.read_record(folder / store.TOURNAMENT, Tournament)
            if (folder / store.CHECKPOINT).exists():
                progress = checkpoint.restore(folder / store.CHECKPOINT)
        target = folder if peers.is_first() else None
        with advising(f"To finish the run: evo resume {shlex.quote(str(folder))}"):
            announce(job.plan.settings.device)
            log.info("Saving in %s", folder)
            if table is None:
                table = running.opening(job, listen)
                if target is not None:
                    store.write_record(target / store.TOURNAMENT, table)
            return replace(_play(job, table, progress, target, listen), run_dir=str(folder))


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
    """Lock the folder and make it a run. Returns the last milestone's file that it holds."""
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
    """Make `folder` a run. The manifest comes last, so a run always has its configuration."""
    config = to_toml(job.plan.settings).encode()
    manifest = store.Manifest(
        format=store.FORMAT,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        versions=_versions(),
        device=job.device,
        device_name=jax.devices(job.device)[0].device_kind,
        game=game_info(job.loaded),
        game_digest=None if job.loaded.file is None else digest(job.loaded.file),
        config_digest=hashlib.sha256(config).hexdigest(),
    )
    with paths.writable(folder):
        write_atomically(folder / store.CONFIG, config)
        store.write_record(folder / store.MANIFEST, manifest)


def _play(
    job: Job, table: Tournament, progress: Progress, folder: Path | None, listen: Listener
) -> Run:
    """Learn whatever is left. The result is written last, so a finished run has every file."""
    due = time.monotonic() + CHECKPOINT_SECONDS
    for _ in stages.learn(job.plan, progress, listen):
        if folder is not None and time.monotonic() >= due:
            _save(job, progress, folder)
            due = time.monotonic() + CHECKPOINT_SECONDS
    run = running.result(job, progress, table)
    if folder is not None:
        _save(job, progress, folder)
        store.write_record(folder / store.RESULT, replace(run, run_dir=str(folder)))
    return run


def _save(job: Job, progress: Progress, folder: Path) -> None:
    checkpoint.save(folder / store.CHECKPOINT, progress)
    write_rows(folder / store.HISTORY, history.history_rows(job.plan.game, progress.moments))
    write_rows(folder / store.POPULATION, history.population_rows(job.plan.game, progress.moments))


def _versions() -> dict[str, str]:
    def installed(distribution: str) -> str:
        try:
            return version(distribution)
        except PackageNotFoundError:  # run from a checkout
            return "unknown"

    libraries = ("evotourney", "jax", "jaxlib", "numpy", "optax", "scipy")
    return {"python": platform.python_version(), **{name: installed(name) for name in libraries}}
