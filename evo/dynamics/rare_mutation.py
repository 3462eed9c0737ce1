"""The limit of rare mutations (Fudenberg and Imhof, 2006), in which every population is uniform.

A mutant of a random strategy takes over or dies out before the next one appears. So the process is
a Markov chain among uniform populations, whose rates are fixation probabilities.
"""

import math
from typing import NamedTuple

import numpy as np

from evo.dynamics import fixation
from evo.dynamics.meta_game import MetaGame, contests
from evo.strategies.arrays import Array

MOST_STATES = 2**10
_TERMS_AT_ONCE = 2**22


class Limit(NamedTuple):
    weights: Array
    """The long-run share of time in each state, with an axis for each population."""
    fixation: list[Array]
    """For each population, (resident, mutant): the chance of fixation, or 0 on the diagonal. With
    several populations it is the mean over the time that the resident is there."""

    def abundance(self, role: int) -> Array:
        return np.moveaxis(self.weights, role, 0).reshape(self.weights.shape[role], -1).sum(axis=1)


def limit(game: MetaGame, individuals: int, intensity: float) -> Limit:
    """Returns the chain's stationary distribution, and its fixation probabilities."""
    sizes, count = game.sizes, math.prod(game.sizes)
    numbers, rates = np.arange(count).reshape(sizes), np.full((count, count), -np.inf)
    logs = [_log_fixation(game, role, individuals, intensity) for role in range(len(sizes))]
    for role, own in enumerate(logs):
        states = np.moveaxis(numbers, role, -1)
        rates[states[..., :, None], states[..., None, :]] = own - math.log(sizes[role])
    log_weights = log_stationary(rates).reshape(sizes)

    def mean_fixation(role: int) -> Array:
        size = sizes[role]
        when = np.moveaxis(log_weights, role, -1).reshape(-1, size, 1)
        when = np.exp(when - np.logaddexp.reduce(when, axis=0))
        return (when * np.exp(logs[role].reshape(-1, size, size))).sum(axis=0) * (1 - np.eye(size))

    return Limit(np.exp(log_weights), [mean_fixation(role) for role in range(len(sizes))])


def log_stationary(log_rates: Array) -> Array:
    """Returns the logarithm (n,) of an irreducible chain's stationary distribution.

    It takes states out one by one (Grassmann, Taksar and Heyman, 1985). It works in logarithms,
    since under strong selection the `log_rates` (n, n) that decide the answer underflow.
    """
    rates = log_rates.copy()
    for last in range(len(rates) - 1, 0, -1):
        rates[:last, last] -= np.logaddexp.reduce(rates[last, :last])
        through = rates[:last, last, None] + rates[last, :last]
        np.logaddexp(rates[:last, :last], through, out=rates[:last, :last])
    logs = np.zeros(len(rates))
    for state in range(1, len(rates)):
        logs[state] = np.logaddexp.reduce(logs[:state] + rates[:state, state])
    logs -= logs.max()
    return logs - np.logaddexp.reduce(logs)


def _log_fixation(game: MetaGame, role: int, individuals: int, intensity: float) -> Array:
    """Returns (..., resident, mutant), with a leading axis for each of the other populations."""
    if game.group == 1:
        table = game.tables[role]
        leads = intensity * (table[..., None, :] - table[..., :, None])
        return fixation.log_fixation_with_lead(leads, individuals)
    found = contests(game)
    both = np.stack([found, found.swapaxes(0, 1)[..., ::-1]], axis=-2).reshape(-1, 2, game.group)
    weights = fixation.advantage_weights(individuals, game.group, self_play=game.self_play)
    summed = intensity * weights.cumsum(axis=0)
    parts = np.array_split(both, min(len(both), len(both) * individuals // _TERMS_AT_ONCE + 1))
    return np.concatenate([fixation.log_fixation(x, summed) for x in parts]).reshape(
        found.shape[:2]
    )
