"""Find a Markov perfect equilibrium: one strategy for each state, and an equilibrium from each.

Levels are solved from the end of the game back to its start. One without a cycle needs only its
stage games. One with cycles is searched, and exact best responses judge each candidate.
"""

import itertools
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from evo.engines.state_graph import logit
from evo.engines.stochastic.best_response import policy_iteration
from evo.engines.stochastic.chains import Chain, is_endless
from evo.engines.stochastic.graph import Graph
from evo.engines.stochastic.stage_games import StageGames
from evo.engines.stochastic.steps import Steps
from evo.listeners import if_slow
from evo.strategies.arrays import Array

_SOLVED, _STILL = 1e-12, 1e-14
_NEWTON_STEPS, _ROUNDS = 40, 400
_NEARLY_UNDISCOUNTED = (1 - 1e-3, 1 - 1e-6, 1 - 1e-9)


def solve(graph: Graph, twins: Array | None, sizes: Array, *, opposed: bool) -> tuple[Array, Array]:
    """Returns the best profile that is found, and its values (states, seats).

    `twins` is as in `StageGames`, and `sizes` (seats,) are the payoff scales. Two seats are
    `opposed` if their payoffs add up to a constant whenever the game ends.
    """
    whole, report = graph.steps, if_slow("solving")
    profile, values = np.zeros(len(whole.uniform)), np.zeros((whole.count, len(sizes)))

    def level_of(steps: Steps) -> _Level:
        own = None if twins is None else twins[steps.entries] - steps.first_entry
        outside = steps.payoffs_outside(values, steps.rewards)
        return _Level(steps, StageGames(steps, own), outside, sizes, opposed)

    def keep(steps: Steps, found: _Candidate) -> None:
        profile[steps.entries], values[steps.states] = found.profile, found.values
        report(steps.states.stop / whole.count, f"{steps.states.stop:,} states")

    for steps in graph.each_level():
        keep(steps, found := level_of(steps).first_try())
        if found.gains.max() <= _SOLVED:
            continue
        first, last = graph.components.searchsorted([steps.first, steps.states.stop])
        for ends in itertools.pairwise((graph.components[first : last + 1] - steps.first).tolist()):
            if found.gains[slice(*ends)].max() > _SOLVED:
                keep(part := steps.part(*ends), level_of(part).searched())
    return profile, values


@dataclass(frozen=True)
class _Candidate:
    profile: Array
    values: Array  # (n, seats)
    gains: Array  # (n,): the most that any seat can gain from each state, relative to its scale


