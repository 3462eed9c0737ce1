"""One seat's whole table: choose the kernel, and cut a large field into tiles."""

import math
from collections.abc import Callable, Sequence
from itertools import product as pairs
from typing import Literal, NamedTuple

import numpy as np

from evo.core.best_response import swapped
from evo.core.engine import engine_of
from evo.core.finite import FinitePayoffs
from evo.core.game import Game, Inexact
from evo.core.host_payoffs import HostCounterfactuals, HostPayoffs
from evo.core.kernel import Kernel, Opponents
from evo.core.kernel import columns as columns_of
from evo.core.payoffs import ExactPayoffs
from evo.jax_utils.compiling import power_of_two
from evo.strategies.arrays import Array, pick
from evo.strategies.curve import Curve
from evo.strategies.errors import InputError
from evo.strategies.parametric import Strategy, count, tabulated
from evo.tournament import batches
from evo.tournament.batches import Sampled, Seatings
from evo.tournament.entry import MOST_ENTRANTS, Entry, widened

TILE = 2048
_NUMBERS_IN_TILE = 2**24
_MOST_INTEGRALS = 2**14
_FEWEST_GAMES = 64
_SLOW_SIMULATION, _SLOW_EXACT = 4, 16
"""How many times as long as usual a round robin may take, if an entrant is slow to simulate."""

Dealing = Literal["shared", "independent"]
Field = Sequence[Sequence[Entry]]
"""The entrants of each role."""


class Sampling(NamedTuple):
    deals: Dealing
    games: int
    key: Array


def default_games(
    game: Game, sizes: Sequence[int], deals: Dealing, most: int = 2**20, speed: int = 1
) -> int:
    """Returns the games per pairing: `most`, or as many as take a few seconds at this `speed`."""
    independent = deals == "independent"
    return min(most, engine_of(game).affordable_games(sizes, independent=independent, speed=speed))


def default_games_among(
    game: Game, field: Field, deals: Dealing, most: int = 2**20, speed: int = 1
) -> int:
    """Returns `default_games` for this field, or fewer if one of its entrants is slow to play."""
    usual = default_games(game, list(map(len, field)), deals, 2**62, speed)
    if (slowdown := _slowdown(game, field)) > _SLOW_SIMULATION:
        usual = max(_FEWEST_GAMES, power_of_two(usual * _SLOW_SIMULATION / slowdown))
    return min(most, usual)


def is_exact_by_default(game: Game, field: Field) -> bool:
    """Whether this field's round robin has exact payoffs, if the user does not say.

    They may take longer where an entrant is so slow to simulate that its scores would be vague.
    """
    sizes, engine = list(map(len, field)), engine_of(game)
    pairings = sizes[0] * max(sizes[1:] or sizes)
    if engine.plays_exactly(pairings):
        return True
    is_bearable = engine.plays_exactly(math.ceil(pairings / _SLOW_EXACT))
    return is_bearable and _slowdown(game, field) > _SLOW_EXACT


def _slowdown(game: Game, field: Field) -> float:
    slowdown = engine_of(game).slowdown
    return max(slowdown(seat, entry.strategy) for seat, own in enumerate(field) for entry in own)


