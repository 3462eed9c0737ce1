"""The entrants to a round robin, their batching, and the limits on their number."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import jax
import numpy as np

from evo.core.game import Game
from evo.strategies import by_state
from evo.strategies.arrays import Array, stack_trees
from evo.strategies.curve import Curve
from evo.strategies.domain import Layout
from evo.strategies.errors import InputError
from evo.strategies.machines import stacked
from evo.strategies.parametric import Parametric, Strategy, resolved, tabulated
from evo.strategies.shapes import is_pure

MOST_ENTRANTS = 2**14
_MOST_BYTES = 2**28
"""The most memory for one seat's entrants, once all are padded to the largest."""
_LARGE = 2**12


class Entry(NamedTuple):
    text: str
    """The strategy as text that can be read back: as it was given, with any name spelt out."""
    strategy: Strategy
    name: str | None = None

    def equals(self, other: "Entry") -> bool:
        """Whether both text and numbers agree. Different functions may have the same text."""
        leaves = (jax.tree.leaves(entry.strategy) for entry in (self, other))
        return self.text == other.text and all(map(np.array_equal, *leaves))


def batches_of(game: Game, entries: Sequence[Sequence[Entry]]) -> tuple[Strategy, ...]:
    """Returns a batch of strategies for each seat, from each role's entries."""
    return game.seated([batch_of(x, me.layout) for x, me in zip(entries, game.roles, strict=True)])


def batch_of(entries: Sequence[Entry], layout: Layout) -> Strategy:
    """Stacks the strategies on a new first axis: as parameters if of one family, else as curves."""
    strategies = [entry.strategy for entry in entries]
    families = {s.family if isinstance(s, Parametric) else None for s in strategies}
    if len(families) == 1 and None not in families:
        check_size(len(entries), 8 * sum(map(np.size, jax.tree.leaves(strategies[0]))))
        return stack_trees(strategies)
    curves = [narrowed(resolved(strategy)) for strategy in strategies]
    check_size(len(entries), size_in_batch(curves))
    return (
        by_state.stacked(curves, layout) if layout.has_state else stacked(curves, layout.domains[0])
    )


def narrowed(strategy: Curve) -> Curve:
    """Returns a large pure strategy with a byte for each probability, and any other as it is."""
    if strategy.terms.size < _LARGE or strategy.terms.dtype == np.uint8 or not is_pure(strategy):
        return strategy
    return replace(strategy, terms=strategy.terms.astype(np.uint8))


def widened(strategies: Curve) -> Curve:
    """Returns strategies that may have been `narrowed`, with floats for their probabilities."""
    return replace(strategies, terms=np.asarray(strategies.terms, float))


def size_in_batch(curves: Sequence[Curve]) -> int:
    """Returns the bytes in the largest array of each of these curves, once they are stacked."""
    terms = max(x.terms.size for x in curves) * max(x.terms.itemsize for x in curves)
    return int(max(terms, max(x.edges.nbytes for x in curves)))


def check_size(entrants: int, bytes_each: int) -> None:
    most = min(MOST_ENTRANTS, _MOST_BYTES // bytes_each)
    if entrants > most:
        raise InputError(f"{entrants:,} entrants are too many: enter at most {most:,} of this size")


def mixtures(entrants: Strategy) -> Array:
    """Returns (P, A): the action probabilities of a batch of strategies for a payoff table."""
    curves = tabulated(entrants, steps=True)
    return np.asarray((curves.heights * curves.widths[..., None]).sum(axis=(1, 2)))
