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
_CELLS_TOGETHER = 2**14
_NOISE_ROUNDS = 20
_PRIOR_ROWS = 5  # each noise variance is drawn toward their mean, as if by so many more rows


class Predictor(NamedTuple):
    loadings: np.ndarray  # (p, k) W
    noise: np.ndarray  # (p,) the variances of e


def predictors(
    eigenvalues: np.ndarray, axes: np.ndarray, variances: np.ndarray, n: float, fewest: int
) -> Iterator[Predictor]:
    """One for each count of components from `fewest` on, of n rows with these variances."""
    # On a small table the calls cost more than their arithmetic, so several counts go together,
    # each with zeros for the axes that it leaves out.
    every = np.arange(fewest, len(eigenvalues) + 1)
    step = max(_CELLS_TOGETHER // max(axes.size, 1), 1)
    for counts in (every[start : start + step] for start in range(0, len(every), step)):
        most = counts[-1]
        kept = np.arange(most) < counts[:, None, None]
        values, vectors = eigenvalues[:most] * kept, axes[:, :most] * kept
        residual = np.maximum(variances - np.vecdot(vectors**2, values), 1e-15 * variances)
        noise = _noise(vectors, residual)
        noise = (n * noise + _PRIOR_ROWS * noise.mean(axis=1, keepdims=True)) / (n + _PRIOR_ROWS)
        signal, turn = np.linalg.eigh(np.eye(most) * values - _projected(noise, vectors))
        loadings = vectors @ turn * np.sqrt(np.maximum(signal, 0))[:, None]
        for at, k in enumerate(counts):
            yield Predictor(loadings[at, :, most - k :], noise[at])


def _projected(noise: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """V'ΨV (b, k, k), of b sets of variances (b, p) and of axes (b, p, k)."""
    return np.asarray((axes.mT * noise[:, None]) @ axes)


def _noise(axes: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """The variances ψ that leave these residual variances (b, p): diag(PΨP), where P = I - VV'.

    Multiplicative updates keep them positive, and equal where the residuals allow it.
    """
    leverage = np.einsum("bik,bik->bi", axes, axes)
    own_share = 1 - 2 * leverage  # diag(PΨP) is ψ times this, plus diag(VV'ΨVV')
    noise = np.ones_like(residual) * residual.mean(axis=1, keepdims=True)
    moving = np.ones((len(noise), 1), bool)
    hundredth = np.full((noise.shape[1], 1), 0.01 / noise.shape[1])
    for _ in range(_NOISE_ROUNDS):
        left = noise * own_share + np.einsum("bik,bik->bi", axes @ _projected(noise, axes), axes)
        where = moving & (left > 1e-12 * noise)
        change = np.divide(residual, left, out=np.ones_like(left), where=where)
        noise *= change
        matters = noise >= noise @ hundredth  # of their mean: smaller ones need not settle
        moving = (matters & (np.abs(change - 1) >= 0.01)).any(axis=1, keepdims=True)
        if not moving.any():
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
