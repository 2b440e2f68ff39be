"""Colours, sizes and fonts: the user's Matplotlib settings where they differ from its defaults.

Styles are set on each artist, so drawing changes no global setting.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps, font_manager, rcParams, rcParamsDefault
from matplotlib.colors import Colormap, LinearSegmentedColormap, to_hex, to_rgb, to_rgba
from matplotlib.typing import ColorType

# Okabe and Ito's colours and then some of Tol's, which the colour-blind can tell apart.
COLORS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#999933", "#882255", "#555555"),
)
_BLUE, _RED = "#1f5fa0", "#b8431a"
DIVERGING = LinearSegmentedColormap.from_list("signed", [_RED, "#f0b48f", "w", "#9cc3e4", _BLUE])
DASHES = (4, 2.5)


def is_set(key: Any) -> bool:
    """Whether the user has changed this one of Matplotlib's settings."""
    return bool(rcParams[key] != rcParamsDefault[key])


def setting(key: Any, ours: Any) -> Any:
    return rcParams[key] if is_set(key) else ours


class Theme(NamedTuple):
    ink: str
    paper: str
    colors: tuple[str, ...]  # of groups
    primary: str  # of what is kept, positive or ordinary
    secondary: str  # of what is negative, supplementary or flagged
    size: float  # of the axes' titles, in points

    @classmethod
    def current(cls) -> "Theme":
        ink = to_hex(setting("text.color", "#1f2933"))
        backgrounds = (rcParams["axes.facecolor"], rcParams["figure.facecolor"], "white")
        paper = to_hex(next(color for color in backgrounds if to_rgba(color)[3] > 0))
        cycle = rcParams["axes.prop_cycle"].by_key()
        if is_set("axes.prop_cycle") and "color" in cycle:
            colors = tuple(map(to_hex, cycle["color"]))
            return cls(ink, paper, colors, colors[0], colors[:2][-1], rcParams["font.size"])
        return cls(ink, paper, COLORS, _BLUE, _RED, rcParams["font.size"])

    @property
    def muted(self) -> str:
        return self.faded(self.ink, 0.27)

    @property
    def grey(self) -> str:
        """The colour of rows that lack the value which colours the others."""
        return self.faded(self.ink, 0.6)

    @property
    def faint(self) -> str:
        return self.faded(self.ink, 0.76)

    @property
    def plain(self) -> str:
        """The colour of rows that have no group."""
        return "#4a7fb0" if self.primary == _BLUE else self.primary

    @property
    def medium(self) -> float:
        return 0.85 * self.size

    @property
    def small(self) -> float:
        return 0.75 * self.size

    @property
    def em(self) -> float:
        """The size of type in inches, by which margins are measured."""
        return self.size / 72

    @property
    def letter(self) -> float:
        """The width of an average letter of a label, in inches."""
        return 0.46 * self.em

    @property
    def colormap(self) -> Colormap:
        return colormaps.get_cmap(rcParams["image.cmap"])

    def faded(self, color: ColorType, share: float) -> str:
        return _mixed(color, self.paper, share)

    def legible(self, color: ColorType) -> str:
        """A mark's colour, strong enough for text and for lines that run over such marks."""
        return _mixed(color, self.ink, 0.3)

    def shades(self, lightest: float, darkest: float = 0.0) -> Colormap:
        """From the primary colour faded by one share, to it mixed with ink by the other."""
        ends = [self.faded(self.primary, lightest), _mixed(self.primary, self.ink, darkest)]
        return LinearSegmentedColormap.from_list("shades", ends)


def _mixed(color: ColorType, other: ColorType, share: float) -> str:
    return to_hex(tuple((1 - share) * np.array(to_rgb(color)) + share * np.array(to_rgb(other))))


def verbatim(texts: Iterable[str]) -> dict[str, Any]:
    """Properties that keep these texts from being read as TeX, in fonts that have their letters."""
    families = tuple(rcParams["font.family"])
    letters = frozenset(letter for text in texts if not text.isascii() for letter in text)
    return {"parse_math": False, "usetex": False, "family": _with_fallbacks(families, letters)}


@lru_cache(64)
def _with_fallbacks(families: tuple[str, ...], letters: frozenset[str]) -> list[str]:
    """The font families, and then any installed ones that add some of the letters."""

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
