"""Hold a tournament among entries, and report it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evo import results
from evo.core.engine import engine_of
from evo.core.game import Game, Seat
from evo.core.host_payoffs import HostPayoffs
from evo.core.payoffs import ExactPayoffs
from evo.ratings import match_elo
from evo.ratings.match_elo import EloFit
from evo.strategies.arrays import Array
from evo.strategies.parametric import Strategy, tabulated
from evo.tournament import round_robin, standings
from evo.tournament.batches import Sampled
from evo.tournament.entry import Entry, batches_of, mixtures
from evo.tournament.remarks import on_matches, remarks
from evo.tournament.round_robin import Sampling


def hold(
    game: Game,
    entries: Sequence[Sequence[Entry]],
    how: HostPayoffs | Sampling,
    advance: Callable[[float], None],
    *,
    rated: bool = True,
    top: int | None = None,
    alpha: float | None = None,
) -> results.Tournament:
    """Plays and ranks a round robin of each role's `entries`, keeping only the `top` of each."""
    began = time.perf_counter()
    entrants = batches_of(game, entries)
    game, tables = _tables(game, entrants, how, advance)
    if game.symmetric and game.constant_sum is not None and game.duel:
        # Compiled code divides by way of a reciprocal, which can leave a last-bit error.
        np.fill_diagonal(tables[0].means, game.constant_sum / 2)
        np.fill_diagonal(tables[0].stderr, 0)
    if len(tables) < len(entries):
        tables.append(round_robin.from_across(game.constant_sum, tables[0]))
    seconds, sampled = time.perf_counter() - began, isinstance(how, Sampling)
    cautions = engine_of(game).notes_on_simulation(tables[0].means) if sampled else ()
    actions = _pure_actions(game, entrants)
    if actions is not None:
        entries = list(map(_named, entries, game.roles, actions))
    table_results = game.table.results if rated and game.table else None
    fits, on_log = _fits_to_log(game, actions) if rated else (None, [])
    rankings, notes = standings.rank(
        game,
        tables,
        rated=rated,
        alpha=alpha,
        results=table_results,
        known_elo=None if fits is None else tuple(fit.ratings for fit in fits),
    )
    notes += [*on_log, *cautions]
    if counted := engine_of(game).cooperation:
        for place, ranking in enumerate(rankings):
            ranking.measures["cooperation"] = cooperation(counted, place, entrants).mean(axis=1)
    orders = [np.argsort(-ranking.measures["score"], kind="stable")[:top] for ranking in rankings]
    for role, ranking, table, seat in zip(entries, rankings, tables, game.roles, strict=True):
        # The unrated round robin that opens a run is simulated whatever --payoffs says.
        lines = remarks(role, ranking, table, has_exact=rated and game.inexact is None)
        notes += [f"{seat.name}: {line}" if len(entries) > 1 else line for line in lines]
    rows, columns = [entry.text for entry in entries[0]], _columns(game, entries)
    means, stderr = tables[0].means, tables[0].stderr
    theirs = tables[1].means.T if len(game.seats) == len(tables) == 2 else None
    if top is not None:
        down, across = orders[0], orders[-1] if len(entries) <= 2 else np.arange(len(columns))[:top]
        across = across[across < len(columns)] if len(game.seats) > 1 else np.zeros(1, int)
        rows, columns = [rows[i] for i in down], [columns[j] for j in across]
        means, stderr = means[np.ix_(down, across)], stderr[np.ix_(down, across)]
        theirs = None if theirs is None else theirs[np.ix_(down, across)]
    found = results.Tournament(
        rows=tuple(rows),
        columns=tuple(columns),
        payoffs=means,
        stderr=stderr,
        games=how.games if isinstance(how, Sampling) else 0,
        deals=how.deals if isinstance(how, Sampling) else "exact",
        seconds=seconds,
        standings=tuple(
            _standing(seat.name, role[i], ranking, fits[place] if fits else None, i, sampled)
            for place, (seat, role, ranking, order) in enumerate(
                zip(game.roles, entries, rankings, orders, strict=True)
            )
            for i in order
        ),
        notes=tuple(notes),
    )
    return results.attach(found, column_payoffs=theirs)


