"""The maximum-likelihood estimate for rows with gaps. Each round of EM is one fold of a source."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from eigenlens.data.source import Block, Source
from eigenlens.data.storage import Floats, to_host
from eigenlens.fit.estimate import Estimate, Specification, estimate_by_matrix
from eigenlens.fit.pairs import Pairs
from eigenlens.linalg.moments import Moments
from eigenlens.linalg.plan import matrix_plan
from eigenlens.linalg.scaling import Scaling
from eigenlens.linalg.tiles import dense_tiles
from eigenlens.notes import Note
from eigenlens.stats.em import IncompleteRows, Maximum, Normal, maximise, products_of
from eigenlens.stats.missing import repair

HELD_CELLS = 1 << 22  # of the rows with gaps, which are then read once and not in every round
_PART_CELLS = 1 << 19
_MOST_VARIABLES_UNASKED = 500
_CHEAP_GAPS = 32  # in a row: solving for so many costs about what reading the row does
_MOST_WORK_UNASKED = 1e10  # operations a round, where rows have more gaps than that


def is_affordable(pairs: Pairs) -> bool:
    """Whether EM is cheap enough to be run unasked. A row with g gaps costs g³ a round."""
    shared, n, p = pairs.moments.counted, pairs.moments.totals.counted, len(pairs.names)
    # The mean of g², from the counts of the rows that lack both columns of a pair.
    gaps = np.sqrt(max(p * p - (2 * p * shared.trace() - shared.sum()) / n, 0))
    return p <= _MOST_VARIABLES_UNASKED and (
        gaps <= _CHEAP_GAPS or n * gaps**3 <= _MOST_WORK_UNASKED
    )


def em(source: Source, pairs: Pairs, spec: Specification) -> Estimate:
    estimation, spectrum = pairs.estimation(), pairs.spectrum(spec.preparation.weights)
    assert spectrum is not None
    p = len(pairs.varying)
    found, ridge = Maximum(np.empty(0), np.empty((0, 0)), 0, converged=True), 0.0
    if p:
        totals = pairs.moments.totals
        present = pairs.moments.weight.diagonal()[pairs.varying].mean() / totals.weight
        ridge = _ridge(spectrum, max(1 - float(present), 0), totals.effective)
        start = 0.97 * repair(pairs.among_varying(pairs.correlations))[0] + 0.03 * np.eye(p)
        found = maximise(_e_step(source, pairs), start, ridge)
    plan = matrix_plan(len(pairs.names), spec.options.solver, "there are gaps", spec.keep_matrix)
    estimate = estimate_by_matrix(_moments(found, pairs), source.precision, spec, plan)
    estimation = estimation._replace(
        missing="em", ridge=np.full(len(pairs.names), ridge), test_spectrum=spectrum
    )
    # The gaps' own variance gives the matrix a rank above the number of rows.
    rank = int(np.count_nonzero(estimate.scaling.multipliers)) - spec.preparation.redundant
    estimate = replace(estimate, estimation=estimation, max_rank=rank)
    if found.converged:
        return estimate
    return estimate.noting(Note("em-unsettled", rounds=found.rounds))


def _ridge(spectrum: Floats, gap_share: float, n: float) -> float:
    """What the E step adds to each variable's variance, so that its regressions do not overfit.

    They overfit as the variables near the rows in number, and in proportion to the variance that
    they cannot explain, for which the median eigenvalue stands. `scripts/error_rates.py` measures
    the result on real tables.
    """
    unexplained = max(float(np.median(spectrum)) * len(spectrum), 0.002)
    return 2.5 * gap_share**0.5 * min(len(spectrum) / n, 1) ** 1.5 * unexplained + 1e-9


class _FirstRound(NamedTuple):
    complete: Floats  # the products of the rows without gaps
    incomplete: tuple[IncompleteRows, ...]  # if they are held

    def merged(self, other: "_FirstRound") -> "_FirstRound":
        return _FirstRound(self.complete + other.complete, self.incomplete + other.incomplete)


def _e_step(source: Source, pairs: Pairs) -> Callable[[Normal], Floats]:
    """Sum the complete rows now. Each round then visits only the others."""
    p, scaling = source.n_columns, pairs.scaling
    hold = min(pairs.moments.totals.rows, int(pairs.moments.gaps.sum())) * p <= HELD_CELLS
    complete, held = source.fold(partial(_first_round, scaling, hold), _FirstRound.merged, p)

    def expected_products(normal: Normal) -> Floats:
        if hold:
            return sum((rows.expected_products(normal) for rows in held), complete)
        return complete + source.fold(partial(_later_round, scaling, normal), add, min(4 * p, 1000))

    return expected_products


def _first_round(scaling: Scaling, hold: bool, block: Block) -> _FirstRound:
    products, held = _no_products(scaling), []
    for rows, weights in _standardised(scaling, block):
        whole = ~np.isnan(rows.sum(axis=1))
        products += products_of(rows[whole], None if weights is None else weights[whole])
        if hold:
            held += _incomplete(rows, weights)
    return _FirstRound(products, tuple(held))


def _later_round(scaling: Scaling, normal: Normal, block: Block) -> Floats:
    parts = (part for tile in _standardised(scaling, block) for part in _incomplete(*tile))
    return sum((part.expected_products(normal) for part in parts), _no_products(scaling))


def _no_products(scaling: Scaling) -> Floats:
    return np.zeros((np.count_nonzero(scaling.multipliers) + 1,) * 2)


def _standardised(scaling: Scaling, block: Block) -> Iterator[tuple[Floats, Floats | None]]:
    """The block in parts on the host: its standardised columns that vary, and its weights."""
    if block.weights is not None:  # a row of no weight may hold anything
        block = block.only(np.flatnonzero(block.weights))
    varying = np.flatnonzero(scaling.multipliers)
    step = max(_PART_CELLS // len(scaling.means), 1)
    for start in range(0, len(block), step):
        part = block.between(start, start + step)
        rows = np.empty((len(part), len(varying)))
        for span, tile in dense_tiles(part.values, scaling.means):
            np.multiply(to_host(tile)[:, varying], scaling.multipliers[varying], out=rows[span])
        yield rows, part.weights


def _incomplete(rows: Floats, weights: Floats | None) -> list[IncompleteRows]:
    """Those with gaps, if there are any. An empty row tells nothing, and would only slow EM."""
    gaps = np.count_nonzero(np.isnan(rows), axis=1)
    chosen = (gaps > 0) & (gaps < rows.shape[1])
    if not chosen.any():
        return []
    return [IncompleteRows(rows[chosen], None if weights is None else weights[chosen])]


def _moments(found: Maximum, pairs: Pairs) -> Moments:
    """The moments of complete rows with those means and covariances, in standardised units."""
    totals, varying, p = pairs.moments.totals, pairs.varying, len(pairs.names)
    unit = pairs.scaling.scales
    offset, cross = np.zeros(p), np.zeros((p, p))
    offset[varying] = found.means
    cross[np.ix_(varying, varying)] = found.covariance * totals.weight
    shift = pairs.scaling.means / unit
    return Moments(totals, *totals[1:], shift, offset, cross.diagonal().copy(), cross, unit=unit)
