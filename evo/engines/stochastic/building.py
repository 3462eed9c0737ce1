"""Build the `Game` for a step function and its first state."""

import math
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from evo.algebra.rationals import rational
from evo.core.game import Decision, Game, Seat
from evo.core.units import Units, dust
from evo.engines.stochastic import probing
from evo.engines.stochastic.engine import StochasticEngine
from evo.engines.stochastic.graph import Graph, graph_of
from evo.engines.stochastic.listing_states import Listed, list_states, unlisted
from evo.engines.stochastic.model import Model
from evo.engines.stochastic.moves import endless_branches, moves_of
from evo.engines.stochastic.outcomes import Outcomes
from evo.engines.stochastic.probing import LONGEST_GAME, Probe
from evo.engines.stochastic.simulation import NEGLIGIBLE
from evo.engines.stochastic.symmetry import twins_of
from evo.strategies.arrays import Array
from evo.strategies.by_state import StateSpace
from evo.strategies.domain import Domain
from evo.strategies.errors import InputError, quoted
from evo.tracing.menus import Menus, read_moves
from evo.tracing.steps import ENDED, Step

_MOST_CARDS, _MOST_CELLS, _EXAMPLES = 2**16, 2**23, 256
_ENDLESS = (
    "play can go on for ever and be paid as it goes, so its payoffs have no sum: add "
    "discount=0.99 to @game, or make sure that it ends"
)


def build(
    name: str, step: Step, start: Hashable, discount: float, *, symmetric: bool, listing: bool
) -> Game:
    """Returns the game. With `listing`, its states are listed if there are few enough."""
    horizon = (
        math.ceil(math.log(NEGLIGIBLE) / math.log(max(discount, NEGLIGIBLE)))
        if discount < 1
        else None
    )
    with step.running():
        probing.check_repeatable(step, [start])
        probing.check_bounded(step, start)
        probe = probing.probe(step, start, min(horizon or LONGEST_GAME, LONGEST_GAME))
    listed = list_states(step, start, probe) if listing else unlisted(step, probe)
    menus = step.menus
    outcomes = listed.outcomes
    for _, path in probe.steps[:: 1 if listed.rows is None else len(probe.steps)]:
        outcomes.moves.update(path.moves)
    if not menus.menus:
        raise InputError("nobody decides anything: call ask(…) with two actions or more")
    if listed.rows is None:
        graph, has_cycles = None, probe.has_cycles or len(probe.lengths) < len(probe.games)
        paths = [path for _, path in probe.steps]
        outcomes.note(
            np.array([x.following is ENDED for x in paths]), np.array([x.payoffs for x in paths])
        )
        outcomes.parts.clear()
        if discount == 1 and not probe.lengths:
            raise InputError(
                f"the game has too many states to list, and random play does not end within "
                f"{LONGEST_GAME:,} steps: bound the state, or add discount=0.99 to @game"
            )
    else:
        graph = graph_of(outcomes.parts, listed.rows, listed.coding, menus, discount)
        has_cycles = graph.has_cycles
        _check_payoffs_end(graph, outcomes)
    twins = twins_of(graph) if symmetric else None
    seats = _seats(menus, listed, probe, alike=twins is not None)
    sizes, total = _payoff_sizes(outcomes, discount), _constant_sum(outcomes, discount)
    may_stall = has_cycles and discount == 1
    longest = max(map(len, probe.games))
    model = Model(
        step,
        start,
        discount,
        listed.coding,
        graph,
        listed.tree,
        size=min(longest + 16, horizon or LONGEST_GAME),
        patience=horizon or (max(2**12, 16 * longest) if may_stall else 2**24),
        may_stall=may_stall,
        total=total,
        twins=twins if graph else None,
    )
    largest = np.abs(np.vstack(list(outcomes.extremes.values()))).max(axis=0)[:-1]
    opposed, lopsided = len(seats) == 2 and total is not None, (largest > 64 * sizes).any()
    units = Units(
        (0.0,) * len(seats),
        tuple(sizes.tolist()),
        opposed,
        bool(lopsided),
        tuple(map(dust, largest)),
    )
    return Game(
        name,
        seats,
        tuple(step.dealt),
        model,
        StochasticEngine,
        payoff_range=float(sizes.max()),
        constant_sum=None if may_stall and total else total,  # endless play pays nothing
        units=units,
        symmetric=twins is not None,
        inexact=None if graph else "it has too many states to list",
    )


