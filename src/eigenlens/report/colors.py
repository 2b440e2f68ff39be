"""What the map to explore can be coloured by. A page holds each choice row by row, so these are
the columns of groups, and numbers only as wide ranges."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from eigenlens.errors import InputError
from eigenlens.model.model import Model
from eigenlens.model.supplementary import NO_LEVEL
from eigenlens.names import shortened
from eigenlens.plot.grouping import Groups, Numbers, of_column
from eigenlens.plot.indices import Indices, largest
from eigenlens.plot.row_sample import RowSample
from eigenlens.plot.style import COLORS
from eigenlens.report.bins import edges_of, labels_of

MOST_COLUMNS = 100  # of the variables, and of the other columns
_NAME_WIDTH = 40
_GREY, _POOLED = "#c9ced6", "(other)"


class Color(NamedTuple):
    name: str
    levels: list[str]
    codes: list[int]  # each drawn row's place among the levels
    palette: list[str]
    binned: bool


def variables_to_offer(model: Model) -> list[int]:
    """All or, of very many, the best represented."""
    return sorted(largest(model.cos2.sum(axis=1), MOST_COLUMNS).tolist())


def offered(model: Model, sample: RowSample, drawn: Indices) -> Iterator[Color]:
    """The supplementary columns, and then the variables."""
    columns: list[Groups | Numbers] = []
    if (others := sample.others) is not None:
        # Any other column is an identifier, free text, or one that the user left out.
        described = {*model.schema.groups, *model.schema.supplementary} - {sample.row_names}
        places = [j for j, name in enumerate(others.names()) if name in described]
        for j in places[:MOST_COLUMNS]:
            with suppress(InputError):  # too many different values to colour by
                columns.append(of_column(others, j, model.schema.groups))
    columns += map(Numbers, map(str, sample.variables), sample.values.T)
    for column in columns:
        unasked = _pooled(column) if isinstance(column, Groups) else column
        if (color := color_of(unasked, drawn)) is not None and len(color.levels) > 1:
            yield color


def color_of(column: Groups | Numbers, drawn: Indices) -> Color | None:
    """None for numbers of so few different values that no range could hide them."""
    if isinstance(column, Groups):
        levels = shortened(column.levels, _NAME_WIDTH)
        return Color(column.name, levels, column.codes[drawn].tolist(), list(COLORS), False)
    if not (edges := edges_of(column.values[drawn])):
        return None
    values, levels = column.values[drawn], labels_of(edges)
    shades = colormaps["viridis"](np.linspace(0.08, 0.92, len(levels)))
    codes = np.where(np.isnan(values), len(levels), np.searchsorted(edges, values, side="right"))
    if np.isnan(values).any():
        levels.append(NO_LEVEL)
    return Color(column.name, levels, codes.tolist(), [*map(to_hex, shades), _GREY], True)


def _pooled(groups: Groups) -> Groups:
    """With the levels that a single row has made into one, since they may be its own words."""
    shared = np.bincount(groups.codes, minlength=len(groups.levels)) > 1
    if shared.all():
        return groups
    levels = [level for level, kept in zip(groups.levels, shared, strict=True) if kept]
    places = np.where(shared, np.cumsum(shared) - 1, len(levels))
    return Groups(groups.name, places[groups.codes], [*levels, _POOLED])
