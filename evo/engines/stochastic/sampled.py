"""Payoffs and their gradients, estimated from simulated games."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np

from evo.core.best_response import swapped
from evo.core.game import Game, Profile
from evo.core.payoffs import Objective, Payoffs
from evo.engines.stochastic.host_play import Host, OnHost
from evo.engines.stochastic.listing_states import traced_step
from evo.engines.stochastic.model import model_of
from evo.engines.stochastic.players import Called, Looked, Players
from evo.engines.stochastic.simulation import Games, Table
from evo.engines.stochastic.simulators import Listed, Simulator, Traced
from evo.engines.stochastic.tabulating import as_member
from evo.jax_utils import bits
from evo.jax_utils.bits import Draw
from evo.jax_utils.compiling import power_of_two
from evo.strategies.arrays import Array, pick
from evo.strategies.by_state import Learned, Ruled, among_offered, space_in, weights_of
from evo.strategies.curve import Curve
from evo.strategies.errors import InputError
from evo.strategies.parametric import Strategy, count, traced
from evo.strategies.pytree import Static, pytree

_SMALL = 2**17
"""A game with fewer transitions was listed with no need of a trace, and may still have one."""
_PLAYS = 6
"""A gradient from one game takes as long as so many plain games."""
_MEMBER_NANOSECONDS = 30.0
_NANOSECONDS_A_WEIGHT = 0.15


@dataclass(frozen=True, eq=False)
class Simulators:
    """A game's simulators, each made when it is first needed."""

    game: Game

    @cached_property
    def host(self) -> Host:
        counts = (tuple(len(x.actions) for x in me.layout.domains) for me in self.game.seats)
        return Host(model_of(self.game), self._widths, tuple(counts))

    @cached_property
    def quickest(self) -> Simulator:
        """The simulator for strategies that are curves or JAX functions."""
        model = model_of(self.game)
        tree, graph = model.tree, model.graph
        if (
            tree is None
            and graph
            and (cells := graph.steps.transitions.nnz + len(graph.steps.odds)) < _SMALL
        ):
            tree = traced_step(
                model.step, model.coding, graph.listing.rows, cells / graph.steps.count
            )
        found = tree and Traced.of(model, tree, self._widths, precise=self.game.precise)
        return found or self._general

    def table(self, batches: Sequence[Curve], simulator: Simulator | None = None) -> Table:
        """Returns the games among a batch of strategies for each seat."""
        game = self.game
        players = tuple(Players.of(game, seat, x, self.host) for seat, x in enumerate(batches))
        has_rules = any(isinstance(x, Looked | Called) for own in players for x in own.rules)
        simulator = self._general if has_rules else simulator or self.quickest
        if isinstance(simulator, OnHost):
            simulator = replace(simulator, features=any(own.members for own in players))
        model = model_of(game)
        return Table(
            simulator,
            players,
            model.patience * simulator.calls,
            model.may_stall,
            np.nan if model.must_end else 0.0,
            "float64" if game.precise else "float32",
        )

    def slowdown(self, seat: int, strategy: Strategy) -> float:
        """Returns the time of a game with this strategy, over that of a game between curves."""
        rule = strategy.rule if isinstance(strategy, Ruled) else None
        found = strategy if rule is None else as_member(self.game, rule, seat) or rule.source
        if isinstance(found, Learned):
            slow = nanoseconds(self.game, self.quickest, count_weights(found.params))
        elif rule is not None:
            slow = nanoseconds(self.game, self._general, 0)
        else:
            return 1.0
        return slow / nanoseconds(self.game, self.quickest, 0)

    def check(self, payoffs: Array) -> None:
        """Raises the `InputError` that explains any NaN among simulated payoffs."""
        if np.isfinite(payoffs).all():
            return
        while self.host.errors:
            error = self.host.errors.pop()
            if not self.host.errors:
                raise error
        raise InputError(
            "a simulated game has no payoff: a strategy gave no chances in some state, or play "
            "met a case that is too rare to have been traced: check the strategies' divisions, "
            "logs and roots, or make the game small enough to list"
        )

    @property
    def _widths(self) -> tuple[int, ...]:
        return tuple(me.actions for me in self.game.seats)

    @cached_property
    def _general(self) -> Simulator:
        model = model_of(self.game)
        return (
            Listed.of(model, model.graph, self._widths) if model.graph else OnHost(self.host, False)
        )


