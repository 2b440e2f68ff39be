"""A'(AQ) for a sparse A in one sweep, compiled by numba where that is installed."""

from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from eigenlens.sources.storage import Array, Floats, is_sparse

WIDTH = 16  # vectors at a time; a width that is fixed when compiling makes the loops vectorise
WORTHWHILE_CELLS = 4_000_000  # fewer stored cells do not repay loading numba


@cache
def available() -> bool:
    return find_spec("numba") is not None


def suits(tile: Array) -> bool:
    return is_sparse(tile) and tile.format == "csr"


def _sweep(
    data: Any, indices: Any, pointers: Any, vectors: Any, weights: Any, scores: Any, image: Any
) -> None:
    row = np.empty(WIDTH, vectors.dtype)
    for i in range(len(weights)):
        for c in range(WIDTH):
            row[c] = scores[i, c]
        for at in range(np.uint64(pointers[i]), np.uint64(pointers[i + 1])):
            value, j = data[at], np.uint64(indices[at]) * np.uint64(WIDTH)
            for c in range(np.uint64(WIDTH)):
                row[c] += value * vectors[j + c]
        for c in range(WIDTH):
            row[c] *= weights[i]
            scores[i, c] = row[c]
        for at in range(np.uint64(pointers[i]), np.uint64(pointers[i + 1])):
            value, j = data[at], np.uint64(indices[at]) * np.uint64(WIDTH)
            for c in range(np.uint64(WIDTH)):
                image[j + c] += value * row[c]


@cache
def _compiled() -> Any:
    import numba

    return numba.njit(_sweep, nogil=True, cache=True, fastmath={"contract"})


def product(
    tile: Array, vectors: Array, shift: Array, weights: Floats | None
) -> tuple[Array, Array]:
    """tile' B and B, for B = weights * (tile vectors - shift) with WIDTH columns."""
    m = tile.shape[0]
    scores, image = np.tile(-shift, (m, 1)), np.zeros_like(vectors)
    weights = np.ones(m) if weights is None else weights
    arrays = (vectors.ravel(), weights.astype(vectors.dtype), scores, image.ravel())
    _compiled()(tile.data, tile.indices, tile.indptr, *arrays)
    return image, scores
