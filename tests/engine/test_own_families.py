"""A user's family, optimiser and breeding, from the first step to the saved run."""

import json
import pickle
import shutil
import tomllib
from dataclasses import asdict
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import evo
from evo.inputs.settings import CHOICES
from evo.learners import breeding, optimizers
from evo.runs import runner

EXAMPLES = Path(__file__).parents[2] / "examples"
GOLDEN = (5**0.5 - 1) / 2
SMALL = {"games": 64, "population": 8}
ADAM = optax.adam(0.02)


@pytest.fixture(scope="module")
def learned(logistic, tmp_path_factory):
    out = tmp_path_factory.mktemp("logistic")
    return evo.run("draw-or-stand", family=logistic, optimizer=ADAM, out=out, **SMALL)


def test_a_logistic_family_by_adam(learned):
    assert learned.exploitability < 1e-4
    assert (learned.status, learned.certificate) == ("converged", "exact")
    assert learned.seats[0].params["cut"] == pytest.approx(GOLDEN, abs=0.01)


@pytest.mark.slow
def test_a_logistic_family_by_evolution(logistic):
    run = evo.run("draw-or-stand", family=logistic, method="evolution", steps=150, games=64)
    assert run.exploitability < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "options", "bound"),
    [
        ("draw-or-stand", {}, 1e-4),
        ("le-her", {}, 1e-3),
        (EXAMPLES / "von_neumann_poker.py", {"steps": 1000}, 2e-3),
    ],
)
def test_networks_from_a_random_start(game, options, bound):
    run = evo.run(game, family="neural", **options, **SMALL)
    assert run.history["exploitability"][0] > 20 * bound
    assert max(run.exploitability_interval or [run.exploitability]) < bound


def test_the_best_step_is_kept_when_later_ones_circle():
    pennies = np.array([[2.0, -1], [-1, 1]])
    run = evo.run(pennies, optimizer=optax.sgd(0.5), steps=200)
    seen = run.history["exploitability"]
    assert run.exploitability == pytest.approx(seen.min())
    assert run.exploitability < seen[-1] / 2


def test_the_certificate_is_about_the_function_and_the_text_is_its_table(learned, logistic):
    seat = learned.seats[0]
    for same in (learned, seat, learned.run_dir, lambda card: logistic.apply(seat.params, card)):
        found = evo.evaluate("draw-or-stand", same).exploitability
        assert found == pytest.approx(learned.exploitability, abs=1e-12)
    by_params = evo.evaluate("draw-or-stand", seat.params, family=logistic).exploitability
    assert by_params == pytest.approx(learned.exploitability, abs=1e-12)
    assert seat.strategy.startswith("table:")
    assert 1e-9 < evo.evaluate("draw-or-stand", seat.strategy).exploitability - by_params < 1e-5


def test_parameters_are_saved_as_arrays_and_stay_out_of_the_json(learned):
    (saved,) = evo.compare(learned.run_dir, tolerance=0.5)
    assert saved.seats[1].params == learned.seats[1].params
    assert saved.history["step"].tolist() == learned.history["step"].tolist()
    with np.load(Path(learned.run_dir, "parameters.npz"), allow_pickle=False) as arrays:
        assert arrays["seed0/seat0/params/cut"] == learned.seats[0].params["cut"]
    text = json.dumps(asdict(learned)) + Path(learned.run_dir, "result.json").read_text()
    assert "params" not in text
    assert "history" not in text
    assert pickle.loads(pickle.dumps(learned)).seats[0].params == learned.seats[0].params


def test_its_report_needs_no_code(learned):
    assert "Closing round robin" in evo.write_report(learned.run_dir).read_text()


