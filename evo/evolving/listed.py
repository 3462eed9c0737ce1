"""Plan the evolution of a list of strategies."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from evo.dynamics import chains, rare_mutation
from evo.dynamics.graphs import Graph
from evo.dynamics.on_graphs import Mutation, on_graph
from evo.dynamics.process import Process
from evo.dynamics.replicator import Replicator
from evo.dynamics.shares import read_shares
from evo.dynamics.well_mixed import Moran, WrightFisher
from evo.evolving import populations
from evo.evolving.plan import MUTATION, Members, Origins, Plan, check_memory, on_sampling
from evo.evolving.request import Request, refuse_unused
from evo.explain.labels import plain
from evo.formats.table import distinct_labels
from evo.inputs.entrants import DEFAULT_POPULATION, gather
from evo.inputs.entrants import members as entrants
from evo.inputs.families import named_families
from evo.inputs.loading import Loaded
from evo.jax_utils import bits
from evo.strategies.errors import InputError
from evo.tournament import meta_games
from evo.tournament.entry import Entry
from evo.tournament.meta_games import Measured

_MOST_STRATEGIES, _MOST_CORNERS, _MOST_PARTS = 2**10, 15, 2**12


def field_of(loaded: Loaded, request: Request) -> list[list[Entry]]:
    """Returns each role's strategies: those that are listed, or else its actions or a grid."""
    if request.roster is not None:
        return entrants(loaded, request.roster)
    families = named_families(loaded.game, request.family)
    return gather(
        loaded, (), DEFAULT_POPULATION if families else None, None, families, request.seed
    )


def plan(loaded: Loaded, request: Request, field: list[list[Entry]], graph: Graph | None) -> Plan:
    game, is_rare = loaded.game, request.process == "rare-mutation"
    unused = ("init", "mutation_size", *(("family",) if request.roster is not None else ()))
    refuse_unused(request, unused, "a list of strategies")
    names = [distinct_labels([x.name or plain(x.text) for x in own]) for own in field]
    by_lot = populations.has_like_seats(game) and names[0] == names[-1]
    names = names[:1] if by_lot else names
    sizes = list(map(len, names))
    _check_sizes(sizes, is_rare=is_rare)
    read_shares(request.shares, [np.ones(size) for size in sizes], np.random.default_rng(0))
    if graph is not None:
        populations.check_for_graph(game, is_one_population=len(names) == 1)
    if request.individuals:
        seats = len(game.seats) // len(names)
        populations.check_individuals(request.individuals, seats, for_fixation=is_rare)
    request = _with_defaults(request)
    fewest_seeds = 2 * _corners(request, sizes) + 2 if request.process == "wright-fisher" else 0
    fewest_seeds = max(fewest_seeds, _corners(request, sizes) + 1)
    if request.process not in ("replicator", "rare-mutation", "wright-fisher"):
        bytes_each = len(names) * (32 if request.process == "best-neighbour" else 64)
        check_memory(request, bytes_each, fewest_seeds)
    key = bits.keys(request.seed, bits.Purpose.TOURNAMENT)[0]
    measured = meta_games.measure(
        game,
        field,
        populations.how_to_play(game, field, request.payoffs, request.games, key),
        populations.reporting(),
        self_play=bool(request.self_play),
        by_lot=by_lot,
        two_at_a_time=is_rare,
    )
    process = None if is_rare else _process(request, measured, graph)
    solved = None
    if process and request.mutation and not (request.steps or request.seeds):
        solved = _process(request, measured, graph, "float64") if chains.is_small(process) else None
    return Plan(
        request=request,
        members=tuple(map(Members, populations.names_of(game, len(names)), names)),
        process=process,
        origins=partial(_origins, request, sizes),
        measured=measured,
        graph=graph,
        counts_cooperation=measured.cooperation is not None,
        solved=solved,
        fewest_seeds=fewest_seeds,
        notes=(*on_sampling(measured), *populations.on_reading(game), *_on_starts(request, sizes)),
    )


