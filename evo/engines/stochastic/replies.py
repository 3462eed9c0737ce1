"""Search for a better reply by simulation, which bounds exploitability from below only.

The candidates are a grid of simple strategies, and a network trained by policy gradient. The best
on one sample is measured on another, so that choosing it does not flatter it.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from evo.core.best_response import BestResponse, for_each_seat, swapped
from evo.core.engine import Solution
from evo.core.game import Game, Profile
from evo.core.host_payoffs import HostPayoffs
from evo.core.payoffs import Payoffs
from evo.engines.stochastic.model import model_of
from evo.engines.stochastic.sampled import (
    Simulated,
    count_weights,
    nanoseconds,
    simulators_of,
    surrogate,
)
from evo.engines.stochastic.simulation import Games, Table
from evo.jax_utils import bits
from evo.jax_utils.compiling import compiled, power_of_two, width
from evo.listeners import if_slow
from evo.strategies.arrays import Array
from evo.strategies.by_state import Learned, stacked
from evo.strategies.curve import Curve
from evo.strategies.network import PERCEPTRON
from evo.strategies.spaces import space_of
from evo.strategies.state_families import StateNetwork


class _Effort(NamedTuple):
    candidates: int
    batches: int
    nanoseconds: float
    """The time for each sample."""


_ROUGH, _THOROUGH = _Effort(11, 2, 5e6), _Effort(33, 16, 1e9)
_TRAINING_NANOSECONDS, _STANDARD_ERRORS, _FEW_GAMES = 5e9, 3.3, 2**12
_GAMES_A_STEP, _FEWEST_STEPS, _MOST_STEPS, _STEPS_A_CALL = 64, 32, 1024, 32


@dataclass(frozen=True)
class Search:
    """The `Estimator` of a game with a state."""

    game: Game
    tolerance: ClassVar[float] = 2e-3

    def payoffs(self, deals: int, *, quasi: bool) -> Payoffs:
        return Simulated(self.game, simulators_of(self.game).quickest, deals, quasi=quasi)

    def learning_payoffs(
        self, deals: int, seed: int, *, quasi: bool, tabular: bool, imperfect_recall: bool
    ) -> Payoffs:
        return self.payoffs(deals, quasi=quasi)

    def values(self, profile: Profile) -> tuple[Array, Array]:
        each = (
            _sampled(self.game, profile, seat, [], bits.keys(0)[0], _THOROUGH)[:, 0]
            for seat in range(len(profile))
        )
        means = np.array(list(each))
        return means.mean(axis=1), _stderr(means)

    def best_responses(
        self, profile: Profile, seed: int, games: int | None, width: float
    ) -> tuple[BestResponse, ...]:
        def respond(profile: Profile, seat: int) -> BestResponse:
            return _best_found(
                self.game, profile, seat, seed, games, _ROUGH if width == np.inf else _THOROUGH
            )

        return for_each_seat(profile, respond, symmetric=self.game.symmetric)

    def solve(self, key: Array, seed: int) -> Solution:
        raise AssertionError("the engine refuses refinement")


@dataclass(frozen=True)
class Rough(HostPayoffs):
    """Quick estimates, which follow a learner's progress in a large game."""

    seed: int = 0
    kind: ClassVar[str] = "estimated"

    def payoff(self, profile: Profile, seat: int) -> float:
        return self.best_response(profile, seat).value

    def best_response(self, profile: Profile, seat: int) -> BestResponse:
        return _best_found(self.game, profile, seat, self.seed, None, _ROUGH)


def _best_found(
    game: Game, profile: Profile, seat: int, seed: int, games: int | None, effort: _Effort
) -> BestResponse:
    choosing, measuring, training = bits.keys(seed, bits.Purpose.CERTIFICATE, seat, count=3)
    space, is_thorough = space_of(game.seats[seat].layout), effort is _THOROUGH
    candidates = space.population(min(space.natural_size(effort.candidates), effort.candidates))
    if is_thorough and game.seats[seat].has_choice:
        candidates += _trained(game, profile, seat, training)
    best = _sampled(game, profile, seat, candidates, choosing, effort).mean(axis=0)[1:].argmax()
    if is_thorough:  # a rough search keeps them all, to compile only once
        candidates, best = [candidates[best]], 0
    means = _sampled(game, profile, seat, candidates, measuring, effort, games)
    own, gains = means[:, 0], means[:, 1 + best] - means[:, 0]
    gain, margin = max(0.0, gains.mean()), _STANDARD_ERRORS * _stderr(gains)
    why = "no exact certificate exists, and " * (model_of(game).graph is None)
    return BestResponse(
        float(own.mean()),
        None,
        candidates[best] if gain else profile[seat],
        float(gain),
        float(_stderr(own)),
        (float(max(0, gain - margin)), float(gain + margin)),
        unbounded=f"{why}a search by simulation may miss the best reply",
    )


