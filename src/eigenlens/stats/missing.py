"""Tables with gaps: repairing a pairwise matrix, and filling rows from a model."""

from collections.abc import Iterator

import numpy as np

from eigenlens.linalg.moments import is_above

_BATCH_CELLS = 2**17


def repair(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """A valid covariance matrix with the same diagonal, and the worst eigenvalue that was removed.

    Negative eigenvalues of the correlations are set to zero. A matrix that has none beyond
    rounding is returned as it is, with 0.0.
    """
    if is_above(matrix, -1e-12 * matrix.diagonal()):  # the usual case, and cheap to see
        return matrix, 0.0
    deviations = np.sqrt(matrix.diagonal())
    units = np.where(deviations > 0, deviations, 1)
    correlation = matrix / units / units[:, None]
    lowest, highest = np.linalg.eigvalsh(correlation)[[0, -1]]
    if lowest >= -1e-12 * highest:
        return matrix, 0.0
    eigenvalues, axes = np.linalg.eigh(correlation)
    factor = axes * np.sqrt(np.maximum(eigenvalues, 0))
    factor *= (deviations / np.where(deviations > 0, np.linalg.norm(factor, axis=1), 1))[:, None]
    repaired = factor @ factor.T
    np.fill_diagonal(repaired, matrix.diagonal())
    return repaired, float(lowest)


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
    for rows in _batches((counts > 0) & ~few, k * p):
        scores[rows] = _solve(_seen_products(shrunk, ~gaps[rows]) + np.diag(shares), scores[rows])
    expected = scores @ shrunk

    if few.any():
        # The precision is formed as a square: I - V(1 - shares)V' would cancel where one
        # variable is nearly a whole component.
        pull = axes * (1 - np.sqrt(shares))
        root = np.eye(p) - pull @ axes.T
        precision = root - root @ pull @ axes.T
        for count in np.unique(counts[few]).tolist():
            for rows in _batches(counts == count, max(count**2, p)):
                at = np.flatnonzero(gaps[rows]).reshape(-1, count)
                columns = at % p
                systems = precision.take(p * columns[:, :, None] + columns[:, None, :])
                pulls = (known[rows] @ precision.T).take(at)
                expected[rows[:, None], columns] = _solve(systems, -pulls)
    return expected


def _seen_products(vectors: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Inner products (m, k, k) of k vectors, over the cells that each row of `seen` marks."""
    k, p = vectors.shape
    if k < len(seen):  # the rows share the products of pairs; take the smaller intermediate
        return (seen @ (vectors[:, None] * vectors).reshape(-1, p).T).reshape(-1, k, k)
    return (seen[:, None] * vectors) @ vectors.T


def _batches(chosen: np.ndarray, cells: int) -> Iterator[np.ndarray]:
    """The chosen rows' numbers, in batches that stay in cache at so many cells a row."""
    rows, size = np.flatnonzero(chosen), max(1, _BATCH_CELLS // cells)
    return (rows[start : start + size] for start in range(0, len(rows), size))


def _solve(systems: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """Solve positive definite systems, raising their diagonals so that rounding leaves them so."""
    np.einsum("mii->mi", systems)[:] *= 1 + 8 * np.finfo(float).eps
    return np.linalg.solve(systems, sides[:, :, None])[:, :, 0]
