"""Eigenpairs as exact as promised, with extra precision spent only on those that need it.

A pair is accepted if a bound on its rounding error allows. Failing that, a spot check measures the
worst few on the rows. The pairs that are left are refined, or the work is repeated in float64 if
that is cheaper.
"""

from contextlib import nullcontext

import numpy as np

from eigenlens.data.storage import Floats, Precision
from eigenlens.data.threads import blas_held
from eigenlens.linalg.eigen import leading_eigenpairs
from eigenlens.linalg.eigenpairs import Eigenpairs, EigenRequest
from eigenlens.linalg.lanczos import FLOAT32_SPAN, TooSlowError, lanczos
from eigenlens.linalg.operator import DenseMatrix, DenseOperator, SymmetricOperator
from eigenlens.linalg.plan import MAX_MATRIX, Plan
from eigenlens.linalg.refinement import Eigenbasis, Mask
from eigenlens.linalg.rounding import (
    EPS,
    FAINT_TAIL,
    FORMING_ERROR,
    SOLVER_ERROR,
    VALUE_TOLERANCE,
    error_bounds,
    factor_noise,
)

TOLERANCE = {np.float32: 1e-4, np.float64: 1e-6}
"""The default bound on |Cv - λv| / λ, by the precision of the input."""

_SAMPLE = 8  # pairs in a spot check
_MARGIN = 3.0  # by which they must meet the tolerance, to vouch for the others
_HOPELESS = 1e3  # a bound so many times the tolerance leaves no chance of passing
_NARROW = 24  # so few directions are refined for about the cost of a spot check


class NeedsFloat64Error(Exception):
    """Too many pairs have lost digits in float32."""


def accurate_eigenpairs(
    operator: SymmetricOperator, plan: Plan, request: EigenRequest
) -> tuple[Eigenpairs, Plan]:
    """The eigenpairs, and the plan as it was carried out. Only here is a plan revised."""
    while True:
        on_rows = plan.method == "lanczos" and not isinstance(operator, DenseOperator)
        # Only the LAPACK of a large matrix gains from the threads of BLAS.
        one_thread = not plan.small and (on_rows or operator.size <= MAX_MATRIX)
        try:
            with blas_held() if one_thread else nullcontext():
                return (_by_lanczos if on_rows else _by_matrix)(operator, plan, request), plan
        except TooSlowError:
            reason = "Lanczos would have taken longer"
            plan = plan._replace(method="eigen", dtype=plan.forming_dtype, reason=reason)
        except NeedsFloat64Error:
            plan = plan.in_float64()._replace(reason="float32 would have lost digits")


def _by_lanczos(operator: SymmetricOperator, plan: Plan, request: EigenRequest) -> Eigenpairs:
    """In float64 it needs no check, as it deflates the large eigenvalues to see the small."""
    pairs = lanczos(operator, request, plan.dtype, plan.block, plan.budget)
    if plan.dtype is np.float32:
        bound = TOLERANCE[np.float32] * pairs.values[0] / FLOAT32_SPAN
        if not _are_accurate(
            operator, pairs, np.full(len(pairs.values), bound), plan.dtype, request
        ):
            raise NeedsFloat64Error
    if plan.keep_matrix and operator.size <= MAX_MATRIX:
        whole = _from_eigenbasis(operator, operator.to_dense(np.float64), request, False)
        assert whole.spectrum is not None
        pairs.spectrum = np.concatenate([pairs.values, whole.spectrum[len(pairs.values) :]])
    return pairs


def _by_matrix(operator: SymmetricOperator, plan: Plan, request: EigenRequest) -> Eigenpairs:
    dense, pairs = operator.to_dense(plan.dtype), None
    if plan.method == "lanczos":
        pairs = lanczos(DenseOperator(dense.matrix), request, np.float64, plan.block, plan.budget)
    elif plan.method == "eigen" and not plan.spectrum:
        pairs = leading_eigenpairs(dense.matrix, request)
    if pairs is not None:
        largest = pairs.values[0]
        bounds = error_bounds(dense, dense.magnitudes @ pairs.vectors**2, largest)
        # A large table's faint tail is estimated from its rows, for less than all its eigenpairs.
        estimable = operator.size > MAX_MATRIX and not isinstance(operator, DenseOperator)
        if (estimable or not has_faint_tail(pairs.values, dense.dtype, request)) and _are_accurate(
            operator, pairs, bounds + SOLVER_ERROR * largest, dense.dtype, request
        ):
            return pairs
    return _from_eigenbasis(operator, dense, request, every_pair=plan.method == "svd")


