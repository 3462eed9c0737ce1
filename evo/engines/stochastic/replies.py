"""Search for a better reply by simulation, which bounds exploitability from below only.

The candidates are a grid of simple strategies, and a network trained by policy gradient. The best
on one sample is measured on another, so that choosing it does not flatter it.
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from evo.core.best_response import BestResponse, for_each_seat, swapped
from evo.core.engine import Solution
from evo.core.game import Game, Profile
from evo.core.host_payoffs import HostPayoffs
from evo.core.payoffs import Payoffs
from evo.engines.stochastic.model import model_of
from evo.engines.stochastic.sampled import Simulated, nanoseconds, simulators_of, surrogate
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

_BATCHES, _STANDARD_ERRORS, _CANDIDATES = 16, 3.3, 33
_ROUGH, _THOROUGH, _TRAINING = 3e7, 2e9, 1e10
"""The nanoseconds for each sample, and for training."""
_GAMES_A_STEP, _FEWEST_STEPS, _MOST_STEPS, _STEPS_A_CALL = 64, 32, 1024, 32
_USUAL_STEP, _USUAL_WEIGHTS = 100.0, 2**13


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
        simulator = simulators_of(self.game).quickest
        # `deals` is meant for a traced step and plain strategies. Slower games get fewer.
        found = Simulated(self.game, simulator, deals, _USUAL_WEIGHTS * tabular)
        usual = 2 * len(self.game.roles) * deals * self.game.play.size * _USUAL_STEP
        return replace(
            found, deals=power_of_two(max(min(deals, 16) / 4, deals * min(1, usual / found.cost)))
        )

    def values(self, profile: Profile) -> tuple[Array, Array]:
        each = (
            _sampled(self.game, profile, seat, [], bits.keys(0)[0], _THOROUGH)[:, 0]
            for seat in range(len(profile))
        )
        means = np.array(list(each))
        return means.mean(axis=1), means.std(axis=1, ddof=1) / _BATCHES**0.5

    def best_responses(
        self, profile: Profile, seed: int, games: int | None, width: float
    ) -> tuple[BestResponse, ...]:
        def respond(profile: Profile, seat: int) -> BestResponse:
            return _best_found(self.game, profile, seat, seed, games, rough=width == np.inf)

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
        return _best_found(self.game, profile, seat, self.seed, None, rough=True)


def _best_found(
    game: Game, profile: Profile, seat: int, seed: int, games: int | None, *, rough: bool
) -> BestResponse:
    choosing, measuring, training = bits.keys(seed, bits.Purpose.CERTIFICATE, seat, count=3)
    space, budget = space_of(game.seats[seat].layout), _ROUGH if rough else _THOROUGH
    candidates = space.population(min(space.natural_size(_CANDIDATES), _CANDIDATES))
    if not rough and game.seats[seat].has_choice:
        candidates += _trained(game, profile, seat, training)
    best = _sampled(game, profile, seat, candidates, choosing, budget).mean(axis=0)[1:].argmax()
    if not rough:  # a rough search keeps them all, to compile only once
        candidates, best = [candidates[best]], 0
    means = _sampled(game, profile, seat, candidates, measuring, budget, games)
    own, gains = means[:, 0], means[:, 1 + best] - means[:, 0]
    gain, margin = max(0.0, gains.mean()), _STANDARD_ERRORS * gains.std(ddof=1) / _BATCHES**0.5
    why = "the game has too many states to list, so no exact certificate exists, and "
    return BestResponse(
        float(own.mean()),
        None,
        candidates[best] if gain else profile[seat],
        float(gain),
        float(own.std(ddof=1) / _BATCHES**0.5),
        (float(max(0, gain - margin)), float(gain + margin)),
        unbounded=why * (model_of(game).graph is None) + "the gain is that of the best reply found",
    )


def _table(game: Game, profile: Profile, seat: int, own: list[Curve]) -> Table:
    each = zip(swapped([[x] for x in profile], seat, own), game.seats, strict=True)
    return simulators_of(game).table([stacked(x, me.layout) for x, me in each])


def _sampled(
    game: Game,
    profile: Profile,
    seat: int,
    others: list[Curve],
    key: Array,
    budget: float,
    games: int | None = None,
) -> Array:
    """Returns the mean payoffs (batches, 1 + n) of the seat's own strategy, and of n `others`."""
    table = _table(game, profile, seat, [profile[seat], *others])
    cost = nanoseconds(table, game.play.size) * (1 + len(others))
    deals = (
        -(-games // _BATCHES)
        if games
        else min(2**16, power_of_two(budget * width() / cost / _BATCHES))
    )
    means = np.asarray(_batches(Games.of(table, seat, deals), key, deals))[..., 0] / deals
    simulators_of(game).check(means)
    return means


@compiled(threads=False)
def _batches(kernel: Games, key: Array, deals: int) -> Array:
    return jax.lax.map(lambda batch: kernel.total(key, batch * deals, deals), np.arange(_BATCHES))


def _trained(game: Game, profile: Profile, seat: int, key: Array) -> list[Curve]:
    """Returns a network trained against the other seats; or none, if games take too long."""
    me = game.seats[seat]
    family = StateNetwork(me.layout, histories=me.histories, source=PERCEPTRON, name="network")
    member = family.traced(family.example, False)
    assert isinstance(member, Learned)
    table = _table(game, profile, seat, [member])
    steps = _TRAINING * width() / (2 * _GAMES_A_STEP * nanoseconds(table, game.play.size))
    if steps < _FEWEST_STEPS:
        return []
    deals, steps = (
        _GAMES_A_STEP * min(16, power_of_two(steps / _MOST_STEPS)),
        min(steps, _MOST_STEPS),
    )
    state, report = (
        (member.params, _adam().init(member.params)),
        if_slow("searching for a better reply"),
    )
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
