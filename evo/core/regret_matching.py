"""Predictive regret matching+ (Farina, Kroer and Sandholm, 2021), in every information set.

With r the latest counterfactual regret of each action, R ← max(R + r, 0), and the next strategy
is in proportion to max(R + r, 0): it expects the same regret again. The answer is the average
strategy, weighted by the seat's own reach and heavily toward recent steps.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from evo.core.game import Game
from evo.strategies.arrays import Array, namespace, ratio

_FRESH_START = 3


def _over_last_axis(values: Array) -> Array:
    return values.sum(axis=-1, keepdims=True)


class Regrets(NamedTuple):
    """One role's state in regret matching: tables (D, C, A), or else behaviour vectors (n,)."""

    strategy: Array
    regrets: Array
    total: Array

    @staticmethod
    def of(table: Array) -> "Regrets":
        return Regrets(table, np.zeros_like(table), np.zeros_like(table))

    def matched(
        self,
        action_values: Array,
        reach: Array,
        legal: Array,
        step: Array,
        *,
        power: int,
        predict: bool,
        over_actions: Callable[[Array], Array] = _over_last_axis,
    ) -> "Regrets":
        """Returns the next state, from counterfactual `action_values`. Step t weighs t^`power`.

        `over_actions` gives each action the sum over its information set.
        """
        xp = namespace(self, action_values)
        regret = (action_values - over_actions(self.strategy * action_values)) * legal
        kept = step != _FRESH_START  # or the regret for one ruinous action would swamp all others
        regrets = xp.maximum(kept * self.regrets + regret, 0)
        expected = xp.maximum(regrets + regret, 0) if predict else regrets
        return Regrets(
            ratio(expected, over_actions(expected), self.strategy),
            regrets,
            kept * (step / (step + 1.0)) ** power * self.total + reach * self.strategy,
        )

    @property
    def average(self) -> Array:
        return ratio(self.total, self.total.sum(axis=-1, keepdims=True), self.strategy)


def cfr(
    game: Game,
    start: Sequence[Array],
    counterfactuals: Callable[[list[Array], int], Sequence[Array]],
    steps: int,
) -> list[Regrets]:
    """Returns each role's state after `steps` of alternating predictive CFR+, on the host.

    `start` has each role's table (D, C, A). `counterfactuals(tables, role)` returns that role's
    counterfactual action values (D, C, A) and its own reach, when the roles play those tables.
    """
    roles = list(map(Regrets.of, start))
    for step in range(steps):
        for role, me in enumerate(game.roles):
            action_values, reach = counterfactuals([x.strategy for x in roles], role)
            roles[role] = roles[role].matched(
                action_values, reach, me.layout.legal, step, power=4, predict=True
            )
    return roles
