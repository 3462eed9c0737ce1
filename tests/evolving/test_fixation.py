"""Fixation probabilities, against the birth-death chain solved as a linear system."""

import numpy as np
import pytest

from evo.dynamics.fixation import advantage_weights, fixation_probability, log_fixation

TABLE = np.array([[3.0, -1.0], [1.0, 2.0]])


def absorption(table, individuals, intensity):
    equations = np.eye(individuals + 1)
    for mutants in range(1, individuals):
        kinds = [0] * (individuals - mutants) + [1] * mutants
        resident, mutant = table[0, kinds[1:]].mean(), table[1, kinds[:-1]].mean()
        up = 1 / (1 + np.exp(intensity * (resident - mutant)))
        equations[mutants, [mutants - 1, mutants + 1]] = up - 1, -up
    return np.linalg.solve(equations, np.eye(individuals + 1)[-1])[1]


@pytest.mark.parametrize("table", [TABLE, TABLE.T, -TABLE])
@pytest.mark.parametrize(("individuals", "intensity"), [(2, 1.0), (7, 0.8), (40, 0.1)])
def test_agrees_with_the_markov_chain(table, individuals, intensity):
    expected = absorption(table, individuals, intensity)
    assert fixation_probability(table, individuals, intensity) == pytest.approx(expected, rel=1e-10)


def test_without_selection_everyone_has_the_same_chance():
    assert fixation_probability(TABLE, 100, 0.0) == pytest.approx(1 / 100, abs=1e-16)


def test_fierce_selection_stays_finite():
    worse = np.array([[0.0, 0.0], [-1.0, -1.0]])
    summed = 1e6 * advantage_weights(100, 2).cumsum(axis=0)
    assert log_fixation(worse, summed) == pytest.approx(-99e6, rel=1e-14)
    assert fixation_probability(worse, 100, 1e6) == 0
    assert fixation_probability(-worse, 100, 1e6) == 1
