"""A game's payoffs in compiled code, which is all that a learner sees of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self, TypeAlias

import jax
import numpy as np
from jax.sharding import Mesh

from evo.core.game import Assessment, Game, Profile
from evo.core.host_payoffs import HostPayoffs
from evo.core.kernel import Opponents, columns
from evo.jax_utils.bits import Draw
from evo.jax_utils.compiling import compiled, mesh_for, shared_out
from evo.strategies.arrays import Array, pick
from evo.strategies.curve import Curve
from evo.strategies.parametric import Strategy, count, traced
from evo.strategies.pytree import Static, pytree

Objective: TypeAlias = Callable[[Curve], Array]
"""A function of one seat's strategy, whose gradient that seat should follow."""

_WORTH_SHARING = 2**18
"""The pairings in a table above which it is shared out over the devices."""
_HOST_PAIRINGS, _HOST_NANOSECONDS = 64, 1e8


@pytree
class Payoffs(ABC):
    """A source of expected payoffs, as a pytree. If it samples, a `draw` selects the deals."""

    game: Static[Game]
    noisy: ClassVar[bool] = False
    finest: ClassVar[float] = 0.0015
    """If noisy, the least change of a parameter that a step's deals can rank. Under a smaller one
    so few deals change that the candidate which usually wins is chosen, and not the best."""
    quasi = False
    """Whether its deals are Sobol points, which are far less noisy than random ones."""

    @abstractmethod
    def value(self, profile: Sequence[Strategy], draw: Draw | None = None) -> Array:
        """Returns (seats,): every seat's expected payoff, differentiable in every strategy."""

    @abstractmethod
    def table(
        self,
        seat: int,
        rows: Strategy,
        opponents: Sequence[Strategy | None],
        draw: Draw | None = None,
    ) -> Array:
        """Returns (P, Q): the expected payoff of each of P `rows` in `seat`, against each column.

        `opponents` has a batch of Q strategies for every other seat, and None for this one.
        """

    @abstractmethod
    def objective(self, profile: Profile, seat: int, draw: Draw | None = None) -> Objective:
        """Returns a function of the seat's strategy whose gradient raises the seat's payoff."""

    @property
    @abstractmethod
    def cost(self) -> float:
        """The approximate nanoseconds to assess every role, which sets default step counts."""

    def scores(self, seat: int, rows: Curve, rivals: Profile, draw: Draw | None) -> Array:
        """Returns (P,): the seat's payoff from each of `rows`, against the others in `rivals`."""
        alone = [None if s == seat else pick(x, None) for s, x in enumerate(rivals)]
        return self.table(seat, rows, alone, draw)[:, 0]

    def host_table(
        self, seat: int, rows: Curve, opponents: Opponents, draw: Draw | None = None
    ) -> Array:
        """Returns `table` for batches that are on the host, compiling it where that pays."""
        large = count(rows) * columns(opponents) >= _WORTH_SHARING
        mesh = mesh_for(count(rows) if large else 1)
        return table_compiled(self, seat, rows, opponents, draw, mesh)

    def as_curve(self, strategy: Strategy) -> Curve:
        """Returns a learner's strategy as the kind of curve that is quickest to evaluate here."""
        return traced(strategy)

    def times(self, factor: int) -> Self:
        """Returns these payoffs with `factor` times as many sampled deals, if they sample any."""
        return self

    def cell_for_cell(self, seat: int) -> bool:
        """Whether these payoffs see no more of the seat's strategy than a table over its cells."""
        return bool(np.all(self.game.seats[seat].layout.whole))


class CounterfactualPayoffs(Payoffs):
    """Compiled payoffs that also give the value of each action on each card."""

    @abstractmethod
    def assess(self, profile: Profile, seat: int, draw: Draw | None = None) -> Assessment:
        """Returns the seat's payoff, and the counterfactual value of each action on each card."""

    def scores(self, seat: int, rows: Curve, rivals: Profile, draw: Draw | None) -> Array:
        """Returns `Payoffs.scores`. The action values are computed once, and serve every row."""
        found = self.assess(rivals, seat, draw)
        scores = jax.vmap(lambda row: row.score(found.actions).sum())(rows)
        return scores + (found.value - rivals[seat].score(found.actions).sum())

    def objective(self, profile: Profile, seat: int, draw: Draw | None = None) -> Objective:
        """Returns p ↦ Σ ∫ p·q, for the seat's strategy p and counterfactual values q in `profile`.

        Its gradient is that of `value`, but for the chance that the seat's own earlier play
        leads to each decision. So a decision that is seldom reached is learned as fast as any.
        """
        values = self.assess(profile, seat, draw).actions
        return lambda strategy: strategy.score(values).sum()


class ExactPayoffs(Payoffs, HostPayoffs):
    """Exact payoffs that serve both compiled code and the host."""

    @property
    def cost_of_pairing(self) -> float:
        """The approximate nanoseconds that each cell of a large `table` takes."""
        return self.cost / 1000

    @property
    def most_pairings_uncompiled(self) -> float:
        """The size of table up to which calling `payoff` for each pairing beats `host_table`."""
        return min(_HOST_PAIRINGS, _HOST_NANOSECONDS / self.cost)


@compiled("seat")
def assess_compiled(
    payoffs: CounterfactualPayoffs, profile: Profile, seat: int, draw: Draw | None
) -> Assessment:
    return payoffs.assess(profile, seat, draw)


@compiled("seat", "mesh")
def table_compiled(
    payoffs: Payoffs,
    seat: int,
    rows: Strategy,
    opponents: Sequence[Strategy | None],
    draw: Draw | None,
    mesh: Mesh | None,
) -> Array:
    def table(rows: Strategy, payoffs: Payoffs, *given: Any) -> Array:
        return payoffs.table(seat, rows, *given)

    return shared_out(mesh, table, rows, payoffs, opponents, draw)
