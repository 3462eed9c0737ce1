"""Payoffs and their gradients, against closed forms worked out here."""

from fractions import Fraction
from itertools import pairwise, product
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import evo

EXAMPLES = Path(__file__).parents[2] / "examples"
KEY = jax.random.key(0)
PAIRS = [(0.3, 0.5), (0.6, 0.5), (0.5, 0.5), (0.618, 0.618), (0.0, 0.4), (1.0, 0.4), (0.9, 0.1)]


def wins(ours, theirs):
    """A threshold t ends on x with density t + [x > t], and wins if the other ends lower."""
    edges = sorted({0, ours, theirs, 1})
    middles = (((a + b) / 2, b - a) for a, b in pairwise(edges))
    return sum(w * (ours + (x > ours)) * (theirs * x + max(x - theirs, 0)) for x, w in middles)


def slopes(ours, theirs):
    """Its derivatives in both thresholds, by differences too small to err, in fractions."""
    a, b, tiny = Fraction(ours), Fraction(theirs), Fraction(-1 if ours == 1 else 1, 10**30)
    rises = wins(a + tiny, b) - wins(a, b), wins(a, b + tiny) - wins(a, b)
    return [float(rise / tiny) for rise in rises]


def worst_error(payoff, **key):
    gradient = jax.jit(jax.grad(lambda a, b: payoff(a, b, **key)[0], (0, 1)))
    return max(np.abs(np.subtract(gradient(*pair), slopes(*pair))).max() for pair in PAIRS)


def test_exact_gradients_in_float64():
    with jax.enable_x64(True):
        payoff = evo.payoff_function("draw-or-stand", family="threshold")
        assert payoff(0.6, 0.5).dtype == "float64"
        assert payoff(0.6, 0.5).tolist() == pytest.approx([0.505, 0.495], abs=1e-14)
        assert worst_error(payoff) < 1e-12


@pytest.mark.slow
def test_estimated_gradients_on_a_users_game():
    payoff = evo.payoff_function(EXAMPLES / "draw_or_stand.py", family="threshold")
    assert payoff(0.6, 0.5).dtype == "float32"
    assert payoff(0.6, 0.5)[0] == pytest.approx(0.505, abs=2e-4)
    assert worst_error(payoff) < 2e-3


@pytest.mark.slow
def test_sampled_gradients():
    payoff = evo.payoff_function("draw-or-stand", payoffs="sampled", games=2**18)
    assert worst_error(payoff, key=KEY) < 2e-2
    first, again, other = (payoff(0.6, 0.5, key=jax.random.key(n))[0] for n in (0, 0, 1))
    assert first == again != other


@pytest.mark.slow
def test_a_family_with_a_hard_threshold_has_the_true_gradient(hard):
    with jax.enable_x64(True):
        assert worst_error(evo.payoff_function("draw-or-stand", family=hard)) < 1e-9


@pytest.mark.slow
def test_a_smooth_family_agrees_with_quadrature(logistic):
    cards = (np.arange(10**5) + 0.5) / 10**5

    def expected(cut, slope):
        ours, theirs = (1 / (1 + np.exp(s * (cards - c))) for c, s in ((cut, slope), (0.5, 9)))
        ours, theirs = (redraws.mean() + 1 - redraws for redraws in (ours, theirs))
        return (ours * (np.cumsum(theirs) - theirs / 2)).mean() / len(cards)

    with jax.enable_x64(True):
        payoff = evo.payoff_function("draw-or-stand", family=logistic)
        value, gradient = jax.value_and_grad(lambda p: payoff(p, {"cut": 0.5, "slope": 9})[0])(
            {"cut": 0.3, "slope": 20.0}
        )
    assert float(value) == pytest.approx(expected(0.3, 20), abs=1e-9)
    rise = expected(0.3 + 1e-5, 20) - expected(0.3 - 1e-5, 20)
    assert float(gradient["cut"]) == pytest.approx(rise / 2e-5, abs=1e-8)


