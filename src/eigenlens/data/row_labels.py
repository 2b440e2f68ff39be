"""What the rows are called, and values that were given under those labels."""

from collections.abc import Hashable
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenlens import lazy_pandas as pd
from eigenlens.data.frames import Frame, label_of, plain_cell
from eigenlens.errors import InputError
from eigenlens.names import is_unnamed

_MOST_COMPARED = 20_000  # labels searched for the nearest to a missing one


def name_cells(others: Frame | None, column: Hashable) -> list[Any] | None:
    """The cells of the column that names the rows, if it is there."""
    if others is None or column is None or column not in (names := others.names()):
        return None
    return list(map(plain_cell, others.cells(names.index(column))))


def row_index(others: Frame | None, column: Hashable, n_rows: int) -> Any:
    """The index of a table of the rows: a frame's own, or else the rows' names or numbers."""
    if others is not None and (index := others.index()) is not None:
        return index
    if (cells := name_cells(others, column)) is None:
        return pd.RangeIndex(n_rows)
    return pd.Index(cells, name=None if is_unnamed(column) else column)


def row_names(others: Frame | None, column: Hashable) -> list[str] | None:
    """The rows' names as text: those in `column`, or else an index that does more than count."""
    cells = name_cells(others, column)
    if cells is None and others is not None and (index := others.index()) is not None:
        cells = None if only_counts(index) else index.tolist()
    return None if cells is None else [label_of(cell) or "" for cell in cells]


def only_counts(index: Any) -> bool:
    """Whether a pandas index is the plain 0, 1, 2, ..."""
    plain = index.name is None and index.dtype.kind in "iu"
    return plain and np.array_equal(index, np.arange(len(index)))


def _key(label: Any) -> str | None:
    text = label_of(label)
    return text[:-2] if text and text.endswith(".0") and text[:-2].isdigit() else text


class Lookup:
    """Finds labels by their text, so that 19, 19.0 and "19" are one label."""

    def __init__(self, labels: list[Any], option: str) -> None:
        self._option = option
        self._positions: dict[str | None, int] = {}
        self._repeated: set[str | None] = set()
        for at, label in enumerate(map(_key, labels)):
            if label is not None and self._positions.setdefault(label, at) != at:
                self._repeated.add(label)

    def count_found(self, labels: list[Any]) -> int:
        return sum(_key(label) in self._positions for label in labels)

    def positions(self, labels: list[Any]) -> NDArray[np.intp]:
        """Where each label is. One that is absent, or there twice, is an error."""
        texts = list(map(_key, labels))
        if absent := [text or "" for text in texts if text not in self._positions]:
            raise self._absence(absent, set(texts))
        if repeated := sorted(map(str, self._repeated.intersection(texts))):
            raise InputError(
                "labels-repeat",
                "`{option}` has {names:list} more than once. Give each row's label once.",
                option=self._option,
                names=repeated,
            )
        return np.array([self._positions[text] for text in texts], np.intp)

    def _absence(self, absent: list[str], asked: set[str | None]) -> InputError:
        spare = [label for label in self._positions if label not in asked] or self._positions
        by_case = {str(label).casefold(): label for label in list(spare)[:_MOST_COMPARED]}
        nearest = get_close_matches(absent[0].casefold(), by_case, n=1, cutoff=0)
        return InputError(
            "labels-absent",
            "`{option}` is matched to the rows by their labels, and lacks {names:list}. Its "
            "nearest label to {first:quoted} is {nearest:quoted}. Correct the label, or add it.",
            option=self._option,
            names=absent,
            first=absent[0],
            nearest=by_case[nearest[0]] if nearest else "",
        )


class RowValues:
    """A value for each row, given to an option. A pandas Series goes by its labels."""

    def __init__(self, values: Any, option: str) -> None:
        self.values, self._option = values, option
        self._labelled = hasattr(values, "iloc")

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.values.index.tolist(), self._option)

    def by_label(self, others: Frame | None, column: Hashable, rows: range) -> Any:
        """The values of these rows of a table, or None if they must go by position."""
        if not self._labelled:
            return None
        given, index = self.values.index, None if others is None else others.index()
        if index is not None and rows.start and only_counts(index):
            index = None  # blocks that each count their rows from 0
        names_first = given.name is not None and given.name == column
        if index is not None and not names_first:
            if index.equals(given):
                return self.values
            if given.is_unique and (found := given.get_indexer(index)).min(initial=0) >= 0:
                return self.values.iloc[found]
        if only_counts(given):
            return None
        names, labels = name_cells(others, column), None if index is None else index.tolist()
        candidates = [each for each in (names, labels) if each is not None]
        if not candidates:  # then the rows' tables are indexed by number
            if self._lookup.count_found(list(rows)) < len(rows):
                return None
            candidates = [list(rows)]
        best = max(candidates, key=self._lookup.count_found)
        return self.values.iloc[self._lookup.positions(best)]


def aligned(values: Any, option: str, others: Frame | None, column: Hashable, n_rows: int) -> Any:
    """The values in the order of the rows.

    A Series is matched by the frame's index, or by the rows' names in `column`. Anything else is
    returned as it is, as is a Series with a plain 0, 1, 2, ... index that is not the frame's.
    """
    found = RowValues(values, option).by_label(others, column, range(n_rows))
    return values if found is None else found
