"""Whether an equilibrium can be moved: the test behind `Known.unique`."""

import numpy as np
from numpy.typing import ArrayLike


def is_a_point(constraints: ArrayLike) -> bool:
    """Whether d = 0 is the only direction with Gd ≥ 0, for `constraints` G of shape (M, D).

    A zero-sum player's optimal strategies form a polytope. It is a single point when the
    constraints that bind at one optimum leave no direction to move in.
    """
    from scipy.optimize import LinearConstraint, milp

    rows = np.asarray(constraints, dtype=np.float64)
    if rows.shape[1] == 0:
        return True
    if np.linalg.matrix_rank(rows, rtol=1e-12) < rows.shape[1]:
        return False
    # Any direction left has Gd ≠ 0 and can be stretched until an entry is 1: the best sum of Gd
    # is 0 or at least 1, so the answer does not hang on a tolerance.
    sizes = np.abs(rows).max(axis=1, keepdims=True)
    rows = rows / np.where(sizes > 0, sizes, 1.0)
    result = milp(
        -rows.sum(axis=0), constraints=LinearConstraint(rows, 0, 1), bounds=(-np.inf, np.inf)
    )
    return bool(result.success and -result.fun < 0.5)
