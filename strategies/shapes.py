"""Build, blend and measure strategies on the host."""

from collections.abc import Sequence

import numpy as np

from . import amounts
from .arrays import Array, namespace, ratio
from .curve import Curve, by_row, common_edges, join
from .domain import Domain, Layout

_NEARLY_A_THRESHOLD = 0.1


def two_way(first: Array) -> Array:
    """Returns both actions' probabilities (..., 2) from the first one's."""
    return namespace(first).stack([first, 1 - first], axis=-1)


def threshold(layout: Layout, cuts: Array) -> Curve:
    """Returns the strategy of the first action at or below `cuts` (D, 1), and the second above."""
    xp = namespace(cuts)
    heights = np.zeros((len(layout.domains), 2, layout.legal.shape[-1]))
    heights[:, 0, 0] = heights[:, 1, 1] = 1
    return Curve.steps(xp.concatenate([layout.start, cuts, layout.end], axis=1), heights)


def constant(layout: Layout, weights: Array = 1.0) -> Curve:
    """Returns the strategy that ignores its card, and mixes in proportion to `weights`.

    At a continuous action it draws the amount uniformly.
    """
    heights = layout.legal * weights
    edges = np.concatenate([layout.start, layout.end], axis=1)
    found = Curve.steps(edges, heights / heights.sum(axis=-1, keepdims=True))
    if not layout.has_amounts:
        return found
    each = enumerate(layout.domains)
    return join([amounts.at_random(x) if x.amounts else found.row(d) for d, x in each])


def is_pure(strategy: Curve) -> bool:
    """Whether the strategy takes one action with probability 1 on each of its pieces."""
    return bool(strategy.terms.shape[-1] == 1 and np.isin(strategy.heights, (0, 1)).all())


def mix(
    strategies: Sequence[Curve], weights: Array, reaches: Sequence[Curve] | None = None
) -> Curve:
    """Returns the behaviour strategy equivalent to a mixture of `strategies` with these `weights`.

    With decisions in sequence, each strategy is also weighted by `reaches`: the probability that
    its own play leads to the decision.
    """
    edges = common_edges(strategies)
    middles = (edges[:, 1:] + edges[:, :-1]) / 2
    heights = np.stack([strategy.at(middles) for strategy in strategies])
    shares = np.broadcast_to(np.reshape(weights, (-1, 1, 1, 1)), heights.shape)
    plain = (shares * heights).sum(axis=0) / shares.sum(axis=0)
    if reaches is not None:
        shares = shares * np.stack([reach.at(middles) for reach in reaches])
    return Curve.steps(edges, ratio((shares * heights).sum(axis=0), shares.sum(axis=0), plain))


def as_played(strategy: Curve, domain: Domain) -> Curve:
    """Returns one decision's curve without padding, and averaged over each whole-number card."""
    if domain.amounts:
        return strategy
    strategy = Curve(strategy.edges, strategy.terms[:, :, : len(domain.actions)])
    if not domain.whole:
        return strategy
    cells = domain.cells()[None]
    return Curve.steps(cells, strategy.means(cells))


def merged(strategy: Curve, within: float = 0.0) -> Curve:
    """Returns one decision's step curve with empty pieces dropped and equal neighbours joined."""
    wide = strategy.widths[0] > 0
    ends, heights = strategy.edges[0, 1:][wide], strategy.heights[0, wide]
    changes = np.abs(np.diff(heights, axis=0)).max(axis=-1, initial=0) > within
    keep = np.append(changes, True)
    return Curve.steps(np.append(strategy.edges[0, 0], ends[keep])[None], heights[None, keep])


def nearest(known: Array) -> Array:
    """Returns for each index the last `known` one at or before it, or else the first `known`."""
    places = np.where(known, np.arange(known.shape[-1]), known.argmax(axis=-1, keepdims=True))
    return np.maximum.accumulate(places, axis=-1)


def filled(table: Array, known: Array) -> Array:
    """Returns `table` (D, C, A) with each cell not `known` (D, C) copied from its `nearest`."""
    return np.take_along_axis(table, nearest(known)[..., None], axis=1)


def area_between(
    ours: Curve, theirs: Curve, domain: Domain, visits: Curve | None = None, rare: float = 0.0
) -> float:
    """Returns ∫ ½ Σₐ |pₐ − p'ₐ| dx for one decision: for two thresholds, their distance.

    Cards whose density in `visits` is below `rare` times the uniform density are left out.
    """
    ours, theirs = as_played(ours, domain), as_played(theirs, domain)
    edges = common_edges([ours, theirs] + ([] if visits is None else [visits]))
    middles = (edges[:, 1:] + edges[:, :-1]) / 2
    gaps = np.abs(ours.at(middles) - theirs.at(middles)).sum(axis=-1) / 2
    met = True if visits is None else visits.at(middles)[..., 0] * domain.span >= rare
    return float((gaps * met * np.diff(edges)).sum())


def matching_cuts(strategy: Curve, layout: Layout) -> Array:
    """Returns (D, 1) thresholds that take the first action as often as `strategy` does.

    At a continuous action, the entry is the mean amount over the card's axis.
    """
    total = strategy.total()[:, :1]
    cuts = np.clip(layout.start + total, layout.start, layout.end)
    return np.where([[bool(x.amounts)] for x in layout.domains], total / layout.span, cuts)


def thresholds(strategy: Curve, layout: Layout) -> tuple[float | None, ...]:
    """Returns each decision's matching threshold, or None if it is not close to a cut-off rule."""

    def one(row: Curve, domain: Domain) -> float | None:
        if len(domain.actions) != 2 or domain.blind or domain.replies:
            return None
        row = Curve(row.edges, row.terms[:, :, :2])
        cut = float(matching_cuts(row, alone := Layout((domain,)))[0, 0])
        rule = threshold(alone, np.array([[cut]]))
        rarer = min(cut - domain.start, domain.high - cut)
        # A tiny probability is noise, but a narrow interval of a pure action is intended.
        dust = 1e-15 * abs(cut) if is_pure(row) else 1e-6 * domain.span
        close = area_between(row, rule, domain) <= _NEARLY_A_THRESHOLD * rarer + dust
        return cut if close else None

    if layout.has_state and type(strategy) is not Curve:  # it looks at the state
        return (None,) * len(layout.domains)
    return tuple(by_row(one, strategy, layout))
