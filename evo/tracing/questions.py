"""Read what the rules hand to `ask`, and what they return."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import islice
from math import isfinite
from numbers import Real
from typing import Any, Protocol, TypeVar

import numpy as np

from evo.strategies.errors import InputError, quoted, unknown
from evo.tracing.facts import filled, read_fact, read_knows
from evo.tracing.terms import Term
from evo.tracing.tracers import NOT_WHOLE, UNPRINTABLE, CardTrace, CardTracer

MOST_ACTIONS = 4096

Action = TypeVar("Action")


@dataclass(frozen=True)
class Between:
    """A continuous action, for `ask`: any number from `low` to `high`."""

    low: float
    high: float

    def __post_init__(self) -> None:
        ends: tuple[Any, Any] = (self.low, self.high)
        if any(type(end) is CardTracer for end in ends):
            raise InputError(
                "an end of Between depends on the deal: ask for a share with Between(0, 1), and "
                "scale it"
            )
        if not all(isinstance(end, Real) for end in ends):
            raise InputError(f"Between{quoted(ends)} is no range: give two numbers")
        if not ends[0] < ends[1]:
            raise InputError(f"Between{ends} is empty: give two numbers, the lower first")
        if not isfinite(self.high - self.low):
            raise InputError(f"Between{ends} is endless: give the most that anyone would choose")


class Ask(Protocol):
    """The `ask` that a game's rules are handed."""

    def __call__(
        self,
        seat: str,
        name: str,
        actions: Iterable[Action] | Between,
        *,
        sees: Any = None,
        within: tuple[float, float] | None = None,
        knows: Any = (),
    ) -> Any:
        """Have `seat` take one of `actions`, or a number `Between` two, at the decision `name`.

        Args:
            sees: A number on which the choice may depend, or a tuple of them with at most one
                that is continuous.
            within: The range of that number, if the one that is worked out will not do.
            knows: Discrete facts that the seat also knows: one value, a tuple or a dict.
        """


@dataclass(frozen=True)
class Question:
    """One call of `ask`."""

    seat: int
    name: str
    actions: tuple[str, ...]
    seen: Term | None
    within: tuple[float, float] | None
    labels: tuple[str, ...]
    """Each fact as text, with {} in place of each of the `facts`."""
    facts: tuple[Term, ...]
    """The terms in `knows` and `sees`, other than `seen`, that depend on the deal."""
    line: int = field(compare=False)
    amount: Term | None = None
    """At a continuous action, the number that is chosen. There is then one action: its name."""
    known: Hashable = ()
    """All that the seat knows, as the hashable value that `facts.read_knows` returns."""
    menu: tuple[Hashable, ...] = ()
    """The actions by value, if they are more than their names: 3 and 3.0 are one action."""
    seen_at: int = -1
    """The place of the number `seen` in a tuple that is passed as `sees`."""

    @property
    def choices(self) -> tuple[Hashable, ...]:
        return self.menu or self.actions

    def known_given(self, values: Sequence[float]) -> Hashable:
        """Returns all that the seat knows, as a hashable value, given the `facts`' `values`."""
        return filled(self.known, values)

    @property
    def shown(self) -> tuple[Term, ...]:
        return self.facts if self.seen is None else (self.seen, *self.facts)

    def knowing(self, values: Iterable[float]) -> tuple[str, ...]:
        """Returns the `labels`, filled in with these values of the `facts`."""
        plain = (
            bool(v) if t.kind is bool else int(v) for t, v in zip(self.facts, values, strict=True)
        )
        return tuple("\0".join(self.labels).format(*plain).split("\0")) if self.labels else ()


def read_options(actions: Iterable[Action]) -> Sequence[Action]:
    if type(actions) in (list, tuple):
        options = actions
    # A set's order, and with it the meaning of a threshold, would change from run to run.
    elif isinstance(actions, str | set | frozenset) or not _is_iterable(actions):
        raise InputError(
            'the actions are not a list: give them in order, as in ["bet", "check"], or a range, '
            "as in Between(0, 1)"
        )
    else:
        options = list(islice(actions, MOST_ACTIONS + 1))
    if not 0 < (count := len(options)) <= MOST_ACTIONS:  # type: ignore[arg-type]
        raise InputError(
            f"there are over {MOST_ACTIONS:,} actions: offer fewer"
            if count
            else "there are no actions: offer one or more, or do not ask"
        )
    return options  # type: ignore[return-value]


