"""Games with a state, against published answers and short independent calculations."""

from fractions import Fraction
from functools import cache
from math import comb

import numpy as np
import pytest

import evo
from evo import Deck, Die, Next, game
from tests.states.small_games import (
    EXAMPLES,
    SEATS,
    corridor,
    environment,
    one_turn,
    piglet,
)


@cache
def solved(spec, **rules):
    run = evo.run(spec, rules=rules, out=None)
    assert (run.status, run.certificate, run.subgame_perfect) == ("converged", "exact", True)
    assert run.worst_exploitability <= 1e-11 * run.payoff_scale
    return run


def pig_by_value_iteration(goal):
    """The mover's chance of winning, by (mine, yours, points)."""
    wins = np.full((goal, goal, goal + 7), 0.5)
    mine, yours, points = np.indices(wins.shape)
    for _ in range(3000):
        wins[mine + points >= goal] = 1
        hold = 1 - wins[yours, np.minimum(mine + points, goal - 1), 0]
        rolled = sum(np.roll(wins, -die, axis=2) for die in range(2, 7))
        before, wins = wins, np.maximum(hold, (1 - wins[yours, mine, 0] + rolled) / 6)
        if np.abs(wins - before)[mine + points < goal].max() < 1e-15:
            return wins
    raise AssertionError


def test_piglet_is_four_sevenths():
    assert [seat.exact_value for seat in solved(piglet).seats] == ["4/7", "3/7"]


@pytest.mark.parametrize("goal", [10, pytest.param(30, marks=pytest.mark.slow)])
def test_pig_has_the_values_of_plain_value_iteration(goal):
    first, wins = solved("pig", goal=goal).seats[0], pig_by_value_iteration(goal)
    assert first.value == pytest.approx(wins[0, 0, 0], abs=1e-12)
    for mine, yours, points in [(0, 7, 2), (4, 0, 5), (goal - 3, goal - 2, 0)]:
        play = first.at((0, mine, yours, points))
        assert play.value == pytest.approx(wins[mine, yours, points], abs=1e-12)
        assert play.actions["hold"] == pytest.approx(1 - wins[yours, mine + points, 0], abs=1e-12)


@pytest.mark.parametrize(
    ("one_die", "answer"), [(True, "956177159/9795520512"), (False, "466473281/6530347008")]
)
def test_shut_the_box_is_its_fraction(one_die, answer):
    assert solved(EXAMPLES / "shut_the_box.py", one_die=one_die).seats[0].exact_value == answer


def test_nim_leaves_a_multiple_of_four_from_every_position_that_allows_it():
    seats = solved(EXAMPLES / "nim.py").seats
    for turn, left in [(turn, left) for turn in (0, 1) for left in range(2, 20)]:
        play = seats[turn].at((turn, left))
        assert play.value == (1 if left % 4 else -1)
        assert not left % 4 or play.probabilities[str(left % 4)] == 1


@pytest.mark.slow
def test_tic_tac_toe_is_a_draw_and_punishes_a_mistake_that_best_play_never_makes():
    run = solved(EXAMPLES / "tic_tac_toe.py")
    assert (run.seats[0].exact_value, run.states) == ("0", 5478 - 958)  # less the finished boards
    corner = run.seats[1].at("x........")
    assert corner.probabilities["4"] == 1
    assert corner.actions == {square: 0 if square == "4" else -1 for square in "12345678"}
    assert run.seats[0].at("xo.......").value == 1


def test_goofspiel_is_fair_and_mixed():
    run = solved(EXAMPLES / "goofspiel.py", cards=4)
    assert run.states == sum(comb(4, k) ** 3 for k in range(1, 5))
    assert run.seats[0].value == pytest.approx(0, abs=1e-13)
    bids = run.seats[0].at((frozenset({1, 2, 3, 4}),) * 3).choices
    assert [choice.card for choice in bids] == [1, 2, 3, 4]
    assert max(bids[1].probabilities.values()) < 0.9


def test_a_strategy_that_ignores_the_state_is_given_as_a_threshold():
    seat = solved(one_turn).seats[0]
    assert seat.thresholds[0] in (19, 20)  # at 20 both actions are as good
    assert Fraction(seat.exact_value) == Fraction(492303203, 60466176)
    assert evo.evaluate(one_turn, seat.strategy).exploitability == 0


def test_a_stochastic_dilemma_pays_what_its_markov_chain_does():
    ours, theirs = np.array([0.9, 0.3]), np.array([0.7, 0.4])
    both, benefits = ours * theirs, np.array([2, 1.2])
    values = np.linalg.solve(np.eye(2) - 0.9 * np.c_[both, 1 - both], benefits * theirs - ours)
    found = evo.evaluate(environment, "table:0.9;table:0.3", "table:0.7;table:0.4", state="poor")
    assert found.seats[0].value == pytest.approx(values[0], abs=1e-13)
    assert found.at[0].value == pytest.approx(values[1], abs=1e-13)
    assert solved(environment).seats[0].value == 0


