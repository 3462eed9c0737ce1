"""Best responses on samples, for games whose chance cannot be listed or integrated.

A response overstates the best gain on the deals that it was fitted to, and understates it on fresh
ones. That brackets the true gain. Both ends are widened by sampling error and by a bound on
unsampled events, and the upper one by what finer cells of cards might add. `CellResponder` fits the
response where actions are listed, and `sampled_response.Search` where some are continuous.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from evo.core.best_response import BestResponse, swapped
from evo.core.game import Assessment, Game, Profile
from evo.core.rows import stacked
from evo.engines.monte_carlo.breakpoints import breakpoints_of
from evo.engines.monte_carlo.gain_bounds import GainBound, hidden
from evo.engines.monte_carlo.replicates import REPLICATES, Replicates
from evo.engines.monte_carlo.segments import COARSEST, Grid
from evo.engines.sequence_form import counterfactual_values
from evo.engines.sequence_form.chances import decisions_at
from evo.engines.sequence_form.tree import Tree
from evo.jax_utils import bits
from evo.jax_utils.compiling import power_of_two
from evo.listeners import if_slow
from evo.strategies.arrays import Array, padded_rows, pick, ratio
from evo.strategies.curve import Curve, join, piece_of
from evo.strategies.errors import InputError

_STANDARD_ERRORS = 4
_MOST_SWEEPS = 8
"""The most sweeps of policy iteration, which needs far fewer than a game's loop has rounds."""
_EFFORTS = ((2**23, 2**21), (2**25, 2**22), (2**27, 2**23))
"""The sizes of the samples that are tried in turn: (deals × paths, the most deals)."""
_ROUGH = (2**18, 2**16)
_DEALS_A_CELL, _MOST_ENTRIES = 64, 2**19
_NUDGE, _JAGGED = 2.0**-15, 0.05


class CellSums(NamedTuple):
    """A seat's expected payoff, counterfactual values and reach, summed by cell of cards.

    The first five fields match `Assessment`. `value` is (replicates,), and the others are
    (replicates, D, C, A or 1), for D decisions, C cells and A actions.
    """

    value: Array
    actions: Array
    arrivals: Array
    reach: Array
    visits: Array
    own: Array
    """What the seat's strategy earns from the `actions`."""
    foreseen: Array
    """What the seat would earn if it saw the whole deal and took the best action on each."""

    def assessment(self, edges: Array) -> Assessment:
        """Returns these sums as an `Assessment`, each divided by the width of its cell.

        The caller must first remove the axis of replicates, by picking one or by averaging them.
        `edges` (D, C + 1) are the ends of the cells.
        """
        widths = np.diff(edges)[..., None]
        return Assessment(self.value, *(Curve.steps(edges, ratio(x, widths)) for x in self[1:5]))


class Fit(NamedTuple):
    """A best response that was fitted to a sample, with its gains on that sample."""

    assessment: Assessment
    values: Array
    """The seat's payoff under the original profile, in each replicate."""
    response: Curve
    gains: Array
    """The response's gain over `values`, in each replicate."""
    unresolved: float
    """The further gain that a response on finer cells might make."""
    rarest: float
    """The share of the deals in one of the finest cells."""


class Responder(Protocol):
    """An estimator of one seat's payoffs and best response on some `replicates`."""

    @property
    def replicates(self) -> Replicates: ...

    def values(self, profiles: Sequence[Profile]) -> Array:
        """Returns the seat's mean payoff less its offset, (profiles, replicates)."""

    def fit(self, profile: Profile, scale: float) -> Fit:
        """Returns the best response on these deals. `scale` is the seat's payoff scale."""


class ResponseSampling(NamedTuple):
    """The estimator, sample sizes and target width for a confidence interval on a gain."""

    responder: Callable[[Replicates], Responder]
    sizes: Sequence[tuple[int, int]]
    """For each try in turn, the deals that a response is fitted to, and those it is tested on."""
    width: float
    """The interval's target width, as a share of the payoff scale."""
    random: bool = False
    """Whether the deals are plain random ones, rather than stratified Sobol points."""

    def on(self, games: int | None) -> ResponseSampling:
        """Returns this sampling on exactly `games` random deals, or unchanged if that is None."""
        return self._replace(sizes=[(games, games)], random=True) if games else self


