"""Regularised iterative PCA (Josse and Husson): gaps that the filled table's own fit would fill."""

from collections.abc import Callable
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

# The last move of a filled cell, in its column's deviations. A large table's rounds are dear, and
# its eigenvalues average over many more cells.
_TOLERANCE, _TOLERANCE_IF_LARGE = 1e-8, 1e-6
_MANY_CELLS = 100_000
_SPARE_DIRECTIONS = 8  # that subspace iteration carries, to converge sooner


class Imputed(NamedTuple):
    values: np.ndarray  # (n, p), with the gaps filled
    noise: float  # of the model that filled them, as a share of the standardised total variance
    components: int
    spectrum: np.ndarray  # the filled table's leading eigenvalues, as shares
    residuals: np.ndarray  # (p,): each filled column's standard deviation about the model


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
        return Imputed(filled, 0.0, 0, np.empty(0), units)

    table, units = filled.take(varying, axis=1), units[varying]
    table -= scaling.means[varying]
    table /= units
    table[w == 0] = np.clip(table[w == 0], -1e100, 1e100)  # a row of no weight may hold anything
    relative = np.maximum(units / units[0], 1e-300)
    gains = np.ones(len(varying)) if column_weights is None else np.sqrt(column_weights[varying])
    gaps = gaps.take(varying, axis=1)
    start = table[gaps]
    refill = _Refill(table, gaps, w, relative, gains, scale, k, center)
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
    total = refill.total
    residuals = scaling.deviations.copy()
    residuals[varying] *= np.sqrt(refill.uniquenesses)
    return Imputed(filled, float(refill.noise / total), k, refill.eigenvalues / total, residuals)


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
    """One round, from the values in the gaps to new ones. It keeps the model that it found.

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
        rows, self.columns = np.divmod(self.cells, self.table.shape[1])
        self.cell_weights = self.w[rows]
        self.scratch = np.square(self.table)
        self.table.ravel()[self.cells] = self.scratch.ravel()[self.cells] = 0
        self.present_sums, self.present_squares = self.w @ self.table, self.w @ self.scratch
        self.block = 2 * self.k + _SPARE_DIRECTIONS
        self.scores: np.ndarray | None = None

    def __call__(self, values: np.ndarray, solve: bool, exact: bool) -> np.ndarray:
        """Fit, then refill by one projection, or `solve` for where repeated projections end.

        Unless `exact`, the last round's axes are only improved, by one step of subspace iteration.
        """
        self.table.ravel()[self.cells] = values
        means, factors, variances = self._standardising(values)
        axes = self._axes(means, factors) if exact else self._improved_axes(means, factors)
        self.scores = self._times(axes, means, factors)
        axes, kept = axes[:, : self.k], self.eigenvalues[: self.k]
        self.total = variances.sum()
        self.uniquenesses = np.maximum(1 - ratio(axes**2 @ kept, variances), 0)
        self.noise = self._noise(exact)
        if solve:
            known = (self.table - means) * factors * ~self.gaps
            fitted = expectations(known, self.gaps, axes, kept, self.noise) / factors + means
        else:
            shrunk = self.scores[:, : self.k] * (1 - self.noise / kept)
            design = np.column_stack([shrunk, np.ones(len(shrunk))])
            fitted = np.matmul(design, np.vstack([axes.T / factors, means]), out=self.scratch)
        return fitted.take(self.cells)

    def _standardising(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The columns' means, the factors that standardise them, and their variances after that.

        The table is nearly centred, so taking off the rest of its means costs no digits.
        """
        p, weighted = len(self.units), self.cell_weights * values
        means = np.zeros(p)
        if self.center:
            means = self.present_sums + np.bincount(self.columns, weighted, p)
        squares = self.present_squares + np.bincount(self.columns, weighted * values, p)
        variances = squares - means**2
        multipliers = scaled(means, self.units * np.sqrt(variances), self.scale).multipliers
        factors = self.units * multipliers * self.gains
        return means, factors, variances * factors**2

    def _times(self, axes: np.ndarray, means: np.ndarray, factors: np.ndarray) -> np.ndarray:
        weights = axes * factors[:, None]
        return np.asarray(self.table @ weights - means @ weights)

    def _axes(self, means: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """The k axes, from the products of the table's shorter side."""
        table, w = self.table, self.w
        if len(table) < table.shape[1]:
            z = np.subtract(table, means, out=self.scratch)
            z *= np.sqrt(w)[:, None]
            z *= factors
            self.eigenvalues, vectors = _largest_first(z @ z.T, self.k)
            return np.linalg.qr(z.T @ vectors).Q
        z = table if w.min() == w.max() else table * np.sqrt(w / w.max())[:, None]
        covariance = w.max() * (z.T @ z) - np.outer(means, means)
        self.eigenvalues, axes = _largest_first(covariance * np.outer(factors, factors), self.k)
        return axes

    def _improved_axes(self, means: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """The Rayleigh-Ritz axes for the span of the last round's scores."""
        roots, scores = np.sqrt(self.w)[:, None], self.scores
        if scores is None:
            start = np.random.default_rng(0).standard_normal((len(factors), self.block))
            self.scores = self._times(start, means, factors)
            self.scores = self._times(self._improved_axes(means, factors), means, factors)
            return self._improved_axes(means, factors)
        basis = np.linalg.qr(scores * roots).Q * roots
        image = (basis.T @ self.table - np.outer(basis.sum(axis=0), means)) * factors
        self.eigenvalues, turn = _largest_first(image @ image.T, self.block)
        return np.asarray(image.T @ (turn / np.sqrt(self.eigenvalues)))

    def _noise(self, exact: bool) -> float:
        """min(np/min(p, df) · Σ(λ after k)/((df - k)(p - k)), the next λ)."""
        n, p, k, values = int(np.count_nonzero(self.w)), len(self.units), self.k, self.eigenvalues
        df = n - self.center
        tail = values[k:].sum() if exact else max(self.total - values[:k].sum(), values[k])
        return float(min(n * p / min(p, df) * tail / ((df - k) * (p - k)), values[k]))


def _settle(refill: _Refill, start: np.ndarray) -> np.ndarray | None:
    """The values that `refill` leaves in place, or None if it finds none.

    Plain rounds are cheap, but may move a row by only noise/λ₁ of its way, as where one variable
    is nearly a whole component. Solving goes all the way, but may not settle if k is too large.
    """
    by_subspace = min(int(np.count_nonzero(refill.w)), len(refill.units)) >= 5 * refill.block
    tolerance = _TOLERANCE_IF_LARGE if refill.table.size > _MANY_CELLS else _TOLERANCE

    def iterate(
        start: np.ndarray, cycles: int, solve: bool, exact: bool
    ) -> tuple[np.ndarray, bool]:
        try:
            return _fixed_point(partial(refill, solve=solve, exact=exact), start, cycles, tolerance)
        except np.linalg.LinAlgError:  # a row's cells are too few to fix its scores
            return start, False

    for exact in (False, True) if by_subspace else (True,):
        start, converged = iterate(start, 20, False, exact)
        if converged and refill.noise > 1e-3 * refill.eigenvalues[0]:
            return start
        # Subspace iteration finds the noise by subtraction, which fails where that is faint.
        if exact or refill.noise > 1e-7 * refill.eigenvalues[0]:
            values, converged = iterate(start, 50 if exact else 10, True, exact)
            if converged:
                return values
    values, converged = iterate(start, 3000 if refill.k == 1 else 500, False, True)
    return values if converged else None


def _largest_first(products: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """All eigenvalues, kept positive, and the first k eigenvectors."""
    eigenvalues, vectors = np.linalg.eigh(products)
    return np.maximum(eigenvalues[::-1], np.finfo(float).tiny), vectors[:, ::-1][:, :k].copy()


def _fixed_point(
    step: Callable[[np.ndarray], np.ndarray], x: np.ndarray, cycles: int, tolerance: float
) -> tuple[np.ndarray, bool]:
    """Iterate `step` with Varadhan and Roland's squared extrapolation; say if it converged.

    It only lengthens the plain iteration's path, so it does not stray to fixed points that repel.
    """
    longest = 4.0
    for _ in range(cycles):
        once = step(x)
        move = once - x
        if np.abs(move).max(initial=0) <= tolerance:
            return once, True
        turn = step(once) - once - move
        distance, bend = np.linalg.norm(move), np.linalg.norm(turn)
        if distance < longest * bend:
            stride = max(1.0, float(distance / bend))
        else:
            stride, longest = longest, min(4 * longest, 1e6)
        x = step(x + 2 * stride * move + stride**2 * turn)
    return x, False
