"""A run returns the best answer that it certified."""

import numpy as np
import pytest

import evo

SHAPLEY = np.roll(np.eye(3), 1, axis=1) * [1, 2, 3], np.roll(np.eye(3), 2, axis=1)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["gradient", "regret,gradient"])
def test_a_learner_that_circles_returns_its_best_step(method):
    run = evo.run(SHAPLEY, method=method, steps=300)
    steps = run.history["exploitability"]
    assert run.exploitability == pytest.approx(steps.min(), abs=1e-12)
    assert steps.min() < 0.9 * steps[-1]


@pytest.mark.slow
def test_any_earlier_stage_is_kept_if_it_is_better(tmp_path):
    options = {"method": "double-oracle,moran,moran", "steps": 50, "mutation": 0.5}
    run = evo.run("le-her", payoffs="sampled", games=4096, out=tmp_path, **options)
    first, *later = (stage.exploitability for stage in run.stages)
    assert (run.kept, run.exploitability) == ("double-oracle", first)
    assert min(later) > 3 * first
    assert run.seats == run.stages[0].seats
    (tmp_path / "result.json").unlink()
    assert evo.resume(tmp_path).seats == run.seats


@pytest.mark.slow
def test_the_error_bar_of_sampled_evolution_covers_its_bias():
    seat = evo.run("draw-or-stand", method="evolution", payoffs="sampled", steps=150).seats[0]
    assert abs(seat.thresholds[0] - (5**0.5 - 1) / 2) < 2 * seat.thresholds_stderr[0] < 0.006
