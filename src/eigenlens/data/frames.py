"""The little that a fit asks of a data frame.

pandas has an adapter of its own, for its index and its single array. Narwhals turns every other
kind of frame into Polars, which shares Arrow's memory, and turns results back.
"""

from abc import abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from copy import copy
from enum import StrEnum, auto
from functools import cached_property
from typing import Any, Self

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from eigenlens import lazy_pandas as pd
from eigenlens.data.storage import Array, Lazy, materialised

_SMALL_CELLS = 1 << 20  # a copy of this many costs less than slicing the frame
_EXACT_WHOLE = 2**53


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
        return other

    @abstractmethod
    def names(self) -> list[Hashable]: ...

    @abstractmethod
    def types(self) -> list[ColumnType]: ...

    @abstractmethod
    def rows(self, rows: slice | NDArray[np.intp]) -> "Frame": ...

    @abstractmethod
    def columns(self, columns: list[int]) -> "Frame": ...

    @abstractmethod
    def cells(self, column: int) -> list[Any]:
        """A column as Python objects, with None for gaps."""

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

    def owned(self) -> "Frame":
        """Safe from whatever the user later does to the frame."""
        return self

    def index(self) -> Any:
        """The labels of the rows, where they have some."""
        return None

    def numbers(self, columns: list[int], dtype: Any = np.float64) -> Array:
        """Some columns as a block's values."""
        if not columns:
            return np.empty((len(self), 0), dtype)
        values = _FrameValues(self.columns(columns), np.dtype(dtype), len(columns))
        n, p = values.shape
        # Slicing has a price for each column, which a wide table would pay too often.
        return materialised(values) if n * p <= _SMALL_CELLS or n < 4 * p else values


class _FrameValues(Lazy):
    def __init__(self, frame: Frame, dtype: np.dtype[Any], width: int) -> None:
        self.frame, self.dtype, self.shape = frame, dtype, (len(frame), width)

    def take(self, rows: slice | NDArray[np.intp]) -> NDArray[Any]:
        whole = isinstance(rows, slice) and rows == slice(None)
        return (self.frame if whole else self.frame.rows(rows)).to_numpy(self.dtype)


