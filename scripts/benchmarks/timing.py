"""Time things, and hold the figures."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax

REPEATS = 5


class Timing(NamedTuple):
    seconds: float
    """The median of the repeats."""
    compiling: float
    """How much longer a first call took."""
    result: Any


@dataclass(frozen=True)
class Row:
    """Our figure beside its baseline. Rates are better high, and seconds or bytes low."""

    work: str
    unit: str
    ours: float
    baseline: str
    theirs: float
    target: float | None
    """The least `ratio` aimed for."""
    compiling: float = 0.0

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs if self.unit.endswith("/s") else self.theirs / self.ours


def timed(work: Callable[[], Any], repeats: int = REPEATS) -> Timing:
    times = []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        result = jax.block_until_ready(work())
        times.append(time.perf_counter() - began)
    median = statistics.median(times[1:])
    return Timing(median, max(0.0, times[0] - median), result)


def require(condition: object, what: str) -> None:
    """A fast wrong answer is no result."""
    if not condition:
        raise SystemExit(f"wrong result: {what}")


def show(row: Row) -> None:
    goal = "" if row.target is None else f"  target {row.target:g}×"
    verdict = "" if row.target is None else "  met" if row.ratio >= row.target else "  MISSED"
    print(f"{row.work}\n    {row.ours:.3g} {row.unit}", end="")
    print(f" (+{row.compiling:.1f} s to compile)" if row.compiling >= 0.05 else "", end="")
    print(f"; {row.baseline}: {row.theirs:.3g}\n    {row.ratio:.3g}×{goal}{verdict}", flush=True)
