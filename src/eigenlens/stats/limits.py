"""Control limits for Hotelling's T2 and the squared residual Q, from a fit's spectrum alone.

Given the fit, a fitted row of normal data points in a uniformly random direction among the
n - 1 dimensions of the centred sample, whatever the population. So rows can be drawn without the
data. A new row is to the fit as a fitted row is to the fit of the others, and leaving a row out is
a rank-one change of the spectrum. The limits are thus a cross-validation on drawn rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

DRAWS = 20_000
NODES = 48
FEWEST_TO_SPAN = 3  # components; fewer rows say nothing of how far from them a new one lies
GAP_MARGIN = 1.0  # see `_separated`; scripts/limit_rates.py shows the rates at other values


class Distances(NamedTuple):
    """Hotelling's T2 and the squared residual Q: of some rows, or at some levels."""

    t2: np.ndarray
    q: np.ndarray


def limits(
    eigenvalues: np.ndarray,
    rest: np.ndarray,
    n_rows: float,
    p: int,
    *,
    level: float | np.ndarray = 0.99,
    fitted: bool = False,
    scaled: bool = True,
    present: float = 1.0,
    seed: int = 0,
) -> Distances:
    """The values of T2 and of Q that a share `level` of clean rows stays under, for each level.

    `eigenvalues` (k,) are the kept ones, largest first, with divisor n - 1, and `rest` are the
    discarded. `fitted` asks for the limits of the rows that were fitted, and `scaled` says that
    columns were divided by their sample deviations. `present` is the share of cells that were not
    gaps. Q's limit is NaN where such rows have no residual. New rows have one even if nothing was
    discarded, where the fitted rows span fewer than p dimensions.
    """
    k, levels = len(eigenvalues), np.asarray(level)
    rest = np.sort(rest[rest > 1e-9 * rest.max(initial=0)])[::-1]
    n = max(n_rows * present, k + 1 + (len(rest) > 0))
    if len(rest) > (room := int(n - 1 - k)):
        # Weights and gaps leave fewer effective rows than the spectrum has dimensions. It becomes
        # that of so many plain rows, from a population whose eigenvalues are as unequal.
        total = rest.sum()
        inequality = max(rest @ rest / total**2 - 1 / max(n_rows - 1 - k, 1), 1 / max(p - k, 1))
        square_sum = min(inequality + 1 / room, 1) * total**2
        rest = modelled_tail(total, rest[0] / np.sqrt(present), square_sum, room)
        n = k + room + 1
    rng = np.random.default_rng(seed)
    spanned = not len(rest) and n - 1 < p
    if fitted and spanned:  # each row that is not repeated has the longest T2 there is
        return Distances(np.full(levels.shape, n - 1), np.full(levels.shape, np.nan))
    if fitted:
        return _fitted_limits(k, rest, n, levels, rng)
    if spanned and k >= FEWEST_TO_SPAN:
        return _limits_of_span(eigenvalues, p, levels, scaled, rng)
    return _new_limits(eigenvalues, rest, n, p, levels, scaled, rng)


