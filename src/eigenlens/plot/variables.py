"""Figures with a place for each variable: loadings, contributions and residuals."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from eigenlens.data.storage import Floats
from eigenlens.errors import UnavailableError
from eigenlens.model.model import Model
from eigenlens.names import counted
from eigenlens.plot.canvas import (
    BLUE,
    COLORS,
    FAINT,
    INK,
    MEDIUM,
    MUTED,
    RED,
    SIGNED,
    SMALL,
    Caption,
    axes,
    bars,
    color_bar,
    fit_type,
    legend,
    shown,
    verbatim,
)
from eigenlens.plot.order import named_positions, positions_in_order
from eigenlens.plot.row_sample import largest
from eigenlens.present.summary import SALIENT, block_order, number

MOST_ROWS = 40
_MOST_COLUMNS, _MOST_LINES, _MOST_BARS = 10, 4, 20
_NOTABLE = 0.05  # a residual correlation, by convention
_DASHES = ("-", (0, (5, 1.5)), (0, (1.2, 1.2)), (0, (5, 1.5, 1.2, 1.5)))


def loadings(ax: Axes | None, model: Model) -> Axes:
    if (positions := positions_in_order(model)) is not None:
        return _lines(ax, model, positions)
    values = model.standard_loadings[:, :_MOST_COLUMNS]
    ranked = np.argsort(-np.abs(values), axis=0, kind="stable")[:MOST_ROWS]
    chosen = np.array(list(dict.fromkeys(ranked.ravel()))[:MOST_ROWS])
    chosen = chosen[block_order(values[chosen])]
    values, names = values[chosen], _names(model, chosen)
    rows, columns = values.shape
    ax = axes(ax, max(0.62 * columns, 2.2), _height(rows), _margin(names))
    top = np.abs(values).max()
    top = 1 if top > 0.5 else top
    mesh = _cells(ax, values, top)
    shares = model.variances[:columns] / model.total
    heads = [f"{name}\n{share:.1%}" for name, share in zip(model.names, shares, strict=False)]
    _write_values(ax, values, top, "{:z.2f}".format, SALIENT * top)
    _name_cells(ax, names, heads)
    blocks = np.flatnonzero(np.diff(np.abs(values).round(12).argmax(axis=1))) + 0.5
    ax.hlines(blocks, -0.5, columns - 0.5, color=MUTED, linewidth=0.6)
    color_bar(ax, mesh, _loading_title(model), [-1, 0, 1] if top == 1 else None)
    remarks = [
        f"The {rows} strongest of {model.p:,} variables." * (rows < model.p),
        _first_of(columns, model),
        f"After {model.options.rotate} rotation." * (model.rotation is not None),
    ]
    Caption(ax, remarks)
    return ax


def _loading_title(model: Model) -> str:
    title = "Pattern loading" if model.oblique else "Loading"
    return title if model.options.scale is True else f"{title} / deviation"


def _first_of(count: int, model: Model) -> str:
    return f"The first {count} of {model.k:,} components." * (count < model.k)


def _lines(ax: Axes | None, model: Model, positions: Floats) -> Axes:
    ax = _along(ax, model, positions)
    count = min(model.k, _MOST_LINES)
    lines = [
        ax.plot(positions, model.loadings[:, j], color=COLORS[j], linestyle=_DASHES[j], lw=1.4)[0]
        for j in range(count)
    ]
    names = [f"{model.names[j]} ({model.variances[j] / model.total:.1%})" for j in range(count)]
    key = legend(ax, lines, names, below=0.52)
    ax.set_ylabel("Pattern loading" if model.oblique else "Loading")
    Caption(ax, [_first_of(count, model)], key)
    return ax


def _along(ax: Axes | None, model: Model, positions: Floats, square: bool = False) -> Axes:
    """Axes with the variables along the bottom, in their own order."""
    ax = axes(ax, 4.4, 4.4) if square else axes(ax, 5.6, 3)
    ax.axhline(0, color=FAINT, linewidth=0.7, visible=not square)
    ax.set(xlim=(positions[0], positions[-1]), xlabel="Variables, in their own order")
    if named_positions(model) is None:
        places = np.linspace(0, model.p - 1, 5).round().astype(int)
        names = [shown(model.labels[j], 12) for j in places]
        ax.set_xticks(places, names, **verbatim(names))
    return ax


def contributions(ax: Axes | None, model: Model, j: int) -> Axes:
    signed, equal = 100 * model.axes[:, j] * np.abs(model.axes[:, j]), 100 / model.varying
    title = f"Contribution to {model.axis_names[j]} (%)"
    unsigned = FuncFormatter(_unsigned)
    dashed: dict[str, Any] = {"color": INK, "linewidth": 0.8, "dashes": (4, 2.5)}
    sides = [side * equal for side in (1, -1) if np.any(side * signed > 0)]
    remarks = [f"Dashes mark an equal share, {equal:.3g}%."]
    if (positions := positions_in_order(model)) is not None:
        ax = _along(ax, model, positions)
        ax.fill_between(positions, np.maximum(signed, 0), color=BLUE, linewidth=0)
        ax.fill_between(positions, np.minimum(signed, 0), color=RED, linewidth=0)
        for side in sides:
            ax.axhline(side, **dashed)
        ax.set_ylabel(title)
        ax.yaxis.set_major_formatter(unsigned)
        remarks.append("Variables below the axis load negatively." * bool(signed.min() < 0))
    else:
        chosen = largest(np.abs(signed), _MOST_BARS)
        names, values = _names(model, chosen), signed[chosen]
        ax = axes(ax, 3.9, _height(len(chosen)), _margin(names))
        colors = [BLUE if value > 0 else RED for value in values]
        for bar in bars(ax.barh(range(len(values)), values, 0.72, color=colors)):
            bar.set_alpha(1 if abs(bar.get_width()) > 0.999 * equal else 0.45)
        ax.axvline(0, color=MUTED, linewidth=0.7)
        for side in sides:
            ax.axvline(side, **dashed)
        ax.set(xlabel=title, ylim=(len(values) - 0.4, -0.6))
        ax.use_sticky_edges = False
        ax.xaxis.set(major_formatter=unsigned, major_locator=MaxNLocator(6, steps=[1, 2, 5, 10]))
        ax.spines["left"].set_visible(False)
        _name_cells(ax, names)
        remarks.append("Bars to the left load negatively." * bool(values.min() < 0))
        if len(values) < model.p:
            held = np.abs(values).sum()
            remarks.append(f"These {len(values)} of {model.p:,} variables give {held:.3g}%.")
    remarks.append("Contributions are to the axes before rotation." * (model.rotation is not None))
    Caption(ax, remarks)
    return ax


def _unsigned(value: float, _: Any) -> str:
    return f"{abs(value):g}"


def residuals(ax: Axes | None, model: Model) -> Axes:
    if model.p < 2 or model.discarded == 0:
        raise UnavailableError(
            "There are no residuals to draw, as the kept components hold all the variance. "
            "Keep fewer components."
        )
    missed = model.residuals * ~np.eye(model.p, dtype=bool)
    standard = model.options.scale is True
    title = f"Residual {'correlation' if standard else 'covariance'}"
    top = np.abs(missed).max() or 1.0
    rmsr = number(model.off_diagonal[0], model.total / model.p, 3)
    remarks = [f"What is left after {counted(model.k, 'component')}. RMSR {rmsr}."]
    if (positions := positions_in_order(model)) is not None:
        ax = _along(ax, model, positions, square=True)
        scale: dict[str, Any] = {"cmap": SIGNED, "vmin": -top, "vmax": top, "rasterized": True}
        mesh = ax.pcolormesh(positions, positions, missed, **scale)
        ax.set(ylim=ax.get_xlim()[::-1], aspect="equal")
        if named_positions(model) is None:
            ax.set_yticks([])
    else:
        chosen = np.sort(largest(np.abs(missed).max(axis=1), 30))
        chosen = chosen[block_order(model.standard_loadings[chosen])]
        names, size = _names(model, chosen), len(chosen) - 1
        values = np.where(np.tri(size), missed[np.ix_(chosen[1:], chosen[:-1])], np.nan)
        side = np.clip(0.4 * size, 1.6, 4.8)
        ax = axes(ax, side, side, _margin(names), _margin(names))
        top = max(top, 0.2) if standard else top  # so that small residuals look small
        mesh = _cells(ax, values, top)
        if standard and size <= 14:
            _write_values(ax, np.where(abs(values) >= _NOTABLE, values, np.nan), top, _brief, 0)
            remarks.append(f"Values under {_NOTABLE} are not written.")
        _name_cells(ax, names[1:], names[:-1], upright=True)
        if len(chosen) < model.p:
            remarks.append(
                f"The {len(chosen)} of {model.p:,} variables with the largest residuals."
            )
    color_bar(ax, mesh, title)
    Caption(ax, remarks)
    return ax


def _brief(value: float) -> str:
    return f"{value:z.2f}".replace("0.", ".")


def _names(model: Model, chosen: Any) -> list[str]:
    return [shown(model.labels[j]) for j in chosen]


def _height(rows: int) -> float:
    return float(np.interp(rows, [1, 5, 12, MOST_ROWS], [1.2, 1.7, 3.1, 7]))


def _margin(names: Sequence[str]) -> float:
    return 0.3 + 0.068 * max(map(len, names))


def _cells(ax: Axes, values: Floats, top: float) -> Any:
    rows, columns = values.shape
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    mesh = ax.pcolormesh(*edges, values, cmap=SIGNED, vmin=-top, vmax=top, ec="white", lw=0.5)
    ax.set_ylim(rows - 0.5, -0.5)
    ax.spines[:].set_visible(False)
    return mesh


def _write_values(ax: Axes, values: Floats, top: float, written: Any, salient: float) -> None:
    """Each in its cell, in a colour that reads there."""
    style: dict[str, Any] = {"ha": "center", "va": "center_baseline", "in_layout": False}
    inks = np.select([abs(values) > 0.78 * top, abs(values) >= salient], ["white", INK], "#68717c")
    texts = [
        ax.text(j, i, written(values[i, j]).replace("-", "−"), color=inks[i, j], **style)
        for i, j in np.argwhere(~np.isnan(values))
    ]
    fit_type(ax, texts, SMALL + 0.5, across=3.4 * values.shape[1], down=1.25 * len(values))


def _name_cells(
    ax: Axes, rows: list[str], columns: Sequence[str] = (), upright: bool = False
) -> None:
    ax.tick_params("both" if columns else "y", length=0)
    ticks = ax.yaxis.set_ticks(range(len(rows)), rows, **verbatim(rows))
    fit_type(ax, [tick.label1 for tick in ticks], MEDIUM, down=1.25 * len(rows))
    if columns:
        ticks = ax.xaxis.set_ticks(
            range(len(columns)), columns, rotation=90 * upright, **verbatim(columns)
        )
        across = (1.25 if upright else 3.8) * len(columns)
        fit_type(ax, [tick.label1 for tick in ticks], MEDIUM, across=across)
