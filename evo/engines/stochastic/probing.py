"""Try a step out before its states are listed: for mistakes, for its size and for its length."""

import random
from collections import Counter
from collections.abc import Hashable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from evo.listeners import if_slow
from evo.strategies.errors import InputError, quoted
from evo.strategies.states import entries_of, spelt
from evo.tracing.replay import generators
from evo.tracing.steps import ENDED, KEEPS_NOTHING, Fork, Path, Step, check_hashable

MOST_GROWTH = 2**18
"""The most steps at which a state may become larger than ever before."""
LONGEST_GAME = 2**14

_MOST_ITEMS, _MOST_PATHS_TRIED, _PAUSE = 2**12, 2**16, 64
_GAMES, _STEPS, _REPLAYS = 256, 2**14, 24


@dataclass
class Probe:
    """Some games in which every seat plays at random."""

    games: list[list[tuple[Hashable, Path]]] = field(default_factory=list)
    """For each game, the state and the path of each of its steps."""

    @property
    def steps(self) -> list[tuple[Hashable, Path]]:
        return [step for game in self.games for step in game]

    @property
    def lengths(self) -> list[int]:
        """The number of steps in each game that came to an end."""
        return [len(game) for game in self.games if game[-1][1].following is ENDED]

    @property
    def has_cycles(self) -> bool:
        """Whether some game came back to a state."""
        return any(len({state for state, _ in game}) < len(game) for game in self.games)

    def suggests_over(self, count: float) -> bool:
        """Whether so few states are shared between games that there must be over `count` of them.

        Two draws from n states agree with a chance of 1/n at least, whatever their distribution.
        The first half of each game is left out, since all games start alike.
        """
        late = [{state for state, _ in game[len(game) // 2 :]} for game in self.games]
        met = Counter(state for states in late for state in states)
        pairs = (met.total() ** 2 - sum(len(states) ** 2 for states in late)) / 2
        shared = sum(times * (times - 1) / 2 for times in met.values())
        return (shared + 1) * count * 2 < pairs


def probe(step: Step, start: Hashable, horizon: int, *, effort: int = 1) -> Probe:
    """Plays random games of at most `horizon` steps: a few hundred, times the `effort`."""
    rng, found, steps = random.Random(0), Probe(), 0

    def at_random(fork: Fork) -> int:
        return (
            rng.choices(range(fork.count), fork.odds)[0] if fork.odds else rng.randrange(fork.count)
        )

    while len(found.games) < _GAMES * effort and steps < _STEPS * effort:
        state, game = start, list[tuple[Hashable, Path]]()
        while state is not ENDED and len(game) < horizon:
            game.append((state, step.play(state, [], [], at_random)))
            state = game[-1][1].following
        found.games.append(game)
        steps += len(game)
    return found


def check_repeatable(step: Step, states: Sequence[Hashable]) -> None:
    """Raises `InputError` unless the same state, dice and actions give the same path again."""
    rng, before = random.Random(0), generators()
    for state in states:
        check_hashable(state)
        if deepcopy(state) != state and not isinstance(state, Real):
            raise InputError(
                f"the state {quoted(state)} is not equal to a copy of itself, so it would never "
                "come up twice: use numbers, text, tuples, frozensets or a frozen dataclass"
            )
        for _ in range(_REPLAYS // len(states) + 2):
            choices: list[int] = []
            path = step.play(state, [], choices, lambda fork: rng.randrange(fork.count))
            for _ in range(2):
                if _replayed(step, state, choices) != path or generators() != before:
                    raise InputError(KEEPS_NOTHING)


def check_bounded(step: Step, start: Hashable) -> None:
    """Raises `InputError` if play can make the state larger and larger without end.

    It always goes on to a larger state than any so far, and gives up after a long pause.
    """
    state, largest, records, pause, tried = start, _size(start)[0], 0, 0, 0
    choices: Sequence[int] = ()
    recent, report = {start}, if_slow("reading the rules")
    while pause < _PAUSE and tried < _MOST_PATHS_TRIED:
        following = _replayed(step, state, choices).following  # what worked last time is quickest
        if following is ENDED or _size(following)[0] <= largest:
            ways = list(step.ways(state))
            tried += len(ways)
            fresh = [
                x for x in ways if x[0].following is not ENDED and x[0].following not in recent
            ]
            if not fresh:
                return
            path, choices = max(fresh, key=lambda way: _size(way[0].following)[0])
            following = path.following
        state, (size, items) = following, _size(following)
        if size > largest:
            largest, records, pause, recent = size, records + 1, 0, set()
            tried = max(0, tried - 1)
        pause += 1
        recent.add(state)
        report(records / MOST_GROWTH, "the state is still growing")
        if records == MOST_GROWTH or items > _MOST_ITEMS + _size(start)[1]:
            shown = f"to {quoted(spelt(state))}" if items < _MOST_ITEMS else "past any bound"
            raise InputError(
                f"the state grows without end, {shown} in {records:,} steps: cap it, as in "
                "min(points, 100), and keep in it only what matters for the rest of the game"
            )


def _replayed(step: Step, state: Hashable, choices: Sequence[int]) -> Path:
    """Returns the path with these `choices`, or with the nearest that the forks allow."""
    ahead = iter(choices)
    return step.play(state, [], [], lambda fork: min(next(ahead, 0), fork.count - 1))


def _size(value: Any, depth: int = 0) -> tuple[Any, int]:
    """Returns the sum of a state's numbers and lengths, and a count of the items that it holds."""
    if isinstance(value, int):
        return abs(value), 1 + value.bit_length() // 2
    if isinstance(value, Real):
        return abs(value), 1 + int(getattr(value, "denominator", 1)).bit_length() // 2
    if isinstance(value, str | bytes):
        return len(value), len(value)
    inside = value if isinstance(value, tuple | frozenset) else (entries_of(value) or {}).values()
    if depth > _PAUSE:
        return len(inside), 2 * _MOST_ITEMS
    sizes = [_size(entry, depth + 1) for entry in inside]
    return len(sizes) + sum([size for size, _ in sizes]), 1 + sum([items for _, items in sizes])
