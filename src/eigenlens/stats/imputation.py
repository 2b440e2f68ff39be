"""Regularised iterative PCA (Josse and Husson): gaps that the filled table's own fit would fill."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from eigenlens.data.memory import MemorySource
from eigenlens.data.source import Block
from eigenlens.errors import ConvergenceError
from eigenlens.linalg.measure import moments_of
from eigenlens.linalg.moments import ratio
from eigenlens.linalg.scaling import scaled, standardise
from eigenlens.options import Options
from eigenlens.stats.missing import expectations

_TOL = 1e-8  # the last move of a filled cell, in its column's deviations


class Imputed(NamedTuple):
    values: np.ndarray  # (n, p), with the gaps filled
    noise: float  # of the model that filled them, as a share of the standardised total variance
    components: int
    spectrum: np.ndarray  # of the filled table, as shares


def impute(
    X: np.ndarray,
    k: int,
    *,
    center: bool = True,
    scale: bool | str = True,
    weights: np.ndarray | None = None,
    column_weights: np.ndarray | None = None,
) -> Imputed:
    """The fixed point of standardising X (n, p), fitting k components, and refilling its gaps
    from them, each shrunk by 1 - noise/λ. An empty row gets the means.

    k is held below the rank, or nothing would be left to call noise, and is halved if the values
    present do not determine so many components.
    """
    gaps = np.isnan(X)
    w = np.where(gaps.all(axis=1), 0.0, 1.0 if weights is None else weights / weights.max())
    w /= w.sum()
    filled = with_means(X, gaps, w)
    block = Block(filled, range(X.shape[1]), None if w.min() == w.max() else w)
    moments = moments_of(MemorySource(block), np.float64, cross=False)
    scaling = standardise(moments if center else moments.about_zero(), Options(ddof=0), np.float64)
    # Largest unit first: the order in which an eigensolver best keeps the small ones' digits.
    units = scaling.deviations
    varying = np.argsort(-units, kind="stable")[: np.count_nonzero(units)]
    k = min(k, len(varying) - 1, int(np.count_nonzero(w)) - center - 1)
    if k <= 0:
        return Imputed(filled, 0.0, 0, np.empty(0))

    table, units = filled.take(varying, axis=1), units[varying]
    table -= scaling.means[varying]
    table /= units
    table[w == 0] = np.clip(table[w == 0], -1e100, 1e100)  # a row of no weight may hold anything
    relative = np.maximum(units / units[0], 1e-300)
    gains = np.ones(len(varying)) if column_weights is None else np.sqrt(column_weights[varying])
    refill = _Refill(table, gaps.take(varying, axis=1), w, relative, gains, scale, k, center)
    start = table.take(refill.cells)
    while (values := _settle(refill, start)) is None:
        if k == 1:
            raise ConvergenceError(
                "imputation-unsettled",
                "Imputing the gaps did not converge, as the values present do not determine even "
                "one component. Exclude the emptiest columns.",
            )
        refill = replace(refill, k=(k := k // 2))
    rows, columns = refill.cells // len(varying), varying[refill.columns]
    filled[rows, columns] = values * units[refill.columns] + scaling.means[columns]
    total = refill.eigenvalues.sum()
    return Imputed(filled, float(refill.noise / total), k, refill.eigenvalues / total)


def with_means(X: np.ndarray, gaps: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """X with each gap at the weighted mean of its column. A constant column stays exactly so."""
    p = X.shape[1]
    rows, columns = np.divmod(cells := np.flatnonzero(gaps), p)
    # The sums are of differences from a value of the column's own, which are 0 for a constant.
    shift = np.nan_to_num(X[np.argmax(~gaps & (weights > 0)[:, None], axis=0), np.arange(p)])
    filled = np.subtract(X, shift, order="C")
    filled.ravel()[cells] = 0
    means = shift + ratio(weights @ filled, weights.sum() - np.bincount(columns, weights[rows], p))
    np.copyto(filled, X)
    filled.ravel()[cells] = means[columns]
    return filled


@dataclass
class _Refill:
    """One round, from the values in the gaps to new ones. It keeps the noise that it found.

    `table` (n, p) is in `units`, and its columns are multiplied by `gains` once they are scaled.
    """

    table: np.ndarray
    gaps: np.ndarray
    w: np.ndarray
    units: np.ndarray
    gains: np.ndarray
    scale: bool | str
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
            # The table is nearly centred, so taking off the rest of its means costs no digits.
            z = table if w.min() == w.max() else table * np.sqrt(w / w.max())[:, None]
            covariance = w.max() * (z.T @ z) - np.outer(means, means)
            factors = self._factors(covariance.diagonal())
            self.eigenvalues, axes = _largest_first(covariance * np.outer(factors, factors), k)
        df = n - self.center
        tail = self.eigenvalues[k:].sum() / ((df - k) * (p - k))
        self.noise = min(n * p / min(p, df) * tail, self.eigenvalues[k])
        return factors, axes

    def _factors(self, variances: np.ndarray) -> np.ndarray:
        deviations = self.units * np.sqrt(variances)
        return self.units * scaled(0 * deviations, deviations, self.scale).multipliers * self.gains


def _settle(refill: _Refill, start: np.ndarray) -> np.ndarray | None:
    """The values that `refill` leaves in place, or None if it finds none.

    Plain rounds are cheap, but may move a row by only noise/λ₁ of its way, as where one variable
    is nearly a whole component. Solving goes all the way, but may not settle if k is too large.
    """
    near, converged = _fixed_point(refill, start, cycles=20)
    if converged and refill.noise > 1e-3 * refill.eigenvalues[0]:
        return near
    for solve, cycles in [(True, 50), (False, 3000 if refill.k == 1 else 500)]:
        with suppress(np.linalg.LinAlgError):  # a row's cells are too few to fix its scores
            values, converged = _fixed_point(partial(refill, solve=solve), near, cycles)
            if converged:
                return values
    return None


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