def has_faint_tail(kept: Floats, dtype: Precision, request: EigenRequest) -> bool:
    """Whether the discarded variance is too small to be found by subtraction from the trace."""
    return len(kept) < request.max_rank and 1 - kept.sum() / request.total < FAINT_TAIL[dtype]


def _tolerance(dtype: Precision, request: EigenRequest) -> float:
    """Of the error that `error_bounds` bounds, relative to the eigenvalue."""
    if dtype is np.float32:
        return min(request.tol, TOLERANCE[np.float32])
    return min(request.tol, VALUE_TOLERANCE[request.precision])


def _are_accurate(
    operator: SymmetricOperator,
    pairs: Eigenpairs,
    bounds: Floats,
    dtype: Precision,
    request: EigenRequest,
) -> bool:
    """Whether some leading pairs will do as they are."""
    values, vectors, rounding = pairs.values, pairs.vectors, request.input_rounding
    if len(values) < request.count_kept(values):
        return False
    if rounding is not None and np.any(values <= rounding @ vectors**2):
        return False
    allowed = _tolerance(dtype, request) * values
    doubtful = bounds > allowed
    if not doubtful.any():
        return True
    if not operator.has_factor or np.any(bounds > _HOPELESS * allowed):
        return False
    sample = _most_doubtful(doubtful, bounds, values)
    products = operator.rayleigh_ritz(vectors[:, sample], _checking_dtype(dtype, request))
    return _passes(values[sample], vectors[:, sample], *products, dtype, request)


def _checking_dtype(dtype: Precision, request: EigenRequest) -> Precision:
    """A product with a weak axis rounds far less than the matrix did, and can only add error."""
    return dtype if request.precision is np.float32 else np.float64


def _most_doubtful(candidates: Mask, bounds: Floats, values: Floats) -> Floats:
    indices = np.flatnonzero(candidates)
    return indices[np.argsort(values[indices] / bounds[indices])[:_SAMPLE]]


def _passes(
    values: Floats,
    vectors: Floats,
    image: Floats,
    projected: Floats,
    dtype: Precision,
    request: EigenRequest,
) -> bool:
    """Whether the measured errors of a sample of pairs are well within the tolerance."""
    if dtype is np.float32:
        errors = np.linalg.norm(image - vectors * values, axis=0)
    else:
        errors = np.abs(projected.diagonal() - values)
    return bool(np.all(_MARGIN * errors <= _tolerance(dtype, request) * values))


def _from_eigenbasis(
    operator: SymmetricOperator, dense: DenseMatrix, request: EigenRequest, every_pair: bool
) -> Eigenpairs:
    """The pairs that are kept and the spectrum, from all the eigenpairs of the matrix."""
    basis = Eigenbasis.of(dense.matrix)
    values = basis.values[::-1][: request.max_rank]
    k, largest = min(request.count_kept(values), len(values)), values[0]
    noise = _noise(operator, dense, request)
    worst = error_bounds(dense, dense.magnitudes.max(), largest) + SOLVER_ERROR * largest
    if every_pair or _needs_tail(values, k, worst, dense.dtype, request):
        k, every_pair = len(values), True
    if values[k - 1] > max(worst / _tolerance(dense.dtype, request), noise.max()):
        order = np.arange(len(basis.values))[::-1]
    else:
        every_pair |= make_accurate(basis, operator, dense, request, k)
        basis.values[(basis.values <= basis.along(noise)) & (basis.values < basis.values.max())] = 0
        order = np.argsort(-basis.values)

    spectrum = np.zeros(request.max_rank)
    spectrum[: len(values)] = basis.values[order[: len(values)]]
    k = min(request.count_kept(spectrum), int(np.count_nonzero(spectrum > 0)))
    if not every_pair:  # the rank of a singular matrix should show, and not its rounding errors
        spectrum[k:][spectrum[k:] < SOLVER_ERROR * 4 * largest] = 0
    return Eigenpairs(spectrum[:k], basis.vectors.take(order[:k], axis=1), spectrum)


