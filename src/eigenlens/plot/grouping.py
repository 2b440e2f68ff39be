"""What the colours and shapes of a map's rows stand for: groups, or a number."""

from collections.abc import Hashable, Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from eigenlens.data.frames import NUMERIC, ColumnType, Frame
from eigenlens.data.pandas_frames import PandasFrame
from eigenlens.data.schema import Names, Role, Schema
from eigenlens.data.selectors import find
from eigenlens.data.storage import Floats, dense_copy, select_columns
from eigenlens.data.table import Table
from eigenlens.errors import InputError
from eigenlens.model.model import Model
from eigenlens.model.supplementary import NO_LEVEL
from eigenlens.names import level_order
from eigenlens.plot.indices import Indices
from eigenlens.plot.row_sample import RowSample

FEW_LEVELS = 10  # each with a colour of its own, in a legend
_MOST_LEVELS = {"color": 100, "shape": FEW_LEVELS}


class Groups(NamedTuple):
    name: str
    codes: Indices  # (m,) each row's place among the levels
    levels: list[str]

    @property
    def few(self) -> bool:
        return len(self.levels) <= FEW_LEVELS

    @property
    def by_size(self) -> Indices:
        """The levels, the largest first, so that small ones are drawn on top."""
        return np.argsort(-np.bincount(self.codes), kind="stable")


class Numbers(NamedTuple):
    name: str
    values: Floats  # (m,)


Grouping = Groups | Numbers | None


def _is_name(given: Any) -> bool:
    return given is not None and not isinstance(given, bool) and np.isscalar(given)


def variables_for(model: Model, *given: Any) -> list[int]:
    """The places of the fitted variables that `color` or `shape` name."""
    wanted = {str(each) for each in given if _is_name(each)}
    return [j for j, name in enumerate(model.variables) if str(name) in wanted] if wanted else []


def grouping(model: Model, sample: RowSample, color: Any, shape: Any = None) -> Grouping:
    """What `color` stands for. None picks the first column of a few groups, and False nothing."""
    if color is False:
        return None
    if color is not None and color is not True:
        return _asked_for("color", color, model, sample)
    others = sample.others
    if others is None:
        return None
    names = [name for name in model.schema.groups if name in others.names()]
    for name in sorted(names, key=lambda name: _is_name(shape) and name == shape):
        groups = _groups(others, others.names().index(name))
        if 1 < len(groups.levels) <= min(FEW_LEVELS, sample.n / 2) and _levels_repeat(groups):
            return groups
    return None


def shape_groups(model: Model, sample: RowSample, shape: Any) -> Groups | None:
    """The groups that `shape` stands for."""
    if shape is None or isinstance(shape, bool):
        return None
    groups = _asked_for("shape", shape, model, sample)
    assert isinstance(groups, Groups)
    return groups


def check_columns(table: Table, color: Hashable = None, shape: Hashable = None) -> None:
    """Raise, before a fit, what its figures would raise for these two columns.

    Their values are checked in the rows that are at hand: all, or the first of a long file.
    """
    schema = table.schema
    others = None if table.top is None else table.top.others
    at_hand = [] if others is None else others.names()
    known = [*schema.variables, *schema.categories, *(column.name for column in schema.unfitted)]
    for option, given in (("color", color), ("shape", shape)):
        if _is_name(given):
            name = _column_named(option, given, schema, known)
            if others is not None and name in at_hand:
                _check_count(
                    option, _read(option, others, at_hand.index(name), _grouping_columns(schema))
                )
                if len(others) == table.source.n_rows:  # else a value may yet repeat
                    of_column(others, at_hand.index(name), _grouping_columns(schema), option)
            elif option == "shape" and name in schema.variables and table.top is not None:
                column = select_columns(table.top.values, [list(schema.variables).index(name)])
                of_column(_as_frame(dense_copy(column)[:, 0], name), 0, option=option)


def _grouping_columns(schema: Schema) -> Names:
    return (*schema.groups, *schema.categories)


def _column_named(option: str, given: Any, schema: Schema, known: Sequence[Hashable]) -> Hashable:
    excluded = schema.having(Role.EXCLUDED)
    if str(given) in map(str, excluded):
        raise InputError(
            "excluded-column",
            "`{option}` names {name:quoted}, which is excluded, so its values reach no figure. "
            "To show it without fitting it, give `supplementary={name}` instead.",
            option=option,
            name=given,
        )
    return find(given, [name for name in known if name not in excluded], option)


