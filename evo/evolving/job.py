"""Check a request against its game, before anything is simulated or written."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Number
from pathlib import Path
from typing import Any

from evo.dynamics.graphs import count_components
from evo.evolving import listed, with_traits
from evo.evolving.plan import INDIVIDUALS, Plan, usual_size
from evo.evolving.request import Request, refuse_unused
from evo.inputs.entries import read_profile, split_seat
from evo.inputs.families import saved_as
from evo.inputs.graphs import is_named, read_graph
from evo.inputs.loading import Loaded
from evo.inputs.settings import to_toml
from evo.runs.job import roster_texts
from evo.storage import store
from evo.strategies import by_state


@dataclass(frozen=True)
class Job:
    """An evolution that has passed every check, and has yet to start."""

    loaded: Loaded
    plan: Plan
    steps: int
    seeds: int
    device: str
    config: str
    """The text of its configuration."""


def prepare(
    loaded: Loaded,
    request: Request,
    device: str,
    used: Mapping[str, Any] | None = None,
) -> Job:
    """Returns the job. `used` has the steps and seeds of a saved one that this carries on."""
    graph, given = None, request
    if request.graph is not None:
        graph = read_graph(request.graph, request.seed, request.individuals)
    if request.process != "replicator":
        usual = max(INDIVIDUALS, 5 * len(loaded.game.seats))
        request = replace(
            request, individuals=graph.size if graph else request.individuals or usual
        )
    has_actions = loaded.game.is_normal_form and request.family is None
    if request.roster is not None or has_actions or request.process == "replicator":
        field = listed.field_of(loaded, request)
        if request.process == "rare-mutation":
            refuse_unused(request, ("steps", "seeds"), "rare-mutation among listed strategies")
        plan = listed.plan(loaded, request, field, graph)
        roster = None if given.roster is None else _roster(loaded, given.roster, field)
    else:
        plan, roster = with_traits.plan(loaded, request, graph), None
    if graph is not None and not is_named(given.graph) and (parts := count_components(graph)) > 1:
        plan = replace(plan, notes=(*plan.notes, f"The graph falls into {parts:,} separate parts."))
    seeds, steps = usual_size(plan) if used is None else (used["seeds"], used["steps"])
    saved = replace(
        plan.request,
        game=loaded.address,
        rules=dict(loaded.game.rules),
        graph=given.graph if given.graph is None or is_named(given.graph) else store.EDGES,
        roster=roster,
        family=saved_as(given.family) if isinstance(given.family, str) else given.family,
        init=given.init and tuple(x.text for x in read_profile(loaded, given.init)),
    )
    config = to_toml(saved, {"seeds": seeds, "steps": steps, "stages": []})
    return Job(loaded, plan, steps, seeds, device, config)


def _roster(loaded: Loaded, given: Any, field: list[Any]) -> Any:
    """Returns the roster as text. One that has no text is kept as it was named, if it was."""
    if all(entry.text != by_state.TEXT for own in field for entry in own):
        return roster_texts(loaded, field)

    def named(strategy: Any) -> str:
        if not isinstance(strategy, str | Number | Path):
            return by_state.TEXT
        is_run = split_seat(loaded, strategy)[0] is None and Path(str(strategy)).is_dir()
        return str(Path(str(strategy)).resolve() if is_run else strategy)

    return (
        list(map(named, given)) if isinstance(given, list | tuple) else roster_texts(loaded, field)
    )
