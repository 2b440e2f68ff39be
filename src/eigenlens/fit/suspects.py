"""Values that were fitted, but may not be data."""

import numpy as np

from eigenlens.data.inference import SAMPLE_ROWS
from eigenlens.data.memory import MemorySource
from eigenlens.data.storage import dense_copy, row_range
from eigenlens.data.table import Table
from eigenlens.model.model import Model
from eigenlens.names import listing
from eigenlens.notes import Change

_CODES = (-9999, -999, -99, -9, 99, 999, 9999)


def suspect_values(table: Table, model: Model) -> list[str]:
    return [*code_notes(table), *totals_notes(table, model)]


def code_notes(table: Table) -> list[str]:
    """A value such as -99, far from all the others in its column, is usually a code for a gap."""
    if table.top is None or not table.top.variables:
        return []
    names = table.top.variables
    values = dense_copy(row_range(table.top.values, 0, min(SAMPLE_ROWS, 100_000 // len(names) + 5)))
    notes: list[str] = []
    for code in (code for code in _CODES if code in values):
        coded = values == code
        others = np.where(coded, np.nan, values)
        low, high = np.fmin.reduce(others), np.fmax.reduce(others)
        apart = np.maximum(low - code, code - high) > 2 * (high - low)
        if found := np.flatnonzero(coded.any(axis=0) & apart & (high > low)).tolist():
            note = (
                f"{code} lies far from the other values of {listing([names[j] for j in found])}, "
                f"and was fitted as a number. If it means a gap, read the file with --na={code}."
            )
            notes.append(Change(note))
    return notes


def totals_notes(table: Table, model: Model) -> list[str]:
    """A last row of totals is half of each column's sum."""
    source, n = table.source, model.n_rows or 0
    if table.frame is None or not isinstance(source, MemorySource) or n < 5 or n != source.n_rows:
        return []
    last = dense_copy(row_range(source.block.values, n - 1, n))[0]
    half = model.scaling.means * (n / 2)
    if not (np.abs(last - half) <= 2e-3 * np.abs(half)).all() or not half.any():
        return []
    note = (
        f"The last row, {source.block.locate(n - 1)}, looks like the totals of the others. It was "
        "fitted, and will dominate the first component. Drop it unless it is an observation."
    )
    return [Change(note)]
