"""The control chart: T2 and Q in the order of the rows, with their limits."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from eigenlens.data.storage import Floats
from eigenlens.model.model import Model
from eigenlens.model.shifts import Shift
from eigenlens.names import shortened
from eigenlens.plot.canvas import Caption, axes, is_narrow, restyle
from eigenlens.plot.outlier_map import (
    ON_A_LOG_SCALE,
    ONLY_A_SAMPLE,
    fit_scale,
    flagged_remark,
    not_hidden,
)
from eigenlens.plot.points import DENSE
from eigenlens.plot.row_sample import RowSample
from eigenlens.plot.style import DASHES, Theme, verbatim
from eigenlens.present.outliers import shift_sentences

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def control(ax: Axes | None, model: Model, sample: RowSample) -> Axes:
    return panels(ax, model, sample)[0]


def panels(ax: Axes | None, model: Model, sample: RowSample) -> list[Axes]:
    """The axes of T2, and below them those of Q, where it is defined."""
    limits, checks = sample.limits, sample.checks
    assert limits is not None and checks is not None
    narrow = is_narrow(ax)
    height = (3 if narrow else 3.8) if limits.has_q else 2.2
    ax = axes(ax, 6.2, height, left=5.5, right=2.5, below=7 if narrow else 4, keep_shape=False)
    charts = [("T²", ax, checks.t2, limits.t2)]
    if limits.has_q:
        charts.append(("Q", _split(ax), checks.q, limits.q))
    bottom = charts[-1][1]
    places = _order_axis(bottom, sample, narrow)
    shift = None if sample.trace is None else sample.trace.shift(model, limits)

    logarithmic = False
    for measure, panel, values, limit in charts:
        panel.set_ylabel(measure)
        panel.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        logarithmic |= fit_scale(panel, "y", values.max(), limit)
        _draw_series(panel, np.column_stack([places, values]), limit)
        _draw_limit(panel, limit, limits.level)
        if shift is not None:
            _shade(panel, shift, sample, places)
    remarks = []
    if sample.trace is not None:
        remarks = shift_sentences(shift and without_path(shift, sample))
    remarks.append(flagged_remark(sample))
    if len(places) < sample.n:
        remarks.append(ONLY_A_SAMPLE)
    if logarithmic:
        remarks.append(ON_A_LOG_SCALE)
    Caption(bottom, remarks)
    return [panel for _, panel, _, _ in charts]


def _split(ax: Axes) -> Axes:
    """Leave the axes the upper half of their place, and return new ones in the lower half."""
    if (spec := ax.get_subplotspec()) is not None:
        grid: Any = spec.subgridspec(2, 1, hspace=0.1)
    else:
        left, bottom, right, top = ax.get_position().extents
        grid = ax.figure.add_gridspec(2, 1, left=left, bottom=bottom, right=right, top=top)
    ax.set_subplotspec(grid[0])
    lower = ax.figure.add_subplot(grid[1], sharex=ax)
    restyle(lower)
    ax.tick_params(labelbottom=False)
    return lower


def _order_axis(ax: Axes, sample: RowSample, narrow: bool) -> Floats:
    """Set up the horizontal axis, and return each row's place on it: its time, or its number."""
    ticks = 3 if narrow else 6
    if (times := _times(sample)) is not None:
        places = np.asarray(date2num(times.tz_localize(None)))  # as a clock there showed them
        locator = AutoDateLocator(minticks=ticks // 2 + 1, maxticks=ticks + 3)
        ax.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
        ax.xaxis.get_offset_text().set(size=Theme.current().small, color=Theme.current().ink)
        title = shortened([times.name or "Time"], 32)[0]
    elif sample.named:
        places, title = sample.positions.astype(float), "Rows, in their order"
        rows = np.unique(np.linspace(0, len(places) - 1, 2 * ticks + 1)[1::2].astype(np.intp))
        names = shortened(sample.names(rows), 11)
        ax.set_xticks(places[rows], names, **verbatim(names))
    else:
        places, title = sample.positions.astype(float), "Row"
        ax.xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=True))
        ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    margin = 0.015 * np.ptp(places) or 0.5
    ax.set_xlim(places.min() - margin, places.max() + margin)
    ax.set_xlabel(title, **verbatim([title]))
    return places


def _times(sample: RowSample) -> pd.DatetimeIndex | None:
    """The index or the first column of dates, if they are all there and never go back."""
    if (others := sample.others) is None:
        return None
    candidates, first_row = [others.index()], others.rows(slice(1))
    for j, name in enumerate(others.names()):
        if _ISO_DATE.match(str(first_row.cells(j)[0])):
            cells = pd.Index(others.cells(j), name=name)
            with suppress(ValueError):  # not all are dates, or they are of several time zones
                candidates.append(pd.to_datetime(cells, format="ISO8601"))
    for times in candidates:
        in_order = isinstance(times, pd.DatetimeIndex) and times.is_monotonic_increasing
        if in_order and times.nunique() > len(times) / 2:
            return times
    return None


def _draw_series(ax: Axes, points: Floats, limit: float) -> None:
    theme, few = Theme.current(), len(points) <= DENSE
    if few:
        ax.plot(*points.T, "-", color=theme.plain, linewidth=0.6, zorder=2)
    points = points[not_hidden(ax, points)]
    area = np.interp(np.log10(len(points)), [1.5, 3.3], [16, 2.5])
    over = points[:, 1] > limit
    for own, color in ((~over, theme.plain), (over, theme.secondary)):
        ax.scatter(
            points[own, 0], points[own, 1], area, color=color, lw=0, zorder=3, rasterized=not few
        )


def _draw_limit(ax: Axes, limit: float, level: float) -> None:
    theme, beside = Theme.current(), ax.get_yaxis_transform()
    ax.axhline(limit, color=theme.ink, linewidth=0.8, dashes=DASHES, zorder=4)
    text = ax.text(1.01, limit, f"{100 * level:g}%\nlimit", transform=beside, va="center")
    text.set(size=theme.small, color=theme.muted, style="italic", usetex=False)


def without_path(shift: Shift, sample: RowSample) -> Shift:
    """A figure is handed on, so it gives the row's name or number, and not its file."""
    named = sample.named and shift.name is not None
    return shift._replace(place=str(shift.name) if named else f"row {shift.start:,}", name=None)


def _shade(ax: Axes, shift: Shift, sample: RowSample, places: Floats) -> None:
    color = Theme.current().secondary
    start, last = np.interp([shift.start, shift.stop - 1], sample.positions, places)
    ax.axvspan(start, last, color=color, alpha=0.08, linewidth=0, zorder=0)
    ax.axvline(start, color=color, linewidth=0.8, zorder=1)
