"""What independent variables would give, where they are estimated as the user's were.

Complete rows of equal weight give a Wishart matrix, which `retention` knows. Two things widen it.
Gaps and coarse levels leave each correlation a larger standard error, so the Wishart matrix is
scaled entry by entry. And with unequal weights a heavy row makes a direction of its own, so the
rows are drawn with those weights.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import scipy

from eigenlens.stats.retention import bartlett_factor, noise_eigenvalues

MOST_DRAWN_VARIABLES = 300  # beyond this, `pair_errors` are too many to keep and to draw with
_BINS_PER_DOUBLING = 16
_FEWEST_DRAWS, _MOST_DRAWS = 20, 400
_BUDGET = 4e9  # operations for all the draws: a few tenths of a second
_ROWS_DRAWN_SINGLY = 100
_NEGLIGIBLE_STRETCH = 1.01


class WeightHistogram(NamedTuple):
    """The rows' weights in bins about 4% wide, lightest first."""

    levels: np.ndarray  # as shares of the total weight
    counts: np.ndarray

    def power_sum(self, power: int) -> float:
        return float(self.counts @ self.levels**power)


def count_weights(weights: np.ndarray) -> dict[int, int]:
    """How many positive weights fall in each bin. The counts of several blocks add up."""
    bins = np.rint(np.log2(weights[weights > 0]) * _BINS_PER_DOUBLING).astype(np.intp)
    lowest = int(bins.min()) if len(bins) else 0
    counts = np.bincount(bins - lowest)
    return {lowest + int(at): int(counts[at]) for at in np.flatnonzero(counts)}


def weight_histogram(counted: dict[int, int]) -> WeightHistogram | None:
    """None if the weights are equal."""
    if len(counted) < 2:
        return None
    bins, counts = np.array(sorted(counted.items()), dtype=float).T
    levels = np.exp2((bins - bins[-1]) / _BINS_PER_DOUBLING)
    return WeightHistogram(levels / (counts @ levels), counts.copy())


def stretch_of(errors: np.ndarray) -> float:
    """How much further from 1 the largest eigenvalue of noise lies, if entries are scaled by these.

    For entries of variance S, Lehner's formula puts the spectrum's edge at the least, over
    positive m, of max(1/m + Sm). Every m bounds it from above, and the steps here even out its
    terms. Where a few variables set the edge, it varies as their sums of squares do, and a margin
    is added for that.
    """
    p = len(errors)
    variances = errors**2 / max(p - 1, 1)
    np.fill_diagonal(variances, 0)
    typical = float(np.sqrt(variances.sum() / p))
    if p < 2 or variances.sum(axis=1).max() < (1.02 * typical) ** 2:
        return typical or 1.0
    shares, edge = np.ones(p), np.inf
    for _ in range(40):
        m = np.sqrt(shares / (variances @ shares))
        terms = 1 / m + variances @ m
        edge = min(edge, float(terms.max()))
        if edge < 1.002 * np.average(terms, weights=shares):  # which bounds it from below
            break
        shares *= (terms / terms.max()) ** 2
    stretch = edge / 2
    return stretch * (1 + min(stretch / typical - 1, 1.645 / float(np.sqrt(2 * p))))


