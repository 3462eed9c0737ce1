"""Runs that are moved, and machines that are set up otherwise."""

import shutil
from pathlib import Path

import pytest

import evo
from evo.devices import choice

GAME = """
from evo import Die, game
{}
@game(seats=["a"], deal=[Die(6)])
def keep(deal, ask):
    return [deal[0] if ask("a", "keep", ["no", "yes"], sees=deal[0]) == "yes" else PRIZE]
"""


def unfinished(source):
    Path("project").mkdir()
    Path("project/keep.py").write_text(source)
    Path("project/stakes_of_keep.py").write_text("PRIZE = 3.5")
    run = evo.run("project/keep.py", out="project/runs/one")
    Path("project/runs/one/result.json").unlink()
    return run


def test_a_runs_folder_resumes_without_its_game(workdir):
    run = unfinished(GAME.format("PRIZE = 3.5"))
    shutil.move("project/runs/one", "sent")
    shutil.rmtree("project")
    assert evo.resume("sent").seats == run.seats
    assert evo.run(config="sent/config.toml").seats == run.seats


def test_a_moved_project_resumes_with_its_modules(workdir):
    run = unfinished(GAME.format("from stakes_of_keep import PRIZE"))
    shutil.move("project", "moved")
    Path("keep.py").write_text("raise SystemExit('another game of that name')")
    assert evo.resume("moved/runs/one").seats == run.seats


@pytest.mark.slow
def test_a_users_own_strategies_module_stays_theirs(spawn):
    Path("strategies.py").write_text("PRIZE = 3.5")
    Path("keep.py").write_text(GAME.format("from strategies import PRIZE"))
    assert spawn("run keep.py --json").outcome().json["seats"][0]["value"] == pytest.approx(4.25)


@pytest.mark.parametrize(
    ("platforms", "hidden"), [("", False), ("gpu", False), ("cuda,cpu", False), ("cpu", True)]
)
def test_jax_platforms_is_blamed_only_if_it_hides_the_gpu(monkeypatch, platforms, hidden):
    def none(**_):
        raise RuntimeError

    monkeypatch.setenv("JAX_PLATFORMS", platforms)
    monkeypatch.setattr("jax.local_devices", none)
    assert ("JAX_PLATFORMS" in choice._gpu_problem.__wrapped__()) == hidden


def test_a_report_leaves_out_cards_that_never_come_and_keeps_names_whole(workdir):
    long = "跟注 and see whether the other has anything"

    @evo.game(seats=["a"], deal=[evo.Die(6)])
    def twice(deal, ask):
        if deal[0] <= 2:
            return [0]
        return [deal[0] - 4.5 if ask("a", "go", [long, "no"], sees=deal[0]) == long else 0]

    run = evo.run(twice, out="run")
    assert run.seats[0].unreached == (((0, 2),),)
    assert "are left blank" in evo.write_report("run").read_text()
    drawing = next(Path("run").rglob("decision-1.svg")).read_text()
    assert "anything" in drawing
    assert "LastResort" not in drawing
