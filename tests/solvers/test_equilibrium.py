"""Games from their rules alone, solved exactly, with their closed forms."""

import math
from fractions import Fraction
from functools import cache
from itertools import cycle
from pathlib import Path

import jax.numpy as jnp
import pytest
from scipy.optimize import brentq

import evo
from evo import Die, Uniform, game

EXAMPLES = Path(__file__).parents[2] / "examples"


def seats(players):
    return [f"p{n}" for n in range(players)]


@game(seats=seats, symmetric=True)
def plain(deal, ask, *, players=2):
    finals = []
    for seat in seats(players):
        held = deal(Uniform())
        if ask(seat, "draw", ["redraw", "stand"], sees=held) == "redraw":
            held = deal(Uniform())
        finals.append(held)
    return [final == max(finals) for final in finals]


@game(seats=seats, deal=lambda players: [Uniform()] * 2 * players, symmetric=True)
def in_jax(deal, ask, *, players=2):
    each = zip(seats(players), deal[::2], deal[1::2], strict=True)
    finals = jnp.stack(
        [
            new if ask(s, "draw", ["redraw", "stand"], sees=x) == "redraw" else x
            for s, x, new in each
        ]
    )
    return finals == finals.max()


@pytest.mark.slow
@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize("rules", [plain, in_jax])
def test_draw_or_stand_in_both_styles(rules, players):
    def lead(t):
        """Of standing on t over a redraw. A rival ends below x with chance tx + max(x − t, 0)."""
        n, g = players, t * t
        return g ** (n - 1) - g**n / (n * t) - (1 - g**n) / (n * (1 + t))

    run = evo.run(rules, rules={"players": players})
    assert run.seats[0].thresholds[0] == pytest.approx(
        brentq(lead, 0.5, 0.9, xtol=1e-15), abs=1e-12
    )
    assert (run.certificate, run.payoffs, run.status, run.agrees) == (
        "exact",
        "exact",
        "converged",
        True,
    )
    assert run.seats[-1].exact_value == f"1/{players}"
    assert (
        run.seats[0].exact_thresholds
        == {
            2: ("(sqrt(5) - 1)/2",),
            3: ("root of 2x^4 + x^3 - x^2 + x - 1",),
            4: ("root of 3x^6 + x^5 - x^4 + x^3 - x^2 + x - 1",),
        }[players]
    )


@pytest.mark.parametrize("bet", [Fraction(2), Fraction(1, 10), Fraction(100)])
def test_von_neumann_poker(bet):
    run = evo.run(EXAMPLES / "von_neumann_poker.py", rules={"bet": float(bet)})
    scale = (bet + 1) * (bet + 4)
    assert run.seats[0].exact_value == str(bet / scale)
    assert run.seats[1].exact_thresholds == (str(bet * (bet + 3) / scale),)
    assert run.analytic.error < 1e-12
    if bet == 2:
        assert run.seats[0].words == (
            "Opener bets below 1/9 ≈ 0.111 and above 7/9 ≈ 0.778; otherwise checks.",
        )


@pytest.mark.slow
def test_showdown_keeps_the_keys_that_estimates_have(cli):
    run = cli(f"run {EXAMPLES / 'showdown.py'} --json").json
    first, second = run["seats"]
    assert first["thresholds"] == [pytest.approx(2 * math.cos(2 * math.pi / 9) - 1, abs=1e-12)]
    assert (first["exact_thresholds"], second["exact_thresholds"]) == (
        ["root of x^3 + 3x^2 - 1"],
        ["0"],
    )
    assert (first["value_stderr"], first["thresholds_stderr"]) == (0, [0])
    assert run["exploitability_interval"] == pytest.approx([run["exploitability"]] * 2, abs=2e-15)
    assert "Converged: exploitability" in cli(f"compare {run['run_dir']}").out
    assert cli(f"report {run['run_dir']}").code == 0


def test_an_equilibrium_that_mixes_over_a_stretch_of_cards():
    @game(seats=["a", "b"], deal=[Uniform()] * 2, symmetric=True)
    def at_once(deal, ask):
        a, b = (ask(s, "bid", [1, 3], sees=x) for s, x in zip("ab", deal, strict=True))
        won = (a if deal[0] > deal[1] else -a) if a == b else 1 if a > b else -1
        return won, -won

    # Von Neumann and Morgenstern: below (high − low)/high, bid high with chance low/(high + low).
    assert evo.run(at_once).seats[0].words == (
        "A chooses 1 below 2/3 ≈ 0.667 with probability 3/4; otherwise chooses 3.",
    )


