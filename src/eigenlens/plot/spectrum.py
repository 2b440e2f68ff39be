"""The scree plot."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import Affine2D

from eigenlens.data.storage import Floats
from eigenlens.model.model import Model
from eigenlens.model.retention import mean_eigenvalue, noise_line
from eigenlens.names import quoted
from eigenlens.plot.canvas import (
    Caption,
    Key,
    ShrinkToFit,
    axes,
    is_narrow,
    legend,
    plain_bars,
    restyle_axis,
)
from eigenlens.plot.labels import Labels
from eigenlens.plot.style import DASHES, Theme
from eigenlens.present.retention import kept_sentence

_FEW, _MOST = 15, 50  # bars


def scree(ax: Axes | None, model: Model) -> Axes:
    theme, values = Theme.current(), model.known_eigenvalues
    count = len(values) if len(values) <= _FEW else min(len(values), max(12, model.k + 5), _MOST)
    percent, places = 100 * values[:count] / model.total, np.arange(1, count + 1)
    mean, noise = 100 * mean_eigenvalue(model) / model.total, noise_line(model, count)
    noise = np.empty(0) if noise is None else 100 * noise / model.total
    top = 1.08 * max(percent[0], mean, *noise[:1])

    percents_fit = count <= (8 if is_narrow(ax) else _FEW)
    ax = axes(ax, 5, 2.2 if is_narrow(ax) else 3.2, right=3.5, below=6, keep_shape=False)
    ax.set(xlim=(0.4, count + 0.6), ylim=(0, top), ylabel="Percent of variance")
    if percents_fit:  # under the bars, where no line runs through them
        texts = [f"{j}\n{share:.1f}" for j, share in enumerate(percent, 1)]
        ticks = ax.xaxis.set_ticks(places, texts)
        ShrinkToFit(ax, [tick.label1 for tick in ticks], across=2.8 * count)
        ax.set_xlabel("Component, and its percent")
    else:
        ax.set(xticks=places if count <= 10 else [1, *places[4::5]], xlabel="Component")
    pale = theme.faded(theme.primary, 0.73)
    plain_bars(
        ax.bar(places, percent, 0.74, color=np.where(places <= model.k, theme.primary, pale))
    )
    keys: dict[str, Artist] = {"Kept": Patch(color=theme.primary)}
    if count > model.k:
        keys["Not kept"] = Patch(color=pale)
    name = "Mean" if is_narrow(ax) else "Mean eigenvalue"
    keys[f"{name} ({mean:.3g}%)"] = ax.axhline(mean, color=theme.ink, lw=0.9, dashes=DASHES)
    if len(noise):
        (line,) = ax.plot(places[: len(noise)], noise, "-", color=theme.secondary, lw=1.3)
        keys["Noise (95%)" if is_narrow(ax) else "Noise (95th percentile)"] = line
    keys |= _on_the_right(ax, model, percent, top / 108)
    legend(ax, Key(list(keys.values()), list(keys)), below=4.7 if percents_fit else 3.7)

    remarks = [f"{kept_sentence(model)}."]
    names = enumerate(model.axis_names[:count], 1)
    if named := [f"{j} is {quoted(name)}" for j, name in names if name != f"PC{j}"]:
        remarks.append(f"Component {', '.join(named)}.")
    if count < model.max_rank:
        remarks.append(f"The first {count} of {model.max_rank:,} are shown.")
    if model.rotation is not None:
        remarks.append("Bars are the components before rotation.")
    Caption(ax, remarks)
    return ax


def _on_the_right(ax: Axes, model: Model, percent: Floats, scale: float) -> dict[str, Artist]:
    """The running total and Q² have an axis of their own: on the bars' they would flatten them."""
    theme, places, k = Theme.current(), np.arange(1, len(percent) + 1), model.k
    conversions = partial(np.multiply, 1 / scale), partial(np.multiply, scale)
    right = ax.secondary_yaxis("right", functions=conversions)
    restyle_axis(right.yaxis, "right")
    right.set_ticks(np.arange(0, 101, 25))
    right.yaxis.set_major_formatter(PercentFormatter())
    right.tick_params(labelcolor=theme.muted)
    look: dict[str, Any] = {"lw": 1, "ms": 3.5, "mew": 0.8}
    look["transform"] = Affine2D().scale(1, scale) + ax.transData
    running = np.cumsum(percent)
    (line,) = ax.plot(places, running, "o-", color=theme.muted, mfc=theme.paper, **look)
    keys: dict[str, Artist] = {"Total (right)" if is_narrow(ax) else "Running total (right)": line}
    if model.cross_validation is not None:
        q2 = 100 * model.cross_validation.q2[1 : len(places) + 1]
        color = theme.colors[2 % len(theme.colors)]
        (line,) = ax.plot(places[: len(q2)], q2, "s-", color=color, mec=theme.paper, **look)
        keys["Q² (right)" if is_narrow(ax) else "Q², cross-validated (right)"] = line
    if 1 < k <= len(running):
        points, labels = np.column_stack([places, running * scale]), Labels(ax)
        ax.plot(*points[k - 1], "o", color=theme.primary, mec=theme.paper, markersize=7)
        labels.avoid_lines(points[:-1], points[1:], 0.1)
        labels.avoid_lines(np.c_[places, 0 * percent], np.c_[places, percent], 0.2)
        text = f"{running[k - 1]:.1f}%"
        labels.add(
            [text], points[k - 1], theme.primary, (-0.3, 1), size=theme.medium, weight="bold"
        )
    return keys
