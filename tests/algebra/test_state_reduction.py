import numpy as np
import pytest
from scipy.sparse import csr_array, diags_array

from evo.algebra.state_reduction import totals


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize(("count", "density"), [(1, 1), (7, 1), (300, 0.005), (300, 0)])
def test_totals_solve_the_linear_system(count, density, transpose):
    rng = np.random.default_rng(0)
    moves = rng.random((count, count)) * (rng.random((count, count)) < density)
    exits, paid = rng.random(count), rng.normal(size=(count, 2))
    whole = moves.sum(axis=1) + exits
    moves, exits = moves / whole[:, None], exits / whole
    system = np.eye(count) - moves
    expected = np.linalg.solve(system.T if transpose else system, paid)
    found = totals(csr_array(moves), exits, paid, transpose=transpose)
    np.testing.assert_allclose(found, expected, atol=1e-11)


def test_a_walk_that_is_drawn_to_the_middle_still_leaves_by_either_end_equally():
    up = np.concatenate([np.full(100, 0.9), [0.5], np.full(100, 0.1)])
    moves = csr_array(diags_array([up[:-1], 1 - up[1:]], offsets=[1, -1]))
    exits, top = np.zeros(201), np.zeros((201, 1))
    exits[[0, -1]] = top[-1] = 0.1
    assert totals(moves, exits, top)[100, 0] == pytest.approx(0.5, abs=1e-13)
