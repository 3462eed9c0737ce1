"""Take a run through its stages, from the start or from a checkpoint."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evo import results
from evo.core.certificate import WIDTH, certify
from evo.core.engine import engine_of
from evo.core.game import Profile
from evo.listeners import Listener
from evo.runs.certifying import by_repeat, certified
from evo.runs.learning import StageEnd, learn
from evo.runs.moments import cooperation, moment_of
from evo.runs.observing import Observer
from evo.runs.plan import Plan, SolvingStage
from evo.storage.checkpoint import Progress
from evo.strategies import shapes
from evo.strategies.parametric import sketched


def run_stages(
    plan: Plan, progress: Progress, listen: Listener, observers: dict[int, Observer]
) -> Iterator[None]:
    """Run the remaining stages, updating `progress`. Yields whenever it is fit to be saved.

    A stage of population dynamics that runs from its start adds its record to `observers`.
    """
    for index in range(len(progress.finished), len(plan.stages)):
        stage = plan.stages[index]
        listen(stage.name, 0.0, "")
        if isinstance(stage, SolvingStage):
            ending = _solve(plan, stage, progress, listen)
        else:
            ending = yield from learn(plan, index, progress, listen, observers)
        _finish(plan, index, progress, ending)
        yield


def _solve(plan: Plan, stage: SolvingStage, progress: Progress, listen: Listener) -> StageEnd:
    """Runs a solver, which is always the first stage, and records it as a step from random play."""
    game, repeats = plan.game, range(plan.settings.seeds)
    began = time.perf_counter() - stage.first.seconds
    at_random = tuple(shapes.constant(role.layout) for role in game.roles)
    progress.first, progress.moments = [at_random], []

    def record(step: int, answers: list[Profile], width: float) -> float:
        for repeat, answer in zip(repeats, answers, strict=True):
            curves = tuple(map(sketched, answer))
            found = certify(game, game.seated(curves), plan.settings.seed, width=width)
            gains, seconds = np.array([x.gain for x in found.seats]), time.perf_counter() - began
            moment = moment_of(plan, 0, repeat, curves, gains, step=step, seconds=seconds)
            progress.moments.append(replace(moment, cooperation=cooperation(game, curves)))
        listen(stage.name, step, f"exploitability {progress.moments[-1].exploitability:.1e}")
        return progress.moments[-len(repeats)].exploitability

    if engine_of(game).certifies_random_play:
        record(0, [at_random for _ in repeats], width=np.inf)
    solutions = (plan.solution(repeat) for repeat in repeats)
    answers = [at_random if found is None else found.strategies for found in solutions]
    exploitability = record(1, answers, WIDTH)
    return StageEnd(list(answers), 1, time.perf_counter() - began, exploitability)


def _finish(plan: Plan, index: int, progress: Progress, ending: StageEnd) -> None:
    """Adds the stage's record to `progress`, and hands its strategies on to the next stage."""
    stage = plan.stages[index]
    progress.earlier = progress.earlier + progress.starts
    progress.starts = ending.strategies
    found = results.Stage(
        method=stage.name,
        steps=ending.steps,
        seconds=ending.seconds,
        seats=(),
        exploitability=ending.exploitability,
    )
    if index < len(plan.stages) - 1:  # the last stage gets its seats with its full certificate
        repeat = by_repeat(progress.starts, plan.settings.seeds)[0]
        rough = not isinstance(stage, SolvingStage)
        answer = certified(plan, progress, index, 0, repeat, rough=rough)
        found = replace(found, seats=answer.seats, exploitability=answer.certificate.exploitability)
    progress.finished.append(found)
    progress.step, progress.seconds, progress.states, progress.best = 0, 0.0, [], []
