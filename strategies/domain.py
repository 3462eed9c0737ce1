"""What a strategy has to cover: each decision's actions and the card it sees."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .arrays import Array, fresh, namespace, padded_rows

BINS = 256
"""Equal bins of a table over a continuous card."""


@dataclass(frozen=True)
class Domain:
    """The actions of one decision, and the range of the card it sees.

    A whole-number card k occupies the interval (k − 1, k] of the axis. So one kind of curve serves
    every card, and threshold 6.375 covers 0.375 of a 7. The default is a single card, which means
    that the seat sees nothing.
    """

    actions: tuple[str, ...]
    low: float = 1
    high: float = 1
    whole: bool = True
    fractions: tuple[float, ...] = ()
    """The cards in rising order, if they are few but not whole. Each has a bin to itself."""
    amounts: tuple[float, float] | None = None
    """The range of a continuous action. `actions` then holds just its name."""
    seen: str = field(default="card", compare=False)
    """What the rules call the card."""
    replies: tuple[str, ...] = ()
    """In a repeated game, the other seat's actions. Cards are then histories: see `machines`."""
    states: object = None
    """In a game with a state, the seat's `by_state.StateSpace`."""

    @property
    def outcomes(self) -> int:
        """The number of action pairs in one round of a repeated game."""
        return len(self.actions) * len(self.replies)

    @property
    def memory(self) -> int:
        """The number of past rounds that a card records, in a repeated game."""
        return round(math.log(self.high - 1, self.outcomes))

    @property
    def limits(self) -> tuple[float, float]:
        """The range of a strategy's output: that of the amount, or else (0, 1)."""
        return self.amounts or (0.0, 1.0)

    @property
    def room(self) -> float:
        """The width of `limits`."""
        return self.limits[1] - self.limits[0]

    @property
    def start(self) -> float:
        """The left end of the card's axis, which is one below the lowest whole-number card."""
        return self.low - 1 if self.whole else self.low

    @property
    def span(self) -> float:
        return self.high - self.start

    @property
    def blind(self) -> bool:
        """Whether the seat sees nothing here, because there is only one card."""
        return self.whole and self.low == self.high

    @property
    def every_card(self) -> Array | None:
        """The card in each of the `cells`, or else the next one up; None for a continuum."""
        if self.whole:
            return self.cells()[1:]
        if not self.fractions:
            return None
        cards = np.array(self.fractions)
        return cards[np.searchsorted(cards, self.cells()[:-1]).clip(max=len(cards) - 1)]

    def cells(self, bins: int = BINS) -> Array:
        """Returns the edges of one cell per whole-number card, or else of `bins` equal cells."""
        return np.linspace(self.start, self.high, (int(self.span) if self.whole else bins) + 1)


@dataclass(frozen=True)
class Layout:
    """The D decisions of one seat, as arrays padded to its most actions, A."""

    domains: tuple[Domain, ...]

    @property
    def start(self) -> Array:
        """(D, 1): the left end of each decision's card axis."""
        return fresh(self._ends[0])

    @property
    def end(self) -> Array:
        """(D, 1): the right end of each decision's card axis."""
        return fresh(self._ends[1])

    @property
    def span(self) -> Array:
        """(D, 1): the length of each decision's card axis."""
        return self._ends[1] - self._ends[0]

    @cached_property
    def _ends(self) -> Array:
        return np.array([(domain.start, domain.high) for domain in self.domains], float).T[
            ..., None
        ]

    @cached_property
    def whole(self) -> Array:
        """(D, 1): whether each decision's cards are whole numbers."""
        return np.array([[domain.whole] for domain in self.domains])

    @cached_property
    def legal(self) -> Array:
        """(D, 1, A): true for a real action, and false for padding."""
        counts = np.array([len(domain.actions) for domain in self.domains])
        return np.arange(counts.max()) < counts[:, None, None]

    @cached_property
    def first_alike(self) -> list[int]:
        """For each decision, the first that has an equal `Domain`."""
        firsts: dict[Domain, int] = {}
        return [firsts.setdefault(domain, d) for d, domain in enumerate(self.domains)]

    @property
    def two_way(self) -> bool:
        """Whether every decision has two actions, as thresholds need."""
        return self.legal.shape[-1] == 2 and not self.has_amounts

    @property
    def is_repeated(self) -> bool:
        return bool(self.domains[0].replies)

    @property
    def has_state(self) -> bool:
        return self.domains[0].states is not None

    @property
    def is_linear(self) -> bool:
        """Whether a mixture of two strategies plays like the mean of their curves."""
        return not (self.has_amounts or self.is_repeated or self.has_state)

    @cached_property
    def has_amounts(self) -> bool:
        return any(domain.amounts for domain in self.domains)

    @property
    def limits(self) -> Array:
        """(D, 2): each decision's `Domain.limits`."""
        return np.array([domain.limits for domain in self.domains], float)

    @property
    def blind(self) -> bool:
        return all(domain.blind for domain in self.domains)

    @property
    def is_one_choice(self) -> bool:
        """Whether the seat's listed actions are all its pure strategies, as in a payoff table."""
        return self.blind and len(self.domains) == 1 and not (self.has_amounts or self.has_state)

    def without_padding(self, action_values: Array) -> Array:
        """Returns (D, C, A) action values in which each padding action copies the first action."""
        return np.where(self.legal, action_values, action_values[..., :1])

    def cells(self, bins: int = BINS) -> Array:
        """Returns (D, C + 1) cell edges. A decision with fewer cells ends in empty ones."""
        if bins not in self._cells:
            edges = padded_rows([domain.cells(bins) for domain in self.domains])
            edges.flags.writeable = False
            self._cells[bins] = edges
        return fresh(self._cells[bins])

    def cell_of(self, cards: Array, decisions: Array, edges: Array) -> Array:
        """Returns the index of each card's cell, among equal cells with `edges` (D, C + 1)."""
        counts = (np.diff(edges) > 0).sum(axis=1)
        origins = self.start[:, 0] + self.whole[:, 0] / 2
        origin, scale, last = (
            namespace(decisions).asarray(values, cards.dtype)[decisions]
            for values in (origins, counts / self.span[:, 0], counts - 1)
        )
        return namespace(cards, decisions).clip((cards - origin) * scale, 0, last).astype("int32")

    @cached_property
    def _cells(self) -> dict[int, Array]:
        return {}
