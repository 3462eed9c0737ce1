"""Strategies for a continuous action, or *amount*, as curves.

On each card the seat takes the amount Q(u) for a uniform u, where Q is the quantile function of its
mixed action, and is constant if it does not mix. The action axis of its `Curve` holds Q's
coefficients (*terms*) in the Faber–Schauder basis of tent functions, each less its mean. So the
first term is the mean amount, and padding with zeros changes nothing.
"""

from functools import cache
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from .arrays import Array, namespace, ratio
from .curve import Curve, common_edges, piece_of
from .domain import Domain

MOST_QUANTILES = 257


class Knots(NamedTuple):
    """A piecewise linear strategy for one continuous action. A repeated card marks a jump."""

    cards: Array  # (N,), ascending
    quantiles: Array  # (N, Q), at even steps from 0 to 1; one alone is a sure amount

    def curve(self, domain: Domain) -> Curve:
        """Returns the strategy as a curve, constant beyond the first and the last knot."""
        xp, values = namespace(self), to_terms(self.quantiles)
        if len(values) == 1:
            return Curve.steps(np.array([[domain.start, domain.high]], float), values[None])
        edges = xp.concatenate([np.array([domain.start]), self.cards, np.array([domain.high])])
        if xp is np:  # without ends of no width, the outer pieces carry on past the axis
            kept = slice(int(edges[0] == edges[1]), len(edges) - int(edges[-2] == edges[-1]))
        else:
            kept = slice(None)
        values = xp.concatenate([values[:1], values, values[-1:]])
        return on_cards(through(edges[None, kept], values[None, kept]), domain)

    @staticmethod
    def of(row: Curve, domain: Domain) -> "Knots":
        """Returns the knots of one decision's NumPy curve, clipped to the domain's ranges.

        A whole-number card gets one knot for each of its values.
        """
        if domain.whole:
            cards = domain.cells()[1:]
            return Knots(cards, _fewest(_legal_quantiles(row.at(cards[None])[0], domain)))
        edges = np.maximum.accumulate(row.edges.clip(domain.start, domain.high), axis=1)
        edges[:, 0], edges[:, -1] = domain.start, domain.high
        row = row if np.array_equal(edges, row.edges) else row.refined(edges)
        wide = row.widths[0] > 0
        terms, widths = row.terms[0, wide], row.widths[0, wide, None]
        ends = np.stack([terms[..., 0], terms[..., 0] + terms[..., 1:].sum(-1) * widths], axis=1)
        cards = np.column_stack([row.edges[0, :-1], row.edges[0, 1:]])[wide].ravel()
        quantiles = _legal_quantiles(ends.reshape(len(cards), -1), domain)
        moves = np.abs(np.diff(quantiles, axis=0)).max(axis=1) > 1e-13 * domain.room
        kept = np.append((np.diff(cards) > 0) | moves, True)
        return Knots(cards[kept], _fewest(quantiles[kept]))

    def simplified(self, within: float) -> "Knots":
        """Returns fewer knots, with an error of at most `within` (Douglas and Peucker, 1973)."""
        cards, quantiles = self
        kept, pending = {0, len(cards) - 1}, [(0, len(cards) - 1)]
        while pending:
            first, last = pending.pop()
            shares = ratio(cards[first:last] - cards[first], cards[last] - cards[first])[:, None]
            line = quantiles[first] + shares * (quantiles[last] - quantiles[first])
            gaps = np.abs(quantiles[first:last] - line).max(axis=1, initial=0)
            if gaps.max(initial=0) > within:
                kept.add(worst := first + int(gaps.argmax()))
                pending += [(first, worst), (worst, last)]
        return Knots(cards[sorted(kept)], quantiles[sorted(kept)])


def through(cards: Array, terms: Array) -> Curve:
    """Returns the curve that interpolates `terms` (D, N, A) linearly at `cards` (D, N)."""
    xp = namespace(cards, terms)
    slopes = ratio(xp.diff(terms, axis=1), xp.diff(cards, axis=1)[..., None])
    return Curve(cards, xp.stack([terms[:, :-1], slopes], axis=-1))


