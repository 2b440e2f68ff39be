"""All that a solver may ask of a matrix."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from eigenlens.data.storage import Floats, Precision


class DenseMatrix(NamedTuple):
    """A matrix that has been formed, with what its rounding errors depend on."""

    matrix: Floats  # held in float64
    dtype: Precision  # of the products that were summed
    diagonal: Floats  # D, as it was before centring cancelled any of it
    offset: Floats  # μ, where centring took μμ' off the summed products

    def magnitudes(self, vectors: Floats) -> Floats:
        """For each unit vector v, the size of the terms that cancelled to leave v'Cv."""
        along_diagonal = np.einsum("i,ij,ij->j", self.diagonal, vectors, vectors)
        return np.asarray(along_diagonal + (self.offset @ vectors) ** 2)

    @property
    def max_magnitude(self) -> float:
        return float(self.diagonal.max() + self.offset @ self.offset)


class SymmetricOperator:
    """A positive semidefinite matrix C: of a table Z, either Z'Z or ZZ'."""

    size: int
    has_factor = True  # Z, or an R factor, which still has the digits that forming C loses

    @abstractmethod
    def to_dense(self, dtype: Precision) -> DenseMatrix:
        """C itself, worked in at least this precision."""

    @abstractmethod
    def matmat(self, vectors: Floats, dtype: Precision) -> Floats:
        """CV for V (size, b), in one pass."""

    @abstractmethod
    def rayleigh_ritz(self, vectors: Floats, dtype: Precision) -> tuple[Floats, Floats]:
        """CV and V'CV, in one pass.

        With a factor, V'CV is (ZV)'(ZV), so a small variance is right relative to its own size.
        """

    def variances(self, vectors: Floats) -> Floats:
        """The diagonal of V'CV, in float64."""
        return self.rayleigh_ritz(vectors, np.float64)[1].diagonal()


class DenseOperator(SymmetricOperator):
    """A matrix without its rows, and perhaps with an R factor: R'R is the matrix."""

    def __init__(self, matrix: Floats, r_factor: Floats | None = None) -> None:
        self.matrix, self.r_factor, self.size = matrix, r_factor, len(matrix)
        self.has_factor = r_factor is not None

    def to_dense(self, dtype: Precision) -> DenseMatrix:
        return DenseMatrix(self.matrix, np.float64, self.matrix.diagonal(), np.zeros(self.size))

    def matmat(self, vectors: Floats, dtype: Precision) -> Floats:
        return (vectors.T @ self.matrix).T

    def rayleigh_ritz(self, vectors: Floats, dtype: Precision) -> tuple[Floats, Floats]:
        if self.r_factor is None:
            image = self.matmat(vectors, np.float64)
            return image, vectors.T @ image
        scores = self.r_factor @ vectors
        return self.r_factor.T @ scores, scores.T @ scores
