"""Hold a tournament among entries, and report it."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from evo import results
from evo.formats.table import Results
from evo.payoffs.chains import Chains
from evo.payoffs.protocol import Payoffs
from evo.rules.matrix import Matrix
from evo.rules.protocol import Game
from evo.strategies.arrays import Array
from evo.strategies.parametric import Strategy, tabulated
from evo.tournament import round_robin, standings
from evo.tournament.entry import Entry, batches_of, mixtures
from evo.tournament.remarks import on_matches, remarks
from evo.tournament.round_robin import Sampling


def hold(
    game: Game,
    entries: Sequence[Sequence[Entry]],
    how: Payoffs | Sampling,
    advance: Callable[[float], None],
    *,
    rated: bool = True,
    top: int | None = None,
    alpha: float | None = None,
) -> results.Tournament:
    """`entries` has a list per role. `top` keeps only that many of each, in the table too."""
    began = time.perf_counter()
    entrants = batches_of(game, entries)
    played = 1 if game.duel else len(entries)
    tables = [
        round_robin.play(game, seat, entrants, how, lambda share: advance(share / played))
        for seat in range(played)
    ]
    if game.symmetric and game.constant_sum is not None and game.duel:
        # Compiled code divides by way of a reciprocal, which can leave a last-bit error.
        np.fill_diagonal(tables[0].means, game.constant_sum / 2)
        np.fill_diagonal(tables[0].stderr, 0)
    if played < len(entries):
        tables.append(round_robin.from_across(game.constant_sum, tables[0]))
    seconds = time.perf_counter() - began
    met = _results(game, entrants) if rated else None
    rankings, notes = standings.rank(game, tables, rated=rated, alpha=alpha, results=met)
    notes += on_matches(met.matches) if met and met.matches is not None else ()
    if game.is_repeated:
        for place, ranking in enumerate(rankings):
            ranking.measures["cooperation"] = cooperation(game, place, entrants).mean(axis=1)
    orders = [np.argsort(-ranking.measures["score"], kind="stable")[:top] for ranking in rankings]
    for role, ranking, table, seat in zip(entries, rankings, tables, game.roles, strict=True):
        # The unrated round robin that opens a run is simulated whatever --payoffs says.
        lines = remarks(role, ranking, table, has_exact=rated and game.inexact is None)
        notes += [f"{seat.name}: {line}" if len(entries) > 1 else line for line in lines]
    sampled = isinstance(how, Sampling)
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
            _standing(seat.name, role[i], ranking, i, sampled)
            for seat, role, ranking, order in zip(
                game.roles, entries, rankings, orders, strict=True
            )
            for i in order
        ),
        notes=tuple(notes),
    )
    return results.attach(found, column_payoffs=theirs)


def cooperation(game: Game, seat: int, entrants: Sequence[Strategy]) -> Array:
    """(P, Q): the exact share of the rounds in which the seat takes its first action."""
    curves = [tabulated(batch, steps=True) for batch in entrants]
    return Chains(game, cooperation=True).table(seat, curves[seat], curves)


def _results(game: Game, entrants: Sequence[Strategy]) -> Results | None:
    """Those of a table of win rates. Mixtures have met as often as their actions, on average."""
    found = game.play.table.results if isinstance(game.play, Matrix) else None
    if found is None or found.matches is None:
        return found
    rows, columns = map(mixtures, entrants)
    return found._replace(matches=rows @ found.matches @ columns.T)


def _standing(
    seat: str, entry: Entry, ranking: standings.Ranking, index: Array, sampled: bool
) -> results.Standing:
    return results.Standing(
        seat=seat,
        strategy=entry.text,
        name=entry.name,
        score_stderr=float(ranking.score_stderr[index]) if sampled else None,
        **{name: float(values[index]) for name, values in ranking.measures.items()},
    )


def _columns(game: Game, entries: Sequence[Sequence[Entry]]) -> list[str]:
    """The text of each column."""
    if len(game.seats) == 1:
        return ["payoff"]
    if len(entries) <= 2:
        return [entry.text for entry in entries[-1]]
    others = list(zip(game.seats[1:], entries[1:], strict=True))
    return [
        " ".join(f"{seat.name}={role[j % len(role)].text}" for seat, role in others)
        for j in range(max(map(len, entries[1:])))
    ]
