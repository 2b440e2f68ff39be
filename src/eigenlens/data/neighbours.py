"""What the columns around one show of it, where its name alone would mislead or say too little."""

import re
from collections.abc import Hashable, Sequence

import numpy as np

from eigenlens.data.frames import NUMERIC, ColumnType, Frame
from eigenlens.data.schema import Column, Reason, Role
from eigenlens.data.storage import Floats, dense_copy
from eigenlens.data.total_rows import TOTAL

FEWEST_FEATURES = 50  # columns of a table of words, genes or species
_FEWEST_INITIALS = 10  # of a vocabulary; f001, f002, ... are in order too
_NEAR = 4  # columns on each side
_MOST_PARTS = 1000  # columns on each side that a total is compared with
_FEWEST_ROWS = 5
_TOTAL = re.compile(rf"(?i)(.*[\W_])?{TOTAL}([\W_].*)?|all|.*(?-i:[a-z]Total)")


def _looks_counted(values: Floats) -> bool:
    """Counts and frequencies are often zero, or vary far more than ratings and codes do."""
    values = values[np.isfinite(values)]
    if not len(values) or values.min() < 0:
        return False
    spread = np.all(values == np.round(values)) and values.var() > 2 * values.mean()
    return bool(spread or np.mean(values == 0) >= 0.25)


def is_among_counts(top: Frame, types: Sequence[ColumnType], column: int) -> bool:
    """Whether a column is one more of many counts, as the word "day" is in a table of words.

    Labels stand before or after such columns, so there only the order of a vocabulary can tell.
    """
    if len(types) < FEWEST_FEATURES:
        return False
    near = range(max(column - _NEAR, 0), min(column + _NEAR + 1, len(types)))
    numeric = [j for j in near if types[j] in NUMERIC]
    values = dense_copy(top.numbers(numeric))
    counted = {j for at, j in enumerate(numeric) if _looks_counted(values[:, at])}
    if column not in counted or len(counted) < 0.75 * len(near):
        return False
    if len(near) > 2 * _NEAR:
        return True
    names = [str(name).lower() for name in top.names()]
    inner = names[_NEAR:-_NEAR]
    is_vocabulary = inner == sorted(inner) and len({name[:1] for name in inner}) >= _FEWEST_INITIALS
    in_order = names[column] <= inner[0] if column < _NEAR else names[column] >= inner[-1]
    return is_vocabulary and in_order


def named_like_totals(names: Sequence[Hashable]) -> list[Hashable]:
    ends = names if len(names) <= _MOST_PARTS else [*names[:_NEAR], *names[-_NEAR:]]
    return [name for name in ends if isinstance(name, str) and _TOTAL.fullmatch(name)]


def total_columns(
    frame: Frame, names: Sequence[Hashable], columns: Sequence[Column]
) -> list[Column]:
    """A sum of other variables would count them twice, and rule the first component."""
    if not (named := named_like_totals(names)):
        return []
    others = {column.name for column in columns if column.role is not Role.VARIABLE}
    variables = [j for j, name in enumerate(names) if name not in others]
    place, found = {names[j]: j for j in variables}, []
    for name in named:
        if name in place and _sums_its_neighbours(frame.top(), place[name], variables):
            found.append(Column(name, Role.SUPPLEMENTARY, Reason.TOTAL))
            variables.remove(place[name])  # a grand total then sums the parts of these
    return found


def _sums_its_neighbours(top: Frame, column: int, variables: Sequence[int]) -> bool:
    """Whether a column is the sum of two or more of the `variables` just before or after it."""
    before = [j for j in reversed(variables) if j < column][:_MOST_PARTS]
    after = [j for j in variables if j > column][:_MOST_PARTS]
    total = dense_copy(top.numbers([column]))
    if np.count_nonzero(present := np.isfinite(total[:, 0])) < _FEWEST_ROWS:
        return False
    total = total[present]
    tolerance = 0.01 * total.std()  # the parts may have been rounded
    for side in (before, after):
        if len(side) < 2 or not tolerance:
            continue
        parts = np.nan_to_num(dense_copy(top.numbers(side))[present])
        agrees = np.mean(np.abs(parts.cumsum(axis=1) - total) <= tolerance, axis=0) >= 0.9
        if agrees.any() and not agrees[0]:
            return True
    return False
