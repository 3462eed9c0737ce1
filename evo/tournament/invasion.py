"""Simulate one mutant's fate in a finite population, under the Fermi rule."""

import numpy as np

from strategies.arrays import Array

_MOST_EVENTS = 4 * 10**8
_EVENTS_PER_ROUND = 2000
"""What a round costs however few trials are left, counted in events."""


def simulate_fixation(
    table: Array, individuals: int, intensity: float, trials: int, rng: np.random.Generator
) -> int | None:
    """How many of `trials` mutants take over, or None if the two types coexist for too long.

    `table` (2, 2) has the row's payoffs, resident first. Only meetings of unlike individuals
    change anything, and either is equally likely to be the one that reconsiders.
    """
    mutants = np.arange(individuals + 1)
    residents = individuals - mutants
    resident = (table[0, 0] * (residents - 1) + table[0, 1] * mutants) / (individuals - 1)
    mutant = (table[1, 0] * residents + table[1, 1] * (mutants - 1)) / (individuals - 1)
    gains = (1 + np.tanh(intensity * (mutant - resident) / 2)) / 2
    counts, fixed, events = np.ones(trials, int), 0, 0
    while len(counts):
        events += len(counts) + _EVENTS_PER_ROUND
        if events > max(_MOST_EVENTS, 4 * trials * individuals):
            return None
        counts += 2 * (rng.random(len(counts)) < gains[counts]) - 1
        fixed += int((counts == individuals).sum())
        counts = counts[(counts > 0) & (counts < individuals)]
    return fixed
