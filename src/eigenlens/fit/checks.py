"""What must hold of a table's moments before they are decomposed."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenlens.errors import InputError
from eigenlens.files import Change
from eigenlens.names import counted, listing, quoted
from eigenlens.result.model import Model
from eigenlens.solvers.moments import Totals
from eigenlens.solvers.scaling import Scaling
from eigenlens.sources.memory import MemorySource
from eigenlens.sources.roles import SAMPLE_ROWS
from eigenlens.sources.storage import dense_copy, row_range
from eigenlens.sources.table import Table

Names = Sequence[Any]
_CODES = (-9999, -999, -99, -9, 99, 999, 9999)


class NoVarianceError(InputError):
    """The rows are too few, or all alike."""


def check_rows(count: int, which: str = "") -> None:
    if count < 2:
        raise NoVarianceError(
            f"The table has {counted(count, 'row')}{which}, and PCA needs at least 2. "
            "Give it more rows."
        )


def check_weights(totals: Totals) -> None:
    if not (0 < totals.weight_square < np.inf and totals.effective > 1 + 1e-9):
        raise InputError(
            "The weights are so extreme that they leave one row to fit. Bring them nearer to 1."
        )


def check_cells(present: Any, names: Names) -> None:
    """`present` counts each column's values."""
    if (empty := np.flatnonzero(present < 2)).size:
        raise InputError(
            f"There are fewer than 2 values in {listing([names[j] for j in empty.tolist()])}, "
            "so no variance. Fill the gaps, or exclude what is empty."
        )


def check_pairs(shared: Any, names: Names) -> None:
    """`shared` counts the rows that have both columns of each pair."""
    check_cells(shared.diagonal(), names)
    if (apart := np.argwhere(shared < 2)).size:
        first, second = (quoted(names[j]) for j in apart[0])
        raise InputError(
            f"Columns {first} and {second} are never seen together in 2 or more rows, so they have "
            'no correlation. Exclude one, or use missing="impute".'
        )


def gap_note(gaps: Any, rows: int, names: Names, treatment: str) -> Change:
    total, worst = int(np.sum(gaps)), int(np.argmax(gaps))
    return Change(
        f"The table has {counted(total, 'gap')} ({total / rows / len(names):.1%} of its cells; "
        f"most in {quoted(names[worst])}, {gaps[worst]:,}). {treatment} "
        "The option 'missing' changes this."
    )


def constant_notes(scaling: Scaling, names: Names) -> list[str]:
    if np.count_nonzero(scaling.multipliers) == len(names):
        return []
    constant = np.flatnonzero(scaling.multipliers == 0)
    if len(constant) == len(names):
        raise NoVarianceError("Every column is constant, so there is no variance. Check the table.")
    verb = "is constant, so its" if len(constant) == 1 else "are constant, so their"
    shown = listing([names[j] for j in constant.tolist()])
    return [f"{shown} {verb} loadings are zero, and nothing else changes."]


def code_notes(table: Table) -> list[str]:
    """A value such as -99, far from all the others in its column, is usually a code for a gap."""
    if table.top is None:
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
