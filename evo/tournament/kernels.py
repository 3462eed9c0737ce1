"""Kernels that total a table over a range of numbered deals, a block at a time."""

from collections.abc import Callable
from typing import Protocol, TypeVar

import jax
import jax.numpy as jnp

from evo.payoffs.best_response import swapped
from evo.payoffs.compiling import power_of_two, sum_deals, sum_over
from evo.payoffs.dealing import draw_scene, fuses
from evo.payoffs.product import Lineups, count, product
from evo.payoffs.tallies import findings
from evo.rules.protocol import Game
from strategies.arrays import Array
from strategies.curve import Curve
from strategies.pytree import Static, pytree

T = TypeVar("T")


class Kernel(Protocol):
    def total(self, key: Array, first: Array, deals: Array) -> Array:
        """(P, Q) float64: each row's total against each line-up over `deals` from `first` on."""


def over_blocks(term: Callable[[Array, Array], T], first: Array, deals: Array, block: int) -> T:
    """Sum `term(first deal, weights)` over blocks. Deals past the end have weight 0.

    Blocks are added in float64, since float32 stops counting at 2²⁴.
    """

    def one(index: Array) -> T:
        left = jnp.minimum(deals - index * block, block).astype("int32")
        weights = (jnp.arange(block, dtype="int32") < left).astype("float32")
        return jax.tree.map(lambda x: x.astype("float64"), term(first + index * block, weights))  # type: ignore[no-any-return]

    return sum_over(one, -(-deals // block))


@pytree
class Shared:
    """Every pairing plays the same deals, as one matrix product."""

    game: Static[Game]
    seat: Static[int]
    rows: Curve
    lineups: Lineups
    block: Static[int]

    @staticmethod
    def of(game: Game, seat: int, rows: Curve, lineups: Lineups, deals: int) -> "Shared":
        widest = max(len(rows.edges), count(lineups)) * game.play.size
        block = power_of_two(min(deals, 2**23 / widest, 2**15 / game.play.size))
        return Shared(game, seat, rows, lineups, block)

    def total(self, key: Array, first: Array, deals: Array) -> Array:
        def term(first: Array, weights: Array) -> Array:
            scene = draw_scene(self.game, key, first, self.block)
            return product(self.game, self.seat, self.rows, self.lineups, scene, weights)

        return over_blocks(term, first, deals, self.block)


@pytree
class Independent:
    """Every pairing plays deals of its own, from the stream that `streams` (P, Q) gives it."""

    game: Static[Game]
    seat: Static[int]
    rows: Curve
    lineups: Lineups
    streams: Array
    block: Static[int]

    @staticmethod
    def of(
        game: Game, seat: int, rows: Curve, lineups: Lineups, deals: int, streams: Array
    ) -> "Independent":
        block = power_of_two(min(deals, max(16, 2**18 / game.play.size / count(lineups))))
        return Independent(game, seat, rows, lineups, streams, block)

    def total(self, key: Array, first: Array, deals: Array) -> Array:
        game, seat = self.game, self.seat
        stored = not fuses(game, [self.rows, *self.lineups])

        def pairing(
            row: Curve, lineup: Lineups, stream: Array, first: Array, weights: Array
        ) -> Array:
            scene = draw_scene(game, key, first, self.block, stream=stream, stored=stored)
            return sum_deals(
                findings(game, swapped(lineup, seat, row), seat, scene).value * weights
            )

        def one_row(row: tuple[Curve, Array]) -> Array:
            across = jax.vmap(pairing, (None, 0, 0, None, None))
            return over_blocks(
                lambda *b: across(row[0], self.lineups, row[1], *b), first, deals, self.block
            )

        return jax.lax.map(one_row, (self.rows, self.streams))
