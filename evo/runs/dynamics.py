"""What became of the population of a replicator or Moran stage, as a result."""

from collections.abc import Mapping, Sequence

import numpy as np

from evo import results
from evo.learners.members import Entrants
from evo.learners.meta_game import payoff_tables
from evo.learners.protocol import Learner, Start, Task
from evo.learners.replicator import speeds
from evo.listeners import if_slow
from evo.ratings import portrait
from evo.runs import orbits
from evo.runs.job import Job
from evo.runs.learning import starts_of
from evo.runs.observing import Observer
from evo.runs.orbits import LongRun, Orbit
from evo.runs.plan import LearningStage
from evo.storage import history
from evo.storage.checkpoint import Progress
from evo.strategies.arrays import Array

_MOST_NUMBERS = 2**21
"""The most population shares that a result keeps. Beyond that, steps are skipped."""


def dynamics(
    job: Job, progress: Progress, observers: Mapping[int, Observer], kept: str | None
) -> tuple[results.Dynamics | None, history.Rows]:
    """Returns a summary of the population dynamics, and the rows of shares over time.

    They describe the last replicator or Moran stage, or the method `kept` if the run's answer came
    from it. The summary is None unless each role has one list of strategies. `observers` has the
    records of the stages that were not resumed.
    """
    plan = job.plan
    stages = {
        n: x
        for n, x in enumerate(plan.stages)
        if isinstance(x, LearningStage) and x.method.averages
    }
    if not stages or plan.ranks:
        return None, []
    index = max(stages, key=lambda n: (plan.methods[n] == kept, n))
    stage, counts = stages[index], [len(job.starts), *map(plan.copies, range(index))]
    task = plan.task(index, stage.method, stage.families)
    learner = stage.method.build(task, stage.options)
    starts = progress.earlier[sum(counts[:-1]) : sum(counts)] if index else job.starts
    if not learner.lists or len(starts) < counts[-1]:  # an old checkpoint has only one stage's
        return None, []
    observer = observers.get(index) or _observed_again(
        learner, task, starts_of(plan, index, task, starts)
    )
    (chains, others), average = observer.orbits(), observer.average
    lists, individuals = learner.lists, getattr(stage.options, "individuals", None)
    tables, mutation = _tables(task, lists), getattr(stage.options, "mutation", 0)
    rests = portrait.rest_points(tables) if tables else []
    rates = np.repeat(speeds(plan.game), [own.size for own in lists])
    repels = len(tables) == 1 and not mutation and portrait.has_attracting_boundary(rests)

    def long_run(orbit: Orbit) -> LongRun:
        if individuals:
            return orbits.of_finite_population(orbit, individuals)
        return orbits.of_replicator(orbit, rates, repels=repels)

    def endings(long_runs: Sequence[LongRun]) -> tuple[results.Ending, ...] | None:
        if len(long_runs) == 1:
            return None
        return tuple(_ending([long_runs[i] for i in x], lists) for x in orbits.groups(long_runs))

    long_runs = list(map(long_run, chains))
    typical = orbits.typical(chains, long_runs, average)
    shown = [chains[typical], *others]
    parts = (_apart(x, lists) for x in (shown[0].shares[0], shown[0].shares[-1], average))
    populations = tuple(
        results.Population(
            seat=me.name,
            strategies=own.names,
            start=start,
            end=end,
            time_average=mean,
            fitness=tuple(map(tuple, tables[role].tolist())) if tables else None,
        )
        for role, (me, own, start, end, mean) in enumerate(
            zip(plan.game.roles, lists, *parts, strict=True)
        )
    )
    found = results.Dynamics(
        method=learner.name,
        fate=long_runs[typical].name,
        steps=learner.steps,
        populations=populations,
        rest_points=_rest_points(tables, rests, lists) if tables else None,
        endings=endings([long_runs[typical], *map(long_run, others)]),
        spirals_out=long_runs[typical].spirals_out or None,
        chains=endings(long_runs),
        mutation=mutation or None,
    )
    return found, _rows(populations, shown)


def _observed_again(learner: Learner, task: Task, starts: list[Start | None]) -> Observer:
    """Reruns a stage with its original keys to record its orbits, which a checkpoint lacks."""
    observer = Observer(learner, task, learner.init_replicas(starts, task.keys))
    report = if_slow("following the population")
    for step, _ in observer.drive(observer.steps[1:].tolist()):
        report(step / learner.steps, f"step {step:,}")
    return observer


def _ending(long_runs: Sequence[LongRun], lists: Sequence[Entrants]) -> results.Ending:
    """Returns the summary of a group of populations that ended alike."""
    places = [x.place for x in long_runs if x.place is not None]
    return results.Ending(
        fate=long_runs[0].name,
        seeds=len(long_runs),
        shares=_apart(np.mean(places, axis=0), lists) if places else None,
        spirals_out=long_runs[0].spirals_out or None,
    )


def _rows(populations: Sequence[results.Population], shown: Sequence[Orbit]) -> history.Rows:
    several, steps = len(populations) > 1, shown[0].steps
    names = [f"{x.seat}=" * several + name for x in populations for name in x.strategies]
    stride = -(-shown[0].shares.size * len(shown) // _MOST_NUMBERS)
    kept = np.unique([*range(0, len(steps), stride), len(steps) - 1])
    return history.share_rows(names, [(steps[kept], x.shares[kept]) for x in shown])


def _tables(task: Task, lists: Sequence[Entrants]) -> list[Array]:
    """Returns each role's fitness matrix (own, other's) on one scale; [] if it cannot be drawn."""
    if len(task.game.seats) > 2 or not all(1 < x.size <= portrait.MOST_STRATEGIES for x in lists):
        return []
    scaled = zip(speeds(task.game), payoff_tables(task, lists), strict=True)
    each = (speed * table.mean(axis=0).T for speed, table in scaled)
    return [np.broadcast_to(x, (len(x), y.size)) for x, y in zip(each, lists[::-1], strict=True)]


def _rest_points(
    tables: Sequence[Array], rests: Sequence[portrait.Rest], lists: Sequence[Entrants]
) -> tuple[results.RestPoint, ...]:
    ways = sum(own.size - 1 for own in lists)
    starts = portrait.even_starts([own.size for own in lists], round(1000 ** (1 / ways)))
    ends = portrait.destinations(tables, rests, starts)
    return tuple(
        results.RestPoint(
            shares=_apart(state, lists),
            stability=stability,
            basin=float(np.mean(ends == index)) if stability == "stable" else None,
        )
        for index, (state, stability) in enumerate(rests)
    )


def _apart(shares: Array, lists: Sequence[Entrants]) -> tuple[tuple[float, ...], ...]:
    parts = np.split(shares, np.cumsum([own.size for own in lists[:-1]], dtype=int))
    return tuple(tuple(part.tolist()) for part in parts)