def _check_payoffs_end(graph: Graph, outcomes: Outcomes) -> None:
    """Refuses an undiscounted game in which the seats could collect a reward again and again.

    Costs are allowed, since a seat will then avoid endless play if it can.
    """
    on_the_way = outcomes.extremes.get(False, np.zeros((2, 1)))[:, :-1]
    if graph.steps.discount < 1 or not graph.has_cycles or not on_the_way.any():
        return
    if True not in outcomes.extremes and (on_the_way[1] < 0).any():
        raise InputError(_ENDLESS)
    if (on_the_way > 0).any():
        moves = moves_of(graph.steps)
        paying = (moves.rewards > 1e-14 * np.abs(on_the_way).max()).any(axis=1)
        if (paying & endless_branches(moves, graph.steps)).any():
            raise InputError(_ENDLESS)


def _payoff_sizes(outcomes: Outcomes, discount: float) -> Array:
    """Returns each seat's payoff scale: the range of a step's payoffs, times any horizon."""
    endings, on_the_way = (
        outcomes.extremes.get(kind, np.zeros((2, outcomes.seats + 1)))[:, :-1]
        for kind in (True, False)
    )
    horizon = 1 / (1 - discount) if discount < 1 else 1
    sizes = np.maximum(np.ptp(endings, axis=0), horizon * np.ptp(on_the_way, axis=0))
    fallback = np.abs(np.vstack([endings, on_the_way])).max(axis=0)
    return np.where(sizes > 0, sizes, np.where(fallback > 0, fallback, 1.0))


def _constant_sum(outcomes: Outcomes, discount: float) -> float | None:
    """Returns what the payoffs add up to in every game that ends, or None if that may vary."""
    slack = 1e-14 * np.abs(np.vstack(list(outcomes.extremes.values()))).max()
    sums = {ends: extremes[:, -1] for ends, extremes in outcomes.extremes.items()}
    if any(np.ptp(own) > slack for own in sums.values()):
        return None
    if True in sums:
        total = sums[True][0]
    else:
        total = sums[False][0] / (1 - discount) if discount < 1 else 0.0
    if False in sums and abs(sums[False][0] + discount * total - total) > slack:
        return None
    return float(rational(float(total))) if abs(total) > slack else 0.0


def _seats(menus: Menus, listed: Listed, probe: Probe, *, alike: bool) -> tuple[Seat, ...]:
    """Returns the seats, with the range of the cards that each decision has been seen to have."""
    cards: dict[tuple[int, int], list[int]] = {}
    for code in listed.outcomes.moves - {-1}:
        menu, _, card = read_moves(code)
        cards.setdefault(menus.menus[menu][:2], []).append(card)

    def seat(index: int) -> Seat:
        space, decisions = _state_space(menus, index, listed, probe), []
        for number, asked in enumerate(menus.decisions[index]):
            seen = cards.get((index, number), [1]) + list(
                asked.within if listed.rows is None else ()
            )
            decisions.append(asked.decision((min(seen), max(seen)), space))
        decisions = decisions or [Decision("nothing", Domain(("wait",), states=space))]
        me = Seat(menus.seats[index], tuple(decisions), (0,) * len(decisions), None, recalls=False)
        widest = int(me.layout.span.max())
        if widest > _MOST_CARDS or len(decisions) * widest * me.actions > _MOST_CELLS:
            raise InputError(
                f"seat {quoted(me.name)} sees a number with {widest:,} values, which is too many: "
                "every seat knows the state already, so leave it out of sees"
            )
        return me

    if alike:
        return tuple(replace(first, name=name) for first in [seat(0)] for name in menus.seats)
    return tuple(map(seat, range(len(menus.seats))))


def _state_space(menus: Menus, seat: int, listed: Listed, probe: Probe) -> StateSpace:
    """Returns what the seat's strategies can know, with situations that random play has met."""
    met = {
        (state, menu, card): None
        for state, path in probe.steps
        for menu, _, card in map(read_moves, path.moves)
        if menus.menus[menu].seat == seat
    }
    some = list(met)[:: len(met) // _EXAMPLES + 1] or [(probe.steps[0][0], None, 1)]
    states, numbers, cards = zip(*some, strict=True)
    width = max((len(asked.names) for asked in menus.decisions[seat]), default=1)
    every = (
        listed.coding.rows([state for state, _ in probe.steps])
        if listed.rows is None
        else listed.rows
    )
    return StateSpace(
        listed.coding,
        np.array([every.min(axis=0), every.max(axis=0)]),
        listed.coding.rows(states),
        np.array([0 if x is None else menus.menus[x].decision for x in numbers], "int32"),
        np.array(cards, "int32"),
        np.array(
            [
                np.isin(np.arange(width), (0,) if x is None else menus.menus[x].actions)
                for x in numbers
            ]
        ),
    )
