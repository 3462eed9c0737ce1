"""Advance an array of games in compiled code.

A traced step is plain arithmetic, and is quickest. A listed game looks its moves up. Any other game
needs `host_play`.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate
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
from evo.tracing.step_tree import StepTree
from evo.tracing.terms import Term, evaluate

_MOST_COMPILED_NODES = 256


class Question(NamedTuple):
    """A question to one seat, in an array of games."""

    seat: int
    situation: Situation
    asked: Array
    """True in the games in which it is really asked."""
    share: Array
    """A uniform random number for the choice."""
    handle: Array = None
    """The information set in a listed game, and the position in one that is played on the host."""


Choose: TypeAlias = Callable[[Question], Array]
"""A function that returns the action in each game, as its number among the decision's."""


class Move(NamedTuple):
    """What one call of a simulator did, in an array of games."""

    position: Any
    payoffs: Sequence[Array]
    factor: Array
    """The factor on all later payoffs: 0 at the end, the discount after a step, and else 1."""
    is_random: Array
    """Whether the dice may have had a say."""


class Simulator(Protocol):
    @property
    def words(self) -> int:
        """The random words that each call of `advance` needs."""

    @property
    def calls(self) -> int:
        """The most calls of `advance` that one step takes."""

    @property
    def nanoseconds(self) -> float:
        """The approximate time of one step of one game."""

    def dealt(self, words: Sequence[Array]) -> list[Array]:
        """Returns the random numbers that `advance` takes, from so many arrays of random bits."""

    def start(self, shape: tuple[int, ...]) -> Any:
        """Returns the position of an array of new games."""

    def advance(
        self, position: Any, numbers: Sequence[Array], playing: Array, choose: Choose
    ) -> Move:
        """Moves on the games that are still `playing`, with the `dealt` numbers."""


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
    fields: Static[tuple[tuple[int, int, int], ...]]
    """If the state fits one 32-bit word, each part's lowest value, first bit and number of bits.
    XLA works each array of a loop out separately, so one is several times as quick as many."""
    first_row: Array
    discount: float
    calls = 1

    @staticmethod
    def of(
        model: Model, tree: StepTree, widths: tuple[int, ...], *, precise: bool
    ) -> "Traced | None":
        """Returns the simulator, or None if the step's `tree` is too large to compile."""
        if (root := folded_tree(tree.explored(), tree.terms)) is None:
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
            len(nodes) / 3,
            model.graph is not None,
            _fields(model.graph.listing.rows) if model.graph else (),
            model.coding.rows([model.start])[0],
            model.discount,
        )

    def dealt(self, words: Sequence[Array]) -> list[Array]:
        dice = chance.deal(self.sources, words)
        return dice + list(map(chance.unit, words[len(dice) :]))

    def start(self, shape: tuple[int, ...]) -> Any:
        kind = jax.dtypes.canonicalize_dtype(self.dtype.replace("float", "int"))
        return self._packed([jnp.full(shape, part, kind) for part in self.first_row])

    def _packed(self, columns: list[Array]) -> list[Array]:
        if not self.fields:
            return columns
        each = zip(columns, self.fields, strict=True)
        return [sum((column - low) << first for column, (low, first, _) in each)]

    def _unpacked(self, position: list[Array]) -> list[Array]:
        return [
            (position[0] >> first & 2**size - 1) + low for low, first, size in self.fields
        ] or position

    def advance(
        self, position: Any, numbers: Sequence[Array], playing: Array, choose: Choose
    ) -> Move:
        dtype, position = str(jax.dtypes.canonicalize_dtype(self.dtype)), self._unpacked(position)
        parts = [
            x != 0 if kind is bool else x
            for x, kind in zip(position, self.coding.kinds, strict=True)
        ]
        dice, seats = list(numbers[: len(self.places) - len(parts)]), len(self.widths)
        deal, known = dict(zip(self.places, parts + dice, strict=True)), dict[Term, Array]()
        features, gaps = self.coding.features_of_columns(position, jnp), []

        def values(*terms: Term) -> list[Array]:
            return evaluate(terms, deal, known, jnp, dtype)

        def walk(node: GameNode, reached: Array, word: int, rolled: bool) -> list[Array]:
            gaps.append(reached & values(node.gap)[0])
            rolled = rolled or any(
                term.places >> p & 1 for term in node.used for p in self.places[len(parts) :]
            )
            if node.payoffs:
                return [*values(*node.payoffs), rolled]
            if question := node.question:
                seat, decision, actions = self.menus[question.known]  # type: ignore[call-overload]
                card = jnp.broadcast_to(
                    values(question.seen)[0] if question.seen else 1, playing.shape
                )
                offered = np.isin(np.arange(self.widths[seat]), actions)
                situation = Situation(decision, card.astype("int32"), offered, features)
                action = choose(Question(seat, situation, reached, numbers[word]))
                cases, word = [action == own for own in actions], word + 1
            else:
                cases = values(*node.conditions)
            each = zip(cases, node.children, strict=True)
            *others, (_, found) = [
                (case, walk(child, reached & case, word, rolled)) for case, child in each
            ]
            for case, theirs in reversed(others):
                found = [jnp.where(case, *pair) for pair in zip(theirs, found, strict=True)]
            return found

        *found, rolled = walk(self.root, playing, len(dice), False)
        lost = 0 if self.is_complete else jnp.where(reduce(jnp.logical_or, gaps), jnp.nan, 0)
        each = zip(found[seats + 1 :], position, strict=True)
        following = [jnp.broadcast_to(new, old.shape).astype(old.dtype) for new, old in each]
        factor = jnp.where(found[seats], jnp.asarray(self.discount, dtype), 0)
        return Move(self._packed(following), [x + lost for x in found[:seats]], factor, rolled)


