"""Learning from a sample of the fitted rows how far their tails depart from normal theory."""

from functools import partial
from typing import NamedTuple

import numpy as np

from eigenlens.data.source import Block
from eigenlens.data.storage import Floats, to_host
from eigenlens.model.limits import normal_limits
from eigenlens.model.model import Model
from eigenlens.model.outliers import DistanceMeter
from eigenlens.stats import tails
from eigenlens.stats.limits import Distances, left_out_of_span
from eigenlens.stats.tails import Calibration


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
        unfitted = np.zeros(len(tile.distances.t2), bool)
        if tile.gaps is not None and model.estimation.missing == "drop":
            unfitted = to_host(tile.gaps).any(axis=1)
        scores.append(to_host(tile.scores))
        t2.append(np.where(unfitted, np.nan, tile.distances.t2))
        q.append(tile.distances.q)
    distances = Distances(np.concatenate(t2), np.concatenate(q))
    return OwnRows(follows, block.weights, np.concatenate(scores), distances)


def calibrate(model: Model, own: OwnRows) -> Calibration:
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
    has_gaps = model.estimation.missing not in (None, "drop")
    spanned = not model.discarded and (model.n_effective or 0) - 1 <= model.k
    if calibration.n_rows < tails.FEWEST_ROWS or (spanned and has_gaps):
        return calibration

    fitted, new = partial(normal_limits, model, True), partial(normal_limits, model, False)
    kept = _kept_by_robust_fit(model, rows) if model.options.robust else np.ones(len(weights), bool)
    if spanned:
        left_out = _left_out_of_span(model, scores, weights * kept)
    else:
        left_out = tails.cross_validated(rows, fitted, new)
    # The rows that a robust fit set aside are new to it as they stand.
    left_out = Distances(*np.where(kept, left_out, rows))
    if model.options.robust:
        weights = weights * tails.with_own_tail(left_out, kept, new)
    percentiles = tails.percentiles_of(left_out, weights)
    limits = tails.widened(new(tails.LEVELS), percentiles, tails.LEVELS)
    return calibration._replace(
        percentiles=percentiles,
        # Gaps leave errors in the small eigenvalues that normal theory knows nothing of.
        fitted_percentiles=tails.percentiles_of(rows, weights * kept) if has_gaps else unknown,
        flagged=tails.flagged_shares(left_out, weights, limits),
    )


def _kept_by_robust_fit(model: Model, rows: Distances) -> Floats:
    """As large a share of the sample as the fit kept of the table, the nearest rows first."""
    assert model.n_rows and model.n_effective
    limits = normal_limits(model, False, np.array(0.99))
    excess = np.fmax(rows.t2 / limits.t2, rows.q / limits.q)
    return np.asarray(excess <= np.quantile(excess, min(model.n_effective / model.n_rows, 1)))


def _left_out_of_span(model: Model, scores: Floats, weights: Floats) -> Distances:
    """All components of a wide table leave its own rows alike, but their scores tell the rest."""
    squares = scores**2 / model.eigenvalues
    shares = squares / np.maximum(squares.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    shares[~shares.any(axis=1)] = 1 / model.k  # a row at the very centre
    n, scaled = model.k + 1, model.options.scale is True
    t2, q = left_out_of_span(shares, model.eigenvalues, model.total, n, scaled)
    # The eigenvalues are those of the rows times the roots of their weights.
    relative = np.where(weights > 0, weights / weights[weights > 0].mean(), 1)
    return Distances(t2 / relative, q / relative)


def _order_in_time(model: Model, follows: Floats, scores: Floats, q: Floats) -> tuple[float, float]:
    """The `autocorrelation` and `persistence` of a calibration."""
    of_scores = tails.autocorrelations(scores, follows)
    # The square of a normal series has the square of its autocorrelation.
    persistence = float(tails.persistence(of_scores**2).mean())
    if model.discarded:
        of_q = tails.autocorrelations(np.sqrt(q)[:, None], follows)
        persistence = max(persistence, float(tails.persistence(of_q)[0]))
    return float(of_scores.max()), persistence
