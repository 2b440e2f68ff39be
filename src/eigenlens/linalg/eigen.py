"""A few eigenpairs of a matrix that has been formed, where that is quicker than finding all."""

import numpy as np

from eigenlens.data.storage import Floats
from eigenlens.linalg.eigenpairs import Eigenpairs, EigenRequest
from eigenlens.linalg.lanczos import FIRST_GOAL, TooSlowError, lanczos, min_passes
from eigenlens.linalg.operator import DenseOperator

BLOCK = 16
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
    """By Lanczos, or None where LAPACK would be quicker."""
    size = len(matrix)
    goal = FIRST_GOAL if request.rule else request.count_kept(np.empty(0))
    if size <= 100 or cost(size, goal) >= full_cost(size):
        return None

    def budget(k: int) -> float:
        return full_cost(size) / pass_cost(size, k)

    tight = request._replace(tol=request.tol * _TIGHTER)
    try:
        pairs = lanczos(DenseOperator(matrix), tight, np.float64, BLOCK, budget)
    except TooSlowError:
        return None
    # Σλ² is the squared Frobenius norm, so the tail's needs no estimate unless this cancels.
    square_sum = np.vdot(matrix, matrix) - pairs.values @ pairs.values
    if pairs.tail and square_sum > 1e-10 * pairs.values[0] ** 2:
        pairs.tail = pairs.tail._replace(square_sum=float(square_sum) / request.total**2)
    return pairs
