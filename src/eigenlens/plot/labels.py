"""Labels that keep clear of each other. They are placed at each draw, and so at any size."""

from collections.abc import Sequence
from enum import IntEnum, auto
from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.text import Text
from numpy.typing import ArrayLike

from eigenlens.data.storage import Floats
from eigenlens.plot.canvas import pixels_per_point
from eigenlens.plot.indices import Mask
from eigenlens.plot.style import Theme, verbatim

_ALONG = np.linspace(0, 1, 40)[:, None, None]
_PADDING = (1.2, 0.5)
_MOST_MARKS = 1500
_MOST_COVER = 0.22  # of the axes; more labels might fit, but would bury the picture


class _Candidates(NamedTuple):
    """The places where a label may stand: in 24 directions from its point, at several gaps."""

    angles: Floats
    gaps: Floats
    directions: Floats

    @classmethod
    def at(cls, *gaps: float) -> "_Candidates":
        angles, each = (grid.ravel() for grid in np.meshgrid(np.arange(24) * np.pi / 12, gaps))
        return cls(angles, each, np.column_stack([np.cos(angles), np.sin(angles)]))

    @property
    def steps(self) -> Floats:
        return self.directions * self.gaps[:, None]

    def centres(self, anchor: Floats, half: Floats) -> Floats:
        return np.asarray(anchor + self.steps + half * np.clip(2 * self.directions, -1, 1))


_NEAR = _Candidates.at(3.5, 11, 19, 29, 42)
_FAR = _Candidates.at(56, 72, 90, 112)


class Need(IntEnum):
    """How far a label goes to be drawn."""

    OPTIONAL = auto()  # only near its point, and while the labels leave the picture visible
    IMPORTANT = auto()  # also far from it
    REQUIRED = auto()  # and at last over other labels


class _Label(NamedTuple):
    text: Text
    point: Floats
    leaning: float  # the angle in which it would rather stand
    need: Need


class _Layout:
    """The labels on the page, as they are placed. All lengths are in points."""

    def __init__(self, anchors: Floats, halves: Floats, frame: Floats) -> None:
        self.anchors, self.halves, self.frame = anchors, halves, frame
        self.centres = np.full_like(anchors, np.nan)
        self.leaders: list[Floats] = []

    @property
    def placed(self) -> Mask:
        return np.asarray(~np.isnan(self.centres[:, 0]))

    @property
    def taken(self) -> Floats:
        placed = self.placed
        return _around(self.centres[placed], self.halves[placed])


