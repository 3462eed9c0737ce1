"""Find a game's tree by replaying its rules once for every path of actions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple, Protocol, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from evo.rules.mistakes import Mistake, Watch, blaming
from strategies.arrays import Array
from strategies.errors import InputError, quoted, unknown

MOST_PATHS = 4096
LONGEST_PATH = 64
_PATHS_PLAYED_TWICE = 8
_OWN_CHANCE = "take all chance from deal=[…], and keep no state between games"

Action = TypeVar("Action")
Path = tuple[int, ...]


class Ask(Protocol):
    """The `ask` that a game's rules are handed."""

    def __call__(
        self,
        seat: str,
        name: str,
        actions: Iterable[Action],
        *,
        sees: Any = None,
        within: tuple[float, float] | None = None,
        knows: Any = (),
    ) -> Action:
        """Have `seat` take one of `actions` at the decision called `name`.

        Args:
            sees: One number worked out from the deal, on which the choice may depend.
            within: The range of that number. Needed if it is continuous and not a dealt card.
            knows: Discrete facts that the seat also knows: one value, a tuple or a dict.
        """


@dataclass(frozen=True)
class Question:
    """One call of `ask`, apart from what depends on the deal."""

    seat: int
    name: str
    actions: tuple[str, ...]
    sees: bool
    within: tuple[float, float] | None
    facts: tuple[str, ...]
    """Each fact's label. One that depends on the deal has {} where its value goes."""
    line: int = field(compare=False)


class Played(NamedTuple):
    """What depends on the deal: per question its card and facts, and per path its payoffs."""

    cards: list[Array]
    facts: list[list[Array]]
    payoffs: list[list[Array]]


