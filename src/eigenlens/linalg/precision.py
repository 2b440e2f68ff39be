"""One ladder for all routes. An answer that cannot be trusted in float32 is sought again in
float64, and then from a root of the matrix in place of the matrix."""

from contextlib import nullcontext

import numpy as np

from eigenlens.data.storage import Floats
from eigenlens.data.threads import blas_held
from eigenlens.linalg.eigen import eigen
from eigenlens.linalg.eigenpairs import Eigenpairs, EigenRequest
from eigenlens.linalg.finish import above_rounding
from eigenlens.linalg.lanczos import TooSlowError, lanczos
from eigenlens.linalg.moments import TRUSTED_SPAN, is_above, weakest_sound
from eigenlens.linalg.operator import DenseOperator, SymmetricOperator
from eigenlens.linalg.plan import MAX_MATRIX, Plan
from eigenlens.linalg.svd import refined_root, svd

TOLERANCE = {np.float32: 1e-4, np.float64: 1e-6}


def climb(
    operator: SymmetricOperator, plan: Plan, request: EigenRequest, rounding: Floats | None
) -> tuple[Eigenpairs, Plan]:
    """The operator's eigenpairs, and the plan that got them.

    `rounding` is the variance in each coordinate that is only the input's rounding, if known.
    """
    while True:
        # Only the LAPACK of a large matrix gains from the threads of BLAS.
        alone = not plan.small and (plan.method == "lanczos" or operator.size <= MAX_MATRIX)
        with blas_held() if alone else nullcontext():
            try:
                pairs = _attempt(operator, plan, request, rounding)
            except TooSlowError:
                plan = plan._replace(method="eigen", reason="Lanczos would have taken longer")
                continue
            if _is_trusted(pairs, operator, plan, request, rounding):
                return _with_spectrum(pairs, operator, plan, request, rounding), plan
        if plan.dtype is np.float32:
            plan = plan._replace(dtype=np.float64, reason="float32 would have lost digits")
        else:
            plan = plan._replace(method="svd", reason="the matrix alone would have lost digits")


def _attempt(
    operator: SymmetricOperator, plan: Plan, request: EigenRequest, rounding: Floats | None
) -> Eigenpairs:
    if plan.method == "lanczos":
        return lanczos(operator, request, plan.dtype, plan.block, plan.budget)
    matrix = operator.to_dense(plan.dtype).matrix
    if plan.method == "eigen":
        return eigen(matrix, request, plan.spectrum)
    # The rows of a table share their units, and its columns need not.
    lengths = np.ones(operator.size) if plan.wide else np.sqrt(np.maximum(matrix.diagonal(), 0))
    root = (
        refined_root(operator, lengths, plan.dtype)
        if operator.r_factor is None
        else operator.r_factor
    )
    return svd(root, lengths, rounding, request)


def _is_trusted(
    pairs: Eigenpairs,
    operator: SymmetricOperator,
    plan: Plan,
    request: EigenRequest,
    rounding: Floats | None,
) -> bool:
    on_rows = plan.method == "lanczos" and not isinstance(operator, DenseOperator)
    if plan.method == "svd" or (on_rows and plan.dtype is np.float64):
        return True  # these see the small eigenvalues at their own scale
    values, span = pairs.values, TRUSTED_SPAN[plan.dtype]
    if plan.dtype is np.float32:
        span *= min(request.tol / TOLERANCE[np.float32], 1)
    if values[-1] * span <= values[0] + (
        0 if on_rows else operator.to_dense(plan.dtype).cancellation
    ):
        return False
    if pairs.spectrum is None and len(values) < request.count_kept(values):
        return False  # Lanczos came to the end of what the matrix shows
    return rounding is None or above_rounding(values, pairs.vectors, rounding) is None


def owes_spectrum(operator: SymmetricOperator, plan: Plan) -> bool:
    return (
        plan.small
        or operator.r_factor is not None
        or (plan.keep_matrix and operator.size <= MAX_MATRIX)
    )


def _with_spectrum(
    pairs: Eigenpairs,
    operator: SymmetricOperator,
    plan: Plan,
    request: EigenRequest,
    rounding: Floats | None,
) -> Eigenpairs:
    """The discarded eigenvalues climb too, where they are part of the answer."""
    k = len(pairs.values)
    if plan.method == "svd" or k == request.max_rank or not owes_spectrum(operator, plan):
        return pairs
    matrix, cancellation = operator.to_dense(plan.dtype)
    top, spectrum = pairs.values[0] + cancellation, pairs.spectrum
    if spectrum is None and plan.wide:
        spectrum = np.linalg.eigvalsh(matrix)[: -request.max_rank - 1 : -1]
    if spectrum is None:  # it can wait, as the matrix is kept
        diagonal = matrix.diagonal()
        relative = weakest_sound(plan.dtype, top / diagonal.max()) * diagonal
        sound = is_above(matrix, np.maximum(relative, top / TRUSTED_SPAN[np.float64]))
    else:
        sound = spectrum[-1] > weakest_sound(plan.dtype, top, request.total / request.max_rank)
    if not sound:
        spectrum = _attempt(operator, plan._replace(method="svd"), request, rounding).spectrum
    pairs.spectrum = None if spectrum is None else np.concatenate([pairs.values, spectrum[k:]])
    return pairs
