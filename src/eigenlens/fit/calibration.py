"""Set aside what a model's limits will be learned from: its scores, or a sample of its rows.

The learning itself waits until limits are first asked for, which for most fits is never.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from eigenlens.data.storage import (
    Floats,
    stored_cells,
)
from eigenlens.fit.first_pass import FirstPass
from eigenlens.fit.sampling import MOST_ROWS, Sample, paired_positions
from eigenlens.model.calibration import OwnRows, calibrate, measured
from eigenlens.model.deferred import Deferred
from eigenlens.model.model import Model
from eigenlens.model.outliers import distances_from_scores
from eigenlens.model.rows import Rows
from eigenlens.stats.tails import Calibration

_MOST_HELD_CELLS = 1 << 23


def calibrated(model: Model, rows: Rows | None, first_pass: FirstPass) -> Model:
    """The model, able to learn its limits."""
    if model.options.correlation != "pearson":
        return model
    if rows is not None and _scores_suffice(model, rows):
        return replace(model, calibrator=Deferred(partial(_from_scores, model, rows)))
    sample = first_pass.sample()
    if sample is None:
        return model
    if sum(stored_cells(piece.values) for piece in sample.pieces) > _MOST_HELD_CELLS:
        learn = partial(calibrate, model, _own_rows(model, sample))  # too many to hold on to
    else:
        learn = partial(_from_sample, model, sample)
    return replace(model, calibrator=Deferred(learn))


def _scores_suffice(model: Model, rows: Rows) -> bool:
    """Scores do not show a row's gaps, nor a Q so small that their rounding hides it."""
    if model.estimation.fitted_gaps:
        return False
    rounding = np.finfo(rows.block.values.dtype).eps * model.total
    return not 0 < model.discarded < 1e4 * rounding


def _from_scores(model: Model, rows: Rows) -> Calibration:
    scores, lengths = rows.projection
    chosen = paired_positions(len(scores), MOST_ROWS)
    weights = None if rows.block.weights is None else rows.block.weights[chosen]
    distances = distances_from_scores(model.eigenvalues, scores[chosen], lengths[chosen])
    return calibrate(model, OwnRows(_follows(chosen), weights, scores[chosen], distances))


def _from_sample(model: Model, sample: Sample) -> Calibration:
    return calibrate(model, _own_rows(model, sample))


def _own_rows(model: Model, sample: Sample) -> OwnRows:
    follows = np.concatenate([_follows(piece.positions) for piece in sample.pieces])
    return measured(model, follows, sample.block(model.variables))


def _follows(positions: Floats) -> Floats:
    return np.diff(positions, prepend=-2) == 1
