"""What each command prints, and how it exits."""

import re
import shutil
import sys
from pathlib import Path

import pytest

import evo

FINISHED = Path(__file__).parents[1] / "runs" / "saved/format-1/built-in/finished"
QUICK = "table.csv --games 64"

# Scripts rely on these keys. More may be added, and none may go.
SEAT = {"name", "strategy", "value", "thresholds"}
RUN = {"game", "rules", "device", "seed", "status", "tolerance", "seats", "exploitability"}
RUN |= {"certificate", "tournament", "stages", "analytic", "run_dir"}


def test_run_saves_and_compare_and_resume_give_the_same_object(cli):
    outcome = cli(f"run {QUICK} --json")
    run = outcome.json
    assert (outcome.code, run["status"], run["certificate"]) == (0, "converged", "exact")
    assert run.keys() >= RUN
    assert run["tournament"].keys() >= {"entrants", "games", "seconds", "standings"}
    assert run["stages"][0].keys() >= {"method", "steps", "seconds", "seats", "exploitability"}
    assert run["analytic"].keys() >= {"seats", "error"}
    for seat, name in zip(run["seats"], ["row", "column"], strict=True):
        assert seat.keys() >= SEAT
        assert seat["name"] == name
        assert seat["probabilities"] == pytest.approx([1 / 4, 1 / 2, 1 / 4], abs=1e-9)
    assert Path(run["run_dir"]).parent == Path("runs")
    assert outcome.err.index(f"Saving in {run['run_dir']}") < outcome.err.index("round robin")
    assert cli(f"resume {run['run_dir']} --json").json == run
    assert cli(f"compare {run['run_dir']} --json").json == {"runs": [run]}


def test_a_run_that_stops_short_exits_1_wherever_it_is_judged(cli):
    outcome = cli(f"run {QUICK} --method regret --steps 3 --out short")
    assert (outcome.code, "Not converged" in outcome.out) == (1, True)
    assert cli("resume short").code == cli("compare short").code == 1
    assert cli(f"compare {FINISHED} short").code == 1
    assert cli("compare short --tolerance 1").code == 0


def test_seeds_add_repeats(cli):
    run = cli(f"run {QUICK} --seeds 2 --json").json
    assert [repeat.keys() for repeat in run["repeats"]] == [
        {"seats", "exploitability", "payoff_scale"}
    ] * 2


def test_evaluate(cli):
    found = cli("evaluate draw-or-stand 0.5 --card 0.56 --json").json
    assert found.keys() >= {"seats", "exploitability", "certificate", "actions"}
    assert found["actions"] == pytest.approx({"stand": 0.34, "redraw": 0.375})
    assert [seat["best_reply"].keys() >= SEAT for seat in found["seats"]] == [True, True]
    shown = cli("evaluate draw-or-stand 0.5 --card 0.56").out
    assert "Holding 0.56" in shown
    assert "Best: redraw." in shown


def test_tournament(cli):
    table = cli("tournament table.csv rock paper --json").json
    assert table.keys() >= {"rows", "columns", "payoffs", "stderr", "games", "seconds", "standings"}
    assert table["payoffs"] == [[0, -1], [1, 0]]
    ratings = {"seat", "strategy", "score", "elo", "nash_weight", "alpha_rank"}
    assert table["standings"][0].keys() >= ratings


def test_invade(cli):
    line = "invade table.csv rock paper --rule symmetric=true --intensity 0 --individuals 4"
    found = cli(f"{line} --trials 1e3 --json").json
    assert found["exact"] == pytest.approx(1 / 4)
    assert found["simulated"] == pytest.approx(1 / 4, abs=4 * found["stderr"])
    assert "simulated 1,000 times" in cli(f"{line} --trials 1e3").out


def test_games_and_devices(cli):
    listed = cli("games --json").json["games"]
    assert [game["name"] for game in listed] == [
        "draw-or-stand",
        "higher-lower",
        "le-her",
        "pig",
        "prisoners-dilemma",
    ]
    assert list(listed[2]["seats"]) == ["paul", "pierre"]
    assert "golden" in listed[0]["strategies"]
    assert cli("devices --device cpu --json").json["device"] == "cpu"


def test_the_cpu_notice_is_one_line_and_only_for_auto(cli):
    if evo.list_devices().device == "gpu":
        pytest.skip("this machine has a GPU")
    assert re.fullmatch(r"No GPU .* CPU .*\n", cli("evaluate table.csv rock").err)
    assert cli("evaluate table.csv rock --device cpu").err == ""


def test_what_a_game_file_prints_does_not_corrupt_the_json(cli):
    kuhn = (Path(__file__).parents[2] / "examples" / "kuhn_poker.py").read_text()
    Path("noisy.py").write_text(f"{kuhn}\nprint('hello')\n")
    outcome = cli("games noisy.py --json")
    assert (outcome.json["games"][0]["name"], outcome.err) == ("noisy.py", "hello\n")


def test_names_stay_text(cli):
    Path("class.csv").write_text("name,strategy\n[bold]Ann[/x] :smile:,rock\n=1+1\x1b[2J,paper\n")
    outcome = cli("tournament table.csv --roster class.csv --csv out.csv")
    assert "[bold]Ann[/x] :smile:" in outcome.out
    assert "\x1b" not in outcome.out + outcome.err
    assert "\n'=1+1" in Path("out.csv").read_text()
    assert "Saved in [red]x[" in cli(f"run {QUICK} --out '[red]x['").out


@pytest.mark.parametrize(
    "line",
    [
        "games",
        "devices",
        f"resume {FINISHED}",
        "compare saved saved",
        "tournament table.csv",
        "evaluate draw-or-stand golden",
    ],
)
def test_output_fits_a_terminal_and_is_plain_in_a_pipe(cli, monkeypatch, line):
    shutil.copytree(FINISHED, "saved")
    line = line.replace(str(FINISHED), "saved")
    piped = cli(line)
    assert piped.code == 0
    assert not re.search(r"\x1b| \n", piped.out)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = re.sub(r"\x1b\[[\d;]*m", "", cli(line).out)
    assert 0 < max(map(len, shown.splitlines())) <= 80


@pytest.mark.parametrize(
    ("error", "code", "said"),
    [
        (ZeroDivisionError("oh\nno"), 3, "ZeroDivisionError: oh (set EVO_DEBUG=1"),
        (MemoryError(), 3, "out of memory"),
        (KeyboardInterrupt(), 130, "Interrupted."),
    ],
)
def test_a_failure_is_one_line(cli, monkeypatch, error, code, said):
    def fail(**options):
        raise error

    monkeypatch.setattr("evo.api.listing.list_devices", fail)
    outcome = cli("devices --json")
    assert (outcome.code, outcome.out, outcome.err.count("\n")) == (code, "", 1)
    assert said in outcome.err
