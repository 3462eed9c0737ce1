"""Turn what goes wrong in a user's rules into one line that says where, and what to do."""

import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import Any

import jax

from strategies.errors import InputError

_PATIENCE_SECONDS = 10

_FIXES: dict[type[Exception], str] = {
    jax.errors.TracerBoolConversionError: (
        "a card is used as a Python condition (if, and, or, max, min), but it stands for every "
        "deal at once: use jnp.where, & and |, or jnp.maximum"
    ),
    jax.errors.TracerArrayConversionError: (
        "a card is passed to NumPy: use jax.numpy (jnp) in its place"
    ),
    jax.errors.TracerIntegerConversionError: (
        "a card is used as a Python integer: look things up with jnp.asarray(values)[card]"
    ),
    jax.errors.ConcretizationTypeError: (
        "a card is used as a Python number (int, float, math), but it stands for every deal at "
        "once: use jax.numpy (jnp) functions on it"
    ),
}


class Mistake(InputError):
    """An error that already names its line."""

    def __init__(self, file: str, line: int | None, problem: str) -> None:
        super().__init__(f"{Path(file).name}{f', line {line}' if line else ''}: {problem}")


@contextmanager
def blaming(file: str) -> Iterator[None]:
    """Report any error raised inside as a mistake at the last line of `file` that was running."""
    try:
        yield
    except Mistake:
        raise
    except SyntaxError as error:
        problem = f"{error.msg}: fix the Python syntax there"
        raise Mistake(error.filename or file, error.lineno, problem) from None
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == file]
        raise Mistake(file, lines[-1] if lines else None, _problem(error)) from error


@dataclass
class Watch:
    """Follows the lines of `file` as they run, and interrupts a loop that never ends."""

    file: str
    line: int = 0

    @contextmanager
    def running(self) -> Iterator[None]:
        deadline = time.monotonic() + _PATIENCE_SECONDS

        def follow(frame: FrameType, event: str, arg: Any) -> Any:
            if frame.f_code.co_filename != self.file:
                return None
            self.line = frame.f_lineno
            if time.monotonic() > deadline:
                raise InputError("the game never ends: give this loop a bound")
            return follow

        previous = sys.gettrace()
        sys.settrace(follow)
        try:
            yield
        finally:
            sys.settrace(previous)


def _problem(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    for kind, fix in _FIXES.items():
        if isinstance(error, kind):
            return fix
    first_line = str(error).strip().partition("\n")[0][:200]
    if "values to unpack" in first_line:
        return f"{first_line}: name one card for each number that deal=[…] deals"
    return f"{type(error).__name__}: {first_line}"
