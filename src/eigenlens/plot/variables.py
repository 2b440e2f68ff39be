"""Figures with a place for each variable: loadings, contributions and residuals."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from eigenlens.data.storage import Floats
from eigenlens.errors import UnavailableError
from eigenlens.linalg.plan import MAX_MATRIX
from eigenlens.model.categories import fitted_column_names, squared_loadings
from eigenlens.model.model import Model
from eigenlens.names import counted, shortened
from eigenlens.plot import grids
from eigenlens.plot.canvas import (
    NAME_WIDTH,
    Caption,
    Key,
    axes,
    color_bar,
    is_narrow,
    legend,
    on_two_lines,
    plain_bars,
)
from eigenlens.plot.indices import Indices, labels_for, largest
from eigenlens.plot.style import DASHES, DIVERGING, Theme, verbatim
from eigenlens.present.document import number
from eigenlens.present.loadings import SALIENT, block_order, reading_order
from eigenlens.present.variable_order import curve_positions, has_natural_order, numbers_in_names

_MOST_ROWS, _MOST_COLUMNS, _MOST_LINES, _MOST_BARS = 40, 10, 4, 20
_NOTABLE = 0.05  # a residual correlation, by convention
_LINE_STYLES = ("-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.5, 1.2, 1.5)))


def loadings(ax: Axes | None, model: Model) -> Axes:
    if (positions := curve_positions(model)) is not None:
        return _lines(ax, model, positions)
    values, variables, title = model.loadings, model.variables, _loading_title(model)
    if model.preparation.categories:
        values, variables = squared_loadings(model), fitted_column_names(model)
        title = "Squared loading (r² or η²)"
    narrow = is_narrow(ax)
    values = values[:, : 5 if narrow else _MOST_COLUMNS]
    ranked = np.argsort(-np.abs(values), axis=0, kind="stable")[:_MOST_ROWS]
    chosen = np.array(list(dict.fromkeys(ranked.ravel()))[:_MOST_ROWS])
    in_blocks = not has_natural_order(model)
    chosen = chosen[block_order(values[chosen])] if in_blocks else np.sort(chosen)
    values = values[chosen]
    rows, columns = values.shape

    names = shortened(model.names[:columns], 20)
    heads = [on_two_lines(name, 9) for name in names]
    shares = model.variances[:columns] / model.total
    heads = [f"{head}\n{share:.1%}" for head, share in zip(heads, shares, strict=True)]
    ems = max(grids.longest_line(heads) * 0.52 + 0.6, 2.9 if narrow else 4.5)
    ax = grids.axes_with_rows(ax, variables, chosen, max(ems * columns, 8), 0.5 if narrow else 5.5)
    top = np.abs(values).max()
    top = 1 if model.options.scale is True and 0.5 < top < 1.001 else top
    mesh = grids.cells(ax, values, top)
    decimals = int(np.clip(2 - np.floor(np.log10(2 * top)), 0, 5))
    written = f"{{:z.{decimals}f}}" if 1e-3 < top < 1e5 else "{:z.0e}"
    grids.write_values(ax, values, top, written.format, SALIENT * top)
    grids.name_columns(ax, heads)
    if in_blocks:
        blocks = np.flatnonzero(np.diff(np.abs(values).round(12).argmax(axis=1))) + 0.5
        ax.hlines(blocks, -0.5, columns - 0.5, color=Theme.current().muted, linewidth=0.6)
    remarks = []
    if narrow:  # the cells have their values, so the names get the room of a colour bar
        ax.set_xlabel(title)
    else:
        bar = color_bar(ax, mesh, title, np.linspace(-1, 1, 5) if top == 1 else None)
        bar.ax.set_ylim(0 if model.preparation.categories else -top, top)
    if rows < len(variables):
        remarks.append(f"The {rows} strongest of {len(variables):,} variables.")
    Caption(ax, [*remarks, *_of_components(columns, model)])
    return ax


def _loading_title(model: Model) -> str:
    title = "Pattern loading" if model.oblique else "Loading"
    return title if model.unit_variances else f"Raw {title.lower()}"


def _of_components(count: int, model: Model) -> list[str]:
    remarks = [f"The first {count} of {model.k:,} components."] if count < model.k else []
    if model.rotation is not None:
        remarks.append(f"After {model.options.rotate} rotation.")
    return remarks


def _lines(ax: Axes | None, model: Model, positions: Floats) -> Axes:
    ax, colors = _along_a_curve(ax, model, positions), Theme.current().colors
    names, lines = shortened(model.names[:_MOST_LINES], NAME_WIDTH), []
    for j in range(len(names)):
        color, dashes = colors[j % len(colors)], _LINE_STYLES[j]
        lines += ax.plot(positions, model.loadings[:, j], color=color, linestyle=dashes, lw=1.4)
        names[j] += f" ({model.variances[j] / model.total:.1%})"
    legend(ax, Key(lines, names), below=3.7)
    ax.set_ylabel(_loading_title(model))
    Caption(ax, _of_components(len(names), model))
    return ax


def _along_a_curve(ax: Axes | None, model: Model, positions: Floats, square: bool = False) -> Axes:
    """Axes with the variables along the bottom, in their own order."""
    if square:
        ax = axes(ax, 4.4, 4.4, right=7)
    else:
        ax = axes(ax, 5.6, 2 if is_narrow(ax) else 3, left=5.5, keep_shape=False)
        ax.axhline(0, color=Theme.current().faint, linewidth=0.7)
    ax.set(xlim=(positions[0], positions[-1]), xlabel="Variables, in their own order")
    if numbers_in_names(model) is None:
        places = np.linspace(0, model.p - 1, 3 if is_narrow(ax) else 5).round().astype(np.intp)
        names = labels_for(model.variables, places, 12)
        ax.set_xticks(places, names, **verbatim(names))
    return ax


def contributions(ax: Axes | None, model: Model, j: int) -> Axes:
    signed, equal = 100 * model.axes[:, j] * np.abs(model.axes[:, j]), 100 / model.varying
    variables = model.variables
    title = f"Contribution to {shortened(model.axis_names, NAME_WIDTH)[j]} (%)"
    theme, remarks = Theme.current(), [f"Dashes mark an equal share, {equal:.3g}%."]
    axis: Axis
    rule: Callable[..., Line2D]
    if (positions := curve_positions(model)) is not None:
        ax = _along_a_curve(ax, model, positions)
        ax.fill_between(positions, np.maximum(signed, 0), color=theme.primary, linewidth=0)
        ax.fill_between(positions, np.minimum(signed, 0), color=theme.secondary, linewidth=0)
        axis, rule, shown = ax.yaxis, ax.axhline, signed
        if signed.min() < 0:
            remarks.append("Variables below the axis load negatively.")
    else:
        chosen = largest(np.abs(signed), _MOST_BARS)
        if model.p > _MOST_BARS:  # then not all are shown anyway, and an invisible bar says nothing
            chosen = chosen[np.abs(signed[chosen]) >= np.abs(signed).max() / 200]
        chosen = np.sort(chosen) if has_natural_order(model) else chosen
        ax = _bars(ax, variables, chosen, shown := signed[chosen], equal)
        axis, rule = ax.xaxis, ax.axvline
        if shown.min() < 0:
            remarks.append("Bars to the left load negatively.")
        if len(shown) < len(variables):
            held = np.abs(shown).sum()
            remarks.append(f"These {len(shown)} of {len(variables):,} variables give {held:.3g}%.")
    for side in (1, -1):
        if np.any(side * shown > 0):
            rule(side * equal, color=theme.ink, linewidth=0.8, dashes=DASHES)
    axis.set_label_text(title, **verbatim([title]))
    axis.set_major_formatter(FuncFormatter(_unsigned))
    if model.rotation is not None:
        remarks.append("Contributions are to the axes before rotation.")
    Caption(ax, remarks)
    return ax


def _bars(
    ax: Axes | None, names: Sequence[Hashable], chosen: Indices, values: Floats, equal: float
) -> Axes:
    theme = Theme.current()
    ax = grids.axes_with_rows(ax, names, chosen, 13 if is_narrow(ax) else 28, right=1)
    colors = [theme.primary if value > 0 else theme.secondary for value in values]
    for bar in plain_bars(ax.barh(range(len(values)), values, 0.72, color=colors)):
        bar.set_alpha(1 if abs(bar.get_width()) > 0.999 * equal else 0.45)
    ax.axvline(0, color=theme.muted, linewidth=0.7)
    ax.set_ylim(len(values) - 0.4, -0.6)
    ax.use_sticky_edges = False
    ax.xaxis.set_major_locator(MaxNLocator(5 if is_narrow(ax) else 6, steps=[1, 2, 5, 10]))
    ax.spines["left"].set_visible(False)
    return ax


def _unsigned(value: float, _: int) -> str:
    return f"{abs(value):g}"


def residuals(ax: Axes | None, model: Model) -> Axes:
    if model.p < 2 or model.discarded == 0:
        raise UnavailableError(
            "no-residuals",
            "There are no residuals to draw, as the kept components hold all the variance. "
            "Keep fewer components.",
        )
    if not model.has_matrix:
        raise UnavailableError(
            "no-matrix",
            "The residuals need the matrix of the variables. An estimator keeps none, and pca "
            "keeps it for up to {most:,} variables.",
            most=MAX_MATRIX,
        )
    # The levels of one column exclude each other whatever the components, so their pairs are blank.
    column = model.preparation.column_of if model.preparation.categories else np.arange(model.p)
    missed = model.residuals * (column != column[:, None])
    standard = model.unit_variances
    top = np.abs(missed).max() or 1.0
    rmsr = number(model.off_diagonal[0], model.total / model.p, 3)
    remarks = [f"What is left after {counted(model.k, 'component')}. RMSR {rmsr}."]
    if (positions := curve_positions(model)) is not None:
        ax = _along_a_curve(ax, model, positions, square=True)
        top = np.quantile(np.abs(missed), 0.998) or top  # else a few noisy channels set the scale
        scale: dict[str, Any] = {"cmap": DIVERGING, "vmin": -top, "vmax": top, "rasterized": True}
        mesh = ax.pcolormesh(positions, positions, missed, **scale)
        ax.set(ylim=ax.get_xlim()[::-1], aspect="equal")
        remarks.append("The largest are beyond the scale of colours.")
        if numbers_in_names(model) is None:
            ax.set_yticks([])
    else:
        chosen = np.sort(largest(np.abs(missed).max(axis=1), 9 if is_narrow(ax) else 30))
        chosen = reading_order(model, chosen)
        ax, size = grids.axes_with_pairs(ax, model.variables, chosen), len(chosen) - 1
        values = np.where(np.tri(size), missed[np.ix_(chosen[1:], chosen[:-1])], np.nan)
        top = max(top, 0.2) if standard else top  # so that small residuals look small
        mesh = grids.cells(ax, values, top)
        if standard and size <= (5 if is_narrow(ax) else 14):
            notable = np.where(abs(values) >= _NOTABLE, values, np.nan)
            grids.write_values(ax, notable, top, _without_zero, 0)
            remarks.append(f"Values under {_NOTABLE} are not written.")
        if len(chosen) < model.p:
            remarks.append(
                f"The {len(chosen)} of {model.p:,} variables with the largest residuals."
            )
    color_bar(ax, mesh, f"Residual {'correlation' if standard else 'covariance'}")
    Caption(ax, remarks)
    return ax


def _without_zero(value: float) -> str:
    return f"{value:z.2f}".replace("0.", ".")
