"""An array whose columns have names and whose rows have annotations, as an AnnData's do."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from eigenlens.data.frames import ColumnType, Frame
from eigenlens.data.pandas_frames import PandasFrame
from eigenlens.data.polars_frames import PolarsFrame
from eigenlens.data.storage import (
    Array,
    dense_copy,
    precision,
    row_range,
    select_columns,
    stacked,
    take_rows,
)
from eigenlens.errors import InputError
from eigenlens.io.arrays import ArrayFile
from eigenlens.io.column_names import default_names


class AnnotatedArray(Frame):
    """The annotations are its first columns. The array is never copied, and stays sparse."""

    def __init__(self, values: Array, variables: Sequence[Hashable], annotations: Frame) -> None:
        self._values, self._variables, self._annotations = values, variables, annotations
        self.annotation_count = len(annotations.names())

    def __len__(self) -> int:
        return int(self._values.shape[0])

    def names(self) -> list[Hashable]:
        return [*self._annotations.names(), *self._variables]

    def annotations(self) -> list[Hashable]:
        return self._annotations.names()

    def _find_types(self) -> list[ColumnType]:
        single = precision(self._values) is np.float32
        kind = ColumnType.FLOAT32 if single else ColumnType.NUMBER
        return [*self._annotations.types(), *[kind] * len(self._variables)]

    def index(self) -> Any:
        return self._annotations.index()

    def rows(self, rows: slice | NDArray[np.intp]) -> Frame:
        if isinstance(rows, slice):
            values = row_range(self._values, *rows.indices(len(self))[:2])
        else:
            values = take_rows(self._values, rows)
        annotations = self._annotations
        has_rows = self.annotation_count or annotations.index() is not None
        return AnnotatedArray(
            values, self._variables, annotations.rows(rows) if has_rows else annotations
        )

    def columns(self, columns: list[int]) -> Frame:
        """An ordinary frame, with the annotations first."""
        first = self.annotation_count
        frame = self._annotations.columns([j for j in columns if j < first])
        if not (chosen := [j - first for j in columns if j >= first]):
            return frame
        values = dense_copy(select_columns(self._values, chosen))
        return frame.with_columns(
            {self._variables[j]: values[:, at] for at, j in enumerate(chosen)}
        )

    def numbers(self, columns: list[int], dtype: Any = np.float64) -> Array:
        first = self.annotation_count
        if not columns:
            return np.empty((len(self), 0), dtype)
        if min(columns) < first:
            return np.hstack([self.columns([j]).to_numpy(dtype) for j in columns])
        return select_columns(self._values, [j - first for j in columns])

    def cells(self, column: int) -> list[Any]:
        return self.columns([column]).cells(0)

    def codes(self, column: int) -> tuple[NDArray[np.intp], list[Any]]:
        return self.columns([column]).codes(0)

    def category_order(self, column: int, declared: bool = False) -> list[Any] | None:
        return self.columns([column]).category_order(0, declared)

    def to_numpy(self, dtype: Any) -> NDArray[Any]:
        return self.columns(list(range(len(self.names())))).to_numpy(dtype)

    def followed_by(self, others: Sequence[Frame]) -> Frame:
        parts = [part for part in others if isinstance(part, AnnotatedArray)]
        return AnnotatedArray(
            stacked([part._values for part in (self, *parts)]),
            self._variables,
            self._annotations.followed_by([part._annotations for part in parts]),
        )

    def with_columns(self, columns: Mapping[Hashable, Any]) -> Frame:
        return AnnotatedArray(
            self._values, self._variables, self._annotations.with_columns(columns)
        )

    def like(self, values: Array, names: Sequence[Hashable]) -> Any:
        return self._annotations.like(values, names)

    def with_numbers(self, columns: list[int], values: NDArray[Any]) -> Any:
        raise InputError("anndata-unchanged", "An AnnData is never changed or copied. Pass its X.")


def from_array_file(file: ArrayFile, values: Array) -> AnnotatedArray:
    annotations = pl.DataFrame() if file.annotations is None else file.annotations
    names = file.columns or default_names(values.shape[1])
    return AnnotatedArray(values, names, PolarsFrame(annotations))


def is_anndata(data: Any) -> bool:
    return hasattr(type(data), "obs_names") and hasattr(type(data), "X")


def from_anndata(
    data: Any, as_array: Callable[[Any], Array], rows: slice | None = None
) -> AnnotatedArray:
    """`X` with `obs` as its annotations, or some rows of them. Those on disk are read."""
    if (values := data.X) is None:
        raise InputError("anndata-no-matrix", "The AnnData has no matrix X. Put a layer there.")
    if rows is not None or data.isbacked:
        values = values[rows or slice(None)]
    obs, variables = data.obs.iloc[rows or slice(None)], data.var_names.tolist()
    if shared := obs.columns.intersection(data.var_names).tolist():
        obs = obs.rename(columns={name: f"{name} (obs)" for name in shared})
    return AnnotatedArray(as_array(values), variables, PandasFrame(obs))