@pytest.mark.slow
def test_rivals_with_equal_thresholds_each_get_their_own_gradient():
    payoff = evo.payoff_function("draw-or-stand", rules={"players": 3})
    found = jax.jacobian(lambda cuts: payoff(*cuts))(jnp.full(3, 0.5))
    np.testing.assert_allclose(found, np.eye(3) / 4 - 1 / 12, atol=1e-5)


def test_jit_vmap_and_scan():
    payoff, cuts = evo.payoff_function("draw-or-stand"), jnp.linspace(0.1, 0.9, 5)
    table = jax.jit(jax.vmap(jax.vmap(payoff, (None, 0)), (0, None)))(cuts, cuts)
    expected = [wins(a, b) for a, b in product(cuts.tolist(), repeat=2)]
    np.testing.assert_allclose(table[..., 0].ravel(), expected, atol=1e-6)
    climb = lambda t, _: (t + jax.grad(lambda mine: payoff(mine, t)[0])(t), None)  # noqa: E731
    assert jax.lax.scan(climb, 0.1, length=60)[0] == pytest.approx((5**0.5 - 1) / 2, abs=1e-5)


@pytest.mark.slow
def test_tables_of_le_her():
    exact = evo.payoff_function("le-her", family="table")
    sampled = evo.payoff_function("le-her", family="table", payoffs="sampled", games=2**18)
    paul, pierre = jnp.clip(6.375 - jnp.arange(13), 0, 1), jnp.clip(7.625 - jnp.arange(13), 0, 1)
    assert exact(paul, pierre)[0] == pytest.approx(11327 / 22100, abs=1e-6)
    gradient = jax.grad(lambda table: exact(table, pierre)[0])(paul)
    assert gradient[:6].min() > 1e-3 > abs(gradient[6]) > -1e-3 > gradient[7:].max()
    noisy = jax.grad(lambda table: sampled(table, pierre, key=KEY)[0])(paul)
    np.testing.assert_allclose(noisy, gradient, atol=2e-3)


def test_a_threshold_on_whole_cards_moves_at_either_end():
    payoff = evo.payoff_function("le-her")

    def slope(cut):
        return float(jax.grad(lambda cut: payoff(cut, 7.0)[0])(cut))

    for end, inside in ((0.0, 0.5), (13.0, 12.5)):
        assert slope(end) == pytest.approx(slope(inside), rel=1e-3)
        assert abs(slope(end)) > 0.01


def test_a_pair_of_matrices():
    ours, theirs = np.array([[3.0, 0, 1], [5, 1, 2]]), np.array([[3.0, 5, 0], [0, 1, 4]])
    payoff, x, y = evo.payoff_function((ours, theirs)), jnp.array([1.0, 0]), jnp.ones(3) / 3
    np.testing.assert_allclose(payoff(x, y), [x @ ours @ y, x @ theirs @ y], rtol=1e-6)
    np.testing.assert_allclose(jax.grad(lambda x: payoff(x, y)[0])(x), ours @ y, rtol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["threshold", "mixed", "table", "intervals", "neural"])
def test_random_parameters_of_every_family_are_what_evaluate_plays(family):
    game = EXAMPLES / "kuhn_poker.py"
    payoff = evo.payoff_function(game, family=family)
    params = payoff.init(KEY)
    expected = [seat.value for seat in evo.evaluate(game, *params, family=family).seats]
    np.testing.assert_allclose(payoff(*params), expected, atol=1e-5)


@pytest.mark.slow
def test_a_familys_own_arrays_serve_in_both_precisions():
    centres = np.linspace(0, 1, 3)
    bumps = evo.Family(
        init=lambda key: np.ones(3),
        apply=lambda weights, card: jax.nn.sigmoid(weights @ jnp.exp(-((card - centres) ** 2))),
    )
    payoff, found = evo.payoff_function("higher-lower", family=bumps), []
    for wide in (False, True):
        with jax.enable_x64(wide):
            found.append(np.array(jax.grad(lambda w: payoff(w)[0])(np.arange(3.0))))
    np.testing.assert_allclose(*found, atol=1e-5)


