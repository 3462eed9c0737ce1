"""Each role's population over the generations."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from matplotlib.patches import Patch

from evo.report import style
from evo.report.chart import Chart
from evo.report.saved import Saved
from evo.report.timeline import Timeline, band_note

_MOST_ROLES = 4
_BANDS = (("nearly all", 0.0, "#cfe5f3"), ("middle half", 0.25, "#86bbdc"))
"""Each band's label, the share of members that it leaves out on either side, and its colour."""


def charts(saved: Saved) -> Iterator[Chart]:
    for index in range(min(len(saved.roles), _MOST_ROLES)):
        # A machine has no threshold to place it by.
        if index < len(saved.populations) and not saved.history.cooperation:
            yield _population(saved, index)
        if saved.history.generations:
            yield _fitness(saved, index)
    if saved.history.generations:
        yield _diversity(saved)


def _fitness(saved: Saved, index: int) -> Chart:
    role, trace = saved.roles[index], saved.history.generations[index]
    timeline, game = Timeline(saved.run.stages, trace), saved.manifest.game
    figure, axes = timeline.panel("fitness", "generation")
    axes.ticklabel_format(axis="y", useOffset=False)
    keys = []
    for column, label in enumerate(("best", "mean")):
        timeline.draw(axes, trace, column)
        keys.append(style.key(label, color=style.colour(column), marker=style.marker(column)))
    style.legend(figure, keys)
    duel = len(game.seats) == 2 and game.constant_sum is not None
    worst = "worst payoff against the opposing population and its recent champions"
    meaning = worst if duel and saved.run.payoffs == "exact" else "payoff in its generation’s games"
    if not saved.populations:  # an evolution strategy has only a parent and its mutants
        meaning = "profile’s exploitability with a minus sign, plus a fading bonus for mixing"
    return Chart(
        name=f"fitness-{index + 1}",
        title=f"Fitness of {role.name}",
        figure=figure,
        alt=f"Best and mean fitness by generation. The mean goes from {trace.values[0, 1]:.3g} "
        f"to {trace.values[-1, 1]:.3g}.",
        caption=f"A member’s fitness is its {meaning}.{band_note(trace)}",
    )


def _diversity(saved: Saved) -> Chart:
    traces = saved.history.generations[:_MOST_ROLES]
    every = np.dstack([(t.values[None] if t.seeds is None else t.seeds)[..., 2] for t in traces])
    every = np.maximum(every, np.min(every[every > 0], initial=1))  # a log scale has no zero
    trace = replace(traces[0], values=every[0], seeds=every if len(every) > 1 else None)
    timeline = Timeline(saved.run.stages, trace)
    figure, axes = timeline.panel("diversity", "generation")
    axes.set_yscale("log")
    keys = []
    for column, role in enumerate(saved.roles[: len(traces)]):
        timeline.draw(axes, trace, column)
        keys.append(style.key(role.name, color=style.colour(column), marker=style.marker(column)))
    style.legend(figure, keys)
    return Chart(
        name="diversity",
        title="Diversity",
        figure=figure,
        alt=f"Diversity by generation, from {every[0, 0, 0]:.2g} to {every[0, -1, 0]:.2g}.",
        caption="How far the members’ parameters lie from their mean, as a root mean square."
        + band_note(trace),
    )


def _population(saved: Saved, index: int) -> Chart:
    role, trace = saved.roles[index], saved.populations[index]
    decision, timeline = role.decisions[0], Timeline(saved.run.stages, trace)
    action = decision.domain.actions[0]
    measure = decision.measure.replace("probability", f"probability of “{action}”")
    figure, axes = timeline.panel(measure, "generation")
    for places, members in timeline.stretches(trace):
        for _, tail, colour in _BANDS:
            low, high = np.quantile(members, [tail, 1 - tail], axis=1)
            axes.fill_between(places, low, high, color=colour)
        axes.plot(places, members.mean(axis=1), "o-", color=style.colour(0), markevery=[-1])
    keys: list[style.Key] = [(Patch(color=colour), label) for label, _, colour in _BANDS]
    keys.append(style.key("mean", color=style.colour(0)))
    if decision.known_cut is not None:
        axes.axhline(decision.known_cut, **style.ANALYTIC)
        keys.append(style.key(saved.known_label, **style.ANALYTIC))
    style.legend(figure, keys)
    first, last = trace.values[0], trace.values[-1]
    caption = f"The members’ {measure}, weighted by share and thinned to {len(last)} quantiles."
    if len(role.decisions) > 1:
        caption += " Only the first decision is shown."
    if index + 1 == _MOST_ROLES < len(saved.roles):
        caption += f" These are {_MOST_ROLES} of the {len(saved.roles)} populations."
    return Chart(
        name=f"population-{index + 1}",
        title=decision.label,
        figure=figure,
        alt=f"The population of {role.name} by generation. Its {measure} spans {first[0]:.3g} to "
        f"{first[-1]:.3g} at the start, and {last[0]:.3g} to {last[-1]:.3g} at the end.",
        caption=caption,
    )
