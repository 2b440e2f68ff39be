"""A Polars frame, which also holds the rows of files and of any other library's frames."""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from eigenlens.data.frames import ColumnType, Frame, plain_cell
from eigenlens.data.storage import Array


class PolarsFrame(Frame):
    """`library` is that of the user's frame, where it was not Polars."""

    def __init__(self, native: pl.DataFrame, library: nw.Implementation | None = None) -> None:
        self.native, self._library = native, library

    def names(self) -> list[Hashable]:
        return list(self.native.columns)

    @cached_property
    def _dtypes(self) -> list[pl.DataType]:
        """Polars makes them anew each time, which for a wide table takes as long as its fit."""
        return self.native.dtypes

    def _find_types(self) -> list[ColumnType]:
        dtypes = self._dtypes
        # By class, since a dtype's own hash is slow enough to show on a wide table.
        examples = {type(dtype): dtype for dtype in dtypes}
        known = {kind: polars_type(dtype) for kind, dtype in examples.items()}
        return [known[type(dtype)] for dtype in dtypes]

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

    def first_cell(self, column: int) -> Any:
        return self.native.to_series(column)[0]

    def codes(self, column: int) -> tuple[NDArray[np.intp], list[Any]]:
        series = self._series(column)
        levels = series.drop_nulls().unique(maintain_order=True)
        if levels.is_empty():
            return np.full(len(series), -1, np.intp), []
        codes = series.replace_strict(levels, np.arange(len(levels)), default=-1)
        return codes.to_numpy().astype(np.intp), list(map(plain_cell, levels.to_list()))

    def category_order(self, column: int, declared: bool = False) -> list[Any] | None:
        dtype = self._dtypes[column]
        return dtype.categories.to_list() if isinstance(dtype, pl.Enum) else None

    def to_numpy(self, dtype: Any) -> NDArray[Any]:
        array = self.native.to_numpy()
        if array.dtype == object:  # decimals, or booleans with gaps
            array = np.where(np.equal(array, np.array(None)), np.nan, array)
        return np.asarray(array, dtype)

    def followed_by(self, others: Sequence[Frame]) -> Frame:
        frames = [frame.native for frame in (self, *others)]
        alike = all(frame.columns == self.native.columns for frame in frames)
        return self._holding(
            pl.concat(frames, how="vertical_relaxed" if alike else "diagonal_relaxed")
        )

    def with_columns(self, columns: Mapping[Hashable, Any]) -> Frame:
        every = {series.name: series for series in self.native.get_columns()}
        for name, cells in columns.items():
            every[str(name)] = pl.Series(str(name), cells, strict=False, nan_to_null=True)
        return self._holding(pl.DataFrame(list(every.values())))

    def first_integers(self) -> dict[int, Any]:
        long = [j for j, kind in enumerate(self._dtypes) if type(kind) in (pl.Int64, pl.UInt64)]
        row = self.native.row(0) if long and len(self) else ()
        return {j: row[j] if row else None for j in long}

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


def from_arrow(table: Any) -> pl.DataFrame:
    """Not through Narwhals, which would copy the chunks into one and forget ordered levels."""
    frame = pl.DataFrame(pl.from_arrow(table, rechunk=False))
    for at, field in enumerate(table.schema):
        if getattr(field.type, "ordered", False) and frame.dtypes[at] == pl.Categorical:
            chunks = getattr(table.column(at), "chunks", [table.column(at)])
            levels = dict.fromkeys(x for chunk in chunks for x in chunk.dictionary.to_pylist())
            frame.replace_column(at, frame.to_series(at).cast(pl.Enum(list(levels))))
    return frame
