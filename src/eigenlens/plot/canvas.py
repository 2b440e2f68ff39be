"""What all the figures share: their axes, and the caption, legend and colour bar around those."""

from collections.abc import Iterable, Sequence
from textwrap import fill
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import XAxis, YAxis
from matplotlib.backend_bases import RendererBase
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.container import BarContainer
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.text import Annotation, Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, ScaledTranslation, blended_transform_factory

from eigenlens.errors import InputError
from eigenlens.plot.style import Theme, is_set, setting, verbatim

NAME_WIDTH = 32  # letters
_NARROW = 36  # ems, under which there is no room for a legend beside the axes
# Inches left of, under, right of and over a FileFigure's axes. Lines beyond these would be cut off.
_MARGINS = (0.5, 3.5, 1.5, 0.7)


class FileFigure(Figure):
    """A figure for a file. Its axes have a set size, and it is cut to what lies around them.

    That spares the two further passes which a layout engine takes.
    """

    wanted_width = np.inf  # inches, with all that lies around the axes
    axes_size = (0.0, 0.0)

    def set_axes_size(self, width: float, height: float) -> None:
        self.axes_size = (width, height)
        left, below, right, above = _MARGINS
        across, down = left + width + right, below + height + above
        self.set_size_inches(across, down)
        self.subplots_adjust(left / across, below / down, 1 - right / across, 1 - above / down)


def preferred_width() -> float:
    """The width of figures that the user's style asks for, in inches."""
    return float(rcParams["figure.figsize"][0]) if is_set("figure.figsize") else np.inf


def room(ax: Axes | None) -> float:
    """The inches across that these axes have with their labels, or infinity if they may choose."""
    if ax is None:
        return preferred_width()
    if not isinstance(ax, Axes):
        raise InputError(
            "not-axes",
            "ax must be Matplotlib axes, not {given:quoted}. Give options by name.",
            given=str(ax) if isinstance(ax, str) else type(ax).__name__,
        )
    if isinstance(ax.figure, FileFigure):
        return ax.figure.wanted_width
    spec, across = ax.get_subplotspec(), ax.figure.bbox.width / ax.figure.dpi
    if spec is None:
        return 1.25 * ax.get_position().width * across
    return float(across * len(spec.colspan) / spec.get_gridspec().ncols)


def is_narrow(ax: Axes | None) -> bool:
    return room(ax) < _NARROW * Theme.current().em


def axes(
    ax: Axes | None,
    width: float,
    height: float,
    *,
    left: float = 4.5,
    right: float = 1,
    below: float = 2,
    keep_shape: bool = True,
) -> Axes:
    """The axes to draw on. Ours measure this many inches, or less where there is less room.

    `left`, `right` and `below` are the ems that labels and keys will take around them.
    """
    em, available = Theme.current().em, room(ax)
    fitting = min(width, max(available - (left + right) * em, 0.8))
    width, height = fitting, height * fitting / width if keep_shape else height
    if ax is None:
        import matplotlib.pyplot as plt

        across = available if np.isfinite(available) else width + (left + 6.5) * em
        below += 7.5 if is_narrow(ax) else 6.5  # for the axis and the caption
        ax = plt.figure(figsize=(across, height + below * em), layout="compressed").add_subplot()
    elif isinstance(ax.figure, FileFigure):
        ax.figure.set_axes_size(width, height)
        ax.set_title("", y=1)  # a title with a set place is not laid out at each draw
    restyle(ax)
    return ax


def restyle(ax: Axes) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    restyle_axis(ax.xaxis, "bottom")
    restyle_axis(ax.yaxis, "left")


def restyle_axis(axis: XAxis | YAxis, side: str) -> None:
    theme, tick = Theme.current(), f"{axis.axis_name}tick"
    axis.axes.spines[side].set(
        color=setting("axes.edgecolor", theme.muted), linewidth=setting("axes.linewidth", 0.7)
    )
    axis.set_tick_params(
        color=setting(f"{tick}.color", theme.muted),
        labelcolor=setting(f"{tick}.labelcolor", setting(f"{tick}.color", theme.ink)),
        labelsize=setting(f"{tick}.labelsize", theme.medium),
        length=setting(f"{tick}.major.size", 3),
        width=setting(f"{tick}.major.width", 0.7),
    )
    axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    axis.label.set_color(setting("axes.labelcolor", theme.ink))


