"""Check that a run's options fit its methods, and that its methods and payoffs fit its game."""

from dataclasses import fields

from evo.core.engine import engine_of, require
from evo.core.game import Game
from evo.core.host_payoffs import HostPayoffs
from evo.inputs.settings import METHODS, Settings, checked
from evo.learners import learner_class
from evo.learners.protocol import REPLICAS
from evo.runs.solvers import is_solver
from evo.strategies.errors import InputError

MOST_POPULATION = 4097
OF_SOME_METHODS = (
    *("temperature", "optimizer", "learning_rate"),
    *("mutation", "selection", "crossover", "individuals", "intensity", "shares"),
)


def is_sampled(game: Game, payoffs: str | None) -> bool:
    """Whether games are to be simulated. A game without chance has nothing to simulate."""
    if checked("payoffs", payoffs) == "sampled":
        require(game, "sampled round robin")
    if checked("payoffs", payoffs) == "exact" and game.inexact:
        raise InputError(
            f"{game.name} has no exact payoffs, since {game.inexact}: leave out --payoffs"
        )
    return checked("payoffs", payoffs) == "sampled" and bool(
        game.chance or game.is_repeated or game.has_state
    )


def check_exact(game: Game, payoffs: str | None) -> None:
    """Refuses sampled payoffs for a profile, in a game that only round robins can simulate."""
    if checked("payoffs", payoffs) == "sampled":
        require(game, "sampled profile")


def exact_payoffs(game: Game, payoffs: str | None) -> HostPayoffs | None:
    """Returns exact payoffs for a round robin, or None. Slow host payoffs must be asked for."""
    if is_sampled(game, payoffs):
        return None
    engine, asked = engine_of(game), checked("payoffs", payoffs) == "exact"
    if engine.head_counts:  # these play only the head counts that the entrants need
        return engine.host_payoffs()
    return engine.exact_payoffs() or (engine.host_payoffs() if asked else None)


def options_of(method: str) -> list[str]:
    """Returns the names of the options that a method takes. A solver takes none."""
    return [] if is_solver(method) else [x.name for x in fields(learner_class(method).options_type)]


def check_methods(
    game: Game, settings: Settings, methods: tuple[str, ...], *, has_roster: bool
) -> None:
    """Refuses `methods` that cannot play the game, or that do not go with the `settings`."""
    for method in methods:
        if why := engine_of(game).refusal(method, has_roster=has_roster):
            raise InputError(f"method {method} {why}")
    check_exact(game, settings.payoffs)
    if methods:
        _check_options(settings, methods)


def _check_options(settings: Settings, methods: tuple[str, ...]) -> None:
    if "solver" in methods and (
        len(methods) > 1 or settings.family or settings.init or settings.payoffs == "sampled"
    ):
        raise InputError(
            "method solver works from the rules alone: "
            "leave out other methods, --family, --init and --payoffs sampled"
        )
    if "refinement" in methods and (
        "refinement" in methods[1:]
        or (settings.family and len(methods) == 1)
        or settings.init
        or settings.payoffs == "sampled"
    ):
        raise InputError(
            "method refinement starts from the rules alone: put it first, and "
            "leave out --init, --payoffs sampled, and --family unless a learner follows"
        )
    taken = {name for method in methods for name in options_of(method)}
    for option in OF_SOME_METHODS:
        if getattr(settings, option) is not None and option not in taken:
            owners = [name for name in METHODS if option in options_of(name)]
            raise InputError(
                f"{option} belongs to method {' or '.join(owners)}: add that, or leave it out"
            )
    learners = [learner_class(method) for method in methods if not is_solver(method)]
    if settings.roster is not None and not any(learner.averages for learner in learners):
        raise InputError(
            "a roster belongs to method replicator or moran: add that, or leave it out"
        )
    if not 2 <= (settings.population or 2) <= MOST_POPULATION:
        raise InputError(
            f"population is {settings.population:,}: a run takes 2 to {MOST_POPULATION:,}"
        )
    replicas = settings.seeds * (REPLICAS if settings.payoffs == "sampled" else 1)
    copies = replicas if settings.payoffs == "sampled" or "evolution" in methods else 1
    if copies * (settings.population or 257) ** 2 > 2**27:
        raise InputError(
            f"population {settings.population or 257:,} with {settings.seeds} seeds needs over "
            "2²⁷ pairings in memory: lower one of them"
        )
