"""Where payoffs come from: integrals, a list of deals, or fresh deals at every call.

Each is a pytree with the same `assess`, and is all that a learner knows of the payoffs.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, replace
from typing import ClassVar, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from evo.games import chance
from evo.games.protocol import Assessment, Game, Profile, Scene, Seat
from evo.games.rows import Rows
from evo.payoffs import bits, sequences
from evo.payoffs.bits import Draw
from evo.payoffs.chances import cells_of, chances, decisions_at
from strategies.arrays import Array, namespace, sum_into
from strategies.curve import Curve
from strategies.domain import BINS
from strategies.pytree import Static, pytree

T = TypeVar("T")

_BLOCK_NUMBERS = 2**16
"""Deals are played in blocks that hold about this many numbers, to stay within the cache."""
_LARGEST_UNLISTED_TREE = 64


@pytree
class Integrals:
    """A game's closed form."""

    game: Static[Game]
    noisy: ClassVar[bool] = False

    def assess(self, profile: Profile, seat: int, draw: Draw | None = None) -> Assessment:
        assert self.game.closed_form is not None
        return self.game.closed_form(profile, seat)

    @property
    def cost(self) -> float:
        """Roughly the nanoseconds that assessing every role takes. Sets default step counts."""
        seats = self.game.seats
        return 1e4 + 30.0 * len(seats) * sum(role.layout.cells().size for role in self.game.roles)


@pytree
class OnDeals:
    """Payoffs as a mean over deals."""

    game: Static[Game]
    _: KW_ONLY
    bins: Static[int] = BINS
    """How finely action values over a continuous card are tallied."""
    forgetful: Static[bool] = False
    """Weigh action values by the seat's own earlier play, as one must if it forgets its cards."""

    def mean(self, total: Callable[[Scene, Array], T], draw: Draw | None) -> T:
        """The sum over all deals of `total(scene, weights)`, with weights that add up to one."""
        raise NotImplementedError

    def assess(self, profile: Profile, seat: int, draw: Draw | None = None) -> Assessment:
        game, me = self.game, self.game.seats[seat]
        edges = me.layout.cells(self.bins)

        def tallies(scene: Scene, weights: Array) -> list[Array]:
            played = [
                chances(game.seats[s], s, strategy, scene) for s, strategy in enumerate(profile)
            ]
            reaches = list(map(sequences.reaches, game.seats, played))
            stakes = game.play.stakes(scene.outcomes, reaches, seat)
            worth = sequences.continuations(me, stakes, played[seat])
            actions, others = worth[1:], game.play.arrivals(reaches, seat)
            own = reaches[seat][np.array(me.parents)]
            steered = own * 0.0 + others
            if self.forgetful:  # never quite zero, so that unreached decisions still improve
                actions = actions * (reaches[seat][sequences.parents(me)[1:]] + 1e-6)
                steered = (own + 1e-6) * others
            sums = (actions, steered, own, own * others)
            return [
                (worth[0] * weights).sum(),
                *(tally(me, seat, scene, edges, x * weights) for x in sums),
            ]

        value, *sums = self.mean(tallies, draw)
        widths = np.diff(edges)[..., None]
        per_card = np.divide(1, widths, out=np.zeros_like(widths), where=widths > 0)
        return Assessment(value, *(Curve.steps(edges, total * per_card) for total in sums))


@pytree
class Listed(OnDeals):
    """The same weighted deals at every call: exact, if they are all the deals there are."""

    scene: Scene
    weights: Array
    noisy: ClassVar[bool] = False

    def mean(self, total: Callable[[Scene, Array], T], draw: Draw | None) -> T:
        return total(self.scene, self.weights)

    @property
    def cost(self) -> float:
        return 2e4 + 8.0 * len(self.weights) * self.game.play.size * len(self.game.roles)


