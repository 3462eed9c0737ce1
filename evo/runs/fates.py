"""Say what became of a population, from a run's saved figures alone."""

from collections.abc import Iterator, Sequence

from evo.results import Dynamics, Run
from evo.runs.verdict import is_commonest, is_time_average
from evo.tournament.labels import listed, short

_RARE, _MOST_ENDINGS = 0.005, 5
_NOT_NOW = ", and not where the population is"


def sentences(run: Run) -> Iterator[str]:
    """They come before the run's strategies, and end by saying what those are."""
    if found := run.dynamics:
        each = found.populations
        whose = f"The population{'s' * (len(each) > 1)}"
        ending = at(found, [own.end for own in each])
        yield {
            "settled": f"{whose} settled at {ending}.",
            "circles": f"{whose} circled, and never settled in {found.steps:,} steps.",
            "drifts": f"{whose} still drifted after {found.steps:,} steps, then at {ending}.",
        }[found.fate]
        if found.fate != "settled":
            average = at(found, [own.time_average for own in each])
            yield f"The time average over those steps is {average}."
        if found.endings:
            yield _endings(found)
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
        return listed([f"{share:.0%} {short(name)}" for share, name in common])

    each = zip(found.populations, shares, strict=True)
    several = len(found.populations) > 1
    return "; ".join(mixture(x.strategies, own) + f" as {x.seat}" * several for x, own in each)


def _endings(found: Dynamics) -> str:
    verbs, endings = {"circles": "circled", "drifts": "drifted"}, found.endings or ()
    said = [
        f"{x.seeds} {f'settled at {at(found, x.shares)}' if x.shares else verbs[x.fate]}"
        for x in endings[:_MOST_ENDINGS]
    ]
    if rest := sum(x.seeds for x in endings[_MOST_ENDINGS:]):
        said.append(f"{rest} ended otherwise")
    return f"Of {sum(x.seeds for x in endings)} seeds, {'; '.join(said)}."
