"""The three maps: of rows, of variables, and of both."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, Normalize

from eigenlens.plot.arrows import MANY, Arrows, strongest
from eigenlens.plot.canvas import INK, MUTED, Caption, color_bar, on_two_lines, round_down, shown
from eigenlens.plot.coloring import Coloring
from eigenlens.plot.labels import Labels, RimLabels
from eigenlens.plot.order import positions_in_order
from eigenlens.plot.plane import WIDTH, Plane
from eigenlens.plot.points import Points
from eigenlens.plot.row_sample import RowSample, largest

ARROWS = 12
_QUALITY = LinearSegmentedColormap.from_list("quality", ["#b9d0e6", "#4a86bd", "#0b2a52"])
_RADIUS = 1.95  # of the circle, in inches
_ROOM = 220  # the letters that fit among the arrows in it
_TALL_LABELS = 14  # the labels of two lines that fit down one side of it


def scores(
    ax: Axes | None, plane: Plane, cloud: RowSample, colors: Coloring, ellipses: Any
) -> Axes:
    points = Points.of(cloud, cloud.scores[:, plane.pair], colors, ellipses)
    ax = plane.frame(ax, points.extent)
    Caption(ax, [*plane.remarks(), *points.draw(Labels(ax), named=10)])
    return ax


def biplot(
    ax: Axes | None, plane: Plane, cloud: RowSample, colors: Coloring, ellipses: Any
) -> Axes:
    model, rotated = plane.model, plane.model.rotation is not None
    values = cloud.scores[:, plane.pair] / (np.sqrt(model.variances[plane.pair]) if rotated else 1)
    points = Points.of(cloud, values, colors, ellipses)
    loadings = model.loadings[:, plane.pair]
    chosen, which = strongest(loadings, ARROWS)
    # The longest arrow reaches about as far as the rows do, whatever a few stray ones do.
    lengths, longest = np.linalg.norm(values, axis=1), np.linalg.norm(loadings, axis=1).max()
    reach = max(np.quantile(lengths, 0.995), 0.6 * lengths.max()) or longest
    scale = round_down(reach / longest)
    arrows = Arrows.of([model.labels[j] for j in chosen], loadings[chosen] * scale, -8, 7)
    extent = np.vstack([points.extent, arrows.tips, [0, 0]])
    ends = arrows.reach(1.3 * np.ptp(extent[:, 0]) / WIDTH, most=1.3)
    ax = plane.frame(ax, np.vstack([extent, ends]))
    labels = Labels(ax)
    arrows.draw(labels)
    if traced := not plane.flat and positions_in_order(model) is not None:
        ax.plot(*(loadings * scale).T, color=INK, linewidth=0.5, alpha=0.6, zorder=4)
    remarks = [
        *plane.remarks(),
        f"Arrows are loadings × {scale:g}{which}.",
        "The curve joins the tips of all." * traced,
        "Scores are standardised." * rotated,
        *points.draw(labels, named=5 * cloud.named),
    ]
    Caption(ax, remarks)
    return ax


def circle(ax: Axes | None, plane: Plane) -> Axes:
    model, described = plane.model, plane.fit.supplementary_tables
    own = model.correlations[:, plane.pair]
    phi = model.component_correlations[np.ix_(plane.pair, plane.pair)]
    quality = np.sum(own * np.linalg.solve(phi, own.T).T, axis=1)  # R² on the two components
    few = model.p <= (2 * ARROWS if plane.flat else MANY)
    chosen, which = strongest(own, model.p if few else ARROWS)
    extra = np.empty((0, model.k)) if described is None else described.correlations
    extra = np.nan_to_num(extra[:, plane.pair])
    others = largest(np.linalg.norm(extra, axis=1), ARROWS)
    names = [model.labels[j] for j in chosen], [model.schema.numbers[j] for j in others]
    letters = [len(shown(name)) + 2 for each in names for name in each]
    crowded = sum(letters) > _ROOM and not plane.flat
    label = on_two_lines if crowded and len(letters) <= _TALL_LABELS else shown
    fitted = Arrows.of(names[0], own[chosen], -0.7, 1, label)
    beside = Arrows.of(names[1], extra[others], -1 - len(chosen), 1, label)

    labels = _unit_frame(ax, plane, crowded, fitted, beside)
    ax = labels.ax
    fitted.draw(labels, _QUALITY(quality[chosen]))
    beside.draw(labels, dashed=True)
    remarks = [*plane.remarks(), f"Arrows are correlations{which}."]
    if not (few or plane.flat):
        if positions_in_order(model) is not None:
            ax.plot(*own.T, color=_QUALITY(0.2), linewidth=0.6, zorder=1.5)
        size = np.interp(model.p, [100, 3000], [8, 3])
        ax.scatter(own[:, 0], own[:, 1], size, _QUALITY(0.6 * quality), lw=0, rasterized=True)
        labels.avoid(own, 0.1)
        remarks.append("Dots are all the variables.")
    if len(others):
        some = f", the {len(others)} strongest of {len(extra):,}" * (len(others) < len(extra))
        remarks.append(f"Dashed ones are supplementary{some}.")
    shades = ScalarMappable(Normalize(0, 1), _QUALITY)
    color_bar(ax, shades, "Share of the variable shown (cos²)", [0, 0.5, 1])
    Caption(ax, remarks)
    return ax


def _unit_frame(ax: Axes | None, plane: Plane, crowded: bool, *groups: Arrows) -> Labels:
    """Axes for correlations, with room for the arrows' names, and the labels that suit those."""
    ends = np.vstack([arrows.reach(1 / _RADIUS) for arrows in groups])
    ticks = np.linspace(-1, 1, 5)
    if plane.flat:
        ax = plane.frame(ax, np.vstack([ends, [(-1, 0), (1, ends[:, 1].min() - 0.5)]]), 0.03)
        ax.set(xticks=ticks, yticks=[], xlabel=f"Correlation with {ax.get_xlabel()}")
        ax.spines["left"].set_visible(False)
        return Labels(ax)
    if crowded:
        widths = np.concatenate([arrows.widths for arrows in groups])
        sides = np.where(ends[:, 0] < 0, -1, 1)
        ends = np.column_stack([sides * (1.15 + widths / _RADIUS), 1.1 * sides])
    extent = np.vstack(
        [ends, [(-1.06, -1.06), (1.06, 1.06)], np.outer((-1, 1), (0, ends[:, 1].max()))]
    )
    ax = plane.frame(ax, extent, 0.025, _RADIUS * 1.05 * np.ptp(extent[:, 0]))
    ax.set(xticks=ticks, yticks=ticks)
    angles = np.linspace(0, 2 * np.pi, 240)
    rim = np.column_stack([np.cos(angles), np.sin(angles)])
    ax.plot(*rim.T, color=MUTED, linewidth=0.7, zorder=1)
    labels = (RimLabels if crowded else Labels)(ax)
    labels.avoid(rim, 0.02)
    return labels
