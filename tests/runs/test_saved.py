"""Runs that an earlier version saved must still open. saved/README.md says how they were made."""

import json
import runpy
import shutil
from pathlib import Path

import pytest

import evo

SAVED = Path(__file__).with_name("saved")


def test_the_finished_run_opens():
    (run,) = evo.compare(SAVED / "finished")
    assert (run.status, run.agrees) == ("converged", True)
    assert run.seats[0].thresholds == pytest.approx([1 / 2], abs=1e-9)


def test_the_interrupted_run_resumes_to_the_finished_one(tmp_path):
    run = evo.resume(shutil.copytree(SAVED / "interrupted", tmp_path / "run"))
    assert run.status == "converged"
    assert run.seats[0].thresholds == pytest.approx([1 / 2], abs=1e-9)
    saved = json.loads((SAVED / "interrupted" / "tournament.json").read_text())
    assert run.tournament.seconds == saved["seconds"]


def test_compare_and_report_execute_no_code(cli):
    folder = shutil.copytree(SAVED / "finished", Path("run"))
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
    result = shutil.copytree(SAVED / "finished", Path("run")) / "result.json"
    result.write_text(change(result.read_text()))
    assert "result.json' is damaged" in cli("compare run").refusal
