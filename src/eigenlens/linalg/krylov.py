"""An orthonormal Krylov basis Q, by rows, and the projection T = Q C Q' of a matrix onto it."""

from collections.abc import Callable

import numpy as np

from eigenlens.data.storage import Floats, Precision
from eigenlens.errors import ConvergenceError
from eigenlens.linalg.rounding import EPSILON


class Krylov:
    """`matmat` multiplies the matrix by (size, b) vectors. The first block is random."""

    def __init__(
        self,
        matmat: Callable[[Floats], Floats],
        size: int,
        block: int,
        dtype: Precision,
        rng: np.random.Generator,
    ) -> None:
        self.size, self.block, self.used = size, min(block, size), 0
        self._matmat, self._dtype, self._rng = matmat, dtype, rng
        self._basis: Floats = np.empty((0, size), dtype)
        self._projection = np.empty((0, 0))
        self._start = self._next = self._orthonormal(rng.standard_normal((self.block, size)), 1.0)
        self._start_image = self._coupling = np.empty((0, 0))

    def extend(self, room: int) -> None:
        """Add the next block, in one pass. Space is made for at least `room` vectors."""
        new = slice(self.used, self.used + len(self._next))
        if new.stop > len(self._basis):
            room, before = max(room, new.stop), self._basis
            self._basis = np.empty((room, self.size), self._dtype)
            self._basis[: self.used] = before[: self.used]
            self._projection = np.pad(self._projection, (0, room - len(self._projection)))
        self._basis[new], self.used = self._next, new.stop
        image: Floats = np.array(self._matmat(self._next.T).T, self._dtype, order="C")
        if not self._start_image.size:
            self._start_image = image.astype(np.float64)
        basis = self._basis[: self.used]
        weights = image @ basis.T
        self._projection[new, : self.used] = weights
        self._projection[: self.used, new] = weights.T
        image -= weights @ basis
        free = self.size - self.used
        rows = image if free >= len(image) else self._rng.standard_normal((free, self.size))
        self._next = self._orthonormal(rows, float(np.abs(weights).max())) if free else image[:0]
        self._coupling = (self._next @ image.T).astype(np.float64)

    def ritz(self) -> tuple[Floats, Floats, Floats]:
        """The Ritz values, largest first, their vectors' coordinates, and each |Cv - θv|."""
        values, coordinates = np.linalg.eigh(self._projection[: self.used, : self.used])
        values, coordinates = values[::-1], coordinates[:, ::-1]
        # All that C takes outside the basis is what it did to the last block.
        outside = self._coupling @ coordinates[-self._coupling.shape[1] :]
        return values, coordinates, np.linalg.norm(outside, axis=0)

    def vectors(self, coordinates: Floats) -> Floats:
        return (coordinates.T.astype(self._dtype) @ self._basis[: self.used]).T

    def restart(self, values: Floats, coordinates: Floats) -> None:
        """Shrink the basis to these Ritz pairs, which keeps what has been learnt."""
        keep = len(values)
        self._basis[:keep] = self.vectors(coordinates).T
        self._projection[:keep, :keep] = np.diag(values)
        self.used = keep

    def square_sum_beyond(self, vectors: Floats, trace: float) -> float:
        """Σλ² outside these eigenvectors, where Σλ is `trace`, by Hutchinson's estimate.

        The random first block also estimates Σλ, which is known. That serves as a control variate:
        the two estimates err together, so the ratio of Σλ to its estimate corrects the other.
        """
        rest = self._start_image - self._start_image @ vectors @ vectors.T
        # The vectors' own residuals, however small beside their eigenvalues, can rival the tail.
        last_block = self._basis[self.used - self._coupling.shape[1] : self.used]
        rest -= self._start @ vectors @ (self._coupling @ last_block @ vectors).T @ self._next
        sums, squares = (np.sum(rest * x) * self.size / len(rest) for x in (self._start, rest))
        return float(squares * np.clip(trace / sums, 0.5, 2) ** 1.7) if sums > 0 else 0.0

    def _orthonormal(self, rows: Floats, scale: float) -> Floats:
        """Orthonormal rows outside the basis that span `rows`, with dead directions refilled."""
        basis, rows = self._basis[: self.used], rows.astype(np.float64)
        squares = np.linalg.eigvalsh(rows @ rows.T)
        dead = (EPSILON[self._dtype] * scale) ** 2
        if squares[0] > max(1e-10 * squares[-1], 1e4 * dead):
            rows = _cholesky_qr(rows.T).T
        else:  # noise at the level of rounding leaves the live directions as they are
            noise = np.sqrt(dead / self.size) / 4 or 1
            rows = np.linalg.qr((rows + noise * self._rng.standard_normal(rows.shape)).T).Q.T
        rows = rows.astype(self._dtype, copy=False)
        for _ in range(5):
            overlap = rows @ basis.T
            rows = rows - overlap @ basis
            if np.sum(overlap**2) < 0.25:
                return _cholesky_qr(rows.T).T
            rows = np.linalg.qr(rows.T).Q.T
        raise ConvergenceError(
            "lanczos-breakdown",
            "Lanczos ran out of new directions. Use `solver=eigen`.",
            remedy={"solver": "eigen"},
        )


def _cholesky_qr(columns: Floats) -> Floats:
    """The Q of well-conditioned columns. It is several times quicker than Householder's QR."""
    return (np.linalg.inv(np.linalg.cholesky(columns.T @ columns)) @ columns.T).T


def orthonormalise(columns: Floats, start: int) -> None:
    """Make nearly orthonormal columns exactly so, from `start` on, by Gram-Schmidt in place."""
    earlier, later = columns[:, :start], columns[:, start:]
    later -= earlier @ (earlier.T @ later)
    later[:] = _cholesky_qr(later)
