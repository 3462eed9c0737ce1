"""The elementary functions that rules may apply to a card, under each library's name for them."""

from math import inf
from typing import NamedTuple


class Elementary(NamedTuple):
    name: str
    """Its name in NumPy or `scipy.special`, by which a term knows it."""
    in_math: str | None
    in_jax: str | None
    """The name of its JAX primitive."""
    monotone_on: tuple[float, float] | None = None
    """Its domain, if it is monotone there."""


_ALL = (-inf, inf)
_FUNCTIONS = [
    *(Elementary(x, x, x, _ALL) for x in ("exp", "exp2", "expm1", "cbrt", "sinh", "tanh")),
    *(Elementary(x, x, x, _ALL) for x in ("erf", "erfc")),
    *(Elementary(x, x, x, (0, inf)) for x in ("sqrt", "log")),
    *(Elementary(x, x, None, (0, inf)) for x in ("log2", "log10")),
    *(Elementary(x, x, x) for x in ("sin", "cos", "tan", "cosh")),
    *(Elementary(f"arc{x}", f"a{x}", f"a{x}", (-1, 1)) for x in ("sin", "cos", "tanh")),
    *(Elementary(f"arc{x}", f"a{x}", f"a{x}", _ALL) for x in ("tan", "sinh")),
    Elementary("arccosh", "acosh", "acosh", (1, inf)),
    Elementary("arctan2", "atan2", "atan2"),
    Elementary("hypot", "hypot", None),
    Elementary("log1p", "log1p", "log1p", (-1, inf)),
    Elementary("expit", None, "logistic", _ALL),
    Elementary("erfinv", None, "erf_inv", (-1, 1)),
    Elementary("rint", None, None, _ALL),
]

FROM_MATH = {x.in_math: x.name for x in _FUNCTIONS if x.in_math}
FROM_JAX = {x.in_jax: x.name for x in _FUNCTIONS if x.in_jax}
MONOTONE = {x.name: x.monotone_on for x in _FUNCTIONS if x.monotone_on}