class Labels(Artist):
    """Each label, in the order added, takes the free place that hides least and lies nearest.

    One that stands off gets a line to its point. One with no free place is left out, and the
    figure then says how many are shown.
    """

    def __init__(self, ax: Axes) -> None:
        super().__init__()
        theme, self.ax = Theme.current(), ax
        self._labels: list[_Label] = []
        self._marks, self._costs = np.empty((0, 2)), np.empty(0)
        self._leaders = LineCollection([], colors=theme.muted, linewidths=0.4, zorder=4)
        self._backing = PolyCollection([], fc=theme.paper, linewidths=0, alpha=0.7, zorder=5.5)
        for each in (self._leaders, self._backing):
            ax.add_collection(each, autolim=False).set_in_layout(False)
        self._tally = ax.text(0.99, 0.01, "", transform=ax.transAxes, ha="right", va="bottom")
        self._tally.set(size=theme.small, color=theme.muted, gid="tally", zorder=6)
        self._tally.set(in_layout=False, visible=False)
        self.set(zorder=-1, in_layout=False)  # so it is drawn, and arranges, ahead of the texts
        ax.add_artist(self)

    @classmethod
    def of(cls, ax: Axes) -> Self:
        """Those of an earlier map on the same axes, or else new ones."""
        return next((each for each in ax.artists if isinstance(each, cls)), None) or cls(ax)

    def add(
        self,
        names: Sequence[str],
        points: ArrayLike,
        colors: str | Sequence[str],
        leanings: ArrayLike | None = None,
        *,
        need: Need = Need.OPTIONAL,
        **style: Any,
    ) -> None:
        """Name some points (m, 2). A label leans away from the origin, or along `leanings`."""
        style |= verbatim(names) | {"ha": "center", "va": "center", "zorder": 6, "gid": "label"}
        colors = [colors] * len(names) if isinstance(colors, str) else colors
        points = np.reshape(points, (-1, 2))
        across, up = np.reshape(points if leanings is None else leanings, (-1, 2)).T
        angles = np.arctan2(up, across)
        for name, point, color, angle in zip(names, points, colors, angles, strict=True):
            text = self.ax.text(point[0], point[1], name, color=color, in_layout=False, **style)
            self._labels.append(_Label(text, point, angle, need))

    def avoid(self, points: Floats, cost: float = 1.0) -> None:
        """Keep labels off these marks where there is room. Of very many, some stand for all."""
        points = points[:: len(points) // _MOST_MARKS + 1]
        self._marks = np.vstack([self._marks, points])
        self._costs = np.append(self._costs, np.full(len(points), cost))

    def avoid_lines(self, starts: Floats, ends: Floats, cost: float = 0.5) -> None:
        self.avoid(np.reshape(starts + _ALONG * (ends - starts), (-1, 2)), cost)

    def draw(self, renderer: RendererBase) -> None:
        if not self._labels:
            return
        self._point = pixels_per_point(renderer)
        texts = [label.text for label in self._labels]
        for text in texts:
            text.set_visible(True)
        sizes = np.array([text.get_window_extent(renderer).size for text in texts])
        halves, frame = sizes / self._point / 2 + _PADDING, self._frame()
        anchors = self._on_page([label.point for label in self._labels])
        self._place(layout := _Layout(anchors, halves, frame))
        self._tally.set(visible=not layout.placed.all(), text="")
        if self._tally.get_visible():  # again, above the line that says so
            frame[1] += 1.5 * self._tally.get_fontproperties().get_size()
            self._place(layout := _Layout(anchors, halves, frame))
            self._tally.set_text(f"{layout.placed.sum()} of {len(texts)} labels shown")
        centres = self._in_data(layout.centres)
        for text, (x, y), placed in zip(texts, centres, layout.placed, strict=True):
            text.set_visible(placed)
            if placed:
                text.set_position((x, y))
        corners = layout.centres[:, None] + halves[:, None] * [(-1, -1), (1, -1), (1, 1), (-1, 1)]
        self._backing.set_verts(list(self._in_data(corners[layout.placed])))
        self._leaders.set_segments([self._in_data(line) for line in layout.leaders])

    def _frame(self) -> Floats:
        return np.array(self.ax.bbox.extents) / self._point

    def _on_page(self, points: ArrayLike) -> Floats:
        return np.asarray(self.ax.transData.transform(np.array(points)) / self._point)

    def _in_data(self, points: Floats) -> Floats:
        pixels = points.reshape(-1, 2) * self._point
        return self.ax.transData.inverted().transform(pixels).reshape(points.shape)

    def _place(self, layout: _Layout) -> None:
        in_view = _within(_around(layout.anchors, 0), self._frame())
        areas = 4 * layout.halves.prod(axis=1) * in_view
        budget = _MOST_COVER * np.prod(layout.frame[2:] - layout.frame[:2])
        important = [label.need > Need.OPTIONAL for label in self._labels]
        wanted = (np.cumsum(areas) - areas < budget) | important
        self._place_each(layout, in_view & wanted)

    def _place_each(self, layout: _Layout, wanted: Mask) -> None:
        marks, costs = self._on_page(self._marks), self._costs
        for i in np.flatnonzero(wanted).tolist():
            anchor, half = layout.anchors[i], layout.halves[i]
            places, allowed = _allowed(layout, i, self._labels[i].need)
            if not allowed.any():
                continue
            centres = places.centres(anchor, half)
            boxes, reach = _around(centres, half), places.gaps[-1] + 4
            near = np.all(np.abs(marks - anchor) < 2 * half + reach, axis=1)
            hidden = _meet(boxes, _around(marks[near], 2)) @ costs[near]
            # Beside another label's point, it would be taken for that one's.
            others = np.delete(layout.anchors, i, axis=0)
            misleading = np.asarray(_meet(boxes, _around(others, 5.5)).any(axis=1))
            path = _around(np.reshape(anchor + _ALONG[9::5] * places.steps, (-1, 2)), 0)
            apart = np.abs(others - anchor).max(axis=1)
            obstacles = np.vstack([layout.taken, _around(others[(apart > 6) & (apart < reach)], 3)])
            crossing = _meet(path, obstacles).any(axis=1).reshape(-1, len(boxes)).any(axis=0)
            cost = 3 * np.sqrt(hidden) + 2.5 * crossing + 1.2 * misleading + places.gaps / 10
            cost += 0.3 * np.abs(np.sin(2 * places.angles))  # a corner is less clear than a side
            cost -= 0.7 * np.cos(places.angles - self._labels[i].leaning)
            best = np.argmin(np.where(allowed, cost, np.inf))
            layout.centres[i] = centres[best]
            if places.gaps[best] > _NEAR.gaps[0] or misleading[best]:
                ends = np.outer([1.5, places.gaps[best] + 1], places.directions[best])
                layout.leaders.append(anchor + ends)
                marks = np.vstack([marks, anchor + _ALONG[4::5, 0] * places.steps[best]])
                costs = np.append(costs, np.full(8, 0.7))


def _allowed(layout: _Layout, i: int, need: Need) -> tuple[_Candidates, Mask]:
    """Some places for a label, and which of them it may take."""
    anchor, half, taken = layout.anchors[i], layout.halves[i], layout.taken
    for places in (_NEAR,) if need is Need.OPTIONAL else (_NEAR, _FAR):
        boxes = _around(places.centres(anchor, half), half)
        free = _within(boxes, layout.frame) & ~_meet(boxes, taken).any(axis=1)
        if free.any():
            break
    if free.any() or need is not Need.REQUIRED:
        return places, free
    boxes = _around(_NEAR.centres(anchor, half), half)
    clashes = _meet(boxes, taken).sum(axis=1) + len(taken) * ~_within(boxes, layout.frame)
    return _NEAR, clashes == clashes.min()


class RimLabels(Labels):
    """For many long names in the unit circle: they stand outside it, in order of angle.

    Those that find no room there stand among the arrows.
    """

    def _place(self, layout: _Layout) -> None:
        halves, frame = layout.halves, layout.frame
        origin, (right, _) = self._on_page([(0, 0), (1, 0)])
        radius, tips = right - origin[0], layout.anchors - origin
        angles, pitch = np.arctan2(tips[:, 1], tips[:, 0]), 2 * halves[:, 1].max() + 0.3
        bottom, top = frame[1::2] - origin[1] + (pitch / 2 + 0.1, -pitch / 2 - 0.1)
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
                    layout.centres[i] = middle
                    self._labels[i].text.set_multialignment("left" if side > 0 else "right")
                    layout.leaders.append(origin + np.array([tips[i], rim, (x, y)]))
        self._leaders.set(alpha=0.5, zorder=1.5)
        self._place_each(layout, ~layout.placed)


def _apart(heights: Floats, pitch: float, bottom: float, top: float) -> Floats:
    """Rising heights, moved to lie a pitch apart: half as pushed up, and half as pushed down."""
    stack = pitch * np.arange(len(heights))
    feet = heights - stack
    feet = (np.maximum.accumulate(feet) + np.minimum.accumulate(feet[::-1])[::-1]) / 2
    return np.asarray(np.clip(feet, bottom, top - pitch * (len(heights) - 1)) + stack)


def _around(centres: Floats, half: Floats | float) -> Floats:
    return np.hstack([centres - half, centres + half])


def _within(boxes: Floats, frame: Floats) -> Mask:
    return np.asarray(np.all((boxes[:, :2] >= frame[:2]) & (boxes[:, 2:] <= frame[2:]), axis=1))


def _meet(a: Floats, b: Floats) -> Mask:
    """Which of the boxes a (m, 4) meet which of b (n, 4), each given by two corners."""
    a, b = np.ascontiguousarray(a.T), b.T[:, :, None]  # NumPy is quickest along the many places
    return np.asarray((a[0] < b[2]) & (a[2] > b[0]) & (a[1] < b[3]) & (a[3] > b[1])).T
