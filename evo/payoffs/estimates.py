"""Quasi-Monte Carlo payoffs, for games whose chance cannot be listed or integrated."""

from dataclasses import replace
from functools import lru_cache
from typing import ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from evo.payoffs import bits
from evo.payoffs.best_response import BestResponse, swapped
from evo.payoffs.bits import Draw
from evo.payoffs.chances import decisions_at
from evo.payoffs.compiling import compiled, power_of_two
from evo.payoffs.dealing import draw_deals
from evo.payoffs.protocol import Payoffs
from evo.payoffs.sources import Drawn, Listed, assess_compiled
from evo.rules.protocol import Assessment, Deals, Game, Profile, Seat
from evo.rules.rows import by_node
from evo.rules.tree import pooled
from strategies import shapes
from strategies.arrays import Array
from strategies.curve import Curve
from strategies.families import Table
from strategies.pytree import pytree

SHIFTS = 16
"""Independent shifts of the Sobol sequence. Their spread gives the error bars."""

_COARSE_BINS, _MOST_BINS = 256, 2**14
_STANDARD_ERRORS = 4
_MOST_SWEEPS = 8
"""Of policy iteration, which needs far fewer than the length of a loop."""
_MOST_BINNED = 2**20
"""Deals × paths that `binned` may keep, since a learner goes through them at every step."""


@compiled("seat")
def _value(payoffs: Payoffs, profile: Profile, seat: int, draw: Draw) -> Array:
    return payoffs.assess(profile, seat, draw).value


@pytree
class Estimator(Payoffs):
    """Assessments on fine bins, averaged over the Sobol shifts that `keys` give. For the host."""

    payoffs: Drawn
    keys: Array
    kind: ClassVar[str] = "estimated"

    @staticmethod
    def of(
        game: Game, keys: Array, *, imperfect_recall: bool = False, games: int | None = None
    ) -> "Estimator":
        """With `games`, that many random deals are shared out, in place of Sobol points."""
        decisions = max(len(seat.decisions) * seat.actions for seat in game.seats)
        bins = int(np.clip(power_of_two(2**18 / decisions), 512, _MOST_BINS))
        deals = power_of_two(games / SHIFTS if games else 2**21 / game.play.size)
        payoffs = Drawn(
            game=game, deals=deals, quasi=not games, bins=bins, imperfect_recall=imperfect_recall
        )
        return Estimator(game, payoffs, keys)

    def each(self, profile: Profile, seat: int) -> list[Assessment]:
        shifts = [assess_compiled(self.payoffs, profile, seat, Draw(key)) for key in self.keys]
        return jax.device_get(shifts)  # type: ignore[no-any-return]

    def values(self, profile: Profile, seat: int) -> Array:
        """(shifts,)"""
        return np.array([_value(self.payoffs, profile, seat, Draw(key)) for key in self.keys])

    def assess(self, profile: Profile, seat: int, draw: Draw | None = None) -> Assessment:
        return jax.tree.map(lambda *x: np.mean(x, axis=0), *self.each(profile, seat))  # type: ignore[no-any-return]

    def best_response(self, profile: Profile, seat: int) -> BestResponse:
        """One is fitted to half of the shifts, and tried on the other half."""
        fitting, fresh = (replace(self, keys=keys) for keys in np.split(self.keys, 2))
        return _estimated(fitting, fresh, profile, seat, self.game.seats[seat])


def _estimated(
    fitting: Estimator, fresh: Estimator, profile: Profile, seat: int, me: Seat
) -> BestResponse:
    """Bracket the gain of a best response.

    On the deals it was fitted to, a response gains too much; on fresh ones, too little. Both ends
    are widened by sampling error, and the upper one by what finer bins might add.
    """
    bins = fitting.payoffs.bins
    response, allowance = (
        Curve.table(me.layout, profile[seat].means(me.layout.cells(bins)), bins),
        0.0,
    )
    for chosen in me.sweeps[:_MOST_SWEEPS] if not me.recalls else me.sweeps:
        allowance *= me.recalls  # each sweep then covers every decision anew
        areas = fitting.assess(swapped(profile, seat, response), seat).actions.areas(response.edges)
        heights = response.heights.copy()
        for d in np.flatnonzero(chosen):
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
    return BestResponse(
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


@pytree
class Rough(Payoffs):
    """A `binned` game's assessments of any strategies, for the host."""

    payoffs: Listed
    kind: ClassVar[str] = "estimated"

    def assess(self, profile: Profile, seat: int, draw: Draw | None = None) -> Assessment:
        each = zip(self.game.seats, profile, strict=True)
        tables = tuple(Table(me.layout).project(strategy) for me, strategy in each)
        return jax.device_get(assess_compiled(self.payoffs, tables, seat, None))  # type: ignore[no-any-return]


@lru_cache(maxsize=2)
def binned(game: Game, seed: int, imperfect_recall: bool) -> Listed:
    """A finite game close to this one: Sobol deals, with each card moved to its bin's middle.

    Deals that then look alike are pooled, so a game with two cards keeps millions of them.
    """
    key = bits.keys(seed, bits.Purpose.BINNED)[0]
    few, many = (power_of_two(n / game.play.size) for n in (_MOST_BINNED / 2, 2**22))
    dealt = jax.device_get(_snapped(game, key, many))
    sample = jax.tree.map(lambda rows: rows[..., :few], dealt)
    kept = pooled(sample, np.full(few, 1 / few))
    if len(kept[1]) < few / 2:
        larger = pooled(dealt, np.full(many, 1 / many))
        kept = larger if len(larger[1]) <= few else kept
    return Listed(game=game, dealt=kept[0], weights=kept[1], imperfect_recall=imperfect_recall)


@compiled("game", "count")
def _snapped(game: Game, key: Array, count: int) -> Deals:
    dealt = draw_deals(game, key, np.int64(0), count, quasi=True)

    def middles(seat: int) -> Array:
        me, seen = game.seats[seat], dealt.cards[seat]
        edges, decisions = me.layout.cells(), decisions_at(me, dealt.decisions[seat])
        cards = np.where(me.layout.whole, edges[:, 1:], (edges[:, 1:] + edges[:, :-1]) / 2)

        def middle(seen: Array, decisions: Array) -> Array:
            return jnp.asarray(cards)[decisions, me.layout.cell_of(seen, decisions, edges)]

        return by_node(middle, seen, decisions)

    return dealt._replace(cards=tuple(map(middles, range(len(game.seats)))))
