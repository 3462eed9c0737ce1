"""What a run does around its stages: the checks before, and the result after."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any

import numpy as np

from evo import results
from evo.inputs.describing import game_info
from evo.inputs.entries import read_entry, split_seat
from evo.inputs.families import saved_as
from evo.inputs.loading import Loaded
from evo.inputs.settings import Settings, to_toml
from evo.learners.protocol import Strategies
from evo.runs import verdict
from evo.runs.answers import Answer, analytic, certify_repeats
from evo.runs.plan import Plan, check_unchanged, plan
from evo.runs.round_robins import opening_size
from evo.storage import history
from evo.storage.checkpoint import Progress
from evo.tournament.entry import Entry
from strategies.curve import Curve
from strategies.errors import InputError
from strategies.families import Family

_LEADERS = 5


@dataclass(frozen=True)
class Job:
    """A run that has passed every check, and has yet to start."""

    loaded: Loaded
    plan: Plan
    starts: list[Strategies]
    device: str
    config: str
    """The text of its configuration."""
    varied: dict[str, Any] | None = None
    """In a sweep, its value of each option that is varied."""


def prepare(
    loaded: Loaded, settings: Settings, device: str, used: Mapping[str, Any] | None = None
) -> Job:
    """Refuse whatever is wrong with a run before anything is written.

    `used` is the record of a saved run that this one carries on.
    """
    made = plan(loaded.game, settings, used or {})
    loaded.known()  # an author's answer may not fit the game
    start = _user_start(loaded, settings, made.stages[0].families)
    family = settings.family
    resolved = replace(
        settings,
        game=loaded.address,
        rules=dict(loaded.game.rules),
        method=made.methods,
        family=saved_as(family) if isinstance(family, str) else family,
        init=settings.init and _init_texts(loaded, settings.init, start),
        tolerance=made.stages[-1].tolerance,
    )
    made, (entrants, games) = replace(made, settings=resolved), opening_size(made)
    record = {"opening_entrants": entrants, "opening_games": games} | made.used()
    check_unchanged(record, used or {})
    starts = [tuple(entry.strategy for entry in start)] if start else []
    return Job(loaded, made, starts, device, to_toml(resolved, record))


def _user_start(loaded: Loaded, settings: Settings, families: tuple[Family, ...]) -> list[Entry]:
    """The strategies of `--init`, one per role. A role that it leaves out starts from a coin."""
    if settings.init is None:
        return []
    roles, given = loaded.game.roles, [split_seat(loaded, one) for one in settings.init]
    loose = [one for seat, one in given if seat is None]
    if len(loose) not in (0, 1, len(roles)):
        raise InputError(
            f"init has {len(loose)} strategies: give one, or one for each of {len(roles)} seats"
        )
    chosen = dict(enumerate((loose or ["coin"]) * len(roles)))
    chosen |= {seat % len(roles): one for seat, one in given if seat is not None}
    own = families if families[0].free_form else ()
    entries = [read_entry(loaded, chosen[role], role, own) for role in range(len(roles))]
    # A curve starts from its text, which is what the configuration can keep of it.
    return [
        read_entry(loaded, entry.text, role) if isinstance(entry.strategy, Curve) else entry
        for role, entry in enumerate(entries)
    ]


def _init_texts(loaded: Loaded, init: tuple[Any, ...], start: list[Entry]) -> tuple[str, ...]:
    """`init` as it was given, if that is text which stands by itself, and otherwise spelt out."""
    parts = [split_seat(loaded, one)[1] for one in init]
    if all(isinstance(part, str | Number) and not os.path.isdir(str(part)) for part in parts):  # noqa: PTH112
        return tuple(map(str, init))
    return tuple(entry.text for entry in start)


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
        tournament=results.Opening(
            entrants=len(table.standings),
            games=table.games,
            seconds=table.seconds,
            standings=tuple(standing for role in by_seat for standing in role[:_LEADERS]),
        ),
        stages=(*earlier, final),
        kept=kept,
        analytic=analytic(job.loaded, game.seated(first.strategies), first.certificate),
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
