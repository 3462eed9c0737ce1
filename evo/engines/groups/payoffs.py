"""The exact payoffs of a group game: on the host, and compiled if all head counts are listed."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import jax
import jax.numpy as jnp
import numpy as np

from evo.algebra.compositions import compositions, log_coefficients, positions
from evo.core.game import Assessment, Game, Profile
from evo.core.host_payoffs import HostCounterfactuals
from evo.core.kernel import Opponents, columns
from evo.core.payoffs import CounterfactualPayoffs, ExactPayoffs
from evo.engines.groups.head_counts import MOST_WORK, HeadCounts, action_values
from evo.jax_utils.bits import Draw
from evo.strategies.arrays import Array, namespace, pick
from evo.strategies.curve import Curve
from evo.strategies.errors import InputError
from evo.strategies.parametric import Strategy, count, traced
from evo.strategies.pytree import pytree


def play_of(game: Game) -> HeadCounts:
    assert isinstance(game.play, HeadCounts)
    return game.play


class OnDemand(HostCounterfactuals):
    """Payoffs on the host, from only those head counts that a profile can lead to."""

    def payoff(self, profile: Profile, seat: int) -> float:
        own = _chances(profile[seat])
        support = np.flatnonzero(own)
        return float(own[support] @ self._values(_others(profile, seat), support.tolist()))

    def assess(self, profile: Profile, seat: int) -> Assessment:
        values = self._values(_others(profile, seat), range(self.game.seats[0].actions))
        return _assessment(self.game, profile[seat], values)

    def arrivals(self, profile: Profile, seat: int) -> Curve:
        return Curve.steps(self.game.seats[0].layout.cells(), np.ones((1, 1, 1)))

    def round_robin(
        self,
        seat: int,
        rows: Curve,
        opponents: Opponents,
        advance: Callable[[float], None] = lambda share: None,
    ) -> Array:
        ours = np.array([_chances(pick(rows, i)) for i in range(count(rows))])
        support, others = np.flatnonzero(ours.any(axis=0)), _others(opponents, seat)
        width, play = columns(others), play_of(self.game)
        if len(support) * width * play.size > MOST_WORK and not play.can_list(MOST_WORK):
            raise InputError(
                "this round robin has too many head counts to play: name the entrants, or give "
                f"--population {math.isqrt(MOST_WORK // play.size)} or less"
            )
        batches, values = dict(zip(map(id, others), others, strict=True)), []
        for column in range(width):
            picked = pick(batches, column)
            values.append(self._values([picked[id(x)] for x in others], support.tolist()))
            advance(1 / width)
        return ours[:, support] @ np.transpose(values)

    def _values(self, others: Sequence[Curve], actions: Iterable[int]) -> Array:
        distinct = dict(zip(map(id, others), others, strict=True))
        crowd, known = Counter[tuple[float, ...]](), dict[bytes, tuple[float, ...]]()
        for key, seats in Counter(map(id, others)).items():
            numbers = distinct[key].edges.tobytes() + distinct[key].terms.tobytes()
            if numbers not in known:
                known[numbers] = tuple(_chances(distinct[key]).tolist())
            crowd[known[numbers]] += seats
        game, in_order = self.game, tuple(sorted(crowd.items()))
        return action_values(play_of(game), in_order, tuple(actions), game.units.offsets[0])


@pytree
class Tabulated(CounterfactualPayoffs, ExactPayoffs, OnDemand):
    """Payoffs from the table of all C head counts of the other seats, for compiled code too."""

    counts: Array  # (C, A)
    log_ways: Array  # (C,): the logarithm of the number of seatings that have each head count
    fewer: Array  # (C, A): the row in which a seat moves from each action to the last, or else C
    payoffs: Array  # (C, A), less the offset

    @staticmethod
    def of(game: Game) -> "Tabulated":
        play = play_of(game)
        counts, moves = compositions(play.seats - 1, play.actions), np.eye(play.actions, dtype=int)
        fewer = np.full(counts.shape, len(counts))
        for action, takes in enumerate(counts.T > 0):
            fewer[takes, action] = positions(counts[takes] - moves[action] + moves[-1])
        fewer[:, -1] = np.arange(len(counts))
        payoffs = play.table - game.units.offsets[0]
        return Tabulated(game, counts.astype(float), log_coefficients(counts), fewer, payoffs)

    def value(self, profile: Sequence[Strategy], draw: Draw | None = None) -> Array:
        chances = jnp.stack([_chances(traced(strategy)) for strategy in profile])
        seats = np.arange(len(profile))
        others = (seats[:, None] + seats[1:]) % len(seats)
        return (chances * jax.vmap(self._against_each)(chances[others])).sum(axis=1)

    def table(
        self,
        seat: int,
        rows: Strategy,
        opponents: Sequence[Strategy | None],
        draw: Draw | None = None,
    ) -> Array:
        chances: Callable[[Strategy], Array] = jax.vmap(lambda one: _chances(traced(one)))
        theirs = jnp.stack([chances(batch) for batch in _others(opponents, seat)], axis=1)
        return chances(rows) @ jax.lax.map(self._against_each, theirs).T

    def host_table(
        self, seat: int, rows: Curve, opponents: Opponents, draw: Draw | None = None
    ) -> Array:
        return self.round_robin(seat, rows, opponents)

    def assess(self, profile: Profile, seat: int, draw: Draw | None = None) -> Assessment:
        others = _others(profile, seat)
        if namespace(self, profile) is np:
            return OnDemand.assess(self, profile, seat)
        if all(other is others[0] for other in others):
            logs = jnp.log(jnp.maximum(_chances(others[0]), np.finfo("float32").tiny))
            values = jax.nn.softmax(self.log_ways + self.counts @ logs) @ self.payoffs
        else:
            values = self._against_each(jnp.stack(list(map(_chances, others))))
        return _assessment(self.game, profile[seat], values)

    @property
    def cost(self) -> float:
        return 5e3 + 2.0 * int(self.payoffs.size) + 10.0 * len(self.payoffs)

    def _against_each(self, others: Array) -> Array:
        """Returns the action values (A,) against seats with their own `others` (n - 1, A).

        All seats start at the last action, and one after another moves to the action that it draws.
        """

        def move(weights: Array, chances: Array) -> tuple[Array, None]:
            return jnp.append(weights, 0)[self.fewer] @ chances, None

        start = jnp.zeros(len(self.payoffs), others.dtype).at[0].set(1)
        return jax.lax.scan(move, start, others)[0] @ self.payoffs


def _others(profile: Sequence[Array], seat: int) -> list[Array]:
    return [*profile[:seat], *profile[seat + 1 :]]


def _chances(strategy: Curve) -> Array:
    return strategy.total()[0]


def _assessment(game: Game, own: Curve, values: Array) -> Assessment:
    actions = Curve.steps(game.seats[0].layout.cells(), values[None, None])
    sure = np.ones(1)
    return Assessment.of_fresh_cards(_chances(own) @ values, actions, own=sure, others=sure)
