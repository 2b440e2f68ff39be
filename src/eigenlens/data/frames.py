"""The little that a fit asks of a data frame, for pandas and Polars (which also reads Arrow)."""

import sys
from abc import abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenlens.data.storage import Array, Lazy, materialised

NUMERIC = ("number", "float32")
_SMALL_CELLS = 1 << 20  # a copy of this many costs less than slicing the frame


class Frame:
    """Named columns. Methods take columns by position."""

    def __init__(self, native: Any) -> None:
        self.native = native

    def __len__(self) -> int:
        return len(self.native)

    @abstractmethod
    def names(self) -> list[Hashable]: ...

    @abstractmethod
    def types(self) -> list[str]:
        """For each column: "float32", "number", "date", "category", "text" or "other"."""

    @abstractmethod
    def rows(self, rows: slice | NDArray[np.intp]) -> "Frame": ...

    @abstractmethod
    def columns(self, columns: list[int]) -> "Frame": ...

    @abstractmethod
    def cells(self, column: int) -> list[Any]:
        """A column as Python objects, with None for gaps."""

    @abstractmethod
    def codes(self, column: int) -> tuple[NDArray[np.intp], list[Any]]:
        """A column's distinct values, and each cell's place among them, or -1 for a gap."""

    @abstractmethod
    def to_numpy(self, dtype: Any) -> NDArray[Any]: ...

    @abstractmethod
    def followed_by(self, others: Sequence["Frame"]) -> "Frame": ...

    @abstractmethod
    def like(self, values: Array, names: Sequence[Hashable], index: Any = None) -> Any:
        """Values as a frame of the user's library."""

    @abstractmethod
    def with_numbers(self, columns: list[int], values: NDArray[Any]) -> Any:
        """The user's frame anew, with these columns replaced."""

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
    def names(self) -> list[Hashable]:
        return list(self.native.columns.tolist())

    def types(self) -> list[str]:
        dtypes = self.native.dtypes.tolist()
        known = {dtype: _pandas_type(dtype) for dtype in set(dtypes)}
        return [known[dtype] for dtype in dtypes]

    def rows(self, rows: slice | NDArray[np.intp]) -> Frame:
        return PandasFrame(self.native.iloc[rows])

    def columns(self, columns: list[int]) -> Frame:
        import pandas as pd

        native = self.native
        if columns == list(range(native.shape[1])):
            return self
        if len(native) < 100 * len(columns) or not columns:
            return PandasFrame(native.take(columns, axis=1))
        shared = {native.columns[j]: native.iloc[:, j] for j in columns}  # `take` would copy them
        return PandasFrame(pd.DataFrame(shared, copy=False))

    def cells(self, column: int) -> list[Any]:
        return list(self.native.iloc[:, column].astype(object).to_numpy(na_value=None).tolist())

    def codes(self, column: int) -> tuple[NDArray[np.intp], list[Any]]:
        codes, levels = self.native.iloc[:, column].factorize()
        return codes, levels.tolist()

    def to_numpy(self, dtype: Any) -> NDArray[Any]:
        try:
            return np.asarray(self.native.to_numpy(dtype))
        except (TypeError, ValueError):  # pd.NA; looking for it costs a pass, so only now
            return np.asarray(self.native.astype(object).to_numpy(na_value=np.nan), dtype)

    def numbers(self, columns: list[int], dtype: Any = np.float64) -> Array:
        native = self.native
        if native.size > _SMALL_CELLS and columns == list(range(native.shape[1])):
            top = native.iloc[:1].to_numpy()
            plain = isinstance(native.dtypes.iloc[0], np.dtype) and top.dtype.kind in "fiub"
            if plain and np.may_share_memory(top, native.iloc[:1].to_numpy()):
                return native.to_numpy()  # the frame is one array, and this is a view of it
            if all(hasattr(kind, "fill_value") and kind.fill_value == 0 for kind in native.dtypes):
                from scipy.sparse import csr_array

                return csr_array(native.sparse.to_coo())
        return super().numbers(columns, dtype)

    def followed_by(self, others: Sequence[Frame]) -> Frame:
        import pandas as pd

        return PandasFrame(pd.concat([frame.native for frame in (self, *others)]))

    def like(self, values: Array, names: Sequence[Hashable], index: Any = None) -> Any:
        import pandas as pd

        index = self.native.index if index is None else index
        return pd.DataFrame(values, index=index, columns=names, copy=False)

    def with_numbers(self, columns: list[int], values: NDArray[Any]) -> Any:
        frame = self.native.copy()
        if columns:
            frame.isetitem(columns, values)
        return frame

    def owned(self) -> Frame:
        return PandasFrame(self.native.copy())

    def index(self) -> Any:
        return self.native.index


