"""Take a run through its stages, from the start or from a checkpoint."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import jax
import numpy as np

from evo import results
from evo.games.protocol import Game
from evo.learners.driver import drive
from evo.learners.protocol import Learner, Strategies, Task
from evo.payoffs import bits
from evo.payoffs.certificate import Certificate, certify, rough_exploitability
from evo.runs import history
from evo.runs.history import Moment, Population
from evo.runs.plan import REPLICATES, Plan, Step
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


def answers(
    plan: Plan, stage: Step, lanes: list[Strategies], *, most: int | None = None
) -> list[Answer]:
    """Certify each repeat: on sampled payoffs, the mean of its lanes."""
    game, found = plan.game, []
    for repeat in _repeats(lanes, plan.settings.seeds)[:most]:
        strategies = _mean(stage.families, repeat)
        profile = game.seated(strategies)
        texts = [
            to_text(s, f.layout, f.name) for s, f in zip(strategies, stage.families, strict=True)
        ]
        certificate = certify(game, profile, plan.settings.seed)
        seats = certified_seats(game, profile, certificate, texts * (len(profile) // len(texts)))
        if len(repeat) > 1:
            seats = tuple(
                with_error_bars(game, s, seat, [lane[s % len(lane)] for lane in repeat])
                for s, seat in enumerate(seats)
            )
        found.append(Answer(strategies, certificate, seats))
    return found


def _stage(plan: Plan, index: int, progress: Progress, listen: Listener) -> Iterator[None]:
    game, settings, stage = plan.game, plan.settings, plan.stages[index]
    began = time.perf_counter() - progress.seconds
    listen(stage.method.name, 0.0, "")
    payoffs = plan.payoffs(stage)
    count = settings.seeds * (REPLICATES if payoffs.noisy else 1)
    keys = bits.keys(settings.seed, bits.Purpose.LEARNING, index, count=count)
    options = {name: getattr(settings, name) for name in Task.OPTIONS}
    learner = stage.method.create(Task(payoffs, stage.families, keys, warm=index > 0, **options))
    states = learner.init_lanes(_starts(plan, stage, progress.starts, count), keys)
    if progress.states:
        states = [jax.tree.unflatten(jax.tree.structure(states[0]), s) for s in progress.states]

    def project(state: Any) -> Strategies:
        pairs = zip(stage.families, learner.strategies(state), strict=True)
        return tuple(s if stage.method.uses_family else family.project(s) for family, s in pairs)

    def exploitability(repeat: list[Any]) -> float:
        strategies = _mean(stage.families, list(map(project, repeat)))
        return rough_exploitability(game, game.seated(strategies), settings.seed)

    def record() -> None:
        repeat = _repeats(states, settings.seeds)[0]
        strategies = _mean(stage.families, list(map(project, repeat)))
        moment = _moment(game, index, learner, step, strategies, repeat[0], exploitability(repeat))
        progress.moments.append(replace(moment, seconds=time.perf_counter() - began))

    last = next((m.step for m in reversed(progress.moments) if m.stage == index + 1), None)
    stops = chain([(progress.step, states)], drive(learner, states, keys, progress.step))
    for step, states in stops:
        if step != last and history.is_due(step, last):
            record()
            last = step
        listen(
            learner.name,
            step / learner.steps,
            f"exploitability {progress.moments[-1].exploitability:.1e}",
        )
        # Only the learner's own payoffs may stop it. Sampled ones are too noisy for that.
        unrest = [learner.unrest(state) for state in states]
        progress.stalled = all(x is not None and x <= _STILL for x in unrest)
        goal = stage.tolerance / _MARGIN
        settled = not payoffs.noisy and all(x is None or x <= goal for x in unrest)
        if progress.stalled or (
            settled and all(exploitability([s]) <= goal * game.payoff_range for s in states)
        ):
            break
        progress.step, progress.states = step, list(map(jax.tree.leaves, states))
        progress.seconds = time.perf_counter() - began
        yield
    if step != last:
        record()
    progress.starts, seconds = list(map(project, states)), time.perf_counter() - began
    (answer,) = answers(plan, stage, progress.starts, most=1)
    progress.finished.append(
        results.Stage(
            method=learner.name,
            steps=step,
            seconds=seconds,
            seats=answer.seats,
            exploitability=answer.certificate.exploitability,
        )
    )
    progress.step, progress.seconds, progress.states = 0, 0.0, []
    yield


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


def _moment(
    game: Game,
    index: int,
    learner: Learner,
    step: int,
    strategies: Strategies,
    state: Any,
    exploitability: float,
) -> Moment:
    cuts = (
        shapes.matching_cuts(s, seat.layout) for s, seat in zip(strategies, game.roles, strict=True)
    )
    return Moment(
        stage=index + 1,
        method=learner.name,
        step=step,
        seconds=0.0,
        temperature=learner.temperature(step),
        exploitability=exploitability,
        parameters=tuple(tuple(role[: history.MOST_PARAMETERS, 0].tolist()) for role in cuts),
        populations=tuple(map(Population.of, learner.crowds(state))),
    )
