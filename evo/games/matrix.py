"""A payoff table as a game in normal form: two seats that see nothing and choose at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from evo.rules.graph import Graph, Layer
from evo.rules.protocol import Deals, Decision, Game, Seat
from evo.rules.units import Units
from strategies.arrays import Array, fresh, namespace
from strategies.domain import BINS, Domain

_MOST_UNFOLDED = 2**12


@dataclass(frozen=True, eq=False)
class Matrix:
    """`Play` with one empty deal. Each seat's table has its own actions down the rows."""

    tables: tuple[Array, Array]
    offsets: tuple[float, ...]

    @property
    def size(self) -> int:
        return int(max(self.tables[0].shape))

    def work_out(self, deal: Sequence[Array], count: int, dtype: str) -> Deals:
        nothing = np.ones((1, count), dtype)
        return Deals((nothing, nothing), (None, None), nothing)

    def sequence_payoffs(self, outcomes: Array, reaches: Sequence[Array], seat: int) -> Array:
        xp, theirs = namespace(reaches), reaches[1 - seat]
        table = xp.asarray(fresh(self._centred[seat]))
        return xp.concatenate([0 * theirs[:1], table @ theirs[1:]])

    def arrivals(self, reaches: Sequence[Array], seat: int) -> Array:
        return 1.0

    @cached_property
    def _centred(self) -> list[Array]:
        return [
            table - x if x else table for table, x in zip(self.tables, self.offsets, strict=True)
        ]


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
    cells = np.reshape(payoffs, (2, -1))
    units = Units.of(cells, symmetric=symmetric)
    play, sums = Matrix((payoffs[0], payoffs[1].T), units.offsets), payoffs[0] + payoffs[1]
    spread = max(float(np.ptp(table)) for table in payoffs)
    constant = units.is_constant(sums.min(), sums.max(), np.abs(cells).max())
    return Game(
        name,
        seats,
        (),
        play,
        payoff_range=spread or 1.0,
        constant_sum=float(sums[0, 0]) if constant else None,
        units=units,
        symmetric=symmetric,
        listed=(play.work_out((), 1, "float64"), np.ones(1)),
        unfold=cache(
            lambda: _graph(payoffs, units.offsets) if payoffs[0].size <= _MOST_UNFOLDED else None
        ),
    )


def _graph(payoffs: tuple[Array, Array], offsets: tuple[float, ...]) -> Graph:
    """The row chooses, and then the column, who does not see what."""
    height, width = payoffs[0].shape
    rows, ends = 1 + np.arange(height), 1 + height + np.arange(height * width)
    layers = (
        Layer(0, np.zeros(height, int), rows, np.arange(height)),
        Layer(1, rows.repeat(width), ends, np.tile(np.arange(width), height)),
    )
    centred = np.reshape(payoffs, (2, -1)) - np.array(offsets)[:, None]
    return Graph(int(ends[-1]) + 1, np.ones(1), layers, ends, centred, BINS, 0.0)