def pixels_per_point(renderer: RendererBase) -> float:
    return float(np.asarray(renderer.points_to_pixels(1.0)))


class ShrinkToFit(Artist):
    """Shrinks texts, at each draw, until the axes are so many times their size across and down."""

    def __init__(self, ax: Axes, texts: Sequence[Text], across: float = 1, down: float = 1) -> None:
        super().__init__()
        self._ax, self._texts, self._ems = ax, texts, (across, down)
        self._largest = texts[0].get_fontproperties().get_size() if texts else 0
        self.set(zorder=-1, in_layout=False)
        ax.add_artist(self)

    def draw(self, renderer: RendererBase) -> None:
        size = min(
            self._largest, *np.divide(self._ax.bbox.size, self._ems) / pixels_per_point(renderer)
        )
        for text in self._texts:
            text.set_fontsize(size)


class Caption(Annotation):
    """Small print under the axes and their legend, which wraps to the width of the figure."""

    def __init__(self, ax: Axes, sentences: Iterable[str]) -> None:
        for earlier in [text for text in ax.texts if isinstance(text, Caption)]:
            earlier.remove()
        theme, key = Theme.current(), ax.get_legend()
        self._ax, self._left = ax, 0.0
        under = key if key is not None and key.get_gid() == "below" else ax.xaxis.label
        super().__init__(
            "",
            (0, 0),
            xycoords=(self._span, under),
            xytext=(0, -0.6 * theme.size),
            textcoords="offset points",
            annotation_clip=False,
        )
        self.set(size=theme.small, color=theme.muted, va="top", linespacing=1.35)
        self.set(clip_on=False, gid="caption")
        self.reword(" ".join(filter(None, sentences)))
        ax.add_artist(self)

    def reword(self, words: str) -> None:
        self.words = words
        self.set(text=words, visible=bool(words), **verbatim([words]))

    def _span(self, renderer: RendererBase) -> Bbox:
        return Bbox.from_extents(self._left, 0, self._ax.bbox.x1, 1)

    def update_positions(self, renderer: RendererBase) -> None:
        ax = self._ax
        leftmost = [ax.yaxis.label] if ax.get_ylabel() else ax.get_yticklabels()
        self._left = min([ax.bbox.x0, *(text.get_window_extent(renderer).x0 for text in leftmost)])
        letter = 0.54 * self.get_fontproperties().get_size() * pixels_per_point(renderer)
        letters = max(int(self._span(renderer).width / letter), 30)
        self.set_text("\n".join(fill(line, letters) for line in self.words.splitlines()))
        super().update_positions(renderer)


def with_caption(ax: Axes, caption: bool | str) -> Axes:
    """The axes, with their small print as it is, hidden, or in the user's words."""
    if not isinstance(caption, bool | str):
        raise InputError("bad-caption", "`caption` must be True, False or your own words.")
    if caption is not True:
        for text in ax.texts:
            if isinstance(text, Caption):
                text.reword(caption or "")
            elif text.get_gid() == "tally":
                text.set_alpha(0)
    return ax


def color_bar(ax: Axes, colors: ScalarMappable, title: str, ticks: Any = None) -> Colorbar:
    """At the right of the axes, which keep their size so that panels stay aligned."""
    theme, edge = Theme.current(), ScaledTranslation(1, 0, ax.transAxes)  # type: ignore[arg-type]
    place = blended_transform_factory(ax.figure.dpi_scale_trans + edge, ax.transAxes)
    share = min(0.6, 2.4 * ax.figure.dpi / ax.bbox.height)
    slot = ax.inset_axes((0.12, (1 - share) / 2, 0.1, share), transform=place)
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10]) if ticks is None else ticks
    bar = ax.figure.colorbar(colors, cax=slot, ticks=ticks, format=_tick_text)
    bar.set_label(title, size=theme.medium, color=theme.ink, **verbatim([title]))
    bar.outline.set_visible(False)
    bar.minorticks_off()
    assert bar.solids is not None
    bar.solids.set_alpha(1)
    slot.tick_params(color=theme.muted, labelcolor=theme.ink, labelsize=theme.small, length=2)
    slot.set_title("", y=1)
    return bar


def _tick_text(value: float, _: int) -> str:
    text = f"{value:,.8g}" if abs(value) >= 1e4 else f"{value:z.8g}"  # a year has no comma
    return text.replace("-", "−")


