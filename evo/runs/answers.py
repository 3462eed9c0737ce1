"""Turn a stage's lanes into certified answers, one for each repeat."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from evo import results
from evo.games.protocol import Game, Profile
from evo.learners.protocol import Strategies
from evo.payoffs.certificate import Certificate, certify
from evo.runs.plan import Plan, PlannedStage
from evo.runs.seats import certified_seats, with_error_bars
from strategies import shapes
from strategies.families import Family
from strategies.text import to_text


@dataclass(frozen=True)
class Answer:
    """One repeat's strategies, with their certificate."""

    strategies: Strategies
    certificate: Certificate
    seats: tuple[results.Seat, ...]


def certify_repeats(plan: Plan, stage: PlannedStage, lanes: list[Strategies]) -> list[Answer]:
    """Certify each repeat."""
    return [
        certified(plan, stage, repeat, certify) for repeat in by_repeat(lanes, plan.settings.seeds)
    ]


def certified(
    plan: Plan,
    stage: PlannedStage,
    repeat: list[Strategies],
    judge: Callable[[Game, Profile, int], Certificate],
) -> Answer:
    """On sampled payoffs a repeat has several lanes, and its answer is their mean."""
    game, strategies = plan.game, mean_of(stage.families, repeat)
    profile = game.seated(strategies)
    texts = [to_text(s, f.layout, f.name) for s, f in zip(strategies, stage.families, strict=True)]
    certificate = judge(game, profile, plan.settings.seed)
    seats = certified_seats(game, profile, certificate, texts * (len(profile) // len(texts)))
    if len(repeat) > 1:
        by_seat = zip(*map(game.seated, repeat), strict=True)
        seats = tuple(map(with_error_bars, game.seats, seats, by_seat))
    return Answer(strategies, certificate, seats)


def by_repeat(lanes: list[Any], seeds: int) -> list[list[Any]]:
    size = len(lanes) // seeds
    return [lanes[first : first + size] for first in range(0, len(lanes), size)]


def mean_of(families: tuple[Family, ...], lanes: list[Strategies]) -> Strategies:
    """The member of each family in the middle of the lanes' members."""
    if len(lanes) == 1:
        return lanes[0]

    def middle(family: Family, members: tuple[Any, ...]) -> Any:
        if family.moves_edges and all(np.array_equal(m.terms, members[0].terms) for m in members):
            return family.build(
                np.mean([family.parameters(m) for m in members], axis=0), members[0]
            )
        return family.project(shapes.mix(members, np.ones(len(members))))

    return tuple(map(middle, families, zip(*lanes, strict=True)))
