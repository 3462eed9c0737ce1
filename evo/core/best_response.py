"""Best responses over all strategies, from action values. Runs on the host."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from evo.core.crossings import crossings
from evo.core.game import Assessment, Profile, Seat
from evo.strategies import shapes
from evo.strategies.arrays import Array
from evo.strategies.curve import Curve, join
from evo.strategies.state_tables import StateTable

ActionValues = Callable[[Profile, int], Curve]

NOTHING = 1e-14
"""A gain below this fraction of the size of the payoffs is taken for rounding error."""


@dataclass(frozen=True)
class BestResponse:
    """One seat's best response and its gain, with error bars if they are estimates."""

    value: float
    """The payoff of the seat's current strategy, less its offset."""
    assessment: Assessment | None
    """That strategy's counterfactual values, or None for an automaton or in a game with a state."""
    response: Curve
    gain: float
    value_stderr: float | None = None
    gain_interval: tuple[float, float] | None = None
    rarest: float = 0.0
    """Events with a smaller probability than this may be missing from the sample."""
    also_missed: str | None = None
    """What else the search could have missed, in words."""
    unbounded: str | None = None
    """Why the gain may be higher than the interval says, by any amount."""
    by_state: StateTable | None = None
    """In a game whose states are listed: the current strategy, with its values in every state."""
    reply_by_state: StateTable | None = None
    """Likewise for the `response`."""

    @property
    def ends(self) -> tuple[float, float]:
        return self.gain_interval or (self.gain, self.gain)


def best_response(action_values: ActionValues, profile: Profile, seat: int, me: Seat) -> Curve:
    """Returns the seat's best response to `profile`, by backward induction on its decisions.

    A decision that can recur has no place in that order. In that case all decisions are improved at
    once, until none can be (policy iteration).
    """
    response = profile[seat]
    for chosen in me.sweeps:
        values = action_values(swapped(profile, seat, response), seat)
        response, before = greedy(values, me, chosen, response), response
        if not me.recalls:
            best = response.score(values)
            if (best - before.score(values) <= NOTHING * np.abs(values.total()).sum()).all():
                break
    return response


def for_each_seat(
    profile: Profile, respond: Callable[[Profile, int], BestResponse], *, symmetric: bool
) -> tuple[BestResponse, ...]:
    """Returns each seat's response, computed once if the game and the profile are `symmetric`."""
    if symmetric and all(strategy is profile[0] for strategy in profile):
        return (respond(profile, 0),) * len(profile)
    return tuple(respond(profile, seat) for seat in range(len(profile)))


def swapped(profile: Sequence[Any], seat: int, strategy: Any) -> tuple[Any, ...]:
    return (*profile[:seat], strategy, *profile[seat + 1 :])


def greedy(values: Curve, me: Seat, chosen: Array, strategy: Curve) -> Curve:
    """Returns `strategy` with the best action on every card at the `chosen` (D,) decisions."""
    layout = me.layout
    if layout.whole.all():
        cells = layout.cells()
        best = np.eye(me.actions)[best_actions(layout.without_padding(values.means(cells)))]
        return Curve.table(layout, np.where(chosen[:, None, None], best, strategy.by_cell(cells)))
    return join(
        [
            _greedy_row(values.row(d), len(domain.actions), me.actions)
            if chosen[d]
            else strategy.row(d)
            for d, domain in enumerate(layout.domains)
        ]
    )


def best_actions(by_action: Array) -> Array:
    """Returns the index (..., C) of the best action on each card, from values (..., C, A).

    A card on which all actions tie copies its neighbour, so that a threshold stays a threshold.
    """
    matters = np.ptp(by_action, axis=-1) > NOTHING * np.abs(by_action).max(axis=-1)
    return np.take_along_axis(by_action.argmax(axis=-1), shapes.nearest(matters), axis=-1)


def _greedy_row(values: Curve, actions: int, width: int) -> Curve:
    """Returns one decision's greedy strategy among its first `actions`, padded to `width`."""
    edges, terms = np.asarray(values.edges[0]), np.asarray(values.terms[0, :, :actions])
    edges = np.unique(np.append(edges, crossings(edges, terms) if terms.shape[-1] > 1 else []))
    by_action = np.asarray(values.at((edges[None, 1:] + edges[None, :-1]) / 2))[0, :, :actions]
    return shapes.merged(Curve.steps(edges[None], np.eye(width)[None, best_actions(by_action)]))
