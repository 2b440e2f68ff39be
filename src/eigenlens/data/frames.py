"""The little that a fit asks of a data frame. `pandas_frames` and `polars_frames` provide it."""

from abc import abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from enum import StrEnum, auto
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from eigenlens.data.storage import Array, Lazy, materialised

_SMALL_CELLS = 1 << 20  # a copy of this many costs less than slicing the frame
_EXACT_WHOLE = 2**53
SAMPLE_ROWS = 2000  # roles come from the first rows, so that streaming a table changes none


class ColumnType(StrEnum):
    NUMBER = auto()
    FLOAT32 = auto()
    DATE = auto()
    CATEGORY = auto()
    TEXT = auto()
    OTHER = auto()  # lists, objects or complex numbers


NUMERIC = (ColumnType.NUMBER, ColumnType.FLOAT32)


def plain_cell(cell: Any) -> Any:
    """A cell that names a row or a level, with 19 for 19.0 and None for NaN."""
    if not isinstance(cell, float):
        return cell
    if cell.is_integer() and abs(cell) < _EXACT_WHOLE:
        return int(cell)
    return None if cell != cell else cell


def label_of(cell: Any) -> str | None:
    """Such a cell as text, or None for a gap."""
    cell = plain_cell(cell)
    return None if cell is None else str(cell).strip() or None


class Frame:
    """Named columns. Methods take columns by position."""

    from_file = False  # then its cells have been typed already, and `read`'s options can mend them
    row_names: Hashable = None  # a column that is known to name the rows

    def __init__(self, native: Any) -> None:
        self.native = native

    def __len__(self) -> int:
        return len(self.native)

    def _holding(self, native: Any) -> Self:
        other = copy(self)
        other.native = native
        for name in vars(self):  # what was cached describes the old columns
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(other, name)
        return other

    @abstractmethod
    def names(self) -> list[Hashable]: ...

    def types(self) -> list[ColumnType]:
        return list(self._types)

    @cached_property
    def _types(self) -> list[ColumnType]:
        return self._find_types()

    @abstractmethod
    def _find_types(self) -> list[ColumnType]: ...

    @abstractmethod
    def rows(self, rows: slice | NDArray[np.intp]) -> "Frame": ...

    @abstractmethod
    def columns(self, columns: list[int]) -> "Frame": ...

    @abstractmethod
    def cells(self, column: int) -> list[Any]:
        """A column as Python objects, with None for gaps."""

    def top(self) -> "Frame":
        """The rows that its columns' roles are judged by."""
        return self.rows(slice(SAMPLE_ROWS))

    def first_cell(self, column: int) -> Any:
        """A gap may be None or NaN."""
        return self.rows(slice(1)).cells(column)[0]

    @abstractmethod
    def codes(self, column: int) -> tuple[NDArray[np.intp], list[Any]]:
        """Each cell's place among a column's distinct values, or -1 for a gap, and those values."""

    @abstractmethod
    def category_order(self, column: int, declared: bool = False) -> list[Any] | None:
        """The levels that a column's type lists. With `declared`, only if it calls them ordered."""

    @abstractmethod
    def to_numpy(self, dtype: Any) -> NDArray[Any]: ...

    @abstractmethod
    def followed_by(self, others: Sequence["Frame"]) -> "Frame": ...

    @abstractmethod
    def with_columns(self, columns: Mapping[Hashable, Any]) -> "Frame":
        """With these arrays or lists added, or in place of the columns of their names."""

    @abstractmethod
    def like(self, values: Array, names: Sequence[Hashable]) -> Any:
        """Values as a frame of the user's library."""

    @abstractmethod
    def with_numbers(self, columns: list[int], values: NDArray[Any]) -> Any:
        """The user's frame anew, with these columns replaced."""

    def annotations(self) -> list[Hashable]:
        """The columns that describe the rows, and so are not fitted unless they are asked for."""
        return []

    def first_integers(self) -> dict[int, Any]:
        """The first cell of each column whose type is a 64-bit integer, by position."""
        return {}

    def owned(self) -> "Frame":
        """Safe from whatever the user later does to the frame."""
        return self

    def index(self) -> Any:
        """The labels of the rows, where they have some."""
        return None

    def index_names_rows(self) -> bool:
        """Whether it has an index that is more than unnamed whole numbers."""
        index = self.index()
        return index is not None and (index.name is not None or index.dtype.kind not in "iu")

    def numbers(self, columns: list[int], dtype: Any = np.float64) -> Array:
        """Some columns as a block's values."""
        if not columns:
            return np.empty((len(self), 0), dtype)
        values = _FrameValues(self.columns(columns), np.dtype(dtype), len(columns))
        # Slicing has a price for each column, which a wide table would pay too often.
        is_wide = len(self) < 4 * len(columns)
        return materialised(values) if self._is_small(columns) or is_wide else values

    def _is_small(self, columns: list[int]) -> bool:
        return len(self) * len(columns) <= _SMALL_CELLS


class _FrameValues(Lazy):
    def __init__(self, frame: Frame, dtype: np.dtype[Any], width: int) -> None:
        self.frame, self.dtype, self.shape = frame, dtype, (len(frame), width)

    def take(self, rows: slice | NDArray[np.intp]) -> NDArray[Any]:
        whole = isinstance(rows, slice) and rows == slice(None)
        return (self.frame if whole else self.frame.rows(rows)).to_numpy(self.dtype)
