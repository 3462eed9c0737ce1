"""Take a run through its stages, from the start or from a checkpoint."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import jax

from evo import results
from evo.learners.driver import drive
from evo.learners.protocol import REPLICAS, Learner, Strategies, Task
from evo.learners.purification import shaped
from evo.listeners import Listener
from evo.payoffs import bits
from evo.payoffs.certificate import rough_certificate, rough_exploitability
from evo.runs.answers import by_repeat, certified, mean_of
from evo.runs.plan import Plan, PlannedStage
from evo.storage import history
from evo.storage.checkpoint import Progress
from evo.storage.history import Moment, Quantiles
from strategies import shapes
from strategies.arrays import Array
from strategies.curve import padded

_MARGIN = 100
"""A stage stops this many times inside its tolerance, and once its parameters are as still."""
_STILL = 1e-15


def learn(plan: Plan, progress: Progress, listen: Listener) -> Iterator[None]:
    """Run the remaining stages, updating `progress`. Yields whenever it is fit to be saved."""
    for index in range(len(progress.finished), len(plan.stages)):
        yield from _stage(plan, index, progress, listen)


def _stage(plan: Plan, index: int, progress: Progress, listen: Listener) -> Iterator[None]:
    began = time.perf_counter() - progress.seconds
    listen(plan.stages[index].method.name, 0.0, "")
    going, states = _Underway.start(plan, index, progress)
    learner = going.learner
    last = next((m.step for m in reversed(progress.moments) if m.stage == index + 1), None)
    stops = chain([(progress.step, states)], drive(learner, states, going.keys, progress.step))
    for step, states in stops:
        progress.stalled = all(x is not None and x <= _STILL for x in map(learner.residual, states))
        done = step == learner.steps or progress.stalled or going.has_settled(states)
        done = done or going.is_futile(step, progress)
        if step != last and (done or history.is_due(step, last)):
            progress.moments.append(going.moment(step, states, time.perf_counter() - began))
            last = step
        remark = f"exploitability {progress.moments[-1].exploitability:.1e}"
        listen(learner.name, step / learner.steps, remark)
        if done:
            break
        progress.step, progress.states = step, list(map(jax.tree.leaves, states))
        progress.seconds = time.perf_counter() - began
        yield
    progress.earlier, progress.starts = progress.starts, list(map(going.strategies, states))
    seconds = time.perf_counter() - began
    first = by_repeat(progress.starts, plan.settings.seeds)[0]
    answer = certified(plan, plan.stages[index], first, rough_certificate)
    exploitability = answer.certificate.exploitability
    progress.finished.append(
        results.Stage(
            method=learner.name,
            steps=step,
            seconds=seconds,
            seats=answer.seats,
            exploitability=exploitability,
        )
    )
    progress.step, progress.seconds, progress.states = 0, 0.0, []
    yield


@dataclass(frozen=True)
class _Underway:
    """A stage that is under way."""

    plan: Plan
    index: int
    learner: Learner
    keys: Array
    noisy: bool

    @staticmethod
    def start(plan: Plan, index: int, progress: Progress) -> tuple["_Underway", list[Any]]:
        """The stage, and its replicas' states: fresh, or as the checkpoint left them."""
        settings, stage = plan.settings, plan.stages[index]
        payoffs = plan.payoffs(stage)
        count = settings.seeds * (REPLICAS if payoffs.noisy else 1)
        keys = bits.keys(settings.seed, bits.Purpose.LEARNING, index, count=count)
        options = {name: getattr(settings, name) for name in Task.OPTIONS}
        learner = stage.method.create(
            Task(
                payoffs,
                stage.families,
                keys,
                warm=index > 0,
                final=stage is plan.stages[-1],
                **options,
            )
        )
        states = learner.init_replicas(_starts(plan, stage, progress.starts, count), keys)
        if progress.states:
            states = [jax.tree.unflatten(jax.tree.structure(states[0]), s) for s in progress.states]
        return _Underway(plan, index, learner, keys, payoffs.noisy), states

    def strategies(self, state: Any) -> Strategies:
        """One replica's answer, in the stage's families."""
        found, families = self.learner.strategies(state), self.plan.stages[self.index].families
        if self.learner.uses_family:
            return found
        return tuple(family.project(s) for family, s in zip(families, found, strict=True))

    def has_settled(self, states: list[Any]) -> bool:
        """Only the learner's own payoffs may stop it, and sampled ones are too noisy to."""
        goal = self.plan.stages[self.index].tolerance / _MARGIN
        still = all(x is None or x <= goal for x in map(self.learner.residual, states))
        gaps = (self._exploitability(self.strategies(state)) for state in states)
        return (
            still
            and not self.noisy
            and all(gap <= goal * self.plan.game.payoff_range for gap in gaps)
        )

    def is_futile(self, step: int, progress: Progress) -> bool:
        """Whether intervals, a quarter of the way in, still miss a tolerance that the table met."""
        plan, recent = self.plan, progress.moments[-3:]
        if not (plan.sharpens_table and self.index == len(plan.stages) - 1):
            return False
        best = min((moment.exploitability for moment in recent), default=0)
        table = progress.finished[-1].exploitability
        return 4 * step >= self.learner.steps and table < plan.allowed < best

    def moment(self, step: int, states: list[Any], seconds: float) -> Moment:
        families = self.plan.stages[self.index].families
        repeat = by_repeat(states, self.plan.settings.seeds)[0]
        strategies = mean_of(families, list(map(self.strategies, repeat)))
        cuts = (
            shapes.matching_cuts(s, f.layout) for s, f in zip(strategies, families, strict=True)
        )
        return Moment(
            stage=self.index + 1,
            method=self.learner.name,
            step=step,
            seconds=seconds,
            temperature=self.learner.temperature(step),
            exploitability=self._exploitability(strategies),
            parameters=tuple(tuple(role[: history.MOST_PARAMETERS, 0].tolist()) for role in cuts),
            populations=tuple(map(Quantiles.of, self.learner.populations(repeat[0]))),
        )

    def _exploitability(self, strategies: Strategies) -> float:
        game = self.plan.game
        return rough_exploitability(game, game.seated(strategies), self.plan.settings.seed)


def _starts(
    plan: Plan, stage: PlannedStage, starts: list[Strategies], count: int
) -> list[Strategies | None]:
    """One start per replica, in the stage's family if the method searches one."""
    if not starts:
        return [None] * count
    if len(starts) > count:  # sampled replicas hand over to one that needs no error bars
        starts = [mean_of(stage.families, replicas) for replicas in by_repeat(starts, count)]
    if stage.method.uses_family:
        if stage.families[0].name == "intervals" and plan.kind != "sampled":
            starts = [shaped(plan.game, start, plan.settings.seed) for start in starts]
        roles = (
            padded([family.project(start[r]) for start in starts])
            for r, family in enumerate(stage.families)
        )
        starts = list(zip(*roles, strict=True))
    return [start for start in starts for _ in range(count // len(starts))]
