"""Exact solutions of payoff tables."""

from fractions import Fraction

import numpy as np
import pytest

from evo.analytic import table

DEGENERATE = [[0, -1, 1, 1], [1, 0, -1, -1], [-1, 1, 0, -1], [-1, 1, 1, 0]]


def test_known_tables():
    third = Fraction(1, 3)
    assert table.solve(DEGENERATE) == (0, (third, third, 0, third), (third, third, 0, third), True)
    assert table.solve([[113, 65, 112], [141, 93, -56], [120, 73, -76]]).value == Fraction(502, 7)


def test_floats_that_stand_for_fractions_are_solved_exactly():
    value, rows, columns, unique = table.solve(np.array([[2828, 2838], [2834, 2828]]) / 5525)
    assert value == Fraction(11327, 22100)
    assert (rows[0], columns[0], unique) == (Fraction(3, 8), Fraction(5, 8), True)


@pytest.mark.parametrize("seed", range(30))
def test_no_reply_gains_in_tables_full_of_ties(seed):
    random = np.random.default_rng(seed)
    payoffs = random.integers(-1, 2, random.integers(1, 9, size=2)).astype(object)
    value, rows, columns, _ = table.solve(payoffs)
    assert sum(rows) == sum(columns) == 1
    assert min(rows + columns) >= 0
    assert min(np.array(rows) @ payoffs) == max(payoffs @ np.array(columns)) == value


@pytest.mark.parametrize("scale", [1, np.pi])
@pytest.mark.parametrize(
    ("payoffs", "unique"),
    [
        ([[7]], True),
        ([[0, 0, 0], [0, 0, 0]], False),
        ([[1, -1], [-1, 1]], True),
        ([[1, -1], [-1, 1], [0, 0]], False),
        ([[1, -1, 1], [-1, 1, -1]], False),
        ([[1, 1], [0, 2]], False),
        ([[1, 2], [1, 0]], False),
        ([[0, 1], [-1, 0]], True),
        (DEGENERATE, True),
    ],
)
def test_uniqueness(payoffs, unique, scale):
    assert table.solve(scale * np.array(payoffs)).unique is unique


@pytest.mark.parametrize("payoffs", [np.pi * np.eye(3), 1e-9 * np.eye(3), np.eye(40)])
def test_awkward_or_large_tables_are_solved_in_floats(payoffs):
    value, rows, _, unique = table.solve(payoffs)
    assert isinstance(value, float)
    assert value == pytest.approx(payoffs[0, 0] / len(payoffs), rel=1e-14, abs=0)
    assert rows == pytest.approx([1 / len(payoffs)] * len(payoffs), abs=1e-14)
    assert unique
