"""Variables on a map: which of them to draw, and their arrows."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.patches import FancyArrowPatch

from eigenlens.data.storage import Floats
from eigenlens.plot.canvas import INK, MEDIUM, RED, shown
from eigenlens.plot.labels import Labels
from eigenlens.plot.row_sample import largest

MANY = 40
LETTER = 0.066  # inches, on average


def strongest(vectors: Floats, count: int) -> tuple[Any, str]:
    """The variables to draw, the longest first, and words that say which they are."""
    p, lengths = len(vectors), np.linalg.norm(vectors, axis=1)
    count = min(count, int(np.sum(lengths >= 0.015 * lengths.max())))  # a shorter one is a dot
    if p == count:
        return largest(lengths, p), ""
    if p <= MANY or vectors.shape[1] == 1:
        return largest(lengths, count), f", for the {count} strongest of {p:,} variables"
    # Among many, the longest are near copies of each other, and would hide every contrast.
    angles, left = np.arctan2(*vectors.T), lengths * (lengths > lengths.max() / 4)
    chosen: list[Any] = []
    apart = np.full(p, np.pi)
    while len(chosen) < count and left.any():
        chosen.append(np.argmax(left**2 * apart))
        apart = np.minimum(
            apart, np.abs((angles - angles[chosen[-1]] + np.pi) % (2 * np.pi) - np.pi)
        )
        left = left * (apart > np.radians(7))
    return np.array(
        chosen
    ), f", for {len(chosen)} of {p:,} variables: the strongest in each direction"


class Arrows(NamedTuple):
    names: list[str]
    tails: Floats
    tips: Floats

    @classmethod
    def of(
        cls,
        names: Sequence[object],
        vectors: Floats,
        top: float,
        step: float,
        label: Callable[[object], str] = shown,
    ) -> "Arrows":
        """Along a single component each has a level of its own, from `top` down by `step`."""
        texts = [label(name) for name in names]
        if vectors.shape[1] == 2:
            return cls(texts, np.zeros_like(vectors), vectors)
        levels = top - step * np.argsort(np.argsort(-vectors[:, 0], kind="stable"))
        return cls(texts, np.column_stack([0 * levels, levels]), np.column_stack([vectors, levels]))

    @property
    def widths(self) -> list[float]:
        """Of the names, in inches."""
        return [LETTER * max(map(len, name.split("\n"))) for name in self.names]

    def reach(self, inch: float, most: float = np.inf) -> Floats:
        """Where each name would end beside its tip, given an inch in the map's units."""
        widths = np.minimum(self.widths, most) * inch
        along = self.tips - self.tails
        sideways = np.clip(2 * np.cos(np.arctan2(along[:, 1], along[:, 0])), -1, 1)
        return self.tips + np.column_stack([widths * sideways, 0 * widths])

    def draw(self, labels: Labels, colors: Any = None, dashed: bool = False) -> None:
        ink = RED if dashed else INK
        colors = [ink] * len(self.tips) if colors is None else colors
        style: dict[str, Any] = {"shrinkA": 0, "shrinkB": 0, "mutation_scale": 8, "zorder": 5}
        for tail, tip, color in zip(self.tails, self.tips, colors, strict=True):
            if dashed:  # only the shaft: a dashed head would fray
                labels.ax.plot(*np.c_[tail, tip], color=color, lw=1, dashes=(4, 2), zorder=5)
            if np.any(tail != tip):
                start = tip + (tail - tip) * (0.02 if dashed else 1)
                arrow = FancyArrowPatch(start, tip, arrowstyle="-|>,head_width=.18", **style)
                arrow.set(color=color, linewidth=0.9, in_layout=False)
                labels.ax.add_artist(arrow)
        labels.avoid_lines(self.tails, self.tips)
        labels.avoid(self.tips, 2)
        slant = "italic" if dashed else "normal"
        labels.add(self.names, self.tips, ink, self.tips - self.tails, size=MEDIUM, style=slant)