def play(
    game: Game,
    seat: int,
    entrants: Sequence[Strategy],
    how: HostPayoffs | Sampling,
    advance: Callable[[float], None] = lambda share: None,
) -> Sampled:
    """Returns the payoffs of `seat`'s entrants against each column, given a batch per seat.

    Column j holds every other seat's j-th entrant. In a symmetric game of two, a cell is the mean
    of both seatings. Exact payoffs have no error, and come as a single batch.
    """
    distinct = {id(batch): batch for batch in entrants}
    steps = isinstance(how, Sampling) and not game.has_amounts
    curves = {key: tabulated(x, steps=steps) for key, x in distinct.items()}
    field = [curves[id(batch)] for batch in entrants]
    sizes = list(map(count, field))
    height, width = sizes[seat], max(sizes[:seat] + sizes[seat + 1 :], default=1)
    batch_count = min(batches.BATCHES, how.games) if isinstance(how, Sampling) else 1
    whole = Sampled(
        *(
            np.zeros(shape)
            for shape in [(height, width)] * 2 + [(batch_count, height), (batch_count, width)]
        )
    )
    mirrored = game.symmetric and game.duel
    side = min(TILE, max(1, _NUMBERS_IN_TILE // max(x.terms[0].size for x in field)))
    every = pairs(_tiles(height, side), _tiles(width, side))
    tiles = [(rows, columns) for rows, columns in every if not mirrored or rows[0] <= columns[0]]
    for rows, columns in tiles:
        tile = _play_tile(
            game, seat, field, rows, columns, how, lambda share: advance(share / len(tiles))
        )
        _place(whole, rows, columns, tile)
        if mirrored and rows[0] != columns[0]:
            _place(whole, columns, rows, from_across(game.centred_sum, tile))
    if offset := game.units.offsets[seat]:
        whole.means[:] += offset
        whole.by_row[:] += offset * width
        whole.by_column[:] += offset * height
    return whole


def from_across(both: float | None, table: Sampled) -> Sampled:
    """Returns the other seat's table, in a two-player game whose payoffs add up to `both`."""
    height, width = table.means.shape
    assert both is not None
    return Sampled(
        both - table.means.T,
        table.stderr.T,
        both * height - table.by_column,
        both * width - table.by_row,
    )


def _play_tile(
    game: Game,
    seat: int,
    entrants: Sequence[Curve],
    rows: Array,
    columns: Array,
    how: HostPayoffs | Sampling,
    advance: Callable[[float], None],
) -> Sampled:
    def part(seat: int, chosen: Array) -> Curve:
        found = pick(entrants[seat], chosen % count(entrants[seat]))
        return found if isinstance(how, FinitePayoffs) else widened(found)

    def sides(seat: int) -> tuple[Curve, Opponents]:
        # Seats that share their entrants share one copy of them, as there may be a thousand.
        owners = {id(batch): s for s, batch in enumerate(entrants) if s != seat}
        parts = {key: part(s, columns) for key, s in owners.items()}
        others = [None if s == seat else parts[id(batch)] for s, batch in enumerate(entrants)]
        return part(seat, rows), others

    diagonal = game.symmetric and game.duel and rows[0] == columns[0]
    if not isinstance(how, Sampling):
        means = _exact_table(how, seat, *sides(seat), advance)
        if diagonal:
            means = (game.centred_sum + (means - means.T)) / 2
        return Sampled(
            means, np.zeros_like(means), means.sum(axis=1)[None], means.sum(axis=0)[None]
        )

    real = [np.arange(_filled(game, how, len(own))) < len(own) for own in (rows, columns)]
    rows, columns = np.resize(rows, len(real[0])), np.resize(columns, len(real[1]))

    def kernel(seat: int) -> Kernel:
        deals = batches.batch_size(how.games)
        if how.deals == "shared":
            return engine_of(game).kernel(seat, *sides(seat), deals)
        # A stream belongs to the pair as seated, so both seats' tables describe the same games.
        first, second = (rows[:, None], columns) if seat == 0 else (columns, rows[:, None])
        streams = (1 + first * MOST_ENTRANTS + second).astype("uint32")
        return engine_of(game).kernel(seat, *sides(seat), deals, streams)

    both_ways = game.symmetric and len(game.seats) == 2 and not diagonal
    kernels = [kernel(s) for s in ((0, 1) if both_ways else (seat,))]
    seatings = Seatings(kernels, game.centred_sum if diagonal else None)
    return batches.play(seatings, real, how.key, how.games, advance)


def _filled(game: Game, how: Sampling, entrants: int) -> int:
    """Returns the field's padded size. Small, cheap fields share sizes, to save compiling."""
    cheap = game.is_linear and how.deals == "shared" and how.games * game.play.size <= 2**24
    return (
        max(8, power_of_two(entrants))
        if cheap and len(game.seats) > 1 and entrants < 32
        else entrants
    )


def _exact_table(
    payoffs: HostPayoffs,
    seat: int,
    rows: Curve,
    opponents: Opponents,
    advance: Callable[[float], None],
) -> Array:
    """Returns the exact payoff table. A small one is computed on the host, to save compiling."""
    own_way = payoffs.round_robin(seat, rows, opponents, advance)
    if own_way is not None:
        return own_way
    height, width = count(rows), columns_of(opponents)
    compiles = isinstance(payoffs, ExactPayoffs)
    if isinstance(payoffs, ExactPayoffs) and height * width > payoffs.most_pairings_uncompiled:
        table = np.asarray(payoffs.host_table(seat, rows, opponents))
        advance(1)
        return table
    # A seat that acts at most once earns what its strategy scores on one set of action values.
    once = payoffs.game.seats[seat].longest == 1 and not compiles
    if width * (1 if once else height) > _MOST_INTEGRALS:
        raise InputError(
            f"{height:,} × {width:,} pairings are too many for exact payoffs in this game: "
            f"enter at most {math.isqrt(_MOST_INTEGRALS)} a side, or leave out --payoffs"
        )
    ours = [pick(rows, i) for i in range(height)]

    def column(theirs: Opponents) -> Array:
        if not (once and isinstance(payoffs, HostCounterfactuals)):
            return [payoffs.payoff(swapped(theirs, seat, row), seat) for row in ours]
        first = swapped(theirs, seat, ours[0])
        scores = _scores(rows, payoffs.action_values(first, seat))
        return payoffs.payoff(first, seat) + (scores - scores[0])

    table = np.zeros((height, width))
    for j in range(width):
        try:
            table[:, j] = column(pick(opponents, j))
        except Inexact as error:
            raise InputError(f"no exact payoffs, since {error}: leave out --payoffs") from None
        advance(1 / width)
    return table


def _scores(rows: Curve, values: Curve) -> Array:
    """Returns (P,): `Curve.score` of each strategy in a batch, summed over its decisions."""
    height = count(rows)
    flat = Curve(np.concatenate(rows.edges), np.concatenate(rows.terms))
    tiled = Curve(np.concatenate([values.edges] * height), np.concatenate([values.terms] * height))
    return flat.score(tiled).reshape(height, -1).sum(axis=1)


def _tiles(size: int, side: int) -> list[Array]:
    return np.array_split(np.arange(size), -(-size // side))


def _place(whole: Sampled, rows: Array, columns: Array, tile: Sampled) -> None:
    down, across = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    whole.means[down, across], whole.stderr[down, across] = tile.means, tile.stderr
    whole.by_row[:, down] += tile.by_row
    whole.by_column[:, across] += tile.by_column
