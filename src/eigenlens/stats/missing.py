"""Tables with gaps: repairing a pairwise matrix, and filling rows from a model."""

from typing import NamedTuple

import numpy as np

from eigenlens.linalg.moments import is_above, ratio
from eigenlens.linalg.tridiagonal import by_reduction
from eigenlens.stats.batched import batches, solve_each

_ROUNDING = 1e-12  # of a correlation matrix's eigenvalues, relative to the largest
_TOLERATED_OVERFIT = 1.03
_MOST_SHARED_CELLS = 2**22


class LowRank(NamedTuple):
    """A covariance with `eigenvalues` along `axes` (p, k), and `noise` in every other direction."""

    axes: np.ndarray
    eigenvalues: np.ndarray
    noise: float

    def plus(self, ridge: float) -> "LowRank":
        return LowRank(self.axes, self.eigenvalues + ridge, self.noise + ridge)


def is_valid(matrix: np.ndarray) -> bool:
    """Whether a covariance matrix is positive semidefinite, but for rounding."""
    units = ratio(1.0, np.sqrt(matrix.diagonal()))
    largest = np.max(np.abs(matrix) @ units * units)  # a bound on its correlations' eigenvalues
    return is_above(matrix, -_ROUNDING * largest * matrix.diagonal())


def repair(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """A valid covariance matrix with the same diagonal, and the worst eigenvalue that was removed.

    Negative eigenvalues of the correlations are set to zero. A matrix that has none beyond
    rounding is returned as it is, with 0.0.
    """
    if is_valid(matrix):
        return matrix, 0.0
    deviations = np.sqrt(matrix.diagonal())
    units = np.where(deviations > 0, deviations, 1)
    repaired = matrix / units / units[:, None]
    negated, axes = by_reduction(-repaired, lambda values: int(np.sum(values > 0)) or 1)
    negative = -negated[: axes.shape[1]].clip(0)
    excess = axes * np.sqrt(-negative)
    repaired += excess @ excess.T
    factors = ratio(deviations, np.sqrt(repaired.diagonal()))
    repaired *= np.outer(factors, factors)
    np.fill_diagonal(repaired, matrix.diagonal())
    return repaired, float(negative.min(initial=0))


def fill(z: np.ndarray, axes: np.ndarray, eigenvalues: np.ndarray, noise: float) -> np.ndarray:
    """Standardised rows z (m, p) with each gap at its expectation, given the rest of its row.

    The model has variances λ (k,) along the axes V (p, k) and `noise` in every other direction,
    so the gaps solve z_gap = [V diag(1 - noise/λ) V'z]_gap. An empty row stays NaN.
    """
    gaps = np.isnan(z)
    expected = expectations(np.where(gaps, 0, z), gaps, axes, eigenvalues, noise)
    expected[gaps.all(axis=1)] = np.nan
    return np.where(gaps, expected, z)


def expectations(
    known: np.ndarray, gaps: np.ndarray, axes: np.ndarray, eigenvalues: np.ndarray, noise: float
) -> np.ndarray:
    """An array that holds the expectations at the gaps, from rows that hold zero there.

    A row needs one linear system: in its k scores or in its gaps, whichever is cheaper.
    """
    axes, eigenvalues = axes[:, eigenvalues > 0], eigenvalues[eigenvalues > 0]
    p, k = axes.shape
    if k == 0:
        return np.zeros(known.shape)
    # With no other direction the noise has no effect. Elsewhere a trace of it settles the rows
    # whose cells are too few to fix their scores.
    noise = eigenvalues.min() if k == p else max(noise, 1e-9 * eigenvalues.min())
    shares = np.clip(noise / eigenvalues, 1e-30, 1)
    counts = gaps.sum(axis=1)
    few = (counts > 0) & (counts < k) & (p <= k * min(k, 16))

    shrunk = np.ascontiguousarray((axes * np.sqrt(1 - shares)).T)
    scores = known @ shrunk.T
    for rows in batches(np.flatnonzero((counts > 0) & ~few), max(k * k, p // 8)):
        systems = _seen_products(shrunk, ~gaps[rows]) + np.diag(shares)[:, :, None]
        scores[rows] = solve_each(systems, scores[rows].T[:, None].copy())[:, 0].T
    expected = scores @ shrunk

    if few.any():
        # The precision is formed as a square: I - V(1 - shares)V' would cancel where one
        # variable is nearly a whole component.
        pull = axes * (1 - np.sqrt(shares))
        root = np.eye(p) - pull @ axes.T
        precision = root - root @ pull @ axes.T
        for count in np.unique(counts[few]).tolist():
            for rows in batches(np.flatnonzero(counts == count), max(count**2, p)):
                at = np.flatnonzero(gaps[rows]).reshape(-1, count).T.copy()
                columns = at % p
                systems = precision.take(p * columns[:, None] + columns)
                pulls = (known[rows] @ precision.T).take(at)
                expected[rows, columns] = solve_each(systems, -pulls[:, None])[:, 0]
    return expected


def _seen_products(vectors: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Inner products (k, k, m) of k vectors, over the cells that each row of `seen` marks."""
    k, p = vectors.shape
    if k < len(seen) and k * k * p <= _MOST_SHARED_CELLS:  # the rows share the products of pairs
        return ((vectors[:, None] * vectors).reshape(-1, p) @ seen.T).reshape(k, k, -1)
    return np.stack([(vectors * row) @ vectors.T for row in seen], axis=2)


def ridge_against_overfitting(model: LowRank, variances: np.ndarray, n: float) -> float:
    """What to add to the variance in every direction, so that `fill` does well on unseen cells.

    Filling a cell is a regression on the rest of its row. With many components for n rows it
    overfits, and with few it trusts variables that they hardly explain. Generalised
    cross-validation tells the error of each ridge from the model alone: with P the model's
    precision and C the matrix fitted, variable j's residuals have the variance (PCP)_jj / P_jj².
    A large ridge gives the means. No ridge is added where it would gain next to nothing.
    """
    axes, eigenvalues, noise = model
    if not len(eigenvalues):
        return 0.0
    live = variances > 0
    squares, variances = axes[live] ** 2, variances[live]
    outside = np.maximum(1 - squares.sum(axis=1), 0)[:, None]
    unexplained = np.maximum(variances - squares @ eigenvalues, 0)[:, None]
    if len(eigenvalues) == len(variances):
        outside, unexplained = 0 * outside, 0 * unexplained
    ridges = np.geomspace(1e-4 * eigenvalues[-1], 1e3 * eigenvalues[0], 60)
    along = 1 / (eigenvalues[:, None] + ridges)
    precision = squares @ along + outside / (noise + ridges)
    residuals = squares @ (eigenvalues[:, None] * along**2) + unexplained / (noise + ridges) ** 2
    residuals /= precision**2
    # Each variable counts once in its own units, and once in those of the analysis.
    shares = (1 / variances + 1 / variances.mean()) @ residuals
    spare = 1 - (1 + eigenvalues @ along) / n
    errors = np.where(spare > 0, ratio(shares, spare**2), np.inf)
    if spare[0] > 0.5 and errors[0] <= _TOLERATED_OVERFIT * errors.min():
        return 0.0
    return float(ridges[errors <= 1.01 * errors.min()][-1])


def with_unequal_noise(
    model: LowRank, gains: np.ndarray, extra: np.ndarray
) -> tuple[LowRank, np.ndarray]:
    """The model of its variables times `gains` (p,), plus independent noise of variances `extra`.

    That is in new units (p,), in which the noise is 1 throughout, and they are returned too.
    """
    axes, eigenvalues, noise = model
    units = np.sqrt(gains**2 * noise + extra)
    units[units == 0] = 1
    loadings = axes * np.sqrt(np.maximum(eigenvalues - noise, 0)) * (gains / units)[:, None]
    axes, singular_values, _ = np.linalg.svd(loadings, full_matrices=False)
    return LowRank(axes, singular_values**2 + 1, 1.0), units


def centred(model: LowRank, squares: np.ndarray, means: np.ndarray) -> tuple[LowRank, np.ndarray]:
    """From a model of products about zero, whose diagonal is `squares`, one of the covariances.

    It holds what the scores explain of each variable about its mean. The variances come with it.
    """
    axes, eigenvalues, _ = model
    variances = squares - means**2
    variances[variances < _ROUNDING * squares] = 0
    mean_scores = means @ axes
    spreads, turn = np.linalg.eigh(np.diag(eigenvalues) - np.outer(mean_scores, mean_scores))
    real = spreads > _ROUNDING * eigenvalues[0]
    covariances = axes * eigenvalues - np.outer(means, mean_scores)
    loadings = covariances @ (turn[:, real] / np.sqrt(spreads[real]))
    # Errors in a pairwise matrix can credit the scores with more variance than a variable has.
    explained = np.vecdot(loadings, loadings)
    loadings *= np.sqrt(np.minimum(ratio(variances, explained), 1))[:, None]
    axes, singular_values, _ = np.linalg.svd(loadings, full_matrices=False)
    kept = singular_values**2 > _ROUNDING * variances.sum()
    axes, eigenvalues = axes[:, kept], singular_values[kept] ** 2
    others = np.count_nonzero(variances) - len(eigenvalues)
    noise = max(variances.sum() - eigenvalues.sum(), 0) / others if others > 0 else variances.sum()
    return LowRank(axes, eigenvalues, float(eigenvalues.min(initial=noise))), variances
