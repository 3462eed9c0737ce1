"""Families as a user would write them. Each is one object, so its compiled code is shared."""

import jax
import pytest

import evo


@pytest.fixture(scope="session")
def logistic():
    return evo.Family(
        init=lambda key: {"cut": 0.3, "slope": 5.0},
        apply=lambda params, card: jax.nn.sigmoid(params["slope"] * (params["cut"] - card)),
    )


@pytest.fixture(scope="session")
def hard():
    return evo.Family(init=lambda key: 0.3, apply=lambda cut, card: card < cut)
