"""All that a map shows of rows: their marks, ellipses and names, and any extra rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from eigenlens.data.storage import Floats
from eigenlens.names import counted, shortened
from eigenlens.plot.canvas import Key, legend
from eigenlens.plot.ellipses import Ellipses
from eigenlens.plot.grouping import Groups
from eigenlens.plot.indices import Indices, outermost
from eigenlens.plot.labels import Labels, Need
from eigenlens.plot.options import MapOptions, check_label_count, count_asked, places_of
from eigenlens.plot.plane import Plane
from eigenlens.plot.points import Points, mark_style
from eigenlens.plot.row_sample import RowSample
from eigenlens.plot.style import Theme
from eigenlens.plot.symbols import Marker, Symbols, handle

ALL_NAMED = 40  # up to so many rows all get labels, if only their numbers
_ALL_WITH_NAMES = 60
_ALL_EXTRA_NAMED, _MOST_EXTRA_MARKS = 20, 2000
_NAME_WIDTH = 24
_EXTRA = Marker("D", 0.9)


class MapRows(NamedTuple):
    """The rows that a user asks a map for, and how."""

    sample: RowSample
    symbols: Symbols
    options: MapOptions
    extra: RowSample | None = None


class _Labelled(NamedTuple):
    """The rows to name."""

    own: Indices
    extra: Indices
    required: bool
    remark: str = ""


@dataclass(frozen=True)
class RowMap:
    rows: MapRows
    points: Points
    extra_places: Floats  # (e, 2)
    ellipses: Ellipses
    labelled: _Labelled

    @classmethod
    def of(cls, plane: Plane, rows: MapRows, named: int, standardise: bool = False) -> "RowMap":
        """Of many rows, the `named` outermost get labels unless the options say otherwise."""
        deviations = np.sqrt(plane.model.variances[plane.pair])
        units = deviations if standardise else np.ones_like(deviations)
        points = Points.of(rows.sample, rows.sample.scores[:, plane.pair] / units, rows.symbols)
        extra = np.empty((0, 2))
        if rows.extra is not None:
            extra = rows.extra.scores[:, plane.pair] / units
            if plane.flat:
                below = np.searchsorted(np.sort(points.places[:, 0]), extra)
                extra = np.hstack([extra, 100 * below / len(points.places)])
        ellipses = _ellipses(plane, rows, points, units)
        return cls(rows, points, extra, ellipses, _to_label(rows, points, extra, named))

    @property
    def extent(self) -> Floats:
        """Points that a frame must hold."""
        return np.vstack([self.points.extent, self.extra_places, *self.ellipses.outlines])

    def frame(
        self, ax: Axes | None, plane: Plane, extent: Floats, more_keys: Sequence[Key] = ()
    ) -> Labels:
        right = 6 if self.points.has_color_bar else 1
        keys = [*self.points.symbols.keys(), *more_keys]
        return Labels.of(plane.frame(ax, extent, right=right, keys=keys))

    def over_earlier(self) -> "RowMap":
        """In a second colour, if it has only one, to stand apart from a map on the same axes."""
        symbols = self.points.symbols
        if symbols.color_by is not None or self.rows.options.palette is not None:
            return self
        symbols = replace(symbols, colors=[Theme.current().secondary])
        return replace(self, points=replace(self.points, symbols=symbols))

    def draw(self, labels: Labels, more_keys: Sequence[Key] = ()) -> list[str]:
        """Returns the caption's sentences."""
        points, own = self.points, self.labelled.own
        remarks, keys = points.draw(labels, own), points.symbols.keys()
        self.ellipses.draw(labels)
        if (extra := self.rows.extra) is not None:
            remarks.append(self._draw_extra(labels, extra))
            keys = _with_extra(keys)
        self._name(labels, points.sample, own, points.places[own], points.inks(own))
        if keys or more_keys:
            legend(labels.ax, *keys, *more_keys)
        return [*remarks, *self.ellipses.remarks, self.labelled.remark]

    def _draw_extra(self, labels: Labels, extra: RowSample) -> str:
        theme, places, named = Theme.current(), self.extra_places, self.labelled.extra
        rows = np.union1d(extra.random_rows(_MOST_EXTRA_MARKS), named)
        style = mark_style(len(rows))
        style.update(s=style["s"] * _EXTRA.area, edgecolors=theme.ink, linewidths=0.9, zorder=4.5)
        labels.ax.scatter(*places[rows].T, marker=_EXTRA.symbol, facecolors="none", **style)
        labels.avoid(places[rows], 3)
        self._name(labels, extra, named, places[named], [theme.ink] * len(named))
        some = f"{len(rows):,} of " if len(rows) < extra.n else ""
        return f"Open diamonds are {some}{counted(extra.n, 'extra row')}, placed by the fit."

    def _name(
        self, labels: Labels, sample: RowSample, rows: Indices, places: Floats, inks: list[str]
    ) -> None:
        labels.avoid(places)
        labels.add(
            shortened(sample.names(rows), _NAME_WIDTH),
            places,
            inks,
            places * (1, 0) if self.points.flat else places,
            need=Need.REQUIRED if self.labelled.required else Need.OPTIONAL,
            size=Theme.current().small,
        )


