"""The chance that one mutant takes over."""

import math

import pytest

import evo


@pytest.fixture
def table(tmp_path):
    """A symmetric game with a negative payoff."""
    (tmp_path / "table.csv").write_text(",hawk,dove\nhawk,3,-1\ndove,1,2\n")
    return tmp_path / "table.csv"


def invade(game, resident, mutant, **options):
    found = evo.invade(game, resident, mutant, trials=20_000, **options)
    assert abs(found.simulated - found.exact) < 4 * found.stderr
    return found.exact


def test_without_selection_a_mutant_is_one_among_all():
    assert invade("draw-or-stand", 0.1, "golden", intensity=0, individuals=20) == pytest.approx(
        0.05
    )


def test_a_constant_lead_gives_the_gamblers_ruin():
    # Higher-lower is played alone: threshold ½ wins 3/4 and threshold 0 wins 1/2.
    found = invade("higher-lower", 0, 0.5, intensity=2, individuals=10)
    assert found == pytest.approx((1 - math.exp(-0.5)) / (1 - math.exp(-5)))


def test_three_individuals_by_hand(table):
    # One dove earns 1 against the hawks' 1. Two earn 3/2 against the last hawk's −1.
    found = invade(table, "hawk", "dove", rules={"symmetric": True}, individuals=3)
    assert found == pytest.approx(1 / (1 + 1 + math.exp(-2.5)))


def test_the_golden_threshold_invades_and_resists():
    options = {"intensity": 100, "individuals": 20}
    invading = invade("draw-or-stand", 0.5, "golden", **options)
    assert invading > 1 / 20 > invade("draw-or-stand", "golden", 0.5, **options)
    sampled = evo.invade("draw-or-stand", 0.5, "golden", payoffs="sampled", games=10**6, **options)
    assert abs(sampled.exact - invading) < 4 * sampled.exact_stderr < invading / 5


def test_one_population_cannot_play_unlike_seats(table):
    with pytest.raises(evo.InputError, match="symmetric=true"):
        evo.invade(table, "hawk", "dove")
