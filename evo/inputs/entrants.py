"""Gather a round robin's entrants from arguments, rosters and grids."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from evo.formats.roster import read_roster
from evo.inputs.entries import read_entry, split_seat
from evo.inputs.loading import Loaded
from evo.tournament.entry import Entry, check_size
from strategies import populations
from strategies.domain import Layout
from strategies.text import to_text

DEFAULT_POPULATION = 11


def gather(
    loaded: Loaded,
    strategies: Sequence[str | float],
    population: int | None,
    roster: str | PathLike[str] | None,
) -> list[list[Entry]]:
    """Each role's entrants."""
    roles = loaded.game.roles
    entries: list[list[Entry]] = [[] for _ in roles]

    def enter(text: str, name: str | None = None) -> None:
        seat, text = split_seat(loaded, text)
        for role in range(len(roles)) if seat is None else [seat % len(roles)]:
            entry = read_entry(loaded, text, role)
            entries[role].append(entry._replace(name=name or entry.name))

    for text in strategies:
        enter(str(text))
    if roster is not None:
        read_roster(Path(roster), lambda row: enter(row.strategy, row.name))
    for seat, role in zip(roles, entries, strict=True):
        if population or not role:
            role += grid_entries(seat.layout, population, DEFAULT_POPULATION)
    return entries


def grid_entries(layout: Layout, size: int | None, continuous: int) -> list[Entry]:
    """An even grid of `size` thresholds. By default, every whole one or `continuous` of them."""
    size = size or populations.natural_size(layout, continuous)
    check_size(size, layout.legal.size * 2)
    return [
        Entry(to_text(member, layout), member) for member in populations.population(layout, size)
    ]
