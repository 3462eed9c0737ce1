"""Read what the rules hand to `ask`, and what they return."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from math import isfinite
from numbers import Real
from typing import Any, Protocol, TypeVar

import numpy as np

from evo.rules.cards import UNPRINTABLE, Card, Table
from evo.rules.terms import Term
from evo.strategies.errors import InputError, quoted, unknown

MOST_ACTIONS = 4096

Action = TypeVar("Action")


@dataclass(frozen=True)
class Between:
    """A continuous action, for `ask`: any number from `low` to `high`."""

    low: float
    high: float

    def __post_init__(self) -> None:
        ends: tuple[Any, Any] = (self.low, self.high)
        if any(type(end) is Card for end in ends):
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
    """What it knows that depends on the deal."""
    line: int = field(compare=False)
    amount: Term | None = None
    """At a continuous action, the number that is chosen. There is then one action: its name."""

    @property
    def shown(self) -> tuple[Term, ...]:
        return self.facts if self.seen is None else (self.seen, *self.facts)

    def knowing(self, values: Iterable[float]) -> tuple[str, ...]:
        """The labels, filled in with these values of the facts."""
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
    table: Table,
    seats: Sequence[str],
    line: int,
    asked: tuple[Any, Any, Sequence[Any]],
    shown: tuple[Any, Any, Any],
) -> Question:
    """`asked` is the seat, the name and the options; `shown` is sees, within and knows."""
    (seat, name, options), (sees, within, knows) = asked, shown
    if seat not in seats:
        raise unknown("seat", str(seat), seats)
    seen, others = _card(table, sees)
    facts: list[Term] = []
    labels = tuple(prefix + _label(fact, facts) for prefix, fact in (*others, *_named(knows)))
    question = Question(
        seats.index(seat),
        str(name),
        _action_names(options),
        seen,
        None if within is None else _checked_range(within),
        labels,
        tuple(facts),
        line,
    )
    if any(fact.continuous for fact in facts) or UNPRINTABLE in str((name, *labels)):
        raise InputError("a fact in knows is not a whole number: pass it as sees, or round it")
    return question


def read_payoffs(table: Table, returned: Any, seats: int) -> tuple[Term, ...]:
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
    return tuple([_number(table, payoff, "a payoff") for payoff in payoffs])


def _is_iterable(value: Any) -> bool:
    return isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0


def _number(table: Table, value: Any, what: str) -> Term:
    if (term := table.term(value)) is not None:
        return term
    if shape := getattr(value, "shape", ()):
        raise InputError(f"{what} is an array of shape {shape}: give one number")
    if isinstance(value, complex) or np.iscomplexobj(getattr(value, "dtype", 0)):
        raise InputError(f"{what} is complex: give a real number")
    raise InputError(f"{what} is a {type(value).__name__}: give one number")


def _card(table: Table, sees: Any) -> tuple[Term | None, list[tuple[str, Any]]]:
    """The number that a strategy is a curve over, and the rest of a tuple, as facts.

    That number is the continuous one, or else the first. A dot keeps its place.
    """
    if not isinstance(sees, tuple | list):
        return None if sees is None else _number(table, sees, "sees"), []
    numbers = {i: term for i, part in enumerate(sees) if (term := table.term(part)) is not None}
    continuous = [i for i, term in numbers.items() if term.continuous]
    if len(continuous) > 1:
        raise InputError(
            "sees has two continuous numbers: show one that sums them up, or round the other"
        )
    place = next(iter(continuous or numbers), -1)
    rest = tuple(_Dot() if i == place else part for i, part in enumerate(sees))
    return numbers.get(place), [("seen=", rest)] * (len(sees) > (place >= 0))


class _Dot:
    def __repr__(self) -> str:
        return "·"


def _named(knows: Any) -> list[tuple[str, Any]]:
    if isinstance(knows, Mapping):
        return [(_escaped(f"{name}="), fact) for name, fact in knows.items()]
    return [("", fact) for fact in (knows if isinstance(knows, tuple | list) else [knows])]


def _label(fact: Any, dealt: list[Term], spell: Any = str) -> str:
    """A fact's text, with {} for each card in it, which is added to `dealt`."""
    if type(fact) is Card and fact.term is None:
        fact = fact.tolist()
    if type(fact) is Card:
        dealt.append(fact.term)
        return "{}"
    if type(fact) not in (tuple, list):
        return _escaped(spell(fact))
    inside = ", ".join([_label(part, dealt, repr) for part in fact])
    return f"[{inside}]" if type(fact) is list else f"({inside}{',' * (len(fact) == 1)})"


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _action_names(options: Sequence[object]) -> tuple[str, ...]:
    names = tuple(
        "-".join(map(str, option)) if isinstance(option, tuple) else str(option)
        for option in options
    )
    if UNPRINTABLE in "".join(names):
        raise InputError("an action is a continuous card: offer fixed ones, such as names")
    if len(set(names)) < len(names):
        raise InputError(f"the actions are {quoted(names)}: offer each of them once")
    return names


def _checked_range(within: Any) -> tuple[float, float]:
    try:
        low, high = map(float, within)
    except (TypeError, ValueError):
        low = high = np.nan
    if not -np.inf < low < high < np.inf:
        raise InputError(f"within={within!r} is no range: give two numbers, as in within=(0, 1)")
    return low, high
