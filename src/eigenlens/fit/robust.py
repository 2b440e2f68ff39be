"""The robust estimator: the ordinary estimate of the rows that follow the majority."""

from dataclasses import replace

import numpy as np

from eigenlens.data.source import Source
from eigenlens.fit.dense_rows import dense_rows, source_like
from eigenlens.fit.estimate import Estimate, Specification
from eigenlens.fit.imputed import fill_gaps
from eigenlens.fit.pearson import pearson
from eigenlens.linalg.eigenpairs import EigenRequest
from eigenlens.linalg.scaling import Scaling
from eigenlens.linalg.solve import Solution
from eigenlens.notes import Note
from eigenlens.stats.robust import regular_rows


def robust(source: Source, spec: Specification) -> Estimate:
    options = spec.options
    rows = dense_rows(source, options)
    k = options.n_components if isinstance(options.n_components, int) else None
    block, searched, weights, filled = rows.block, rows.block.values, None, None
    for _ in range(2 if rows.gaps.any() else 1):  # the second round imputes without the outliers
        if rows.gaps.any():
            filled = fill_gaps(rows, weights, spec)
            block, searched = filled.block, filled.scattered(rows.block.values, options.seed)
        regular, consistency = regular_rows(
            searched,
            k,
            scale=options.scale,
            seed=options.seed,
            given=rows.block.values,
            column_weights=spec.preparation.weights,
        )
        weights = regular.astype(np.float64)
    estimate = pearson(source_like(source, replace(block, weights=weights)), spec)
    estimate = _with_consistency(estimate, consistency, options.scale)
    estimate = estimate.noting(Note("robust", aside=int(np.sum(~regular)), rows=len(regular)))
    if filled is not None:
        estimate = filled.applied_to(estimate)
    return estimate.noting(*rows.notes)


def _with_consistency(estimate: Estimate, factor: float, scale: bool | str) -> Estimate:
    """The estimate of the same rows with their covariance times a consistency factor."""
    means, deviations, multipliers = estimate.scaling
    power = {True: 1, "pareto": 0.5, False: 0}[scale]
    gain = factor ** (1 - power)

    def eigensolver(request: EigenRequest) -> Solution:
        return estimate.eigensolver(request._replace(total=estimate.total)).scaled_by(gain)

    return replace(
        estimate,
        scaling=Scaling(means, deviations * factor**0.5, multipliers * factor ** (-power / 2)),
        total=estimate.total * gain,
        eigensolver=eigensolver,
    )
