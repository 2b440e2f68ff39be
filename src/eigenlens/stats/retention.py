"""How many components to keep: parallel analysis, the broken stick and Velicer's MAP."""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

_MOST_DRAWN_CELLS = 30 * 30  # beyond this, the limiting laws are about as accurate as 1000 draws
_FEWEST_FOR_LIMITS = 12  # eigenvalues
_TILE = 128


def noise_eigenvalues(
    n_rows: float,
    p: int,
    *,
    count: int | None = None,
    level: float = 0.95,
    draws: int = 1000,
    seed: int = 0,
) -> np.ndarray:
    """The `level` quantile of each ordered correlation eigenvalue of n x p normal noise.

    There are min(n - 1, p) of them, or the first `count`. `n_rows` may be an effective number.
    Up to p it is rounded, as a singular Wishart matrix needs a whole one.
    """
    df = n_rows - 1 if n_rows > p else max(1, round(n_rows - 1))
    rank = min(int(np.ceil(df)), p)
    count = rank if count is None else min(count, rank)
    if rank == 1:
        return np.full(count, float(p))
    if rank * p <= _MOST_DRAWN_CELLS or rank < _FEWEST_FOR_LIMITS:
        return np.quantile(_drawn(df, p, draws, seed)[:, :count], level, axis=0)
    return _limiting(df, p, count, level)


@lru_cache(maxsize=16)
def _drawn(df: float, p: int, draws: int, seed: int) -> np.ndarray:
    """Draws (draws, rank) of the eigenvalues, at a cost set by the rank alone."""
    rng = np.random.default_rng(seed)
    if min(df, p) * p <= _MOST_DRAWN_CELLS:
        factor = bartlett_factor(df, p, draws, rng)
        factor /= np.sqrt(np.einsum("dij,dij->dj", factor, factor))[:, None, :]
    else:
        # The rows' products are a sum over p random unit vectors. A Wishart matrix with these
        # degrees of freedom, scaled to the same trace, has the same means and covariances.
        factor = bartlett_factor((p * (df + 2) - 2) / df, int(df), draws, rng)
        factor *= np.sqrt(p / np.einsum("dij,dij->d", factor, factor))[:, None, None]
    return np.linalg.eigvalsh(factor @ factor.mT)[:, ::-1]


def bartlett_factor(df: float, p: int, draws: int, rng: np.random.Generator) -> np.ndarray:
    """Bartlett's decomposition: triangular T (draws, rank, p) such that T'T is a Wishart matrix."""
    diagonal = np.arange(min(int(np.ceil(df)), p))
    factor = np.zeros((draws, len(diagonal), p))
    rows, columns = np.triu_indices(len(diagonal), 1, p)
    factor[:, rows, columns] = rng.standard_normal((draws, len(rows)))
    factor[:, diagonal, diagonal] = np.sqrt(rng.chisquare(df - diagonal, (draws, len(diagonal))))
    return factor


def _limiting(df: float, p: int, count: int, level: float) -> np.ndarray:
    """The same quantiles from random matrix theory, with its first corrections for size.

    The Marchenko-Pastur law of sizes df - ½ and p - ½ covers x = centre + radius·cos θ, and
    eigenvalue i lies where the law has i - ¾ above it. About there it is close to normal, with
    a variance, in spacings, that grows as the logarithm of its distance from the edges. The
    constant in that variance makes the largest eigenvalues follow the Tracy-Widom laws.
    """
    centre, radius = (df + p - 1) / df, 2 * np.sqrt((df - 0.5) * (p - 0.5)) / df
    theta, width = np.linspace(0, np.pi, 2**14, endpoint=False, retstep=True)
    sin, cos = np.sin(theta + width / 2), np.cos(theta + width / 2)
    x = centre + radius * cos
    density = df * radius * sin / (2 * np.pi * x)
    mass = density * radius * sin * width
    above = np.cumsum(mass) - mass / 2

    # A unit diagonal narrows the spectrum, and fixes its sum: the slowest mode of its variation.
    mean = x * (1 - 4 * cos / (df * radius))
    variance = np.log(density * radius * sin**2 / 3) + 3.15 - 2 * sin**2
    deviation = np.sqrt(np.maximum(variance, 0)) / (np.pi * density)
    quantile = mean + NormalDist().inv_cdf(level) * deviation
    return np.interp(np.arange(count) + 0.25, above, np.maximum(quantile, 0))


