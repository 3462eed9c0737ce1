"""The compiled forms of a finite game agree with the host's passes over its graph."""

import jax
import numpy as np
import pytest

from evo.core.best_response import swapped
from evo.core.engine import engine_of
from evo.core.passes import Level, Pass
from evo.engines.equilibrium import finite_form
from evo.engines.finite.graph_form import GraphForm
from evo.engines.finite.sparse import SparseForm
from evo.engines.unfolded import exact_form
from evo.strategies.arrays import pick
from evo.strategies.curve import batch
from evo.strategies.families import Table
from evo.strategies.spaces import space_of


@pytest.mark.parametrize("seed", range(6))
def test_a_pass_is_the_sums_and_maxima_that_it_was_given(seed):
    rng, inputs, levels = np.random.default_rng(seed), 5, []
    weights = np.vstack([np.ones((1, 3)), rng.normal(size=(7, 3))])
    values = np.zeros((inputs + 4 * 9, 3))
    values[:inputs] = rng.normal(size=(inputs, 1))
    for first in range(inputs, len(values), 9):
        count = rng.integers(1, 150)
        nodes = first + (9 * rng.random(count) ** 3).astype(int)  # some have many terms, some none
        operands, keys = rng.integers(first, size=count), rng.integers(8, size=count)
        levels.append(
            level := Level(nodes, operands, keys, is_maximum=bool(seed % 2 and first % 2))
        )
        for node in np.unique(nodes):
            terms = values[level.operands[nodes == node]]
            weighted = terms * weights[level.keys[nodes == node]]
            values[node] = terms.max(axis=0) if level.is_maximum else weighted.sum(axis=0)
    made = Pass.of(np.arange(inputs), levels, np.arange(len(values)), len(values))
    for call in (Pass.__call__, jax.jit(Pass.__call__)):
        np.testing.assert_allclose(call(made, values[:inputs, 0], weights), values, atol=1e-11)


@pytest.fixture(params=["as chosen", "on the graph"])
def form(request, tree):
    chosen = engine_of(tree).finite_payoffs
    if request.param == "as chosen":
        return chosen
    return GraphForm.of(tree, chosen.sets, finite_form(tree, exact_form(tree)))


def random_profile(game, seed=0):
    rng = np.random.default_rng(seed)
    return tuple(Table(me.layout).apply(Table(me.layout).init(rng)) for me in game.seats)


def test_only_a_seat_with_two_routes_to_a_decision_needs_the_graph(tree):
    kind = GraphForm if tree.name == "sees_only_the_total" else SparseForm
    assert type(engine_of(tree).finite_payoffs) is kind


def test_values_and_best_responses(tree, form):
    host, profile = engine_of(tree).host_payoffs(), random_profile(tree)
    gains = [host.best_response(profile, seat).gain for seat in range(len(profile))]
    for seat, gain in enumerate(gains):
        ours, theirs = form.assess(profile, seat), host.assess(profile, seat)
        assert ours.value == pytest.approx(theirs.value, abs=1e-11)
        for part in ("actions", "arrivals"):
            np.testing.assert_allclose(
                getattr(ours, part).terms, getattr(theirs, part).terms, atol=1e-11
            )
        assert gain > 0.01
        assert form.gain(profile, seat) == pytest.approx(gain, abs=1e-11)
    compiled = jax.jit(type(form).exploitability)(form, form.behaviours(profile))
    assert compiled == pytest.approx(np.mean(gains), abs=1e-11)


def test_a_table_has_each_pairings_payoff(tree, form, monkeypatch):
    monkeypatch.setattr("evo.core.finite._NUMBERS_AT_ONCE", 1)  # so that it takes several blocks
    host, seat = engine_of(tree).host_payoffs(), len(tree.seats) - 1
    field = [batch(space_of(me.layout).population(9)) for me in tree.seats]
    rows = batch([random_profile(tree, n)[seat] for n in range(2)])
    table = form.host_table(seat, rows, swapped(field, seat, None))
    assert table.shape == (2, 9 if seat else 1)
    for (row, column), found in np.ndenumerate(table):
        profile = swapped(pick(field, column), seat, pick(rows, row))
        assert found == pytest.approx(host.payoff(profile, seat), abs=1e-11)


@pytest.mark.slow
@pytest.mark.parametrize("tree", ["kuhn", "general sum", "three seats"], indirect=True)
def test_derivatives_are_those_of_finite_differences(tree, form):
    start, end = (form.behaviours(random_profile(tree, seed)) for seed in (0, 1))

    def along(share):
        behaviours = [x + share * (y - x) for x, y in zip(start, end, strict=True)]
        payoffs = form.value(form.strategies(behaviours))
        return form.exploitability(behaviours) + payoffs @ np.arange(1.0, 1 + len(start))

    both = jax.jit(jax.vmap(jax.value_and_grad(along)))
    (before, _, after), (_, slope, _) = np.array(both(0.5 + np.array([-1e-6, 0, 1e-6])))
    assert slope == pytest.approx((after - before) / 2e-6, rel=1e-5)
