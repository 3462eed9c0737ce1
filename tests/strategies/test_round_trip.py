"""Whatever a run writes as a strategy, it can read again, however its numbers were rounded."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evo.strategies import amounts, shapes
from evo.strategies.amounts import Knots
from evo.strategies.curve import Curve, join
from evo.strategies.domain import Domain, Layout
from evo.strategies.text.parse import parse
from evo.strategies.text.write import to_text

RANGES = [(0.0, 1.0), (0.0, 100.0), (-0.3, 0.7), (-50.0, -0.1), (1e6, 1e6 + 3), (0.0, 1e-7)]
CARDS = [(1, 1, True), (1, 6, True), (-2, 3, True), *((*ends, False) for ends in RANGES)]
ROUNDINGS = [0, 1e-16, 1e-13, 1e-7]

cases = given(st.sampled_from(CARDS), st.sampled_from(ROUNDINGS), st.integers(0, 10**6), st.data())


def jostled(curve, domain, rounding, rng):
    """The curve with every number off by about this share of its range, as arithmetic leaves it."""
    edges = curve.edges + rounding * domain.span * rng.normal(size=curve.edges.shape)
    terms = curve.terms.copy()
    terms[..., 0] += rounding * domain.room * rng.normal(size=curve.heights.shape)
    return Curve(curve.edges if domain.whole else edges, terms)


def some_edges(domain, rng):
    """Some of them repeat, and some lie on the ends of the range."""
    shares = np.sort(rng.choice([0, 0.3, 0.3, 1, *rng.random(3)], rng.integers(5)))
    return np.minimum(domain.start + domain.span * np.r_[0, shares, 1], domain.high)


def read_back(curve, domain, family=None):
    layout = Layout((domain,))
    return parse(to_text(curve, layout, family), layout)


@pytest.mark.slow
@settings(max_examples=400)
@cases
def test_a_continuous_action_is_read_back(cards, rounding, seed, data):
    rng, ends = np.random.default_rng(seed), data.draw(st.sampled_from(RANGES))
    domain = Domain(("bid",), *cards, amounts=ends)
    knots, count = some_edges(domain, rng), data.draw(st.sampled_from([1, 2, 5, 7, 65]))
    # Atoms, at the ends of the range above all, make neighbouring quantiles equal.
    quantiles = np.sort(rng.choice([*ends, *ends, *rng.uniform(*ends, 2)], (len(knots), count)))
    meant = Knots(knots, quantiles).curve(domain)
    again = read_back(jostled(meant, domain, rounding, rng), domain)
    tried = domain.cells()[1:] if domain.whole else rng.uniform(domain.low, domain.high, 9)
    shares = rng.random(len(tried))
    taken = (amounts.taken(x, np.zeros(len(tried), int), tried, shares) for x in (again, meant))
    assert np.abs(np.subtract(*taken)).max() <= (1e-7 + 1e3 * rounding) * domain.room


@settings(max_examples=400)
@cases
def test_a_choice_of_actions_is_read_back(cards, rounding, seed, data):
    rng, count = np.random.default_rng(seed), data.draw(st.integers(2, 4))
    domain = Domain(tuple("abcd"[:count]), *cards)
    edges = some_edges(domain, rng)
    choices = np.vstack([np.eye(count), rng.dirichlet(np.ones(count), 2)])
    meant = Curve.steps(edges[None], rng.choice(choices, len(edges) - 1)[None])
    family = data.draw(st.sampled_from([None, "mixed", "intervals", "threshold"]))
    again = read_back(jostled(meant, domain, rounding, rng), domain, family)
    assert shapes.area_between(again, meant, domain) <= (1e-9 + 50 * rounding) * domain.span


def test_a_choice_beside_a_continuous_action_is_read_back():
    layout = Layout((Domain(("bid",), amounts=(0, 1)), Domain(("in", "out"), 0, 1, whole=False)))
    bid = Knots(np.zeros(1), np.array([[0, 0, 0.5, 1, 1.0]])).curve(layout.domains[0])
    choice = Curve.steps(np.array([[0, 0.25, 1]]), np.eye(2)[None])
    assert to_text(join([bid, choice]), layout) == "0..0..0.5..1..1;threshold:0.25"


@pytest.mark.slow
@pytest.mark.parametrize(
    "domain",
    [
        Domain(("a", "b"), 1, 9000),
        Domain(("a", "b", "c"), 1, 9000),
        Domain(("a", "b"), 0, 1, whole=False),
        Domain(("a", "b", "c"), 0, 1, whole=False),
        Domain(("bid",), 1, 9000, amounts=(0, 1)),
        Domain(("bid",), 0, 1, whole=False, amounts=(0, 1)),
    ],
)
def test_a_strategy_of_very_many_pieces_is_read_back(domain):
    heights = np.eye(len(domain.actions))[np.arange(9000) % len(domain.actions)]
    heights = np.linspace(0, 1, 9000)[:, None] ** 2 if domain.amounts else heights
    meant = Curve.steps(np.linspace(domain.start, domain.high, 9001)[None], heights[None])
    assert read_back(meant, domain).total() == pytest.approx(meant.total(), rel=1e-3)
