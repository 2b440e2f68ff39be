"""Rows on a map: as marks while they can be told apart, and as a density beyond that."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm, Normalize, to_rgb, to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon

from eigenlens.data.storage import Floats
from eigenlens.errors import InputError
from eigenlens.names import quoted
from eigenlens.plot.canvas import FAINT, INK, MUTED, PLAIN, SMALL, color_bar, legend, shown
from eigenlens.plot.coloring import Coloring, Groups, Numbers, look
from eigenlens.plot.labels import Labels
from eigenlens.plot.row_sample import RowSample, largest

ALL_NAMED = 40
DENSE = 2000
_MOST_MARKS = 4000
_DENSITY = LinearSegmentedColormap.from_list("density", ["#dde8f4", "#a9c6e2", "#4a86bd"])
_ELLIPSES = {
    "rows": "Each ellipse holds 95% of its group's rows, if they are normal.",
    "mean": "Each ellipse bounds its group's mean, with 95% confidence.",
}


class Points(NamedTuple):
    cloud: RowSample
    places: Floats  # (m, 2)
    colors: Coloring
    flat: bool
    outlines: dict[int, Floats]  # of the groups' ellipses
    ellipses: Any

    @classmethod
    def of(cls, cloud: RowSample, scores: Floats, colors: Coloring, ellipses: Any) -> "Points":
        """From scores (m, 2). Scores (m, 1) go against the percent of their group below them."""
        if ellipses not in (None, False, *_ELLIPSES):
            raise InputError(f"ellipses cannot be {quoted(ellipses)}. Give 'rows', 'mean' or None.")
        scores, flat = np.asarray(scores, np.float64), scores.shape[1] == 1
        codes = colors.codes if isinstance(colors, Groups) and colors.few else None
        if flat:
            below = _percent_below(scores[:, 0], codes, cloud.fair)
            return cls(cloud, np.column_stack([scores, below]), colors, flat, {}, None)
        outlines = {}
        if ellipses and codes is not None:
            for level in range(codes.max() + 1):
                if len(own := scores[cloud.fair & (codes == level)]) >= 5:
                    outlines[level] = _ellipse(own, ellipses)
        return cls(cloud, scores, colors, flat, outlines, ellipses)

    @property
    def extent(self) -> Floats:
        """Points that a frame must hold."""
        ends = [(end(self.places[:, 0]), end(self.places[:, 1])) for end in (np.min, np.max)]
        return np.vstack([ends, *self.outlines.values()])

    def draw(self, labels: Labels, named: int) -> list[str]:
        """Of many rows, only the `named` outermost get labels. Returns the caption's sentences."""
        ax, colors = labels.ax, self.colors
        grouped, many = isinstance(colors, Groups), isinstance(colors, Groups) and not colors.few
        if self.flat:
            whole = "its group" if grouped and not many else "the rows"
            ax.set(ylabel=f"Percent of {whole} below a row", yticks=range(0, 101, 25))
        shaded = self.cloud.n > DENSE and not (grouped or self.flat)
        remarks = [self._shade(ax) if shaded else self._mark(labels)]
        for level, outline in self.outlines.items():
            color = look(level)[0]
            ax.add_artist(Polygon(outline, fc=to_rgba(color, 0.05), in_layout=False, zorder=1))
            ax.plot(*outline.T, color=_ink(level), linewidth=0.8, zorder=3.5, in_layout=False)
            labels.avoid_lines(outline[:-1:3], outline[3::3], 0.005)
        if self.outlines:
            remarks.append(_ELLIPSES[self.ellipses])
        if isinstance(colors, Groups):
            remarks.append(self._name_groups(labels, colors))
        return [*remarks, self._name_rows(labels, named, shaded) if named and not many else ""]

    def _outermost(self, count: int) -> Any:
        return outermost(self.places[:, :1] if self.flat else self.places, count)

    def _mark(self, labels: Labels) -> str:
        ax, cloud, colors, remark = labels.ax, self.cloud, self.colors, ""
        rows = cloud.sample(_MOST_MARKS)
        if len(rows) < cloud.n:
            remark = f"Marks are {len(rows):,} of the {cloud.n:,} rows, and the outermost. "
            rows = np.union1d(rows, self._outermost(20))
            if isinstance(colors, Groups):  # and a rare group must not go unseen
                rows = np.union1d(rows, np.unique(colors.codes, return_index=True)[1])
        places, style = self.places[rows], mark_style(len(rows))
        labels.avoid(places, min(1, 100 / len(rows)))
        if isinstance(colors, Groups):
            style["alpha"] *= 1 if colors.few or cloud.n <= ALL_NAMED else 0.5
            for level in colors.by_size:
                color, marker, area = look(level)
                own = places[colors.codes[rows] == level]
                ax.scatter(*own.T, color=color, marker=marker, **style | {"s": style["s"] * area})
        elif isinstance(colors, Numbers):
            values = colors.values[rows]
            known = ~np.isnan(values)
            ax.scatter(*places[~known].T, color=FAINT, **style)
            drawn = ax.scatter(
                places[known, 0], places[known, 1], c=values[known], cmap="viridis", **style
            )
            color_bar(ax, drawn, shown(colors.name))
            remark += "" if known.all() else "Grey rows have no value."
        else:
            ax.scatter(*places.T, color=PLAIN, **style)
        return remark.strip()

    def _shade(self, ax: Axes) -> str:
        cloud, colors, fair = self.cloud, self.colors, self.cloud.fair
        rows = f"all {cloud.n:,} rows"
        if not fair.all():
            rows = f"{fair.sum():,} of the {cloud.n:,} rows; dots are the outermost of all"
            _dots(ax, self.places[self._outermost(100)], 3)
        if isinstance(colors, Numbers):
            known = ~np.isnan(colors.values)
            scale = Normalize(*np.quantile(colors.values[known], [0.01, 0.99]))
            values, places = colors.values[known & fair], self.places[known & fair]
            cells = _hexagons(ax, places, C=values, cmap="viridis", norm=scale)
            color_bar(ax, cells, shown(colors.name))
            return f"Each cell has the mean of its rows, among {rows}."
        cells = _hexagons(ax, self.places[fair], cmap=_DENSITY)
        most = max(cells.get_array().max(), 3)
        cells.set_norm(LogNorm(1, most))
        color_bar(
            ax, cells, "Rows in a cell", [1, 3, 10, 30, 100] if most < 300 else 10 ** np.arange(9)
        )
        return f"Shading is the density of {rows}."

    def _name_groups(self, labels: Labels, groups: Groups) -> str:
        ax, names = labels.ax, [shown(level) for level in groups.levels]
        if groups.few:
            keys = [
                Line2D([], [], color=color, marker=marker, ls="", ms=5.5 * area**0.5, mew=0)
                for color, marker, area in map(look, range(len(names)))
            ]
            legend(ax, keys, names, shown(groups.name))
            return ""
        sums = np.column_stack([np.bincount(groups.codes, x) for x in self.places.T])
        order = groups.by_size
        centres = (sums / np.bincount(groups.codes)[:, None])[order]
        for level, centre in zip(order, centres, strict=True):
            color, marker, area = look(level)
            ax.plot(*centre, marker=marker, c=color, mec=INK, mew=0.6, ms=6 * area**0.5, zorder=4)
        labels.avoid(centres, 5)
        labels.add([names[i] for i in order], centres, INK, size=SMALL)
        return f"Outlined marks are the means of the {len(names)} groups."

    def _name_rows(self, labels: Labels, count: int, shaded: bool) -> str:
        cloud, colors = self.cloud, self.colors
        rows = self._outermost(cloud.n if cloud.n <= ALL_NAMED else count)
        places, inks = self.places[rows], [MUTED] * len(rows)
        if isinstance(colors, Groups):
            inks = [_ink(level) for level in colors.codes[rows]]
        if shaded:
            _dots(labels.ax, places, 9)
        labels.avoid(places)
        names = [shown(name, 24) for name in cloud.names(rows)]
        labels.add(names, places, inks, places * (1, not self.flat), size=SMALL)
        if not cloud.named:
            return "Labels are row numbers."
        return f"The {count} outermost rows are named." * (len(rows) < cloud.n)


