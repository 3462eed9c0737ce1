"""A seat's behaviour strategy as one vector, with a number for each action at each information set.

A table (D, C, A) of a large game is mostly padding and impossible cards, which the vector leaves
out. It has the shape (n, ...), where any further axes are a batch.
"""

from __future__ import annotations

import numpy as np

from evo.core.passes import Level, Pass, aligned, joined, taken
from evo.strategies import shapes
from evo.strategies.arrays import Array, namespace, ratio
from evo.strategies.curve import Curve
from evo.strategies.domain import Layout
from evo.strategies.pytree import Static, pytree

_FEW_PIECES = 4


@pytree
class InformationSets:
    """The n pairs of an information set and an action that one seat can meet."""

    layout: Static[Layout]
    bins: Static[int]
    """The number of cells into which a continuous card is sorted."""
    entries: Array  # (n,): each pair's index in the flat table (D, C, A), rising
    places: Array  # (D, C, A): the pair that each entry of a table plays like, or n for padding
    uniform: Array  # (n,): the strategy that takes all actions equally often
    totals: Pass
    maxima: Pass

    @staticmethod
    def of(layout: Layout, bins: int, met: Array) -> InformationSets:
        """Returns the information sets that hold the entries `met` of the flat table."""
        actions = layout.legal.shape[-1]
        possible = np.zeros(np.diff(layout.cells(bins)).shape, bool)
        possible.flat[met // actions] = True
        possible[~possible.any(axis=1), 0] = True
        entries = np.flatnonzero(possible[..., None] & layout.legal)
        pairs = np.arange(count := len(entries))
        places = np.full((*possible.shape, actions), count, "int32")
        places.flat[entries] = pairs
        _, owners, sizes = np.unique(entries // actions, return_inverse=True, return_counts=True)
        totals, maxima = (
            Pass.of(pairs, [Level(count + owners, pairs, 0, x)], count + owners, count + len(sizes))
            for x in (False, True)
        )
        filled, entries = shapes.filled(places, possible), entries.astype("int32")
        return InformationSets(layout, bins, entries, filled, 1 / sizes[owners], totals, maxima)

    def __len__(self) -> int:
        return len(self.entries)

    def normalised(self, weights: Array, otherwise: Array | None = None) -> Array:
        """Returns the strategy in proportion to `weights`: where all are 0, uniform by default."""
        weights, otherwise = aligned([weights, self.uniform if otherwise is None else otherwise])
        return ratio(weights, self.totals(weights), otherwise)

    def greedy(self, action_values: Array) -> Array:
        """Returns the strategy that mixes evenly among the best actions of each set."""
        return self.normalised(1.0 * (action_values >= self.maxima(action_values)))

    def behaviour(self, strategy: Curve) -> Array:
        """Returns a strategy's probabilities (n,), as means over the cells of its cards."""
        cells, (_, pieces, actions, order) = self.layout.cells(self.bins), strategy.terms.shape
        if strategy.bins or order > 1 or pieces > _FEW_PIECES:
            return 1.0 * taken(strategy.by_cell(cells).ravel(), self.entries, distinct=True)
        # A few steps are read where they lie, which spares making the whole table.
        xp, (decision, cell) = namespace(self, strategy), divmod(self.entries, self.places[0].size)
        cell, action = divmod(cell, actions)
        low, high = (taken(cells.ravel(), decision * cells.shape[1] + cell + x) for x in (0, 1))
        total, before = 0.0, low
        for piece in range(pieces):
            end = xp.clip(taken(strategy.edges[:, piece + 1], decision), low, high)
            height = taken(strategy.heights[:, piece].ravel(), decision * actions + action)
            total, before = total + (end - before) * height, end
        return total / (high - low)

    def strategy(self, behaviour: Array) -> Curve:
        """Returns `behaviour` (n,) as a table, which plays an impossible card like the next."""
        heights = taken(joined([behaviour, np.zeros(1)]), self.places)
        return Curve.table(self.layout, heights, self.bins)

    def density(self, values: Array) -> Curve:
        """Returns `values` (n,) spread over their cells, as a curve that is 0 elsewhere."""
        xp, cells = namespace(self, values), self.layout.cells(self.bins)
        own = taken(joined([self.entries, np.full(1, -1)]), self.places)
        is_own = own == xp.arange(own.size).reshape(own.shape)
        areas = xp.where(is_own, self.strategy(values).heights, 0)
        return Curve.steps(cells, ratio(areas, np.diff(cells)[..., None]))
