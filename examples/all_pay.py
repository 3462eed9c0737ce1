"""An all-pay auction: the higher bid wins the prize, and both bids are paid."""

from evo import Between, Known, Uniform, game


@game(
    seats=["first", "second"],
    deal=lambda private: [Uniform(), Uniform()] * private,
    symmetric=True,
    known=lambda private: Known((lambda value: value**2 / 2) if private else ("0..1", "0..1")),
)
def all_pay(deal, ask, *, private: bool = True):
    """Each has a private value for the prize, or else both know that it is worth 1."""
    values = deal if private else (None, None)
    mine = ask("first", "bid", Between(0, 1), sees=values[0])
    yours = ask("second", "bid", Between(0, 1), sees=values[1])
    prizes = values if private else (1, 1)
    share = 1 if mine > yours else 0 if mine < yours else 1 / 2
    return share * prizes[0] - mine, (1 - share) * prizes[1] - yours