def _dots(ax: Axes, places: Floats, area: float) -> None:
    ax.scatter(places[:, 0], places[:, 1], area, color=MUTED, linewidths=0, zorder=3)


def _ink(level: int) -> Any:
    """A group's colour, dark enough for text and for lines over its marks."""
    return np.multiply(to_rgb(look(level)[0]), 0.75)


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


def outermost(scores: Floats, count: int) -> Any:
    """The rows that lie furthest from the origin, in deviations."""
    squares = scores**2
    return largest(squares @ (1 / np.maximum(squares.mean(axis=0), np.finfo(float).tiny)), count)


def _percent_below(scores: Floats, codes: Any, fair: Any) -> Floats:
    codes, below = np.zeros(len(scores), int) if codes is None else codes, np.empty(len(scores))
    for level in range(codes.max() + 1):
        own = codes == level
        known = np.sort(scores[own & fair] if np.any(own & fair) else scores[own])
        below[own] = np.interp(scores[own], known, 100 * (np.arange(len(known)) + 0.5) / len(known))
    return below


def _ellipse(scores: Floats, kind: str) -> Floats:
    """From the quantile of χ² or of Hotelling's T², which in two dimensions are elementary."""
    n, angles = len(scores), np.linspace(0, 2 * np.pi, 91)
    square = -2 * np.log(0.05) if kind == "rows" else (n - 1) * (0.05 ** (-2 / (n - 2)) - 1) / n
    variances, turn = np.linalg.eigh(np.cov(scores.T))
    half = turn * np.sqrt(square * np.maximum(variances, 0))
    return np.asarray(scores.mean(axis=0) + np.c_[np.cos(angles), np.sin(angles)] @ half.T)


def _hexagons(ax: Axes, places: Floats, **style: Any) -> Any:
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