def on_cards(row: Curve, domain: Domain) -> Curve:
    """Returns one decision's curve, with its value at each whole card k held over (k − 1, k].

    If the cards are continuous, the curve is returned unchanged.
    """
    if not domain.whole:
        return row
    cells = domain.cells()[None]
    return Curve.steps(cells, row.at(cells[:, 1:]))


def at_random(domain: Domain) -> Curve:
    """Returns the strategy that draws its amount uniformly from the legal range."""
    return Knots(np.zeros(1), np.array([domain.limits], float)).curve(domain)


def to_terms(quantiles: Array) -> Array:
    """Returns the (..., A) Faber–Schauder coefficients of (..., Q) evenly spaced quantiles."""
    count = quantiles.shape[-1]
    if count == 1:
        return quantiles
    # Quantiles that are not on a dyadic grid are only approximated, so they get the finest grid.
    nodes = count if count == _nodes(count) else MOST_QUANTILES
    # Relative to the first, so that a sure amount stays sure to the last bit.
    first, onto = quantiles[..., :1], resampling(count, nodes) @ np.linalg.inv(_tents(nodes))
    return _product(quantiles - first, onto) + first * (np.arange(nodes) == 0)


def to_quantiles(terms: Array) -> Array:
    """Returns (..., Q) evenly spaced quantiles from (..., A) Faber–Schauder coefficients."""
    count = terms.shape[-1]
    return _product(terms, _tents(_nodes(count))[:count])


def tents(shares: Array, count: int) -> Array:
    """Returns (..., count): the first `count` basis functions at the quantile levels `shares`."""
    table = namespace(shares).asarray(_tents(_nodes(count))[:count].T)
    below, part = _between(shares, len(table))
    above = namespace(shares).minimum(below + 1, len(table) - 1)
    return table[below] + part[..., None] * (table[above] - table[below])


