"""A run's settings: the same names as flags, as Python arguments and as TOML keys."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from fractions import Fraction
from numbers import Real
from pathlib import Path
from typing import Any

from evo.formats.text import naming, read_text
from strategies.errors import InputError, quoted, unknown

_MOST_CONFIG_BYTES = 2**24

METHODS = (
    "fictitious-play",
    "gradient",
    "evolution",
    "replicator",
    "moran",
    "double-oracle",
    "regret",
)
CHOICES = {
    "family": ("threshold", "mixed", "table", "intervals"),
    "payoffs": ("exact", "sampled"),
    "device": ("auto", "cpu", "gpu"),
}
COUNTS = {
    "seed": (0, 2**63 - 1),
    "seeds": (1, 256),
    "steps": (1, 10**10),
    "population": (1, 2**14),
    "games": (2, 10**12),
    "individuals": (2, 50_000),
    "trials": (1, 10**7),
    "top": (1, 2**14),
}
AMOUNTS = {
    "tolerance": (0.0, 1.0),
    "temperature": (0.0, 1.0),
    "intensity": (0.0, 1e12),
    "mutation": (0.0, 1.0),
    "alpha": (0.0, 1e12),
}
SCALARS = (*CHOICES, *COUNTS, *AMOUNTS)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """None stands for a default that depends on the game or the method."""

    game: str = ""
    method: tuple[str, ...] | None = None
    family: str | None = None
    payoffs: str | None = None
    population: int | None = None
    games: int | None = None
    steps: int | None = None
    tolerance: float | None = None
    temperature: float | None = None
    init: tuple[str, ...] | None = None
    individuals: int | None = None
    intensity: float | None = None
    mutation: float | None = None
    seed: int = 0
    seeds: int = 1
    device: str = "auto"
    rules: dict[str, Any] = field(default_factory=dict)


KEYS = tuple(setting.name for setting in fields(Settings))


def checked(key: str, value: Any) -> Any:
    """One option's value in its proper type, or an error that says what it may be."""
    if value is None:
        return None
    if key in CHOICES:
        if str(value).lower() not in CHOICES[key]:
            raise unknown(key, str(value), CHOICES[key])
        return str(value).lower()
    if key in COUNTS:
        (least, most), number = COUNTS[key], _number(value)
        if number is None or not least <= number <= most or number % 1:
            raise InputError(
                f"{key} is {quoted(value)}: use a whole number from {least:,} to {most:,}"
            )
        return int(number)
    if key in AMOUNTS:
        (low, high), number = AMOUNTS[key], _number(value)
        if number is None or not low <= number <= high:
            raise InputError(f"{key} is {quoted(value)}: use a number from {low:g} to {high:g}")
        return float(number)
    if key == "method":
        stages = [name.strip().lower() for text in _texts(value) for name in text.split(",")]
        for name in stages or [""]:
            if name not in METHODS:
                raise unknown("method", name, METHODS)
        return tuple(stages)
    if key == "rules":
        return _rules(value)
    return _texts(value) or None if key == "init" else str(value)


def merged(*layers: Mapping[str, Any]) -> Settings:
    """Settings from layers of options, of which later ones win. Rules are merged one by one."""
    given: dict[str, Any] = {"rules": {}}
    for layer in layers:
        for key, raw in layer.items():
            if key not in KEYS:
                raise unknown("setting", key, KEYS)
            if (value := checked(key, raw)) is not None:
                given[key] = given[key] | value if key == "rules" else value
    return Settings(**given)


def read_config(path: Path) -> dict[str, Any]:
    """The options in a TOML file. A game file or `out` is found from the file's own folder."""
    with naming(path):
        text = read_text(path, _MOST_CONFIG_BYTES)
        try:
            found = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f'{error}: write TOML, such as method = "gradient"') from None
        options = {key.lower(): value for key, value in found.items()}
        if len(options) < len(found):
            raise InputError("a setting is given twice, in different letter case: keep one")
        for key in ("game", "out"):
            if not isinstance(options.get(key, ""), str):
                raise InputError(f"{key} is {quoted(options[key])}: write one name, in quotes")
        if "rule" in options:
            options["rules"] = _rules(options.pop("rule")) | _rules(options.get("rules", {}))
        out = options.pop("out", None)
        merged(options)
    if "." in str(options.get("game", "")):
        options["game"] = str(path.parent / str(options["game"]))
    return options if out is None else options | {"out": path.parent / str(out)}


def to_toml(settings: Settings) -> str:
    def line(key: str, value: object) -> str:
        text = json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
        text = repr(float(value)) if isinstance(value, float) else text  # JSON has no inf
        return f"# {key} is left to its default" if value is None else f"{key} = {text}"

    lines = [line(key, getattr(settings, key)) for key in KEYS if key != "rules"]
    plain = (bool, int, float, str, type(None))
    rules = [
        line(k if k.isascii() else f'"{k}"', v if isinstance(v, plain) else None)
        for k, v in settings.rules.items()
    ]
    return "\n".join([*lines, "", "[rules]", *rules, ""])


def _number(value: Any) -> Any:
    """A number, from text such as 12, 1e6 or 1/3 too. None for anything else."""
    if isinstance(value, str):
        for read in (int, Fraction if "/" in value else float):
            with suppress(ValueError, ZeroDivisionError):
                return read(value)
    return value if isinstance(value, Real) and not isinstance(value, bool) else None


def _texts(value: Any) -> tuple[str, ...]:
    several = isinstance(value, Sequence) and not isinstance(value, str)
    return tuple(map(str, value if several else [value]))


def _rules(value: Any) -> dict[str, Any]:
    """Rules from a mapping, or from `KEY=VALUE` texts."""
    if isinstance(value, Mapping):
        return dict(value)
    pairs = [text.partition("=") for text in _texts(value)]
    for key, equals, _ in pairs:
        if not equals:
            raise InputError(f"rule {quoted(key)} has no value: write it as KEY=VALUE")
    return {key.strip(): text.strip() for key, _, text in pairs}
