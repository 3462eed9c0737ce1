"""Take a run through its stages, from the start or from a checkpoint."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import jax
import numpy as np

from evo import results
from evo.games.protocol import Game, Profile
from evo.learners.driver import drive
from evo.learners.protocol import REPLICATES, Learner, Strategies, Task
from evo.payoffs import bits
from evo.payoffs.certificate import Certificate, certify, rough_certificate, rough_exploitability
from evo.runs import history
from evo.runs.history import Moment, Population
from evo.runs.plan import Plan, Step
from evo.runs.progress import Listener
from evo.runs.seats import certified_seats, with_error_bars
from evo.runs.shaping import shaped
from strategies import shapes
from strategies.arrays import Array
from strategies.curve import padded
from strategies.families import Family
from strategies.text import to_text

_MARGIN = 100
"""A stage stops this many times inside its tolerance, and once its parameters are as still."""
_STILL = 1e-15


@dataclass
class Progress:
    """All that it takes to carry on. A checkpoint saves exactly this."""

    starts: list[Strategies]
    """What each lane of the last stage ended on, or else the user's start, or nothing."""
    finished: list[results.Stage] = field(default_factory=list)
    moments: list[Moment] = field(default_factory=list)
    stalled: bool = False
    step: int = 0
    seconds: float = 0.0
    states: list[list[Array]] = field(default_factory=list)
    """The leaves of each lane's state, part-way through a stage."""


@dataclass(frozen=True)
class Answer:
    """One repeat's strategies, with their certificate."""

    strategies: Strategies
    certificate: Certificate
    seats: tuple[results.Seat, ...]


def learn(plan: Plan, progress: Progress, listen: Listener) -> Iterator[None]:
    """Run the remaining stages, updating `progress`. Yields whenever it is fit to be saved."""
    for index in range(len(progress.finished), len(plan.stages)):
        yield from _stage(plan, index, progress, listen)


def answers(plan: Plan, stage: Step, lanes: list[Strategies]) -> list[Answer]:
    """Certify each repeat."""
    return [
        _answer(plan, stage, repeat, certify) for repeat in _repeats(lanes, plan.settings.seeds)
    ]


def _answer(
    plan: Plan,
    stage: Step,
    repeat: list[Strategies],
    judge: Callable[[Game, Profile, int], Certificate],
) -> Answer:
    """On sampled payoffs a repeat has several lanes, and its answer is their mean."""
    game, strategies = plan.game, _mean(stage.families, repeat)
    profile = game.seated(strategies)
    texts = [to_text(s, f.layout, f.name) for s, f in zip(strategies, stage.families, strict=True)]
    certificate = judge(game, profile, plan.settings.seed)
    seats = certified_seats(game, profile, certificate, texts * (len(profile) // len(texts)))
    if len(repeat) > 1:
        by_seat = zip(*map(game.seated, repeat), strict=True)
        seats = tuple(map(with_error_bars, game.seats, seats, by_seat))
    return Answer(strategies, certificate, seats)


def _stage(plan: Plan, index: int, progress: Progress, listen: Listener) -> Iterator[None]:
    began = time.perf_counter() - progress.seconds
    listen(plan.stages[index].method.name, 0.0, "")
    going, states = _Going.start(plan, index, progress)
    learner = going.learner
    last = next((m.step for m in reversed(progress.moments) if m.stage == index + 1), None)
    stops = chain([(progress.step, states)], drive(learner, states, going.keys, progress.step))
    for step, states in stops:
        progress.stalled = all(x is not None and x <= _STILL for x in map(learner.unrest, states))
        done = step == learner.steps or progress.stalled or going.has_settled(states)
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
    progress.starts, seconds = list(map(going.strategies, states)), time.perf_counter() - began
    first = _repeats(progress.starts, plan.settings.seeds)[0]
    answer = _answer(plan, plan.stages[index], first, rough_certificate)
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
class _Going:
    """A stage that is under way."""

    plan: Plan
    index: int
    learner: Learner
    keys: Array
    noisy: bool

    @staticmethod
    def start(plan: Plan, index: int, progress: Progress) -> tuple["_Going", list[Any]]:
        """The stage, and its lanes' states: fresh, or as the checkpoint left them."""
        settings, stage = plan.settings, plan.stages[index]
        payoffs = plan.payoffs(stage)
        count = settings.seeds * (REPLICATES if payoffs.noisy else 1)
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
        states = learner.init_lanes(_starts(plan, stage, progress.starts, count), keys)
        if progress.states:
            states = [jax.tree.unflatten(jax.tree.structure(states[0]), s) for s in progress.states]
        return _Going(plan, index, learner, keys, payoffs.noisy), states

    def strategies(self, state: Any) -> Strategies:
        """One lane's answer, in the stage's families."""
        found, families = self.learner.strategies(state), self.plan.stages[self.index].families
        if self.learner.uses_family:
            return found
        return tuple(family.project(s) for family, s in zip(families, found, strict=True))

    def has_settled(self, states: list[Any]) -> bool:
        """Only the learner's own payoffs may stop it, and sampled ones are too noisy to."""
        goal = self.plan.stages[self.index].tolerance / _MARGIN
        still = all(x is None or x <= goal for x in map(self.learner.unrest, states))
        gaps = (self._exploitability(self.strategies(state)) for state in states)
        return (
            still
            and not self.noisy
            and all(gap <= goal * self.plan.game.payoff_range for gap in gaps)
        )

    def moment(self, step: int, states: list[Any], seconds: float) -> Moment:
        families = self.plan.stages[self.index].families
        repeat = _repeats(states, self.plan.settings.seeds)[0]
        strategies = _mean(families, list(map(self.strategies, repeat)))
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
            populations=tuple(map(Population.of, self.learner.crowds(repeat[0]))),
        )

    def _exploitability(self, strategies: Strategies) -> float:
        game = self.plan.game
        return rough_exploitability(game, game.seated(strategies), self.plan.settings.seed)


def _starts(
    plan: Plan, stage: Step, starts: list[Strategies], count: int
) -> list[Strategies | None]:
    """One start per lane, in the stage's family if the method searches one."""
    if not starts:
        return [None] * count
    if len(starts) > count:  # sampled lanes hand over to one that needs no error bars
        starts = [_mean(stage.families, lanes) for lanes in _repeats(starts, count)]
    if stage.method.uses_family:
        if stage.families[0].name == "intervals" and plan.kind != "sampled":
            starts = [shaped(plan.game, start, plan.settings.seed) for start in starts]
        roles = (
            padded([family.project(start[r]) for start in starts])
            for r, family in enumerate(stage.families)
        )
        starts = list(zip(*roles, strict=True))
    return [start for start in starts for _ in range(count // len(starts))]


def _repeats(lanes: list[Any], seeds: int) -> list[list[Any]]:
    size = len(lanes) // seeds
    return [lanes[first : first + size] for first in range(0, len(lanes), size)]


def _mean(families: tuple[Family, ...], lanes: list[Strategies]) -> Strategies:
    """The member of each family in the middle of the lanes' members."""
    if len(lanes) == 1:
        return lanes[0]

    def middle(family: Family, members: tuple[Any, ...]) -> Any:
        if family.moves_edges and all(np.array_equal(m.terms, members[0].terms) for m in members):
            return family.build(
                np.mean([family.parameters(m) for m in members], axis=0), members[0]
            )
        return family.project(shapes.mix(members, np.ones(len(members))))

    return tuple(map(middle, families, zip(*lanes, strict=True)))