def _check_sizes(sizes: list[int], *, is_rare: bool) -> None:
    if max(sizes) > _MOST_STRATEGIES:
        raise InputError(
            f"{max(sizes):,} strategies are too many: list {_MOST_STRATEGIES:,} at most"
        )
    if is_rare and math.prod(sizes) > rare_mutation.MOST_STATES:
        raise InputError(
            f"the populations can be uniform in {math.prod(sizes):,} ways, and rare-mutation takes "
            f"{rare_mutation.MOST_STATES:,}: list fewer strategies"
        )


def _with_defaults(request: Request) -> Request:
    if request.intensity is None and request.process != "best-neighbour":
        request = replace(request, intensity=1.0)
    if request.mutation is None and request.process != "rare-mutation":
        is_sure = request.process in ("replicator", "best-neighbour")
        request = replace(request, mutation=0.0 if is_sure else MUTATION)
    return request


def _process(
    request: Request, measured: Measured, graph: Graph | None, dtype: str = "float32"
) -> Process:
    game, cooperation = measured.game, measured.cooperation
    intensity, mutation = request.intensity or 0.0, request.mutation or 0.0
    if graph is not None:
        return on_graph(
            request.process,
            graph,
            game.tables[0].T,
            intensity,
            self_play=bool(request.self_play),
            mutation=Mutation(mutation) if mutation else None,
            cooperation=None if cooperation is None else cooperation.tables[0].T,
        )
    if request.individuals is not None:
        kind = Moran if request.process == "moran" else WrightFisher
        exponents = game.selecting(intensity, request.individuals, dtype)
        return kind(exponents, request.individuals, mutation, cooperation)
    speed = intensity * max(float(np.ptp(table)) for table in game.tables)
    if (parts := math.ceil(8 * speed + 32 * mutation**0.5)) > _MOST_PARTS:
        raise InputError(
            f"at intensity {intensity:g} these payoffs change the shares too fast to follow, and "
            "intensity only sets the unit of time: "
            f"use --intensity {float(f'{100 * intensity / speed:.1g}'):g} or less"
        )
    rates = game.mapped(lambda table: intensity * (table - np.median(table)))
    return Replicator(rates, mutation or None, max(parts, 1), cooperation)


def _origins(request: Request, sizes: list[int], seeds: int, rng: np.random.Generator) -> Origins:
    """Returns the shares that are asked for, or else equal ones.

    Where `_corners` allows, most seeds start from one strategy alone instead.
    """
    legal = [np.ones(size) for size in sizes]
    each = [read_shares(request.shares or "equal", legal, rng) for _ in range(seeds)]
    values = [np.array(own) for own in zip(*each, strict=True)]
    corners = min(_corners(request, sizes), seeds) if seeds > 1 else 0
    kinds = np.arange(seeds) % (corners + 1) + (seeds == corners)
    places = np.linspace(0, math.prod(sizes) - 1, max(corners, 1)).round().astype(int)
    chosen = np.unravel_index(places[kinds[kinds > 0] - 1], sizes)
    for shares, size, own in zip(values, sizes, chosen, strict=True):
        shares[kinds > 0] = np.eye(size)[own]
    return Origins(values, kinds)


def _corners(request: Request, sizes: list[int]) -> int:
    """Returns from how many uniform populations seeds should start, so that their disagreement
    shows any failure to mix. It is 0 unless mutation makes the start irrelevant in the long run."""
    is_finite = request.individuals is not None and request.graph is None
    if is_finite and request.mutation and request.shares is None:
        return min(math.prod(sizes), _MOST_CORNERS)
    return 0


def _on_starts(request: Request, sizes: list[int]) -> tuple[str, ...]:
    if not request.seeds or request.seeds >= (corners := _corners(request, sizes)):
        return ()
    return (
        f"With under {corners} --seeds, not every strategy is tried as a start. So the error bars "
        "cannot show whether the population is caught far from its long run.",
    )
