"""Spearman's and polychoric correlations."""

import numpy as np

from eigenlens.data.source import Block, Source
from eigenlens.data.storage import Floats, Precision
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
        pairs.check_related(spec.options)
        notes += (pairs.note("gaps-pairwise"), *pairs.thin_notes())
        if dependence := pairs.dependence():
            notes += (Note("gaps-dependent-ordinal", **dependence._asdict()),)
    by_kind = _spearman if kind == "spearman" else _polychoric
    return by_kind(block, moments, pairs, precision, spec).noting(*notes)


def _spearman(
    block: Block, moments: Moments, pairs: Pairs | None, precision: Precision, spec: Specification
) -> Estimate:
    """The ranks of noise correlate as its values do."""
    correlations = spearman(block.values)
    matrix = MatrixByPairs(moments, precision, spec, "spearman", correlations)
    if pairs is None:
        return matrix.estimate(Estimation())
    squares = squared_correlations(correlations, pairs.rows)
    return pairwise(matrix, pairs, spec).noting(squared_correlations=squares)


def _polychoric(
    block: Block, moments: Moments, pairs: Pairs | None, precision: Precision, spec: Specification
) -> Estimate:
    """Items are independent just if their normal variables are, so Pearson's correlations, whose
    distribution is the better known, test that."""
    correlations, information, kurtosis = polychoric(block.values, block.variables, block.weights)
    matrix = MatrixByPairs(moments, precision, spec, "polychoric", correlations)
    scaling = standardise(moments, spec.options, precision)
    varying = scaling.multipliers > 0
    rows: Floats | float
    if pairs is None:
        errors = 1 / np.sqrt(np.outer(information[varying], information[varying]))
        estimation = with_pair_errors(Estimation(information=information), errors, scaling)
        estimate = matrix.estimate(estimation)
        pearson, rows = matrix_of(moments, scaling, spec.options), moments.totals.effective
    else:
        estimate = pairwise(matrix, pairs, spec, information)
        pearson, rows = pairs.correlations, pairs.rows[np.ix_(varying, varying)]
    squares = squared_correlations(pearson[np.ix_(varying, varying)], rows, kurtosis[varying])
    return estimate.noting(squared_correlations=squares)
