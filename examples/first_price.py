"""A first-price auction: the highest sealed bid wins, and is paid. Values are uniform."""

import jax.numpy as jnp

from evo import Between, Known, Uniform, game


def solution(bidders, aversion, reserve):
    """Below the reserve price any losing bid will do."""
    rivals = (bidders - 1) / (1 - aversion)

    def bid(value):
        if value <= reserve:
            return 0.0
        return (rivals * value + reserve * (reserve / value) ** rivals) / (rivals + 1)

    return Known(bid, unique=not reserve)


@game(
    seats=lambda bidders: [f"bidder{n + 1}" for n in range(bidders)],
    deal=lambda bidders: [Uniform()] * bidders,
    symmetric=True,
    known=solution,
    limits={"bidders": (2, 5), "aversion": (0, 0.9), "reserve": (0, 0.9)},
)
def first_price(deal, ask, *, bidders: int = 2, aversion: float = 0.0, reserve: float = 0.0):
    """The highest bid wins, and is paid. A gain x is worth x^(1 − aversion) to a bidder."""
    bids = [ask(f"bidder{n}", "bid", Between(0, 1), sees=value) for n, value in enumerate(deal, 1)]
    highest = jnp.array([reserve, *bids]).max()
    wins = [bid == highest for bid in bids]
    gains = [value - bid for value, bid in zip(deal, bids, strict=True)]
    worth = [jnp.where(gain > 0, abs(gain) ** (1 - aversion), gain) for gain in gains]
    return [won * own / jnp.maximum(sum(wins), 1) for won, own in zip(wins, worth, strict=True)]