def _with_extra(keys: list[Key]) -> list[Key]:
    """With an entry for the extra rows in the last key. Alone, it would repeat the caption."""
    if not keys:
        return keys
    last, mark = keys[-1], handle(Theme.current().ink, _EXTRA, mew=0.9, mfc="none")
    return [*keys[:-1], Key([*last.handles, mark], [*last.names, "Extra rows"], last.title)]


def _ellipses(plane: Plane, rows: MapRows, points: Points, units: Floats) -> Ellipses:
    kind, groups, model = rows.options.ellipses, rows.symbols.color_by, plane.model
    if not kind or plane.flat:
        return Ellipses.none()
    if kind == "model":
        level = 0.95 if rows.sample.limits is None else rows.sample.limits.level
        return Ellipses.of_model(model, plane.pair, units, level)
    if not (isinstance(groups, Groups) and groups.few):
        return Ellipses.none()
    colors, random = rows.symbols.colors, rows.sample.is_random
    return Ellipses.of_groups(kind, points.places, groups, colors, random)


def _to_label(rows: MapRows, points: Points, extra_places: Floats, count: int) -> _Labelled:
    sample, extra, asked = rows.sample, rows.extra, rows.options.labels
    if isinstance(asked, list):
        return _by_name(asked, sample, extra)
    n_extra, groups = len(extra_places), rows.symbols.color_by
    if asked is None:
        extra_count = n_extra if n_extra <= _ALL_EXTRA_NAMED else 5
        if isinstance(groups, Groups) and not groups.few:  # the groups are named instead
            count = 0
        elif count and sample.n <= (_ALL_WITH_NAMES if sample.named else ALL_NAMED):
            count = sample.n
    else:
        count, extra_count = count_asked(asked, sample.n), count_asked(asked, n_extra)
        check_label_count("labels", count + extra_count)
    remark = ""
    if count and not sample.named:
        remark = "Labels are row numbers."
    elif 0 < count < sample.n:
        remark = f"The {count} outermost rows are named." if count > 1 else ""
    own = points.outermost(count) if count else np.empty(0, np.intp)
    extras = outermost(extra_places, extra_count) if n_extra else np.empty(0, np.intp)
    return _Labelled(own, extras, asked is not None, remark)


def _by_name(asked: list[str], sample: RowSample, extra: RowSample | None) -> _Labelled:
    """Every row that bears one of the names, among both the fitted and the extra ones."""
    names = sample.all_names() + ([] if extra is None else extra.all_names())
    found = np.array(places_of("labels", asked, names, "row"), np.intp)
    check_label_count("labels", len(found))
    count = len(sample.scores)
    return _Labelled(found[found < count], found[found >= count] - count, True)
