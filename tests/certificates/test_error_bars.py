"""A threshold's error bar covers the bias of bins and smoothing, as well as their noise."""

import error_bars_check
import numpy as np
import pytest

from evo.engines.monte_carlo.threshold_errors import threshold_errors
from evo.inputs.loading import load
from evo.strategies.text.parse import parse


@pytest.mark.slow
@pytest.mark.parametrize(("cards", "bias"), [("exponential", -0.008), ("normal", 0.02)])
def test_the_distance_to_indifference_measures_a_bias(cards, bias):
    source, truth = error_bars_check.CARDS[cards]
    game = load(error_bars_check.draw_or_stand(source)).game
    strategy = parse(f"threshold:{truth + bias}", game.seats[0].layout)
    ((error,),) = threshold_errors(game, (strategy,), seed=0)
    assert 0.9 * abs(bias) < error < 1.3 * abs(bias)


@pytest.mark.slow
@pytest.mark.parametrize("cards", error_bars_check.CARDS)
def test_a_run_finds_the_threshold_within_its_error_bar(cards):
    misses, bars = error_bars_check.errors(cards, seeds=1)
    assert np.abs(misses) < 2 * bars < 4e-3
