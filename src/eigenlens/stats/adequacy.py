"""Whether a correlation matrix is worth reducing, and whether k components are enough.

`kmo`, `bartlett` and `sufficiency` need a matrix that is not singular.
"""

import math

import numpy as np
import scipy


def is_singular(correlation: np.ndarray) -> bool:
    """Whether the smallest eigenvalue is too near zero for an inverse or determinant to hold."""
    eigenvalues = np.linalg.eigvalsh(correlation)
    return bool(eigenvalues[0] <= 1e-12 * eigenvalues[-1])


def kmo(correlation: np.ndarray) -> tuple[float, np.ndarray]:
    """Kaiser, Meyer and Olkin's r / (r + q), overall and for each variable.

    r and q are the sums of squared correlations and of squared partial correlations. A variable
    that correlates with nothing gets NaN.
    """
    precision = np.linalg.inv(correlation)
    partial = precision / np.sqrt(np.outer(precision.diagonal(), precision.diagonal()))
    off_diagonal = ~np.eye(len(correlation), dtype=bool)
    r, q = (np.sum(each**2, axis=0, where=off_diagonal) for each in (correlation, partial))
    with np.errstate(invalid="ignore"):
        return float(r.sum() / (r + q).sum()), r / (r + q)


def bartlett(correlation: np.ndarray, n: float) -> tuple[float, int, float]:
    """χ², df and p of the test that nothing correlates: -(n - 1 - (2p + 5)/6) ln det R."""
    return sufficiency(correlation, np.zeros_like(correlation), 0, n)


def sufficiency(
    correlation: np.ndarray, reproduced: np.ndarray, k: int, n: float
) -> tuple[float, int, float]:
    """χ², df and p of the test that k components suffice. p is NaN unless df is positive.

    χ² = (n - 1 - (2p + 5)/6 - 2k/3)(tr M⁻¹R - ln det M⁻¹R - p), where M is `reproduced` with
    a unit diagonal.
    """
    p = len(correlation)
    ratio = np.linalg.solve(np.where(np.eye(p, dtype=bool), 1, reproduced), correlation)
    discrepancy = float(np.trace(ratio) - p - np.linalg.slogdet(ratio).logabsdet)
    chi2 = max(0.0, n - 1 - (2 * p + 5) / 6 - 2 * k / 3) * max(0.0, discrepancy)
    df = ((p - k) ** 2 - p - k) // 2
    return chi2, df, float(scipy.special.chdtrc(df, chi2)) if df > 0 else math.nan


def bartlett_bias(n: float, p: int) -> float:
    """By how many standard deviations Bartlett's χ² of complete noise exceeds its df, on average.

    His factor corrects the mean to first order in p/n, which is too little as p nears n.
    """
    if n <= p:
        return math.inf
    minus_log_det = -np.sum(
        scipy.special.digamma((n - 1 - np.arange(p)) / 2) - scipy.special.digamma((n - 1) / 2)
    )
    df = p * (p - 1) / 2
    return float((n - 1 - (2 * p + 5) / 6) * minus_log_det - df) / math.sqrt(2 * df)


def squared_correlations(
    correlation: np.ndarray, rows: np.ndarray | float, kurtosis: np.ndarray | None = None
) -> float:
    """Σ (n - 1) r² over the pairs, where each pair may have its own number of rows.

    Under noise each term has the mean 1, and the variance 2 + κκ'/n for variables whose excess
    `kurtosis` is κ and κ'. If those are given, the terms are drawn toward 1 to a variance of 2.
    """
    terms = (rows - 1) * correlation**2
    if kurtosis is not None:
        terms = 1 + (terms - 1) / np.sqrt(
            1 + np.maximum(np.outer(kurtosis, kurtosis), 0) / rows / 2
        )
    return float(terms.sum() - terms.trace()) / 2


def sum_of_squares_test(
    total: float, p: int, mean: float, variance: float
) -> tuple[float, int, float]:
    """χ², df and p of the test that nothing correlates, from `squared_correlations`.

    That sum is scaled and shifted from its own mean and variance under noise to those of χ².
    """
    df = p * (p - 1) // 2
    chi2 = max(df + (total - mean) * math.sqrt(2 * df / variance), 0.0)
    return chi2, df, float(scipy.special.chdtrc(df, chi2))
