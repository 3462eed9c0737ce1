"""What populations do, and what a run says of it."""

from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import quad, solve_ivp
from scipy.optimize import brentq

import evo
from evo.ratings import portrait

GAME = "prisoners-dilemma"
CYCLE = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
ONE = {"symmetric": True}


def table(payoffs):
    return np.array(payoffs, float), np.array(payoffs, float).T


def shares_of(run):
    return np.column_stack([x for name, x in run.shares.items() if name not in ("seed", "time")])


@pytest.mark.slow
def test_rock_paper_scissors_circles_and_keeps_its_invariant(cli):
    Path("rps.csv").write_text(",rock,paper,scissors\nrock,0,-1,1\npaper,1,0,-1\nscissors,-1,1,0\n")
    said = cli("run rps.csv --rule symmetric=true --shares 6,3,1 --out run --report page.html").out
    run = evo.resume("run")
    shares = shares_of(run)
    assert shares[0] == pytest.approx([0.6, 0.3, 0.1])
    assert np.abs(shares.prod(axis=1) / 0.018 - 1).max() < 1e-6
    assert np.ptp(shares[-100:, 0]) > 0.4
    assert run.dynamics.fate == "circles"
    assert run.dynamics.populations[0].time_average == pytest.approx([1 / 3] * 3, abs=1e-3)
    assert sorted(x.stability for x in run.dynamics.rest_points) == ["neutral", *["saddle"] * 3]
    page = Path("page.html").read_text()
    for text in (said, page):
        assert "circled" in text
        assert "is a time average" in text
    assert "The phase portrait" in page


def test_the_stag_hunts_basins_meet_at_three_quarters():
    run = evo.run(table([[4, 0], [3, 3]]), rules=ONE, shares="random", seeds=8, steps=512)
    rests = {round(x.shares[0][0], 12): (x.stability, x.basin) for x in run.dynamics.rest_points}
    assert rests == {1: ("stable", 0.25), 0: ("stable", 0.75), 0.75: ("unstable", None)}
    starts = shares_of(run)[run.shares["time"] == 0, 0]
    ended = {round(x.shares[0][0]): x.seeds for x in run.dynamics.endings}
    assert ended == {1: (starts > 0.75).sum(), 0: (starts < 0.75).sum()}


@pytest.mark.parametrize(
    ("payoffs", "stability"),
    [(CYCLE + 0.01 * (CYCLE > 0), "stable"), (CYCLE - 0.2 * (CYCLE < 0), "unstable")],
)
def test_the_middle_of_a_cycle_attracts_if_a_win_outweighs_a_loss(payoffs, stability):
    *corners, middle = rests = portrait.rest_points([payoffs])
    assert middle.stability == stability
    ends = portrait.destinations([payoffs], rests, portrait.even_states(3, 10))
    assert set(ends) == {len(corners) if stability == "stable" else -1}


def test_a_roster_starts_at_its_head_counts_and_resumes(workdir, numbers):
    roster = {"Ann": "tit-for-tat", "Bo": "tit-for-tat", "Cy": "always-defect", "Di": "grim"}
    run = evo.run(GAME, roster=roster, steps=512, out="run")
    (population,) = run.dynamics.populations
    assert population.strategies == ("Ann and Bo", "Cy", "Di")
    assert population.start == pytest.approx([0.5, 0.25, 0.25])
    assert (run.dynamics.fate, population.end[1]) == ("settled", pytest.approx(0, abs=1e-9))
    assert run.history["row.cooperation"][-1] == pytest.approx(1)
    Path("run/result.json").unlink()
    assert numbers(evo.resume("run")) == numbers(run)


def test_a_moran_population_is_whole_heads_from_equal_shares():
    run = evo.run(
        table(CYCLE), rules=ONE, method="moran", shares="equal", individuals=60, steps=256
    )
    heads = 60 * shares_of(run)
    assert heads[0] == pytest.approx([20] * 3)
    assert heads == pytest.approx(heads.round())
    assert run.dynamics.fate != "settled"


def sexes(opera, match):
    """Row gets 2 at the opera and 1 at the match, and column gets these."""
    return np.diag([2.0, 1.0]), np.diag([opera, match])


