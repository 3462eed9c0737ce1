"""Ratings from win rates and from logs of matches, and tables that read back."""

from pathlib import Path

import numpy as np
import pytest

import evo


def ratings(text):
    Path("results.csv").write_text(text)
    standings = evo.round_robin("results.csv").standings
    first = [x for x in standings if x.seat == standings[0].seat]
    return {x.strategy.removeprefix("choose:"): x.elo for x in first}


@pytest.mark.parametrize("form", ["0.{}", "{}", "{}%"])
def test_win_rates_get_their_own_elo(workdir, form):
    rows = zip("abc", [[50, 52, 55], [48, 50, 53], [45, 47, 50]], strict=True)
    text = "".join(f"{name},{','.join(map(form.format, row))}\n" for name, row in rows)
    assert ratings(",a,b,c\n" + text) == pytest.approx({"a": 1516, "b": 1502, "c": 1481}, abs=1)


@pytest.mark.parametrize(
    ("header", "win", "loss", "draw"),
    [
        ("player 1,player 2,result\n", "Ann,Bob,1", "Bob,Ann,1", "Ann,Bob,0.5"),
        ("", "Ann,Bob,1", "Ann,Bob,0", "Bob,Ann,0.5"),
        ("date,White,Black,Result\n", "1 May,Ann,Bob,1-0", "2 May,Ann,Bob,0-1", ",Bob,Ann,½-½"),
        ("model_a,model_b,winner\n", "Bob,Ann,model_b", "Bob,Ann,model_a", "Ann,Bob,tie"),
        ("home;away;home goals;away goals\n", "Ann;Bob;3;1", "Ann;Bob;0;2", "Bob;Ann;1;1"),
        ("player,opponent,outcome\n", "Ann,Bob,win", "ann,Bob,L", "Ann,Bob,draw"),
        ("x,y,winner\n", "Bob,Ann,Ann", "Ann,Bob,Bob", "Ann,Bob,draw"),
        ("p1,p2,result\n", "Ann,Bob,1", "Ann,Bob,-1", "Ann,Bob,0"),
    ],
)
def test_a_log_of_matches_in_any_usual_form(workdir, header, win, loss, draw):
    found = ratings(header + "\n".join([win] * 5 + [loss] + [draw] * 2))
    assert found["Ann"] - found["Bob"] == pytest.approx(400 * np.log10(3), abs=0.1)


def test_pairs_count_as_often_as_they_met_and_need_not_all_meet(workdir):
    log = "winner,loser\n" + "Ann,Bob\n" * 30 + "Bob,Ann\n" * 10 + "Bob,Cy\nBob,Cy\nCy,Bob\n"
    found = ratings(log)
    assert found["Ann"] - found["Cy"] == pytest.approx(400 * np.log10(6), abs=0.5)
    assert any("never met (1)" in note for note in evo.round_robin("results.csv").notes)
    with pytest.raises(evo.InputError, match="row 3 has the result 'Cy'"):
        ratings("a,b,winner\nAnn,Bob,Ann\nAnn,Bob,Cy")


@pytest.mark.parametrize(
    ("payoffs", "rules"),
    [
        (np.array([[[2, 0], [0, 1]], [[1, 0], [0, 2]]]), {}),
        (np.array([[[2, 0], [0, 1]], [[3, 5], [5, 4]]]), {}),
        (np.array([[3, 0], [5, 1]]), {"symmetric": True}),
        (np.array([[3, 0], [5, 1]]), {}),
    ],
)
def test_a_written_table_reads_back_as_the_same_game(workdir, payoffs, rules):
    evo.round_robin(payoffs, rules=rules, csv="again.csv")
    both = (
        evo.evaluate(*game, "0.18,0.82", rules=x)
        for *game, x in [(payoffs, rules), ("again.csv", {})]
    )
    ours, theirs = ([seat.value for seat in found.seats] for found in both)
    assert ours == pytest.approx(theirs, abs=1e-14)
    assert evo.list_games("again.csv")[0].symmetric == bool(rules)