def _asked_for(option: str, given: Any, model: Model, sample: RowSample) -> Groups | Numbers:
    if not _is_name(given):
        return _of_vector(option, given, sample)
    others = sample.others
    beside = [] if others is None else others.names()
    known = list(dict.fromkeys([*beside, *model.variables, *model.schema.variables]))
    name = _column_named(option, given, model.schema, known)
    if others is not None and name in beside:
        return of_column(others, beside.index(name), _grouping_columns(model.schema), option)
    if name not in model.variables:
        raise InputError(
            "variable-not-prepared",
            "`{option}` names {name:quoted}, which the steps of `prepare` did not keep. "
            "Choose another column, or give `supplementary={name}`.",
            option=option,
            name=name,
        )
    if name not in sample.variables:
        raise InputError(
            "variable-not-kept",
            "`{option}` names the variable {name:quoted}, whose values a fit does not keep. "
            "Pass the table as data too.",
            option=option,
            name=name,
        )
    values = sample.values[:, list(sample.variables).index(name)]
    if option == "color":
        return Numbers(str(name), values)
    return of_column(_as_frame(values, name), 0, option=option)


def _as_frame(vector: Any, name: Hashable) -> Frame:
    return PandasFrame(pd.Series(vector).to_frame("" if name is None else name))


def _of_vector(option: str, vector: Any, sample: RowSample) -> Groups | Numbers:
    frame = _as_frame(sample.aligned(vector, option), getattr(vector, "name", None))
    is_text = frame.types()[0] == ColumnType.TEXT
    return of_column(frame, 0, frame.names() if is_text else (), option)


def of_column(
    frame: Frame, column: int, groups: Sequence[Hashable] = (), option: str = "color"
) -> Groups | Numbers:
    """A column as colours or shapes. `groups` names those that are known to hold groups.

    Other text must repeat, lest a legend list people's addresses or their comments.
    """
    found, name = _read(option, frame, column, groups), frame.names()[column]
    _check_count(option, found)
    is_text = frame.types()[column] == ColumnType.TEXT
    if isinstance(found, Groups) and is_text and not (name in groups and found.few):
        sizes = _sizes(found)
        if np.sum(sizes == 1) > sizes.sum() / 2:
            raise InputError(
                "text-does-not-repeat",
                "`{option}` is text whose values do not repeat, so they form no groups. Choose "
                "another column. To name the rows by this one, give it as `id`.",
                option=option,
            )
    return found


def _sizes(groups: Groups) -> Indices:
    """The count of rows at each level, but for the rows without a value."""
    return np.bincount(groups.codes)[np.array(groups.levels) != NO_LEVEL]


def _levels_repeat(groups: Groups) -> bool:
    """Whether most levels do, which those of a mostly blank column of comments do not."""
    return bool(np.sum(_sizes(groups) == 1) <= len(_sizes(groups)) / 2)


def _read(
    option: str, frame: Frame, column: int, groups: Sequence[Hashable] = ()
) -> Groups | Numbers:
    """Text gives groups, and so do a few whole numbers that repeat. Many dates are a number."""
    name, kind = frame.names()[column], frame.types()[column]
    if option == "color" and kind in NUMERIC and name not in groups:
        values = frame.columns([column]).to_numpy(np.float64)[:, 0]
        values = np.where(np.isfinite(values), values, np.nan)
        distinct = pd.unique(values[~np.isnan(values)])
        if len(distinct) > min(FEW_LEVELS, len(values) / 2) or np.any(distinct % 1):
            return Numbers(str(name), values)
    if option == "color" and kind not in NUMERIC:
        codes, levels = frame.codes(column)
        if len(levels) > FEW_LEVELS and all(isinstance(level, date) for level in levels):
            first = min(levels)
            days = np.array([*((level - first) / timedelta(days=1) for level in levels), np.nan])
            return Numbers(f"{name} (days from {first:%Y-%m-%d})".strip(), days[codes])
    return _groups(frame, column)


def _check_count(option: str, found: Groups | Numbers) -> None:
    if isinstance(found, Groups) and len(found.levels) > _MOST_LEVELS[option]:
        raise InputError(
            "too-many-groups",
            "`{option}` has {count:,} different values, and can tell at most {most} groups apart. "
            "Choose another column, or merge some groups.",
            option=option,
            count=len(found.levels),
            most=_MOST_LEVELS[option],
        )


def _groups(frame: Frame, column: int) -> Groups:
    """With the levels in a set order, so that colours do not depend on the order of the rows."""
    codes, levels = frame.codes(column)
    order = _order_of(levels, frame.category_order(column))
    places = np.append(np.argsort(order), len(order)).astype(np.intp)  # a gap's code is -1
    names = [levels[i] for i in order] + ([NO_LEVEL] if (codes < 0).any() else [])
    texts = [f"{level:.15g}" if isinstance(level, float) else str(level) for level in names]
    return Groups(str(frame.names()[column]), places[codes], texts)


def _order_of(levels: Sequence[Any], categories: Sequence[Hashable] | None) -> list[int]:
    """A categorical's own order; else numbers and dates rising, and "day 5" before "day 10"."""
    places = list(range(len(levels)))
    if len(levels) > max(_MOST_LEVELS.values()):  # to be refused, so not worth sorting
        return places
    if categories is not None:
        ranks = {category: rank for rank, category in enumerate(categories)}
        return sorted(places, key=lambda i: ranks[levels[i]])
    return level_order(levels)
