"""Test a game for symmetry, imperfect recall and undefined payoffs, by playing it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

import numpy as np

from evo.core.engine import engine_of
from evo.core.game import Assessment, Game, Inexact, Profile
from evo.engines.continuous import undefined
from evo.engines.continuous.rollout import Rollout
from evo.engines.continuous.simulated import dealt_on_host
from evo.engines.monte_carlo.estimates import assessments
from evo.engines.sequence_form import sources
from evo.jax_utils import bits
from evo.strategies.amounts import Knots
from evo.strategies.arrays import Array, ratio
from evo.strategies.curve import Curve, join
from evo.strategies.domain import Layout
from evo.strategies.errors import InputError
from evo.strategies.parametric import Strategy, sketched

T = TypeVar("T")

_BINS = 256
_SLACK = {"exact": 1e-9, "estimated": 2e-4}
"""The difference, relative to a seat's payoff scale, that rounding or binning could cause."""
_STANDARD_ERRORS = 6

Assess = Callable[[Profile, int, bool], list[Assessment]]
"""Maps a profile, seat and `imperfect_recall` to one exact assessment, or one per replicate."""


def forgetful_seats(game: Game) -> tuple[bool, ...]:
    """Returns, for each seat, whether it forgets something that bears on a later decision.

    That may be a card, a fact or an action. With perfect recall, an action's value on a card cannot
    depend on the seat's earlier choices. So the deals are weighted by a random earlier strategy, to
    see whether any action value changes.
    """

    def forgets(seat: int, assess: Assess, profile: Profile) -> bool:
        me, (plain, weighted) = game.seats[seat], (assess(profile, seat, x) for x in (False, True))
        widths = (arrivals := weighted[0].arrivals).widths
        cards = arrivals.edges[:, :-1] + 0.382 * widths

        def action_values(replicates: list[Assessment]) -> Array:
            found = [ratio(x.actions.at(cards), x.arrivals.at(cards)) for x in replicates]
            return me.layout.without_padding(np.array(found))

        change = (before := action_values(plain)) - action_values(weighted)
        # Values are taken relative to the best action: a very bad one has a large rounding error.
        best = before.mean(axis=0, keepdims=True).argmax(axis=-1)[..., None]
        change = _clearly(change - np.take_along_axis(change, best, axis=-1), before).max(axis=-1)
        mass, slack = arrivals.at(cards)[..., 0] * widths, _slack(plain) * game.units.sizes[seat]
        levels = (me.depths == depth for depth in range(me.recalls, me.depths.max() + 1))
        return any((change * mass)[level].sum() > slack * mass[level].sum() for level in levels)

    def every_seat(assess: Assess, profile: Profile) -> tuple[bool, ...]:
        roles = enumerate(game.roles)
        return game.seated([me.longest > 1 and forgets(s, assess, profile) for s, me in roles])

    # A closed form cannot be weighed like that. The tests put its game's rules to this check.
    if game.closed_form is not None or all(me.longest == 1 for me in game.roles):
        return (False,) * len(game.seats)
    return _tried(game, every_seat)


@lru_cache(maxsize=64)
def check_symmetry(game: Game) -> None:
    """Refuse a game that is said to be symmetric if a strategy's payoff depends on its seat."""
    is_checked_as_built = game.is_repeated or game.has_state or engine_of(game).head_counts
    if not game.symmetric or is_checked_as_built:
        return
    problem = f"{game.name} is marked symmetric, but {{}}: leave out symmetric=True"
    # Seats' fractions may differ by rounding. If they differ by more, their payoffs will.
    faced = ([replace(x, fractions=()) for x in seat.layout.domains] for seat in game.seats)
    if len({(*ours, *seat.depths) for ours, seat in zip(faced, game.seats, strict=True)}) > 1:
        raise InputError(problem.format("its seats face different decisions"))

    def differs(assess: Assess, profile: Profile) -> bool:
        hero, field = profile[:2]
        seats = range(len(profile))
        replicates = [
            assess(tuple(hero if s == me else field for s in seats), me, False) for me in seats
        ]
        values = np.array([[found.value for found in own] for own in replicates]).T
        slack = _slack(replicates[0]) * game.units.sizes[0] / 10
        return bool(_clearly(values - values[:, :1], values).max() > slack)

    if _amounts_differ(game) if game.has_amounts else _tried(game, differs):
        raise InputError(problem.format("a strategy's payoff depends on its seat"))