def test_a_condition_on_three_seen_cards():
    @game(seats=["a", "b", "c"], deal=[Uniform()] * 3)
    def project(deal, ask):
        joins = [ask(s, "join", [0, 1], sees=x) for s, x in zip("abc", deal, strict=True)]
        return [all(joins) * (sum(deal) > 2)] * 3

    assert evo.evaluate(project, 0.5).seats[0].value == pytest.approx(1 / 8 * 5 / 6, abs=1e-15)


def test_a_loop_has_one_rule_a_bound_and_no_closed_form():
    @game(seats=["a"], recall=False)
    def offers(deal, ask):
        while ask("a", "take", ["pass", "take"], sees=(offer := deal(Uniform()))) == "pass":
            if deal(Die(4)) <= 2:
                return 0
        return offer

    run = evo.run(offers)
    # Passing is worth t = ½·E[max(x, t)] = (1 + t²)/4.
    assert run.seats[0].thresholds == (pytest.approx(2 - 3**0.5, abs=1e-11),)
    assert (run.certificate, run.seats[0].exact_value, run.seats[0].exact_thresholds) == (
        "exact",
        None,
        None,
    )
    assert 0 < run.exploitability_interval[1] < 1e-10
    # One improvement of "never take" would stop at "always take".
    assert evo.evaluate(offers, 1).seats[0].best_reply.value == pytest.approx(
        run.seats[0].value, abs=1e-11
    )


def test_an_absent_minded_driver_mixes_and_is_restricted():
    @game(seats=["driver"], recall=False)
    def road(deal, ask):
        return next((paid for paid in (0, 4) if ask("driver", "at", ["exit", "go"]) == "exit"), 1)

    run = evo.run(road)
    assert run.seats[0].probabilities[0] == pytest.approx(1 / 3, abs=1e-5)
    assert (run.certificate, run.analytic, run.seats[0].exact_value) == ("restricted", None, None)


def test_forgetting_does_not_restrict_a_choice_that_is_obvious():
    def chase(bonus):
        @game(seats=["a"], deal=[Uniform()], recall=False)
        def rules(deal, ask):
            total = deal(Uniform())
            for _ in range(2):
                if total < 1 and ask("a", "hit", ["hit", "stay"], sees=total - deal[0]) == "hit":
                    total += deal(Uniform())
                else:
                    break
            return (deal[0] < total < 1) * (1 + bonus * total)

        return evo.evaluate(rules, 0).certificate

    assert (chase(0), chase(5)) == ("exact", "restricted")


def test_leduc_poker():
    run = evo.run(EXAMPLES / "classics" / "leduc_poker.py")
    assert run.seats[0].value == pytest.approx(-0.085606424078, abs=1e-11)
    assert (run.certificate, run.status) == ("exact", "converged")


def test_liars_dice_against_open_spiel():
    pyspiel = pytest.importorskip("pyspiel")
    theirs = pyspiel.load_game("liars_dice", {"dice_sides": 3})
    solver = pyspiel.CFRPlusSolver(theirs)
    for _ in range(1000):
        solver.evaluate_and_update_policy()
    policy = solver.average_policy()
    value = pyspiel.expected_returns(theirs.new_initial_state(), policy, -1, True)[0]
    run = evo.run(EXAMPLES / "classics" / "liars_dice.py", rules={"faces": 3})
    assert abs(run.seats[0].value - value) <= pyspiel.nash_conv(theirs, policy) < 1e-4


@pytest.mark.slow
def test_the_wheel_against_backward_induction():
    @cache
    def worth(scores):
        """Everyone's chance of the prize, once these scores are made."""
        if len(scores) == 3:
            return [(s == max(scores)) / scores.count(max(scores)) for s in scores]
        total = [0, 0, 0]
        for spin in range(1, 21):
            again = [
                worth((*scores, spin + more if spin + more <= 20 else 0)) for more in range(1, 21)
            ]
            options = (
                worth((*scores, spin)),
                [sum(column) / 20 for column in zip(*again, strict=True)],
            )
            best = max(options, key=lambda option: option[len(scores)])
            total = [t + x / 20 for t, x in zip(total, best, strict=True)]
        return total

    @game(seats=seats(3))
    def wheel(deal, ask):  # as examples/classics/wheel.py, but told both earlier scores
        scores = []
        for seat in seats(3):
            total = deal(Die(20))
            if ask(seat, "spin", ["spin", "stay"], sees=(total, *scores)) == "spin":
                total += deal(Die(20))
            scores.append(0 if total > 20 else total)
        wins = [score == max(scores) for score in scores]
        return [win / sum(wins) for win in wins]

    run = evo.run(wheel)
    assert [seat.value for seat in run.seats] == pytest.approx(worth(()), abs=1e-12)
    assert (run.certificate, run.seats[0].thresholds) == ("exact", (13,))


