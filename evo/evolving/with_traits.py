"""Plan the evolution of a family's parameters, which every individual carries as its traits."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from evo.core.engine import engine_of
from evo.core.game import Game
from evo.dynamics import fixation
from evo.dynamics.graphs import Graph
from evo.dynamics.on_graphs import Mutation, on_graph
from evo.dynamics.process import Process
from evo.dynamics.trait_games import PANEL, Played, Tabulated, TraitGame
from evo.dynamics.trait_processes import Births, Comparisons, Substitutions, TraitOnGraph
from evo.evolving import populations
from evo.evolving.plan import (
    MOST_STEPS,
    MUTATION,
    Members,
    Origins,
    Plan,
    check_memory,
    on_sampling,
)
from evo.evolving.request import Request, refuse_unused
from evo.inputs.entries import read_profile
from evo.inputs.families import families_of
from evo.inputs.loading import Loaded
from evo.jax_utils import bits
from evo.runs.options import is_sampled
from evo.strategies.arrays import Array
from evo.strategies.errors import InputError
from evo.strategies.families import Table, Threshold
from evo.strategies.spaces import space_of
from evo.strategies.state_families import OfStates
from evo.strategies.traits import Amounts, Cube, Cuts, Parameters, Traits, traits_of
from evo.tournament import meta_games
from evo.tournament.entry import Entry
from evo.tournament.meta_games import Measured
from evo.tournament.round_robin import Sampling

_SIZE, _INTENSITY, _MOST_TRAITS, _MOST_SEATS, _DEALS = 0.02, 100, 2**12, 10, 2**8
_LONG_GAMES, _PAIRINGS_A_STEP = 8, 12
_EXACT_LEVELS, _SAMPLED_LEVELS, _STEPS = 513, 101, 3000


def plan(loaded: Loaded, request: Request, graph: Graph | None) -> Plan:
    game, is_rare = loaded.game, request.process == "rare-mutation"
    refuse_unused(request, ("shares",), "traits, which start from --init")
    if graph is None:
        refuse_unused(request, ("self_play",), "traits in a well-mixed population")
    spaces = _spaces(game, request)
    is_lone = len(game.seats) <= 2 and all(
        isinstance(x, Cube) and len(x.names) == 1 for x in spaces
    )
    by_lot = is_lone and populations.has_like_seats(game)
    carried = spaces[:1] if by_lot else spaces
    _check(game, request, carried, graph, is_lone=is_lone)
    is_strong = request.intensity is None and not is_rare
    request = _with_defaults(game, request, spaces)
    starts = _starts(loaded, request, carried)
    measured = _levels(game, request, spaces, by_lot=by_lot) if is_lone else None
    counted = engine_of(game).cooperation
    if graph is not None:
        assert measured is not None
        process = _on_graph(request, graph, measured, carried[0])
    else:
        payoffs = _payoffs(game, request, spaces, measured)
        process = _well_mixed(
            request, payoffs, carried, None if counted is None else Played(counted, spaces, 0)
        )
    held = 1 if is_rare else request.individuals or 1
    names = populations.names_of(game, len(carried))
    return Plan(
        request=request,
        members=tuple(Members(name, x.kinds, x) for name, x in zip(names, carried, strict=True)),
        process=process,
        origins=partial(_origins, carried, starts, held),
        graph=graph,
        most_steps=_STEPS if is_strong else MOST_STEPS,
        counts_cooperation=counted is not None and graph is None,
        notes=on_sampling(measured) if measured else (),
    )


def _spaces(game: Game, request: Request) -> tuple[Traits, ...]:
    """Returns each role's traits: those of the family that is asked for, or else the simplest."""
    if request.family == "intervals":
        raise InputError("family intervals has no fixed traits: use threshold or table")
    if len(game.seats) > _MOST_SEATS:
        raise InputError(
            f"traits are for games of up to {_MOST_SEATS} seats, and {game.name} has "
            f"{len(game.seats):,}: leave out --family, or list some strategies"
        )

    def of_role(role: int) -> Traits:
        layout, labels = game.roles[role].layout, tuple(x.label for x in game.roles[role].decisions)
        if request.family is not None:
            family = families_of(game, request.family)[role]
            if isinstance(family, OfStates):
                raise InputError(
                    f"family {family.name} looks at the state, and traits do not: use "
                    "evo run --method evolution, or --family threshold or table"
                )
            return traits_of(family, labels)
        if all(domain.amounts and domain.blind for domain in layout.domains):
            return Amounts(layout, labels)
        if layout.has_amounts:
            return traits_of(families_of(game, "curve")[role], labels)
        return traits_of((Threshold if space_of(layout).has_thresholds else Table)(layout), labels)

    return tuple(map(of_role, range(len(game.roles))))


