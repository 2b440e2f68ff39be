"""How well probabilistic PCA predicts each cell of a row from the rest of that row.

With k components the model has the variances λ along its axes V, and σ² in every other direction.
Its precision is Θ = (I - V diag(1 - σ²/λ) V') / σ², and the error of predicting cell j of a row z
from the others is (Θz)_j / Θ_jj.
"""

from typing import NamedTuple

import numpy as np

_BATCH_CELLS = 2**21


class Components(NamedTuple):
    """The K leading eigenpairs of a fit, and σ² for each count of them from 0 to K."""

    eigenvalues: np.ndarray
    axes: np.ndarray
    noise: np.ndarray

    @classmethod
    def of(
        cls, eigenvalues: np.ndarray, axes: np.ndarray, discarded: float, dimensions: int
    ) -> "Components":
        """σ² spreads what k components leave over the other `dimensions` - k directions."""
        left = discarded + np.cumsum(np.r_[eigenvalues, 0][::-1])[::-1]
        return cls(eigenvalues, axes, left / (dimensions - np.arange(len(left))))

    def unexplained(self, k: int) -> np.ndarray:
        """(K,) The share of each score that k components leave in the error."""
        shares = np.minimum(self.noise[k] / self.eigenvalues, 1)
        shares[k:] = 1
        return shares


def squared_errors(z: np.ndarray, components: Components) -> np.ndarray:
    """(K + 1,) PRESS: the sum of the squared errors of standardised rows (m, p), for each count.

    It depends on the rows only through z'z, so any matrix with that product will do.
    """
    axes = components.axes
    scores = z @ axes
    # σ²Θz is this residual plus a share of each score. Adding those parts cancels nothing, where
    # taking the explained part from z would lose the digits of a nearly exact prediction.
    residuals = z - scores @ axes.T
    outside = np.maximum(1 - np.sum(axes**2, axis=1), 0)
    squares, cross = np.einsum("ij,ij->j", residuals, residuals), residuals.T @ scores
    products = scores.T @ scores
    press = np.empty(len(components.noise))
    for k in range(len(press)):
        left = axes * components.unexplained(k)
        errors = squares + np.vecdot(left, 2 * cross + left @ products)
        press[k] = np.sum(errors / (outside + np.vecdot(left, axes)) ** 2)
    return press


def squared_errors_with_gaps(
    z: np.ndarray, weights: np.ndarray, components: Components
) -> np.ndarray:
    """The same over the cells that weighted rows have, each predicted from its row's others."""
    p, most = components.axes.shape
    step = max(_BATCH_CELLS // (p * max(most, 1)), 1)
    press = np.zeros(most + 1)
    for start in range(0, len(z), step):
        rows = slice(start, start + step)
        press += weights[rows] @ _errors_by_row(z[rows], components)
    return press


def _errors_by_row(z: np.ndarray, components: Components) -> np.ndarray:
    """(m, K + 1) A row's scores are a ridge regression on its cells, so leaving one cell out
    divides its residual by one less its leverage."""
    present, known = ~np.isnan(z), np.nan_to_num(z)
    seen = present[:, :, None] * components.axes
    products = seen.mT @ seen
    errors = [np.sum(known**2, axis=1)]
    for k in range(1, len(components.noise)):
        shares = np.clip(components.unexplained(k)[:k], 1e-12, 1 - 1e-12)
        inverse = np.linalg.inv(products[:, :k, :k] + np.diag(shares / (1 - shares)))
        axes = seen[:, :, :k]
        hat = axes @ inverse
        residuals = known - (hat @ (axes.mT @ known[:, :, None]))[:, :, 0]
        errors.append(
            np.sum((residuals / np.maximum(1 - np.vecdot(hat, axes), 1e-12)) ** 2, axis=1)
        )
    return np.column_stack(errors)
