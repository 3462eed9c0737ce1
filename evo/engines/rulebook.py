"""The `game` decorator, and the settings that `--rule` changes."""

import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import starmap
from numbers import Real
from typing import Any, Literal, Never, TypeAlias, TypeVar, get_args, get_origin

from evo.core import chance
from evo.core.game import Game, RuleValue
from evo.core.known import Known
from evo.engines import building
from evo.engines.groups import building as groups
from evo.engines.groups.referee import MOST_TREE_SEATS, Referee
from evo.strategies.domain import Layout
from evo.strategies.errors import InputError, quoted, unknown
from evo.strategies.spelling import from_python
from evo.strategies.text.numbers import number
from evo.strategies.text.parse import parse
from evo.strategies.text.write import to_text
from evo.tracing.mistakes import blaming, watched
from evo.tracing.replay import MOST_DEALT, Script
from evo.tracing.steps import Step

T = TypeVar("T")
ByRules: TypeAlias = T | Callable[..., T]

MOST_SEATS = 1000
_NO_STATE: Any = ...  # not None, which may be a state
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True, eq=False)
class Rules:
    """A game as its author wrote it. Made by `game`, and accepted wherever a game's name is."""

    _function: Callable[..., Any]
    _seats: ByRules[Sequence[str]]
    _deal: ByRules[Sequence[chance.Source]]
    _symmetric: ByRules[bool]
    _known: ByRules[Known | None]
    _limits: Mapping[str, tuple[float, float]]
    _recall: ByRules[bool] = True
    _start: ByRules[Hashable] = _NO_STATE
    _discount: ByRules[float] = 1.0


def game(
    *_misplaced: Never,
    seats: ByRules[Sequence[str]] = (),
    deal: ByRules[Sequence[chance.Source]] = (),
    symmetric: ByRules[bool] = False,
    known: ByRules[Known | None] = None,
    limits: Mapping[str, tuple[float, float]] | None = None,
    recall: ByRules[bool] = True,
    start: ByRules[Hashable] = _NO_STATE,
    discount: ByRules[float] = 1.0,
) -> Callable[[Callable[..., Any]], Rules]:
    """Make a game of a function `(deal, ask, *, rule=default, …)` that returns the payoffs.

    Every argument but `limits` may also be a function of the rules that it names.

    Args:
        seats: The players' names, in the order of the payoffs. There may be 10, or 1,000 in a
            symmetric game in which each decides once and sees nothing.
        deal: What chance deals before play: sources such as `Uniform`, `Die` and `Deck`. The
            function can draw more by calling its `deal` with one.
        symmetric: Whether all seats are alike, so that one strategy is learned for all.
        known: A known answer to compare with. No learner sees it.
        limits: The lowest and highest legal value of numeric rules.
        recall: Whether a seat's own earlier actions tell its decisions apart. If not, a question
            that is asked again has the same rule.
        start: The first state, in a game with a state. The function then takes the state as its
            third argument, plays one step, and returns the payoffs or else `Next(state)`.
        discount: In a game with a state, the payoffs of step t count `discount`ᵗ times.
    """
    if _misplaced or not seats:
        raise InputError(
            '@game needs its arguments by name: write @game(seats=["a", "b"], deal=[Uniform()])'
        )
    if start is _NO_STATE and discount != 1:
        raise InputError(
            "discount is for a game with a state: add start= to @game, or leave it out"
        )

    def decorate(function: Callable[..., Any]) -> Rules:
        _check_signature(function, limits or {}, has_state=start is not _NO_STATE)
        return Rules(function, seats, deal, symmetric, known, limits or {}, recall, start, discount)

    return decorate


