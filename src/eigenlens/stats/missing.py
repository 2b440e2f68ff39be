"""Tables with gaps: repairing a pairwise matrix, filling rows from a model, and imputing."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from eigenlens.errors import ConvergenceError

_EPS = float(np.finfo(float).eps)
_BATCH_CELLS = 2**17
_TOL = 1e-8  # of a filled cell, in its column's deviations
_MOST_ROUNDS = 2000
_MEMORY = 8


def repair(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """A valid covariance matrix with the same diagonal, and the worst eigenvalue that was removed.

    Negative eigenvalues of the correlations are set to zero. A matrix that has none beyond
    rounding is returned as it is, with 0.0.
    """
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
    expected = _expected(np.where(gaps, 0, z), gaps, axes, eigenvalues, noise)
    expected[gaps.all(axis=1)] = np.nan
    return np.where(gaps, expected, z)


def _expected(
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
    shares = np.minimum(noise / eigenvalues, 1)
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
        for count in np.flatnonzero(np.bincount(counts[few])):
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
    np.einsum("mii->mi", systems)[:] *= 1 + 8 * _EPS
    return np.linalg.solve(systems, sides[:, :, None])[:, :, 0]


def impute(
    X: np.ndarray,
    k: int,
    *,
    center: bool = True,
    scale: bool | str = True,
    weights: np.ndarray | None = None,
) -> tuple[np.ndarray, float]:
    """X (n, p) with its gaps filled by regularised iterative PCA, and the final noise.

    This is the fixed point of standardising, fitting k components, and `fill` (Josse and Husson's
    method). k is held below the rank, as nothing would be left to call noise. The noise is
    returned as a share of the standardised table's total variance. An empty row gets the means.
    """
    gaps = np.isnan(X)
    w = np.where(gaps.all(axis=1), 0.0, 1.0 if weights is None else weights / weights.max())
    w /= w.sum()
    table, origins, units = _normalised(X, gaps, w, center)
    varying = np.flatnonzero(units)
    filled = np.where(gaps, origins, X)
    k = min(k, len(varying) - 1, np.count_nonzero(w) - center - 1)
    if k < 0:
        return filled, 0.0

    # Largest unit first: the order in which an eigensolver best keeps the small ones' digits.
    varying = varying[np.argsort(-units[varying], kind="stable")]
    table, gaps, units = table.take(varying, axis=1), gaps.take(varying, axis=1), units[varying]
    cells, seen = np.flatnonzero(gaps), ~gaps
    rows, columns = np.divmod(cells, len(varying))
    power = {True: 0.0, "pareto": 0.5, False: 1.0}[scale]
    noise_share = 0.0

    def refill(values: np.ndarray) -> np.ndarray:
        nonlocal noise_share
        table.ravel()[cells] = values
        means = w @ table if center else np.zeros(len(varying))
        z = table - means
        deviations = np.sqrt(w @ z**2)
        factors = (deviations * units / units[0]) ** power / deviations
        z *= factors
        model = _model(z, w, k, center)
        noise_share = model.noise / model.total
        z *= seen
        expected = _expected(z, gaps, model.axes, model.eigenvalues, model.noise)
        return expected.take(cells) / factors[columns] + means[columns]

    values = _fixed_point(refill, np.zeros(len(cells)))
    filled[rows, varying[columns]] += values * units[columns]
    return filled, noise_share


def _normalised(
    X: np.ndarray, gaps: np.ndarray, w: np.ndarray, center: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(X - origins) / units with zero in the gaps; origins; units, which are 0 for a constant."""
    table, shares = np.where(gaps, 0, X), np.maximum(w @ ~gaps, np.finfo(float).tiny)
    peaks = np.ldexp(0.5, np.frexp(np.abs(table).max(axis=0))[1])  # keeps the squares in range
    table /= peaks
    means = np.zeros(X.shape[1])
    for _ in range(2 * center):  # the second pass removes the rounding of the first
        shift = w @ table / shares
        means += shift
        table -= shift
        table *= ~gaps
    deviations = np.sqrt(w @ table**2 / shares)
    deviations[deviations <= 2 * _EPS * np.abs(means)] = 0
    table /= np.where(deviations > 0, deviations, 1)
    return table, means * peaks, deviations * peaks


class _Model(NamedTuple):
    axes: np.ndarray
    eigenvalues: np.ndarray
    noise: float
    total: float


def _model(z: np.ndarray, w: np.ndarray, k: int, center: bool) -> _Model:
    """k components of z, and σ² = min(np/min(p, df) · Σ(λ after k)/((df - k)(p - k)), next λ)."""
    n, p = np.count_nonzero(w), z.shape[1]
    df, wide = n - center, len(z) < p
    z = z * np.sqrt(w)[:, None]
    eigenvalues, vectors = np.linalg.eigh(z @ z.T if wide else z.T @ z)
    eigenvalues, axes = np.maximum(eigenvalues[::-1], 0), vectors[:, ::-1][:, :k]
    if wide:
        axes = np.linalg.qr(z.T @ axes).Q
    noise = n * p / min(p, df) * eigenvalues[k:].sum() / ((df - k) * (p - k))
    return _Model(
        axes, eigenvalues[:k], float(min(noise, eigenvalues[k])), float(eigenvalues.sum())
    )


def _fixed_point(step: Callable[[np.ndarray], np.ndarray], x: np.ndarray) -> np.ndarray:
    """The x that `step` leaves in place, by Anderson's acceleration."""
    images, residuals = np.empty((2, _MEMORY, len(x)))
    held = 0
    for _ in range(_MOST_ROUNDS):
        image = step(x)
        residual = image - x
        if np.abs(residual).max(initial=0) <= _TOL:
            return image
        images[held % _MEMORY], residuals[held % _MEMORY] = image, residual
        held += 1
        # Mix the latest images in the proportions that leave the least residual.
        recent = residuals[:held]
        products = recent @ recent.T
        mix = _solve(products[None] * (1 + 1e-10 * np.eye(len(recent))), np.ones((1, len(recent))))[
            0
        ]
        mixed = mix / mix.sum() @ images[:held]
        # A move against the plain step heads for a fixed point that repels: start afresh.
        x, held = (mixed, held) if (mixed - x) @ residual > 0 else (image, 0)
    raise ConvergenceError(
        "Imputing the gaps did not converge: the values present say too little about so many "
        "components. Keep fewer components, or use pairwise correlations."
    )
