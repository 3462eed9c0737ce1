"""Compare a run's answer with the known equilibrium, or with one that the solvers find."""

import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache
from operator import add
from typing import Any

from evo import results
from evo.core.best_response import BestResponse
from evo.core.certificate import Certificate, certify, certify_exactly
from evo.core.engine import engine_of
from evo.core.game import Game, Inexact, Profile
from evo.core.known import Known
from evo.inputs.loading import Loaded
from evo.runs.seats import certified_seats, mixed_number, rarest_said, seat_result, sentences
from evo.strategies import amounts, shapes
from evo.strategies.curve import Curve
from evo.strategies.domain import Domain
from evo.strategies.text.parse import parse
from evo.strategies.text.write import to_text


def analytic(
    loaded: Loaded, strategies: Profile, seats: tuple[results.Seat, ...], certificate: Certificate
) -> results.Analytic | None:
    """Returns the known or solved equilibrium and its distance from `strategies`, or None."""
    game, profile = loaded.game, loaded.game.seated(strategies)
    if (known := loaded.known()) is not None:
        return _known(game, known, profile, certificate)
    if loaded.from_rules is None or (solution := engine_of(game).solve(patient=False)) is None:
        return None
    theirs, found = game.seated(solution.strategies), certificate
    if any(a is not b for a, b in zip(profile, theirs, strict=True)):
        found = certify(game, theirs)
        texts = [to_text(x, me.layout) for x, me in zip(theirs, game.seats, strict=True)]
        seats = certified_seats(game, theirs, found, texts, equilibrium=True)
    if found.kind != "exact":
        return None
    plain = tuple(replace(seat, value_stderr=None, thresholds_stderr=None) for seat in seats)
    error = _error(game, profile, theirs, certificate)
    return results.Analytic(seats=plain, error=error, unique=False, solved=True)


def _known(
    game: Game, known: Known, profile: Profile, certificate: Certificate
) -> results.Analytic:
    texts, rare = known.strategies or [""] * len(game.seats), rarest_said(certificate)
    read = cache(parse)  # seats that play alike then share a certificate
    theirs = [
        read(text, me.layout) if text else None for text, me in zip(texts, game.seats, strict=True)
    ]
    values: list[Fraction | float | None] = list(known.values) or [None] * len(game.seats)
    errors: list[float | None] = [None] * len(values)
    if not known.values and all(theirs):
        values, errors = _values(game, tuple(filter(None, theirs)))

    def one(seat: int) -> results.Seat:
        me, strategy, value = game.seats[seat], theirs[seat], values[seat]
        number = None if value is None else float(value)
        if strategy is None:
            blank = (None,) * len(me.decisions)
            result = results.Seat(name=me.name, strategy=None, value=number, thresholds=blank)
        else:
            said = sentences(me, strategy, _visits(certificate.seats[seat]), rare)
            result = seat_result(game, seat, strategy, value=number, text=texts[seat], words=said)
            if not me.layout.has_amounts:
                result = replace(
                    result, exact_thresholds=_fractions(texts[seat], len(me.decisions))
                )
        exact = str(value) if isinstance(value, Fraction) else None
        return replace(result, exact_value=exact, value_stderr=errors[seat] or None)

    error = _error(game, profile, theirs, certificate)
    return results.Analytic(
        seats=tuple(map(one, range(len(theirs)))), error=error, unique=known.unique
    )


def _values(game: Game, profile: Profile) -> tuple[list[Any], list[float | None]]:
    """Returns each seat's expected payoff, and its standard error if it is an estimate."""
    try:
        values, errors = [seat.value for seat in certify_exactly(game, profile).seats], [0.0]
    except Inexact:
        estimator = engine_of(game).estimator
        assert estimator is not None
        values, errors = (x.tolist() for x in estimator.values(profile))
    if game.symmetric and all(strategy is profile[0] for strategy in profile):
        values, errors = values[:1], errors[:1]
    return list(map(add, game.seated(values), game.units.offsets)), list(game.seated(errors))


def _error(
    game: Game, ours: Profile, theirs: Sequence[Curve | None], certificate: Certificate
) -> float | None:
    """Returns the largest distance between the profiles at any decision, over the cards reached."""
    rare = rarest_said(certificate)

    def distance(one: Curve, other: Curve, domain: Domain, visits: Curve | None) -> float:
        if domain.amounts and visits is not None:
            return amounts.distance(one, other, domain, visits)
        return shapes.area_between(one, other, domain, visits, rare)

    areas = (
        distance(one.row(d), other.row(d), domain, _visits(found, d)) if one is not other else 0.0
        for me, one, other, found in zip(game.seats, ours, theirs, certificate.seats, strict=True)
        if other is not None
        for d, domain in enumerate(me.layout.domains)
    )
    return max(areas, default=None)


def _visits(found: BestResponse, decision: int | None = None) -> Curve | None:
    """Returns the density of the cards with which the seat reaches each of its decisions.

    The curve has a row for each decision, or only the row of `decision` if one is given. It is None
    if the best response was found without assessing the seat's actions.
    """
    if found.assessment is None:
        return None
    return found.assessment.visits if decision is None else found.assessment.visits.row(decision)


def _fractions(text: str, decisions: int) -> tuple[str | None, ...] | None:
    """Returns each decision's threshold if `text` writes it as a fraction; None if none is."""

    def exact(part: str) -> str | None:
        match = re.fullmatch(r"\s*(?:threshold:)?(\d+(?:/\d+)?)\s*", part)
        return match and mixed_number(Fraction(match[1]))

    found = tuple(map(exact, text.split(";")))
    return found * (decisions // len(found)) if any(found) else None
