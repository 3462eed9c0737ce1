"""Play one round robin."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from evo.core.game import Game, RuleValue
from evo.devices import peers
from evo.devices.choice import announce, running_on
from evo.engines.checks import check_entrants
from evo.formats.atomic import write_atomically
from evo.formats.payoff_csv import payoff_rows
from evo.formats.spreadsheet import write_rows
from evo.formats.table import PayoffTable
from evo.inputs.describing import game_info
from evo.inputs.entrants import Roster, gather
from evo.inputs.entries import StrategySpec, split_seat
from evo.inputs.families import FamilySpec, named_families
from evo.inputs.loading import GameSpec, Loaded, load, noting
from evo.inputs.settings import checked
from evo.inputs.table_games import as_one_field
from evo.jax_utils import bits
from evo.jax_utils.compiling import width
from evo.listeners import Listener, advancing, listening, silent
from evo.results import Tournament, extras
from evo.runs.options import exact_payoffs, is_sampled
from evo.storage import paths
from evo.strategies.errors import InputError
from evo.tournament import contest
from evo.tournament.round_robin import Dealing, Sampling, default_games_among, is_exact_by_default


def round_robin(
    game: GameSpec,
    *strategies: StrategySpec,
    family: FamilySpec | None = None,
    rules: Mapping[str, RuleValue] | None = None,
    population: int | None = None,
    roster: Roster | None = None,
    payoffs: str | None = None,
    games: int | None = None,
    independent: bool = False,
    top: int | None = None,
    alpha: float | None = None,
    csv: str | PathLike[str] | None = None,
    report: str | PathLike[str] | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Listener | None = None,
) -> Tournament:
    """Play every entrant against every other, and rank them.

    Args:
        strategies: Entrants in any form that `evaluate` takes. Each plays every seat, unless it
            is `SEAT=TEXT` or a `Seat`. A seat with no entrants gets a small `population`.
        family: Read arrays and other pytrees as the parameters of this family.
        population: Also enter an even grid of this many thresholds, or else this many random
            members of the `family`.
        roster: Strategies to enter, by name: a dict, or a CSV, TSV or .xlsx file.
        payoffs: By default "exact" in a finite or repeated game, unless `games` or `independent` is
            given or the table would take too long. Otherwise "sampled".
        independent: Give each pairing deals of its own, in place of sharing them.
        top: Keep only the best this many of each seat, in the table too.
        alpha: α-Rank's strength of selection, per unit of payoff. By default, its limit.
        csv: Write the table to this file, in a form that reads back as the same game if it has
            two seats. With more, it holds the first seat's payoffs.
        report: Write the standings and their charts to this file, as one offline HTML page.
    """
    games, top, seed = checked("games", games), checked("top", top), checked("seed", seed)
    population, alpha = checked("population", population), checked("alpha", alpha)
    with running_on(device), listening(progress):
        loaded = load(game, checked("rules", rules))
        if "symmetric" not in (rules or {}):
            loaded = _with_one_field(loaded, strategies)
        played = loaded.game
        asked = payoffs or ("sampled" if games or independent else None)
        sampled = is_sampled(played, asked)
        if independent and checked("payoffs", payoffs) == "exact":
            raise InputError("--independent deals games, and --payoffs exact does not: drop one")
        entries = gather(
            loaded, strategies, population, roster, named_families(played, family), seed
        )
        check_entrants(played, [[entry.strategy for entry in own] for own in entries])
        targets = [Path(target) for target in (csv, report) if target is not None]
        for target in targets:
            paths.check_target(target, inputs=[loaded.file, roster])
        if len({target.resolve() for target in targets}) < len(targets):
            raise InputError("--csv and --report name the same file: give each its own")
        if asked is None:
            sampled = not is_exact_by_default(played, entries) and is_sampled(played, "sampled")
        deals: Dealing = "independent" if independent else "shared"
        games = games or default_games_among(played, entries, deals, speed=width())
        how = Sampling(deals, games, bits.keys(seed, bits.Purpose.TOURNAMENT)[0])
        announce(device)
        advance = advancing(progress or silent, "round robin")
        result = contest.hold(
            played,
            entries,
            how if sampled else exact_payoffs(played, "exact") or how,
            advance,
            top=top,
            alpha=alpha,
        )
    if asked is None and played.chance:
        result = contest.with_error_bars(result)
    if csv is not None and peers.is_first():
        with paths.writable(Path(csv)):
            write_rows(
                Path(csv),
                payoff_rows(_table(played, result), played.constant_sum if played.duel else None),
            )
    if report is not None and peers.is_first():
        _write_page(Path(report), loaded, result)
    return result


def _with_one_field(loaded: Loaded, strategies: Sequence[StrategySpec]) -> Loaded:
    """Returns a table of win rates as one field of entrants, unless an entrant names its seat."""
    game = as_one_field(loaded.game)
    if game is None or any(split_seat(loaded, given)[0] is not None for given in strategies):
        return loaded
    noting(Path(game.name))(
        "it is read as the win rates of one field, so opposite cells add up to a sure win and the "
        "diagonal is even: for a zero-sum game with two seats, give --rule symmetric=false"
    )
    return replace(loaded, game=game, known=lambda: None, has_answer=False)


def _table(game: Game, result: Tournament) -> PayoffTable:
    """Returns the result as a table, with the column's payoffs unless the row's imply them."""
    theirs = None if game.duel else extras(result)["column_payoffs"]
    payoffs = np.stack([result.payoffs] if theirs is None else [result.payoffs, theirs])
    return PayoffTable(result.labels(), payoffs, symmetric=game.symmetric and len(game.seats) == 2)


def _write_page(path: Path, loaded: Loaded, result: Tournament) -> None:
    from evo.report.round_robin import render  # matplotlib is slow to import

    # Only a threshold is marked on the page, and a large payoff table would take long to solve.
    known = None if loaded.game.seats[0].layout.blind else loaded.answer(patient=False)
    html = render(game_info(loaded), result, known.strategies if known else ())
    with paths.writable(path):
        write_atomically(path, html.encode(errors="replace"))
