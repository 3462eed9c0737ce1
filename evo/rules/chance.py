"""What chance deals: uniform numbers, dice, and cards from a deck."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import TypeAlias

import numpy as np

from strategies.arrays import Array, namespace
from strategies.errors import InputError

_MOST_FACES = 2**16 - 1


@dataclass(frozen=True)
class Uniform:
    """Deals one number, uniform between `low` and `high`."""

    low: float = 0.0
    high: float = 1.0

    def __post_init__(self) -> None:
        ends = (self.low, self.high)
        if not all(isinstance(x, Real) and math.isfinite(x) for x in ends) or ends[0] >= ends[1]:
            raise InputError(f"Uniform{ends} is empty: give two finite numbers, the lower first")


@dataclass(frozen=True)
class Die:
    """Deals one whole number from 1 to `faces`: fair, or in proportion to `weights`."""

    faces: int = 6
    _: KW_ONLY
    weights: Sequence[float] | None = None

    def __post_init__(self) -> None:
        _check_count("Die faces", self.faces, _MOST_FACES)
        if self.weights is not None and not (
            len(self.weights) == self.faces and all(0 < w < math.inf for w in self.weights)
        ):
            raise InputError(f"Die weights {self.weights}: give {self.faces} positive numbers")


@dataclass(frozen=True)
class Deck:
    """Deals the ranks, from 1 to `ranks`, of `draws` cards taken without replacement."""

    ranks: int = 13
    _: KW_ONLY
    suits: int = 1
    draws: int = 1

    def __post_init__(self) -> None:
        _check_count("Deck ranks", self.ranks, _MOST_FACES)
        _check_count("Deck suits", self.suits, _MOST_FACES // self.ranks)
        _check_count("Deck draws", self.draws, min(64, self.ranks * self.suits))


Source: TypeAlias = Uniform | Die | Deck


def ranges(sources: Sequence[Source]) -> list[tuple[float, float]]:
    """The lowest and highest value of each number in a deal."""
    ends: list[tuple[float, float]] = []
    for source in sources:
        match source:
            case Uniform():
                ends.append((source.low, source.high))
            case Die():
                ends.append((1, source.faces))
            case Deck():
                ends += [(1, source.ranks)] * source.draws
    return ends


def deal(sources: Sequence[Source], words: Sequence[Array]) -> list[Array]:
    """Turn one array of random 32-bit `words` per dealt number into those numbers."""
    unused, dealt = list(words), []
    for source in sources:
        match source:
            case Uniform():
                dealt.append(source.low + (source.high - source.low) * unit(unused.pop(0)))
            case Die(weights=None):
                dealt.append(below(unused.pop(0), source.faces) + 1)
            case Die():
                cuts = (np.cumsum(_chances(source))[:-1] * (2**32 - 1)).astype("uint32")
                word = unused.pop(0)
                dealt.append(namespace(word).searchsorted(cuts, word).astype("int32") + 1)
            case Deck():
                dealt += _draw(source, [unused.pop(0) for _ in range(source.draws)])
    return dealt


def probe(sources: Sequence[Source], count: int) -> list[Array]:
    """Some deals to try rules on, in 64 bits. The same ones every time."""
    words = np.random.default_rng(0).integers(
        2**32, size=(len(ranges(sources)), count), dtype="uint32"
    )
    return [
        card.astype(int if card.dtype.kind == "i" else float) for card in deal(sources, list(words))
    ]


def unit(word: Array) -> Array:
    """A float32 strictly between 0 and 1 from a random word."""
    return ((word >> 9).astype("int32").astype("float32") + 0.5) * 2.0**-23


def below(word: Array, count: int | Array) -> Array:
    """⌊word · count / 2³²⌋ for count < 2¹⁶, in 32-bit arithmetic."""
    return (((word >> 16) * count + (((word & 0xFFFF) * count) >> 16)) >> 16).astype("int32")


def count_deals(sources: Sequence[Source]) -> float:
    """At most how many different deals there are: infinite if a number is continuous."""
    return math.prod(map(_count, sources))


def list_deals(sources: Sequence[Source]) -> tuple[list[Array], Array]:
    """Every deal of finite sources, as one array (S,) per dealt number, and its probability."""
    deals, chances = np.zeros((1, 0), int), np.ones(1)
    for source in sources:
        first = deals.shape[1]
        for drawn in range(source.draws if isinstance(source, Deck) else 1):
            if isinstance(source, Deck):
                seen = (deals[:, first:, None] == np.arange(1, source.ranks + 1)).sum(axis=1)
                odds = (source.suits - seen) / (source.ranks * source.suits - drawn)
            else:
                assert isinstance(source, Die)
                odds = np.broadcast_to(_chances(source), (len(deals), source.faces))
            rows, faces = np.nonzero(odds)
            deals = np.column_stack([deals[rows], faces + 1])
            chances = chances[rows] * odds[rows, faces]
    return list(deals.T), chances


def _count(source: Source) -> float:
    match source:
        case Uniform():
            return math.inf
        case Die():
            return source.faces
        case Deck():
            orders = math.perm(source.ranks * source.suits, source.draws)
            return min(source.ranks**source.draws, orders, 2**62)


def _chances(die: Die) -> Array:
    weights = np.ones(die.faces) if die.weights is None else np.array(die.weights, float)
    return weights / weights.sum()


def _draw(deck: Deck, words: list[Array]) -> list[Array]:
    """Draw each card's place among those left, then step it past the cards already gone."""
    places = [below(word, deck.ranks * deck.suits - gone) for gone, word in enumerate(words)]
    ranks = []
    for gone, place in enumerate(places):
        for earlier in reversed(places[:gone]):
            place = place + (place >= earlier)
        # Vector units divide floats but not integers, and these are small enough to be exact.
        ranks.append(((place.astype("float32") + 0.5) / deck.suits).astype("int32") + 1)
    return ranks


def _check_count(what: str, value: object, most: int) -> None:
    if not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise InputError(f"{what} is {value!r}: use a whole number from 1 to {most:,}")
