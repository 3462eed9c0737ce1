"""The chance that one mutant takes over a well-mixed population: exactly, and by simulation.

A *contest* (2, n) has the payoffs of a resident and of a mutant, when 0, 1, …, n − 1 of their
co-players are mutants. For a symmetric game of two, that is the row player's 2 × 2 table.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from evo.strategies.arrays import Array, namespace

MOST_WEIGHTS = 2**25
"""The most individuals, times the seats that they fill in a game."""
_MOST_EVENTS = 4 * 10**8
_EVENTS_PER_ROUND = 2000
"""The fixed cost of one round of the simulation, counted in birth–death events."""


def advantage_weights(individuals: int, seats: int, *, self_play: bool = False) -> Array:
    """Returns W (N, 2, n), such that Σ W[j] · contest is a mutant's mean payoff less a resident's,
    when j of the N individuals are mutants. Row 0 is all zeros."""
    mutants, drawn = np.arange(1, individuals)[:, None], np.arange(seats - 1) * (not self_play)
    orders = [math.log(math.comb(seats - 1, k)) for k in range(seats)]

    def log_ways(pool: Array) -> Array:  # to draw 0, 1, … co-players from it, in order
        with np.errstate(divide="ignore"):
            logs = np.log(np.maximum(pool - drawn, 0))
        return np.pad(logs.cumsum(axis=1), [(0, 0), (1, 0)])

    weights = np.zeros((individuals, 2, seats))
    for is_mutant in (0, 1):
        theirs = mutants - (is_mutant and not self_play)
        rest = individuals - (not self_play) - theirs
        logs = orders + log_ways(theirs) + log_ways(rest)[:, ::-1]
        chances = np.exp(logs - logs.max(axis=1, keepdims=True))
        weights[1:, is_mutant] = (2 * is_mutant - 1) * chances / chances.sum(axis=1, keepdims=True)
    return weights


def log_fixation(contests: Array, summed_weights: Array) -> Array:
    """Returns the logarithm (...) of the fixation probability ρ in each of the `contests`.

    `summed_weights` is β times the running sum of `advantage_weights`. Under the Fermi rule an
    individual copies another with probability 1 / (1 + exp(−β × the other's advantage)). With Δ(j)
    for the advantage of j mutants, 1/ρ = Σ exp(−β(Δ(1) + … + Δ(k))) over k = 0, …, N − 1 (Traulsen,
    Nowak and Pacheco, 2006).
    """
    xp = namespace(contests, summed_weights)
    flat = contests.reshape(*contests.shape[:-2], -1)
    exponents = (flat[..., :1] - flat) @ summed_weights.reshape(len(summed_weights), -1).T
    largest = exponents.max(axis=-1)
    return -(largest + xp.log(xp.exp(exponents - largest[..., None]).sum(axis=-1)))


def fixation_probability(contest: ArrayLike, individuals: int, intensity: float) -> float:
    """Returns the chance that one mutant's strategy spreads to everyone; see `log_fixation`."""
    payoffs = np.asarray(contest, float)
    weights = advantage_weights(individuals, payoffs.shape[1])
    return float(np.exp(log_fixation(payoffs, intensity * weights.cumsum(axis=0))))


def log_fixation_with_lead(lead: Array, individuals: int) -> Array:
    """Returns `log_fixation` for a mutant whose advantage, times β, is always `lead`.

    The sum is then geometric, and ρ = (1 − exp(−lead)) / (1 − exp(−N × lead)).
    """
    exponent = -np.maximum(np.abs(lead), 1e-300)  # negative, so that nothing overflows
    ratio = np.expm1(exponent) / np.expm1(individuals * exponent)
    return np.log(ratio) + (individuals - 1) * np.minimum(lead, 0)


def is_stable(contest: Array, stderr: Array, size: float) -> bool | None:
    """Whether the resident is evolutionarily stable against the mutant (Maynard Smith and Price,
    1973): it does better among the fewest mutant co-players at which the two differ.

    None if the `stderr` of the `contest` leaves that open. `size` is the payoff scale.
    """
    for lead, noise in zip(contest[0] - contest[1], 3 * stderr.sum(axis=0), strict=True):
        if abs(lead) > noise + 1e-12 * size:
            return bool(lead > 0)
        if noise > 1e-6 * size:
            return None
    return False


def simulate_fixation(
    contest: Array, individuals: int, intensity: float, trials: int, rng: np.random.Generator
) -> int | None:
    """Returns how many of `trials` mutants take over, or None if that would take too long.

    Only a resident paired with a mutant changes anything, and either is equally likely to be the
    one that reconsiders.
    """
    weights = advantage_weights(individuals, contest.shape[1])
    advantages = (weights * (contest - contest[0, 0])).sum(axis=(1, 2))
    gains = (1 + np.tanh(intensity * advantages / 2)) / 2
    counts, fixed, events = np.ones(trials, int), 0, 0
    while len(counts):
        events += len(counts) + _EVENTS_PER_ROUND
        if events > max(_MOST_EVENTS, 4 * trials * min(individuals, 50_000)):
            return None
        counts += 2 * (rng.random(len(counts)) < gains[counts]) - 1
        fixed += int((counts == individuals).sum())
        counts = counts[(counts > 0) & (counts < individuals)]
    return fixed
