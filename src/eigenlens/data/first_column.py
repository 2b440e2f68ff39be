"""A first column of numbers that counts or dates the rows, known by its values alone."""

import re
from collections.abc import Hashable, Sequence
from itertools import islice

import numpy as np

from eigenlens.data.frames import Frame
from eigenlens.data.label_names import (
    are_months_or_days,
    are_whole,
    are_years,
    runs_one_way,
    words_of,
)
from eigenlens.data.schema import Column, Reason
from eigenlens.data.storage import Floats, dense_copy

_MOST_COLUMNS = 1000  # as taking a frame's first rows has a price for each
_FEWEST_COUNTED = 12  # rows; fewer may be a small example that was typed in order
_FEWEST_WITH_SKIPS = 30  # fewer may be a measurement by which the table was sorted
_LATEST_START = 3  # of a numbering whose first rows were removed
_MEASURED = re.compile(
    r"\b(age|dose|dosage|conc|concentration|p ?h|depth|distance|altitude|elevation|length|height|"
    r"weight|size|score|count|temp|temperature|years|[cmk]?[gm])s?\b"
)


def leading_label(
    frame: Frame, names: Sequence[Hashable], columns: Sequence[Column]
) -> tuple[Hashable, Reason] | None:
    """The first of four or more variables, if it is a label, given the roles guessed so far."""
    if len(names) > _MOST_COLUMNS or len(frame) < _FEWEST_COUNTED:
        return None
    others = {column.name for column in columns if column.reason is not Reason.NUMBERS}
    first = list(islice((j for j, name in enumerate(names) if name not in others), 4))
    if len(first) < 4 or not _could_start_labels(names[first[0]], frame.first_cell(first[0])):
        return None
    values = dense_copy(frame.top().numbers(first))
    reason = _reason_by_values(values[:, 0], values[:, 1:])
    return None if reason is None else (names[first[0]], reason)


def _could_start_labels(name: Hashable, cell: object) -> bool:
    """A quick look at a column's name and first cell, before `_reason_by_values` sees them all."""
    if not isinstance(cell, int | float) or cell % 1 or _LATEST_START < cell < 1500:
        return False
    return not _MEASURED.search(words_of(str(name)))


def _reason_by_values(values: Floats, beside: Floats) -> Reason | None:
    """What kind of label a first column is, if any: 1, 2, 3, ..., or dates in digits.

    `beside` (n, m) are the next columns. If they hold ranks, so does this one, which is sorted.
    """
    if not (np.isfinite(values).all() and are_whole(values)):
        return None
    if _numbers_rows(values):
        return None if all(map(_could_be_ranks, beside.T)) else Reason.NUMBERING
    yearly = are_years(values) and np.all(np.abs(np.diff(values)) == 1) and runs_one_way(values)
    return Reason.DATE_PART if yearly or are_months_or_days(values) else None


def _numbers_rows(values: Floats) -> bool:
    """1, 2, 3, ..., which may skip rows that were removed, or start again for another season."""
    steps = np.diff(values)
    starts = values[np.append(True, steps <= 0)]
    if len(values) < _FEWEST_COUNTED * len(starts) or not np.all(steps):
        return False
    by_one = np.mean(steps[steps > 0] == 1)
    counts = by_one == 1 or (by_one > 1 / 3 and len(values) >= _FEWEST_WITH_SKIPS)
    return bool(counts and 0 <= starts.min() <= starts.max() <= _LATEST_START)


def _could_be_ranks(values: Floats) -> bool:
    """With ties, gaps, or only the top of a longer list."""
    values = values[np.isfinite(values)]
    varied = len(np.unique(values)) > max(0.5 * len(values), 5)
    return varied and are_whole(2 * values) and 1 <= values.min() <= 5
