"""Weighted deals, of which only the numbers that have been looked at are dealt."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evo.core import chance
from evo.strategies.arrays import Array
from evo.tracing.terms import Term, Terms, evaluate


@dataclass(frozen=True, eq=False)
class Sample:
    """S weighted deals. A place is the index of one dealt number within a deal."""

    terms: Terms
    columns: dict[int, Array]
    """(S,) for each place in the deal that has been dealt."""
    weights: Array
    complete: bool
    """Whether the rows list every case, each with its exact probability."""
    known: dict[Any, Any] = field(default_factory=dict)
    """A cache of the values of terms on these deals, and of whatever else callers store."""

    @staticmethod
    def blank(terms: Terms) -> Sample:
        return Sample(terms, {}, np.ones(1), complete=True)

    @staticmethod
    def of(terms: Terms, deal: Sequence[Array], weights: Array) -> Sample:
        return Sample(terms, dict(enumerate(deal)), weights, complete=False)

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def places(self) -> int:
        return sum(1 << place for place in self.columns)

    def missing(self, terms: Iterable[Term]) -> list[int]:
        """Returns the places that must still be dealt before `terms` can be evaluated."""
        wanted = 0
        for term in terms:
            wanted |= 0 if term in self.known else term.places
        return [p for p in range(wanted.bit_length()) if wanted >> p & 1 and p not in self.columns]

    def values(self, term: Term) -> Array:
        if (found := self.known.get(term)) is None:
            (found,) = evaluate([term], self.columns, self.known)
        return found if np.ndim(found) else np.full(len(self), found)

    def take(self, rows: Array, weights: Array | None = None) -> Sample:
        columns = {place: column[rows] for place, column in self.columns.items()}
        return Sample(
            self.terms, columns, self.weights[rows] if weights is None else weights, self.complete
        )

    def odds(self, place: int) -> Array:
        """Returns (S, faces): the chance of each value of the die or card at `place`, by row."""
        source = self.terms.source(place)
        assert isinstance(source, chance.Die | chance.Deck)
        gone = [self.columns[p] for p in self.terms.siblings(place) if p in self.columns]
        return chance.odds(source, np.array(gone, int).reshape(-1, len(self)).T)

    def listing(self, place: int) -> tuple[Sample, Array, Array]:
        """Returns a sample with a row for each value at `place`, and each row's parent and odds."""
        rows, faces = np.nonzero(odds := self.odds(place))
        larger = self.take(rows, self.weights[rows] * odds[rows, faces])
        larger.columns[place] = faces.astype("int32") + 1
        return larger, rows, odds[rows, faces]

    def drawing(self, place: int, count: int, rng: np.random.Generator) -> Sample:
        """Returns `count` rows resampled by weight, each with a random value at `place`."""
        mass = np.cumsum(self.weights)
        rows = np.searchsorted(mass, (np.arange(count) + 0.5) / count * mass[-1])
        picked = self.take(rows, np.full(count, mass[-1] / count))
        shares = (rng.permutation(count) + rng.uniform(1e-9, 1, count)) / count
        return picked.dealing(place, shares)

    def dealing(self, place: int, shares: Array) -> Sample:
        """Returns the sample with the number at `place` dealt at the (S,) quantiles `shares`."""
        if chance.is_finite(source := self.terms.source(place)):
            if len(self.terms.siblings(place)) == 1:  # every row has the same odds
                below = np.cumsum(self.take(np.zeros(1, int)).odds(place))
                column = 1 + np.searchsorted(below, shares * below[-1])
            else:
                below = np.cumsum(self.odds(place), axis=1)
                column = 1 + (below < shares[:, None] * below[:, -1:]).sum(axis=1)
        else:
            column = chance.quantile(source, shares)
        return Sample(self.terms, self.columns | {place: column}, self.weights, complete=False)


def list_deals(terms: Terms) -> tuple[list[Array], Array]:
    """Returns every deal of finite chance, as an array (S,) per number, and its probability."""
    sample = Sample.blank(terms)
    for place in range(len(terms.owners)):
        sample, _, _ = sample.listing(place)
    return [column.astype(int) for column in sample.columns.values()], sample.weights


def spread_sample(terms: Terms, bins: int, count: int) -> Sample:
    """Returns about `count` deals that cover the unit cube evenly.

    Where a seat is indifferent, the least noise decides its shape. So few numbers get a full grid,
    each a little off the others. Many get the multiples of the roots of primes, modulo 1.
    """
    places = len(terms.owners)
    finite = [chance.is_finite(terms.source(place)) for place in range(places)]
    sizes = [chance.ranges([terms.source(p)])[0][1] if f else bins for p, f in enumerate(finite)]
    if math.prod(map(float, sizes)) <= max(8 * count, bins**2):
        sample = Sample.blank(terms)
        for place in range(places):
            if finite[place]:
                sample, *_ = sample.listing(place)
            else:
                rows, cells = np.divmod(np.arange(len(sample) * bins), bins)
                shares = (cells + 0.5 + (place - places / 2 + 0.7) / (4 * places)) / bins
                sample = sample.take(rows, sample.weights[rows] / bins).dealing(place, shares)
        return sample
    sample = Sample.of(terms, [], np.full(count, 1 / count))
    primes = (n for n in range(2, 10**6) if all(n % k for k in range(2, math.isqrt(n) + 1)))
    for place, prime in zip(range(places), primes, strict=False):
        sample = sample.dealing(place, (np.arange(count) + 0.5) * prime**0.5 % 1)
    return sample
