"""Check a run's settings against its game, before anything is played or written."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any

from evo.explain.labels import listed
from evo.formats.table import distinct_labels
from evo.inputs.entrants import members
from evo.inputs.entries import read_entry, split_seat
from evo.inputs.families import families_of, saved_as
from evo.inputs.loading import Loaded
from evo.inputs.settings import Settings, to_toml
from evo.learners.protocol import Roster, Strategies
from evo.runs.choosing import choose
from evo.runs.equilibria import equilibria
from evo.runs.options import MOST_POPULATION
from evo.runs.plan import Plan, check_unchanged, plan
from evo.runs.round_robins import opening_size
from evo.strategies.curve import Curve
from evo.strategies.errors import InputError
from evo.strategies.families import Family
from evo.strategies.parametric import resolved
from evo.tournament.entry import Entry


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
    """Returns the planned run, or raises `InputError` for bad settings before anything is written.

    `used` is the record of a saved run that this one carries on.
    """
    if settings.all:
        equilibria(loaded.game)
    entered = [] if settings.roster is None else _entered(loaded, settings)
    game, used, rosters = loaded.game, used or {}, tuple(map(_roster, entered))
    free_form = bool(settings.family) and families_of(game, settings.family)[0].free_form
    choice = choose(game, settings, used, free_form=free_form, has_roster=bool(rosters))
    made = plan(game, settings, choice, used, rosters)
    loaded.known()  # an author's answer may not fit the game
    start = _user_start(loaded, settings, made.stages[0].families)
    family = settings.family
    settled = replace(
        settings,
        game=loaded.address,
        rules=dict(loaded.game.rules),
        method=made.methods,
        family=saved_as(family) if isinstance(family, str) else family,
        init=settings.init and _init_texts(loaded, settings.init, start),
        roster=roster_texts(loaded, entered) or None,
        tolerance=made.stages[-1].tolerance,
    )
    made, (entrants, games) = replace(made, settings=settled), opening_size(made)
    record = {"opening_entrants": entrants, "opening_games": games} | made.used()
    check_unchanged(record, used)
    starts = [tuple(entry.strategy for entry in start)] if start else []
    return Job(loaded, made, starts, device, to_toml(settled, record))


def _entered(loaded: Loaded, settings: Settings) -> list[list[Entry]]:
    """Returns each role's roster, reread from its text, which is all that a saved run keeps."""
    game = loaded.game
    if len(game.seats) > 2:
        raise InputError(
            f"a roster meets in pairs, and {game.name} has {len(game.seats)} seats: "
            "use evo tournament"
        )
    entries = members(loaded, roster_texts(loaded, members(loaded, settings.roster)))
    if (most := max(map(len, entries))) > MOST_POPULATION:
        raise InputError(f"the roster has {most:,} entrants: a run takes {MOST_POPULATION:,}")
    return entries


def roster_texts(loaded: Loaded, entries: list[list[Entry]]) -> list[list[str]]:
    seats = [f"{me.name}=" * (len(entries) > 1) for me in loaded.game.roles]
    each = zip(seats, entries, strict=False)
    return [[entry.name or "", seat + entry.text] for seat, own in each for entry in own]


def _roster(entries: list[Entry]) -> Roster:
    """Returns the roster in which entries with the same strategy are one member."""
    alike: dict[str, list[Entry]] = {}
    for entry in entries:
        alike.setdefault(entry.text, []).append(entry)
    names = (listed([*dict.fromkeys(x.name or x.text for x in own)], 2) for own in alike.values())
    curves = tuple(resolved(own[0].strategy) for own in alike.values())
    return Roster(curves, distinct_labels(list(names)), tuple(map(len, alike.values())))


def _user_start(loaded: Loaded, settings: Settings, families: tuple[Family, ...]) -> list[Entry]:
    """Returns each role's `--init` strategy. A role that is left out plays uniformly at random."""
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
    """Returns `init` as text: as given if that is self-contained, and otherwise spelt out."""
    parts = [split_seat(loaded, one)[1] for one in init]
    if all(isinstance(part, str | Number) and not os.path.isdir(str(part)) for part in parts):  # noqa: PTH112
        return tuple(map(str, init))
    return tuple(entry.text for entry in start)
