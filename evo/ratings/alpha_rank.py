"""α-Rank: rank entrants by how long an evolving population spends playing each.

From Omidshafiei and others, "α-Rank: multi-agent evaluation by evolution" (2019). A population of
m plays one strategy until a rare mutant takes over. One whose payoff is higher by Δ does so with
probability (1 − exp(−αΔ)) / (1 − exp(−mαΔ)). The weights are this chain's stationary distribution.

As α grows that probability tends to 1, 1/m or 0 as Δ is positive, zero or negative. For the games
here the limiting chain has one closed class, so its stationary distribution is the limit of the
weights. It needs no perturbation, and a large α is no harder than a small one.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from evo.dynamics.fixation import log_fixation_with_lead

Floats = NDArray[np.float64]

# At either limit, ranking takes about two seconds at worst.
MOST_ENTRANTS = 2048
MOST_ENTRANTS_BY_SEAT = 160

INDIVIDUALS = 50  # m
_TIE = 1e-13  # Payoffs this close, as a share of the largest, are equal.
_NO_WEIGHT = 1e-13


def alpha_rank(payoffs: ArrayLike, *, alpha: float | None = None) -> Floats:
    """Returns α-Rank weights (P,) from a symmetric game's table (P, P) of the row's payoffs.

    Δ is what the mutant earns against the resident, less what the resident earns against it.
    `alpha=None` is the limit of large α.
    """
    table = np.asarray(payoffs, dtype=np.float64)
    inflow = _takeover(table - table.T, alpha, np.abs(table).max())  # [mutant, resident]
    balance = inflow - np.diag(inflow.sum(axis=0))
    # The balance equations fix the weights up to a factor. Adding Σweights = 1 to each fixes that.
    return _tidied(np.linalg.solve(balance - 1, -np.ones(len(table))))


def alpha_rank_by_seat(payoffs: ArrayLike, *, alpha: float | None = None) -> tuple[Floats, Floats]:
    """Returns α-Rank weights for rows (R,) and columns (C,), from constant-sum row payoffs (R, C).

    Each seat has a population, so the chain moves among the R × C cells, along a row or a column.
    The weights are the marginals of its stationary distribution.
    """
    from scipy.sparse.linalg import LinearOperator, gmres

    table = np.asarray(payoffs, dtype=np.float64)
    scale = np.abs(table).max()
    # Indexed [the other seat's strategy, mutant, resident].
    new_row = _takeover(table.T[:, :, None] - table.T[:, None, :], alpha, scale)
    new_column = _takeover(table[:, None, :] - table[:, :, None], alpha, scale)
    # Each cell also flows to itself. That cancels in the balance, and keeps this above zero.
    outflow = new_row.sum(axis=1).T + new_column.sum(axis=1)

    def imbalance(flow: Floats) -> Floats:
        """Returns each cell's outflow less inflow, plus the mean flow, which fixes the scale."""
        weights = flow.reshape(table.shape) / outflow
        by_row = (new_row @ weights.T[:, :, None])[..., 0].T
        by_column = (new_column @ weights[:, :, None])[..., 0]
        return np.asarray(flow - (by_row + by_column).ravel() + flow.mean())

    # The matrix would have (RC)² entries, so it is only applied, never built.
    operator = LinearOperator((table.size, table.size), imbalance, dtype=np.float64)
    flow, _ = gmres(operator, np.ones(table.size), rtol=1e-13, restart=200, maxiter=3)
    weights = flow.reshape(table.shape) / outflow
    return _tidied(weights.sum(axis=1)), _tidied(weights.sum(axis=0))


def _takeover(advantage: Floats, alpha: float | None, scale: float) -> Floats:
    """Returns the fixation probability of a mutant with payoff advantage Δ."""
    chance = (advantage > 0).astype(np.float64)
    tied = np.abs(advantage) <= _TIE * scale
    if alpha is not None:
        chance = np.exp(log_fixation_with_lead(alpha * advantage, INDIVIDUALS))
    chance[tied] = 1 / INDIVIDUALS
    return chance


def _tidied(weights: Floats) -> Floats:
    """Returns the weights normalised to sum to one, with the solver's noise near zero removed."""
    kept = np.where(weights > _NO_WEIGHT * weights.sum(), weights, 0.0)
    return np.asarray(kept / kept.sum())
