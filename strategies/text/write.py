"""Write strategies as text that parses back to them, at full precision."""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from .. import by_state, shapes
from ..arrays import Array, ratio
from ..chances import SLACK
from ..curve import Curve, by_row
from ..domain import Domain, Layout
from . import amount_text, machine_text
from .numbers import written
from .parse import MOST_ENTRIES, action_name

_ROUNDING = 1e-12


def to_text(
    strategy: Curve,
    layout: Layout,
    family: str | None = None,
    known: dict[object, str] | None = None,
) -> str:
    """Returns a seat's strategy as text, in the format of its `family` or else the simplest.

    A curve that slopes, or that has more pieces than can be read, is written as a table. `known`
    keeps each decision's text, to save time in writing many strategies of one layout and family.
    """
    if isinstance(strategy, by_state.ByState):
        return by_state.TEXT
    if layout.is_repeated:
        return machine_text.write(strategy, layout.domains[0])
    return ";".join(by_row(partial(_decision, family=family), strategy, layout, known))


def mixture_text(chances: Sequence[Fraction | float], domain: Domain) -> str:
    """Returns the text of a mixed action at a decision that sees nothing, keeping fractions."""
    used = {action_name(domain, a): chance for a, chance in enumerate(chances) if chance > 0}
    return "choose:" + ",".join(f"{name}@{chance}" for name, chance in used.items())


def _decision(strategy: Curve, domain: Domain, family: str | None) -> str:
    if domain.amounts:
        return amount_text.write(strategy, domain)
    in_bins = not domain.whole and (family == "table" or _is_too_long(strategy, domain))
    if in_bins or strategy.terms[..., 1:].any():
        cells = domain.cells()[None]
        strategy, family = Curve.steps(cells, strategy.means(cells)), "table"
    strategy = _legal(strategy, domain)
    if len(domain.actions) != 2 or domain.blind:
        return _choose(shapes.merged(shapes.as_played(strategy, domain)), domain)
    pieces = shapes.merged(strategy)
    edges, first = pieces.edges[0], np.clip(pieces.heights[0, :, 0], 0, 1)
    if family == "mixed" and (np.diff(first) <= SLACK).all():
        weights = -np.diff([1, *np.minimum.accumulate(first), 0])
        return "mixed:" + ",".join(
            f"{written(edge)}@{written(weight)}"
            for edge, weight in zip(edges, weights, strict=True)
            if weight > 0
        )
    if family != "table" and first.tolist() in ([0], [1], [1, 0]):
        return f"threshold:{written(edges[int(first[0])])}"
    if family == "table" or domain.whole:
        table = strategy.means(domain.cells()[None])[0, :, 0]
        return "table:" + ",".join(map(written, np.clip(table, 0, 1)))
    if np.isin(first, (0, 1)).all():
        ranges = (f"{written(edges[k])}..{written(edges[k + 1])}" for k in np.flatnonzero(first))
        return "intervals:" + ",".join(ranges)
    return _choose(pieces, domain)


def _is_too_long(strategy: Curve, domain: Domain) -> bool:
    """Whether the strategy's text could have more entries than the parser accepts."""
    heights = shapes.merged(strategy).heights[0]
    if len(domain.actions) == 2 and np.isin(heights, (0, 1)).all():
        return bool(heights[:, 0].sum() > MOST_ENTRIES)
    return bool(np.count_nonzero(heights) > MOST_ENTRIES)


def _legal(strategy: Curve, domain: Domain) -> Curve:
    """Returns a step curve with rounding mended: edges rise in range, and chances sum to 1."""
    edges = np.asarray(strategy.edges, float).clip(domain.start, domain.high)
    edges[:, 0], edges[:, -1] = domain.start, domain.high
    heights = np.asarray(strategy.heights[..., : len(domain.actions)], float).clip(0, 1)
    totals = heights.sum(axis=-1, keepdims=True)
    heights = np.where(np.abs(totals - 1) > _ROUNDING, ratio(heights, totals), heights)
    return Curve.steps(np.maximum.accumulate(edges, axis=1), heights)


def _choose(pieces: Curve, domain: Domain) -> str:
    *bounded, last = (_choice(heights, domain) for heights in pieces.heights[0])
    ends = pieces.edges[0, 1:-1]
    stretches = [f"{text} until {written(end)}" for text, end in zip(bounded, ends, strict=True)]
    return "choose:" + " then ".join([*stretches, last])


def _choice(heights: Array, domain: Domain) -> str:
    used = np.flatnonzero(heights > 0).tolist()
    if len(used) == 1:
        return action_name(domain, used[0])
    return ",".join(f"{action_name(domain, a)}@{written(min(heights[a], 1))}" for a in used)
