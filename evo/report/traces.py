"""Read what a run recorded along the way."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evo.storage import store
from strategies.arrays import Array

_FIXED = ["stage", "method", "step", "seconds", "temperature", "exploitability"]


@dataclass(frozen=True)
class Trace:
    """K figures at each of T moments. Stages count from 1, and each counts its own steps."""

    stages: Array  # (T,)
    steps: Array  # (T,)
    values: Array  # (T, K)


@dataclass(frozen=True)
class History:
    """`temperature` is NaN in a stage that has none."""

    exploitability: Trace
    temperature: Trace
    parameters: tuple[Trace, ...]
    """Per role, the matching threshold at each of its first few decisions."""


def read_history(path: Path, roles: int, stages: int) -> History:
    with store.undamaged(path):
        header, rows = _read(path)
        if header[: len(_FIXED)] != _FIXED:
            raise ValueError("its header has changed")
        if {row[0] for row in rows} != {str(stage + 1) for stage in range(stages)}:
            raise ValueError("its stages are not the run's")
        stage, step = _numbers(rows, [0, 2]).T
        # Columns go by place, since CSV may have altered a seat's name to keep it inert.
        columns = range(len(_FIXED), len(header) - 2 * roles)
        firsts = [column for column in columns if header[column].endswith(".1")]
        if len(firsts) != roles:
            raise ValueError("its seats are not the run's")
        spans = map(range, firsts, [*firsts[1:], columns.stop])
        return History(
            Trace(stage, step, _numbers(rows, [5])),
            Trace(stage, step, np.array([[float(row[4] or "nan")] for row in rows])),
            tuple(Trace(stage, step, _numbers(rows, list(span))) for span in spans),
        )


def read_populations(path: Path, roles: int) -> tuple[Trace, ...]:
    """Per role, its members at even quantiles. Nothing if no stage had a population."""
    with store.undamaged(path):
        header, rows = _read(path)
        if header[:4] != ["stage", "step", "seat", "member.1"]:
            raise ValueError("its header has changed")
        if len(rows) % roles:
            raise ValueError("it is cut short")
        tables = [
            _numbers(rows[role::roles], [0, 1, *range(3, len(header))])
            for role in range(roles if rows else 0)
        ]
        return tuple(Trace(table[:, 0], table[:, 1], table[:, 2:]) for table in tables)


def _read(path: Path) -> tuple[list[str], list[list[str]]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(filter(None, csv.reader(file)))
    if len({len(row) for row in rows}) != 1:
        raise ValueError("its rows differ in length" if rows else "it is empty")
    return rows[0], rows[1:]


def _numbers(rows: list[list[str]], columns: list[int]) -> Array:
    numbers = np.array([[float(row[column]) for column in columns] for row in rows])
    if not np.isfinite(numbers).all():
        raise ValueError("it holds a number that is not finite")
    return numbers