def taken(strategy: Curve, decisions: Array, cards: Array, shares: Array) -> Array:
    """Returns the (S,) amounts played on `cards` at `decisions`, at quantile levels `shares`."""
    xp = namespace(strategy, cards, shares)
    edges = xp.asarray(strategy.edges)
    table = to_quantiles(xp.moveaxis(xp.asarray(strategy.terms), -1, 0))  # (M, D, K, Q)
    if table.shape[-1] > 1:
        below, part = _between(shares, table.shape[-1])
        table = xp.concatenate([table[..., :-1], xp.diff(table)])
    # One look-up of whole rows compiles several times sooner than one for each number.
    starts = xp.broadcast_to(edges[None, :, :-1, None], (1, *table.shape[1:]))
    rows = xp.moveaxis(xp.concatenate([starts, table]), 0, -1)
    mixes, piece = len(table) > strategy.terms.shape[-1], cell_of(edges, decisions, cards)
    place = (decisions * rows.shape[1] + piece) * rows.shape[2] + (below if mixes else 0)
    start, *terms = rows.reshape(-1, rows.shape[-1])[place].T
    if mixes:
        terms = [x + part * rise for x, rise in zip(terms, terms[len(terms) // 2 :], strict=False)]
    return terms[0] + terms[1] * (cards - start) if len(terms) > 1 else terms[0]


def chances(strategy: Curve, decisions: Array, cards: Array) -> Array:
    """Returns the (S, A) action probabilities on `cards` at discrete `decisions`."""
    edges, terms = map(namespace(strategy, cards).asarray, (strategy.edges, strategy.terms))
    piece = cell_of(edges, decisions, cards)
    own, into = terms[decisions, piece], (cards - edges[decisions, piece])[:, None]
    return own[..., 0] + own[..., 1:].sum(axis=-1) * into


def cell_of(edges: Array, decisions: Array, cards: Array) -> Array:
    """Returns each card's piece (S,), by a loop: XLA would copy `piece_of` into every use."""
    if namespace(edges, cards) is np or edges.shape[1] <= 3:
        return piece_of(edges, cards[None], decisions[None])[0]
    last, flat = edges.shape[1] - 2, jnp.ravel(edges)

    def halve(turn: Array, piece: Array) -> Array:
        tried = jnp.minimum(piece + (1 << (last.bit_length() - 1 - turn)), last).astype("int32")
        edge = flat.at[decisions * (last + 2) + tried].get(mode="promise_in_bounds")
        return jnp.where(cards > edge, tried, piece)

    return jax.lax.fori_loop(0, last.bit_length(), halve, jnp.zeros(cards.shape, "int32"))


def resampling(before: int, after: int) -> Array:
    """Returns the (before, after) matrix that interpolates evenly spaced quantiles anew."""
    old, new = np.linspace(0, 1, before), np.linspace(0, 1, after)
    return np.array([np.interp(new, old, row) for row in np.eye(before)])


def distance(ours: Curve, theirs: Curve, domain: Domain, visits: Curve) -> float:
    """Returns the RMS gap between two strategies' quantiles, with cards weighted by `visits`."""
    edges = common_edges([ours, theirs, visits])
    total = 0.0
    for place in 0.5 + np.array([-1, 1]) / 12**0.5:  # Gauss's rule
        cards = edges[:, :-1] + place * np.diff(edges)
        first, second = (to_quantiles(x.at(cards)[0]).clip(*domain.limits) for x in (ours, theirs))
        gaps = np.subtract(*(x @ resampling(x.shape[1], MOST_QUANTILES) for x in (first, second)))
        total += (gaps**2).mean(axis=1) @ visits.areas(edges)[0, :, 0] / 2
    return float(np.sqrt(ratio(np.float64(total), visits.total()[0, 0])))


def _legal_quantiles(terms: Array, domain: Domain) -> Array:
    """Returns (N, Q) quantiles from (N, A) terms, sorted and clipped to undo rounding errors."""
    low, high = domain.limits
    quantiles = np.sort(to_quantiles(np.asarray(terms, float)), axis=-1).clip(low, high)
    rounding = 4 * np.spacing(max(abs(low), abs(high)))
    if terms.shape[-1] > 1:  # a mixture's terms cancel at the ends only up to rounding
        quantiles[quantiles < low + rounding], quantiles[quantiles > high - rounding] = low, high
    return quantiles


def _fewest(quantiles: Array) -> Array:
    """Returns the quantiles on the coarsest dyadic grid that loses nothing."""
    slack = 1e-14 * np.abs(quantiles).max()
    while (count := quantiles.shape[1]) > 1:
        fewer = quantiles[:, ::2]
        if np.abs(fewer @ resampling(fewer.shape[1], count) - quantiles).max() > slack:
            break
        quantiles = fewer
    return quantiles


def _between(shares: Array, nodes: int) -> tuple[Array, Array]:
    """Returns the grid point at or below each quantile level, and the fraction of a step left."""
    places = shares * (nodes - 1)
    below = namespace(shares).clip(places, 0, max(nodes - 2, 0)).astype("int32")
    return below, places - below


def _nodes(terms: int) -> int:
    """Returns the smallest dyadic grid size (1, 2, 3, 5, 9, …) that holds this many terms."""
    return terms if terms < 3 else 1 + 2 ** (terms - 2).bit_length()


@cache
def _basis(nodes: int) -> Array:
    shares = np.linspace(0, 1, nodes)
    rows = [np.ones(nodes), shares - 0.5]
    for count in 2 ** np.arange(max(nodes - 1, 1).bit_length() - 1):
        rows += [
            np.maximum(1 - np.abs(2 * (shares * count - k) - 1), 0) - 0.5 / count
            for k in range(count)
        ]
    return np.array(rows[:nodes])


def _tents(nodes: int) -> Array:
    """Returns (nodes, nodes): each Faber–Schauder basis function at each grid point."""
    return _basis(nodes).view()  # see `arrays.fresh`


def _product(rows: Array, matrix: Array) -> Array:
    xp = namespace(rows)
    return rows @ matrix if xp is np else xp.matmul(rows, matrix, precision="highest")
