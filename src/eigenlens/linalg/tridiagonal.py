"""All the eigenvalues of a symmetric matrix and its leading eigenvectors, by LAPACK's own steps.

Its driver for all the pairs turns every eigenvector back from the tridiagonal form. The one for a
subset bisects for each eigenvalue, which is slower than finding them all.
"""

from collections.abc import Callable
from contextlib import nullcontext

import numpy as np
import scipy

from eigenlens.data.storage import Floats
from eigenlens.data.threads import blas_held

Count = Callable[[Floats], int]
"""From all the eigenvalues, largest first, to how many eigenvectors are wanted: one or more."""

_ON_ONE_THREAD = range(200, 1600)  # sizes: below them LAPACK uses one anyway
_BLOCKED_CELLS = 2500  # of the vectors, from which blocks of reflectors repay their making
_MOST_ITERATED = 30  # k² / size: inverse iteration keeps each vector orthogonal to the others


def by_reduction(matrix: Floats, count: Count, expected: int = 1) -> tuple[Floats, Floats]:
    """All the eigenvalues and the leading eigenvectors, largest first and in float64.

    The work is done in the matrix's type. `expected` is a guess at the count, and only chooses
    the quicker way.
    """
    reduce, turn_back = scipy.linalg.get_lapack_funcs(("sytrd", "ormqr"), (matrix,))
    # SciPy has a BLAS of its own, whose threads would fight those of NumPy's, still spinning.
    with blas_held() if len(matrix) in _ON_ONE_THREAD else nullcontext():
        reflectors, diagonal, beside, factors, _ = reduce(matrix.T, lower=1, lwork=8 * len(matrix))
        few = expected**2 <= _MOST_ITERATED * len(matrix)
        found = _by_inverse_iteration(diagonal, beside, count) if few else None
        values, vectors = found or _from_all_vectors(diagonal, beside, count)
        # With the least workspace LAPACK applies the reflectors singly, and else 64 at a time.
        k = vectors.shape[1]
        work = 64 * (k + 65) if vectors.size > _BLOCKED_CELLS else k
        vectors[1:] = turn_back("L", "N", reflectors[1:, :-1], factors, vectors[1:], work)[0]
    return values, vectors[:, ::-1].astype(np.float64)


def _by_inverse_iteration(
    diagonal: Floats, beside: Floats, count: Count
) -> tuple[Floats, Floats] | None:
    """None if too many vectors are wanted, or one does not converge."""
    size = len(diagonal)
    find_values, iterate = scipy.linalg.get_lapack_funcs(("sterf", "stein"), (diagonal,))
    ascending, failed = find_values(diagonal, beside)
    values = ascending[::-1].astype(np.float64)
    if failed or (k := count(values)) ** 2 > _MOST_ITERATED * size:
        return None
    one_block = np.ones(size, np.intc), np.full(size, size, np.intc)
    vectors, failed = iterate(diagonal, beside, ascending[-k:], *one_block)
    return None if failed else (values, vectors)


def _from_all_vectors(diagonal: Floats, beside: Floats, count: Count) -> tuple[Floats, Floats]:
    """The quicker way to many of them, by divide and conquer. MRRR's are less orthogonal."""
    ascending, vectors = scipy.linalg.eigh_tridiagonal(
        diagonal, beside, check_finite=False, lapack_driver="stevd"
    )
    values = ascending[::-1].astype(np.float64)
    return values, vectors[:, -count(values) :]
