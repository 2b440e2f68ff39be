"""The maps of rows: alone, and with the variables as a biplot."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from eigenlens.data.storage import Floats
from eigenlens.model.categories import level_scores
from eigenlens.plot.arrows import (
    USUAL_COUNT,
    Arrows,
    choose,
    count_numbers,
    name_length,
    need_of,
    numbered_if_crowded,
)
from eigenlens.plot.canvas import Caption, is_narrow, room
from eigenlens.plot.indices import labels_for
from eigenlens.plot.options import Selection
from eigenlens.plot.plane import WIDTH, Plane
from eigenlens.plot.row_map import MapRows, RowMap
from eigenlens.plot.style import Theme
from eigenlens.present.variable_order import curve_positions

_NAMED = 10  # of many rows
_NAMED_AMONG_ARROWS = 5


def scores(ax: Axes | None, plane: Plane, rows: MapRows) -> Axes:
    row_map = RowMap.of(plane, rows, _NAMED // 2 if is_narrow(ax) else _NAMED)
    if plane.is_on(ax):
        row_map = row_map.over_earlier()
    labels = row_map.frame(ax, plane, row_map.extent)
    Caption(labels.ax, [*plane.remarks(), *row_map.draw(labels)])
    return labels.ax


def biplot(ax: Axes | None, plane: Plane, rows: MapRows) -> Axes:
    model, rotated = plane.model, plane.model.rotation is not None
    row_map = RowMap.of(plane, rows, _NAMED_AMONG_ARROWS if rows.sample.named else 0, rotated)
    if plane.is_on(ax):
        row_map = row_map.over_earlier()
    # The longest arrow reaches about as far as the rows do, whatever a few stray ones do.
    lengths = np.linalg.norm(row_map.points.places[:, : len(plane.pair)], axis=1)
    reach = max(np.quantile(lengths, 0.995), 0.6 * lengths.max()) or 1.0
    variables = _variables(ax, plane, rows.options.arrows, reach)
    (fitted, dashed, levels), keys = numbered_if_crowded(ax, *variables.groups)

    extent = np.vstack([row_map.extent, fitted.tips, dashed.tips, levels.tips, [0, 0]])
    inches = min(WIDTH, room(ax))
    inch = 1.3 * np.ptp(extent[:, 0]) / inches
    ends = [each.label_ends(inch, most=inches / 4) for each in (fitted, dashed)]
    labels = row_map.frame(ax, plane, np.vstack([extent, *ends]), keys)
    need = need_of(rows.options.arrows)
    fitted.draw(labels, need)
    dashed.draw(labels, need, dashed=True)
    levels.draw_as_points(labels, need)
    remarks = [*plane.remarks(), *variables.remarks]
    if fitted.names and not plane.flat and curve_positions(model) is not None:
        tips = model.loadings[:, plane.pair] * variables.scale
        labels.ax.plot(*tips.T, "-", color=Theme.current().ink, lw=0.5, alpha=0.6, zorder=4)
        remarks.append("The curve joins the tips of all.")
    if rotated:
        remarks.append("Scores are standardised.")
    Caption(labels.ax, [*remarks, *row_map.draw(labels, keys)])
    return labels.ax


class _Variables(NamedTuple):
    groups: tuple[Arrows, Arrows, Arrows]  # the fitted numbers, supplementary ones, and levels
    scale: float  # of the loadings
    remarks: list[str]


def _variables(ax: Axes | None, plane: Plane, asked: Selection, reach: float) -> _Variables:
    """The variables of a biplot, scaled so that the longest arrow is at most `reach` long."""
    model, n_numbers, width = plane.model, count_numbers(plane.model), name_length(ax)
    loadings, others = model.loadings[:, plane.pair], _supplementary_loadings(plane)
    usual = 2 * USUAL_COUNT if model.preparation.categories else USUAL_COUNT
    if is_narrow(ax) and model.p > USUAL_COUNT:
        usual = 2 * usual // 3
    chosen = choose(model, loadings, others, asked, usual)
    numbers = chosen.fitted[chosen.fitted < n_numbers]
    levels = chosen.fitted[chosen.fitted >= n_numbers]
    scale = _round_down(reach / (np.linalg.norm(loadings[:n_numbers], axis=1).max(initial=0) or 1))
    other_scale = scale if model.options.scale is True else _round_down(reach)
    means = level_scores(model)[levels - n_numbers]
    means = means if model.rotation is None else means / np.sqrt(model.variances)

    def arrows(names: list[str], vectors: Floats, above: int) -> Arrows:
        return Arrows.of(names, vectors, -8 - 7 * above, 7)

    fitted = arrows(labels_for(model.variables, numbers, width), loadings[numbers] * scale, 0)
    dashed = arrows(
        labels_for(model.schema.supplementary, chosen.supplementary, width),
        others[chosen.supplementary] * other_scale,
        len(numbers),
    )
    above = len(numbers) + len(dashed.names)
    points = arrows(labels_for(model.variables, levels, width), means[:, plane.pair], above)
    remarks = []
    if fitted.names:
        remarks.append(f"Arrows are loadings × {scale:g}{'' if points.names else chosen.which}.")
    if points.names:
        remarks.append(f"Squares are the means of levels{chosen.which}.")
    if dashed.names:
        units = "" if model.options.scale is True else f", standardised and × {other_scale:g}"
        remarks.append(f"Dashed arrows are supplementary{units}.")
    return _Variables((fitted, dashed, points), scale, remarks)


def _supplementary_loadings(plane: Plane) -> Floats:
    """The loadings that the supplementary numbers have once standardised: R Φ⁻¹."""
    correlations, phi = plane.supplementary_correlations, plane.model.component_correlations
    return np.linalg.solve(phi, correlations.T).T[:, plane.pair]


def _round_down(value: float) -> float:
    """To a number that reads easily, such as 2.5 or 300."""
    power = 10 ** np.floor(np.log10(value))
    steps = np.array([1, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9])
    return float(power * steps[steps <= max(value / power, 1)][-1])
