"""Elo, Nash averaging and α-Rank."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from open_spiel.python.egt import alpharank
from scipy.optimize import minimize
from scipy.special import xlogy

from evo.ratings.alpha_rank import alpha_rank, alpha_rank_by_seat
from evo.ratings.elo import elo, elo_by_seat
from evo.ratings.nash_average import nash_average, nash_average_by_seat

CYCLE = np.array([[0.5, 0.0, 1.0], [1.0, 0.5, 0.0], [0.0, 1.0, 0.5]])


def draw_or_stand(entrants=101):
    y = np.linspace(0, 1, entrants)
    x = y[:, None]
    return 0.5 + 0.5 * (x - y) * (1 - np.maximum(x, y) - x * y)


def random_chances(entrants, seed=0):
    table = np.random.default_rng(seed).random((entrants, entrants))
    return (table + 1 - table.T) / 2


def predicted(rows, columns):
    return 1 / (1 + 10 ** ((columns - rows[:, None]) / 400))


def test_only_the_game_theoretic_ratings_crown_the_golden_threshold():
    table = draw_or_stand()
    assert elo(table).argmax() == 54
    for weights in (nash_average(table), alpha_rank(table), *alpha_rank_by_seat(table)):
        assert_allclose(weights, np.eye(101)[62], atol=1e-12)
    assert alpha_rank(table, alpha=1e4).argmax() == 62


def test_elo_recovers_the_ratings_behind_a_table():
    ratings = np.array([1100.0, 1450.0, 1500.0, 1700.0, 1750.0])
    assert_allclose(elo(predicted(ratings, ratings)), ratings, atol=1e-8)
    rows, columns = elo_by_seat(predicted(ratings[:2], ratings[2:]))
    assert_allclose(np.concatenate([rows, columns]), ratings, atol=1e-8)


def test_elo_predicts_everyones_total_when_the_model_does_not_fit():
    table = np.random.default_rng(0).random((7, 12))
    error = predicted(*elo_by_seat(table)) - table
    assert_allclose(np.concatenate([error.sum(axis=0), error.sum(axis=1)]), 0, atol=1e-10)


def test_elo_is_finite_and_ordered_when_the_better_always_wins():
    ratings = elo(np.tri(60) - np.eye(60) / 2)
    assert (np.diff(ratings) > 0).all()
    assert ratings.mean() == pytest.approx(1500)


@pytest.mark.parametrize("rate", [nash_average, alpha_rank])
def test_simple_fields(rate):
    assert_allclose(rate([[0.5]]), [1])
    assert_allclose(rate(CYCLE), 1 / 3)
    assert_allclose(rate(np.zeros((4, 4))), 1 / 4)
    dominant = np.pad(CYCLE, (0, 1), constant_values=0.5)
    dominant[3, :3], dominant[:3, 3] = 0.51, 0.49
    assert rate(dominant).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("table", [CYCLE, random_chances(9), np.pad(CYCLE - 0.5, (0, 1))])
def test_copies_share_a_nash_weight_and_leave_the_others_alone(table):
    weights = nash_average(table)
    leader = weights.argmax()
    field = [*range(len(table)), leader, leader]
    rounding = 1e-16 * np.random.default_rng(0).normal(size=(len(field), len(field)))
    weights[leader] /= 3
    assert_allclose(nash_average(table[field][:, field] + rounding), weights[field], atol=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_nash_weights_are_the_optimal_strategy_of_greatest_entropy(seed):
    random = np.random.default_rng(seed)
    table = np.unique(random.integers(0, 3, (9, 3)), axis=0).astype(float)
    rows, columns = nash_average_by_seat(table)
    value = (table @ columns).max()
    assert (rows @ table).min() == pytest.approx(value, abs=1e-9)
    rival = minimize(
        lambda x: xlogy(x, x).sum(),
        np.full(len(table), 1 / len(table)),
        bounds=[(0, 1)] * len(table),
        constraints=[
            {"type": "eq", "fun": lambda x: x.sum() - 1},
            {"type": "ineq", "fun": lambda x: x @ table - value + 1e-9},
        ],
        tol=1e-12,
    )
    assert_allclose(rows, rival.x, atol=1e-4)


@pytest.mark.parametrize("alpha", [0.1, 3.0, 10.0])
def test_alpha_rank_agrees_with_open_spiel(alpha):
    table = random_chances(8)
    assert_allclose(
        alpha_rank(table, alpha=alpha), alpharank.compute([table], alpha=alpha)[2], atol=1e-10
    )
    table = table[:3, 3:]
    cells = alpharank.compute([table, -table], alpha=alpha)[2].reshape(table.shape)
    rows, columns = alpha_rank_by_seat(table, alpha=alpha)
    assert_allclose(rows, cells.sum(axis=1), atol=1e-10)
    assert_allclose(columns, cells.sum(axis=0), atol=1e-10)


def test_alpha_rank_by_default_is_the_limit_of_large_alpha_with_ties_and_copies():
    field = [0, 0, 1, 2, 3, 4, 5, 6]
    table = random_chances(7).round(1)[field][:, field]
    weights = alpha_rank(table)
    assert weights[0] == pytest.approx(weights[1])
    assert_allclose(alpha_rank(table, alpha=1e4), weights, atol=1e-12)
    assert_allclose(alpha_rank_by_seat(table, alpha=1e4), alpha_rank_by_seat(table), atol=1e-12)
