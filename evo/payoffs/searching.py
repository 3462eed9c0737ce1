"""Best responses in a game with continuous actions, off any grid.

On each cell of cards the best of many lines is found, and then closed in on. As in `estimates.py`,
it gains too much on the deals that it was fitted to, and too little on fresh ones. The upper end
also covers what the cells leave unresolved.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh

from evo.listeners import if_slow
from evo.payoffs import bits, checks
from evo.payoffs.best_response import BestResponse, swapped
from evo.payoffs.bits import Draw
from evo.payoffs.card_cells import CardCells, cards_met
from evo.payoffs.compiling import compiled, local_devices, mesh_of, power_of_two, sum_across
from evo.payoffs.estimates import seams
from evo.payoffs.exposure import hidden
from evo.payoffs.lines import EVEN, Lines
from evo.payoffs.simulated import Simulated, dealt_on_host
from evo.payoffs.walking import Position, Visit, Walk
from evo.rules import chance
from evo.rules.protocol import Assessment, Game, Profile
from evo.rules.ties import constants
from evo.strategies.arrays import Array, padded_rows, ratio
from evo.strategies.curve import Curve, join, padded
from evo.strategies.domain import Domain

_UNIT, _AT_ONCE = 2**12, 64
"""The deals, and the lines, of one compiled call."""
_NUMBERS, _FEWEST, _MOST = 2**21, 2**14, 2**18
_LOTS, _STANDARD_ERRORS = 16, 4
_CELLS, _MOST_CELLS, _SPLITS, _PARTS = 16, 64, 3, 4
_PEAKS, _ZOOMS = 3, 4
_LADDER = np.linspace(-1, 1, 15)
_GROUPS = 512


class Found(NamedTuple):
    """At one decision."""

    best: Array  # (C, 2)
    unresolved: Array  # (C,): what a reply that is cut more finely might add


@dataclass(frozen=True)
class Search:
    """One seat's, on `units` × 4,096 deals."""

    payoffs: Simulated
    profile: Profile
    seat: int
    key: Array
    units: int

    def sums(self, each: Sequence[Lines], lines: Sequence[Array]) -> tuple[Array, Array]:
        """The seat's value, and `_one_unit`'s sums for up to 64 `lines` at each decision."""
        cells = max(_MOST_CELLS, *(len(own.cells.single) for own in each))
        edges = padded_rows([np.zeros(cells + 1), *(own.cells.edges for own in each)])[1:]
        table = np.zeros((len(each), cells, _AT_ONCE, 2))
        for row, own in zip(table, lines, strict=True):
            row[: len(own), : own.shape[1]] = own
        given = (self.payoffs, self.seat, self.units, self.profile, edges, table, self.key)
        return jax.device_get(_tried(mesh_of(local_devices(), "items"), *given))  # type: ignore[no-any-return]

    def value(self, each: Sequence[Lines]) -> float:
        return float(self.sums(each, [own.even(1)[:, :1] for own in each])[0])

    def gains(self, each: Sequence[Lines], lines: Sequence[Array]) -> list[Array]:
        """For each decision, (C, n): what its (C, n, 2) `lines` earn beyond the seat's strategy."""
        firsts = range(0, max(own.shape[1] for own in lines), _AT_ONCE)
        parts = (self.sums(each, [own[:, n : n + _AT_ONCE] for own in lines])[1] for n in firsts)
        found = np.concatenate([part[..., :_AT_ONCE] for part in parts], axis=-1)
        return [row[: len(own), : own.shape[1]] for row, own in zip(found, lines, strict=True)]

    def best(self, each: Sequence[Lines], zooms: int) -> list[Found]:
        """The best line on each cell, with every other decision as it is."""
        game = self.payoffs.game

        def tried(lines: Sequence[Array]) -> list[tuple[Array, Array]]:
            lines = [own.legal(x) for own, x in zip(each, lines, strict=True)]
            return list(zip(lines, self.gains(each, lines), strict=True))

        numbers = constants(Walk(game, (), ()).tree.root)
        first = tried(
            [
                np.hstack(
                    [
                        x.even(),
                        x.landmarks(game, self.profile, numbers),
                        x.chord(self.profile[self.seat].row(d))[:, : bool(x.domain.amounts)],
                    ]
                )
                for d, x in enumerate(each)
            ]
        )
        tracks = [_peaks(*found) for found in first]
        for zoom in range(zooms):
            # Once the highest peak is known, the others give way to other slopes.
            if zoom in (1, 2):
                tracks = [own.tilted(x[:, 0]) for own, x in zip(each, tracks, strict=True)]
            steps = (own.step * 7.0 ** -max(zoom - 1, 0) / (1 + (zoom == 1)) for own in each)
            around = (
                x[:, :, None] + step * _LADDER[:, None]
                for x, step in zip(tracks, steps, strict=True)
            )
            tracks = [
                _best_of_each(*found) for found in tried([x.reshape(len(x), -1, 2) for x in around])
            ]
        last = [_rivals(own, x[:, 0], zooms) for own, x in zip(each, tracks, strict=True)]
        return [
            Found(x[:, 0], _unresolved(own, gains))
            for own, (x, gains) in zip(each, tried(last), strict=True)
        ]


