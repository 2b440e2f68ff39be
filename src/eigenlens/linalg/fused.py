"""A'(AQ) for a sparse A in one sweep over its rows, where numba is installed."""

from functools import cache

import numpy as np
import scipy

from eigenlens.data.storage import Array, Floats, is_sparse
from eigenlens.linalg.strips import aligned_empty

WIDTH = 16  # vectors at a time: in float32, one cache line for each column
WORTHWHILE_CELLS = 8_000_000  # fewer stored cells do not repay the half second that numba loads in


@cache
def available() -> bool:
    """Whether the kernel runs. numba may be absent, disabled, too old, or without a cache."""
    vectors = np.ones((1, WIDTH), np.float32)
    try:
        product(scipy.sparse.csr_array(vectors[:, :1]), vectors, vectors[0], None)
    except Exception:  # numba's failures share no class
        return False
    return True


def suits(tile: Array) -> bool:
    return is_sparse(tile) and tile.format == "csr"


def product(
    tile: Array, vectors: Array, centre: Array, weights: Floats | None
) -> tuple[Array, Array]:
    """tile' B and B, for B = weights * (tile vectors - centre) with WIDTH columns."""
    from eigenlens.linalg.compiled import sweep

    m = tile.shape[0]
    aligned, image = (aligned_empty(vectors.shape, vectors.dtype) for _ in range(2))
    aligned[:], image[:], scores = vectors, 0, np.tile(-centre, (m, 1))
    weights = (np.ones(m) if weights is None else weights).astype(vectors.dtype)
    sweep(tile.data, tile.indices, tile.indptr, aligned, weights, scores, image)
    return image, scores
