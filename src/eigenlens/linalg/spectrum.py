"""All the eigenpairs of a formed matrix, with the kept ones brought within tolerance."""

import numpy as np

from eigenlens.data.storage import Floats, Precision
from eigenlens.linalg.eigenpairs import Eigenpairs, EigenRequest
from eigenlens.linalg.operator import DenseMatrix, SymmetricOperator
from eigenlens.linalg.refinement import Eigenbasis
from eigenlens.linalg.rounding import (
    EPS,
    FAINT_TAIL,
    FORMING_ERROR,
    SOLVER_ERROR,
    error_bounds,
    factor_noise,
)
from eigenlens.linalg.spot_checks import HOPELESS, Checker

_NARROW = 24  # so few directions are refined for about the cost of a spot check


class NeedsFloat64Error(Exception):
    """Too many pairs have lost digits in float32."""


def has_faint_tail(kept: Floats, dtype: Precision, request: EigenRequest) -> bool:
    """Whether the discarded variance is too small to be found by subtraction from the trace."""
    return len(kept) < request.max_rank and 1 - kept.sum() / request.total < FAINT_TAIL[dtype]


def full_eigenpairs(
    operator: SymmetricOperator, dense: DenseMatrix, request: EigenRequest, every_pair: bool
) -> Eigenpairs:
    """The kept pairs and the spectrum. `every_pair` holds the discarded to the tolerance too."""
    basis, checker = Eigenbasis.of(dense.matrix), Checker(operator, dense.dtype, request)
    values = basis.values[::-1][: request.max_rank]
    k = min(request.count_kept(values), len(values))
    largest = values[0]
    noise = _noise(checker, dense)
    if every_pair or _tail_is_drowned(values, k, dense, request):
        k, every_pair = len(values), True
    worst = error_bounds(dense, dense.max_magnitude, largest) + SOLVER_ERROR * largest
    if values[k - 1] > max(worst / checker.tolerance, noise.max()):
        order = np.arange(len(basis.values))[::-1]
    else:
        every_pair |= make_accurate(basis, dense, checker, k)
        basis.values[(basis.values <= basis.along(noise)) & (basis.values < basis.values.max())] = 0
        order = np.argsort(-basis.values)

    order, spectrum = order[: len(values)], np.zeros(request.max_rank)
    spectrum[: len(order)] = basis.values[order]
    k = min(request.count_kept(spectrum), int(np.count_nonzero(spectrum > 0)))
    if not every_pair and spectrum[-1] < worst:
        # A singular matrix should show its rank, and not its rounding errors. The bounds of
        # float32 are too loose for that, and would take real eigenvalues for zero.
        floors = np.full(request.max_rank, 4 * SOLVER_ERROR * largest)
        if dense.dtype is np.float64:
            floors[: len(order)] += FORMING_ERROR * dense.magnitudes(basis.vectors)[order]
        spectrum[k:] = np.sort(np.where(spectrum > floors, spectrum, 0)[k:])[::-1]
    return Eigenpairs(spectrum[:k], basis.vectors.take(order[:k], axis=1), spectrum)


def _noise(checker: Checker, dense: DenseMatrix) -> Floats:
    """For each coordinate, the variance below which a direction is not a component."""
    if not checker.operator.has_factor:
        return (FORMING_ERROR + 8 * EPS * len(dense.matrix)) * dense.diagonal
    rounding = checker.request.input_rounding
    return factor_noise(dense) if rounding is None else factor_noise(dense) + rounding


def _tail_is_drowned(values: Floats, k: int, dense: DenseMatrix, request: EigenRequest) -> bool:
    """Whether rounding hides the discarded eigenvalues, on which the limit of Q rests."""
    if not has_faint_tail(values[:k], dense.dtype, request):
        return False
    # In float32 `settle_tail` measures their sum, so the matrix has only to give their shape.
    error = error_bounds(dense, dense.diagonal.max(), values[0])
    return dense.dtype is np.float64 or bool(2 * error > np.sqrt(np.mean(values[k:] ** 2)))


def make_accurate(basis: Eigenbasis, dense: DenseMatrix, checker: Checker, k: int) -> bool:
    """Bring the k leading pairs within tolerance. Returns whether all the others are so too."""
    operator, tolerance, largest = checker.operator, checker.tolerance, basis.values.max()
    # float32 rounds more than LAPACK does, except in columns of far smaller units than the rest.
    faintest = dense.diagonal.min(where=dense.diagonal > 0, initial=largest)
    if dense.dtype is np.float64 or tolerance * faintest < SOLVER_ERROR * largest:
        basis.sharpen(dense.matrix, tolerance, dense.diagonal)
    if not operator.has_factor:
        return True

    values, noise = basis.values, basis.along(_noise(checker, dense))
    bounds = error_bounds(dense, dense.magnitudes(basis.vectors), largest)
    doubtful = bounds > tolerance * values
    last_kept = np.sort(values[doubtful | (values > noise)])[::-1][:k].min(initial=largest)
    needed = doubtful & (values + bounds >= last_kept)
    if not needed.any():
        return not doubtful.any()
    # These sets take in every smaller eigenvalue too, so that all the rest can be deflated.
    weak = values < bounds[doubtful].max() / tolerance
    hopeless = bounds > HOPELESS * tolerance * values
    hopeless = values < bounds[hopeless].max(initial=-np.inf) / (HOPELESS * tolerance)
    affordable = max(_NARROW, operator.size / 5)  # m directions cost 4m a cell, and forming p

    if weak.sum() > _NARROW:
        # In float64 only the eigenvalues are in doubt, and those need just their close neighbours.
        near = weak & (values + 100 * bounds >= last_kept)
        if dense.dtype is np.float64 and near.sum() <= affordable and not hopeless[near].any():
            basis.refine(operator, near, _noise(checker, dense))
            return False
        if checker.spot_check(values, basis.vectors, needed & ~hopeless, bounds):
            if not np.any(needed & hopeless):
                return False
            if hopeless.sum() > _NARROW and checker.are_null(basis, hopeless, noise):
                values[hopeless] = 0
                return True
            weak = hopeless
    if dense.dtype is np.float32 and weak.sum() > affordable:
        raise NeedsFloat64Error
    basis.refine(operator, weak, _noise(checker, dense))
    return True
