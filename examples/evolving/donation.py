"""The donation game. On a graph, cooperation is favoured if the benefit exceeds about the degree.

evo invade examples/evolving/donation.py defect cooperate --graph ring:30:2 --process death-birth
"""

from evo import game


@game(seats=["a", "b"], symmetric=True)
def donation(deal, ask, *, benefit: float = 5.0):
    """A cooperator pays 1, and the other gets the benefit."""
    a, b = (ask(seat, "act", ["cooperate", "defect"]) == "cooperate" for seat in ("a", "b"))
    return benefit * b - a, benefit * a - b
