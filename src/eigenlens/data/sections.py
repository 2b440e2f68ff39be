"""Subtotals that no label gives away: a state above its counties, or a group in a pivot table.

One row may equal the sum of its neighbours by chance. Rows are subtotals only if their sections,
which may be nested, make up nearly the whole table.
"""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenlens.data.storage import Floats

MOST_ROWS = 100_000  # the search holds a few of their columns in memory
_MOST_COLUMNS = 12
_DEEPEST = 6  # subtotals in a row, of sections nested in one another
_MOST_ROUNDING = 0.01  # of a subtotal
_TELLING = 30  # steps of rounding: a smaller sum is too often right by chance
_FEW_VALUES = 11  # codes and ratings have no more, and add up too easily by chance


class FirstSection(NamedTuple):
    columns: list[int]  # those that add up. Rates and codes do not
    total_first: bool


def compared_columns(width: int) -> list[int]:
    """A few columns from across a table."""
    return list(range(0, width, -(-width // _MOST_COLUMNS)))


def first_section(top: Floats) -> FirstSection | None:
    """Whether a table's first rows hold a subtotal. This is cheap, and spares most the search."""
    if len(top) < 6:
        return None
    top = np.where(np.isfinite(top), top, 0)
    distinct = 1 + np.count_nonzero(np.diff(np.sort(top[:200], axis=0), axis=0), axis=0)
    amounts = np.flatnonzero((distinct > min(_FEW_VALUES, len(top) / 2)) & (top.min(axis=0) >= 0))
    if len(amounts) < 2:
        return None
    top = top[:, amounts]
    sums, needed = top.cumsum(axis=0), max(2, 0.4 * len(amounts))
    candidates = [(top[2:], sums[1:-1], False)]
    for row in range(min(_DEEPEST, len(top) - 2)):
        if (
            np.count_nonzero(top[row] * (1 + _MOST_ROUNDING) > top[row + 1] + top[row + 2])
            >= needed
        ):
            candidates.append((top[row], sums[row + 2 :] - sums[row], True))
    most, found = 0, None
    for totals, sections, total_first in candidates:
        agrees = np.abs(totals - sections) < _MOST_ROUNDING * totals
        columns = amounts[agrees[agrees.sum(axis=1).argmax()]].tolist()
        if len(columns) >= needed and len(columns) > most:
            most, found = len(columns), FirstSection(columns, total_first)
    return found


def subtotals(values: Floats, total_first: bool) -> NDArray[np.intp]:
    """The rows that are subtotals, given all the rows of the columns that add up."""
    values = np.where(np.isfinite(values), values, 0)
    values = values[:, (values >= 0).all(axis=0)]
    if values.shape[1] < 2:
        return np.empty(0, np.intp)
    if total_first:
        return np.sort(len(values) - 1 - _after_their_sections(values[::-1]))
    return _after_their_sections(values)


def _after_their_sections(values: Floats) -> NDArray[np.intp]:
    """Go down the rows, and seek where the section of each would have to start.

    The running sums skip the subtotals found so far, so nested sections need no more care.
    """
    sizes = (values / values.mean(axis=0)).sum(axis=1).tolist()
    steps = np.array([_rounding_step(column) for column in values.T])
    running_sizes, running_sums = [0.0], np.zeros((len(values) + 1, values.shape[1]))
    in_section = np.zeros(len(values), bool)  # of the ordinary rows
    found, sections = [], 0
    for row, size in enumerate(sizes):
        end = len(running_sizes) - 1
        start = _nearest(running_sizes, running_sizes[end] - size)
        near = abs(running_sizes[end] - running_sizes[start] - size) < 2 * _MOST_ROUNDING * size
        if near and _is_sum(
            values[row], running_sums[end] - running_sums[start], end - start, steps
        ):
            found.append(row)
            if end - start > 1 and not in_section[start:end].all():
                sections += bool(np.any(values[row] >= _TELLING * steps))
                in_section[start:end] = True
        elif size:
            running_sums[end + 1] = running_sums[end] + values[row]
            running_sizes.append(running_sizes[end] + size)
    ordinary = len(running_sizes) - 1
    outside = ordinary - np.count_nonzero(in_section)
    whole = outside <= 1 + ordinary // 10  # the one may be a grand total
    convincing = sections > 1 and whole and len(found) < ordinary
    return np.array(found if convincing else [], np.intp)


def _is_sum(total: Floats, sums: Floats, rows: int, steps: Floats) -> bool:
    """Whether most cells agree. Errors of rounding grow as the root of the count of terms."""
    rounding = np.minimum(1.5 * steps * np.sqrt(rows - 1), _MOST_ROUNDING * total)
    return bool(np.mean(np.abs(total - sums) <= rounding + 1e-6 * total) >= 0.7)


def _rounding_step(column: Floats) -> float:
    """What a column was rounded to, such as 0.1 or 100, or zero if it was not."""
    for step in 10.0 ** np.arange(3, -5, -1):
        if np.allclose(column, np.round(column / step) * step, rtol=2e-7, atol=0):
            return float(step)
    return 0.0


def _nearest(rising: list[float], value: float) -> int:
    at = min(bisect_left(rising, value), len(rising) - 1)
    return at - 1 if at and value - rising[at - 1] < rising[at] - value else at
