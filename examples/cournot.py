"""Cournot's market: firms choose what to produce, at no cost, and the price is 1 less the total."""

from evo import Between, Known, game


@game(
    seats=lambda firms: [f"firm{n + 1}" for n in range(firms)],
    symmetric=True,
    known=lambda firms: Known([f"1/{firms + 1}"] * firms, [1 / (firms + 1) ** 2] * firms),
    limits={"firms": (1, 10)},
)
def cournot(deal, ask, *, firms: int = 2):
    amounts = [ask(f"firm{n + 1}", "produce", Between(0, 1)) for n in range(firms)]
    return [amount * (1 - sum(amounts)) for amount in amounts]