def _stderr(means: Array) -> Array:
    return means.std(axis=-1, ddof=1) / means.shape[-1] ** 0.5


def _table(game: Game, profile: Profile, seat: int, own: list[Curve]) -> Table:
    each = zip(swapped([[x] for x in profile], seat, own), game.seats, strict=True)
    return simulators_of(game).table([stacked(x, me.layout) for x, me in each])


def _cost(game: Game, table: Table) -> float:
    members = (member for players in table.players for member in players.members)
    return nanoseconds(game, table.simulator, sum(count_weights(x.params) for x in members))


def _sampled(
    game: Game,
    profile: Profile,
    seat: int,
    others: list[Curve],
    key: Array,
    effort: _Effort,
    games: int | None = None,
) -> Array:
    """Returns the mean payoffs (batches, 1 + n) of the seat's own strategy, and of n `others`."""
    table, rows = _table(game, profile, seat, [profile[seat], *others]), 1 + len(others)
    affordable = effort.nanoseconds * width() / (rows * effort.batches * _cost(game, table))
    deals = -(-games // effort.batches) if games else min(2**16, power_of_two(affordable))
    at_once = effort.batches if rows * deals * effort.batches <= _FEW_GAMES else None
    totals = _batches(Games.of(table, seat, deals), key, deals, effort.batches, at_once)
    simulators_of(game).check(means := np.asarray(totals)[..., 0] / deals)
    return means


@compiled("batches", "at_once", threads=False)
def _batches(kernel: Games, key: Array, deals: int, batches: int, at_once: int | None) -> Array:
    def total(batch: Array) -> Array:
        return kernel.total(key, batch * deals, deals)

    return jax.lax.map(total, np.arange(batches), batch_size=at_once)


def _trained(game: Game, profile: Profile, seat: int, key: Array) -> list[Curve]:
    """Returns a network trained against the other seats; or none, if games take too long."""
    me = game.seats[seat]
    family = StateNetwork(me.layout, histories=me.histories, source=PERCEPTRON, name="network")
    member = family.traced(family.example, False)
    assert isinstance(member, Learned)
    table = _table(game, profile, seat, [member])
    steps = _TRAINING_NANOSECONDS * width() / (2 * _GAMES_A_STEP * _cost(game, table))
    if steps < _FEWEST_STEPS:
        return []
    deals = _GAMES_A_STEP * min(16, power_of_two(steps / _MOST_STEPS))
    steps = min(steps, _MOST_STEPS)
    state = (member.params, _adam().init(member.params))
    report = if_slow("searching for a better reply")
    for first in range(0, int(steps), _STEPS_A_CALL):
        state = _train(game, seat, deals, table, member, state, key, first)
        report(first / steps, f"{first:,} steps")
    return [replace(member, params=jax.device_get(state[0]))]


def _adam() -> Any:
    import optax  # it is slow to import

    return optax.adam(-0.005)  # a negative rate climbs


@compiled("game", "seat", "deals")
def _train(
    game: Game,
    seat: int,
    deals: int,
    table: Table,
    member: Learned,
    state: Any,
    key: Array,
    first: int,
) -> Any:
    """Returns the parameters and Adam's state, after some more steps of policy gradient."""

    def step(number: Array, state: Any) -> Any:
        params, moments = state
        own = replace(table.players[seat], rules=(replace(member, params=params),))
        now = replace(table, players=swapped(table.players, seat, own))
        fresh = key + jnp.array([1, 0], "uint32") * (first + number).astype("uint32")
        _, improvement = surrogate(game, now, seat, fresh, deals)
        gradient = jax.grad(lambda x: improvement(replace(member, params=x))[seat])(params)
        updates, moments = _adam().update(
            jax.tree.map(lambda x: x / game.units.sizes[seat], gradient), moments
        )
        return jax.tree.map(jnp.add, params, updates), moments

    return jax.lax.fori_loop(0, _STEPS_A_CALL, step, state)
