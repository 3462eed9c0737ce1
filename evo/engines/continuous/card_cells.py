"""Sort the cards that a seat meets, in a game with continuous actions, into cells."""

from typing import NamedTuple

import numpy as np

from evo.core.game import Game, Profile
from evo.engines.continuous.rollout import Position, Rollout
from evo.engines.continuous.simulated import dealt_on_host
from evo.strategies.arrays import Array, equal_cells
from evo.strategies.domain import Domain

_NUMBERS = 2**17
_MOST_SINGLE = 128


class CardCells(NamedTuple):
    """A partition of one decision's cards into C cells."""

    edges: Array  # (C + 1,)
    single: Array  # (C,): whether a cell holds one card only
    middles: Array  # (C,): that card, or else the middle of the cell

    @staticmethod
    def of(cards: Array, domain: Domain, count: int) -> "CardCells":
        """Returns a cell for each of the sorted `cards` if they take few values, and otherwise
        about `count` cells that hold equally many."""
        if domain.whole and domain.span <= _MOST_SINGLE:
            return CardCells(domain.cells(), np.ones(int(domain.span), bool), domain.cells()[1:])
        distinct = np.unique(cards)
        if 0 < len(distinct) <= min(_MOST_SINGLE, len(cards) // 8):
            inner = (distinct[1:] + distinct[:-1]) / 2
            edges = np.array([min(domain.start, cards[0]), *inner, max(domain.high, cards[-1])])
            return CardCells(edges, np.ones(len(distinct), bool), distinct)
        inner = np.linspace(domain.start, domain.high, count + 1)[1:-1]
        if len(cards):
            ranked = equal_cells(cards, count)
            # A card that many deals share gets a cell of its own.
            shared = ranked[1:][np.diff(ranked) == 0] - 1e-9 * domain.span
            if np.abs(ranked - inner).max() > domain.span / count / 2:
                inner = np.union1d(ranked, shared)
        return CardCells.between(inner, cards, domain)

    @staticmethod
    def between(inner: Array, cards: Array, domain: Domain) -> "CardCells":
        inner = np.unique(inner.round() if domain.whole else inner)
        inner = inner[(domain.start < inner) & (inner < domain.high)]
        edges = np.array([domain.start, *inner, domain.high], float)
        middles = (edges[1:] + edges[:-1]) / 2
        if not len(cards):
            return CardCells(edges, np.zeros(len(middles), bool), middles)
        ends = np.r_[0, np.searchsorted(cards, inner, "right"), len(cards)]
        first, last = cards[ends[:-1].clip(max=len(cards) - 1)], cards[ends[1:] - 1]
        single = (first == last) & (np.diff(ends) > 8)
        return CardCells(edges, single, np.where(single, first, middles))


def sample_size(game: Game) -> int:
    """Returns a number of deals that is enough to show how a seat's cards are distributed."""
    return int(2 ** int(np.log2(max(2**12, _NUMBERS // game.play.size))))


def cards_met(game: Game, profile: Profile, seat: int, at: Position | None = None) -> list[Array]:
    """Returns each decision's sorted cards, on deals where the other seats' play leads there."""
    at = at or dealt_on_host(game, sample_size(game))
    found: list[list[Array]] = [[np.zeros(0)] for _ in game.seats[seat].decisions]
    for visit in Rollout(game, profile, ()).visits(at, seat):
        for d, own in enumerate(found):
            own.append(visit.cards[(visit.decisions == d) & (visit.others > 0)])
    return [np.sort(np.concatenate(own)) for own in found]
