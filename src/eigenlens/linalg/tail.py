"""The variance outside the kept components, on which the limit of Q and imputation rest."""

import numpy as np

from eigenlens.data.storage import Floats, Precision
from eigenlens.linalg.eigenpairs import Eigenpairs, EigenRequest, SpectrumTail
from eigenlens.linalg.krylov import Krylov
from eigenlens.linalg.lanczos import estimate_tail
from eigenlens.linalg.spectrum import has_faint_tail
from eigenlens.linalg.table_operators import CovarianceOperator

_PROBES, _STEPS = 16, 3  # of the Lanczos run that estimates a tail's shape


def settle_tail(
    pairs: Eigenpairs, operator: CovarianceOperator, dtype: Precision, request: EigenRequest
) -> None:
    """Make the discarded eigenvalues add up. `dtype` is the precision that found the pairs."""
    k, spectrum = len(pairs.values), pairs.spectrum
    faint = has_faint_tail(pairs.values, dtype, request)
    if spectrum is None:
        if faint:
            pairs.tail = _measured_tail(pairs, operator, request)
    elif dtype is np.float32 and spectrum[k:].any():
        by_subtraction = request.total - pairs.values.sum()
        total = (
            operator.variance_outside(pairs.vectors, request.precision) if faint else by_subtraction
        )
        spectrum[k:] = np.minimum(_with_sum(spectrum[k:], total), pairs.values[-1])


def _with_sum(values: Floats, total: float) -> Floats:
    """Descending values, with the positive ones moved by one amount so that they have this sum.

    Rounding adds errors of one size to all of them, so rescaling would spoil the larger.
    """
    positive = values[values > 0]
    excess = (np.cumsum(positive) - total) / np.arange(1, len(positive) + 1)
    return np.where(values > 0, np.maximum(values - excess.max(), 0), 0)


def _measured_tail(
    pairs: Eigenpairs, operator: CovarianceOperator, request: EigenRequest
) -> SpectrumTail:
    """From the rows' own residuals, and a few steps of Lanczos outside the kept axes."""
    assert request.input_rounding is not None
    axes = pairs.vectors
    total = operator.variance_outside(axes, np.float64)
    unconverged = (pairs.residual or 0) ** 2 * pairs.values[-1]
    if total <= 10 * request.input_rounding.sum() + unconverged:
        return SpectrumTail(0, 0, 0)

    def deflate(vectors: Floats) -> Floats:
        return vectors - axes @ (axes.T @ vectors)

    def matmat(vectors: Floats) -> Floats:
        return deflate(operator.matmat(deflate(vectors), np.float64))

    krylov = Krylov(matmat, operator.size, _PROBES, np.float64, request.generator())
    for _ in range(min(_STEPS, operator.size // _PROBES) or 1):
        krylov.extend(_STEPS * _PROBES)
    # After so few steps the largest Ritz value still lies well below its eigenvalue.
    return estimate_tail(krylov, axes, total, 1.3 * krylov.ritz()[0][0], request)
