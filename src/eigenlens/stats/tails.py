"""What a fit's own rows add to normal theory: the weight of their tails, and their order in time.

Real rows have heavier tails than normal ones. So each limit is raised to that of the scaled χ²
variable with the median and the 90th percentile of the cross-validated rows. Their plain 99th
percentile would rest on one or two rows, and is often so high that it hides real outliers.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy

from eigenlens.stats.limits import Distances

FEWEST_ROWS = 20  # for a 90th percentile
MATCHED = np.array([0.5, 0.9])
LEVELS = 1 - np.array([0.9, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 1e-4, 1e-6])
# Of the rows that a robust fit set aside, those within the first level shape its limits, and those
# beyond the second are outliers and not false alarms. scripts/limit_rates.py shows their effect.
TAIL_LEVEL = 0.999
OUTLIER_LEVEL = 1 - 1e-9

Law = Callable[[np.ndarray], Distances]
"""From levels to the quantiles that normal theory gives T2 and Q."""


class Calibration(NamedTuple):
    """Summaries of a fit's own rows. A model file holds each field, and none is a row's.

    Percentiles are those of MATCHED, and NaN where normal theory stands.
    """

    n_rows: float  # the effective number that was looked at
    percentiles: np.ndarray  # (2, 2): of T2 and of Q, cross-validated
    fitted_percentiles: np.ndarray  # (2, 2): the same in a fit with gaps or weights
    flagged: np.ndarray  # the share of cross-validated rows over either limit, at each of LEVELS
    autocorrelation: float  # the largest of any component's scores, between consecutive rows
    persistence: np.ndarray  # (2,): how many consecutive rows count as one, for T2 and for Q
    distinct_rows: int | None = None  # where rows repeat, and so few differ that it matters

    @property
    def longest_persistence(self) -> float:
        """Of Q, or of the square of any one component, which alone can raise a run of alarms."""
        return float(max(*self.persistence, persistence(np.square(self.autocorrelation))))

    def shapes(self) -> list[tuple[np.ndarray, tuple[int, ...]]]:
        """Each array, with the shape that it must have."""
        tables = [(self.percentiles, (2, 2)), (self.fitted_percentiles, (2, 2))]
        return [*tables, (self.flagged, LEVELS.shape), (self.persistence, (2,))]

    def chance(self, level: float, nominal: float) -> float:
        """The share of clean new rows that will be flagged, where normal rows give `nominal`.

        The nominal share counts as one flagged row's worth of evidence, so that it prevails at
        levels that the rows are too few to speak of. It never lowers the share that was seen.
        """
        seen = np.interp(level, LEVELS, self.flagged) * self.n_rows
        return float(max((seen + 1) / (self.n_rows + 1 / nominal), seen / self.n_rows))


def cross_validated(own: Distances, n: float, before: Distances, after: Distances) -> Distances:
    """The distances that some of n fitted rows would have from a fit without them.

    Leaving a row out turns a fitted row's law into a new row's, so each distance is carried from
    its quantile in the one to the same quantile in the other. A row of high leverage h has drawn
    the axes towards itself more than most: as with a regression's deleted residuals, both its
    distances grow as 1 / (1 - h). `before` and `after` are the two laws' quantiles at LEVELS.
    """

    def deleted(t2: np.ndarray) -> np.ndarray:
        return 1 / np.maximum(1 - t2 * n / (n - 1) ** 2, 1 / n)

    def carried(values: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        known = np.isfinite(before).all() and np.isfinite(after).all()
        return values * np.interp(values, before, after / before) if known else values

    pull = deleted(own.t2)
    return Distances(
        carried(own.t2 * pull, before.t2 * deleted(before.t2), after.t2),
        carried(own.q, before.q, after.q) * pull / np.median(pull),
    )


def percentiles_of(rows: Distances, weights: np.ndarray) -> np.ndarray:
    """(2, 2) The median and the 90th percentile of T2, and of Q."""
    found, counted = [], np.flatnonzero(weights)
    for values in rows:
        order = counted[np.argsort(values[counted])]
        ranks = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
        found.append(np.interp(MATCHED, ranks, values[order]))
    return np.array(found)


def widened(normal: Distances, percentiles: np.ndarray, level: float | np.ndarray) -> Distances:
    """The limits of normal theory, each raised where these percentiles ask for more."""
    t2, q = (_matched_quantile(median, high, level) for median, high in percentiles)
    return Distances(np.fmax(normal.t2, t2), np.maximum(normal.q, np.nan_to_num(q)))


def _matched_quantile(median: float, ninetieth: float, level: float | np.ndarray) -> np.ndarray:
    """Of the scaled χ² variable with this median and 90th percentile."""
    if not 0 < median <= ninetieth:
        return np.full(np.shape(level), np.nan)
    dfs = np.geomspace(1e7, 0.2, 400)
    ratios = scipy.special.chdtri(dfs, 0.1) / scipy.special.chdtri(dfs, 0.5)
    df = np.interp(ninetieth / median, ratios, dfs)
    return np.asarray(
        scipy.special.chdtri(df, 1 - level) / scipy.special.chdtri(df, 0.1) * ninetieth
    )


def beyond(rows: Distances, limits: Distances) -> np.ndarray:
    """Which rows are over either limit."""
    return np.asarray((rows.t2 > limits.t2) | (rows.q > limits.q))


def with_own_tail(rows: Distances, kept: np.ndarray, new: Law) -> np.ndarray:
    """The rows that a robust fit kept, and those set aside that only continue their tail.

    Rows join while they lie within the far limits of those that have joined. A heavy tail is
    taken in step by step, and a cluster that stands apart is not.
    """
    normal, joined = new(np.array(TAIL_LEVEL)), kept
    while True:
        far = widened(normal, percentiles_of(rows, joined.astype(float)), TAIL_LEVEL)
        more = joined | ~beyond(rows, far)
        if np.array_equal(more, joined):
            return joined
        joined = more


def flagged_shares(rows: Distances, weights: np.ndarray, limits: Distances) -> np.ndarray:
    """The weighted share of the rows that are over either limit, for each pair of limits."""
    columns = Distances(rows.t2[:, None], rows.q[:, None])
    return np.asarray(weights @ beyond(columns, limits) / weights.sum())


def autocorrelations(series: np.ndarray, follows: np.ndarray) -> np.ndarray:
    """Of the columns of `series` (m, c), where `follows` (m - 1,) marks the consecutive rows."""
    if not follows.any():
        return np.zeros(series.shape[1])
    steps = np.mean(np.diff(series, axis=0)[follows] ** 2, axis=0)
    return von_neumann(steps, series.var(axis=0), int(follows.sum()))


def von_neumann(squared_steps: np.ndarray, variances: np.ndarray, pairs: int) -> np.ndarray:
    """Lag-one autocorrelations from mean squared successive differences, less two errors."""
    if pairs < FEWEST_ROWS:
        return np.zeros(len(variances))
    ones = np.ones(len(variances))
    found = 1 - np.divide(squared_steps, 2 * variances, out=ones, where=variances > 0)
    found = np.clip(found, 0, 1 - 1 / pairs)
    return np.asarray(np.maximum(found - 2 * (1 - found) / np.sqrt(pairs), 0))


def persistence(autocorrelation: np.ndarray) -> np.ndarray:
    """How many rows of a first-order autoregression say as much of its mean as one free row."""
    return (1 + autocorrelation) / (1 - autocorrelation)
