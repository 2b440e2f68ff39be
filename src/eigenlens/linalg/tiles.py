"""Arithmetic on a few rows at a time, while they are in cache. Only this file knows the storage.

A tile is `values - shift`. The shift lies near the mean, so that little cancels when the rest of
the mean is taken off a product afterwards.
"""

from collections.abc import Iterator

import numpy as np
import scipy

from eigenlens.data.storage import (
    Array,
    Floats,
    Lazy,
    Precision,
    column_range,
    is_sparse,
    like,
    namespace,
    on_device,
    precision,
    row_range,
    stored_cells,
    take_rows,
    to_host,
)
from eigenlens.errors import InputError
from eigenlens.linalg import float16, strips

FEW_CELLS = 20_000  # so few that the count of calls matters, and not the work
TILE_CELLS = 1 << 19
_LARGEST_TILE_BYTES = 1 << 24
_DEVICE_TILE_BYTES = 1 << 28
_SPARSE_TILE_CELLS = 1 << 21
# The most rows whose terms a library may add one by one, as float32 drifts over more.
_SPARSE_SUM, _DEVICE_SUM = 1 << 14, 1 << 11
_SUMMED_ROWS = 256
_GIL_RESULTS = 500  # NumPy's matmul keeps the GIL for a result this small, however long it takes
# NumPy fills its buffer with copies of a broadcast row. One too short for that spares the copying.
_BUFFERED_CELLS = 512
_MIRRORED_ROWS = 128
_ON_OR_ABOVE = np.tri(_MIRRORED_ROWS, dtype=bool).T
DENSE_ENOUGH = 0.06  # above this share of cells, a dense cross-product beats a sparse one


