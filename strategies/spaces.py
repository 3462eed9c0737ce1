"""A seat's strategy space, with the simple strategies in it and the words that can name one.

There are three: choices among listed actions, continuous actions, and automata in a repeated game.
Code that must treat them differently asks `space_of(layout)`. Nothing here sees any payoffs.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from . import shapes
from .amounts import Knots
from .arrays import Array
from .curve import Curve, join
from .domain import Domain, Layout
from .text import machine_text
from .text.parse import parse

_MOST_WHOLE_THRESHOLDS = 1025
_FEWEST_MACHINES = 12


@dataclass(frozen=True)
class Space:
    """The behaviour strategies of a seat whose actions are listed. Other spaces extend it."""

    layout: Layout
    example: ClassVar[str] = "threshold:0.5"
    """A strategy's text, to show in an error message."""

    @property
    def has_thresholds(self) -> bool:
        """Whether the seat chooses between two actions on cards that have an order."""
        return self.layout.two_way and not self.layout.blind

    @property
    def named_actions(self) -> tuple[str, ...]:
        """The actions whose name is a whole strategy, as it is for a seat that sees nothing."""
        return self.layout.domains[0].actions if self.layout.blind else ()

    @property
    def classics(self) -> tuple[str, ...]:
        """The well-known strategies that can be given by name in any game of this space."""
        return ()

    def is_name(self, text: str) -> bool:
        """Whether `text` can only be meant as a name that the game gives to a strategy."""
        is_number = text.lower() in ("nan", "inf", "infinity")
        return text[:1].isalpha() and ":" not in text and not is_number

    def natural_size(self, otherwise: int) -> int:
        """Returns a default population size: one per threshold or action, or else `otherwise`."""
        layout = self.layout
        if layout.blind:
            return int(layout.legal.shape[-1])
        if layout.two_way and layout.whole.all():
            return min(int(layout.span.max()) + 1, _MOST_WHOLE_THRESHOLDS)
        return otherwise

    def population(self, size: int) -> list[Curve]:
        """Returns `size` strategies, which are a grid of thresholds if the space has those.

        Otherwise the first ones each play a single action, and the rest are drawn with a fixed
        seed. Each of those switches between two actions at a random card, or is a random mixture of
        the actions if the seat sees no card.
        """
        return list(self.members(size))

    def members(self, size: int) -> Iterator[Curve]:
        """Yields the members of `population` one by one, so that each can be stored compactly."""
        layout = self.layout
        if self.has_thresholds:
            yield from (shapes.threshold(layout, cuts[:, None]) for cuts in grid(layout, size).T)
            return
        rng, counts = np.random.default_rng(0), layout.legal.sum(axis=-1)
        actions = np.eye(layout.legal.shape[-1])
        for number in range(size):
            if number < len(actions):
                yield shapes.constant(layout, actions[number % counts])
            elif layout.blind:
                yield shapes.constant(layout, rng.exponential(size=layout.legal.shape))
            else:
                inside = layout.span * rng.uniform(0.01, 0.99, counts.shape).round(2)
                inside = np.where(layout.whole, np.ceil(inside * (1 - 1 / layout.span)), inside)
                edges = np.concatenate([layout.start, layout.start + inside, layout.end], axis=1)
                low = rng.integers(counts)
                high = (low + rng.integers(1, counts)) % counts
                yield Curve.steps(edges, actions[np.hstack([low, high])])


class ContinuousActions(Space):
    """The strategies of a seat that has a continuous action, such as a bid."""

    example = "x/2"
    has_thresholds = False
    named_actions = ()

    def is_name(self, text: str) -> bool:
        """Whether `text` is a name, and not a formula such as the lone variable `x`."""
        variables = {"x", "v", "card", "value", *(domain.seen for domain in self.layout.domains)}
        is_word = bool(re.fullmatch(r"[^\W\d]\w*(-[^\W\d]\w*)*", text))
        return super().is_name(text) and is_word and text not in variables

    def natural_size(self, otherwise: int) -> int:
        return otherwise

    def members(self, size: int) -> Iterator[Curve]:
        """Yields `size` strategies whose continuous actions are straight lines in the card."""
        each = (
            _rays(x, size) if x.amounts else Space(Layout((x,))).population(size)
            for x in self.layout.domains
        )
        return map(join, zip(*each, strict=True))


class Automata(Space):
    """The strategies of a seat in a repeated game, whose card is the history of play."""

    has_thresholds = False

    @property
    def classics(self) -> tuple[str, ...]:
        return tuple(machine_text.named(self.layout.domains[0]).values())

    def is_name(self, text: str) -> bool:
        return False  # the parser of automata knows the classics, and names any near miss

    def natural_size(self, otherwise: int) -> int:
        return max(len(self.classics), _FEWEST_MACHINES)

    def members(self, size: int) -> Iterator[Curve]:
        """Yields the classics, and then random tables whose probabilities tend towards 0 or 1."""
        (domain,), rng = self.layout.domains, np.random.default_rng(0)
        members = [parse(name, self.layout) for name in self.classics][:size]
        shape = (size - len(members), 1, int(domain.high))
        tables = rng.dirichlet([0.5] * len(domain.actions), shape)
        return iter(members + [Curve.table(self.layout, table) for table in tables])


def space_of(layout: Layout) -> Space:
    """Returns the strategy space of a seat with these decisions."""
    if layout.is_repeated:
        return Automata(layout)
    return ContinuousActions(layout) if layout.has_amounts else Space(layout)


def grid(layout: Layout, size: int) -> Array:
    """Returns (D, size) thresholds, evenly spaced from one end of each card axis to the other."""
    if size == 1:
        return layout.start + layout.span / 2
    return layout.start + layout.span * np.arange(size) / (size - 1)


def _rays(domain: Domain, size: int) -> list[Curve]:
    """Returns lines from the lowest amount up to evenly spaced ends; constants if blind."""
    (low, high), cards = domain.limits, np.array([domain.low, domain.high], float)
    ends = np.linspace(low, high, size).round(12) if size > 1 else [(low + high) / 2]
    return [Knots(cards, np.array([[x if domain.blind else low], [x]])).curve(domain) for x in ends]
