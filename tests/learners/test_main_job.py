"""Default runs reach the published answers, from starts that know nothing of them."""

import csv
from dataclasses import replace

import numpy as np
import pytest

import evo
from evo.inputs import loading
from evo.learners.driver import advance

GOLDEN = (5**0.5 - 1) / 2


@pytest.mark.parametrize("seed", [0, 2**40 + 7])
def test_draw_or_stand_learns_the_golden_threshold(seed):
    run = evo.run("draw-or-stand", seed=seed)
    assert [stage.method for stage in run.stages] == ["fictitious-play", "gradient"]
    assert run.seats[0].thresholds[0] == pytest.approx(GOLDEN, abs=1e-9)
    assert (run.status, run.agrees, run.certificate) == ("converged", True, "exact")


@pytest.mark.slow
def test_le_her_learns_waldegraves_solution_on_all_26_cards():
    run = evo.run("le-her", seed=3)
    paul, pierre = (
        [float(p) for p in s.strategy.removeprefix("table:").split(",")] for s in run.seats
    )
    assert paul == pytest.approx([1] * 6 + [3 / 8] + [0] * 6, abs=1e-6)
    assert pierre == pytest.approx([1] * 7 + [5 / 8] + [0] * 5, abs=1e-6)
    assert run.seats[0].value == pytest.approx(11327 / 22100, abs=1e-9)
    assert run.exploitability < 1e-9
    assert run.seats[0].words == (
        "Paul switches up to 6, and on a 7 with probability 3/8 = 0.375; otherwise holds.",
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "start", "answer"),
    [("draw-or-stand", 0.05, GOLDEN), ("draw-or-stand", 0.95, GOLDEN), ("higher-lower", 0.05, 0.5)],
)
def test_gradient_alone_crosses_the_whole_axis(game, start, answer):
    run = evo.run(game, method="gradient", init=start)
    assert run.seats[0].thresholds[0] == pytest.approx(answer, abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["mixed", "table"])
def test_the_other_families(family):
    run = evo.run("draw-or-stand", family=family)
    assert run.seats[0].strategy.startswith(family)
    assert run.exploitability < 1e-5
    assert evo.evaluate("draw-or-stand", run.seats[0].strategy).exploitability == pytest.approx(
        run.exploitability, abs=1e-13
    )


@pytest.mark.parametrize("game", ["draw-or-stand", "le-her"])
def test_fictitious_play_alone(game):
    assert evo.run(game, method="fictitious-play").exploitability < 1e-5


@pytest.mark.slow
def test_a_fixed_temperature_is_biased_and_recorded(tmp_path):
    run = evo.run("draw-or-stand", method="gradient", temperature=0.05, out=tmp_path)
    assert run.status == "biased"
    assert run.seats[0].thresholds[0] == pytest.approx(GOLDEN - 0.9 * 0.05, abs=5e-3)
    assert _column(tmp_path, "temperature") == pytest.approx(
        [0.05] * len(_column(tmp_path, "step"))
    )


def test_the_temperature_falls_to_zero(tmp_path):
    evo.run("draw-or-stand", method="gradient", out=tmp_path)
    temperatures = _column(tmp_path, "temperature")
    assert temperatures == sorted(temperatures, reverse=True)
    assert temperatures[0] > 0.01
    assert temperatures[-1] == 0


def test_a_later_stage_starts_where_the_last_one_ended(tmp_path):
    run = evo.run("draw-or-stand", out=tmp_path)
    stages, cuts = _column(tmp_path, "stage"), _column(tmp_path, "first.1")
    assert cuts[stages.index(2)] == pytest.approx(run.stages[0].seats[0].thresholds[0], abs=1e-12)


def test_a_second_run_compiles_nothing():
    evo.run("draw-or-stand")
    programs = advance.jitted._cache_size()
    evo.run("draw-or-stand", seed=9)
    assert advance.jitted._cache_size() == programs


@pytest.mark.slow
def test_sampled_payoffs_find_the_threshold_within_their_error_bar():
    seat = evo.run("draw-or-stand", payoffs="sampled").seats[0]
    assert 5e-5 < seat.thresholds_stderr[0] < 3.3e-4
    assert abs(seat.thresholds[0] - GOLDEN) < min(1e-3, 4 * seat.thresholds_stderr[0])


@pytest.mark.slow
def test_sampled_le_her():
    run = evo.run("le-her", payoffs="sampled", steps=150)
    assert run.exploitability < 2e-4


@pytest.mark.slow
def test_exact_payoffs_neither_steer_nor_stop_a_sampled_run(monkeypatch):
    """Make them call every strategy perfect. Only the verdict may change."""
    options = {"payoffs": "sampled", "steps": 20, "games": 4096, "population": 9}
    honest = evo.run("higher-lower", **options)
    book = loading.BUILT_IN["higher-lower"]
    game = book.game({})

    def flattering(profile, seat):
        found = game.closed_form(profile, seat)
        return found._replace(
            value=0 * found.value, actions=replace(found.actions, terms=0 * found.actions.terms)
        )

    monkeypatch.setitem(book._built, repr({}), replace(game, closed_form=flattering))
    fooled = evo.run("higher-lower", **options)
    assert honest.exploitability > fooled.exploitability == 0
    assert fooled.seats[0].strategy == honest.seats[0].strategy
    assert [stage.steps for stage in fooled.stages] == [20, 20]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "rules"),
    [
        ("draw-or-stand", {"players": 3, "redraws": 2}),
        ("draw-or-stand", {"visible": True}),
        ("draw-or-stand", {"faces": 20}),
        ("le-her", {"ranks": 9, "suits": 1}),
    ],
)
def test_rule_variants_match_their_analytic_answers(game, rules):
    run = evo.run(game, rules=rules, games=64)
    assert run.exploitability < 1e-9
    assert run.analytic.error < 1e-8
    assert np.allclose(
        [s.value for s in run.seats], [s.value for s in run.analytic.seats], atol=1e-9
    )


def _column(folder, name):
    with (folder / "history.csv").open() as file:
        return [float(row[name]) for row in csv.DictReader(file)]