def read_question(
    card_trace: CardTrace,
    seats: Sequence[str],
    line: int,
    asked: tuple[Any, Any, Sequence[Any]],
    shown: tuple[Any, Any, Any],
    seen_at: int | None = None,
) -> Question:
    """Returns the `Question` for one call of `ask`, after checking its arguments.

    `asked` is the seat, the name and the options; `shown` is sees, within and knows. Ordinary
    numbers do not show which part of a tuple in `sees` is continuous, so `seen_at` may say.
    """
    (seat, name, options), (sees, within, knows) = asked, shown
    if seat not in seats:
        raise unknown("seat", str(seat), seats)
    facts: list[Term] = []
    if isinstance(sees, tuple | list):
        seen_at = _place_of_card(card_trace, sees) if seen_at is None else seen_at
        seen = card_trace.term(sees[seen_at]) if 0 <= seen_at < len(sees) else None
        rest = tuple(_DOT if place == seen_at else part for place, part in enumerate(sees))
    else:
        seen_at, seen, rest = -1, None if sees is None else _number(card_trace, sees, "sees"), ()
    also = [read_fact(rest, facts)] if len(rest) > (seen is not None) else []
    labels, known = read_knows(knows, facts)
    labels = (*(f"seen={label}" for label, _ in also), *labels)
    question = Question(
        seats.index(seat),
        str(name),
        action_names(options),
        seen,
        None if within is None else checked_range(within),
        labels,
        tuple(facts),
        line,
        known=(known, *(value for _, value in also)),
        menu=tuple(map(action_value, options)),
        seen_at=seen_at,
    )
    if any(fact.continuous for fact in facts) or UNPRINTABLE in str((name, *labels)):
        raise InputError(NOT_WHOLE)
    return question


def read_payoffs(card_trace: CardTrace, returned: Any, seats: int) -> tuple[Term, ...]:
    if type(returned).__name__ == "Next":
        raise InputError(
            "Next is for a game with a state: add start= to @game, and take (deal, ask, state)"
        )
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
    return tuple([_number(card_trace, payoff, "a payoff") for payoff in payoffs])


def _is_iterable(value: Any) -> bool:
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0


def _number(card_trace: CardTrace, value: Any, what: str) -> Term:
    if (term := card_trace.term(value)) is not None:
        return term
    if shape := getattr(value, "shape", ()):
        raise InputError(f"{what} is an array of shape {shape}: give one number")
    if isinstance(value, complex) or np.iscomplexobj(getattr(value, "dtype", 0)):
        raise InputError(f"{what} is complex: give a real number")
    raise InputError(f"{what} is a {type(value).__name__}: give one number")


def _place_of_card(card_trace: CardTrace, sees: Sequence[Any]) -> int:
    """Returns the index in `sees` of the number that a strategy is a function of, or else −1.

    That number is the continuous one, or else the first. The other parts are facts.
    """
    numbers = {
        i: term for i, part in enumerate(sees) if (term := card_trace.term(part)) is not None
    }
    continuous = [i for i, term in numbers.items() if term.continuous]
    if len(continuous) > 1:
        raise InputError(
            "sees has two continuous numbers: show one that sums them up, or round the other"
        )
    return next(iter(continuous or numbers), -1)


class _Dot:
    """A placeholder for the card seen, among the other parts of a tuple in `sees`."""

    def __repr__(self) -> str:
        return "·"


_DOT = _Dot()


def action_value(option: Any) -> Hashable:
    if type(option) is CardTracer and option.term is not None:
        return option.value()  # type: ignore[no-any-return]
    if isinstance(option, tuple | list):
        return tuple(map(action_value, option))
    return option if isinstance(option, str | int | float | Fraction | np.number) else str(option)


def action_names(options: Sequence[object]) -> tuple[str, ...]:
    names = tuple(
        "-".join(map(str, option)) if isinstance(option, tuple) else str(option)
        for option in options
    )
    if UNPRINTABLE in "".join(names):
        raise InputError("an action is a continuous card: offer fixed ones, such as names")
    if len(set(names)) < len(names):
        raise InputError(f"the actions are {quoted(names)}: offer each of them once")
    return names


def checked_range(within: Any) -> tuple[float, float]:
    try:
        low, high = map(float, within)
    except (TypeError, ValueError):
        low = high = np.nan
    if not -np.inf < low < high < np.inf:
        raise InputError(f"within={within!r} is no range: give two numbers, as in within=(0, 1)")
    return low, high
