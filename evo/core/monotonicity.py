"""Find out whether thresholds are a game's natural strategies."""

from functools import lru_cache

import numpy as np

from evo.core.engine import engine_of
from evo.core.game import Game
from evo.core.host_payoffs import HostCounterfactuals
from evo.strategies import shapes
from evo.strategies.arrays import Array
from evo.strategies.curve import Curve
from evo.strategies.domain import Layout
from evo.strategies.spaces import space_of

_RANDOM_PROFILES, _STEPS = 4, 8
_SLACK = {"exact": 1e-9, "estimated": 1e-3}
"""The loss allowed to a threshold, relative to the total gap between the actions' values."""


@lru_cache(maxsize=64)
def is_monotone(game: Game, seed: int) -> bool:
    """Whether a threshold is a best response to thresholds, and to mixtures of them.

    If that always holds, there is an equilibrium among those mixtures (Athey, 2001). It is tried
    on a few random thresholds, and then along a few steps of fictitious play. So it is evidence
    for choosing a method, and no certificate rests on it.
    """
    layouts = [role.layout for role in game.roles]
    if not all(space_of(layout).has_thresholds for layout in layouts):
        return False
    payoffs, rng = engine_of(game).rough_payoffs(seed), np.random.default_rng(0)
    if not isinstance(payoffs, HostCounterfactuals):
        return False

    def responses(tables: list[Array]) -> list[Array] | None:
        curves = [Curve.table(x, shapes.two_way(t)) for x, t in zip(layouts, tables, strict=True)]
        found = []
        for role, layout in enumerate(layouts):
            action_values = payoffs.assess(game.seated(curves), role).actions.areas(layout.cells())
            lead = action_values[..., 0] - action_values[..., 1]
            below = np.cumsum(np.pad(lead, [(0, 0), (1, 0)]), axis=1)
            loss = np.maximum(lead, 0).sum(axis=1) - below.max(axis=1)
            slack = _SLACK[payoffs.kind] * abs(lead).sum(axis=1) + 1e-14 * game.units.sizes[role]
            if (loss > slack).any():
                return None
            found.append(_table(layout, below.argmax(axis=1)))
        return found

    for _ in range(_RANDOM_PROFILES):
        cells = [(np.diff(layout.cells()) > 0).sum(axis=1) for layout in layouts]
        tables = [_table(x, rng.integers(n + 1)) for x, n in zip(layouts, cells, strict=True)]
        if responses(tables) is None:
            return False
    for step in range(_STEPS):
        if (best := responses(tables)) is None:
            return False
        tables = [t + (b - t) / (step + 1) for t, b in zip(tables, best, strict=True)]
    return True


def _table(layout: Layout, cells: Array) -> Array:
    """Returns (D, C): the first action's chance, which is 1 on each decision's lowest `cells`."""
    return 1.0 * (np.arange(layout.cells().shape[1] - 1) < cells[:, None])
