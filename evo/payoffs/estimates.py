"""Quasi-Monte Carlo payoffs, for games whose chance cannot be listed or integrated."""

from dataclasses import dataclass
from functools import lru_cache

import jax
import jax.numpy as jnp
import numpy as np

from evo.payoffs import bits
from evo.payoffs.bits import Draw
from evo.payoffs.chances import cells_of, decisions_at
from evo.payoffs.compiling import compiled, power_of_two
from evo.payoffs.dealing import draw_deals
from evo.payoffs.sources import Drawn, Listed, Payoffs
from evo.rules.protocol import Assessment, Deals, Game, Profile
from evo.rules.rows import by_node
from evo.rules.tree import pooled
from strategies.arrays import Array

SHIFTS = 16
"""Independent shifts of the Sobol sequence. Their spread gives the error bars."""

_MOST_BINS = 2**14
_MOST_BINNED = 2**20
"""Deals × paths that `binned` may keep, since a learner goes through them at every step."""


@compiled("seat")
def assess_compiled(payoffs: Payoffs, profile: Profile, seat: int, draw: Draw | None) -> Assessment:
    return payoffs.assess(profile, seat, draw)


@compiled("seat")
def _value(payoffs: Payoffs, profile: Profile, seat: int, draw: Draw) -> Array:
    return payoffs.assess(profile, seat, draw).value


@dataclass(frozen=True)
class Estimator:
    """Assessments on fine bins, averaged over the Sobol shifts that `keys` give."""

    payoffs: Drawn
    keys: Array

    @staticmethod
    def of(
        game: Game, keys: Array, *, imperfect_recall: bool = False, games: int | None = None
    ) -> "Estimator":
        """With `games`, that many random deals are shared out, in place of Sobol points."""
        decisions = max(len(seat.decisions) * seat.actions for seat in game.seats)
        bins = int(np.clip(power_of_two(2**18 / decisions), 512, _MOST_BINS))
        deals = power_of_two(games / len(keys) if games else 2**21 / game.play.size)
        payoffs = Drawn(
            game=game, deals=deals, quasi=not games, bins=bins, imperfect_recall=imperfect_recall
        )
        return Estimator(payoffs, keys)

    def each(self, profile: Profile, seat: int) -> list[Assessment]:
        shifts = [assess_compiled(self.payoffs, profile, seat, Draw(key)) for key in self.keys]
        return jax.device_get(shifts)  # type: ignore[no-any-return]

    def values(self, profile: Profile, seat: int) -> Array:
        """(shifts,)"""
        return np.array([_value(self.payoffs, profile, seat, Draw(key)) for key in self.keys])

    def assess(self, profile: Profile, seat: int) -> Assessment:
        return jax.tree.map(lambda *x: np.mean(x, axis=0), *self.each(profile, seat))  # type: ignore[no-any-return]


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
            return jnp.asarray(cards)[decisions, cells_of(me, seen, decisions, edges)]

        return by_node(middle, seen, decisions)

    return dealt._replace(cards=tuple(map(middles, range(len(game.seats)))))
