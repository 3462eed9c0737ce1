"""An equilibrium of any small finite game, at the end of its path of logit equilibria.

At precision λ each information set takes action a in proportion to prior(a)·exp(λ·V(a)), where V is
its mean payoff from there (McKelvey and Palfrey, 1998). That is one smooth curve from λ = 0 toward
a Nash equilibrium, and random priors keep it from forking. It is followed in log chances. Once it
shows which actions are used, Newton's method makes those equally good.
"""

from collections.abc import Iterator

import numpy as np

from evo.core.game import Game, Profile
from evo.engines.state_graph.graph import Graph
from evo.engines.state_graph.histories import behaviour, histories
from evo.listeners import if_slow
from evo.strategies.arrays import Array

MOST_ACTIONS = 1200
_MOST_HISTORIES, _MOST_PAIRS = 2**19, 2**24
_MOST_WORK, _MOST_POINTS = 4e9, 20_000
_FIRST_FINISH, _SHARPEST = 16.0, 1e11
_NEVER = -1e3
"""The log chance of an action that is not used. Beliefs beyond it are still defined."""
_PRIORS = 3


def candidates(game: Game, graph: Graph, seed: int = 0) -> Iterator[Profile]:
    """Yields approximate equilibria, one strategy per role, which the caller must verify."""
    if (found := histories(game, graph, _MOST_HISTORIES)) is None:
        return
    roles, possible = len(game.roles), found.odds > 0
    starts = np.cumsum([0, *(seat.entries for seat in found.seats[:roles])])
    played = [seat.played(own) for seat, own in zip(found.seats, found.sequences, strict=True)]
    owners = np.concatenate([np.full(x.shape[1], seat) for seat, x in enumerate(played)])
    taken = np.hstack(played)[possible]
    paths = np.where(taken >= 0, taken + starts[owners % roles], -1)
    entries = np.unique(paths[paths >= 0])
    role = np.searchsorted(starts, entries, "right") - 1
    widths = np.array([me.actions for me in game.roles])[role]
    agents = Agents(
        np.where(paths >= 0, np.searchsorted(entries, paths), -1),
        found.odds[possible],
        (found.payoffs.T / game.units.sizes)[possible][:, owners],
        entries - (entries - starts[role]) % widths,
    )
    for chances in equilibria(agents, seed):
        flat = np.zeros(starts[-1])
        flat[entries] = chances
        yield tuple(map(behaviour, game.roles, np.split(flat, starts[1:-1])))


def equilibria(agents: "Agents", seed: int = 0) -> Iterator[Array]:
    """Yields the chances (n,) of approximate equilibria, or none if the game is too large."""
    if agents.size > MOST_ACTIONS or agents.pairs > _MOST_PAIRS:
        return
    rng = np.random.default_rng(seed)
    for _ in range(_PRIORS):
        due = _FIRST_FINISH
        for logs, precision in _path(agents, rng.normal(size=agents.size) * (1 if seed else 0.1)):
            if precision >= due:
                due = 2 * precision
                for faint in (0.3 / precision**0.5, precision**-2):
                    if (finished := agents.levelled(logs, faint)) is not None:
                        yield np.exp(finished)
                if precision > _SHARPEST / 100:
                    yield np.exp(logs)


