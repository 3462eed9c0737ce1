"""Every method learns a game tree, and what cannot says so."""

import csv
import shutil
import tomllib
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import evo
from evo.core.engine import engine_of
from evo.runs import runner
from evo.storage import store

EXAMPLES = Path(__file__).parents[2] / "examples"
KUHN, LEDUC = EXAMPLES / "kuhn_poker.py", EXAMPLES / "classics" / "leduc_poker.py"
WAYS = {
    # The options, and the share of the first exploitability that must be left at most.
    "regret": ({"method": "regret", "steps": 1000}, 1e-3),
    "fictitious-play": ({"method": "fictitious-play", "steps": 4000}, 0.01),
    "replicator": ({"method": "replicator", "steps": 2000}, 0.03),
    "evolution": ({"method": "evolution", "steps": 600}, 0.03),
    "network": ({"family": "network", "steps": 1000}, 0.03),
}


def check_progress(game, way):
    options, share = WAYS[way]
    run = evo.run(game, **options)
    assert run.certificate == "exact"
    assert run.exploitability < share * run.history["exploitability"][0]


@pytest.mark.parametrize("way", ["regret", "fictitious-play"])
def test_kuhn_poker(way):
    check_progress(KUHN, way)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "way"),
    [
        *(("three seats", way) for way in ("regret", "fictitious-play", "replicator")),
        *(("symmetric", way) for way in ("regret", "evolution", "network")),
        *(("sees only the total", way) for way in ("regret", "fictitious-play", "evolution")),
    ],
)
def test_other_trees(trees, name, way):
    check_progress(trees[name], way)


@pytest.mark.parametrize("name", ["kuhn", "symmetric", "sees only the total"])
def test_double_oracle_ends_at_an_exact_equilibrium(trees, name):
    run = evo.run(trees[name], method="double-oracle")
    assert (run.status, run.exploitability) == ("converged", pytest.approx(0, abs=1e-9))
    assert run.seats[0].value == pytest.approx(evo.run(trees[name]).seats[0].value, abs=1e-9)


@pytest.mark.slow
def test_evolution_learns_a_continuous_game_on_its_abstraction():
    run = evo.run(EXAMPLES / "von_neumann_poker.py", method="evolution", steps=400)
    assert run.exploitability < 2e-3
    assert run.certificate == "exact"


@pytest.mark.slow
@pytest.mark.parametrize("way", [*WAYS, "double-oracle"])
def test_a_resumed_run_has_the_numbers_of_an_unbroken_one(workdir, numbers, monkeypatch, way):
    monkeypatch.setattr(runner, "CHECKPOINT_SECONDS", 0)
    options, copies = WAYS.get(way, [{"method": way}])[0] | {"steps": 6, "seeds": 2}, []

    def copy(*news):
        copies.append(shutil.copytree("whole", Path(f"stopped-{len(copies)}")))

    evo.run(KUHN, **options, out="whole", progress=copy)
    assert (copies[-2] / store.CHECKPOINT).exists()
    evo.resume(copies[-2])
    assert numbers(copies[-2]) == numbers(Path("whole"))
    assert evo.write_report("whole").stat().st_size


def test_an_option_of_the_genetic_algorithm_keeps_it(workdir):
    def stage(out, **options):
        evo.run(KUHN, method="evolution", steps=2, population=8, out=out, **options)
        return tomllib.loads(Path(out, store.CONFIG).read_text())["used"]["stages"][0]

    assert stage("strategy")["extensive_form"]
    assert "extensive_form" not in stage("genetic", selection="tournament")


def test_moran_says_at_once_that_it_cannot_solve_a_tree(cli):
    said = cli(f"run {KUHN} --method moran --steps 2 --population 4").err
    assert said.index("use --method regret") < said.index("Saving in")
    assert "regret" not in cli("run table.csv --method moran --steps 2").err


@pytest.mark.slow
def test_a_slow_programme_gives_way_to_regret_matching(monkeypatch):
    for most_work in (10, 5e5):  # given up at once, and after some steps
        monkeypatch.setattr("evo.engines.state_graph.linear_programme._MOST_WORK", most_work)
        engine_of.cache_clear()
        run = evo.run(LEDUC)
        assert [stage.method for stage in run.stages] == ["regret"]
        assert run.seats[0].value == pytest.approx(-0.085606424078, abs=1e-7)
    assert evo.run(LEDUC, method="solver").exploitability < 1e-10
    engine_of.cache_clear()


