"""The weak prisoner's dilemma, in which cooperators survive on a lattice (Nowak and May, 1992)."""

from evo import game


@game(seats=["a", "b"], symmetric=True)
def spatial_dilemma(deal, ask, *, temptation: float = 1.9):
    """Against a cooperator, cooperating pays 1 and defecting the temptation. All else pays 0."""
    a, b = (ask(seat, "act", ["cooperate", "defect"]) == "cooperate" for seat in ("a", "b"))
    return b * (1 if a else temptation), a * (1 if b else temptation)
