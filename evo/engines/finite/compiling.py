"""Choose the compiled form of a game's graph of states, or of a sample of its deals."""

import numpy as np

from evo.core.behaviour import InformationSets
from evo.core.engine import has_imperfect_recall
from evo.core.finite import FinitePayoffs
from evo.core.game import Game, Inexact
from evo.engines.finite.graph_form import GraphForm
from evo.engines.finite.sparse import SparseForm
from evo.engines.sequence_form.tree import Tree
from evo.engines.state_graph.graph import Graph, Unfolding
from evo.engines.state_graph.histories import MOST_HISTORIES, histories
from evo.tracing.samples import spread_sample

_HISTORIES_PER_EDGE = 2
"""With three seats or more, the sparse form pays only if it is not much larger than the graph."""
_BINS, _SAMPLED_NUMBERS, _MOST_SAMPLED_TERMS = 64, 2**21, 2**17


def from_graph(game: Game, graph: Graph) -> FinitePayoffs | None:
    """Returns the graph's compiled payoffs, or None if a seat forgets something that matters."""
    sets = _information_sets(game, graph)
    edges = sum(len(layer.keys) for layer in graph.layers)
    most = MOST_HISTORIES if len(sets) == 2 else min(MOST_HISTORIES, _HISTORIES_PER_EDGE * edges)
    if (found := histories(game, graph, most, perfect_recall=True)) is not None:
        return SparseForm.of(game, sets, found)
    return None if has_imperfect_recall(game) else GraphForm.of(game, sets, graph)


def from_sample(game: Game) -> FinitePayoffs | None:
    """Returns a card abstraction: an even sample of deals, with each card sorted into equal bins.

    It is None if that would not be a small game, or if a seat forgets something that matters.
    """
    if not isinstance(tree := game.play, Tree):
        return None
    sample = spread_sample(tree.terms, 4 * _BINS, max(64 * _BINS, _SAMPLED_NUMBERS // tree.size))
    try:
        found = from_graph(game, Unfolding(tree.root, sample, None).graph(tree, _BINS))
    except Inexact:
        return None
    return found if found and found.terms <= _MOST_SAMPLED_TERMS else None


def _information_sets(game: Game, graph: Graph) -> tuple[InformationSets, ...]:
    def of_role(role: int) -> InformationSets:
        own = (x for x in graph.layers if x.seat == role or (game.symmetric and x.seat >= 0))
        met = np.concatenate([np.zeros(0, int), *(layer.keys for layer in own)])
        return InformationSets.of(game.seats[role].layout, graph.bins, met)

    return game.seated([of_role(role) for role in range(len(game.roles))])
