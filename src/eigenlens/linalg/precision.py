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
from eigenlens.linalg.plan import COMPLETE, Plan
from eigenlens.linalg.svd import refined_root, svd

TOLERANCE = {np.float32: 1e-4, np.float64: 1e-6}


def climb(
    side: SymmetricOperator, plan: Plan, wanted: EigenRequest, rounding: Floats | None
) -> tuple[Eigenpairs, Plan]:
    """The side's eigenpairs, and the plan that got them.

    `rounding` is the variance in each coordinate that is only the input's rounding, if known.
    """
    while True:
        # Only the LAPACK of a large matrix gains from the threads of BLAS.
        alone = not plan.small and (plan.method == "lanczos" or side.size <= COMPLETE)
        with blas_held() if alone else nullcontext():
            try:
                pairs = _attempt(side, plan, wanted, rounding)
            except TooSlowError:
                plan = plan._replace(method="eigen", reason="Lanczos would have taken longer")
                continue
            if _is_trusted(pairs, side, plan, wanted, rounding):
                return _with_spectrum(pairs, side, plan, wanted, rounding), plan
        if plan.dtype is np.float32:
            plan = plan._replace(dtype=np.float64, reason="float32 would have lost digits")
        else:
            plan = plan._replace(method="svd", reason="the matrix alone would have lost digits")


def _attempt(
    side: SymmetricOperator, plan: Plan, wanted: EigenRequest, rounding: Floats | None
) -> Eigenpairs:
    if plan.method == "lanczos":
        return lanczos(side, wanted, plan.dtype, plan.block, plan.budget)
    matrix = side.formed(plan.dtype).matrix
    if plan.method == "eigen":
        return eigen(matrix, wanted, plan.spectrum)
    # The rows of a table share their units, and its columns need not.
    lengths = np.ones(side.size) if plan.wide else np.sqrt(np.maximum(matrix.diagonal(), 0))
    root = refined_root(side, lengths, plan.dtype) if side.root is None else side.root
    return svd(root, lengths, rounding, wanted)


def _is_trusted(
    pairs: Eigenpairs,
    side: SymmetricOperator,
    plan: Plan,
    wanted: EigenRequest,
    rounding: Floats | None,
) -> bool:
    on_rows = plan.method == "lanczos" and not isinstance(side, DenseOperator)
    if plan.method == "svd" or (on_rows and plan.dtype is np.float64):
        return True  # these see the small eigenvalues at their own scale
    values, span = pairs.values, TRUSTED_SPAN[plan.dtype]
    if plan.dtype is np.float32:
        span *= min(wanted.tol / TOLERANCE[np.float32], 1)
    if values[-1] * span <= values[0] + (0 if on_rows else side.formed(plan.dtype).reach):
        return False
    if pairs.spectrum is None and len(values) < wanted.among(values):
        return False  # Lanczos came to the end of what the matrix shows
    return rounding is None or above_rounding(values, pairs.vectors, rounding) is None


def owes_spectrum(side: SymmetricOperator, plan: Plan) -> bool:
    return plan.small or side.root is not None or (plan.complete and side.size <= COMPLETE)


def _with_spectrum(
    pairs: Eigenpairs,
    side: SymmetricOperator,
    plan: Plan,
    wanted: EigenRequest,
    rounding: Floats | None,
) -> Eigenpairs:
    """The discarded eigenvalues climb too, where they are part of the answer."""
    k = len(pairs.values)
    if plan.method == "svd" or k == wanted.max_rank or not owes_spectrum(side, plan):
        return pairs
    matrix, reach = side.formed(plan.dtype)
    top, spectrum = pairs.values[0] + reach, pairs.spectrum
    if spectrum is None and plan.wide:
        spectrum = np.linalg.eigvalsh(matrix)[: -wanted.max_rank - 1 : -1]
    if spectrum is None:  # it can wait, as the matrix is kept
        diagonal = matrix.diagonal()
        relative = weakest_sound(plan.dtype, top / diagonal.max()) * diagonal
        sound = is_above(matrix, np.maximum(relative, top / TRUSTED_SPAN[np.float64]))
    else:
        sound = spectrum[-1] > weakest_sound(plan.dtype, top, wanted.total / wanted.max_rank)
    if not sound:
        spectrum = _attempt(side, plan._replace(method="svd"), wanted, rounding).spectrum
    pairs.spectrum = None if spectrum is None else np.concatenate([pairs.values, spectrum[k:]])
    return pairs
