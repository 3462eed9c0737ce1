"""Classify the orbit of a population: it settles, circles, spirals out, or still drifts."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evo.strategies.arrays import Array

_STILL, _GROWING, _TURNS = 2e-4, 0.05, 3
_DEEP, _DEEPER = np.log(1e6), 1.5
"""An orbit spirals out if a log share recovers by more than `_DEEP`, and by more than `_DEEPER`
times the largest early recovery."""
_NEAR, _NEAR_IF_FINITE = 0.01, 0.2
_FEWEST, _MOST = 8, 256
"""Observations in each of the four series that `observed_steps` joins."""


class Orbit(NamedTuple):
    """One chain's population shares over time. P counts every role's members, end to end."""

    steps: Array  # (T,)
    shares: Array  # (T, P)
    logs: Array | None  # (T, P): log shares, under replicator dynamics

    def since(self, share: float) -> slice:
        """Returns the slice of the observations after the fraction `share` of the steps."""
        return slice(np.searchsorted(self.steps, share * self.steps[-1], "right") - 1, None)

    def mean(self, values: Array, since: float) -> Array:
        """Returns the time average (P,) of `values` (T, P), after the fraction `since` of steps."""
        late = self.since(since)
        return np.average(values[late], axis=0, weights=np.gradient(self.steps)[late])


class LongRun(NamedTuple):
    name: str
    """"settled", "circles" or "drifts"."""
    place: Array | None = None
    """(P,): where it settled."""
    within: float = 0.0
    """The distance from `place` within which another settled orbit counts as the same ending."""
    spirals_out: bool = False


def observed_steps(steps: int, most: int) -> Array:
    """Returns up to about `most` steps to observe, from 0 to `steps`: all of those near both ends,
    where quick swings show, and between them an even series and a geometric one."""
    count = int(np.clip(most // 4, _FEWEST, _MOST))
    if steps <= 4 * count:
        return np.arange(steps + 1)
    ends = [np.arange(count), steps - np.arange(count)]
    between = [np.linspace(0, steps, count + 1), np.geomspace(count, steps, count)]
    return np.unique(np.concatenate(ends + between).round().astype(int))


def of_replicator(orbit: Orbit, speeds: Array, *, repels: bool) -> LongRun:
    """Classifies an orbit of the replicator dynamics as settled, circling or drifting.

    It has settled if its last quarter is constant and no rare strategy is rising. It circles if it
    came round three times, or spirals out. `speeds` (P,) is each member's payoff range divided by
    the widest, and scales its moves. `repels` says that every interior orbit is known to tend to
    the boundary of the simplex.
    """
    assert orbit.logs is not None
    late, logs = orbit.since(0.75), orbit.logs[:, np.isfinite(orbit.logs).all(axis=0)]
    growth = np.diff(orbit.logs[late][[0, -1]].clip(min=-1e300), axis=0)[0]
    moves = np.ptp(orbit.shares[late], axis=0)
    if (moves <= _STILL * speeds).all() and (growth <= _GROWING * speeds).all():
        return LongRun("settled", orbit.shares[-1], _NEAR)
    if (repels and logs.shape == orbit.logs.shape) or _spirals_out(orbit, logs):
        return LongRun("circles", spirals_out=True)
    crossings = _crossings(orbit.shares[len(orbit.steps) // 8 :])
    return LongRun("circles" if crossings[-1] >= 2 * _TURNS else "drifts")


def of_finite_population(orbit: Orbit, individuals: int) -> LongRun:
    """Classifies an orbit of a finite population. It has settled if its last quarter varies only by
    the noise among so many `individuals`, and it circles if it came round three times."""
    place = orbit.mean(orbit.shares, since=0.75)
    deviations = np.sqrt(orbit.mean((orbit.shares - place) ** 2, since=0.75))
    if deviations.max() <= min(0.75 / np.sqrt(individuals), 0.1):
        return LongRun("settled", place, _NEAR_IF_FINITE)
    # Slow turns show in the whole of the later steps, and quick ones only where none is skipped.
    later = orbit.shares[orbit.since(0.25)]
    turns = max(_windings(later), _windings(later[-_MOST:]))
    return LongRun("circles" if turns >= _TURNS else "drifts")


def groups(long_runs: Sequence[LongRun]) -> list[list[int]]:
    """Returns groups of the indices of orbits that ended alike, with the largest group first."""

    def alike(one: LongRun, other: LongRun) -> bool:
        if one.place is None or other.place is None:
            return (one.name, one.spirals_out) == (other.name, other.spirals_out)
        return bool(np.abs(one.place - other.place).max() <= one.within)

    found: list[list[int]] = []
    for index, long_run in enumerate(long_runs):
        if same := next((x for x in found if alike(long_runs[x[0]], long_run)), None):
            same.append(index)
        else:
            found.append([index])
    return sorted(found, key=len, reverse=True)


def typical(chains: Sequence[Orbit], long_runs: Sequence[LongRun], average: Array) -> int:
    """Returns the index of the chain whose mean is nearest the (P,) `average`, within the largest
    group that has the commonest kind of ending."""
    ((commonest, _),) = Counter(x.name for x in long_runs).most_common(1)
    group = next(x for x in groups(long_runs) if long_runs[x[0]].name == commonest)
    means = np.array([chains[i].mean(chains[i].shares, since=0.25) for i in group])
    return group[int(np.abs(means - average).sum(axis=1).argmin())]


def _spirals_out(orbit: Orbit, logs: Array) -> bool:
    """Whether, after a full turn, strategies come back from ever smaller shares.

    One that only dies out does not count, so a closed orbit on a face of the simplex is no spiral.
    """
    turned = np.flatnonzero(_crossings(orbit.shares) >= _TURNS)
    if not len(turned):
        return False
    recoveries = (logs - np.minimum.accumulate(logs)).max(axis=1)
    early = recoveries[: max(turned[0], orbit.since(1 / 8).start) + 1].max()
    return bool(recoveries.max() > max(_DEEP, _DEEPER * early))


def _crossings(shares: Array) -> Array:
    """Returns (T − 1,): the most times so far that any share has crossed its range's middle."""
    above = shares > (shares.max(axis=0) + shares.min(axis=0)) / 2
    moving = np.ptp(shares, axis=0) > _STILL
    return np.diff(above, axis=0).cumsum(axis=0)[:, moving].max(axis=1, initial=0)


def _windings(shares: Array) -> float:
    """Returns the net turns in the plane of two principal components, or 0 if within noise."""
    centred = shares - shares.mean(axis=0)
    ways = np.linalg.svd(centred, full_matrices=False)[2][:2]
    if len(ways) < 2:
        return 0.0
    turns = np.diff(np.unwrap(np.angle(centred @ ways.T @ [1, 1j])))
    turns = turns[np.abs(turns) < 3]  # a leap through the middle goes neither way
    return float(abs(turns.sum()) / (2 * np.pi) * (abs(turns.sum()) > 4 * np.linalg.norm(turns)))
