"""Where payoffs come from: integrals, a list of deals, or fresh deals at every call.

Each is a pytree with the same `assess`, and is all that a learner knows of the payoffs.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, replace
from typing import ClassVar, TypeAlias, TypeVar

import jax
import numpy as np

from evo.payoffs import tallies
from evo.payoffs.bits import Draw
from evo.payoffs.compiling import power_of_two, sum_deals, sum_over
from evo.payoffs.dealing import draw_deals, fuses
from evo.rules.protocol import Assessment, Deals, Game, Profile
from strategies.arrays import Array
from strategies.curve import Curve
from strategies.domain import BINS
from strategies.pytree import Static, pytree

T = TypeVar("T")

_BLOCK_NUMBERS = 2**16
"""Deals are played in blocks that hold about this many numbers, to stay within the cache."""


@pytree
class Integrals:
    """A game's closed form."""

    game: Static[Game]
    noisy: ClassVar[bool] = False

    def assess(self, profile: Profile, seat: int, draw: Draw | None = None) -> Assessment:
        assert self.game.closed_form is not None
        return self.game.closed_form(profile, seat)

    @property
    def cost(self) -> float:
        """Roughly the nanoseconds that assessing every role takes. Sets default step counts."""
        seats = self.game.seats
        return 1e4 + 30.0 * len(seats) * sum(role.layout.cells().size for role in self.game.roles)


@pytree
class OnDeals:
    """Payoffs as a mean over deals."""

    game: Static[Game]
    _: KW_ONLY
    bins: Static[int] = BINS
    """How finely action values over a continuous card are tallied."""
    imperfect_recall: Static[bool] = False
    """Weigh action values by the seat's own earlier play, as one must if it forgets its cards."""

    def mean(self, total: Callable[[Deals, Array], T], draw: Draw | None) -> T:
        """The sum over all deals of `total(dealt, weights)`, with weights that add up to one."""
        raise NotImplementedError

    def assess(self, profile: Profile, seat: int, draw: Draw | None = None) -> Assessment:
        me = self.game.seats[seat]
        edges = me.layout.cells(self.bins)

        def total(dealt: Deals, weights: Array) -> list[Array]:
            value, *by_node = self._findings(profile, seat, dealt)
            cells = tallies.cells(me, seat, dealt, edges)
            by_cell = (tallies.by_cell(x * weights, cells, edges) for x in by_node)
            return [sum_deals(value * weights), *by_cell]

        value, *sums = self.mean(total, draw)
        widths = np.diff(edges)[..., None]
        per_card = np.divide(1, widths, out=np.zeros_like(widths), where=widths > 0)
        return Assessment(value, *(Curve.steps(edges, total * per_card) for total in sums))

    def _findings(self, profile: Profile, seat: int, dealt: Deals) -> tallies.Findings:
        return tallies.findings(
            self.game, profile, seat, dealt, imperfect_recall=self.imperfect_recall
        )


@pytree
class Listed(OnDeals):
    """The same weighted deals at every call: exact, if they are all the deals there are."""

    dealt: Deals
    weights: Array
    noisy: ClassVar[bool] = False

    def mean(self, total: Callable[[Deals, Array], T], draw: Draw | None) -> T:
        return total(self.dealt, self.weights)

    @property
    def cost(self) -> float:
        return 2e4 + 8.0 * len(self.weights) * self.game.play.size * len(self.game.roles)


@pytree
class Drawn(OnDeals):
    """At least `deals` fresh deals for each `Draw`: random ones, or Sobol points if `quasi`."""

    deals: Static[int]
    _: KW_ONLY
    quasi: Static[bool] = False
    bins: Static[int] = 4 * BINS
    noisy: ClassVar[bool] = True

    def mean(
        self,
        total: Callable[[Deals, Array], T],
        draw: Draw | None,
        most: int = 2**30,
        stored: bool = True,
    ) -> T:
        assert draw is not None
        block = power_of_two(min(self.deals, max(most, 1), _BLOCK_NUMBERS / self.game.play.size))
        blocks = -(-self.deals // block)

        def one(index: Array) -> T:
            first = (draw.index * blocks + index) * block
            dealt = draw_deals(self.game, draw.key, first, block, quasi=self.quasi, stored=stored)
            sums = total(dealt, np.float32(1))
            return jax.tree.map(lambda x: x.astype("float64") / (blocks * block), sums)  # type: ignore[no-any-return]

        return sum_over(one, blocks)

    def slopes(self, profile: Profile, seat: int, draw: Draw, window: Array) -> Array:
        """(D, K − 1): the seat's counterfactual gain per unit that each inner edge moves up."""

        def total(dealt: Deals, weights: Array) -> Array:
            actions = self._findings(profile, seat, dealt).actions
            return tallies.by_boundary(
                self.game.seats[seat], seat, dealt, actions, profile[seat], window
            )

        return self.mean(total, draw, stored=not fuses(self.game, profile))

    @property
    def cost(self) -> float:
        return 2e4 + 3.0 * self.deals * self.game.play.size * len(self.game.roles)

    def times(self, factor: int) -> Drawn:
        return replace(self, deals=self.deals * factor)


Payoffs: TypeAlias = Integrals | Listed | Drawn


def exact(game: Game, *, imperfect_recall: bool = False) -> Integrals | Listed | None:
    """The game's exact payoffs, if it has them."""
    if game.closed_form is not None:
        return Integrals(game)
    if game.listed is None:
        return None
    return Listed(
        game=game, dealt=game.listed[0], weights=game.listed[1], imperfect_recall=imperfect_recall
    )