def _check(
    game: Game, request: Request, spaces: Sequence[Traits], graph: Graph | None, *, is_lone: bool
) -> None:
    count, is_rare = sum(len(space.names) for space in spaces), request.process == "rare-mutation"
    if count > _MOST_TRAITS:
        raise InputError(
            f"an individual would carry {count:,} traits, and the limit is {_MOST_TRAITS:,}: "
            "choose a smaller --family, or list some strategies"
        )
    if graph is not None:
        populations.check_for_graph(game, is_one_population=len(spaces) == 1)
        if not is_lone:
            raise InputError(
                f"on a graph an individual carries one trait from a range, and these strategies "
                f"have {count}: list some strategies"
            )
    seats = len(game.seats) // len(spaces)
    populations.check_individuals(request.individuals or 0, seats, for_fixation=is_rare)
    if not is_rare:
        check_memory(request, 24 * count + len(spaces) * (64 if is_lone else 16 * PANEL))


def _with_defaults(game: Game, request: Request, spaces: Sequence[Traits]) -> Request:
    """Fills in the defaults. Selection is strong, since nearby traits are paid alike."""
    is_rare = request.process == "rare-mutation"
    if request.intensity is None and request.process != "best-neighbour":
        request = replace(request, intensity=float(f"{_INTENSITY / max(game.units.sizes):.1g}"))
    if request.mutation is None and not is_rare:
        request = replace(request, mutation=MUTATION)
    is_drawn_afresh = is_rare and not any(isinstance(x, Parameters) for x in spaces)
    if request.mutation_size is None and not is_drawn_afresh:
        request = replace(request, mutation_size=_SIZE)
    return request


def _starts(loaded: Loaded, request: Request, spaces: Sequence[Traits]) -> list[Array] | None:
    if request.init is None:
        return None
    each = zip(spaces, read_profile(loaded, request.init), strict=False)
    return [space.fit(entry.strategy) for space, entry in each]


def _origins(
    spaces: Sequence[Traits],
    starts: list[Array] | None,
    individuals: int,
    seeds: int,
    rng: np.random.Generator,
) -> Origins:
    if starts is None:
        values = [space.draw((seeds, individuals), rng) for space in spaces]
    else:
        values = [np.tile(traits, (seeds, individuals, 1)) for traits in starts]
    return Origins(values, np.zeros(seeds, int))


def _levels(game: Game, request: Request, spaces: Sequence[Traits], *, by_lot: bool) -> Measured:
    """Returns the meta-game among evenly spaced levels of each role's lone trait."""
    has_chance = bool(game.chance or game.has_state)
    is_quick = not game.has_state and engine_of(game).exact_payoffs() is not None
    most = _EXACT_LEVELS if is_quick or not has_chance else _SAMPLED_LEVELS

    def entries(space: Traits) -> list[Entry]:
        cards = int(space.layout.span.max())
        is_whole = isinstance(space, Cuts) and space.layout.whole.all() and cards < most
        count = cards * ((most - 1) // cards) + 1 if is_whole else most  # with each whole card
        return [Entry(f"{x:g}", space.strategy(np.array([x]))) for x in np.linspace(0, 1, count)]

    field, key = list(map(entries, spaces)), bits.keys(request.seed, bits.Purpose.TOURNAMENT)[0]
    if game.has_amounts and not has_chance:  # one game tells all
        how = Sampling("shared", 2, key)
    else:
        how = populations.how_to_play(game, field, request.payoffs, request.games, key)  # type: ignore[assignment]
    return meta_games.measure(game, field, how, populations.reporting(), by_lot=by_lot)


def _payoffs(
    game: Game, request: Request, spaces: tuple[Traits, ...], levels: Measured | None
) -> TraitGame:
    if levels is not None:
        return Tabulated(levels.game.selecting(1, 0))
    engine, is_asked_to_sample = engine_of(game), is_sampled(game, request.payoffs)
    exact = engine.exact_payoffs()
    if exact and not is_asked_to_sample and engine.learns_exactly("evolution"):
        return Played(exact, spaces, exact.cost_of_pairing)
    assert engine.estimator is not None
    usual = _LONG_GAMES if game.has_state else _DEALS if game.chance else 2
    sampled = engine.estimator.payoffs(request.games or usual, quasi=False)
    nanoseconds = max((request.games or usual) * game.play.size, sampled.cost / _PAIRINGS_A_STEP)
    return Played(sampled, spaces, nanoseconds)


def _well_mixed(
    request: Request, game: TraitGame, spaces: tuple[Traits, ...], cooperation: Played | None
) -> Process:
    individuals, intensity = request.individuals or 0, request.intensity or 0.0
    shared = game, spaces, intensity, request.mutation_size, cooperation
    if request.process == "rare-mutation":
        weights = fixation.advantage_weights(individuals, game.group)
        return Substitutions(*shared, intensity * weights.cumsum(axis=0))
    kind = Comparisons if request.process == "moran" else Births
    return kind(*shared, individuals, request.mutation or 0.0)


def _on_graph(request: Request, graph: Graph, levels: Measured, space: Traits) -> Process:
    table = levels.game.tables[0].T
    mutation = Mutation(request.mutation or 0.0, (request.mutation_size or 0) * (len(table) - 1))
    inner = on_graph(
        request.process,
        graph,
        table,
        request.intensity or 0.0,
        self_play=bool(request.self_play),
        mutation=mutation,
    )
    return TraitOnGraph(inner, space)