def check_entrants(game: Game, entrants: Sequence[Sequence[Strategy]]) -> None:
    """Refuse each role's `entrants` if they lead to a payoff that is undefined.

    Only continuous actions can, since rules with a NaN at a listed action are refused outright.
    """
    if game.has_amounts:
        undefined.check_entrants(game, [list(map(sketched, own)) for own in entrants])


def _amounts_differ(game: Game) -> bool:
    """Whether payoffs depend on the seat. Ties are not tried: many rules break them by seat."""
    rng, seats, at = np.random.default_rng(0), range(len(game.seats)), dealt_on_host(game, 2**15)

    def strategy(layout: Layout, table: Curve) -> Curve:
        rows = [table.row(d) for d in range(len(layout.domains))]
        for d, domain in enumerate(layout.domains):
            if domain.amounts:
                quantiles = np.sort(rng.uniform(*domain.amounts, (3, 3)))
                rows[d] = Knots(np.linspace(domain.low, domain.high, 3), quantiles).curve(domain)
        return join(rows)

    hero, field = (
        strategy(game.seats[0].layout, x) for x in _random_profile(game, exact=False)[:2]
    )
    each = (Rollout(game, tuple(hero if s == me else field for s in seats), (me,)) for me in seats)
    values = np.hstack([walk.paid(at) for walk in each]).reshape(16, -1, len(seats)).mean(axis=1)
    slack = _SLACK["estimated"] * game.units.sizes[0]
    return bool(_clearly(values - values[:, :1], values).max() > slack)


def _slack(replicates: list[Assessment]) -> float:
    return _SLACK["exact" if len(replicates) == 1 else "estimated"]


def _clearly(differences: Array, values: Array) -> Array:
    """Returns a lower confidence bound on |mean difference|, allowing for rounding in `values`."""
    count = len(differences)
    error = differences.std(axis=0, ddof=count > 1) / np.sqrt(count)
    doubt = _STANDARD_ERRORS * error + 1e-13 * np.abs(values).max(axis=0)
    return np.maximum(np.abs(differences.mean(axis=0)) - doubt, 0)


def _tried(game: Game, test: Callable[[Assess, Profile], T]) -> T:
    """Run a test on a random profile: with exact payoffs if it can be."""

    def exactly(profile: Profile, seat: int, forgets: bool) -> list[Assessment]:
        if (payoffs := sources.on_host(game, imperfect_recall=forgets)) is None:
            raise Inexact
        return [payoffs.assess(profile, seat)]

    def sampled(profile: Profile, seat: int, forgets: bool) -> list[Assessment]:
        edges, key = game.seats[seat].layout.cells(_BINS), bits.keys(0)[0]
        return assessments(game, profile, seat, edges, key, imperfect_recall=forgets)

    with suppress(Inexact):
        return test(exactly, _random_profile(game, exact=True))
    return test(sampled, _random_profile(game, exact=False))


def _random_profile(game: Game, *, exact: bool) -> Profile:
    rng = np.random.default_rng(0)

    def strategy(layout: Layout) -> Curve:
        # Where there are few cards, each must be told from the next.
        few = exact and all(domain.every_card is not None for domain in layout.domains)
        # Few bins make a sampled check sharp, and an integral quick.
        edges: Array = layout.cells(bins := 256 if few else 2 if exact else 4)
        shape = (len(edges), edges.shape[1] - 1, layout.legal.shape[-1])
        weights = (0.05 + rng.random(shape) ** 3) * layout.legal
        table = Curve.table(layout, weights / weights.sum(axis=-1, keepdims=True), bins)
        if few or not exact:
            return table
        edges = edges.copy()  # off the middle, about which a game may be symmetric
        edges[:, 1] += np.where(layout.whole, 0, layout.span * rng.integers(3, 20) / 101)[:, 0]
        return Curve(edges, table.terms)

    return tuple(strategy(seat.layout) for seat in game.seats)
