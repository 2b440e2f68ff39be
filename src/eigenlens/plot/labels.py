"""Labels that never overlap. They are placed whenever the figure is drawn, at any size."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.text import Text

from eigenlens.data.storage import Floats
from eigenlens.plot.canvas import MUTED, SMALL, BeforeDrawing, verbatim

# A label may stand in any of these directions from its point, at any of these gaps, in points.
_ANGLES, _GAPS = (
    grid.ravel() for grid in np.meshgrid(np.arange(24) * np.pi / 12, [3.5, 11, 19, 29, 42])
)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_STEPS = _DIRECTIONS * _GAPS[:, None]
_REMOTENESS = _GAPS / 10 + 0.3 * np.abs(np.sin(2 * _ANGLES))  # a corner is less clear than a side
_ALONG = np.linspace(0, 1, 40)[:, None, None]
_PADDING = (1.2, 0.5)
_MOST_MARKS = 1500
_MOST_COVER = 0.22  # of the axes; more labels might fit, but would bury the picture

Placement = tuple[Floats, list[Floats]]
"""The labels' centres (m, 2), NaN for one left out, and the lines that lead to them."""


class Labels:
    """Each label, in the order added, takes the free place that hides least and lies nearest.

    One that stands off gets a line to its point. One with no free place is left out, and the
    figure then says how many are shown. All lengths are in points.
    """

    def __init__(self, ax: Axes) -> None:
        self.ax = ax
        self._texts: list[Text] = []
        self._anchors: list[Any] = []
        self._leanings: list[Any] = []
        self._marks, self._costs = np.empty((0, 2)), np.empty(0)
        self._leaders = LineCollection([], colors=MUTED, linewidths=0.4, zorder=4)
        self._veils = PolyCollection([], facecolors="white", linewidths=0, alpha=0.7, zorder=5.5)
        for each in (self._leaders, self._veils):
            ax.add_collection(each, autolim=False).set_in_layout(False)
        self._tally = ax.text(0.99, 0.01, "", transform=ax.transAxes, ha="right", va="bottom")
        self._tally.set(size=SMALL, color=MUTED, in_layout=False, visible=False, zorder=6)
        BeforeDrawing(ax, self._arrange)

    def add(
        self, names: Sequence[str], points: Any, colors: Any, leanings: Any = None, **style: Any
    ) -> None:
        """Name some points (m, 2). A label leans away from the origin, or along `leanings`."""
        style |= verbatim(names) | {"ha": "center", "va": "center", "zorder": 6, "gid": "label"}
        colors = [colors] * len(names) if isinstance(colors, str) else colors
        for name, (x, y), color in zip(names, points, colors, strict=True):
            self._texts.append(self.ax.text(x, y, name, color=color, in_layout=False, **style))
        self._anchors += list(points)
        self._leanings += list(points if leanings is None else leanings)

    def avoid(self, points: Floats, cost: float = 1.0) -> None:
        """Keep labels off these marks where there is room. Of very many, some stand for all."""
        points = points[:: len(points) // _MOST_MARKS + 1]
        self._marks = np.vstack([self._marks, points])
        self._costs = np.append(self._costs, np.full(len(points), cost))

    def avoid_lines(self, starts: Any, ends: Any, cost: float = 0.5) -> None:
        self.avoid(np.reshape(starts + _ALONG * np.subtract(ends, starts), (-1, 2)), cost)

    def _arrange(self, renderer: Any) -> None:
        if not self._texts:
            return
        self._point = renderer.points_to_pixels(1.0)
        for text in self._texts:
            text.set_visible(True)
        sizes = np.array([text.get_window_extent(renderer).size for text in self._texts])
        halves, frame = sizes / self._point / 2 + _PADDING, self.ax.bbox.extents / self._point
        centres, leaders = self._place(halves, frame)
        crowded = bool(np.isnan(centres).any())
        self._tally.set(visible=crowded, text=f"{len(sizes)} of {len(sizes)} labels shown")
        if crowded:
            frame[1] = self._tally.get_window_extent(renderer).y1 / self._point
            centres, leaders = self._place(halves, frame)
        placed = ~np.isnan(centres[:, 0])
        self._tally.set_text(f"{placed.sum()} of {len(sizes)} labels shown" * crowded)
        for text, (x, y), fits in zip(self._texts, self._in_data(centres), placed, strict=True):
            text.set_visible(fits)
            if fits:
                text.set_position((x, y))
        corners = centres[:, None] + halves[:, None] * [(-1, -1), (1, -1), (1, 1), (-1, 1)]
        self._veils.set_verts(list(self._in_data(corners[placed])))
        self._leaders.set_segments([self._in_data(line) for line in leaders])

    def _on_page(self, points: Any) -> Floats:
        return np.asarray(self.ax.transData.transform(np.array(points)) / self._point)

    def _in_data(self, points: Floats) -> Floats:
        pixels = points.reshape(-1, 2) * self._point
        return self.ax.transData.inverted().transform(pixels).reshape(points.shape)

    def _place(self, halves: Floats, frame: Floats) -> Placement:
        anchors, marks, costs = (
            self._on_page(self._anchors),
            self._on_page(self._marks),
            self._costs,
        )
        centres, taken, leaders = np.full_like(anchors, np.nan), np.empty((0, 4)), []
        in_view = _within(_around(anchors, 0), self.ax.bbox.extents / self._point)
        areas = 4 * halves.prod(axis=1) * in_view
        affordable = np.cumsum(areas) - areas < _MOST_COVER * np.prod(frame[2:] - frame[:2])
        for i in np.flatnonzero(in_view & affordable):
            anchor, half = anchors[i], halves[i]
            middles = anchor + _STEPS + half * np.clip(2 * _DIRECTIONS, -1, 1)
            boxes = _around(middles, half)
            free = _within(boxes, frame) & ~_meet(boxes, taken).any(axis=1)
            if not free.any():
                continue
            near = np.all(np.abs(marks - anchor) < 2 * half + _GAPS[-1] + 2, axis=1)
            hidden = _meet(boxes, _around(marks[near], 2)) @ costs[near]
            # Beside another label's point, it would be taken for that one's.
            others = np.delete(anchors, i, axis=0)
            misleading = _meet(boxes, _around(others, 5.5)).any(axis=1)
            path = _around(np.reshape(anchor + _ALONG[9::5] * _STEPS, (-1, 2)), 0)
            apart = np.abs(others - anchor).max(axis=1)
            in_reach = others[(apart > 6) & (apart < _GAPS[-1] + 4)]
            obstacles = np.vstack([taken, _around(in_reach, 3)])
            crossing = _meet(path, obstacles).any(axis=1).reshape(-1, len(boxes))
            leaning = np.cos(_ANGLES - np.arctan2(*self._leanings[i][::-1]))
            cost = 3 * np.sqrt(hidden) + 2.5 * crossing.any(axis=0) + 1.2 * misleading
            cost += _REMOTENESS - 0.7 * leaning
            best = np.argmin(np.where(free, cost, np.inf))
            centres[i], taken = middles[best], np.vstack([taken, boxes[best]])
            if _GAPS[best] > _GAPS[0] or misleading[best]:
                leaders.append(anchor + np.outer([1.5, _GAPS[best] + 1], _DIRECTIONS[best]))
                marks = np.vstack([marks, anchor + _ALONG[4::5, 0] * _STEPS[best]])
                costs = np.append(costs, np.full(8, 0.7))
        return centres, leaders


class RimLabels(Labels):
    """For many long names in the unit circle: they stand outside it, in order of angle."""

    def _place(self, halves: Floats, frame: Floats) -> Placement:
        origin, (right, _) = self._on_page([(0, 0), (1, 0)])
        radius, tips = right - origin[0], self._on_page(self._anchors) - origin
        angles, pitch = np.arctan2(tips[:, 1], tips[:, 0]), 2 * halves[:, 1].max() + 0.3
        bottom, top = frame[1::2] - origin[1] + (pitch / 2 + 0.1, -pitch / 2 - 0.1)
        centres, leaders = np.full_like(tips, np.nan), []
        for side in (1, -1):
            own = np.flatnonzero((tips[:, 0] >= 0) == (side > 0))
            own = own[: max(int((top - bottom) // pitch) + 1, 0)]
            own = own[np.argsort(np.sin(angles[own]), kind="stable")]
            heights = _apart((radius + 6) * np.sin(angles[own]), pitch, bottom, top)
            for i, y in zip(own, heights, strict=True):
                x = side * np.sqrt(max((radius + 10) ** 2 - max(abs(y) - pitch / 2, 0) ** 2, 36))
                middle = origin + np.array([x + side * halves[i, 0], y])
                if _within(_around(middle[None], halves[i]), frame)[0]:
                    rim = radius * np.array([np.cos(angles[i]), np.sin(angles[i])])
                    centres[i] = middle
                    self._texts[i].set_multialignment("left" if side > 0 else "right")
                    leaders.append(origin + np.array([tips[i], rim, (x, y)]))
        self._leaders.set(color="#aab1ba", zorder=1.5)
        return centres, leaders


def _apart(heights: Floats, pitch: float, bottom: float, top: float) -> Floats:
    """Rising heights, moved to lie a pitch apart: half as pushed up, and half as pushed down."""
    stack = pitch * np.arange(len(heights))
    feet = heights - stack
    feet = (np.maximum.accumulate(feet) + np.minimum.accumulate(feet[::-1])[::-1]) / 2
    return np.asarray(np.clip(feet, bottom, top - pitch * (len(heights) - 1)) + stack)


def _around(centres: Floats, half: Any) -> Floats:
    return np.hstack([centres - half, centres + half])


def _within(boxes: Floats, frame: Floats) -> Any:
    return np.all((boxes[:, :2] >= frame[:2]) & (boxes[:, 2:] <= frame[2:]), axis=1)


def _meet(a: Floats, b: Floats) -> Any:
    """Which of the boxes a (m, 4) meet which of b (n, 4), each given by two corners."""
    a, b = np.ascontiguousarray(a.T), b.T[:, :, None]  # NumPy is quickest along the many places
    return ((a[0] < b[2]) & (a[2] > b[0]) & (a[1] < b[3]) & (a[3] > b[1])).T