@lru_cache(maxsize=2)
def simulators_of(game: Game) -> Simulators:
    return Simulators(game)


def count_weights(params: Any) -> int:
    return sum(map(np.size, jax.tree.leaves(params)))


def nanoseconds(game: Game, simulator: Simulator, weights: int) -> float:
    """Returns the approximate time of one game, if its strategies evaluate so many `weights`."""
    each_call = _MEMBER_NANOSECONDS * bool(weights) + _NANOSECONDS_A_WEIGHT * weights
    return game.play.size * (simulator.nanoseconds + simulator.calls * each_call)


def surrogate(
    game: Game, table: Table, seat: int, key: Array, deals: int
) -> tuple[Array, Callable[[Curve], Array]]:
    """Returns the seats' mean payoffs, and a function of one seat's strategy with their gradient.

    Both are (seats,). The `table` has one player in each seat, and the gradient is right there.
    """
    layout = game.seats[seat].layout
    example = pick(space_in(layout).examples(features=bool(table.players[seat].members)), 0)
    paid, deviation, gains = jax.lax.stop_gradient(table).advantages(seat, example, key, deals)

    def improvement(strategy: Curve) -> Array:
        situations = deviation.situation
        chances = among_offered(weights_of(strategy, layout)(situations), situations.offered)
        taken = jnp.take_along_axis(chances, deviation.action[:, None], axis=1)[:, 0]
        return (gains * taken).mean(axis=1)

    return paid.mean(axis=1), improvement


@pytree
class Simulated(Payoffs):
    """Mean payoffs over `deals` random games."""

    simulator: Simulator
    deals: Static[int]
    weights: Static[int] = 0
    """The number of parameters that the strategies evaluate at each decision, for `cost`."""
    quasi: Static[bool] = False
    """Whether a caller may leave the key out, and get the same games at every call."""
    noisy: ClassVar[bool] = True
    finest: ClassVar[float] = 0.05
    has_short_arrays = True

    def value(self, profile: Sequence[Strategy], draw: Draw | None = None) -> Array:
        curves = tuple(map(traced, profile))
        table, changes = self._alone(curves), 0.0
        for seat, strategy in enumerate(curves):
            values, improvement = surrogate(self.game, table, seat, _key(draw), self.deals)
            changes += improvement(strategy)
        return values + (changes - jax.lax.stop_gradient(changes))

    def table(
        self,
        seat: int,
        rows: Strategy,
        opponents: Sequence[Strategy | None],
        draw: Draw | None = None,
    ) -> Array:
        batches = [
            jax.vmap(traced)(rows if own is None else own) for own in swapped(opponents, seat, None)
        ]
        table = simulators_of(self.game).table(batches, self.simulator)
        return Games.of(table, seat, self.deals).total(_key(draw), 0, self.deals) / self.deals

    def scores(self, seat: int, rows: Curve, rivals: Profile, draw: Draw | None) -> Array:
        """Returns `Payoffs.scores`. The rows share out the games, so that `cost` still holds."""
        fewer = replace(self, deals=power_of_two(max(1, _PLAYS * self.deals / count(rows))))
        return Payoffs.scores(fewer, seat, rows, rivals, draw)

    def objective(self, profile: Profile, seat: int, draw: Draw | None = None) -> Objective:
        _, improvement = surrogate(self.game, self._alone(profile), seat, _key(draw), self.deals)
        return lambda strategy: improvement(strategy)[seat]

    def times(self, factor: int) -> Self:
        return replace(self, deals=self.deals * factor)

    def cell_for_cell(self, seat: int) -> bool:
        return False

    @property
    def cost(self) -> float:
        roles = len(self.game.roles)
        return (
            _PLAYS
            * roles
            * self.deals
            * nanoseconds(self.game, self.simulator, roles * self.weights)
        )

    def _alone(self, profile: Profile) -> Table:
        return simulators_of(self.game).table(pick(profile, None), self.simulator)


def _key(draw: Draw | None) -> Array:
    """Returns a key of its own for each draw."""
    assert draw is not None
    index, zero = jnp.asarray(draw.index, "uint32"), np.uint32(0)
    return jnp.stack(bits.threefry(draw.key, [index, zero, zero, ~zero])[:2])
