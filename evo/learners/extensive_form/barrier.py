"""The schedule of the barrier that keeps every action in play while exploitability is minimised.

Without it a strategy soon becomes sure of its actions, and nothing is learned about the others.
"""

from evo.strategies.arrays import Array

_FIRST, _LAST = 1e-2, 1e-5


def barrier_weight(progress: Array) -> Array:
    """Returns the weight, as a share of the payoff scale, at a `progress` from 0 to 1."""
    return _FIRST * (_LAST / _FIRST) ** progress
