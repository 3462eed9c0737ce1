"""The page that `round_robin` writes for a class."""

import base64
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import evo
from evo import results
from evo.formats.spreadsheet import write_rows
from evo.report import field, round_robin

DRAW = results.DecisionInfo(name="draw", actions=("redraw", "stand"), cards=(0, 600), whole=False)


def game(*seats, symmetric=False):
    return results.GameInfo(
        name="made-up",
        summary="",
        seats=dict.fromkeys(seats, (DRAW,)),
        symmetric=symmetric,
        payoff_range=1,
        constant_sum=1,
        rules={},
        limits={},
        strategies=(),
    )


DUEL = game("ann", "bob", symmetric=True)


def played(payoffs, names=None, seats=("ann",)):
    """Entrant n plays threshold n. A second seat gets what the first does not."""
    payoffs = np.array(payoffs, float)
    texts = [tuple(f"threshold:{n}" for n in range(size)) for size in payoffs.shape]
    scores = [payoffs.mean(axis=1), 1 - payoffs.mean(axis=0)]
    standings = tuple(
        results.Standing(
            seat=seat, strategy=side[n], score=means[n], score_stderr=0.01, name=names and names[n]
        )
        for seat, side, means in zip(seats, texts, scores, strict=False)
        for n in np.argsort(-means, kind="stable")
    )
    return results.Tournament(
        rows=texts[0],
        columns=texts[1],
        payoffs=payoffs,
        stderr=0 * payoffs,
        games=8,
        deals="shared",
        seconds=0,
        standings=standings,
    )


def charts(game, result, known=()):
    return round_robin.charts(game, result, field.fields_of(game, result, known))


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_a_roster_becomes_one_page_in_which_names_stay_text(tmp_path):
    roster, page = tmp_path / "class.csv", tmp_path / "class.html"
    write_rows(roster, [["name", "strategy"], [r"$\frac$ 剪", 0.1], ["<script>x", 0.6]])
    evo.round_robin("draw-or-stand", roster=roster, payoffs="exact", report=page)
    html = page.read_text(encoding="utf-8")
    assert html.index("&lt;script&gt;x (0.6) wins") < html.index("Standings") < html.index("<img")
    assert "<script" not in html
    assert "Threshold at equilibrium: 0.61803." in html
    assert re.findall('"col">(.*?)<', html)[3:] == ["mean score", "Elo", "Nash weight", "α-Rank"]
    scores, payoffs = re.findall('(?:src|href)="(.*?)"', html)
    for link in (scores, payoffs):
        svg = base64.b64decode(link.removeprefix("data:image/svg+xml;base64,")).decode()
        assert r"$\frac$ 剪" in svg
        assert "LastResort" not in svg  # the font of boxes
        assert "<script" not in svg
    assert set(tmp_path.iterdir()) == {roster, page}


@pytest.mark.parametrize(
    ("target", "message"),
    [("absent/a.html", "cannot write"), ("class.csv", "one of the inputs"), ("t.csv", "same file")],
)
def test_a_bad_target_is_refused_before_any_play(tmp_path, monkeypatch, target, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("evo.tournament.contest.hold", lambda *_, **__: pytest.fail("it played"))
    write_rows(tmp_path / "class.csv", [["Ada", 0.5]])
    with pytest.raises(evo.InputError, match=message):
        evo.round_robin("draw-or-stand", roster="class.csv", csv="t.csv", report=target)


def test_only_the_first_process_writes(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "evo.tournament.contest.hold", lambda *_, **__: played([[0.5]], seats=["first"])
    )
    monkeypatch.setattr("evo.devices.peers.is_first", lambda: False)
    evo.round_robin("draw-or-stand", 0.5, report=tmp_path / "class.html")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_matplotlib_waits_until_a_page_is_asked_for():
    script = "import sys, evo.api.round_robin; assert 'matplotlib' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_names_follow_their_scores_and_payoffs_into_rank_order():
    result = played([[0.5, 0.1, 0.3], [0.9, 0.5, 0.6], [0.7, 0.4, 0.5]], ["Al", "Bo", "Cy"])
    scores, _, payoffs = (chart.figure.axes[0] for chart in charts(DUEL, result))
    assert ticks(scores.yaxis) == ticks(payoffs.yaxis) == ticks(payoffs.xaxis) == ["Bo", "Cy", "Al"]
    assert scores.collections[0].get_segments()[2] == pytest.approx(
        np.array([[0.29, 2], [0.31, 2]])
    )
    assert payoffs.yaxis_inverted()
    assert payoffs.images[0].get_array()[0].tolist() == [0.5, 0.6, 0.9]


def test_equal_scores_share_a_place_and_the_win():
    (entrants,) = field.fields_of(DUEL, played([[0.2], [0.6], [0.6]], ["Al", "Bo", "Cy"]))
    assert field.winner(entrants).startswith("Bo (1) and Cy (2) tie, with a mean score of 0.600 ±")
    assert [row[:3] for row in field.standings(entrants).rows] == [
        ["1", "Bo", "1"],
        ["1", "Cy", "2"],
        ["3", "Al", "0"],
    ]


def test_each_seat_has_a_winner_and_a_grid_keeps_its_order():
    seats = ("ann", "bob")
    result = played([[0.4, 0.3, 0.1], [0.9, 0.5, 0.6]], seats=seats)
    winners = [field.winner(each).split(",")[0] for each in field.fields_of(game(*seats), result)]
    assert winners == ["Threshold 1 wins as ann", "Threshold 2 wins as bob"]
    *_, payoffs = charts(game(*seats), result)
    assert payoffs.figure.axes[0].images[0].get_array().tolist() == result.payoffs.tolist()


def test_a_lone_seat_has_its_notes_and_no_heat_map():
    result = replace(played([[0.2], [0.7]]), columns=("payoff",), notes=("Too noisy.",))
    html = round_robin.render(game("ann"), result)
    assert html.index("Threshold 1 wins") < html.index("Too noisy.") < html.index("Standings")
    assert re.findall('<figure id="(.*?)"', html) == ["scores-1"]


def test_a_large_field_is_thinned_and_it_says_so():
    skill = np.arange(600)
    result = played(skill - skill[:, None], [f"student {n}" for n in skill])
    scores, _, payoffs = charts(DUEL, result)
    assert "best 40 of 600" in scores.caption
    assert "120 by 120" in payoffs.caption
    assert len(ticks(payoffs.figure.axes[0].yaxis)) == 30
    table = field.standings(*field.fields_of(DUEL, result))
    assert (len(table.rows), table.note) == (500, "These are the best 500 of 600.")


def test_scores_are_plotted_by_threshold_beside_the_equilibrium():
    result = played([[0.5, 0.1, 0.3], [0.9, 0.5, 0.6], [0.7, 0.4, 0.5]])
    _, chart, payoffs = charts(DUEL, result, ["threshold:5/4"] * 2)
    axes = chart.figure.axes[0]
    marks = sorted(axes.collections[0].get_offsets().tolist())
    assert marks == pytest.approx(np.array([[0, 0.3], [1, 2 / 3], [2, 1.6 / 3]]))
    assert axes.lines[0].get_xdata()[0] == 1.25
    assert sum(payoffs.figure.axes[0].images[0].get_clim()) == pytest.approx(1)  # white at a draw
