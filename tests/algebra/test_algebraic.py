"""A closed form is returned only if it solves the equations exactly."""

from fractions import Fraction

import pytest

from evo.algebra.algebraic import Algebraic, exactly
from evo.algebra.spelling import pretty

X, Y = 1, 256


@pytest.mark.parametrize(
    ("coefficients", "value", "text", "shown"),
    [
        ((1, 9), -1 / 9, "-1/9", "−1/9"),
        ((-1, 1, 1), 0.618, "(sqrt(5) - 1)/2", "(√5 − 1)/2"),
        ((-1, 1, 1), -1.618, "(-sqrt(5) - 1)/2", "(−√5 − 1)/2"),
        ((1, -3, 1), 0.382, "(3 - sqrt(5))/2", "(3 − √5)/2"),
        ((-1, 0, 2), 0.707, "sqrt(2)/2", "√2/2"),
        ((1, -6, 1), 0.172, "3 - 2*sqrt(2)", "3 − 2√2"),
        ((-1, 0, 3, 1), 0.532, "root of x^3 + 3x^2 - 1", "root of x³ + 3x² − 1"),
    ],
)
def test_texts(coefficients, value, text, shown):
    assert Algebraic(coefficients, value).text == text
    assert pretty(text) == shown


def test_two_roots_that_need_a_common_field():
    equations = [{2 * X: 1, 0: -2}, {2 * Y: 1, 0: -3}]
    found = exactly(
        equations, {0: 1.414213562373, 1: 1.732050807569}, [{X: 1}, {X + Y: 1}, {X: 1, Y: 1}]
    )
    assert [x.text for x in found] == ["sqrt(2)", "sqrt(6)", "root of x^4 - 10x^2 + 1"]


@pytest.mark.parametrize(
    "equation", [{X: 3, 0: -1}, {2 * X: 1, X: 1, 0: -1}], ids=["rational", "golden"]
)
def test_two_hundred_matching_digits_are_no_proof(equation):
    near = {0: 1 / 3 if len(equation) == 2 else 0.6180339887498949}
    assert exactly([equation], near, [{X: 1}]) is not None
    assert exactly([equation | {0: -1 + Fraction(1, 10**200)}], near, [{X: 1}]) is None


def test_a_root_of_high_degree_has_no_form():
    assert exactly([{7 * X: 1, X: 1, 0: -1}], {0: 0.7965443541284571}, [{X: 1}]) is None
