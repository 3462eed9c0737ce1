"""Build the `Game` for rules that are played by head count, after trying them on a sample."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from evo.algebra.rationals import rational
from evo.core import chance
from evo.core.game import Decision, Game, Seat
from evo.core.units import Units
from evo.engines.groups.engine import GroupEngine
from evo.engines.groups.head_counts import HeadCounts
from evo.engines.groups.referee import Referee
from evo.strategies.arrays import Array
from evo.strategies.domain import Domain
from evo.strategies.errors import InputError
from evo.tracing.exploring import MOST_PATHS, TooLarge
from evo.tracing.replay import OWN_CHANCE, generators

_SLOW_TREE = 2**21
"""The paths × seats above which a tree takes over half a minute to trace."""
_FEWEST_TRIALS, _MOST_TRIALS, _TRIAL_WORK = 4, 2048, 2**18


def unless_small(name: str, referee: Referee, tree: Callable[[], Game]) -> Game:
    """Returns a symmetric game of a few seats: by head count if its `tree` is large, else as that.

    Rules that cannot be played by head count get their tree too, or the tracer's error.
    """
    seats = len(referee.seats)
    if not all(map(chance.is_finite, referee.sources)):
        return tree()
    with suppress(InputError):
        with referee.running():
            referee.play_once()
        paths = len(referee.actions) ** seats
        if paths * seats > _SLOW_TREE:
            # A game that could have a tree gives it up only if every head count can be played.
            return build(name, referee, listing=paths <= MOST_PATHS)
    try:
        return tree()
    except TooLarge:  # its dice multiply the paths
        with suppress(InputError):
            return build(name, referee)
        raise


def build(name: str, referee: Referee, *, listing: bool = False) -> Game:
    """Returns the game, or raises `InputError`. With `listing`, all head counts are played now."""
    with referee.running():
        payoffs, size = _trials(referee)
    play, seats = HeadCounts(referee, size), len(referee.seats)
    if listing:
        payoffs = play.table
    one = Units.of(payoffs.reshape(1, -1), symmetric=True)
    units = replace(
        one, offsets=one.offsets * seats, sizes=one.sizes * seats, dusts=one.dusts * seats
    )
    magnitude = seats**2 * max(referee.high, -referee.low)
    # The sum of a duel decides payoffs that are never played, so a sample is not enough for it.
    is_constant = seats > 2 and one.is_constant(referee.least_sum, referee.most_sum, magnitude)
    total = round((referee.least_sum + referee.most_sum) / 2, 9 - int(np.log10(one.sizes[0])))
    domain = Domain(referee.actions)
    return Game(
        name,
        tuple(
            Seat(seat, (Decision(str(referee.questions[seat]), domain),), (0,), (0,))
            for seat in referee.seats
        ),
        (),
        play,
        GroupEngine,
        payoff_range=(referee.high - referee.low) or 1.0,
        constant_sum=float(rational(total)) if is_constant else None,
        units=units,
        symmetric=True,
    )


def _trials(referee: Referee) -> tuple[Array, int]:
    """Plays random head counts, each in two seatings, to test that the rules are symmetric.

    Returns a sample of the payoffs, and the mean work of one seating.
    """
    rng, seats, before = np.random.default_rng(0), len(referee.seats), generators()
    if referee.play_once() != referee.play_once() or generators() != before:
        raise InputError(f"the same deal and actions can give another result: {OWN_CHANCE}")
    actions, began, trials = len(referee.actions), referee.work, 0
    payoffs = [*referee.payoffs([0] * seats).values()]
    payoffs += referee.payoffs([actions - 1] * seats).values()
    while trials < _FEWEST_TRIALS or (trials < _MOST_TRIALS and referee.work - began < _TRIAL_WORK):
        # Most groups take a few actions in uneven numbers, as in ties and at thresholds.
        offered = rng.choice(actions, min(actions, rng.choice([2, 3, seats])), replace=False)
        shares = rng.dirichlet(np.full(len(offered), rng.choice([0.2, 1.0])))
        seating = np.append(offered[0], rng.choice(offered, seats - 1, p=shares))
        ours = referee.payoffs(sorted(seating.tolist()))
        theirs = referee.payoffs(rng.permutation(seating).tolist())
        referee.check_alike(list(ours.values()), [theirs[action] for action in ours])
        payoffs += ours.values()
        trials += 1
    return np.array(payoffs), (referee.work - began) // (2 * trials + 2)
