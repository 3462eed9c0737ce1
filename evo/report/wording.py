"""Numbers and strategies, shortened for reading."""

import math
import re

from evo.report.saved import Role
from evo.report.style import shortened

_LONGEST_FRACTION = 14
_PLACES = 14
"""Decimal places beyond these hold only rounding error."""


def number(value: float | None, stderr: float | None = None) -> str:
    """Six figures, or as many as its standard error earns. A dash for None."""
    if value is None:
        return "–"
    if stderr is None or stderr < 10**-_PLACES:
        return _typeset(f"{round(value, _PLACES) + 0.0:.6g}")
    places = max(0, 1 - math.floor(math.log10(stderr)))
    return _typeset(f"{value:.{places}f} ±\N{NO-BREAK SPACE}{stderr:.{places}f}")


def roughly(value: float) -> str:
    """Two figures, however small it is."""
    return _typeset(f"{value:.2g}")


def fraction(text: str | None) -> str:
    """A second line that gives a number exactly. Nothing if it is whole, or too long to read."""
    if text is None or "/" not in text or len(text) > _LONGEST_FRACTION:
        return ""
    return _typeset(f"\n=\N{NO-BREAK SPACE}{text}")


def _typeset(text: str) -> str:
    return text.replace("-", "−")


def entrant(text: str, role: Role) -> str:
    """A tournament's entrant: a sure action by its name, a threshold by its number."""
    parts = text.split(";")
    if len(set(parts)) == 1:
        text = parts[0]
    if sure := re.fullmatch(r"choose:(?:#(\d+)|([^@,;]+))", text):
        name = sure[2] or role.decisions[0].domain.actions[int(sure[1]) - 1]
        if name in role.decisions[0].domain.actions:
            return name
    rounded = re.sub(r"\d+\.\d{4,}", lambda match: f"{round(float(match[0]), 3):g}", text)
    return shortened(re.sub("threshold:|choose:", "", rounded), 60)


def kind(entrants: tuple[str, ...]) -> str:
    """What to call these entrants."""
    return "threshold" if all(text.startswith("threshold:") for text in entrants) else "strategy"