class Key(NamedTuple):
    """One part of a legend."""

    handles: Sequence[Artist]
    names: Sequence[str]
    title: str = ""


def legend(ax: Axes, *keys: Key, below: float = 0) -> Legend:
    """At the right of the axes, or in rows under them: so many ems `below`, or for lack of room.

    In a file, where no user will add a title, a short one takes the free row above.
    """
    theme = Theme.current()
    if not below and (is_narrow(ax) or ax.child_axes):
        below = 3.7
    columns = _columns_below(ax, keys) if below else 1
    handles, names, headings = _entries(keys, in_columns=columns >= len(keys))
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.02, 1)}
    fits_in_a_row = sum(len(name) + 6 for name in names) * theme.letter <= 4.4
    if below:
        lowered = ax.transAxes + ScaledTranslation(0, -below * theme.em, ax.figure.dpi_scale_trans)
        place |= {"bbox_to_anchor": (0, 0), "bbox_transform": lowered}
        place["ncols"] = min(columns, len(names))
        if headings:
            place["ncols"] = len(keys) if columns >= len(keys) else 1
    elif isinstance(ax.figure, FileFigure) and not headings and fits_in_a_row:
        place = {"loc": "lower left", "bbox_to_anchor": (0, 1.01), "ncols": len(names)}
    drawn = ax.legend(
        handles,
        names,
        title="" if headings else keys[0].title,
        frameon=False,
        fontsize=setting("legend.fontsize", theme.medium),
        title_fontsize=setting("legend.title_fontsize", theme.medium),
        alignment="left",
        borderaxespad=0,
        borderpad=0.1,
        handlelength=1.3,
        handletextpad=0.4,
        columnspacing=1.3,
        **place,
    )
    drawn.set_gid("below" if below else "beside")
    for at, text in enumerate(drawn.get_texts()):
        text.set(color=theme.muted if at in headings else theme.ink, **verbatim(names))
    drawn.get_title().set(color=theme.muted, **verbatim([keys[0].title]))
    return drawn


def _columns_below(ax: Axes | None, keys: Sequence[Key]) -> int:
    theme = Theme.current()
    letters = (min(room(ax), 5.8) - 3.5 * theme.em) / theme.letter
    titles = [key.title for key in keys] if len(keys) > 1 else []
    longest = max(map(len, [*titles, *(name for key in keys for name in key.names)]))
    return max(int(letters // (longest + 5)), 1)


def ems_below(ax: Axes | None, keys: Sequence[Key]) -> float:
    """About how much height their legend will take under the axes."""
    if not keys or not is_narrow(ax):
        return 1
    lines, columns = [len(key.names) for key in keys], _columns_below(ax, keys)
    if len(keys) == 1:
        return 2.3 + 1.3 * float(np.ceil(lines[0] / columns))
    return 2.3 + 1.3 * (max(lines) if columns >= len(keys) else sum(lines) + len(keys))


def _entries(keys: Sequence[Key], in_columns: bool) -> tuple[list[Artist], list[str], list[int]]:
    """The handles and names of a legend, and which of them are the headings of several parts."""
    if len(keys) == 1:
        return list(keys[0].handles), list(keys[0].names), []
    handles: list[Artist] = []
    names: list[str] = []
    headings, blank = [], Line2D([], [], linestyle="")
    for key in keys:
        padding = max(len(each.names) for each in keys) - len(key.names) if in_columns else 0
        headings.append(len(names))
        handles += [blank, *key.handles, *[blank] * padding]
        names += [key.title, *key.names, *[""] * padding]
    return handles, names, headings


def plain_bars(bars: BarContainer) -> BarContainer:
    """Without outlines. They lie inside the axes, so the layout need not measure them."""
    for bar in bars:
        bar.set(linewidth=0, in_layout=False)
    return bars


def on_two_lines(text: str, longest: int) -> str:
    """A text of over `longest` letters, broken at the space or underscore nearest its middle."""
    if len(text) <= longest:
        return text
    breaks = [at + 1 for at, letter in enumerate(text) if letter in " _"]
    at = min(breaks, key=lambda at: abs(2 * at - len(text)), default=0)
    if not len(text) / 4 <= at <= 3 * len(text) / 4:
        at = len(text) // 2
    return f"{text[:at].rstrip()}\n{text[at:]}"
