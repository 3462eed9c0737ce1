"""Solve a game with uniform cards: CFR+ on bins finds the supports, and Newton the thresholds."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import product

import numpy as np

from evo.algebra.polytopes import TooManyCells
from evo.core.best_response import BestResponse, swapped
from evo.core.certificate import certify_exactly
from evo.core.game import Game, Inexact, Profile
from evo.engines.polytopes.cells import Cells
from evo.engines.polytopes.indifference import Shape
from evo.engines.sequence_form.tree import Tree
from evo.engines.state_graph import regret_matching
from evo.engines.state_graph.graph import Unfolding
from evo.listeners import if_slow
from evo.strategies import shapes
from evo.strategies.curve import Curve, common_edges, join
from evo.strategies.domain import Domain
from evo.strategies.intervals import purify
from evo.tracing.samples import spread_sample

_TABLES = ((32, 2**15, 64, 0.03), (64, 2**15, 256, 0.003), (256, 2**17, 300, 0.0))
"""Bins, deals × paths, steps and tremble of each coarse table that is tried."""
_CUTS = ((1, False), (1, True), (0, False), (3, False))
"""The (parts, flip) with which to purify a mixed interval. With 0 parts, a wide one stays mixed."""
_MOST_PASSES, _MOST_REPAIRS, _MOST_UNKNOWNS = 12, 4, 96
_MOST_WORK = 3e7
_STILL, _SOLVED = 1e-13, 1e-12


def solve(game: Game, cells: Cells) -> Profile | None:
    """Returns an equilibrium, one strategy per role, or None if none was found."""
    search = _Search(game, cells)
    with suppress(TooManyCells, Inexact):
        for start in _starts(game):
            if (found := search.from_start(start)) is not None:
                return search.simplified(found)
    return None


class _Search:
    def __init__(self, game: Game, cells: Cells) -> None:
        self.game, self.cells = game, cells
        self.allowance, self.report = _MOST_WORK, if_slow("solving")

    def from_start(self, strategies: Profile) -> Profile | None:
        for _ in range(_MOST_REPAIRS):
            if (settled := self._settled(strategies)) is None:
                return None
            if not (wrong := self._wrong(strategies := settled)):
                return strategies
            for seat, best in wrong.items():
                mended = _repaired(strategies[seat], best, self.game.seats[seat].layout.domains)
                strategies = swapped(strategies, seat, mended)
        return None

    def simplified(self, strategies: Profile) -> Profile:
        """Returns, from a continuum of equilibria, one with few thresholds, at simple fractions.

        If there is no such choice, the `strategies` are returned as they are.
        """
        with suppress(TooManyCells, Inexact):
            tidy = strategies
            while simpler := next(
                (x for x in _tidier(self.game, tidy) if not self._wrong(x)), None
            ):
                tidy = simpler
            if tidy is not strategies:
                again = self._settled(tidy)
                strategies = tidy if again is None or self._wrong(again) else again
            shape, equations = self._latest
            for within in (0.03, 0.001):
                if pins := shape.pins(equations, within):
                    simpler = shape.strategies(shape.solved([*equations, *pins]))
                    if not self._wrong(simpler):
                        return simpler
        return strategies

    def _settled(self, strategies: Profile) -> Profile | None:
        """Solves and rebuilds the indifference equations until nothing moves, or returns None."""
        for _ in range(_MOST_PASSES):
            shape = Shape(self.game, self.cells, strategies)
            if len(shape.point) > _MOST_UNKNOWNS:
                return None
            self.report(1 - self.allowance / _MOST_WORK, f"{len(shape.point)} unknowns")
            equations = shape.equations(passes := shape.passes(float, self.allowance))
            self.allowance = passes.space.allowance
            point = shape.solved(equations)
            strategies, self._latest = shape.strategies(point), (shape, equations)
            if all(abs(point[symbol] - x) <= _STILL for symbol, x in shape.point.items()):
                return strategies
        return None

    def _wrong(self, strategies: Profile) -> dict[int, BestResponse]:
        """Returns the best response of each role that can gain by deviating."""
        found = certify_exactly(self.game, self.game.seated(strategies)).seats[: len(strategies)]
        return {
            seat: best
            for seat, (best, size) in enumerate(zip(found, self.game.units.sizes, strict=False))
            if best.gain > _SOLVED * (size + abs(best.value))
        }


def _starts(game: Game) -> Iterator[Profile]:
    tree = game.play
    assert isinstance(tree, Tree)
    if len(game.seats) == 1:  # with nobody to play against, a best response has the shape
        yield (certify_exactly(game, (shapes.constant(game.seats[0].layout),)).seats[0].response,)
    for bins, numbers, steps, tremble in _TABLES:
        sample = spread_sample(tree.terms, bins, max(64 * bins, numbers // tree.size))
        graph = Unfolding(tree.root, sample, None).graph(tree, bins)
        tables = regret_matching.on_graph(game, graph, steps, tremble)
        for parts, flip in _CUTS:
            yield tuple(
                join(
                    [_sure(table.row(d), x, parts, flip) for d, x in enumerate(role.layout.domains)]
                )
                for role, table in zip(game.roles, tables, strict=True)
            )


def _sure(table: Curve, domain: Domain, parts: int, flip: bool) -> Curve:
    """Purifies a binned strategy into a few pieces, or on whole cards drops its rare actions."""
    if not domain.whole:
        pure = purify(table, domain, parts=parts or 1, flip=flip)
        return pure if parts else _with_mixes(pure, table, domain)
    heights = table.heights * (
        table.heights >= np.minimum(0.02, table.heights.max(-1, keepdims=True))
    )
    return Curve.steps(table.edges, heights / heights.sum(axis=-1, keepdims=True))


def _with_mixes(pure: Curve, table: Curve, domain: Domain) -> Curve:
    """Returns `pure`, but with the `table`'s mean mixture on each wide interval that it mixes."""
    mixed = np.diff(np.pad(table.heights[0].max(axis=-1) < 0.97, 1).astype(int))
    for first, last in np.flatnonzero(mixed).reshape(-1, 2):
        low, high = ends = table.edges[0, [first, last]]
        if high - low > domain.span / 16:
            edges = np.union1d(pure.edges[0], ends)[None]
            heights = pure.at((edges[:, 1:] + edges[:, :-1]) / 2)
            heights[(edges[:, :-1] >= low) & (edges[:, 1:] <= high)] = table.means(ends[None])[0]
            pure = shapes.merged(Curve.steps(edges, heights))
    return pure


