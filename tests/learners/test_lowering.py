"""Every hot kernel lowers for CUDA, with its products at full precision. That needs no GPU."""

import re
from pathlib import Path

import jax
import numpy as np
import pytest

from evo.core.engine import engine_of
from evo.engines.sequence_form import sources
from evo.engines.sequence_form.buckets import Buckets
from evo.engines.sequence_form.kernels import Independent, Shared
from evo.inputs.families import families_of
from evo.inputs.loading import load
from evo.jax_utils import bits, compiling
from evo.learners import extensive_form_class, learner_class
from evo.learners.protocol import Task, Tick
from evo.strategies.arrays import in_fixed_point
from evo.strategies.curve import batch
from evo.strategies.families import Table, Threshold
from evo.strategies.functions import Neural
from evo.strategies.spaces import space_of

KEY = bits.keys(0)[0]
FLOAT_HISTOGRAM = re.compile(
    r'stablehlo\.scatter"(?!.*unique_indices = true).*\n.*f(32|64)>.*\n.*stablehlo\.add'
)


def lowered(function, *arguments) -> str:
    text = jax.export.export(jax.jit(function), platforms=["cuda"])(*arguments).mlir_module()
    for product in re.findall(r"stablehlo\.dot_general.*", text):
        assert "f32" not in product or "HIGHEST, HIGHEST" in product, product
    # A GPU adds floats into a histogram in no fixed order, so a run would not reproduce.
    assert not FLOAT_HISTOGRAM.search(text)
    return text


@pytest.mark.parametrize(
    "fault",
    [lambda x: x @ x, lambda x: x.at[x[0].astype(int)].add(x)],
    ids=["product", "histogram"],
)
def test_the_checks_catch_what_they_look_for(fault):
    with pytest.raises(AssertionError):
        lowered(fault, np.ones((4, 4), "float32"))


@pytest.mark.parametrize("name", ["draw-or-stand", "le-her"])
@pytest.mark.parametrize("kind", [Shared, Buckets, Independent])
def test_round_robin_kernels(name, kind):
    game = load(name).game
    rows, columns = (batch(space_of(seat.layout).population(8)) for seat in game.seats)
    streams = [np.zeros((8, 8), "uint32")] * (kind is Independent)
    kernel = kind.of(game, 0, rows, [None, columns], 1024, *streams)
    text = lowered(lambda k, deals: k.total(KEY, np.int64(0), deals), kernel, np.int64(1024))
    assert ("dot_general" in text) == (kind is Shared)


def test_buckets_read_tables_by_a_product():
    game, rng = load("draw-or-stand").game, np.random.default_rng(0)
    family = Table(game.seats[0].layout)
    tables = batch([family.apply(family.init(rng)) for _ in range(3)])
    kernel = Buckets.of(game, 0, tables, [None, tables], 1024)
    assert "dot_general" in lowered(lambda k: k.total(KEY, np.int64(0), np.int64(1024)), kernel)


@pytest.mark.parametrize(
    ("method", "sampled"),
    [
        *((method, False) for method in ("fictitious-play", "replicator", "moran")),
        *((method, s) for method in ("gradient", "evolution", "regret") for s in (False, True)),
    ],
)
def test_learners_steps(method, sampled):
    game = load("le-her").game
    payoffs = sources.Drawn(game=game, deals=1024) if sampled else sources.exact(game)
    family = Table if method == "regret" else Threshold
    families = tuple(family(seat.layout) for seat in game.roles)
    learner = learner_class(method).create(Task(payoffs, families, KEY[None]))
    step = lambda learner, state, at: learner.step(state, Tick(0, KEY, at))  # noqa: E731
    assert "func.func public @main" in lowered(step, learner, learner.init(None, KEY), np.int64(0))


@pytest.mark.slow
@pytest.mark.parametrize("method", ["gradient", "evolution"])
def test_steps_of_a_network(method):
    game = load("le-her").game
    task = Task(sources.exact(game), tuple(Neural(s.layout) for s in game.roles), KEY[None])
    learner = learner_class(method).create(task)
    step = lambda learner, state, at: learner.step(state, Tick(0, KEY, at))  # noqa: E731
    assert "stablehlo.tanh" in lowered(step, learner, learner.init(None, KEY), np.int64(0))


@pytest.mark.parametrize(
    ("method", "family"),
    [
        *((method, "table") for method in ("regret", "fictitious-play", "replicator", "evolution")),
        ("gradient", "network"),
    ],
)
def test_steps_on_a_game_tree(method, family):
    game = load(Path(__file__).parents[2] / "examples" / "kuhn_poker.py").game
    task = Task(engine_of(game).finite_payoffs, families_of(game, family), KEY[None])
    learner = extensive_form_class(method).create(task)
    step = lambda learner, state, at: learner.step(state, Tick(0, KEY, at))  # noqa: E731
    assert "stablehlo.gather" in lowered(step, learner, learner.init(None, KEY), np.int64(0))


@pytest.mark.parametrize(("first", "until"), [(0, 0), (3, 9), (5, 101), (0, 64)])
def test_a_gpus_loop_takes_every_step_once_and_in_order(monkeypatch, first, until):
    monkeypatch.setitem(compiling.WIDTHS, "cpu", compiling.WIDTHS["gpu"])
    expected = 1
    for step in range(first, until):
        expected = (3 * expected + step) % 9973
    assert compiling.looped(first, until, lambda i, x: (3 * x + i) % 9973, 1) == expected


@pytest.mark.parametrize("size", [1e-20, 1.0, 1e25])
def test_a_gpus_sums_by_card_keep_float32s_digits(size):
    values, index = size * np.random.default_rng(0).random(999, "float32"), np.arange(999) % 3
    with jax.enable_x64(True):
        found = in_fixed_point(lambda x, i: jax.ops.segment_sum(x, i, 3))(values, index)
    np.testing.assert_allclose(found, np.bincount(index, values), rtol=2e-7)
