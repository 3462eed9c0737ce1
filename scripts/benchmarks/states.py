"""Games with a state: whole commands, and Pig beside OpenSpiel."""

import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import evo
from benchmarks.commands import command
from benchmarks.timing import Row, require, timed
from evo.core.certificate import is_exact_equilibrium
from evo.core.engine import engine_of
from evo.inputs.loading import load

_EXAMPLES = Path(__file__).parents[2] / "examples" / "states"
_FILES = Path(__file__).with_name("rule_files.py")
_MOST_MEMORY = 2e9 / 2**30
_GOAL, _PLAYOUTS, _GAMES = 50, 2**14, 2**16


def solved() -> Iterator[Row]:
    for game, rules, value, limit in (
        ("pig", [], 0.530592725274, 30),
        (_EXAMPLES / "tic_tac_toe.py", [], 0, 10),
        (_EXAMPLES / "nim.py", [], 1, 10),
        (_EXAMPLES / "shut_the_box.py", [], 956177159 / 9795520512, 10),
        (_EXAMPLES / "goofspiel.py", ["--rule", "cards=6"], 0, 60),
    ):
        usage = command(["run", str(game), *rules])
        found = usage.output
        require(abs(found["seats"][0]["value"] - value) < 1e-10, f"the value of {game}")
        require(found["worst_exploitability"] < 1e-10, f"the certificate of {game}")
        work = " ".join(["evo run", Path(game).name, *rules]) + f", {found['states']:,} states"
        yield Row(work, "s", usage.seconds, "limit", limit, 1)
        yield Row(work, "GiB", usage.gibibytes, "limit", _MOST_MEMORY, 1)


def refusals() -> Iterator[Row]:
    for name, cause in (
        ("unhashable", "cannot be hashed"),
        ("growing_count", "grows without end"),
        ("growing_history", "grows without end"),
        ("remembering", "keeps something"),
        ("endless_wage", "add discount"),
    ):
        usage = command(["run", f"{_FILES}:{name}"], code=2)
        require(cause in usage.output, f"{name} was refused with {usage.output}")
        yield Row(f"Refusing {name}", "s", usage.seconds, "limit", 15, 1)
        yield Row(f"Refusing {name}", "GiB", usage.gibibytes, "limit", _MOST_MEMORY, 1)


def against_value_iteration() -> Iterator[Row]:
    import pyspiel
    from open_spiel.python.algorithms.value_iteration import value_iteration

    began = time.perf_counter()
    game = load("pig", {"goal": _GOAL}).game
    require(is_exact_equilibrium(game, engine_of(game).solve().strategies), "Pig's certificate")
    ours = time.perf_counter() - began

    sys.setrecursionlimit(10**5)  # it lists the states depth first
    peer, began = pyspiel.load_game("pig", {"winscore": _GOAL}), time.perf_counter()
    values = value_iteration(peer, -1, 1e-10, cyclic_game=True)
    theirs = time.perf_counter() - began

    value = evo.evaluate("pig", "equilibrium", rules={"goal": _GOAL}).seats[0].value
    require(abs(values[str(peer.new_initial_state())] - (2 * value - 1)) < 1e-8, "Pig's value")
    work = f"Pig to {_GOAL}, from its rules to its certificate"
    yield Row(work, "s", ours, "OpenSpiel's value iteration", theirs, 20)


def against_playouts() -> Iterator[Row]:
    import pyspiel

    # Playouts stay inside C++ only within a search. Each of its two simulations plays them all.
    peer = pyspiel.load_game("pig")
    rollouts = pyspiel.RandomRolloutEvaluator(_PLAYOUTS, 0)
    search = pyspiel.MCTSBot(peer, rollouts, 1.0, 2, 100, False, 0, False)
    theirs = 2 * _PLAYOUTS / timed(lambda: search.mcts_search(peer.new_initial_state())).seconds

    # OpenSpiel plays at random, so the second field plays games of the same length as it does.
    for work, field in (
        ("16 thresholds", [str(points) for points in range(14, 30)]),
        ("8 random players", [f"choose:roll@{p:g},hold@{1 - p:g}" for p in _near_half(8)]),
    ):
        play = partial(evo.round_robin, "pig", *field, games=_GAMES, payoffs="sampled")
        found = timed(play, repeats=3)
        table, exact = found.result, evo.evaluate("pig", field[2], field[5]).seats[0].value
        require(abs(table.payoffs[2, 5] - exact) < 4.5 * table.stderr[2, 5], "a pairing's payoff")
        rate = len(field) ** 2 * table.games / found.seconds
        baseline = "OpenSpiel's C++ playouts, on one core"
        yield Row(f"A round robin of Pig, {work}", "games/s", rate, baseline, theirs, 50)


def _near_half(count: int) -> list[float]:
    return (0.5 + 1e-3 * (np.arange(count) - count // 2)).tolist()
