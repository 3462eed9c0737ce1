"""How a game's seats are filled from populations, and the payoffs that strategies get there."""

from collections.abc import Callable

from evo.core.engine import engine_of
from evo.core.game import Game
from evo.core.host_payoffs import HostPayoffs
from evo.dynamics.fixation import MOST_WEIGHTS
from evo.listeners import advancing, if_slow
from evo.runs.options import exact_payoffs
from evo.strategies.arrays import Array
from evo.strategies.errors import InputError
from evo.tournament.round_robin import Field, Sampling, default_games_among, is_exact_by_default

_GAMES, _FEW_PAIRINGS = 2**24, 16


def has_like_seats(game: Game) -> bool:
    """Whether a game with a state has two seats that make the same decisions, as in Pig."""
    if not game.has_state or len(game.roles) != 2:
        return False
    first, second = ([(x.label, x.domain.actions) for x in me.decisions] for me in game.seats)
    return first == second


def names_of(game: Game, count: int) -> list[str]:
    """Returns the names of `count` populations: each one's seat, or "all" if one fills several."""
    return ["all"] if count < len(game.seats) else [me.name for me in game.seats]


def check_for_graph(game: Game, *, is_one_population: bool) -> None:
    if len(game.seats) > 2:
        raise InputError(
            f"neighbours on a graph play in pairs, and {game.name} has {len(game.seats):,} seats: "
            "leave out --graph"
        )
    if not is_one_population:
        raise InputError(
            f"{game.name} is not symmetric, so neighbours on a graph cannot play it: leave out "
            "--graph, or for a table of the row's payoffs give --rule symmetric=true"
        )


def check_individuals(individuals: int, seats: int, *, for_fixation: bool) -> None:
    """Refuses a population that cannot fill so many `seats`, or is too large for fixation."""
    if individuals < seats:
        raise InputError(
            f"{individuals:,} individuals cannot fill {seats:,} seats: "
            f"use --individuals {seats} or more"
        )
    if for_fixation and individuals * max(seats, 32) > MOST_WEIGHTS:
        raise InputError(
            f"individuals is {individuals:,}, which is too large for memory with fixation in this "
            f"game: use at most {MOST_WEIGHTS // max(seats, 32):,}"
        )


def how_to_play(
    game: Game, field: Field, payoffs: str | None, games: int | None, key: Array
) -> HostPayoffs | Sampling:
    """Returns exact payoffs for the field if they are at hand, and otherwise a sample's size."""
    exact = exact_payoffs(game, payoffs)
    if game.has_state and payoffs is None and len(field[0]) * len(field[-1]) > _FEW_PAIRINGS:
        exact = exact if is_exact_by_default(game, field) else None
    if exact is None and not (game.chance or game.is_repeated or game.has_state):
        exact = engine_of(game).host_payoffs()
    return exact or Sampling("shared", games or _usual_games(game, field), key)


def _usual_games(game: Game, field: Field) -> int:
    if game.has_state or max(map(len, field)) > 2:
        return default_games_among(game, field, "shared", _GAMES)
    return _GAMES // (game.play.size if game.is_repeated else 1)


def reporting() -> Callable[[float], None]:
    """Returns a function that adds to the share of a round robin that is done, if that is slow."""
    report = if_slow("round robin")
    return advancing(lambda _, share, remark: report(share, remark), "")


def on_reading(game: Game) -> tuple[str, ...]:
    """Returns a note if a square table is played by two populations, which may be a surprise."""
    if game.table is None or game.symmetric or not game.duel:
        return ()
    if game.table.actions[0] != game.table.actions[1]:
        return ()
    return (
        "The table is read as a zero-sum game, with a population in each seat. For one population "
        "with these payoffs, give --rule symmetric=true.",
    )
