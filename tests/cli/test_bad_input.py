"""Bad input gets one line that names the value and the fix, exit 2, and changes nothing."""

import errno
import os
from pathlib import Path

import pytest

from evo.devices import choice

CASES = [
    ("run draw-or-stnd", "'draw-or-stnd'", "did you mean 'draw-or-stand'"),
    ("run", "no game", "name one"),
    ("run missing.py", "missing.py", "check the path"),
    ("run missing.csv", "missing.csv", "no such file"),
    ("rnu le-her", "rnu", "evo --help"),
    ("run le-her --sed 3", "--sed", "evo run --help"),
    ("evaluate le-her", "STRATEGY", "evo evaluate --help"),
    ("evaluate higher-lower 1.5", "1.5", "0 to 1"),
    ("evaluate higher-lower nan", "nan", "number"),
    ("evaluate higher-lower -0.5", "-0.5", "0 to 1"),
    ("evaluate higher-lower -1/2", "-1/2", "0 to 1"),
    ("tournament higher-lower 0.5 -.5", "-.5", "0 to 1"),
    ("invade draw-or-stand 0.5 -1", "-1", "0 to 1"),
    ("run higher-lower --init -0.5", "-0.5", "0 to 1"),
    ("evaluate higher-lower table:0.5,1.2", "1.2", "0 to 1"),
    ("evaluate higher-lower mixed:0.5@-1,0.7@2", "-1", ":"),
    ("evaluate draw-or-stand goldn", "goldn", "did you mean 'golden'"),
    ("evaluate draw-or-stand 0.1 0.2 0.3", "3 strategies", "one for each"),
    ("evaluate higher-lower 0.5 --card 7", "7", "0 to 1"),
    ("run higher-lower --population 0", "population is '0'", "from 1 to 16,384"),
    ("run higher-lower --population 5000", "5,000", "2 to 4,097"),
    ("tournament higher-lower --population 1000000000", "1000000000", "to 16,384"),
    ("tournament higher-lower --games 1e13", "1e13", "to 1,000,000,000,000"),
    ("tournament higher-lower --top 0", "top is '0'", "from 1"),
    ("run higher-lower --steps 2.5", "2.5", "whole number"),
    ("run higher-lower --steps many", "many", "whole number"),
    ("run higher-lower --seeds 257", "257", "to 256"),
    ("run higher-lower --seed -1", "-1", "from 0"),
    ("run higher-lower --tolerance nan", "nan", "from 0 to 1"),
    ("run higher-lower --tolerance 1/0", "1/0", "from 0 to 1"),
    ("run higher-lower --method gradiant", "gradiant", "did you mean 'gradient'"),
    ("run higher-lower --method ''", "method ''", "Choose from"),
    ("run higher-lower --family tabel", "tabel", "did you mean 'table'"),
    ("run higher-lower --device tpu", "tpu", "auto, cpu, gpu"),
    ("run draw-or-stand --rule players", "players", "KEY=VALUE"),
    ("run draw-or-stand --rule player=3", "'player'", "did you mean 'players'"),
    ("run draw-or-stand --rule players=1000000", "1000000", "2 to 10"),
    ("sweep draw-or-stand --rule players=2,99", "99", "2 to 10"),
    (f"sweep le-her --rule ranks={'3,' * 40}3 --rule suits={'3,' * 40}3", "1,681", "1,000"),
    ("invade draw-or-stand 0.5 0.6 --individuals 1", "individuals is '1'", "from 2"),
    ("run table.csv --out table.csv", "table.csv", "choose another"),
    ("run table.csv --out table.csv/run", "table.csv/run", "choose another"),
    (f"run table.csv --out {'x' * 300}", "xxx", "choose another"),
    ("sweep table.csv --out table.csv", "table.csv", "choose another"),
    ("tournament table.csv --csv table.csv", "table.csv", "another file"),
    ("tournament table.csv --csv missing/out.csv", "missing/out.csv", "folder that exists"),
    ("tournament table.csv --csv .", "'.'", "name a file"),
    (f"tournament table.csv --csv {'x' * 300}", "xxx", "choose another"),
    ("tournament table.csv --roster missing.csv", "missing.csv", "no such file"),
    ("tournament higher-lower --independent --payoffs exact", "--independent", "drop one"),
    ("export le-her --to game.txt", "game.txt", ".efg or .nfg"),
    ("export higher-lower --to game.efg", "continuous", "use dice"),
    ("export higher-lower --to game.nfg", "two seats", ".efg"),
    ("export table.csv rock --to game.efg", "entrants", ".nfg"),
    ("run --config missing.toml", "missing.toml", "no such file"),
    ("resume nowhere", "nowhere", "evo run"),
    (f"resume {'x' * 300}", "xxx", "evo run"),
    ("compare table.csv", "table.csv", "evo run"),
    ("compare nowhere --tolerance -1", "-1", "from 0 to 1"),
    ("report .", "'.'", "evo run"),
    ("games --rule ranks=5", "rules", "name one"),
]


@pytest.mark.parametrize(("line", "value", "fix"), CASES, ids=[case[0][:50] for case in CASES])
def test_refused(cli, contents, line, value, fix):
    before = contents(".")
    message = cli(line).refusal
    assert value in message
    assert fix in message
    assert contents(".") == before


@pytest.mark.parametrize("name", ["run.json", "config.toml", "result.json", "history.csv"])
@pytest.mark.parametrize("line", ["run table.csv --out out/default", "sweep table.csv --out out"])
def test_nothing_in_a_folder_is_overwritten(cli, contents, line, name):
    Path("out/default").mkdir(parents=True)
    Path("out/default", name).write_text("mine")
    before = contents(".")
    assert "out/default" in cli(line).refusal
    assert contents(".") == before


def test_a_folder_without_permission(cli, monkeypatch):
    def refuse(*args, **options):  # the tests may run as root, whom no mode stops
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))

    monkeypatch.setattr(Path, "mkdir", refuse)
    assert "'theirs' (Permission denied)" in cli("run table.csv --out theirs").refusal


def test_a_pipe_is_not_replaced_by_a_file(cli):
    os.mkfifo("pipe.csv")
    assert "name a file" in cli("tournament table.csv --csv pipe.csv").refusal
    assert Path("pipe.csv").is_fifo()


@pytest.mark.parametrize("command", ["devices", "run table.csv", "evaluate table.csv rock"])
def test_asking_for_a_missing_gpu_says_what_to_install(cli, command):
    if choice.choose("auto").device == "gpu":
        pytest.skip("this machine has a GPU")
    assert "install" in cli(f"{command} --device gpu").refusal
    assert not Path("runs").exists()


def test_control_codes_in_a_value_stay_off_the_terminal(cli):
    assert "\x1b" not in cli("run '\x1b[2J\nx'").refusal
    assert "\x1b" not in cli("run '--\x1b[2J\nx'").refusal