@dataclass(frozen=True, eq=False)
class Script:
    """The rules with their settings filled in, and the tree that they were found to have."""

    rules: Callable[[Sequence[Array], Ask], Any]
    file: str
    seats: tuple[str, ...]
    ranges: Sequence[tuple[float, float]]
    questions: dict[Path, Question] = field(default_factory=dict)
    endings: dict[Path, int] = field(default_factory=dict)
    """The line on which each path returns."""

    def explore(self, dtypes: Sequence[np.dtype[Any]]) -> None:
        """Fill in `questions` and `endings`, depth first. Nothing is computed."""
        watch = Watch(self.file)

        def visit(*deal: Array) -> None:
            path: Path | None = ()
            while path is not None:
                with watch.running():
                    _, _, path = self._replay(deal, path, watch)
                self.endings[path] = watch.line
                if len(self.endings) > MOST_PATHS:
                    problem = f"the game has over {MOST_PATHS:,} paths: give it fewer choices"
                    raise Mistake(self.file, self.questions[path[:-1]].line, problem)
                path = self._next(path)

        deal = [jax.ShapeDtypeStruct((), dtype) for dtype in dtypes]
        with blaming(self.file):
            jax.eval_shape(visit, *deal)
            for path in list(self.endings)[:: -(-len(self.endings) // _PATHS_PLAYED_TWICE)]:
                if self._constants(deal, path) != self._constants(deal, path):
                    problem = f"the same deal and actions gave another result: {_OWN_CHANCE}"
                    raise Mistake(self.file, self.endings[path], problem)

    def play(self, deal: Sequence[Array], count: int) -> Played:
        """Follow every path on `count` deals. Each array of the result is (count,)."""

        def one(deal: Sequence[Array]) -> Played:
            seen: dict[Path, tuple[Array, list[Array]]] = {}
            payoffs = []
            for path in self.endings:
                asked, paid, _ = self._replay(deal, path, None)
                seen = asked | seen
                payoffs.append(paid)
            cards, facts = zip(*(seen[path] for path in self.questions), strict=True)
            return Played(list(cards), list(facts), payoffs)

        with blaming(self.file):
            return jax.vmap(one, axis_size=count)(deal)

    def _constants(self, deal: Sequence[Array], path: Path) -> list[bytes]:
        """The numbers that a path uses beside the deal. A call of `random` would be among them."""
        traced = jax.make_jaxpr(lambda deal: self._replay(deal, path, None)[:2])(deal)
        used = [*(v for step in traced.jaxpr.eqns for v in step.invars), *traced.jaxpr.outvars]
        numbers = [*traced.consts, *(v.val for v in used if hasattr(v, "val"))]
        return [np.asarray(n).tobytes() for n in numbers if not _is_key(n)]

    def _next(self, path: Path) -> Path | None:
        """The start of the path after this one, in dictionary order."""
        while path and path[-1] + 1 == len(self.questions[path[:-1]].actions):
            path = path[:-1]
        return (*path[:-1], path[-1] + 1) if path else None

    def _replay(
        self, deal: Sequence[Array], start: Path, watch: Watch | None
    ) -> tuple[dict[Path, tuple[Array, list[Array]]], list[Array], Path]:
        """Run the rules once, taking the actions in `start` and then always the first one."""
        asked: dict[Path, tuple[Array, list[Array]]] = {}
        path: Path = ()

        def ask(
            seat: str,
            name: str,
            actions: Iterable[Action],
            *,
            sees: Any = None,
            within: tuple[float, float] | None = None,
            knows: Any = (),
        ) -> Action:
            nonlocal path
            options = _options(actions)
            labels, facts = _facts(knows)
            if watch is not None:
                if len(path) == LONGEST_PATH:
                    raise InputError(
                        f"the game is still going after {LONGEST_PATH} decisions: "
                        "bound the loop, so that it ends whatever the seats choose"
                    )
                if seat not in self.seats:
                    raise unknown("seat", str(seat), self.seats)
                dealt = (ends for card, ends in zip(deal, self.ranges, strict=True) if card is sees)
                question = Question(
                    self.seats.index(seat),
                    str(name),
                    _action_names(options),
                    sees is not None,
                    next(dealt, None) if within is None else _checked_range(within),
                    labels,
                    watch.line,
                )
                if self.questions.setdefault(path, question) != question:
                    raise InputError(f"the same actions led somewhere else: {_OWN_CHANCE}")
            asked[path] = (1 if sees is None else _number(sees, "sees"), facts)
            path += (start[len(path)] if len(path) < len(start) else 0,)
            return options[path[-1]]

        returned = self.rules(tuple(deal), ask)
        try:
            return asked, _payoffs(returned, len(self.seats)), path
        except InputError as error:
            raise Mistake(self.file, watch.line if watch else None, str(error)) from None


def _is_key(constant: Any) -> bool:
    return isinstance(constant, jax.Array) and jnp.issubdtype(constant.dtype, jax.dtypes.prng_key)


def _number(value: Any, what: str) -> Array:
    if not isinstance(value, Real | np.bool_ | np.ndarray | jax.Array):
        raise InputError(f"{what} is a {type(value).__name__}: give one number")
    if shape := getattr(value, "shape", ()):
        raise InputError(f"{what} is an array of shape {shape}: give one number")
    if hasattr(value, "dtype") and jnp.iscomplexobj(value):
        raise InputError(f"{what} is complex: give a real number")
    return value if hasattr(value, "dtype") else float(value)


def _payoffs(returned: Any, seats: int) -> list[Array]:
    if returned is None or isinstance(returned, str | Mapping):
        what = "no return" if returned is None else f"a {type(returned).__name__}"
        raise InputError(f"the game ends with {what}: return each seat's payoff, in seat order")
    several = isinstance(returned, tuple | list) or getattr(returned, "ndim", 0) == 1
    payoffs = list(returned) if several else [returned]
    if len(payoffs) != seats:
        raise InputError(
            f"the game ends with {len(payoffs)} payoff{'s' * (len(payoffs) != 1)}: "
            f"return {seats}, one for each seat"
        )
    return [_number(payoff, "a payoff") for payoff in payoffs]


def _options(actions: Iterable[Action]) -> list[Action]:
    # A set's order, and with it the meaning of a threshold, would change from run to run.
    if isinstance(actions, str | set | frozenset) or not isinstance(actions, Iterable):
        raise InputError('the actions are not a list: give them in order, as in ["bet", "check"]')
    if len(options := list(islice(actions, MOST_PATHS + 1))) > MOST_PATHS:
        raise InputError(f"there are over {MOST_PATHS:,} actions: offer fewer")
    return options


def _action_names(options: Sequence[object]) -> tuple[str, ...]:
    if any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(options)):
        raise InputError("the actions depend on the deal: offer fixed ones, such as names")
    names = tuple(
        "-".join(map(str, option)) if isinstance(option, tuple) else str(option)
        for option in options
    )
    if len(set(names)) < max(2, len(names)):
        raise InputError(f"the actions are {quoted(names)}: offer two or more, all different")
    return names


def _checked_range(within: Any) -> tuple[float, float]:
    try:
        low, high = map(float, within)
    except (TypeError, ValueError):
        low = high = np.nan
    if not -np.inf < low < high < np.inf:
        raise InputError(f"within={within!r} is no range: give two numbers, as in within=(0, 1)")
    return low, high


def _facts(knows: Any) -> tuple[tuple[str, ...], list[Array]]:
    """The label of every fact, and the values of those that depend on the deal."""
    if isinstance(knows, Mapping):
        named = [(f"{name}=", fact) for name, fact in knows.items()]
    else:
        named = [("", fact) for fact in (knows if isinstance(knows, tuple | list) else [knows])]
    labels, values = [], []
    for prefix, fact in named:
        nested = isinstance(fact, tuple | list | dict) and jax.tree.leaves(fact)
        if nested and any(isinstance(leaf, jax.Array) for leaf in nested):
            raise InputError("knows has cards inside a nested list: give them one by one")
        dealt = isinstance(fact, jax.Array)
        text = f"{prefix}{'' if dealt else fact}".replace("{", "{{").replace("}", "}}")
        labels.append(text + "{}" * dealt)
        if dealt:
            values.append(jnp.asarray(_number(fact, "a fact in knows")))
    return tuple(labels), values
