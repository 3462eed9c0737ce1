"""A game's known answer, which learned strategies are compared with."""

from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Known:
    """An equilibrium found without the learners: by algebra, or in a book.

    Give the strategies, the values, or both:

        Known(values=(Fraction(-1, 18), Fraction(1, 18)), unique=False)
        Known(strategies=("threshold:1/2",), values=(0.75,))

    Attributes:
        strategies: One strategy text per seat, with a seat's decisions joined by `;`.
        values: Each seat's expected payoff at the equilibrium.
        unique: False if the game has other equilibria. A result is then judged by its values
            and exploitability, not by its distance from `strategies`.
    """

    strategies: tuple[str, ...] = ()
    values: tuple[Fraction | float, ...] = ()
    unique: bool = True
