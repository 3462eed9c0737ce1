"""Piecewise polynomials over a card: the one type of strategies and of action values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import comb
from typing import TypeVar

import numpy as np

from .arrays import Array, namespace, padded_rows, ratio, stack_trees
from .domain import BINS, Domain, Layout
from .pytree import Static, pytree

T = TypeVar("T")

_FEW_PIECES = 16


@pytree
class Curve:
    """For each of D decisions and A actions, a function of the card in K pieces.

    On the piece edges[d, k] < x ≤ edges[d, k + 1] it is Σₘ terms[d, k, a, m]·(x − edges[d, k])ᵐ.
    A strategy is a curve of action probabilities with M ≤ 2. Pieces may have no width.
    """

    edges: Array  # (D, K + 1), ascending
    terms: Array  # (D, K, A, M)
    bins: Static[int] = 0
    """If not 0, the pieces are a `Layout`'s `cells(bins)`, so a card's piece needs no search."""

    @staticmethod
    def steps(edges: Array, heights: Array) -> Curve:
        """Returns the step function with the given `heights` (D, K, A) between the `edges`."""
        return Curve(edges, heights[..., None])

    @staticmethod
    def table(layout: Layout, heights: Array, bins: int = BINS) -> Curve:
        """Returns the step function with the given `heights` (D, C, A) on the layout's cells."""
        return Curve(layout.cells(bins), heights[..., None], bins)

    @property
    def heights(self) -> Array:
        """(D, K, A): the value at the left end of each piece."""
        return self.terms[..., 0]

    @property
    def widths(self) -> Array:
        """(D, K): the width of each piece."""
        return self.edges[..., 1:] - self.edges[..., :-1]

    def row(self, decision: int) -> Curve:
        """Returns one decision's curve, with D = 1."""
        return Curve(self.edges[decision : decision + 1], self.terms[decision : decision + 1])

    def at(self, cards: Array, decisions: Array | None = None) -> Array:
        """Returns values (n, S, A) at `cards` (n, S) of `decisions`, by default one per row."""
        terms, offset = self._pieces(cards, decisions)
        return _horner(terms, offset[..., None])

    def integral(self) -> Curve:
        """Returns the antiderivative that is zero at the first edge."""
        xp = namespace(self)
        raised = self.terms / np.arange(1, self.terms.shape[-1] + 1)
        widths = self.widths[..., None]
        areas = _horner(raised, widths) * widths
        before = xp.concatenate([0 * areas[:, :1], xp.cumsum(areas[:, :-1], axis=1)], axis=1)
        return Curve(self.edges, xp.concatenate([before[..., None], raised], axis=-1))

    def total(self) -> Array:
        """Returns (D, A): the integral over all cards."""
        raised = self.terms / np.arange(1, self.terms.shape[-1] + 1)
        widths = self.widths[..., None]
        return (_horner(raised, widths) * widths).sum(axis=1)

    def areas(self, edges: Array) -> Array:
        """Returns (D, C, A): the integral between neighbouring `edges` (D, C + 1)."""
        if _same(self.edges, edges) and self.terms.shape[-1] == 1:
            return self.heights * self.widths[..., None]
        below = self.integral().at(edges)
        return below[:, 1:] - below[:, :-1]

    def means(self, edges: Array) -> Array:
        """Returns (D, C, A): the mean between neighbouring `edges` (D, C + 1)."""
        if _same(self.edges, edges) and self.terms.shape[-1] == 1:
            return self.heights
        return ratio(self.areas(edges), (edges[:, 1:] - edges[:, :-1])[..., None])

    def by_cell(self, cells: Array) -> Array:
        """Returns the `means` over a `Layout`'s cells, which for a table are just its heights."""
        ready = self.bins and self.edges.shape[-1] == cells.shape[-1]
        return self.heights if ready else self.means(cells)

    def on(self, edges: Array, pieces: Array) -> Curve:
        """Returns the strategy on finer `edges` (D, E + 1), given each one's old piece (D, E)."""
        xp, rows = namespace(self, edges, pieces), np.arange(len(edges))[:, None]
        terms = xp.asarray(self.terms)[rows, pieces]
        if terms.shape[-1] == 2:
            slope, offset = terms[..., 1], edges[:, :-1] - xp.asarray(self.edges)[rows, pieces]
            terms = xp.stack([terms[..., 0] + slope * offset[..., None], slope], axis=-1)
        return Curve(edges, terms)

    def refined(self, edges: Array) -> Curve:
        """Returns the same NumPy curve on `edges` (D, E + 1), which include all of its own."""
        terms, offset = self._pieces((edges[:, 1:] + edges[:, :-1]) / 2)
        return Curve(edges, shifted(terms, offset - np.diff(edges) / 2))

    def times(self, other: Curve) -> Curve:
        """Returns the pointwise product with a curve on the same edges."""
        xp = namespace(self, other)
        extra = other.terms.shape[-1] - 1
        parts = (
            xp.pad(self.terms * other.terms[..., m, None], [(0, 0)] * 3 + [(m, extra - m)])
            for m in range(extra + 1)
        )
        return Curve(self.edges, sum(parts))

    def score(self, values: Curve) -> Array:
        """Returns this strategy p's payoffs (D,) under action values q: Σₐ ∫ pₐ(x)·qₐ(x) dx."""
        areas = values.areas(self.edges)
        earned = self.heights * areas
        if self.terms.shape[-1] == 2:
            # By parts, with Q = ∫q: the slope meets ∫(x − a)·q = (b − a)·Q(b) − ∫Q.
            below = values.integral()
            right = self.widths[..., None] * below.at(self.edges[:, 1:])
            earned = earned + self.terms[..., 1] * (right - below.areas(self.edges))
        return earned.sum(axis=(1, 2))

    def _pieces(self, cards: Array, decisions: Array | None = None) -> tuple[Array, Array]:
        """Returns the coefficients of each card's piece, and the card's offset from its start."""
        xp = namespace(self, cards, decisions)
        edges, terms = xp.asarray(self.edges), xp.asarray(self.terms)
        rows = np.arange(len(edges))[:, None] if decisions is None else decisions
        piece = piece_of(edges, cards, rows)
        if xp is np:  # one flat index is several times quicker
            flat = rows * terms.shape[1] + piece
            starts = edges[:, :-1].ravel().take(flat)
            return terms.reshape(-1, *terms.shape[2:]).take(flat, axis=0), cards - starts
        return terms[rows, piece], cards - edges[rows, piece]


