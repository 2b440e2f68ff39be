"""The maximum-likelihood means and covariances of normal rows with gaps, by the EM algorithm.

Rows are summed with a leading 1, so that one (p + 1, p + 1) matrix of products holds their
weight, their sums and their cross-products.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from eigenlens.stats.batched import batches, solve_each

TOLERANCE = 1e-6  # the last round's change, in standard deviations and correlations
MOST_ROUNDS = 500
_MEMORY = 12  # rounds that the acceleration looks back on


class Normal(NamedTuple):
    """A normal distribution, in the form that conditioning on some variables needs."""

    means: np.ndarray  # (p,)
    precision: np.ndarray  # (p, p), the inverse of the covariance


class Maximum(NamedTuple):
    means: np.ndarray
    covariance: np.ndarray  # divided by the rows' weight, not by one less
    rounds: int
    converged: bool


def products_of(rows: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The products (p + 1, p + 1) of complete rows (m, p)."""
    return _products(np.column_stack([np.ones(len(rows)), rows]), weights)


def _products(rows: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    weighted = rows if weights is None else rows * np.sqrt(weights)[:, None]
    return np.asarray(weighted.T @ weighted)


class _Batch(NamedTuple):
    """m rows with g gaps each, which fall in u different patterns."""

    cells: slice  # of all the gaps, which for these rows are in the order (g, m)
    columns: np.ndarray  # (g, u)
    pattern: np.ndarray  # (m,), of each row
    weights: np.ndarray  # (u,), of each pattern's rows together


class IncompleteRows:
    """Rows (m, p) with gaps, sorted once so that each round solves them in batches."""

    def __init__(self, rows: np.ndarray, weights: np.ndarray | None) -> None:
        p = rows.shape[1]
        gaps = np.isnan(rows)
        counts = np.count_nonzero(gaps, axis=1)
        patterns = np.packbits(gaps, axis=1)
        order = np.lexsort([*patterns.T, counts.astype(np.uint16)])
        patterns, counts = patterns[order], counts[order]
        self.rows = np.column_stack([np.ones(len(rows)), rows[order]])
        self.weights = None if weights is None else weights[order]
        starts_pattern = np.r_[True, (patterns[1:] != patterns[:-1]).any(axis=1)]
        by_row = np.flatnonzero(np.isnan(self.rows))

        self.cells = np.empty_like(by_row)
        self.batches: list[_Batch] = []
        done = 0
        for start, stop in pairwise([*np.flatnonzero(np.diff(counts, prepend=0)), len(rows)]):
            count = int(counts[start])
            for chosen in batches(np.arange(start, stop), count**2):
                span = slice(done, done + count * len(chosen))
                cells = by_row[span].reshape(-1, count).T
                self.cells[span], done = cells.ravel(), span.stop
                first = starts_pattern[chosen]
                first[0] = True
                pattern = np.cumsum(first) - 1
                shared = np.bincount(pattern, None if weights is None else weights[order[chosen]])
                self.batches.append(_Batch(span, cells[:, first] % (p + 1), pattern, shared))
        self.columns = self.cells % (p + 1)

    def expected_products(self, normal: Normal) -> np.ndarray:
        """The E step: the products that these rows would have if complete, given what they hold.

        With P the precision, a row's gaps g have the covariance inv(P_gg), and they lie
        -inv(P_gg) P_go (x_o - μ_o) from their means.
        """
        width = self.rows.shape[1]
        precision = np.zeros((width, width))
        precision[1:, 1:] = normal.precision
        precision[0, 1:] = -normal.means @ normal.precision  # the leading 1 takes off the means
        values = normal.means[self.columns - 1]
        self.rows.ravel()[self.cells] = values
        pulls = (self.rows @ precision).take(self.cells)

        uncertainty = np.zeros(width * width)
        for cells, columns, pattern, weights in self.batches:
            count = len(columns)
            entries = columns[:, None] * width + columns
            identity = np.eye(count)[:, :, None].repeat(len(weights), axis=2)
            covariances = solve_each(precision.take(entries), identity)
            np.add.at(uncertainty, entries.ravel(), (covariances * weights).ravel())
            own = covariances.take(pattern, axis=2)
            values[cells] -= np.einsum("ijm,jm->im", own, pulls[cells].reshape(count, -1)).ravel()
        self.rows.ravel()[self.cells] = values
        return _products(self.rows, self.weights) + uncertainty.reshape(width, width)


def maximise(
    expected_products: Callable[[Normal], np.ndarray], start: np.ndarray, ridge: float
) -> Maximum:
    """Iterate from zero means and the covariance `start`. Each round calls the E step once.

    The E step conditions on the covariance plus `ridge` on its diagonal. Without that, the
    likelihood has no maximum where variables are nearly collinear or complete rows are few.

    Anderson's acceleration takes each next point from the combination of the last rounds whose
    changes best cancel. Where that is no covariance matrix, a plain round is taken.
    """
    point = np.vstack([np.zeros(len(start)), start])  # the means, above the covariance
    normal = _normal(point, ridge)
    updates: list[np.ndarray] = []
    changes: list[np.ndarray] = []
    for rounds in range(1, MOST_ROUNDS + 1):
        products = expected_products(normal)
        products = products[:, 1:] / products[0, 0]
        means = products[0]
        update = np.vstack([means, products[1:] - np.outer(means, means)])
        if np.abs(update - point).max() <= TOLERANCE:
            return Maximum(means, update[1:], rounds, converged=True)
        updates = [*updates[-_MEMORY:], update.ravel()]
        changes = [*changes[-_MEMORY:], (update - point).ravel()]
        point = _extrapolated(np.array(updates), np.array(changes)).reshape(update.shape)
        try:
            normal = _normal(point, ridge)
        except np.linalg.LinAlgError:
            point, normal = update, _normal(update, ridge)
            updates, changes = updates[-1:], changes[-1:]
    return Maximum(means, update[1:], MOST_ROUNDS, converged=False)


def _extrapolated(updates: np.ndarray, changes: np.ndarray) -> np.ndarray:
    differences = np.diff(changes, axis=0)
    gram = differences @ differences.T
    gram += np.diag(1e-8 * gram.diagonal() + 1e-300)
    shares = np.linalg.solve(gram, differences @ changes[-1])
    return np.asarray(updates[-1] - shares @ np.diff(updates, axis=0))


def _normal(point: np.ndarray, ridge: float) -> Normal:
    """Raises LinAlgError unless the covariance with its ridge is positive definite."""
    means, covariance = point[0], point[1:]
    root = np.linalg.inv(np.linalg.cholesky(covariance + ridge * np.eye(len(means))))
    return Normal(means, root.T @ root)
