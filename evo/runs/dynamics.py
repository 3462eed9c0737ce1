"""Follow the population of a replicator or Moran stage, and tell what became of it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from evo import results
from evo.learners.field import meetings
from evo.learners.members import Entrants
from evo.learners.protocol import Orbit, Task, Tick
from evo.ratings import portrait
from evo.runs.job import Job
from evo.runs.stages import starts_of
from evo.storage import history
from evo.storage.checkpoint import Progress
from evo.strategies.arrays import Array

_STILL, _GROWING, _TURNS = 2e-4, 0.05, 3
_MOST_NUMBERS = 2**21
"""In the shares that are kept. Past that they are thinned."""


def dynamics(job: Job, progress: Progress) -> tuple[results.Dynamics | None, history.Rows]:
    """For the last such stage, if each role has one list of strategies; and the shares over time.

    A checkpoint holds no orbit, so the stage is followed again from its start.
    """
    plan, stages = job.plan, [n for n, x in enumerate(job.plan.stages) if x.method.averages]
    if not stages or plan.ranks:
        return None, []
    stage, counts = plan.stages[index := stages[-1]], [len(job.starts)]
    counts += map(plan.copies, range(index))
    task = plan.task(index, stage.families)
    learner = stage.method.build(task, stage.options)
    starts = progress.earlier[sum(counts[:-1]) : sum(counts)] if index else job.starts
    if not learner.lists or len(starts) < counts[-1]:  # an old checkpoint has only one stage's
        return None, []
    each = list(enumerate(zip(starts_of(plan, index, task, starts), task.keys, strict=True)))
    orbits = [
        learner.orbit(learner.init(start, key), Tick(replica, key, 0))
        for replica, (start, key) in each[:: task.replicas]
    ]
    individuals, lists = getattr(stage.options, "individuals", None), learner.lists
    fates = [fate(orbit, individuals) for orbit in orbits]
    tables, first = _tables(task, lists), orbits[0]
    parts = (_apart(x, lists) for x in (first.shares[0], first.shares[-1], first.mean))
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
        fate=fates[0],
        steps=int(first.steps[-1]),
        populations=populations,
        rest_points=_rest_points(tables, lists) if tables else None,
        endings=_endings(orbits, fates, lists, individuals) if len(orbits) > 1 else None,
    )
    names = [f"{x.seat}=" * (len(lists) > 1) + name for x in populations for name in x.strategies]
    stride = -(-first.shares.size * len(orbits) // _MOST_NUMBERS)
    kept = np.unique([*range(0, len(first.steps), stride), len(first.steps) - 1])
    return found, history.share_rows(names, [(x.steps[kept], x.shares[kept]) for x in orbits])


def fate(orbit: Orbit, individuals: int | None) -> str:
    """It has *settled* if its last quarter stays put, but for the noise among so many
    `individuals`, and no rare strategy is rising. It *circles* if it came round three times."""
    late = _late(orbit)
    if individuals:
        if late.std(axis=0).max() <= min(0.75 / np.sqrt(individuals), 0.1):
            return "settled"
        return (
            "circles" if _windings(orbit.shares[len(orbit.shares) // 4 :]) >= _TURNS else "drifts"
        )
    if np.ptp(late, axis=0).max() <= _STILL and orbit.growth.max() <= _GROWING:
        return "settled"
    later = orbit.shares[len(orbit.shares) // 8 :]
    above = later > (later.max(axis=0) + later.min(axis=0)) / 2
    returns = np.diff(above, axis=0).sum(axis=0) / 2
    return (
        "circles" if returns[np.ptp(later, axis=0) > _STILL].max(initial=0) >= _TURNS else "drifts"
    )


def _late(orbit: Orbit) -> Array:
    return orbit.shares[np.searchsorted(orbit.steps, 0.75 * orbit.steps[-1]) - 1 :]


def _windings(shares: Array) -> float:
    """Turns in the plane of the largest swings, if they go one way more than chance would."""
    centred = shares - shares.mean(axis=0)
    ways = np.linalg.svd(centred, full_matrices=False)[2][:2]
    if len(ways) < 2:
        return 0.0
    turns = np.diff(np.unwrap(np.angle(centred @ ways.T @ [1, 1j])))
    turns = turns[np.abs(turns) < 3]  # a leap through the middle goes neither way
    return float(abs(turns.sum()) / (2 * np.pi) * (abs(turns.sum()) > 4 * np.linalg.norm(turns)))


def _endings(
    orbits: Sequence[Orbit],
    fates: Sequence[str],
    lists: Sequence[Entrants],
    individuals: int | None,
) -> tuple[results.Ending, ...]:
    """Seeds that settled within the noise of each other ended in one place."""
    near, places = 0.2 if individuals else 0.01, []  # type: ignore[var-annotated]
    for orbit in (orbit for orbit, fate in zip(orbits, fates, strict=True) if fate == "settled"):
        end = _late(orbit).mean(axis=0) if individuals else orbit.shares[-1]
        same = next((x for x in places if np.abs(x[0] - end).max() <= near), None)
        places.append([end]) if same is None else same.append(end)
    found = [
        results.Ending(fate="settled", seeds=len(x), shares=_apart(np.mean(x, axis=0), lists))
        for x in places
    ]
    found += (results.Ending(fate=x, seeds=n) for x, n in Counter(fates).items() if x != "settled")
    return tuple(sorted(found, key=lambda ending: -ending.seeds))


def _tables(task: Task, lists: Sequence[Entrants]) -> list[Array]:
    """Each population's (own, other's) fitness, if there are few enough to draw."""
    if len(task.game.seats) > 2 or not all(1 < x.size <= portrait.MOST_STRATEGIES for x in lists):
        return []
    each = (table.mean(axis=0).T for table in meetings(task, lists))
    return [np.broadcast_to(x, (len(x), y.size)) for x, y in zip(each, lists[::-1], strict=True)]


def _rest_points(
    tables: Sequence[Array], lists: Sequence[Entrants]
) -> tuple[results.RestPoint, ...]:
    rests, ways = portrait.rest_points(tables), sum(own.size - 1 for own in lists)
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
