"""A first-price auction between a weak bidder and a strong one."""

from math import sqrt

from evo import Between, Known, Uniform, game


def solution(top):
    """Griesmer, Levitan and Shubik (1967)."""
    bend = 1 - 1 / top**2
    return Known([lambda v, k=k: v / (1 + sqrt(1 - k * v * v)) for k in (bend, -bend)])


@game(
    seats=["weak", "strong"],
    deal=lambda top: [Uniform(0, 1), Uniform(0, top)],
    known=solution,
    limits={"top": (1, 10)},
)
def unequal_auction(deal, ask, *, top: float = 2.0):
    values = deal
    weak = ask("weak", "bid", Between(0, 1), sees=values[0])
    strong = ask("strong", "bid", Between(0, top), sees=values[1])
    return (values[0] - weak, 0) if weak > strong else (0, values[1] - strong)
