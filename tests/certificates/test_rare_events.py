"""One table of rare fines and prizes, on every kind of game that is estimated.

A seat earns 1 if it stays out. If it stakes all, it gains `lead` more on every deal and `size` more
on the rare ones. Each kind adds a noise with mean 0, which is what makes it an estimated game.
"""

import itertools
from functools import cache
from typing import NamedTuple

import jax.numpy as jnp
import pytest
from scipy.special import ndtr

import evo
from evo import Between, Deck, Die, Exponential, Normal, Uniform, game


class Event(NamedTuple):
    sources: tuple
    happens: object
    chance: float


EVENTS = {
    "normal tail": Event((Normal(1, 2),), lambda z: z < -9.4, ndtr(-5.2)),
    "exponential tail": Event((Exponential(2),), lambda t: t > 9, 2.718281828459045**-18),
    "window": Event((Uniform(),), lambda u: (u > 0.71) & (u < 0.71 + 2e-8), 2e-8),
    "corner": Event((Uniform(),) * 2, lambda u, v: (u < 1e-3) & (v > 1 - 1e-4), 1e-7),
    "loaded die": Event((Die(3, weights=[1, 4e-8, 1]),), lambda d: d == 2, 4e-8 / (2 + 4e-8)),
    "three dice": Event((Die(200),) * 3, lambda a, b, c: (a == 7) & (b == 200) & (c == 1), 200**-3),
    "deck": Event((Deck(200, draws=3),), lambda a, b, c: a + b + c == 6, 6 / (200 * 199 * 198)),
}
FINITE = ("loaded die", "three dice", "deck")

# The lead, what the rare deals add to it on average, the share staked, and a best reply's gain.
STAKES = {
    "a fine that is run": (1, -3, 1, 2),
    "a fine that is avoided": (1, -3, 0, 0),
    "a prize that is missed": (-1, 2.5, 0, 1.5),
    "a prize that is taken": (-1, 2.5, 1, 0),
}

CASES = [
    ("normal tail", "a fine that is run"),
    ("normal tail", "a prize that is taken"),
    ("exponential tail", "a prize that is missed"),
    ("window", "a prize that is missed"),
    ("corner", "a fine that is avoided"),
    ("loaded die", "a prize that is taken"),
    ("loaded die", "a fine that is avoided"),
    ("three dice", "a fine that is run"),
    ("deck", "a prize that is missed"),
]


def continuous_cards(deal, ask):
    card = deal(Normal(0, 0.1))
    return ask("p", "stake", [0, 1], sees=card), card


def continuous_action(deal, ask):
    return ask("p", "stake", Between(0, 1)), 0


def continuous_action_on_a_card(deal, ask):
    card = deal(Uniform(-0.1, 0.1))
    return ask("p", "stake", Between(0, 1), sees=card), card


def choice_beside_a_continuous_action(deal, ask):
    return ask("p", "stake", [0, 1]), ask("q", "set", Between(-0.1, 0.1))


def too_many_dice(deal, ask):
    a, b, c = (deal(Die(6001)) - 3001 for _ in range(3))
    return ask("p", "stake", [0, 1]), jnp.sin(a * b + c * a) / 10


KINDS = {
    # The rules, and the strategies that stake nothing and all.
    "continuous cards": (continuous_cards, ["choose:#1"], ["choose:#2"]),
    "continuous action": (continuous_action, ["0"], ["1"]),
    "continuous action on a card": (continuous_action_on_a_card, ["0"], ["1"]),
    "choice beside a continuous action": (
        choice_beside_a_continuous_action,
        ["choose:#1", "-0.1..0.1"],
        ["choose:#2", "-0.1..0.1"],
    ),
    "too many dice": (too_many_dice, ["choose:#1"], ["choose:#2"]),
}


@cache
def rules_of(kind, event, lead, added):
    sources, happens, chance = EVENTS[event]
    play, strategies, _ = KINDS[kind]
    seats = ["p", "q"][: len(strategies)]

    @game(seats=seats, deal=list(sources))
    def rules(deal, ask):
        staked, noise = play(deal, ask)
        earned = 1 + noise + staked * (lead + added / chance * happens(*deal))
        return (earned, 0 * noise) if len(seats) == 2 else earned

    return rules


def table():
    """Every case on every kind. The quick tests keep a few, with every kind and every stake."""
    quick = {
        ("continuous cards", "window", "a prize that is missed"),
        ("continuous action", "normal tail", "a fine that is run"),
        ("continuous action on a card", "corner", "a fine that is avoided"),
        ("choice beside a continuous action", "loaded die", "a prize that is taken"),
        ("too many dice", "three dice", "a fine that is run"),
    }
    for kind, (event, stake) in itertools.product(KINDS, CASES):
        if kind != "too many dice" or event in FINITE:
            marks = () if (kind, event, stake) in quick else pytest.mark.slow
            yield pytest.param(kind, event, stake, marks=marks)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "event", "stake"), list(table()))
def test_a_rare_event_counts_in_the_value_and_the_interval(kind, event, stake):
    lead, added, staked, gain = STAKES[stake]
    found = evo.evaluate(rules_of(kind, event, lead, added), *KINDS[kind][1 + staked])
    seat, (low, high) = found.seats[0], found.exploitability_interval
    assert found.certificate == "estimated"
    # Three cards of a deck, a card that is seen and an amount are five axes to stratify.
    widest = 0.15 if (kind, event) == ("continuous action on a card", "deck") else 0.05
    assert low <= gain / len(found.seats) <= high < low + widest
    assert abs(seat.value - 1 - staked * (lead + added)) <= 4 * seat.value_stderr < widest


@pytest.mark.slow
@pytest.mark.parametrize(("lead", "added"), [(1, -3), (-1, 2.5)])
@pytest.mark.parametrize("kind", KINDS)
def test_a_run_heeds_a_rare_event(kind, lead, added):
    run = evo.run(rules_of(kind, "loaded die", lead, added), games=64)
    assert run.status == "converged"
    assert run.seats[0].value == pytest.approx(
        1 + max(0, lead + added), abs=0.11 if "beside" in kind else 0.005
    )


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_random_deals_that_miss_a_fine_leave_room_for_it(kind):
    rules = rules_of(kind, "loaded die", 1, -3)
    found = evo.evaluate(rules, *KINDS[kind][2], payoffs="sampled", games=2**14)
    low, high = found.exploitability_interval
    assert low <= 2 / len(found.seats) <= high


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_what_an_action_is_worth_counts_a_fine_that_nobody_runs(kind):
    found = evo.evaluate(rules_of(kind, "loaded die", 1, -3), *KINDS[kind][1], card=0)
    *_, all_in = found.actions
    assert abs(found.actions[all_in] + 1) <= 4 * found.actions_stderr[all_in] + 1e-3 < 1
