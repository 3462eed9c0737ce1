"""Evolutionary processes beside EGTtools, and the classic results as whole commands."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np

import evo
from benchmarks.commands import command
from benchmarks.timing import Row, require, timed
from evo.algebra.compositions import compositions
from evo.dynamics.graphs import ring

_EXAMPLES = Path(__file__).parents[2] / "examples"
_SNOWDRIFT, _SPATIAL, _DONATION = (
    str(_EXAMPLES / "evolving" / f"{name}.py")
    for name in ("snowdrift", "spatial_dilemma", "donation")
)
_VOLUNTEER = str(_EXAMPLES / "groups" / "volunteer.py")
_RULES = {"reward": 2, "sucker": -1, "temptation": 3, "punishment": 0, "discount": 1}
_FIELD = "tit-for-tat win-stay-lose-shift memory:6/7,1/2,5/14,0,0 always-cooperate always-defect"
_TABLE, _ONE = np.array([[1.0, -1, 2], [2, 0, -1], [0, 1.5, 0.5]]), {"symmetric": True}
_SIZE, _MUTATION, _SEEDS, _UNIT = 100, 0.01, 512, "updates/s"


def against_egttools() -> Iterator[Row]:
    import egttools

    _check_rare_mutations(egttools)
    pairs = egttools.games.Matrix2PlayerGameHolder(3, _TABLE)
    yield _moran(egttools, "pairs", pairs, _TABLE, _ONE)
    volunteers = compositions(10, 2)[::-1, 0]  # in EGTtools' order, and with the seat itself
    payoffs = np.array([np.full(11, 0.8), 1.0 * (volunteers > 0)])
    groups = egttools.games.MatrixNPlayerGameHolder(2, 10, payoffs)
    yield _moran(egttools, "groups of 10", groups, _VOLUNTEER, {"players": 10})
    yield _fixation(egttools, pairs)
    yield _on_network(egttools)


def lattice() -> Iterator[Row]:
    evolve = partial(evo.evolve, _SPATIAL, graph="lattice:400x400", process="best-neighbour")
    found = timed(partial(evolve, self_play=True, shares="9,1", steps=4000, seeds=2), 3)
    require(abs(found.result.populations[0].abundance[0] - 0.318) < 0.01, "Nowak and May's share")
    rate = 2 * 4000 * 400**2 / found.seconds
    yield Row("A whole evo.evolve on a lattice of 400 × 400", _UNIT, rate, "goal", 2e8, 1)
    short, long = (
        command(
            [
                "evolve",
                _DONATION,
                "--graph",
                "lattice:20x20",
                "--seeds",
                "2",
                "--process",
                "best-neighbour",
                "--steps",
                x,
            ]
        )
        for x in ("1e4", "1e6")
    )
    yield Row("Memory for 1e6 generations", "GiB", long.gibibytes, "for 1e4", short.gibibytes, 0.95)


def classics() -> Iterator[Row]:
    def evolved(title: str, game: str, options: str, is_right: Any) -> Row:
        verb = "invade" if title.startswith("Ohtsuki") else "evolve"
        usage = command([verb, game, *options.split()])
        found = usage.output.get("populations", [usage.output])[0]
        require(is_right(found), f"{title}: {found}")
        return Row(title, "s", usage.seconds, "limit", 60, 1)

    rules = " ".join(f"--rule {key}={value}" for key, value in _RULES.items())
    yield evolved(
        "Rare mutations among five strategies",
        "prisoners-dilemma",
        f"{_FIELD} {rules} --rule noise=1e-4 --process rare-mutation --intensity 0.25",
        lambda x: abs(x["abundance"][1] - 0.941) < 5e-4,
    )
    yield evolved(
        "Nowak and May",
        _SPATIAL,
        "--graph lattice:400x400 --process best-neighbour --self-play --shares 9,1",
        lambda x: abs(x["abundance"][0] - 0.318) < 0.01,
    )
    for benefit, side in ((3, -1), (6, 1)):
        yield evolved(
            f"Ohtsuki's rule on 4 neighbours, with b/c = {benefit}",
            _DONATION,
            f"defect cooperate --rule benefit={benefit} --graph regular:100:4 "
            "--process death-birth --intensity 0.01",
            lambda x, side=side: side * (x["simulated"] - 0.01) > 4 * x["stderr"],
        )
    crowd = "--individuals 10000 --init 0.1"
    yield evolved(
        "The snowdrift splits",
        _SNOWDRIFT,
        crowd,
        lambda x: x["traits"][0][30] < 0.05 and x["traits"][0][60] > 0.95,
    )
    yield evolved(
        "The snowdrift stays",
        _SNOWDRIFT,
        f"{crowd} --rule b2=-1.5 --rule b1=7 --rule c2=-1 --rule c1=4.6",
        lambda x: x["traits"][0][5] > 0.55 and x["traits"][0][95] < 0.65,
    )
    yield evolved(
        "Win-stay-lose-shift",
        "prisoners-dilemma",
        f"{rules} --rule noise=0.01 --process rare-mutation",
        lambda x: x["abundance"][x["strategies"].index("win-stay-lose-shift")] > 0.8,
    )
    yield evolved(
        "The volunteer's dilemma for 50",
        _VOLUNTEER,
        "--process replicator",
        lambda x: abs(x["abundance"][0] - (1 - 0.2 ** (1 / 49))) < 1e-9,
    )
    yield evolved(
        "10,000 thresholds in draw-or-stand",
        "draw-or-stand",
        "--individuals 10000",
        lambda x: abs(x["trait_means"][0] - (5**0.5 - 1) / 2) < 0.01,
    )


def _check_rare_mutations(egttools: Any) -> None:
    options = {"rules": _RULES | {"noise": 1e-4}}
    table = evo.round_robin("prisoners-dilemma", *_FIELD.split(), **options).payoffs
    game = egttools.games.Matrix2PlayerGameHolder(5, table)  # EGTtools does not keep it alive
    peer = egttools.analytical.PairwiseComparison(_SIZE, game)
    evolve = partial(evo.evolve, "prisoners-dilemma", *_FIELD.split(), process="rare-mutation")
    for intensity in (0.01, 0.1, 0.25):
        moves, _ = peer.calculate_transition_and_fixation_matrix_sml(intensity)
        theirs = egttools.utils.calculate_stationary_distribution(moves.T)
        (ours,) = evolve(intensity=intensity, **options).populations
        gap = np.abs(ours.abundance - theirs).max()
        # EGTtools rounds a fixation probability of under 1e-7 to 0.
        lost = np.count_nonzero(np.less(ours.fixation, 1e-7)) - len(theirs)
        print(
            f"At intensity {intensity}, abundances differ by {gap:.0e}; EGTtools drops {lost} rates"
        )
        require(gap < (1e-7 if lost else 1e-9), "the rare-mutation limit")


def _moran(egttools: Any, title: str, peer: Any, game: Any, rules: dict[str, Any]) -> Row:
    process = egttools.numerical.PairwiseComparisonNumerical(_SIZE, peer, 10**6)
    runs, events, steps = max(2, jax.device_count()), 10**6, 4000
    theirs = timed(
        lambda: process.estimate_strategy_distribution(runs, events, 10**4, 1.0, _MUTATION), 3
    )
    # EGTtools' mutant always changes its strategy, and ours may keep it.
    kinds = len(theirs.result)
    evolve = partial(evo.evolve, game, rules=rules, mutation=_MUTATION * kinds / (kinds - 1))
    ours = timed(partial(evolve, steps=steps, seeds=_SEEDS), 3)
    gap = np.abs(ours.result.populations[0].abundance - theirs.result).max()
    require(gap < 0.02, f"the Moran process in {title}")
    rates = _SEEDS * steps * _SIZE / ours.seconds, runs * events / theirs.seconds
    return Row(f"The Moran process in {title}", _UNIT, rates[0], "EGTtools", rates[1], 10)


def _fixation(egttools: Any, peer: Any) -> Row:
    process = egttools.numerical.PairwiseComparisonNumerical(_SIZE, peer, 10**6)
    theirs = timed(lambda: process.estimate_fixation_probability(1, 0, 20_000, 10**6, 0.1), 3)
    ours = timed(
        partial(
            evo.invade, _TABLE, "choose:#1", "choose:#2", rules=_ONE, intensity=0.1, trials=10**6
        ),
        3,
    )
    require(abs(theirs.result - ours.result.exact) < 0.01, "a fixation probability")
    rates = 10**6 / ours.seconds, 20_000 / theirs.seconds
    return Row(
        "Fixation in a well-mixed population", "trials/s", rates[0], "EGTtools", rates[1], 10
    )


def _on_network(egttools: Any) -> Row:
    from egttools.numerical.structure import Network

    table, steps, events = np.array([[4.0, -1], [5, 0]]), 2000, 10**6
    links = dict(enumerate(ring(_SIZE, 4).table.tolist()))
    peer = egttools.games.NormalFormNetworkGame(1, table)
    network, evolver = (
        Network(2, 1.0, _MUTATION, links, peer, 10**5),
        egttools.numerical.NetworkEvolver,
    )
    theirs = timed(lambda: evolver.run(events, 0, network), 3)
    evolve = partial(evo.evolve, table, rules=_ONE, graph=f"ring:{_SIZE}:4")
    ours = timed(partial(evolve, steps=steps, seeds=_SEEDS), 3)
    rates = _SEEDS * steps * _SIZE / ours.seconds, events / theirs.seconds
    return Row(
        "The Moran process on a graph", _UNIT, rates[0], "EGTtools, on one core", rates[1], 10
    )
