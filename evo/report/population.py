"""Each role's population over the generations."""

from collections.abc import Iterator

import numpy as np
from matplotlib.patches import Patch

from evo.report import style
from evo.report.chart import Chart
from evo.report.saved import Saved
from evo.report.timeline import Timeline
from strategies.errors import shortened

_MOST_ROLES = 4
_BANDS = (("nearly all", 0.0, "#cfe5f3"), ("middle half", 0.25, "#86bbdc"))
"""Each band's label, the share of members that it leaves out on either side, and its colour."""


def charts(saved: Saved) -> Iterator[Chart]:
    for index in range(min(len(saved.populations), _MOST_ROLES)):
        yield _population(saved, index)


def _population(saved: Saved, index: int) -> Chart:
    role, trace = saved.roles[index], saved.populations[index]
    decision, timeline = role.decisions[0], Timeline(saved.run.stages, trace)
    action = decision.domain.actions[0]
    measure = f"probability of “{shortened(action, 14)}”" if decision.domain.blind else "threshold"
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
