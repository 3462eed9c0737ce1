"""The quick part of `scripts/certificate_check.py`."""

import pytest
from certificate_check import judge


@pytest.mark.slow
@pytest.mark.parametrize("seed", [3, 5, 6, 7, 9, 10, 14, 16, 19, 24])
def test_a_generated_game_is_certified_truly(seed):
    found = judge(seed)
    assert found[:3] == (True, False, (True, True)), found.line
