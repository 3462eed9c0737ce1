"""Closed forms as a person would write them."""

import re

_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def pretty(form: str) -> str:
    """An `Algebraic.text` with √, − and raised powers."""
    form = re.sub(r"\*?sqrt\((\d+)\)", r"√\1", form).replace("-", "−")
    return re.sub(r"\^(\d+)", lambda power: power[1].translate(_RAISED), form)