@dataclass(frozen=True, eq=False)
class Rulebook:
    """Builds the games that one `Rules` describes, one for each choice of settings."""

    rules: Rules
    name: str
    _built: dict[str, Game] = field(default_factory=dict)

    @property
    def file(self) -> str:
        return str(inspect.unwrap(self.rules._function).__code__.co_filename)

    def blamed(self) -> AbstractContextManager[None]:
        """Returns a context that blames errors on a line of the rules, or on their decorator."""
        return blaming(self.file, inspect.unwrap(self.rules._function).__code__.co_firstlineno)

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.rules._function) or "").partition("\n")[0]

    @property
    def has_state(self) -> bool:
        return self.rules._start is not _NO_STATE

    @property
    def limits(self) -> Mapping[str, tuple[float, float]]:
        return self.rules._limits

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        parameters = inspect.signature(self.rules._function).parameters
        return dict(list(parameters.items())[2 + self.has_state :])

    def settle(self, given: Mapping[str, RuleValue]) -> dict[str, RuleValue]:
        """Returns every rule's value: the default, or the one given, parsed if it is text."""
        for key in given:
            if key not in self.parameters:
                raise unknown("rule", key, self.parameters)
        settled = {}
        for key, parameter in self.parameters.items():
            if key not in given and parameter.default is parameter.empty:
                or_start = ", or if it is a state, add start= to @game" * (key == "state")
                raise InputError(
                    f"rule {key} has no default: set it with --rule {key}=VALUE{or_start}"
                )
            value = _read(key, given[key], parameter) if key in given else parameter.default
            if key in self.limits and value is not None:
                low, high = self.limits[key]
                if not low <= value <= high:  # type: ignore[operator]
                    raise InputError(f"rule {key}={value}: use a value from {low:g} to {high:g}")
            settled[key] = value
        return settled

    def game(self, given: Mapping[str, RuleValue]) -> Game:
        """Returns the game under these rules, cached so that compiled code is reused."""
        settings = self.settle(given)
        if repr(settings) not in self._built:
            self._built[repr(settings)] = replace(self._build(settings), rules=settings)
        return self._built[repr(settings)]

    def known(self, settings: Mapping[str, RuleValue]) -> Known | None:
        """Returns the author's known answer, with its strategies as text, or None."""
        seats = self.game(settings).seats
        with self.blamed():
            known = _under(self.rules._known, settings)
            if not isinstance(known, Known | None):
                raise InputError(f"known is {quoted(known)}: give a Known(strategies=…, values=…)")
            if known is None:
                return None
            given = known.strategies
            given = [given] * len(seats) if callable(given) else given
            if {len(given), len(known.values)} - {0, len(seats)}:
                raise InputError(
                    f"known does not fit the {len(seats)} seats: give one entry for each"
                )
            each = (
                (tuple(own) if isinstance(own, list) else own, seat.layout)
                for own, seat in zip(given, seats, strict=False)
            )
            return replace(known, strategies=tuple(starmap(cache(_as_text), each)))

    def setup(
        self, settings: Mapping[str, RuleValue]
    ) -> tuple[tuple[str, ...], tuple[chance.Source, ...]]:
        """Returns the seats' names and the sources of chance under these rules."""
        with self.blamed(), watched():
            listed, deal = _under(self.rules._seats, settings), _under(self.rules._deal, settings)
            seats = tuple(listed) if isinstance(listed, list | tuple) else (listed,)
            sources = tuple(deal) if isinstance(deal, list | tuple) else (deal,)
            named = all(isinstance(seat, str) and seat for seat in seats)
            for seat in (seat for seat in seats if named and "=" in seat):
                raise InputError(
                    f"seat {quoted(seat)} holds '=', which sets a seat apart from its strategy: "
                    "rename it"
                )
            if len(seats) > MOST_SEATS:
                raise InputError(f"the game has {len(seats):,} seats: use at most {MOST_SEATS:,}")
            if not named or not 0 < len(set(seats)) == len(seats):
                raise InputError(
                    f"seats is {quoted(listed)}: list 1 to {MOST_SEATS:,} different names"
                )
            if not all(isinstance(source, chance.Source) for source in sources):
                raise InputError(
                    "deal holds something that is not chance: "
                    "list sources such as Uniform() and Die(6), with their brackets"
                )
            if len(seats) <= MOST_TREE_SEATS and len(chance.ranges(sources)) > MOST_DEALT:
                raise InputError(f"deal has over {MOST_DEALT} numbers: deal fewer")
        return tuple(map(str, seats)), sources

    def from_rules(self, settings: Mapping[str, RuleValue], *, unfold: bool = True) -> Game:
        """Returns the game built from its rules alone, without a subclass's faster payoffs."""
        seats, sources = self.setup(settings)
        with self.blamed():
            symmetric = bool(_under(self.rules._symmetric, settings)) and len(seats) > 1
            traits = building.Traits(
                self.name, symmetric, bool(_under(self.rules._recall, settings))
            )
            parts = (self.rules._function, dict(settings), seats, sources)
            if len(seats) > MOST_TREE_SEATS:
                return self._of_many(Referee(*parts), symmetric=symmetric)
            if self.has_state:
                return self._with_state(settings, seats, sources, traits, listing=unfold)
            tree = partial(building.build, partial(Script, *parts), traits, unfold=unfold)
            return groups.unless_small(self.name, Referee(*parts), tree) if symmetric else tree()

    def _of_many(self, referee: Referee, *, symmetric: bool) -> Game:
        if self.has_state:
            raise referee.unfit("it has a state", "leave out start=")
        if not symmetric:
            raise referee.unfit("it is not marked symmetric", "add symmetric=True to @game")
        return groups.build(self.name, referee)

    def _with_state(
        self,
        settings: Mapping[str, RuleValue],
        seats: tuple[str, ...],
        sources: tuple[chance.Source, ...],
        traits: building.Traits,
        *,
        listing: bool,
    ) -> Game:
        from evo.engines.stochastic.building import (
            build,  # SciPy's sparse algebra is slow to import
        )

        with watched():
            start, discount = (
                _under(x, settings) for x in (self.rules._start, self.rules._discount)
            )
        if not isinstance(discount, Real) or not 0 <= discount <= 1:
            raise InputError(f"discount is {quoted(discount)}: use a number from 0 to 1")
        step = Step(self.rules._function, dict(settings), seats, sources, recall=traits.recall)
        return build(
            self.name, step, start, float(discount), symmetric=traits.symmetric, listing=listing
        )

    def _build(self, settings: dict[str, RuleValue]) -> Game:
        return self.from_rules(settings)


