"""Find a subgame perfect equilibrium of a finite game, and check whether a profile is one.

The subgames are solved from the last to the first. In each, a smaller one counts as an ending that
pays its equilibrium payoffs (Selten, 1965). With nothing hidden this is backward induction.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evo.core.game import Game, Profile
from evo.core.minimax import tamed
from evo.engines.state_graph import linear_programme, logit
from evo.engines.state_graph.backward_induction import Induction, Tables
from evo.engines.state_graph.graph import CHANCE, Graph
from evo.engines.state_graph.off_path import with_best_off_path_play
from evo.engines.state_graph.subgames import Subgames
from evo.engines.unfolded import table_of
from evo.listeners import if_slow
from evo.strategies import shapes
from evo.strategies.arrays import Array
from evo.strategies.curve import Curve

_SOLVED = 1e-11
"""The share of its payoff scale that a seat may still gain in a subgame that counts as solved."""
_ROUNDS_OF_RESPONSES = 24


def solve(game: Game, graph: Graph, *, patient: bool = True) -> Profile | None:
    """Returns a subgame perfect equilibrium, a strategy per role, or None if a subgame fails.

    Unless it is `patient`, a slow linear programme raises `linear_programme.TooSlow`.
    """
    whole = Induction(game, graph)
    first_actions = tuple(np.eye(x.shape[1])[np.zeros(len(x), int)] for x in whole.offered)
    tables = whole.backward_induction(first_actions, whole.offered)
    if whole.is_optimal_at_every_state(tables, _slack(game, graph, _SOLVED / 100)):
        return _strategies(game, tables, _matters(whole, tables))
    solved = _by_subgames(whole, tables, patient)
    return solved and _strategies(game, solved, [x[:, 0] for x in whole.offered])


def holds(
    game: Game, graph: Graph, profile: Profile, share: float, *, recalls: bool
) -> bool | None:
    """Returns whether no seat gains more than a `share` of its payoff scale in any subgame.

    A gain is weighed by the probability that chance permits its subgame. Unless every seat
    `recalls` all that matters, best responses are not exact, and the answer may be None.
    """
    whole, slack = Induction(game, graph), _slack(game, graph, share)
    tables = _tables(whole, profile)
    if whole.is_optimal_at_every_state(tables, slack):
        return True
    if not recalls:
        return None
    subgames = Subgames.of(game, graph)
    roots = np.setdiff1d(np.flatnonzero(subgames.is_root), graph.ends)
    every = Induction(game, subgames.cut(roots, whole.values(tables)).graph)
    possible = np.minimum(whole.reaches(tables, ())[roots], 1)
    return bool((_gains(every, tables) * possible <= slack[:, None]).all())


def _by_subgames(whole: Induction, tables: Tables, patient: bool) -> Tables | None:
    """Solves the subgames of imperfect information, last first, and other moves by induction."""
    game, subgames = whole.game, Subgames.of(whole.game, whole.graph)
    is_single_move = 1.0 * (subgames.is_root & ~subgames.hides_something)
    single_moves = tuple(whole.sum_by_card(seat, is_single_move) > 0 for seat in whole.seats)

    def with_single_moves(tables: Tables) -> Tables:
        tables = whole.copy(tables)
        for table, offered in zip(tables, single_moves, strict=True):
            table[offered[:, 0]] = np.eye(table.shape[1])[0]  # so that a tie goes to the first
        return whole.backward_induction(tables, single_moves)

    for roots in subgames.levels():
        tables = with_single_moves(tables)
        solved = _equilibria(game, subgames.cut(roots, whole.values(tables)), tables, patient)
        if solved is None:
            return None
        tables = solved
    return with_single_moves(tables)


def _equilibria(game: Game, level: Subgames, tables: Tables, patient: bool) -> Tables | None:
    """Returns the `tables`, changed to an equilibrium of each subgame in `level`, or None."""
    graph, report = level.graph, if_slow("solving")
    induction = Induction(game, graph)
    slack = _slack(game, graph, _SOLVED)
    if game.units.opposed:
        found = _first_equilibrium(induction, tables, _minimax_candidates(game, graph, patient))
        if found is not None:
            return found
    tables = induction.responses_to_trembles(tables, induction.offered, _ROUNDS_OF_RESPONSES)
    unsolved = np.flatnonzero((_gains(induction, tables) > slack[:, None]).any(axis=0))
    # Subgames that mirror each other share their decisions, and so must be solved together.
    together = game.symmetric and len(unsolved) > 0
    groups = [np.arange(len(graph.start))] if together else list(unsolved[:, None])
    values = induction.values(tables)
    for number, roots in enumerate(groups):
        report(number / len(groups), f"{number:,} of {len(groups):,} subgames")
        part = level.cut(roots, values).graph
        found = _first_equilibrium(Induction(game, part), tables, logit.candidates(game, part))
        if found is None:
            return None
        tables = found
    return tables


def _minimax_candidates(game: Game, graph: Graph, patient: bool) -> Iterator[Profile]:
    """Yields solutions of the linear programme: with any extreme payoffs clipped, then without."""
    own = graph.payoffs[0]
    tame = tamed(own)
    for payoffs in [own] if tame is own else [tame, own]:
        both = linear_programme.solve(game, replace(graph, payoffs=payoffs[None]), patient=patient)
        if both is not None:
            yield both[: len(game.roles)]


def _first_equilibrium(
    induction: Induction, tables: Tables, candidates: Iterator[Profile]
) -> Tables | None:
    """Returns the `tables`, updated on this graph by the first candidate that is an equilibrium."""
    slack = _slack(induction.game, induction.graph, _SOLVED)
    for candidate in candidates:
        tried = induction.copy(tables)
        new = _tables(induction, induction.game.seated(candidate))
        for table, theirs, offered in zip(tried, new, induction.offered, strict=True):
            table[offered[:, 0]] = theirs[offered[:, 0]]
        if (_gains(induction, tried) <= slack[:, None]).all():
            return with_best_off_path_play(induction, tried, slack)
    return None


def _gains(induction: Induction, tables: Tables) -> Array:
    """Returns (seats, R): each seat's best-response gain from each of the R initial states."""
    firsts = len(induction.graph.start)
    return np.array([induction.deviation(tables, seat).gains[:firsts] for seat in induction.seats])


