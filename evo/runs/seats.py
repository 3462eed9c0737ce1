"""Describe strategies as the `Seat` objects that users see."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evo import results
from evo.payoffs.certificate import Certificate
from evo.rules.protocol import Game, Profile, Seat
from strategies import shapes, words
from strategies.curve import Curve
from strategies.text import to_text

RARE = {"exact": 1e-7, "restricted": 1e-7, "estimated": 1e-4}
"""Play that happens less often than this is not learned with any care, and goes unsaid."""


def seat_result(
    game: Game,
    seat: int,
    strategy: Curve,
    *,
    value: float | None,
    text: str | None = None,
    visits: Curve | None = None,
    rare: float = 0.0,
) -> results.Seat:
    """With `visits`, it is put into words too."""
    me = game.seats[seat]
    one_choice = me.layout.blind and len(me.decisions) == 1
    return results.Seat(
        name=me.name,
        strategy=text or to_text(strategy, me.layout),
        value=value,
        thresholds=shapes.thresholds(strategy, me.layout),
        words=() if visits is None else _sentences(game, seat, strategy, visits, rare),
        probabilities=tuple(strategy.total()[0].tolist()) if one_choice else None,
    )


def certified_seats(
    game: Game, profile: Profile, certificate: Certificate, texts: Sequence[str]
) -> tuple[results.Seat, ...]:
    return tuple(
        replace(
            seat_result(
                game,
                seat,
                strategy,
                value=float(found.assessment.value),
                text=text,
                visits=found.assessment.visits,
                rare=RARE[certificate.kind],
            ),
            value_stderr=found.value_stderr,
        )
        for seat, (strategy, found, text) in enumerate(
            zip(profile, certificate.seats, texts, strict=True)
        )
    )


def with_error_bars(me: Seat, result: results.Seat, replicas: Sequence[Curve]) -> results.Seat:
    """Add each threshold's standard error, from the `replicas` that it is the mean of."""
    cuts = [shapes.matching_cuts(replica, me.layout)[:, 0] for replica in replicas]
    errors = (np.std(cuts, axis=0, ddof=1) / np.sqrt(len(replicas))).tolist()
    pairs = zip(result.thresholds, errors, strict=True)
    return replace(result, thresholds_stderr=tuple(None if t is None else e for t, e in pairs))


def _sentences(
    game: Game, seat: int, strategy: Curve, visits: Curve, rare: float
) -> tuple[str, ...]:
    me, sentences = game.seats[seat], []
    who = me.name[:1].upper() + me.name[1:]
    for d, decision in enumerate(me.decisions):
        does = words.describe(strategy.row(d), decision.domain, visits.row(d), game.verbs, rare)
        where = f", at {decision.label}," if len(me.decisions) > 1 else ""
        does = f"{where} {does}" if does else f" all but never has to decide “{decision.label}”"
        sentences.append(f"{who}{does}.")
    return tuple(sentences)