def _tables(
    game: Game,
    entrants: Sequence[Strategy],
    how: HostPayoffs | Sampling,
    advance: Callable[[float], None],
) -> tuple[Game, list[Sampled]]:
    """Returns the game as it was played, and the tables that do not follow from a constant sum."""
    if (ending := engine_of(game).if_play_ends) is not None:
        way = how if isinstance(how, Sampling) else replace(how, game=ending)
        table = round_robin.play(ending, 0, entrants, way, lambda share: advance(share / 2))
        if np.isfinite(table.means).all():
            advance(1 / 2)
            return ending, [table]
    played = 1 if game.duel else len(game.roles)
    rest = (1 / 2 if ending else 1) / played
    each = (
        round_robin.play(game, seat, entrants, how, lambda x: advance(x * rest))
        for seat in range(played)
    )
    return game, list(each)


def with_error_bars(table: results.Tournament) -> results.Tournament:
    """Returns the table with a standard error for every score, which is 0 for an exact one.

    A program that reads the results for a game of chance can then count on finding it.
    """
    standings = (replace(x, score_stderr=x.score_stderr or 0.0) for x in table.standings)
    return results.amended(table, standings=tuple(standings))


def cooperation(counted: ExactPayoffs, seat: int, entrants: Sequence[Strategy]) -> Array:
    """Returns (P, Q): how often each of the seat's entrants takes its first action.

    `counted` is the engine's `cooperation`. `entrants` has a batch for each seat, and the columns
    are the other seat's. Rounds are weighted by any discount, as payoffs are.
    """
    curves = [tabulated(batch, steps=True) for batch in entrants]
    return counted.host_table(seat, curves[seat], curves)


def _pure_actions(game: Game, entrants: Sequence[Strategy]) -> list[Array] | None:
    """Returns each role's (P,) actions in a payoff table, with −1 for an entrant that mixes."""
    if game.table is None:
        return None
    chances = map(mixtures, entrants[: len(game.roles)])
    return [np.where(np.count_nonzero(x, axis=1) == 1, x.argmax(axis=1), -1) for x in chances]


def _named(entries: Sequence[Entry], seat: Seat, actions: Array) -> list[Entry]:
    """Returns the entries, with its action's name for each pure one that has no name."""
    names = seat.layout.domains[0].actions
    return [
        entry if entry.name or action < 0 else entry._replace(name=names[action])
        for entry, action in zip(entries, actions, strict=True)
    ]


def _fits_to_log(game: Game, actions: list[Array] | None) -> tuple[list[EloFit] | None, list[str]]:
    """Returns each role's Elo from all the matches in a log, if the game is one, and notes."""
    if game.table is None or actions is None or game.table.results is None:
        return None, []
    table, (_, matches, draws) = game.table, game.table.results
    if matches is None or draws is None:
        note = "Elo has no intervals, since win rates do not say how many matches were played."
        return None, [note] if game.symmetric else []
    if any((own < 0).any() for own in actions):
        return None, [
            "A mixture played no match, so Elo is fitted to the table, with no intervals."
        ]
    fit = match_elo.fit(table.payoffs[0], matches, draws)
    fits = [EloFit._make(values[own] for values in fit) for own in actions]
    return fits, list(on_matches(table.actions[0], matches, fit))


def _standing(
    seat: str,
    entry: Entry,
    ranking: standings.Ranking,
    fit: EloFit | None,
    index: int,
    sampled: bool,
) -> results.Standing:
    figures: dict[str, Any] = {name: float(x[index]) for name, x in ranking.measures.items()}
    if sampled:
        figures["score_stderr"] = float(ranking.score_stderr[index])
    if fit is not None:
        rating, margin = float(fit.ratings[index]), float(fit.margins[index])
        figures["elo_interval"] = rating - margin, rating + margin
        figures["elo_unbounded"] = bool(fit.unbounded[index])
    return results.Standing(seat=seat, strategy=entry.text, name=entry.name, **figures)


def _columns(game: Game, entries: Sequence[Sequence[Entry]]) -> list[str]:
    """Returns a label for each column: the opposing entrant, or with more seats a line-up."""
    if len(game.seats) == 1:
        return ["payoff"]
    if len(entries) <= 2:
        return [entry.text for entry in entries[-1]]
    others = list(zip(game.seats[1:], entries[1:], strict=True))
    return [
        " ".join(f"{seat.name}={role[j % len(role)].text}" for seat, role in others)
        for j in range(max(map(len, entries[1:])))
    ]