def test_a_gradient_that_would_be_a_false_zero_is_refused(hard):
    payoff = evo.payoff_function("le-her", family=hard)
    assert payoff(6.5, 7.5)[0] == pytest.approx(evo.evaluate("le-her", 6, 7).seats[0].value)
    with pytest.raises(evo.InputError, match=r"changes in steps .* no gradient"):
        jax.grad(lambda cut: payoff(cut, 7.5)[0])(6.5)


@pytest.mark.parametrize(
    ("options", "params", "said"),
    [
        ({}, (0.5,), "for 1 of 2 seats: give them for first, second"),
        ({}, ("golden", 0.5), "hold 'golden'"),
        ({"family": "threshold"}, (np.zeros(3), 0.5), r"shape \(3,\): give one number"),
        ({}, (np.array([0.5, 1.5]), 0.5), "the table has 1.5 on the card 0.75"),
        ({}, (np.nan, 0.5), "nan is outside"),
        ({"payoffs": "sampled"}, (0.5, 0.5), "key is 'None': pass one like"),
        ({"family": "neural"}, (0.5, 0.5), "give them as init does"),
        ({"games": 100}, (), "these payoffs are exact"),
    ],
)
def test_mistakes(options, params, said):
    with pytest.raises(evo.InputError, match=said):
        evo.payoff_function("draw-or-stand", **options)(*params)


def test_illegal_values_that_cannot_raise_give_nan():
    payoff = jax.jit(evo.payoff_function("draw-or-stand"))
    assert np.isnan(payoff(jnp.array([0.5, 1.5]), 0.5)).all()


@pytest.mark.slow
def test_every_jump_moves_however_close_or_many():
    """In higher-lower, a boundary at t gains ±(1 − 2t)."""
    zigzag = evo.Family(lambda key: jnp.zeros(20), lambda cuts, card: (card > cuts).sum() % 2 == 0)
    cuts = np.sort([*np.linspace(0.03, 0.97, 18), 0.1, 0.10001])
    with jax.enable_x64(True):
        payoff = evo.payoff_function("higher-lower", family=zigzag)
        value, found = jax.value_and_grad(lambda cuts: payoff(cuts)[0])(cuts)
    signs = (-1) ** np.arange(20)
    np.testing.assert_allclose(found, signs * (1 - 2 * cuts), atol=1e-10)
    assert float(value) == pytest.approx(0.5 + signs @ (cuts - cuts**2), abs=1e-12)


@pytest.mark.slow
def test_too_many_jumps_give_nan_and_not_a_part_of_the_gradient():
    comb = evo.Family(lambda key: 0.1, lambda shift, card: jnp.sin(99 * card + shift) > 0)
    payoff = evo.payoff_function("higher-lower", family=comb)
    value, found = jax.value_and_grad(lambda shift: payoff(shift)[0])(0.1)
    assert (np.isfinite(value), np.isnan(found)) == (True, True)


def test_a_step_that_is_no_comparison_is_refused():
    family = evo.Family(lambda key: 0.3, lambda cut, card: jnp.signbit(card - cut))
    with pytest.raises(evo.InputError, match="no gradient"):
        evo.run("higher-lower", family=family)


def test_it_may_be_built_under_a_transformation():
    value = jax.jit(lambda cut: evo.payoff_function("le-her", rules={"ranks": 3})(cut, 1.0)[0])(2.0)
    expected = evo.evaluate("le-her", 2, 1, rules={"ranks": 3}).seats[0].value
    assert value == pytest.approx(expected, abs=1e-6)


def test_keys_and_integer_arrays_among_parameters_stay_as_they_are():
    family = evo.Family(
        lambda key: {"chances": jnp.ones(2) / 2, "order": np.array([1, 0]), "key": key},
        lambda params, card: params["chances"][params["order"]],
    )
    payoff = evo.payoff_function(np.array([[1.0, 1], [0, 0]]), family=family)
    ours, theirs = payoff.init(KEY)
    assert payoff(ours | {"chances": [0.25, 0.75]}, theirs)[0] == pytest.approx(0.75)
