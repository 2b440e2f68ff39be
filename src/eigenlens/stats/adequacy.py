"""Whether a correlation matrix is worth reducing, and whether k components are enough.

All but `is_singular` need a matrix that is not singular.
"""

import math

import numpy as np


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
    return chi2, df, _chi2_tail(chi2, df) if df > 0 else math.nan


def _chi2_tail(chi2: float, df: int) -> float:
    """P(χ² > chi2), which for whole df is a finite sum: that spares a summary SciPy's import."""
    if chi2 == 0:
        return 1.0
    x, first = chi2 / 2, df % 2 / 2
    # The terms are exp(-x) x^j / j! for j = first, first + 1, ... below df/2.
    ratios = np.log(x / np.arange(first + 1, df / 2))
    logs = np.cumsum(np.r_[first * math.log(x) - math.lgamma(first + 1), ratios])[: df // 2] - x
    return min(1.0, float(np.exp(logs).sum()) + (math.erfc(math.sqrt(x)) if first else 0))
