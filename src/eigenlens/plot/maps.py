"""The three maps: of rows, of variables, and of both."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.patches import Circle, FancyArrowPatch

from eigenlens.plot.canvas import INK, MEDIUM, MUTED, RED, Caption, color_bar, round_down, shown
from eigenlens.plot.cloud import Cloud, largest
from eigenlens.plot.coloring import FEW_LEVELS, Coloring, Groups
from eigenlens.plot.labels import Labels
from eigenlens.plot.order import positions_in_order
from eigenlens.plot.plane import Plane
from eigenlens.plot.points import (
    ALL_NAMED,
    draw_ellipses,
    draw_rows,
    ellipses_of,
    name_rows,
    outermost,
)
from eigenlens.sources.storage import Floats

ARROWS = 12
_CIRCLE_ARROWS = 40
_QUALITY = LinearSegmentedColormap.from_list("quality", ["#b9d0e6", "#4a86bd", "#0b2a52"])


def scores(ax: Axes | None, plane: Plane, cloud: Cloud, colors: Coloring, ellipses: Any) -> Axes:
    points = _points(plane, cloud.scores[:, plane.pair], cloud, colors)
    outlines = ellipses_of(cloud, points, None if plane.flat else colors, ellipses)
    ax = plane.frame(ax, np.vstack([points, *outlines.values()]))
    labels = Labels(ax)
    remarks = [
        *plane.remarks(),
        _rows(ax, labels, plane, cloud, points, colors, 10),
        draw_ellipses(ax, outlines, ellipses),
    ]
    Caption(ax, remarks)
    return ax


def biplot(ax: Axes | None, plane: Plane, cloud: Cloud, colors: Coloring, ellipses: Any) -> Axes:
    model, rotated = plane.model, plane.model.rotation is not None
    values = cloud.scores[:, plane.pair] / (np.sqrt(model.variances[plane.pair]) if rotated else 1)
    points = _points(plane, values, cloud, colors)
    outlines = ellipses_of(cloud, points, None if plane.flat else colors, ellipses)
    loadings = model.loadings[:, plane.pair]
    chosen, which = _strongest(loadings, ARROWS)
    # The longest arrow reaches about as far as the rows do, whatever a few stray ones do.
    reach = np.quantile(np.linalg.norm(values, axis=1), 0.995)
    reach = max(reach, np.abs(values).max() / 2) or 1.0
    scale = round_down(reach / np.linalg.norm(loadings, axis=1).max())
    tails, tips = _arrows(loadings[chosen] * scale, -6, -7)
    ax = plane.frame(ax, np.vstack([points, tips * (1.3, 1.06), *outlines.values()]), 0.06)
    labels = Labels(ax)
    names = [model.roles.variables[j] for j in chosen]
    _draw_arrows(ax, labels, names, tails, tips, [INK] * len(tips), INK)
    remarks = [
        *plane.remarks(),
        f"Arrows are loadings × {scale:g}{which}.",
        "Scores are standardised." * rotated,
        _rows(ax, labels, plane, cloud, points, colors, 5 * cloud.named),
        draw_ellipses(ax, outlines, ellipses),
    ]
    Caption(ax, remarks)
    return ax


def circle(ax: Axes | None, plane: Plane) -> Axes:
    model, described = plane.model, plane.fit._described
    own = model.correlations[:, plane.pair]
    phi = model.component_correlations[np.ix_(plane.pair, plane.pair)]
    quality = np.sum(own * np.linalg.solve(phi, own.T).T, axis=1)  # R² on the two components
    few = model.p <= (2 * ARROWS if plane.flat else _CIRCLE_ARROWS)
    chosen, which = _strongest(own, model.p if few else ARROWS)
    extra = np.empty((0, model.k)) if described is None else described.correlations
    extra = np.nan_to_num(extra[:, plane.pair])
    others = largest(np.linalg.norm(extra, axis=1), ARROWS)
    tails, tips = _arrows(np.vstack([own[chosen], extra[others]]), -0.5, -1)
    if plane.flat:
        ax = plane.frame(ax, np.array([[-1.3, -len(tips)], [1.3, 0]]), 0.02)
        ax.set(yticks=[], xlabel=f"Correlation with {ax.get_xlabel()}")
        ax.spines["left"].set_visible(False)
    else:
        ax = plane.frame(ax, np.vstack([tips, [[-1.22, -1.05], [1.22, 1.05]]]), 0.025)
        ax.add_artist(Circle((0, 0), 1, fill=False, color=MUTED, linewidth=0.7))
        ax.set_yticks(np.linspace(-1, 1, 5))
    ax.set_xticks(np.linspace(-1, 1, 5))
    shades = ScalarMappable(Normalize(0, 1), _QUALITY)
    labels, count = Labels(ax), len(chosen)
    names = [model.roles.variables[j] for j in chosen]
    _draw_arrows(ax, labels, names, tails[:count], tips[:count], _QUALITY(quality[chosen]), INK)
    names = [model.roles.numbers[j] for j in others]
    _draw_arrows(ax, labels, names, tails[count:], tips[count:], [RED] * len(names), RED, True)
    remarks = [*plane.remarks(), f"Arrows are correlations with the components{which}."]
    if not (few or plane.flat):
        if positions_in_order(model) is not None:
            ax.plot(*own.T, color=_QUALITY(0.3), linewidth=0.7, zorder=1.5)
        style = {"s": 7, "linewidths": 0, "zorder": 2, "rasterized": True}
        ax.scatter(*own.T, color=_QUALITY(quality), alpha=0.6, **style)  # type: ignore[arg-type]
        labels.avoid(own, 0.1)
        remarks.append("Dots are all the variables.")
    if len(others):
        some = f" ({len(others)} of {len(extra):,})" * (len(others) < len(extra))
        remarks.append(f"Dashed ones{some} are supplementary: they were not fitted.")
    color_bar(ax, shades, "Share of the variable shown (cos²)", [0, 0.5, 1])
    Caption(ax, remarks)
    return ax


def _points(plane: Plane, values: Floats, cloud: Cloud, colors: Coloring) -> Floats:
    """A single component is drawn against the percent of the rows, or of its group, below a row."""
    values = np.asarray(values, np.float64)
    if not plane.flat:
        return values
    x, below = values[:, 0], np.empty(len(values))
    codes = colors.codes if _apart(colors) and isinstance(colors, Groups) else np.zeros(len(x))
    for code in np.unique(codes):
        rows = np.flatnonzero(codes == code)
        below[rows[np.argsort(x[rows], kind="stable")]] = (np.arange(len(rows)) + 0.5) / len(rows)
    return np.column_stack([x, 100 * below])


def _apart(colors: Coloring) -> bool:
    return isinstance(colors, Groups) and len(colors.levels) <= FEW_LEVELS


def _rows(
    ax: Axes, labels: Labels, plane: Plane, cloud: Cloud, points: Floats, colors: Coloring, few: int
) -> str:
    """Draw the rows, and name them all or else the `few` outermost."""
    if plane.flat:
        whole = "its group" if _apart(colors) else "the rows"
        ax.set(ylabel=f"Percent of {whole} below a row", yticks=range(0, 101, 25))
    remark = draw_rows(ax, labels, cloud, points, colors)
    if isinstance(colors, Groups) and not _apart(colors):
        return remark  # the groups' own names take the room
    count = cloud.n if cloud.n <= ALL_NAMED and few else few
    rows = outermost(points[:, : len(plane.pair)], count)
    return f"{remark} {name_rows(labels, cloud, points, rows, colors)}".strip()


def _strongest(vectors: Floats, count: int) -> tuple[Any, str]:
    """The variables to draw, the longest first, and words that say which they are."""
    p, lengths = len(vectors), np.linalg.norm(vectors, axis=1)
    if p <= count:
        return largest(lengths, p), ""
    if p <= _CIRCLE_ARROWS or vectors.shape[1] == 1:
        return largest(lengths, count), f", for the {count} strongest of {p:,} variables"
    # Among very many, the longest are near copies of each other, and would hide every contrast.
    directions, chosen = vectors / np.maximum(lengths, np.finfo(float).tiny)[:, None], []
    open_ = lengths > lengths.max() / 4
    while open_.any() and len(chosen) < count:
        chosen.append(np.argmax(lengths * open_))
        open_ &= directions @ directions[chosen[-1]] < np.cos(np.pi / 10)
    return np.array(
        chosen
    ), f", for {len(chosen)} of {p:,} variables: the strongest in each direction"


def _arrows(vectors: Floats, first: float, step: float) -> tuple[Floats, Floats]:
    """Tails and tips. Along a single component, each arrow has a level of its own."""
    if vectors.shape[1] == 2:
        return np.zeros_like(vectors), vectors
    levels = first + step * np.argsort(np.argsort(-vectors[:, 0], kind="stable"))
    return np.column_stack([0 * levels, levels]), np.column_stack([vectors, levels])


def _draw_arrows(
    ax: Axes,
    labels: Labels,
    names: list[Any],
    tails: Floats,
    tips: Floats,
    colors: Any,
    ink: str,
    dashed: bool = False,
) -> None:
    style: dict[str, Any] = {"shrinkA": 0, "shrinkB": 0, "mutation_scale": 8, "zorder": 5}
    for tail, tip, color in zip(tails, tips, colors, strict=True):
        start = tuple(tip + (tail - tip) * (0.02 if dashed else 1))  # a dashed head would fray
        if dashed:
            ax.plot(*np.c_[tail, tip], color=color, linewidth=1, dashes=(4, 2), zorder=5)
        if np.any(tail != tip):
            arrow = FancyArrowPatch(start, tuple(tip), arrowstyle="-|>,head_width=.18", **style)
            arrow.set(color=color, linewidth=0.9, in_layout=False)
            ax.add_artist(arrow)
    labels.avoid_lines(tails, tips)
    labels.avoid(tips, 2)
    slant = "italic" if dashed else "normal"
    labels.add([shown(name) for name in names], tips, ink, tips - tails, size=MEDIUM, style=slant)
