"""The volunteer's dilemma: all gain 1 if anyone volunteers, and each volunteer pays a cost."""

from evo import Known, game


def seats(players):
    return [f"player {n + 1}" for n in range(players)]


def known(players, cost):
    waits = cost ** (1 / (players - 1))
    strategy = f"choose:volunteer@{1 - waits},wait@{waits}"
    return Known([strategy] * players, values=[1 - cost] * players, unique=False)


@game(seats=seats, symmetric=True, known=known, limits={"players": (2, 1000), "cost": (0, 1)})
def volunteer(deal, ask, *, players: int = 50, cost: float = 0.2):
    acts = [ask(seat, "act", ["volunteer", "wait"]) == "volunteer" for seat in seats(players)]
    gain = any(acts)
    return [gain - cost * acted for acted in acts]
