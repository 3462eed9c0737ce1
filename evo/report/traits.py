"""A trait's distribution over time."""

import numpy as np
from matplotlib.colors import PowerNorm

from evo.report import style
from evo.report.chart import Chart
from evo.strategies.arrays import Array

_BINS = 100


def over_time(
    trait: str, times: Array, quantiles: Array, ends: Array, unit: str, about: str, name: str
) -> Chart:
    """Returns the chart of a trait's evenly spaced `quantiles` (T, Q) at these `times`.

    The `ends` (2,) are what 0 and 1 stand for, in the game's own units.
    """
    low, high = min(0, quantiles.min()), max(1, quantiles.max())
    edges = np.linspace(low, high, _BINS + 1)
    shares = np.array([np.histogram(own, edges)[0] / len(own) for own in quantiles])
    figure, axes = style.panel(unit, trait)
    middles = ends[0] + (edges[1:] + edges[:-1]) / 2 * (ends[1] - ends[0])
    drawn = axes.pcolormesh(
        times, middles, shares.T, cmap="Blues", norm=PowerNorm(0.5), rasterized=True
    )
    axes.grid(visible=False)
    figure.colorbar(drawn, label="share").outline.set_visible(False)
    return Chart(
        name=name,
        title=f"{trait[0].upper()}{trait[1:]}, over time",
        figure=figure,
        alt=f"The distribution of {trait} over {times[-1]:,.0f} steps.",
        caption=f"The distribution {about}. Darker is more common.",
    )
