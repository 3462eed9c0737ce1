"""Games with continuous actions, solved with default options and held to answers worked by hand."""

import numpy as np
import pytest

import evo
from evo import Between, Normal, game


def gap(seat, known):
    (curve,) = seat.curves
    return np.sqrt(np.mean((curve["action"] - known(np.array(curve["sees"]))) ** 2))


def test_first_price_bidders_bid_half_their_value(solved_auction):
    seat = solved_auction.seats[0]
    assert (solved_auction.status, solved_auction.agrees) == ("converged", True)
    assert len(seat.curves[0]["sees"]) == 101
    assert gap(seat, lambda value: value / 2) < 1e-3
    assert solved_auction.analytic.error == pytest.approx(gap(seat, lambda v: v / 2), abs=1e-4)
    assert seat.words == ("Bidder1 bids about 0.500 × value.",)
    known = solved_auction.analytic.seats[0]
    assert abs(known.value - 1 / 6) < 5 * known.value_stderr < 1e-3


def test_the_answer_can_be_pasted_back(auction, solved_auction):
    seat = solved_auction.seats[0]
    for given in (seat.strategy, solved_auction.run_dir):
        again = evo.evaluate(auction, given)
        assert again.seats[0].curves[0]["action"] == pytest.approx(seat.curves[0]["action"])
        assert again.exploitability_interval[1] < 1e-3


def test_the_report_draws_the_bid_beside_the_known_one(solved_auction):
    page = evo.write_report(solved_auction.run_dir).read_text()
    assert "“bid”, by value." in page
    assert "in root mean square" in page
    assert "threshold rule" not in page


@pytest.mark.slow
def test_a_known_prize_is_bid_for_at_random(examples):
    run = evo.run(examples / "all_pay.py", rules={"private": False})
    assert run.seats[0].curves[0]["quantiles"] == pytest.approx(np.linspace(0, 1, 101), abs=5e-3)
    assert "evenly at random between 0 and" in run.seats[0].words[0]


@pytest.mark.slow
def test_three_firms_each_make_a_quarter(examples):
    run = evo.run(examples / "cournot.py", rules={"firms": 3})
    assert run.status == "converged"
    assert run.seats[0].curves[0]["quantiles"] == pytest.approx([1 / 4] * 101, abs=1e-4)


@pytest.mark.slow
def test_a_follower_answers_amounts_that_the_leader_never_takes():
    @game(seats=["leader", "follower"])
    def stackelberg(deal, ask):
        lead = ask("leader", "produce", Between(0, 1))
        follow = ask("follower", "produce", Between(0, 1), sees=lead)
        return lead * (1 - lead - follow), follow * (1 - lead - follow)

    leader, follower = evo.run(stackelberg).seats
    assert leader.curves[0]["quantiles"][50] == pytest.approx(1 / 2, abs=2e-3)
    assert gap(follower, lambda lead: (1 - lead) / 2) < 2e-3
    assert follower.words == ("Follower produces about 0.500 − 0.500 × lead.",)


@pytest.mark.slow
def test_an_ordinary_decision_may_see_an_amount():
    @game(seats=["proposer", "responder"])
    def ultimatum(deal, ask):
        offer = ask("proposer", "offer", Between(0, 1))
        taken = ask("responder", "answer", ["reject", "accept"], sees=offer) == "accept"
        return (1 - offer, offer) if taken else (0, 0.3)

    run = evo.run(ultimatum)
    assert run.status == "converged"
    assert run.seats[0].value == pytest.approx(0.7, abs=2e-3)
    assert run.seats[1].words[0].startswith("Responder rejects below 0.3")


@pytest.mark.slow
def test_correlated_signals_and_a_range_that_is_far_too_wide():
    @game(seats=["one", "two"], deal=[Normal(0, 1)] * 3, symmetric=True)
    def beauty(deal, ask):
        truth, *errors = deal
        one = ask("one", "guess", Between(-50, 50), sees=truth + errors[0])
        two = ask("two", "guess", Between(-50, 50), sees=truth + errors[1])
        return [-((own - truth) ** 2) / 2 - (one - two) ** 2 / 2 for own in (one, two)]

    # A guess kx is best if 2k = 1/2 + k/2.
    run = evo.run(beauty)
    curve = run.seats[0].curves[0]
    assert np.interp([-2, 1], *curve.values()) == pytest.approx([-2 / 3, 1 / 3], abs=5e-3)
    assert run.payoff_scale < 5


@pytest.mark.slow
@pytest.mark.parametrize(("method", "steps"), [("gradient", 300), ("evolution", 60)])
def test_a_family_of_ones_own_is_learned(auction, method, steps):
    line = evo.Family(init=lambda key: {"slope": 0.9}, apply=lambda p, value: p["slope"] * value)
    run = evo.run(auction, family=line, method=method, steps=steps)
    assert run.seats[0].params["slope"] == pytest.approx(1 / 2, abs=0.03)
