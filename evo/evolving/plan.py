"""A checked request, with the process that will answer it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evo.dynamics.graphs import Graph
from evo.dynamics.process import Process
from evo.evolving.request import Request
from evo.jax_utils.compiling import power_of_two, width
from evo.strategies.arrays import Array
from evo.strategies.errors import InputError
from evo.strategies.traits import Traits
from evo.tournament.meta_games import Measured

INDIVIDUALS, MUTATION = 100, 0.01
_NANOSECONDS, _FEWEST_STEPS, MOST_STEPS = 1.2e10, 100, 20_000
_FEW_SEEDS, _SHORT = 8, 1000
_MOST_SEEDS, _USUAL_INDIVIDUALS, _MOST_BYTES = 64, 2**15, 2**32


class Members(NamedTuple):
    """One population: the seat that it fills, and the strategies or classes that are counted."""

    name: str
    strategies: tuple[str, ...]
    traits: Traits | None = None


class Origins(NamedTuple):
    values: list[Array]
    """Each population's shares (S, K) or traits (S, N, d)."""
    kinds: Array
    """(S,): the same number for seeds that start alike."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    request: Request
    """The request with its defaults filled in, but for `steps` and `seeds`."""
    members: tuple[Members, ...]
    process: Process | None
    """None if there is nothing to simulate."""
    origins: Callable[[int, np.random.Generator], Origins]
    """Gives the start of so many seeds."""
    measured: Measured | None = None
    graph: Graph | None = None
    most_steps: int = MOST_STEPS
    """The default number of steps, if they are quick."""
    counts_cooperation: bool = False
    solved: Process | None = None
    """The process in full precision, if it is to be solved as a Markov chain."""
    fewest_seeds: int = 2
    notes: tuple[str, ...] = ()


def usual_seeds(request: Request, fewest: int) -> int:
    """Returns the seeds that are asked for, or else fewer the larger the population is."""
    if request.seeds:
        return request.seeds
    if request.process == "replicator":
        return 16 if "random" in (request.shares or "") else 1
    held = 1 if request.process == "rare-mutation" else request.individuals or 1
    return max(
        2, fewest, min(_MOST_SEEDS * width(), power_of_two(_USUAL_INDIVIDUALS * width() / held))
    )


def usual_size(plan: Plan) -> tuple[int, int]:
    """Returns the seeds and steps that are asked for, or else as many as take about ten seconds."""
    request, process = plan.request, plan.process
    if process is None:
        return 0, 0
    seeds, budget = usual_seeds(request, plan.fewest_seeds), _NANOSECONDS * width()
    is_sure = request.process in ("replicator", "best-neighbour")
    fewest, most = _FEWEST_STEPS, _SHORT if is_sure else plan.most_steps
    if plan.solved:  # the simulation is only for the pictures
        seeds, budget, fewest, most = max(_FEW_SEEDS, plan.fewest_seeds), budget / 8, 16, _SHORT
    while not request.seeds and seeds >= 2 * plan.fewest_seeds:
        if process.cost(seeds) * (request.steps or fewest) <= budget:
            break
        seeds //= 2
    affordable = float(f"{budget / process.cost(seeds):.1g}")
    return seeds, request.steps or int(np.clip(affordable, fewest, most))


def check_memory(request: Request, bytes_each: int, fewest_seeds: int = 2) -> None:
    """Refuses a batch whose individuals would take too much memory, at so many bytes each."""
    seeds, individuals = usual_seeds(request, fewest_seeds), request.individuals or 1
    if seeds * individuals * bytes_each > _MOST_BYTES:
        fewer = "fewer --seeds, or " if seeds > 1 else ""
        raise InputError(
            f"{seeds:,} populations of {individuals:,} are too large for memory, as they take "
            f"{seeds * individuals * bytes_each / 2**30:,.0f} GiB and the limit is 4: use {fewer}"
            f"at most {_MOST_BYTES // (seeds * bytes_each):,} individuals"
        )


def on_sampling(measured: Measured) -> tuple[str, ...]:
    """Returns a note on the payoffs' own error, if they were sampled."""
    largest = max(float(table.max()) for table in measured.stderr.tables)
    if largest <= 1e-6 * max(float(np.ptp(table)) for table in measured.game.tables):
        return ()
    return (
        f"The payoffs come from simulated games, with standard errors of up to {largest:.1g}. "
        "More --games make those smaller.",
    )
