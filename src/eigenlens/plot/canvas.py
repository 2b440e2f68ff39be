"""What all the figures share: their axes, colours, captions, and the care for users' text.

Styles are set on each artist, so drawing neither needs nor changes a global setting.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.text import Annotation
from matplotlib.ticker import MaxNLocator

from eigenlens.errors import InputError
from eigenlens.names import printable, quoted

INK, MUTED, FAINT = "#1f2933", "#5a6470", "#c9ced6"
BLUE, RED = "#1f5fa0", "#b8431a"
SIGNED = LinearSegmentedColormap.from_list("signed", [RED, "#f0b48f", "white", "#9cc3e4", BLUE])
# Okabe and Ito's colours and then some of Tol's, which the colour-blind can tell apart.
COLORS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#999933", "#882255", "#555555"),
)
LARGE, MEDIUM, SMALL = 10, 8.5, 7.5  # points
NAME_WIDTH = 32


class Sheet(Figure):
    """A figure for a file. Its axes fill it, and it is saved with whatever lies around them."""


def axes(
    ax: Axes | None, width: float, height: float, left: float = 0.7, below: float = 0.3
) -> Axes:
    """The axes to draw on. New ones measure about this many inches, beside the margins."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(
            figsize=(width + left + 0.7, height + below + 0.9), layout="compressed"
        ).gca()
    elif not isinstance(ax, Axes):
        raise InputError(f"ax must be Matplotlib axes, not {quoted(ax)}. Give options by name.")
    elif isinstance(ax.figure, Sheet):
        ax.figure.set_size_inches(width, height)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set(color=MUTED, linewidth=0.7)
    ax.tick_params(color=MUTED, labelcolor=INK, labelsize=MEDIUM, length=3, width=0.7)
    ax.set_title(ax.get_title(), y=1)  # a title with a set place is not laid out at each draw
    ax.grid(False)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
        axis.label.set(size=LARGE, color=INK)
    return ax


def shown(name: object, width: int = NAME_WIDTH) -> str:
    """A user's name as a figure shows it."""
    return printable(name, width)


def verbatim(texts: Iterable[str]) -> dict[str, Any]:
    """Properties that keep these texts from being read as TeX, in fonts that have their letters."""
    families = tuple(rcParams["font.family"])
    letters = frozenset(letter for text in texts if not text.isascii() for letter in text)
    return {"parse_math": False, "usetex": False, "family": _covering(families, letters)}


@lru_cache(64)
def _covering(families: tuple[str, ...], letters: frozenset[str]) -> list[str]:
    """The families, and then any installed ones that add some of the letters."""

    def lacking(path: Any, wanted: frozenset[str]) -> frozenset[str]:
        font = font_manager.get_font(path)
        return frozenset(letter for letter in wanted if not font.get_char_index(ord(letter)))

    found = list(families)
    letters = lacking(font_manager.findfont(font_manager.FontProperties(found)), letters)
    upright = (
        font
        for font in font_manager.fontManager.ttflist
        if (font.style, font.weight) == ("normal", 400)
        and not any(word in font.name for word in ("Last Resort", "Color"))
    )
    for font in sorted(upright, key=lambda font: ("Sans" not in font.name, font.name, font.fname)):
        if not letters:
            break
        if (rest := lacking(font.fname, letters)) != letters:
            found.append(font.name)
            letters = rest
    return found


class BeforeDrawing(Artist):
    """Calls `arrange(renderer)` ahead of the texts, once the size of the axes is final."""

    def __init__(self, ax: Axes, arrange: Callable[[Any], None]) -> None:
        super().__init__()
        self.arrange = arrange
        self.set(zorder=-1, in_layout=False)
        ax.add_artist(self)

    def draw(self, renderer: Any) -> None:
        self.arrange(renderer)


class Caption(Annotation):
    """Small print under the axes, which wraps to their width."""

    def __init__(self, ax: Axes, sentences: Iterable[str]) -> None:
        self.words = " ".join(filter(None, sentences))
        super().__init__(
            self.words,
            (0, 0),
            xycoords=(ax.transAxes, ax.xaxis.label),
            xytext=(0, -6),
            textcoords="offset points",
            annotation_clip=False,
            **verbatim([self.words]),
        )
        self.set(size=SMALL, color=MUTED, va="top", linespacing=1.35, clip_on=False, gid="caption")
        self.set_visible(bool(self.words))
        self._ax = ax
        ax.add_artist(self)

    def update_positions(self, renderer: Any) -> None:
        letters = self._ax.bbox.width / renderer.points_to_pixels(0.54 * SMALL)
        self.set_text(fill(self.words, max(int(letters), 36)))
        super().update_positions(renderer)


def color_bar(ax: Axes, colors: ScalarMappable, title: str, ticks: Any = None) -> Any:
    """A slim key at the right of the axes."""
    from matplotlib.colorbar import Colorbar
    from matplotlib.transforms import ScaledTranslation, blended_transform_factory

    inches = ax.figure.dpi_scale_trans + ScaledTranslation(1, 0, ax.transAxes)
    place = blended_transform_factory(inches, ax.transAxes)
    slot = ax.inset_axes((0.12, 0.15, 0.1, 0.7), transform=place)
    slot.set_title("", y=1)
    bar = Colorbar(slot, colors, ticks=MaxNLocator(4) if ticks is None else ticks)
    bar.set_label(title, size=MEDIUM, color=INK, **verbatim([title]))
    slot.spines[:].set_visible(False)
    slot.tick_params(labelsize=SMALL, labelcolor=INK, color=MUTED, length=2)
    return bar


def legend(
    ax: Axes, handles: list[Any], names: list[str], title: str = "", columns: int = 0
) -> None:
    """In a row above the axes where it is short, and else at their right."""
    in_a_row = sum(len(name) + 6 for name in (*names, title)) <= 72
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.02, 1), "title": title}
    if in_a_row or columns:
        place |= {"loc": "lower left", "bbox_to_anchor": (0, 1.01), "ncols": columns or len(names)}
    key = ax.legend(
        handles,
        names,
        frameon=False,
        fontsize=MEDIUM,
        title_fontsize=MEDIUM,
        alignment="left",
        borderaxespad=0,
        borderpad=0.1,
        handlelength=1.3,
        handletextpad=0.4,
        columnspacing=1.3,
        **place,
    )
    for text in (*key.get_texts(), key.get_title()):
        text.set(color=INK, **verbatim([*names, title]))
    key.get_title().set_color(MUTED)


def round_down(value: float) -> float:
    """To a number that reads easily, such as 2.5 or 300."""
    power = 10 ** np.floor(np.log10(value))
    steps = np.array([1, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9])
    return float(power * steps[steps <= max(value / power, 1)][-1])