@pytest.mark.slow
def test_a_tournament_of_members(logistic):
    members = [{"cut": cut, "slope": 40} for cut in (0.3, 0.6, 0.8)]
    exact = evo.round_robin("draw-or-stand", *members, family=logistic, payoffs="exact")
    value = evo.evaluate("draw-or-stand", *members[:2], family=logistic).seats[0].value
    assert exact.payoffs[0, 1] == pytest.approx(value, abs=1e-9)
    sampled = evo.round_robin("draw-or-stand", *members, family=logistic, games=2**16)
    assert (abs(sampled.payoffs - exact.payoffs) <= 5 * sampled.stderr).all()
    assert sampled.stderr.max() < 3e-3


def test_a_run_starts_from_another_runs_parameters(learned, logistic):
    run = evo.run("draw-or-stand", family=logistic, init=learned.run_dir, steps=1, **SMALL)
    assert run.history["exploitability"][0] == pytest.approx(learned.exploitability, rel=0.05)


@pytest.mark.slow
def test_a_family_is_fitted_to_an_earlier_stage(logistic):
    run = evo.run("draw-or-stand", family=logistic, method="regret,gradient", steps=200, **SMALL)
    assert run.history["exploitability"][run.history["stage"] == 2][0] < 3e-3


@pytest.mark.slow
def test_resuming_needs_the_same_objects_again(logistic, workdir, numbers, monkeypatch):
    def copy(task, share, remark):
        if task == "gradient" and share > 0.5 and not Path("stopped").exists():
            shutil.copytree("whole", "stopped")

    monkeypatch.setattr(runner, "CHECKPOINT_SECONDS", 0)
    noisy = optax.chain(optax.add_noise(1e-4, 0.5, jax.random.key(0)), ADAM)
    given = {"family": logistic, "optimizer": noisy}
    evo.run("higher-lower", **given, steps=40, seeds=2, out="whole", progress=copy, **SMALL)
    other = evo.Family(logistic.init, lambda params, card: 1 - logistic.apply(params, card))
    for wrong, said in [
        ({}, "family was a Python object"),
        ({"family": logistic}, "optimizer was a Python object"),
        (given | {"family": other}, "family is not the one"),
        (given | {"optimizer": optax.adam(0.5)}, "optimizer is not the one"),
    ]:
        with pytest.raises(evo.InputError, match=said):
            evo.resume("stopped", **wrong)
    evo.resume("stopped", **given)
    assert numbers(Path("stopped")) == numbers(Path("whole"))


def test_a_family_in_a_file_resumes_by_itself(cli):
    Path("mine.py").write_text(
        "import evo, jax.numpy as jnp\n"
        "ramp = evo.Family(lambda key: [0.2, jnp.tanh], lambda p, x: (1 + p[1](p[0] - x)) / 2,"
        " constrain=lambda p: [jnp.minimum(p[0], 0.4), p[1]])\n"
    )
    cli("run higher-lower --family mine.py:ramp --optimizer adam --steps 50 --games 64 --out run")
    Path("run/result.json").unlink()
    assert evo.resume("run").seats[0].params == [0.4, jnp.tanh]
    assert "did you mean 'ramp'" in cli("run higher-lower --family mine.py:rump").refusal


