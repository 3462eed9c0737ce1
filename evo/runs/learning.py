"""Take a learner through its stage of a run, from the start or from a checkpoint."""

import time
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, NamedTuple

import jax
import numpy as np

from evo.core.certificate import rough_gains
from evo.core.engine import engine_of
from evo.core.game import Profile
from evo.devices import peers
from evo.learners.driver import drive, usual_stops
from evo.learners.protocol import Learner, Start, Strategies, Task
from evo.learners.purification import shaped
from evo.listeners import Listener
from evo.runs.certifying import ROUNDING, by_repeat, mean_of
from evo.runs.moments import cooperation, moment_of
from evo.runs.observing import Observer
from evo.runs.plan import LearningStage, Plan
from evo.storage import history
from evo.storage.checkpoint import Progress
from evo.storage.history import Moment, Quantiles
from evo.strategies.arrays import Array
from evo.strategies.parametric import sketched

_MARGIN = 100
"""A stage ends once exploitability and parameter movement are below its tolerance ÷ this."""
_STILL = 1e-15


class StageEnd(NamedTuple):
    """How a stage ended."""

    strategies: list[Strategies]
    """Each replica's answer."""
    steps: int
    seconds: float
    exploitability: float
    """That of the first repeat, at the last step."""


def learn(
    plan: Plan, index: int, progress: Progress, listen: Listener, observers: dict[int, Observer]
) -> Generator[None, None, StageEnd]:
    """Runs the learner of stage `index`, and yields whenever `progress` is fit to be saved."""
    began, stage = time.perf_counter() - progress.seconds, plan.stages[index]
    assert isinstance(stage, LearningStage)
    task = plan.task(index, stage.method, stage.families)
    learner = stage.method.build(task, stage.options)
    states = learner.init_replicas(starts_of(plan, index, task, progress.starts), task.keys)
    if index == 0:
        first, ranks = learner.strategies(states[0]), plan.ranks_in(0)
        progress.first = [ranks.unranked(first) if ranks else first]
    if progress.states:
        states = [jax.tree.unflatten(jax.tree.structure(states[0]), s) for s in progress.states]
    each = min(history.generations_kept(plan.settings.seeds), learner.most_recorded)
    each = each if learner.generational else 0
    if learner.lists and not progress.step:
        observers[index] = Observer(learner, task, states)
        stops = observers[index].drive(usual_stops(learner, 0, each))
    else:
        stops = drive(learner, states, task.keys, progress.step, each)
    # Generations count from 1: before the first, none has been played.
    start = [(progress.step, states)] if progress.step or not learner.generational else []
    # On noisy payoffs only the last step has error bars, and a temperature is meant to bias it.
    keeps_best = not (task.payoffs.noisy or plan.settings.temperature)
    # Where the run tells what a population did, the answer is that population's whole average.
    keeps_best &= not (plan.follows_population or learner.lists)
    if not keeps_best:  # a checkpoint of an earlier version may hold one all the same
        progress.best = []
    rough = engine_of(task.game).rough_payoffs(task.seed) if task.game.has_state else None
    is_bound = rough is not None and rough.kind != "exact"
    log = _Log(index + 1, progress, each, learner.wanders, keeps_best)
    for step, states in chain(start, stops):
        stop = _Stop(plan, stage, task, learner, step, states)
        progress.stalled = stop.is_still(_STILL, unmeasured=False)
        done = step == learner.steps or progress.stalled or stop.has_settled()
        # Unlike machines round differently, and all must stop together.
        done = peers.from_first(partial(bool, done or stop.is_futile(progress)))
        log.record(stop, time.perf_counter() - began, last=done)
        listen(learner.name, step / learner.steps, log.remark + " or more" * is_bound)
        if done:
            break
        progress.step, progress.states = step, list(map(jax.tree.leaves, states))
        progress.seconds = time.perf_counter() - began
        yield
    answers = progress.best or stop.strategies
    return StageEnd(answers, step, time.perf_counter() - began, stop.exploitability[0])


