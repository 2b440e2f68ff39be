"""Regularised iterative PCA (Josse and Husson): gaps that the filled table's own fit would fill."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from eigenlens.errors import ConvergenceError
from eigenlens.stats.missing import expectations

_TOL = 1e-8  # the last move of a filled cell, in its column's deviations


def impute(
    X: np.ndarray,
    k: int,
    *,
    center: bool = True,
    scale: bool | str = True,
    weights: np.ndarray | None = None,
) -> tuple[np.ndarray, float]:
    """X (n, p) with its gaps filled, and the noise as a share of the standardised total variance.

    This is the fixed point of standardising, fitting k components, and refilling the gaps from
    them, each shrunk by 1 - noise/λ. k is held below the rank, or nothing would be left to call
    noise. An empty row gets the means.
    """
    gaps = np.isnan(X)
    w = np.where(gaps.all(axis=1), 0.0, 1.0 if weights is None else weights / weights.max())
    w /= w.sum()
    table, origins, units = _normalised(X, gaps, w, center)
    filled = np.where(gaps, origins, X)
    # Largest unit first: the order in which an eigensolver best keeps the small ones' digits.
    varying = np.argsort(-units, kind="stable")[: np.count_nonzero(units)]
    k = min(k, len(varying) - 1, int(np.count_nonzero(w)) - center - 1)
    if k < 0:
        return filled, 0.0

    power = {True: 0.0, "pareto": 0.5, False: 1.0}[scale]
    table, gaps, units = table.take(varying, axis=1), gaps.take(varying, axis=1), units[varying]
    refill = _Refill(table, gaps, w, units / units[0], power, k, center)
    values = _settle(refill)
    filled[refill.cells // len(varying), varying[refill.columns]] += values * units[refill.columns]
    return filled, float(refill.noise / refill.eigenvalues.sum())


@dataclass
class _Refill:
    """One round, from the values in the gaps to new ones. It keeps the spectrum that it found.

    `table` (n, p) is in `units`, and a standardised column has its deviation to the `power`.
    """

    table: np.ndarray
    gaps: np.ndarray
    w: np.ndarray
    units: np.ndarray
    power: float
    k: int
    center: bool

    def __post_init__(self) -> None:
        self.cells = np.flatnonzero(self.gaps)
        self.columns = self.cells % self.table.shape[1]
        self.scratch = np.empty_like(self.table)

    def __call__(self, values: np.ndarray, solve: bool = False) -> np.ndarray:
        """Fit, then refill by one projection, or `solve` for where repeated projections end."""
        self.table.ravel()[self.cells] = values
        means = self.center * (self.w @ self.table)
        factors, axes = self._fit(means)
        kept = self.eigenvalues[: self.k]
        if solve:
            known = (self.table - means) * factors * ~self.gaps
            fitted = expectations(known, self.gaps, axes, kept, self.noise) / factors
        else:
            weights = axes * factors[:, None] * (1 - self.noise / kept)
            scores = self.table @ weights - means @ weights
            fitted = np.matmul(scores, axes.T / factors, out=self.scratch)
        return fitted.take(self.cells) + means[self.columns]

    def _fit(self, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The factors (p,) that standardise the centred table, and then its axes (p, k).

        The noise is min(np/min(p, df) · Σ(λ after k)/((df - k)(p - k)), the next λ).
        """
        table, w, k = self.table, self.w, self.k
        n, p = np.count_nonzero(w), table.shape[1]
        if len(table) < p:
            z = np.subtract(table, means, out=self.scratch)
            z *= np.sqrt(w)[:, None]
            factors = self._factors(np.einsum("ij,ij->j", z, z))
            z *= factors
            self.eigenvalues, vectors = _largest_first(z @ z.T, k)
            axes = np.linalg.qr(z.T @ vectors).Q
        else:
            # The table is centred on its present cells, so the rest of its means costs no digits.
            z = table if w.min() == w.max() else table * np.sqrt(w / w.max())[:, None]
            covariance = w.max() * (z.T @ z) - np.outer(means, means)
            factors = self._factors(covariance.diagonal())
            self.eigenvalues, axes = _largest_first(covariance * np.outer(factors, factors), k)
        df = n - self.center
        tail = self.eigenvalues[k:].sum() / ((df - k) * (p - k))
        self.noise = min(n * p / min(p, df) * tail, self.eigenvalues[k])
        return factors, axes

    def _factors(self, variances: np.ndarray) -> np.ndarray:
        return (self.units * np.sqrt(variances)) ** self.power / np.sqrt(variances)


def _settle(refill: _Refill) -> np.ndarray:
    """The values that `refill` leaves in place.

    Plain rounds are cheap, but may move a row by only noise/λ₁ of its way, as where one variable
    is nearly a whole component. Solving goes all the way, but may not settle if k is too large.
    """
    near, converged = _fixed_point(refill, np.zeros(len(refill.cells)), cycles=20)
    if converged and refill.noise > 1e-3 * refill.eigenvalues[0]:
        return near
    for solve, cycles in [(True, 50), (False, 3000)]:
        values, converged = _fixed_point(partial(refill, solve=solve), near, cycles)
        if converged:
            return values
    raise ConvergenceError(
        f"Imputing the gaps did not converge: the values present do not determine {refill.k} "
        "components. Keep fewer components, or use pairwise correlations."
    )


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
    deviations[deviations <= 2 * np.finfo(float).eps * np.abs(means)] = 0
    table /= np.where(deviations > 0, deviations, 1)
    return table, means * peaks, deviations * peaks


def _largest_first(products: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """All eigenvalues, kept positive, and the first k eigenvectors."""
    eigenvalues, vectors = np.linalg.eigh(products)
    return np.maximum(eigenvalues[::-1], np.finfo(float).tiny), vectors[:, ::-1][:, :k].copy()


def _fixed_point(
    step: Callable[[np.ndarray], np.ndarray], x: np.ndarray, cycles: int
) -> tuple[np.ndarray, bool]:
    """Iterate `step` with Varadhan and Roland's squared extrapolation; say if it converged.

    It only lengthens the plain iteration's path, so it does not stray to fixed points that repel.
    """
    longest = 4.0
    for _ in range(cycles):
        once = step(x)
        move = once - x
        if np.abs(move).max(initial=0) <= _TOL:
            return once, True
        turn = step(once) - once - move
        distance, bend = np.linalg.norm(move), np.linalg.norm(turn)
        if distance < longest * bend:
            stride = max(1.0, float(distance / bend))
        else:
            stride, longest = longest, min(4 * longest, 1e6)
        x = step(x + 2 * stride * move + stride**2 * turn)
    return x, False
