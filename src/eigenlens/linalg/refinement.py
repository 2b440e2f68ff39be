"""Iterative refinement of the weak directions of an eigenbasis.

In its computed eigenbasis a matrix is diagonal up to rounding. That rounding is harmless to the
large eigenvalues, so only the rows and columns of the small ones are measured again.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from eigenlens.data.storage import Floats
from eigenlens.linalg.operator import DenseOperator, SymmetricOperator
from eigenlens.linalg.rounding import FORMING_ERROR, SOLVER_ERROR, VALUE_TOLERANCE

Mask = NDArray[np.bool_]

_MAX_ROUNDS = 50  # each resolves seven decades or more, and variances span 300 at most
_GRADED = 1e7  # the span of variances that one eigendecomposition resolves
_CLEAR = 1e4  # times its noise, for an eigenvalue to be safe to divide by


@dataclass(slots=True)
class Eigenbasis:
    """All the eigenpairs of a matrix in no fixed order, but for those of its rows of zeros."""

    values: Floats  # (m,)
    vectors: Floats  # (size, m)

    @classmethod
    def of(cls, matrix: Floats) -> "Eigenbasis":
        live = np.flatnonzero(matrix.diagonal())
        if len(live) == len(matrix):
            return cls(*np.linalg.eigh(matrix))
        values, found = np.linalg.eigh(matrix[np.ix_(live, live)])
        vectors = np.zeros((len(matrix), len(live)))
        vectors[live] = found
        return cls(values, vectors)

    def along(self, diagonal: Floats) -> Floats:
        """v'Dv for each eigenvector, where D is diagonal."""
        return np.asarray(np.einsum("i,ij,ij->j", diagonal, self.vectors, self.vectors))

    def deflated(self, strong: Mask, image: Floats, projected: Floats) -> tuple[Floats, Floats]:
        """From CW and W'CW: how much of each strong eigenvector is in W, and W'CW without that.

        The second is the Schur complement of the strong directions.
        """
        coupling = self.vectors.T @ image
        leak = coupling / np.where(strong, self.values, np.inf)[:, None]
        return leak, projected - coupling.T @ leak

    def sharpen(self, matrix: Floats, tolerance: float, diagonal: Floats) -> None:
        """Refine on the matrix itself, whose rounding is relative to `diagonal`.

        LAPACK's errors are relative to λ₁, so the matrix often holds more than it has shown.
        """
        blurred = tolerance * self.values < SOLVER_ERROR * self.values.max()
        self.refine(DenseOperator(matrix), blurred, FORMING_ERROR * diagonal)

    def refine(self, operator: SymmetricOperator, weak: Mask, noise: Floats) -> None:
        """Solve again within the `weak` directions, from the operator's products with them.

        A round costs one pass, and resolves the eigenvalues within seven decades of the variances
        that they are made from.
        `noise` is the variance in each coordinate that the operator cannot tell from zero.
        """
        strong, weak = self.values > self.values[weak].max(initial=-np.inf), weak.copy()
        for _ in range(_MAX_ROUNDS):
            if not weak.any():
                break
            before = self.vectors[:, weak]
            image, projected = operator.rayleigh_ritz(before, np.float64)
            leak, complement = self.deflated(strong, image, projected)
            values, rotation, error = _eigenpairs_with_errors(
                complement, projected.diagonal(), operator.has_factor
            )
            vectors = (before - self.vectors @ leak) @ rotation
            self.vectors += before @ leak.T  # which keeps the basis orthogonal
            self.values[weak], self.vectors[:, weak] = values, vectors

            floors = noise @ vectors**2
            resolved = error <= np.maximum(VALUE_TOLERANCE[np.float64] * np.abs(values), floors)
            # The strong pairs are only within tolerance, and so is the variance deflated by them.
            deflated = np.sum(rotation * (projected @ rotation), axis=0) - values
            resolved &= deflated <= np.maximum(np.abs(values), _CLEAR * floors)
            strong[weak] = resolved & (values > _CLEAR * floors)
            weak[weak.copy()] = ~resolved


def _eigenpairs_with_errors(
    matrix: Floats, variances: Floats, of_scores: bool
) -> tuple[Floats, Floats, Floats]:
    """The eigenpairs of a matrix among directions with these variances, and the values' errors.

    Products of scores are each right relative to their own size, however unequal the variances.
    """
    basis = Eigenbasis(*np.linalg.eigh(matrix))
    largest = max(np.abs(basis.values).max(), variances.max())
    errors = np.full(len(matrix), SOLVER_ERROR * largest)
    if of_scores and variances.min() * _GRADED < largest:
        basis.sharpen(matrix, VALUE_TOLERANCE[np.float64], variances)
        errors = np.minimum(errors, FORMING_ERROR * basis.along(variances))
    return basis.values, basis.vectors, errors
