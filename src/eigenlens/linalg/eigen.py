"""A few eigenpairs of a matrix that has been formed, where that is quicker than finding all."""

import numpy as np

from eigenlens.data.storage import Floats
from eigenlens.linalg.eigenpairs import Eigenpairs, EigenRequest, SpectrumTail
from eigenlens.linalg.lanczos import FIRST_GOAL, TooSlowError, lanczos, min_passes
from eigenlens.linalg.operator import DenseMatrix, DenseOperator
from eigenlens.linalg.rounding import SINGLE_SOLVER_ERROR, VALUE_TOLERANCE, error_bounds
from eigenlens.linalg.tridiagonal import by_reduction

BLOCK = 16
MIN_REDUCED, _MIN_LANCZOS = 48, 550  # sizes of matrix from which each way can be the quickest
_MIN_SINGLE = 48  # pairs: for fewer, or under a sixth of all, solving in float32 saves little
_MAX_SPAN = 2.0  # of a lower bound on λ₁ / λₖ, past which float32 is unlikely to do
_TIGHTER = 1e-3  # products with the matrix are cheap, so its axes may as well be nearly exact


def full_cost(size: int) -> float:
    """Of all eigenpairs by LAPACK, in operations at the speed of a large matrix product."""
    return 12.0 * size**3 + 6e3 * size**2


def pass_cost(size: int, goal: int) -> float:
    """Of one step of Lanczos on the matrix, with its share of the checks."""
    basis = 2 * goal + 100
    return 5.0 * size * BLOCK * (size + 6 * basis) + full_cost(basis) / 4 + 2e7


def cost(size: int, goal: int) -> float:
    return min(full_cost(size), 1.5 * min_passes(goal, BLOCK) * pass_cost(size, goal))


def leading_eigenpairs(dense: DenseMatrix, request: EigenRequest) -> Eigenpairs | None:
    """By Lanczos or from the tridiagonal form, or None where finding them all is as quick."""
    matrix, size = dense.matrix, len(dense.matrix)
    goal = FIRST_GOAL if request.rule else request.count_kept(np.empty(0))
    if goal > size / 2 or size < MIN_REDUCED:
        return None
    reduced_cost = full_cost(size) * (0.45 + 0.7 * goal / size)
    pairs = None
    if size > _MIN_LANCZOS and cost(size, goal) < reduced_cost:
        pairs = _by_lanczos(matrix, request, reduced_cost)
    pairs = pairs or _in_float32(dense, request, goal) or _by_reduction(matrix, request, goal)
    if pairs and pairs.tail:
        # Σλ² is the squared Frobenius norm, so the tail's needs no estimate unless this cancels.
        square_sum = np.vdot(matrix, matrix) - pairs.values @ pairs.values
        if square_sum > 1e-10 * pairs.values[0] ** 2:
            pairs.tail = pairs.tail._replace(square_sum=float(square_sum) / request.total**2)
    return pairs


def _in_float32(dense: DenseMatrix, request: EigenRequest, k: int) -> Eigenpairs | None:
    """The pairs of a matrix that has only float32's digits, if that solver is sure to keep them."""
    if dense.dtype is np.float64 or request.precision is np.float64:
        return None
    if k < max(_MIN_SINGLE, len(dense.matrix) / 6):
        return None
    # λ₁ is at least Σλ² / Σλ, and the k-th eigenvalue at most Σλ / k.
    if np.vdot(dense.matrix, dense.matrix) * k > _MAX_SPAN * request.total**2:
        return None
    pairs = _by_reduction(dense.matrix.astype(np.float32), request, k)
    if pairs is None:
        return None
    bounds = error_bounds(dense, dense.magnitudes(pairs.vectors), pairs.values[0])
    bounds += SINGLE_SOLVER_ERROR * pairs.values[0]
    allowed = min(request.tol, VALUE_TOLERANCE[np.float32]) * pairs.values
    return pairs if np.all(bounds <= allowed) else None


def _by_reduction(matrix: Floats, request: EigenRequest, goal: int) -> Eigenpairs | None:
    try:
        values, vectors = by_reduction(matrix, request.count_kept, goal)
    except np.linalg.LinAlgError:
        return None
    kept, shares = values[: vectors.shape[1]], values[vectors.shape[1] :].clip(0) / request.total
    rest = max(1 - kept.sum() / request.total, 0)
    tail = SpectrumTail(float(rest), float(shares.max(initial=0)), float(shares @ shares))
    return Eigenpairs(kept, vectors, tail=tail)


def _by_lanczos(matrix: Floats, request: EigenRequest, direct_cost: float) -> Eigenpairs | None:
    def budget(k: int) -> float:
        return direct_cost / pass_cost(len(matrix), k)

    tight = request._replace(tol=request.tol * _TIGHTER)
    try:
        return lanczos(DenseOperator(matrix), tight, np.float64, BLOCK, budget)
    except TooSlowError:
        return None
