"""Judge a run: certify each repeat's answer, set it beside the known one, and give the result."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np

from evo import results
from evo.inputs.describing import game_info
from evo.learners.protocol import Strategies
from evo.payoffs.certificate import Certificate, certify, rough_certificate
from evo.rules.protocol import Profile
from evo.runs import verdict
from evo.runs.comparison import analytic
from evo.runs.job import Job
from evo.runs.plan import Plan, PlannedStage
from evo.runs.seats import certified_seats, with_error_bars
from evo.storage import history
from evo.storage.checkpoint import Progress
from strategies import shapes
from strategies.curve import Curve
from strategies.families import Family
from strategies.functions import Functions
from strategies.parametric import Strategy, resolved, sketched
from strategies.spelling import to_arrays
from strategies.text import to_text

_LEADERS = 5


@dataclass(frozen=True)
class Answer:
    """One repeat's strategies, with their certificate."""

    strategies: Profile
    """One per role."""
    certificate: Certificate
    seats: tuple[results.Seat, ...]


def result(job: Job, progress: Progress, table: results.Tournament) -> results.Run:
    game, settings, last = job.plan.game, job.plan.settings, job.plan.stages[-1]
    answers, kept = certify_repeats(job.plan, last, progress.starts), None
    *earlier, final = progress.finished  # the last one now has its full certificate
    final = replace(
        final, seats=answers[0].seats, exploitability=answers[0].certificate.exploitability
    )
    # Where an equilibrium must mix over a stretch of cards, a few intervals cannot stand for it.
    if _bound(answers) > job.plan.allowed and job.plan.sharpens_table:
        tables = certify_repeats(job.plan, job.plan.stages[-2], progress.earlier)
        if _bound(tables) < _bound(answers):
            answers, kept = tables, earlier[-1].method
    first, several = answers[0], len(answers) > 1
    if _bound(answers) <= job.plan.allowed:
        status = "converged"
    elif settings.temperature and last.method.name == "gradient":
        status = "biased"
    else:
        status = "stalled" if progress.stalled else "step-limit"
    by_seat = [[s for s in table.standings if s.seat == seat.name] for seat in game.roles]
    run = results.Run(
        game=game.name,
        rules=game_info(job.loaded).rules,
        device=job.device,
        seed=settings.seed,
        payoffs=job.plan.kind,
        status=status,
        agrees=False,
        tolerance=last.tolerance,
        payoff_range=game.payoff_range,
        seats=first.seats,
        exploitability=first.certificate.exploitability,
        certificate=first.certificate.kind,
        exploitability_interval=first.certificate.interval,
        estimated_because=first.certificate.inexact,
        tournament=results.Opening(
            entrants=len(table.standings),
            games=table.games,
            seconds=table.seconds,
            standings=tuple(standing for role in by_seat for standing in role[:_LEADERS]),
        ),
        stages=(*earlier, final),
        kept=kept,
        analytic=analytic(job.loaded, first.strategies, first.seats, first.certificate),
        repeats=tuple(map(_repeat, answers)) if several else None,
        spread=_spread(job, answers) if several else None,
        varied=job.varied,
    )
    run = replace(run, agrees=status == "converged" and verdict.agrees(run, run.tolerance))
    rows = history.history_rows([role.name for role in game.roles], progress.moments)
    return results.attach(run, history=history.columns(rows))


def _bound(answers: list[Answer]) -> float:
    return max(answer.certificate.bound for answer in answers)


def _repeat(answer: Answer) -> results.Repeat:
    return results.Repeat(
        seats=answer.seats,
        exploitability=answer.certificate.exploitability,
        exploitability_interval=answer.certificate.interval,
    )


def _spread(job: Job, answers: list[Answer]) -> tuple[results.Spread, ...]:
    figures: dict[str, list[Any]] = {}
    for index, seat in enumerate(job.plan.game.roles):
        for d in range(len(seat.decisions)):
            label = f"{seat.name} threshold" + f" {d + 1}" * (len(seat.decisions) > 1)
            figures[label] = [answer.seats[index].thresholds[d] for answer in answers]
        figures[f"{seat.name} value"] = [answer.seats[index].value for answer in answers]
    figures["exploitability"] = [answer.certificate.exploitability for answer in answers]
    return tuple(
        results.Spread(
            figure=label, mean=float(np.mean(values)), deviation=float(np.std(values, ddof=1))
        )
        for label, values in figures.items()
        if None not in values
    )


def certify_repeats(plan: Plan, stage: PlannedStage, replicas: list[Strategies]) -> list[Answer]:
    """Certify each repeat."""
    return [certified(plan, stage, repeat) for repeat in by_repeat(replicas, plan.settings.seeds)]


def certified(
    plan: Plan,
    stage: PlannedStage,
    repeat: list[Strategies],
    *,
    rough: bool = False,
) -> Answer:
    """On sampled payoffs a repeat has several replicas, and its answer is their mean."""
    game, strategies = plan.game, mean_of(stage.families, repeat)
    judge, curves = rough_certificate if rough else certify, tuple(map(resolved, strategies))
    profile, families = game.seated(curves), game.seated(stage.families)
    forms = (family.form for family in stage.families)
    texts = list(map(to_text, curves, (role.layout for role in game.roles), forms))
    certificate = judge(game, profile, plan.settings.seed)
    settled = not rough and certificate.bound <= plan.allowed
    seats = certified_seats(game, profile, certificate, game.seated(texts), equilibrium=settled)
    if stage.method.exact and certificate.interval is not None:  # as the learners' results have
        seats = tuple(
            replace(s, thresholds_stderr=tuple(None if t is None else 0.0 for t in s.thresholds))
            for s in seats
        )
    if len(repeat) > 1:
        by_seat = zip(*(game.seated([*map(sketched, one)]) for one in repeat), strict=True)
        seats = tuple(map(with_error_bars, game.seats, seats, by_seat))
    seats = tuple(map(_with_parameters, seats, families, game.seated(strategies), profile))
    return Answer(curves, certificate, seats)


def _with_parameters(
    seat: results.Seat, family: Family, strategy: Strategy, curve: Curve
) -> results.Seat:
    if not isinstance(family, Functions):
        return results.attach(seat, params=to_arrays(curve, family.layout, family.name))
    params = jax.tree.map(lambda leaf: np.array(leaf)[()], family.fit(strategy))
    return results.attach(seat, params=family.show(params), curve=(curve.edges, curve.terms))


def by_repeat(replicas: list[Any], seeds: int) -> list[list[Any]]:
    size = len(replicas) // seeds
    return [replicas[first : first + size] for first in range(0, len(replicas), size)]


def mean_of(families: tuple[Family, ...], replicas: list[Strategies]) -> Strategies:
    """The member of each family in the middle of the replicas' members."""
    if len(replicas) == 1:
        return replicas[0]

    def middle(family: Family, members: tuple[Strategy, ...]) -> Strategy:
        curves = list(map(sketched, members))
        alike = all(np.array_equal(curve.terms, curves[0].terms) for curve in curves)
        if family.moves_edges and alike:
            inner = np.mean([curve.edges[:, 1:-1] for curve in curves], axis=0)
            return Curve(
                np.hstack([family.layout.start, inner, family.layout.end]), curves[0].terms
            )
        return family.project(shapes.mix(curves, np.ones(len(curves))))

    return tuple(map(middle, families, zip(*replicas, strict=True)))
