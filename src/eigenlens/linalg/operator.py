"""All that a solver may ask of a matrix."""

from abc import abstractmethod
from typing import NamedTuple

from eigenlens.data.storage import Floats, Precision


class Formed(NamedTuple):
    matrix: Floats
    cancellation: float = (
        0.0  # the largest term cancelled in forming it, which its errors scale with
    )


class SymmetricOperator:
    """A positive semidefinite matrix: of a table Z, either Z'Z or ZZ'."""

    size: int
    r_factor: Floats | None = (
        None  # root' root is the matrix, where one was kept in place of the rows
    )

    @abstractmethod
    def to_dense(self, dtype: Precision) -> Formed:
        """The matrix itself, worked in at least this precision."""

    @abstractmethod
    def matmat(self, vectors: Floats, dtype: Precision) -> Floats:
        """The matrix times (size, b) vectors, in one pass."""

    def rayleigh_ritz(self, vectors: Floats) -> tuple[Floats, Floats] | None:
        """`times`, and vectors' times that, both as exact as the rows allow, if there are rows."""
        return None


class DenseOperator(SymmetricOperator):
    """A matrix without its rows."""

    def __init__(self, matrix: Floats, root: Floats | None = None) -> None:
        self.matrix, self.r_factor, self.size = matrix, root, len(matrix)

    def to_dense(self, dtype: Precision) -> Formed:
        return Formed(self.matrix)

    def matmat(self, vectors: Floats, dtype: Precision) -> Floats:
        return (vectors.T @ self.matrix).T
