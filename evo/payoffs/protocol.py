"""What a source of payoffs offers. It is all that a learner, or a certificate, knows of a game."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Self, TypeAlias

import numpy as np

from evo.payoffs.best_response import BestResponse, best_response, swapped
from evo.payoffs.bits import Draw
from evo.rules.protocol import Assessment, Game, Profile
from strategies.arrays import Array
from strategies.curve import Curve
from strategies.parametric import Strategy, traced
from strategies.pytree import Static, pytree

Objective: TypeAlias = Callable[[Curve], Array]
"""A function of one seat's strategy, whose gradient that seat should follow."""


@pytree
class Payoffs:
    """A pytree, so that compiled code can take it. A `draw` says which deals a noisy one plays."""

    game: Static[Game]
    kind: ClassVar[str] = "exact"
    """What a certificate that rests on it may be called."""
    noisy: ClassVar[bool] = False
    quasi = False
    """Whether its deals are Sobol points, which are far less noisy than random ones."""

    def value(self, profile: Sequence[Strategy], draw: Draw | None = None) -> Array:
        """(seats,): every seat's expected payoff, differentiable in every strategy."""
        raise NotImplementedError

    def table(
        self,
        seat: int,
        rows: Strategy,
        opponents: Sequence[Strategy | None],
        draw: Draw | None = None,
    ) -> Array:
        """(P, Q): the expected payoff of a batch of P `rows` in `seat`, against each column.

        `opponents` has a batch of Q strategies for every other seat, and None for this one.
        """
        raise NotImplementedError

    def assess(self, profile: Profile, seat: int, draw: Draw | None = None) -> Assessment:
        """The seat's value, and the counterfactual value of each action on each card."""
        raise NotImplementedError

    def best_response(self, profile: Profile, seat: int) -> BestResponse:
        """The seat's best among all strategies, and what it gains. Runs on the host."""
        now = self.assess(profile, seat)
        response = best_response(self.assess, profile, seat, self.game.seats[seat])
        gain = self.assess(swapped(profile, seat, response), seat).value - now.value
        return BestResponse(now, response, max(0.0, float(gain)))

    def objective(self, profile: Profile, seat: int, draw: Draw | None = None) -> Objective:
        """Σ ∫ p·q, for the seat's strategy p and its counterfactual action values q in `profile`.

        Its gradient is that of `value`, but for the chance that the seat's own earlier play
        leads to each decision. So a decision that is seldom reached is learned as fast as any.
        """
        values = self.assess(profile, seat, draw).actions
        return lambda strategy: strategy.score(values).sum()

    def as_curve(self, strategy: Strategy) -> Curve:
        """A learner's strategy, in the form that is quickest to play here."""
        return traced(strategy)

    def times(self, factor: int) -> Self:
        """The same on `factor` times as many deals, if it draws any."""
        return self

    def cell_for_cell(self, seat: int) -> bool:
        """Whether a table over the seat's cells can do all that any strategy can here."""
        return bool(np.all(self.game.seats[seat].layout.whole))

    @property
    def cost(self) -> float:
        """Roughly the nanoseconds that assessing every role takes. Sets default step counts."""
        raise NotImplementedError
