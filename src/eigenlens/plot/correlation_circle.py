"""The map of variables: their correlations with two components, in the unit circle."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

from eigenlens.model.categories import fitted_column_names, squared_loadings
from eigenlens.plot.arrows import (
    USUAL_COUNT,
    Arrows,
    Chosen,
    choose,
    count_numbers,
    name_length,
    need_of,
    numbered_if_crowded,
    places_by_name,
)
from eigenlens.plot.canvas import (
    NAME_WIDTH,
    Caption,
    Key,
    color_bar,
    is_narrow,
    legend,
    on_two_lines,
    room,
)
from eigenlens.plot.indices import labels_for, largest
from eigenlens.plot.labels import Labels, RimLabels
from eigenlens.plot.options import Selection, count_asked
from eigenlens.plot.plane import Plane
from eigenlens.plot.style import Theme, verbatim
from eigenlens.present.variable_order import curve_positions

_ALL_DRAWN = 40  # variables
_RADIUS = 1.95  # inches
_LETTERS_INSIDE = 220  # that fit among the arrows
_TALL_LABELS = 14  # the labels of two lines that fit down one side
_BESIDE = 10.5  # ems for the axis and the colour bar


def circle(ax: Axes | None, plane: Plane, arrows: Selection = None) -> Axes:
    model, theme, narrow = plane.model, Theme.current(), is_narrow(ax)
    p = count_numbers(model) or model.p
    if not count_numbers(model) and not plane.flat:
        return _squared_loadings(ax, plane, arrows)
    own = model.correlations[:p, plane.pair]
    others = plane.supplementary_correlations[:, plane.pair]
    quality = np.sum(own * np.linalg.solve(plane.correlations, own.T).T, axis=1)  # R² on the two
    most = USUAL_COUNT if narrow else 2 * USUAL_COUNT if plane.flat else _ALL_DRAWN
    usual = 2 * USUAL_COUNT // 3 if narrow else USUAL_COUNT
    chosen = choose(model, own, others, arrows, p if p <= most else usual)
    names, other_names, on_rim = _names(plane, chosen, ax)
    fitted = Arrows.of(names, own[chosen.fitted], -0.7, 1)
    dashed = Arrows.of(other_names, others[chosen.supplementary], -1 - len(names), 1)
    (fitted, dashed), keys = numbered_if_crowded(ax, fitted, dashed)

    labels = _unit_frame(ax, plane, on_rim, keys, fitted, dashed)
    ax, shades = labels.ax, theme.shades(0.7, 0.65)
    fitted.draw(labels, need_of(arrows), shades(quality[chosen.fitted]).tolist())
    dashed.draw(labels, need_of(arrows), dashed=True)
    remarks = plane.remarks()
    if names:
        remarks.append(f"Arrows are correlations{chosen.which}.")
    if (p > most or not names) and len(names) < p and not plane.flat:
        if curve_positions(model) is not None:
            ax.plot(*own.T, "-", color=shades(0.2), linewidth=0.6, zorder=1.5)
        size = np.interp(p, [100, 3000], [8, 3])
        ax.scatter(own[:, 0], own[:, 1], size, shades(0.6 * quality), lw=0, rasterized=p > 500)
        labels.avoid(own, 0.1)
        remarks.append("Dots are all the variables.")
    if p < model.p:
        remarks.append("The categorical columns are on the biplot.")
    if other_names:
        some = f", {len(other_names)} of {len(others):,}" if len(other_names) < len(others) else ""
        remarks.append(f"Dashed arrows are supplementary{some}.")
    if keys:
        legend(ax, *keys)
    if narrow:
        remarks.append("The darker a variable, the more of it is shown.")
    else:
        scale = ScalarMappable(Normalize(0, 1), shades)
        color_bar(ax, scale, "Share of the variable shown (cos²)", [0, 0.5, 1])
    Caption(ax, remarks)
    return ax


def _squared_loadings(ax: Axes | None, plane: Plane, asked: Selection) -> Axes:
    """Categorical columns have no correlations. Each is a point at its η² with the components."""
    names = [str(name) for name in fitted_column_names(plane.model)]
    squares = squared_loadings(plane.model)[:, plane.pair]
    if isinstance(asked, list):
        variables = places_by_name(plane.model, asked)
        chosen = np.unique(plane.model.preparation.column_of[variables[variables < plane.model.p]])
    else:
        count = _ALL_DRAWN if asked is None else count_asked(asked, len(names))
        chosen = largest(squares.sum(axis=1), count)
    top = min(1.15 * squares.max(), 1)
    ax = plane.frame(ax, np.array([[top, top]]), 0.03)
    ax.scatter(squares[:, 0], squares[:, 1], 22, Theme.current().primary, zorder=3)
    labels, theme = Labels(ax), Theme.current()
    labels.avoid(squares, 3)
    texts = labels_for(names, chosen, NAME_WIDTH)
    labels.add(texts, squares[chosen], theme.ink, need=need_of(asked), size=theme.medium)
    meaning = "Each column stands at its η²: the share of a component that lies between its levels."
    Caption(ax, [*plane.remarks(), meaning])
    return ax


def _names(plane: Plane, chosen: Chosen, ax: Axes | None) -> tuple[list[str], list[str], bool]:
    """Of the fitted and the supplementary variables, and whether they stand round the rim."""

    def at_most(width: int) -> tuple[list[str], list[str]]:
        fitted = labels_for(plane.model.variables, chosen.fitted, width)
        return fitted, labels_for(plane.model.schema.supplementary, chosen.supplementary, width)

    fitted, others = at_most(name_length(ax))
    letters = sum(len(name) + 2 for name in fitted + others)
    if letters <= _LETTERS_INSIDE or plane.flat or is_narrow(ax):
        return fitted, others, False
    theme = Theme.current()  # the circle keeps at least half of the room
    width = int(np.clip((room(ax) - _BESIDE * theme.em) / 4 / theme.letter, 16, NAME_WIDTH))
    if len(fitted + others) > _TALL_LABELS:
        return *at_most(width), True
    fitted, others = ([on_two_lines(name, 18) for name in each] for each in at_most(2 * width - 8))
    return fitted, others, True


def _unit_frame(
    ax: Axes | None, plane: Plane, on_rim: bool, keys: list[Key], *groups: Arrows
) -> Labels:
    """Axes for correlations, with room for the arrows' names, and the labels that suit those."""
    theme, ticks = Theme.current(), np.linspace(-1, 1, 5)
    ends = np.vstack([arrows.label_ends(1 / _RADIUS) for arrows in groups])
    right = 1 if is_narrow(ax) else 6
    if plane.flat:
        corners = [(-1, 0), (1, ends[:, 1].min(initial=0) - 0.5)]
        ax = plane.frame(ax, np.vstack([ends, corners]), 0.03, right=right, keys=keys)
        title = f"Correlation with {ax.get_xlabel()}"
        ax.set_xlabel(title, **verbatim([title]))
        ax.set(xticks=ticks, yticks=[])
        ax.spines["left"].set_visible(False)
        return Labels(ax)
    radius = _RADIUS
    if on_rim:
        widths = np.concatenate([arrows.widths for arrows in groups])
        sides = np.where(ends[:, 0] < 0, -1, 1)
        for_names = sum(widths[sides == side].max(initial=0) for side in (-1, 1))
        radius = np.clip((room(ax) - _BESIDE * theme.em - for_names) / 2.5, 0.6, _RADIUS)
        lines = 2 if any("\n" in name for arrows in groups for name in arrows.names) else 1
        column = max(np.sum(sides < 0), np.sum(sides > 0)) * lines * 1.08 * theme.em
        height = np.clip(column / 2 / radius, 1.1, 2)
        ends = np.column_stack([sides * (1.15 + widths / radius), np.full(len(sides), height)])
    top = max(ends[:, 1].max(initial=0), 1.06)
    extent = np.vstack([ends, [(-1.06, -top), (1.06, top)]])
    ax = plane.frame(ax, extent, 0.025, radius * 1.05 * np.ptp(extent[:, 0]), right, keys)
    ticks = ticks[::2] if is_narrow(ax) else ticks
    ax.set(xticks=ticks, yticks=ticks)
    angles = np.linspace(0, 2 * np.pi, 240)
    rim = np.column_stack([np.cos(angles), np.sin(angles)])
    ax.plot(*rim.T, "-", color=theme.muted, linewidth=0.7, zorder=1)
    labels = (RimLabels if on_rim else Labels)(ax)
    labels.avoid(rim, 0.02)
    return labels
