"""The amounts at which a seat's payoff may jump: where a comparison in the rules flips, or where
what a later seat sees crosses a boundary of that seat's strategy.

A best reply often lies right beside one, and a window between two may be far narrower than any
grid of amounts. So they are found by bisection, on two deals from each cell of cards.
"""

from collections.abc import Sequence

import numpy as np

from evo.engines.continuous.candidate_replies import EVEN
from evo.engines.continuous.card_cells import CardCells
from evo.engines.continuous.rollout import Position, Rollout, Visit
from evo.strategies.arrays import Array
from evo.strategies.curve import Curve
from evo.strategies.domain import Domain
from evo.tracing.terms import in_order

_MOST, _MOST_VISITS = 256, 8
"""The most boundaries of a decision or breakpoints of a cell; the most visits per decision."""
_PARTS, _ROUNDS = 8, 14
"""Each round cuts a bracket into parts. They end 2e-15 of the range wide."""
_HAIR = 1e-11


def boundaries(row: Curve, domain: Domain, least: float = 1e-3) -> Array:
    """Returns the cards at which one decision's strategy jumps or turns sharply, sharpest first. It
    must leave a straight line there by the share `least` of its range."""
    inner = np.unique(row.edges[0, 1:-1])
    inner = inner[(domain.start < inner) & (inner < domain.high)]
    near, reach = np.nextafter(inner, np.inf), domain.span / EVEN / 2
    before, below, above, after = (
        row.at(cards[None])[0] for cards in (inner - reach, inner, near, inner + reach)
    )
    gaps = np.abs([below - (before + after) / 2, above - (before + after) / 2])
    sizes = gaps.max(axis=(0, 2), initial=0)
    return inner[np.argsort(-sizes)[: min(_MOST, (sizes > least * domain.room).sum())]]


def lines_beside(walk: Rollout, visits: Sequence[Visit], decision: int, cells: CardCells) -> Array:
    """Returns lines (C, n, 2) just below and above each breakpoint in each cell of a `decision`.

    A breakpoint that is found on both of a cell's deals gives the line through the two. A cell with
    fewer than others repeats its lines, and one with none has lines at the lowest amount.
    """
    found: list[list[Array]] = [[] for _ in cells.single]
    each = ((x, np.flatnonzero((x.decisions == decision) & (x.others > 0))) for x in visits)
    amounts = []
    for visit, deals in [(x, deals) for x, deals in each if len(deals)][:_MOST_VISITS]:
        amounts.append(visit.question.amount)
        deals = deals[np.argsort(visit.cards[deals])]
        ends = np.r_[0, np.searchsorted(visit.cards[deals], cells.edges[1:-1], "right"), len(deals)]
        (met,) = np.nonzero(np.diff(ends))
        pairs = visit.on(deals[np.column_stack([ends[met], ends[met + 1] - 1]).ravel()])
        points = _breakpoints(walk, pairs)
        for k, cell in enumerate(met):
            cards, edges = pairs.cards[2 * k : 2 * k + 2], cells.edges[cell : cell + 2]
            found[cell] += _through(points[2 * k], points[2 * k + 1], cards, edges)
    rows = [np.unique(np.reshape(own, (-1, 2)), axis=0)[:_MOST] for own in found]
    most = max(map(len, rows))
    if not most:
        return np.zeros((len(rows), 0, 2))
    low, high = amounts[0].low, amounts[0].high  # type: ignore[union-attr]
    lines = np.stack([np.resize(row if len(row) else low, (most, 2)) for row in rows])
    hair = _HAIR * (high - low) + 4 * np.spacing(max(-low, high))
    return np.hstack([lines - hair, lines + hair])


def _through(
    first: dict[int, float], second: dict[int, float], cards: Array, edges: Array
) -> list[Array]:
    """Returns lines across the cell between `edges`, through the breakpoints on two `cards`."""
    lines = []
    for cause in first | second:
        ends = np.array([x[cause] for x in (first, second) if cause in x])
        if len(ends) == 2 and cards[1] > cards[0]:
            lines.append(ends[0] + (edges - cards[0]) * np.diff(ends) / np.diff(cards))
        else:
            lines.append(ends[:1].repeat(2))
    return lines


def _breakpoints(walk: Rollout, visit: Visit) -> list[dict[int, float]]:
    """Returns each deal's breakpoints in the amount, keyed by a hash of what flips there."""
    amount, count = visit.question.amount, len(visit.cards)
    assert amount is not None
    regions = _Regions(walk, visit)
    deals, causes = np.arange(count), np.zeros(0, int)
    tried = np.tile(np.linspace(amount.low, amount.high, EVEN), (count, 1))
    for _ in range(1 + _ROUNDS):
        changes = np.diff(regions(deals, tried))
        rows, steps = (x[: _MOST * count] for x in np.nonzero(changes))
        deals, causes = deals[rows], changes[rows, steps]
        tried = np.linspace(tried[rows, steps], tried[rows, steps + 1], _PARTS + 1, axis=1)
        if not len(deals):
            break
    found: list[dict[int, float]] = [{} for _ in range(count)]
    for deal, cause, point in zip(deals, causes.tolist(), tried[:, 0], strict=True):
        while cause in found[deal]:  # the same comparison may flip the same way again
            cause += 1
        found[deal][cause] = point
    return found


class _Regions:
    """A hash of amounts that is the same for two if no breakpoint separates them on a deal."""

    def __init__(self, walk: Rollout, visit: Visit) -> None:
        self._walk, self._visit = walk, visit
        self._boundaries = [
            [np.sort(boundaries(own.row(d), x)) for d, x in enumerate(me.layout.domains)]
            for own, me in zip(walk.profile, walk.game.seats, strict=True)
        ]

    def __call__(self, deals: Array, tried: Array) -> Array:
        """Returns a hash (S, G) for each of G amounts `tried` on each of S `deals`.

        Two amounts on a deal share a hash if no comparison in the rules, and no boundary of a later
        decision, separates them.
        """
        walk, visit, amount = self._walk, self._visit, self._visit.question.amount
        assert amount is not None
        at = Position([x[deals].repeat(tried.shape[1]) for x in visit.at.deal])
        # Each comparison and boundary adds a random number of its own, once it has been passed.
        rng, codes = np.random.default_rng(0), np.zeros(tried.size, int)
        for game_node, there, _ in walk.game_nodes(
            at.choosing(amount, tried.ravel()), visit.game_node.children[0]
        ):
            for term in in_order(game_node.used):
                if term.op in ("lt", "le", "floor_divide") and term.places:
                    codes += rng.integers(2**40) * np.nan_to_num(there.values(term)[0]).astype(int)
            if game_node in walk.tree.indexes and game_node.question and game_node.question.seen:
                (cards,) = there.values(game_node.question.seen)
                for d in np.unique(walk.tree.indexes[game_node].decisions):
                    edges = self._boundaries[game_node.question.seat][d]
                    passed = rng.integers(2**40, size=len(edges) + 1)
                    codes += passed[np.searchsorted(edges, cards)]
        return codes.reshape(tried.shape)
