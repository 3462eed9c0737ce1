"""An exact equilibrium of any game that can be laid out, where one of the solvers finds it."""

import time
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from evo.listeners import if_slow
from evo.payoffs import checks, sources
from evo.payoffs.best_response import swapped
from evo.payoffs.certificate import certify_exactly
from evo.payoffs.unfolded import table_of
from evo.rules.graph import Graph
from evo.rules.protocol import Game, Profile
from evo.solvers import newton, sequence_form
from evo.solvers.minimax import tamed
from strategies import shapes
from strategies.curve import Curve
from strategies.families import Table

_SOLVED = 1e-11
_MOST_SWEEPS = 12


class Solution(NamedTuple):
    strategies: Profile
    """One per role."""
    seconds: float


@lru_cache(maxsize=16)
def solve(game: Game) -> Solution | None:
    """Whatever is returned has passed an exact best response."""
    began, layout = time.perf_counter(), game.unfold()
    if layout is None:
        return None
    if not isinstance(layout, Graph):
        found = newton.solve(game, layout)
    else:
        found = (_programme(game, layout) if game.units.opposed else None) or _best_responses(game)
    return found and Solution(found, time.perf_counter() - began)  # type: ignore[return-value]


def _programme(game: Game, graph: Graph) -> Profile | None:
    tame = tamed(own := graph.payoffs[0])
    for payoffs in (own,) if tame is own else (tame, own):
        if (both := sequence_form.solve(game, replace(graph, payoffs=payoffs[None]))) is not None:
            found = both[: len(game.roles)]
            if certify_exactly(game, game.seated(found)).is_within(_SOLVED):
                return found
    return None


def _best_responses(game: Game) -> Profile | None:
    """Let the roles respond in turn, from the last, starting from even chances.

    Where each seat sees all that matters this is backward induction. A seat changes only when it
    gains, so at a decision that play no longer reaches it keeps to what was best there.
    """
    payoffs = sources.on_host(game, imperfect_recall=checks.has_imperfect_recall(game))
    assert payoffs is not None
    strategies: Profile = tuple(
        Table(x.layout).project(shapes.constant(x.layout)) for x in game.roles
    )
    report = if_slow("solving")
    for sweep in range(_MOST_SWEEPS):
        report(sweep / _MOST_SWEEPS, f"{sweep} rounds of best responses")
        before = strategies
        for role in reversed(range(len(strategies))):
            best = payoffs.best_response(game.seated(strategies), role)
            if best.gain > _SOLVED * game.units.sizes[role] / 100:
                strategies = swapped(strategies, role, best.response)
        if strategies is before:
            return tuple(_gapless(game, role, own) for role, own in enumerate(strategies))
    return None


def _gapless(game: Game, role: int, strategy: Curve) -> Curve:
    """A number that is never seen copies the next that is, so a threshold is a real card."""
    payoffs, layout = sources.on_host(game), game.seats[role].layout
    assert payoffs is not None
    seen = payoffs.arrivals(tuple(shapes.constant(me.layout) for me in game.seats), role)
    table = table_of(strategy, layout).reshape(*seen.widths.shape, -1)
    return Curve.table(layout, shapes.filled(table[:, ::-1], seen.heights[:, ::-1, 0] > 0)[:, ::-1])