@pytree
class Drawn(OnDeals):
    """At least `deals` fresh deals for each `Draw`: random ones, or Sobol points if `quasi`."""

    deals: Static[int]
    _: KW_ONLY
    quasi: Static[bool] = False
    bins: Static[int] = 4 * BINS
    noisy: ClassVar[bool] = True

    def mean(self, total: Callable[[Scene, Array], T], draw: Draw | None, most: int = 2**30) -> T:
        assert draw is not None
        block = power_of_two(min(self.deals, max(most, 1), _BLOCK_NUMBERS / self.game.play.size))
        blocks = -(-self.deals // block)

        def one(index: Array) -> T:
            first = (draw.index * blocks + index) * block
            scene = draw_scene(self.game, draw.key, first, block, quasi=self.quasi)
            sums = total(scene, np.float32(1))
            return jax.tree.map(lambda x: x.astype("float64") / (blocks * block), sums)  # type: ignore[no-any-return]

        return sum_over(one, blocks)

    @property
    def cost(self) -> float:
        return 2e4 + 3.0 * self.deals * self.game.play.size * len(self.game.roles)

    def times(self, factor: int) -> Drawn:
        return replace(self, deals=self.deals * factor)


Payoffs: TypeAlias = Integrals | Listed | Drawn


def exact(game: Game, *, forgetful: bool = False) -> Integrals | Listed | None:
    """The game's exact payoffs, if it has them."""
    if game.closed_form is not None:
        return Integrals(game)
    if game.listed is None:
        return None
    return Listed(game=game, scene=game.listed[0], weights=game.listed[1], forgetful=forgetful)


def draw_scene(
    game: Game,
    key: Array,
    first: Array,
    count: int,
    *,
    quasi: bool = False,
    stream: Array = 0,
    stored: bool = True,
) -> Scene:
    """Deal and work out, in float32, the `count` deals numbered from `first`."""
    # Compiling every path of a large tree is slow, and a listed game has them worked out already.
    listed = game.listed if game.play.size > _LARGEST_UNLISTED_TREE else None
    needed = 1 if listed else len(chance.ranges(game.chance))
    if quasi:
        words = bits.sobol_words(key, first, count, needed)
    else:
        words = bits.random_words(key, first, count, needed, stream, stored=stored)
    if listed is None:
        return game.play.scene(chance.deal(game.chance, words), count, "float32")
    cuts = (np.cumsum(listed[1])[:-1] * (2**32 - 1)).astype("uint32")
    rows = jnp.searchsorted(cuts, words[0])
    return jax.tree.map(  # type: ignore[no-any-return]
        lambda a: jnp.asarray(a, "float32" if a.dtype.kind == "f" else None)[..., rows], listed[0]
    )


def tally(me: Seat, seat: int, scene: Scene, edges: Array, values: Array) -> Array:
    """(D, C, A): `values` (looks · A, S) summed by the decision and cell that each look is in."""

    def add(cards: Array, decisions: Array, rows: Array) -> Array:
        """(n, S), (n, 1 or S), (n, S)"""
        index = decisions.astype("int32") * edges.shape[1] + cells_of(me, cards, decisions, edges)
        rows = namespace(cards, rows).broadcast_to(rows, cards.shape)
        return sum_into(edges.size, index.ravel(), rows.ravel()).reshape(edges.shape)[:, :-1]

    xp, cards = namespace(scene, values), scene.cards[seat]
    decisions, width = decisions_at(me, scene.decisions[seat]), len(values) // len(cards)
    if isinstance(cards, Rows):
        columns = [sum(map(add, cards, decisions, values[a::width])) for a in range(width)]
    elif width <= 4:
        columns = [add(cards, decisions, values[a::width]) for a in range(width)]
    else:
        by_action = xp.moveaxis(values.reshape(len(cards), width, -1), 1, 0)
        if xp is jnp:
            return jax.vmap(add, (None, None, 0), -1)(cards, decisions, by_action)
        columns = [add(cards, decisions, rows) for rows in by_action]
    return xp.stack(columns, axis=-1)


def sum_over(term: Callable[[Array], T], count: Array) -> T:
    """term(0) + … + term(count − 1) as a compiled loop, for any pytree of arrays."""
    if isinstance(count, int) and count == 1:
        return term(0)
    term = jax.jit(term)  # traced once, though called twice
    zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(term, np.int64(0)))
    return jax.lax.fori_loop(  # type: ignore[no-any-return]
        np.int64(0), count, lambda i, total: jax.tree.map(jnp.add, total, term(i)), zeros
    )


def power_of_two(at_least: float) -> int:
    return 1 << max(0, int(np.ceil(np.log2(at_least))))
