"""The scree plot."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from eigenlens.plot.canvas import BLUE, INK, MUTED, RED, SMALL, Caption, axes, legend
from eigenlens.plot.labels import Labels
from eigenlens.result.choice import noise_line
from eigenlens.result.model import Model
from eigenlens.result.summary import kept

_LEFT_OUT = "#c3d3e3"
_MOST_BARS = 50


def scree(ax: Axes | None, model: Model) -> Axes:
    values = model.known_eigenvalues
    count = len(values) if len(values) <= 15 else min(len(values), max(12, model.k + 5), _MOST_BARS)
    percent, places = 100 * values[:count] / model.total, np.arange(1, count + 1)
    running, last = np.cumsum(percent), min(model.k, count) - 1
    ax = axes(ax, 5.2, 3.3)
    colors = [BLUE if j < model.k else _LEFT_OUT for j in range(count)]
    for bar in ax.bar(places, percent, 0.74, color=colors, linewidth=0):
        bar.set_in_layout(False)
    keys: dict[str, Any] = {"Kept": Patch(color=BLUE)}
    if count > model.k:
        keys["Not kept"] = Patch(color=_LEFT_OUT)
    (keys["Running total"],) = ax.plot(
        places, running, "o-", color=MUTED, lw=1, ms=3, clip_on=False
    )
    mean = 100 / model.varying
    keys[f"Mean eigenvalue ({mean:.3g}%)"] = ax.axhline(mean, color=INK, lw=0.9, dashes=(4, 2.5))
    if (noise := noise_line(model, count)) is not None:
        noise = 100 * noise / model.total
        (keys["Noise (95th percentile)"],) = ax.plot(places[: len(noise)], noise, color=RED, lw=1.3)
    top = 100 if running[-1] > 60 else max(running[-1], mean, 0 if noise is None else noise[0])
    ax.set(xlim=(0.4, count + 0.6), ylim=(0, 1.08 * top))
    ax.set(xlabel="Component", ylabel="Percent of variance")
    ax.set_xticks(places if count <= 15 else [1, *places[4::5]])
    ax.yaxis.set_major_formatter(PercentFormatter(decimals=None if top < 10 else 0))
    legend(ax, list(keys.values()), list(keys), columns=3)

    labels, bars = Labels(ax), np.column_stack([places, percent])
    totals = np.column_stack([places, running])
    labels.avoid_lines(totals[:-1], totals[1:], 0.1)
    labels.avoid_lines(bars * (1, 0), bars, 1)
    if last:
        ax.plot(*totals[last], "o", color=BLUE, markersize=6)
        total = [f"{running[last]:.1f}%"]
        labels.add(total, totals[[last]], BLUE, [(-0.5, 1)], size=SMALL + 1, weight="bold")
    named = bars[: min(model.k + 1, count, 8 if count <= 15 else 1)]
    labels.add([f"{y:.1f}" for y in named[:, 1]], named, INK, [(0, 1)] * len(named), size=SMALL)
    remarks = [
        f"{kept(model)}.",
        f"The first {count} of {model.most:,} are shown." * (count < model.most),
        "Bars are the components before rotation." * (model.rotation is not None),
    ]
    Caption(ax, remarks)
    return ax
