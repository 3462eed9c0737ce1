"""General-sum tables and trees: one equilibrium, or all of them."""

from fractions import Fraction

import numpy as np
import pytest
from tables_check import by_brute_force, listed, random_table, regret, solved

import evo
from evo.engines.normal_form import lemke_howson

SEXES = np.array([[[2, 0], [0, 1]], [[1, 0], [0, 2]]])


@pytest.mark.parametrize("seed", range(16))
def test_pivoting_ends_at_an_equilibrium_on_any_path(seed):
    payoffs = random_table(seed, 12)
    for label in (None, 0, 5, 11):
        assert regret(payoffs, lemke_howson.solve(payoffs, label=label)) < 1e-13
        exact = lemke_howson.in_fractions(payoffs, label=label or 0)
        assert regret(payoffs, [x.astype(float) for x in exact]) < 1e-15


@pytest.mark.parametrize(("players", "most"), [(2, 30), (3, 5), (4, 3)])
@pytest.mark.parametrize("seed", range(1, 8))
def test_a_run_solves_it(seed, players, most):
    assert solved(random_table(seed, most, players)) < 1e-12


@pytest.mark.parametrize("seed", range(16))
def test_all_are_listed_whatever_the_ties(seed):
    assert listed(payoffs := random_table(seed, 6)) == by_brute_force(payoffs)


def test_a_continuum_is_listed_by_its_ends():
    run = evo.run(np.array([[[1, 0], [1, 2]], [[0, 5], [2, 0]]]), all=True)
    found = [[seat.strategy for seat in one.seats] for one in run.equilibria]
    assert found == [["choose:2@1", "choose:1@1"], ["choose:1@2/7,2@5/7", "choose:1@1"]]


def test_a_symmetric_table_gets_a_symmetric_equilibrium():
    run = evo.run([[-1, 4], [0, 2]], rules={"symmetric": True}, all=True)
    assert [seat.probabilities for seat in run.seats] == [pytest.approx((2 / 3, 1 / 3))] * 2
    assert len(run.equilibria) == 3


@pytest.mark.slow
def test_a_value_is_confirmed_in_fractions_whatever_their_length():
    rng = np.random.default_rng(0)
    ours = rng.integers(0, 1000, (12, 12))
    payoffs = np.array([ours, rng.integers(0, 9, (12, 12)) - ours])
    run = evo.run(payoffs, all=True)
    assert Fraction(run.seats[0].exact_value).denominator > 10**7
    assert run.seats[0].value == pytest.approx(float(Fraction(run.seats[0].exact_value)))
    assert lemke_howson.confirmed(SEXES, [np.array([1.0, 0]), np.array([0, 1.0])], 1e-7) is None


def test_one_line_says_when_there_are_others(cli, workdir):
    (workdir / "sexes.csv").write_text(",o,m\no,(2;1),(0;0)\nm,(0;0),(1;2)")
    assert "has other equilibria: --all" in cli("run sexes.csv").out
    assert "o: 2/3, m: 1/3" in cli("run sexes.csv --all --out all").out
    assert "3 extreme equilibria" in evo.write_report("all").read_text()
    assert evo.run([[3, 0], [5, 1]], rules={"symmetric": True}).other_equilibria is False
    assert len({one.seats[0].strategy for one in evo.run(SEXES, seeds=4).repeats}) > 1


def test_what_cannot_be_listed_is_refused_before_anything_is_saved(cli, workdir):
    np.savetxt("large.csv", np.eye(17), delimiter=",")
    assert "17 × 17 is too large" in cli("run large.csv --all").refusal
    assert "payoff table for two" in cli("run le-her --all").refusal
    assert not (workdir / "runs").exists()


def test_three_players_may_need_irrational_chances():
    @evo.game(seats=["a", "b", "c"], symmetric=True)
    def volunteer(deal, ask):
        helps = [ask(seat, "act", ["help", "wait"]) == "help" for seat in "abc"]
        return [2 * any(helps) - own for own in helps]

    assert evo.run(volunteer).seats[0].probabilities[1] == pytest.approx(0.5**0.5, abs=1e-13)


def test_three_player_kuhn_poker_is_solved():
    @evo.game(seats=["a", "b", "c"], deal=[evo.Deck(4, draws=3)])
    def kuhn(deal, ask):
        def says(seat, name, actions, history):
            return ask("abc"[seat], name, actions, sees=deal[seat], knows=history) == actions[0]

        paid = [1, 1, 1]
        opener = next((s for s in range(3) if says(s, "open", ["bet", "check"], ())), None)
        if opener is not None:
            paid[opener] = 2
            for seat in ((opener + 1) % 3, (opener + 2) % 3):
                paid[seat] += says(seat, "answer", ["call", "fold"], (opener, *paid))
        best = max((s for s in range(3) if paid[s] == max(paid)), key=lambda s: deal[s])
        return [sum(paid) * (seat == best) - paid[seat] for seat in range(3)]

    run = evo.run(kuhn)
    assert [stage.method for stage in run.stages] == ["solver"]
    assert run.exploitability < 1e-11
    assert run.seats[1].value == pytest.approx(-1 / 48, abs=1e-9)


def test_names_are_kept_apart_from_strategies_and_from_control_characters(workdir):
    def named(seat):
        return evo.game(seats=[seat])(
            lambda deal, ask: int(ask(seat, "a\x07", ["x\x1b[31m", "y"]) == "y")
        )

    with pytest.raises(evo.InputError, match="seat 'a=b' holds '='"):
        evo.run(named("a=b"))
    evo.run(named("a\x00\u202eb"), out="run")
    assert not set("\x00\x07\x1b\u202e") & set(evo.write_report("run").read_text())
