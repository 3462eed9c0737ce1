"""The round robins that open and close a run."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from evo import results
from evo.core.engine import engine_of
from evo.core.finite import FinitePayoffs
from evo.core.host_payoffs import HostPayoffs
from evo.explain import verdict
from evo.inputs.entrants import DEFAULT_POPULATION, grid_entries
from evo.inputs.entries import read_entry
from evo.inputs.loading import Loaded
from evo.jax_utils import bits
from evo.learners.protocol import Learner
from evo.listeners import Listener, advancing
from evo.runs.plan import LearningStage, Plan
from evo.storage.checkpoint import Progress
from evo.strategies.errors import InputError
from evo.strategies.parametric import Strategy, sketched
from evo.strategies.spaces import space_of
from evo.strategies.text.write import to_text
from evo.tournament import contest, round_robin
from evo.tournament.entry import Entry
from evo.tournament.round_robin import Sampling

_GAMES, _NANOSECONDS = 2**17, 5e8
_SAVED_ENTRANTS = 65
"""The saved table is thinned to this many a side, which is all that a heat map can show."""
_FEW_ENTRANTS, _SEATS_PLAYED = 5, 2**20
_SHARE = 8
"""In a game with a state, these round robins get 1/8 of the time of one that was asked for."""
_MOST_SEEDS, _MOST_STAGES = 4, 2
_FEWEST_GAMES = 64


def opening_size(plan: Plan) -> tuple[list[int], int]:
    """Returns the opening round robin's entrants per role, and games per pairing (0 if exact)."""
    game, settings, first = plan.game, plan.settings, plan.stages[0]
    usual = (first.method if isinstance(first, LearningStage) else Learner).population_size
    sizes = [settings.population or space_of(s.layout).natural_size(usual) for s in game.roles]
    if game.has_state:
        return _opening_with_state(plan, sizes)
    if plan.methods[0] == "solver" and not (settings.games or settings.population):
        # Nothing else is compiled in such a run. A seat that acts twice costs a pass a pairing.
        most = usual if all(me.longest == 1 for me in game.seats) else _FEW_ENTRANTS
        if engine_of(game).head_counts:  # each pairing is one call of the rules
            most = min(most, max(2, math.isqrt(_SEATS_PLAYED // game.play.size)))
        return [min(size, most) for size in sizes], 0
    exact = engine_of(game).exact_payoffs() if plan.kind == "exact" and not settings.games else None
    if isinstance(exact, FinitePayoffs):  # sampling a tree is slower than its exact payoffs
        most = max(_FEW_ENTRANTS, math.isqrt(int(_NANOSECONDS / exact.cost_of_pairing)))
        return sizes if settings.population else [min(size, most) for size in sizes], 0
    return sizes, settings.games or round_robin.default_games(game, sizes, "shared", _GAMES)


def _opening_with_state(plan: Plan, sizes: list[int]) -> tuple[list[int], int]:
    """Returns `opening_size`: a field that is small enough to be exact, to save compiling."""
    game, settings = plan.game, plan.settings
    limits = [max(sizes)] if settings.population else [DEFAULT_POPULATION, _FEW_ENTRANTS, 2]
    fields = [[min(size, most) for size in sizes] for most in limits]
    for field in [] if settings.games else fields:
        if engine_of(game).plays_exactly(_SHARE * field[0] * field[-1]):
            return field, 0
    usual = round_robin.default_games(game, fields[0], "shared", _GAMES) // _SHARE
    return fields[0], settings.games or max(_FEWEST_GAMES, usual)


def opening(plan: Plan, listen: Listener) -> results.Tournament:
    """Plays the opening round robin on an even grid of strategies. All cluster processes join."""
    game, (sizes, games) = plan.game, opening_size(plan)
    entries = [grid_entries(seat.layout, n) for seat, n in zip(game.roles, sizes, strict=True)]
    exact = None
    if not games and plan.methods[0] == "solver":
        exact = engine_of(game).host_payoffs()
    elif not (games and (game.chance or game.has_state)):  # otherwise nothing can be simulated
        exact = engine_of(game).exact_payoffs()
    table = _held(plan, entries, exact, advancing(listen, "round robin"))
    if game.chance:
        table = contest.with_error_bars(table)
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


def winners(loaded: Loaded, table: results.Tournament) -> tuple[Strategy, ...]:
    """Returns each role's strategy with the best mean score in the `table`."""
    return tuple(
        read_entry(
            loaded, next(x.strategy for x in table.standings if x.seat == me.name), role
        ).strategy
        for role, me in enumerate(loaded.game.roles)
    )


def closing(
    loaded: Loaded, plan: Plan, progress: Progress, run: results.Run
) -> results.Tournament | None:
    """Plays the run's strategies against their start, earlier stages and the opening's winner.

    It returns None for a large game with a state that was solved, where that would take too long.
    """
    game, repeats = plan.game, (run.repeats or ())[:_MOST_SEEDS]
    is_slow = game.has_state and not engine_of(game).plays_exactly(_SHARE * 4)
    if is_slow and plan.methods[0] == "solver":
        return None
    named = {f"seed {n}": one.seats for n, one in enumerate(repeats)}
    named = named or {verdict.how_found(run): run.seats}
    named |= {f"after {stage.method}": stage.seats for stage in run.stages[:-1][-_MOST_STAGES:]}

    families = plan.stages[-1].families if game.has_state else ()
    plays_start = game.has_state or engine_of(game).certifies_random_play

    def entries(role: int) -> list[Entry]:
        me = game.roles[role]
        given = {name: seats[role] for name, seats in named.items()}
        winner = next(s.strategy for s in run.tournament.standings if s.seat == me.name)
        found = [
            read_entry(loaded, strategy, role, families)._replace(name=name)
            for name, strategy in (given | {"opening best": winner}).items()
        ]
        starts = [sketched(first[role]) for first in progress.first if plays_start]
        return found + [Entry(to_text(curve, me.layout), curve, "start") for curve in starts]

    field = [entries(role) for role in range(len(game.roles))]
    exact = (
        engine_of(game).host_payoffs()
        if plan.methods[0] == "solver"
        else engine_of(game).exact_payoffs()
    )
    return _held(plan, field, None if is_slow else exact, lambda share: None)


def _held(
    plan: Plan,
    field: list[list[Entry]],
    exact: HostPayoffs | None,
    advance: Callable[[float], None],
) -> results.Tournament:
    if exact is not None:
        with suppress(InputError):  # an entrant may cut the cards into too many cells
            return contest.hold(plan.game, field, exact, advance, rated=False)
    sizes, games = opening_size(plan)
    games = games or round_robin.default_games(plan.game, sizes, "shared", _GAMES)
    if plan.game.has_state and not plan.settings.games:
        # If exact payoffs were refused, some pairing never ends, and so is slow to simulate.
        affordable = round_robin.default_games_among(plan.game, field, "shared")
        games = min(games, affordable if exact is None else _FEWEST_GAMES)
    how = Sampling("shared", games, bits.keys(plan.settings.seed, bits.Purpose.TOURNAMENT)[0])
    return contest.hold(plan.game, field, how, advance, rated=False)