def left_out(
    shares: np.ndarray, spectrum: np.ndarray, k: int, n: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each of n fitted rows against the k-component fit of the others, without refitting.

    `spectrum` (r,) holds the positive eigenvalues λ of the sums of squares and products, largest
    first, with r > k, and `shares` (rows, r) is w = n / (n - 1) · score² / λ. Returns T2, Q, and
    how much the sum of the discarded eigenvalues falls.

    With g(z) = Σ w λ / (λ - z), the eigenvalues without the row are the poles of g / (1 - g), and
    its squared scores are the residues. Old and new eigenvalues interlace, so the circle through
    λ[k] parts the kept from the discarded, and Cauchy's integral sums over either side.
    """
    # Poles come within about 1/n of the circle at angle 0, so the nodes are spaced by logarithm.
    nodes, weights = np.polynomial.legendre.leggauss(NODES)
    half_span = np.log(1e5 * n) / 2
    angles = np.pi * np.exp(half_span * (nodes - 1))
    weights = weights * half_span * angles / np.pi
    z = spectrum[k] * np.exp(1j * angles)
    terms = spectrum[:, None] / (spectrum[:, None] - z)
    g = (shares @ terms.view(float)).view(complex)
    resolvent = g / (1 - g) * (n / (n - 1))
    t2 = (n - 2) * (resolvent @ weights).real
    q = -(resolvent @ (z * weights)).real
    logarithm = np.log(np.abs(1 - g)) + 1j * np.angle(1 - g)
    return t2, q, (logarithm @ (z * weights)).real


def _fitted_limits(
    k: int, rest: np.ndarray, n: float, levels: np.ndarray, rng: np.random.Generator
) -> Distances:
    """T2 is a multiple of a Beta variable, and Q is drawn."""
    longest = (n - 1) ** 2 / n
    if k < n - 1:
        t2 = longest * scipy.special.betaincinv(k / 2, (n - 1 - k) / 2, levels)
    else:  # every row has the longest T2 there is, and none stands out
        t2 = np.full(levels.shape, n - 1)
    if not len(rest):
        return Distances(t2, np.full(levels.shape, np.nan))
    values, counts = _pooled(rest)
    return Distances(t2, longest * _quantile(_shares(counts, n - 1, rng) @ values, levels))


def _new_limits(
    kept: np.ndarray,
    rest: np.ndarray,
    n: float,
    p: int,
    levels: np.ndarray,
    scaled: bool,
    rng: np.random.Generator,
) -> Distances:
    """For a row that was not fitted."""
    k, discarded = len(kept), rest.sum()
    leverage = scipy.special.betaincinv(k / 2, (n - k) / 2, levels)
    # Rows are drawn from a fit of n + 1, so that n are left. A wide fit gains a dimension by it.
    if n - 1 <= k + len(rest) < p:
        rest = np.sort(np.append(rest, np.median(rest)))[::-1]
    if not len(rest):  # Hotelling's limit: the odds of a Beta variable are a multiple of F
        t2 = (n * n - 1) / n * leverage / (1 - leverage)
        return Distances(t2, np.full(levels.shape, np.nan))
    unit = rest.sum()
    kept, rest = kept / unit, rest / unit
    above, above_counts = _pooled(_separated(kept, rest, n, p, scaled)[::-1])
    below, below_counts = _pooled(rest)
    cut = len(above)
    shares = _shares(np.r_[above_counts[::-1], below_counts], n, rng)
    t2, q, fall = left_out(shares, np.r_[above[::-1], below], cut, n + 1)
    inflation = _scaling_inflation(q / (kept.sum() + 1)) if scaled else 1
    # Each row's Q is taken relative to the discarded variance of the fit without it.
    relative = q * inflation * (n - 1) / (1 - fall)
    # A control variate: the leverage's quantile is known, and errs in these draws as T2's does.
    error = _quantile(shares[:, :cut].sum(axis=1), levels) / leverage
    return Distances(
        _quantile(t2 * inflation, levels) / error, _quantile(relative, levels) * discarded
    )


def _limits_of_span(
    eigenvalues: np.ndarray, p: int, levels: np.ndarray, scaled: bool, rng: np.random.Generator
) -> Distances:
    """For a new row, where the components span the fitted rows and no more."""
    k = len(eigenvalues)
    inverses, counts = _pooled(1 / eigenvalues[::-1])  # the smallest eigenvalues matter most
    shares = _shares(counts, k, rng)
    t2, q = left_out_of_span(shares, 1 / inverses, eigenvalues.sum(), k + 1, scaled)
    # The draws have the right mean of T2, but their tail is cut short by the smallest eigenvalue,
    # which an extreme row would have lowered. An F variable with that mean errs on the wide side.
    mean = max(t2.mean(), 1)
    spread = scipy.special.fdtri(min(mean, k), min(p - k + 1, k), levels)
    return Distances(mean * spread, _quantile(q, levels))


def left_out_of_span(
    shares: np.ndarray, eigenvalues: np.ndarray, total: float, n: int, scaled: bool
) -> Distances:
    """Each of n fitted rows against all components of the others, in a wide table.

    `shares` are as in `left_out`. With P the pseudo-inverse of the rows' Gram matrix, row i lies at
    a squared distance of 1 / Pᵢᵢ from the others' span, and is nearest to their mixture with the
    weights -Pᵢⱼ / Pᵢᵢ. Its T2 is the spread of those weights about equal ones.
    """
    inverses = eigenvalues.min() / eigenvalues
    first, second = shares @ inverses, shares @ inverses**2
    t2 = (n - 2) * n / (n - 1) * np.maximum(second / first**2 - 1, 0)
    q = n * eigenvalues.min() / first
    inflation = _scaling_inflation(q / total / n) if scaled else 1
    return Distances(t2 * inflation, q * inflation)


def _scaling_inflation(share: np.ndarray) -> np.ndarray:
    """A row left out no longer adds its `share` to the variances that divide it.

    This is 1 / (1 - 2 share), expanded so that it stays finite.
    """
    return 1 + 2 * share + 4 * share**2


def _separated(kept: np.ndarray, rest: np.ndarray, n: float, p: int, scaled: bool) -> np.ndarray:
    """The kept eigenvalues, raised until they clear the rest by an eigenvalue's sampling error.

    Across a gap that is narrow by chance, the row left out swaps the two components and takes its
    own score with it, which no new row can do. The relative error is √(2 / n) times the shrinkage
    of scores in a spiked model. The multiple of it was set by simulation, and is larger for
    correlations, whose eigenvalues one row moves less.
    """
    for_correlations = 4 / p if scaled else 0
    error = GAP_MARGIN * (len(kept) ** (-1 / 3) + 3 / n + for_correlations) * np.sqrt(2 / n)
    least = error
    for _ in range(8):
        least = error / (1 + np.sum(rest / (rest[0] * (1 + least) - rest)) / n)
    gap = kept[-1] / rest[0] - 1
    return kept * (1 + np.hypot(gap, least)) / (1 + gap)


def _shares(counts: np.ndarray, dimensions: float, rng: np.random.Generator) -> np.ndarray:
    """Squared lengths (DRAWS, groups) of random unit vectors in groups of their dimensions."""
    counts = np.append(counts, dimensions - counts.sum())
    squares = rng.standard_gamma(counts / 2, (DRAWS, len(counts)))
    return squares[:, :-1] / squares.sum(axis=1, keepdims=True)


def _pooled(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means and lengths of runs of `values`: single ones first, then ever longer, to bound work."""
    edges = np.unique(np.geomspace(1, len(values) + 1, 48).round().astype(int)) - 1
    counts = np.diff(edges)
    return np.add.reduceat(values, edges[:-1]) / counts, counts


def modelled_tail(total: float, largest: float, square_sum: float, count: int) -> np.ndarray:
    """`count` eigenvalues λ exp(-b jᵞ) from about the largest, with this sum and sum of squares.

    The family spans the edge of a bulk of noise (γ near 2/3) and a drop to a power law (γ near 0).
    """
    ranks, counts = _pooled(np.arange(1, count + 1) / count)
    largest = max(largest, square_sum / total, total / count)  # as it must be
    total, square_sum = total / largest, square_sum / largest / largest

    def with_total(power: float) -> np.ndarray:
        steps = ranks**power
        return np.exp(-steps * _root(lambda b: total - counts @ np.exp(-b * steps), 1e-6, 1e12))

    power = _root(lambda power: counts @ with_total(power) ** 2 - square_sum, 1e-4, 4)
    return np.repeat(with_total(power) * largest, counts)


def _root(rising: Callable[[float], float], low: float, high: float) -> float:
    """The zero of a rising function between two positive bounds, or else the nearer bound."""
    if rising(low) >= 0:
        return low
    if rising(high) <= 0:
        return high
    logarithm = scipy.optimize.brentq(lambda x: rising(np.exp(x)), *np.log([low, high]), xtol=1e-8)
    return float(np.exp(logarithm))


def _quantile(draws: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Quantiles of the draws, continued by an exponential tail where too few lie beyond them."""
    last = 0.998
    inner, outer = np.quantile(draws, [1 - 10 * (1 - last), last])
    decades_beyond = np.maximum(np.log10((1 - last) / (1 - levels)), 0)
    return np.quantile(draws, np.minimum(levels, last)) + (outer - inner) * decades_beyond
