"""Play whole games in compiled code: B pairings side by side, each on G numbered deals.

The random words of a game depend on its key, its number and the move alone. So all pairings share
their dice, and two plays of one game differ only from where an action does.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from evo.core import chance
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

_LANES, _MOST_DEALS, _UNCHECKED, _UNWATCHED = 2**13, 2**6, 16, 256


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


class _Games(NamedTuple):
    """An array (B, G) of games under way."""

    position: Any
    weight: Array
    """The discount so far, or 0 once the game is over, or −1 once it has stalled."""
    totals: list[Array]
    is_random: Array
    """Whether any die or mixed action has had a say since the last mark; None if unwatched."""
    deviation: Deviation | None


class _Loop(NamedTuple):
    move: Array
    deadline: Array
    playing: Array
    games: _Games
    mark: Any
    """The games' positions and totals at an earlier move."""


def _without_stalls(games: _Games, mark: Any, turn: Array) -> tuple[_Games, Any]:
    """Ends the games that have come back to the `mark` unpaid, and for certain will do so for ever.

    The mark moves on at turns 1, 2, 4, …, so that a cycle of any length is found (Brent, 1980).
    """
    now = games.position, games.totals
    is_same = reduce(jnp.logical_and, jax.tree.leaves(jax.tree.map(jnp.equal, now, mark)))
    renews = turn & (turn - 1) == 0
    weight = jnp.where(is_same & ~games.is_random & (games.weight > 0), -1, games.weight)
    mark = jax.lax.cond(renews, lambda: now, lambda: mark)
    return games._replace(weight=weight, is_random=games.is_random & ~renews), mark


@pytree
class Table:
    """The games between each seat's `players`."""

    simulator: Simulator
    players: tuple[Players, ...]
    patience: int
    """Play stops once no game has ended for so many calls of the simulator."""
    may_stall: Static[bool]
    endless: float
    """What is added to the payoffs of a game that never ends: 0, or NaN to find out if any does."""
    dtype: Static[str]

    def played(
        self,
        indexes: Sequence[Array],
        words: Callable[[Array], Sequence[Array]],
        deals: int,
        seat: Array,
        deviation: Deviation | None = None,
    ) -> tuple[list[Array], Any]:
        """Returns a list with the `seat`'s payoffs (B, G), and None. With a `deviation` by that
        seat, it returns every seat's payoffs, and the deviation as it turned out.

        `indexes` has the players (B,) of each seat, and `words(move)` gives the random words.
        """
        shape, simulator = (len(indexes[0]), deals), self.simulator
        dtype = jax.dtypes.canonicalize_dtype(self.dtype)
        choosers = [players.chooser() for players in self.players]

        def advance(now: _Games, numbers: Sequence[Array]) -> tuple[_Games, None]:
            deviation, is_random = now.deviation, now.is_random is not None and now.is_random
            faults: Array = 0

            def choose(question: Question) -> Array:
                nonlocal deviation, is_random, faults
                own, chance = choosers[question.seat](indexes[question.seat], question)
                action = own
                if deviation is not None and question.seat == seat:
                    deviation, action = _deviated(deviation, question, own, now.weight)
                is_random |= question.asked & ((chance < 1) | (action != own))
                if self.players[question.seat].may_fail:
                    faults += jnp.where(question.asked, 0 * chance, 0)
                return action

            made = simulator.advance(now.position, numbers, now.weight > 0, choose)
            owed: list[Array] = [jnp.asarray(x + faults, dtype) for x in made.payoffs]
            owed = (
                owed if deviation else [sum(jnp.where(seat == s, x, 0) for s, x in enumerate(owed))]
            )
            paid = (jnp.where(now.weight > 0, now.weight * x, 0) for x in owed)
            weight = now.weight * made.factor.astype(dtype)
            weight = jnp.where(weight < NEGLIGIBLE, jnp.minimum(now.weight, 0), weight)
            totals = list(map(jnp.add, now.totals, paid))
            is_random = None if now.is_random is None else is_random | made.is_random
            return _Games(made.position, weight, totals, is_random, deviation), None

        def some_moves(loop: _Loop) -> _Loop:
            numbers = simulator.dealt(
                jax.vmap(words)(loop.move + np.arange(_UNCHECKED, dtype="int32"))
            )
            games = jax.lax.scan(advance, loop.games, numbers)[0]
            move = loop.move + _UNCHECKED
            mark = loop.mark
            if mark is not None:
                games, mark = _without_stalls(games, mark, (move - _UNWATCHED) // _UNCHECKED)
            playing = (games.weight > 0).sum(dtype="int32")
            deadline = jnp.where(playing < loop.playing, move + self.patience, loop.deadline)
            return _Loop(move, deadline.astype("int32"), playing, games, mark)

        def until(move: int, loop: _Loop) -> _Loop:
            def goes_on(loop: _Loop) -> Array:
                return (loop.playing > 0) & (loop.move < jnp.minimum(loop.deadline, move))

            return jax.lax.while_loop(goes_on, some_moves, loop)

        zeros = jnp.zeros(shape, dtype)
        totals = [zeros] * (len(self.players) if deviation else 1)
        games = _Games(simulator.start(shape), zeros + 1, totals, None, deviation)
        end = _Loop(
            np.int32(0), jnp.asarray(self.patience, "int32"), np.int32(zeros.size), games, None
        )
        if self.may_stall:  # watching for stalls is slow, and most games are over before it begins
            end = until(_UNWATCHED, end)
            mark = end.games.position, end.games.totals
            end = end._replace(games=end.games._replace(is_random=zeros > 0), mark=mark)
        end = until(2**30, end)
        lost = (
            jnp.where(end.games.weight != 0, self.endless, 0).astype(dtype) if self.may_stall else 0
        )
        return [total + lost for total in end.games.totals], end.games.deviation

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
            (paid,), _ = self.played(indexes, self._words(key, first, deals, own), deals, seat)
            return jnp.where(weights > 0, paid, 0).sum(axis=1)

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
            chance.unit(x)[None] for x in bits.random_words(key, 0, deals, 2, 1, stored=True)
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
        other, count = drawn(jnp.ones(others.shape), others, now.share)[0], others.sum(axis=-1)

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
    has_short_arrays = True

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
