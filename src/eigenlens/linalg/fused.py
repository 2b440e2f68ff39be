"""AQ, and A'(AQ) in one sweep over the rows, for a sparse A where numba is installed."""

from functools import cache

import numpy as np
import scipy

from eigenlens.data.storage import Array, Floats, is_sparse
from eigenlens.data.threads import thread_count
from eigenlens.linalg.strips import aligned_empty

WIDTH = 16  # vectors at a time: in float32, one cache line for each column
WORTHWHILE_CELLS = 1_000_000  # fewer stored cells are far from repaying the 0.3 s to load numba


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
    """tile' B and the sum of B's rows, for B = weights * (tile vectors - centre), WIDTH wide."""
    from eigenlens.linalg.compiled import sweep

    m = tile.shape[0]
    aligned, image = (aligned_empty(vectors.shape, vectors.dtype) for _ in range(2))
    aligned[:], image[:], sums = vectors, 0, np.array([-centre, 0 * centre])
    weights = np.ones(m, vectors.dtype) if weights is None else weights.astype(vectors.dtype)
    sweep(tile.data, tile.indices, tile.indptr, aligned, weights, sums, image)
    return image, sums[1]


def suits_scores(part: Array, width: int) -> bool:
    """Whether to project one thread's part of a table by `matmat`. SciPy does well on few axes."""
    large = suits(part) and part.nnz * thread_count() > WORTHWHILE_CELLS
    return large and width > WIDTH and available()


def matmat(tile: Array, vectors: Array) -> Array:
    """tile @ vectors."""
    from eigenlens.linalg.compiled import project

    (p, width), step, parts = vectors.shape, 4 * WIDTH, []
    padded = aligned_empty((p, step), vectors.dtype)
    for start in range(0, width, step):
        own = vectors[:, start : start + step]
        padded[:, : own.shape[1]], padded[:, own.shape[1] :] = own, 0
        scores = np.zeros((tile.shape[0], step), vectors.dtype)
        project(tile.data, tile.indices, tile.indptr, padded, scores)
        parts.append(scores[:, : own.shape[1]])
    return np.hstack(parts)
