"""Ask what evolves."""

import tomllib
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from evo.core.game import RuleValue
from evo.devices.choice import running_on
from evo.dynamics.graphs import Network
from evo.evolving.job import prepare
from evo.evolving.request import KEYS, read_request
from evo.evolving.runner import conduct
from evo.inputs.entrants import Roster
from evo.inputs.entries import StrategySpec
from evo.inputs.families import FamilySpec
from evo.inputs.graphs import GraphSpec
from evo.inputs.loading import GameSpec, load
from evo.listeners import Listener, listening, silent
from evo.results import Evolution
from evo.runs import folders
from evo.storage import evolutions, store
from evo.strategies.errors import InputError


def evolve(
    game: GameSpec,
    *strategies: StrategySpec,
    rules: Mapping[str, RuleValue] | None = None,
    process: str = "moran",
    individuals: int | None = None,
    intensity: float | None = None,
    mutation: float | None = None,
    mutation_size: float | None = None,
    graph: GraphSpec | None = None,
    self_play: bool = False,
    family: FamilySpec | None = None,
    init: StrategySpec = None,
    roster: Roster | None = None,
    shares: str | Sequence[float] | None = None,
    payoffs: str | None = None,
    games: int | None = None,
    steps: int | None = None,
    seeds: int | None = None,
    seed: int = 0,
    device: str = "auto",
    out: str | PathLike[str] | None = None,
    progress: Listener | None = None,
) -> Evolution:
    """Returns how abundant each strategy is in the long run, under an evolutionary process.

    With no `strategies` or `roster`, a table's actions evolve. In any other game every individual
    carries a family's parameters as its traits. A small population is solved as a Markov chain,
    unless `steps` or `seeds` ask for a simulation.

    Args:
        process: "replicator", "moran", "wright-fisher" or "rare-mutation"; or with a `graph`,
            "moran", "death-birth", "birth-death" or "best-neighbour".
        intensity: The intensity of selection, per unit of the game's own payoffs.
        mutation: The chance of a mutation at each update.
        mutation_size: The standard deviation of a trait's mutation, as a share of its range.
        graph: "lattice:WxH", "lattice:WxH:4", "ring:N:K", "regular:N:K", the file of an edge list,
            or a networkx graph.
        self_play: Whether an individual also plays against itself.
        init: The strategy whose traits everyone starts with. By default they are random.
        shares: The listed strategies' first shares: "equal", "random", or a weight for each.
        steps: The number of generations; or of mutants, under "rare-mutation".
        seeds: The number of independent populations, which are simulated as one batch.
        out: The folder to save it in. Without it, nothing is saved.

    Raises:
        InputError: For bad input, before anything is written.
    """
    given = {key: value for key, value in locals().items() if key in KEYS and key != "game"}
    if strategies and roster is not None:
        raise InputError("strategies and --roster both name the population: give one of them")
    request = read_request(given | {"roster": strategies or roster})
    folder, listen = None if out is None else Path(out), progress or silent
    if folder is not None:
        store.check_unused(folder)
    with running_on(request.device) as kind, listening(progress):
        job = prepare(load(game, request.rules), request, kind)
        return conduct(job, folder, listen, continues=False)


def resume_evolution(
    folder: Path, again: Mapping[str, Any], progress: Listener | None
) -> Evolution:
    """Finishes a saved evolution. `again` has the options that the user gives once more."""
    if (folder / store.RESULT).exists():
        return evolutions.read_evolution(folder)
    folders.check_config(folder)
    stored = tomllib.loads((folder / store.CONFIG).read_text("utf-8"))
    used, listen = stored.pop("used"), progress or silent
    if stored["game"] == store.MATRIX:
        stored["game"] = str(folder / store.MATRIX)
    if stored.get("graph") == store.EDGES:
        stored["graph"] = Network.of(evolutions.read_edges(folder))
    given = {key: value for key, value in again.items() if value is not None}
    request = read_request(folders.relocated(stored, folder) | given)
    folders.check_game(folder, request.game)
    with running_on(request.device) as kind, listening(progress):
        job = prepare(load(request.game, request.rules), request, kind, used)
        return conduct(job, folder, listen, continues=True)
