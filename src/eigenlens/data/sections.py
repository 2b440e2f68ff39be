"""Subtotals that no label gives away: a state above its counties, or a group in a pivot table.

One row may equal the sum of its neighbours by chance. Rows are subtotals only if their sections,
which may be nested, make up nearly the whole table.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from eigenlens.data.frames import SAMPLE_ROWS
from eigenlens.data.storage import Floats
from eigenlens.io import cells
from eigenlens.io.raw import Batch

Rows = NDArray[np.intp]

_MOST_ROWS = 100_000  # the search holds a few of their columns in memory
_MOST_COMPARED, _MOST_HELD = 60, 12  # columns
_DEEPEST = 6  # levels of sections within sections
_MOST_ROUNDING = 0.01  # of a subtotal
_TELLING = 30  # times the least difference in a column, for a sum to be beyond chance
_MOST = 0.7  # of the columns, which must agree
_NEARLY_ALL = 0.9  # of the rows, which must lie in sections
_SHARE_AT_TOP = 0.3  # among the first rows, where the last section may be cut short
# A table's only section needs many rows. In a series that halves, each row sums those after it.
_FEWEST_ALONE, _UNDER_HALF = 12, 0.45


class Sections(NamedTuple):
    """How a table's subtotals are laid out."""

    columns: list[int]  # some that add up. Rates and codes do not
    total_first: bool


def subtotal_positions(
    first: Batch, again: Callable[[], Iterable[Batch]], decimal: str
) -> list[int]:
    """Where a table has subtotals, given its first batch and a way to read it again.

    Text is read as numbers too, since the options decide which columns are text, and a fit and
    its scores must lose the same rows.
    """
    names = [first.frame.columns[j] for j in compared_columns(first.frame.width)]
    layout = sections_at_top(_as_numbers(first.frame[names].head(SAMPLE_ROWS), decimal))
    if layout is None:
        return []
    values, positions = [], list[int]()
    for batch in again():
        values.append(_as_numbers(batch.frame[[names[j] for j in layout.columns]], decimal))
        positions += batch.positions
        if len(positions) > _MOST_ROWS:
            return []
    return [positions[row] for row in subtotals(np.vstack(values), layout)]


def _as_numbers(frame: pl.DataFrame, decimal: str) -> np.ndarray:
    values = np.full(frame.shape, np.nan)
    for j, column in enumerate(frame):
        if column.dtype == pl.String:
            values[:, j] = cells.numbers(column.alias(""), decimal).to_numpy()
        elif column.dtype.is_numeric():
            values[:, j] = column.to_numpy()
    return values


def compared_columns(width: int) -> list[int]:
    """Columns from across a table."""
    return list(range(0, width, -(-width // _MOST_COMPARED)))


@np.errstate(all="ignore")
def sections_at_top(top: Floats) -> Sections | None:
    """Whether a table's first rows have subtotals. This is cheap, and spares most the search."""
    if len(top) < 6:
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
        if len(subtotals(top[:, found.columns], found, _SHARE_AT_TOP)):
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


@np.errstate(all="ignore")
def subtotals(values: Floats, layout: Sections, share: float = _NEARLY_ALL) -> Rows:
    """The rows that are subtotals, if sections of several rows hold that share of the others.

    `values` are those of the layout's columns.
    """
    values = _amounts(values)
    values = values[:: 1 if layout.total_first else -1, values.any(axis=0)]
    if values.shape[1] < 2:
        return np.empty(0, np.intp)
    steps, telling = np.transpose([(_rounding_step(x), _telling_size(x)) for x in values.T])
    is_total, is_part, covered = np.zeros((3, len(values)), bool)
    rows = filled = np.flatnonzero(values.any(axis=1))
    beyond_chance, enough_alone = 0, False
    for _ in range(_DEEPEST):  # each round leaves a section's subtotal to stand for it
        if not (spans := _Level(values[rows], steps, telling).sections()):
            break
        for start, stop in spans:
            total, parts = rows[start], rows[start + 1 : stop]
            is_total[total], is_part[parts] = True, True
            if len(parts) > 1:
                covered[total : rows[stop] if stop < len(rows) else None] = True
                largest_share = _largest_share(values[total], values[parts], telling)
                beyond_chance += largest_share < 1
                enough_alone |= len(parts) >= _FEWEST_ALONE and largest_share < _UNDER_HALF
        rows = rows[~is_part[rows]]
    ordinary = filled[~is_total[filled]]
    allowed_outside = 1 + (1 - share) * len(ordinary)  # the one may be a grand total
    if np.count_nonzero(~covered[ordinary]) > allowed_outside:
        return np.empty(0, np.intp)
    if beyond_chance < 2 and not enough_alone:
        return np.empty(0, np.intp)
    found = np.flatnonzero(is_total)
    return found if layout.total_first else (len(values) - 1 - found)[::-1]


def _largest_share(total: Floats, parts: Floats, telling: Floats) -> float:
    """Of a total in one part, in the second best of the columns where the total is telling."""
    shares = np.where(total > telling, parts.max(axis=0) / total, np.inf)
    return float(np.sort(shares)[1])


class _Level:
    """Rows of which some are the sums of the next few. Each column was rounded to its `steps`."""

    def __init__(self, values: Floats, steps: Floats, telling: Floats) -> None:
        self._values, self._steps, self._telling = values, steps, telling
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
            credible = stop and (expected or np.sum(self._values[row] > self._telling) >= 2)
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
        # Errors of rounding grow as the root of the count of terms, and this is five deviations.
        rounding = np.minimum(1.5 * self._steps * np.sqrt(stop - start - 1), _MOST_ROUNDING * total)
        return stop if np.mean(np.abs(total - sums) <= rounding + 1e-6 * total) >= _MOST else None


def _telling_size(column: Floats) -> float:
    """A smaller sum is too often right by chance, given how close the column's values can be."""
    return _TELLING * float(np.diff(np.unique(np.append(column, 0))).min())


def _rounding_step(column: Floats) -> float:
    """What a column was rounded to, such as 0.1 or 100, or zero if it was not."""
    for step in 10.0 ** np.arange(3, -5, -1):
        if np.all(np.abs(column - np.round(column / step) * step) <= 2e-7 * column):
            return float(step)
    return 0.0


def _nearest(rising: list[float], value: float) -> int:
    at = min(bisect_left(rising, value), len(rising) - 1)
    return at - 1 if at and value - rising[at - 1] < rising[at] - value else at
