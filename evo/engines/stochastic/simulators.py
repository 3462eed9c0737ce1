"""Advance an array of games in compiled code.

A traced step is plain arithmetic, and is quickest. A listed game looks its moves up. Any other game
needs `host_play`.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple, Protocol, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from evo.core import chance
from evo.engines.stochastic.graph import Graph
from evo.engines.stochastic.model import Model
from evo.engines.stochastic.moves import moves_of
from evo.strategies.arrays import Array
from evo.strategies.by_state import Situation
from evo.strategies.pytree import Static, pytree
from evo.strategies.state_tables import Sets
from evo.strategies.states import Coding
from evo.tracing.game_tree import GameNode, folded_tree
from evo.tracing.menus import Menu
from evo.tracing.terms import Term, evaluate

_MOST_COMPILED_NODES = 256


class Question(NamedTuple):
    """A question to one seat, in an array of games."""

    seat: int
    situation: Situation
    asked: Array
    """True in the games in which it is really asked."""
    word: Array
    """Random bits for the choice."""
    handle: Array = None
    """The information set in a listed game, and the position in one that is played on the host."""


Choose: TypeAlias = Callable[[Question], Array]
"""A function that returns the action in each game, as its number among the decision's."""


class Simulator(Protocol):
    @property
    def words(self) -> int:
        """The random words that each call of `advance` takes."""

    @property
    def calls(self) -> int:
        """The most calls of `advance` that one step takes."""

    @property
    def nanoseconds(self) -> float:
        """The approximate time of one step of one game."""

    def start(self, shape: tuple[int, ...]) -> Any:
        """Returns the position of an array of new games."""

    def advance(
        self, position: Any, words: Sequence[Array], playing: Array, choose: Choose
    ) -> tuple[Any, Sequence[Array], Array]:
        """Returns the next position, each seat's payoff, and the factor on all later payoffs.

        That is 0 at the end, the discount after a step, and 1 within one.
        """


@pytree
class Traced:
    """Plays a whole step at each call, by evaluating every node of its tree in every game."""

    root: Static[GameNode]
    sources: Static[tuple[chance.Source, ...]]
    places: Static[tuple[int, ...]]
    """The place in the deal of each part of the state, and then of each number dealt."""
    menus: Static[tuple[Menu, ...]]
    widths: Static[tuple[int, ...]]
    coding: Static[Coding]
    dtype: Static[str]
    words: Static[int]
    nanoseconds: Static[float]
    is_complete: Static[bool]
    """Whether no game can leave the tree. Otherwise one that does is paid NaN."""
    first_row: Array
    discount: float
    calls = 1

    @staticmethod
    def of(model: Model, widths: tuple[int, ...], *, precise: bool) -> "Traced | None":
        """Returns the simulator, or None if the step has no tree that is small enough."""
        if (tree := model.tree) is None or (
            root := folded_tree(tree.explored(), tree.terms)
        ) is None:
            return None
        if len(nodes := list(root.walk())) > _MOST_COMPILED_NODES:
            return None

        def questions(node: GameNode) -> int:
            return bool(node.question) + max(map(questions, node.children), default=0)

        dealt = [place for place, owner in enumerate(tree.terms.owners) if owner >= 0]
        return Traced(
            root,
            tuple(tree.terms.sources),
            (*(part.data for part in tree.parts), *dealt),
            tuple(model.step.menus.menus),
            widths,
            model.coding,
            "float64" if precise or tree.needs_64_bits else "float32",
            len(dealt) + questions(root),
            float(len(nodes)),
            model.graph is not None,
            model.coding.rows([model.start])[0],
            model.discount,
        )

    def start(self, shape: tuple[int, ...]) -> Any:
        kind = jax.dtypes.canonicalize_dtype(self.dtype.replace("float", "int"))
        return [jnp.full(shape, part, kind) for part in self.first_row]

    def advance(
        self, position: Any, words: Sequence[Array], playing: Array, choose: Choose
    ) -> tuple[Any, Sequence[Array], Array]:
        dtype = str(jax.dtypes.canonicalize_dtype(self.dtype))
        parts = [
            x != 0 if kind is bool else x
            for x, kind in zip(position, self.coding.kinds, strict=True)
        ]
        dice, seats = chance.deal(self.sources, words, dtype), len(self.widths)
        deal, known = dict(zip(self.places, parts + dice, strict=True)), dict[Term, Array]()
        features, gaps = self.coding.features_of_columns(position, jnp), []

        def values(*terms: Term) -> list[Array]:
            return evaluate(terms, deal, known, jnp, dtype)

        def walk(node: GameNode, reached: Array, word: int) -> list[Array]:
            gaps.append(reached & values(node.gap)[0])
            if node.payoffs:
                return values(*node.payoffs)
            if question := node.question:
                seat, decision, actions = self.menus[question.known]  # type: ignore[call-overload]
                card = jnp.broadcast_to(
                    values(question.seen)[0] if question.seen else 1, playing.shape
                )
                offered = np.isin(np.arange(self.widths[seat]), actions)
                situation = Situation(decision, card.astype("int32"), offered, features)
                action = choose(Question(seat, situation, reached, words[word]))
                cases, word = [action == own for own in actions], word + 1
            else:
                cases = values(*node.conditions)
            each = zip(cases, node.children, strict=True)
            *others, (_, found) = [
                (case, walk(child, reached & case, word)) for case, child in each
            ]
            for case, theirs in reversed(others):
                found = [jnp.where(case, *pair) for pair in zip(theirs, found, strict=True)]
            return found

        found = walk(self.root, playing, len(dice))
        lost = 0 if self.is_complete else jnp.where(reduce(jnp.logical_or, gaps), jnp.nan, 0)
        each = zip(found[seats + 1 :], position, strict=True)
        following = [jnp.broadcast_to(new, old.shape).astype(old.dtype) for new, old in each]
        return (
            following,
            [x + lost for x in found[:seats]],
            jnp.where(found[seats], self.discount, 0),
        )


