"""Where payoffs come from: integrals, a list of deals, or fresh deals at every call.

Each is a pytree with the same `assess`, and is all that a learner knows of the payoffs.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from evo.games import chance
from evo.games.protocol import Assessment, Game, Profile, Scene
from evo.payoffs import bits, sequences
from evo.payoffs.bits import Draw
from strategies.arrays import Array, namespace, sum_into
from strategies.curve import Curve
from strategies.domain import BINS

T = TypeVar("T")

_BLOCK_NUMBERS = 2**16
"""Deals are played in blocks that hold about this many numbers, to stay within the cache."""
_LARGEST_UNLISTED_TREE = 64


def static(**options: Any) -> Any:
    """Mark a dataclass field as part of the compiled program, not one of its inputs."""
    return field(metadata={"static": True}, **options)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Integrals:
    """A game's closed form."""

    game: Game = static()
    noisy: ClassVar[bool] = False

    def assess(self, profile: Profile, seat: int, draw: Draw | None = None) -> Assessment:
        assert self.game.closed_form is not None
        return self.game.closed_form(profile, seat)


@dataclass(frozen=True, kw_only=True)
class OnDeals:
    """Payoffs as a mean over deals."""

    game: Game = static()
    bins: int = static(default=BINS)
    """How finely action values over a continuous card are tallied."""
    binned: bool = static(default=False)
    """Whether strategies, too, see no more of a card than its bin."""
    forgetful: bool = static(default=False)
    """Weigh action values by the seat's own earlier play, as one must if it forgets its cards."""

    def mean(self, total: Callable[[Scene, Array], T], draw: Draw | None) -> T:
        """The sum over all deals of `total(scene, weights)`, with weights that add up to one."""
        raise NotImplementedError

    def assess(self, profile: Profile, seat: int, draw: Draw | None = None) -> Assessment:
        game, me = self.game, self.game.seats[seat]
        edges = me.layout.cells(self.bins)

        def tallies(scene: Scene, weights: Array) -> list[Array]:
            xp = namespace(scene, profile)
            chances = [
                sequences.chances(game, s, strategy, scene, binned=self.binned)
                for s, strategy in enumerate(profile)
            ]
            reaches = list(map(sequences.reaches, game.seats, chances))
            stakes = game.play.stakes(scene.outcomes, reaches, seat)
            value, actions = sequences.continuations(me, stakes, chances[seat])
            own = sequences.look_reaches(me, chances[seat])
            others = game.play.arrivals(reaches, seat)
            steered = xp.maximum(own, 1e-6) if self.forgetful else xp.ones_like(own)
            decisions = sequences.decisions_at(me, scene.decisions[seat])
            cells = sequences.cells_of(me, scene.cards[seat], decisions, edges)
            index = (decisions * edges.shape[1] + cells).ravel().astype("int32")

            def tally(values: Array) -> Array:
                """(looks, A, S) -> (D, C, A)"""
                rows = xp.moveaxis(values * weights, 1, -1).reshape(len(index), -1)
                return sum_into(edges.size, index, rows).reshape(*edges.shape, -1)[:, :-1]

            densities = (steered * others, own, own * others)
            return [
                (value * weights).sum(),
                tally(actions * steered[:, None]),
                *(tally(density[:, None]) for density in densities),
            ]

        value, *sums = self.mean(tallies, draw)
        widths = np.diff(edges)[..., None]
        per_card = np.divide(1, widths, out=np.zeros_like(widths), where=widths > 0)
        return Assessment(value, *(Curve.steps(edges, total * per_card) for total in sums))


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Listed(OnDeals):
    """The same weighted deals at every call: exact, if they are all the deals there are."""

    scene: Scene
    weights: Array
    noisy: ClassVar[bool] = False

    def mean(self, total: Callable[[Scene, Array], T], draw: Draw | None) -> T:
        return total(self.scene, self.weights)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class Drawn(OnDeals):
    """At least `deals` fresh deals for each `Draw`: random ones, or Sobol points if `quasi`."""

    deals: int = static()
    quasi: bool = static(default=False)
    bins: int = static(default=4 * BINS)
    noisy: ClassVar[bool] = True

    def mean(self, total: Callable[[Scene, Array], T], draw: Draw | None) -> T:
        assert draw is not None
        block = min(power_of_two(self.deals), power_of_two(_BLOCK_NUMBERS / self.game.play.size))
        blocks = -(-self.deals // block)

        def one(index: Array) -> T:
            first = (draw.index * blocks + index) * block
            scene = draw_scene(self.game, draw.key, first, block, quasi=self.quasi)
            sums = total(scene, np.float32(1))
            return jax.tree.map(lambda x: x.astype("float64") / (blocks * block), sums)  # type: ignore[no-any-return]

        return sum_over(one, blocks)


Payoffs: TypeAlias = Integrals | Listed | Drawn


def exact(game: Game, *, forgetful: bool = False) -> Integrals | Listed | None:
    """The game's exact payoffs, if it has them."""
    if game.closed_form is not None:
        return Integrals(game)
    if game.listed is None:
        return None
    return Listed(game=game, scene=game.listed[0], weights=game.listed[1], forgetful=forgetful)


def draw_scene(
    game: Game, key: Array, first: Array, count: int, *, quasi: bool = False, stream: Array = 0
) -> Scene:
    """Deal and work out, in float32, the `count` deals numbered from `first`."""
    # Compiling every path of a large tree is slow, and a listed game has them worked out already.
    listed = game.listed if game.play.size > _LARGEST_UNLISTED_TREE else None
    needed = 1 if listed else len(chance.ranges(game.chance))
    if quasi:
        words = bits.sobol_words(key, first, count, needed)
    else:
        words = bits.random_words(key, first, count, needed, stream)
    if listed is None:
        return game.play.scene(chance.deal(game.chance, words), count, "float32")
    cuts = (np.cumsum(listed[1])[:-1] * (2**32 - 1)).astype("uint32")
    rows = jnp.searchsorted(cuts, words[0])
    return jax.tree.map(  # type: ignore[no-any-return]
        lambda a: jnp.asarray(a, "float32" if a.dtype.kind == "f" else None)[..., rows], listed[0]
    )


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
