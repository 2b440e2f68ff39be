"""Numbers that only go with the variables, as the names of all the columns show.

These are the uncertainties of measurements, and the reference values beside a spectrum.
"""

import re
from collections.abc import Hashable, Sequence

import numpy as np

from eigenlens.data.label_names import UNIT, runs_one_way, words_of
from eigenlens.data.schema import Column, Reason, Role

_MOST_SEARCHED = 1000  # columns, for uncertainties
_ERROR = r"(error|err|uncertainty|unc|[12] ?(se|sd|sigma))( ?[12] ?(s|sigma))?"
_UNCERTAINTY = re.compile(rf"(?P<before>.+?) {_ERROR}|{_ERROR} (?P<after>.+)")
_MAY_BE_UNCERTAINTY = re.compile(r"(?i)err|unc|[12][ _.]?s")

_FEWEST_POINTS, _MOST_BESIDE = 30, 12  # of a spectrum, and the other columns on either side of it
# 1104, -0.02, 852.5 nm, and X1104 as R renames it.
_POINT = re.compile(r"X?(-?\d+(\.\d+)?(e[-+]\d+)?) ?(nm|cm-1|ppm)?")
_STARTS_AS_NUMBER = re.compile(r"X?\W*\d")  # as the open ends of a series do: <5, 85+, 2021 (est)


def companion_columns(names: Sequence[Hashable], columns: Sequence[Column]) -> list[Column]:
    """Those among the plain numbers, given the roles guessed so far."""
    others = {column.name for column in columns if column.reason is not Reason.NUMBERS}
    variables = [name for name in names if name not in others] if others else names
    errors = [name for name in _uncertainties(names) if name not in others]
    reasons = dict.fromkeys(_beside_a_spectrum(variables), Reason.REFERENCE)
    reasons |= dict.fromkeys(errors, Reason.UNCERTAINTY)
    return [Column(name, Role.SUPPLEMENTARY, reason) for name, reason in reasons.items()]


def _uncertainties(names: Sequence[Hashable]) -> list[Hashable]:
    """The columns that are named as the error of another, as `Fe Error` is beside `Fe`."""
    if len(names) > _MOST_SEARCHED:
        return []
    texts = [name for name in names if isinstance(name, str)]
    if not (suspects := list(filter(_MAY_BE_UNCERTAINTY.search, texts))):
        return []
    units = {words_of(name).removesuffix(" concentration"): UNIT.findall(name) for name in texts}
    found: list[Hashable] = []
    for name in suspects:
        match = _UNCERTAINTY.fullmatch(words_of(name))
        if match and (measured := match["before"] or match["after"]) in units:
            # In other units it is another measurement: an error rate beside a reaction time.
            own, theirs = UNIT.findall(name), units[measured]
            if own == theirs or not (own and theirs):
                found.append(name)
    return found


def _point(name: Hashable) -> float | None:
    """The wavelength, or other place on an axis, that a column is named by."""
    match = _POINT.fullmatch(str(name))
    return float(match[1]) if match else None


def _beside_a_spectrum(variables: Sequence[Hashable]) -> list[Hashable]:
    """The few columns, such as `moisture`, before and after many that an axis names."""
    p = len(variables)
    if p <= _FEWEST_POINTS or _point(variables[p // 2]) is None:
        return []
    before, after = (
        next((j for j, name in enumerate(end) if _point(name) is not None), _MOST_BESIDE + 1)
        for end in (variables[: _MOST_BESIDE + 1], variables[: -_MOST_BESIDE - 2 : -1])
    )
    if not 0 < max(before, after) <= _MOST_BESIDE or p - before - after < _FEWEST_POINTS:
        return []
    if not _is_axis(np.array([_point(name) for name in variables[before : p - after]], float)):
        return []
    ends = (*variables[:before], *variables[p - after :])
    return [name for name in ends if not _STARTS_AS_NUMBER.match(str(name))]


def _is_axis(points: np.ndarray) -> bool:
    """Small whole numbers may only count the columns, and any features can stand beside those."""
    only_count = points.min() < 100 and np.median(np.abs(np.diff(points))) == 1
    return runs_one_way(points) and not only_count
