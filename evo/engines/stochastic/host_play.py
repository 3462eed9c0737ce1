"""Simulate a game whose step can be neither traced nor listed, by calling its rules in Python."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from evo.core import chance
from evo.engines.stochastic.model import Model
from evo.engines.stochastic.simulators import Choose, Move, Question
from evo.strategies.arrays import Array
from evo.strategies.by_state import Situation
from evo.strategies.pytree import Static, pytree
from evo.tracing.steps import ENDED, Fork


class _Asked(BaseException):
    """Raised through the rules, to pause them at a question."""


class Position(NamedTuple):
    """A game on the host, paused at the question that is the last of its step's `forks`."""

    state: Hashable
    forks: list[Fork]
    choices: list[int]


@dataclass(frozen=True, eq=False)
class Host:
    """Plays games in Python, on behalf of compiled code that holds a handle for each."""

    model: Model
    widths: tuple[int, ...]
    counts: tuple[tuple[int, ...], ...]
    """For each seat, the number of actions at each decision when the game was built."""
    positions: dict[int, Position] = field(default_factory=dict)
    errors: list[Exception] = field(default_factory=list)
    """What the rules or a strategy raised, which compiled code cannot pass on."""
    _handles: Any = field(default_factory=lambda: count(1))

    def advance(self, handles: Array, actions: Array, words: Array, features: bool) -> list[Array]:
        """Plays each game to its next question or step. Returns the arrays that `OnHost` reads."""
        model, menus, size = self.model, self.model.step.menus.menus, handles.size
        following, asked = np.full((2, size), -1, "int32")
        cards = np.ones(size, "int32")
        paid, factors = np.zeros((size, len(self.widths)), "float32"), np.zeros(size, "float32")
        described = np.zeros((size, features * len(model.coding.features(model.start))), "float32")
        # A JAX operation inside a callback can deadlock, so the arrays become NumPy's first.
        given = (np.asarray(x).ravel().tolist() for x in (handles, actions, words))
        each = zip(*given, strict=True)
        try:
            with model.step.running():
                for game, (handle, action, word) in enumerate(each):
                    start = Position(model.start, [], [])
                    now = self.positions.pop(handle, None) if handle else start
                    if now is None:
                        continue
                    if now.forks:
                        offered = menus[now.forks[-1].menu].actions
                        now.choices.append(
                            offered.index(action) if action in offered else word % len(offered)
                        )
                    try:
                        path = model.step.play(now.state, now.forks, now.choices, _dealer(word))
                        paid[game] = path.payoffs
                        factors[game] = model.discount * (path.following is not ENDED)
                        now = Position(path.following, [], [])
                    except _Asked:
                        factors[game] = 1
                        asked[game], cards[game] = now.forks[-1].menu, now.forks[-1].card
                        described[game] = model.coding.features(now.state) if features else ()
                    if now.state is not ENDED:
                        following[game] = handle = next(self._handles) % (2**31 - 1) + 1
                        self.positions[handle] = now
        except Exception as error:
            self.errors.append(error)
            paid[:], factors[:] = np.nan, 0
        found = (following, *self._questions(asked), cards, described, paid, factors)
        return [x.reshape(*handles.shape, *x.shape[1:]) for x in found]

    def _questions(self, asked: Array) -> tuple[Array, Array, Array]:
        """Returns the seat, decision and offered actions of these menus. −1 is no menu.

        A decision or an action that was too rare to be met before has no number that a strategy
        knows. Such an action is never taken, and such a decision is made at random.
        """
        distinct, places = np.unique(asked, return_inverse=True)
        seats, decisions = np.full(len(distinct), -1, "int32"), np.zeros(len(distinct), "int32")
        offered = np.zeros((len(distinct), max(self.widths)), bool)
        for row, number in enumerate(distinct.tolist()):
            seat, decision, actions = self.model.step.menus.menus[number]
            known = self.counts[seat][decision : decision + 1]
            if number >= 0 and (usual := [x for x in actions if known and x < known[0]]):
                seats[row], decisions[row], offered[row, usual] = seat, decision, True
        return seats[places], decisions[places], offered[places]


def _dealer(word: int) -> Callable[[Fork], int]:
    """Returns a `Pick` that deals from a random `word`, and pauses the rules at a question."""

    def pick(fork: Fork) -> int:
        nonlocal word
        if not fork.odds:
            raise _Asked
        word = (word + 0x9E3779B97F4A7C15) % 2**64  # SplitMix64
        mixed = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        share = (mixed ^ mixed >> 27) * 0x94D049BB133111EB % 2**64 / 2**64
        for face, odds in enumerate(fork.odds):
            if (share := share - odds) < 0:
                return face
        return fork.count - 1

    return pick


@pytree
class OnHost:
    """Plays up to the next question at each call, by calling the `host` back."""

    host: Static[Host]
    features: Static[bool]
    """Whether any strategy reads the features of the state."""
    words = 2

    @property
    def calls(self) -> int:
        return 1 + len(self.host.widths)

    @property
    def nanoseconds(self) -> float:
        return 1.5e4 * self.calls

    def dealt(self, words: Sequence[Array]) -> list[Array]:
        return [words[0], chance.unit(words[1])]

    def start(self, shape: tuple[int, ...]) -> Any:
        return jnp.zeros(shape, "int32"), jnp.zeros(shape, "int32")

    def advance(
        self, position: Any, numbers: Sequence[Array], playing: Array, choose: Choose
    ) -> Move:
        model, widths, shape = self.host.model, self.host.widths, playing.shape
        count = self.features * len(model.coding.features(model.start))
        kinds = [((), "int32")] * 3 + [((max(widths),), "bool"), ((), "int32")]
        kinds += [((count,), "float32"), ((len(widths),), "float32"), ((), "float32")]
        handles, seats, decisions, offered, cards, features, paid, factor = jax.pure_callback(
            partial(self.host.advance, features=self.features),
            [jax.ShapeDtypeStruct(shape + more, dtype) for more, dtype in kinds],
            jnp.where(playing, position[0], -1),
            position[1],
            jnp.broadcast_to(numbers[0], shape),
            vmap_method="broadcast_all",
        )
        actions = jnp.full(shape, -1, "int32")
        for seat, width in enumerate(widths):
            asked = seats == seat
            own = offered[..., :width] | ~asked[..., None]
            situation = Situation(decisions * asked, cards, own, features.astype(float))
            actions = jnp.where(
                asked, choose(Question(seat, situation, asked, numbers[1], handles)), actions
            )
        return Move((handles, actions), list(jnp.moveaxis(paid, -1, 0)), factor, True)