@pytree
class Listed:
    """Plays one move at each call, by looking it up among a listed game's `Moves`."""

    coding: Static[Coding]
    widths: Static[tuple[int, ...]]
    halvings: Static[int]
    calls: Static[int]
    first_state: Array
    discount: float
    starts: Array  # (B + 1,): each branch's first outcome
    outcomes: Array
    cumulative: Array
    """For each outcome, the chance of it or of an earlier one of its branch."""
    rewards: Array  # (seats, B)
    turn_sets: Array
    turn_branches: Array
    sets: Sets
    rows: Array  # (parts, states)
    menus: Array  # (I,)
    choices: Array  # (menus, A): each action's place among those on offer, or −1
    words = 2

    @staticmethod
    def of(model: Model, graph: Graph, widths: tuple[int, ...]) -> "Listed":
        moves = moves_of(graph.steps)
        starts, sizes = moves.outcomes.indptr, np.diff(moves.outcomes.indptr)
        running = np.cumsum(moves.outcomes.data)
        cumulative = running - np.repeat(np.append(0, running)[starts[:-1]], sizes)
        cumulative[starts[1:][~moves.ends] - 1] = 2  # rounding must not end the game
        choices = np.full(graph.offered.shape, -1, "int32")
        for row, menu in zip(choices, model.step.menus.menus, strict=False):
            row[list(menu.actions)] = np.arange(len(menu.actions))
        return Listed(
            model.coding,
            widths,
            int(sizes.max()).bit_length(),
            graph.steps.paths.shape[1] + 1,
            np.int32(graph.listing.start),
            model.discount,
            *(x.astype("int32") for x in (starts, moves.outcomes.indices)),
            cumulative,
            np.ascontiguousarray(moves.rewards.T),
            *(x.astype("int32") for x in (moves.turn_sets, moves.turn_branches)),
            graph.listing.sets,
            np.ascontiguousarray(graph.listing.rows.T),
            graph.menus,
            choices,
        )

    @property
    def nanoseconds(self) -> float:
        return 8.0 * self.calls * (self.halvings + sum(self.widths))

    def start(self, shape: tuple[int, ...]) -> Any:
        return jnp.full(shape, self.first_state)

    def advance(
        self, position: Any, words: Sequence[Array], playing: Array, choose: Choose
    ) -> tuple[Any, Sequence[Array], Array]:
        def at(values: Array, index: Array) -> Array:
            return jnp.asarray(values).at[index].get(mode="clip")

        share, place, stop = (
            (words[0] + 0.5) / 2**32,
            *(at(self.starts, position + n) for n in (0, 1)),
        )
        for bit in reversed(range(self.halvings)):  # binary search
            tried = place + 2**bit
            place = jnp.where(
                (tried <= stop) & (at(self.cumulative, tried - 1) < share), tried, place
            )
        following, going = at(self.outcomes, place), place < stop
        turn = following - self.rewards.shape[1]
        own, is_turn = at(self.turn_sets, turn), going & (turn >= 0)
        choices, state = at(self.choices, at(self.menus, own)), at(self.sets.states, own)
        features = self.coding.features_of_columns([at(x, state) for x in self.rows], jnp)
        for seat, width in enumerate(self.widths):
            asked = playing & is_turn & (at(self.sets.seats, own) == seat)
            decision = jnp.where(asked, at(self.sets.decisions, own), 0)
            offered = (choices[..., :width] >= 0) | ~asked[..., None]
            situation = Situation(decision, at(self.sets.cards, own), offered, features)
            action = choose(Question(seat, situation, asked, words[1], own))
            choice = jnp.take_along_axis(choices, action[..., None], axis=-1)[..., 0]
            following = jnp.where(asked, at(self.turn_branches, turn) + choice, following)
        factor = jnp.where(is_turn, 1, jnp.where(going, self.discount, 0))
        return following, [at(own, position) for own in self.rewards], factor
