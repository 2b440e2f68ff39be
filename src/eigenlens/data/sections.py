"""Subtotals that no label gives away: a state above its counties, or a group in a pivot table.

One row may equal the sum of its neighbours by chance. Rows are subtotals only if their sections,
which may be nested, make up nearly the whole table.
"""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenlens.data.storage import Floats

Rows = NDArray[np.intp]

MOST_ROWS = 100_000  # the search holds a few of their columns in memory
_MOST_COMPARED, _MOST_HELD = 60, 12  # columns
_DEEPEST = 6  # levels of sections within sections
_MOST_ROUNDING = 0.01  # of a subtotal
_TELLING = 30  # steps of rounding: a smaller sum is too often right by chance
_FEWEST_ALONE = 5  # rows of a table's only section


class Sections(NamedTuple):
    """How a table's subtotals are laid out."""

    columns: list[int]  # some that add up. Rates and codes do not
    total_first: bool


def compared_columns(width: int) -> list[int]:
    """Columns from across a table."""
    return list(range(0, width, -(-width // _MOST_COMPARED)))


def sections_at_top(top: Floats) -> Sections | None:
    """Whether a table's first rows have subtotals. This is cheap, and spares most the search."""
    if len(top) <= _FEWEST_ALONE:
        return None
    top = _amounts(top)
    if top.max() <= _TELLING and not np.any(top % 1):  # ratings
        return None
    sums = top.cumsum(axis=0)
    candidates = [_first_match(top[2:], sums[1:-1], total_first=False)]
    for row in range(min(_DEEPEST, len(top) - 2)):
        if np.count_nonzero(top[row] * (1 + _MOST_ROUNDING) > top[row + 1] + top[row + 2]) > 1:
            candidates.append(_first_match(top[row], sums[row + 2 :] - sums[row], total_first=True))
    for found in sorted(candidates, key=lambda each: -len(each.columns))[:2]:
        # The last section may go on below these rows.
        if len(found.columns) > 1 and len(subtotals(top[:, found.columns], found, share=0.3)):
            return found
    return None


def _amounts(values: Floats) -> Floats:
    """With zeros for gaps, and for the whole of a column that has negative values."""
    values = np.where(np.isfinite(values), values, 0).astype(float)
    return np.asarray(values * (values.min(axis=0) >= 0))


def _first_match(totals: Floats, sums: Floats, total_first: bool) -> Sections:
    """The columns that agree, for the row of `sums` in which most do."""
    errors = np.abs(totals - sums)
    agrees = errors < _MOST_ROUNDING * totals
    # A long run of rows is within the tolerance in several places, and only the right one is exact.
    row = (agrees.sum(axis=1) + (errors < 1e-6 * totals).sum(axis=1)).argmax()
    columns = np.flatnonzero(agrees[row]).tolist()
    return Sections(columns[:: len(columns) // _MOST_HELD + 1], total_first)


def subtotals(values: Floats, layout: Sections, share: float = 0.9) -> Rows:
    """The rows that are subtotals, if their sections hold that share of the others.

    `values` are those of the layout's columns.
    """
    values = _amounts(values)
    values = values[:: 1 if layout.total_first else -1, values.any(axis=0)]
    steps = np.array([_rounding_step(column) for column in values.T])
    is_total, in_section = np.zeros((2, len(values)), bool)
    rows = counted = np.flatnonzero(values.any(axis=1))
    evidence = 0  # two sections are enough, or a long one
    for _ in range(_DEEPEST):  # each round leaves a section's subtotal to stand for it
        if values.shape[1] < 2 or not (spans := _Level(values[rows], steps).sections()):
            break
        for start, stop in spans:
            is_total[rows[start]], in_section[rows[start + 1 : stop]] = True, True
            if _is_telling(values[rows[start]], steps):
                evidence += (stop - start > 2) + (stop - start > _FEWEST_ALONE)
        rows = rows[~in_section[rows]]
    ordinary = counted[~is_total[counted]]
    outside = np.count_nonzero(~in_section[ordinary])
    whole = outside <= 1 + (1 - share) * len(ordinary)  # the one may be a grand total
    found = np.flatnonzero(is_total & (evidence >= 2 and whole))
    return found if layout.total_first else (len(values) - 1 - found)[::-1]


class _Level:
    """Rows of which some are the sums of the next few. Each column was rounded to its `steps`."""

    def __init__(self, values: Floats, steps: Floats) -> None:
        self._values, self._steps = values, steps
        self._sums = np.vstack([np.zeros_like(steps), values.cumsum(axis=0)])
        # One number for each row, so that where a section ends can be found by bisection.
        self._sizes: list[float] = (self._sums @ (1 / self._sums[-1].clip(1e-300))).tolist()

    def sections(self) -> list[tuple[int, int]]:
        """Each subtotal's row, and the row after its section.

        The rows inside a section are passed over, so that none is taken for a sum by chance.
        """
        found: list[tuple[int, int]] = []
        row = 0
        while row < len(self._values):
            stop = self._end_of_section(row)
            repeats_a_subtotal = stop == row + 2 and self._end_of_section(row + 1) is not None
            expected = bool(found) and found[-1][1] == row
            credible = stop and (expected or _is_telling(self._values[row], self._steps))
            if stop and credible and not repeats_a_subtotal:
                found.append((row, stop))
                row = stop
            else:
                row += 1
        return found

    def _end_of_section(self, row: int) -> int | None:
        sizes, start = self._sizes, row + 1
        size = sizes[start] - sizes[row]
        stop = _nearest(sizes, sizes[start] + size)
        if abs(sizes[stop] - sizes[start] - size) >= 2 * _MOST_ROUNDING * size:
            return None
        total, sums = self._values[row], self._sums[stop] - self._sums[start]
        # Errors of rounding grow as the root of the count of terms.
        rounding = np.minimum(1.5 * self._steps * np.sqrt(stop - start - 1), _MOST_ROUNDING * total)
        return stop if np.mean(np.abs(total - sums) <= rounding + 1e-6 * total) >= 0.7 else None


def _is_telling(total: Floats, steps: Floats) -> bool:
    return int(np.count_nonzero(total > _TELLING * steps)) >= 2


def _rounding_step(column: Floats) -> float:
    """What a column was rounded to, such as 0.1 or 100, or zero if it was not."""
    for step in 10.0 ** np.arange(3, -5, -1):
        if np.all(np.abs(column - np.round(column / step) * step) <= 2e-7 * column):
            return float(step)
    return 0.0


def _nearest(rising: list[float], value: float) -> int:
    at = min(bisect_left(rising, value), len(rising) - 1)
    return at - 1 if at and value - rising[at - 1] < rising[at] - value else at
