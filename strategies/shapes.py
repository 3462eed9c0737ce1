"""Build, blend and measure strategies on the host."""

from collections.abc import Sequence

import numpy as np

from . import amounts
from .arrays import Array, namespace, ratio
from .curve import Curve, by_row, common_edges, join
from .domain import Domain, Layout

_NEARLY_A_THRESHOLD = 0.1


def two_way(first: Array) -> Array:
    """(..., 2): both actions' probabilities from the first one's."""
    return namespace(first).stack([first, 1 - first], axis=-1)


def threshold(layout: Layout, cuts: Array) -> Curve:
    """The first action at or below `cuts` (D, 1), and the second above."""
    xp = namespace(cuts)
    heights = np.zeros((len(layout.domains), 2, layout.legal.shape[-1]))
    heights[:, 0, 0] = heights[:, 1, 1] = 1
    return Curve.steps(xp.concatenate([layout.start, cuts, layout.end], axis=1), heights)


def constant(layout: Layout, weights: Array = 1.0) -> Curve:
    """The strategy that ignores its card, and takes legal actions in proportion to `weights`.

    At a continuous action it takes any amount at random.
    """
    heights = layout.legal * weights
    edges = np.concatenate([layout.start, layout.end], axis=1)
    found = Curve.steps(edges, heights / heights.sum(axis=-1, keepdims=True))
    if not layout.has_amounts:
        return found
    each = enumerate(layout.domains)
    return join([amounts.at_random(x) if x.amounts else found.row(d) for d, x in each])


def is_pure(strategy: Curve) -> bool:
    """Whether each of its pieces is sure of one action."""
    return bool(strategy.terms.shape[-1] == 1 and np.isin(strategy.heights, (0, 1)).all())


def mix(
    strategies: Sequence[Curve], weights: Array, reaches: Sequence[Curve] | None = None
) -> Curve:
    """The strategy that plays like a draw from `strategies` with the given `weights`.

    With decisions in sequence, a member counts at a decision as far as its own play leads there,
    which `reaches` gives.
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
    """One decision's curve without padding, and constant over each whole card."""
    if domain.amounts:
        return strategy
    strategy = Curve(strategy.edges, strategy.terms[:, :, : len(domain.actions)])
    if not domain.whole:
        return strategy
    cells = domain.cells()[None]
    return Curve.steps(cells, strategy.means(cells))


def merged(strategy: Curve, within: float = 0.0) -> Curve:
    """One decision's step curve without empty pieces, and with equal neighbours made one."""
    wide = strategy.widths[0] > 0
    ends, heights = strategy.edges[0, 1:][wide], strategy.heights[0, wide]
    changes = np.abs(np.diff(heights, axis=0)).max(axis=-1, initial=0) > within
    keep = np.append(changes, True)
    return Curve.steps(np.append(strategy.edges[0, 0], ends[keep])[None], heights[None, keep])


def nearest(known: Array) -> Array:
    """For each place, the last one up to it that is `known`, or else the first that is."""
    places = np.where(known, np.arange(known.shape[-1]), known.argmax(axis=-1, keepdims=True))
    return np.maximum.accumulate(places, axis=-1)


def filled(table: Array, known: Array) -> Array:
    """A table (D, C, A) in which each cell that is not `known` (D, C) copies the `nearest`."""
    return np.take_along_axis(table, nearest(known)[..., None], axis=1)


def area_between(
    ours: Curve, theirs: Curve, domain: Domain, visits: Curve | None = None, rare: float = 0.0
) -> float:
    """∫ ½ Σₐ |pₐ − p'ₐ| dx for one decision. For two thresholds it is their distance.

    Cards that `visits` shows to be met less often than `rare` are left out.
    """
    ours, theirs = as_played(ours, domain), as_played(theirs, domain)
    edges = common_edges([ours, theirs] + ([] if visits is None else [visits]))
    middles = (edges[:, 1:] + edges[:, :-1]) / 2
    gaps = np.abs(ours.at(middles) - theirs.at(middles)).sum(axis=-1) / 2
    met = True if visits is None else visits.at(middles)[..., 0] * domain.span >= rare
    return float((gaps * met * np.diff(edges)).sum())


def matching_cuts(strategy: Curve, layout: Layout) -> Array:
    """(D, 1): the thresholds that take the first action as often as `strategy` does.

    At a continuous action, it is the mean amount over the axis.
    """
    total = strategy.total()[:, :1]
    cuts = np.clip(layout.start + total, layout.start, layout.end)
    return np.where([[bool(x.amounts)] for x in layout.domains], total / layout.span, cuts)


def thresholds(strategy: Curve, layout: Layout) -> tuple[float | None, ...]:
    """Each decision's matching threshold, or None where it is not close to a threshold rule."""

    def one(row: Curve, domain: Domain) -> float | None:
        if len(domain.actions) != 2 or domain.blind or domain.replies:
            return None
        row = Curve(row.edges, row.terms[:, :, :2])
        cut = float(matching_cuts(row, alone := Layout((domain,)))[0, 0])
        rule = threshold(alone, np.array([[cut]]))
        rarer = min(cut - domain.start, domain.high - cut)
        # A faint chance is dust, but a narrow interval of a sure action is meant.
        dust = 1e-15 * abs(cut) if is_pure(row) else 1e-6 * domain.span
        close = area_between(row, rule, domain) <= _NEARLY_A_THRESHOLD * rarer + dust
        return cut if close else None

    return tuple(by_row(one, strategy, layout))
