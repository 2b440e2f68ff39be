"""Rows on a map: as marks while they can be told apart, and as a density beyond that."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm, Normalize, to_rgb, to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from eigenlens.errors import InputError
from eigenlens.names import quoted
from eigenlens.plot.canvas import FAINT, INK, MEDIUM, MUTED, SMALL, color_bar, legend, shown
from eigenlens.plot.cloud import Cloud, largest
from eigenlens.plot.coloring import FEW_LEVELS, Coloring, Groups, Numbers, look
from eigenlens.plot.labels import Labels
from eigenlens.sources.storage import Floats

ALL_NAMED = 40
MOST_MARKS = 2000
_MOST_GROUP_MARKS = 4000
PLAIN = "#4a7fb0"
_DENSITY = LinearSegmentedColormap.from_list("density", ["#e4edf6", "#a9c6e2", "#4a86bd"])
_ELLIPSES = {
    "rows": "Each ellipse would hold 95% of its group's rows, were they normal.",
    "mean": "Each ellipse bounds its group's mean, with 95% confidence.",
}


def draw_rows(ax: Axes, labels: Labels, cloud: Cloud, points: Floats, colors: Coloring) -> str:
    """Draw the points (m, 2), and return what a reader must be told of how."""
    if isinstance(colors, Groups):
        return _by_group(ax, labels, cloud, points, colors)
    dense = cloud.n > MOST_MARKS
    if not dense:
        labels.avoid(points, min(1, 100 / cloud.n))
    if colors is None:
        if dense:
            return _density(ax, cloud, points)
        ax.scatter(*points.T, color=PLAIN, **mark_style(len(points)))
        return ""
    known = ~np.isnan(colors.values)
    low, high = np.quantile(colors.values[known], [0.01, 0.99] if dense else [0, 1])
    scale: dict[str, Any] = {"cmap": "viridis", "norm": Normalize(low, high)}
    if dense:
        drawn = _hexagons(ax, points[known], C=colors.values[known], **scale)
        color_bar(ax, drawn, f"Mean of {shown(colors.name)}" if colors.name else "Mean")
        return f"Each cell has the mean of its rows{_among(cloud, len(points))}."
    ax.scatter(*points[~known].T, color=FAINT, **mark_style(len(points)))
    drawn = ax.scatter(*points[known].T, c=colors.values[known], **scale, **mark_style(len(points)))
    color_bar(ax, drawn, shown(colors.name))
    return "" if known.all() else "Grey rows have no value."


def _among(cloud: Cloud, count: int) -> str:
    return f", in a sample of {count:,} of the {cloud.n:,} rows" * (count < cloud.n)


def mark_style(count: int) -> dict[str, Any]:
    """Marks shrink and fade as they grow many."""
    return {
        "s": np.interp(np.log10(count), [1.5, 2.3, 3.5], [34, 22, 7]),
        "alpha": np.interp(np.log10(count), [1.5, 2.3, 3.5], [1, 0.85, 0.55]),
        "edgecolors": "white",
        "linewidths": 0.4 * (count <= 600),
        "rasterized": count > 1000,
        "zorder": 3,
    }


def _hexagons(ax: Axes, points: Floats, **style: Any) -> Any:
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    across = int(np.interp(np.log10(len(points)), [3.3, 5], [38, 64]))
    shape = (top - bottom) / (right - left) if ax.get_aspect() == 1 else 0.75
    return ax.hexbin(
        *points.T,
        gridsize=(across, round(across * shape / np.sqrt(3))),
        extent=(left, right, bottom, top),
        mincnt=1,
        linewidths=0.15,
        zorder=0.5,
        rasterized=True,
        **style,
    )


def _density(ax: Axes, cloud: Cloud, points: Floats) -> str:
    sample = np.zeros(len(points), bool)
    sample[cloud.sample(cloud.n)] = True
    cells = _hexagons(ax, points[sample], cmap=_DENSITY)
    most = max(cells.get_array().max(), 2)
    cells.set_norm(LogNorm(1, most))
    bar = color_bar(ax, cells, "Rows in a cell", LogLocator(subs=(1, 3) if most < 300 else (1,)))
    bar.ax.yaxis.set(minor_locator=NullLocator(), major_formatter=StrMethodFormatter("{x:,.0f}"))
    if sample.all():
        return f"Shading shows the density of all {cloud.n:,} rows."
    rest = points[~sample]
    ax.scatter(*rest[outermost(rest, 100)].T, s=4, color=PLAIN, linewidths=0, zorder=3)
    return f"Shading shows density{_among(cloud, sample.sum())}; dots are the outermost of all."


def _by_group(ax: Axes, labels: Labels, cloud: Cloud, points: Floats, groups: Groups) -> str:
    rows = cloud.sample(_MOST_GROUP_MARKS)
    remark = ""
    if len(rows) < cloud.n:
        remark = f"Marks are a sample of {len(rows):,} of the {cloud.n:,} rows, and the outermost."
        rows = np.union1d(rows, outermost(points, 20))
    counts = np.bincount(groups.codes, minlength=len(groups.levels))
    many = len(counts) > FEW_LEVELS
    mark, drawn, codes = mark_style(len(rows)), points[rows], groups.codes[rows]
    mark["alpha"] *= 0.5 if many and cloud.n > ALL_NAMED else 1
    labels.avoid(drawn, min(1, 100 / len(rows)))
    order = np.argsort(-counts, kind="stable")  # small groups go on top
    for level in order:
        color, marker = look(level)
        ax.scatter(*drawn[codes == level].T, color=color, marker=marker, **mark)
    names = [shown(level) for level in groups.levels]
    if not many:
        keys = [
            Line2D([], [], color=color, marker=marker, linestyle="", markersize=5.5, mew=0)
            for color, marker in map(look, range(len(names)))
        ]
        legend(ax, keys, names, shown(groups.name))
        return remark
    centres = np.column_stack([np.bincount(groups.codes, x) / counts for x in points.T])
    for level in order:
        color, marker = look(level)
        ax.plot(*centres[level], marker, color=color, mec=INK, mew=0.6, markersize=6.5, zorder=4)
    labels.avoid(centres, 3)
    labels.add([names[i] for i in order], centres[order], INK, size=MEDIUM)
    return f"Outlined marks are the means of {len(names)} groups. {remark}".strip()


def outermost(points: Floats, count: int) -> Any:
    """The rows that lie furthest from the origin, in deviations."""
    squares = points**2
    return largest(squares @ (1 / np.maximum(squares.mean(axis=0), np.finfo(float).tiny)), count)


def name_rows(labels: Labels, cloud: Cloud, points: Floats, rows: Any, colors: Coloring) -> str:
    """Label these rows, and return what a reader must be told of the others."""
    inks: Any = MUTED
    if isinstance(colors, Groups):
        inks = [np.multiply(to_rgb(look(level)[0]), 0.75) for level in colors.codes[rows]]
    elif cloud.n > MOST_MARKS:
        ink = INK if isinstance(colors, Numbers) else PLAIN
        labels.ax.scatter(*points[rows].T, s=10, color=ink, linewidths=0, zorder=3)
    labels.avoid(points[rows])
    labels.add([shown(name, 24) for name in cloud.names(rows)], points[rows], inks, size=SMALL)
    if len(rows) in (0, cloud.n):
        return ""
    return f"The {len(rows)} outermost of {cloud.n:,} rows are {'named' if cloud.named else 'numbered'}."


def ellipses_of(cloud: Cloud, points: Floats, colors: Coloring, kind: Any) -> dict[int, Floats]:
    """The outline of each group that has enough rows."""
    if kind and kind not in _ELLIPSES:
        raise InputError(f"ellipses cannot be {quoted(kind)}. Choose 'rows', 'mean' or None.")
    if not kind or not isinstance(colors, Groups) or len(colors.levels) > FEW_LEVELS:
        return {}
    sample, angles = cloud.sample(cloud.n), np.linspace(0, 2 * np.pi, 90)
    points, codes, outlines = points[sample], colors.codes[sample], {}
    for level in range(len(colors.levels)):
        own = points[codes == level]
        if (n := len(own)) >= 5:
            # The quantiles of χ² and of Hotelling's T², which in two dimensions are elementary.
            square = -2 * np.log(0.05)
            if kind == "mean":
                square = (n - 1) * (0.05 ** (-2 / (n - 2)) - 1) / n
            variances, turn = np.linalg.eigh(np.cov(own.T))
            half = turn * np.sqrt(square * np.maximum(variances, 0))
            outlines[level] = own.mean(axis=0) + np.c_[np.cos(angles), np.sin(angles)] @ half.T
    return outlines


def draw_ellipses(ax: Axes, outlines: dict[int, Floats], kind: Any) -> str:
    for level, outline in outlines.items():
        color = look(level)[0]
        ax.add_artist(Polygon(outline, facecolor=to_rgba(color, 0.05), zorder=1))
        ax.plot(*outline.T, color=color, linewidth=0.9, zorder=3.5)
    return _ELLIPSES[kind] if outlines else ""
