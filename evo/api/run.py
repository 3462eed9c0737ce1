"""Start and resume runs."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from evo.core.game import RuleValue
from evo.devices import peers
from evo.devices.choice import running_on
from evo.inputs import settings
from evo.inputs.entrants import Roster
from evo.inputs.entries import StrategySpec
from evo.inputs.families import FamilySpec
from evo.inputs.loading import GameSpec, load
from evo.listeners import Listener, listening, silent
from evo.results import Evolution, Run
from evo.runs import folders
from evo.runs.job import prepare
from evo.runs.runner import conduct
from evo.storage import store
from evo.storage.migrations import read_used
from evo.strategies.errors import InputError


def run(
    game: GameSpec | None = None,
    *,
    rules: Mapping[str, RuleValue] | None = None,
    method: str | Sequence[str] | None = None,
    family: FamilySpec | None = None,
    payoffs: str | None = None,
    population: int | None = None,
    games: int | None = None,
    steps: int | None = None,
    tolerance: float | None = None,
    temperature: float | None = None,
    optimizer: Any = None,
    learning_rate: float | None = None,
    init: StrategySpec = None,
    roster: Roster | Sequence[StrategySpec] | None = None,
    shares: str | Sequence[float] | None = None,
    individuals: int | None = None,
    intensity: float | None = None,
    mutation: float | None = None,
    selection: str | None = None,
    crossover: str | None = None,
    all: bool | None = None,
    seed: int | None = None,
    seeds: int | None = None,
    device: str | None = None,
    config: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    progress: Listener | None = None,
) -> Run:
    """Play a round robin, learn an equilibrium, certify it, and compare it with any known answer.

    The options are those of `evo run`, and None leaves one to `config` or to its default.

    Args:
        game: A built-in game's name, a game file, a payoff table's file, a function under
            `@game`, a matrix of the row's payoffs, or an array for each player.
        family: A built-in family's name, `FILE.py:NAME`, or a `Family`.
        optimizer: A name, or any optax transformation, which minimises minus each seat's payoff.
        init: A strategy in any form, or a list with one for each seat.
        roster: The members of a replicator's or a Moran population: a file, a dict or a list.
        shares: The members' initial shares: "equal", "random", or a weight for each.
        all: Also list every extreme equilibrium of a small payoff table for two.
        out: The folder to save the run in. Without it, nothing is saved.
        progress: Called with what is being done, the share of it that is done, and a remark.

    Raises:
        InputError: For bad input, before anything is written.
    """
    given = {
        key: value for key, value in locals().items() if key in settings.KEYS and key != "game"
    }
    chosen, folder = read_options(game, config, out, given)
    with running_on(chosen.device) as kind, listening(progress):
        job = prepare(load(chosen.game if game is None else game, chosen.rules), chosen, kind)
        return conduct(job, folder, progress or silent, continues=False)


def read_options(
    game: GameSpec | None,
    config: str | PathLike[str] | None,
    out: str | PathLike[str] | None,
    given: Mapping[str, Any],
) -> tuple[settings.Settings, Path | None]:
    """Returns the settings and the output folder, from the arguments or else from `config`."""
    stored = {} if config is None else _stored(Path(config))
    folder = stored.pop("out", None)
    chosen = settings.merged(stored, given)
    if game is None and not chosen.game:
        raise InputError("no game is given: name one, as in evo run draw-or-stand")
    return chosen, folder if out is None else Path(out)


def _stored(config: Path) -> dict[str, Any]:
    """Returns a configuration's settings, finding a saved run's files again if they have moved."""
    stored, folder = settings.read_config(config), config.parent
    if config.name != store.CONFIG or not (folder / store.MANIFEST).exists():
        return stored
    return folders.relocated(stored, folder)


def resume(
    folder: str | PathLike[str],
    *,
    family: FamilySpec | None = None,
    optimizer: Any = None,
    device: str | None = None,
    progress: Listener | None = None,
) -> Run | Evolution:
    """Finish a saved run or evolution, with the same numbers as if it had never stopped.

    This runs the game's file and the family's, if they have any. A `family` or an `optimizer` that
    was a Python object must be given again. A finished run is returned as it is.
    """
    path = Path(folder)
    if store.read_manifest(path).process:
        from evo.api.evolve import resume_evolution  # slow to import, and no run needs it

        return resume_evolution(path, {"family": family, "device": device}, progress)
    if peers.from_first((path / store.RESULT).exists):
        return store.read_run(path)
    folders.check_config(path)
    stored = _stored(path / store.CONFIG)
    again = {"family": family, "optimizer": optimizer}
    for key, given in again.items():
        began = stored.get(key)
        if given is not None and given != began and _is_built_in(key, began, given):
            was = began or "left to its default"
            raise InputError(f"this run began with {key} {was}: give that, or leave {key} out")
    chosen = settings.merged(stored, {"device": device, **again})
    folders.check_game(path, chosen.game)
    with running_on(chosen.device) as kind, listening(progress):
        job = prepare(load(chosen.game, chosen.rules), chosen, kind, read_used(path))
        return conduct(job, path, progress or silent, continues=True)


def _is_built_in(key: str, *values: Any) -> bool:
    """Whether any value is a default or built in. A user's own is checked by its fingerprint."""
    return any(value is None or value in settings.CHOICES[key] for value in values)
