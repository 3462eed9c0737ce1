"""The disk cache of compiled programs spares the work, and never serves another's code."""

import os
from contextlib import contextmanager
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import evo
from evo.core.payoffs import table_compiled
from evo.inputs.loading import load
from evo.jax_utils import disk_cache, fingerprints
from evo.jax_utils.compiling import compiled
from evo.jax_utils.fingerprints import fingerprint
from evo.learners.driver import advance
from evo.tournament import batches


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "folder", tmp_path)
    # What JAX takes from its own cache cannot be saved again.
    with jax._src.config.persistent_cache_min_compile_time_secs(1e9):
        yield tmp_path


def betting(stake):
    @evo.game(seats=["a", "b"], deal=[evo.Die(3), evo.Die(3)])
    def rules(deal, ask):
        bets = [ask(seat, "bet", ["yes", "no"], sees=x) for seat, x in zip("ab", deal, strict=True)]
        won = (stake if bets == ["yes"] * 2 else 1) * (1 if deal[0] > deal[1] else -1)
        return won, -won

    return rules


def test_a_second_start_neither_traces_nor_compiles(folder, monkeypatch):
    def table():
        monkeypatch.setattr(table_compiled, "_ready", {})
        return evo.round_robin(betting(7), population=9, payoffs="exact").payoffs

    first = table()
    monkeypatch.setattr(table_compiled, "jitted", None)
    np.testing.assert_array_equal(table(), first)


def test_games_of_one_name_differ_by_their_rules():
    two, again, three = (fingerprint(load(betting(stake)).game) for stake in (2, 2, 3))
    assert two == again != three
    assert None not in (two, three)
    game = load("draw-or-stand").game
    other = load("draw-or-stand", {"visible": True}).game
    assert fingerprint(game) != fingerprint(replace(game, closed_form=other.closed_form))


def test_an_edit_to_our_source_changes_every_fingerprint(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprints, "_ROOTS", (tmp_path,))
    monkeypatch.setattr(fingerprints, "_installation", fingerprints._installation.__wrapped__)
    (tmp_path / "a.py").write_text("x = 1")
    before = fingerprint(0)
    (tmp_path / "a.py").write_text("x = 2")
    assert fingerprint(0) != before


def test_a_users_code_goes_by_what_it_traces_to(folder):
    def times(factor):
        return compiled()(lambda x, *more: x * factor + sum(more))

    assert fingerprint(times) is None
    assert [float(times(factor)(np.float32(1), 1, -1)) for factor in (2, 3, 2)] == [2, 3, 2]
    assert len(list(folder.iterdir())) == 2


@pytest.mark.parametrize(
    "damage", [lambda x: x[: len(x) // 2], lambda x: x[:-1] + b"?", lambda x: b""]
)
def test_a_damaged_entry_is_replaced(folder, damage):
    def sine():
        return float(compiled()(lambda x: jnp.sin(x))(np.float32(1)))

    expected, (entry,) = sine(), folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert disk_cache.take(entry.name) is None
    assert sine() == expected
    assert disk_cache.take(entry.name)


@contextmanager
def updated(name, value):
    before = getattr(jax.config, name)
    jax.config.update(name, value)
    try:
        yield
    finally:
        jax.config.update(name, before)


@pytest.mark.parametrize(
    "switched_off",
    [
        lambda: updated("jax_enable_compilation_cache", False),
        lambda: updated("jax_compilation_cache_max_size", 0),
        lambda: updated("jax_disable_jit", True),
        lambda: jax._src.config.enable_compilation_cache(False),
        jax.disable_jit,
        lambda: jax.debug_nans(True),
    ],
)
def test_jaxs_switches_stop_reading_and_writing(folder, monkeypatch, switched_off):
    program = compiled()(lambda x: x.at[0].add(1))
    with switched_off(), monkeypatch.context() as patch:
        patch.setattr(disk_cache, "take", None)
        assert program(np.ones(2, "float32")).tolist() == [2, 1]
    assert not list(folder.iterdir())
    assert program(np.ones(2, "float32")).tolist() == [2, 1]
    assert len(list(folder.iterdir())) == 1


def test_without_jit_a_program_that_is_ready_runs_as_python(folder):
    traced = []

    @compiled("factor")
    def times(x, factor):
        traced.append(isinstance(x, jax.core.Tracer))
        return x * len(factor)

    assert times(np.float32(2), "abc") == 6
    with jax.disable_jit():
        assert times(np.float32(2), "abc") == 6
    assert traced == [True, False]


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        "run table.csv --method replicator --steps 1 --tolerance 1",
        "tournament prisoners-dilemma grim --payoffs sampled --games 2 --rule rounds=1",
    ],
)
def test_a_command_works_without_jit(spawn, workdir, line):
    done = spawn(line, JAX_DISABLE_JIT="1", JAX_COMPILATION_CACHE_DIR=str(workdir)).outcome()
    assert done.code == 0, done.err
    assert not list((workdir / "evotourney").iterdir())


def test_the_entries_used_longest_ago_make_room(folder, monkeypatch):
    monkeypatch.setattr(disk_cache, "MOST_BYTES", 2500)
    for age, key in enumerate("ab"):
        disk_cache.put(key, os.urandom(1000))
        os.utime(folder / key, (age, age))
    assert disk_cache.take("a")
    disk_cache.put("c", os.urandom(1000))
    assert {entry.name for entry in folder.iterdir()} == {"a", "c"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "option"), [("evolution", "mutation"), ("gradient", "learning_rate")]
)
def test_new_numbers_need_no_new_program(method, option):
    evo.run("higher-lower", method=method, steps=3, **{option: 0.1})
    programs = advance.jitted._cache_size()
    evo.run("higher-lower", method=method, steps=4, **{option: 0.2})
    assert advance.jitted._cache_size() == programs


def test_one_more_entrant_needs_no_new_program():
    evo.round_robin("draw-or-stand", population=5, games=256)
    programs = batches._add_batches.jitted._cache_size()
    assert len(evo.round_robin("draw-or-stand", population=6, games=256).standings) == 6
    assert batches._add_batches.jitted._cache_size() == programs


@pytest.mark.slow
def test_a_table_is_solved_without_compiling(spawn):
    done = spawn("run table.csv --json", JAX_LOG_COMPILES="1").outcome()
    assert done.json["status"] == "converged"
    assert "Compiling" not in done.err
