from pathlib import Path

import pytest

from evo.inputs import settings

CONFIG = 'game = "../table.csv"\nmethod = "regret"\nsteps = 3\nseed = 5\ngames = 64\nout = "run"\n'


def test_flags_win_and_paths_start_from_the_file(cli):
    Path("job").mkdir()
    Path("job/job.toml").write_text(CONFIG)
    run = cli("run --config job/job.toml --seed 6 --json").json
    assert (run["seed"], run["stages"][0]["steps"], run["run_dir"]) == (6, 3, "job/run")


def test_rules_are_merged_one_by_one():
    found = settings.merged({"rules": {"ranks": 5, "suits": 2}}, {"rules": ["suits=3"]})
    assert found.rules == {"ranks": 5, "suits": "3"}


@pytest.mark.slow
def test_a_saved_configuration_reproduces_its_run(cli, numbers):
    options = "--method evolution --seeds 2 --population 5 --games 64 --steps 12 --tolerance 0"
    cli(f"run higher-lower {options} --seed {2**40} --mutation 1/30 --init 1/3 --out first")
    cli("run --config first/config.toml --out again")
    cli("run --config first/config.toml --out other --seed 0")
    assert numbers(Path("first")) == numbers(Path("again")) != numbers(Path("other"))


def test_any_text_survives_being_saved(tmp_path):
    rules = {"név": 'a "b"\\\n\x7f😀', "tiny": 1e-300, "cap": float("inf"), "on": True}
    saved = settings.Settings(game="le-her", init=("paul=6", "7;8"), tolerance=1 / 3, rules=rules)
    (tmp_path / "config.toml").write_text(settings.to_toml(saved), encoding="utf-8")
    assert settings.merged(settings.read_config(tmp_path / "config.toml")) == saved


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "a.toml").write_text(CONFIG)
    (tmp_path / "b.toml").write_text(CONFIG.replace("seed", "Seed"), encoding, newline="\r\n")
    assert settings.read_config(tmp_path / "b.toml") == settings.read_config(tmp_path / "a.toml")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("tolerence = 1e-6", "did you mean 'tolerance'"),
        ("method = gradient", "line 1"),
        ("steps = true", "whole number"),
        ("seed = 1\nSeed = 2", "twice"),
        ('out = ["a", "b"]', "one name"),
        (f"seed = {'9' * 5000}", "TOML"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_name_the_file(cli, text, said):
    Path("job.toml").write_text(text + "\n")
    message = cli("run table.csv --config job.toml").refusal
    assert "job.toml" in message
    assert said in message
