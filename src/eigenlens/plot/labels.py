"""Labels that never overlap. They are placed whenever the figure is drawn, at any size."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.text import Text

from eigenlens.plot.canvas import MUTED, SMALL, BeforeDrawing, verbatim
from eigenlens.sources.storage import Floats

# A label may stand in any of these directions from its point, at any of these gaps, in points.
_ANGLES, _GAPS = (
    grid.ravel() for grid in np.meshgrid(np.arange(24) * np.pi / 12, [3.5, 11, 19, 29, 42])
)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_ALONG = np.linspace(0, 1, 40)[:, None, None]
_MOST_MARKS = 1500


class Labels:
    """Each label, in the order added, takes the free place that hides least and lies nearest.

    One that stands off gets a line to its point. One with no free place is left out, and the
    figure then says how many are shown.
    """

    def __init__(self, ax: Axes) -> None:
        self.ax = ax
        self.texts: list[Text] = []
        self._anchors: list[Any] = []
        self._leanings: list[Any] = []
        self._marks, self._costs = np.empty((0, 2)), np.empty(0)
        self._leaders = LineCollection([], colors=MUTED, linewidths=0.4, zorder=4)
        ax.add_collection(self._leaders, autolim=False)
        self._tally = ax.text(0.99, 0.01, "", transform=ax.transAxes, ha="right", va="bottom")
        self._tally.set(size=SMALL, color=MUTED, in_layout=False, visible=False)
        BeforeDrawing(ax, self._arrange)

    def add(
        self, names: Sequence[str], points: Any, colors: Any, leanings: Any = None, **style: Any
    ) -> None:
        """Name some points (m, 2). A label leans away from the origin, or along `leanings`."""
        style |= verbatim(names) | {"ha": "center", "va": "center", "zorder": 6, "gid": "label"}
        colors = [colors] * len(names) if isinstance(colors, str) else colors
        for name, point, color in zip(names, points, colors, strict=True):
            self.texts.append(self.ax.text(*point, name, color=color, in_layout=False, **style))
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
        if not self.texts:
            return
        point = renderer.points_to_pixels(1.0)
        for text in self.texts:
            text.set_visible(True)
        sizes = np.array([text.get_window_extent(renderer).size for text in self.texts]) / point
        centres, leaders = self._places(sizes, point, np.empty((0, 4)))
        crowded = bool(np.isnan(centres).any())
        self._tally.set(visible=crowded, text=f"{len(sizes)} of {len(sizes)} labels shown")
        if crowded:
            corner = self._tally.get_window_extent(renderer).extents / point
            centres, leaders = self._places(sizes, point, corner[None])
        placed = ~np.isnan(centres[:, 0])
        self._tally.set_text(f"{placed.sum()} of {len(sizes)} labels shown")
        to_data = self.ax.transData.inverted().transform
        for text, centre, fits in zip(self.texts, centres, placed, strict=True):
            text.set_visible(fits)
            if fits:
                text.set_position(tuple(to_data(centre * point)))
        self._leaders.set_segments([to_data(line * point) for line in leaders])

    def _places(self, sizes: Floats, point: float, taken: Floats) -> tuple[Floats, list[Floats]]:
        """The labels' centres, or NaN, and the lines that lead to them. All is in points."""
        anchors = self.ax.transData.transform(np.array(self._anchors)) / point
        marks, costs = self.ax.transData.transform(self._marks) / point, self._costs
        frame = self.ax.bbox.extents / point
        centres, leaders = np.full_like(anchors, np.nan), []
        for i, (anchor, half) in enumerate(zip(anchors, sizes / 2 + (1.2, 0.5), strict=True)):
            if (anchor < frame[:2]).any() or (anchor > frame[2:]).any():
                continue
            touch = anchor + _DIRECTIONS * _GAPS[:, None]
            middle = touch + half * np.clip(2 * _DIRECTIONS, -1, 1)
            boxes = np.hstack([middle - half, middle + half])
            free = np.all((boxes[:, :2] >= frame[:2]) & (boxes[:, 2:] <= frame[2:]), axis=1)
            free &= ~_meet(boxes, taken).any(axis=1)
            near = np.all(np.abs(marks - anchor) < 2 * half + _GAPS[-1] + 2, axis=1)
            hidden = _meet(boxes, np.hstack([marks[near] - 2, marks[near] + 2])) @ costs[near]
            steps = np.reshape(anchor + _ALONG[4::5] * (touch - anchor), (-1, 2))
            crossed = _meet(np.hstack([steps, steps]), taken).any(axis=1).reshape(-1, len(touch))
            leaning = np.arctan2(*self._leanings[i][::-1])
            cost = 3 * np.sqrt(hidden) + _GAPS / 9 - 0.5 * np.cos(_ANGLES - leaning)
            cost += 4 * crossed.any(axis=0) + 0.3 * np.abs(np.sin(2 * _ANGLES))
            if not free.any():
                continue
            best = np.argmin(np.where(free, cost, np.inf))
            centres[i], taken = middle[best], np.vstack([taken, boxes[best]])
            if _GAPS[best] > _GAPS[0]:
                leaders.append(np.array([anchor + 2.5 * _DIRECTIONS[best], touch[best]]))
                marks = np.vstack([marks, np.linspace(anchor, touch[best], 8)])
                costs = np.append(costs, np.full(8, 0.7))
        return centres, leaders


def _meet(a: Floats, b: Floats) -> Any:
    """Which of the boxes a (m, 4) meet which of b (n, 4), each given by two corners."""
    a = a[:, :, None]
    return (a[:, 0] < b[:, 2]) & (a[:, 2] > b[:, 0]) & (a[:, 1] < b[:, 3]) & (a[:, 3] > b[:, 1])
