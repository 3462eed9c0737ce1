"""Several devices and several processes, all on 127.0.0.1."""

import socket
from pathlib import Path

import numpy as np
import pytest

TOURNAMENT = "tournament higher-lower 0.3 0.5 mixed:0..1 --games 1001 --json"
RUN = "higher-lower --method regret --steps 20 --population 5 --games 64"


@pytest.fixture
def pair(spawn):
    """Starts a command line as two processes. The second may be given more options."""

    def start(line, more=""):
        with socket.create_server(("127.0.0.1", 0)) as free:
            cluster = f"--coordinator 127.0.0.1:{free.getsockname()[1]} --processes 2"
        first = spawn(f"{line} {cluster} --process-id 0")
        return first, spawn(f"{line} {cluster} --process-id 1 {more}")

    return start


def assert_same_table(found, expected):
    for key in ("payoffs", "stderr"):
        np.testing.assert_allclose(found[key], expected[key], rtol=1e-11)


def test_four_devices_give_the_table_of_one(cli, spawn):
    four = spawn(TOURNAMENT, JAX_NUM_CPU_DEVICES="4").outcome()
    assert_same_table(four.json, cli(TOURNAMENT).json)


def test_two_processes_give_the_table_of_one_and_only_the_first_speaks(cli, pair):
    first, second = pair(f"{TOURNAMENT} --csv out.csv")
    assert second.outcome() == (0, "", "")
    assert_same_table(first.outcome().json, cli(TOURNAMENT).json)
    assert Path("out.csv").exists()


def test_a_lost_process_ends_the_other_and_the_run_resumes(cli, pair, numbers):
    first, second = pair(f"run {RUN} --out lost")
    first.wait_for("Saving in lost")
    second.kill()
    code, out, err = first.outcome()
    assert (code, out) == (3, "")
    assert err.splitlines()[-1].startswith("error: a process was lost")
    assert all(line.endswith("…") for line in err.splitlines()[:-1])

    first, second = pair("resume lost --json")
    unbroken = cli(f"run {RUN} --json")
    assert second.outcome() == (unbroken.code, "", "")
    assert numbers(first.outcome().json["stages"]) == numbers(unbroken.json["stages"])


def test_all_processes_refuse_what_the_first_refuses(pair):
    Path("taken").mkdir()
    Path("taken/run.json").touch()
    for process in pair("run table.csv --out taken", "--out elsewhere"):
        assert "'taken' already holds a run" in process.outcome().refusal
    assert not Path("elsewhere").exists()


def test_processes_with_different_options_are_refused(pair):
    for process in pair(TOURNAMENT, "--seed 7"):
        assert "seed" in process.outcome().refusal


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--processes 2", "give all three"),
        ("--coordinator 127.0.0.1:7654 --process-id 0", "give all three"),
        ("--coordinator 127.0.0.1:7654 --processes 0 --process-id 0", "--processes is 0"),
        ("--coordinator 127.0.0.1:7654 --processes 2 --process-id 2", "use 0 to 1"),
        ("--coordinator 127.0.0.1:7654 --processes 2 --process-id -1", "use 0 to 1"),
        ("--coordinator 127.0.0.1 --processes 2 --process-id 0", "HOST:PORT"),
        ("--coordinator 127.0.0.1:70000 --processes 2 --process-id 0", "HOST:PORT"),
    ],
)
def test_bad_or_partial_flags_are_refused(cli, flags, said):
    assert said in cli(f"{TOURNAMENT} {flags}").refusal


def test_a_port_in_use_is_refused(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        flags = f"--coordinator 127.0.0.1:{taken.getsockname()[1]} --processes 2 --process-id 0"
        assert "a free port" in cli(f"{TOURNAMENT} {flags}").refusal
