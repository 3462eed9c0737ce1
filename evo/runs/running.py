"""What a run does around its stages: the checks, the opening round robin, and the result."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evo import results
from evo.inputs.describing import game_info
from evo.inputs.entrants import grid_entries
from evo.inputs.entries import read_entry, split_seat
from evo.inputs.loading import Loaded
from evo.inputs.settings import Settings
from evo.learners.protocol import Strategies
from evo.listeners import Listener, advancing
from evo.payoffs import bits, sources
from evo.runs import verdict
from evo.runs.answers import Answer, analytic, certify_repeats
from evo.runs.plan import Plan, plan
from evo.storage.checkpoint import Progress
from evo.tournament import contest, round_robin
from strategies.errors import InputError

_OPENING_GAMES = 2**17
_LEADERS = 5
_SAVED_ENTRANTS = 65
"""The saved table is thinned to this many a side, which is all that a heat map can show."""


@dataclass(frozen=True)
class Job:
    """A run that has passed every check, and has yet to start."""

    loaded: Loaded
    plan: Plan
    starts: list[Strategies]
    device: str


def prepare(loaded: Loaded, settings: Settings, device: str) -> Job:
    """Refuse whatever is wrong with a run before anything is written."""
    made = plan(loaded.game, settings)
    loaded.known()  # an author's answer may not fit the game
    resolved = replace(
        settings,
        game=loaded.address,
        rules=dict(loaded.game.rules),
        method=tuple(stage.method.name for stage in made.stages),
        tolerance=made.stages[-1].tolerance,
    )
    return Job(loaded, replace(made, settings=resolved), _user_start(loaded, settings), device)


def _user_start(loaded: Loaded, settings: Settings) -> list[Strategies]:
    """The strategies of `--init`. A role that it leaves out starts from a coin flip."""
    if settings.init is None:
        return []
    roles, given = loaded.game.roles, [split_seat(loaded, text) for text in settings.init]
    loose = [text for seat, text in given if seat is None]
    if len(loose) not in (0, 1, len(roles)):
        raise InputError(
            f"init has {len(loose)} strategies: give one, or one for each of {len(roles)} seats"
        )
    texts = dict(enumerate((loose or ["coin"]) * len(roles)))
    texts |= {seat % len(roles): text for seat, text in given if seat is not None}
    return [tuple(read_entry(loaded, texts[role], role).strategy for role in range(len(roles)))]


def opening(job: Job, listen: Listener) -> results.Tournament:
    """The round robin that opens a run. In a cluster, every process takes part in it."""
    game, settings, method = job.plan.game, job.plan.settings, job.plan.stages[0].method
    entries = [
        grid_entries(seat.layout, settings.population, method.population_size)
        for seat in game.roles
    ]
    games = settings.games or round_robin.default_games(
        game, list(map(len, entries)), "shared", _OPENING_GAMES
    )
    how = round_robin.Sampling(
        "shared", games, bits.keys(settings.seed, bits.Purpose.TOURNAMENT)[0]
    )
    exact = None if game.chance else sources.exact(game)  # without chance, nothing is dealt
    table = contest.hold(game, entries, exact or how, advancing(listen, "round robin"), rated=False)
    down, across = (
        np.unique(np.linspace(0, n - 1, _SAVED_ENTRANTS).round().astype(int))
        for n in table.payoffs.shape
    )
    return replace(
        table,
        rows=tuple(table.rows[i] for i in down),
        columns=tuple(table.columns[j] for j in across),
        payoffs=table.payoffs[np.ix_(down, across)],
        stderr=table.stderr[np.ix_(down, across)],
    )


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
    )
    return replace(run, agrees=status == "converged" and verdict.agrees(run, run.tolerance))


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