class PandasFrame(Frame):
    """`indexed` is False where it only holds columns of an array, whose rows have no labels."""

    def __init__(self, native: Any, indexed: bool = True) -> None:
        self.native, self._indexed = native, indexed

    def _holding(self, native: Any) -> Self:
        return type(self)(native, self._indexed)

    def names(self) -> list[Hashable]:
        return list(self.native.columns.tolist())

    def types(self) -> list[ColumnType]:
        return list(self._types)

    @cached_property
    def _types(self) -> list[ColumnType]:
        dtypes = self.native.dtypes.tolist()
        known = {dtype: _pandas_type(dtype) for dtype in set(dtypes)}
        return [known[dtype] for dtype in dtypes]

    def rows(self, rows: slice | NDArray[np.intp]) -> Frame:
        return self._holding(self.native.iloc[rows])

    def columns(self, columns: list[int]) -> Frame:
        native = self.native
        if columns == list(range(native.shape[1])):
            return self
        if len(native) < 100 * len(columns) or not columns:
            return self._holding(native.take(columns, axis=1))
        shared = {native.columns[j]: native.iloc[:, j] for j in columns}  # `take` would copy them
        return self._holding(pd.DataFrame(shared, copy=False))

    def cells(self, column: int) -> list[Any]:
        series = self.native.iloc[:, column]
        cells: list[Any] = series.tolist()
        for row in np.flatnonzero(series.array.isna()).tolist():
            cells[row] = None
        return cells

    def codes(self, column: int) -> tuple[NDArray[np.intp], list[Any]]:
        codes, levels = self.native.iloc[:, column].factorize()
        return codes, list(map(plain_cell, levels.tolist()))

    def category_order(self, column: int, declared: bool = False) -> list[Any] | None:
        dtype = self.native.dtypes.iloc[column]
        listed = dtype.name == "category" and (dtype.ordered or not declared)
        return list(map(plain_cell, dtype.categories.tolist())) if listed else None

    def to_numpy(self, dtype: Any) -> NDArray[Any]:
        try:
            return np.asarray(self.native.to_numpy(dtype))
        except (TypeError, ValueError):  # pd.NA; looking for it costs a pass, so only now
            return np.asarray(self.native.astype(object).to_numpy(na_value=np.nan), dtype)

    def numbers(self, columns: list[int], dtype: Any = np.float64) -> Array:
        if len(self) * len(columns) > _SMALL_CELLS:
            native = self.columns(columns).native
            if all(hasattr(kind, "fill_value") for kind in native.dtypes):
                if all(kind.fill_value == 0 for kind in native.dtypes):
                    return _sparse_values(native, dtype)
            elif isinstance(native.dtypes.iloc[0], np.dtype):
                top = native.iloc[:1].to_numpy()
                plain = top.dtype.kind in "fiub" and top.dtype.itemsize <= 8
                if plain and np.may_share_memory(top, native.iloc[:1].to_numpy()):
                    return native.to_numpy()  # the frame is one array, and this is a view of it
            return Frame.numbers(self._holding(native), list(range(len(columns))), dtype)
        return super().numbers(columns, dtype)

    def followed_by(self, others: Sequence[Frame]) -> Frame:
        return self._holding(pd.concat([frame.native for frame in (self, *others)]))

    def with_columns(self, columns: Mapping[Hashable, Any]) -> Frame:
        native = self.native
        shared = {name: native.iloc[:, j].array for j, name in enumerate(self.names())}
        return self._holding(pd.DataFrame(shared | dict(columns), index=native.index, copy=False))

    def like(self, values: Array, names: Sequence[Hashable]) -> Any:
        return pd.DataFrame(values, index=self.native.index, columns=names, copy=False)

    def with_numbers(self, columns: list[int], values: NDArray[Any]) -> Any:
        frame = self.native.copy()
        if columns:
            frame.isetitem(columns, values)
        return frame

    def owned(self) -> Frame:
        return self._holding(self.native.copy())

    def index(self) -> Any:
        return self.native.index if self._indexed else None


def _pandas_type(dtype: Any) -> ColumnType:
    if dtype.kind == "c":
        return ColumnType.OTHER
    if dtype.kind in "biuf":
        single = dtype.kind == "f" and getattr(dtype, "itemsize", 8) == 4
        return ColumnType.FLOAT32 if single else ColumnType.NUMBER
    if dtype.kind in "mM" or dtype.name.startswith("period"):
        return ColumnType.DATE
    labels = dtype.name == "category" or dtype.name.startswith("interval")
    return ColumnType.CATEGORY if labels else ColumnType.TEXT


def _sparse_values(frame: Any, dtype: Any) -> Array:
    """Sparse columns filled with zero, as one matrix. pandas' own needs them all of one type."""
    from scipy.sparse import csc_array

    columns = [column.array for _, column in frame.items()]
    values = np.concatenate([column.sp_values for column in columns], dtype=dtype)
    rows = np.concatenate([column.sp_index.indices for column in columns])
    pointers = np.cumsum([0, *(column.npoints for column in columns)])
    return csc_array((values, rows, pointers), shape=frame.shape).tocsr()


