"""How far rounding moves the eigenpairs of a matrix that was formed from rows.

An entry's error is relative to the diagonal D, and not to the largest eigenvalue. So the error of
a pair (λ, v) follows its magnitude, v'Dv plus what centring cancelled along v, and columns in small
units keep their digits beside large ones.

The constants are worst cases, from `scripts/rounding_errors.py`. They are reached by columns with
few distinct values, whose equal terms round the same way each time. Continuous data does about a
hundred times better, so a pair that fails these bounds is measured before it is given up.
"""

from typing import TypeVar

import numpy as np

from eigenlens.data.storage import Floats
from eigenlens.linalg.operator import DenseMatrix

Sizes = TypeVar("Sizes", float, Floats)

EPSILON = {np.float32: float(np.finfo(np.float32).eps), np.float64: float(np.finfo(np.float64).eps)}
EPS = EPSILON[np.float64]

VALUE_TOLERANCE = {np.float32: 1e-4, np.float64: 1e-8}
"""The bound on a kept eigenvalue's relative error."""
FAINT_TAIL = {np.float32: 2e-3, np.float64: 1e-8}
"""Below this share of the trace, the trace less the kept eigenvalues has cancelled too far."""

FORMING_ERROR = 50 * EPS  # |δλ| / magnitude, in float64
SOLVER_ERROR = 4 * EPS  # |δλ| / λ₁, of LAPACK
SINGLE_SOLVER_ERROR = 16 * EPSILON[np.float32]  # and in float32, where it bounds the residual too
_DIAGONAL_ERROR, _COUPLED_ERROR = 1.3e-5, 2e-6  # the two terms of |Cv - λv|, in float32


def error_bounds(dense: DenseMatrix, magnitudes: Sizes, largest: float) -> Sizes:
    """From each pair's `magnitudes`, a bound on the error that limits it.

    In float32 that is the residual, which bounds the eigenvalue's error too. In float64 the
    residual is at the level of rounding in any case, and it is the eigenvalue's error.
    """
    # Columns that nearly repeat one another, as λ₁'s share shows, repeat their errors too.
    coherence = 1 + 8 * float(largest / dense.matrix.trace()) ** 2
    if dense.dtype is np.float64:
        return coherence * FORMING_ERROR * magnitudes
    coupled = coherence * _COUPLED_ERROR * (largest * magnitudes) ** 0.5
    return _DIAGONAL_ERROR * magnitudes + coupled + SOLVER_ERROR * largest


def factor_noise(dense: DenseMatrix) -> Floats:
    """For each coordinate, the variance that rounding adds to a product with the rows."""
    return (8 * EPS) ** 2 * len(dense.matrix) * dense.diagonal