def leading_above(eigenvalues: np.ndarray, thresholds: np.ndarray | float) -> int:
    """How many eigenvalues come before the first that is not larger than its threshold.

    A margin within the eigenvalues' accuracy does not count, nor does one without a threshold.
    """
    if np.ndim(thresholds):
        shared = min(len(eigenvalues), np.size(thresholds))
        eigenvalues, thresholds = eigenvalues[:shared], np.asarray(thresholds)[:shared]
    return int(np.logical_and.accumulate(eigenvalues > thresholds * (1 + 1e-8)).sum())


def broken_stick(p: int, count: int | None = None) -> np.ndarray:
    """Expected shares of a stick broken at random in p: piece j has Σ(1/i, i = j..p)/p."""
    return np.cumsum(1 / np.arange(p, 0, -1))[::-1][:count] / p


def velicer_map(correlation: np.ndarray) -> tuple[np.ndarray, int]:
    """The mean squared partial correlation after removing 0, 1, ... components, and its argmin.

    Constant variables are left out. The series ends with two components left, or sooner if some
    variable has no variance left to correlate.
    """
    varying = correlation.diagonal() > 0
    p = int(varying.sum())
    if p < 2:
        return np.zeros(1), 0
    eigenvalues, axes = np.linalg.eigh(correlation[np.ix_(varying, varying)])
    rounding = p * np.finfo(float).eps * eigenvalues[-1]
    real = eigenvalues > rounding
    # The partial covariances are built up from the smallest component, so that nothing cancels.
    loadings = np.ascontiguousarray((axes[:, real] * np.sqrt(eigenvalues[real])).T)
    variances = np.cumsum(loadings**2, axis=0)
    precisions = 1 / np.maximum(variances, rounding)

    sums = np.zeros(len(loadings))
    for start in range(0, p, _TILE):
        rows = slice(start, start + _TILE)
        sums += _squared_sums(loadings, precisions, rows, rows)
        for other in range(start + _TILE, p, 2 * _TILE):
            sums += 2 * _squared_sums(loadings, precisions, rows, slice(other, other + 2 * _TILE))

    defined = variances.min(axis=1) > rounding
    defined[0] = len(loadings) == 1
    series = np.maximum(sums[defined][::-1] - p, 0) / (p * (p - 1))
    return series, int(series.argmin())


def _squared_sums(
    loadings: np.ndarray, precisions: np.ndarray, rows: slice, columns: slice
) -> np.ndarray:
    """The sum of squared correlations in one cache-sized tile, as each component is added."""
    left, right = loadings[:, rows], loadings[:, columns]
    covariance, scratch = np.zeros((2, left.shape[1], right.shape[1]))
    sums = np.empty(len(loadings))
    for m, precision in enumerate(precisions):
        covariance += np.einsum("i,j->ij", left[m], right[m], out=scratch)
        sums[m] = precision[rows] @ np.square(covariance, out=scratch) @ precision[columns]
    return sums


def above_the_rest(shares: np.ndarray, n: float, p: int) -> int:
    """How many eigenvalues in turn stand clear of noise as large as all that follow them.

    Unlike parallel analysis, this finds the weak components of a table that has little noise.
    """
    rank = max(min(int(n) - 1, p, len(shares)), 1)
    before = np.arange(rank - 1)
    variances = np.maximum(1 - np.cumsum(shares[: rank - 1]), 1e-9) / (p - before - 1)
    edges = (1 + np.sqrt((p - before) / (n - 1 - before))) ** 2
    return leading_above(shares[: rank - 1], 1.2 * variances * edges)
