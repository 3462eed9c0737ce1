"""How far a profile is from a Nash equilibrium.

Exploitability is the mean over seats of what a best response gains: NashConv ÷ seats.
"""

from dataclasses import dataclass

import numpy as np

from evo.payoffs import bits, checks, sources
from evo.payoffs.best_response import BestResponse, best_response
from evo.payoffs.estimates import SHIFTS, Estimator, Rough, binned
from evo.payoffs.protocol import Payoffs
from evo.rules.protocol import Game, Profile, Seat


@dataclass(frozen=True)
class Certificate:
    kind: str
    """One of "exact", "estimated", or "restricted" if a seat has imperfect recall."""
    seats: tuple[BestResponse, ...]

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
    forgets = checks.has_imperfect_recall(game)
    keys = bits.keys(seed, bits.Purpose.CERTIFICATE, count=2 * SHIFTS)
    payoffs = None if games else sources.exact(game, imperfect_recall=forgets)
    payoffs = payoffs or Estimator.of(game, keys, imperfect_recall=forgets, games=games)
    return Certificate("restricted" if forgets else payoffs.kind, _responses(payoffs, profile))


def rough_payoffs(game: Game, seed: int) -> Payoffs:
    """For the host: exact payoffs where there are any, else the binned game's, which are quick."""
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
        if me.depths.any():
            return payoffs.best_response(profile, seat).gain
        now = payoffs.assess(profile, seat)
        values = now.actions
        if values.terms.shape[-1] == 1:  # level on each piece, so the best is there to read off
            best = np.where(me.layout.legal, values.heights, -np.inf).max(axis=-1) * values.widths
        else:
            best = best_response(lambda *_: now, profile, seat, me).score(values)
        return max(0.0, float(best.sum() - profile[seat].score(values).sum()))

    return float(np.mean([gain(seat, me) for seat, me in enumerate(game.roles)]))


def _responses(payoffs: Payoffs, profile: Profile) -> tuple[BestResponse, ...]:
    """Seats that are alike, and play alike, share one."""
    if payoffs.game.symmetric and all(strategy is profile[0] for strategy in profile):
        return (payoffs.best_response(profile, 0),) * len(profile)
    return tuple(payoffs.best_response(profile, seat) for seat in range(len(profile)))
