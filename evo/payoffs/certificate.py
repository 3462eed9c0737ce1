"""How far a profile is from a Nash equilibrium.

Exploitability is the mean over seats of what a best response gains: NashConv ÷ seats.
"""

from dataclasses import dataclass
from typing import Literal

import jax
import numpy as np

from evo.payoffs import bits, checks, estimates, sources
from evo.payoffs.best_response import Assess, best_response, swapped
from evo.payoffs.estimates import SHIFTS, Estimator
from evo.rules.protocol import Assessment, Game, Profile, Seat
from strategies import shapes
from strategies.arrays import Array
from strategies.curve import Curve
from strategies.families import Table

_COARSE_BINS = 256
_STANDARD_ERRORS = 4


@dataclass(frozen=True)
class SeatCertificate:
    """One seat's part of a certificate."""

    assessment: Assessment
    response: Curve
    gain: float
    value_stderr: float | None = None
    gain_interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Certificate:
    kind: Literal["exact", "estimated", "restricted"]
    seats: tuple[SeatCertificate, ...]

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
    imperfect_recall = checks.has_imperfect_recall(game)
    payoffs = None if games else sources.exact(game, imperfect_recall=imperfect_recall)
    alike = game.symmetric and all(strategy is profile[0] for strategy in profile)
    seats = range(1 if alike else len(game.seats))
    if payoffs is None:
        fitting, fresh = (
            Estimator.of(game, keys, imperfect_recall=imperfect_recall, games=games)
            for keys in np.split(bits.keys(seed, bits.Purpose.CERTIFICATE, count=2 * SHIFTS), 2)
        )
        found = [_estimated(fitting, fresh, profile, s, game.seats[s]) for s in seats]
    else:
        found = [_exact(payoffs.assess, profile, s, game.seats[s]) for s in seats]
    kind = "restricted" if imperfect_recall else "estimated" if payoffs is None else "exact"
    return Certificate(kind, tuple(found) * (len(game.seats) // len(found)))  # type: ignore[arg-type]


def rough_assess(game: Game, seed: int) -> Assess:
    """Exact payoffs where there are any, else those of the binned game, which are quick."""
    imperfect_recall = checks.has_imperfect_recall(game)
    if (exact := sources.exact(game, imperfect_recall=imperfect_recall)) is not None:
        return exact.assess
    binned = estimates.binned(game, seed, imperfect_recall)

    def assess(profile: Profile, seat: int) -> Assessment:
        tables = tuple(
            Table(me.layout).project(s) for me, s in zip(game.seats, profile, strict=True)
        )
        return jax.device_get(estimates.assess_compiled(binned, tables, seat, None))  # type: ignore[no-any-return]

    return assess


def rough_certificate(game: Game, profile: Profile, seed: int) -> Certificate:
    """By `rough_assess`, for a profile with one strategy per role. It has no error bars."""
    assess = rough_assess(game, seed)
    found = tuple(_exact(assess, profile, s, me) for s, me in enumerate(game.roles))
    kind = "estimated" if sources.exact(game) is None else "exact"
    return Certificate(kind, found * (len(game.seats) // len(found)))  # type: ignore[arg-type]


def rough_exploitability(game: Game, profile: Profile, seed: int) -> float:
    """The same figure, sooner: where no decision follows another, one assessment is enough."""
    assess = rough_assess(game, seed)

    def gain(seat: int, me: Seat) -> float:
        if me.depths.any():
            return _exact(assess, profile, seat, me).gain
        now = assess(profile, seat)
        values = now.actions
        if values.terms.shape[-1] == 1:  # level on each piece, so the best is there to read off
            best = np.where(me.layout.legal, values.heights, -np.inf).max(axis=-1) * values.widths
        else:
            best = best_response(lambda *_: now, profile, seat, me).score(values)
        return max(0.0, float(best.sum() - profile[seat].score(values).sum()))

    return float(np.mean([gain(seat, me) for seat, me in enumerate(game.roles)]))


def _exact(assess: Assess, profile: Profile, seat: int, me: Seat) -> SeatCertificate:
    now, response = assess(profile, seat), best_response(assess, profile, seat, me)
    gain = assess(swapped(profile, seat, response), seat).value - now.value
    return SeatCertificate(now, response, max(0.0, float(gain)))


def _estimated(
    fitting: Estimator, fresh: Estimator, profile: Profile, seat: int, me: Seat
) -> SeatCertificate:
    """Bracket the gain of a best response.

    On the deals it was fitted to, a response gains too much; on fresh ones, too little. Both ends
    are widened by sampling error, and the upper one by what finer bins might add.
    """
    bins = fitting.payoffs.bins
    response, allowance = (
        Curve.table(me.layout, profile[seat].means(me.layout.cells(bins)), bins),
        0.0,
    )
    for depth in reversed(range(me.depths.max() + 1)):
        areas = fitting.assess(swapped(profile, seat, response), seat).actions.areas(response.edges)
        heights = response.heights.copy()
        for d in np.flatnonzero(me.depths == depth):
            domain = me.decisions[d].domain
            cells, group = len(domain.cells(bins)) - 1, 1 if domain.whole else bins // _COARSE_BINS
            best, missed = _best_actions(areas[d, :cells, : len(domain.actions)], group)
            heights[d, :cells] = np.eye(me.actions)[best]
            allowance += 0 if domain.whole else missed
        response = Curve.table(me.layout, heights, bins)

    responded = swapped(profile, seat, response)
    shifts = fitting.each(profile, seat) + fresh.each(profile, seat)
    values = np.array([shift.value for shift in shifts])
    gains = np.stack([fitting.values(responded, seat), fresh.values(responded, seat)])
    gains = gains - values.reshape(2, -1)
    (high, low), errors = gains.mean(axis=1), gains.std(axis=1, ddof=1) / np.sqrt(SHIFTS)
    bottom = max(0.0, low - _STANDARD_ERRORS * errors[1])
    top = max(bottom, max(high, 0) + _STANDARD_ERRORS * errors[0] + allowance)
    return SeatCertificate(
        jax.tree.map(lambda *x: np.mean(x, axis=0), *shifts),
        response,
        gain=float(np.clip((high + low) / 2, bottom, top)),
        value_stderr=float(values.std(ddof=1) / np.sqrt(len(values))),
        gain_interval=(float(bottom), float(top)),
    )


def _best_actions(areas: Array, group: int) -> tuple[Array, float]:
    """The best action for each cell of `areas` (C, A), and what cutting cells might add.

    Single cells are too noisy to choose by. So choose for each `group` of them, and then move
    each change of action to the best cell edge in the two groups beside it.
    """
    grouped = areas.reshape(-1, group, areas.shape[-1]).sum(axis=1)
    choice = grouped.argmax(axis=-1)
    choice = choice[shapes.nearest(np.ptp(grouped, axis=-1) > 0)]
    best, missed, done = np.repeat(choice, group), 0.0, 0
    for k in np.flatnonzero(np.diff(choice)).tolist():
        left, right = choice[k], choice[k + 1]
        first, last = max(done, k * group), (k + 2) * group
        lead = np.cumsum([0, *(areas[first:last, left] - areas[first:last, right])])
        done = first + int(lead.argmax())
        best[first:done], best[done:last] = left, right
        # At worst the lead jumps from one side's level to the other's inside one cell.
        near = grouped[max(k - 1, 0) : k + 3]
        missed += np.ptp(near[:, left] - near[:, right]) / group / 4
    return best, missed
