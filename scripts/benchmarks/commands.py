"""Whole commands, each in a process of its own: their time, and their peak memory."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.timing import Row, require
from evo.inputs.settings import METHODS

_EXAMPLES = Path(__file__).parents[2] / "examples"

# A child's peak memory starts at its parent's, so a small process stands in between.
_WATCHER = """
import resource, subprocess, sys, time
began = time.perf_counter()
code = subprocess.run(sys.argv[1:]).returncode
print(time.perf_counter() - began)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""


class Usage(NamedTuple):
    seconds: float
    gibibytes: float
    output: Any


def command(line: str | list[str], cache: str | None = None, code: int = 0) -> Usage:
    """Run `evo LINE --json` in a scratch folder, with an empty compilation cache by default.

    It must exit with `code`. If that is not 0, its output is what it complained of.
    """
    arguments = line.split() if isinstance(line, str) else line
    environment = {key: value for key, value in os.environ.items() if not key.startswith("JAX_")}
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [sys.executable, "-c", _WATCHER, sys.executable, "-m", "evo", *arguments, "--json"],
            cwd=folder,
            env=environment | {"XDG_CACHE_HOME": cache or folder},
            capture_output=True,
            text=True,
        )
    require(done.returncode == code, f"evo {line} failed")
    *output, seconds, peak = done.stdout.splitlines()
    unit = 1 if sys.platform == "darwin" else 1024
    return Usage(
        float(seconds), int(peak) * unit / 2**30, done.stderr if code else json.loads(*output)
    )


def median(line: str | list[str], cache: str | None = None) -> Usage:
    seconds, gibibytes, outputs = zip(*(command(line, cache) for _ in range(3)), strict=True)
    return Usage(statistics.median(seconds), statistics.median(gibibytes), outputs[0])


def _bare_jax() -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import jax.numpy as jnp; jnp.zeros(1)"], check=True)
    return time.perf_counter() - began


def start_up() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as cache:
        (table := Path(cache) / "table.csv").write_text(",a,b,c\na,0,-1,2\nb,1,0,-1\nc,-2,1,0\n")
        command("run draw-or-stand", cache)
        for work, line, kept, most in (
            ("evo run draw-or-stand, warm", "run draw-or-stand", cache, 1.5),
            ("evo run draw-or-stand, cold", "run draw-or-stand", None, 3),
            ("evo run on a 3 × 3 table, cold", ["run", str(table)], None, 1.2),
        ):
            pairs = [(command(line, kept).seconds, _bare_jax()) for _ in range(5)]
            ours, bare = map(statistics.median, zip(*pairs, strict=True))
            yield Row(work, "s", ours, "importing JAX to make one array", bare, 1 / most)
    for game in ("le-her", "higher-lower"):
        yield Row(f"evo run {game}, cold", "s", median(f"run {game}").seconds, "limit", 15, 1)
    for game in ("draw-or-stand", "le-her"):
        seconds = command(f"run {game} --payoffs sampled").seconds
        yield Row(f"evo run {game} --payoffs sampled, cold", "s", seconds, "limit", 60, 1)
    line = f"tournament draw-or-stand --population 1024 --games {2**24} --top 10"
    yield Row(f"evo {line}, cold", "s", median(line).seconds, "limit", 10, 1)


def methods() -> Iterator[Row]:
    for game in ("draw-or-stand", "le-her"):
        for method in (name for name in METHODS if name != "solver"):
            yield _solved(f"{game} --method {method}")


def families() -> Iterator[Row]:
    for game in ("draw-or-stand", "le-her"):
        yield _solved(f"{game} --family neural")
    yield _solved("von_neumann_poker.py --family neural", _EXAMPLES)


def examples() -> Iterator[Row]:
    for file in sorted(_EXAMPLES.glob("*.py")):
        yield _solved(file.name, file.parent)
    for rules in ("", " --rule faces=1000"):
        yield _solved(f"draw-or-stand --rule players=10 --rule redraws=5{rules}")


def _solved(arguments: str, folder: Path = Path()) -> Row:
    """A cold `evo run`, which must converge, with how close it came."""
    game, *options = arguments.split()
    usage = command(["run", str(folder / game), *options])
    error = usage.output["analytic"]["error"]
    close = f"exploitability {usage.output['exploitability']:.0e}" + (
        "" if error is None else f", error {error:.0e}"
    )
    return Row(f"evo run {arguments}: {close}", "s", usage.seconds, "limit", 60, 1)


def scaling() -> Iterator[Row]:
    for line, count in (
        ("tournament draw-or-stand --population 256 --top 1 --games", 10**8),
        ("run draw-or-stand --method fictitious-play --steps", 4 * 10**6),
    ):
        once, tenfold = median(f"{line} {count}"), median(f"{line} {10 * count}")
        work = f"evo {line} {10 * count:.0e}"
        yield Row(work, "s", tenfold.seconds, "ten times a tenth", 10 * once.seconds, 1)
        yield Row(work, "GiB", tenfold.gibibytes, "a tenth", once.gibibytes, 0.95)


def largest() -> Iterator[Row]:
    games = 2**31 + 1
    found = command(f"tournament higher-lower 0 1 --games {games}").output
    wins = [round(row[0] * games) for row in found["payoffs"]]
    require(sum(wins) == games, f"always higher and always lower won {sum(wins)} of {games} games")
    line = "tournament draw-or-stand --population 16384 --top 10"
    usage = command(line)
    yield Row(
        f"evo {line} ({usage.output['games']:,} deals, {usage.seconds:.0f} s)",
        "GiB",
        usage.gibibytes,
        "limit",
        6,
        1,
    )
