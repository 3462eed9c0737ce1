"""Populations on finite games: the compiled kernels beside their peers, and whole commands."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any
from unittest.mock import patch

import jax
import numpy as np

from benchmarks.commands import command
from benchmarks.timing import Row, Timing, require, timed
from evo.core.engine import engine_of
from evo.inputs.entrants import grid_entries
from evo.inputs.families import families_of
from evo.inputs.loading import load
from evo.jax_utils import bits
from evo.learners.driver import program_for
from evo.learners.extensive_form.regret import Regret
from evo.learners.protocol import Task
from evo.strategies.arrays import pick, stack_trees
from evo.tournament.entry import batches_of

_EXAMPLES = Path(__file__).parents[2] / "examples"
LIARS_DICE, LEDUC, WHEEL = (
    _EXAMPLES / "classics" / f"{name}.py" for name in ("liars_dice", "leduc_poker", "wheel")
)
_SEEDS = 5


def pairings_a_second(size: int = 256) -> tuple[float, Timing]:
    """Exact pairings of liar's dice, from the entrants' strategies to their table."""
    game = load(LIARS_DICE).game
    rows, columns = batches_of(game, [grid_entries(me.layout, size) for me in game.seats])
    engine = engine_of(game)
    table = timed(lambda: engine.finite_payoffs.host_table(0, rows, [None, columns]))
    on_host = engine.host_payoffs().payoff((pick(rows, -1), pick(columns, -2)), 0)
    require(abs(table.result[-1, -2] - on_host) < 1e-12, "a pairing of liar's dice")
    return size**2 / table.seconds, table


def steps_a_second(steps: int = 300) -> tuple[float, Timing]:
    """Steps of predictive CFR+ on liar's dice, each of which updates both seats."""
    game, keys = load(LIARS_DICE).game, bits.keys(0)
    payoffs = engine_of(game).finite_payoffs
    learner = Regret.create(Task(payoffs, families_of(game, "table"), keys))
    start = stack_trees([learner.init(None, keys[0])])
    run = timed(lambda: program_for(learner)(learner, start, keys, 0, steps, None))
    answer = learner.strategies(pick(jax.device_get(run.result), 0))
    require(payoffs.exploitability(payoffs.behaviours(answer)) < 1e-2, "regret on liar's dice")
    return steps / run.seconds, run


def kernels() -> Iterator[Row]:
    import pyspiel

    game = pyspiel.load_game("liars_dice")
    policy = pyspiel.TabularPolicy(pyspiel.UniformRandomPolicy(game).policy_table())
    theirs = timed(lambda: pyspiel.expected_returns(game.new_initial_state(), policy, -1, True))
    rate, table = pairings_a_second()
    yield Row(
        "liar's dice, 256 × 256 exactly",
        "pairings/s",
        rate,
        "OpenSpiel's expected_returns",
        1 / theirs.seconds,
        50_000,
        table.compiling,
    )
    peers = {
        "OpenSpiel's CFR+": timed(pyspiel.CFRPlusSolver(game).evaluate_and_update_policy).seconds,
        "LiteEFG's PCFR+": _lite_efg(game).seconds,
    }
    rate, run = steps_a_second()
    for peer, seconds in peers.items():
        work = "liar's dice, regret matching"
        yield Row(work, "steps/s", rate, peer, 1 / seconds, 80, run.compiling)


def _lite_efg(game: Any) -> Timing:
    # It talks, and keeps a copy of the game in the home folder.
    with (
        tempfile.TemporaryDirectory() as home,
        patch.dict(os.environ, HOME=home),
        redirect_stdout(io.StringIO()),
    ):
        import LiteEFG
        from LiteEFG.baselines import PCFR

        environment, method = LiteEFG.OpenSpielEnv(game, traverse_type="Enumerate"), PCFR.graph()
        environment.set_graph(method)

    def step() -> None:
        method.update_graph(environment)
        environment.update_strategy(method.current_strategy())

    return timed(step)


def tournaments() -> Iterator[Row]:
    line = ["tournament", str(LIARS_DICE), "--population"]
    seconds = float(np.median([command([*line, "256"]).seconds for _ in range(3)]))
    yield Row("evo tournament of 256 on liar's dice", "s", seconds, "limit", 12, 1)
    usage = command([*line, "4096", "--top", "10"])
    work = f"evo tournament of 4,096 on liar's dice ({usage.seconds:.0f} s)"
    yield Row(work, "GiB", usage.gibibytes, "limit", 4e9 / 2**30, 1)


def learners() -> Iterator[Row]:
    for game, options, goal, limit, seeds in (
        (LEDUC, "--method fictitious-play", 2e-3, 45, _SEEDS),
        (LEDUC, "--method double-oracle", 5e-3, 45, _SEEDS),
        (LEDUC, "--method evolution", 0.06, 45, _SEEDS),
        (LEDUC, "--family network", 0.02, 45, _SEEDS),
        (_EXAMPLES / "von_neumann_poker.py", "--method evolution", 2e-3, 30, _SEEDS),
        (WHEEL, "--method regret", 1e-9, 45, 1),
    ):
        runs = [
            command(["run", str(game), *options.split(), "--seed", str(n)]) for n in range(seeds)
        ]
        work = f"evo run {game.name} {options}, worst of {seeds}"
        yield Row(work, "s", max(x.seconds for x in runs), "limit", limit, 1)
        worst = max(1e-16, *(x.output["exploitability"] for x in runs))
        yield Row(work, "exploitability", worst, "limit", goal, 1)
