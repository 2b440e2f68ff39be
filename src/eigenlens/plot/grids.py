"""Axes with a named row for each variable, and the cells of a heat map."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh

from eigenlens.data.storage import Floats
from eigenlens.plot.canvas import FileFigure, ShrinkToFit, axes, is_narrow, on_two_lines, room
from eigenlens.plot.indices import Indices, labels_for
from eigenlens.plot.style import DIVERGING, Theme, verbatim

_LONGEST, _SHORTEST = 56, 12  # letters on a line of a name
_LONGEST_HEAD = 20  # letters; columns with longer names go by number
_MOST_LEVEL_NUMBERS = 20  # that fit side by side without shrinking
_LETTER, _TWO_LINES = 0.46, 2.1  # ems


def longest_line(texts: Iterable[str]) -> int:
    return max(len(line) for text in texts for line in text.split("\n"))


def _row_labels(
    ax: Axes | None, names: Sequence[Hashable], chosen: Indices, ems: float
) -> list[str]:
    """As long as they may be beside so many `ems`, and on two lines where the height allows."""
    em = Theme.current().em
    letters = int(np.clip((room(ax) / em - ems - 1) / _LETTER, _SHORTEST, _LONGEST))
    labels = labels_for(names, chosen, letters)
    if ax is not None and not isinstance(ax.figure, FileFigure):
        has_height = ax.bbox.height / ax.figure.dpi > _TWO_LINES * em * len(chosen)
    else:
        has_height = True
    if not has_height or labels == labels_for(names, chosen, _LONGEST):
        return labels
    return [on_two_lines(each, letters) for each in labels_for(names, chosen, 2 * letters - 4)]


def _axes_beside(
    ax: Axes | None, labels: list[str], ems: float, pitch: float, right: float, below: float = 2
) -> Axes:
    em, left = Theme.current().em, 1 + _LETTER * longest_line(labels)
    if any("\n" in label for label in labels):
        pitch = max(pitch, _TWO_LINES)
    height = pitch * len(labels) * em
    return axes(ax, ems * em, height, left=left, right=right, below=below, keep_shape=False)


def axes_with_rows(
    ax: Axes | None, names: Sequence[Hashable], chosen: Indices, ems: float, right: float
) -> Axes:
    """At least so many `ems` wide."""
    labels = _row_labels(ax, names, chosen, ems + right)
    pitch = float(np.interp(len(chosen), [1, 5, 12, 40], [8, 2.4, 1.85, 1.27]))
    ax = _axes_beside(ax, labels, max(ems, 16), pitch, right)
    _name_rows(ax, labels)
    return ax


def axes_with_pairs(ax: Axes | None, names: Sequence[Hashable], chosen: Indices) -> Axes:
    """For the lower triangle of a matrix, without its diagonal."""
    size, right = len(chosen) - 1, 6
    labels, heads = _row_labels(ax, names, chosen, right + size + 1), labels_for(names, chosen, 99)
    numbered = longest_line(heads) > _LONGEST_HEAD
    if numbered:  # and then the first variable needs a row too, for its name and number
        heads = [str(number) for number in range(1, len(chosen) + 1)]
        labels = [f"{label}  {head}" for label, head in zip(labels, heads, strict=True)]
    labels = labels if numbered else labels[1:]
    side = float(np.clip((1.5 if is_narrow(ax) else 2.9) * size, 11.5, 35))
    ax = _axes_beside(ax, labels, side, side / size, right, _LETTER * longest_line(heads) - 1)
    _name_rows(ax, labels, first=-1 if numbered else 0)
    name_columns(ax, heads[:-1], upright=not numbered or size > _MOST_LEVEL_NUMBERS)
    return ax


def _name_rows(ax: Axes, labels: list[str], first: int = 0) -> None:
    ax.tick_params("y", length=0)
    ax.yaxis.grid(False)
    places = range(first, first + len(labels))
    ticks = ax.yaxis.set_ticks(places, labels, linespacing=1, **verbatim(labels))
    ax.set_ylim(places[-1] + 0.5, first - 0.5)
    ems = 2.3 if any("\n" in label for label in labels) else 1.25
    ShrinkToFit(ax, [tick.label1 for tick in ticks], down=ems * len(labels))


def name_columns(ax: Axes, labels: list[str], upright: bool = False) -> None:
    ax.tick_params("x", length=0)
    style: dict[str, Any] = verbatim(labels) | {"rotation": 90 if upright else 0}
    ticks = ax.xaxis.set_ticks(range(len(labels)), labels, **style)
    ems = 1.25 if upright else 0.6 * longest_line(labels) + 0.7
    ShrinkToFit(ax, [tick.label1 for tick in ticks], across=ems * len(labels))


def cells(ax: Axes, values: Floats, top: float) -> QuadMesh:
    rows, columns = values.shape
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    paper = Theme.current().paper
    ax.grid(False)
    mesh = ax.pcolormesh(*edges, values, cmap=DIVERGING, vmin=-top, vmax=top, ec=paper, lw=0.5)
    ax.spines[:].set_visible(False)
    return mesh


def write_values(
    ax: Axes, values: Floats, top: float, written: Callable[[float], str], salient: float
) -> None:
    """Each in its cell, in a colour that reads there."""
    style: dict[str, Any] = {"ha": "center", "va": "center_baseline", "in_layout": False}
    style["size"] = 0.8 * Theme.current().size
    sizes = np.abs(values)
    inks = np.select([sizes > 0.78 * top, sizes >= salient], ["white", "#1f2933"], "#68717c")
    texts = [
        ax.text(j, i, written(values[i, j]).replace("-", "−"), color=inks[i, j], **style)
        for i, j in np.argwhere(~np.isnan(values))
    ]
    ems = 0.66 * max((len(text.get_text()) for text in texts), default=1) + 0.1
    ShrinkToFit(ax, texts, across=ems * values.shape[1], down=1.25 * len(values))
