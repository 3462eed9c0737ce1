"""Find the decisions that play never reaches, but that hold an equilibrium up all the same."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from evo.payoffs import sources
from evo.payoffs.best_response import BestResponse, swapped
from evo.payoffs.certificate import Certificate
from evo.payoffs.protocol import Payoffs
from evo.rules.protocol import Game, Inexact, Profile
from strategies import shapes, words
from strategies.curve import Curve, common_edges, join

_MOST_RESPONSES = 48
_TEMPTING = 1e-6


def threats(
    game: Game, profile: Profile, certificate: Certificate, rare: float
) -> dict[tuple[int, int], str]:
    """By seat and decision, what another seat does because of it, as in "buyer leaves".

    A decision is a threat if some other seat would change its play, were another action sure there.
    It is "" if it may be one, but the game is too large or too inexact to try.
    """
    payoffs = sources.on_host(game) if certificate.kind == "exact" else None
    idle = [
        (seat, int(d))
        for seat, found in enumerate(certificate.seats[: len(game.roles)])
        for d in np.flatnonzero(
            (found.assessment.visits.total()[:, 0] < rare)
            & (found.assessment.reach.total()[:, 0] >= rare)
        )
    ]
    tries = sum(len(game.seats[seat].decisions[d].domain.actions) for seat, d in idle)
    if payoffs is not None and tries * (len(profile) - 1) <= _MOST_RESPONSES:
        with suppress(Inexact):
            found = {at: next(_deterred(payoffs, profile, certificate, *at), None) for at in idle}
            return {at: words for at, words in found.items() if words is not None}
    return dict.fromkeys(idle, "")


def _deterred(
    payoffs: Payoffs, profile: Profile, certificate: Certificate, seat: int, decision: int
) -> Iterator[str]:
    game, layout = payoffs.game, payoffs.game.seats[seat].layout
    rows = [profile[seat].row(d) for d in range(len(layout.domains))]
    for action in range(len(layout.domains[decision].actions)):
        sure = shapes.constant(layout, np.eye(layout.legal.shape[-1])[action] + 1e-300).row(
            decision
        )
        changed = swapped(profile, seat, join(swapped(rows, decision, sure)))
        for other, me in enumerate(game.seats):
            if other != seat:
                best = payoffs.best_response(changed, other)
                if best.gain > certificate.seats[other].gain + _TEMPTING * game.payoff_range:
                    d, dropped = _given_up(profile[other], best)
                    yield f"{me.name} {words.verb(me.decisions[d].domain.actions[dropped])}"


def _given_up(strategy: Curve, best: BestResponse) -> tuple[int, int]:
    """The decision and the action that the best response takes least often beside the strategy."""
    visits = best.assessment.visits
    edges = common_edges([strategy, best.response, visits])
    fewer = ((strategy.means(edges) - best.response.means(edges)) * visits.areas(edges)).sum(axis=1)
    decision, action = np.unravel_index(fewer.argmax(), fewer.shape)
    return int(decision), int(action)
