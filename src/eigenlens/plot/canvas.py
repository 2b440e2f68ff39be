"""What all the figures share: their axes, colours, captions, and the care for users' text.

Styles are set on each artist, so drawing neither needs nor changes a global setting.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from itertools import pairwise
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Annotation, Text
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation, blended_transform_factory

from eigenlens.errors import InputError
from eigenlens.names import printable, quoted

INK, MUTED, FAINT = "#1f2933", "#5a6470", "#c9ced6"
BLUE, RED, PLAIN = "#1f5fa0", "#b8431a", "#4a7fb0"
SIGNED = LinearSegmentedColormap.from_list("signed", [RED, "#f0b48f", "white", "#9cc3e4", BLUE])
# Okabe and Ito's colours and then some of Tol's, which the colour-blind can tell apart.
COLORS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#999933", "#882255", "#555555"),
)
LARGE, MEDIUM, SMALL = 10, 8.5, 7.5  # points
NAME_WIDTH = 32
_MARGIN = 1.5  # inches round a sheet's axes; a legend's lines would be cut off beyond it


class Sheet(Figure):
    """A figure for a file. Its axes have a set size, and it is cut to what lies around them."""


def axes(
    ax: Axes | None, width: float, height: float, left: float = 0.7, below: float = 0.3
) -> Axes:
    """The axes to draw on. New ones measure about this many inches, beside the margins."""
    if ax is None:
        import matplotlib.pyplot as plt

        size = (width + left + 0.9, height + below + 0.9)
        ax = plt.figure(figsize=size, layout="compressed", facecolor="white").add_subplot(
            fc="white"
        )
    elif not isinstance(ax, Axes):
        raise InputError(f"ax must be Matplotlib axes, not {quoted(ax)}. Give options by name.")
    elif isinstance(ax.figure, Sheet):
        across, down = width + 2 * _MARGIN, height + 2 * _MARGIN
        ax.figure.set_size_inches(across, down)
        ax.set_position((_MARGIN / across, _MARGIN / down, width / across, height / down))
        ax.set_title("", y=1)  # a title with a set place is not laid out at each draw
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set(color=MUTED, linewidth=0.7)
    ax.tick_params(color=MUTED, labelcolor=INK, labelsize=MEDIUM, length=3, width=0.7)
    ax.grid(False)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
        axis.label.set(size=LARGE, color=INK)
    return ax


def shown(name: object, width: int = NAME_WIDTH) -> str:
    """A user's name as a figure shows it."""
    return printable(name, width)


def on_two_lines(name: object) -> str:
    """A name in more of its length, broken at the space nearest its middle if it is long."""
    text = shown(name, 48)
    spaces = [at for at, letter in enumerate(text) if letter == " "]
    at = min(spaces, key=lambda at: abs(2 * at - len(text)), default=len(text))
    if len(text) <= 18 or at == len(text) or max(at, len(text) - at) > NAME_WIDTH:
        return shown(name)
    return f"{text[:at]}\n{text[at + 1 :]}"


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
    letters = lacking(font_manager.findfont(font_manager.FontProperties(family=found)), letters)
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


def fit_type(ax: Axes, texts: list[Text], size: float, across: float = 1, down: float = 1) -> None:
    """Shrink texts from this size where the axes are under so many times it, across or down."""
    BeforeDrawing(ax, partial(_shrink, ax, texts, size, (across, down)))


def _shrink(ax: Axes, texts: list[Text], size: float, ems: Any, renderer: Any) -> None:
    size = min(size, *ax.bbox.size / renderer.points_to_pixels(1.0) / ems)
    for text in texts:
        text.set_fontsize(size)


class Caption(Annotation):
    """Small print under the axes, which wraps to their width."""

    def __init__(self, ax: Axes, sentences: Iterable[str], under: Artist | None = None) -> None:
        self.words = " ".join(filter(None, sentences))
        super().__init__(
            self.words,
            (0, 0),
            xycoords=(ax.transAxes, under or ax.xaxis.label),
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
        letters = self._ax.bbox.width / renderer.points_to_pixels(0.53 * SMALL)
        self.set_text(fill(self.words, max(int(letters), 36)))
        super().update_positions(renderer)


def color_bar(ax: Axes, colors: ScalarMappable, title: str, ticks: Any = None) -> None:
    """A slim key at the right, drawn on the axes since a second pair would be slow to make."""
    low, high = colors.get_clim()
    if ticks is None:
        ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high)
    ticks = [tick for tick in ticks if low - 1e-9 * (high - low) <= tick <= high] or [low]
    corner: Any = ax.transAxes
    inches = ax.figure.dpi_scale_trans + ScaledTranslation(1, 0, corner)
    place: dict[str, Any] = {"transform": blended_transform_factory(inches, ax.transAxes)}
    steps = np.linspace(0.2, 0.8, 49)
    slices = [[(0.14, a), (0.24, a), (0.24, b), (0.14, b)] for a, b in pairwise(steps)]
    shades = colors.get_cmap()(np.linspace(0, 1, len(slices)))
    bar = PolyCollection(slices, color=shades, linewidths=0.3, clip_on=False, **place)
    ax.add_collection(bar, autolim=False).set_in_layout(False)
    texts = [f"{tick:z,.8g}".replace("-", "−") for tick in ticks]
    place |= {"color": INK, "va": "center", "gid": "key"}
    for text, height in zip(texts, np.asarray(colors.norm(np.array(ticks, float))), strict=True):
        ax.text(0.24, 0.2 + 0.6 * height, f"‐ {text}", size=SMALL, **place)
    beyond = 0.38 + 0.068 * max(map(len, texts))
    ax.text(beyond, 0.5, title, rotation=90, size=MEDIUM, **place, **verbatim([title]))


def legend(
    ax: Axes, handles: list[Any], names: list[str], title: str = "", below: float = 0
) -> Legend:
    """In rows so many inches `below` the axes, or else at their right.

    On a sheet, where no user will add a title, a short one takes the free row above.
    """
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.02, 1)}
    if below:
        lowered = ax.transAxes + ScaledTranslation(0, -below, ax.figure.dpi_scale_trans)
        place |= {"bbox_to_anchor": (0, 0), "bbox_transform": lowered, "ncols": 2}
    elif isinstance(ax.figure, Sheet) and sum(len(name) + 6 for name in names) <= 66:
        place = {"loc": "lower left", "bbox_to_anchor": (0, 1.01), "ncols": len(names)}
    key = ax.legend(
        handles,
        names,
        title=title,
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
    return key


def bars(drawn: Any) -> Any:
    """Bars without outlines. They lie inside the axes, so the layout need not measure them."""
    for bar in drawn:
        bar.set(linewidth=0, in_layout=False)
    return drawn


def round_down(value: float) -> float:
    """To a number that reads easily, such as 2.5 or 300."""
    power = 10 ** np.floor(np.log10(value))
    steps = np.array([1, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9])
    return float(power * steps[steps <= max(value / power, 1)][-1])
