"""Evaluate a profile exactly, as a Markov chain: V = r + δ·P·V, by sparse linear algebra."""

from contextlib import suppress
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import bicgstab, splu

from evo.algebra.state_reduction import totals
from evo.engines.stochastic.graph import Graph
from evo.engines.stochastic.steps import Steps
from evo.strategies.arrays import Array
from evo.strategies.state_tables import ENDLESS

_LARGE_COMPONENT, _MOST_ITERATIONS, _LONG_PLAY = 2**11, 200, 1e6


def is_endless(values: Array) -> Array:
    """Returns where values include a chance of paying a cost for ever."""
    return np.abs(values) > ENDLESS**0.5


class Chain:
    """The Markov chain of a `profile` among some `steps`' states, up to where it leaves them."""

    def __init__(self, steps: Steps, profile: Array) -> None:
        self.steps, self.weights = steps, steps.weights(profile)

    def values(self, outside: Array, guesses: Array | None = None) -> Array:
        """Returns the states' values (n, m), given the rows' `Steps.payoffs_outside` (R, m).

        With `guesses` (n, m), states in which play is stuck for ever keep those values.
        """
        paid = self._chosen @ outside
        if not self.steps.inner.nnz:
            return paid
        if (stuck := self.stuck).any() and guesses is not None:
            paid[stuck] = guesses[stuck]
        elif stuck.any():
            costs = np.zeros((self._components.max() + 1, paid.shape[1]))
            np.add.at(costs, self._components[stuck], paid[stuck])
            paid[stuck] = ENDLESS * np.sign(costs[self._components[stuck]])
        return self._solved(paid, "N")

    def visits(self, arrivals: Array) -> Array:
        """Returns the discounted number (n,) of visits to each state, given the `arrivals` at it.

        It is 0 where play is stuck for ever.
        """
        if not self.steps.inner.nnz:
            return arrivals
        return self._solved(arrivals[:, None], "T")[:, 0] * ~self.stuck

    @cached_property
    def _chosen(self) -> Array:
        """Sparse (n, R): the chance that each row's entries are taken in each state."""
        is_used = self.weights > 0
        used = np.flatnonzero(is_used).astype("int32")
        starts = np.append(np.int32(0), np.cumsum(is_used, dtype="int32"))[self.steps.row_starts]
        return csr_array((self.weights[used], used, starts), (self.steps.count, len(is_used)))

    @cached_property
    def _moves(self) -> Array:
        """Sparse (n, n): the chance of moving from each state to each other."""
        return self._chosen @ self.steps.inner

    @cached_property
    def _components(self) -> Array:
        return connected_components(self._moves, connection="strong")[1]

    @cached_property
    def stuck(self) -> Array:
        """(n,): whether play stays for ever in the state's component, with no discount."""
        steps, moves = self.steps, self._moves
        if steps.discount < 1 or not steps.inner.nnz:
            return np.zeros(steps.count, bool)
        is_open = np.zeros(steps.count, bool)
        tails = np.repeat(self._components, np.diff(moves.indptr))
        is_open[self._components[steps.row_states[steps.leaves & (self.weights > 0)]]] = True
        is_open[tails[tails != self._components[moves.indices]]] = True
        return ~is_open[self._components]

    def _solved(self, known: Array, side: str) -> Array:
        """Returns x with (I − δ·P)·x = `known` (n, m), or with the transpose if `side` is "T"."""
        steps, moves = self.steps, self._moves * self.steps.discount
        if self.stuck.any():
            moves = csr_array(moves * ~self.stuck[:, None])
        is_large = np.bincount(self._components).max() > _LARGE_COMPONENT
        if steps.discount < 1:
            return _eliminated(moves, known, side, is_large)
        # A further column counts the steps, and so shows how many digits have been lost.
        counted = np.column_stack([known, np.full(steps.count, 1.0)])
        with suppress(RuntimeError):  # SuperLU's word for a pivot of 0
            found = _eliminated(moves, counted, side, is_large)
            if found[:, -1].min() > 0 and found[:, -1].max() < _LONG_PLAY:
                return found[:, :-1]
        leaving = steps.leaves * (steps.odds - steps.inner.sum(axis=1)).clip(0)
        exits = np.where(self.stuck, 1, self._chosen @ leaving)
        return totals(moves, exits, known, transpose=side == "T").clip(-ENDLESS, ENDLESS)


def _eliminated(moves: Array, known: Array, side: str, is_large: bool) -> Array:
    """Returns `Chain._solved` by the usual linear algebra, which is quick."""
    system = (eye_array(len(known), format="csr") - moves).tocsc()
    if is_large and not is_endless(known).any():
        # Factors fill in where play mixes quickly, and that is just where iteration is quick.
        found = [_iterated(system.T if side == "T" else system, own) for own in known.T]
        if all(own is not None for own in found):
            return np.column_stack(found)  # type: ignore[arg-type]
    # The diagonal dominates, so no pivoting is needed, and a small value keeps all its digits.
    factors = splu(
        system,
        "MMD_AT_PLUS_A" if is_large else "NATURAL",
        diag_pivot_thresh=0,
        relax=1,
        panel_size=1,
        options={"Equil": False, "SymmetricMode": True},
    )
    return factors.solve(known, side)


def _iterated(system: Array, known: Array) -> Array | None:
    """Returns the solution by BiCGSTAB, refined to rounding error; or None if that is slow."""
    found, residual = np.zeros(len(known)), known
    for _ in range(3):
        size = np.abs(residual).max()
        if size <= 1e-15 * np.abs(found).max():
            return found
        change, failed = bicgstab(system, residual / size, rtol=1e-9, maxiter=_MOST_ITERATIONS)
        if failed:
            return None
        found = found + size * change
        residual = known - system @ found
    return found if np.abs(residual).max() <= 1e-14 * np.abs(found).max() else None


def values_under(graph: Graph, profile: Array) -> Array:
    """Returns each seat's expected payoff (states, seats) from each state."""
    values = np.zeros((graph.steps.count, graph.steps.rewards.shape[1]))
    for steps in graph.each_block():
        outside = steps.payoffs_outside(values, steps.rewards)
        values[steps.states] = Chain(steps, profile[steps.entries]).values(outside)
    return values


def gradients(graph: Graph, profile: Array) -> tuple[Array, Array]:
    """Returns the seats' payoffs (seats,) from the start, and their derivatives (seats, E).

    By the policy gradient theorem, each row counts as often as its state is visited.
    """
    whole, values = graph.steps, values_under(graph, profile)
    visits = np.eye(1, whole.count, graph.listing.start)[0]
    for steps in graph.each_block(reverse=True):
        chain = Chain(steps, profile[steps.entries])
        here, moves = chain.visits(visits[steps.states].copy()), steps.transitions
        flows = np.repeat(
            whole.discount * chain.weights * here[steps.row_states], np.diff(moves.indptr)
        )
        np.add.at(visits, moves.indices, flows * moves.data)
        visits[steps.states] = here
    payoffs = whole.rewards + whole.discount * (whole.transitions @ values)
    taken = np.append(profile, 1)[whole.paths]
    slopes = np.zeros((values.shape[1], len(profile) + 1))
    for place, column in enumerate(whole.paths.T):
        others = visits[whole.row_states] * np.delete(taken, place, axis=1).prod(axis=1)
        slopes += [np.bincount(column + 1, others * own, len(profile) + 1) for own in payoffs.T]
    return values[graph.listing.start], slopes[:, 1:]
