"""How long jobs tell their caller where they are."""

from collections.abc import Callable
from typing import TypeAlias

Listener: TypeAlias = Callable[[str, float, str], None]
"""Told what is being done, what share of it is done, and how it is going."""


def silent(task: str, share: float, remark: str) -> None:
    """The listener that does nothing."""


def advancing(listen: Listener, task: str) -> Callable[[float], None]:
    """A function that tells `listen` of each further share of `task`."""
    done = 0.0
    listen(task, done, "")

    def advance(share: float) -> None:
        nonlocal done
        done += share
        listen(task, min(done, 1.0), "")

    return advance
