"""The figure of a sweep."""

from dataclasses import replace

import pytest

from evo import results
from evo.report.saving import save_figure
from evo.report.sweep import sweep_figure
from evo.storage import store


@pytest.fixture
def cell(made_up):
    run = store.read_run(made_up())

    def make(threshold, known=None, status="converged", **rules):
        def seats(cut):
            return (results.Seat(name="ann", strategy="0", value=0.5, thresholds=(cut,)),) * 2

        analytic = known and results.Analytic(seats=seats(known), error=0, unique=True)
        return replace(run, rules=rules, seats=seats(threshold), analytic=analytic, status=status)

    return make


def keys(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_the_numeric_rule_is_the_axis_and_the_others_are_series(cell):
    runs = [cell(n / 10, n / 8, visible=v, players=n) for v in (True, False) for n in (4, 2)]
    figure = sweep_figure(runs, ["visible", "players"])
    (axes,) = figure.axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("players", "threshold")
    assert axes.lines[0].get_xydata().tolist() == [[2, 0.25], [4, 0.5]]
    assert axes.lines[1].get_xydata().tolist() == [[2, 0.2], [4, 0.4]]
    assert keys(figure) == ["visible = true", "visible = false", "analytic"]


def test_without_thresholds_it_plots_values_and_marks_failures(cell):
    figure = sweep_figure([cell(None, n=1), cell(None, status="stalled", n=2)], ["n"])
    assert [axes.get_ylabel() for axes in figure.axes] == ["ann: value"]
    assert keys(figure) == ["learned", "not converged"]


def test_a_decision_that_some_settings_lack_keeps_the_whole_axis(cell):
    short, long = cell(0.5, n=1), cell(0.5, n=2)
    long = replace(long, seats=(replace(long.seats[0], thresholds=(0.7, 0.6)),))
    low, high = sweep_figure([short, long], ["n"]).axes[-1].get_xlim()
    assert low < 1 < 2 < high


def test_settings_are_text_and_a_dot_in_the_stem_is_kept(cell, tmp_path):
    runs = [cell(0.5, **{"$a^$": name, "_b": "$^$"}) for name in (r"$\frac$", None)]
    figure = sweep_figure(runs, ["$a^$", "_b"])
    save_figure(figure, tmp_path / "bet-0.5")
    assert keys(figure) == [r"_b = \$^\$"]
    assert {path.name for path in tmp_path.glob("bet*")} == {"bet-0.5.png", "bet-0.5.svg"}
