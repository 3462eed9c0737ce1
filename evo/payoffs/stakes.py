"""The size of the payoffs that are really in play, which a tolerance is a share of.

A fine that nobody pays is not in play, and nor is a lottery that no choice affects.
"""

import numpy as np

from evo.payoffs import sequences
from evo.payoffs.best_response import swapped
from evo.payoffs.chances import chances
from evo.payoffs.walking import Position, Walk
from evo.rules import chance
from evo.rules.protocol import Deals, Game, Profile
from evo.rules.rows import in_full
from strategies import shapes
from strategies.amounts import Knots
from strategies.arrays import Array
from strategies.curve import Curve, join

_RAREST, _AT_AN_END = 0.01, 2e-4
_MOST_GAMES, _FEWEST_GAMES, _NUMBERS = 4096, 32, 2**19


def payoff_scales(game: Game, profile: Profile) -> tuple[float, ...]:
    """For each seat, the range of its payoffs in play, but for the rarest 1% at either end.

    It is at most four times what another choice of its own changes on a deal. If the seat all but
    always gets the same payoff, it is what the mildest other choices would change.
    """
    rng = np.random.default_rng(0)
    count = int(np.clip(_NUMBERS // game.play.size, _FEWEST_GAMES, _MOST_GAMES))
    deal = chance.at_shares(game.chance, rng.random((len(chance.ranges(game.chance)), count)))
    if game.has_amounts:
        return tuple(
            _with_amounts(game, profile, seat, Position(deal)) for seat in range(len(profile))
        )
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


def _with_amounts(game: Game, profile: Profile, seat: int, at: Position) -> float:
    """Here there is no mildest other choice. So the scale is at least what is usually changed by
    an amount up to twice as far from the nearer end of its range, however far the other end is."""
    layout, size, own = game.seats[seat].layout, game.units.sizes[seat], profile[seat]
    cards = np.linspace(layout.start, layout.end, 17, axis=1)[..., 0]
    means = own.at(cards)[..., :1]
    room = np.abs(means - layout.limits[:, None]).min(axis=-1, keepdims=True)

    def paid(ends: Array) -> Array:
        """Its quantiles fall, so that it differs from the seat's own on the same deal."""
        rows = [
            Knots(cards[d], ends[d]).curve(x) if x.amounts else shapes.constant(layout).row(d)
            for d, x in enumerate(layout.domains)
        ]
        return Walk(game, swapped(profile, seat, join(rows)), (seat,)).paid(at)

    now = Walk(game, profile, (seat,)).paid(at)
    near = np.abs(paid(means + room * [1, -1]) - now)
    far = np.abs(paid(0 * means + layout.limits[:, None, ::-1]) - now)
    spread = min(np.ptp(np.quantile(now, [_RAREST, 1 - _RAREST])), 4 * far.max())
    each = zip(room, layout.domains, strict=True)
    amounts = [x.max() / domain.room for x, domain in each if domain.amounts]
    if amounts and max(amounts) < _AT_AN_END:  # and so it has no others nearby
        near = far + size * (np.quantile(far, 0.9) < _AT_AN_END * size)
    return float(min(max(spread, np.quantile(near, 0.9)), size)) or size


def _drawn(game: Game, seat: int, strategy: Curve, dealt: Deals, rng: np.random.Generator) -> Array:
    """(sequences, S): 1 for the sequences that the seat plays, once it has drawn its actions."""
    me = game.seats[seat]
    odds = chances(me, seat, strategy, dealt)
    below = odds[1:].reshape(len(me.parents), me.actions, -1).cumsum(axis=1)
    reached = below > rng.random(below[:, :1].shape) * below[:, -1:]
    taken = np.diff(reached, axis=1, prepend=False).reshape(len(odds) - 1, -1)
    return sequences.reaches(me, np.vstack([odds[:1], taken]))
