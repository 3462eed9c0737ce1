"""A pass over an acyclic graph, in which each node is a sum or a maximum of earlier nodes.

Sparse products, realisation plans and backward induction are all such passes. The nodes are laid
out once, in blocks of one shape. So the compiled loop is as short for a deep game as for a shallow
one, and it only gathers: a GPU would add scattered numbers in no fixed order.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import jax
import numpy as np

from evo.strategies.arrays import Array, namespace, pick
from evo.strategies.pytree import pytree

_WIDTHS = (1, 2, 3, 4, 6, 8, 16)
"""The numbers of terms for each node that a layout may have. A longer sum is taken in parts."""
_BLOCK_COST = 96
"""The cost of one turn of the loop, counted in terms."""
_WIDEST_ALONE, _GAIN_ALONE = 32, 1.5
"""A lone block needs no loop. It may be this wide, and its terms are this many times as cheap."""


class Level(NamedTuple):
    """The terms of some nodes that read only inputs and earlier levels. Each array is (terms,).

    A node is the sum of weights[key] × operand over its terms, or else its largest operand.
    """

    nodes: Array
    operands: Array
    keys: Array = 0
    is_maximum: bool = False


@pytree
class Pass:
    """A function from I inputs and some weights to chosen nodes, as T blocks of K nodes each."""

    operands: Array  # (T, W, K): the place of each of a node's W operands
    keys: Array  # (T, W, K)
    maxima: Array | None  # (T,): whether a block takes maxima. None if no block does.
    outputs: Array  # the places of the results

    @staticmethod
    def of(inputs: Array, levels: Sequence[Level], outputs: Array, nodes: int) -> Pass:
        """Lays out `levels`, given the nodes that are `inputs` and `outputs`, all below `nodes`.

        A node that has no terms and is no input is 0.
        """
        levels = [level for level in levels if len(level.nodes)]
        width, size = _cheapest_shape([np.unique(x.nodes, return_counts=True)[1] for x in levels])
        # The places are those of the inputs, then of one zero, then of the blocks.
        zero = len(inputs)
        places, free = np.full(nodes, zero, "int32"), zero + 1
        places[inputs] = np.arange(zero)
        blocks = [(np.zeros((0, width, size), "int32"),) * 2 + (np.zeros(0, bool),)]
        for level in levels:
            order = np.argsort(level.nodes, kind="stable")
            owners, operands = level.nodes[order], places[level.operands[order]]
            keys = np.broadcast_to(level.keys, order.shape)[order]
            while len(owners):
                _, firsts, counts = np.unique(owners, return_index=True, return_counts=True)
                slots = (np.arange(len(owners)) - firsts.repeat(counts)) % width
                parts = np.cumsum(slots == 0) - 1
                padded = np.zeros((2, -(-(parts[-1] + 1) // size) * size, width), "int32")
                padded[0] = zero
                if level.is_maximum:  # a repeated operand changes no maximum
                    padded[0, : parts[-1] + 1] = operands[slots == 0, None]
                padded[:, parts, slots] = operands, keys
                laid = padded.reshape(2, -1, size, width).swapaxes(2, 3)
                blocks.append((laid[0], laid[1], np.full(len(laid[0]), level.is_maximum)))
                owners, operands = owners[slots == 0], free + np.arange(parts[-1] + 1)
                free += padded.shape[1]
                is_whole = (counts <= width).repeat(-(-counts // width))
                places[owners[is_whole]] = operands[is_whole]
                owners, operands = owners[~is_whole], operands[~is_whole]
                keys = np.zeros_like(operands)
        operands, keys, maxima = map(np.concatenate, zip(*blocks, strict=True))
        return Pass(operands, keys, maxima if maxima.any() else None, places[outputs])

    @property
    def terms(self) -> int:
        """The number of terms with padding, to which the time of a pass is proportional."""
        return int(self.operands.size)

    def __call__(self, inputs: Array, weights: Array | None = None) -> Array:
        """Returns the outputs (n, ...), from `inputs` (I, ...) and `weights` whose first is 1.

        Any further axes are a batch. They come last, so that each term is a run of memory.
        """
        xp, (blocks, _, size) = namespace(self, inputs, weights), self.operands.shape
        if weights is not None:
            inputs, weights = map(xp.asarray, aligned([inputs, weights]))
            batch = np.broadcast_shapes(inputs.shape[1:], weights.shape[1:])
            inputs = xp.broadcast_to(inputs, (len(inputs), *batch))
        values = xp.concatenate([inputs, xp.zeros((1, *inputs.shape[1:]))])

        def block(values: Array, operands: Array, keys: Array, is_maximum: Array | None) -> Array:
            terms = [taken(values, own) for own in operands]
            weighted = terms
            if weights is not None:
                weighted = [x * taken(weights, own) for x, own in zip(terms, keys, strict=True)]
            total = reduce(xp.add, weighted)
            if is_maximum is None:
                return total
            return xp.where(is_maximum, reduce(xp.maximum, terms), total)

        def turn(values: Array, each: tuple[Array, ...]) -> tuple[Array, None]:
            start, *own = each
            return jax.lax.dynamic_update_slice_in_dim(values, block(values, *own), start, 0), None

        starts = len(values) + size * np.arange(blocks, dtype="uint32")
        layout = (self.operands, self.keys, self.maxima)
        if blocks == 1:
            return taken(xp.concatenate([values, block(values, *pick(layout, 0))]), self.outputs)
        values = xp.concatenate([values, xp.zeros((blocks * size, *values.shape[1:]))])
        if xp is np:
            for t, start in enumerate(starts):
                is_maximum = None if self.maxima is None else self.maxima[t]
                found = block(values, self.operands[t], self.keys[t], is_maximum)
                values[start : start + size] = found
        elif blocks:
            values, _ = jax.lax.scan(turn, values, (starts, *layout))
        return taken(values, self.outputs)


def taken(values: Array, places: Array, *, distinct: bool = False) -> Array:
    """Returns `values[places]`, for places that are known to be in range.

    If they are also `distinct`, a derivative of this has no sums to take.
    """
    if (xp := namespace(values, places)) is np:
        return values.take(places, axis=0)
    chosen = xp.asarray(values).at[places]
    return chosen.get(
        mode="promise_in_bounds", wrap_negative_indices=False, unique_indices=distinct
    )


def aligned(arrays: Sequence[Array]) -> list[Array]:
    """Returns the arrays with axes of length 1 added at the end, until all have as many."""
    axes = max(x.ndim for x in arrays)
    return [x.reshape(x.shape + (1,) * (axes - x.ndim)) for x in arrays]


def joined(arrays: Sequence[Array]) -> Array:
    """Returns arrays (n, ...) end to end, after broadcasting their batches."""
    xp, arrays = namespace(arrays), aligned(arrays)
    batch = np.broadcast_shapes(*(x.shape[1:] for x in arrays))
    return xp.concatenate([xp.broadcast_to(x, (len(x), *batch)) for x in arrays])


def _cheapest_shape(counts: Sequence[Array]) -> tuple[int, int]:
    """Returns the W and K that waste least, given each level's number of terms for each node."""

    def rounds(width: int) -> Iterator[int]:
        for own in counts:
            terms, nodes = np.unique(own, return_counts=True)
            while len(terms):
                parts = -(-terms // width)
                yield int(parts @ nodes)
                terms, nodes = parts[parts > 1], nodes[parts > 1]

    widths = _WIDTHS[any(own.max() > 1 for own in counts) :]
    sizes, costs = np.unique((2 ** np.arange(2, 12.1, 0.25)).astype(int)).tolist(), {}
    for width in widths:
        nodes = np.array(list(rounds(width)), int)
        for size in sizes:
            costs[width, size] = (-(-nodes // size)).sum() * (size * (width + 1) + _BLOCK_COST)
    if len(counts) == 1 and (width := int(counts[0].max())) <= _WIDEST_ALONE:
        costs[width, len(counts[0])] = len(counts[0]) * (width + 1) / _GAIN_ALONE
    return min(costs, key=lambda shape: costs[shape])
