"""Guess 2/3 of the mean: those whose guesses are nearest to it share a prize of 1."""

from evo import game


def seats(players):
    return [f"player {n + 1}" for n in range(players)]


@game(seats=seats, symmetric=True, limits={"players": (2, 1000), "highest": (1, 4095)})
def two_thirds(deal, ask, *, players: int = 20, highest: int = 100):
    guesses = [ask(seat, "guess", range(highest + 1)) for seat in seats(players)]
    total = sum(guesses)
    misses = [abs(3 * players * guess - 2 * total) for guess in guesses]  # whole, so ties are exact
    least = min(misses)
    share = 1 / misses.count(least)
    return [share if miss == least else 0 for miss in misses]
