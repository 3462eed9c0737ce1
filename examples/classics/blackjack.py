"""Continuous blackjack: in turn, each adds uniform numbers until it stops. Over 1 loses at once."""

from evo import Uniform, game


@game(seats=["first", "second"], recall=False)
def blackjack(deal, ask):
    first = deal(Uniform())
    while first < 1 and ask("first", "hit", ["hit", "stay"], sees=first) == "hit":
        first += deal(Uniform())
    if first > 1:
        return 0, 1
    second = deal(Uniform())
    while second < 1 and ask("second", "hit", ["hit", "stay"], sees=second - first) == "hit":
        second += deal(Uniform())
    return (0, 1) if first < second < 1 else (1, 0)
