"""A subtraction game. The answer is to leave a multiple of 4, wherever that is possible.

evo run examples/states/nim.py --out runs/nim
evo evaluate examples/states/nim.py runs/nim --state "(1, 14)"
"""

from evo import Next, game

SEATS = ["first", "second"]


@game(seats=SEATS, start=lambda counters: (0, counters))
def nim(deal, ask, state, *, counters: int = 21, most: int = 3):
    """Take one to three counters in turn. Whoever takes the last one wins."""
    turn, left = state
    left -= ask(SEATS[turn], "take", range(1, min(most, left) + 1))
    if left == 0:
        return (1, -1) if turn == 0 else (-1, 1)
    return Next((1 - turn, left))
