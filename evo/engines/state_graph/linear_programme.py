"""Solve a finite two-player zero-sum game by its sequence-form LP (von Stengel, 1996).

A seat's plan x gives each of its sequences the chance that it plays it, so Ex = e and x ≥ 0. The
first seat maximises v₀ subject to Fᵀv ≤ Aᵀx, and the multipliers are the second seat's plan.
"""

import numpy as np

from evo.core.game import Game, Profile
from evo.engines.state_graph.graph import Graph
from evo.engines.state_graph.histories import MOST_HISTORIES, Sequences, behaviour, histories
from evo.listeners import if_slow
from evo.strategies.arrays import Array
from evo.strategies.curve import Curve

_MOST_SEQUENCES = 2**18
_MANY_SEQUENCES = 10**4
_DUST = 1e-11
_MOST_WORK = 6e10
"""The simplex steps × nonzero coefficients that take about a minute."""


class TooSlow(Exception):
    """Raised, unless the solver is `patient`, when the programme is too large or too slow."""


def _constraints(seat: Sequences) -> Array:
    """Returns E: the empty sequence has chance 1, and those at a set sum to their parent's."""
    from scipy.sparse import coo_array

    sets, which = np.unique(seat.codes // seat.me.actions, return_inverse=True)
    rows = np.concatenate([[0], 1 + which, 1 + np.arange(len(sets))])
    columns = np.append(np.arange(1 + len(which)), sets * seat.me.actions // seat.entries)
    return coo_array((np.append(np.ones(1 + len(which)), -np.ones(len(sets))), (rows, columns)))


def _strategy(seat: Sequences, plan: Array) -> Curve:
    entries = seat.codes % seat.entries
    return behaviour(
        seat.me, np.bincount(entries, np.where(plan > _DUST, plan, 0)[1:], seat.entries)
    )


def solve(game: Game, graph: Graph, *, patient: bool = True) -> Profile | None:
    """Returns both seats' minimax strategies, or None if the LP is too large or SciPy gives up."""
    from scipy.optimize import linprog
    from scipy.sparse import block_array, coo_array

    if (found := histories(game, graph, MOST_HISTORIES)) is None:
        return _give_up(patient)
    (ours, theirs), own = found.seats, found.payoffs[0]
    if max(shape := (1 + len(ours.numbers), 1 + len(theirs.numbers))) > _MOST_SEQUENCES:
        return _give_up(patient)
    # Payoffs are normalised, so that their units do not decide which equilibrium is found.
    paid = ((2 * own - own.min() - own.max()) / (np.ptp(own) or 1)).round(15)
    payoffs = coo_array((found.odds * paid, tuple(found.sequences)), shape).tocsr()
    mine, yours = _constraints(ours), _constraints(theirs)
    count, sets = mine.shape[1], yours.shape[0]
    most_steps = int(_MOST_WORK / (payoffs.nnz + yours.nnz))
    if not patient and count > 2 * most_steps:  # it takes a step for every two sequences at least
        return _give_up(patient)
    options = {"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9}
    # HiGHS cannot report as it goes.
    if_slow("solving", surely=count > _MANY_SEQUENCES)(0, f"a programme in {count:,} sequences")
    result = linprog(
        -np.eye(1, count + sets, count)[0],
        A_ub=block_array([[-payoffs.T / abs(payoffs).max().clip(1e-300), yours.T]]),
        b_ub=np.zeros(yours.shape[1]),
        A_eq=block_array([[mine, type(mine)((mine.shape[0], sets))]]),
        b_eq=np.eye(1, mine.shape[0])[0],
        bounds=[(0, None)] * count + [(None, None)] * sets,
        options=options if patient else options | {"maxiter": min(most_steps, 2**31 - 1)},
    )
    if not result.success:
        return _give_up(patient) if result.nit >= most_steps else None
    return _strategy(ours, result.x[:count]), _strategy(theirs, -result.ineqlin.marginals)


def _give_up(patient: bool) -> Profile | None:
    if patient:
        return None
    raise TooSlow
