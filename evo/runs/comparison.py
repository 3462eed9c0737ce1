"""Set a learned profile beside the known answer."""

import re
from dataclasses import replace
from fractions import Fraction

from evo import results
from evo.games.protocol import Profile
from evo.payoffs.certificate import Certificate, certify
from evo.runs.loading import Loaded
from evo.runs.seats import RARE, seat_result
from strategies import shapes
from strategies.parse import parse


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
