"""The standard error of a long-run mean, allowing for populations that are slow to mix."""

from typing import NamedTuple

import numpy as np

from evo.strategies.arrays import Array

_COVERED = 0.97725
"""The normal distribution's share below two standard errors."""
_UNMIXED = 2.0


class Estimate(NamedTuple):
    mean: Array  # (M,)
    stderr: Array  # (M,)
    has_mixed: bool
    """Whether the seeds have forgotten how they began, as far as their means can show."""


def estimate(means: Array, weights: Array, starts: Array) -> Estimate:
    """Returns the overall mean of each seed's `means` (B, S, M) in B stretches of time.

    `weights` (B,) are the stretches' lengths, and `starts` (S,) numbers the seeds' kinds of start.
    Seeds are independent, so the spread of their means allows for any correlation in time. To that
    is added what they may all share: the gap between the kinds of start, and from early to late.
    """
    from scipy.special import stdtrit  # slow to import

    def noise(samples: Array) -> Array:  # widened, so that two of it cover 95% even of few samples
        count = len(samples)
        if count < 2:
            return np.zeros(samples.shape[1:])
        return samples.std(axis=0, ddof=1) / count**0.5 * stdtrit(count - 1, _COVERED) / 2

    def beyond(gap: Array, chance: Array) -> Array:
        return np.sqrt((gap**2 - (2 * chance) ** 2).clip(0))

    by_seed, half = np.average(means, 0, weights), len(means) // 2
    mean, kinds = by_seed.mean(axis=0), np.unique(starts)
    if len(by_seed) < 4:  # too few to go by alone
        within = np.maximum(noise(means.mean(axis=1)), noise(by_seed) / 3)
    else:
        within = noise(by_seed)
    drift = apart = np.zeros_like(mean)
    if half:
        late_less_early = means[-half:].mean(axis=0) - means[:half].mean(axis=0)
        drift = beyond(late_less_early.mean(axis=0), 2 * within) / 2
    is_unmixed = drift > _UNMIXED * within
    if len(kinds) > 1:
        groups = np.array([by_seed[starts == kind].mean(axis=0) for kind in kinds])
        spare = len(starts) - len(kinds)
        if spare >= 3:
            squares = (by_seed - groups[np.searchsorted(kinds, starts)]) ** 2
            each = np.sqrt(squares.sum(axis=0) / spare * len(kinds) / len(starts))
        else:  # few seeds start alike, so the chance gap is judged from each one's own history
            each = noise(means).max(axis=0)
        apart = beyond(np.abs(groups - mean).max(axis=0), 1.5 * each)
        is_unmixed |= apart > 2 * _UNMIXED * each
    bias = np.maximum(drift, apart)
    return Estimate(mean, np.hypot(within, bias), not (is_unmixed & (bias > 1e-3)).any())