def _fields(rows: Array) -> tuple[tuple[int, int, int], ...]:
    """Returns `Traced.fields` for the states with these `rows`, or () if they take over 31 bits."""
    lows, sizes = zip(
        *((int(x.min()), (int(x.max()) - int(x.min())).bit_length()) for x in rows.T), strict=True
    )
    return tuple(zip(lows, accumulate((0, *sizes)), sizes, strict=False)) if sum(sizes) < 32 else ()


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
            starts.astype("int32"),
            moves.outcomes.indices.astype("int32"),
            cumulative,
            np.ascontiguousarray(moves.rewards.T),
            moves.turn_sets.astype("int32"),
            moves.turn_branches.astype("int32"),
            graph.listing.sets,
            np.ascontiguousarray(graph.listing.rows.T),
            graph.menus,
            choices,
        )

    @property
    def nanoseconds(self) -> float:
        return 15.0 * self.calls * (self.halvings + sum(self.widths))

    def dealt(self, words: Sequence[Array]) -> list[Array]:
        return [(words[0].astype(float) + 0.5) * 2.0**-32, chance.unit(words[1])]

    def start(self, shape: tuple[int, ...]) -> Any:
        return jnp.full(shape, self.first_state)

    def advance(
        self, position: Any, numbers: Sequence[Array], playing: Array, choose: Choose
    ) -> Move:
        def at(values: Array, index: Array) -> Array:
            return jnp.asarray(values).at[index].get(mode="clip")

        share, place, stop = numbers[0], at(self.starts, position), at(self.starts, position + 1)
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
            action = choose(Question(seat, situation, asked, numbers[1], own))
            choice = jnp.take_along_axis(choices, action[..., None], axis=-1)[..., 0]
            following = jnp.where(asked, at(self.turn_branches, turn) + choice, following)
        factor = jnp.where(is_turn, 1, jnp.where(going, self.discount, 0))
        is_random = at(self.cumulative, at(self.starts, position)) < 1
        return Move(following, [at(own, position) for own in self.rewards], factor, is_random)
