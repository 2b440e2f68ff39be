"""Narrow products of NumPy arrays, cut into strips where that makes them faster.

BLAS first copies both factors into a packed layout, and for a narrow product the copy costs more
than the arithmetic. On AVX-512, OpenBLAS skips it for products of up to a million multiplications.
NumPy runs a whole stack of such products in one call.
"""

from functools import cache, reduce
from operator import iadd

import numpy as np

from eigenlens.data.threads import blas_libraries

_UNPACKED = 10**6
_DEPTH = 1024  # the most terms in one sum, so that the right factor stays in cache
_WIDEST = 64  # beyond so many columns of results, packing repays itself


@cache
def available() -> bool:
    kernels = {getattr(library, "architecture", None) for library in blas_libraries()}
    return bool(kernels & {"SkylakeX", "Cooperlake", "SapphireRapids"})


def _strip_length(multiplications: int) -> int:
    """The most rows, as a power of two, at so many multiplications for each."""
    return 1 << max((_UNPACKED // multiplications).bit_length() - 1, 0)


def suit(left: np.ndarray, right: np.ndarray) -> bool:
    width = right.shape[1]
    return 1 < width <= _WIDEST and left.size * width > _UNPACKED and available()


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right."""
    (m, depth), width = left.shape, right.shape[1]
    if depth > _DEPTH:
        spans = (slice(start, start + _DEPTH) for start in range(0, depth, _DEPTH))
        return reduce(iadd, (product(left[:, span], right[span]) for span in spans))
    right = np.ascontiguousarray(right)
    rows = _strip_length(depth * width)
    even, result = m - m % rows, np.empty((m, width), np.result_type(left, right))
    stack = left[:even].reshape(-1, rows, depth)
    np.matmul(stack, right, out=result[:even].reshape(-1, rows, width))
    np.matmul(left[even:], right, out=result[even:])
    return result


def suit_cross_product(tile: np.ndarray) -> bool:
    m, p = tile.shape
    widest = 160 if tile.strides[1] == tile.itemsize else 64  # as measured, for each layout
    return 4 <= p <= widest and m * p * p > 4 * _UNPACKED and available()


def cross_product(tile: np.ndarray) -> np.ndarray:
    """tile' tile, by panels of its upper triangle, in two thirds of the time of BLAS's syrk."""
    m, p = tile.shape
    width = 32 if p > 80 else 16 if p > 20 else p - 1
    rows = min(_strip_length((width + 1) * p), 128 if p > 80 else 512)
    even = m - m % rows
    stack, result = tile[:even].reshape(-1, rows, p), np.zeros((p, p), tile.dtype)
    for start in range(0, p, width):
        # One more row than the first panel needs, or NumPy would see a square and call syrk.
        columns, above = slice(start, start + width), max(start + width, width + 1)
        result[:above, columns] = np.add.reduce(stack[:, :, :above].mT @ stack[:, :, columns])
    result = np.where(_upper_triangle(p), result, result.T)
    return result + tile[even:].T @ tile[even:] if even < m else result


@cache
def _upper_triangle(size: int) -> np.ndarray:
    return np.tri(size, dtype=bool).T
