"""A game with a state, as its engine holds it."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import ClassVar

from evo.core.game import Game
from evo.engines.stochastic.graph import Graph
from evo.strategies.arrays import Array
from evo.strategies.states import Coding
from evo.tracing.step_tree import StepTree
from evo.tracing.steps import Step


@dataclass(frozen=True, eq=False)
class Model:
    step: Step
    start: Hashable
    discount: float
    coding: Coding
    graph: Graph | None
    """The listed game, or None if it has too many states."""
    tree: StepTree | None
    """The traced step, or None if the game is small or its step cannot be traced."""
    size: int
    """About how many steps a batch of games takes: its longest game decides."""
    patience: int
    """A simulation stops once none of its games has ended for this many steps."""
    may_stall: bool
    """Whether play might go on for ever, with no discount."""
    total: float | None
    """What the seats' payoffs add up to in every game that ends, if that is constant."""
    must_end: bool = False
    """Whether a round robin's payoffs are NaN wherever play may not end."""
    twins: Array | None = None
    """In a listed symmetric game, for each entry the first seat's that it copies."""
    host_only: ClassVar[tuple[str, ...]] = ("step", "start", "graph", "tree", "twins")


def model_of(game: Game) -> Model:
    assert isinstance(game.play, Model)
    return game.play


def graph_in(game: Game) -> Graph:
    """Returns the graph of a game whose states are listed."""
    graph = model_of(game).graph
    assert graph is not None
    return graph
