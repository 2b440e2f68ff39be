"""What the rows of a map are coloured by: groups, or a number."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np

from eigenlens.data.frames import NUMERIC, Frame, PandasFrame
from eigenlens.data.inference import find
from eigenlens.data.storage import Floats
from eigenlens.errors import InputError
from eigenlens.model.model import Model
from eigenlens.model.supplementary import NO_LEVEL
from eigenlens.names import quoted
from eigenlens.plot.canvas import COLORS
from eigenlens.plot.row_sample import RowSample

FEW_LEVELS = len(COLORS)
MOST_LEVELS = 100
# One more shape than colours, so that no two of MOST_LEVELS groups share both.
_MARKERS = "o^sDvPX<>*p"
_AREAS = (
    1,
    1.4,
    0.85,
    0.75,
    1.4,
    1.5,
    1.4,
    1.4,
    1.4,
    2.4,
    1.3,
)  # with which they look alike in size


class Groups(NamedTuple):
    name: str
    codes: Any  # (m,) each row's place among the levels
    levels: list[str]

    @property
    def few(self) -> bool:
        """Whether each has a colour of its own."""
        return len(self.levels) <= FEW_LEVELS

    @property
    def by_size(self) -> Any:
        """The levels, the largest first, so that small ones are drawn on top."""
        return np.argsort(-np.bincount(self.codes), kind="stable")


class Numbers(NamedTuple):
    name: str
    values: Floats  # (m,)


Coloring = Groups | Numbers | None


def look(level: int) -> tuple[str, str, float]:
    """A group's colour, its shape, and a factor for that shape's area."""
    shape = level % len(_MARKERS)
    return COLORS[level % len(COLORS)], _MARKERS[shape], _AREAS[shape]


def _is_name(color: Any) -> bool:
    return color is not None and not isinstance(color, bool) and np.isscalar(color)


def variables_for(model: Model, color: Any) -> list[int]:
    """The place of the fitted variable that `color` names, if it names one."""
    if not _is_name(color):
        return []
    return [j for j, name in enumerate(model.variables) if str(name) == str(color)][:1]


def coloring(model: Model, cloud: RowSample, color: Any) -> Coloring:
    """From a column's name or a vector; None picks the first few groups, and False nothing."""
    side = cloud.side
    beside = [] if side is None else side.names()
    if color is False:
        return None
    if color is None or color is True:
        for name in model.schema.groups:
            if side is not None and name in beside:
                groups = _groups(str(name), *side.codes(beside.index(name)))
                if 1 < len(groups.levels) <= min(FEW_LEVELS, cloud.n / 2):
                    return groups
        return None
    if not _is_name(color):
        return _of_vector(cloud, color)
    name = find(color, [*beside, *model.variables], "color")
    if side is not None and name in beside:
        return of_column(side, beside.index(name), name in model.schema.groups)
    if name not in cloud.variables:
        raise InputError(
            f"color names the variable {quoted(name)}, whose values a fit does not keep. "
            "Pass the table as data too."
        )
    return Numbers(str(name), cloud.values[:, list(cloud.variables).index(name)])


def _of_vector(cloud: RowSample, vector: Any) -> Coloring:
    import pandas as pd

    if np.ndim(vector) != 1 or len(vector) not in (cloud.length, cloud.n):
        raise InputError(
            f"color has the shape {np.shape(vector)}, for {cloud.length:,} rows. "
            "Give a column's name, or one value for each row."
        )
    name = getattr(vector, "name", None)
    series = pd.Series(vector, name="" if name is None else name)
    index = None if cloud.side is None else cloud.side.index()
    labelled = isinstance(vector, pd.Series) and series.index.is_unique
    if labelled and index is not None and index.isin(series.index).all():
        series = series.reindex(index)
    elif len(series) == cloud.length:
        series = series.iloc[cloud.positions]
    elif len(series) != len(cloud.positions):
        raise InputError(f"color needs a value for each of all {cloud.length:,} rows. Give those.")
    return of_column(PandasFrame(series.to_frame()), 0)


def of_column(frame: Frame, column: int, grouping: bool = False) -> Groups | Numbers:
    """Text gives groups, and so do a few whole numbers that repeat. Many dates are a number."""
    name, kind = frame.names()[column], frame.types()[column]
    if kind in NUMERIC and not grouping:
        values = frame.columns([column]).to_numpy(np.float64)[:, 0]
        values = np.where(np.isfinite(values), values, np.nan)
        distinct = np.unique(values[~np.isnan(values)])
        if len(distinct) > min(FEW_LEVELS, len(values) / 2) or np.any(distinct % 1):
            return Numbers(str(name), values)
    codes, levels = frame.codes(column)
    if len(levels) > FEW_LEVELS and all(isinstance(level, date) for level in levels):
        first = min(levels)
        days = np.array([*((level - first) / timedelta(days=1) for level in levels), np.nan])
        return Numbers(f"{name} (days from {first:%Y-%m-%d})".strip(), days[codes])
    groups = _groups(str(name), codes, levels)
    if len(groups.levels) > MOST_LEVELS:
        raise InputError(
            f"color has {len(groups.levels):,} different values, and a map can tell at most "
            f"{MOST_LEVELS} groups apart. Choose another column, or merge some groups."
        )
    return groups


def _groups(name: str, codes: Any, levels: Sequence[Hashable]) -> Groups:
    """With the levels sorted, so that a group's colour does not depend on the order of the rows."""
    order = sorted(range(len(levels)), key=lambda i: str(levels[i]))
    with suppress(TypeError):
        order = sorted(order, key=levels.__getitem__)  # type: ignore[arg-type]
    places = np.append(np.argsort(order), len(order)).astype(np.intp)  # a gap's code is -1
    names = [levels[i] for i in order] + [NO_LEVEL] * bool((codes < 0).any())
    texts = [f"{level:.15g}" if isinstance(level, float) else str(level) for level in names]
    return Groups(name, places[codes], texts)
