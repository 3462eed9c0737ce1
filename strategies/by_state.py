"""Strategies for a game with a state.

A plain `Curve` plays the same rule in every state. A `ByState` looks at the state as well. Either
gives a weight to each action that its decision ever has. Those that are on offer share the
probability in proportion, or equally if they all have none.
"""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import count
from typing import Any, NamedTuple, Protocol, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from . import shapes
from .arrays import Array, fresh, namespace, ratio
from .curve import Curve, batch
from .domain import Layout
from .pytree import Static, pytree
from .state_tables import StateTable
from .states import Coding

TEXT = "by state"
"""What stands for the text of a strategy that looks at the state. It cannot be read back."""

_serials = count()


class Situation(NamedTuple):
    """All that a seat knows when it is asked, for one game or for an array (...) of them."""

    decision: Array  # (...): its number among the seat's own
    card: Array  # (...)
    offered: Array  # (..., A): true for the actions on offer
    features: Array  # (..., F): the state, as in `Coding.features`


@dataclass(frozen=True, eq=False)
class StateSpace:
    """What a seat's strategies can know of the game's states, with n of its situations."""

    coding: Coding
    bounds: Array  # (2, parts): the least and the greatest in each column of the states' rows
    rows: Array  # (n, parts)
    decisions: Array  # (n,)
    cards: Array  # (n,)
    offered: Array  # (n, A)

    def examples(self, *, features: bool = True) -> Situation:
        """Returns the n situations, on which a family is checked and fitted."""
        described = self.coding.features_of_columns(self.rows.T) if features else self.rows[:, :0]
        return fresh(Situation(self.decisions, self.cards, self.offered, described))


def space_in(layout: Layout) -> StateSpace:
    """Returns the `StateSpace` of a seat in a game with a state."""
    space = layout.domains[0].states
    assert isinstance(space, StateSpace)
    return space


class StateFamily(Protocol):
    def weights(self, params: Any, situation: Situation) -> Array:
        """Returns the actions' weights (A,) in one situation, or NaN if they are illegal."""


class ByState(Curve):
    """A strategy that looks at the state. As a curve it is uniform, and says nothing."""


@pytree
class Learned(ByState):
    """A member of a family of JAX functions of the situation."""

    _: KW_ONLY
    family: Static[StateFamily]
    params: Any

    @staticmethod
    def of(family: StateFamily, params: Any, layout: Layout) -> "Learned":
        uniform = shapes.constant(layout)
        return Learned(uniform.edges, uniform.terms, family=family, params=params)

    def weights(self, situations: Situation) -> Array:
        """Returns the weights (..., A) in an array of situations, which may share one decision."""
        decision, cards, offered, features = situations
        offered = jnp.broadcast_to(offered, (*cards.shape, offered.shape[-1]))
        flat = (x.reshape(cards.size, -1) for x in (offered, features))

        def one(index: Array, card: Array, offered: Array, features: Array) -> Array:
            own = decision if isinstance(decision, int) else jnp.ravel(decision)[index]
            return self.family.weights(self.params, Situation(own, card, offered, features))

        found = jax.vmap(one)(np.arange(cards.size), cards.ravel(), *flat)
        return found.reshape(*cards.shape, -1)


@dataclass(frozen=True, eq=False)
class Rule:
    """A strategy that is kept on the host: a table, a function `(card, state)`, or a member."""

    source: StateTable | Callable[[Any, Any], Any] | Learned
    serial: int
    """A number that no other rule has."""


@pytree
class Ruled(ByState):
    """A strategy that follows one of the `rules`. In a batch, each member may follow another."""

    _: KW_ONLY
    rules: Static[tuple[Rule, ...]]
    serial: Array
    """The serial of the rule that it follows, or −1 if it follows its curve."""

    @staticmethod
    def of(source: Any, layout: Layout) -> "Ruled":
        uniform, rule = shapes.constant(layout), Rule(source, next(_serials))
        return Ruled(uniform.edges, uniform.terms, rules=(rule,), serial=np.int64(rule.serial))

    @property
    def rule(self) -> Rule | None:
        """The rule of one strategy, or None if it follows its curve."""
        return next((rule for rule in self.rules if rule.serial == self.serial), None)


Weights: TypeAlias = Callable[[Situation], Array]
"""A function from situations (...) to the weights (..., A) of their actions."""


def stacked(strategies: Sequence[Curve], layout: Layout) -> Curve:
    """Returns strategies of any kinds, padded and stacked along a new first axis."""
    curves = batch([x if type(x) is Curve else Curve(x.edges, x.terms) for x in strategies])
    ruled = [Ruled.of(x, layout) if isinstance(x, Learned) else x for x in strategies]
    rules = [x.rule if isinstance(x, Ruled) else None for x in ruled]
    if not any(rules):
        return curves
    serials = np.array([rule.serial if rule else -1 for rule in rules])
    distinct = tuple(dict.fromkeys(filter(None, rules)))
    return Ruled(curves.edges, curves.terms, curves.bins, rules=distinct, serial=serials)


def weights_of(strategy: Curve, layout: Layout) -> Weights:
    """Returns the weights of a plain curve or of a `Learned` strategy, for compiled code."""
    if isinstance(strategy, Learned):
        return strategy.weights
    table = jnp.asarray(strategy.by_cell(layout.cells()))
    return lambda x: table[x.decision, cells_of(layout, x.decision, x.card)]


def cells_of(layout: Layout, decisions: Array, cards: Array) -> Array:
    """Returns each card's cell. A card beyond its decision's range is played as if at the end."""
    xp = namespace(decisions, cards)
    start, span = (xp.asarray(x[:, 0], "int32")[decisions] for x in (layout.start, layout.span))
    return xp.clip(cards - start, 1, span) - 1


def among_offered(weights: Array, offered: Array) -> Array:
    """Returns the chances (..., A) of the actions, given their weights and which are on offer."""
    kept = weights * offered
    total = kept.sum(axis=-1, keepdims=True)
    # Adding 0 × total keeps a NaN, which marks illegal weights.
    return ratio(kept, total, offered / offered.sum(axis=-1, keepdims=True)) + 0 * total
