"""Find an equilibrium within each step, given what each of its rows is worth.

Rows that share no information set are played apart, as after a die that all seats see. Each such
group is a *stage game*. Best replies settle those that have a pure equilibrium, all at once. The
others go to the simplex method, a linear programme, Lemke–Howson or the logit path.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import block_array, coo_array
from scipy.sparse.csgraph import connected_components

from evo.engines.normal_form import lemke_howson
from evo.engines.state_graph import logit
from evo.engines.stochastic.matrix_games import minimax
from evo.engines.stochastic.steps import Steps
from evo.strategies.arrays import Array, ranks, ratio

_TREMBLE, _SETTLED = 1e-9, 1e-12
_ROWS_IN_PROGRAMME = 2**13


@dataclass(frozen=True, eq=False)
class StageGames:
    steps: Steps
    twins: Array | None = None
    """In a symmetric game, for each entry (E,) the first seat's that it copies."""

    def equilibrium(self, payoffs: Array, start: Array | None, opposed: Array | None) -> Array:
        """Returns a profile that is an equilibrium in every stage game, as far as one is found.

        `payoffs` (R, seats) are the rows'. Where actions tie, those of `start` are kept. If the
        first seat's payoffs are given as `opposed` (R,), any mixing is as in a zero-sum game.
        """
        steps, seats = self.steps, range(payoffs.shape[1])
        profile = steps.uniform if start is None else start
        if not len(profile):
            return profile
        # Trembles give beliefs where play never comes, so that threats are credible.
        for turn in range(steps.paths.shape[1] if steps.is_shared else 0):
            for seat in seats:
                trembling = np.where(steps.entry_seats[:-1] == seat, profile, profile + _TREMBLE)
                reply = steps.best_reply(
                    trembling, seat, payoffs[:, seat], purely=start is None and not turn
                )
                profile = self._alike(
                    np.where(steps.entry_seats[:-1] == seat, reply, profile), seat
                )
        for seat in seats:
            purely = start is None and not steps.is_shared
            profile = self._alike(
                steps.best_reply(profile, seat, payoffs[:, seat], purely=purely), seat
            )
        if not steps.is_shared or not (unsettled := self._unsettled(profile, payoffs)).any():
            return profile
        profile = profile.copy()
        if opposed is None and len(seats) == 2:
            zero_sum, opposed = unsettled & self._constant_sum(payoffs), payoffs[:, 0]
        else:
            zero_sum = unsettled & (opposed is not None)
        self._solve_matrices(profile, opposed, zero_sum & self._matrices)
        self._solve_programmes(profile, opposed, zero_sum & ~self._matrices)
        for game in np.flatnonzero(unsettled & ~zero_sum).tolist():
            self._solve_one(profile, payoffs, game)
        return self._alike(profile, 0)

    def _alike(self, profile: Array, seat: int) -> Array:
        """Returns the profile, in a symmetric game with all seats playing as this `seat` does."""
        if self.twins is None:
            return profile
        own, shared = self.steps.entry_seats[:-1] == seat, np.zeros(len(profile))
        shared[self.twins[own]] = profile[own]
        return shared[self.twins]

    @cached_property
    def _set_games(self) -> Array:
        """(I,): the stage game of each information set."""
        steps, sets = self.steps, len(self.steps.sets.states)
        rows, places = np.nonzero(steps.paths >= 0)
        links = steps.paths[rows, 0], steps.paths[rows, places]
        if self.twins is not None:
            links = np.append(links[0], self.twins), np.append(links[1], np.arange(len(self.twins)))
        ends = steps.entry_sets[links[0]], steps.entry_sets[links[1]]
        arrows = coo_array((np.ones(len(ends[0]), bool), ends), (sets, sets))
        return connected_components(arrows, directed=False)[1]

    @cached_property
    def _row_games(self) -> Array:
        """(R,): the stage game of each row, or −1 if nobody is asked in it."""
        return np.append(self._set_games[self.steps.entry_sets], -1)[self.steps.paths[:, 0]]

    @cached_property
    def _matrices(self) -> Array:
        """Whether each stage game is one choice apiece by two seats, who are both always asked."""
        games, moves = self._row_games, (self.steps.paths >= 0).sum(axis=1)
        sets = np.bincount(self._set_games)
        firsts = np.bincount(self._set_games, self.steps.sets.seats == 0)
        others = np.bincount(games + 1, moves != 2, len(sets) + 1)[1:]
        return (sets == 2) & (firsts == 1) & (others == 0) & (self.steps.rewards.shape[1] == 2)

    def _unsettled(self, profile: Array, payoffs: Array) -> Array:
        """Returns whether, in each stage game, some seat has a better reply."""
        found = np.zeros(self._set_games.max() + 1, bool)
        for seat, own in enumerate(payoffs.T):
            changed = self.steps.best_reply(profile, seat, own) != profile
            found[self._set_games[self.steps.entry_sets[changed]]] = True
        return found

    def _constant_sum(self, payoffs: Array) -> Array:
        """Returns whether the payoffs add up to the same in all the rows of each stage game."""
        games, count = self._row_games + 1, self._set_games.max() + 2
        sums, sizes = (x.sum(axis=1) / self.steps.odds for x in (payoffs, np.abs(payoffs)))
        gaps = np.abs(sums - ratio(np.bincount(games, sums, count), np.bincount(games))[games])
        return (np.bincount(games, gaps, count) <= 1e-14 * np.bincount(games, sizes, count))[1:]

    def _solve_matrices(self, profile: Array, payoffs: Array, chosen: Array) -> None:
        """Writes minimax mixtures into `profile`, for `chosen` stage games that are matrices."""
        if not chosen.any():
            return
        steps, starts = self.steps, self.steps.sets.starts
        sets = np.zeros((len(chosen), 2), int)
        sets[self._set_games, steps.sets.seats] = np.arange(len(self._set_games))
        shapes, lasts = np.diff(starts)[sets], steps.last_entries
        for shape in np.unique(shapes[chosen], axis=0):
            alike = chosen & (shapes == shape).all(axis=1)
            rows = np.flatnonzero(np.append(alike, False)[self._row_games])
            games, matrices = self._row_games[rows], np.zeros((alike.sum(), *shape))
            cells = (lasts[seat][rows] - starts[sets[games, seat]] for seat in (0, 1))
            matrices[(np.cumsum(alike) - 1)[games], *cells] = payoffs[rows]
            for seat, mixtures in enumerate(minimax(matrices)):
                profile[starts[sets[alike, seat], None] + np.arange(shape[seat])] = mixtures

    def _solve_programmes(self, profile: Array, payoffs: Array, chosen: Array) -> None:
        """Writes minimax strategies into `profile`, by a linear programme for several games."""
        if not chosen.any():
            return
        sizes = np.bincount(self._row_games + 1, minlength=len(chosen) + 1)[1:] * chosen
        batches = np.where(chosen, np.cumsum(sizes) // _ROWS_IN_PROGRAMME, -1)
        for batch in np.unique(batches[chosen]):
            together = np.append(batches == batch, False)
            rows = np.flatnonzero(together[self._row_games])
            _sequence_form(self.steps, profile, rows, payoffs[rows], together[self._set_games])

    def _solve_one(self, profile: Array, payoffs: Array, game: int) -> None:
        """Writes an equilibrium of one general-sum stage game into `profile`, if it finds one."""
        steps, rows = self.steps, np.flatnonzero(self._row_games == game)
        if self._matrices[game]:
            lasts = steps.last_entries[:, rows].T
            firsts = lasts.min(axis=0)
            table = np.zeros((2, *(np.ptp(lasts, axis=0) + 1)))
            table[:, *(lasts - firsts).T] = payoffs[rows].T
            if self.twins is None or np.array_equal(
                self.twins[lasts[:, 1]], lasts[:, 1] - firsts[1] + firsts[0]
            ):
                mixtures = lemke_howson.solve(table, symmetric=self.twins is not None)
                for first, mixture in zip(firsts, mixtures, strict=False):
                    profile[first : first + len(mixture)] = mixture
                return
        paths, entries = self.agent_paths(rows)
        paid = payoffs[rows] / steps.odds[rows, None]
        paid = (paid - paid.mean(axis=0)) / np.where(np.ptp(paid, axis=0), np.ptp(paid, axis=0), 1)
        owners = steps.entry_seats[steps.paths[rows]]
        agents = logit.Agents(
            paths, steps.odds[rows], np.take_along_axis(paid, owners, 1), steps.entry_sets[entries]
        )
        for chances in logit.equilibria(agents):
            profile[entries] = chances / np.bincount(agents.sets, chances)[agents.sets]
            values, _, taken = agents.values(np.log(profile[entries].clip(1e-300)))
            best = np.maximum.reduceat(values, np.unique(agents.sets, return_index=True)[1])
            if (taken * (best[agents.sets] - values)).sum() <= _SETTLED:
                return

    def agent_paths(self, rows: Array) -> tuple[Array, Array]:
        """Returns the `rows`' paths as `logit.Agents` takes them, and the entries so numbered."""
        paths = self.steps.paths[rows]
        if self.twins is not None:
            paths = np.where(paths >= 0, self.twins[paths], -1)
        entries = np.unique(paths[paths >= 0])
        return np.where(paths >= 0, entries.searchsorted(paths), -1), entries


def _sequence_form(steps: Steps, profile: Array, rows: Array, payoffs: Array, sets: Array) -> None:
    """Writes both seats' minimax strategies at some information `sets` (a mask) into `profile`.

    Their `rows` are taken as one game in sequence form (von Stengel, 1996): the first seat's plan
    x, with E·x = e, maximises v₀ subject to Fᵀ·v ≤ Aᵀ·x, and the multipliers are the second's plan.
    """
    from scipy.optimize import linprog

    entries, constraints, sequences = [], [], []
    for seat in (0, 1):
        own = np.flatnonzero(sets & (steps.sets.seats == seat))
        entries.append(np.flatnonzero(sets[steps.entry_sets] & (steps.entry_seats[:-1] == seat)))
        numbers = np.zeros(len(profile) + 1, int)  # 0 is the empty sequence
        numbers[entries[seat]] = 1 + np.arange(len(entries[seat]))
        down: list[Array] = [
            [0],
            1 + ranks([steps.entry_sets[entries[seat]]], len(entries[seat])),
            1 + np.arange(len(own)),
        ]
        across: list[Array] = [[0], numbers[entries[seat]], numbers[steps.sets.parents[own]]]
        signs = np.append(np.ones(1 + len(entries[seat])), -np.ones(len(own)))
        constraints.append(coo_array((signs, (np.concatenate(down), np.concatenate(across)))))
        sequences.append(numbers[steps.last_entries[seat, rows]])
    mine, yours = constraints
    count, values = mine.shape[1], yours.shape[0]
    table = coo_array((payoffs / (np.abs(payoffs).max() or 1), sequences), (count, yours.shape[1]))
    result = linprog(
        -np.eye(1, count + values, count)[0],
        A_ub=block_array([[-table.T, yours.T]]),
        b_ub=np.zeros(yours.shape[1]),
        A_eq=block_array([[mine, coo_array((mine.shape[0], values))]]),
        b_eq=np.eye(1, mine.shape[0])[0],
        bounds=[(0, None)] * count + [(None, None)] * values,
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    plans = (result.x[:count], -result.ineqlin.marginals) if result.success else ()
    for own, plan in zip(entries, plans, strict=False):
        plan, owners = np.where(plan > 1e-13, plan, 0)[1:], steps.entry_sets[own]
        profile[own] = ratio(plan, np.bincount(owners, plan)[owners], profile[own])
