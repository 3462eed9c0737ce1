"""What only a process of its own can show."""

import signal
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from evo.cli import process


def test_help_does_not_import_jax(spawn):
    outcome = spawn("run --help", PYTHONPROFILEIMPORTTIME="1").outcome()
    imported = {line.rpartition("|")[2].strip() for line in outcome.err.splitlines()}
    assert outcome.code == 0
    assert "typer" in imported
    assert "jax" not in imported


@pytest.mark.slow
def test_the_library_leaves_jax_and_the_environment_alone():
    script = """
import os, jax
from jax._src import xla_bridge
state = lambda: (dict(jax.config.values), dict(os.environ))
before = state()
from evo import *
assert not xla_bridge.backends_are_initialized(), "importing made an array"
assert state() == before
list_games("higher-lower")
assert state()[0] == before[0]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.slow
def test_a_forced_cuda_platform_falls_back_without_a_traceback(spawn):
    outcome = spawn("devices --json", JAX_PLATFORMS="cuda", CUDA_VISIBLE_DEVICES="").outcome()
    assert (outcome.code, outcome.json["device"], outcome.err) == (0, "cpu", "")


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_a_live_run_is_locked_and_a_signal_ends_it(cli, spawn, number):
    live = spawn("run table.csv --method moran --steps 1e10 --tolerance 0 --out 'my run'")
    live.wait_for("Saving in my run")
    assert "in use by another process" in cli("resume 'my run'").refusal
    live.send_signal(number)
    code, out, err = live.outcome()
    assert (code, out) == (130, "")
    assert err.endswith("Interrupted. To finish the run: evo resume 'my run'\n")
    assert "Traceback" not in err


def test_a_cache_that_others_can_write_to_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    folder = Path(process.private_cache())
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    folder.chmod(0o777)
    assert process.private_cache() is None


@pytest.mark.parametrize(
    "value", ["0", "f", "False", "n", "NO", "off", "1", "t", "True", "y", "on"]
)
def test_the_caches_switch_is_read_as_jax_reads_it(tmp_path, monkeypatch, value):
    from jax._src.config import bool_env

    variables = {"JAX_ENABLE_COMPILATION_CACHE": value, "XDG_CACHE_HOME": str(tmp_path)}
    monkeypatch.setattr(process.os, "environ", variables)
    monkeypatch.setattr(process, "sys", SimpleNamespace(modules={}))  # JAX is not yet imported
    monkeypatch.setattr(process.disk_cache, "folder", None)
    process.prepare(None)
    assert (tmp_path / "evotourney").exists() == bool_env("JAX_ENABLE_COMPILATION_CACHE", True)