def _step(values: Array, dtype: Precision, results: int, axis: int) -> int:
    """Rows to a tile: what fits in cache, or more to repay adding `results` sums a column."""
    n, p = values.shape[axis], values.shape[1 - axis]
    if n * p <= FEW_CELLS:
        return int(n)
    if is_sparse(values):
        cells = max(values.nnz, 1) / n  # to a row
        rows = min(_SPARSE_TILE_CELLS / cells, _SPARSE_SUM)
        return int(max(rows, 4 * results * p / cells)) + 1
    row_bytes = p * (4 if dtype is np.float32 else 8)
    if on_device(values):
        return int(max(_DEVICE_TILE_BYTES // row_bytes, 1))
    # A frame or a column-major array is read in runs as long as the tile, and short runs are slow.
    across = isinstance(values, Lazy) or values.strides[axis] < values.strides[1 - axis]
    if results == p and not across and strips.suit_wide_cross_product(p, dtype):
        return strips.DEPTH
    request = max(8 * results, 4096 if across else 256 if results > 1 and strips.available() else 1)
    affordable = max(_LARGEST_TILE_BYTES // row_bytes, results // 2, 16)
    step = int(max(TILE_CELLS // p, min(request, affordable)))
    return step - step % 32 or step  # BLAS is slow on a ragged edge


def tiles(
    values: Array, shift: Floats | None, dtype: Precision, results: int, axis: int = 0
) -> Iterator[tuple[slice, Array]]:
    """Each range of rows (or columns) with its tile, which is valid until the next.

    Without a shift the tile may be a view of the values, and so must not be overwritten.
    """
    n, step = values.shape[axis], _step(values, dtype, results, axis)
    if shift is not None and dtype is np.float32 and precision(values) is np.float32:
        shift = shift.astype(np.float32)
    buffer = None
    for start in range(0, n, step):
        span = slice(start, min(start + step, n))
        if isinstance(values, Lazy):
            part = values.take(span)
        else:
            part = (column_range if axis else row_range)(values, start, span.stop)
        own = shift[span] if axis and shift is not None else shift
        if not isinstance(part, np.ndarray):
            yield span, (_sparse_tile if is_sparse(part) else _device_tile)(part, own, dtype)
        elif own is None and part.dtype == dtype and _suits_blas(part):
            yield span, part
        else:
            if buffer is None or buffer.shape != part.shape:
                buffer = _empty_like(part, dtype)
            _shift_into(buffer, part, own)
            yield span, buffer


def _empty_like(part: Floats, dtype: Precision) -> Floats:
    if abs(part.strides[0]) < abs(part.strides[1]):
        return strips.aligned_empty(part.shape[::-1], np.dtype(dtype)).T
    return strips.aligned_empty(part.shape, np.dtype(dtype))


def _shift_into(tile: Floats, part: Floats, shift: Floats | None) -> None:
    """tile = part - shift."""
    if part.dtype == np.float16 and part.size > FEW_CELLS:
        single = tile if tile.dtype == np.float32 else _empty_like(part, np.float32)
        float16.widen(part, single)
        part = single
    if shift is None:
        np.copyto(tile, part, casting="unsafe")  # which does nothing if they are one array
        return
    with np.errstate():  # which restores the buffer's size
        np.setbufsize(_BUFFERED_CELLS)
        np.subtract(part, shift, out=tile, casting="unsafe")


def dense_tiles(
    values: Array, shift: Floats | None, results: int = 1
) -> Iterator[tuple[slice, Array]]:
    """`tiles` in float64, which are dense even where the values are not."""
    if not is_sparse(values):
        yield from tiles(values, shift, np.float64, results)
        return
    n, p = values.shape
    step = max(_LARGEST_TILE_BYTES // (8 * p), results // 2, 1)
    for start in range(0, n, step):
        tile = row_range(values, start, start + step).toarray().astype(np.float64, copy=False)
        yield slice(start, start + len(tile)), tile if shift is None else tile - shift


def _suits_blas(array: Array) -> bool:
    return bool(min(array.strides) == array.itemsize and array.flags.aligned)


def _sparse_tile(part: Array, shift: Floats | None, dtype: Precision) -> Array:
    kind = scipy.sparse.csr_array if part.format == "csr" else scipy.sparse.csc_array
    if shift is None and type(part) is kind and part.dtype == dtype:
        return part
    if shift is None:
        data = part.data.astype(dtype, copy=False)
        return kind((data, part.indices, part.indptr), shape=part.shape)
    # Only columns that are mostly filled have a shift, so this adds few cells.
    filled, m = np.flatnonzero(shift), part.shape[0]
    pointers = np.arange(m + 1) * len(filled)
    shifts = scipy.sparse.csr_array(
        (np.tile(shift[filled], m), np.tile(filled, m), pointers), part.shape
    )
    return _sparse_tile(kind(part) - kind(shifts), None, dtype)


def _require_float64(values: Array) -> None:
    """Sums are kept in float64 on the device, which some lack, as JAX does by default."""
    library = namespace(values).__array_namespace_info__()
    if "float64" not in library.dtypes(device=values.device, kind="real floating"):
        raise InputError(
            "device-lacks-float64",
            "This {library} array is on a device without float64 ({device}), which an exact fit "
            "needs. Move it to the host, with .cpu() or numpy.asarray. In JAX, setting "
            "jax_enable_x64 will also do.",
            library=type(values).__module__.partition(".")[0],
            device=str(values.device),
        )


def _device_tile(part: Array, shift: Floats | None, dtype: Precision) -> Array:
    _require_float64(part)
    xp = namespace(part)
    single = dtype is np.float32 and precision(part) is np.float32
    tile = xp.astype(part, xp.float32 if single else xp.float64, copy=False)
    return tile if shift is None else tile - like(tile, shift)


def has_true_float32(values: Array) -> bool:
    """Whether float32 products on this device keep their digits: TF32 keeps only three."""
    if not on_device(values):
        return True
    if precision(values) is not np.float32:
        return False
    probe = like(values, np.full((128, 128), 1 + 2.0**-14))
    return bool(to_host((probe @ probe)[0, :1])[0] > 128 * (1 + 2.0**-14))


def rescaled(
    tile: Array, rows: Floats | None = None, columns: Floats | None = None, overwrite: bool = False
) -> Array:
    """diag(rows) @ tile @ diag(columns)."""
    for factors, axis in ((rows, 1), (columns, 0)):
        if factors is not None:
            factors = like(tile, np.expand_dims(factors, axis))
            if is_sparse(tile):
                tile = tile.multiply(factors).asformat(tile.format)
            elif overwrite and isinstance(tile, np.ndarray):
                tile *= factors
            else:
                tile = tile * factors
    return tile


def is_dense_enough(values: Array) -> bool:
    """Whether a sparse matrix is better made dense for its cross-product."""
    return bool(stored_cells(values) >= DENSE_ENOUGH * values.shape[0] * values.shape[1])


def upper_cross_product(tile: Array) -> Array:
    """A dense array with the upper triangle of tile' tile. Sum these, and then `mirror` the sum."""
    if isinstance(tile, np.ndarray) and strips.suit_cross_product(tile):
        return strips.upper_cross_product(tile)
    m, p = tile.shape
    if isinstance(tile, np.ndarray) and p % 128 == 0:
        # Rows of such a length compete for a few cache lines, unless they are set apart.
        return np.matmul(tile.T, tile, out=np.empty((p, p + 16), tile.dtype)[:, :p])
    if not is_sparse(tile):
        return rmatmat(tile, tile)
    if not is_dense_enough(tile):
        tile = tile.astype(np.float64, copy=False)  # no slower, and its sums are long
        return (tile.T @ tile).toarray()
    step = max(_LARGEST_TILE_BYTES // (8 * p), p // 2)
    parts = (row_range(tile, start, start + step).toarray() for start in range(0, m, step))
    return sum(part.T @ part for part in parts)


def mirror(matrix: Floats) -> Floats:
    """Copy the upper triangle over the lower, in place, by ranges of rows that stay in cache."""
    for start in range(0, len(matrix), _MIRRORED_ROWS):
        rows = slice(start, start + _MIRRORED_ROWS)
        corner = matrix[rows, rows]
        corner[:] = np.where(_ON_OR_ABOVE[: len(corner), : len(corner)], corner, corner.T)
        if start:
            matrix[rows, :start] = matrix[:start, rows].T
    return matrix


def matmat(tile: Array, vectors: Array) -> Array:
    """tile @ vectors."""
    if not isinstance(tile, np.ndarray):
        return tile @ vectors
    if strips.suit(tile, vectors):
        return strips.product(tile, vectors)
    if vectors.shape[1] > 8:
        return tile @ vectors
    return (vectors.T @ tile.T).T  # BLAS is a fifth quicker at so narrow a product's transpose


def rmatmat(tile: Array, vectors: Array) -> Array:
    """tile' vectors."""
    m, results = tile.shape[0], tile.shape[1] * vectors.shape[1]
    if on_device(tile):
        parts = m // _DEVICE_SUM
    elif vectors is not tile and not is_sparse(tile) and strips.suit(tile, vectors):
        return strips.transposed_product(tile, vectors)
    elif results > _GIL_RESULTS or is_sparse(tile) or tile.size <= FEW_CELLS:
        parts = 1
    elif tile.flags.forc and vectors.flags.forc:
        return np.dot(tile.T, vectors)
    else:  # enough short products at once let other threads run meanwhile
        parts = min(_GIL_RESULTS // results + 1, m)
    if parts <= 1:
        return tile.T @ vectors
    xp, even = namespace(tile), m - m % parts
    a, b = (xp.reshape(x[:even, :], (parts, even // parts, -1)) for x in (tile, vectors))
    total = xp.sum(xp.matrix_transpose(a) @ b, axis=0)
    return total + tile[even:, :].T @ vectors[even:, :] if even < m else total


def _in_runs(tile: Floats) -> tuple[Floats, Floats]:
    """A stack of short runs of rows, and the rest. A long sum of equal terms rounds all one way."""
    even = len(tile) - len(tile) % _SUMMED_ROWS
    return tile[:even].reshape(-1, _SUMMED_ROWS, tile.shape[1]), tile[even:]


def column_sums(tile: Array, weights: Floats | None = None) -> Floats:
    if isinstance(tile, np.ndarray) and weights is None and len(tile) > _SUMMED_ROWS:
        (runs, rest), ones = _in_runs(tile), np.ones(_SUMMED_ROWS, tile.dtype)
        return np.asarray(np.add.reduce(ones @ runs, dtype=np.float64) + ones[: len(rest)] @ rest)
    weights = np.ones((tile.shape[0], 1)) if weights is None else weights[:, None]
    # A sparse sum runs down a whole column, which in float32 would drift.
    sums = rmatmat(tile, weights if is_sparse(tile) else like(tile, weights))
    return np.asarray(to_host(sums)[:, 0], np.float64)


def column_squares(tile: Array) -> Floats:
    if not isinstance(tile, np.ndarray):
        return column_sums(squared(tile))
    runs, rest = _in_runs(tile)
    total = (
        np.add.reduce(np.einsum("rij,rij->rj", runs, runs), dtype=np.float64) if len(runs) else 0.0
    )
    return np.asarray(np.einsum("ij,ij->j", rest, rest) + total, np.float64)


def row_squares(tile: Array, weights: Array | None) -> Array:
    """For each row, the sum of its squares, each times its column's weight."""
    if weights is not None:
        return squared(tile) @ weights
    if isinstance(tile, np.ndarray):
        long_rows = tile.shape[1] >= 32 and tile.strides[1] == tile.itemsize
        return np.vecdot(tile, tile) if long_rows else np.einsum("ij,ij->i", tile, tile)
    return squared(tile) @ like(tile, np.ones(tile.shape[1]))


def squared(tile: Array) -> Array:
    if not is_sparse(tile):
        return tile * tile
    if not tile.has_canonical_format:  # a cell may be stored as several terms
        return tile.multiply(tile)
    return type(tile)((tile.data * tile.data, tile.indices, tile.indptr), shape=tile.shape)


def sample_rows(values: Array) -> Array:
    """A few rows from all over a block, as a dense array of its own library."""
    n, p = values.shape
    if on_device(values):
        _require_float64(values)
    few = min(32, n, max((1 << 19) // p, 8))
    rows = take_rows(values, np.arange(few) * n // few)
    return rows.toarray() if is_sparse(rows) else rows


def accumulate(total: Array, term: Array) -> Array:
    """Add a tile's result to a float64 total, or to None, on its device. It may reuse `term`."""
    if total is not None and isinstance(term, np.ndarray):
        return np.add(total, term, out=total)
    xp = namespace(term)
    term = xp.astype(term, xp.float64, copy=False)
    return term if total is None else total + term


def in_precision(array: Array, dtype: Precision) -> Array:
    """A result that was worked in at least this precision, rounded to it."""
    if dtype is np.float64:
        return array
    xp = namespace(array)
    return xp.astype(array, xp.float32, copy=False)
