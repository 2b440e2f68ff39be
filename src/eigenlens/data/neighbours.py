"""What the columns around one show of it, where its name alone would mislead or say too little."""

import re
from collections.abc import Hashable, Sequence

import numpy as np

from eigenlens.data.frames import NUMERIC, ColumnType, Frame
from eigenlens.data.label_names import words_of
from eigenlens.data.storage import Floats, dense_copy

FEWEST_FEATURES = 50  # columns of a table of words, genes or species
_FEWEST_INITIALS = 10  # of a vocabulary; f001, f002, ... are in order too
_NEAR = 4  # columns on each side
_MOST_PARTS = 1000  # columns on each side that a total is compared with
_FEWEST_ROWS = 5
_TOTAL = re.compile(r"(?i)(.*[\W_])?(total|totals|sum)([\W_].*)?|all|.*(?-i:[a-z]Total)")
_ERROR = r"(error|err|uncertainty|unc|[12] ?(se|sd|sigma))( ?[12] ?(s|sigma))?"
_UNCERTAINTY = re.compile(rf"(?P<before>.+?) {_ERROR}|{_ERROR} (?P<after>.+)")
_MAY_BE_UNCERTAINTY = re.compile(r"(?i)err|unc|[12][ _.]?s")
# 1104, 852.5 nm, and X1104 as R renames it.
_POINT = re.compile(r"X?(\d+(?:\.\d+)?) ?(?:nm|cm-1|ppm)?")
_FEWEST_POINTS, _MOST_BESIDE = 30, 12  # of a spectrum, and the other columns on either side of it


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


def sums_its_neighbours(top: Frame, column: int, variables: Sequence[int]) -> bool:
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


def uncertainties(variables: Sequence[Hashable]) -> list[Hashable]:
    """The columns that are named as the error of another, as `Fe Error` is beside `Fe`."""
    if len(variables) > _MOST_PARTS:
        return []
    names = [name for name in variables if isinstance(name, str)]
    if not (suspects := list(filter(_MAY_BE_UNCERTAINTY.search, names))):
        return []
    measured = {words_of(name).removesuffix(" concentration") for name in names}
    matches = ((name, _UNCERTAINTY.fullmatch(words_of(name))) for name in suspects)
    return [name for name, m in matches if m and (m["before"] or m["after"]) in measured]


def _point(name: Hashable) -> float | None:
    """The wavelength, or other place on an axis, that a column is named by."""
    match = _POINT.fullmatch(str(name))
    return float(match[1]) if match else None


def beside_a_spectrum(variables: Sequence[Hashable]) -> list[Hashable]:
    """The few named columns, such as `moisture`, before and after many that an axis names.

    Columns numbered from 0 or 1 are no axis, and any features may have been added to those.
    """
    p = len(variables)
    if p <= _FEWEST_POINTS or _point(variables[p // 2]) is None:
        return []
    start, after = (
        next((j for j, name in enumerate(end) if _point(name) is not None), _MOST_BESIDE + 1)
        for end in (variables[: _MOST_BESIDE + 1], variables[: -_MOST_BESIDE - 2 : -1])
    )
    if not 0 < max(start, after) <= _MOST_BESIDE or p - start - after < _FEWEST_POINTS:
        return []
    points = np.array([_point(name) for name in variables[start : p - after]], float)
    steps = np.diff(points)
    if points.min() in (0, 1) or not (np.all(steps > 0) or np.all(steps < 0)):
        return []
    return [*variables[:start], *variables[p - after :]]
