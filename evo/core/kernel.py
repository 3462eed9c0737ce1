"""A kernel is the compiled code that plays a round robin on numbered deals, a block at a time."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeAlias, TypeVar

import jax
import jax.numpy as jnp

from evo.jax_utils.compiling import sum_over
from evo.strategies.arrays import Array
from evo.strategies.curve import Curve
from evo.strategies.parametric import Strategy, count

T = TypeVar("T")

Opponents: TypeAlias = Sequence[Curve | None]
"""A batch of Q strategies for each of the other seats, and None in the row's own place."""


class Kernel(Protocol):
    def total(self, key: Array, first: Array, deals: Array) -> Array:
        """Returns (P, Q) float64: each pairing's total over `deals` deals from `first` on."""


def has_short_arrays(work: object) -> bool:
    """Whether a kernel or some payoffs say that a CPU takes longer to share one of their arrays
    out among threads than to compute it."""
    return getattr(work, "has_short_arrays", False)


def over_blocks(term: Callable[[Array, Array], T], first: Array, deals: Array, block: int) -> T:
    """Sum `term(first deal, weights)` over blocks. Deals past the end have weight 0.

    Blocks are added in float64, since float32 stops counting at 2²⁴.
    """

    def one(index: Array) -> T:
        left = jnp.minimum(deals - index * block, block).astype("int32")
        weights = (jnp.arange(block, dtype="int32") < left).astype("float32")
        return jax.tree.map(lambda x: x.astype("float64"), term(first + index * block, weights))  # type: ignore[no-any-return]

    return sum_over(one, -(-deals // block))


def columns(opponents: Sequence[Strategy | None]) -> int:
    """Returns Q, the number of opposing profiles, which is 1 in a game with one seat."""
    return next((count(batch) for batch in opponents if batch is not None), 1)
