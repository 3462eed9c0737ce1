"""The grid of rules and options that a sweep runs over."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any
from urllib.parse import quote

import numpy as np

from evo.inputs import settings
from evo.strategies.errors import InputError, quoted, unknown

MOST_CELLS = 1000


def rule_grid(rules: Mapping[str, Any], varied: Mapping[str, list[Any]]) -> dict[str, list[Any]]:
    """Returns each rule's values. Raises `InputError` if with the `varied` they are too many."""
    grid = {key: listed_values(f"rule {key}", key, values) for key, values in rules.items()}
    if (cells := math.prod(map(len, [*grid.values(), *varied.values()]))) > MOST_CELLS:
        raise InputError(f"the sweep has {cells:,} runs: give at most {MOST_CELLS:,} combinations")
    return grid


def listed_values(what: str, key: str, values: Any) -> list[Any]:
    listed = values.split(",") if isinstance(values, str) else values
    listed = listed.tolist() if isinstance(listed, np.ndarray) else listed
    found = list(listed) if isinstance(listed, list | tuple | range) else [listed]
    if not found:
        raise InputError(f"{what} has no values: list some, as in {key}=1,2")
    return found


def varied_options(
    vary: Any,
    options: Mapping[str, Any],
    variable: Sequence[str],
    checked: Callable[[str, Any], Any],
) -> dict[str, list[Any]]:
    """Returns the checked values of each option that is varied, which must be `variable`."""
    found = {}
    for name, values in settings.pairs("vary", vary or {}).items():
        key = str(name).lower().lstrip("-").replace("-", "_")
        if key not in variable:
            raise InputError(f"{unknown('option', str(name), variable)}; vary a rule with --rule")
        if options.get(key) is not None:
            raise InputError(f"{key} is both set and varied: leave out one of them")
        found[key] = [checked(key, _stripped(x)) for x in listed_values(key, key, values)]
        for value in found[key]:
            if not isinstance(as_shown(value), str | int | float):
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


def as_shown(value: Any) -> Any:
    return "+".join(value) if isinstance(value, tuple) and not hasattr(value, "init") else value


def combinations(grid: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def cell_name(rules: Mapping[str, Any], options: Mapping[str, Any]) -> str:
    pairs = [*sorted(rules.items()), *sorted(options.items())]
    return ",".join(f"{key}={quote(str(value), safe='')}" for key, value in pairs) or "default"
