"""A pandas frame, which has an adapter of its own for its index and its single array."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenlens import lazy_pandas as pd
from eigenlens.data.frames import ColumnType, Frame, plain_cell
from eigenlens.data.storage import Array


class PandasFrame(Frame):
    """`indexed` is False where it only holds columns of an array, whose rows have no labels."""

    def __init__(self, native: Any, indexed: bool = True) -> None:
        self.native, self._indexed = native, indexed

    def names(self) -> list[Hashable]:
        return list(self.native.columns.tolist())

    def _find_types(self) -> list[ColumnType]:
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
        shared = pd.DataFrame({j: native.iloc[:, j] for j in columns}, copy=False)  # `take` copies
        shared.columns = native.columns[columns]
        return self._holding(shared)

    def cells(self, column: int) -> list[Any]:
        series = self.native.iloc[:, column]
        cells: list[Any] = series.tolist()
        for row in np.flatnonzero(series.array.isna()).tolist():
            cells[row] = None
        return cells

    def first_cell(self, column: int) -> Any:
        cell = self.native.iat[0, column]
        return cell.item() if isinstance(cell, np.generic) else cell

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
        if not self._is_small(columns):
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
        native, names = self.native, self.names()
        # By position, since columns that are not fitted may share a name.
        arrays = [columns.get(name, native.iloc[:, j].array) for j, name in enumerate(names)]
        known = set(names)
        added = [name for name in columns if name not in known]
        arrays += [columns[name] for name in added]
        frame = pd.DataFrame(dict(enumerate(arrays)), index=native.index, copy=False)
        frame.columns = [*names, *added]
        return self._holding(frame)

    def first_integers(self) -> dict[int, Any]:
        dtypes = self.native.dtypes.tolist()
        long = {kind for kind in set(dtypes) if kind.kind in "iu" and "64" in kind.name}
        if not long:
            return {}
        row = self.native.iloc[:1].to_numpy(object)[0] if len(self) else [None] * len(dtypes)
        return {j: row[j] for j, kind in enumerate(dtypes) if kind in long}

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
