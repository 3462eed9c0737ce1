"""The chance that one mutant takes over a finite population."""

from collections.abc import Mapping

import numpy as np

from evo.core.game import RuleValue
from evo.devices.choice import announce, running_on
from evo.inputs.entries import StrategySpec, read_entry
from evo.inputs.loading import GameSpec, load
from evo.inputs.settings import checked
from evo.jax_utils import bits
from evo.ratings.fixation import fixation_probability, is_stable, simulate_fixation
from evo.results import Invasion, extras
from evo.runs.options import exact_payoffs
from evo.strategies.errors import InputError
from evo.tournament import contest
from evo.tournament.round_robin import Sampling, default_games_among

_GAMES = 2**24


def invade(
    game: GameSpec,
    resident: StrategySpec,
    mutant: StrategySpec,
    *,
    rules: Mapping[str, RuleValue] | None = None,
    individuals: int = 100,
    intensity: float = 1.0,
    trials: int = 100_000,
    payoffs: str | None = None,
    games: int | None = None,
    seed: int = 0,
    device: str = "auto",
) -> Invasion:
    """Returns the mutant's exact fixation probability under the Fermi rule, and a simulated one.

    An individual copies another with probability sigmoid(`intensity` × the other's lead in mean
    payoff). Everyone plays everyone else, but not themselves. In a game with a state, the two
    seats are drawn by lot.
    """
    individuals, intensity = checked("individuals", individuals), checked("intensity", intensity)
    trials, seed, games = checked("trials", trials), checked("seed", seed), checked("games", games)
    with running_on(device):
        loaded = load(game, checked("rules", rules))
        played = loaded.game
        if len(played.seats) > 2 or (len(played.roles) > 1 and not played.has_state):
            raise InputError(
                f"{played.name} is no symmetric game of two, so one population cannot play it: "
                "choose such a game, or give a table --rule symmetric=true"
            )
        roles = range(len(played.roles))
        entries = [
            [read_entry(loaded, given, role) for given in (resident, mutant)] for role in roles
        ]
        exact = exact_payoffs(played, payoffs)
        table_key, trial_key = bits.keys(seed, bits.Purpose.INVASION, count=2)
        announce(device)
        usual = _GAMES // (played.play.size if played.is_repeated else 1)
        if played.has_state and not exact:
            usual = default_games_among(played, entries, "shared", _GAMES)
        how = exact or Sampling("shared", games or usual, table_key)
        met = contest.hold(played, entries, how, lambda share: None, rated=False)
    table = np.broadcast_to(met.payoffs, (2, 2))
    if len(roles) > 1:
        table = (table + extras(met)["column_payoffs"].T) / 2
    fixed = simulate_fixation(
        table, individuals, intensity, trials, np.random.default_rng(trial_key)
    )
    # Half a success and half a failure keep the error bar honest when no trial succeeds, or all do.
    share = 0.0 if fixed is None else (fixed + 0.5) / (trials + 1)
    shift = np.broadcast_to(met.stderr, (2, 2)) * [[-1], [1]]
    ends = [
        fixation_probability(table + sign * shift, individuals, intensity) for sign in (-1, 0, 1)
    ]
    return Invasion(
        exact=ends[1],
        exact_stderr=None if exact else abs(ends[2] - ends[0]) / 2,
        simulated=None if fixed is None else fixed / trials,
        stderr=None if fixed is None else (share * (1 - share) / trials) ** 0.5,
        individuals=individuals,
        intensity=intensity,
        trials=trials,
        stable=is_stable(table, np.broadcast_to(met.stderr, (2, 2)), played.units.sizes[0]),
    )
