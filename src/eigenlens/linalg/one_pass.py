"""Moments of rows that cannot be read again.

A cross-product loses its weakest directions, and there will be no second pass to refine them. So
wherever one is ill conditioned an R factor is kept beside it, and R factors are merged by QR.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from eigenlens.data.memory import MemorySource
from eigenlens.data.source import Block, Source
from eigenlens.data.storage import Floats
from eigenlens.linalg.eigenpairs import EigenRequest
from eigenlens.linalg.measure import measure, moments_of
from eigenlens.linalg.moments import Moments, aligned, is_above, merge, ratio
from eigenlens.linalg.precision import TOLERANCE
from eigenlens.linalg.refinement import Eigenbasis
from eigenlens.linalg.rounding import FORMING_ERROR, VALUE_TOLERANCE
from eigenlens.linalg.scaling import Scaling
from eigenlens.linalg.spectrum import make_accurate
from eigenlens.linalg.spot_checks import Checker
from eigenlens.linalg.table_operators import CovarianceOperator
from eigenlens.options import Options


def one_pass_moments(source: Source, pairwise: bool) -> Moments:
    return source.fold(partial(_measure, pairwise=pairwise), _merge, source.n_columns)


def extended(earlier: Moments | None, source: Source) -> Moments:
    """The earlier moments with the rows of one more source."""
    if earlier is not None and earlier.r_factor is None and source.in_memory:
        # Only the sum has to be well conditioned, and a short batch by itself never is.
        whole = merge(earlier, moments_of(source, np.float64, cross=True))
        if _is_well_conditioned(whole):
            return whole
    moments = one_pass_moments(source, pairwise=False)
    return moments if earlier is None else _merge(earlier, moments)


def _measure(block: Block, pairwise: bool) -> Moments:
    moments = measure(block, np.float64, True, pairwise)
    if moments.pairwise or _is_well_conditioned(moments):
        return moments
    # In correlations, so that differing units do not count as ill-conditioning.
    matrix, lengths = moments.correlations()
    unit = 1.0 if moments.unit is None else moments.unit
    deviations = lengths * unit / np.sqrt(moments.weight)
    scaling = Scaling(moments.own_mean, deviations, ratio(1.0, lengths) / unit)
    rows = MemorySource(block, threaded=False)
    operator = CovarianceOperator(rows, scaling, 1.0, Options(), compiled=False)
    dense = operator.adopt(matrix, np.float64, moments.cancellation)
    basis, rank = Eigenbasis.of(matrix), int(np.count_nonzero(lengths))
    request = EigenRequest(max_rank=rank, total=rank, tol=TOLERANCE[np.float64], seed=0)
    make_accurate(basis, dense, Checker(operator, np.float64, request), rank)
    real = basis.values > 0
    r_factor = np.sqrt(basis.values[real])[:, None] * basis.vectors[:, real].T * lengths
    return replace(moments, r_factor=r_factor)


def _merge(a: Moments, b: Moments) -> Moments:
    whole = merge(a, b)
    if not (whole.pairwise or _is_well_conditioned(whole)):
        a, b, delta, between = aligned(a, b)
        factors = np.vstack([r_factor_of(a), r_factor_of(b), np.sqrt(between) * delta])
        whole.r_factor = np.asarray(np.linalg.qr(factors, mode="r"))
    return whole


def _is_well_conditioned(moments: Moments) -> bool:
    """Whether the cross-product is within tolerance in every direction, and not just the large."""
    matrix, _ = moments.correlations()
    floor = FORMING_ERROR * (1 + moments.cancellation) / VALUE_TOLERANCE[np.float64]
    return is_above(matrix, floor * matrix.diagonal())


def r_factor_of(moments: Moments) -> Floats:
    """Where no R factor was kept the cross-product is well conditioned, and Cholesky gives one."""
    if moments.r_factor is not None:
        return moments.r_factor
    matrix, lengths = moments.correlations()
    np.fill_diagonal(matrix, 1)
    return np.linalg.cholesky(matrix).T * lengths