@dataclass(frozen=True)
class _Stop:
    """Every replica's state, at a step at which the driver returned to the host."""

    plan: Plan
    stage: LearningStage
    task: Task
    learner: Learner
    step: int
    states: list[Any]

    @cached_property
    def strategies(self) -> list[Strategies]:
        """Each replica's answer, in the stage's families."""
        found = list(map(self.learner.strategies, self.states))
        families = self.stage.families
        if self.learner.uses_family or not self.plan.game.is_linear:
            return found
        return [tuple(f.project(s) for f, s in zip(families, one, strict=True)) for one in found]

    @cached_property
    def answers(self) -> list[Profile]:
        """Each repeat's answer, as one curve per role."""
        repeats = by_repeat(self.strategies, self.plan.settings.seeds)
        return [tuple(map(sketched, mean_of(self.stage.families, one))) for one in repeats]

    @cached_property
    def gains(self) -> list[Array]:
        """For each repeat, what each seat's best response gains."""
        game, seed = self.task.game, self.plan.settings.seed
        return [rough_gains(game, game.seated(one), seed) for one in self.answers]

    @property
    def exploitability(self) -> list[float]:
        return [float(gains.mean()) for gains in self.gains]

    @property
    def relative(self) -> list[float]:
        return list(map(self.plan.game.units.overall, self.gains))

    def is_still(self, within: float, *, unmeasured: bool) -> bool:
        """Whether all residuals are at most `within`. A missing one counts as `unmeasured`."""
        residuals = map(self.learner.residual, self.states)
        return all(unmeasured if x is None else x <= within for x in residuals)

    def has_settled(self) -> bool:
        """Whether the stage has converged on the learner's own payoffs. Never on noisy ones."""
        game, goal = self.task.game, self.stage.tolerance / _MARGIN
        return (
            not self.task.payoffs.noisy
            and self.is_still(goal, unmeasured=True)
            and max(self.relative) <= goal
            and all(
                np.mean(gains / engine_of(game).payoff_scales(game.seated(one))) <= goal
                for gains, one in zip(self.gains, self.answers, strict=True)
            )
        )

    def is_futile(self, progress: Progress) -> bool:
        """Whether intervals, a quarter of the way in, still miss a tolerance that the table met."""
        if not (self.plan.sharpens_table and self.task.final):
            return False
        best = min([m.exploitability for m in progress.moments if m.repeat == 0][-3:])
        table = progress.finished[-1].exploitability
        allowed = self.plan.tolerance * np.mean(self.plan.game.units.sizes)
        return 4 * self.step >= self.learner.steps and table < allowed < best

    def moments(self, number: int, seconds: float) -> Iterator[Moment]:
        """Yields a history record per repeat. Its population is that of its first replica."""
        plan, learner, index = self.plan, self.learner, number - 1
        for repeat, (state, *_) in enumerate(by_repeat(self.states, plan.settings.seeds)):
            answer, gains = self.answers[repeat], self.gains[repeat]
            populations = learner.populations(state)
            if ranks := plan.ranks_in(index):
                populations = tuple(
                    x._replace(positions=ranks.cards(role, x.positions[None])[0])
                    for role, x in enumerate(populations)
                )
            mixtures = learner.mixtures(state) if engine_of(plan.game).cooperation else ()
            yield replace(
                moment_of(plan, index, repeat, answer, gains, step=self.step, seconds=seconds),
                temperature=learner.temperature(self.step),
                populations=tuple(Quantiles.of(*found, keep=repeat == 0) for found in populations),
                cooperation=cooperation(plan.game, answer, mixtures, learner.lists),
                generations=tuple(tuple(map(float, x)) for x in learner.generations(state)),
            )


class _Log:
    """Adds one stage's records to the history, and keeps its best strategies if `keeps_best`."""

    def __init__(
        self, number: int, progress: Progress, each: int, wanders: bool, keeps_best: bool
    ) -> None:
        self.keeps_best = keeps_best
        self.number, self.progress, self.each, self.wanders = number, progress, each, wanders
        own = [moment for moment in progress.moments if moment.stage == number]
        self.last = own[-1].step if own else None
        self.least: dict[int, float] = {}
        for moment in own:
            self._improves(moment)

    @property
    def remark(self) -> str:
        return f"exploitability {self.progress.moments[-1].exploitability:.1e}"

    def record(self, stop: _Stop, seconds: float, *, last: bool) -> None:
        due = last or self.wanders or stop.step <= self.each or history.is_due(stop.step, self.last)
        if stop.step == self.last or not due:
            return
        self.last, progress = stop.step, self.progress
        if self.keeps_best:  # its payoffs are not noisy, so each repeat is one replica
            progress.best = progress.best or list(stop.strategies)
        for moment in stop.moments(self.number, seconds):
            progress.moments.append(moment)
            if self._improves(moment) and self.keeps_best:
                progress.best[moment.repeat] = stop.strategies[moment.repeat]

    def _improves(self, moment: Moment) -> bool:
        """Whether this record is its repeat's best so far. Within rounding, the later one wins."""
        now, least = moment.relative, self.least.get(moment.repeat, np.inf)
        if now is not None:
            self.least[moment.repeat] = min(now, least)
        return now is None or now <= least + ROUNDING


def starts_of(plan: Plan, index: int, task: Task, starts: list[Strategies]) -> list[Start | None]:
    """Returns each replica's start for stage `index`, converted from the previous `starts`."""
    stage, count = plan.stages[index], len(task.keys)
    assert isinstance(stage, LearningStage)
    if not starts:
        return [None] * count
    if (ranks := plan.ranks_in(index)) and not plan.ranks_in(index - 1):
        starts = list(map(ranks.ranked, starts))
    if len(starts) > count:  # sampled replicas hand over to one that needs no error bars
        starts = [mean_of(stage.families, replicas) for replicas in by_repeat(starts, count)]
    if not stage.method.uses_family:
        return [tuple(map(sketched, x)) for x in starts for _ in range(count // len(starts))]
    if stage.families[0].name == "intervals" and plan.kind != "sampled":
        starts = [shaped(task.game, tuple(map(sketched, x)), plan.settings.seed) for x in starts]
    roles = (
        family.stackable([family.fit(start[role]) for start in starts])
        for role, family in enumerate(stage.families)
    )
    return [start for start in zip(*roles, strict=True) for _ in range(count // len(starts))]
