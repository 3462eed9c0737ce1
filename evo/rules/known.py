"""A game's known answer, which learned strategies are compared with."""

from dataclasses import dataclass
from fractions import Fraction
from numbers import Real

from strategies.errors import InputError, quoted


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

    def __post_init__(self) -> None:
        for name, kind, example in (
            ("strategies", str, '("threshold:0.5", "threshold:0.6")'),
            ("values", Real, "(0.25, 0.75)"),
        ):
            given = getattr(self, name)
            if not isinstance(given, tuple | list) or not all(isinstance(x, kind) for x in given):
                raise InputError(
                    f"Known has {name}={quoted(given)}: give one for each seat, as in {example}"
                )
