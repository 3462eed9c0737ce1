"""A population's table of payoffs, from whichever source a learner is given."""

from functools import partial

import jax
import jax.numpy as jnp

from evo.payoffs.best_response import swapped
from evo.payoffs.bits import Draw
from evo.payoffs.compiling import compiled, sum_over
from evo.payoffs.product import Opponents, count, product
from evo.payoffs.sources import Integrals, Listed, Payoffs
from strategies.arrays import Array
from strategies.curve import Curve

_NUMBERS_AT_ONCE = 2**22


def table(
    payoffs: Payoffs, seat: int, rows: Curve, opponents: Opponents, draw: Draw | None = None
) -> Array:
    """(P, Q): the mean payoff of P `rows` in `seat`, against each of Q opposing profiles."""
    game, size = payoffs.game, len(rows.edges)
    if isinstance(payoffs, Integrals):

        def column(rivals: Opponents) -> Array:
            return jax.vmap(lambda row: payoffs.assess(swapped(rivals, seat, row), seat).value)(
                rows
            )

        if len(game.seats) == 1:
            return column(opponents)[:, None]
        at_once = max(1, _NUMBERS_AT_ONCE // 16 // rows.terms.size)
        if count(opponents) <= at_once:
            return jax.vmap(column, out_axes=1)(opponents)
        return jax.lax.map(column, opponents, batch_size=at_once).T
    total = partial(product, game, seat, rows, opponents)
    deals = max(1, _NUMBERS_AT_ONCE // (game.play.size * max(size, count(opponents))))
    if not isinstance(payoffs, Listed):
        return payoffs.mean(total, draw, most=deals // 4)
    if len(payoffs.weights) <= deals:
        return payoffs.mean(total, draw)
    blocks = -(-len(payoffs.weights) // deals)

    def split(array: Array, mode: str = "edge") -> Array:
        padding = [(0, 0)] * (array.ndim - 1) + [(0, blocks * deals - array.shape[-1])]
        return jnp.pad(array, padding, mode).reshape(*array.shape[:-1], blocks, deals)

    parts = jax.tree.map(split, payoffs.dealt), split(payoffs.weights, "constant")
    return sum_over(lambda b: total(*jax.tree.map(lambda a: a[..., b, :], parts)), blocks)


table_compiled = compiled("seat")(table)
