"""Play a round robin among listed strategies, and keep it as the meta-game that they evolve in."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from evo.algebra import compositions
from evo.core.engine import engine_of
from evo.core.game import Game
from evo.core.host_payoffs import HostPayoffs
from evo.dynamics.meta_game import BySeat, Groups, MetaGame, Pairs
from evo.results import extras
from evo.strategies.arrays import Array, pick
from evo.strategies.errors import InputError
from evo.strategies.parametric import resolved
from evo.tournament import contest, round_robin
from evo.tournament.entry import Entry, batches_of, mixtures
from evo.tournament.round_robin import Field, Sampling

_MOST_PAYOFFS, _MOST_MIXED = 2**21, 2**15


class Measured(NamedTuple):
    game: MetaGame
    stderr: MetaGame
    """The standard error of each payoff, which is 0 if they are exact."""
    cooperation: MetaGame | None = None
    """In a repeated game, how often each strategy takes its first action against each."""


def measure(
    game: Game,
    field: Field,
    how: HostPayoffs | Sampling,
    advance: Callable[[float], None] = lambda share: None,
    *,
    self_play: bool = False,
    by_lot: bool = False,
    two_at_a_time: bool = False,
) -> Measured:
    """Returns the meta-game among each role's entrants, in the game's own units.

    With `by_lot`, two unlike seats are filled at random from one population. With `two_at_a_time`,
    a group holds at most two strategies, which is all that fixation needs.
    """
    if len(game.seats) <= 2:
        return _in_pairs(game, field, how, advance, self_play=self_play, by_lot=by_lot)
    if not game.symmetric:
        return _by_seat(game, field, how, advance)
    others = _head_counts(len(game.seats), len(field[0]), two_at_a_time=two_at_a_time)
    means, stderr = _in_groups(game, field[0], others, how, advance)
    found = Groups.of(others, means, self_play=self_play)
    return Measured(found, replace(found, tables=(stderr,)))


def _in_pairs(
    game: Game,
    field: Field,
    how: HostPayoffs | Sampling,
    advance: Callable[[float], None],
    *,
    self_play: bool,
    by_lot: bool,
) -> Measured:
    met = contest.hold(game, field, how, advance, rated=False)
    if len(game.seats) == 1:
        return Measured(*(BySeat((x[:, 0],), self_play) for x in (met.payoffs, met.stderr)))

    def pairs(first: Array, second: Array | None) -> Pairs:
        tables = (first.T,) if second is None else (first.T, second)
        tables = (sum(tables) / 2,) if by_lot else tables
        return Pairs(tuple(map(np.ascontiguousarray, tables)), self_play)

    cooperation, columns = None, extras(met)["column_payoffs"]
    if counted := engine_of(game).cooperation:
        batches = batches_of(game, field)
        rates = [np.asarray(contest.cooperation(counted, s, batches)) for s in range(len(field))]
        cooperation = pairs(rates[0], None if columns is None else rates[1].T)
    errors = pairs(met.stderr, None if columns is None else met.stderr)
    return Measured(pairs(met.payoffs, columns), errors, cooperation)


def _by_seat(
    game: Game, field: Field, how: HostPayoffs | Sampling, advance: Callable[[float], None]
) -> Measured:
    sizes, batches = list(map(len, field)), batches_of(game, field)
    _check_size(len(sizes) * math.prod(sizes), _MOST_PAYOFFS)
    means, errors = [], []
    for seat, size in enumerate(sizes):
        others = sizes[:seat] + sizes[seat + 1 :]
        places = list(np.indices(others).reshape(len(others), -1))
        places.insert(seat, np.arange(size))
        entrants = [pick(batch, own) for batch, own in zip(batches, places, strict=True)]
        table = round_robin.play(game, seat, entrants, how, lambda x: advance(x / len(sizes)))
        means.append(table.means.T.reshape(*others, size))
        errors.append(table.stderr.T.reshape(*others, size))
    return Measured(BySeat(tuple(means), self_play=False), BySeat(tuple(errors), self_play=False))


def _head_counts(seats: int, size: int, *, two_at_a_time: bool) -> Array:
    """Returns (C, K): the ways in which the other seats can play `size` strategies."""
    if not two_at_a_time:
        _check_size(size * compositions.count(seats - 1, size), _MOST_PAYOFFS)
        return compositions.compositions(seats - 1, size)
    _check_size(size * (size + math.comb(size, 2) * (seats - 2)), 4 * _MOST_PAYOFFS)
    units, some = np.eye(size, dtype=int), np.arange(1, seats - 1)[:, None]
    mixed = (some * first + (seats - 1 - some) * second for first, second in combinations(units, 2))
    return np.concatenate([(seats - 1) * units, *mixed])


def _in_groups(
    game: Game,
    entries: Sequence[Entry],
    others: Array,
    how: HostPayoffs | Sampling,
    advance: Callable[[float], None],
) -> tuple[Array, Array]:
    """Returns each entrant's payoffs (C, K) against the head counts `others`, and their errors."""
    batch, engine = batches_of(game, [entries])[0], engine_of(game)
    if engine.head_counts is not None and np.isin(chances := mixtures(batch), (0, 1)).all():
        actions = chances.argmax(axis=1).tolist()
        means = engine.head_counts(others @ chances.astype(int), actions)
        return means, np.zeros_like(means)
    seated = np.array([np.repeat(np.arange(len(entries)), heads) for heads in others])
    if engine.head_counts is None:
        entrants = [batch, *(pick(batch, own) for own in seated.T)]
        table = round_robin.play(game, 0, entrants, how, advance)
        return table.means.T, table.stderr.T
    _check_size(others.size, _MOST_MIXED)
    curves, exact = [resolved(entry.strategy) for entry in entries], engine.host_payoffs()
    assert exact is not None
    means = np.zeros(others.shape)
    for row, line_up in zip(means, seated, strict=True):
        row[:] = [exact.payoff((own, *(curves[x] for x in line_up)), 0) for own in curves]
        advance(1 / len(others))
    return means + game.units.offsets[0], np.zeros_like(means)


def _check_size(payoffs: int, most: int) -> None:
    if payoffs > most:
        digits = len(str(payoffs))
        count = f"{payoffs:,}" if digits < 13 else f"over 1e{digits - 1}"
        raise InputError(
            f"these strategies meet in so many line-ups that {count} payoffs are needed, and the "
            f"limit is {most:,}: list fewer strategies"
        )
