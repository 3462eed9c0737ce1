"""The size of the payoffs that are really in play, which a tolerance is a share of.

A fine that nobody pays is not in play, and nor is a lottery that no choice affects.
"""

import numpy as np

from evo.payoffs import sequences
from evo.payoffs.best_response import swapped
from evo.payoffs.chances import chances
from evo.rules import chance
from evo.rules.protocol import Deals, Game, Profile
from evo.rules.rows import in_full
from strategies import shapes
from strategies.arrays import Array
from strategies.curve import Curve

_RAREST = 0.01
_MOST_GAMES, _FEWEST_GAMES, _NUMBERS = 4096, 32, 2**19


def payoff_scales(game: Game, profile: Profile) -> tuple[float, ...]:
    """For each seat, the range of its payoffs in play, but for the rarest 1% at either end.

    It is at most four times what another choice of its own changes on a deal. If the seat all but
    always gets the same payoff, it is what the mildest other choices would change.
    """
    rng = np.random.default_rng(0)
    count = int(np.clip(_NUMBERS // game.play.size, _FEWEST_GAMES, _MOST_GAMES))
    deal = chance.at_shares(game.chance, rng.random((len(chance.ranges(game.chance)), count)))
    dealt = in_full(game.play.work_out(deal, count, "float64"))
    played = [_drawn(game, seat, own, dealt, rng) for seat, own in enumerate(profile)]

    def scale(seat: int) -> float:
        me, size = game.seats[seat], game.units.sizes[seat]
        other = _drawn(game, seat, shapes.constant(me.layout), dealt, rng)
        payoffs = game.play.sequence_payoffs(dealt.outcomes, swapped(played, seat, None), seat)
        paid, otherwise = ((own * payoffs).sum(axis=0) for own in (played[seat], other))
        low, high = np.quantile(paid, [_RAREST, 1 - _RAREST], method="nearest")
        rounding = 1e-14 * max(abs(low), abs(high)) + game.units.rounding(seat)
        changes = np.abs(otherwise - paid)
        if not len(changes := changes[changes > rounding]):
            return float(min(high - low, size)) if high - low > rounding else size
        if high - low > rounding:
            return float(min(high - low, 4 * changes.max()))
        return min(
            float(np.median(changes[changes <= 100 * np.quantile(changes, 0.02, method="lower")])),
            size,
        )

    return tuple(map(scale, range(len(profile))))


def _drawn(game: Game, seat: int, strategy: Curve, dealt: Deals, rng: np.random.Generator) -> Array:
    """(sequences, S): 1 for the sequences that the seat plays, once it has drawn its actions."""
    me = game.seats[seat]
    odds = chances(me, seat, strategy, dealt)
    below = odds[1:].reshape(len(me.parents), me.actions, -1).cumsum(axis=1)
    reached = below > rng.random(below[:, :1].shape) * below[:, -1:]
    taken = np.diff(reached, axis=1, prepend=False).reshape(len(odds) - 1, -1)
    return sequences.reaches(me, np.vstack([odds[:1], taken]))
