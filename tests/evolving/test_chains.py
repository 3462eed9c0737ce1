"""Exact answers against brute force, and simulations against the exact answers."""

import itertools
from math import comb
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import evo
from evo.dynamics.error_bars import estimate

EXAMPLES = Path(__file__).parents[2] / "examples"
VOLUNTEER, DONATION = EXAMPLES / "groups" / "volunteer.py", EXAMPLES / "evolving" / "donation.py"
TABLE = np.array([[1.0, -1, 2], [2, 0, -1], [0, 1.5, 0.5]])
ONE = {"symmetric": True}
BATTLE = np.array([[3.0, 0], [0, 2]]), np.array([[1.0, 0], [0.5, 3]])
STAR = nx.Graph([(0, 1), (0, 2), (0, 3), (3, 4), (2, 3)])
slow = pytest.mark.slow


def stationary(moves):
    values, vectors = np.linalg.eig(moves.T)
    weights = np.abs(vectors[:, values.real.argmax()].real)
    return weights / weights.sum()


def fermi(lead):
    return 1 / (1 + np.exp(-lead))


@pytest.mark.parametrize(
    ("process", "self_play"),
    [
        ("moran", False),
        pytest.param("moran", True, marks=slow),
        pytest.param("wright-fisher", False, marks=slow),
    ],
)
def test_the_chain_of_head_counts_is_that_of_named_individuals(process, self_play):
    size, intensity, mutation = 4, 0.7, 0.05
    states = list(itertools.product(range(3), repeat=size))
    moves = np.zeros((len(states), len(states)))
    for row, people in zip(moves, states, strict=True):
        met = TABLE[np.ix_(people, people)]
        paid = intensity * (
            met.mean(1) if self_play else (met.sum(1) - met.diagonal()) / (size - 1)
        )
        if process == "wright-fisher":
            child = (1 - mutation) * np.bincount(people, np.exp(paid), 3) / np.exp(paid).sum()
            row += (child + mutation / 3)[states].prod(axis=1)
            continue
        for i, j in itertools.permutations(range(size), 2):
            copies = (1 - mutation) * fermi(paid[j] - paid[i])
            chances = [(people[j], copies), (people[i], 1 - mutation - copies)]
            for new, chance in [*chances, *((kind, mutation / 3) for kind in range(3))]:
                row[states.index((*people[:i], new, *people[i + 1 :]))] += (
                    chance / size / (size - 1)
                )
    expected = stationary(moves) @ [np.bincount(x, minlength=3) / size for x in states]
    options = {"individuals": size, "intensity": intensity, "mutation": mutation}
    found = evo.evolve(TABLE, rules=ONE, process=process, self_play=self_play, **options)
    assert found.exact
    assert found.populations[0].abundance_stderr is None
    np.testing.assert_allclose(found.populations[0].abundance, expected, rtol=1e-11)


@slow
@pytest.mark.parametrize(
    ("spec", "options"),
    [
        (TABLE, {"rules": ONE, "individuals": 20}),
        (TABLE, {"rules": ONE, "individuals": 20, "process": "wright-fisher"}),
        (BATTLE, {"individuals": 8}),
        (VOLUNTEER, {"rules": {"players": 12}, "individuals": 30, "intensity": 5}),
        (TABLE, {"rules": ONE, "graph": STAR}),
        (TABLE, {"rules": ONE, "graph": STAR, "process": "death-birth", "self_play": True}),
        (DONATION, {"graph": "lattice:3x4:4", "process": "birth-death", "intensity": 0.1}),
        ("prisoners-dilemma", {"roster": ["grim", "always-defect", "joss"], "individuals": 9}),
    ],
)
def test_a_simulation_agrees_with_the_chain(spec, options):
    exact = evo.evolve(spec, mutation=0.05, **options)
    simulated = evo.evolve(spec, mutation=0.05, steps=4000, seeds=32, **options)
    assert (exact.exact, simulated.exact) == (True, False)
    for ours, theirs in zip(simulated.populations, exact.populations, strict=True):
        assert max(ours.abundance_stderr) < 0.03
        gaps = np.abs(np.subtract(ours.abundance, theirs.abundance))
        assert (gaps < 4 * np.array(ours.abundance_stderr)).all()
        if theirs.cooperation is not None:
            assert abs(ours.cooperation - theirs.cooperation) < 4 * ours.cooperation_stderr


@slow
@pytest.mark.parametrize("seeds", [None, 2, 3, 5])
def test_error_bars_cover_a_population_that_never_mixes(seeds):
    options = {"rules": ONE, "individuals": 60, "intensity": 2, "mutation": 0.001}
    stag_hunt = [[4, 0], [3, 2]]
    exact = evo.evolve(stag_hunt, **options).populations[0].abundance[0]
    found = evo.evolve(stag_hunt, steps=500, seeds=seeds, **options)
    (own,) = found.populations
    assert abs(own.abundance[0] - exact) > 0.2
    assert abs(own.abundance[0] - exact) < 2 * own.abundance_stderr[0]
    assert "not forgotten" in found.notes[0]


