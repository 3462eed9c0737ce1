"""Strategies for continuous actions that a user gives: their text, payoffs and certificates."""

import runpy

import jax
import numpy as np
import pytest

import evo
from evo import Between, Uniform, game
from evo.strategies import amounts
from evo.strategies.domain import Domain
from evo.strategies.text import amount_text

BID = Domain(("bid",), 0.0, 1.0, whole=False, amounts=(0.0, 1.0))


@pytest.mark.slow
def test_the_interval_holds_losses_worked_out_by_hand(examples):
    script = runpy.run_path(str(examples.parent / "scripts" / "amounts_check.py"))
    for file, rules, strategy, truth in script["CASES"]:
        low, high = evo.evaluate(examples / file, strategy, rules=rules).exploitability_interval
        assert low <= truth <= high < truth + 2e-3, (file, strategy)


@pytest.mark.slow
def test_a_tie_that_goes_by_seat_hides_no_gain():
    @game(seats=["first", "second"], symmetric=True)
    def bertrand(deal, ask):
        first, second = (ask(seat, "charge", Between(0, 1)) for seat in ("first", "second"))
        return (first, 0) if first <= second else (0, second)

    gains = [seat.best_reply.value - seat.value for seat in evo.evaluate(bertrand, "0.6").seats]
    assert gains == pytest.approx([0, 0.6], abs=1e-4)


@pytest.mark.parametrize(
    ("text", "means"),
    [
        ("0.3", [0.3, 0.3]),
        ("0.2..0.6", [0.4, 0.4]),
        ("2x/3", [0.2 * 2 / 3, 0.6]),
        ("value^2/2", [0.02, 0.405]),
        ("0 if x <= 0.5 else x", [0, 0.9]),
        ("curve:0@0,0.1@0.5,0.3@0.5,0.3..0.5@1", [0.04, 0.38]),
    ],
)
def test_text_is_read_and_written_back(text, means):
    curve, cards = amount_text.read(text, BID), np.array([[0.2, 0.9]])
    assert curve.at(cards)[0, :, 0] == pytest.approx(means, abs=1e-6)
    again = amount_text.read(amount_text.write(curve, BID), BID)
    assert amounts.to_quantiles(again.at(cards)) == pytest.approx(
        amounts.to_quantiles(curve.at(cards)), abs=1e-5
    )


def test_a_round_robin_takes_text_and_functions(auction):
    table = evo.round_robin(auction, lambda v: v / 2, "x", "0 if x <= 1 else 1", games=2**16)
    truth = [[1 / 6, 1 / 12, 1 / 4], [0, 0, 0], [0, 0, 1 / 4]]
    assert (np.abs(table.payoffs - truth) <= 5 * table.stderr + 1e-6).all()


@pytest.mark.slow
def test_what_each_bid_is_worth_on_one_card(auction):
    found = evo.evaluate(auction, "0.4x", card=0.8)
    assert abs(found.actions["bid 0.2"] - 0.6 / 2) < 5 * found.actions_stderr["bid 0.2"] < 0.05


@pytest.mark.slow
def test_the_payoff_function_has_the_gradient_of_a_winning_bid(auction):
    line = evo.Family(init=lambda key: 0.5, apply=lambda slope, value: slope * value)
    payoff = evo.payoff_function(auction, family=line, games=2**16)
    # A slope k below the other's 1/2 earns 2k(1 − k)/3.
    value, slope = jax.value_and_grad(lambda mine: payoff(mine, 0.5)[0])(0.3)
    assert value == pytest.approx(0.14, abs=1e-3)
    assert slope == pytest.approx(0.8 / 3, abs=1e-2)
    plain = evo.payoff_function(auction, games=2**14)
    assert plain(np.array([0, 0.5]), 0.0)[0] == pytest.approx(1 / 4, abs=1e-3)


@pytest.mark.parametrize(
    ("ends", "problem"),
    [((1, 1), "is empty"), ((1, 0), "is empty"), ((0, np.inf), "endless"), ((0, "1"), "no range")],
)
def test_a_bad_range_is_refused(ends, problem):
    @game(seats=["only"])
    def bad(deal, ask):
        return ask("only", "choose", Between(*ends))

    with pytest.raises(evo.InputError, match=problem):
        evo.run(bad)


def test_too_many_amounts_are_refused():
    @game(seats=["only"], deal=[Uniform()])
    def many(deal, ask):
        return sum(ask("only", f"part {n}", Between(0, 1)) for n in range(1000))

    with pytest.raises(evo.InputError, match="over 10 continuous actions"):
        evo.run(many)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("evaluate {} 2x", "keep the bid between 0 and 1"),
        ("evaluate {} 0.6..0.2", "runs backwards"),
        ("evaluate {} threshold:0.5", "is a number"),
        ("evaluate {} print(x)", "no formula"),
        ("run {} --method regret", "needs a list of actions"),
        ("run {} --family table", "use curve, neural or your own"),
        ("export {} --to tree.efg", "continuous action"),
    ],
)
def test_what_does_not_fit_an_amount_gets_one_line(cli, auction, line, problem):
    assert problem in cli(line.format(auction)).refusal
