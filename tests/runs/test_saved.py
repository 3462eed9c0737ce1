"""Runs that an earlier version saved must still open. saved/README.md says how they were made."""

import json
import runpy
import shutil
from pathlib import Path

import pytest

import evo
from evo.records import to_plain

SAVED = Path(__file__).with_name("saved")
FINISHED = SAVED / "format-1/built-in/finished"
CASES = sorted(str(run.parent.relative_to(SAVED)) for run in SAVED.glob("*/*/interrupted"))


@pytest.fixture
def saved(tmp_path):
    return shutil.copytree(SAVED, tmp_path / "saved")


@pytest.mark.parametrize("case", CASES)
def test_a_finished_run_opens_whole(case):
    (run,) = evo.compare(SAVED / case / "finished")
    written = json.loads((SAVED / case / "finished/result.json").read_text())
    assert to_plain(run) == written | {"run_dir": run.run_dir}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_an_interrupted_run_resumes_to_the_finished_one(saved, case):
    (whole,) = evo.compare(saved / case / "finished")
    run = evo.resume(saved / case / "interrupted")
    assert (run.status, run.payoffs, run.tolerance) == (
        whole.status,
        whole.payoffs,
        whole.tolerance,
    )
    assert run.tournament == whole.tournament
    for ours, theirs in zip(run.stages, whole.stages, strict=True):
        assert (ours.method, ours.steps) == (theirs.method, theirs.steps)
        for seat, expected in zip(ours.seats, theirs.seats, strict=True):
            assert seat.strategy.partition(":")[0] == expected.strategy.partition(":")[0]
            assert seat.thresholds == pytest.approx(expected.thresholds, abs=1e-4)
            assert seat.value == pytest.approx(expected.value, abs=1e-4)


def test_a_stage_carries_on_from_its_checkpoint(saved):
    shares = []
    evo.resume(
        saved / "format-1/replicator/interrupted", progress=lambda *news: shares.append(news[1])
    )
    assert min(filter(None, shares)) > 0.15


@pytest.mark.slow
def test_runs_of_several_seeds_have_reports(saved):
    evo.resume(saved / "format-1/seeds/interrupted")
    for run in ("evolution/finished", "seeds/interrupted"):
        assert "Over 2 repeats" in evo.write_report(saved / "format-1" / run).read_text()


def test_a_sweep_keeps_its_finished_runs(saved):
    folder = saved / "format-1/sweep"
    kept, _ = evo.sweep(
        "le-her", rules={"ranks": [3, 4]}, method="double-oracle", games=64, out=folder
    )
    assert kept.stages == evo.compare(SAVED / "format-1/sweep/ranks=3")[0].stages


def test_compare_and_report_execute_no_code(cli):
    folder = shutil.copytree(FINISHED, Path("run"))
    game = Path("run/game.py").resolve()
    game.write_text("open('executed', 'w').close()\n")
    for file in (folder / "config.toml", folder / "run.json", folder / "result.json"):
        file.write_text(file.read_text().replace("higher-lower", str(game)))
    assert cli("compare run").code == 0
    assert cli("report run --json").json == {"report": "run/report.html"}
    assert not Path("executed").exists()
    runpy.run_path(str(game))
    assert Path("executed").exists()


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text[:100],
        lambda text: text.replace('"status"', '"state"'),
        lambda text: text.replace('"tolerance": 1e-09', '"tolerance": "tight"'),
        lambda text: text.replace('"tolerance": 1e-09', '"tolerance": NaN'),
        lambda text: text.replace('"tolerance": 1e-09', '"tolerance": 1e999'),
        lambda text: json.dumps(json.loads(text) | {"seats": []}),
    ],
)
def test_a_damaged_result_is_named(cli, change):
    result = shutil.copytree(FINISHED, Path("run")) / "result.json"
    result.write_text(change(result.read_text()))
    assert "result.json' is damaged" in cli("compare run").refusal
