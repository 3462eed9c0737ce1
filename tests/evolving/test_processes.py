"""The field's classic results, on small populations."""

import networkx as nx
import numpy as np
import pytest
from scipy.integrate import solve_ivp

import evo
from evo import Between, game
from evo.dynamics import graphs
from evo.results import extras
from tests.evolving.test_chains import EXAMPLES, ONE, TABLE, VOLUNTEER

SPATIAL, SNOWDRIFT = (EXAMPLES / "evolving" / x for x in ("spatial_dilemma.py", "snowdrift.py"))
DONATIONS = {
    "reward": 2,
    "sucker": -1,
    "temptation": 3,
    "punishment": 0,
    "discount": 1,
    "noise": 0.01,
}
slow = pytest.mark.slow


@pytest.mark.parametrize("mutation", [0, pytest.param(0.05, marks=slow)])
def test_the_replicator_follows_its_equation_in_the_games_own_units(mutation):
    def rates(_, x):
        return x * (TABLE @ x - x @ TABLE @ x) + mutation * (1 / 3 - x)

    expected = solve_ivp(rates, (0, 9), [0.5, 0.3, 0.2], rtol=1e-11, atol=1e-13).y[:, -1]
    found = evo.evolve(
        TABLE, rules=ONE, process="replicator", shares=[5, 3, 2], steps=9, mutation=mutation
    )
    np.testing.assert_allclose(found.populations[0].end, expected, atol=2e-5 if mutation else 1e-7)
    assert found.shares["step"].tolist() == list(range(10))


@slow
def test_fifty_volunteer_as_often_as_the_equilibrium_says():
    (own,) = evo.evolve(VOLUNTEER, process="replicator").populations
    assert own.abundance[0] == pytest.approx(1 - 0.2 ** (1 / 49), abs=1e-9)


@slow
def test_three_unlike_seats_have_a_population_each():
    payoffs = np.random.default_rng(0).normal(size=(3, 2, 3, 2))

    def rates(_, x):
        a, b, c = np.split(x, [2, 5])
        paid = (
            np.einsum("ijk,j,k->i", payoffs[0], b, c),
            np.einsum("ijk,i,k->j", payoffs[1], a, c),
            np.einsum("ijk,i,j->k", payoffs[2], a, b),
        )
        return np.concatenate([x * (f - x @ f) for x, f in zip((a, b, c), paid, strict=True)])

    start = np.repeat([1 / 2, 1 / 3, 1 / 2], [2, 3, 2])
    expected = solve_ivp(rates, (0, 4), start, rtol=1e-11, atol=1e-13).y[:, -1]
    found = evo.evolve(tuple(payoffs), process="replicator", steps=4)
    np.testing.assert_allclose(
        np.concatenate([x.end for x in found.populations]), expected, atol=1e-6
    )


@slow
@pytest.mark.parametrize(("size", "graph"), [(2, "lattice:9x7"), (6, "lattice:9x7:4")])
def test_copying_the_best_neighbour_cell_by_cell(size, graph):
    table = np.random.default_rng(1).integers(-5, 6, (size, size)) / 10
    found = evo.evolve(table, rules=ONE, graph=graph, process="best-neighbour", steps=1, seeds=1)
    before, after = extras(found)["frames"]["pictures"]
    steps = [
        (a, b)
        for a in (-1, 0, 1)
        for b in (-1, 0, 1)
        if 0 < abs(a) + abs(b) <= (2 if size == 2 else 1)
    ]
    paid = sum(table[before, np.roll(before, step, (0, 1))] for step in steps).round(9)
    for cell in np.ndindex(7, 9):
        near = [tuple((np.add(cell, step)) % (7, 9)) for step in steps]
        best = max(paid[x] for x in near)
        expected = (
            before[cell] if paid[cell] >= best else min(before[x] for x in near if paid[x] == best)
        )
        assert after[cell] == expected


@slow
@pytest.mark.parametrize("as_edges", [False, True])
def test_about_a_third_cooperate_on_nowak_and_mays_lattice(as_edges):
    graph = (
        nx.Graph(graphs.edges_of(graphs.Lattice(150, 150, 8)).tolist())
        if as_edges
        else "lattice:150x150"
    )
    found = evo.evolve(
        SPATIAL, graph=graph, process="best-neighbour", self_play=True, shares="9,1", steps=400
    )
    assert found.populations[0].abundance[0] == pytest.approx(0.318, abs=0.01)


@pytest.mark.parametrize(("size", "degree"), [(4, 3), (10, 4), (30, 8), (2000, 3)])
def test_a_random_regular_graph_is_simple_regular_and_connected(size, degree):
    graph = graphs.random_regular(size, degree, np.random.default_rng(0))
    other = nx.Graph(graphs.edges_of(graph).tolist())
    assert {x for _, x in other.degree} == {degree}
    assert len(other) == size
    assert nx.is_connected(other)


@slow
def test_the_snowdrift_trait_splits_or_stays():
    options = {"individuals": 2000, "init": 0.1, "steps": 1500, "seeds": 2}
    split = evo.evolve(SNOWDRIFT, **options).populations[0].traits[0]
    assert (split[30], split[60]) == pytest.approx((0, 1), abs=0.05)
    rules = {"b2": -1.5, "b1": 7, "c2": -1, "c1": 4.6}
    stays = evo.evolve(SNOWDRIFT, rules=rules, **options).populations[0].traits[0]
    assert (stays[10], stays[90]) == pytest.approx((0.6, 0.6), abs=0.06)


@slow
@pytest.mark.parametrize(
    "options",
    [
        {"individuals": 2000, "steps": 800},
        {"individuals": 2000, "steps": 500, "process": "wright-fisher"},
        {"individuals": 200, "steps": 2000, "process": "rare-mutation", "seeds": 16},
        {"graph": "regular:400:20", "steps": 300, "process": "death-birth", "intensity": 20},
    ],
)
def test_thresholds_evolve_to_the_golden_one(options):
    (own,) = evo.evolve("draw-or-stand", **{"seeds": 4, **options}).populations
    assert own.trait_means[0] == pytest.approx((5**0.5 - 1) / 2, abs=0.025)
    assert own.trait_averages[0] == pytest.approx(own.trait_means[0], abs=0.03)
    assert len(own.traits[0]) == 101


@slow
def test_win_stay_lose_shift_takes_over_among_memory_one_strategies():
    (own,) = evo.evolve(
        "prisoners-dilemma", rules=DONATIONS, process="rare-mutation", seeds=16
    ).populations
    assert own.abundance[own.strategies.index("win-stay-lose-shift")] > 0.6
    assert own.cooperation > 0.7


@game(seats=["a", "b", "c"], symmetric=True)
def cournot(deal, ask):
    amounts = [ask(seat, "make", Between(0, 6)) for seat in "abc"]
    return [x * (12 - sum(amounts)) for x in amounts]


@slow
@pytest.mark.parametrize("process", ["moran", "rare-mutation"])
def test_a_trait_evolves_in_groups_of_three(process):
    found = evo.evolve(cournot, process=process, individuals=300, steps=400, seeds=4)
    assert found.populations[0].trait_means[0] == pytest.approx(3, abs=0.15)


@slow
def test_the_seats_of_a_game_with_a_state_are_drawn_by_lot():
    options = {"rules": {"goal": 12}, "individuals": 20}
    (own,) = evo.evolve("pig", "2", "11", process="rare-mutation", **options).populations
    assert own.fixation[0][1] == pytest.approx(
        evo.invade("pig", "2", "11", trials=1, **options).exact
    )
    assert own.abundance[1] > 0.9
