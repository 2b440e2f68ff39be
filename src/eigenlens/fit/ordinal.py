"""Spearman's and polychoric correlations."""

import numpy as np

from eigenlens.data.source import Block, Source
from eigenlens.data.storage import Floats
from eigenlens.fit.dense_rows import dense_rows, source_like
from eigenlens.fit.estimate import Estimate, Specification
from eigenlens.fit.pairs import Pairs, with_pair_errors
from eigenlens.fit.pairwise import MatrixByPairs, pairwise
from eigenlens.linalg.measure import moments_of
from eigenlens.linalg.moments import Moments
from eigenlens.linalg.scaling import matrix_of, standardise
from eigenlens.model.estimation import Estimation
from eigenlens.notes import Note
from eigenlens.stats.adequacy import squared_correlations
from eigenlens.stats.ordinal import spearman
from eigenlens.stats.polychoric import polychoric


def ordinal(source: Source, spec: Specification) -> Estimate:
    block, gaps, notes = dense_rows(source, spec.options)
    kind, precision = spec.options.correlation, source.precision
    cross = bool(gaps.any()) or kind == "polychoric"
    moments = moments_of(source_like(source, block), np.float64, cross, pairwise=True)
    pairs = None
    if moments.pairwise:
        pairs = Pairs.of(moments, precision, spec.options, spec.variables)
        pairs.check_related()
    correlations, information = _correlations(block, kind)
    matrix = MatrixByPairs(moments, precision, spec, kind, correlations)
    if pairs is None:
        return matrix.estimate(_of_complete_items(moments, source, spec, information)).noting(
            *notes
        )

    notes += (pairs.note("gaps-pairwise"), *pairs.thin_notes())
    if dependence := pairs.dependence():
        notes += (Note("gaps-dependent-ordinal", **dependence._asdict()),)
    estimate = pairwise(matrix, pairs, spec, information).noting(*notes)
    if kind == "polychoric":
        return estimate
    shared, among_varying = pairs.among_varying(pairs.rows), pairs.among_varying(correlations)
    return estimate.noting(squared_correlations=squared_correlations(among_varying, shared))


def _correlations(block: Block, kind: str) -> tuple[Floats, Floats | None]:
    """And for polychoric ones, how much of its normal variable each item tells."""
    if kind == "spearman":
        return spearman(block.values), None
    return polychoric(block.values, block.variables, block.weights)


def _of_complete_items(
    moments: Moments, source: Source, spec: Specification, information: Floats | None
) -> Estimation:
    """Ranks of noise correlate as its values do, and polychoric correlations more widely.

    Items are independent just if their normal variables are, so Pearson's correlations test that.
    """
    if information is None:
        return Estimation()
    scaling = standardise(moments, spec.options, source.precision)
    pearson = matrix_of(moments, scaling, spec.options)
    estimation = Estimation(
        information=information,
        squared_correlations=squared_correlations(pearson, moments.totals.effective),
    )
    told = information[scaling.multipliers > 0]
    return with_pair_errors(estimation, 1 / np.sqrt(np.outer(told, told)))
