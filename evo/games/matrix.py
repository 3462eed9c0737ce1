"""A payoff table as a game in normal form: two seats that see nothing and choose at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evo.rules.protocol import Deals, Decision, Game, Seat
from strategies.arrays import Array, fresh, namespace
from strategies.domain import Domain


@dataclass(frozen=True, eq=False)
class Matrix:
    """`Play` with one empty deal. Each seat's table has its own actions down the rows."""

    tables: tuple[Array, Array]

    @property
    def size(self) -> int:
        return int(max(self.tables[0].shape))

    def work_out(self, deal: Sequence[Array], count: int, dtype: str) -> Deals:
        nothing = np.ones((1, count), dtype)
        return Deals((nothing, nothing), (None, None), nothing)

    def sequence_payoffs(self, outcomes: Array, reaches: Sequence[Array], seat: int) -> Array:
        xp, theirs = namespace(reaches), reaches[1 - seat]
        table = xp.asarray(fresh(self.tables[seat]))
        return xp.concatenate([0 * theirs[:1], table @ theirs[1:]])

    def arrivals(self, reaches: Sequence[Array], seat: int) -> Array:
        return 1.0


def build(
    name: str,
    actions: tuple[Sequence[str], Sequence[str]],
    payoffs: tuple[Array, Array],
    *,
    symmetric: bool,
) -> Game:
    """The game with these actions and (R, C) payoffs, for `row` and then for `column`."""
    seats = tuple(
        Seat(seat, (Decision("choice", Domain(tuple(names))),), parents=(0,), decided=(0,))
        for seat, names in zip(("row", "column"), actions, strict=True)
    )
    play, sums = Matrix((payoffs[0], payoffs[1].T)), payoffs[0] + payoffs[1]
    spread = max(float(np.ptp(table)) for table in payoffs)
    constant = np.ptp(sums) <= 1e-12 * spread
    return Game(
        name,
        seats,
        (),
        play,
        payoff_range=spread or 1.0,
        constant_sum=float(sums[0, 0]) if constant else None,
        symmetric=symmetric,
        listed=(play.work_out((), 1, "float64"), np.ones(1)),
    )
