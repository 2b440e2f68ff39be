"""The colour and the shape of each row's mark, and their legend."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import (
    Colormap,
    LinearSegmentedColormap,
    ListedColormap,
    is_color_like,
    to_hex,
)
from matplotlib.lines import Line2D

from eigenlens.errors import InputError
from eigenlens.model.model import Model
from eigenlens.model.supplementary import NO_LEVEL
from eigenlens.names import shortened
from eigenlens.plot.canvas import NAME_WIDTH, Key
from eigenlens.plot.grouping import Grouping, Groups, Numbers, grouping, shape_groups
from eigenlens.plot.options import MapOptions, Palette
from eigenlens.plot.row_sample import RowSample
from eigenlens.plot.style import Theme

_QUALITATIVE = 20  # a colour map with no more colours than this lists them, and is no scale


class Marker(NamedTuple):
    symbol: str
    area: float  # the factor with which it looks as large as the others


# One more than the default colours, so that no two of 100 groups share both.
_AREAS = (1, 1.4, 0.85, 0.75, 1.4, 1.5, 1.4, 1.4, 1.4, 2.4, 1.3)
_MARKERS = tuple(map(Marker, "o^sDvPX<>*p", _AREAS))


@dataclass(frozen=True)
class Symbols:
    color_by: Grouping
    shape_by: Groups | None
    colors: list[str]  # of each level, or the one of all the rows
    colormap: Colormap  # for a number
    shapes_follow_colors: bool  # so that groups can be told apart in grey

    @classmethod
    def of(cls, model: Model, sample: RowSample, options: MapOptions) -> "Symbols":
        color_by = grouping(model, sample, options.color, options.shape)
        shape_by, follow = shape_groups(model, sample, options.shape), options.shape is not False
        if shape_by is not None:
            follow = _are_same(color_by, shape_by)
        colors, colormap = [], Theme.current().colormap
        if isinstance(color_by, Numbers):
            colormap = colormap if options.palette is None else _colormap(options.palette)
        else:
            colors = _colors(options.palette, None if color_by is None else color_by.levels)
        return cls(color_by, None if follow else shape_by, colors, colormap, follow)

    def marker(self, color_level: int, shape_level: int = 0) -> Marker:
        return _MARKERS[(color_level if self.shapes_follow_colors else shape_level) % len(_MARKERS)]

    def keys(self) -> list[Key]:
        """Many groups have none, as they are named on the map."""
        keys = []
        if isinstance(groups := self.color_by, Groups) and groups.few:
            handles = [handle(color, self.marker(at)) for at, color in enumerate(self.colors)]
            keys.append(_key(groups, handles))
        if (groups := self.shape_by) is not None:
            color = self.colors[0] if self.color_by is None else Theme.current().muted
            keys.append(_key(groups, [handle(color, m) for m in _MARKERS[: len(groups.levels)]]))
        return keys


def _are_same(one: Grouping, other: Groups) -> bool:
    if not isinstance(one, Groups):
        return False
    return one.levels == other.levels and np.array_equal(one.codes, other.codes)


def handle(color: str, marker: Marker, **style: Any) -> Line2D:
    """A mark as a legend shows it."""
    size, style = 5.5 * marker.area**0.5, {"mew": 0} | style
    return Line2D([], [], color=color, marker=marker.symbol, ls="", ms=size, **style)


def _key(groups: Groups, handles: list[Line2D]) -> Key:
    (title,) = shortened([groups.name], NAME_WIDTH)
    return Key(handles, shortened(groups.levels, NAME_WIDTH), title)


def _colors(palette: Palette, levels: list[str] | None) -> list[str]:
    """One for each level, or a single one where there are no groups."""
    theme, count = Theme.current(), 1 if levels is None else len(levels)
    if palette is None or (levels is None and isinstance(palette, Mapping)):
        if levels is None:
            return [theme.plain]
        cycled = zip(levels, cycle(theme.colors), strict=False)
        return [theme.grey if level == NO_LEVEL else color for level, color in cycled]
    if isinstance(palette, Mapping):
        assert levels is not None
        return _by_level(palette, levels)
    if (
        isinstance(palette, str)
        and is_color_like(palette)
        and (count == 1 or palette not in colormaps)
    ):
        palette = [palette]
    if isinstance(palette, str | Colormap):
        scale = _colormap(palette)
        if isinstance(scale, ListedColormap) and scale.N <= _QUALITATIVE:
            return [to_hex(scale(at % scale.N)) for at in range(count)]
        return [to_hex(scale((at + 0.5) / count)) for at in range(count)]
    colors = [_color(each) for each in palette]
    if len(colors) < count:
        raise InputError(
            "short-palette",
            "`palette` has {colors:count colour}, for {groups:count group}. Give one for each.",
            colors=len(colors),
            groups=count,
        )
    return colors[:count]


def _by_level(palette: Mapping[Any, Any], levels: list[str]) -> list[str]:
    """Spare entries are fine, so that one mapping serves all the figures of a paper."""
    given = {NO_LEVEL: Theme.current().grey} | {
        f"{level:.15g}" if isinstance(level, float) else str(level): color
        for level, color in palette.items()
    }
    if lacking := [level for level in levels if level not in given]:
        raise InputError(
            "short-palette",
            "`palette` has no colour for {levels:list}. Give one for each group.",
            levels=lacking,
        )
    return [_color(given[level]) for level in levels]


def _colormap(palette: Palette) -> Colormap:
    if isinstance(palette, Colormap) or (isinstance(palette, str) and palette in colormaps):
        return colormaps.get_cmap(palette)
    if palette is not None and not isinstance(palette, str | Mapping) and len(palette) > 1:
        return LinearSegmentedColormap.from_list("palette", [_color(each) for each in palette])
    raise InputError(
        "bad-palette",
        "`palette` cannot be {given:quoted} here. Give one of Matplotlib's colour maps, such as "
        "'viridis' or 'Set2', or a list of colours.",
        given=str(palette),
    )


def _color(given: Any) -> str:
    if not is_color_like(given):
        raise InputError(
            "bad-palette",
            "`palette` has {given:quoted}, which is no colour. Write one as 'teal' or '#008080'.",
            given=str(given),
        )
    return to_hex(given)
