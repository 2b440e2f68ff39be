"""Rows on a map: as marks while they can be told apart, and as a density beyond that."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm, Normalize

from eigenlens.data.storage import Floats
from eigenlens.names import shortened
from eigenlens.plot.canvas import NAME_WIDTH, color_bar
from eigenlens.plot.grouping import Groups, Numbers
from eigenlens.plot.indices import Indices, Mask, outermost
from eigenlens.plot.labels import Labels
from eigenlens.plot.row_sample import RowSample
from eigenlens.plot.style import Theme
from eigenlens.plot.symbols import Symbols

DENSE = 2000
_MOST_MARKS = 4000


@dataclass(frozen=True)
class Points:
    sample: RowSample
    places: Floats  # (m, 2)
    symbols: Symbols
    flat: bool  # with one component, and so a percent of rows for the second coordinate

    @classmethod
    def of(cls, sample: RowSample, scores: Floats, symbols: Symbols) -> "Points":
        """From scores (m, 2). Scores (m, 1) go against the percent of their group below them."""
        if scores.shape[1] == 2:
            return cls(sample, scores, symbols, False)
        groups, codes = symbols.color_by, np.zeros(len(scores), np.intp)
        if isinstance(groups, Groups) and groups.few:
            codes = groups.codes
        below = percent_below(scores[:, 0], codes, sample.is_random)
        return cls(sample, np.column_stack([scores, below]), symbols, True)

    @property
    def extent(self) -> Floats:
        """Two corners that a frame must hold."""
        across, up = self.places.T
        return np.array([(across.min(), up.min()), (across.max(), up.max())])

    @property
    def shaded(self) -> bool:
        grouped = isinstance(self.symbols.color_by, Groups) or self.symbols.shape_by is not None
        return self.sample.n > DENSE and not (grouped or self.flat)

    @property
    def has_color_bar(self) -> bool:
        return self.shaded or isinstance(self.symbols.color_by, Numbers)

    def outermost(self, count: int) -> Indices:
        return outermost(self.places[:, :1] if self.flat else self.places, count)

    def inks(self, rows: Indices) -> list[str]:
        """The colours of some rows' labels."""
        theme, groups = Theme.current(), self.symbols.color_by
        if not isinstance(groups, Groups):
            return [theme.muted] * len(rows)
        inks = [theme.legible(color) for color in self.symbols.colors]
        return [inks[level] for level in groups.codes[rows]]

    def draw(self, labels: Labels, labelled: Indices) -> list[str]:
        """Draw the rows, and among them the `labelled`. Returns the caption's sentences."""
        ax, groups = labels.ax, self.symbols.color_by
        if self.flat:
            whole = "its group" if isinstance(groups, Groups) and groups.few else "the rows"
            ax.set(ylabel=f"Percent of {whole} below a row", yticks=range(0, 101, 25))
        if self.shaded:
            _dots(ax, self.places[labelled], 9)
            return [self._shade(ax)]
        remarks = self._mark(labels, labelled)
        if isinstance(groups, Groups) and not groups.few:
            remarks.append(self._name_groups(labels, groups))
        return remarks

    def _mark(self, labels: Labels, labelled: Indices) -> list[str]:
        ax, sample, symbols, remarks = labels.ax, self.sample, self.symbols, []
        color_by, rows = symbols.color_by, sample.random_rows(_MOST_MARKS)
        plain = np.zeros(len(self.places), np.intp)
        colors = color_by.codes if isinstance(color_by, Groups) else plain
        shapes = plain if symbols.shape_by is None else symbols.shape_by.codes
        kinds = colors * (shapes.max() + 1) + shapes
        if len(rows) < sample.n:
            remarks.append(f"Marks are {len(rows):,} of the {sample.n:,} rows, and the outermost.")
            unseen = np.setdiff1d(np.flatnonzero(np.bincount(kinds)), kinds[rows])
            rare = [np.argmax(kinds == kind) for kind in unseen]  # no group may go unseen
            rows = np.unique([*rows, *self.outermost(20), *labelled, *rare])
        style, shades = mark_style(len(rows)), None
        labels.avoid(self.places[rows], min(1, 100 / len(rows)))
        if isinstance(color_by, Groups) and not color_by.few and len(rows) > 40:
            style["alpha"] /= 2  # behind the groups' means
        if isinstance(color_by, Numbers):
            known = ~np.isnan(color_by.values[rows])
            shades = ScalarMappable(Normalize(), symbols.colormap)
            shades.norm.autoscale(color_by.values[rows[known]])
            color_bar(ax, shades, *shortened([color_by.name], NAME_WIDTH))
            if not known.all():
                remarks.append("Grey rows have no value.")
        sizes = np.bincount(kinds[rows])
        for kind in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:  # small on top
            own = rows[kinds[rows] == kind]
            marker = symbols.marker(colors[own[0]], shapes[own[0]])
            look: dict[str, Any] = {**style, "s": style["s"] * marker.area, "marker": marker.symbol}
            if isinstance(color_by, Numbers) and shades is not None:
                _mark_numbers(ax, self.places[own], color_by.values[own], shades, look)
            else:
                ax.scatter(*self.places[own].T, color=symbols.colors[colors[own[0]]], **look)
        return remarks

    def _shade(self, ax: Axes) -> str:
        sample, numbers, random = self.sample, self.symbols.color_by, self.sample.is_random
        rows = f"all {sample.n:,} rows"
        if not random.all():
            rows = f"{random.sum():,} of the {sample.n:,} rows; dots are the outermost of all"
            _dots(ax, self.places[self.outermost(100)], 3)
        if isinstance(numbers, Numbers):
            known = ~np.isnan(numbers.values)
            scale = Normalize(*np.quantile(numbers.values[known], [0.01, 0.99]))
            values, places = numbers.values[known & random], self.places[known & random]
            cells = _hexagons(ax, places, C=values, cmap=self.symbols.colormap, norm=scale)
            color_bar(ax, cells, *shortened([numbers.name], NAME_WIDTH))
            return f"Each cell has the mean of its rows, among {rows}."
        shades = Theme.current()._replace(primary=self.symbols.colors[0]).shades(0.82)
        cells = _hexagons(ax, self.places[random], cmap=shades)
        most = max(np.max(np.asarray(cells.get_array())), 3)
        cells.set_norm(LogNorm(1, most))
        ticks = np.array([1, 3, 10, 30, 100]) if most < 300 else 10 ** np.arange(9)
        color_bar(ax, cells, "Rows in a cell", ticks[ticks <= most])
        return f"Shading is the density of {rows}."

    def _name_groups(self, labels: Labels, groups: Groups) -> str:
        theme, order = Theme.current(), groups.by_size
        sums = np.column_stack([np.bincount(groups.codes, x) for x in self.places.T])
        centres = (sums / np.bincount(groups.codes)[:, None])[order]
        for level, centre in zip(order, centres, strict=True):
            marker = self.symbols.marker(level)
            (mean,) = labels.ax.plot(*centre, marker=marker.symbol, ms=6 * marker.area**0.5)
            mean.set(color=self.symbols.colors[level], mec=theme.ink, mew=0.6, zorder=4)
        labels.avoid(centres, 5)
        names = shortened(groups.levels, NAME_WIDTH)
        labels.add([names[level] for level in order], centres, theme.ink, size=theme.small)
        return f"Outlined marks are the means of the {len(names)} groups."


