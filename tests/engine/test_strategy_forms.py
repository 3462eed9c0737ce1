"""Functions, arrays and results as strategies, and matrices as games."""

import math
import random
from fractions import Fraction
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest

import evo

GAME = "draw-or-stand"
RPS = np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0]])


def value(*strategies, game=GAME, **options):
    return evo.evaluate(game, *strategies, **options).seats[0].value


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "ranks=13"
    return evo.run("le-her", method="double-oracle", games=64, out=out)


@pytest.mark.parametrize(
    "strategy",
    [
        lambda card: card < 0.6,
        lambda card: 1 if card < 0.6 else 0,
        lambda card: [card <= 0.6, card > 0.6],
        np.array(0.6),
        jnp.array([1.0, 1, 1, 0, 0]),
        [[1, 0], [1, 0], [1, 0], [0, 1], [0, 1]],
        Fraction(3, 5),
    ],
)
def test_one_threshold_in_every_form(strategy):
    found = evo.evaluate(GAME, strategy, 0.5).seats[0]
    assert found.value == pytest.approx(0.505, abs=1e-14)
    assert value(found.strategy, 0.5) == pytest.approx(0.505, abs=1e-14)


@pytest.mark.slow
def test_a_function_is_judged_itself_and_not_by_its_bins():
    window = evo.evaluate("higher-lower", lambda card: (card < 0.5) ^ (abs(card - 0.1) < 2e-5))
    assert window.exploitability == pytest.approx(4e-5 * 0.8, rel=1e-6)
    # Every bin of 256 holds as much of each action, but the first comes lower.
    comb = value(lambda card: (card * 2048) % 1 < 0.5, game="higher-lower")
    assert comb == pytest.approx(0.5 + 1 / 8192, abs=1e-12)
    smooth = value(lambda card: math.exp(-card), game="higher-lower")
    assert smooth == pytest.approx(3 / math.e - 1 / 2, abs=1e-11)


def test_a_function_sees_cards_in_the_games_own_units():
    chances = [1] * 6 + [3 / 8] + [0] * 6
    found = evo.evaluate("le-her", lambda card: chances[card - 1], 7.625)
    assert found.exploitability < 1e-14

    @evo.game(seats=["solo"], deal=[evo.Die(4)])
    def thirds(deal, ask):
        return deal[0] * (ask("solo", "take", ["yes", "no"], sees=deal[0] / 3) == "yes")

    assert value(lambda card: card < 2 / 3, game=thirds) == pytest.approx(1 / 4)
    assert value(lambda card: card <= 2 / 3, game=thirds) == pytest.approx(3 / 4)


def test_several_decisions():
    rules = {"redraws": 2}
    expected = value("0.7;0.6", 0.5, rules=rules)
    for same in (np.array([0.7, 0.6]), [lambda card: card < 0.7, "0.6"]):
        assert value(same, 0.5, rules=rules) == pytest.approx(expected, abs=1e-14)


def test_results_as_strategies(run, cli):
    for given in ([run], run.seats, [run.run_dir], [Path(run.run_dir)], [6.375, run]):
        assert evo.evaluate("le-her", *given).exploitability < 1e-12
    assert cli(f"evaluate le-her 6.375 pierre={run.run_dir} --json").json["exploitability"] < 1e-12
    assert "holds no run" in cli("evaluate le-her .").refusal


def test_a_roster_may_be_a_dict(run):
    roster = {"mine": lambda card: card < 7, "learned": run, "paul's": run.seats[0], 7: "pierre=7"}
    table = evo.round_robin("le-her", roster=roster, payoffs="exact")
    assert table.labels() == (("mine", "learned", "paul's"), ("mine", "learned", "7"))
    np.testing.assert_allclose(table.payoffs[1:, 1], 11327 / 22100)
    with pytest.raises(evo.InputError, match=r"entrant 'Bo': .*outside the card's range"):
        evo.round_robin(GAME, roster={"Ada": 0.5, "Bo": 5})


def test_invading_exporting_and_starting(tmp_path):
    by_text = evo.invade(GAME, 0.5, 0.6, trials=10).exact
    assert evo.invade(GAME, 0.5, lambda card: card < 0.6, trials=10).exact == pytest.approx(by_text)
    file = evo.export(GAME, roster={"a": lambda card: card < 0.6, "b": 0.5}, to=tmp_path / "t.nfg")
    assert "0.505" in file.read_text()
    run = evo.run(GAME, init=lambda card: card < 0.25, method="regret", steps=1, games=64)
    assert run.history["first.1"][0] == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("strategy", "said"),
    [
        (lambda card: 2 * card, "returned 1.0.* between 0 and 1"),
        (lambda card: random.random() < 0.5, "answers the same card in different ways"),
        (lambda card: jnp.sin(1e9 * card) > 0, "still jagged"),
        (lambda card: "redraw", "returned 'redraw': return the chance of 'redraw'"),
        (lambda: 0.5, "TypeError"),
        (np.array([0.5, np.nan]), "the table has nan"),
        (np.ones((2, 3)), r"the table has shape \(2, 3\)"),
        ({"cut": 0.5}, "or give the family that these are the parameters of"),
        (None, "not a number or an array"),
    ],
)
def test_mistakes(strategy, said):
    with pytest.raises(evo.InputError, match=said):
        evo.evaluate(GAME, strategy)


def test_a_matrix_is_a_game_that_can_be_resumed(tmp_path):
    run = evo.run(RPS / 3, out=tmp_path)
    assert run.seats[0].params == pytest.approx([1 / 4, 1 / 2, 1 / 4])
    assert evo.evaluate(RPS.tolist(), np.array([1, 2, 1]) / 4).exploitability < 1e-15
    (tmp_path / "result.json").unlink()
    (tmp_path / "checkpoint.npz").unlink()
    assert evo.resume(tmp_path).seats == run.seats


def test_a_pair_of_matrices_is_a_game():
    dilemma = np.array([[3, 0], [5, 1]])
    for run in (evo.run((dilemma, dilemma.T)), evo.run(dilemma, rules={"symmetric": True})):
        assert [seat.value for seat in run.seats] == pytest.approx([1, 1])


@pytest.mark.parametrize(
    ("game", "said"),
    [
        (np.ones(3), r"an array of shape \(3,\)"),
        ((np.ones((2, 2)), np.ones((2, 3))), "a pair of matrices of one shape"),
        ([[1, np.inf], [0, 1]], "row 1, column 2 is not finite"),
        (np.zeros((1, 2000)), "2,000 columns"),
        (len, "a function under @game"),
    ],
)
def test_what_is_no_game(game, said):
    with pytest.raises(evo.InputError, match=said):
        evo.run(game)


def test_a_seat_goes_by_its_name_and_belongs_to_its_game(run):
    assert evo.evaluate("le-her", *reversed(run.seats)).exploitability < 1e-12
    with pytest.raises(evo.InputError, match="played other cards"):
        evo.evaluate(GAME, run)


def test_chances_by_name():
    assert value({"3": 0.25, "1": 0.75}, {"2": 1}, game=RPS) == pytest.approx(-0.5)
