"""Print to the terminal. What users wrote is shown as text, never as markup or control codes."""

import json
import logging
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from evo.runs.listeners import Listener


_JOINERS = "\u200c\u200d"
"""Not printable by themselves, but some scripts and emoji need them."""


def say(line: str = "", style: str = "", *, wrap: bool = True) -> None:
    """One line of the result. A terminal gets it wrapped between words, unless it holds a path."""
    console = Console()
    console.print(Text(_printable(line), style), soft_wrap=not (wrap and console.is_terminal))


def complain(line: str) -> None:
    """One line on standard error."""
    print(_printable(line), file=sys.stderr, flush=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, texts: int = 1) -> None:
    """The first `texts` columns are words, and the rest are figures."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, title in enumerate(header):
        table.add_column(
            Text(_printable(title)), justify="left" if index < texts else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(_printable(cell)) for cell in row))
    if sys.stdout.isatty():
        Console().print(table)
        return
    # Piped output has no width to keep to, and is easier to search unwrapped.
    console = Console(width=10_000)
    with console.capture() as drawn:
        console.print(table)
    print(*map(str.rstrip, drawn.get().splitlines()), sep="\n")


def show_json(result: object) -> None:
    from evo.records import to_plain

    print(json.dumps(to_plain(result), allow_nan=False))


def restore_cursor() -> None:
    """For a progress bar whose process was killed."""
    Console(stderr=True).show_cursor()


@contextmanager
def progress_bar() -> Iterator["Listener"]:
    """A live bar on a terminal. Elsewhere, a line as each task begins."""
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console, current, log = Console(stderr=True), "", logging.getLogger("evo")
    name, remarks = (
        TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[remark]}")
    )
    columns = (name, BarColumn(20), TimeElapsedColumn(), remarks)
    with Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not (console.is_terminal and log.isEnabledFor(logging.INFO)),
    ) as bar:
        line = bar.add_task("starting", total=1, remark="")

        def listen(task: str, share: float, remark: str) -> None:
            nonlocal current
            if task != current:
                current = task
                bar.reset(line, total=1, description=_printable(task), remark="")
                if not console.is_terminal:
                    log.info("%s …", task)
            bar.update(line, completed=share, remark=remark)

        yield listen


def _printable(text: str) -> str:
    return "".join(
        c if c.isprintable() or c in _JOINERS else " " if c.isspace() else "?" for c in text
    )