def piece_of(edges: Array, cards: Array, rows: Array) -> Array:
    """Returns (n, S): the index of each card's piece, in the `rows` (n, 1 or S) of `edges`."""
    xp, last = namespace(edges, cards, rows), edges.shape[1] - 2
    piece = xp.zeros(cards.shape, "int32")
    if last < _FEW_PIECES:
        for k in range(1, last + 1):
            piece = piece + (cards > edges[rows, k])
    elif xp is np and rows.shape == (len(cards), 1) and cards.shape[1] > _FEW_PIECES:
        for own, (row,), seen in zip(piece, rows, cards, strict=True):
            own[:] = np.searchsorted(edges[row, 1:-1], seen)
    else:  # binary search
        for bit in reversed(range(last.bit_length())):
            tried = xp.minimum(piece + 2**bit, last)
            piece = xp.where(cards > edges[rows, tried], tried, piece)
    return piece


def shifted(terms: Array, by: Array) -> Array:
    """Returns the (..., A, M) coefficients in t of p(by + t), for p given by NumPy `terms`."""
    order = np.arange(terms.shape[-1])
    choose = np.array([[comb(m, j) for j in order] for m in order], float)
    return terms @ (choose * by[..., None, None] ** np.maximum(order[:, None] - order, 0))


def padded(curves: Sequence[Curve]) -> list[Curve]:
    """Returns the curves padded to the same numbers of pieces, actions and polynomial coefficients,
    so that they can be stacked."""
    if len({(curve.terms.shape, curve.bins) for curve in curves}) == 1:
        return list(curves)
    pieces, actions, order = np.max([curve.terms.shape[1:] for curve in curves], axis=0)

    def grow(curve: Curve) -> Curve:
        _, k, a, m = curve.terms.shape
        terms = namespace(curve.terms).pad(
            curve.terms, [(0, 0), (0, pieces - k), (0, 0), (0, 0)], "edge"
        )
        return Curve(
            namespace(curve.edges).pad(curve.edges, [(0, 0), (0, pieces - k)], "edge"),
            namespace(terms).pad(terms, [(0, 0), (0, 0), (0, actions - a), (0, order - m)]),
        )

    grown = {key: grow(curve) for key, curve in {id(c): c for c in curves}.items()}
    return [grown[id(curve)] for curve in curves]


def by_row(
    function: Callable[[Curve, Domain], T],
    strategy: Curve,
    layout: Layout,
    known: dict[object, T] | None = None,
) -> list[T]:
    """Returns `function` of each decision's NumPy curve, computed once for identical ones.

    Results are kept in `known`, which may serve many strategies of one layout.
    """
    known = {} if known is None else known
    edges, terms = ([row.tobytes() for row in x] for x in (strategy.edges, strategy.terms))
    keys = list(zip(layout.first_alike, edges, terms, strict=True))
    for d, key in enumerate(keys):
        if key not in known:
            known[key] = function(strategy.row(d), layout.domains[d])
    return [known[key] for key in keys]


def join(rows: Sequence[Curve]) -> Curve:
    """Returns one seat's curve, made by concatenating its decisions' curves."""
    edges, terms = zip(*((row.edges, row.terms) for row in padded(rows)), strict=True)
    return Curve(namespace(edges).concatenate(edges), namespace(terms).concatenate(terms))


def batch(curves: Sequence[Curve]) -> Curve:
    """Returns NumPy curves padded and stacked along a new first axis, for `vmap`."""
    return stack_trees(padded(curves))


def common_edges(curves: Sequence[Curve]) -> Array:
    """Returns (D, E + 1): the sorted union of the NumPy curves' edges at each decision."""
    rows = [np.unique(row) for row in np.concatenate([curve.edges for curve in curves], axis=1)]
    return padded_rows(rows)


def _horner(terms: Array, offset: Array) -> Array:
    value = terms[..., -1]
    for m in reversed(range(terms.shape[-1] - 1)):
        value = value * offset + terms[..., m]
    return value


def _same(ours: Array, theirs: Array) -> bool:
    """Whether two sets of edges are known to agree, which saves a search and its rounding."""
    return ours is theirs or (namespace(ours, theirs) is np and np.array_equal(ours, theirs))