@pytest.mark.parametrize("seeds", [1, 2, 8, 64])
def test_two_standard_errors_cover_19_in_20(seeds):
    rng, starts = np.random.default_rng(0), np.arange(seeds) % min(3, -(-seeds // 4))
    found = estimate(rng.normal(size=(12, seeds, 4000)), np.ones(12), starts)
    assert 0.945 < (np.abs(found.mean) < 2 * found.stderr).mean() < 0.99


def test_rare_mutations_give_the_published_abundances():
    rules = {
        "reward": 2,
        "sucker": -1,
        "temptation": 3,
        "punishment": 0,
        "discount": 1,
        "noise": 1e-4,
    }
    field = "tit-for-tat win-stay-lose-shift memory:6/7,1/2,5/14,0,0 always-cooperate always-defect"
    found = evo.evolve(
        "prisoners-dilemma", *field.split(), rules=rules, process="rare-mutation", intensity=0.25
    )
    (own,) = found.populations
    np.testing.assert_allclose(own.abundance, [0.007, 0.941, 0.001, 0.005, 0.046], atol=5e-4)
    invasion = evo.invade(
        "prisoners-dilemma", "always-defect", "tit-for-tat", rules=rules, intensity=0.25, trials=1
    )
    assert own.fixation[4][0] == pytest.approx(invasion.exact, rel=1e-12)


def test_rare_mutations_keep_their_digits_under_fierce_selection():
    (own,) = evo.evolve(
        [[4, 0], [3, 2]], rules=ONE, process="rare-mutation", intensity=1e4
    ).populations
    assert own.fixation == ((0, 0), (0, 0))
    assert own.abundance == (0, 1)


@slow
@pytest.mark.parametrize(
    ("spec", "options"),
    [
        (BATTLE, {}),
        (TABLE, {"rules": ONE, "self_play": True}),
        (VOLUNTEER, {"rules": {"players": 4}}),
    ],
)
def test_rare_mutations_are_the_limit_of_the_moran_process(spec, options):
    limit = evo.evolve(spec, process="rare-mutation", individuals=6, **options)
    near = evo.evolve(spec, mutation=1e-8, individuals=6, **options)
    for ours, theirs in zip(limit.populations, near.populations, strict=True):
        np.testing.assert_allclose(ours.abundance, theirs.abundance, atol=1e-5)


def test_fixation_in_groups_draws_them_without_replacement():
    size, seats, cost = 40, 15, 0.2

    def lead(volunteers):  # a volunteer's payoff, less that of one who waits
        return comb(size - 1 - volunteers, seats - 1) / comb(size - 1, seats - 1) - cost

    expected = 1 / np.exp(-2 * np.cumsum([0, *map(lead, range(1, size))])).sum()
    found = evo.invade(
        VOLUNTEER, "wait", "volunteer", rules={"players": seats}, individuals=size, intensity=2
    )
    assert found.exact == pytest.approx(expected, rel=1e-10)
    assert found.simulated == pytest.approx(expected, abs=4 * found.stderr)
    assert found.stable is False


@slow
@pytest.mark.parametrize("process", ["moran", "death-birth", "birth-death"])
def test_fixation_on_a_graph_agrees_with_its_chain(process):
    found = evo.invade(
        DONATION, "defect", "cooperate", graph=STAR, process=process, intensity=0.1, trials=40_000
    )
    assert found.individuals == 5
    assert found.simulated == pytest.approx(found.exact, abs=4 * found.stderr)


@slow
def test_cooperation_is_favoured_just_above_ohtsukis_threshold():
    size, degree = 10, 2
    threshold = (size - 2) / (size / degree - 2)
    options = {
        "graph": f"ring:{size}:{degree}",
        "process": "death-birth",
        "intensity": 1e-5,
        "trials": 1,
    }
    below, above = (
        evo.invade(DONATION, "defect", "cooperate", rules={"benefit": threshold + step}, **options)
        for step in (-0.01, 0.01)
    )
    assert below.exact < 1 / size < above.exact


@slow
def test_two_strategies_are_solved_across_a_valley_too_deep_for_floats():
    size, mutation = 3000, 0.01
    stags = np.arange(size + 1)
    lead = 4 * (stags - 1) / (size - 1) - 3
    meet = (1 - mutation) * stags * (size - stags) / (size - 1)
    up = meet * fermi(lead) + mutation / 2 * (size - stags)
    down = meet * fermi(-lead) + mutation / 2 * stags
    logs = np.append(0, np.cumsum(np.log(up[:-1] / down[1:])))
    found = evo.evolve([[4, 0], [3, 3]], rules=ONE, individuals=size)
    expected = np.average(stags / size, weights=np.exp(logs - logs.max()))
    assert found.populations[0].abundance[0] == pytest.approx(expected, rel=1e-9)


@evo.game(seats=["alone"])
def constant_fitness(deal, ask):
    return np.log(ask("alone", "type", [1, 2]))


@slow
def test_a_star_amplifies_selection_and_a_ring_does_not():
    def invade(graph):
        return evo.invade(
            constant_fitness,
            "choose:1",
            "choose:2",
            graph=graph,
            process="birth-death",
            trials=20_000,
        )

    ring, star = invade("ring:8:2"), invade(nx.star_graph(7))
    assert ring.exact == pytest.approx((1 - 1 / 2) / (1 - 2**-8), rel=1e-12)
    assert star.exact > ring.exact + 0.1
    assert star.simulated == pytest.approx(star.exact, abs=4 * star.stderr)