@dataclass(frozen=True)
class _Level:
    """The game among some states, given the rows' `Steps.payoffs_outside` (R, seats)."""

    steps: Steps
    stages: StageGames
    outside: Array
    sizes: Array
    opposed: bool

    def first_try(self) -> _Candidate:
        """Returns the answer of the quickest method, which nearly always succeeds."""
        if self.steps.inner.nnz:
            return self._newton(None)
        profile = self.stages.equilibrium(self.outside, None, None)
        return _Candidate(profile, self._values(profile), np.zeros(self.steps.count))

    def searched(self) -> _Candidate:
        """Returns the first candidate that is an equilibrium, or else the least exploitable."""
        best, report = self._newton(None), if_slow("searching for an equilibrium")
        for found in itertools.chain(
            self._patiently(), self._hoffman_karp(), self._damped(), self._logit()
        ):
            best = min(best, found, key=lambda candidate: candidate.gains.max())
            report(0, f"a seat can still gain {best.gains.max():.1e}")
            if best.gains.max() <= _SOLVED:
                break
        return best

    def _values(self, profile: Array) -> Array:
        return Chain(self.steps, profile).values(self.outside)

    def _greedy(self, values: Array, profile: Array | None) -> Array:
        """Returns an equilibrium of each stage game, if the states are worth these `values`."""
        payoffs = self.steps.payoffs(self.outside, values)
        return self.stages.equilibrium(payoffs, profile, payoffs[:, 0] if self.opposed else None)

    def _judged(self, profile: Array, values: Array | None = None) -> _Candidate:
        values = self._values(profile) if values is None else values
        gains = (
            policy_iteration(self.steps, profile, seat, self.outside[:, seat], own)[1] - own
            for seat, own in enumerate(values.T)
        )
        return _Candidate(profile, values, (np.column_stack(list(gains)) / self.sizes).max(axis=1))

    def _newton(self, profile: Array | None) -> _Candidate:
        """Solves the stage games and evaluates the result exactly, again and again.

        With one seat this is policy iteration. With more it is Newton's method on Shapley's
        equation (Pollatschek and Avi-Itzhak, 1969), which is quick but can cycle.
        """
        values = self._values(self.steps.uniform if profile is None else profile)
        for _ in range(_NEWTON_STEPS):
            profile, before = self._greedy(values, profile), profile
            if before is not None and np.array_equal(profile, before):
                break
            # A passing profile in which play is stuck says nothing of what those states are worth.
            chain = Chain(self.steps, profile)
            values, earlier = chain.values(self.outside, values), values
            if (np.abs(values - earlier) <= _STILL * np.abs(values).max(axis=0)).all():
                break
        return self._judged(profile, None if chain.stuck.any() else values)

    def _patiently(self) -> Iterator[_Candidate]:
        """Yields the answers to an undiscounted game under ever slighter discounts.

        They come close where no strategy is optimal, as in Everett's recursive games (1957).
        """
        profile = None
        for digits in range(1, 14 if self.steps.discount == 1 else 1):
            level = replace(self, steps=replace(self.steps, discount=1 - 10.0**-digits))
            profile = level._newton(profile).profile
            yield self._judged(profile)

    def _hoffman_karp(self) -> Iterator[_Candidate]:
        """Yields candidates for opposed seats: one improves against the other's best response.

        That cannot cycle if there is a discount (Hoffman and Karp, 1966). Without one, a slight
        discount makes a seat that is winning get on with it, and one that is losing stall.
        """
        discount, seats = self.steps.discount, (0, 1) if self.opposed else ()
        for slight in (discount,) if discount < 1 else _NEARLY_UNDISCOUNTED:
            for seat in seats:  # whose payoffs count matters only if play never ends
                outside = self.outside[:, [seat]] * ([1, -1] if seat == 0 else [-1, 1])
                level = replace(self, steps=replace(self.steps, discount=slight), outside=outside)
                profile, values = None, np.zeros((self.steps.count, 2))
                for _ in range(_ROUNDS if discount < 1 else _ROUNDS // 8):
                    profile, earlier = level._greedy(values, profile), values
                    _, theirs = policy_iteration(level.steps, profile, 1, outside[:, 1])
                    values = theirs[:, None] * [-1, 1]
                    if np.abs(values - earlier).max() <= _STILL * np.abs(values).max():
                        break
                yield self._judged(profile := level._greedy(values, profile))
                yield self._newton(profile)

    def _damped(self) -> Iterator[_Candidate]:
        """Yields candidates from Shapley's value iteration, which moves half way at each round."""
        profile, values = None, np.zeros((self.steps.count, len(self.sizes)))
        for turn in range(1, _ROUNDS // 4):
            profile = self._greedy(values, profile)
            payoffs = self.steps.weights(profile)[:, None] * self.steps.payoffs(
                self.outside, values
            )
            values = (values + self.steps.by_state(payoffs)) / 2
            if turn.bit_count() == 1:
                yield self._judged(profile)
        yield self._newton(profile)

    def _logit(self) -> Iterator[_Candidate]:
        """Yields candidates from the path of logit equilibria, which also finds mixed ones."""
        steps = self.steps
        is_small = max(steps.count, len(steps.uniform)) <= logit.MOST_ACTIONS
        if self.opposed or not (is_small and len(steps.uniform)) or is_endless(self.outside).any():
            return
        agents, twins = _MarkovAgents(self), self.stages.twins
        with suppress(np.linalg.LinAlgError):
            for chances in logit.equilibria(agents):
                profile = np.zeros(len(steps.uniform))
                profile[agents.entries] = chances / np.bincount(agents.sets, chances)[agents.sets]
                yield self._judged(profile if twins is None else profile[twins])


class _MarkovAgents(logit.Agents):
    """The agent form of a level, in which what a row pays depends on the play in every state."""

    rounding = 1e-13

    def __init__(self, level: _Level) -> None:
        steps = level.steps
        paths, self.entries = level.stages.agent_paths(np.arange(len(steps.odds)))
        super().__init__(paths, steps.odds, None, steps.entry_sets[self.entries])
        self._steps, self._outside = steps, level.outside / level.sizes
        self._inner = steps.inner * min(steps.discount, 1 - 1e-12)
        self._owners = steps.entry_seats[steps.paths]

    def values(self, logs: Array) -> tuple[Array, Array, Array]:
        steps, paths, size = self._steps, self.paths, self.size + 1
        weights, rows = np.exp(np.append(logs, 0)[paths].sum(axis=1)), np.arange(len(paths))
        chosen = csr_array((weights, rows, steps.row_starts))
        visits = np.linalg.inv(np.eye(steps.count) - (chosen @ self._inner).toarray())
        payoffs = self._outside + self._inner @ (visits @ (chosen @ self._outside))
        self.payoffs = np.take_along_axis(payoffs / steps.odds[:, None], self._owners, axis=1)
        values, slopes, taken = super().values(logs)
        beliefs, everywhere = self.beliefs(logs)[0], np.repeat(rows, paths.shape[1])
        for seat, own in enumerate(payoffs.T):
            # An action changes its own state's value, which changes every state's, and every row's.
            changes = ((weights * own)[everywhere], (steps.row_states[everywhere], paths.ravel()))
            given = (beliefs * (self._owners == seat) / steps.odds[:, None]).ravel()
            ahead = csr_array((given, (paths.ravel(), everywhere)), (size, len(rows))) @ self._inner
            slopes = slopes + (ahead @ visits @ csr_array(changes, (steps.count, size)))[:-1, :-1]
        return values, slopes, taken
