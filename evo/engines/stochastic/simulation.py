"""Play whole games in compiled code: B pairings side by side, each on G numbered deals.

The random words of a game depend on its key, its number and the move alone. So all pairings share
their dice, and two plays of one game differ only from where an action does.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from evo.core.kernel import over_blocks
from evo.engines.stochastic.players import Players, drawn
from evo.engines.stochastic.simulators import Question, Simulator
from evo.jax_utils import bits
from evo.jax_utils.compiling import power_of_two, width
from evo.strategies.arrays import Array
from evo.strategies.by_state import Situation
from evo.strategies.pytree import Static, pytree

NEGLIGIBLE = 1e-7
"""A discounted game is cut off once its payoffs count for less than this."""

_LANES, _MOST_DEALS, _UNCHECKED = 2**12, 2**9, 4


class Deviation(NamedTuple):
    """In each game, one decision at which a seat is made to take another action than its own."""

    due: Array
    """The sum of its decisions' discounts that is still to pass before that one."""
    share: Array
    """A uniform number that picks the other action."""
    situation: Situation
    action: Array
    weight: Array
    """The number of other actions, over the decision's discount. It is 0 until the deviation."""


@pytree
class Table:
    """The games between each seat's `players`."""

    simulator: Simulator
    players: tuple[Players, ...]
    patience: int
    """Play stops once no game has ended for so many calls of the simulator."""
    dtype: Static[str]

    def played(
        self,
        indexes: Sequence[Array],
        words: Callable[[Array], Sequence[Array]],
        deals: int,
        seat: int | None = None,
        deviation: Deviation | None = None,
    ) -> tuple[list[Array], Any]:
        """Returns each seat's payoffs (B, G), and the `deviation` of a `seat` as it turned out.

        `indexes` has the players (B,) of each seat, and `words(move)` gives the random words.
        """
        shape, simulator = (len(indexes[0]), deals), self.simulator
        dtype = jax.dtypes.canonicalize_dtype(self.dtype)
        choosers = [players.chooser() for players in self.players]

        def advance(move: Array, carry: Any) -> Any:
            position, weight, totals, deviation = carry
            faults = 0

            def choose(question: Question) -> Array:
                nonlocal deviation, faults
                action, fault = choosers[question.seat](indexes[question.seat], question)
                faults += fault
                if question.seat == seat:
                    deviation, action = _deviated(deviation, question, action, weight)
                return action

            position, paid, factor = simulator.advance(position, words(move), weight > 0, choose)
            each = zip(totals, paid, strict=True)
            totals = [
                x + jnp.where(weight > 0, weight * (new + faults), 0).astype(dtype)
                for x, new in each
            ]
            weight = weight * factor.astype(dtype)
            return position, jnp.where(weight < NEGLIGIBLE, 0, weight), totals, deviation

        def some_moves(state: Any) -> Any:
            move, deadline, playing, carry = state
            carry = jax.lax.fori_loop(0, _UNCHECKED, lambda n, x: advance(move + n, x), carry)
            left = (carry[1] > 0).sum(dtype="int32")
            return (
                move + _UNCHECKED,
                jnp.where(left < playing, move + self.patience, deadline),
                left,
                carry,
            )

        zeros = jnp.zeros(shape, dtype)
        carry = simulator.start(shape), zeros + 1, [zeros] * len(self.players), deviation
        start = (
            jnp.asarray(0, int),
            jnp.asarray(self.patience, int),
            np.int32(shape[0] * deals),
            carry,
        )
        *_, carry = jax.lax.while_loop(lambda x: (x[2] > 0) & (x[0] < x[1]), some_moves, start)
        return carry[2], carry[3]

    def totals(
        self,
        seat: Array,
        shape: tuple[int, int],
        key: Array,
        first: Array,
        weights: Array,
        streams: Array = None,
    ) -> Array:
        """Returns (P, Q): the `seat`'s total over deals from `first` on, with these `weights` (G,).

        Its own players are the rows, and the other seats' are the columns.
        """
        pairings, deals = shape[0] * shape[1], len(weights)
        at_once = min(pairings, max(1, _LANES * width() // deals))
        order = np.minimum(np.arange(-(-pairings // at_once) * at_once), pairings - 1)

        def some(pairs: Array) -> Array:
            rows, columns = jnp.divmod(pairs, shape[1])
            indexes = [jnp.where(seat == s, rows, columns) for s in range(len(self.players))]
            own = None if streams is None else jnp.asarray(streams)[rows, columns]
            paid, _ = self.played(indexes, self._words(key, first, deals, own), deals)
            return jnp.where(weights > 0, jnp.stack(paid)[seat], 0).sum(axis=1)

        return jax.lax.map(some, order.reshape(-1, at_once)).ravel()[:pairings].reshape(shape)

    def advantages(
        self, seat: int, example: Situation, key: Array, deals: int
    ) -> tuple[Array, Deviation, Array]:
        """Returns the payoffs (seats, G), a deviation in each game, and its advantage (seats, G).

        Every seat has one player. Each game is played again, with another action at one of the
        `seat`'s decisions, drawn in proportion to its discount. The advantage is what that gains,
        over the chance of trying it. So Σ advantage × ∇(chance of that action) / G is an unbiased
        estimate of the gradient of the payoffs. `example` is any one of the seat's situations.
        """
        indexes, words = [np.zeros(1, int)] * len(self.players), self._words(key, 0, deals, None)
        when, which = (
            bits.unit(x)[None] for x in bits.random_words(key, 0, deals, 2, 1, stored=True)
        )
        zeros = jnp.zeros((1, deals), jax.dtypes.canonicalize_dtype(self.dtype))
        if not self.players[seat].members:
            example = example._replace(features=example.features[:0])
        blank = jax.tree.map(lambda x: jnp.broadcast_to(x, (1, deals, *np.shape(x))), example)
        never = Deviation(zeros - 1, which, blank, zeros.astype("int32"), zeros)
        paid, counted = self.played(indexes, words, deals, seat, never)
        discounts = -1 - counted.due
        other, found = self.played(
            indexes, words, deals, seat, never._replace(due=when * discounts)
        )
        gains = (jnp.stack(other) - jnp.stack(paid)) * discounts * found.weight
        return jnp.stack(paid)[:, 0], jax.tree.map(lambda x: x[0], found), gains[:, 0]

    def _words(
        self, key: Array, first: Array, deals: int, streams: Array
    ) -> Callable[[Array], Any]:
        def of_stream(move: Array, stream: Array) -> list[Array]:
            tweaked = key + jnp.array([0, 1], "uint32") * move.astype("uint32")
            return bits.random_words(
                tweaked, first, deals, self.simulator.words, stream, stored=True
            )

        if streams is None:
            return lambda move: of_stream(move, 0)
        return lambda move: jax.vmap(of_stream, (None, 0))(move, streams)


def _deviated(
    now: Deviation, question: Question, action: Array, discount: Array
) -> tuple[Deviation, Array]:
    """Returns the deviation after this question, and the action: another one where it falls due."""
    situation, passing = question.situation, question.asked * discount
    is_due = (now.due >= 0) & (now.due < passing)
    others = situation.offered & (np.arange(situation.offered.shape[-1]) != action[..., None])
    if situation.offered.shape[-1] == 2:
        other, count = 1 - action, 1
    else:
        other, count = drawn(1.0, others, now.share)[0], others.sum(axis=-1)

    def kept(old: Array, new: Array) -> Array:
        return jnp.where(is_due.reshape(is_due.shape + (1,) * (old.ndim - 2)), new, old).astype(
            old.dtype
        )

    situation = situation._replace(
        features=situation.features[..., : now.situation.features.shape[-1]]
    )
    found = Deviation(
        now.due - passing,
        now.share,
        jax.tree.map(kept, now.situation, situation),
        kept(now.action, other),
        kept(now.weight, count / discount),
    )
    return found, jnp.where(is_due, other, action)


@pytree
class Games:
    """The kernel of a round robin, on shared deals or on each pairing's own `streams` (P, Q)."""

    table: Table
    seat: Array
    shape: Static[tuple[int, int]]
    block: Static[int]
    streams: Array | None = None

    @staticmethod
    def of(table: Table, seat: int, deals: int, streams: Array | None = None) -> "Games":
        sizes = [players.size for players in table.players]
        shape = sizes[seat], max(sizes[:seat] + sizes[seat + 1 :], default=1)
        most = max(_MOST_DEALS, power_of_two(_LANES * width() / (shape[0] * shape[1])))
        block = power_of_two(deals) if deals <= most else most
        return Games(table, np.int32(seat), shape, block, streams)

    def total(self, key: Array, first: Array, deals: Array) -> Array:
        def term(first: Array, weights: Array) -> Array:
            return self.table.totals(self.seat, self.shape, key, first, weights, self.streams)

        return over_blocks(term, first, deals, self.block)