def basin_of_opera(speed):
    """The area above the saddle's stable manifold, which is a level line of the invariant of
    ẋ = x(1 − x)(3y − 1) and ẏ = speed·y(1 − y)(3x − 2)."""

    def fall(share, rest):
        return rest * np.log(rest / share) + (1 - rest) * np.log((1 - rest) / (1 - share))

    def edge(y):
        ends = (1e-300, 2 / 3) if y > 1 / 3 else (2 / 3, 1 - 1e-15)

        def gap(x):
            return speed * fall(x, 2 / 3) - fall(y, 1 / 3)

        return brentq(gap, *ends) if gap(ends[0]) * gap(ends[1]) < 0 else float(y < 1 / 3)

    return 1 - quad(edge, 0, 1, points=[1 / 3], epsabs=1e-5)[0]


@pytest.mark.slow
@pytest.mark.parametrize(("speed", "first"), [(10, 0), (1, 1), (0.1, 1), (1000, 0)])
def test_two_populations_move_on_one_scale(speed, first):
    run = evo.run(sexes(speed, 2 * speed), shares="1,1;4,1", steps=None if speed > 100 else 2**13)
    assert run.dynamics.fate == "settled"
    for population, seat in zip(run.dynamics.populations, run.seats, strict=True):
        assert population.end[0] == pytest.approx(first, abs=1e-6)
        assert population.time_average == pytest.approx(seat.probabilities, abs=1e-12)
    basins = {x.shares[0][0]: x.basin for x in run.dynamics.rest_points if x.basin is not None}
    area = basin_of_opera(speed)
    assert basins == pytest.approx({1: area, 0: 1 - area}, abs=0.015)


def test_a_slow_population_has_not_settled():
    slow, fast = np.array([[1e-9, 1e-9], [0, 0]]), np.array([[1.0, 0], [1, 0]])
    assert evo.run((slow, fast), shares="equal", steps=512).dynamics.fate == "drifts"


def test_three_populations_follow_the_textbook_equation():
    payoffs = np.random.default_rng(0).random((3, 2, 2, 2)) * np.reshape([1, 3, 9], (3, 1, 1, 1))
    run = evo.run(tuple(payoffs), shares="1,1;1,3;3,2", steps=20)

    def rates(time, shares):
        x, y, z = mixtures = shares.reshape(3, 2)
        a, b, c = payoffs
        fitness = np.array([a @ z @ y, x @ (b @ z), np.einsum("i,j,ijk", x, y, c)])
        return (mixtures * (fitness - (mixtures * fitness).sum(1, keepdims=True))).ravel()

    span = 20 / np.ptp(payoffs[2])
    end = solve_ivp(rates, (0, span), shares_of(run)[0], rtol=1e-10).y[:, -1]
    assert shares_of(run)[-1] == pytest.approx(end, abs=1e-4)


def test_a_spiral_has_one_time_average_and_is_said_to_reach_the_boundary(cli):
    Path("spiral.csv").write_text(",a,b,c\na,0,-2,1\nb,1,0,-2\nc,-2,1,0\n")
    said = cli("run spiral.csv --rule symmetric=true --shares 5,3,2 --out run").out
    run = evo.resume("run")
    (population,) = run.dynamics.populations
    assert (run.dynamics.fate, run.dynamics.spirals_out) == ("circles", True)
    assert run.dynamics.steps == run.stages[-1].steps == run.shares["time"][-1]
    assert population.time_average == pytest.approx(run.seats[0].probabilities, abs=1e-12)
    times = run.shares["time"]
    weights = np.gradient(times) * (times * (times[-1] - times)) ** 2
    assert population.time_average == pytest.approx(
        np.average(shares_of(run), axis=0, weights=weights), abs=0.01
    )
    assert "spirals out to the boundary" in " ".join(said.split())
    assert "--steps" not in said


SHAPLEY = np.eye(3), np.roll(np.eye(3), 1, axis=1) - 0.5 * np.eye(3)


