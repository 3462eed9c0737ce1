"""The settings of `evolve`: the same names as flags, as Python arguments and as TOML keys."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from evo.dynamics.on_graphs import RULES
from evo.inputs import settings
from evo.strategies.errors import InputError, quoted, unknown

_ON_GRAPH_ONLY = ("death-birth", "birth-death", "best-neighbour")
_UNUSED = {
    "replicator": ("individuals", "self_play", "init", "mutation_size"),
    "rare-mutation": ("mutation", "shares"),
    "best-neighbour": ("intensity",),
}


@dataclass(frozen=True, kw_only=True)
class Request:
    """None stands for a default that depends on the game or the process."""

    game: str = ""
    process: str = "moran"
    graph: Any = None
    self_play: bool | None = None
    roster: Any = None
    family: Any = None
    init: tuple[Any, ...] | None = None
    shares: str | None = None
    individuals: int | None = None
    intensity: float | None = None
    mutation: float | None = None
    mutation_size: float | None = None
    payoffs: str | None = None
    games: int | None = None
    steps: int | None = None
    seeds: int | None = None
    seed: int = 0
    device: str = "auto"
    rules: dict[str, Any] = field(default_factory=dict)


KEYS = tuple(setting.name for setting in fields(Request))


def checked(key: str, value: Any) -> Any:
    if key not in KEYS:
        raise unknown("option of evolve", key, KEYS)
    if key == "self_play":
        if str(value).lower() not in ("true", "false"):
            raise InputError(f"self_play is {quoted(value)}: use true or false")
        return str(value).lower() == "true" or None
    return value if key == "graph" else settings.checked(key, value, settings.EVOLVING_COUNTS)


def read_request(options: Mapping[str, Any]) -> Request:
    """Returns the checked options. Raises `InputError` for any that the process would ignore."""
    request = Request(**{k: checked(k, v) for k, v in options.items() if v is not None})
    process = request.process
    if request.family == settings.PYTHON:
        raise InputError(
            "this run's family was a Python object, which is not saved: hand it over again from "
            "Python, as family=… to evo.resume"
        )
    if request.graph is None and process in _ON_GRAPH_ONLY:
        raise InputError(f"process {process} needs a graph: add one, as in --graph lattice:50x50")
    if request.graph is not None and process not in RULES:
        raise InputError(
            f"process {process} is for a well-mixed population: leave out --graph, or use "
            f"{', '.join(RULES)}"
        )
    refuse_unused(request, _UNUSED.get(process, ()), f"process {process}")
    return request


def refuse_unused(request: Request, keys: tuple[str, ...], by: str) -> None:
    for key in keys:
        if getattr(request, key) is not None:
            raise InputError(f"--{key.replace('_', '-')} has no effect on {by}: leave it out")
