"""The rows that a robust fit keeps.

As in ROBPCA, the search starts from the three quarters of the rows that are least outlying in any
of many directions. Rows then join or leave by their T2 and Q against the fit of the others.
"""

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import chdtr, chdtri, ndtr, ndtri, stdtr, stdtrit

from eigenlens.errors import InputError
from eigenlens.stats.limits import left_out

FEWEST_ROWS = 8
SEARCH_ROWS = 2000
DIRECTIONS = 250
STEPS = 12
BLOCK_CELLS = 2**17


class Robust(NamedTuple):
    """Which rows to fit, and the factor that gives their covariance back its trimmed tails."""

    keep: np.ndarray
    consistency: float


def regular_rows(
    X: np.ndarray, k: int | None, *, scale: bool | Literal["pareto"] = True, seed: int = 0
) -> Robust:
    """The rows of X (n, p) that follow the k-component model of the majority."""
    n, p = X.shape
    if n < FEWEST_ROWS:
        raise InputError(
            f"The table has {n} rows, and a robust fit needs at least {FEWEST_ROWS}. "
            "Give it more rows, or fit without robust."
        )
    rng = np.random.default_rng(seed)
    searched = _sample(X, max(SEARCH_ROWS, 4 * (k or 0)), rng)
    centre, unit = _location_and_unit(X[searched], scale)
    Z = (X[searched] - centre) / unit
    m = len(Z)
    h = m - m // 4
    ranks = [min(k, h - 3)] if k else [min(10, h // 4, p), *([p] if h >= 2 * p else [])]
    keep = np.zeros(m, bool)
    keep[np.argsort(_outlyingness(Z, h, rng), kind="stable")[:h]] = True
    trimmed = np.zeros(2 * len(ranks))
    for _ in range(STEPS):
        fit = _Fit(Z[keep], ranks)
        d = fit.distances(Z)
        d[keep] = fit.left_out
        location, spread = _normal(d[keep], trimmed)
        tails = stdtr(keep.sum() - 1, (location - d) / spread)
        trimmed = _false_discovery(tails)
        before, keep = keep, (tails >= trimmed).all(axis=1)
        if (keep == before).all():
            break
    trimmed = _excess(tails)
    cutoffs = location - spread * stdtrit(before.sum() - 1, trimmed)
    step = max(BLOCK_CELLS // p, 64)
    keep = np.concatenate(
        [(fit.distances((X[i : i + step] - centre) / unit) <= cutoffs).all(axis=1) for i in range(0, n, step)]
    )
    keep[searched] = (d <= cutoffs).all(axis=1)
    r, a = fit.ranks[-1], trimmed[-2]
    return Robust(keep, float((1 - a) / chdtr(r + 2, chdtri(r, a))))


def _normal(d, trimmed):
    c = -ndtri(np.maximum(trimmed, 1e-12))
    mills = np.exp(-c * c / 2) / np.sqrt(2 * np.pi) / ndtr(c)
    spread = np.maximum(d.std(axis=0, ddof=1) / np.sqrt(1 - c * mills - mills**2), 1e-300)
    return d.mean(axis=0) + mills * spread, spread * np.sqrt(1 + 1 / len(d))


def _false_discovery(tails):
    m = len(tails)
    bounds = np.minimum(0.1 * np.arange(1, m + 1) / m, 0.025)[:, None]
    return np.where(np.sort(tails, axis=0) < bounds, bounds, bounds[0]).max(axis=0)


def _excess(tails):
    m = len(tails)
    levels = np.geomspace(0.05 / m, 0.025, 30)
    counts = (tails[:, :, None] < levels).sum(axis=0)
    return levels[np.argmax(counts - 4 * m * levels - 2 * np.sqrt(m * levels), axis=1)]


class _Fit:
    def __init__(self, Z, ranks):
        n, p = Z.shape
        self.mean = Z.mean(axis=0)
        Z = Z - self.mean
        values, vectors = np.linalg.eigh(Z.T @ Z if n > p else Z @ Z.T)
        self.floor = max(values[-1] * 1e-13, 1e-200)
        values, vectors = values[values > self.floor][::-1], vectors[:, values > self.floor][:, ::-1]
        self.ranks = [min(k, len(values)) for k in ranks]
        top = max(self.ranks)
        U = Z @ vectors / np.sqrt(values) if n > p else vectors
        self.axes = vectors[:, :top] if n > p else Z.T @ U[:, :top] / np.sqrt(values[:top])
        self.variances = values[:top] / (n - 1)
        shares = U**2 * n / (n - 1)
        columns = []
        for k in self.ranks:
            if k < len(values):
                columns += left_out(shares, values, k, n)[:2]
            else:
                leverage = shares.sum(axis=1)
                columns += [n * (n - 2) / (n - 1) * leverage / np.maximum(1 - leverage, 1e-9), np.zeros(n)]
        self.left_out = self._roots(columns)

    def distances(self, Z):
        Z = Z - self.mean
        scores = Z @ self.axes
        columns = []
        for k in self.ranks:
            residuals = Z - scores[:, :k] @ self.axes[:, :k].T
            columns += [scores[:, :k] ** 2 @ (1 / self.variances[:k]), np.vecdot(residuals, residuals)]
        return self._roots(columns)

    def _roots(self, columns):
        d = np.column_stack(columns)
        d[:, 1::2] *= d[:, 1::2] > self.floor
        return np.cbrt(d)


def _sample(X, size, rng):
    order = np.argsort(np.einsum("ij,j->i", X, rng.standard_normal(X.shape[1])))
    return order[np.sort(rng.choice(len(X), min(size, len(X)), replace=False))]


def _location_and_unit(X, scale):
    centre = np.median(X, axis=0)
    mad = np.median(np.abs(X - centre), axis=0)
    mad[mad == 0] = 1
    return centre, mad ** {True: 1, False: 0, "pareto": 0.5}[scale]


def _outlyingness(Z, h, rng):
    m = len(Z)
    a = rng.integers(m, size=DIRECTIONS)
    b = (a + rng.integers(1, m, size=DIRECTIONS)) % m
    P = (Z[a] - Z[b]) @ Z.T
    P = np.abs(P - np.median(P, axis=1, keepdims=True))
    s = np.partition(P, h - 1, axis=1)[:, h - 1 : h]
    return (P / np.where(s > 0, s, np.inf)).max(axis=0)
