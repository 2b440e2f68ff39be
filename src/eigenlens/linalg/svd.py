"""Eigenpairs from the SVD of a root R, with R'R = C, which keeps the digits that C itself loses."""

import numpy as np

from eigenlens.data.storage import Floats, Precision
from eigenlens.linalg.eigenpairs import Eigenpairs, EigenRequest
from eigenlens.linalg.finish import above_rounding
from eigenlens.linalg.moments import EPS, ratio, weakest_sound
from eigenlens.linalg.operator import SymmetricOperator


def _sqrt(matrix: Floats) -> Floats:
    """A root of a matrix whose diagonal may span any range."""
    lengths = np.sqrt(np.maximum(matrix.diagonal(), 0))
    inverse = ratio(1.0, lengths)
    values, vectors = np.linalg.eigh(matrix * inverse * inverse[:, None])
    values *= values > 4 * EPS * np.sqrt(len(values)) * values[-1]
    return np.sqrt(values)[:, None] * vectors.T * lengths


def refined_root(operator: SymmetricOperator, lengths: Floats, dtype: Precision) -> Floats:
    """A root of the matrix, with its smallest directions measured again on the rows.

    In its eigenbasis the matrix is nearly diagonal, and there a second pass gets each entry right
    relative to its own size. That is as good as a QR of the rows, and costs nothing for sound
    directions. `lengths` are divided out first, so that units do not count as ill-conditioning.
    """
    matrix, cancellation = operator.to_dense(dtype)
    cancellation /= lengths.max() ** 2
    live = np.flatnonzero(lengths)
    scaled = matrix[np.ix_(live, live)] / lengths[live] / lengths[live, None]
    values, vectors = np.linalg.eigh(scaled)
    basis = np.zeros((len(lengths), len(live)))
    basis[live] = vectors / lengths[live, None]
    graded = np.diag(values)
    floor = weakest_sound(dtype, values[-1] + cancellation, values.mean())
    if weak := int(np.searchsorted(values, floor)):
        if (measured := operator.rayleigh_ritz(basis[:, :weak])) is None:
            graded *= values > 4 * EPS * len(values) * values[-1]
        else:
            graded[:, :weak] = basis.T @ measured[0]
            graded[:weak] = graded[:, :weak].T
            graded[:weak, :weak] = measured[1]
    factor = _sqrt(graded) if weak else np.sqrt(graded)
    return factor @ basis.T * lengths * lengths


def svd(
    root: Floats, lengths: Floats, rounding: Floats | None, request: EigenRequest
) -> Eigenpairs:
    """The eigenpairs of root' root, without directions that hold no more than `rounding`."""
    inverse = ratio(1.0, lengths)
    _, singular, axes = np.linalg.svd(root * inverse, full_matrices=False)
    real: Floats | None = singular > 8 * EPS * np.linalg.norm(singular)
    singular, axes = singular[real], axes[real]
    longest = lengths.max()
    if np.min(lengths, where=lengths > 0, initial=longest) < longest * (1 - 1e-13):
        singular, axes = _graded_svd(singular[:, None] * axes * lengths)
    else:
        singular = singular * longest
    if rounding is not None and (real := above_rounding(singular**2, axes.T, rounding)) is not None:
        singular, axes = singular[real], axes[real]
    spectrum = np.zeros(request.max_rank)
    spectrum[: len(singular)] = singular[: request.max_rank] ** 2
    k = min(request.count_kept(spectrum), np.count_nonzero(spectrum))
    return Eigenpairs(spectrum[:k], axes[:k].T, spectrum)


def _graded_svd(root: Floats) -> tuple[Floats, Floats]:
    """Singular values and right vectors (as rows) of a matrix whose columns differ in scale."""
    _, singular, axes = np.linalg.svd(root, full_matrices=False)
    if singular[-1] > 1e-6 * singular[0]:
        return singular, axes
    from scipy.linalg.lapack import dgejsv

    # Jacobi's method with full pivoting is right for every singular value, not just the largest.
    values, left, _, work, _, info = dgejsv(root.T, joba=2, jobu=0, jobv=3, jobr=0, jobp=1)
    return (singular, axes) if info else (values * (work[0] / work[1]), left.T)
