"""The three built-in games worked out by brute force, in fractions. Imports nothing of the product.

A strategy is a function from the card to the chance of the first action. Continuous cards are cut
into equal bins and treated as a die: a tie inside a bin is an even split either way, so that is
exact for strategies that are constant on each bin.
"""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import product
from math import prod

Chance = Callable[[int], Fraction]
"""The chance of the first action, holding a card numbered from 1."""


def threshold(cut: Fraction | int) -> Chance:
    return lambda card: min(max(Fraction(cut) - (card - 1), Fraction(0)), Fraction(1))


def table(chances: Sequence[Fraction]) -> Chance:
    return lambda card: chances[card - 1]


def draw_or_stand(faces: int, players: Sequence[Sequence[Chance]]) -> list[Fraction]:
    """Each player's share of the pot, from one strategy per player and redraw."""
    finals = [_final_card(faces, redraws) for redraws in players]
    shares = [Fraction(0)] * len(players)
    for cards in product(range(faces), repeat=len(players)):
        chance = prod(final[card] for final, card in zip(finals, cards, strict=True))
        winners = [player for player, card in enumerate(cards) if card == max(cards)]
        for player in winners:
            shares[player] += chance / len(winners)
    return shares


def visible_redraw(faces: int, first: Chance, if_redrew: Chance, if_stood: Chance) -> Fraction:
    """The first player's share, when the second sees whether the first redrew."""
    share, cards = Fraction(0), range(1, faces + 1)
    for dealt, fresh in product(cards, cards):
        for mine, chance, answer in (
            (fresh, first(dealt), if_redrew),
            (dealt, 1 - first(dealt), if_stood),
        ):
            theirs = _final_card(faces, [answer])
            share += chance * (sum(theirs[: mine - 1]) + theirs[mine - 1] / 2) / faces**2
    return share


def higher_lower(bins: int, higher: Chance) -> Fraction:
    """The chance of guessing right."""
    middles = {card: Fraction(2 * card - 1, 2 * bins) for card in range(1, bins + 1)}
    return sum(higher(c) * (1 - x) + (1 - higher(c)) * x for c, x in middles.items()) / bins


def le_her(ranks: int, suits: int, paul: Chance, pierre: Chance) -> Fraction:
    """Paul's chance of winning."""
    wins = Fraction(0)
    for (his, hers, top), chance in _three_cards(ranks, suits):
        drawn = hers if top == ranks else top
        holding = pierre(hers) * (his > drawn) + (1 - pierre(hers)) * (his > hers)
        # A king refuses the swap and wins. Otherwise Pierre, now holding `his`, draws if behind.
        switching = hers != ranks and hers > his and hers > (his if top == ranks else top)
        wins += chance * (paul(his) * switching + (1 - paul(his)) * holding)
    return wins


def _final_card(faces: int, redraws: Sequence[Chance]) -> list[Fraction]:
    """The chance of ending on each face."""
    if not redraws:
        return [Fraction(1, faces)] * faces
    cards, later = range(1, faces + 1), _final_card(faces, redraws[1:])
    again = sum(map(redraws[0], cards)) / faces
    return [(1 - redraws[0](card)) / faces + again * later[card - 1] for card in cards]


def _three_cards(ranks: int, suits: int) -> Iterator[tuple[tuple[int, ...], Fraction]]:
    for cards in product(range(1, ranks + 1), repeat=3):
        odds = (
            Fraction(max(suits - cards[:gone].count(card), 0), ranks * suits - gone)
            for gone, card in enumerate(cards)
        )
        yield cards, prod(odds)
