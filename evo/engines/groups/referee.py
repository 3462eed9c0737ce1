"""Play a group's rules on ordinary values, with each seat's action fixed in advance."""

import inspect
import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from evo.core import chance
from evo.strategies.errors import InputError, quoted, unknown
from evo.tracing.mistakes import blaming, watched
from evo.tracing.observed_ranges import LARGEST_PAYOFF
from evo.tracing.questions import Between, action_names, action_value, read_options
from evo.tracing.replay import MOST_STEPS, OWN_CHANCE, Deal
from evo.tracing.steps import Fork, chance_fork, is_number

MOST_TREE_SEATS = 10
_CALL, _MOST_WORK = 10, 2**21
"""The work of one call of the rules beside its seats', and the most work for one seating."""


class Referee:
    """Calls the rules, and raises `InputError` if they cannot be played by head count."""

    def __init__(
        self,
        function: Callable[..., Any],
        settings: Mapping[str, Any],
        seats: tuple[str, ...],
        sources: Sequence[chance.Source],
    ) -> None:
        self.function, self.settings, self.seats, self.sources = function, settings, seats, sources
        self.actions: tuple[str, ...] = ()
        self.questions: dict[str, Any] = {}
        """The name of each seat's decision."""
        self.work = 0
        """The seats and dice played so far, each of which takes about a microsecond."""
        self.low, self.high = math.inf, -math.inf
        self.least_sum, self.most_sum = math.inf, -math.inf
        self._menu: tuple[Hashable, ...] = ()
        self._plain_menu: Any = ...
        self._forks: list[Fork] = []
        self._choices: list[int] = []

    @contextmanager
    def running(self) -> Iterator[None]:
        """Reports whatever goes wrong inside as a mistake in the rules, and times each call."""
        code = inspect.unwrap(self.function).__code__
        with blaming(code.co_filename, code.co_firstlineno), watched() as self._restart:
            yield

    def unfit(self, cause: str, fix: str) -> InputError:
        """Returns the error for rules that cannot be played by head count."""
        if len(self.seats) > MOST_TREE_SEATS:
            fix += f", or use at most {MOST_TREE_SEATS} seats"
        return InputError(
            f"a game of {len(self.seats):,} seats is played by head count, but {cause}: {fix}"
        )

    def play_once(self) -> list[float]:
        """Returns the payoffs if all seats take the first action, and all dice the first face."""
        self._forks, self._choices = [], []
        return self._play([0] * len(self.seats))

    def payoffs(self, seating: Sequence[int]) -> dict[int, float]:
        """Returns the mean payoff of each action in `seating`, which has an action for each seat.

        Every outcome of the dice is played. Seats that take the same action must be paid alike.
        """
        self._forks, self._choices = [], []
        forks, choices, limit = self._forks, self._choices, self.work + _MOST_WORK
        means = [0.0] * len(seating)
        while True:
            paid = self._play(seating)
            odds = math.prod(fork.odds[x] for fork, x in zip(forks, choices, strict=True))
            means = [mean + odds * x for mean, x in zip(means, paid, strict=True)]
            while choices and choices[-1] + 1 == forks[-1].count:
                del choices[-1], forks[-1]
            if not choices:
                break
            choices[-1] += 1
            if self.work > limit:
                raise self._too_much_chance()
        found = dict(zip(seating, means, strict=True))
        self.check_alike(means, [found[action] for action in seating])
        return found

    def check_alike(self, ours: list[float], theirs: list[float]) -> None:
        """Refuses payoffs that symmetry makes equal, if they differ by more than rounding."""
        if ours == theirs:
            return
        slack = 1e-10 * (self.high - self.low) + 1e-13 * max(self.high, -self.low)
        if any(abs(x - y) > slack for x, y in zip(ours, theirs, strict=True)):
            raise self.unfit(
                "an action's payoff depends on who sits where",
                "treat all seats alike, and share a tie or break it with deal(Die(…))",
            )

    def _play(self, seating: Sequence[int]) -> list[float]:
        self._unasked, self._drawn = dict(zip(self.seats, seating, strict=True)), 0
        self._restart()
        deal = Deal([x for source in self.sources for x in self._cards(source)])  # type: ignore[misc]
        deal.draw = self._draw
        returned = self.function(deal, self._ask, **self.settings)
        self.work += _CALL + len(seating) + 4 * self._drawn
        if self._drawn != len(self._forks):
            raise InputError(f"the same deal and actions can give another result: {OWN_CHANCE}")
        if self._unasked:
            idle = quoted(next(iter(self._unasked)))
            raise self.unfit(f"seat {idle} is not always given a choice", "ask every seat once")
        is_list = isinstance(returned, tuple | list) or getattr(returned, "ndim", 0) == 1
        if not is_list or len(returned) != len(seating):
            raise InputError(
                f"the game ends with {quoted(returned, 30)}: "
                f"return {len(seating):,} payoffs, one for each seat"
            )
        listed = returned.tolist() if hasattr(returned, "tolist") else returned
        for kind, example in dict(zip(map(type, listed), listed, strict=True)).items():
            if kind not in (int, float) and not is_number(example):
                raise InputError(f"a payoff is a {kind.__name__}: give one number")
        paid = list(map(float, listed))
        low, high, total = min(paid), max(paid), sum(paid)
        if math.isnan(total) or max(high, -low) >= LARGEST_PAYOFF:
            raise InputError(
                f"a payoff is nan or beyond ±{LARGEST_PAYOFF:g}: check divisions, logs and roots"
            )
        self.low, self.high = min(self.low, low), max(self.high, high)
        self.least_sum, self.most_sum = min(self.least_sum, total), max(self.most_sum, total)
        return paid

    def _ask(
        self,
        seat: str,
        name: str,
        actions: Any,
        *,
        sees: Any = None,
        within: Any = None,
        knows: Any = (),
    ) -> Any:
        plain = actions.tolist() if type(actions) is np.ndarray else actions
        if type(plain) is not type(self._plain_menu) or plain != self._plain_menu:
            actions = self._read_menu(actions, plain)
            if len(actions) == 1:
                return actions[0]
        if sees is not None or type(knows) not in (tuple, list, dict) or knows:
            raise self.unfit(f"seat {quoted(seat)} sees or knows something", "leave that out")
        action = self._unasked.pop(seat, None)
        if action is None and seat not in self.seats:
            raise unknown("seat", str(seat), self.seats)
        if action is None or self.questions.setdefault(seat, name) != name:
            raise self.unfit(f"seat {quoted(seat)} has a second decision", "give each seat one")
        return actions[action]

    def _read_menu(self, actions: Any, plain: Any) -> Sequence[Any]:
        if isinstance(actions, Between):
            raise self.unfit("an action is continuous", "offer a list of amounts")
        options = read_options(actions)
        menu = tuple(map(action_value, options))
        if len(menu) > 1 and not self._menu:
            self.actions, self._menu = action_names(options), menu
            # Such a list can be recognised by one comparison, which saves most of the time.
            are_hashable = all(isinstance(option, Hashable) for option in options)
            if are_hashable and type(plain) in (list, tuple, range):
                self._plain_menu = plain[:]
        if len(menu) > 1 and menu != self._menu:
            raise self.unfit("the actions on offer vary", "offer every seat the same list")
        return options

    def _draw(self, source: Any = None) -> Any:
        if not isinstance(source, chance.Source):
            raise InputError("deal is called without chance: write deal(Die(6))")
        cards = self._cards(source)
        return cards if len(cards) > 1 else cards[0]

    def _cards(self, source: chance.Source) -> tuple[int, ...]:
        if not isinstance(source, chance.Die | chance.Deck):
            raise self.unfit(f"{type(source).__name__} is continuous", "use a Die in its place")
        cards: tuple[int, ...] = ()
        for _ in range(getattr(source, "draws", 1)):
            if self._drawn == MOST_STEPS:
                raise self._too_much_chance()
            if self._drawn == len(self._forks):
                self._forks.append(chance_fork(source, cards))
                self._choices.append(0)
            cards += (self._forks[self._drawn].faces[self._choices[self._drawn]],)
            self._drawn += 1
        return cards

    def _too_much_chance(self) -> InputError:
        return self.unfit(
            "its dice have too many outcomes to list", "roll fewer, and pay their mean instead"
        )