@dataclass(frozen=True, eq=False)
class NullModel:
    """p independent normal variables. Equal models share their draws, which are cached."""

    rows: float  # effective
    p: int
    seed: int = 0
    pair_errors: np.ndarray | None = None  # (p, p): standard errors, over those of complete rows
    stretch: float = 1.0  # `stretch_of` those, which is known even where they were not kept
    weights: WeightHistogram | None = None
    variances: np.ndarray | None = None  # (p,), where the columns are weighted after scaling

    def shares(self, count: int) -> np.ndarray | None:
        """The 95th percentile of each of the first eigenvalues of their matrix, over its trace."""
        stretch, even = self.whole_stretch, self.variances is None or np.ptp(self.variances) == 0
        if (stretch > _NEGLIGIBLE_STRETCH or not even) and self._draws:
            return _simulated(self).shares[:count]
        if not even:
            return None
        plain = noise_eigenvalues(self.rows, self.p, count=count, seed=self.seed)
        return np.maximum(plain + (stretch - 1) * (plain - 1), 0) / self.p

    @property
    def whole_stretch(self) -> float:
        return self.stretch * self._stretch_by_weights

    @property
    def mean_variance(self) -> float:
        """Of the correlations. Where their errors were not kept, this is a bound."""
        if self.pair_errors is None:
            return self.stretch**2 / self.rows
        return float(np.mean(self.pair_errors**2, where=~np.eye(self.p, dtype=bool))) / self.rows

    def squared_correlations(self) -> tuple[float, float] | None:
        """The mean and variance of Σ (n - 1) r² over the pairs, if they can be had."""
        pairs = self.p * (self.p - 1) / 2
        if self.weights is None:  # exact for complete rows (Schott, 2005)
            return pairs, 2 * pairs * (self.rows - 2) / (self.rows + 1)
        return _simulated(self).squared_correlations if self._draws else None

    @cached_property
    def _stretch_by_weights(self) -> float:
        """By Silverstein and Choi, the edge is the least of 1/m + Σ w / (1 - p w m)."""
        if self.weights is None:
            return 1.0
        levels, counts = self.weights
        m = 1 / (1 + np.exp(np.linspace(-12, 12, 1000))) / (self.p * levels[-1])
        edge = np.min(1 / m + (1 / (1 - self.p * np.outer(m, levels))) @ (counts * levels))
        return max(float((edge - 1) / ((1 + np.sqrt(self.p / self.rows)) ** 2 - 1)), 1.0)

    @cached_property
    def _draws(self) -> int:
        """As many as the budget allows, or 0 if those are too few."""
        if self.pair_errors is None and self.stretch != 1:
            return 0
        singles, pooled, _ = self._rows_to_draw
        rows = len(singles) + min(pooled, self.p + 1)
        size = min(rows, self.p) if self._is_product else self.p
        draws = int(_BUDGET / (rows * self.p * (size + 300) + 4 * size**3 + 2000 * size**2))
        return min(draws, _MOST_DRAWS) if draws >= _FEWEST_DRAWS else 0

    @property
    def _is_product(self) -> bool:
        """Whether the rows' own products have the matrix's eigenvalues."""
        return self.pair_errors is None and self.variances is None

    @cached_property
    def _rows_to_draw(self) -> tuple[np.ndarray, int, float]:
        """The weights of the heaviest rows, and the count and weight of equal rows for the rest."""
        if self.weights is None:
            return np.empty(0), max(round(self.rows), 2), 1.0
        levels, counts = self.weights.levels[::-1], self.weights.counts[::-1]
        taken = np.diff(np.minimum(np.cumsum(counts), max(_ROWS_DRAWN_SINGLY, self.p)), prepend=0)
        singles = np.repeat(levels, taken.astype(np.intp))
        weight, square = (counts - taken) @ levels, (counts - taken) @ levels**2
        if square == 0:
            return singles, 0, 0.0
        pooled = round(weight / square * weight)
        return singles, pooled, weight / pooled

    def _standardised_rows(self) -> Iterator[np.ndarray]:
        """Batches of matrices F (draws, m, p) such that F'F is a draw of the correlations."""
        rng, p = np.random.default_rng(self.seed), self.p
        singles, pooled, each = self._rows_to_draw
        # The pooled rows are drawn as their mean, and a triangular factor of their scatter.
        roots = np.sqrt(np.r_[singles, each])
        centring = np.sqrt(np.r_[singles, pooled * each])
        centring /= np.linalg.norm(centring)
        step = max(2**18 // ((len(roots) + min(pooled, p)) * p), 1)
        for done in range(0, self._draws, step):
            draws = min(step, self._draws - done)
            rows = rng.standard_normal((draws, len(roots), p)) * roots[:, None]
            rows -= centring[:, None] * (centring @ rows)[:, None, :]
            if pooled > 1:
                scatter = bartlett_factor(pooled - 1, p, draws, rng) * np.sqrt(each)
                rows = np.concatenate([rows, scatter], axis=1)
            yield rows / np.sqrt(np.einsum("dij,dij->dj", rows, rows))[:, None, :]

    @cached_property
    def _key(self) -> tuple[Any, ...]:
        arrays = (self.pair_errors, self.variances, *(self.weights or ()))
        contents = (None if array is None else array.tobytes() for array in arrays)
        return self.rows, self.p, self.seed, self.stretch, *contents

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NullModel) and self._key == other._key


class _Simulation(NamedTuple):
    shares: np.ndarray
    squared_correlations: tuple[float, float]


@lru_cache(maxsize=8)
def _simulated(null: NullModel) -> _Simulation:
    spectra, squares, p = [], [], null.p
    for rows in null._standardised_rows():
        products = rows @ rows.mT if null._is_product and rows.shape[1] < p else rows.mT @ rows
        squares.append((np.einsum("dij,dij->d", products, products) - p) * (null.rows - 1) / 2)
        if null.pair_errors is not None:
            products *= null.pair_errors
            products[:, range(p), range(p)] = 1
        if null.variances is not None:
            products *= np.sqrt(np.outer(null.variances, null.variances)) / null.variances.mean()
        spectra.append(np.linalg.eigvalsh(products)[:, ::-1] / p)
    spectrum, square = np.concatenate(spectra), np.concatenate(squares)
    # A prediction limit is steadier than a percentile of so few draws. The largest eigenvalue is
    # skewed, so that its 95th percentile lies as far out as the normal's 96th.
    draws = len(spectrum)
    margin = scipy.special.stdtrit(draws - 1, 0.96) * np.sqrt(1 + 1 / draws)
    limits = spectrum.mean(axis=0) + margin * spectrum.std(axis=0, ddof=1)
    return _Simulation(np.maximum(limits, 0), (float(square.mean()), float(square.var(ddof=1))))
