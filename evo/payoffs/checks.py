"""What can only be learned about a game by playing it: its symmetry, and its seats' memory."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

import jax
import numpy as np

from evo.payoffs import bits, sources
from evo.payoffs.bits import Draw
from evo.payoffs.compiling import power_of_two
from evo.payoffs.protocol import Payoffs
from evo.payoffs.sources import assess_compiled
from evo.rules.protocol import Assessment, Game, Inexact, Profile
from strategies.arrays import Array, ratio
from strategies.curve import Curve
from strategies.domain import Layout
from strategies.errors import InputError
from strategies.pytree import pytree

T = TypeVar("T")

_BINS = 32
_SLACK = {"exact": 1e-9, "estimated": 4e-3}
"""The share of the payoff range that error alone could show."""


def has_imperfect_recall(game: Game) -> bool:
    return any(forgetful(game))


@lru_cache(maxsize=64)
def forgetful(game: Game) -> tuple[bool, ...]:
    """For each seat, whether it forgets a card, a fact or an action that bears on a later decision.

    If it does not, what an action is worth on a card cannot depend on how it chose earlier. So
    weigh the deals by a random earlier strategy, and see whether any such worth changes.
    """

    def forgets(seat: int, plain: Payoffs, weighted: Payoffs, profile: Profile) -> bool:
        me, each = game.seats[seat], (plain, weighted)
        arrivals = [payoffs.arrivals(profile, seat) for payoffs in each]
        widths = arrivals[1].widths
        cards = arrivals[1].edges[:, :-1] + 0.382 * widths
        worth = [
            ratio(payoffs.action_values(profile, seat).at(cards), density.at(cards))
            for payoffs, density in zip(each, arrivals, strict=True)
        ]
        change = worth[0] - worth[1]
        change = (np.abs(change - change[..., :1]) * me.layout.legal).max(axis=-1)
        mass, slack = arrivals[1].at(cards)[..., 0] * widths, _SLACK[plain.kind] * game.payoff_range
        levels = (me.depths == depth for depth in range(me.recalls, me.depths.max() + 1))
        return any((change * mass)[level].sum() > slack * mass[level].sum() for level in levels)

    def every_seat(plain: Payoffs, weighted: Payoffs, profile: Profile) -> tuple[bool, ...]:
        roles = enumerate(game.roles)
        return game.seated(
            [me.longest > 1 and forgets(s, plain, weighted, profile) for s, me in roles]
        )

    # A closed form cannot be weighed like that. The tests put its game's rules to this check.
    if game.closed_form is not None or all(me.longest == 1 for me in game.roles):
        return (False,) * len(game.seats)
    return _tried(game, every_seat)


@lru_cache(maxsize=64)
def check_symmetry(game: Game) -> None:
    """Refuse a game that is said to be symmetric if a strategy's payoff depends on its seat."""
    if not game.symmetric:
        return
    problem = f"{game.name} is marked symmetric, but {{}}: leave out symmetric=True"
    # Seats' fractions may differ by rounding. If they differ by more, their payoffs will.
    faced = ([replace(x, fractions=()) for x in seat.layout.domains] for seat in game.seats)
    if len({(*ours, *seat.depths) for ours, seat in zip(faced, game.seats, strict=True)}) > 1:
        raise InputError(problem.format("its seats face different decisions"))

    def differs(payoffs: Payoffs, _: Payoffs, profile: Profile) -> bool:
        hero, field = profile[:2]
        seats = range(len(profile))
        values = [
            payoffs.payoff(tuple(hero if s == me else field for s in seats), me) for me in seats
        ]
        return bool(np.ptp(values) > _SLACK[payoffs.kind] * game.payoff_range / 10)

    if _tried(game, differs):
        raise InputError(problem.format("a strategy's payoff depends on its seat"))


@pytree
class _Sampled(Payoffs):
    drawn: sources.Drawn
    kind = "estimated"

    def assess(self, profile: Profile, seat: int, draw: Draw | None = None) -> Assessment:
        return jax.device_get(assess_compiled(self.drawn, profile, seat, Draw(bits.keys(0)[0])))  # type: ignore[no-any-return]


def _tried(game: Game, test: Callable[[Payoffs, Payoffs, Profile], T]) -> T:
    """Run a test on payoffs without and with `imperfect_recall`, and a random profile."""
    plain, weighted = (sources.on_host(game, imperfect_recall=x) for x in (False, True))
    if plain is not None and weighted is not None:
        with suppress(Inexact):
            return test(plain, weighted, _random_profile(game, exact=True))
    deals = power_of_two(2**25 / game.play.size)
    plain, weighted = (
        _Sampled(
            game, sources.Drawn(game=game, deals=deals, quasi=True, bins=_BINS, imperfect_recall=x)
        )
        for x in (False, True)
    )
    return test(plain, weighted, _random_profile(game, exact=False))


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
