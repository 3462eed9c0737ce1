import jax
import pytest


@pytest.fixture(autouse=True)
def float64():
    """Internals are called as the public API calls them."""
    with jax.enable_x64(True):
        yield
