"""What is recorded along the way, for the report. With several repeats, it follows the first."""

from dataclasses import dataclass

import numpy as np

from evo.learners.protocol import Population
from evo.rules.protocol import Game

MOST_PARAMETERS = 12
"""Decisions per seat whose parameter is recorded."""
_QUANTILES = 32


@dataclass(frozen=True)
class Quantiles:
    """A role's population as thresholds, thinned to even quantiles."""

    mean: float
    spread: float
    members: tuple[float, ...]

    @staticmethod
    def of(population: Population) -> "Quantiles":
        positions, shares = population
        mean, order = float(shares @ positions), np.argsort(positions)
        levels = (np.arange(_QUANTILES) + 0.5) / _QUANTILES * shares.sum()
        members = positions[order[np.searchsorted(np.cumsum(shares[order]), levels)]]
        return Quantiles(
            mean, float(np.sqrt(shares @ (positions - mean) ** 2)), tuple(members.tolist())
        )


@dataclass(frozen=True)
class Moment:
    stage: int
    method: str
    step: int
    seconds: float
    temperature: float | None
    exploitability: float
    parameters: tuple[tuple[float, ...], ...]
    """Per role and decision, the threshold that takes the first action as often."""
    populations: tuple[Quantiles, ...]


def is_due(step: int, last: int | None) -> bool:
    """Record at steps that grow by a twentieth, so the history stays short however long the run."""
    return last is None or step >= 1.05 * last


def history_rows(game: Game, moments: list[Moment]) -> list[list[str | float | None]]:
    counts = [min(len(seat.decisions), MOST_PARAMETERS) for seat in game.roles]
    header: list[str | float | None] = [
        "stage",
        "method",
        "step",
        "seconds",
        "temperature",
        "exploitability",
    ]
    header += [
        f"{seat.name}.{d + 1}" for seat, n in zip(game.roles, counts, strict=True) for d in range(n)
    ]
    header += [f"{seat.name}.{figure}" for seat in game.roles for figure in ("mean", "spread")]
    rows = [header]
    for m in moments:
        populations = [x for p in m.populations for x in (p.mean, p.spread)] or [None] * 2 * len(
            counts
        )
        parameters = [x for role in m.parameters for x in role]
        rows.append(
            [
                m.stage,
                m.method,
                m.step,
                m.seconds,
                m.temperature,
                m.exploitability,
                *parameters,
                *populations,
            ]
        )
    return rows


def population_rows(game: Game, moments: list[Moment]) -> list[list[str | float]]:
    header: list[str | float] = [
        "stage",
        "step",
        "seat",
        *(f"member.{k + 1}" for k in range(_QUANTILES)),
    ]
    return [header] + [
        [moment.stage, moment.step, seat.name, *population.members]
        for moment in moments
        for seat, population in zip(game.roles, moment.populations, strict=False)
    ]
