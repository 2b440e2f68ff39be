"""Eigenpairs of a matrix that has been formed."""

from contextlib import suppress

import numpy as np

from eigenlens.data.storage import Floats
from eigenlens.linalg.eigenpairs import Eigenpairs, EigenRequest
from eigenlens.linalg.lanczos import FIRST_GOAL, TooSlowError, lanczos, least_passes
from eigenlens.linalg.operator import DenseOperator

BLOCK = 16
_TIGHTER = 1e-3  # products with the matrix are cheap, so its axes may as well be nearly exact


def full_cost(size: int) -> float:
    """Of all eigenpairs, in operations at the speed of a large matrix product."""
    return 12.0 * size**3 + 6e3 * size**2


def pass_cost(size: int, goal: int) -> float:
    """Of one step of Lanczos on the matrix, with its share of the checks."""
    basis = 2 * goal + 100
    return 5.0 * size * BLOCK * (size + 6 * basis) + full_cost(basis) / 4 + 2e7


def cost(size: int, goal: int) -> float:
    return min(full_cost(size), 1.5 * least_passes(goal, BLOCK) * pass_cost(size, goal))


def eigen(matrix: Floats, request: EigenRequest, spectrum: bool) -> Eigenpairs:
    """All eigenpairs by LAPACK or, where no `spectrum` is due and that is quicker, just a few."""
    size = len(matrix)
    goal = FIRST_GOAL if request.rule else request.count_kept(np.empty(0))
    if not spectrum and size > 100 and cost(size, goal) < full_cost(size):
        with suppress(TooSlowError):
            tight = request._replace(tol=request.tol * _TIGHTER)
            pairs = lanczos(
                DenseOperator(matrix),
                tight,
                np.float64,
                BLOCK,
                lambda k: full_cost(size) / pass_cost(size, k),
            )
            rest = np.vdot(matrix, matrix) - pairs.values @ pairs.values
            if pairs.tail and rest > 1e-10 * pairs.values[0] ** 2:
                pairs.tail = pairs.tail._replace(square_sum=float(rest) / request.total**2)
            return pairs
    values, vectors = np.linalg.eigh(matrix)
    values = values[: -request.max_rank - 1 : -1]
    k = request.count_kept(values)
    return Eigenpairs(values[:k], vectors[:, : -k - 1 : -1], values)