def _noise(operator: SymmetricOperator, dense: DenseMatrix, request: EigenRequest) -> Floats:
    """For each coordinate, the variance below which a direction is not a component."""
    if not operator.has_factor:
        return (FORMING_ERROR + 8 * EPS * operator.size) * dense.magnitudes
    noise = factor_noise(dense)
    return noise if request.input_rounding is None else noise + request.input_rounding


def _needs_tail(
    values: Floats, k: int, worst: float, dtype: Precision, request: EigenRequest
) -> bool:
    """Whether errors of up to `worst` drown the discarded eigenvalues, on which Q's limit rests."""
    if not has_faint_tail(values[:k], dtype, request):
        return False
    # In float32 the caller measures their sum, so the matrix has only to give their shape.
    return dtype is np.float64 or 2 * worst > np.sqrt(np.mean(values[k:] ** 2))


def make_accurate(
    basis: Eigenbasis,
    operator: SymmetricOperator,
    dense: DenseMatrix,
    request: EigenRequest,
    k: int,
) -> bool:
    """Bring the k leading pairs within tolerance. Returns whether all the others are so too."""
    tolerance, largest = _tolerance(dense.dtype, request), basis.values.max()
    if dense.dtype is np.float64:
        # LAPACK's errors are relative to λ₁, so the matrix often holds more than it has shown.
        weak = tolerance * basis.values < SOLVER_ERROR * largest
        basis.refine(DenseOperator(dense.matrix), weak, FORMING_ERROR * dense.magnitudes)
    if not operator.has_factor:
        return True

    values, noise = basis.values, basis.along(_noise(operator, dense, request))
    bounds = error_bounds(dense, basis.along(dense.magnitudes), largest)
    doubtful = bounds > tolerance * values
    kept = np.sort(values[doubtful | (values > noise)])[::-1][:k]
    if not np.any(doubtful & (values + bounds >= kept.min(initial=largest))):
        return not doubtful.any()
    # A refined subspace must hold every smaller eigenvalue too, or it could not be deflated.
    weak = values < bounds[doubtful].max() / tolerance
    if np.count_nonzero(weak) > _NARROW:
        hopeless = bounds > _HOPELESS * tolerance * values
        hopeless = values < bounds[hopeless].max(initial=-np.inf) / (_HOPELESS * tolerance)
        sample = _most_doubtful(doubtful & ~hopeless, bounds, values)
        passed, null = _spot_check(basis, operator, sample, hopeless, noise, dense.dtype, request)
        if passed and (null or np.all(values[hopeless] + bounds[hopeless] < kept[-1])):
            values[hopeless & null] = 0
            return False
        weak = hopeless if passed else weak
    if dense.dtype is np.float32 and np.count_nonzero(weak) > max(_NARROW, operator.size / 5):
        raise NeedsFloat64Error  # refining m directions costs 4m products a cell, and forming p
    basis.refine(operator, weak, factor_noise(dense))
    return True


def _spot_check(
    basis: Eigenbasis,
    operator: SymmetricOperator,
    sample: Floats,
    hopeless: Mask,
    noise: Floats,
    dtype: Precision,
    request: EigenRequest,
) -> tuple[bool, bool]:
    """In one pass: whether the sampled pairs pass, and whether the hopeless are all just noise.

    A random mixture of directions has next to no variance only if none of them has any.
    """
    count, m = int(np.count_nonzero(hopeless)), len(sample)
    weights = request.generator().standard_normal((count, min(count, 4)))
    mixtures = basis.vectors[:, hopeless] @ (weights / np.sqrt(noise[hopeless])[:, None])
    vectors = basis.vectors[:, sample]
    checking_dtype = np.float64 if count else _checking_dtype(dtype, request)
    image, projected = operator.rayleigh_ritz(np.hstack([vectors, mixtures]), checking_dtype)
    passed = _passes(basis.values[sample], vectors, image[:, :m], projected[:m, :m], dtype, request)
    variances = basis.deflated(~hopeless, image[:, m:], projected[m:, m:])[1]
    return passed, bool(np.trace(variances) <= np.sum(weights**2) / 4)