def _mark_numbers(
    ax: Axes, places: Floats, values: Floats, shades: ScalarMappable, look: dict[str, Any]
) -> None:
    known = ~np.isnan(values)
    ax.scatter(*places[~known].T, color=Theme.current().grey, **look)
    drawn = ax.scatter(places[known, 0], places[known, 1], c=values[known], **look)
    drawn.set(cmap=shades.cmap, norm=shades.norm)


def _dots(ax: Axes, places: Floats, area: float) -> None:
    color = Theme.current().muted
    ax.scatter(places[:, 0], places[:, 1], area, color=color, linewidths=0, zorder=3)


def mark_style(count: int) -> dict[str, Any]:
    """Marks shrink and fade as they grow many."""
    theme = Theme.current()
    return {
        "s": np.interp(np.log10(count), [1.5, 2.3, 3.5], [3.4, 2.2, 0.7]) * theme.size,
        "alpha": np.interp(np.log10(count), [1.5, 2.3, 3.5], [1, 0.85, 0.55]),
        "edgecolors": theme.paper,
        "linewidths": 0.4 if count <= 600 else 0,
        "rasterized": count > 1000,
        "zorder": 3,
    }


def percent_below(scores: Floats, codes: Indices, random: Mask) -> Floats:
    """For each score, the percent of its group's `random` rows that lie below it."""
    below = np.empty(len(scores))
    for level in range(codes.max() + 1):
        own = codes == level
        known = np.sort(scores[own & random] if np.any(own & random) else scores[own])
        below[own] = np.interp(scores[own], known, 100 * (np.arange(len(known)) + 0.5) / len(known))
    return below


def _hexagons(ax: Axes, places: Floats, **style: Any) -> PolyCollection:
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    across = int(np.interp(np.log10(len(places) + 1), [3.3, 5], [38, 64]))
    return ax.hexbin(
        *places.T,
        gridsize=(across, round(across * (top - bottom) / (right - left) / np.sqrt(3))),
        extent=(left, right, bottom, top),
        mincnt=1,
        linewidths=0.15,
        zorder=0.5,
        rasterized=True,
        **style,
    )
