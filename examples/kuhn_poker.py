"""Kuhn poker: three cards, an ante of 1, and one bet of 1."""

from fractions import Fraction

from evo import Deck, Known, game


@game(
    seats=["first", "second"],
    deal=[Deck(3, draws=2)],
    known=Known(values=(Fraction(-1, 18), Fraction(1, 18)), unique=False),
)
def kuhn_poker(deal, ask):
    mine, yours = deal
    showdown = 1 if mine > yours else -1
    if ask("first", "open", ["bet", "check"], sees=mine) == "bet":
        if ask("second", "answer", ["fold", "call"], sees=yours) == "fold":
            return 1, -1
    elif ask("second", "open", ["bet", "check"], sees=yours) == "check":
        return showdown, -showdown
    elif ask("first", "answer", ["fold", "call"], sees=mine) == "fold":
        return -1, 1
    return 2 * showdown, -2 * showdown
