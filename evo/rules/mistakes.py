"""Turn what goes wrong in a user's rules into one line that says where, and what to do."""

import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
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

_FIXES_BY_WORDING = {
    r"\bask\(\) (missing|takes|got)": (
        'ask is called wrongly: write ask("seat", "decision", ["one", "other"], sees=card), '
        "with within= and knows= if need be"
    ),
    r"^(Deck|Die|Uniform)\.__init__\(\)": (
        "chance is declared wrongly: write Uniform(0, 1), Die(6) or Deck(13, suits=4, draws=2)"
    ),
    r"^unhashable type: '\w*Tracer'": (
        "a card is used as a key: look things up with jnp.asarray(values)[card]"
    ),
    r"^Indexer must have integer": "a fraction is used as an index: convert it with .astype(int)",
    r"^(neg|sub) does not accept dtype bool": (
        "a comparison is negated or subtracted: make it a number first, with jnp.where(won, 1, 0)"
    ),
    r"^(and|or) does not accept dtype float": (
        "& and | bind more tightly than a comparison: add brackets, as in (a > b) & (a > c)"
    ),
    r"values to unpack": "{}: give one name to each value, as to each number in deal=[…]",
    r"^No module named": "{}: install it, or if it is your own, move its code into this file",
    r"^maximum recursion depth": "the game never ends: give this recursion a bound",
}


class Mistake(InputError):
    """An error that already names its line."""

    def __init__(self, file: str, line: int | None, problem: str) -> None:
        super().__init__(f"{Path(file).name}{f', line {line}' if line else ''}: {problem}")


@contextmanager
def blaming(file: str, line: int | None = None) -> Iterator[None]:
    """Report any error inside as a mistake at the last line of `file` to run, or else at `line`.

    What the user's code prints goes to standard error, to keep it out of the results.
    """
    try:
        with redirect_stdout(sys.stderr):
            yield
    except Mistake:
        raise
    except SyntaxError as error:
        problem = f"{error.msg}: fix the Python syntax there"
        raise Mistake(error.filename or file, error.lineno, problem) from None
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == file]
        raise Mistake(file, lines[-1] if lines else line, _problem(error)) from error


@dataclass
class Watch:
    """Follows the lines of `file` as they run, and interrupts a loop that never ends."""

    file: str
    line: int = 0

    @contextmanager
    def running(self) -> Iterator[None]:
        deadline = monotonic() + _PATIENCE_SECONDS

        def follow(frame: FrameType, event: str, arg: Any) -> Any:
            if frame.f_code.co_filename != self.file:
                return None
            self.line = frame.f_lineno
            if monotonic() > deadline:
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
    for wording, fix in _FIXES_BY_WORDING.items():
        if re.search(wording, first_line):
            return fix.format(first_line)
    return f"{type(error).__name__}: {first_line}"
