"""A fixed temperature where there is no card to misread."""

import numpy as np
import pytest
from scipy.special import softmax

import evo
from evo import Die, game

SKEWED = np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0.0]])
DILEMMA = np.array([[3, 0], [5, 1.0]])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ours", "theirs", "options"),
    [
        (SKEWED, -SKEWED, {"temperature": 0.1}),
        (SKEWED, -SKEWED, {"temperature": 0.002, "method": "gradient"}),
        (DILEMMA, 100 * DILEMMA.T + 7, {"temperature": 0.2}),
        (DILEMMA, DILEMMA.T, {"temperature": 1, "rules": {"symmetric": True}}),
    ],
)
def test_a_table_ends_biased_at_its_logit_equilibrium(ours, theirs, options):
    run = evo.run((ours, theirs), **options)
    x, y = (np.array(seat.probabilities) for seat in run.seats)
    assert run.status == "biased"
    assert x == pytest.approx(softmax(ours @ y / np.ptp(ours) / options["temperature"]), abs=1e-6)
    assert y == pytest.approx(
        softmax(x @ theirs / np.ptp(theirs) / options["temperature"]), abs=1e-6
    )


@pytest.mark.slow
def test_a_seat_with_cards_gives_the_logit_response_where_it_sees_none():
    @game(seats=["a"], deal=[Die(6)])
    def gamble(deal, ask):
        if ask("a", "first", ["stop", "play"]) == "stop":
            return (0.25,)
        ask("a", "second", ["left", "middle", "right"], sees=deal[0])
        return (1 if deal[0] > 3 else 0,)

    run = evo.run(gamble, method="gradient", temperature=0.25)
    stop = softmax([1, 2])[0]
    assert run.seats[0].value == pytest.approx(0.25 * stop + 0.5 * (1 - stop), abs=1e-6)
