"""Turn a stage's replicas into certified answers, one for each repeat, beside the known one."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from evo import results
from evo.inputs.loading import Loaded
from evo.learners.protocol import Strategies
from evo.payoffs.certificate import Certificate, certify
from evo.rules.protocol import Game, Profile
from evo.runs.plan import Plan, PlannedStage
from evo.runs.seats import RARE, certified_seats, seat_result, with_error_bars
from strategies import shapes
from strategies.families import Family
from strategies.parse import parse
from strategies.text import to_text


@dataclass(frozen=True)
class Answer:
    """One repeat's strategies, with their certificate."""

    strategies: Strategies
    certificate: Certificate
    seats: tuple[results.Seat, ...]


def certify_repeats(plan: Plan, stage: PlannedStage, replicas: list[Strategies]) -> list[Answer]:
    """Certify each repeat."""
    return [
        certified(plan, stage, repeat, certify)
        for repeat in by_repeat(replicas, plan.settings.seeds)
    ]


def certified(
    plan: Plan,
    stage: PlannedStage,
    repeat: list[Strategies],
    judge: Callable[[Game, Profile, int], Certificate],
) -> Answer:
    """On sampled payoffs a repeat has several replicas, and its answer is their mean."""
    game, strategies = plan.game, mean_of(stage.families, repeat)
    profile = game.seated(strategies)
    texts = [to_text(s, f.layout, f.name) for s, f in zip(strategies, stage.families, strict=True)]
    certificate = judge(game, profile, plan.settings.seed)
    seats = certified_seats(game, profile, certificate, texts * (len(profile) // len(texts)))
    if len(repeat) > 1:
        by_seat = zip(*map(game.seated, repeat), strict=True)
        seats = tuple(map(with_error_bars, game.seats, seats, by_seat))
    return Answer(strategies, certificate, seats)


def by_repeat(replicas: list[Any], seeds: int) -> list[list[Any]]:
    size = len(replicas) // seeds
    return [replicas[first : first + size] for first in range(0, len(replicas), size)]


def mean_of(families: tuple[Family, ...], replicas: list[Strategies]) -> Strategies:
    """The member of each family in the middle of the replicas' members."""
    if len(replicas) == 1:
        return replicas[0]

    def middle(family: Family, members: tuple[Any, ...]) -> Any:
        if family.moves_edges and all(np.array_equal(m.terms, members[0].terms) for m in members):
            return family.build(
                np.mean([family.parameters(m) for m in members], axis=0), members[0]
            )
        return family.project(shapes.mix(members, np.ones(len(members))))

    return tuple(map(middle, families, zip(*replicas, strict=True)))


def analytic(loaded: Loaded, profile: Profile, certificate: Certificate) -> results.Analytic | None:
    game, known = loaded.game, loaded.known()
    if known is None:
        return None
    texts, rare = known.strategies or [""] * len(game.seats), RARE[certificate.kind]
    strategies = [
        (text, parse(text, seat.layout)) if text else None
        for text, seat in zip(texts, game.seats, strict=True)
    ]
    values: list[Fraction | float | None] = list(known.values) or [None] * len(game.seats)
    if not known.values and None not in strategies:
        found = certify(game, tuple(entry[1] for entry in strategies if entry))
        values = [seat.assessment.value for seat in found.seats]
    seats, errors = [], []
    for index, (me, entry, value) in enumerate(zip(game.seats, strategies, values, strict=True)):
        number, visits = (
            None if value is None else float(value),
            certificate.seats[index].assessment.visits,
        )
        if entry is None:
            seat = results.Seat(
                name=me.name, strategy=None, value=number, thresholds=(None,) * len(me.decisions)
            )
        else:
            text, strategy = entry
            seat = seat_result(
                game, index, strategy, value=number, text=text, visits=visits, rare=rare
            )
            seat = replace(seat, exact_thresholds=_exact_thresholds(text, len(me.decisions)))
            errors += [
                shapes.area_between(
                    profile[index].row(d), strategy.row(d), domain, visits.row(d), rare
                )
                for d, domain in enumerate(me.layout.domains)
            ]
        seats.append(replace(seat, exact_value=str(value) if isinstance(value, Fraction) else None))
    return results.Analytic(
        seats=tuple(seats), error=max(errors, default=None), unique=known.unique
    )


def _exact_thresholds(text: str, decisions: int) -> tuple[str | None, ...] | None:
    """Thresholds that are written as fractions, as mixed numbers such as 6 + 3/8."""

    def exact(part: str) -> str | None:
        if not (match := re.fullmatch(r"\s*(?:threshold:)?(\d+(?:/\d+)?)\s*", part)):
            return None
        whole, rest = divmod(Fraction(match[1]), 1)
        return f"{whole} + {rest}" if whole and rest else str(whole + rest)

    found = tuple(map(exact, text.split(";")))
    return found * (decisions // len(found)) if any(found) else None
