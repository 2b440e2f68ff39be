"""Products of NumPy arrays, cut into strips where that makes them faster.

BLAS first copies both factors into a packed layout, and for a narrow product the copy costs more
than the arithmetic. On AVX-512, OpenBLAS skips it for products of up to a million multiplications.
NumPy runs a whole stack of such products in one call. In float64 those kernels are also a quarter
faster than the packed ones, but they use one thread.
"""

from functools import cache, reduce
from math import ceil, prod
from operator import iadd
from typing import Any

import numpy as np

from eigenlens.data.threads import blas_is_serial, blas_libraries

_UNPACKED = 10**6
DEPTH = 1024  # the most terms in one sum, so that the right factor stays in cache
_RUN = 128  # rows, for each of a stack of products that are then added up
_PANEL_BYTES = 256  # of a row of the right factor: the four vectors that the kernel holds
_NARROW = 64  # up to so many columns of results, strips are faster in any case
_NARROW_TABLE, _WIDEST_TABLE = 160, 1000  # as measured, for each way to a cross-product
_CACHE_LINE = 64


@cache
def available() -> bool:
    kernels = {getattr(library, "architecture", None) for library in blas_libraries()}
    return bool(kernels & {"SkylakeX", "Cooperlake", "SapphireRapids"})


def aligned_empty(shape: tuple[int, ...], dtype: np.dtype[Any]) -> np.ndarray:
    """A C-ordered array that starts on a cache line, so that no vector straddles two."""
    size = prod(shape)
    spare = np.empty(size + _CACHE_LINE, dtype)
    start = -spare.ctypes.data % _CACHE_LINE // spare.itemsize
    return spare[start : start + size].reshape(shape)


def suit(left: np.ndarray, right: np.ndarray) -> bool:
    width = right.shape[1]
    if width == 1 or left.size * width <= _UNPACKED or not available():
        return False
    return width <= _NARROW or (left.dtype == np.float64 and blas_is_serial())


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right."""
    (m, depth), width = left.shape, right.shape[1]
    if depth > DEPTH:
        spans = (slice(start, start + DEPTH) for start in range(0, depth, DEPTH))
        return reduce(iadd, (product(left[:, span], right[span]) for span in spans))
    result = np.empty((m, width), np.result_type(left, right))
    step = _PANEL_BYTES // result.itemsize
    if width <= step:
        _by_strips(left[None], np.ascontiguousarray(right)[None], result[None])
        return result
    even = width - width % step
    for columns, each in ((slice(0, even), step), (slice(even, width), width - even)):
        if columns.start < columns.stop:
            panels = _as_panels(right[:, columns], each)
            packed = aligned_empty(panels.shape, result.dtype)
            packed[:] = panels
            _by_strips(left[None], packed, _as_panels(result[:, columns], each))
    return result


def transposed_product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left' right."""
    (m, p), width = left.shape, right.shape[1]
    if left.strides[1] != left.itemsize or _RUN * p * width > _UNPACKED:
        return product(left.T, right)
    # The kernel fills its vectors along the rows of its right factor, so those are the long ones.
    even = m - m % _RUN
    runs = right[:even].reshape(-1, _RUN, width).mT @ left[:even].reshape(-1, _RUN, p)
    total = np.add.reduce(runs)
    return np.asarray(total + right[even:].T @ left[even:] if even < m else total).T


def _as_panels(matrix: np.ndarray, width: int) -> np.ndarray:
    """A view of it as a stack of ranges of columns."""
    return matrix.reshape(len(matrix), -1, width).swapaxes(0, 1)


def _by_strips(left: np.ndarray, panels: np.ndarray, out: np.ndarray) -> None:
    """out = left @ panels, for stacks. In two calls, as threads contend for the GIL after each."""
    (_, m, _), (count, depth, width) = left.shape, panels.shape
    rows = _UNPACKED // (depth * width)
    # The kernel works on six rows at a time, and 24 also fill whole cache lines.
    rows = rows - rows % 24 or rows - rows % 6 or rows
    even = m - m % rows
    if even:
        stack = left[:, :even].reshape(len(left), -1, rows, depth)
        np.matmul(stack, panels[:, None], out[:, :even].reshape(count, -1, rows, width))
    if even < m:
        np.matmul(left[:, even:], panels, out[:, even:])


def suit_cross_product(tile: np.ndarray) -> bool:
    m, p = tile.shape
    if m * p * p <= 2 * _UNPACKED or not available():
        return False
    by_rows = tile.strides[1] == tile.itemsize
    if p <= (_NARROW_TABLE if by_rows else _NARROW):
        return p >= 4
    return by_rows and m <= DEPTH and suit_wide_cross_product(p, tile.dtype.type)


def suit_wide_cross_product(p: int, dtype: type) -> bool:
    """Whether a row-major table gains from coming in tiles of `DEPTH` rows."""
    if dtype is not np.float64 or not _NARROW_TABLE < p <= _WIDEST_TABLE or not available():
        return False
    return p % 256 != 0 and blas_is_serial()  # or all the rows compete for a few cache lines


def upper_cross_product(tile: np.ndarray) -> np.ndarray:
    """The upper triangle of tile' tile, by panels, in three quarters of the time of BLAS's syrk."""
    m, p = tile.shape
    # The tile is a stack of runs of rows, as the rounding of a sum grows with its length.
    runs = ceil(m / (2 * _RUN))
    even = m - m % runs
    stack, result = tile[:even].reshape(runs, -1, p), np.zeros((p, p), tile.dtype)
    for above, columns in _panels_of_triangle(p):
        left, right = stack[:, :, above].mT, stack[:, :, columns]
        terms = np.empty((runs, left.shape[1], right.shape[2]), tile.dtype)
        _by_strips(left, right, terms)
        result[above, columns] = np.add.reduce(terms)  # quicker than summing into short rows
    return result + tile[even:].T @ tile[even:] if even < m else result


def _panels_of_triangle(p: int) -> list[tuple[slice, slice]]:
    """The rows and columns of each. The first has a spare row, or NumPy would call syrk."""
    width = 32 if p > 80 else 16 if p > 20 else p - 1
    return [
        (slice(max(start + width, width + 1)), slice(start, start + width))
        for start in range(0, p, width)
    ]
