"""Record the cards, facts and payoffs that occur while an engine traverses the game tree."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from evo.strategies.arrays import Array
from evo.tracing.exploring import LOOP_DRAWS, Explorer
from evo.tracing.game_tree import GameNode
from evo.tracing.samples import Sample

LARGEST_PAYOFF = 1e30


@dataclass
class ObservedRange:
    """The cards that a seat can see at one decision node, and the values of its facts there.

    A fact is something discrete that the seat knows besides its card, given in `ask(knows=…)`.
    """

    cards: Array = field(default_factory=lambda: np.zeros(0))
    """The distinct cards, or just their extremes if they are `spread` over a continuum."""
    spread: bool = False
    cases: set[tuple[float, ...]] = field(default_factory=set)
    """Each combination of values that the node's facts took."""

    def add(self, other: "ObservedRange") -> None:
        self.cards = np.union1d(self.cards, other.cards) if len(self.cards) else other.cards
        self.spread, self.cases = self.spread or other.spread, self.cases | other.cases


class RangeRecorder:
    """Collects the observed cards and payoffs, and extends the tree where deals leave it."""

    def __init__(self, explorer: Explorer) -> None:
        self.explorer, seats = explorer, len(explorer.script.seats)
        self.ranges_seen: dict[GameNode, ObservedRange] = {}
        self.lows, self.highs = np.full(seats + 1, np.inf), np.full(seats + 1, -np.inf)
        """The extremes of each seat's payoffs, and then of their sum."""
        self.examples: dict[int, Array] = {}
        """A few (seats, n) payoffs from each terminal node, by `id`, as nodes share arrays."""
        self.faulty: GameNode | None = None
        """A terminal node at which a payoff is nan, infinite or too large."""
        self.grew = False
        """Whether new paths were explored after the game tree was built, so it must be rebuilt."""
        self.lost = 0.0
        """A bound on the chance that a game leaves the explored tree, however it is played."""

    def see(self, game_node: GameNode, range_seen: ObservedRange) -> None:
        self.ranges_seen.setdefault(game_node, ObservedRange()).add(range_seen)

    def pay(
        self, game_node: GameNode, lows: Array, highs: Array, examples: Array | None = None
    ) -> None:
        if examples is not None:
            self.examples[id(examples)] = examples
        if not (np.abs(lows) + np.abs(highs) < 2 * LARGEST_PAYOFF).all():
            self.faulty = self.faulty or game_node
        self.lows, self.highs = np.minimum(self.lows, lows), np.maximum(self.highs, highs)

    def fall(self, game_node: GameNode, mass: float, deals: Callable[[], Sample]) -> bool:
        """Explores where `deals` leave the tree, and returns whether it grew.

        If it does not, or the node is far down an unlikely loop, their `mass` is added to `lost`.
        """
        negligible = game_node.node.drawn >= LOOP_DRAWS and mass < 30 * self.explorer.negligible
        if not negligible and self.explorer.extend(game_node.node, deals()):
            self.grew = True
            return True
        self.lost += mass
        return False
