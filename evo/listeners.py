"""How long jobs tell their caller where they are."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

Listener: TypeAlias = Callable[[str, float, str], None]
"""Told what is being done, what share of it is done, and how it is going."""


_QUICK_SECONDS = 4
_current: ContextVar[Listener | None] = ContextVar("listener", default=None)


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


@contextmanager
def listening(listen: Listener | None) -> Iterator[None]:
    """Have work that is done on demand, such as reading a game's rules, report to `listen`."""
    token = _current.set(listen)
    try:
        yield
    finally:
        _current.reset(token)


def if_slow(task: str, *, surely: bool = False) -> Callable[[float, str], None]:
    """A function to tell of a `task` that is usually over at once. It speaks only if it is not."""
    listen, due = _current.get(), time.monotonic() + _QUICK_SECONDS * (not surely)

    def report(share: float, remark: str) -> None:
        nonlocal due
        if time.monotonic() < due:
            return
        if listen is not None:
            listen(task, share, remark)
        else:
            logging.getLogger("evo").info("%s … %s", task, remark)
            due = time.monotonic() + 3 * _QUICK_SECONDS

    return report
