"""Write a game, or a population's table, for Gambit and OpenSpiel."""

import logging
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import numpy as np

from evo.core import chance
from evo.core.engine import engine_of, require
from evo.core.game import Game, RuleValue
from evo.core.host_payoffs import HostPayoffs
from evo.devices.choice import running_on
from evo.formats.atomic import write_atomically
from evo.formats.efg import format_efg
from evo.formats.nfg import format_nfg
from evo.formats.table import MOST_ACTIONS, PayoffTable, check_shape
from evo.games import unrolling
from evo.inputs.entrants import Roster, gather
from evo.inputs.entries import StrategySpec
from evo.inputs.loading import GameSpec, load
from evo.inputs.settings import checked
from evo.jax_utils import bits
from evo.runs.options import exact_payoffs
from evo.storage import paths
from evo.strategies.errors import InputError, quoted
from evo.tournament import round_robin
from evo.tournament.entry import Entry, batches_of, mixtures

_GAMES = 2**22


def export(
    game: GameSpec,
    *strategies: StrategySpec,
    to: str | PathLike[str],
    rules: Mapping[str, RuleValue] | None = None,
    population: int | None = None,
    roster: Roster | None = None,
    labels: bool = False,
    payoffs: str | None = None,
    games: int | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Path:
    """Write a finite game's whole tree to a `.efg` file, or a round robin's table to a `.nfg`.

    The table's entrants are chosen as in `round_robin`, and its payoffs are exact if they can be.
    The entrants are listed in its title. With `labels` they label its rows and columns instead,
    which Gambit reads and OpenSpiel does not. Unless they are all of the game's strategies, the
    title and a logged warning say that the table is not the whole game.
    """
    path, population = Path(to), checked("population", population)
    games = checked("games", games)
    seed = checked("seed", seed)
    payoffs = checked("payoffs", payoffs)
    if path.suffix.lower() not in (".efg", ".nfg"):
        raise InputError(f"cannot export to {quoted(path.name)}: end the name in .efg or .nfg")
    whole_tree = path.suffix.lower() == ".efg"
    if whole_tree and (strategies or population or roster):
        raise InputError(
            "a .efg file holds the rules, not entrants: leave them out, or export to .nfg"
        )
    with running_on(device):
        loaded = load(game, checked("rules", rules))
        played = loaded.game
        if whole_tree:
            require(played, "tree")
        paths.check_target(path, inputs=[loaded.file, roster])
        seats, caveat = [seat.name for seat in played.seats], None
        if whole_tree:
            text = format_efg(played.name, seats, unrolling.nodes(played, loaded.from_rules))
        elif len(seats) != 2 and played.table is None:
            is_group = engine_of(played).head_counts is not None
            fix = "write a table with evo tournament --csv" if is_group else "export it as .efg"
            raise InputError(
                f"a .nfg table has two seats, and {played.name} has {len(seats):,}: {fix}"
            )
        else:
            exact = exact_payoffs(played, payoffs)
            key = bits.keys(seed, bits.Purpose.TOURNAMENT)[0]
            entries = gather(loaded, strategies, population, roster)
            if played.is_repeated or played.has_state:
                games = games or round_robin.default_games_among(played, entries, "shared")
                is_exact = payoffs or round_robin.is_exact_by_default(played, entries)
                exact = exact if is_exact else None
            table = _table(
                played, entries, exact or round_robin.Sampling("shared", games or _GAMES, key)
            )
            title = played.name
            if strategies or population or roster or not played.is_normal_form:
                title += ": a table of some entrants, not the whole game"
                caveat = _caveat(played, table, path)
            text = format_nfg(table, title, labels=labels)
    with paths.writable(path):
        write_atomically(path, text.encode(errors="replace"))
    if caveat:
        logging.getLogger("evo").warning("%s", caveat)
    return path


def _caveat(game: Game, table: PayoffTable, path: Path) -> str:
    size = " × ".join(f"{len(own):,}" for own in table.actions)
    finite = "tree" not in engine_of(game).refused and all(map(chance.is_finite, game.chance))
    advice = " To write the whole game, export it to .efg." if finite else ""
    return (
        f"{path.name} holds the payoffs of {size} entrants, and is not the whole of {game.name}: "
        f"its value and its equilibria need not be the game's.{advice}"
    )


def _table(
    game: Game, entries: list[list[Entry]], how: HostPayoffs | round_robin.Sampling
) -> PayoffTable:
    if (most := max(map(len, entries))) > MOST_ACTIONS:
        raise InputError(
            f"{most:,} entrants are too many for a .nfg: enter at most {MOST_ACTIONS:,}"
        )
    entrants = batches_of(game, entries)
    actions = tuple(
        tuple(entry.name or entry.text for entry in own) for own in game.seated(entries)
    )
    check_shape(list(map(len, actions)))
    if game.table is not None:  # straight from the table, so that no digit is lost
        payoffs = game.table.payoffs
        for own in map(mixtures, entrants):
            payoffs = np.moveaxis(payoffs, 1, -1) @ own.T
        return PayoffTable(actions, payoffs, game.table.players)
    ours = round_robin.play(game, 0, entrants, how)
    if game.symmetric:
        theirs = ours
    elif game.duel:
        theirs = round_robin.from_across(game.constant_sum, ours)
    else:
        theirs = round_robin.play(game, 1, entrants, how)
    return PayoffTable(actions, np.stack([ours.means, theirs.means.T]))
