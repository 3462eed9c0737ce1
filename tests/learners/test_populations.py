"""Evolution, replicator dynamics, the Moran process and the double oracle."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import evo
from evo.engines.normal_form.engine import game_of
from evo.engines.sequence_form import sources
from evo.formats.table import PayoffTable
from evo.jax_utils import bits
from evo.learners.driver import drive
from evo.learners.moran import Moran
from evo.learners.protocol import Task
from evo.learners.replicator import Replicator
from evo.strategies import shapes
from evo.strategies.families import Table

GOLDEN = (5**0.5 - 1) / 2


@pytest.mark.slow
def test_evolution_finds_the_golden_threshold_in_independent_repeats():
    run = evo.run("draw-or-stand", method="evolution", seeds=3)
    cuts = [repeat.seats[0].thresholds[0] for repeat in run.repeats]
    assert cuts == pytest.approx([GOLDEN] * 3, abs=1e-6)
    assert len(set(cuts)) == 3
    assert (run.spread[0].mean, run.spread[0].deviation) == pytest.approx(
        (np.mean(cuts), np.std(cuts, ddof=1)), rel=1e-9, abs=0
    )


@pytest.mark.slow
@pytest.mark.parametrize("family", ["threshold", "table"])
def test_evolution_does_not_circle_on_le_her(family):
    run = evo.run("le-her", method="evolution", family=family)
    assert run.exploitability < 1e-7
    assert [seat.thresholds[0] for seat in run.seats] == pytest.approx([6.375, 7.625], abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("game", ["draw-or-stand", "le-her"])
@pytest.mark.parametrize(("method", "bound"), [("replicator", 1e-4), ("double-oracle", 1e-10)])
def test_exploitability_of_a_default_run(game, method, bound):
    run = evo.run(game, method=method)
    assert run.exploitability < bound
    assert run.status == "converged"


@pytest.mark.slow
def test_the_moran_process_hovers_by_the_golden_threshold():
    run = evo.run("draw-or-stand", method="moran", steps=1000)
    assert run.seats[0].thresholds[0] == pytest.approx(GOLDEN, abs=0.02)


@pytest.mark.slow
def test_any_method_can_follow_any_other(workdir):
    methods = "moran,regret,evolution,fictitious-play,gradient,replicator,double-oracle"
    run = evo.run("table.csv", method=methods, steps=20)
    assert run.seats[0].probabilities == pytest.approx([1 / 4, 1 / 2, 1 / 4])


def test_a_method_refuses_a_game_that_it_is_not_defined_for():
    with pytest.raises(evo.InputError, match=r"method double-oracle.*: use "):
        evo.run("draw-or-stand", rules={"players": 3}, method="double-oracle")


@pytest.mark.slow
def test_the_moran_method_plays_in_groups():
    run = evo.run("draw-or-stand", rules={"players": 3}, method="moran", steps=400, out=None)
    assert run.seats[0].thresholds[0] == pytest.approx(
        run.analytic.seats[0].thresholds[0], abs=0.09
    )


def test_replicator_dynamics_stay_at_a_pure_strategy_unless_they_mutate(workdir):
    stuck = evo.run("table.csv", method="replicator", init="rock", steps=300)
    assert stuck.seats[0].probabilities == (1, 0, 0)
    assert stuck.status != "converged"
    freed = evo.run("table.csv", method="replicator", init="rock", steps=300, mutation=0.01)
    assert freed.exploitability < stuck.exploitability / 10


@pytest.mark.parametrize("symmetric", [True, False])
def test_replicator_orbits_solve_their_differential_equation(symmetric):
    ours = np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0.5]])
    theirs = ours.T if symmetric else np.array([[1, 0, -1], [0, 2, 1], [2, -1, 0.0]])
    task, starts = (
        _task(ours, theirs, symmetric),
        np.array([[0.6, 0.3, 0.1], [0.2, 0.2, 0.6]]),
    )
    learner, layout = Replicator.create(task, steps=30), task.families[0].layout
    start = tuple(shapes.constant(layout, x) for x in starts[: len(task.families)])
    *_, (_, (state,)) = drive(learner, [learner.init(start, task.keys[0])], task.keys)

    def rates(time, shares):
        x, y = shares[:3], shares[:3] if symmetric else shares[3:]
        first, second = x * (ours @ y - x @ ours @ y), y * (x @ theirs - x @ theirs @ y)
        return np.append(first, second) / max(np.ptp(ours), np.ptp(theirs))

    end = solve_ivp(rates, (0, 30), starts.ravel(), rtol=1e-11, atol=1e-12).y[:, -1]
    found = np.exp(state.logs).ravel()
    assert found == pytest.approx(end[: len(found)], abs=1e-7)


def test_moran_chains_match_the_exact_stationary_distribution():
    """Negative payoffs, and so few individuals that playing against oneself would show."""
    table, size, intensity, mutation = np.array([[3.0, -1], [1, 2]]), 4, 1.5, 0.2
    task = _task(table, table.T, True)
    learner = Moran.create(
        task, steps=600, individuals=size, intensity=intensity, mutation=mutation
    )
    learner = replace(learner, chains=1024)
    *_, (_, (state,)) = drive(learner, [learner.init(None, task.keys[0])], task.keys)

    moves = np.zeros((size + 1, size + 1))
    for firsts, (own, step) in itertools.product(range(size + 1), [(0, -1), (1, 1)]):
        heads = np.array([firsts, size - firsts])
        payoffs = (table @ heads - table.diagonal()) / (size - 1)
        copies = (
            heads[1 - own]
            / (size - 1)
            / (1 + np.exp(intensity * (payoffs[own] - payoffs[1 - own])))
        )
        if heads[own]:
            moves[firsts, firsts + step] = (
                heads[own] / size * (mutation / 2 + (1 - mutation) * copies)
            )
    stationary = np.linalg.matrix_power(moves + np.diag(1 - moves.sum(axis=1)), 10**4)[0]
    share = learner.strategies(state)[0].total()[0, 0]
    assert share == pytest.approx(stationary @ np.arange(size + 1) / size, abs=0.008)


@pytest.mark.parametrize(
    ("table", "value"),
    [
        ([[0, -1, 1, 1], [1, 0, -1, -1], [-1, 1, 0, -1], [-1, 1, 1, 0]], 0),
        ([[113, 65, 112], [141, 93, -56], [120, 73, -76]], 502 / 7),
        ([[0, 0], [0, 0]], 0),
        ([[3, -1, 2], [-2, 4, 5]], 1),
        ([[3, -2], [-1, 4], [-3, -3]], 1),
    ],
)
def test_constant_sum_tables_are_solved_at_any_scale(table, value, tmp_path):
    strategies = []
    for scale, shift in [(1, 0), (1e6, 0), (1e-6, 0), (1, 1000)]:
        np.savetxt(tmp_path / "t.csv", np.array(table) * scale + shift, delimiter=",")
        run = evo.run(tmp_path / "t.csv")
        assert (run.status, run.agrees) == ("converged", True)
        assert (run.seats[0].value - shift) / scale == pytest.approx(value, abs=1e-9)
        strategies.append(run.seats[0].probabilities)
    assert np.ptp(strategies, axis=0).max() < 1e-9


def _task(ours, theirs, symmetric):
    names = tuple(f"a{i}" for i in range(len(ours)))
    game = game_of(
        "table", PayoffTable((names, names), np.array([ours, theirs], float), symmetric=symmetric)
    )
    families = tuple(Table(seat.layout) for seat in game.roles)
    return Task(sources.exact(game), families, bits.keys(0))


def test_replicator_mutation_moves_shares_toward_even_at_its_rate():
    level = np.ones((2, 2)) * [[1, 2]]  # the row's own action never matters
    task = _task(level, level.T, True)
    learner, layout = Replicator.create(task, steps=10, mutation=0.05), task.families[0].layout
    start = learner.init((shapes.constant(layout, np.array([0.9, 0.1])),), task.keys[0])
    *_, (_, (state,)) = drive(learner, [start], task.keys)
    assert np.exp(state.logs).ravel()[0] == pytest.approx(0.5 + 0.4 * np.exp(-0.5))
