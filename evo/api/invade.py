"""The chance that one mutant takes over a finite population."""

from collections.abc import Mapping

import numpy as np

from evo.core.game import Game, RuleValue
from evo.devices.choice import announce, running_on
from evo.dynamics import chains, invasions
from evo.dynamics.fixation import fixation_probability, is_stable, simulate_fixation
from evo.dynamics.graphs import Graph, count_components
from evo.dynamics.meta_game import MetaGame, contests
from evo.dynamics.on_graphs import OneByOne, on_graph
from evo.evolving import populations
from evo.evolving.request import read_request
from evo.inputs.entries import StrategySpec, read_entry
from evo.inputs.graphs import GraphSpec, read_graph
from evo.inputs.loading import GameSpec, load
from evo.inputs.settings import checked
from evo.jax_utils import bits
from evo.listeners import if_slow
from evo.results import Invasion
from evo.strategies.arrays import Array
from evo.strategies.errors import InputError
from evo.tournament import meta_games
from evo.tournament.round_robin import Sampling

_INDIVIDUALS, _TRIALS = 100, 100_000


def invade(
    game: GameSpec,
    resident: StrategySpec,
    mutant: StrategySpec,
    *,
    rules: Mapping[str, RuleValue] | None = None,
    individuals: int = _INDIVIDUALS,
    intensity: float = 1.0,
    trials: int = _TRIALS,
    graph: GraphSpec | None = None,
    process: str = "moran",
    payoffs: str | None = None,
    games: int | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Invasion:
    """Returns the mutant's exact fixation probability under the Fermi rule, and a simulated one.

    An individual copies another with probability sigmoid(`intensity` × the other's lead in mean
    payoff). Everyone plays everyone else, but not themselves. In a game with a state, the two
    seats are drawn by lot.

    On a `graph`, which sets the number of individuals, the mutant starts at a random node, and the
    `process` may also be "death-birth" or "birth-death". Both are as in `evolve`.
    """
    individuals, intensity = checked("individuals", individuals), checked("intensity", intensity)
    trials, seed, games = checked("trials", trials), checked("seed", seed), checked("games", games)
    process = _process(process, graph)
    asked = None if individuals == _INDIVIDUALS else individuals
    structure = None if graph is None else read_graph(graph, seed, asked)
    with running_on(device):
        loaded = load(game, checked("rules", rules))
        played = loaded.game
        by_lot = _check(played, structure, individuals)
        field = [
            [read_entry(loaded, given, role) for given in (resident, mutant)]
            for role in range(len(played.roles))
        ]
        table_key, trial_key = bits.keys(seed, bits.Purpose.INVASION, count=2)
        how = populations.how_to_play(played, field, payoffs, games, table_key)
        announce(device)
        measured = meta_games.measure(played, field, how, by_lot=by_lot)
        contest, stderr = _contest(measured.game), _contest(measured.stderr)
        if structure is None:
            rng = np.random.default_rng(trial_key)
            fixed = simulate_fixation(contest, individuals, intensity, trials, rng)
        else:
            individuals, rule = structure.size, on_graph(process, structure, contest, intensity)
            fixed, trials = invasions.simulate(
                rule, trials, trial_key, if_slow("invading"), hurries=trials == _TRIALS
            )

    def exact(contest: Array) -> float | None:
        if structure is None:
            return fixation_probability(contest, individuals, intensity)
        rule = on_graph(process, structure, contest, intensity)
        assert isinstance(rule, OneByOne)
        return chains.fixation_on_graph(rule) if chains.is_small(rule) else None

    # Half a success and half a failure keep the error bar honest when no trial succeeds, or all do.
    share = 0.0 if fixed is None else (fixed + 0.5) / (trials + 1)
    is_sampled = isinstance(how, Sampling)
    ends = [exact(contest + sign * stderr * [[-1], [1]]) for sign in (-1, 1) if is_sampled]
    return Invasion(
        exact=exact(contest),
        exact_stderr=abs(ends[1] - ends[0]) / 2 if ends and None not in ends else None,  # type: ignore[operator]
        simulated=None if fixed is None else fixed / trials,
        stderr=None if fixed is None else (share * (1 - share) / trials) ** 0.5,
        individuals=individuals,
        intensity=intensity,
        trials=trials,
        stable=is_stable(contest, stderr, played.units.sizes[0]),
        process=None if structure is None else process,
    )


def _process(process: str, graph: GraphSpec | None) -> str:
    process = checked("process", process)
    if process not in ("moran", "death-birth", "birth-death"):
        raise InputError(
            f"invade has no process {process}: use moran, or on a graph death-birth or "
            "birth-death; evo evolve has the others"
        )
    return read_request({"process": process, "graph": graph}).process


def _check(game: Game, graph: Graph | None, individuals: int) -> bool:
    """Refuses a game that one population cannot play. Returns whether seats are drawn by lot."""
    by_lot = len(game.seats) == len(game.roles) == 2 and game.has_state
    is_one_population = len(game.roles) == 1 or by_lot
    if graph is not None:
        populations.check_for_graph(game, is_one_population=is_one_population)
        if (parts := count_components(graph)) > 1:
            raise InputError(
                f"the graph falls into {parts:,} parts, so no mutant can take over: join them"
            )
    elif not is_one_population:
        raise InputError(
            f"{game.name} is no symmetric game, so one population cannot play it: "
            "choose such a game, or give a table --rule symmetric=true"
        )
    else:
        populations.check_individuals(individuals, len(game.seats), for_fixation=True)
    return by_lot


def _contest(game: MetaGame) -> Array:
    """Returns the payoffs (2, n) of the resident and the mutant, by the mutants that they meet."""
    found = contests(game)
    return np.stack([found[0, 1], found[1, 0, ::-1]])
