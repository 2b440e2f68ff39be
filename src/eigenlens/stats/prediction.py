"""How well a fit's components predict each cell of a row from the rest of that row.

A row is taken to be z = Wt + e, with standard normal scores t, loadings W along the first k axes,
and independent noise e. Its scores are then a ridge regression on its cells, so leaving one cell
out divides that cell's residual by one less its leverage.

Each variable has its own noise variance. With a common one, as in probabilistic PCA, components
past the true rank would go on helping, merely by telling the noisy variables from the others.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

_BATCH_CELLS = 2**21
_NOISE_ROUNDS = 20
_PRIOR_ROWS = 5  # each noise variance is drawn toward their mean, as if by so many more rows


class Predictor(NamedTuple):
    loadings: np.ndarray  # (p, k) W
    noise: np.ndarray  # (p,) the variances of e


def predictors(
    eigenvalues: np.ndarray, axes: np.ndarray, variances: np.ndarray, n: float, fewest: int
) -> Iterator[Predictor]:
    """One for each count of components from `fewest` on, of n rows with these variances."""
    for k in range(fewest, len(eigenvalues) + 1):
        values, vectors = eigenvalues[:k], axes[:, :k]
        residual = np.maximum(variances - vectors**2 @ values, 1e-15 * variances)
        noise = _noise(vectors, residual)
        noise = (n * noise + _PRIOR_ROWS * noise.mean()) / (n + _PRIOR_ROWS)
        signal, turn = np.linalg.eigh(np.diag(values) - (vectors.T * noise) @ vectors)
        yield Predictor(vectors @ turn * np.sqrt(np.maximum(signal, 0)), noise)


def _noise(axes: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """The variances ψ that leave these residual variances, diag(PΨP), where P = I - VV'.

    Multiplicative updates keep them positive, and equal where the residuals allow it.
    """
    leverage = np.sum(axes**2, axis=1)
    noise = np.full(len(residual), residual.mean())
    for _ in range(_NOISE_ROUNDS):
        left = noise * (1 - 2 * leverage) + np.vecdot(axes @ ((axes.T * noise) @ axes), axes)
        change = np.divide(residual, left, out=np.ones_like(left), where=left > 1e-12 * noise)
        noise *= change
        if np.all((np.abs(change - 1) < 0.01) | (noise < 0.01 * noise.mean())):
            break
    return noise


def squared_errors(z: np.ndarray, predictor: Predictor) -> float:
    """PRESS: the sum of the squared errors of standardised rows (m, p) without gaps.

    It depends on the rows only through z'z, so any matrix with that product will do.
    """
    return float(_errors(z[None], np.ones((1, z.shape[1])), predictor).sum())


def squared_errors_with_gaps(z: np.ndarray, predictor: Predictor) -> float:
    """The same over the cells that the rows have. Each row takes a regression of its own."""
    step = max(_BATCH_CELLS // max(predictor.loadings.size, 1), 1)
    batches = (z[start : start + step] for start in range(0, len(z), step))
    return sum(
        float(_errors(np.nan_to_num(rows)[:, None], ~np.isnan(rows), predictor).sum())
        for rows in batches
    )


def _errors(z: np.ndarray, present: np.ndarray, predictor: Predictor) -> np.ndarray:
    """For b sets of rows (b, m, p) that each have the same cells present (b, p): (b, p) sums."""
    loadings = present[:, :, None] * predictor.loadings
    weighted = loadings / predictor.noise[:, None]
    regression = weighted @ np.linalg.inv(np.eye(loadings.shape[2]) + loadings.mT @ weighted)
    residuals = z - z @ regression @ loadings.mT
    return (
        np.sum(residuals**2, axis=1) / np.maximum(1 - np.vecdot(regression, loadings), 1e-12) ** 2
    )
