"""A game's payoffs on the host, which is all that a certificate sees of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from evo.core.best_response import NOTHING, BestResponse, best_response, greedy, swapped
from evo.core.game import Assessment, Game, Profile
from evo.core.kernel import Opponents
from evo.strategies import shapes
from evo.strategies.arrays import Array
from evo.strategies.curve import Curve
from evo.strategies.pytree import Static

_MOST_CLIMBS = 24


@dataclass(frozen=True)
class HostPayoffs(ABC):
    """Expected payoffs and best responses, in NumPy. They are the same at every call."""

    game: Static[Game]
    kind: ClassVar[str] = "exact"
    """The kind of certificate that these payoffs support: "exact" or "estimated"."""

    @abstractmethod
    def payoff(self, profile: Profile, seat: int) -> float:
        """Returns the seat's expected payoff, less its offset."""

    @abstractmethod
    def best_response(self, profile: Profile, seat: int) -> BestResponse:
        """Returns the seat's best response among all strategies, and its gain."""

    def gain(self, profile: Profile, seat: int) -> float:
        """Returns what the seat's best response gains, which may be quicker than finding it."""
        return self.best_response(profile, seat).gain

    def round_robin(
        self, seat: int, rows: Curve, opponents: Opponents, advance: Callable[[float], None]
    ) -> Array | None:
        """Returns the payoffs (P, Q) of P `rows` against Q `opponents`, or None unless there is a
        quicker way than the usual ones. It calls `advance` with each share of the work done."""
        return None


class HostCounterfactuals(HostPayoffs):
    """Host payoffs with counterfactual values, from which a best response follows."""

    @abstractmethod
    def assess(self, profile: Profile, seat: int) -> Assessment:
        """Returns the seat's payoff, and the counterfactual value of each action on each card."""

    def payoff(self, profile: Profile, seat: int) -> float:
        return float(self.assess(profile, seat).value)

    def action_values(self, profile: Profile, seat: int) -> Curve:
        """Returns the counterfactual value of each of the seat's actions on each card."""
        return self.assess(profile, seat).actions

    def arrivals(self, profile: Profile, seat: int) -> Curve:
        """Returns the seat's counterfactual reach probability, as a density over its cards."""
        return self.assess(profile, seat).arrivals

    def best_response(self, profile: Profile, seat: int) -> BestResponse:
        now, me = self.assess(profile, seat), self.game.seats[seat]
        if not me.recalls and getattr(self, "imperfect_recall", False):
            response = self._climbed(profile, seat)
        else:
            response = best_response(self.action_values, profile, seat, me)
        gain = self.payoff(swapped(profile, seat, response), seat) - now.value
        is_real = gain > self.game.units.rounding(seat)
        return BestResponse(float(now.value), now, response, float(gain) if is_real else 0.0)

    def gain(self, profile: Profile, seat: int) -> float:
        if (me := self.game.seats[seat]).longest > 1:
            return super().gain(profile, seat)
        values = self.action_values(profile, seat)
        if values.terms.shape[-1] == 1:  # level on each piece, so the best is there to read off
            best = np.where(me.layout.legal, values.heights, -np.inf).max(axis=-1) * values.widths
        else:
            best = greedy(values, me, me.sweeps[0], profile[seat]).score(values)
        return max(0.0, float(best.sum() - profile[seat].score(values).sum()))

    def _climbed(self, profile: Profile, seat: int) -> Curve:
        """Returns a locally best response for a seat that cannot tell two of its turns apart.

        Such a seat may do best to mix, so it moves toward its greedy strategy only as far as that
        pays (Frank and Wolfe, 1956).
        """
        me, best = self.game.seats[seat], self.payoff(profile, seat)
        for _ in range(_MOST_CLIMBS):
            target = greedy(self.action_values(profile, seat), me, me.sweeps[0], profile[seat])
            for step in 4.0 ** -np.arange(10):
                mixed = shapes.mix([profile[seat], target], [1 - step, step])
                value = self.payoff(tried := swapped(profile, seat, mixed), seat)
                if value > best + NOTHING * self.game.units.sizes[seat]:
                    profile, best = tried, value
                    break
            else:
                break
        return profile[seat]
