"""Large trees against OpenSpiel: the time to an exploitability of 1e-6, from the rules on."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import evo
from benchmarks.timing import Row, require

_CLASSICS = Path(__file__).parents[2] / "examples" / "classics"
_GOAL, _PATIENCE_SECONDS = 1e-6, 300


def large_trees() -> Iterator[Row]:
    import pyspiel
    import scipy.optimize  # noqa: F401 (neither side's imports are timed)
    from open_spiel.python.algorithms import sequence_form_lp  # noqa: F401

    evo.run(_CLASSICS / "blotto.py", rules={"soldiers": 2})
    for name in ("leduc_poker", "liars_dice"):
        began = time.perf_counter()
        run = evo.run(_CLASSICS / f"{name}.py")
        ours = time.perf_counter() - began
        require(run.certificate == "exact" and run.exploitability < _GOAL, f"{name} is unsolved")
        peers = {"CFR+": _cfr_plus(pyspiel, name)}
        if name == "leduc_poker":  # its matrices are dense, and those of liar's dice take gigabytes
            peers["sequence-form LP"] = _programme(pyspiel, name)
        for method, (seconds, value, gap) in peers.items():
            require(abs(value - run.seats[0].value) <= 2 * gap + 1e-9, f"the value of {name}")
            baseline = f"OpenSpiel's {method}, to {gap:.0e}, value {value:.9f}"
            yield Row(f"{name}, value {run.seats[0].value:.12f}", "s", ours, baseline, seconds, 1)


def _cfr_plus(pyspiel: Any, name: str) -> tuple[float, float, float]:
    """Its seconds, value and exploitability. Measuring that is left off the clock."""
    began = time.perf_counter()
    game = pyspiel.load_game(name)
    solver = pyspiel.CFRPlusSolver(game)
    seconds, steps, gap = time.perf_counter() - began, 0, 1.0
    while gap > _GOAL and seconds < _PATIENCE_SECONDS:
        began = time.perf_counter()
        for _ in range(more := 10 + steps // 10):
            solver.evaluate_and_update_policy()
        seconds, steps = seconds + time.perf_counter() - began, steps + more
        gap = pyspiel.exploitability(game, policy := solver.average_policy())
    return seconds, pyspiel.expected_returns(game.new_initial_state(), policy, -1, True)[0], gap


def _programme(pyspiel: Any, name: str) -> tuple[float, float, float]:
    from open_spiel.python import policy
    from open_spiel.python.algorithms import exploitability, sequence_form_lp

    began = time.perf_counter()
    game = pyspiel.load_game(name, {"suit_isomorphism": True})  # its smallest form
    value, _, *halves = sequence_form_lp.solve_zero_sum_game(game)
    seconds = time.perf_counter() - began
    return (
        seconds,
        value,
        exploitability.exploitability(game, policy.merge_tabular_policies(halves, game)),
    )