def _slack(game: Game, graph: Graph, share: float) -> Array:
    """Returns tolerances (seats,): a `share` of the payoff scale, plus rounding and cut loops."""
    rounding = [game.units.rounding(seat) for seat in range(len(game.seats))]
    return share * np.array(game.units.sizes) + rounding + 2 * graph.lost * game.payoff_range


def _tables(induction: Induction, profile: Profile) -> Tables:
    each = zip(profile, induction.game.seats, strict=True)
    return tuple(table_of(own, me.layout).reshape(-1, me.actions) for own, me in each)


def _matters(induction: Induction, tables: Tables) -> list[Array]:
    """Returns (I,) for each seat: whether another action at a set would change anybody's payoff."""
    game, values = induction.game, induction.values(tables)
    matters = induction.copy(tuple(np.zeros(len(table), bool) for table in tables))
    for seat, sources, targets, keys in induction.graph.layers:
        for payee, value in enumerate(values if seat != CHANCE else ()):
            changes = abs(value[targets] - value[sources]) > induction.ties(payee, value[sources])
            matters[seat][keys[changes] // game.seats[seat].actions] = True
    return list(matters)


def _strategies(game: Game, tables: Tables, settled: list[Array]) -> Profile:
    """Returns the tables as one strategy for each role.

    A card at which play is not `settled` (I,) is played like the next one at which it is, so that a
    threshold strategy stays one, with its threshold at a card that is really seen.
    """
    strategies = []
    for me, table, known in zip(game.roles, tables, settled, strict=False):
        downward = table.reshape(len(me.decisions), -1, me.actions)[:, ::-1]
        filled = shapes.filled(downward, known.reshape(downward.shape[:2])[:, ::-1])
        strategies.append(Curve.table(me.layout, filled[:, ::-1]))
    return tuple(strategies)
