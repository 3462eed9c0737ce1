"""A best reply finds a window of amounts that is far narrower than any grid."""

import pytest

import evo
from evo import Between, Uniform, game


def holds(found, gain, slack):
    """Whether the interval is that of one seat's `gain`, when the others can gain nothing."""
    low, high = found.exploitability_interval
    return gain - slack < len(found.seats) * low <= gain <= len(found.seats) * high < gain + slack


def ultimatum(shown):
    @game(seats=["proposer", "responder"])
    def rules(deal, ask):
        offer = ask("proposer", "offer", Between(0, 10))
        accepts = ask("responder", "reply", ["accept", "reject"], sees=shown(offer)) == "accept"
        return (10 - offer, offer) if accepts else (0, 0)

    return rules


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shown", "accepted", "lowest"),
    [
        (lambda offer: offer, "1.2345..1.2346,5.999..10", 1.2345),
        (lambda offer: 10 - offer, "0..4.001,7.7..7.700001", 2.299999),
        (lambda offer: offer**2, "2..2.0001,35.9..100", 2**0.5),
    ],
)
def test_the_boundaries_of_a_later_seats_strategy_are_tried(shown, accepted, lowest):
    assert holds(evo.evaluate(ultimatum(shown), "6", f"intervals:{accepted}"), 6 - lowest, 0.01)


@pytest.mark.slow
def test_the_boundaries_of_a_later_seats_amounts_are_tried():
    @game(seats=["worker", "firm"])
    def bonus(deal, ask):
        effort = ask("worker", "work", Between(0, 1))
        return ask("firm", "pay", Between(0, 1), sees=effort) - effort, 0

    pay = "curve:0@0,0@0.3141,0.9@0.3141,0.9@0.3142,0@0.3142,0@1"
    assert holds(evo.evaluate(bonus, "0", pay), 0.9 - 0.3141, 0.01)


@pytest.mark.slow
def test_a_window_that_moves_with_the_card_is_tried():
    @game(seats=["seller", "buyer"], deal=[Uniform()])
    def markup(deal, ask):
        price = deal[0] + ask("seller", "add", Between(0, 2), sees=deal[0])
        buys = ask("buyer", "reply", ["buy", "leave"], sees=price) == "buy"
        return (price - deal[0], 0) if buys else (0, 0)

    assert holds(evo.evaluate(markup, "0", "intervals:1.7..1.70001"), 1.70001 - 0.5, 0.02)


@pytest.mark.slow
def test_a_window_in_the_rules_is_tried():
    @game(seats=["only"])
    def target(deal, ask):
        aim = ask("only", "aim", Between(0, 1))
        return 5 if abs(aim**3 - 0.2) < 1e-7 else aim

    assert holds(evo.evaluate(target, "1"), 4, 0.01)