class PolarsFrame(Frame):
    """`library` is that of the user's frame, where it was not Polars."""

    def __init__(self, native: pl.DataFrame, library: nw.Implementation | None = None) -> None:
        self.native, self._library = native, library

    def names(self) -> list[Hashable]:
        return list(self.native.columns)

    def types(self) -> list[ColumnType]:
        dtypes = self.native.dtypes
        known = {dtype: polars_type(dtype) for dtype in set(dtypes)}
        return [known[dtype] for dtype in dtypes]

    def rows(self, rows: slice | NDArray[np.intp]) -> Frame:
        return self._holding(self.native[rows])

    def columns(self, columns: list[int]) -> Frame:
        if columns == list(range(self.native.width)):
            return self
        every = self.native.get_columns()
        return self._holding(pl.DataFrame([every[j] for j in columns]))

    def _series(self, column: int) -> pl.Series:
        """Without its name, which Polars could take for a pattern, and with null for NaN."""
        series: pl.Series = self.native.to_series(column).alias("")
        return series.fill_nan(None) if series.dtype.is_float() else series

    def cells(self, column: int) -> list[Any]:
        return self._series(column).to_list()

    def codes(self, column: int) -> tuple[NDArray[np.intp], list[Any]]:
        series = self._series(column)
        levels = series.drop_nulls().unique(maintain_order=True)
        if levels.is_empty():
            return np.full(len(series), -1, np.intp), []
        codes = series.replace_strict(levels, np.arange(len(levels)), default=-1)
        return codes.to_numpy().astype(np.intp), list(map(plain_cell, levels.to_list()))

    def category_order(self, column: int, declared: bool = False) -> list[Any] | None:
        dtype = self.native.dtypes[column]
        return dtype.categories.to_list() if isinstance(dtype, pl.Enum) else None

    def to_numpy(self, dtype: Any) -> NDArray[Any]:
        array = self.native.to_numpy()
        if array.dtype == object:  # decimals, or booleans with gaps
            array = np.where(np.equal(array, np.array(None)), np.nan, array)
        return np.asarray(array, dtype)

    def followed_by(self, others: Sequence[Frame]) -> Frame:
        frames = [frame.native for frame in (self, *others)]
        return self._holding(pl.concat(frames, how="diagonal_relaxed"))

    def with_columns(self, columns: Mapping[Hashable, Any]) -> Frame:
        every = {series.name: series for series in self.native.get_columns()}
        for name, cells in columns.items():
            every[str(name)] = pl.Series(str(name), cells, strict=False, nan_to_null=True)
        return self._holding(pl.DataFrame(list(every.values())))

    def like(self, values: Array, names: Sequence[Hashable]) -> Any:
        return self._returned(pl.DataFrame(values, schema=list(map(str, names)), orient="row"))

    def with_numbers(self, columns: list[int], values: NDArray[Any]) -> Any:
        names = self.names()
        replaced = {names[j]: values[:, at] for at, j in enumerate(columns)}
        return self._returned(self.with_columns(replaced).native)

    def _returned(self, frame: pl.DataFrame) -> Any:
        if self._library is None:
            return frame
        return nw.from_arrow(frame.to_arrow(), backend=self._library).to_native()  # type: ignore[arg-type]


class FileFrame(PolarsFrame):
    """Rows of a file, which may itself say which column names them."""

    from_file = True

    def __init__(self, native: pl.DataFrame, row_names: str | None = None) -> None:
        super().__init__(native)
        self.row_names = row_names


def polars_type(dtype: pl.DataType) -> ColumnType:
    if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
        return ColumnType.FLOAT32 if dtype == pl.Float32 else ColumnType.NUMBER
    if dtype.is_nested() or dtype == pl.Object:
        return ColumnType.OTHER
    if dtype.is_temporal():
        return ColumnType.DATE
    return ColumnType.TEXT if dtype == pl.String else ColumnType.CATEGORY


def as_frame(data: Any) -> Frame | None:
    """`data` as a Frame, if it is one. A lazy frame is computed."""
    if nw.dependencies.is_pandas_dataframe(data):
        return PandasFrame(data)
    if isinstance(data, pl.DataFrame):
        return PolarsFrame(data)
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "column_names"):
        return PolarsFrame(_from_arrow(data), nw.Implementation.PYARROW)
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return None
    library = frame.implementation
    return PolarsFrame(frame.to_polars(), None if library.is_polars() else library)


def _from_arrow(table: Any) -> pl.DataFrame:
    """Not through Narwhals, which would copy the chunks into one and forget ordered levels."""
    frame = pl.DataFrame(pl.from_arrow(table, rechunk=False))
    for at, field in enumerate(table.schema):
        if getattr(field.type, "ordered", False) and frame.dtypes[at] == pl.Categorical:
            chunks = getattr(table.column(at), "chunks", [table.column(at)])
            levels = dict.fromkeys(x for chunk in chunks for x in chunk.dictionary.to_pylist())
            frame.replace_column(at, frame.to_series(at).cast(pl.Enum(list(levels))))
    return frame
