"""What a block's values may be: a dense array of any library, a sparse matrix, or a lazy slice."""

import sys
from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]
Array = Any  # of NumPy, SciPy's sparse module, or a library of the array API
Precision = type[np.float32] | type[np.float64]


class Lazy:
    """Values that become a NumPy array a slice at a time, so that no whole copy is made."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @abstractmethod
    def take(self, rows: slice | NDArray[np.intp]) -> NDArray[Any]:
        """These rows, with NaN for gaps."""


class Selection(Lazy):
    """Some rows and columns of other values."""

    def __init__(self, values: Array, rows: Any = None, columns: Any = None) -> None:
        self.values, self.columns, self.dtype = values, columns, values.dtype
        self.rows = range(values.shape[0]) if rows is None else rows
        self.shape = (len(self.rows), values.shape[1] if columns is None else len(columns))

    def take(self, rows: slice | NDArray[np.intp]) -> NDArray[Any]:
        if not isinstance(self.rows, range):
            chosen = self.rows[rows]
        elif isinstance(rows, slice):
            part = self.rows[rows]
            chosen = slice(part.start, part.stop, part.step)
        else:
            chosen = rows + self.rows.start
        values = take_rows(self.values, chosen)
        return values if self.columns is None else values[:, self.columns]


class Densified(Lazy):
    """A sparse matrix, for work that is quicker on dense rows."""

    def __init__(self, matrix: Array) -> None:
        self.matrix, self.shape, self.dtype = matrix, matrix.shape, matrix.dtype

    def take(self, rows: slice | NDArray[np.intp]) -> NDArray[Any]:
        if isinstance(rows, slice) and rows.step in (None, 1):
            return to_host(row_range(self.matrix, *rows.indices(self.shape[0])[:2]))
        return to_host(take_rows(self.matrix, rows))


def is_sparse(values: Array) -> bool:
    sparse = None if type(values) is np.ndarray else sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(values))


def on_device(values: Array) -> bool:
    """Whether another library of the array API holds the values, perhaps on a GPU."""
    return not isinstance(values, np.ndarray) and hasattr(values, "__dlpack_device__")


def namespace(values: Array) -> Any:
    if isinstance(values, np.ndarray):
        return np
    from array_api_compat import array_namespace

    return array_namespace(values)


def precision(values: Array) -> Precision:
    """float32 for values stored so or in NumPy's float16; any other type counts as float64."""
    singles = (namespace(values).float32,) if on_device(values) else (np.float32, np.float16)
    return np.float32 if values.dtype in singles else np.float64


def to_host(array: Array) -> NDArray[Any]:
    """A small result as a NumPy array."""
    if isinstance(array, np.ndarray):
        return array
    if is_sparse(array):
        return np.asarray(array.toarray())
    if hasattr(array, "detach"):  # PyTorch, whose bfloat16 NumPy lacks
        array = array.detach().cpu()
        return np.asarray(array.float() if str(array.dtype).endswith("bfloat16") else array)
    return np.array(array.get() if hasattr(array, "get") else np.from_dlpack(array))  # CuPy; others


def like(tile: Array, array: NDArray[Any]) -> Array:
    """A NumPy array with the type and device of `tile`."""
    if not on_device(tile):
        return array.astype(tile.dtype, copy=False)
    copy = np.array(array, order="C")  # PyTorch takes neither read-only nor reversed arrays
    return namespace(tile).asarray(copy, dtype=tile.dtype, device=tile.device)


def row_range(values: Array, start: int, stop: int) -> Array:
    """Consecutive rows, without a copy."""
    if start == 0 and stop >= values.shape[0]:
        return values
    stop = min(stop, values.shape[0])
    if isinstance(values, Lazy):
        return Selection(values, range(start, stop))
    if not is_sparse(values):
        return values[start:stop, :]
    low, high = values.indptr[start], values.indptr[stop]
    # SciPy copies a slice that it can see is part of a larger array.
    data, indices = (np.asarray(memoryview(a[low:high])) for a in (values.data, values.indices))
    pointers = values.indptr[start : stop + 1] - low
    return type(values)((data, indices, pointers), shape=(stop - start, values.shape[1]))


def column_range(values: Array, start: int, stop: int) -> Array:
    """Consecutive columns, without a copy, of a dense array or a CSC matrix."""
    if is_sparse(values):
        return row_range(values.T, start, stop).T
    return values[:, start : min(stop, values.shape[1])]


def take_rows(values: Array, rows: slice | NDArray[np.intp]) -> Array:
    if isinstance(values, Lazy):
        return values.take(rows)
    if isinstance(rows, np.ndarray) and on_device(values):
        xp = namespace(values)
        return xp.take(values, xp.asarray(rows, device=values.device), axis=0)
    return values[rows, :]


def select_rows(values: Array, rows: NDArray[np.intp]) -> Array:
    """Some rows, lazily where the storage allows it."""
    lazy = isinstance(values, np.ndarray | Lazy)
    return Selection(values, rows) if lazy else take_rows(values, rows)


def select_columns(values: Array, columns: list[int]) -> Array:
    """Some columns, lazily where the storage allows it."""
    if columns == list(range(values.shape[1])):
        return values
    if on_device(values):
        xp = namespace(values)
        return xp.take(values, xp.asarray(columns, device=values.device), axis=1)
    if is_sparse(values):
        return values[:, columns]
    return Selection(values, columns=np.array(columns, dtype=np.intp))


def csr_columns(values: Array, kept: NDArray[np.intp]) -> Array:
    """values[:, kept] of a tile, for rising `kept`. SciPy allows any, and takes thrice as long."""
    places = np.full(values.shape[1], -1, values.indices.dtype)
    places[kept] = np.arange(len(kept))
    columns = places.take(values.indices)
    cells = np.flatnonzero(columns >= 0)
    pointers = np.searchsorted(cells, values.indptr).astype(values.indptr.dtype)
    parts = (values.data.take(cells), columns.take(cells), pointers)
    return type(values)(parts, (values.shape[0], len(kept)))


def materialised(values: Array) -> Array:
    return values.take(slice(None)) if isinstance(values, Lazy) else values


def dense_copy(values: Array) -> Floats:
    """The values as a float64 array on the host, free to be changed."""
    return np.array(to_host(materialised(values)), dtype=np.float64)


def stacked(parts: list[Array]) -> Array:
    """The rows of several blocks as one."""
    if len(parts) == 1:
        return parts[0]
    if any(is_sparse(part) for part in parts):
        from scipy.sparse import csr_array, vstack

        return vstack([csr_array(materialised(part)) for part in parts], format="csr")
    parts = [materialised(part) for part in parts]
    return namespace(parts[0]).concat(parts, axis=0)


def stored_cells(values: Array) -> int:
    return int(values.nnz if is_sparse(values) else values.shape[0] * values.shape[1])
