"""What a run shows of its own course, and of what it used."""

import csv
import json
import tomllib
from pathlib import Path

import numpy as np
import pytest

import evo
from evo.core.monotonicity import is_monotone
from evo.devices.choice import running_on
from evo.games import le_her
from evo.inputs.loading import load
from evo.storage import history

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("evolved")
    return evo.run("draw-or-stand", method="evolution", seeds=3, games=64, out=out)


@pytest.mark.slow
def test_every_generation_of_every_seed_is_kept(run):
    assert len({len(column) for column in run.history.values()}) == 1
    for seed, repeat in enumerate(run.repeats):
        own = {name: column[run.history["seed"] == seed] for name, column in run.history.items()}
        assert own["step"].tolist() == list(range(1, 401))
        assert own["first.1"][-1] == pytest.approx(repeat.seats[0].params, abs=1e-12)
        best, mean = own["first.best_fitness"], own["first.mean_fitness"]
        assert best[0] > mean[0] + 0.01
        assert [best[-1], mean[-1]] == pytest.approx([0.5, 0.5], abs=1e-9)
        # The first generation is uniform.
        assert own["first.diversity"][0] == pytest.approx(12**-0.5, abs=0.06)
        np.testing.assert_allclose(own["first.diversity"], own["first.spread"], atol=1e-12)


@pytest.mark.slow
def test_past_the_stated_number_generations_thin_out(monkeypatch):
    monkeypatch.setattr(history, "_MOST_GENERATIONS", 100)
    steps = evo.run("draw-or-stand", method="evolution", seeds=3, games=64).history["step"][::3]
    assert steps[:100].tolist() == list(range(1, 101))
    assert (len(steps) < 140, steps[-1]) == (True, 400)


def test_a_saved_history_reads_back(run):
    (saved,) = evo.compare(run.run_dir)
    assert list(saved.history) == list(run.history)
    for name, column in run.history.items():
        np.testing.assert_array_equal(saved.history[name], column)


def test_format_1_has_a_history_of_its_first_seed():
    (old,) = evo.compare(Path(__file__).with_name("saved") / "format-1/evolution/finished")
    assert (set(old.history["seed"]), old.history["step"][-1]) == ({0}, 40)


def test_the_configuration_has_the_defaults_that_were_used(run):
    used = tomllib.loads(Path(run.run_dir, "config.toml").read_text())["used"]
    assert (used["payoffs"], used["opening_entrants"]) == ("exact", [64])
    assert used["stages"] == [
        {"method": "evolution", "family": "threshold", "tolerance": 1e-6, "steps": 400}
        | {"population": 64, "mutation": 0.2, "selection": "truncation", "crossover": "blend"}
    ]


@pytest.mark.slow
def test_resuming_keeps_to_them_whatever_the_defaults_have_become(workdir, monkeypatch):
    whole = evo.run("table.csv", method="replicator", out="run")
    for name in ("result.json", "checkpoint.npz"):
        Path("run", name).unlink()
    monkeypatch.setattr("evo.learners.replicator.affordable", lambda *_: 6400)
    assert evo.resume("run").stages[0].steps == whole.stages[0].steps != 6400


def test_the_report_has_bands_fitness_and_a_closing_round_robin(run):
    page = evo.write_report(run.run_dir).read_text()
    assert page.count("The band spans all 3 seeds") == 4
    assert all(f'id="{name}"' in page for name in ("fitness-1", "diversity", "closing"))
    closing = json.loads(Path(run.run_dir, "closing.json").read_text())
    names = {standing["name"] for standing in closing["standings"]}
    assert names == {"seed 0", "seed 1", "seed 2", "opening best", "start"}
    assert min(closing["payoffs"][0]) == pytest.approx(0.5)
    assert max(closing["payoffs"][0]) > 0.501


def test_a_short_repr_and_a_notebook_view(run, workdir):
    assert repr(run).startswith("<Run 'draw-or-stand': converged, exploitability")
    assert max(len(repr(run)), len(repr(run.seats[0]))) < 120
    assert run._repr_html_().count("<polyline") == 3
    Path("<i>.csv").write_text(",<b>,y\n<b>,1,1\ny,0,0\n")
    html = evo.run("<i>.csv")._repr_html_()
    assert ("&lt;b&gt;" in html, "<i>" in html, "chooses <b>" in html) == (True, False, False)


@pytest.mark.slow
def test_a_sweep_varies_options(cli):
    line = "sweep table.csv --method evolution --steps 5 --vary mutation=0.05,1/5 --out grid"
    runs = cli(f"{line} --vary selection=tournament --json").json["runs"]
    assert [run["varied"]["mutation"] for run in runs] == [0.05, 0.2]
    assert runs[0]["seats"] != runs[1]["seats"]
    assert Path(runs[1]["run_dir"]).name == "mutation=0.2,selection=tournament"
    with Path("grid/sweep.csv").open() as file:
        assert [row["mutation"] for row in csv.DictReader(file)] == ["0.05", "0.2"]
    assert "did you mean 'mutation'" in cli("sweep table.csv --vary mutaton=1").refusal
    assert "both set and varied" in cli(f"{line} --mutation 0.1").refusal
    assert "mutation is '7'" in cli("sweep table.csv --vary mutation=0.1,7").refusal


@pytest.mark.parametrize(
    ("game", "rules", "monotone"),
    [
        (le_her.le_her, {}, True),
        *(("le-her", {"ranks": r, "suits": s}, True) for r, s in ((2, 2), (5, 1), (30, 2))),
        ("draw-or-stand", {"players": 10, "redraws": 5}, True),
        ("draw-or-stand", {"visible": True, "faces": 6}, True),
        (EXAMPLES / "kuhn_poker.py", {}, False),
        (EXAMPLES / "von_neumann_poker.py", {}, False),
    ],
)
def test_thresholds_are_chosen_from_the_rules_whoever_wrote_them(game, rules, monotone):
    with running_on("cpu"):
        assert is_monotone(load(game, rules).game, 0) == monotone


def test_a_sweep_shows_a_figure_that_all_its_runs_have(cli):
    line = "sweep higher-lower --method gradient --steps 1 --games 64 --init table:0.2,0.9"
    assert "guesser's value" in cli(f"{line} --vary family=threshold,table").out


def test_a_sweep_keeps_no_run_that_was_held_to_another_tolerance(cli):
    assert cli("sweep table.csv --tolerance 1e-3 --out grid").code == 0
    for other in ("", "--tolerance 1e-4"):
        assert "other settings" in cli(f"sweep table.csv {other} --out grid").refusal
