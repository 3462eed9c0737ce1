"""Cover's puzzle: of two different numbers you are shown one. Is the other one higher?"""

from fractions import Fraction
from itertools import combinations

from evo import Die, Known, game


def solution(numbers):
    wins = Fraction(1, 2) + Fraction(1, 2 * (numbers - 1))
    return Known(values=(1 - wins, wins))


@game(seats=["picker", "guesser"], deal=[Die(2)], known=solution, limits={"numbers": (3, 64)})
def larger_number(deal, ask, *, numbers: int = 10):
    low, high = ask("picker", "pick", combinations(range(1, numbers + 1), 2))
    shows_low = deal[0] == 1
    guess = ask("guesser", "guess", ["higher", "lower"], sees=low if shows_low else high)
    right = shows_low == (guess == "higher")
    return not right, right
