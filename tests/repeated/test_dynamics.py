"""What populations do, and what a run says of it."""

from pathlib import Path

import numpy as np
import pytest

import evo
from evo.ratings import portrait

GAME = "prisoners-dilemma"
CYCLE = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
ONE = {"symmetric": True}


def table(payoffs):
    return np.array(payoffs, float), np.array(payoffs, float).T


def shares_of(run):
    return np.column_stack([x for name, x in run.shares.items() if name not in ("seed", "time")])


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
