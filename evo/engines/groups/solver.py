"""Find a symmetric equilibrium of a group game, playing as few head counts as it can."""

from contextlib import suppress

import numpy as np

from evo.algebra.compositions import log_coefficients
from evo.core.certificate import SOLVED
from evo.core.game import Game
from evo.engines.groups.head_counts import (
    MOST_WORK,
    QUICK_WORK,
    TooManyHeadCounts,
    action_values,
)
from evo.engines.groups.payoffs import play_of
from evo.engines.state_graph import logit
from evo.listeners import if_slow
from evo.strategies.arrays import Array

_MOST_SUPPORTS = 256


def solve(game: Game) -> Array | None:
    """Returns the probabilities (A,) of a symmetric equilibrium, pure if possible; or None."""
    with suppress(TooManyHeadCounts):
        found, last = _pure(game)
        return _mixed(game, last) if found is None else found
    return None


def _better_reply(game: Game, chances: Array) -> int | None:
    """Returns the best action when all others play `chances`, or None if it gains nothing."""
    play, units = play_of(game), game.units
    crowd = ((tuple(chances.tolist()), play.seats - 1),)
    values = action_values(play, crowd, tuple(range(play.actions)), units.offsets[0])
    slack = max(SOLVED * units.sizes[0], units.rounding(0))
    return int(values.argmax()) if values.max() - chances @ values > slack else None


def _pure(game: Game) -> tuple[Array | None, int]:
    """Returns a pure equilibrium or None, and the last best response that was met.

    It follows best responses from the first action, and goes on to an untried action from a cycle.
    """
    play, report = play_of(game), if_slow("solving")
    untried, action = dict.fromkeys(range(play.actions)), 0
    tries = min(play.actions, 1 + MOST_WORK // (4 * play.actions * play.size))
    for done in range(tries):
        report(done / tries, f"{done:,} pure strategies")
        action = action if action in untried else next(iter(untried))
        del untried[action]
        chances = np.eye(1, play.actions, action)[0]
        reply = _better_reply(game, chances)
        if reply is None:
            return chances, action
        action = reply
    return None, action


def _mixed(game: Game, start: int) -> Array | None:
    """Returns a mixed equilibrium or None, by adding best responses to a support in turn.

    Unused actions are dropped, until a support comes round again. A small game starts with all.
    """
    play = play_of(game)
    support = set(range(play.actions)) if play.can_list(QUICK_WORK) else {start}
    tried: list[set[int]] = []
    while len(tried) < _MOST_SUPPORTS:
        tried.append(support)
        chances = _restricted(game, np.array(sorted(support)))
        if chances is None:
            return None
        reply = _better_reply(game, chances)
        if reply is None:
            return chances
        support = {reply, *np.flatnonzero(chances).tolist()}
        if support in tried:
            support = support.union(*tried)
        if support in tried:
            return None
    return None


def _restricted(game: Game, support: Array) -> Array | None:
    """Returns an equilibrium (A,) of the game that has only the actions in `support`, or None."""
    play, units = play_of(game), game.units
    others = play.spread(play.seats - 1, support)
    payoffs = (play.against(others, support.tolist()) - units.offsets[0]) / units.sizes[0]
    agent = _Agent(others[:, support], payoffs)
    for found in logit.equilibria(agent):
        values = agent.values(np.log(np.maximum(found, 1e-300)))[0]
        if values.max() - found @ values / found.sum() <= SOLVED:
            return np.bincount(support, found / found.sum(), play.actions)
    return None


class _Agent(logit.Agents):
    """One agent that meets copies of itself, with `payoffs` (C, A) against head `counts` (C, A)."""

    rounding = 1e-13

    def __init__(self, counts: Array, payoffs: Array) -> None:
        super().__init__(np.zeros((0, 0), int), np.ones(0), payoffs, np.zeros(counts.shape[1], int))
        self._counts, self._log_ways = counts.astype(float), log_coefficients(counts)

    def values(self, logs: Array) -> tuple[Array, Array, Array]:
        self.work += 4 * self.payoffs.size + self.size**3 / 20
        weights = self._log_ways + self._counts @ logs
        weights = np.exp(weights - weights.max())
        weights /= weights.sum()
        values = weights @ self.payoffs
        return values, ((self.payoffs - values).T * weights) @ self._counts, np.exp(logs)
