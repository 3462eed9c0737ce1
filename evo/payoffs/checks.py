"""What can only be learned about a game by playing it: its symmetry, and its seats' memory."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import jax
import numpy as np

from evo.payoffs import bits, sources
from evo.payoffs.bits import Draw
from evo.payoffs.compiling import power_of_two
from evo.payoffs.sources import assess_compiled
from evo.rules.protocol import Assessment, Game, Profile
from strategies.arrays import Array, ratio
from strategies.curve import Curve
from strategies.domain import Layout
from strategies.errors import InputError

_BINS = 32


@lru_cache(maxsize=64)
def has_imperfect_recall(game: Game) -> bool:
    """Whether some seat forgets a card or a fact that bears on a later decision.

    If none does, what an action is worth on a card cannot depend on how the seat chose earlier.
    So weigh the deals by a random earlier strategy, and see whether any such worth changes.
    """
    if game.closed_form is not None:
        return False
    profile = _random_profile(game)
    (plain, slack), (weighted, _) = _assessor(game, False), _assessor(game, True)

    def advantages(found: Assessment) -> Array:
        worth = ratio(found.actions.heights, found.arrivals.heights)
        return worth - worth[..., :1]

    for seat, me in enumerate(game.roles):
        if me.depths.any():
            ours, theirs = plain(profile, seat), weighted(profile, seat)
            change = np.abs(advantages(ours) - advantages(theirs)) * me.layout.legal
            mass = theirs.arrivals.heights[..., 0] * theirs.arrivals.widths
            for depth in range(1, me.depths.max() + 1):
                level = me.depths == depth
                if (change.max(axis=-1) * mass)[level].sum() > slack * mass[level].sum():
                    return True
    return False


@lru_cache(maxsize=64)
def check_symmetry(game: Game) -> None:
    """Refuse a game that is said to be symmetric if a strategy's payoff depends on its seat."""
    if not game.symmetric or game.closed_form is not None:
        return
    problem = f"{game.name} is marked symmetric, but {{}}: leave out symmetric=True"
    # Seats' fractions may differ by rounding. If they differ by more, their payoffs will.
    faced = ([replace(x, fractions=()) for x in seat.layout.domains] for seat in game.seats)
    if len({(*ours, *seat.depths) for ours, seat in zip(faced, game.seats, strict=True)}) > 1:
        raise InputError(problem.format("its seats face different decisions"))
    (assess, slack), (hero, field, *_) = _assessor(game, False), _random_profile(game)
    count = len(game.seats)
    values = [
        assess(tuple(hero if s == seat else field for s in range(count)), seat).value
        for seat in range(count)
    ]
    if np.ptp(values) > slack / 10:
        raise InputError(problem.format("a strategy's payoff depends on its seat"))


def _assessor(
    game: Game, imperfect_recall: bool
) -> tuple[Callable[[Profile, int], Assessment], float]:
    """A way to assess profiles, and the difference in payoff that it could show by error alone."""
    if (listed := sources.exact(game, imperfect_recall=imperfect_recall)) is not None:
        return listed.assess, 1e-9 * game.payoff_range
    deals = power_of_two(2**25 / game.play.size)
    drawn = sources.Drawn(
        game=game, deals=deals, quasi=True, bins=_BINS, imperfect_recall=imperfect_recall
    )
    draw = Draw(bits.keys(0)[0])

    def assess(profile: Profile, seat: int) -> Assessment:
        return jax.device_get(assess_compiled(drawn, profile, seat, draw))  # type: ignore[no-any-return]

    return assess, 4e-3 * game.payoff_range


def _random_profile(game: Game) -> Profile:
    rng = np.random.default_rng(0)
    # Few bins make a sampled check sharp. A listed one must tell every card from the next.
    bins = 4 if game.listed is None else 256

    def strategy(layout: Layout) -> Curve:
        decisions, edges = layout.cells(bins).shape
        weights = (
            0.05 + rng.random((decisions, edges - 1, layout.legal.shape[-1])) ** 3
        ) * layout.legal
        return Curve.table(layout, weights / weights.sum(axis=-1, keepdims=True), bins)

    return tuple(strategy(seat.layout) for seat in game.seats)
