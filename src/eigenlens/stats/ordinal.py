"""The order of the values in a column: levels, ranks and Spearman's correlations."""

from collections.abc import Iterator

import numpy as np

from eigenlens.data.threads import in_order

_BATCH_CELLS = 2**16


def ranks(X: np.ndarray) -> np.ndarray:
    """Ranks from 1 within each column of X (n, p). Ties share their mean, and NaN stays NaN.

    This is `scipy.stats.rankdata`, which takes five times as long and would be most of a fit.
    """
    ranked = np.empty(X.shape, order="F")
    for column, (codes, counts) in zip(ranked.T, levels(X), strict=True):
        column[:] = np.r_[np.nan, np.cumsum(counts) - (counts - 1) / 2][codes]
    return ranked


def spearman(X: np.ndarray) -> np.ndarray:
    """Correlations (p, p) of ranks, taken afresh within the rows that each pair shares.

    A constant column gets zeros, as does a pair in whose shared rows one is constant. A pair of
    varying columns that shares no row gets NaN.
    """
    n = len(X)
    gappy = np.isnan(X).any(axis=0)
    centred = ranks(X)
    centred -= (n + 1) / 2
    products = centred.T @ centred
    matrix = _cosine(products, np.outer(products.diagonal(), products.diagonal()))
    varying = products.diagonal() > 0
    if gappy.any():
        codes = np.array([codes for codes, _ in levels(X)])
        varying = codes.max(axis=1) > 1
        matrix[gappy] = matrix[:, gappy] = 0
        wanted = (gappy | gappy[:, None]) & varying & varying[:, None]
        for i, j in pairs(wanted, n):
            shared = (codes[i] > 0) & (codes[j] > 0)
            a, b = _centred_ranks(codes[i] * shared), _centred_ranks(codes[j] * shared)
            rho = _cosine(np.vecdot(a, b), np.vecdot(a, a) * np.vecdot(b, b))
            matrix[i, j] = matrix[j, i] = np.where(shared.any(axis=1), rho, np.nan)
    np.fill_diagonal(matrix, varying)
    return matrix


def levels(X: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each column, the level of each cell (from 1 up, 0 for a gap) and each level's count."""
    return in_order(_column_levels, X.T) if len(X) > _BATCH_CELLS else map(_column_levels, X.T)


def _column_levels(strided: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    column = np.ascontiguousarray(strided)
    low, high = float(np.fmin.reduce(column)), float(np.fmax.reduce(column))
    if not high - low > 4 * np.finfo(float).eps * abs(high):  # constant but for rounding
        present = ~np.isnan(column)
        return present.astype(np.intp), np.array([present.sum()])
    if high - low <= len(column) and not (np.floor(column) < column).any():
        # Whole numbers close together are counted, which is quicker than sorting them.
        slots = np.fmax(column - low + 1, 0).astype(np.intp)
        counts = np.bincount(slots)[1:]
        return np.r_[0, np.cumsum(counts > 0)][slots], counts[counts > 0]
    rows = np.flatnonzero(~np.isnan(column))  # NaN would turn off the vectorised sort
    rows = rows[column[rows].argsort()]
    ordered = column[rows]
    fresh = np.r_[True, ordered[1:] > ordered[:-1]]
    codes = np.zeros(len(column), dtype=np.intp)
    codes[rows] = np.cumsum(fresh)
    return codes, np.diff(np.flatnonzero(fresh), append=len(rows))


def pairs(wanted: np.ndarray, cells: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The wanted pairs i < j, in batches that stay in cache at so many cells a pair."""
    i, j = np.nonzero(np.triu(wanted, 1))
    size = max(1, _BATCH_CELLS // cells)
    for start in range(0, len(i), size):
        yield i[start : start + size], j[start : start + size]


def _cosine(products: np.ndarray, squares: np.ndarray) -> np.ndarray:
    return np.clip(products / np.sqrt(np.where(squares > 0, squares, 1)), -1, 1)


def _centred_ranks(codes: np.ndarray) -> np.ndarray:
    """Twice the ranks less their mean, within each row of level codes. Gaps get zero."""
    width = int(codes.max()) + 1
    slots = codes + width * np.arange(len(codes))[:, None]
    counts = np.bincount(slots.ravel(), minlength=width * len(codes)).reshape(-1, width)
    counts[:, 0] = 0
    through = np.cumsum(counts, axis=1)
    centred = (2 * through - counts - through[:, -1:]).astype(float)
    centred[:, 0] = 0
    return centred.take(slots)
