"""Games with continuous actions: whole commands, and a published method in the same time."""

import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.commands import command
from benchmarks.timing import Row, require

_EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
_GAMES = {
    "first_price.py": (1e-3, 30),
    "all_pay.py": (1e-3, 30),
    "classics/unequal_auction.py": (2e-3, 30),
    "first_price.py --rule bidders=3": (5e-3, 30),
    "first_price.py --rule bidders=5": (1e-2, 120),
    "first_price.py --rule aversion=0.5": (None, 30),
    "all_pay.py --rule private=false": (5e-3, 30),
    "cournot.py": (1e-4, 30),
}
_GRIDS, _RATES = (64, 256, 1024), (10.0, 100.0, 1000.0)
_DECAY, _STRIDE = 0.05, 50


def solved() -> Iterator[Row]:
    for arguments, (allowed, limit) in _GAMES.items():
        seconds, error = _run(arguments)
        require(allowed is None or error <= allowed, f"{arguments} is {error:.1e} off")
        yield Row(f"evo run {arguments}: error {error:.1e}", "s", seconds, "limit", limit, 1)


def dual_averaging() -> Iterator[Row]:
    """Each setting of the baseline gets the time of our whole command, and its best is kept."""
    for file, all_pay in (("first_price.py", False), ("all_pay.py", True)):
        seconds, error = _run(file)
        each = ((_soda(size, x, seconds, all_pay), size, x) for size in _GRIDS for x in _RATES)
        theirs, size, rate = min(each)
        baseline = f"SODA on {size} × {size}, η = {rate:g}"
        yield Row(f"{file}, in {seconds:.0f} s", "from the known bid", error, baseline, theirs, 3)


def _run(arguments: str) -> tuple[float, float]:
    """The root mean square distance; or the Kolmogorov distance from a uniform bid."""
    game, *options = arguments.split()
    usage = command(["run", str(_EXAMPLES / game), *options])
    if "private=false" in options:
        quantiles = usage.output["seats"][0]["curves"][0]["quantiles"]
        return usage.seconds, np.abs(quantiles - np.linspace(0, 1, len(quantiles))).max()
    return usage.seconds, usage.output["analytic"]["error"]


def _soda(size: int, rate: float, seconds: float, all_pay: bool) -> float:
    """Simultaneous online dual averaging, with entropy (Bichler, Fichtl and Oberlechner, 2023).

    A strategy is a joint distribution over a grid of values and bids. It is the softmax of the sum
    of its payoff's gradients, with steps η/t^0.05. In its favour, the gradient uses the auction's
    form, and only the mean bid at each value of the grid is held to the known one.
    """
    values, bids = (np.arange(size) + 0.5) / size, np.linspace(0, 1, size)

    def step(now: jax.Array, duals: jax.Array) -> jax.Array:
        chances = jax.nn.softmax(duals).mean(axis=0)
        wins = jnp.cumsum(chances) - chances / 2
        gradient = values[:, None] * wins - bids * (1 if all_pay else wins)
        return duals + rate / (now + 1) ** _DECAY * gradient

    advance = jax.jit(lambda first, duals: jax.lax.fori_loop(first, first + _STRIDE, step, duals))
    duals, began = jnp.zeros((size, size)), time.perf_counter()
    for first in count(0, _STRIDE):
        duals = advance(first, duals).block_until_ready()
        if time.perf_counter() - began > seconds:
            break
    known = values**2 / 2 if all_pay else values / 2
    return float(np.sqrt(np.mean((jax.nn.softmax(duals) @ bids - known) ** 2)))
