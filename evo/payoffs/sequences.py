"""One seat's play on S deals: down its looks for reach, and back up them for value."""

import math
from collections.abc import Sequence

import numpy as np

from evo.games.protocol import Game, Scene, Seat
from strategies.arrays import Array, namespace, sum_rows, take_rows
from strategies.curve import Curve

_FEW_STEPS = 6


def chances(game: Game, seat: int, strategy: Curve, scene: Scene, *, binned: bool = False) -> Array:
    """(looks, A, S): the chance of each action at each look.

    `binned` plays a continuous card by the mean over its bin.
    """
    xp, layout = namespace(strategy, scene), game.seats[seat].layout
    cards, decisions = scene.cards[seat], decisions_at(game.seats[seat], scene.decisions[seat])
    whole = xp.asarray(layout.whole[:, 0])[decisions]
    if strategy.terms.shape[-1] == 1 and strategy.terms.shape[1] <= _FEW_STEPS and not binned:
        edges, heights = (xp.asarray(a, cards.dtype) for a in (strategy.edges, strategy.heights))

        def below(k: int) -> Array:
            """The share of each card that lies at or below edge k."""
            part = xp.clip(edges[decisions, k] - (cards - 1), 0, 1) if layout.whole.any() else 0
            return part if layout.whole.all() else xp.where(whole, part, cards <= edges[decisions, k])

        inner = [below(k).astype(cards.dtype) for k in range(1, heights.shape[1])]
        shares = [high - low for low, high in zip([0, *inner], [*inner, xp.ones_like(cards)], strict=True)]
        return sum(
            xp.moveaxis(heights[decisions, k], -1, 1) * share[:, None]
            for k, share in enumerate(shares)
        )
    by_cell = by_card = None
    if binned or layout.whole.any():
        table = xp.asarray(strategy.means(layout.cells()), cards.dtype)
        by_cell = table[decisions, cells_of(game.seats[seat], cards, decisions, layout.cells())]
    if not binned and not layout.whole.all():
        narrow = Curve(*(xp.asarray(a, cards.dtype) for a in (strategy.edges, strategy.terms)))
        by_card = narrow.at(cards, decisions)
    if by_cell is None or by_card is None:
        return xp.moveaxis(by_card if by_cell is None else by_cell, -1, 1)
    return xp.moveaxis(xp.where(whole[..., None], by_cell, by_card), -1, 1)


def decisions_at(seat: Seat, dealt: Array | None) -> Array:
    """(looks, 1 or S): the decision at each look."""
    return np.array(seat.decided)[:, None] if dealt is None else dealt


def cells_of(seat: Seat, cards: Array, decisions: Array, edges: Array) -> Array:
    """(looks, S): which of the equal cells between `edges` (D, C + 1) holds each card."""
    xp, layout = namespace(cards, decisions), seat.layout
    counts = (np.diff(edges) > 0).sum(axis=1)
    middles = layout.start[:, 0] + layout.whole[:, 0] / 2
    start, scale, last = (
        xp.asarray(values, cards.dtype)[decisions]
        for values in (middles, counts / layout.span[:, 0], counts - 1)
    )
    return xp.clip((cards - start) * scale, 0, last).astype("int32")


def look_reaches(seat: Seat, chances: Array) -> Array:
    """(looks, S): the chance that the seat's own play leads to each look."""
    xp, flat = namespace(chances), _by_sequence(chances)
    ones = xp.ones_like(chances[:, 0])
    return math.prod((take_rows(flat, steps) for steps in _lineage(seat)), start=ones)


def reaches(seat: Seat, chances: Array) -> Array:
    """(sequences, S): the chance that the seat plays each sequence."""
    return _by_sequence(look_reaches(seat, chances)[:, None] * chances)


def continuations(seat: Seat, stakes: Array, chances: Array) -> tuple[Array, Array]:
    """The seat's payoff (S,), and its counterfactual payoff (looks, A, S) from each action."""
    lineage = _lineage(seat)
    depths = (np.array(lineage) > 0).sum(axis=0) if lineage else np.zeros(len(seat.parents), int)
    for depth in reversed(range(len(lineage) + 1)):
        looks = np.flatnonzero(depths == depth).tolist()
        weighted = take_rows(chances * stakes[1:].reshape(chances.shape), looks)
        earned = sum(weighted[:, a] for a in range(2)) if seat.actions == 2 else weighted.sum(axis=1)
        stakes = stakes + sum_rows(len(stakes), [seat.parents[look] for look in looks], earned)
    return stakes[0], stakes[1:].reshape(chances.shape)


def _by_sequence(by_look: Array) -> Array:
    xp, count = namespace(by_look), by_look.shape[-1]
    return xp.concatenate([xp.ones((1, count), by_look.dtype), by_look.reshape(-1, count)])


def _lineage(seat: Seat) -> list[Sequence[int]]:
    """Each look's parent sequence, then grandparent, and so on, with 0 where there is none."""
    generations, sequences = [], seat.parents
    while any(sequences):
        generations.append(sequences)
        sequences = tuple(s and seat.parents[(s - 1) // seat.actions] for s in sequences)
    return generations  # type: ignore[return-value]
