"""In turn, each spins a wheel once or twice and adds up. Over 1 is bust; the higher total wins."""

import math

from evo import Known, Uniform, game

ROOT = 2 * math.cos(2 * math.pi / 9) - 1  # of 3y² = 1 − y³


@game(
    seats=["first", "second"],
    deal=[Uniform()] * 4,
    known=Known(strategies=(f"threshold:{ROOT}", "threshold:0")),
)
def showdown(deal, ask):
    first, again, second, once_more = deal
    if ask("first", "spin", ["spin", "stay"], sees=first) == "spin":
        first = 0 if first + again > 1 else first + again  # a bust is beaten by any spin
    if ask("second", "spin", ["spin", "stay"], sees=second - first) == "spin":
        second = -1 if second + once_more > 1 else second + once_more
    return first > second, first <= second