def _pandas_type(dtype: Any) -> str:
    if dtype.kind == "c":
        return "other"
    if dtype.kind in "biuf":
        return "float32" if dtype.kind == "f" and getattr(dtype, "itemsize", 8) == 4 else "number"
    return "date" if dtype.kind in "mM" else "category" if dtype.name == "category" else "text"


class PolarsFrame(Frame):
    def names(self) -> list[Hashable]:
        return list(self.native.columns)

    def types(self) -> list[str]:
        import polars as pl

        def of(dtype: Any) -> str:
            if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null):
                return "float32" if dtype == pl.Float32 else "number"
            if dtype.is_nested() or dtype == pl.Object:
                return "other"
            return "date" if dtype.is_temporal() else "text" if dtype == pl.String else "category"

        dtypes = self.native.dtypes
        known = {dtype: of(dtype) for dtype in set(dtypes)}
        return [known[dtype] for dtype in dtypes]

    def rows(self, rows: slice | NDArray[np.intp]) -> Frame:
        return type(self)(self.native[rows])

    def columns(self, columns: list[int]) -> Frame:
        if columns == list(range(self.native.width)):
            return self
        every = self.native.get_columns()
        return type(self)(type(self.native)([every[j] for j in columns]))

    def cells(self, column: int) -> list[Any]:
        return list(self.native.to_series(column).to_list())

    def codes(self, column: int) -> tuple[NDArray[np.intp], list[Any]]:
        series = self.native.to_series(column)
        levels = series.drop_nulls().unique(maintain_order=True)
        codes = series.replace_strict(levels, np.arange(len(levels)), default=-1)
        return codes.to_numpy().astype(np.intp), levels.to_list()

    def to_numpy(self, dtype: Any) -> NDArray[Any]:
        array = self.native.to_numpy()
        if array.dtype == object:  # decimals, text, or booleans with gaps
            array = np.where(np.equal(array, np.array(None)), np.nan, array)
        return np.asarray(array, dtype)

    def followed_by(self, others: Sequence[Frame]) -> Frame:
        import polars as pl

        frames = [frame.native for frame in (self, *others)]
        return type(self)(pl.concat(frames, how="diagonal_relaxed"))

    def like(self, values: Array, names: Sequence[Hashable], index: Any = None) -> Any:
        import polars as pl

        return pl.DataFrame(values, schema=[str(name) for name in names], orient="row")

    def with_numbers(self, columns: list[int], values: NDArray[Any]) -> Any:
        names = self.names()
        return self.native.with_columns(PolarsFrame.like(self, values, [names[j] for j in columns]))


class ArrowFrame(PolarsFrame):
    def with_numbers(self, columns: list[int], values: NDArray[Any]) -> Any:
        return super().with_numbers(columns, values).to_arrow()

    def like(self, values: Array, names: Sequence[Hashable], index: Any = None) -> Any:
        return super().like(values, names).to_arrow()


def as_frame(data: Any) -> Frame | None:
    """`data` as a Frame, if it is one. A library that is not yet imported cannot have made it."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(data, pandas.DataFrame):
        return PandasFrame(data)
    if polars and isinstance(data, polars.DataFrame | polars.LazyFrame):
        return PolarsFrame(data.collect() if isinstance(data, polars.LazyFrame) else data)
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "column_names"):
        import polars as pl

        return ArrowFrame(pl.from_arrow(data, rechunk=False))
    return None
