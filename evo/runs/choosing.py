"""Choose a run's methods, by examining its game. This is all the computing that precedes a plan.

By default a game is solved, exactly if it can be and otherwise from samples, and learners go on
wherever that falls short. Learners take the whole job if an option of theirs is given, and in the
simple games that they solve as quickly and as accurately.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from evo.core.engine import CardRanks, Solution, engine_of
from evo.core.finite import FinitePayoffs
from evo.core.game import Game
from evo.core.monotonicity import is_monotone
from evo.engines.equilibrium import has_subgames
from evo.inputs.settings import Settings
from evo.runs.options import OF_SOME_METHODS, check_methods
from evo.runs.solvers import is_solver, solve
from evo.strategies.errors import InputError
from evo.strategies.spaces import space_of

_MOST_PATHS_REFINED = 256


@dataclass(frozen=True)
class Methods:
    """A run's methods, with what was found out about the game on the way to them."""

    methods: tuple[str, ...]
    monotone: bool
    """Whether best responses were found to be thresholds."""
    ranks: CardRanks | None
    """The map from cards to ranks, if the learners' cards and strategies are in ranks."""
    solution: Solution | None
    """The first repeat's answer, if the first method is a solver."""


def choose(
    game: Game, settings: Settings, used: Mapping[str, Any], *, free_form: bool, has_roster: bool
) -> Methods:
    """Returns the methods that were asked for or the default ones, keeping what was `used` before.

    `free_form` says whether the family is one of functions. Raises `InputError` for a misfit.
    """
    engine, methods = engine_of(game), settings.method or ()
    solution = None
    check_methods(game, settings, methods, has_roster=has_roster)
    if not (methods or _asks_for_learning(settings) or _is_simple(game, settings)):
        methods, solution = _solving_methods(game, settings)
    solves = bool(methods) and is_solver(methods[0])
    only_solves = solves and len(methods) == 1
    needs_ranks = not (only_solves or free_form or has_roster or engine.exact_payoffs())
    ranked = used.get("ranked", needs_ranks and not used)
    ranks = engine.boundaries.ranks() if ranked and engine.boundaries else None
    monotone = used.get("monotone")
    if monotone is None:
        monotone = not (solves or game.has_state) and is_monotone(
            ranks.game if ranks else game, settings.seed
        )
    if not methods:
        methods = _learning_methods(game, settings, monotone=monotone, free_form=free_form)
    check_methods(game, settings, methods, has_roster=has_roster)
    if solves and solution is None:
        solution = solve(game, methods[0], settings.seed, 0)
    if solves and solution is None:
        why = f", since {game.inexact}" if game.inexact else ""
        raise InputError(
            f"method solver finds no exact equilibrium of {game.name}{why}: leave out --method"
        )
    return Methods(methods, monotone, ranks, solution)


def has_thresholds(game: Game) -> bool:
    """Whether every seat chooses between two actions on a card, so that thresholds make sense."""
    return all(space_of(me.layout).has_thresholds for me in game.roles)


def _asks_for_learning(settings: Settings) -> bool:
    names = (*OF_SOME_METHODS, "family", "steps", "init", "roster")
    return any(getattr(settings, x) is not None for x in names) or settings.payoffs == "sampled"


def _is_simple(game: Game, settings: Settings) -> bool:
    """Whether learners are as good as a solver here, and so are preferred, having more to report.

    That is so for a constant-sum table, and for a monotone game with a closed form or with one
    decision each and no subgame, in which learners would leave play off the path arbitrary. Repeats
    of a game with cards are learned as well, since a solver's would all be alike.
    """
    if game.table is not None:
        return game.units.opposed
    if not game.is_linear:
        return False
    one_each = len(game.seats) == 2 and all(len(me.decisions) == 1 for me in game.seats)
    is_duel = game.listed is not None and one_each and game.units.opposed
    is_small = game.closed_form is not None or (is_duel and not has_subgames(game))
    return settings.seeds > 1 or (is_small and is_monotone(game, settings.seed))


def _solving_methods(game: Game, settings: Settings) -> tuple[tuple[str, ...], Solution | None]:
    """Returns the default methods after trying the solvers, and any answer that was found.

    The exact solver is chosen if it succeeds in good time. Failing that, a large tree for two
    opposed seats gets regret matching, and a game with continuous actions gets refinement. Any
    other is left to the learners, by returning (), if it has exact payoffs or is too large. The
    rest are refined now, and learners follow if that falls short.
    """
    engine = engine_of(game)
    if (found := engine.solve(patient=False)) is not None:
        return ("solver",), found
    if not game.is_linear:
        return () if game.has_state else ("refinement",), None
    exact = engine.exact_payoffs()
    if exact is None and engine.estimator is None:
        raise InputError(
            f"the solver finds no equilibrium of {game.name} that mixes few enough actions, and "
            "there are too many head counts for a learner: use fewer seats or actions"
        )
    if isinstance(exact, FinitePayoffs) and game.units.opposed:
        return ("regret",), None
    if exact or settings.payoffs == "exact" or game.play.size > _MOST_PATHS_REFINED:
        return (), None
    found = solve(game, "refinement", settings.seed, 0)
    assert found is not None
    if found.is_refuted:
        return ("refinement", "regret", "gradient"), found
    return ("refinement", "gradient") if found.is_blurred else ("refinement",), found


def _learning_methods(
    game: Game, settings: Settings, *, monotone: bool, free_form: bool
) -> tuple[str, ...]:
    """Returns the learner that the options belong to, or else the ones that suit the game."""
    if settings.roster is not None or settings.shares:
        return ("moran",) if settings.individuals or settings.intensity else ("replicator",)
    if settings.selection or settings.crossover:
        return ("evolution",)
    asks_gradient = free_form or settings.optimizer or settings.learning_rate
    if game.has_state and not asks_gradient and (settings.family or has_thresholds(game)):
        return ("evolution",)
    if asks_gradient or not game.is_linear:
        return ("gradient",)
    if monotone:
        return ("fictitious-play", "gradient")
    if game.units.opposed and game.is_normal_form and settings.temperature is None:
        return ("double-oracle",)
    return ("regret", "gradient")