def test_a_threat_is_named_as_one_only_if_it_deters():
    def trust(temptation):
        @game(seats=["buyer", "seller"])
        def rules(deal, ask):
            if ask("buyer", "start", ["trust", "leave"]) == "leave":
                return 0, 0
            return (
                (temptation, 1)
                if ask("seller", "reply", ["honour", "cheat"]) == "honour"
                else (-1, 2)
            )

        return evo.run(rules).seats[1].words

    assert trust(1) == (
        "Seller never has to decide “reply”, but would cheat, which is why buyer leaves.",
    )
    assert trust(-0.5) == ("Seller never has to decide “reply”, but would cheat.",)


@pytest.mark.slow
def test_a_learner_is_compared_with_the_solved_equilibrium():
    run = evo.run(plain, method="evolution", steps=60, tolerance=1e-3)
    assert (run.payoffs, run.certificate, run.analytic.solved) == ("estimated", "exact", True)
    assert run.analytic.seats[0].exact_thresholds == ("(sqrt(5) - 1)/2",)
    assert run.analytic.error == pytest.approx(abs(run.seats[0].thresholds[0] - (5**0.5 - 1) / 2))
    assert run.seats[0].exact_thresholds is None  # near is not enough


def test_another_equilibrium_than_the_solvers_agrees():
    @game(seats=["a", "b"])
    def meeting(deal, ask):
        a, b = (ask(seat, "place", [1, 2]) for seat in "ab")
        return a * (a == b), b * (a == b)

    run = evo.run(meeting, init="choose:1")
    assert (run.seats[0].value, run.analytic.seats[0].value, run.agrees) == (1, 2, True)


def test_an_exact_tournament_matches_the_built_in_games():
    entrants = [0.3, "mixed:0.2..0.8", "intervals:0.1..0.7", "table:0.9,0.4,0.5,0"]
    ours, theirs = (
        evo.round_robin(x, *entrants, rules={"players": 3}, payoffs="exact")
        for x in (plain, "draw-or-stand")
    )
    assert ours.deals == "exact"
    assert ours.payoffs == pytest.approx(theirs.payoffs, abs=1e-13)


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"method": "evolution", "payoffs": "exact"}, "learns plain from estimates"),
        ({"method": "regret,solver"}, "works from the rules alone"),
        ({"method": "solver", "family": "neural"}, "works from the rules alone"),
    ],
)
def test_options_that_do_not_fit_the_solver(options, problem):
    with pytest.raises(evo.InputError, match=problem):
        evo.run(plain, **options)


def test_a_posted_price():
    @game(seats=["buyer", "seller"], deal=[Uniform()])
    def lemons(deal, ask):
        (worth,), price = deal, ask("buyer", "offer", [0.25, 0.5])
        sells = ask("seller", "reply", ["sell", "keep"], sees=worth, knows=price) == "sell"
        return sells * (1.5 * worth + 0.2 - price), sells * (price - worth)

    buyer, seller = evo.run(lemons, method="solver").seats
    assert (buyer.exact_value, seller.exact_thresholds) == ("3/80", ("1/4", "1/2"))


def test_a_loop_of_dice_in_which_nobody_is_asked():
    @game(seats=["a", "b", "c"], recall=False)
    def truel(deal, ask):
        alive = ["a", "b", "c"]
        for shooter in cycle("abc"):
            if len(alive) == 1:
                return [seat in alive for seat in "abc"]
            if shooter in alive:
                air = ["air"] * (shooter == "a" and len(alive) == 3)
                target = ask(shooter, "aim", [s for s in alive if s != shooter] + air)
                if target != "air" and deal(Die(3)) <= 1 + "abc".index(shooter):
                    alive.remove(target)
        return None

    run = evo.run(truel)
    assert (run.certificate, run.seats[0].strategy) == ("exact", "choose:air")
    assert [seat.value for seat in run.seats] == pytest.approx([25 / 63, 8 / 21, 2 / 9], abs=1e-11)
