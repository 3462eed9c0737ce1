"""Several devices and several processes, all on 127.0.0.1."""

import re
import socket
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import evo
from evo.devices import peers
from evo.jax_utils import compiling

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


@pytest.mark.slow
def test_four_devices_give_the_table_of_one(cli, spawn):
    four = spawn(TOURNAMENT, JAX_NUM_CPU_DEVICES="4").outcome()
    assert_same_table(four.json, cli(TOURNAMENT).json)


@pytest.mark.slow
def test_two_processes_give_the_table_of_one_and_only_the_first_speaks(cli, pair):
    first, second = pair(f"{TOURNAMENT} --csv out.csv")
    assert second.outcome() == (0, "", "")
    assert_same_table(first.outcome().json, cli(TOURNAMENT).json)
    assert Path("out.csv").exists()


@pytest.mark.slow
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


@pytest.mark.slow
def test_all_processes_refuse_what_the_first_refuses(pair):
    Path("taken").mkdir()
    Path("taken/run.json").touch()
    for process in pair("run table.csv --out taken", "--out elsewhere"):
        assert "'taken' already holds a run" in process.outcome().refusal
    assert not Path("elsewhere").exists()


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    ["--seeds 3 --steps 5", "--population 512 --steps 2"],
)
def test_seeds_and_a_large_population_are_shared_out(cli, spawn, pair, options):
    line = f"run higher-lower --method evolution --games 64 {options} --json"
    first, second = pair(f"{line} --out two")
    four = spawn(f"{line} --out four", JAX_NUM_CPU_DEVICES="4")

    def thresholds(run):
        return [x["seats"][0]["thresholds"][0] for x in run.get("repeats", [run])]

    expected = thresholds(cli(line).json)
    assert second.outcome()[1:] == ("", "")
    for spread in (first, four):
        assert thresholds(spread.outcome().json) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("processes", "items", "used"),
    [([0] * 4, 1, None), ([0] * 4, 3, 3), ([0] * 4, 5, 3), ([0] * 4, 16, 4), ([0, 0, 1, 1], 2, 2)],
)
def test_work_divides_over_the_devices_of_every_process(monkeypatch, processes, items, used):
    devices = [SimpleNamespace(process_index=x) for x in processes]
    monkeypatch.setattr(compiling, "devices_in_use", lambda: devices)
    monkeypatch.setattr(compiling, "mesh_of", lambda chosen, axis: chosen)
    chosen = compiling.mesh_for(items)
    assert (chosen and len(chosen)) == used
    assert not chosen or {x.process_index for x in chosen} == set(processes)


@pytest.mark.slow
def test_each_process_runs_its_share_of_a_sweep(pair):
    first, second = pair("sweep table.csv --vary seed=1,2,3 --out grid --json")
    assert second.outcome() == (0, "", "")
    done = first.outcome()
    assert [run["seed"] for run in done.json["runs"]] == [1, 2, 3]
    assert re.findall(r"Saving in grid/seed=(\d)", done.err) == ["1", "3"]


def test_a_jax_without_the_key_value_store_is_named(monkeypatch):
    monkeypatch.delattr("jax._src.distributed.global_state")
    with pytest.raises(evo.InputError, match="key-value store"):
        peers.check_store()
