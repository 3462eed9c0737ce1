"""All the equilibria of a payoff table, as users see them."""

from fractions import Fraction
from functools import lru_cache

import numpy as np

from evo import results
from evo.algebra.rationals import rational
from evo.rules.matrix import Matrix
from evo.rules.protocol import Game
from evo.solvers.enumeration import every_equilibrium, has_several
from evo.strategies.arrays import Array
from evo.strategies.errors import InputError
from evo.strategies.text import mixture_text

_LONGEST_FRACTION = 10**12


@lru_cache(maxsize=2)
def equilibria(game: Game) -> tuple[results.Equilibrium, ...]:
    """The extreme ones. Raises `InputError` unless the game is a small table for two."""
    if not isinstance(game.play, Matrix) or len(game.seats) != 2:
        raise InputError(
            f"--all lists the equilibria of a payoff table for two, and {game.name} is none: "
            "leave it out, or export a .nfg and run that"
        )
    found = every_equilibrium(game.play.table.payoffs)
    payoffs = np.vectorize(rational, [object])(game.play.table.payoffs)

    def seat(index: int, rows: Array, columns: Array) -> results.Seat:
        me, own = game.seats[index], (rows, columns)[index]
        value = rows[rows > 0] @ payoffs[index][rows > 0][:, columns > 0] @ columns[columns > 0]
        shown = own if all(map(_is_short, own)) else own.astype(float)
        return results.Seat(
            name=me.name,
            strategy=mixture_text(shown.tolist(), me.layout.domains[0]),
            value=float(value),
            thresholds=(None,),
            probabilities=tuple(map(float, own)),
            exact_value=str(value) if _is_short(value) else None,
        )

    return tuple(results.Equilibrium(seats=(seat(0, *x), seat(1, *x))) for x in found)


def other_equilibria(game: Game) -> bool | None:
    """Whether a general-sum table has more than one, if that is quick to tell."""
    if not isinstance(game.play, Matrix) or game.duel:
        return None
    return has_several(game.play.table.payoffs)


def _is_short(number: Fraction) -> bool:
    return number.denominator <= _LONGEST_FRACTION
