"""Choose and run an exact solver for a game that is a state graph or a tree of polytopes."""

from evo.core.best_response import swapped
from evo.core.certificate import SOLVED, is_exact_equilibrium
from evo.core.engine import has_imperfect_recall
from evo.core.game import Game, Profile
from evo.engines.continuous import sampled_induction
from evo.engines.polytopes import newton, public_cards
from evo.engines.polytopes.cell_graph import graph_of
from evo.engines.polytopes.cells import Cells
from evo.engines.sequence_form import sources
from evo.engines.sequence_form.tree import Tree
from evo.engines.state_graph import subgame_perfection
from evo.engines.state_graph.graph import Graph
from evo.engines.state_graph.linear_programme import TooSlow
from evo.engines.state_graph.subgames import has_proper_subgame
from evo.engines.unfolded import exact_form, table_of
from evo.listeners import if_slow
from evo.strategies import shapes
from evo.strategies.curve import Curve
from evo.strategies.families import Table

_MOST_SWEEPS = 12


def solve(game: Game, *, patient: bool = True) -> Profile | None:
    """Returns each role's strategy in an exactly verified equilibrium, or None if none is found.

    Unless it is `patient`, it gives up on a linear programme that would take minutes.
    """
    try:
        return solve_form(game, exact_form(game), patient=patient)
    except TooSlow:
        return None


def is_subgame_perfect(game: Game, profile: Profile, tolerance: float) -> bool | None:
    """Whether a Nash equilibrium is subgame perfect, or None if that cannot be checked.

    A seat may gain the `tolerance`, as a share of its usual payoffs.
    """
    layout = exact_form(game) if isinstance(game.play, Tree) else None
    if (graph := finite_form(game, layout)) is not None:
        recalls = not has_imperfect_recall(game)
        return subgame_perfection.holds(game, graph, profile, tolerance, recalls=recalls)
    if isinstance(layout, Cells) and public_cards.are_all_public(layout):
        return public_cards.holds(game, layout, profile, tolerance)
    return sampled_induction.holds(game, profile, tolerance) if layout is None else None


def has_subgames(game: Game) -> bool:
    """Whether the game is finite, and some decision lies in a subgame smaller than the whole."""
    graph = finite_form(game, exact_form(game))
    return graph is not None and has_proper_subgame(game, graph)


def finite_form(game: Game, layout: Graph | Cells | None) -> Graph | None:
    """Returns the game as a state graph, or None unless seats see only whole numbers or dice."""
    return graph_of(game, layout) if isinstance(layout, Cells) else layout


def solve_form(game: Game, layout: Graph | Cells | None, *, patient: bool = True) -> Profile | None:
    """Returns a subgame perfect equilibrium if one is found, else any Nash equilibrium or None."""
    found = None
    if (graph := finite_form(game, layout)) is not None:
        found = subgame_perfection.solve(game, graph, patient=patient)
    elif isinstance(layout, Cells) and public_cards.are_all_public(layout):
        found = public_cards.solve(game)
    if found is not None and is_exact_equilibrium(game, found):
        return found
    if isinstance(layout, Cells):
        return newton.solve(game, layout)
    return layout and _best_responses(game)  # type: ignore[return-value]


def _best_responses(game: Game) -> Profile | None:
    """Returns a fixed point of alternating best responses from uniform play, or None.

    This is the last resort. It serves above all a seat that forgets, which may do best to mix.
    """
    payoffs = sources.on_host(game, imperfect_recall=has_imperfect_recall(game))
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
            if best.gain > SOLVED * game.units.sizes[role] / 100:
                strategies = swapped(strategies, role, best.response)
        if strategies is before:
            return tuple(_gapless(game, role, own) for role, own in enumerate(strategies))
    return None


def _gapless(game: Game, role: int, strategy: Curve) -> Curve:
    """Gives each impossible card the play of the next possible one, so a threshold is a card."""
    payoffs, layout = sources.on_host(game), game.seats[role].layout
    assert payoffs is not None
    seen = payoffs.arrivals(tuple(shapes.constant(me.layout) for me in game.seats), role)
    table = table_of(strategy, layout).reshape(*seen.widths.shape, -1)
    return Curve.table(layout, shapes.filled(table[:, ::-1], seen.heights[:, ::-1, 0] > 0)[:, ::-1])
