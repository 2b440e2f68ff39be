"""Variables on a map: which of them to draw, and their arrows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from eigenlens.data.storage import Floats
from eigenlens.model.model import Model
from eigenlens.plot.canvas import NAME_WIDTH, Key, is_narrow, room
from eigenlens.plot.indices import Indices, largest
from eigenlens.plot.labels import Labels, Need
from eigenlens.plot.options import Selection, check_label_count, count_asked, places_of
from eigenlens.plot.style import DASHES, Theme
from eigenlens.present.variable_order import curve_positions

USUAL_COUNT = 12
_LETTERS_ON_NARROW_MAP, _MOST_IN_A_KEY = 150, 16
_REDUNDANT = 100  # among more variables, the strongest are near copies of each other


class Chosen(NamedTuple):
    """The variables to draw, each kind the longest first."""

    fitted: Indices
    supplementary: Indices
    which: str  # words to end a sentence about the fitted ones, if they are not all


def choose(model: Model, fitted: Floats, others: Floats, asked: Selection, usual: int) -> Chosen:
    """Among the vectors of the fitted variables, and those of the supplementary numbers."""
    p = len(fitted)
    lengths, other_lengths = np.linalg.norm(fitted, axis=1), np.linalg.norm(others, axis=1)
    if isinstance(asked, list):
        found = places_by_name(model, asked)
        own, beside = found[found < p], found[found >= model.p] - model.p
        which = f", for {len(own)} of {p:,} variables" if len(own) < p else ""
        return Chosen(own, beside[beside < len(others)], which)
    if asked is None:
        count = min(usual, int(np.sum(lengths >= 0.015 * lengths.max())))  # a shorter one is a dot
        other_count = USUAL_COUNT
    else:
        count = count_asked(asked, p)
        other_count = len(others) if asked is True else min(count, USUAL_COUNT)
        check_label_count("arrows", count + min(other_count, len(others)))
    own = largest(lengths, count)
    which = f", for the {count} strongest of {p:,} variables" if count < p else ""
    redundant = p > _REDUNDANT or curve_positions(model) is not None
    if asked is None and redundant and fitted.shape[1] == 2:
        own = _strongest_in_each_direction(fitted, count)
        which = f", for {len(own)} of {p:,} variables: the strongest in each direction"
    return Chosen(own, largest(other_lengths, other_count), which)


def places_by_name(model: Model, asked: list[str]) -> Indices:
    """Among the variables, then the supplementary numbers. A column stands for all its levels."""
    names = [str(name) for name in (*model.variables, *model.schema.supplementary)]
    levels = {str(each.name): each.labels for each in model.preparation.categories}
    wanted = [name for each in asked for name in levels.get(each, [each])]
    found = np.array(places_of("arrows", wanted, names, "variable"), np.intp)
    check_label_count("arrows", len(found))
    return found


def need_of(asked: Selection) -> Need:
    """An arrow means little without its name."""
    return Need.IMPORTANT if asked is None else Need.REQUIRED


def count_numbers(model: Model) -> int:
    """How many of the variables are numbers. The rest are the indicators of levels."""
    return model.p - len(model.preparation.level_labels)


def _strongest_in_each_direction(vectors: Floats, count: int) -> Indices:
    lengths, angles = np.linalg.norm(vectors, axis=1), np.arctan2(*vectors.T)
    left = np.where(lengths > lengths.max() / 4, lengths, 0)
    chosen: list[np.intp] = []
    apart = np.full(len(vectors), np.pi)  # each one's angle to the nearest that is chosen
    while len(chosen) < count and left.any():
        chosen.append(np.argmax(left**2 * apart))
        turns = (angles - angles[chosen[-1]] + np.pi) % (2 * np.pi) - np.pi
        apart = np.minimum(apart, np.abs(turns))
        left[apart <= np.radians(7)] = 0
    return np.array(chosen, np.intp)


class Arrows(NamedTuple):
    names: list[str]
    tails: Floats
    tips: Floats

    @classmethod
    def of(cls, names: list[str], vectors: Floats, top: float, step: float) -> "Arrows":
        """Along a single component each has a height of its own, from `top` down by `step`."""
        if vectors.shape[1] == 2:
            return cls(names, np.zeros_like(vectors), vectors)
        heights = top - step * np.argsort(np.argsort(-vectors[:, 0], kind="stable"))
        tails = np.column_stack([np.zeros_like(heights), heights])
        return cls(names, tails, np.column_stack([vectors, heights]))

    @property
    def widths(self) -> Floats:
        """Of the names, in inches."""
        letters = [max(map(len, name.split("\n"))) for name in self.names]
        return Theme.current().letter * np.array(letters, float)

    def numbered(self, first: int) -> "Arrows":
        return self._replace(names=[str(first + at) for at in range(len(self.names))])

    def label_ends(self, inch: float, most: float = np.inf) -> Floats:
        """Where each name would end beside its tip, given an inch in the map's units."""
        along = self.tips - self.tails
        sideways = np.clip(2 * np.cos(np.arctan2(along[:, 1], along[:, 0])), -1, 1)
        return self.tips + np.outer(np.minimum(self.widths, most) * inch * sideways, (1, 0))

    def draw(
        self,
        labels: Labels,
        need: Need,
        colors: Sequence[Any] | None = None,
        dashed: bool = False,
    ) -> None:
        theme = Theme.current()
        ink = theme.secondary if dashed else theme.ink
        colors = [ink] * len(self.tips) if colors is None else colors
        style: dict[str, Any] = {"shrinkA": 0, "shrinkB": 0, "mutation_scale": 8, "zorder": 5}
        for tail, tip, color in zip(self.tails, self.tips, colors, strict=True):
            if dashed:  # only the shaft: a dashed head would fray
                labels.ax.plot(*np.c_[tail, tip], color=color, lw=1, dashes=DASHES, zorder=5)
            if np.any(tail != tip):
                start = tip + (tail - tip) * (0.02 if dashed else 1)
                arrow = FancyArrowPatch(start, tip, arrowstyle="-|>,head_width=.18", **style)
                arrow.set(color=color, linewidth=0.9, in_layout=False)
                labels.ax.add_artist(arrow)
        labels.avoid_lines(self.tails, self.tips)
        labels.avoid(self.tips, 2)
        text: dict[str, Any] = {"size": theme.medium, "style": "italic" if dashed else "normal"}
        labels.add(self.names, self.tips, ink, self.tips - self.tails, need=need, **text)

    def draw_as_points(self, labels: Labels, need: Need) -> None:
        """Only the tips, for what has a place and no direction."""
        if self.names:
            theme = Theme.current()
            labels.ax.plot(*self.tips.T, "s", color=theme.ink, mec=theme.paper, ms=5.5, zorder=5)
            labels.avoid(self.tips, 8)
            labels.add(self.names, self.tips, theme.ink, need=need, size=0.8 * theme.size)


def name_length(ax: Axes | None) -> int:
    """The letters that a variable's name may have on a map, or on a narrow one in its key."""
    theme = Theme.current()
    return max(int((room(ax) - 8 * theme.em) / theme.letter), 16) if is_narrow(ax) else NAME_WIDTH


def numbered_if_crowded(ax: Axes | None, *groups: Arrows) -> tuple[list[Arrows], list[Key]]:
    """Long names would bury a narrow map. It gets numbers instead, and a key to them."""
    names = [name for arrows in groups for name in arrows.names]
    crowded = sum(len(name) + 2 for name in names) > _LETTERS_ON_NARROW_MAP
    if not (is_narrow(ax) and crowded and len(names) <= _MOST_IN_A_KEY):
        return list(groups), []
    firsts = np.cumsum([1, *(len(arrows.names) for arrows in groups[:-1])]).tolist()
    entries = [f"{number}  {name}" for number, name in enumerate(names, 1)]
    key = Key([Line2D([], [], linestyle="")] * len(names), entries, "Variables")
    return [arrows.numbered(first) for arrows, first in zip(groups, firsts, strict=True)], [key]
