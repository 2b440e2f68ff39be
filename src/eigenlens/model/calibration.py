"""Learning from a sample of the fitted rows how far their tails depart from normal theory."""

from functools import partial
from typing import NamedTuple

import numpy as np

from eigenlens.data.source import Block
from eigenlens.data.storage import Floats, to_host
from eigenlens.model.limits import (
    has_exact_relations,
    normal_limits,
    spans_only_its_rows,
    without_repeats,
)
from eigenlens.model.model import Model
from eigenlens.model.outliers import DistanceMeter
from eigenlens.stats import tails
from eigenlens.stats.limits import FEWEST_TO_SPAN, Distances, left_out_of_span
from eigenlens.stats.tails import Calibration

# Ratings of a few variables repeat by chance, and new rows will do the same. With many distinct
# rows for each variable, repeats hardly move the limits.
_FEWEST_FOR_COPIES = 10  # variables
_ENOUGH_DISTINCT = 20  # rows for each variable


class OwnRows(NamedTuple):
    """A sample of m fitted rows, in order."""

    follows: Floats  # (m,) whether a row comes just after the one before it in the table
    weights: Floats | None
    scores: Floats  # (m, k) on the axes
    distances: Distances


def measured(model: Model, follows: Floats, block: Block) -> OwnRows:
    """From a block of the rows themselves."""
    scores, t2, q = [], [], []
    for tile in DistanceMeter.of(model).measured(block):
        unfitted: Floats = np.zeros(len(tile.distances.t2), bool)
        if tile.gaps is not None and model.estimation.missing == "drop":
            unfitted = np.asarray(to_host(tile.gaps).any(axis=1))
        scores.append(to_host(tile.scores))
        t2.append(np.where(unfitted, np.nan, tile.distances.t2))
        q.append(tile.distances.q)
    distances = Distances(np.concatenate(t2), np.concatenate(q))
    return OwnRows(follows, block.weights, np.concatenate(scores), distances)


def calibrate(model: Model, own: OwnRows) -> Calibration:
    """A row that is left out would still be fitted through its copies, so they count as one."""
    if (copies := _copies(model, own)) is None:
        return _calibrate(model, own)
    first, count = np.flatnonzero(copies), int(np.count_nonzero(copies))
    t2, q = (each[first] for each in own.distances)
    if not spans_only_its_rows(model := without_repeats(model, count)):
        t2 = t2 * copies[first] * count / len(copies)  # together they have that much leverage
    distinct = OwnRows(np.diff(first, prepend=-2) == 1, None, own.scores[first], Distances(t2, q))
    return _calibrate(model, distinct)._replace(distinct_rows=count)


def _copies(model: Model, own: OwnRows) -> Floats | None:
    """For each distinct row, at its first place, how often it comes. None unless that matters."""
    scores = own.scores
    plain = own.weights is None and not model.options.robust and np.isfinite(scores).all()
    if not plain or len(scores) != model.n_rows or model.varying < _FEWEST_FOR_COPIES:
        return None
    order = np.argsort(scores[:, 0], kind="stable")
    rounding = 100 * np.finfo(scores.dtype).eps * np.abs(scores).max()
    differs = np.abs(np.diff(scores[order], axis=0)).max(axis=1) > rounding
    starts = np.flatnonzero(np.r_[True, differs])
    if not model.k < len(starts) < min(len(scores), _ENOUGH_DISTINCT * model.varying):
        return None
    copies = np.zeros(len(scores), np.intp)
    copies[np.minimum.reduceat(order, starts)] = np.diff(starts, append=len(scores))
    return copies


