"""Each family's projection, its nearest legal parameters, and reproducible sums."""

from functools import partial

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import isotonic_regression

from evo.strategies import arrays, shapes
from evo.strategies.curve import Curve
from evo.strategies.domain import Domain, Layout
from evo.strategies.families import FAMILIES, Boundaries, Intervals, Mixed, Table

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=25)
rngs = st.integers(0, 999).map(np.random.default_rng)
DOMAINS = [Domain(("a", "b"), -2, 3, whole=False), Domain(("a", "b"), -3, 9), Domain(("a", "b"))]
layouts = st.lists(st.sampled_from(DOMAINS), min_size=1, max_size=2).map(tuple).map(Layout)


@pytest.mark.parametrize("name", FAMILIES)
@seeded
@given(layouts, rngs)
def test_a_projection_keeps_how_often_each_action_is_taken(name, layout, rng):
    cuts = layout.start + layout.span * np.sort(rng.random((len(layout.domains), 3)))
    first = rng.uniform(0.1, 0.9, (len(cuts), 4))
    strategy = Curve.steps(np.hstack([layout.start, cuts, layout.end]), shapes.two_way(first))
    member = FAMILIES[name](layout).project(strategy)
    np.testing.assert_allclose(member.total(), strategy.total(), atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("name", FAMILIES)
@seeded
@given(layouts, rngs)
def test_a_member_is_its_own_projection_and_its_parameters_are_legal(name, layout, rng):
    family = FAMILIES[name](layout)
    params = family.init(rng)
    member = family.apply(params)
    for same in (family.project(member), jax.device_get(family.apply(family.constrain(params)))):
        for d, domain in enumerate(layout.domains):
            assert shapes.area_between(same.row(d), member.row(d), domain) < 1e-11


def test_boundaries_and_mixtures_are_clipped_by_isotonic_regression():
    layout, rows = Layout((DOMAINS[1],)), np.random.default_rng(0).normal(0.5, 0.5, (20, 13))
    rising = np.clip([isotonic_regression(row).x for row in rows], 0, 1)
    boundaries = jax.jit(Intervals(layout).constrain)(Boundaries(rows, None))
    np.testing.assert_allclose(boundaries.places, rising, atol=1e-12)
    falling = jax.jit(Mixed(layout).constrain)(shapes.two_way(rows[:, ::-1]))
    np.testing.assert_allclose(falling, shapes.two_way(rising[:, ::-1]), atol=1e-12)


def test_a_table_is_clipped_to_the_nearest_probabilities():
    layout = Layout((Domain(tuple("abcd"), 1, 20), Domain(tuple("abc"), 1, 20)))
    points = np.random.default_rng(0).normal(size=(2, 20, 4))
    nearest = np.asarray(jax.jit(Table(layout).constrain)(points))
    assert nearest.min() == 0 == nearest[1, :, 3].max()
    np.testing.assert_allclose(nearest.sum(axis=-1), 1)
    # No corner of the simplex is at an acute angle to the way back to the point.
    away = points - nearest
    assert (np.where(layout.legal, away, -np.inf).max(-1) <= (away * nearest).sum(-1) + 1e-12).all()


def test_a_sum_in_fixed_point_is_right_and_the_same_in_any_order():
    add = jax.jit(arrays.in_fixed_point(partial(jax.ops.segment_sum, num_segments=3)))
    rng = np.random.default_rng(0)
    index, order = rng.integers(3, size=1000), rng.permutation(1000)
    for scale in (0, 1e-200, 1, 1e200):
        values = scale * rng.uniform(-0.2, 1, 1000)
        found = np.asarray(add(values, index))
        np.testing.assert_allclose(found, np.bincount(index, values), rtol=1e-12)
        assert (found == np.asarray(add(values[order], index[order]))).all()
