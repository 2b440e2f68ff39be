"""A few eigenpairs of a matrix that has been formed, where that is quicker than finding all."""

import numpy as np
import scipy

from eigenlens.data.storage import Floats
from eigenlens.linalg.eigenpairs import Eigenpairs, EigenRequest, SpectrumTail
from eigenlens.linalg.lanczos import FIRST_GOAL, TooSlowError, lanczos, min_passes
from eigenlens.linalg.operator import DenseOperator

BLOCK = 16
_MAX_BISECTED = 550  # on a larger matrix, Lanczos is quicker than reducing it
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


def leading_eigenpairs(matrix: Floats, request: EigenRequest) -> Eigenpairs | None:
    """By bisection or by Lanczos, or None where finding them all would be quicker."""
    size = len(matrix)
    goal = FIRST_GOAL if request.rule else request.count_kept(np.empty(0))
    bisectable = request.rule is None and goal <= size / 12
    direct_cost = full_cost(size) * (0.4 + 5 * goal / size if bisectable else 1)
    pairs = None
    if size > (_MAX_BISECTED if bisectable else 100) and cost(size, goal) < full_cost(size):
        pairs = _by_lanczos(matrix, request, direct_cost)
    if pairs is None and bisectable:
        pairs = _by_bisection(matrix, goal, request.total)
    if pairs and pairs.tail:
        # Σλ² is the squared Frobenius norm, so the tail's needs no estimate unless this cancels.
        square_sum = np.vdot(matrix, matrix) - pairs.values @ pairs.values
        if square_sum > 1e-10 * pairs.values[0] ** 2:
            pairs.tail = pairs.tail._replace(square_sum=float(square_sum) / request.total**2)
    return pairs


def _by_bisection(matrix: Floats, k: int, total: float) -> Eigenpairs:
    """LAPACK reduces the matrix to tridiagonal form, and finds just these pairs and one more."""
    size = len(matrix)
    values, vectors = scipy.linalg.eigh(
        matrix.T, subset_by_index=(size - k - 1, size - 1), check_finite=False
    )
    share, largest = max(1 - values[1:].sum() / total, 0), max(values[0] / total, 0)
    tail = SpectrumTail(float(share), float(largest), float(share * largest))
    return Eigenpairs(values[:0:-1], vectors[:, :0:-1], tail=tail)


def _by_lanczos(matrix: Floats, request: EigenRequest, direct_cost: float) -> Eigenpairs | None:
    def budget(k: int) -> float:
        return direct_cost / pass_cost(len(matrix), k)

    tight = request._replace(tol=request.tol * _TIGHTER)
    try:
        return lanczos(DenseOperator(matrix), tight, np.float64, BLOCK, budget)
    except TooSlowError:
        return None