def _tidier(game: Game, strategies: Profile) -> Iterator[Profile]:
    """Yields the profiles in which sorting some adjacent pieces by action leaves fewer pieces."""
    for seat, strategy in enumerate(strategies):
        rows = [strategy.row(d) for d in range(len(strategy.edges))]
        for d in np.flatnonzero(~game.seats[seat].layout.whole[:, 0]).tolist():
            pieces = shapes.merged(rows[d])
            count, actions = len(pieces.widths[0]), pieces.heights[0].argmax(axis=-1)
            long = [(i, count - j) for i in range(3) for j in range(3) if count - i - j > 3]
            for (first, last), sign in product(
                [*long, *((k, k + 2) for k in range(count - 1))], (1, -1)
            ):
                order = np.arange(count)
                order[first:last] = first + np.argsort(sign * actions[first:last], kind="stable")
                edges = pieces.edges.copy()
                edges[0, first + 1 : last] = (
                    edges[0, first] + pieces.widths[0, order][first : last - 1].cumsum()
                )
                row = shapes.merged(Curve.steps(edges, pieces.heights[:, order]))
                if row.edges.size < edges.size:
                    yield swapped(strategies, seat, join(swapped(rows, d, row)))


def _repaired(strategy: Curve, best: BestResponse, domains: tuple[Domain, ...]) -> Curve:
    """Returns `strategy` moved toward `best`, at each decision on the piece that gains most."""

    def row(d: int, domain: Domain) -> Curve:
        ours, theirs = (
            shapes.as_played(curve.row(d), domain) for curve in (strategy, best.response)
        )
        edges = common_edges([ours, theirs])
        now, better = ours.means(edges)[0].round(12), theirs.means(edges)[0].round(12)
        assert best.assessment is not None
        action_values = best.assessment.actions.row(d).areas(edges)[0, :, : len(domain.actions)]
        gains = ((better - now) * action_values).sum(axis=-1)
        k = int(gains.argmax())
        if gains[k] <= 1e-3 * best.gain / len(domains):
            return ours
        if domain.whole:  # an action that is mixed in already, and still gains, becomes pure
            now[k] = better[k] if now[k] @ better[k] else 0.8 * now[k] + 0.2 * better[k]
            return Curve.steps(edges, now[None])
        now[k] = better[k]
        return shapes.merged(Curve.steps(edges, now[None]))

    return join([row(d, domain) for d, domain in enumerate(domains)])
