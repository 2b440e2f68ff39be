"""Control limits for Hotelling's T2 and the squared residual Q, from a fit's spectrum alone.

Given the fit, a fitted row of normal data points in a uniformly random direction among the
n - 1 dimensions of the centred sample, whatever the population. So rows can be drawn without the
data. A new row is to the fit as a fitted row is to the fit of the others, and leaving a row out is
a rank-one change of the spectrum. The limits are thus a cross-validation on drawn rows.
"""

import math
from collections.abc import Callable

import numpy as np

from eigenlens.stats.beta import beta_quantile

DRAWS = 20_000
NODES = 48


def limits(
    eigenvalues: np.ndarray,
    rest: np.ndarray,
    n_rows: float,
    p: int,
    *,
    level: float = 0.99,
    fitted: bool = False,
    scaled: bool = True,
    seed: int = 0,
) -> tuple[float, float]:
    """The values of T2 and of Q that a share `level` of clean rows stays under.

    `eigenvalues` (k,) are the kept ones, largest first, with divisor n - 1, and `rest` are the
    discarded. `fitted` asks for the limits of the rows that were fitted, and `scaled` says that
    columns were divided by their sample deviations. Q's limit is NaN where nothing was discarded.
    """
    k, rest_sum = len(eigenvalues), rest.sum()
    rest = np.sort(rest[rest > 1e-9 * rest.max(initial=0)])[::-1]
    # Weights can leave fewer effective rows than the spectrum has dimensions.
    n = max(n_rows, k + len(rest) + 1)
    rng = np.random.default_rng(seed)
    if fitted:
        t2, q = _fitted_limits(eigenvalues, rest, n, level, rng)
    else:
        t2, q = _new_limits(eigenvalues, rest, n, p, level, scaled, rng)
    return float(t2), float(q * rest_sum)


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
    kept: np.ndarray, rest: np.ndarray, n: float, level: float, rng: np.random.Generator
) -> tuple[float, float]:
    """The limit of T2, which is a Beta variable, and that of Q over the discarded variance."""
    k, longest = len(kept), (n - 1) ** 2 / n
    # With n - 1 components every row has the longest T2 there is, and none stands out.
    t2 = longest * beta_quantile(k / 2, (n - 1 - k) / 2, level) if k < n - 1 else n - 1
    if not len(rest):
        return t2, np.nan
    values, counts = _pooled(rest / rest.sum())
    return t2, longest * _quantile(_shares(counts, n - 1, rng) @ values, level)


def _new_limits(
    kept: np.ndarray,
    rest: np.ndarray,
    n: float,
    p: int,
    level: float,
    scaled: bool,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """The limits of T2 and of Q over the discarded variance, for a row that was not fitted."""
    k, has_q = len(kept), len(rest) > 0
    # Rows are drawn from a fit of n + 1, so that n are left. A wide fit gains a dimension by it.
    if n - 1 <= k + len(rest) < p:
        rest = np.sort(np.append(rest, np.median(rest) if has_q else kept[-1]))[::-1]
    if not len(rest):
        share = beta_quantile(k / 2, (n - k) / 2, level)  # whose odds are a multiple of F
        return (n * n - 1) / n * share / (1 - share), np.nan
    kept, rest = kept / rest.sum(), rest / rest.sum()
    above, above_counts = _pooled(_parted(kept, rest, n, p, scaled)[::-1])
    below, below_counts = _pooled(rest)
    cut = len(above)
    shares = _shares(np.r_[above_counts[::-1], below_counts], n, rng)
    t2, q, fall = left_out(shares, np.r_[above[::-1], below], cut, n + 1)
    # A row left out no longer adds to the deviations that divide it: 1 / (1 - 2x), expanded.
    x = q / (kept.sum() + 1) if scaled else 0
    inflation = 1 + 2 * x + 4 * x**2
    # The rows' leverage has a known quantile, which shows the luck of the draws and removes it.
    luck = _quantile(shares[:, :cut].sum(axis=1), level) / beta_quantile(k / 2, (n - k) / 2, level)
    return (
        _quantile(t2 * inflation, level) / luck,
        _quantile(q * inflation * (n - 1) / (1 - fall), level) if has_q else np.nan,
    )


def _parted(kept: np.ndarray, rest: np.ndarray, n: float, p: int, scaled: bool) -> np.ndarray:
    """The kept eigenvalues, raised until they clear the rest by an eigenvalue's sampling error.

    Across a gap that is narrow by chance, the row left out swaps the two components and takes its
    own score with it, which no new row can do. The relative error is √(2 / n) times the shrinkage
    of scores in a spiked model. The multiple of it was set by simulation, and is larger for
    correlations, whose eigenvalues one row moves less.
    """
    error = (len(kept) ** (-1 / 3) + 3 / n + 4 * scaled / p) * np.sqrt(2 / n)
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


def modelled_rest(total: float, largest: float, square_sum: float, count: int) -> np.ndarray:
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
    """Bisection between two positive bounds, on a logarithmic scale."""
    for _ in range(32):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if rising(middle) < 0 else (low, middle)
    return middle


def _quantile(draws: np.ndarray, level: float) -> float:
    """A quantile of the draws, continued by an exponential tail where too few lie beyond it."""
    last = 0.998
    inner, outer, wanted = np.quantile(draws, [1 - 10 * (1 - last), last, min(level, last)])
    return wanted + (outer - inner) * max(np.log10((1 - last) / (1 - level)), 0)
