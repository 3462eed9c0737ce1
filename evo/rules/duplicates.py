"""Find actions that lead to the same game, which is what a misspelt comparison leaves behind."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from evo.rules.replay import Path, Played, Script
from strategies.arrays import Array
from strategies.errors import quoted


def duplicate_actions(script: Script, probe: Played) -> Iterator[str]:
    """A line for each decision with two actions that never make a difference on the probe."""
    futures: dict[Path, int] = dict(zip(script.endings, map(_digest, probe.payoffs), strict=True))
    # For each decision and action, what follows wherever the decision is met.
    sequels: dict[tuple[int, str, tuple[str, ...]], list[list[int]]] = defaultdict(list)
    lines = {}
    for index, (path, question) in reversed(list(enumerate(script.questions.items()))):
        following = [futures[(*path, action)] for action in range(len(question.actions))]
        shown = _digest([probe.cards[index], *probe.facts[index]])
        # Passing an action on in `knows` must not hide that it changes nothing else.
        futures[path] = hash((replace(question, facts=()), shown, *following))
        decision = question.seat, question.name, question.actions
        sequels[decision].append(following)
        lines[decision] = question.line
    for decision, found in sequels.items():
        _, name, actions = decision
        first_with: dict[tuple[int, ...], str] = {}
        for action, sequel in zip(actions, zip(*found, strict=True), strict=True):
            if (duplicate := first_with.setdefault(sequel, action)) != action:
                yield (
                    f"{PurePath(script.file).name}, line {lines[decision]}: at {quoted(name)}, "
                    f"{quoted(duplicate)} and {quoted(action)} lead to the same game. "
                    "If they should not, check their spelling where you compare them."
                )
                break


def _digest(arrays: list[Array]) -> int:
    return hash(tuple(np.asarray(array, float).tobytes() for array in arrays))