def _calibrate(model: Model, own: OwnRows) -> Calibration:
    weights = np.ones(len(own.follows)) if own.weights is None else own.weights
    used = np.isfinite(own.distances.t2) & np.isfinite(own.distances.q) & (weights > 0)
    rows = Distances(own.distances.t2[used], own.distances.q[used])
    scores, weights = own.scores[used].astype(np.float64), weights[used] / weights.max()
    unknown = np.full((2, 2), np.nan)
    calibration = Calibration(
        float(weights.sum() ** 2 / (weights @ weights)) if used.any() else 0.0,
        unknown,
        unknown,
        np.zeros(len(tails.LEVELS)),
        *_order_in_time(model, (own.follows & np.roll(used, 1))[used][1:], scores, rows.q),
    )
    # The spectrum of weighted rows says little of their span, so there even a few rows are better.
    weighted_span = own.weights is not None and spans_only_its_rows(model)
    if len(weights) < (FEWEST_TO_SPAN + 1 if weighted_span else tails.FEWEST_ROWS):
        return calibration

    kept = _kept_by_robust_fit(model, rows) if model.options.robust else np.ones(len(weights), bool)
    if model.estimation.fitted_gaps or own.weights is not None:
        # Such rows have had unequal parts in the fit, which normal theory knows nothing of.
        in_fit = tails.percentiles_of(rows, kept.astype(float))
        calibration = calibration._replace(fitted_percentiles=in_fit)

    new = partial(normal_limits, model, False)
    normal = new(tails.LEVELS)
    if not spans_only_its_rows(model):
        fitted = normal_limits(model, True, tails.LEVELS)
        left_out = tails.cross_validated(rows, _rows_of_theory(model), fitted, normal)
    elif np.count_nonzero(kept) > model.k and not model.estimation.fitted_gaps:
        left_out = Distances(*np.array(rows))
        left_out.t2[kept], left_out.q[kept] = _left_out_of_span(model, scores[kept], weights[kept])
        weights = weights * ~np.isnan(left_out.t2)
        if np.count_nonzero(weights[kept]) <= FEWEST_TO_SPAN:
            return calibration
    else:
        return calibration
    # The rows that a robust fit set aside are new to it as they stand.
    left_out = Distances(*np.where(kept, left_out, rows))

    in_tail = tails.with_own_tail(left_out, kept, new) if model.options.robust else kept
    percentiles = tails.percentiles_of(left_out, weights * in_tail)
    if model.options.robust:
        far = tails.widened(new(np.array(tails.OUTLIER_LEVEL)), percentiles, tails.OUTLIER_LEVEL)
        weights = weights * (in_tail | ~tails.beyond(left_out, far))
    limits = tails.widened(normal, percentiles, tails.LEVELS)
    if has_exact_relations(model):
        # A row of leverage 1 alone gives some direction its variance, as the only one with a rare
        # word does. Without it the fit would have one more exact relation, which it would break.
        n = _rows_of_theory(model)
        alone = rows.t2 * n / (n - 1) / (n - model.options.ddof) > 1 - 1e-4
        left_out = left_out._replace(q=np.where(alone, np.inf, left_out.q))
    flagged = tails.flagged_shares(left_out, weights, limits)
    return calibration._replace(percentiles=percentiles, flagged=flagged)


def _rows_of_theory(model: Model) -> float:
    """As many rows as bound the leverage of any one."""
    return max(model.n_effective or 0, model.k + 2) if model.options.robust else model.n_rows or 0


def _kept_by_robust_fit(model: Model, rows: Distances) -> Floats:
    """As large a share of the sample as the fit kept of the table, the nearest rows first."""
    assert model.n_rows and model.n_effective
    limits = normal_limits(model, False, np.array(0.99))
    excess = np.fmax(rows.t2 / limits.t2, rows.q / limits.q)
    return np.asarray(excess <= np.quantile(excess, min(model.n_effective / model.n_rows, 1)))


def _left_out_of_span(model: Model, scores: Floats, weights: Floats) -> Distances:
    """The rows of a wide table all have one T2 and no Q, but their scores tell more.

    A row that the others span without it, as they do a repeated one, tells nothing and gets NaN.
    """
    n = len(scores)
    # Weights do not change the span, so it is found from the rows as if they had none.
    directions, singular, _ = np.linalg.svd(scores - scores.mean(axis=0), full_matrices=False)
    shares, eigenvalues = directions**2 * n / (n - 1), singular**2 / (n - 1)
    t2, q = left_out_of_span(shares, eigenvalues, eigenvalues.sum(), n, model.options.scale is True)
    alone = shares.sum(axis=1) > 1 - 1e-4
    return Distances(*np.where(alone, [t2 * weights.mean() * np.mean(1 / weights), q], np.nan))


def _order_in_time(
    model: Model, follows: Floats, scores: Floats, q: Floats
) -> tuple[float, Floats]:
    """The `autocorrelation` and `persistence` of a calibration."""
    of_scores = tails.autocorrelations(scores, follows)
    # The square of a normal series has the square of its autocorrelation.
    of_t2, of_q = tails.persistence(of_scores**2).mean(), 1.0
    if model.discarded:
        of_q = tails.persistence(tails.autocorrelations(np.sqrt(q)[:, None], follows))[0]
    return float(of_scores.max()), np.array([of_t2, of_q])
