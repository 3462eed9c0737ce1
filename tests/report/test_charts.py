"""What the figures and tables show, for runs of different shapes."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

from evo import results
from evo.report import decisions, learning, page, plane, tables, wording
from evo.report.saved import read_saved


def decision(actions=("switch", "hold"), cards=(1, 13), whole=True):
    return results.DecisionInfo(name="swap", actions=actions, cards=cards, whole=whole)


def known(*texts, unique=True):
    seats = tuple(
        results.Seat(name=name, strategy=text, value=0.25, thresholds=(float(text),))
        for name, text in zip(("ann", "bob"), texts, strict=True)
    )
    return results.Analytic(seats=seats, error=0.0, unique=unique)


def html(saved):
    return page.render(saved, defaultdict(list), {})


def test_stages_of_any_length_get_equal_room_and_a_zero_stays_in_view(made_up):
    axes = next(learning.charts(read_saved(made_up()))).figure.axes[0]
    long, short, tolerance, *_ = axes.lines
    assert np.ptp(long.get_xdata()) == pytest.approx(np.ptp(short.get_xdata()))
    assert long.get_xdata()[-1] < short.get_xdata()[0]
    assert tolerance.get_ydata()[0] == 2e-9
    assert axes.get_ylim()[0] < short.get_ydata()[-1] < 2e-9


@pytest.mark.parametrize(("certificate", "warned"), [("estimated", True), ("exact", False)])
def test_only_an_estimated_curve_is_said_to_have_a_noise_floor(made_up, certificate, warned):
    chart = next(learning.charts(read_saved(made_up(certificate=certificate))))
    assert ("noise floor" in chart.caption) == warned


def test_parameters_are_drawn_with_their_analytic_lines(made_up):
    _, chart, temperature = learning.charts(read_saved(made_up(analytic=known("6.5", "7.5"))))
    ends = {line.get_ydata()[-1] for line in chart.figure.axes[0].lines}
    assert ends == {6.375, 7.625, 6.5, 7.5}
    assert temperature.name == "temperature"


def test_the_plane_turns_thresholds_into_probabilities(made_up):
    (chart,) = plane.charts(read_saved(made_up()))
    axes = chart.figure.axes[0]
    assert axes.lines[0].get_xydata().tolist() == [[0, 0], [0.375, 0.625]]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("ann: P(switch on 7)", "bob: P(switch on 8)")


@pytest.mark.parametrize(
    "shape",
    [
        {"learned": ("6", "7.625")},
        {"learned": ("table:0.5", "7.625")},
        {"decisions": (decision(), decision())},
        {"decisions": (decision(whole=False),)},
    ],
)
def test_other_shapes_have_no_plane(made_up, shape):
    assert not list(plane.charts(read_saved(made_up(**shape))))


def test_bars_give_each_cards_probability(made_up):
    bars = next(decisions.charts(read_saved(made_up()))).figure.axes[0].patches
    heights = {round(bar.get_center()[0]): bar.get_height() for bar in bars}
    assert heights == dict.fromkeys(range(1, 14), 0) | dict.fromkeys(range(1, 7), 1) | {7: 0.375}


def test_a_mixed_threshold_is_drawn_as_a_slope(made_up):
    folder = made_up(("mixed:2..6", "4"), (decision(cards=(0, 8), whole=False),))
    line = next(decisions.charts(read_saved(folder))).figure.axes[0].lines[0]
    assert np.interp([1, 3, 5, 7], *line.get_data()) == pytest.approx([1, 0.75, 0.25, 0])


def test_many_decisions_and_actions_are_bounded_and_it_says_so(made_up):
    many = decision(actions=tuple(f"bid {n}" for n in range(40)))
    saved = read_saved(made_up(("choose:bid 33", "choose:bid 2"), (many,) * 7))
    charts = list(decisions.charts(saved))
    assert [chart.title for chart in charts] == ["ann, swap"] * 3 + ["bob, swap"] * 3
    assert "6 of 40 actions" in charts[0].caption
    assert "bid 33 1" in charts[0].alt
    images = {chart.name: b"" for chart in charts}
    assert "6 of the 14 decisions" in page.render(
        saved, defaultdict(list, decisions=charts), images
    )


def test_the_verdict_admits_failure_other_equilibria_and_spread(made_up):
    saved = read_saved(made_up(analytic=known("6", "7")))
    assert "It agrees" in html(saved)
    assert "not unique" not in html(saved)
    run = replace(
        saved.run,
        status="step-limit",
        agrees=False,
        analytic=known("6", "7", unique=False),
        repeats=(results.Repeat(seats=(), exploitability=0.1),) * 3,
        spread=(results.Spread(figure="ann value", mean=0.5, deviation=0.0123),),
    )
    text = html(replace(saved, run=run))
    assert "It agrees" not in text
    for phrase in ("Not converged", "not unique", "Over 3 repeats", "0.012"):
        assert phrase in text


def test_tables_compare_with_the_analytic_answer_and_show_only_saved_ratings(made_up):
    saved = read_saved(made_up(analytic=known("6", "7")))
    assert tables.comparison(saved, saved.roles[0]).rows == [
        ["value", "0.5", "0.25", "0.25"],
        ["threshold", "6.375", "6", "0.38"],
    ]
    assert tables.standings(saved, saved.roles[0]).header == ["threshold", "mean score", "Elo"]


@pytest.mark.parametrize(
    ("value", "stderr", "text"),
    [
        (0.61798642, 0.000247, "0.61799 ± 0.00025"),
        (-1e-32, None, "0"),
        (-1 / 3, 1e-17, "−0.333333"),
    ],
)
def test_a_number_shows_only_digits_that_mean_something(value, stderr, text):
    assert wording.number(value, stderr).split() == text.split()
