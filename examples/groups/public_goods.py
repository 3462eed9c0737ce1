"""Public goods: the pot is multiplied and shared by all, whether or not they gave to it."""

from evo import game


def seats(players):
    return [f"player {n + 1}" for n in range(players)]


@game(seats=seats, symmetric=True, limits={"players": (2, 1000)})
def public_goods(deal, ask, *, players: int = 20, multiplier: float = 3.0):
    gifts = [ask(seat, "gift", ["give", "keep"]) == "give" for seat in seats(players)]
    share = multiplier * sum(gifts) / players
    return [share - gift for gift in gifts]