def read_truth(key: str, value: RuleValue) -> bool:
    if (truth := _TRUTH.get(str(value).strip().lower())) is None:
        raise InputError(f"rule {key}={quoted(value)}: use true or false")
    return truth


def _as_text(strategy: Any, layout: Layout) -> str:
    if not isinstance(strategy, str):
        return to_text(from_python(strategy, layout), layout)
    if strategy:
        parse(strategy, layout)
    return strategy


def _check_signature(
    function: Callable[..., Any], limits: Mapping[str, Any], *, has_state: bool
) -> None:
    """Refuses a function that does not take the deal, `ask` and the settings in `limits`."""
    plain = inspect.isfunction(inspect.unwrap(function))
    parameters = list(inspect.signature(function).parameters.values()) if plain else []
    leading, settings = parameters[: 2 + has_state], parameters[2 + has_state :]
    if (
        inspect.isgeneratorfunction(function)
        or [p.kind <= p.POSITIONAL_OR_KEYWORD for p in leading] != [True] * (2 + has_state)
        or leading[0].name == "ask"
        or any(p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in settings)
    ):
        raise InputError(
            "@game is on the wrong kind of function: write "
            f"def rules(deal, ask, {'state, ' * has_state}*, setting=1), and return the payoffs"
        )
    for key, ends in limits.items():
        if key not in (names := [p.name for p in settings]):
            raise unknown("rule in limits", key, names)
        if not isinstance(ends, tuple | list) or [isinstance(e, Real) for e in ends] != [True] * 2:
            raise InputError(f"the limits of {key} are {quoted(ends)}: give (lowest, highest)")


def _under(value: ByRules[T], settings: Mapping[str, RuleValue]) -> T:
    """Returns `value`, or if it is a function, its result for the rules that it names."""
    if not callable(value) or isinstance(value, type):
        return value  # type: ignore[return-value]
    wanted = inspect.signature(value).parameters
    everything = any(p.kind is p.VAR_KEYWORD for p in wanted.values())
    for name, p in wanted.items():
        if name not in settings and p.default is p.empty and p.kind is not p.VAR_KEYWORD:
            raise InputError(f"{name} is not a rule: add it to the game, as in *, {name}=2")
    return value(**{key: v for key, v in settings.items() if everything or key in wanted})


def _read(key: str, value: RuleValue, parameter: inspect.Parameter) -> RuleValue:
    """Returns a rule's value, converted to the type of its annotation or else of its default."""
    annotated = parameter.annotation is not parameter.empty
    kind = str(parameter.annotation if annotated else type(parameter.default))
    text = str(value).strip()
    if parameter.default is None and text.lower() == "none":
        return None
    if get_origin(parameter.annotation) is Literal:
        choices: dict[str, RuleValue] = {str(c): c for c in get_args(parameter.annotation)}
        if text not in choices:
            raise unknown(key, text, choices)
        return choices[text]
    if "bool" in kind:
        return read_truth(key, value)
    if "str" in kind or "Literal" in kind:
        return text
    try:
        amount = number(text)
    except InputError as error:
        raise InputError(f"rule {key}: {error}") from None
    if "float" in kind or (not amount.is_integer() and not annotated):
        return amount
    if not amount.is_integer():
        raise InputError(f"rule {key}={text}: use a whole number")
    return int(amount)
