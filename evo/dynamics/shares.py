"""Read the shares with which populations start."""

from collections.abc import Sequence

import numpy as np

from evo.strategies.arrays import Array
from evo.strategies.errors import InputError, quoted
from evo.strategies.text.numbers import number


def read_shares(
    text: str | None, legal: Sequence[Array], rng: np.random.Generator
) -> list[Array | None]:
    """Returns each population's shares, or None where the `text` says nothing.

    The text is "equal", "random" or a weight for each strategy, once or for each population with
    ';' between them. `legal` has a mask (..., K) of each population's strategies.
    """
    parts = (text or "").split(";")
    if len(parts) not in (1, len(legal)):
        raise InputError(f"shares has {len(parts)} parts: give one for each of {len(legal)} seats")

    def shares(mask: Array, part: str) -> Array | None:
        if not part:
            return None
        if part in ("equal", "random"):
            given = rng.exponential(size=mask.shape) if part == "random" else np.ones(mask.shape)
        else:
            given = _weights(part, mask)
        return mask * given / (mask * given).sum(axis=-1, keepdims=True)

    return [shares(x, parts[role % len(parts)].strip().lower()) for role, x in enumerate(legal)]


def _weights(text: str, legal: Array) -> Array:
    try:
        given = np.array([number(share) for share in text.split(",")])
    except InputError:
        given = np.zeros(0)
    if len(given) != legal.shape[-1] or given.min() < 0 or not (legal * given).sum(-1).all():
        raise InputError(
            f"shares is {quoted(text)}: use equal, random, or a weight of 0 or more for each of "
            f"the {legal.shape[-1]} strategies"
        )
    return given
