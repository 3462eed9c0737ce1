"""Shut the Box, for one player. The value is the chance of shutting every tile.

evo run examples/states/shut_the_box.py --out runs/box
evo evaluate examples/states/shut_the_box.py runs/box --state "{1, 2, 3, 6}"
"""

from functools import cache
from itertools import combinations

from evo import Die, Next, game


@cache
def ways_to_shut(tiles, total):
    sets = (chosen for size in range(1, 5) for chosen in combinations(sorted(tiles), size))
    return [chosen for chosen in sets if sum(chosen) == total]


@game(seats=["player"], start=frozenset(range(1, 10)))
def shut_the_box(deal, ask, tiles, *, one_die: bool = True):
    """Roll, and shut tiles that add up to the dice. One die is allowed once 7, 8 and 9 are shut."""
    dice = ask("player", "dice", [2, 1]) if one_die and max(tiles) < 7 else 2
    total = sum(deal(Die(6)) for _ in range(dice))
    if not (ways := ways_to_shut(tiles, total)):
        return 0
    tiles -= set(ask("player", "shut", ways, sees=total))
    return Next(tiles) if tiles else 1