def test_costs_on_the_way_need_no_discount():
    assert solved(corridor).seats[0].exact_value == "-80"
    with pytest.raises(evo.InputError, match="costs add up without end"):
        evo.evaluate(corridor, "choose:back")


@game(seats=["player"], start=0)
def bitter_end(deal, ask, room):
    return -1 if ask("player", "go", ["leave", "stay"]) == "leave" else Next(1 - room)


def test_stalling_for_ever_is_a_best_reply_although_it_ties_with_leaving():
    assert evo.evaluate(bitter_end, "choose:leave").exploitability == 1
    assert solved(bitter_end).seats[0].value == 0


@game(seats=["player"], start=0)
def sweet_end(deal, ask, room):
    return 1 if ask("player", "go", ["stay", "leave"]) == "leave" else Next(1 - room)


def test_stalling_for_ever_is_no_equilibrium_although_it_ties_with_winning():
    assert evo.evaluate(sweet_end, "choose:stay").exploitability == 1
    assert solved(sweet_end).seats[0].value == 1


@game(seats=SEATS, start=0, discount=0.75)
def no_pure_equilibrium(deal, ask, holder):
    """Zinkevich, Greenwald and Littman (2005): value iteration cycles in this game for ever."""
    keeps = ask(SEATS[holder], "go", ["keep", "send"]) == "keep"
    payoffs = [[(0, 3), (1, 0)], [(0, 0), (3, 1)]][holder][keeps]
    return Next(holder if keeps else 1 - holder, payoffs)


def test_a_general_sum_cycle_with_only_a_mixed_equilibrium():
    first, second = solved(no_pure_equilibrium).seats
    assert first.at(0).probabilities["send"] == pytest.approx(2 / 3)
    assert second.at(1).probabilities["send"] == pytest.approx(5 / 12)


@game(seats=SEATS, start=0, discount=0.5, deal=[Deck(3, draws=2)])
def endless_kuhn(deal, ask, state):
    wins = 1 if deal[0] > deal[1] else -1
    if ask("first", "open", ["check", "bet"], sees=deal[0]) == "bet":
        won = 2 * wins if ask("second", "face", ["fold", "call"], sees=deal[1]) == "call" else 1
    elif ask("second", "open", ["check", "bet"], sees=deal[1]) == "bet":
        won = 2 * wins if ask("first", "face", ["fold", "call"], sees=deal[0]) == "call" else -1
    else:
        won = wins
    return Next(0, (won, -won))


def test_private_cards_within_a_step():
    assert solved(endless_kuhn).seats[0].value == pytest.approx(-1 / 9, abs=1e-12)


@game(seats=["a", "b", "c"], start=3, symmetric=True)
def volunteers(deal, ask, days):
    helps = [ask(seat, "help", [True, False]) for seat in "abc"]
    paid = [any(helps) - own / 4 for own in helps]
    return Next(days - 1, paid) if days > 1 else paid


def test_three_symmetric_seats_get_the_symmetric_equilibrium():
    run = solved(volunteers)
    assert [seat.exact_value for seat in run.seats] == ["9/4"] * 3
    assert run.seats[2].at(2).probabilities["True"] == pytest.approx(1 / 2)


@game(seats=["entrant", "incumbent"], start=2)
def chain_store(deal, ask, towns):
    paid = 0, 2
    if ask("entrant", "enter", ["out", "in"]) == "in":
        paid = (-1, -1) if ask("incumbent", "reply", ["fight", "share"]) == "fight" else (1, 1)
    return Next(towns - 1, paid) if towns > 1 else paid


def test_threats_within_a_step_are_credible():
    assert [seat.value for seat in solved(chain_store).seats] == [2, 2]


@game(seats=["gambler"], start=50)
def bold_play(deal, ask, purse):
    stake = ask("gambler", "stake", range(1, min(purse, 100 - purse) + 1))
    purse += stake if deal(Die(2, weights=[2, 3])) == 1 else -stake
    return purse == 100 if purse in (0, 100) else Next(purse)


def test_the_gambler_plays_boldly():
    seat = solved(bold_play).seats[0]
    assert [seat.at(purse).value for purse in (25, 50, 75)] == pytest.approx([0.16, 0.4, 0.64])


@pytest.mark.parametrize("chance", [0.9, 0.6, 0.4, 0.1])
def test_play_that_lasts_for_ages_keeps_its_digits(chance):
    up, down, each, expected = chance / 2, 1 - chance, 0, 0
    for _ in range(40):  # the mean time to get one place further
        each = (1 + down * each) / up
        expected += each
    strategy = f"choose:on@{chance},back@{1 - chance}"
    if expected > 1e50:
        with pytest.raises(evo.InputError, match="without end"):
            evo.evaluate(corridor, strategy)
    else:
        assert evo.evaluate(corridor, strategy).seats[0].value == pytest.approx(-expected, rel=1e-9)