class Agents:
    """The agent form: one agent for each information set, with all n actions in one vector.

    Args:
        paths: (H, L): the actions in each history, padded with −1.
        odds: (H,): the chance of each history's deal.
        payoffs: (H, L): what the history pays the agent who takes each action, scaled to about 1.
        sets: (n,): a rising number for each action's information set.
    """

    rounding = 1e-14
    """The difference between two action values that rounding can explain."""

    def __init__(self, paths: Array, odds: Array, payoffs: Array, sets: Array) -> None:
        self.size, self.pairs = len(sets), paths.size * paths.shape[1]
        self.paths = np.where(paths >= 0, paths, self.size)
        self.payoffs, self._log_odds = payoffs, np.log(odds)
        _, self._firsts, self.sets = np.unique(sets, return_index=True, return_inverse=True)
        self.work = 0.0

    def beliefs(self, logs: Array) -> tuple[Array, Array]:
        """Returns each history's chance (H, L) given each action in it, and those actions' (n,)."""
        paths, size = self.paths, self.size + 1
        weights = (self._log_odds + np.append(logs, 0)[paths].sum(axis=1))[:, None]
        tops = np.full(size, -np.inf)
        np.maximum.at(tops, paths.ravel(), np.broadcast_to(weights, paths.shape).ravel())
        weights = np.exp(weights - tops[paths])
        totals = np.bincount(paths.ravel(), weights.ravel(), size)
        return weights / totals[paths], (totals * np.exp(tops))[:-1]

    def values(self, logs: Array) -> tuple[Array, Array, Array]:
        """Returns the action values V (n,), ∂V/∂`logs` (n, n), and how often each is taken."""
        paths, size = self.paths, self.size + 1
        self.work += 4 * self.pairs + size**3 / 20
        weights, taken = self.beliefs(logs)
        values = np.bincount(paths.ravel(), (weights * self.payoffs).ravel(), size)
        leads = (weights * (self.payoffs - values[paths])).ravel()
        slopes = sum(
            np.bincount((paths * size + other[:, None]).ravel(), leads, size**2)
            for other in paths.T
        )
        return values[:-1], np.reshape(slopes, (size, size))[:-1, :-1], taken

    def equations(self, point: Array, priors: Array) -> tuple[Array, Array]:
        """Returns the logit residuals (n,) and their Jacobian (n, n + 1) at (log chances, λ)."""
        logs, precision = point[:-1], point[-1]
        values, slopes, _ = self.values(logs)
        residuals = logs - priors - precision * values
        slopes = np.column_stack([np.eye(self.size) - precision * slopes, -values])
        return self._alike(residuals, slopes, np.exp(logs), np.exp(logs), self._firsts)

    def levelled(self, logs: Array, faint: float) -> Array | None:
        """Returns the log chances of a nearby Nash equilibrium, or None if none is found.

        Actions with a chance below `faint` are dropped. Newton's method, with steps of least norm,
        makes each agent indifferent among the rest.
        """
        chances = np.exp(logs)
        for _ in range(12):
            best = np.lexsort((-chances, self.sets))[self._firsts]
            used = chances >= np.minimum(faint, chances[best][self.sets])
            chances = chances * used / np.bincount(self.sets, chances * used)[self.sets]
            logs = np.where(used, np.log(chances + ~used), _NEVER)
            values, slopes, taken = self.values(logs)
            residuals, slopes = self._alike(values, slopes / (chances + ~used), chances, 1, best)
            binding = used & (taken > 0)
            binding[best] = True
            if abs(residuals[binding]).max() < self.rounding:
                regret = np.bincount(self.sets, taken)[self.sets] * (residuals * ~used)
                return logs if regret.max() < 1e-12 else None
            step = np.linalg.lstsq(slopes[binding][:, used], residuals[binding], rcond=1e-11)[0]
            chances[used] -= step
            if abs(step).max() > 0.5:
                break
            faint = 1e-13
        return None

    def _alike(
        self, levels: Array, slopes: Array, chances: Array, rates: Array, leaders: Array
    ) -> tuple[Array, Array]:
        """Returns the residuals and Jacobian of: equal `levels` within a set, chances sum to 1.

        Each action is compared with the one that `leaders` names for its information set.
        """
        residuals, slopes = levels - levels[leaders[self.sets]], slopes - slopes[leaders[self.sets]]
        residuals[leaders] = np.bincount(self.sets, chances) - 1
        slopes[leaders[self.sets], np.arange(self.size)] = rates
        return residuals, slopes


def _path(agents: Agents, priors: Array) -> Iterator[tuple[Array, float]]:
    """Yields (log chances, λ) along the path of logit equilibria, by predictor and corrector."""
    point = np.append(priors - np.log(np.bincount(agents.sets, np.exp(priors)))[agents.sets], 0)
    last = np.eye(1, len(point), agents.size)[0]
    tangent, turn = _tangent(agents.equations(point, priors)[1], last)
    step, report = 0.3, if_slow("solving")
    for _ in range(_MOST_POINTS):
        if agents.work > _MOST_WORK or step < 1e-9 or not 0 <= point[-1] < _SHARPEST:
            return
        report(agents.work / _MOST_WORK, f"logit precision {point[-1]:.3g}")
        if (found := _corrected(agents, priors, point + step * tangent, tangent, step)) is not None:
            ahead, orientation = _tangent(found[1], tangent)
            # A sharp turn, or a change of orientation, means a jump to another branch.
            if ahead @ tangent > 0.95 and orientation == turn:
                point, tangent, step = found[0], ahead, step * found[2]
                yield point[:-1], float(point[-1])
                continue
        step /= 3


def _corrected(
    agents: Agents, priors: Array, point: Array, tangent: Array, step: float
) -> tuple[Array, Array, float] | None:
    """Returns the nearby point on the path, its Jacobian and a step-size factor, or else None."""
    limit = 0.3 * step
    for tries in range(6):
        if point[:-1].max() > 1:
            break
        residuals, slopes = agents.equations(point, priors)
        try:
            move = np.linalg.solve(np.vstack([slopes, tangent]), np.append(residuals, 0))
        except np.linalg.LinAlgError:
            break
        point, size = point - move, abs(move).max()
        if size < 1e-5 + 1e-14 * abs(point[-1]):
            return point, slopes, 2.0 if tries < 3 else 1.2 if tries < 4 else 0.8
        if not size < limit:
            break
        limit = size / 2
    return None


def _tangent(slopes: Array, before: Array) -> tuple[Array, float]:
    bordered = np.vstack([slopes, before])
    ahead = np.linalg.solve(bordered, np.eye(1, len(before), len(slopes))[0])
    return ahead / np.linalg.norm(ahead), float(np.linalg.slogdet(bordered)[0])
