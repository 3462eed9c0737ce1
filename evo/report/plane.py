"""The path of two seats that each mix on a single card, in the plane of their probabilities."""

from collections.abc import Iterator

import numpy as np

from evo.report import style
from evo.report.chart import Chart
from evo.report.saved import Role, Saved

_SURE = 0.02
"""The distance from 0 or 1 within which a probability counts as a pure action."""


def charts(saved: Saved) -> Iterator[Chart]:
    cards = [card for role in saved.roles if (card := _mixed_card(role)) is not None]
    if len(cards) == len(saved.roles) == 2:
        yield _plane(saved, cards)


def _mixed_card(role: Role) -> int | None:
    """Returns the one card on which a role's threshold strategy mixes, or None.

    Any known strategy is used in place of the learned one, which may not have converged.
    """
    if len(role.decisions) != 1:
        return None
    domain = (decision := role.decisions[0]).domain
    if not domain.whole or domain.blind or domain.replies or len(domain.actions) != 2:
        return None
    first = (decision.known or decision.learned).heights[0, :, 0]
    place = int(first.sum())
    mixes = place < len(first) and _SURE < first[place] < 1 - _SURE
    sure = (first[:place] >= 1 - _SURE).all() and (first[place + 1 :] <= _SURE).all()
    return int(domain.low) + place if mixes and sure else None


def _plane(saved: Saved, cards: list[int]) -> Chart:
    decisions, traces = [role.decisions[0] for role in saved.roles], saved.history.parameters
    below = np.array(cards) - 1
    path = np.clip(np.hstack([trace.values for trace in traces]) - below, 0, 1)
    across, up = (
        f"{d.label}: P({d.domain.actions[0]} on {card})"
        for d, card in zip(decisions, cards, strict=True)
    )
    figure, axes = style.panel(across, up, height=4.6)
    axes.set(xlim=(-0.05, 1.05), ylim=(-0.05, 1.05), aspect="equal")
    axes.grid(axis="x", color=style.FAINT)
    keys = []
    look: style.Look
    for index, stage in enumerate(saved.run.stages):
        look = {"color": style.colour(index), "marker": style.marker(index), "markersize": 3.5}
        axes.plot(*path[traces[0].stages == index + 1].T, linewidth=1.2, **look)
        keys.append(style.key(stage.method, **look))
    marks = [("start", path[0], "s", 10), ("end", path[-1], "o", 11)]
    if None not in (known := [decision.known_cut for decision in decisions]):
        marks.append((saved.known_label, np.array(known) - below, "+", 22))
    for label, point, shape, size in marks:
        look = {"color": style.INK, "marker": shape, "fillstyle": "none", "linestyle": ""}
        axes.plot(*point, markersize=size, **look)
        keys.append(style.key(label, markersize=10, **look))
    style.legend(figure, keys)
    return Chart(
        name="plane",
        title="The path in the plane",
        figure=figure,
        alt=f"The path of {across} against {up}, from ({path[0, 0]:.3g}, {path[0, 1]:.3g}) to "
        f"({path[-1, 0]:.3g}, {path[-1, 1]:.3g}).",
        caption="Each strategy is read as the threshold that takes the first action as often: "
        f"threshold {below[0] + path[-1, 0]:.3f} means card {cards[0]} with probability "
        f"{path[-1, 0]:.3f}. Thresholds beyond that card lie on the edge. "
        "Lines join the recorded steps, which thin out as a stage goes on.",
    )