@pytest.mark.slow
def test_a_sweep_over_methods_plots_exploitability_against_time(cli):
    said = cli(f"sweep {KUHN} --vary method=regret,fictitious-play --seeds 2 --out both").out
    assert "one --tolerance" in " ".join(said.split())
    assert "seconds of learning" in Path("both/sweep.svg").read_text()
    with Path("both/sweep.csv").open() as file:
        assert [float(row["tolerance"]) for row in csv.DictReader(file)] == [1e-9, 2e-3]


LINEAR = evo.Network(
    init=lambda key, inputs, outputs: {"w": jnp.zeros((inputs, outputs)), "name": "linear"},
    apply=lambda params, features: features @ params["w"],
)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["gradient", "evolution"])
def test_a_users_model_serves_all_decisions(workdir, method):
    run = evo.run(KUHN, family=LINEAR, method=method, steps=1500, out="own")
    assert run.exploitability < 0.05
    assert run.seats[0].params["name"] == "linear"
    again = evo.evaluate(KUHN, *(seat.params for seat in run.seats), family=LINEAR)
    assert again.exploitability == pytest.approx(run.exploitability, abs=1e-12)
    assert evo.evaluate(KUHN, "own").exploitability == pytest.approx(run.exploitability, abs=1e-12)


@pytest.mark.parametrize(
    ("game", "family", "message"),
    [
        (KUHN, evo.Network(LINEAR.init, lambda params, features: features), "return 4 logits"),
        (KUHN, evo.Network(lambda key: 0.0, LINEAR.apply), "in init"),
        (KUHN, evo.Network(LINEAR.init, lambda params, x: x @ params["w"] / 0), "nan or infinite"),
        ("prisoners-dilemma", "network", "use table, neural"),
    ],
)
def test_a_network_that_cannot_work_is_refused(game, family, message):
    with pytest.raises(evo.InputError, match=message):
        evo.run(game, family=family)


@pytest.mark.slow
def test_a_network_starts_from_the_answer_before_it():
    run = evo.run(KUHN, method="regret,gradient", family="network", steps=100)
    assert run.history["exploitability"][run.history["stage"] == 2][0] < 0.01


def test_a_network_can_tell_all_information_sets_apart():
    from evo.inputs.families import families_of
    from evo.inputs.loading import load

    for family in families_of(load(LEDUC).game, "network"):
        features = family._features.reshape(-1, family._features.shape[-1])
        assert len(np.unique(features, axis=0)) == len(features) == 48 * 3


def test_exploitability_is_a_jax_function_beside_the_payoffs():
    payoff = evo.payoff_function(KUHN, family="table")
    first, second = payoff.init(jax.random.key(0))
    expected = evo.evaluate(KUHN, first, second, family="table").exploitability
    with jax.enable_x64(False):
        assert jax.jit(payoff.exploitability)(first, second) == pytest.approx(expected, abs=1e-6)
    slope = jax.grad(payoff.exploitability)(first, second)
    nearer = jax.tree.map(lambda x, g: jnp.clip(x - 0.05 * g, 0, 1), first, slope)
    assert payoff.exploitability(nearer, second) < expected - 1e-4
    whole = jnp.full((2, 3, 2), 0.5)
    assert payoff.exploitability(whole, whole) == pytest.approx(11 / 24)
    with pytest.raises(evo.InputError, match="needs a finite game"):
        evo.payoff_function("draw-or-stand").exploitability(0.5, 0.5)


def test_a_tournament_on_a_finite_game_is_exact_unless_games_are_asked_for():
    exact = evo.round_robin(KUHN, population=9)
    sampled = evo.round_robin(KUHN, population=9, games=2**14)
    assert (exact.deals, sampled.deals) == ("exact", "shared")
    assert {standing.score_stderr for standing in exact.standings} == {0}
    assert (np.abs(exact.payoffs - sampled.payoffs) <= 5 * sampled.stderr + 1e-6).all()


def test_large_entrants_are_kept_in_bytes_and_played_in_tiles(monkeypatch):
    plain = evo.round_robin(LEDUC, population=20)
    monkeypatch.setattr("evo.tournament.entry._LARGE", 1)
    monkeypatch.setattr("evo.tournament.round_robin._NUMBERS_IN_TILE", 3000)
    compact = evo.round_robin(LEDUC, population=20)
    assert compact.rows == plain.rows
    np.testing.assert_allclose(compact.payoffs, plain.payoffs, atol=1e-13)
    monkeypatch.setattr("evo.tournament.entry._MOST_BYTES", 2**14)
    with pytest.raises(evo.InputError, match="20 entrants are too many"):
        evo.round_robin(LEDUC, population=20)
