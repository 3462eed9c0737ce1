"""How far a profile is from a Nash equilibrium.

Exploitability is the mean over seats of what a best response gains: NashConv ÷ seats.
"""

from dataclasses import dataclass

import numpy as np

from evo.payoffs import bits, checks, sources
from evo.payoffs.best_response import BestResponse, greedy, swapped
from evo.payoffs.estimates import SHIFTS, Estimator, Rough, binned
from evo.payoffs.protocol import Payoffs
from evo.rules.protocol import Game, Inexact, Profile, Seat
from strategies.curve import common_edges

_OBVIOUS = 1e-10


@dataclass(frozen=True)
class Certificate:
    kind: str
    """One of "exact", "estimated", or "restricted" if a seat has imperfect recall."""
    seats: tuple[BestResponse, ...]
    inexact: str | None = None
    """Why it rests on estimates, unless they were asked for."""

    @property
    def exploitability(self) -> float:
        return float(np.mean([seat.gain for seat in self.seats]))

    @property
    def interval(self) -> tuple[float, float] | None:
        ends = [seat.gain_interval for seat in self.seats if seat.gain_interval is not None]
        return tuple(np.mean(ends, axis=0).tolist()) if ends else None

    @property
    def bound(self) -> float:
        """The figure that convergence is judged by."""
        return self.exploitability if self.interval is None else self.interval[1]


def certify(game: Game, profile: Profile, seed: int = 0, games: int | None = None) -> Certificate:
    """Every seat's best response: on `games` random deals if given, else as exactly as can be."""
    reason = None
    if not games:
        try:
            return certify_exactly(game, profile)
        except Inexact as error:
            reason = str(error)
    forgets = checks.has_imperfect_recall(game)
    keys = bits.keys(seed, bits.Purpose.CERTIFICATE, count=2 * SHIFTS)
    payoffs = Estimator.of(game, keys, imperfect_recall=forgets, games=games)
    return Certificate(
        "restricted" if forgets else payoffs.kind, _responses(payoffs, profile), reason
    )


def certify_exactly(game: Game, profile: Profile) -> Certificate:
    """Raises `Inexact` if the game, or the profile, has no exact payoffs."""
    if (plain := sources.on_host(game)) is None:
        raise Inexact(game.inexact)
    found = _responses(plain, profile)
    each = enumerate(zip(checks.forgetful(game), found, strict=True))
    if all(
        not forgets or _is_obvious(plain, swapped(profile, seat, best.response), seat)
        for seat, (forgets, best) in each
    ):
        return Certificate("exact", found)
    weighted = sources.on_host(game, imperfect_recall=True)
    assert weighted is not None
    return Certificate("restricted", _responses(weighted, profile))


def rough_payoffs(game: Game, seed: int) -> Payoffs:
    """For the host: a learner's exact payoffs if it has any, else the binned game's."""
    forgets = checks.has_imperfect_recall(game)
    return sources.exact(game, imperfect_recall=forgets) or Rough(game, binned(game, seed, forgets))


def rough_certificate(game: Game, profile: Profile, seed: int) -> Certificate:
    """By `rough_payoffs`. It has no error bars."""
    payoffs = rough_payoffs(game, seed)
    return Certificate(payoffs.kind, _responses(payoffs, profile))


def rough_exploitability(game: Game, profile: Profile, seed: int) -> float:
    """The same figure, sooner: where no decision follows another, one assessment is enough."""
    payoffs = rough_payoffs(game, seed)

    def gain(seat: int, me: Seat) -> float:
        if me.longest > 1:
            return payoffs.best_response(profile, seat).gain
        values = payoffs.action_values(profile, seat)
        if values.terms.shape[-1] == 1:  # level on each piece, so the best is there to read off
            best = np.where(me.layout.legal, values.heights, -np.inf).max(axis=-1) * values.widths
        else:
            best = greedy(values, me, me.sweeps[0], profile[seat]).score(values)
        return max(0.0, float(best.sum() - profile[seat].score(values).sum()))

    return float(np.mean([gain(seat, me) for seat, me in enumerate(game.roles)]))


def _responses(payoffs: Payoffs, profile: Profile) -> tuple[BestResponse, ...]:
    """Seats that are alike, and play alike, share one."""
    if payoffs.game.symmetric and all(strategy is profile[0] for strategy in profile):
        return (payoffs.best_response(profile, 0),) * len(profile)
    return tuple(payoffs.best_response(profile, seat) for seat in range(len(profile)))


def _is_obvious(payoffs: Payoffs, profile: Profile, seat: int) -> bool:
    """Whether a seat's later choices are best whatever it has forgotten.

    That is so on a card where its choice is sure of the highest payoff, or where every other
    choice is sure of the lowest: the choice is obviously dominant (Li, 2017).
    """
    game, me = payoffs.game, payoffs.game.seats[seat]
    low, high = game.payoff_bounds[seat]
    values, arrivals = payoffs.action_values(profile, seat), payoffs.arrivals(profile, seat)
    edges = common_edges([profile[seat], values, arrivals])
    worth, mass, chances = values.areas(edges), arrivals.areas(edges), profile[seat].means(edges)
    short_of_best = high * mass[..., 0] - (chances * worth).sum(axis=-1)
    above_worst = ((1 - chances) * (worth - low * mass) * me.layout.legal).sum(axis=-1)
    later = me.depths >= me.recalls
    return bool(np.minimum(short_of_best, above_worst)[later].sum() <= _OBVIOUS * game.payoff_range)
