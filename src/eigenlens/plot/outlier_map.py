"""The map of outliers: T2 against Q."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, NullLocator, StrMethodFormatter

from eigenlens.data.storage import Floats
from eigenlens.model.model import Model
from eigenlens.names import counted, shortened
from eigenlens.plot.canvas import Caption, axes, is_narrow
from eigenlens.plot.indices import Indices, labels_for, largest
from eigenlens.plot.labels import Labels
from eigenlens.plot.points import DENSE, mark_style
from eigenlens.plot.row_sample import RowSample
from eigenlens.plot.style import DASHES, Theme
from eigenlens.present.outliers import flagged_sentence

_NAMED = 6
_SPOTS = 250  # along each axis, at which marks can be told apart
ONLY_A_SAMPLE = "Marks are a sample, with the worst of all."
ON_A_LOG_SCALE = "Large values are drawn on a log scale."


def flagged_remark(sample: RowSample) -> str:
    assert sample.limits is not None
    counts = flagged_sentence(sample.flagged, sample.n, sample.limits)
    return f"{counts}." if sample.fitted else f"{counts}. The limits are those for new rows."


def outliers(ax: Axes | None, model: Model, sample: RowSample) -> Axes:
    limits, checks, theme = sample.limits, sample.checks, Theme.current()
    assert limits is not None and checks is not None
    ax = axes(ax, 5.2, 2.6 if is_narrow(ax) else 3.7, keep_shape=False)
    t2 = f"Hotelling's T², within {counted(model.k, 'component')}"
    if limits.has_q:
        points = np.column_stack([checks.t2, checks.q])
        ax.set(xlabel=t2, ylabel="Q, the squared residual")
        across = fit_scale(ax, "x", checks.t2.max(), limits.t2)
        logarithmic = fit_scale(ax, "y", checks.q.max(), limits.q) or across
        (_, right), (_, top) = ax.get_xlim(), ax.get_ylim()
        lines = {"T²": [(limits.t2, 0), (limits.t2, top)], "Q": [(0, limits.q), (right, limits.q)]}
    else:
        points = np.column_stack([sample.positions, checks.t2])
        ax.set(xlabel="Row", ylabel=t2, xlim=(-0.5 - sample.length / 50, 1.02 * sample.length))
        ax.locator_params("x", integer=True)
        logarithmic = fit_scale(ax, "y", checks.t2.max(), limits.t2)
        lines = {"T²": [(0, limits.t2), (ax.get_xlim()[1], limits.t2)]}
    flagged, visible = sample.excess > 1, not_hidden(ax, points)
    mark: dict[str, Any] = mark_style(len(visible)) | {"clip_on": False, "in_layout": False}
    ax.scatter(*points[visible[~flagged[visible]]].T, color=theme.plain, **mark)
    ax.scatter(*points[visible[flagged[visible]]].T, color=theme.secondary, marker="D", **mark)

    labels = Labels(ax)
    labels.avoid(points[visible], min(1, 200 / len(visible)))
    for measure, ends in lines.items():
        _draw_limit(labels, f"{measure} limit ({100 * limits.level:g}%)", np.array(ends))
    rows = sample.worst(_NAMED // 2 if is_narrow(ax) else _NAMED)
    ink = theme.ink if len(rows) else theme.muted
    rows = rows if len(rows) else largest(sample.excess, 3)
    labels.avoid(points[rows], 3)
    labels.add(_with_causes(model, sample, rows), points[rows], ink, size=0.8 * theme.size)
    remarks = [flagged_remark(sample)]
    if checks.sole[rows].any():
        remarks.append("After a row comes the variable to blame, if one alone explains it.")
    if len(points) < sample.n:
        remarks.append(ONLY_A_SAMPLE)
    if logarithmic:
        remarks.append(ON_A_LOG_SCALE)
    if not limits.has_q:
        remarks.append("There is no Q, as the kept components hold all the variance.")
    Caption(ax, remarks)
    return ax


def _with_causes(model: Model, sample: RowSample, rows: Indices) -> list[str]:
    assert sample.checks is not None
    names, causes = shortened(sample.names(rows), 24), sample.checks.cause[rows]
    names = names if sample.named else [f"row {name}" for name in names]
    blamed = labels_for(model.variables, causes.astype(np.intp), 24)
    return [
        f"{name}: {variable}" if sole else name
        for name, variable, sole in zip(names, blamed, sample.checks.sole[rows], strict=True)
    ]


def _draw_limit(labels: Labels, name: str, ends: Floats) -> None:
    """A dashed line between two points, named near the second."""
    theme, along = Theme.current(), ends[1] - ends[0]
    labels.ax.plot(*ends.T, color=theme.ink, linewidth=0.8, dashes=DASHES, zorder=4)
    labels.avoid_lines(ends[:1], ends[1:], 2)
    place = ends[0] + 0.94 * along
    labels.add([name], place, theme.muted, along[::-1], size=theme.small, style="italic")


def fit_scale(ax: Axes, name: str, most: float, limit: float) -> bool:
    """Fit the axis "x" or "y" to a limit and to values up to `most`.

    Far values would crush the rest, and get an asinh scale: linear near zero and logarithmic
    beyond. Returns whether they did.
    """
    axis, set_scale, set_limits = (
        (ax.xaxis, ax.set_xscale, ax.set_xlim)
        if name == "x"
        else (ax.yaxis, ax.set_yscale, ax.set_ylim)
    )
    if most <= 8 * limit:
        set_limits(0, max((1.25 if name == "x" else 1.12) * most, 1.35 * limit))
        return False
    linear_width = 10.0 ** round(float(np.log10(limit / 2)))
    set_scale("asinh", linear_width=linear_width)
    set_limits(0, linear_width * np.sinh(1.08 * np.arcsinh(most / linear_width)))
    decades = int(np.log10(most / linear_width)) + 1
    ticks = linear_width * 10.0 ** np.arange(0, decades + 1, decades // 5 + 1)
    ticks = np.outer(ticks, (1, 3)).ravel() if decades < 3 else ticks
    axis.set(major_locator=FixedLocator([0, *ticks]), minor_locator=NullLocator())
    axis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    return True


def not_hidden(ax: Axes, points: Floats) -> Indices:
    """Of very many rows, one for each spot on the page: the others would lie under it."""
    if len(points) <= DENSE:
        return np.arange(len(points))
    spots = ((ax.transScale + ax.transLimits).transform(points) * _SPOTS).astype(np.intp)
    owners = np.full((_SPOTS + 1, _SPOTS + 1), -1)
    owners[*np.clip(spots, 0, _SPOTS).T] = np.arange(len(points))
    return owners[owners >= 0]
