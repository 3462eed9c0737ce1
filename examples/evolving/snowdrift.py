"""The continuous snowdrift game (Doebeli, Hauert and Killingback, 2004), in which a trait splits.

evo evolve examples/evolving/snowdrift.py --individuals 10000 --init 0.1 --report snowdrift.html
"""

from evo import Between, game


@game(seats=["a", "b"], symmetric=True)
def snowdrift(deal, ask, *, b2: float = -1.4, b1: float = 6.0, c2: float = -1.6, c1: float = 4.56):
    """Each invests from 0 to 1 and pays for it. Both benefit from the sum."""
    amounts = [ask(seat, "invest", Between(0, 1)) for seat in ("a", "b")]
    benefit = b2 * sum(amounts) ** 2 + b1 * sum(amounts)
    return [benefit - c2 * x * x - c1 * x for x in amounts]
