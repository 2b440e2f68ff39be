"""Eigenpairs as exact as promised, with extra precision spent only on those that need it.

A pair is accepted if a bound on its rounding error allows. Failing that, a spot check measures the
worst few on the rows. The pairs that are left are refined, or the work is repeated in float64 if
that is cheaper.
"""

from contextlib import nullcontext

import numpy as np

from eigenlens.data.threads import blas_held
from eigenlens.linalg.eigen import leading_eigenpairs
from eigenlens.linalg.eigenpairs import Eigenpairs, EigenRequest
from eigenlens.linalg.lanczos import FLOAT32_SPAN, TooSlowError, lanczos
from eigenlens.linalg.operator import DenseOperator, SymmetricOperator
from eigenlens.linalg.plan import MAX_MATRIX, Plan
from eigenlens.linalg.rounding import SOLVER_ERROR, error_bounds
from eigenlens.linalg.spectrum import NeedsFloat64Error, full_eigenpairs, has_faint_tail
from eigenlens.linalg.spot_checks import Checker

_TINY = 64  # up to this size, holding BLAS to one thread costs more than it saves
TOLERANCE = {np.float32: 1e-4, np.float64: 1e-6}
"""The default bound on |Cv - λv| / λ, by the precision of the input."""


def accurate_eigenpairs(
    operator: SymmetricOperator, plan: Plan, request: EigenRequest
) -> tuple[Eigenpairs, Plan]:
    """The eigenpairs, and the plan as it was carried out. Only here is a plan revised."""
    while True:
        on_rows = plan.method == "lanczos" and not isinstance(operator, DenseOperator)
        # Only the LAPACK of a large matrix gains from the threads of BLAS, which go on spinning.
        tiny = plan.small and operator.size <= _TINY
        one_thread = not tiny and (on_rows or operator.size <= MAX_MATRIX)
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
        if not Checker(operator, plan.dtype, request).accepts(
            pairs, np.full_like(pairs.values, bound)
        ):
            raise NeedsFloat64Error
    if plan.keep_matrix and operator.size <= MAX_MATRIX:
        whole = full_eigenpairs(operator, operator.to_dense(np.float64), request, every_pair=False)
        assert whole.spectrum is not None
        pairs.spectrum = np.concatenate([pairs.values, whole.spectrum[len(pairs.values) :]])
    return pairs


def _by_matrix(operator: SymmetricOperator, plan: Plan, request: EigenRequest) -> Eigenpairs:
    dense, pairs = operator.to_dense(plan.dtype), None
    # The tail is found by subtraction, so the trace must have the rounding of this very matrix.
    request = request._replace(total=float(dense.matrix.trace()))
    if plan.method == "lanczos":
        pairs = lanczos(DenseOperator(dense.matrix), request, np.float64, plan.block, plan.budget)
    elif plan.method == "eigen" and not plan.spectrum:
        pairs = leading_eigenpairs(dense, request)
    if pairs is not None:
        largest = pairs.values[0]
        bounds = error_bounds(dense, dense.magnitudes(pairs.vectors), largest)
        # A large table's faint tail is estimated from its rows, for less than all its eigenpairs.
        estimable = operator.size > MAX_MATRIX and not isinstance(operator, DenseOperator)
        tail_known = estimable or not has_faint_tail(pairs.values, dense.dtype, request)
        checker = Checker(operator, dense.dtype, request)
        if tail_known and checker.accepts(pairs, bounds + SOLVER_ERROR * largest):
            return pairs
    return full_eigenpairs(operator, dense, request, every_pair=plan.method == "svd")