def with_a_loser(payoffs):
    """A fourth strategy, which dies out. With it there is no phase portrait to go by."""
    return table(np.pad(np.pad(payoffs, [(0, 0), (0, 1)]), [(0, 1), (0, 0)], constant_values=-3))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("payoffs", "options", "spirals_out"),
    [
        (table(CYCLE - 100 * (CYCLE < 0)), {}, True),
        (table(CYCLE - 1e-4 * (CYCLE < 0)), {}, True),
        (table(CYCLE - 1.0 * (CYCLE < 0)), {"mutation": 1e-4}, None),
        (table(CYCLE), {"shares": "1,1e-9,1e-9"}, None),
        (with_a_loser(CYCLE - 1.0 * (CYCLE < 0)), {}, True),
        (with_a_loser(CYCLE), {}, None),
        (SHAPLEY, {"rules": {}}, True),
    ],
)
def test_only_an_orbit_that_nears_the_boundary_spirals_out(payoffs, options, spirals_out):
    found = evo.run(payoffs, **{"rules": ONE, "shares": "random", "steps": 8192} | options).dynamics
    assert (found.fate, found.spirals_out) == ("circles", spirals_out)


@pytest.mark.slow
def test_a_moran_run_gives_one_account_of_five_strategies(cli):
    entrants = (
        "tit-for-tat win-stay-lose-shift memory:6/7,1/2,5/14,0,0 always-cooperate always-defect"
    )
    rules = ["reward=2", "sucker=-1", "temptation=3", "punishment=0", "discount=1", "noise=1e-4"]
    line = f"run {GAME} {entrants} --rule {' --rule '.join(rules)} --method moran --out run"
    said, run = " ".join(cli(line).out.split()), evo.resume("run")
    (population,) = run.dynamics.populations
    assert run.dynamics.steps == run.stages[-1].steps == run.shares["time"][-1]
    assert sum(x.seeds for x in run.dynamics.chains) == 64
    assert run.seats[0].strategy == population.strategies[1] == "win-stay-lose-shift"
    for shares in (population.end, population.time_average, shares_of(run)[-1]):
        assert shares[1] > 0.9
    assert "settled at 100% always-defect" not in said


def test_moran_chains_that_part_ways_are_counted_and_resumed_alike(workdir, numbers):
    stag = table([[4, 0], [3, 3]])
    options = {"rules": ONE, "shares": "3,1", "intensity": 1, "mutation": 0, "steps": 400}
    run = evo.run(stag, out="run", **options)
    ended = {round(x.shares[0][0]): x.seeds for x in run.dynamics.chains}
    (population,) = run.dynamics.populations
    assert min(ended.values()) > 10
    assert run.seats[0].probabilities[0] == pytest.approx(ended[1] / 64, abs=1e-3)
    assert population.time_average == pytest.approx(run.seats[0].probabilities, abs=1e-12)
    assert population.end[0] == shares_of(run)[-1, 0] == max(ended, key=ended.get)
    Path("run/result.json").unlink()
    assert numbers(evo.resume("run")) == numbers(run)


def test_a_finite_game_is_solved_by_defecting():
    run = evo.run(GAME)
    assert (run.status, run.seats[0].strategy) == ("converged", "always-defect")


def test_gradient_steps_reach_an_equilibrium_of_an_endless_game():
    rules = {"discount": 0.9, "noise": 0.01}
    run = evo.run(GAME, rules=rules, method="gradient")
    assert run.status == "converged"
    assert evo.evaluate(GAME, run.seats[0].strategy, rules=rules).exploitability < 1e-8


@pytest.mark.slow
def test_evolution_reports_what_became_of_cooperation(cli):
    rules = "--rule discount=0.99 --rule noise=0.01"
    said = cli(f"run {GAME} {rules} --method evolution --steps 20 --seeds 2 --report page.html").out
    assert "Of 2 seeds" in said
    assert "It starts at" in Path("page.html").read_text()


def test_seeds_that_find_different_equilibria_are_counted(cli):
    Path("stag.csv").write_text(",stag,hare\nstag,4,0\nhare,3,3\n")
    assert "Of 6 seeds" in cli("run stag.csv --rule symmetric=true --seeds 6").out
