"""Check a run's settings against its game, before anything is played or written."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any

from evo.inputs.entries import read_entry, split_seat
from evo.inputs.families import saved_as
from evo.inputs.loading import Loaded
from evo.inputs.settings import Settings, to_toml
from evo.learners.protocol import Strategies
from evo.runs.equilibria import equilibria
from evo.runs.plan import Plan, check_unchanged, plan
from evo.runs.round_robins import opening_size
from evo.tournament.entry import Entry
from strategies.curve import Curve
from strategies.errors import InputError
from strategies.families import Family


@dataclass(frozen=True)
class Job:
    """A run that has passed every check, and has yet to start."""

    loaded: Loaded
    plan: Plan
    starts: list[Strategies]
    device: str
    config: str
    """The text of its configuration."""
    varied: dict[str, Any] | None = None
    """In a sweep, its value of each option that is varied."""


def prepare(
    loaded: Loaded, settings: Settings, device: str, used: Mapping[str, Any] | None = None
) -> Job:
    """Refuse whatever is wrong with a run before anything is written.

    `used` is the record of a saved run that this one carries on.
    """
    if settings.all:
        equilibria(loaded.game)
    made = plan(loaded.game, settings, used or {})
    loaded.known()  # an author's answer may not fit the game
    start = _user_start(loaded, settings, made.stages[0].families)
    family = settings.family
    resolved = replace(
        settings,
        game=loaded.address,
        rules=dict(loaded.game.rules),
        method=made.methods,
        family=saved_as(family) if isinstance(family, str) else family,
        init=settings.init and _init_texts(loaded, settings.init, start),
        tolerance=made.stages[-1].tolerance,
    )
    made, (entrants, games) = replace(made, settings=resolved), opening_size(made)
    record = {"opening_entrants": entrants, "opening_games": games} | made.used()
    check_unchanged(record, used or {})
    starts = [tuple(entry.strategy for entry in start)] if start else []
    return Job(loaded, made, starts, device, to_toml(resolved, record))


def _user_start(loaded: Loaded, settings: Settings, families: tuple[Family, ...]) -> list[Entry]:
    """The strategies of `--init`, one per role. A role that it leaves out starts from a coin."""
    if settings.init is None:
        return []
    roles, given = loaded.game.roles, [split_seat(loaded, one) for one in settings.init]
    loose = [one for seat, one in given if seat is None]
    if len(loose) not in (0, 1, len(roles)):
        raise InputError(
            f"init has {len(loose)} strategies: give one, or one for each of {len(roles)} seats"
        )
    chosen = dict(enumerate((loose or ["coin"]) * len(roles)))
    chosen |= {seat % len(roles): one for seat, one in given if seat is not None}
    own = families if families[0].free_form else ()
    entries = [read_entry(loaded, chosen[role], role, own) for role in range(len(roles))]
    # A curve starts from its text, which is what the configuration can keep of it.
    return [
        read_entry(loaded, entry.text, role) if isinstance(entry.strategy, Curve) else entry
        for role, entry in enumerate(entries)
    ]


def _init_texts(loaded: Loaded, init: tuple[Any, ...], start: list[Entry]) -> tuple[str, ...]:
    """`init` as it was given, if that is text which stands by itself, and otherwise spelt out."""
    parts = [split_seat(loaded, one)[1] for one in init]
    if all(isinstance(part, str | Number) and not os.path.isdir(str(part)) for part in parts):  # noqa: PTH112
        return tuple(map(str, init))
    return tuple(entry.text for entry in start)