@dataclass(frozen=True)
class CellResponder:
    """The `Responder` for a game whose actions are listed.

    With `imperfect_recall`, action values are weighted by the seat's own reach too.
    """

    replicates: Replicates
    seat: int
    imperfect_recall: bool = False

    def values(self, profiles: Sequence[Profile]) -> Array:
        """Returns the seat's mean payoff less its offset, (profiles, replicates)."""
        found, game = np.zeros((len(profiles), REPLICATES)), self.replicates.game
        for replicate in range(REPLICATES):
            for dealt, weights in self.replicates.deals(replicate):
                each = (counterfactual_values.value(game, x, self.seat, dealt) for x in profiles)
                found[:, replicate] += [(value * weights).sum() for value in each]
        return found

    def sum_by_card(self, profile: Profile, edges: Array) -> CellSums:
        """Returns sums by cell. A card beyond the (D, C + 1) `edges` counts in the nearest cell."""
        game, seat, me = self.replicates.game, self.seat, self.replicates.game.seats[self.seat]
        shape = np.diff(edges).shape
        values = np.zeros(REPLICATES)
        sums = np.zeros((REPLICATES, me.actions + 5, shape[0] * shape[1]))
        for replicate in range(REPLICATES):
            for dealt, weights in self.replicates.deals(replicate):
                cards = stacked(dealt.cards[seat])
                played = counterfactual_values.played(game, profile, dealt)
                decisions = stacked(decisions_at(me, dealt.decisions[seat]))
                cells = (decisions * shape[1] + piece_of(edges, cards, decisions)).ravel()
                found = counterfactual_values.node_values(
                    game, played, seat, dealt, imperfect_recall=self.imperfect_recall
                )
                action_values, chances = (
                    _by_action(x, cards.shape) for x in (found.actions, played[seat][1:])
                )
                legal = np.moveaxis(me.layout.legal[decisions, 0], -1, 0)
                own = (action_values * chances).sum(0)
                foreseen = np.where(legal, action_values, -np.inf).max(0)
                met = (_by_action(x, cards.shape)[0] for x in found[2:])
                for total, column in zip(
                    sums[replicate], (*action_values, *met, own, foreseen), strict=True
                ):
                    total += np.bincount(cells, (column * weights).ravel(), len(total))
                values[replicate] += (found.value * weights).sum()
        columns = np.moveaxis(sums, 1, -1).reshape(REPLICATES, *shape, -1)
        return CellSums(values, *np.split(columns, me.actions + np.arange(5), axis=-1))

    def grids(self) -> list[Grid]:
        game, me = self.replicates.game, self.replicates.game.seats[self.seat]
        each = zip(
            me.layout.domains,
            self.replicates.cards(self.seat),
            breakpoints(game, self.seat),
            strict=True,
        )
        return [Grid.of(*own, self._depth) for own in each]

    def fit(self, profile: Profile, scale: float) -> Fit:
        """Returns the best response on these deals, working back from the last decision."""
        me, grids = self.replicates.game.seats[self.seat], self.grids()
        edges = padded_rows([np.concatenate([[-np.inf], grid.inner, [np.inf]]) for grid in grids])
        rows = [profile[self.seat].row(d) for d in range(len(grids))]
        unresolved, jagged = np.zeros(len(grids)), self._is_jagged(profile, scale)
        first = found = self.sum_by_card(profile, edges)
        for sweep, chosen in enumerate(me.sweeps if me.recalls else me.sweeps[:_MOST_SWEEPS]):
            if sweep:
                before = found
                found = self.sum_by_card(swapped(profile, self.seat, join(rows)), edges)
            responded = found.value.copy()
            for d in np.flatnonzero(chosen):
                grid, cells = grids[d], len(grids[d].inner) + 1
                sums = found.actions[:, d, :cells, : len(grid.domain.actions)]
                own, foreseen = (x[:, d, :cells, 0].mean(axis=0) for x in found[-2:])
                actions, most = grid.choose(sums, own, foreseen)
                rows[d] = grid.strategy(np.eye(me.actions)[actions])
                earned = sums[:, np.arange(cells), grid.as_played(actions)].sum(axis=1)
                responded += earned - found.own[:, d].sum(axis=(1, 2))
                unbinned = jagged and grid.domain.every_card is None
                unresolved[d] = max(0.0, (foreseen.sum() if unbinned else most) - earned.mean())
            if sweep and not me.recalls and (found.value - before.value).mean() < 1e-6 * scale:
                break
        if not me.recalls:  # its payoff is not linear in a decision that may come up again
            (responded,) = self.values([swapped(profile, self.seat, join(rows))])
        gains, rarest = responded - first.value, 1 / (COARSEST * 4**self._depth)
        return Fit(
            _coarse(first, grids), first.value, join(rows), gains, float(unresolved.sum()), rarest
        )

    @property
    def _depth(self) -> int:
        """Returns how many times the coarsest cells can be cut in four and keep enough deals."""
        entries = self.replicates.game.seats[self.seat].layout.legal.size
        cells = min(REPLICATES * self.replicates.count / _DEALS_A_CELL, _MOST_ENTRIES / entries)
        return max(1, int(np.log2(cells / COARSEST) / 2))

    def _is_jagged(self, profile: Profile, scale: float) -> bool:
        """Returns whether a tiny change in the seat's cards often makes its action values jump."""
        game, seat = self.replicates.game, self.seat
        if not isinstance(tree := game.play, Tree):
            return False
        shown = [node.question.seen for node in tree.nodes[seat]]
        places = range(len(self.replicates.strata.lows))
        nudge = _NUDGE * np.c_[[any(x and x.places >> p & 1 for x in shown) for p in places]]
        count = int(np.clip(2**16 // tree.size, 256, 4096))
        shares = np.random.default_rng(0).uniform(_NUDGE, 1 - _NUDGE, (len(nudge), count))

        def leads(step: float) -> Array:
            dealt = self.replicates.worked_out(shares + step * nudge)
            found = counterfactual_values.node_values(
                game, counterfactual_values.played(game, profile, dealt), seat, dealt
            )
            action_values = _by_action(found.actions, (len(shown), count))
            return action_values - action_values[0]

        # Smooth value differences at three close cards are collinear. Uneven steps avoid aliasing.
        bend = np.abs(leads(0) - 0.382 * leads(-0.618) - 0.618 * leads(0.382)).max(axis=(0, 1))
        return bool((bend > scale / 100).mean() > _JAGGED)


def sampling(game: Game, seat: int, width: float, *, imperfect_recall: bool) -> ResponseSampling:
    """Returns how to sample listed actions. An infinite `width` asks for one small sample."""
    sizes = [_deals(game, *effort) for effort in (_EFFORTS if width < np.inf else [_ROUGH])]
    return ResponseSampling(
        lambda replicates: CellResponder(replicates, seat, imperfect_recall),
        [(n, n // 2) for n in sizes],
        width,
    )


def best_response(
    game: Game, profile: Profile, seat: int, scale: float, seed: int, how: ResponseSampling
) -> BestResponse:
    """Returns the seat's best response, with a confidence interval for its gain.

    The sample grows until the interval is narrow enough, or is narrow beside its distance from 0.
    """
    keys = bits.keys(seed, bits.Purpose.CERTIFICATE, count=2 * len(_EFFORTS)).reshape(-1, 2, 2)
    now, report = GainBound(game, profile, seat, scale), if_slow("certifying")
    gain_bounds = [now]

    def on(gain_bounds: list[GainBound], key: Array, deals: int) -> Responder:
        return how.responder(Replicates.of(game, gain_bounds, deals, key, random=how.random))

    for effort, (deals, fresh_deals) in enumerate(how.sizes):
        report(effort / len(how.sizes), f"{deals:,} deals")
        fitting = on(gain_bounds, keys[effort, 0], deals)
        fit = fitting.fit(profile, scale)
        # A response may run a rare risk that the profile does not.
        gain_bounds = [now, replace(now, responses=(fit.response,))]
        found = _bracketed(
            fit, fitting, on(gain_bounds, keys[effort, 1], fresh_deals), *gain_bounds
        )
        bottom, top = found.ends
        if found.unbounded or top - bottom <= max(how.width * scale, bottom / 50):
            break
        if game.units.lopsided:  # or the next response would run that risk on other cards
            gain_bounds.append(now.to_any_action())
    return found


def assessments(
    game: Game,
    profile: Profile,
    seat: int,
    edges: Array,
    key: Array,
    *,
    imperfect_recall: bool = False,
    games: int | None = None,
    effort: int = 0,
    gain_bounds: Sequence[GainBound] = (),
) -> list[Assessment]:
    """Returns the seat's `Assessment` in each replicate, on cells between (D, C + 1) `edges`."""
    deals = games or _deals(game, *_EFFORTS[effort])
    replicates = Replicates.of(game, gain_bounds, deals, key, random=bool(games))
    found = CellResponder(replicates, seat, imperfect_recall).sum_by_card(profile, edges)
    return [pick(found, replicate).assessment(edges) for replicate in range(REPLICATES)]


def breakpoints(game: Game, seat: int) -> list[Array]:
    """Returns, for each of the seat's decisions, the cards at which the rules may jump."""
    if isinstance(game.play, Tree):
        return breakpoints_of(game.play).on_cards[seat]
    return [np.zeros(0)] * len(game.seats[seat].decisions)


def _deals(game: Game, numbers: int, most: int) -> int:
    return min(most, power_of_two(numbers / game.play.size))


def _bracketed(
    fit: Fit, fitting: Responder, fresh: Responder, now: GainBound, responding: GainBound
) -> BestResponse:
    """Returns the fitted response, with its gain bracketed by in-sample and fresh estimates."""
    responded = swapped(now.profile, now.seat, fit.response)
    values, better = fresh.values([now.profile, responded])
    gains = np.stack([fit.gains, better - values])
    if not np.isfinite(gains).all():
        raise InputError(
            f"{now.game.name}: a payoff is NaN or infinite on some rare deals: "
            "check divisions, logs and roots"
        )
    (high, low), errors = gains.mean(axis=1), gains.std(axis=1, ddof=1) / np.sqrt(REPLICATES)
    unseen, beyond = fitting.replicates.unseen(now)
    rounding = 1e-15 * (now.scale + abs(fit.values.mean()))
    bottom = max(0.0, low - _STANDARD_ERRORS * errors[1] - sum(fresh.replicates.unseen(responding)))
    top = max(max(high + fit.unresolved, 0) + _STANDARD_ERRORS * errors[0], low, 0)
    top += unseen + beyond + rounding
    endless = "its rarest deals have payoffs too large to bound: limit them with jnp.clip"
    return BestResponse(
        float(fit.assessment.value),
        fit.assessment,
        fit.response,
        gain=float(np.clip((high + low) / 2, bottom, top)),
        value_stderr=float(
            np.hypot(fit.values.std(ddof=1) / np.sqrt(REPLICATES), unseen / 32 + rounding)
        ),
        gain_interval=(float(bottom), float(top)),
        rarest=fit.rarest,
        unbounded=endless if beyond > now.scale / 100 else hidden(now.game),
    )


def _by_action(rows: Array, shape: tuple[int, ...]) -> Array:
    """Reshapes (nodes · A, S), given as an array or as `Rows`, to (A, nodes, S)."""
    full = stacked(rows).reshape(len(rows), -1)
    return (
        np.broadcast_to(full, (len(rows), shape[1])).reshape(shape[0], -1, shape[1]).swapaxes(0, 1)
    )


def _coarse(found: CellSums, grids: Sequence[Grid]) -> Assessment:
    """Returns the replicates' mean assessment, on a few hundred cells of each card's range."""
    kept = [(grid.levels <= 1) & grid.inside for grid in grids]
    edges = [
        np.r_[g.domain.start, g.inner[own], g.domain.high]
        for g, own in zip(grids, kept, strict=True)
    ]
    starts = [np.flatnonzero(np.append(True, own)) for own in kept]
    sums = (list(map(np.add.reduceat, x.mean(axis=0), starts)) for x in found[1:])
    return CellSums(found.value.mean(), *(padded_rows(x, "constant") for x in sums)).assessment(
        padded_rows(edges)
    )
