"""Run the command line, and turn every way it can end into an exit code and one line."""

import logging
import os
import signal
import sys
from collections.abc import Sequence
from types import FrameType
from typing import NoReturn

import typer

from evo.cli.commands import app
from evo.cli.console import complain
from strategies.errors import InputError

BAD_INPUT, FAILURE, INTERRUPTED = 2, 3, 130


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, _interrupt)
    for stream in (sys.stdout, sys.stderr):  # a console that lacks α gets a ?, not an error
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    sys.exit(execute(sys.argv[1:]))


def execute(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit code."""
    log = logging.getLogger("evo")
    log.handlers, log.propagate = [_Notices()], False
    log.setLevel(logging.INFO)
    try:
        code = app(list(arguments) or ["--help"], prog_name="evo", standalone_mode=False)
        sys.stdout.flush()
    except InputError as error:
        complain(f"error: {error}")
        return BAD_INPUT
    except (KeyboardInterrupt, typer.Abort):
        code = INTERRUPTED
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception as error:
        if hasattr(error, "format_message"):  # a usage error from the parser
            complain(f"error: {error.format_message()} See evo --help.")
            return BAD_INPUT
        if os.environ.get("EVO_DEBUG"):
            raise
        complain(f"error: {_failure(error)}")
        return FAILURE
    if code == INTERRUPTED:
        complain("Interrupted. If a run was being saved, evo resume will finish it.")
    return code or 0


def _failure(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"{error}: fix that, and evo resume will finish any run that was being saved"
    text = str(error).strip().partition("\n")[0][:300]
    if isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in text:
        return "out of memory: use a smaller --population, or fewer --seeds"
    return f"{type(error).__name__}: {text} (set EVO_DEBUG=1 for the traceback)"


def _interrupt(number: int, frame: FrameType | None) -> None:
    raise KeyboardInterrupt


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(record.getMessage())
