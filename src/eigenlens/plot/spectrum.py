"""The scree plot."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.transforms import Affine2D

from eigenlens.model.model import Model
from eigenlens.model.retention import noise_line
from eigenlens.plot.canvas import (
    BLUE,
    INK,
    MEDIUM,
    MUTED,
    RED,
    Caption,
    axes,
    bars,
    fit_type,
    legend,
)
from eigenlens.plot.labels import Labels
from eigenlens.present.summary import kept

_LEFT_OUT = "#c3d3e3"
_FEW, _MOST = 15, 50  # bars


def scree(ax: Axes | None, model: Model) -> Axes:
    values = model.known_eigenvalues
    count = len(values) if len(values) <= _FEW else min(len(values), max(12, model.k + 5), _MOST)
    percent, places = 100 * values[:count] / model.total, np.arange(1, count + 1)
    mean, noise = 100 / model.varying, noise_line(model, count)
    noise = np.empty(0) if noise is None else 100 * noise / model.total
    top = 1.08 * max(percent[0], mean, *noise[:1])

    ax = axes(ax, 5, 3.2, below=0.8)
    ax.set(xlim=(0.4, count + 0.6), ylim=(0, top), ylabel="Percent of variance")
    if count <= _FEW:  # under the bars, where no line runs through them
        texts = [f"{j}\n{share:.1f}" for j, share in enumerate(percent, 1)]
        ticks = ax.xaxis.set_ticks(places, texts)
        fit_type(ax, [tick.label1 for tick in ticks], MEDIUM, across=2.8 * count)
        ax.set_xlabel("Component, and its percent")
    else:
        ax.set(xticks=[1, *places[4::5]], xlabel="Component")
    bars(ax.bar(places, percent, 0.74, color=np.where(places <= model.k, BLUE, _LEFT_OUT)))
    keys: dict[str, Any] = {"Kept": Patch(color=BLUE)}
    if count > model.k:
        keys["Not kept"] = Patch(color=_LEFT_OUT)
    keys[f"Mean eigenvalue ({mean:.3g}%)"] = ax.axhline(mean, color=INK, lw=0.9, dashes=(4, 2.5))
    if len(noise):
        (keys["Noise (95th percentile)"],) = ax.plot(places[: len(noise)], noise, color=RED, lw=1.3)
    keys["Running total (right)"] = _running_total(ax, np.cumsum(percent), model.k, top)
    key = legend(ax, list(keys.values()), list(keys), below=0.66 if count <= _FEW else 0.52)

    remarks = [
        f"{kept(model)}.",
        f"The first {count} of {model.max_rank:,} are shown." * (count < model.max_rank),
        "Bars are the components before rotation." * (model.rotation is not None),
    ]
    Caption(ax, remarks, key)
    return ax


def _running_total(ax: Axes, running: Any, k: int, top: float) -> Any:
    """On a scale of its own at the right, since on the bars' it would flatten them."""
    scale, places = top / 108, np.arange(1, len(running) + 1)
    shrunk = Affine2D().scale(1, scale) + ax.transData
    (line,) = ax.plot(places, running, "o-", color=MUTED, lw=1, ms=3.5, mfc="white", mew=0.8)
    line.set_transform(shrunk)
    right = ax.get_yaxis_transform()
    ax.spines["right"].set_visible(True)
    for percent in range(0, 101, 25):
        ax.text(1, percent * scale, f"‒ {percent}%", transform=right, va="center_baseline",
                size=MEDIUM, color=MUTED)  # fmt: skip
    points = np.column_stack([places, running * scale])
    if 1 < k <= len(running):
        ax.plot(*points[k - 1], "o", color=BLUE, markersize=6)
        labels, text = Labels(ax), f"{running[k - 1]:.1f}%"
        labels.avoid_lines(points[:-1], points[1:], 0.1)
        labels.add([text], points[[k - 1]], BLUE, [(-0.3, 1)], size=MEDIUM, weight="bold")
    return line
