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
    rows = 1 << (_UNPACKED // (depth * width)).bit_length() - 1
    even, result = m - m % rows, np.empty((m, width), np.result_type(left, right))
    stack = left[:even].reshape(-1, rows, depth)
    np.matmul(stack, right, out=result[:even].reshape(-1, rows, width))
    np.matmul(left[even:], right, out=result[even:])
    return result
