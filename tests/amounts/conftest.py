from pathlib import Path

import pytest

import evo


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture(scope="session")
def auction(examples):
    return examples / "first_price.py"


@pytest.fixture(scope="session")
def solved_auction(auction, tmp_path_factory):
    return evo.run(auction, out=tmp_path_factory.mktemp("amounts") / "run")