@pytest.mark.slow
def test_a_hard_threshold_is_learned_by_gradient(hard):
    run = evo.run("higher-lower", family=hard, tolerance=1e-6, **SMALL)
    assert run.seats[0].params == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize(
    ("apply", "said"),
    [
        (lambda p, card: jnp.log(card - p), "returned nan on the card"),
        (lambda p, card: 2 * card, "returned 1.0.* on the card 0.5.*between 0 and 1"),
        (lambda p, card: jnp.ones(3) / 3, r"shape \(3,\) for one card: return the chance of"),
        (lambda p, card: jnp.ones(2), "chances that sum to 2"),
        (lambda p, card: None, "returned 'None'"),
        (lambda p, card: 1 if card < p else 0, r"line \d+.*use jnp.where"),
        (lambda p, card: p["cut"], r"in apply \(test_own_families.py, line \d+\): \w+Error"),
    ],
)
def test_a_faulty_family_gets_one_clear_error(apply, said, tmp_path):
    family = evo.Family(lambda key: 0.3, apply)
    for use in (
        lambda: evo.run("higher-lower", family=family, out=tmp_path / "run"),
        lambda: evo.payoff_function("higher-lower", family=family),
    ):
        with pytest.raises(evo.InputError, match=said) as error:
            use()
        assert "\n" not in str(error.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("method", ["gradient", "evolution"])
def test_a_family_that_goes_wrong_on_the_way_is_named(method):
    line = evo.Family(lambda key: 0.1, lambda tilt, card: 0.5 + tilt * (0.5 - card))
    with pytest.raises(evo.InputError, match=r"family of your own: it returned .* between 0 and 1"):
        evo.run("higher-lower", family=line, method=method, **SMALL)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"family": "neural", "method": "moran"}, "cannot search family neural"),
        ({"family": "neural", "temperature": 0.1}, "temperature is 0.1"),
        ({"family": len}, "give a name, or an evo.Family"),
        ({"optimizer": "adma"}, "did you mean 'adam'"),
        ({"optimizer": optax.adam}, r"as in optax.adam\(0.02\)"),
        ({"optimizer": ADAM, "learning_rate": 0.1}, "has its own"),
        ({"optimizer": "adam", "method": "regret"}, "belongs to method gradient"),
        ({"optimizer": optax.lookahead(ADAM, 2, 0.5)}, "cannot take a step"),
        ({"selection": "tournament", "method": "moran"}, "belongs to method evolution"),
    ],
)
def test_options_that_do_not_fit(options, said):
    with pytest.raises(evo.InputError, match=said):
        evo.run("higher-lower", **options)


def test_every_name_is_offered():
    assert set(CHOICES["optimizer"]) == {"extragradient", *optimizers.NAMED}
    assert set(CHOICES["selection"]) == set(breeding.SELECTIONS)
    assert set(CHOICES["crossover"]) == set(breeding.CROSSOVERS)


def test_an_optax_rule_moves_as_it_says(tmp_path):
    """The payoff's slope in higher-lower is 1 − 2t."""
    options = {"init": 0.1, "temperature": 0, "steps": 1, **SMALL}
    run = evo.run("higher-lower", optimizer=optax.sgd(0.25), **options)
    assert run.seats[0].params == pytest.approx(0.1 + 0.25 * 0.8)
    run = evo.run("higher-lower", optimizer="sgd", learning_rate=0.125, out=tmp_path, **options)
    assert run.seats[0].params == pytest.approx(0.1 + 0.125 * 0.8)
    (stage,) = tomllib.loads((tmp_path / "config.toml").read_text())["used"]["stages"]
    assert (stage["optimizer"], stage["learning_rate"]) == ("sgd", 0.125)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("selection", "crossover"), [("tournament", "uniform"), ("proportional", "none")]
)
def test_other_ways_to_breed(selection, crossover):
    run = evo.run("higher-lower", selection=selection, crossover=crossover, games=64)
    assert run.seats[0].thresholds[0] == pytest.approx(0.5, abs=1e-5)


def test_selection_picks_as_often_as_it_should():
    fitness, key, draws = jnp.array([0.0, 9, 1, 5, 3]), jax.random.key(0), 20_000
    assert breeding.truncation(key, fitness, 2).tolist() == [1, 3]
    shares = np.bincount(breeding.proportional(key, fitness, draws), minlength=5) / draws
    np.testing.assert_allclose(shares, [0, 0.75, 0, 0.25, 0], atol=0.015)
    best = (breeding.tournament(key, fitness, draws) == 1).mean()
    assert best == pytest.approx(1 - 0.8**8, abs=0.015)


@pytest.mark.parametrize("name", ["parameters.npz", "closing.json"])
def test_a_damaged_file_is_named(learned, cli, name):
    file = shutil.copytree(learned.run_dir, Path("run")) / name
    file.write_bytes(file.read_bytes()[:200])
    assert f"{name}' is damaged" in cli("report run").refusal
