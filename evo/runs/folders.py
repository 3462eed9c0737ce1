"""Found a run's folder, lock it, and check that what it was made from is still the same."""

import hashlib
import logging
import platform
import tomllib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from itertools import product
from pathlib import Path
from typing import Any

import jax

from evo.formats.atomic import write_atomically
from evo.inputs.describing import game_info
from evo.inputs.loading import Loaded
from evo.inputs.python_files import digest, split_address
from evo.inputs.table_games import as_nfg
from evo.storage import carrying, paths, store
from evo.strategies.errors import InputError, quoted

log = logging.getLogger("evo")


@contextmanager
def advising(advice: str) -> Iterator[None]:
    """Add a note on how to carry on to whatever stops the work, unless it is bad input."""
    try:
        yield
    except BaseException as error:
        if not isinstance(error, InputError):
            error.add_note(advice)
        raise


def claim(
    folder: Path, held: ExitStack, found: Callable[[], None], device: str, *, continues: bool
) -> str:
    """Locks the folder, and calls `found` if it is new. Returns its latest progress file's name."""
    if continues and (folder / store.RESULT).exists():  # it may well be read-only
        return store.RESULT
    begun = continues and (folder / store.MANIFEST).exists()
    if not begun:
        store.check_unused(folder)
    held.enter_context(store.locked(folder))
    if not begun:
        store.check_unused(folder)  # again, now that no other process can be founding it
        found()
    elif (then := store.read_manifest(folder)).device != device or then.versions != _versions():
        log.warning("This run began on another device or other versions: its numbers may differ.")
    milestones = (store.RESULT, store.TOURNAMENT)
    return next((name for name in milestones if (folder / name).exists()), store.MANIFEST)


def found(
    folder: Path,
    loaded: Loaded,
    config_text: str,
    device: str,
    family: object,
    process: str | None = None,
) -> None:
    """Writes a new run's files. The manifest comes last, so a run always has its configuration."""
    config = config_text.encode()
    manifest = store.Manifest(
        format=store.FORMAT,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        versions=_versions(),
        device=device,
        device_name=jax.devices(device)[0].device_kind,
        game=game_info(loaded),
        game_digest=game_digest(loaded),
        config_digest=hashlib.sha256(config).hexdigest(),
        process=process,
    )
    with paths.writable(folder):
        if loaded.address == store.MATRIX:  # a game given as arrays has no file but this
            matrix = folder / store.MATRIX
            if matrix.exists() and digest(matrix) != manifest.game_digest:
                raise InputError(f"{quoted(matrix, 200)} is another game: choose another --out")
            write_atomically(matrix, as_nfg(loaded.game))
        family_file, _ = split_address(str(family))
        carrying.carry(folder, [x for x in (loaded.file, family_file) if x and x.is_absolute()])
        write_atomically(folder / store.CONFIG, config)
        store.write_record(folder / store.MANIFEST, manifest)


def game_digest(loaded: Loaded) -> str | None:
    if loaded.address == store.MATRIX:
        return hashlib.sha256(as_nfg(loaded.game)).hexdigest()
    return None if loaded.file is None else digest(loaded.file)


def check_home(home: Path, config: str, loaded: Loaded) -> None:
    """Refuses a sweep's folder that holds anything but a run of this configuration and game."""
    with paths.writable(home):
        if not (home / store.MANIFEST).exists():
            store.check_unused(home)
            return
    manifest = store.read_manifest(home)
    with store.undamaged(home / store.CONFIG):
        texts = (home / store.CONFIG).read_text("utf-8"), config
        theirs, ours = (tomllib.loads(text) | {"used": None} for text in texts)
        for own, key in product((theirs, ours), ("game", "family")):  # their files may have moved
            own[key] = Path(own.get(key, "")).name
    if ours != theirs or manifest.game_digest != game_digest(loaded):
        raise InputError(
            f"{quoted(home, 200)} was run with other settings or another game file: "
            "choose another --out"
        )


def check_config(folder: Path) -> None:
    with store.undamaged(folder / store.CONFIG):
        found = hashlib.sha256((folder / store.CONFIG).read_bytes()).hexdigest()
        if found != store.read_manifest(folder).config_digest:
            raise ValueError("it has changed since the run began")


def check_game(folder: Path, address: str) -> None:
    file, then = split_address(address)[0], store.read_manifest(folder).game_digest
    if then is not None and digest(file) != then:
        raise InputError(
            f"the game file {quoted(file, 200)} has changed since the run began: "
            "restore it, or start a new run"
        )


def relocated(stored: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Returns a saved run's settings, with its game's and its family's files found again."""

    def fits(key: str, file: Path) -> bool:
        if key == "game":
            return digest(file) == store.read_manifest(folder).game_digest
        copy = folder / carrying.CARRIED / file.name
        return copy.is_file() and digest(file) == digest(copy)

    moved = dict(stored)
    for key in ("game", "family"):
        file, name = split_address(str(stored.get(key)))
        if file.is_absolute():
            place = carrying.located(file, folder, partial(fits, key))
            moved[key] = f"{place}:{name}" if name else str(place)
    return moved


def _versions() -> dict[str, str]:
    def installed(distribution: str) -> str:
        try:
            return version(distribution)
        except PackageNotFoundError:  # run from a checkout
            return "unknown"

    libraries = ("evotourney", "jax", "jaxlib", "numpy", "optax", "scipy")
    return {"python": platform.python_version(), **{name: installed(name) for name in libraries}}