def best_response(
    game: Game,
    profile: Profile,
    seat: int,
    scale: float,
    seed: int,
    *,
    games: int | None,
    width: float,
) -> BestResponse:
    """On `games` random deals if given. Otherwise on Sobol points: on more of them if the interval
    is far wider than `width` × `scale`, and near enough to 0 for that to matter."""
    payoffs = Simulated(game, _UNIT, quasi=not games, imperfect_recall=checks.forgetful(game)[seat])
    keys, report = bits.keys(seed, bits.Purpose.CERTIFICATE, count=1 + _LOTS), if_slow("certifying")
    usual = int(np.clip(power_of_two(_NUMBERS / game.play.size), _FEWEST, _MOST))
    efforts = [games] if games else [usual, 4 * usual] if width < np.inf else [2 * _UNIT]
    for effort, deals in enumerate(efforts):
        report(effort / len(efforts), f"{deals:,} deals")
        search = Search(payoffs, _of_one_shape(profile), seat, keys[0], -(-deals // _UNIT))
        found = _bracketed(search, keys[1:], scale, glance=width == np.inf)
        bottom, top = found.ends
        if found.unbounded or top - bottom <= max(16 * width * scale, bottom / 10):
            break
    return found


def ties_favour_nobody(game: Game, profile: Profile) -> bool:
    """In a symmetric game, whose rules may yet settle a tie by the order of the seats."""
    seats, at = tuple(range(len(profile))), dealt_on_host(game, 2**14)
    walk = Walk(game, profile, seats)
    chosen = [
        [
            np.where(x.own * x.others > 0, walk.chosen(x), np.nan)
            for x in walk.visits(at, seat)
            if x.question.amount
        ]
        for seat in seats
    ]
    tied = np.any(
        [x == y for ours, theirs in combinations(chosen, 2) for x in ours for y in theirs], axis=0
    )
    paid = walk.paid(at) * np.reshape(tied, (-1, 1))
    leads = (paid - paid[:, :1]).reshape(_LOTS, -1, len(seats)).mean(axis=1)
    noise = _STANDARD_ERRORS * leads.std(axis=0, ddof=1) / np.sqrt(_LOTS)
    return bool((np.abs(leads.mean(axis=0)) <= noise + 1e-12 * game.units.sizes[0]).all())


def _bracketed(search: Search, keys: Array, scale: float, *, glance: bool) -> BestResponse:
    game, seat, profile = search.payoffs.game, search.seat, search.profile
    each = first = _first_cells(game, profile, seat)
    me, responding, unresolved = game.seats[seat], search, 0.0
    rows = [profile[seat].row(d) for d in range(len(each))]
    for chosen in me.sweeps[:8]:
        for _ in range(0 if glance else _SPLITS):
            quick = replace(responding, units=max(2, search.units // 8)).best(each, _ZOOMS - 1)
            finer = [_split(*own, scale) for own in zip(each, quick, strict=True)]
            if all(x is y for x, y in zip(each, finer, strict=True)):
                break
            each = finer
        found = responding.best(each, 2 if glance else _ZOOMS)
        for d in np.flatnonzero(chosen):
            rows[d] = each[d].strategy(found[d].best)
            unresolved += found[d].unresolved.sum()
        responding = replace(search, profile=_of_one_shape(swapped(profile, seat, join(rows))))
    units, lots = max(1, search.units // _LOTS), keys[: 2 if glance else None]
    before, after = (
        np.array([replace(x, key=key, units=units).value(each) for key in lots])
        for x in (search, responding)
    )
    assessment = _assessment(search, first)
    high, low = responding.value(each) - assessment.value, (after - before).mean()
    noise = _STANDARD_ERRORS * (after - before).std(ddof=1) / np.sqrt(len(lots))
    tree = Walk(game, (), ()).tree
    # No deal shows what happens on a rarer share than this. It is worth a payoff at most.
    rare = 4 / (search.units * _UNIT)
    unseen = rare * max(scale, tree.highs[seat] - tree.offsets[seat] - assessment.value)
    if not glance:
        unresolved += _within_cells(responding, each)
    bottom = max(0.0, low - noise - rare * scale)
    top = max(high + unresolved, low, 0) + noise + unseen
    return BestResponse(
        assessment,
        join(rows),
        gain=float(np.clip((high + low) / 2, bottom, top)),
        value_stderr=float(np.hypot(before.std(ddof=1) / np.sqrt(len(lots)), rare * scale / 32)),
        gain_interval=(float(bottom), float(top)),
        rarest=1 / _GROUPS,
        unbounded=hidden(game),
    )


def _first_cells(game: Game, profile: Profile, seat: int) -> list[Lines]:
    """With edges wherever the rules, or the seat's own strategy, jump."""

    def lines(d: int, domain: Domain, cards: Array, jumps: Array) -> Lines:
        cells = CardCells.of(cards, domain, _CELLS)
        if not cells.single.all():
            row = profile[seat].row(d)
            inner, hair = row.edges[:, 1:-1], 1e-12 * domain.span
            sizes = np.abs(row.at(inner + hair) - row.at(inner - hair))[0].max(axis=-1)
            own = inner[0, np.argsort(-sizes)[: min(8, (sizes > domain.room / 64).sum())]]
            cells = CardCells.between(np.r_[cells.edges, jumps[:16], own], cards, domain)
        return Lines(domain, cells)

    found = (game.seats[seat].layout.domains, cards_met(game, profile, seat), seams(game, seat))
    return [lines(d, *own) for d, own in enumerate(zip(*found, strict=True))]


def _split(lines: Lines, found: Found, scale: float) -> Lines:
    """Those that leave most unresolved are cut, while there is room."""
    edges, single, middles = lines.cells
    room = max(0, min((_MOST_CELLS - len(single)) // (_PARTS - 1), 8))
    doubts = found.unresolved * ~single
    # Most cells show only noise, which cutting would make worse.
    clear = doubts > max(5e-5 * scale, doubts.max() / 8, 6 * np.median(doubts))
    worst = np.argsort(-doubts)[: min(room, clear.sum())]
    if not len(worst):
        return lines
    cuts = np.linspace(edges[worst], edges[worst + 1], _PARTS + 1).ravel()
    cells = CardCells.between(np.r_[edges, cuts], np.zeros(0), lines.domain)
    old = np.searchsorted(edges, cells.middles).clip(1, len(single)) - 1
    kept = CardCells(cells.edges, single[old], np.where(single[old], middles[old], cells.middles))
    return replace(lines, cells=kept)


def _peaks(lines: Array, gains: Array) -> Array:
    """(C, 4, 2): the best line of all, and the highest peaks among the even ones.

    A tie goes to the last line, which is the seat's own.
    """
    even = gains[:, :EVEN]
    beside = np.pad(even, [(0, 0), (1, 1)], constant_values=-np.inf)
    peaks = np.where((even > beside[:, :-2]) & (even >= beside[:, 2:]), even, -np.inf)
    chosen = np.column_stack([-1 - gains[:, ::-1].argmax(axis=1), np.argsort(-peaks)[:, :_PEAKS]])
    return np.take_along_axis(lines, chosen[..., None], axis=1)


def _best_of_each(lines: Array, gains: Array) -> Array:
    """(C, tracks, 2): from each track's ladder, the best first. A tie goes to the middle."""
    order = np.argsort(np.abs(_LADDER), kind="stable")
    lines, gains = (
        x.reshape(len(x), -1, len(_LADDER), *x.shape[2:])[:, :, order] for x in (lines, gains)
    )
    best = np.take_along_axis(lines, gains.argmax(axis=2)[..., None, None], axis=2)[:, :, 0]
    return np.take_along_axis(
        best, np.argsort(-gains.max(axis=2), kind="stable")[..., None], axis=1
    )


def _rivals(lines: Lines, best: Array, zooms: int) -> Array:
    """(C, 7, 2): the best; a step either side; the neighbours' lines; and their mirror images.

    A best line often runs along a cliff. A close neighbour's that falls over it says nothing of
    what a finer one would gain, and its mirror image does.
    """
    best, theirs = best[:, None], lines.neighbours(best)
    close = np.abs(theirs - best).max(axis=-1, keepdims=True) < 2 * lines.step
    step = lines.step * 7.0 ** (1 - zooms)
    return np.hstack(
        [best, best - step, best + step, theirs, np.where(close, 2 * best - theirs, theirs)]
    )


def _unresolved(lines: Lines, gains: Array) -> Array:
    """From the (C, 7) `gains` of the `_rivals`. If a cell's best and its neighbour's should meet
    somewhere else, that adds at most half of what either loses in the other's place."""
    losses = np.maximum(gains[:, :1] - gains, 0)
    before, after = np.minimum(losses[:, 3:5], losses[:, 5:7]).T
    wide = ~lines.cells.single
    seams = np.pad(np.maximum(after[:-1] * wide[:-1], before[1:] * wide[1:]) / 2, 1)
    # The seat's own strategy may be finer than any line, and is a reply too.
    return (seams[:-1] + seams[1:]) / 2 + losses[:, 1:3].min(axis=1) + np.maximum(-gains[:, 0], 0)


def _within_cells(search: Search, each: Sequence[Lines]) -> float:
    """Twice what a reply clearly gains on far narrower cells, where payoffs ripple with the card.

    Each of those picks an amount on half of its deals, and is paid on the other half.
    """
    game, seat = search.payoffs.game, search.seat
    if all(own.cells.single.all() for own in each):
        return 0.0
    count = int(np.clip(power_of_two(2**17 / game.play.size), 2**12, 2**15))
    shares = np.random.default_rng(search.key).random((len(chance.ranges(game.chance)), count))
    walk, gains = Walk(game, search.profile, (seat,)), np.zeros(_GROUPS)
    met: list[list[tuple[Array, ...]]] = [[] for _ in each]
    for visit in walk.visits(Position(chance.at_shares(game.chance, shares)), seat):
        weights = search.payoffs.weight(visit)
        for d, own in enumerate(each):
            if len(deals := np.flatnonzero((visit.decisions == d) & (weights > 0))):
                there, tried = visit.on(deals), own.even(17)[0, :, 0]
                paid = walk.trying(there, np.tile(tried, (len(deals), 1)))[..., 0]
                leads = weights[deals, None] * (paid - walk.paid(there.at, there.stop)) / count
                met[d].append((there.cards, deals % 2, leads))
    for found in filter(None, met):
        cards, halves, leads = map(np.concatenate, zip(*found, strict=True))
        groups = np.searchsorted(np.sort(cards), cards) * _GROUPS // len(cards)
        sums = np.column_stack([np.bincount(2 * groups + halves, x, 2 * _GROUPS) for x in leads.T])
        sums = sums.reshape(_GROUPS, 2, -1)
        paid = np.take_along_axis(sums[:, ::-1], sums.argmax(axis=-1)[..., None], axis=-1)[..., 0]
        gains += (paid * (sums.max(axis=-1) > 0)).sum(axis=1)
    clear = gains.sum() > _STANDARD_ERRORS * gains.std() * np.sqrt(_GROUPS)
    return 2 * float(gains.sum()) * clear  # type: ignore[no-any-return]


def _assessment(search: Search, each: Sequence[Lines]) -> Assessment:
    """A lone card's visits lie close around it. An amount has no value of its own."""
    value, sums = search.sums(each, [own.even(1)[:, :1] for own in each])

    def row(lines: Lines, met: Array) -> Curve:
        edges, single, middles = lines.cells
        reach = np.where(single & (not lines.domain.whole), 1e-9 * lines.domain.span, np.inf)
        ends = np.maximum(middles - reach, edges[:-1]), np.minimum(middles + reach, edges[1:])
        finer = np.r_[edges[0], np.column_stack(ends).ravel(), edges[-1]]
        mass = np.zeros((len(finer) - 1, met.shape[-1]))
        mass[1::2] = met[: len(single)]
        return Curve.steps(finer[None], ratio(mass, np.diff(finer)[:, None])[None])

    met = join(list(map(row, each, sums[..., _AT_ONCE:])))
    parts = (Curve(met.edges, met.terms[:, :, [part]]) for part in range(3))
    return Assessment(float(value), Curve(met.edges, 0 * met.terms[:, :, :1]), *parts)


def _of_one_shape(profile: Profile) -> Profile:
    """Padded to one of a few shapes, so that the kernel is seldom compiled again."""
    pieces, terms, _ = np.max([strategy.terms.shape[1:] for strategy in profile], axis=0)
    pieces, terms = max(128, power_of_two(pieces)), 2 if terms <= 2 else max(65, terms)
    blank = Curve(np.zeros((1, pieces + 1)), np.zeros((1, pieces, terms, 2)))
    return tuple(replace(x, bins=0) for x in padded([*profile, blank])[:-1])


@compiled("mesh", "seat")
def _tried(mesh: Mesh, payoffs: Simulated, seat: int, units: int, *given: Any) -> Any:
    """The mean of `_one_unit` over that many."""
    sums = sum_across(mesh, partial(_one_unit, payoffs, seat), units, *given)
    return jax.tree.map(lambda x: x / units, sums)


def _one_unit(
    payoffs: Simulated,
    seat: int,
    unit: Array,
    profile: Profile,
    edges: Array,
    lines: Array,
    key: Array,
) -> tuple[Array, Array]:
    """The seat's value, and (D, C, n + 3): each line's gain, and then `Simulated.reaches`."""
    walk = Walk(payoffs.game, profile, (seat,))
    starts, rises = lines[..., 0], ratio(lines[..., 1] - lines[..., 0], jnp.diff(edges)[..., None])

    def measure(walk: Walk, visit: Visit, cells: Array) -> Array:
        at = visit.decisions, cells
        tried = starts[at] + rises[at] * (visit.cards - edges[at])[:, None]
        paid = walk.trying(visit, tried)[..., 0]
        leads = payoffs.weight(visit)[:, None] * (paid - walk.paid(visit.at, visit.stop))
        return jnp.concatenate([leads, payoffs.reaches(visit)], axis=1)

    def total(at: Position) -> tuple[Array, Array]:
        return walk.paid(at).sum(), payoffs.sums(walk, seat, edges, measure, at)

    return payoffs.mean(total, Draw(key, unit), 2 * _AT_ONCE)
