"""Say what became of a population, from a run's saved figures alone."""

from collections.abc import Iterator, Sequence

import numpy as np

from evo.results import Dynamics, Repeat, RestPoint, Run, Seat
from evo.runs.verdict import is_commonest, is_time_average
from evo.tournament.labels import listed, short

_RARE, _APART, _MOST_ENDINGS = 0.005, 0.05, 5
_NOT_NOW = ", and not where the population is"


def sentences(run: Run) -> Iterator[str]:
    """They come before the run's strategies."""
    if found := run.dynamics:
        each = found.populations
        whose = f"The population{'s' * (len(each) > 1)}"
        ending = at(found, [own.end for own in each])
        yield {
            "settled": f"{whose} settled at {ending}.",
            "circles": f"{whose} circled, and never settled in {found.steps:,} steps.",
            "drifts": f"{whose} still drifted after {found.steps:,} steps, then at {ending}.",
        }[found.fate]
        if found.fate == "circles" and found.method == "replicator":
            yield from (f"It spirals in on {at(found, x.shares)}." for x in _foci(found))
        if found.fate != "settled":
            average = at(found, [own.time_average for own in each])
            yield f"The time average over those steps is {average}."
        if found.endings:
            yield _endings(found)
    first = run.seats[0]
    if run.repeats and not found and (first.probabilities or first.cooperation is not None):
        yield _places(run.repeats)
    if is_commonest(run):
        yield "The strategy that follows is the commonest, on a time average."
    elif is_time_average(run):
        moving = not found or found.fate != "settled"
        yield f"The strategy that follows is a time average{_NOT_NOW * moving}."


def at(found: Dynamics, shares: Sequence[Sequence[float]]) -> str:
    """As in "75% stag and 25% hare"."""

    def mixture(names: Sequence[str], own: Sequence[float]) -> str:
        ranked = sorted(zip(own, names, strict=True), key=lambda pair: -round(pair[0], 2))
        common = [pair for pair in ranked if pair[0] >= _RARE] or ranked
        return listed(
            [f"{share:.0%} {'at ' * name[0].isdigit()}{short(name)}" for share, name in common]
        )

    each = zip(found.populations, shares, strict=True)
    several = len(found.populations) > 1
    return "; ".join(mixture(x.strategies, own) + f" as {x.seat}" * several for x, own in each)


def _places(repeats: Sequence[Repeat]) -> str:
    """Where the seeds ended, in a table or a repeated game."""

    def place(seat: Seat) -> tuple[float, ...]:
        if seat.cooperation is not None:
            return (seat.cooperation / 4,)
        return seat.probabilities or ()

    groups: list[list[Repeat]] = []
    for repeat in repeats:
        for group in groups:
            pairs = zip(map(place, group[0].seats), map(place, repeat.seats), strict=True)
            if all(np.allclose(*pair, rtol=0, atol=_APART) for pair in pairs):
                group.append(repeat)
                break
        else:
            groups.append([repeat])

    def where(group: Sequence[Repeat]) -> str:
        if group[0].seats[0].cooperation is None:
            return " against ".join(dict.fromkeys(short(x.strategy or "") for x in group[0].seats))
        rate = np.mean([seat.cooperation or 0 for repeat in group for seat in repeat.seats])
        return f"about {rate:.0%} cooperation"

    groups.sort(key=len, reverse=True)
    return _tally([(len(group), f"ended at {where(group)}") for group in groups])


def _foci(found: Dynamics) -> Iterator[RestPoint]:
    stable = (x for x in found.rest_points or () if x.stability == "stable")
    return (x for x in stable if min(map(min, x.shares)) > 0)


def _endings(found: Dynamics) -> str:
    verbs = {"circles": "circled", "drifts": "drifted"}
    return _tally(
        [
            (x.seeds, f"settled at {at(found, x.shares)}" if x.shares else verbs[x.fate])
            for x in found.endings or ()
        ]
    )


def _tally(counts: Sequence[tuple[int, str]]) -> str:
    said = [f"{seeds} {what}" for seeds, what in counts[:_MOST_ENDINGS]]
    if rest := sum(seeds for seeds, _ in counts[_MOST_ENDINGS:]):
        said.append(f"{rest} ended otherwise")
    return f"Of {sum(seeds for seeds, _ in counts)} seeds, {'; '.join(said)}."
