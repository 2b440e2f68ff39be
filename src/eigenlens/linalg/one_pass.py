"""Moments of rows that cannot be read again.

A cross-product loses its smallest directions, and there will be no second pass to recover them.
So wherever one is not sound, a root is kept beside it, and roots are merged by QR.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from eigenlens.data.memory import MemorySource
from eigenlens.data.source import Block, Source
from eigenlens.data.storage import Floats
from eigenlens.linalg.measure import measure, moments_of
from eigenlens.linalg.moments import Moments, aligned, is_above, merge, ratio, weakest_sound
from eigenlens.linalg.scaling import Scaling
from eigenlens.linalg.svd import refined_root
from eigenlens.linalg.table_operators import CovarianceOperator
from eigenlens.options import Options


def one_pass_moments(source: Source, pairwise: bool) -> Moments:
    return source.fold(partial(_measure, pairwise=pairwise), merge_once, source.n_columns)


def extended(earlier: Moments | None, source: Source) -> Moments:
    """With the rows of one more source. If the whole is sound, its parts need no look."""
    if earlier is not None and earlier.r_factor is None and isinstance(source, MemorySource):
        whole = merge(earlier, moments_of(source, np.float64, cross=True))
        if _is_sound(whole):
            return whole
    moments = one_pass_moments(source, pairwise=False)
    return moments if earlier is None else merge_once(earlier, moments)


def _measure(block: Block, pairwise: bool) -> Moments:
    moments = measure(block, np.float64, True, pairwise)
    if moments.pairwise or _is_sound(moments):
        return moments
    assert moments.cross is not None
    unit = np.ones_like(moments.shift) if moments.unit is None else moments.unit
    lengths = np.sqrt(moments.squares)
    scaling = Scaling(
        (moments.shift + moments.offset) * unit, lengths * unit / np.sqrt(moments.weight), 1 / unit
    )
    operator = CovarianceOperator(
        MemorySource(block, threaded=False), scaling, 1.0, Options(), compiled=False
    )
    operator.know(np.float64, moments.cross, moments.cancellation)
    return replace(moments, r_factor=refined_root(operator, lengths, np.float64))


def merge_once(a: Moments, b: Moments) -> Moments:
    whole = merge(a, b)
    if not (whole.pairwise or _is_sound(whole)):
        a, b, delta, between = aligned(a, b)
        factors = np.vstack([r_factor_of(a), r_factor_of(b), np.sqrt(between) * delta])
        whole.r_factor = np.asarray(np.linalg.qr(factors, mode="r"))
    return whole


def _correlations(moments: Moments) -> tuple[Floats, Floats]:
    assert moments.cross is not None
    lengths = np.sqrt(moments.squares)
    inverse = ratio(1.0, lengths)
    return moments.cross * inverse * inverse[:, None], lengths


def _is_sound(moments: Moments) -> bool:
    """Whether the cross-product is right in every direction, and not just the large ones."""
    matrix, _ = _correlations(moments)
    largest = np.abs(matrix).sum(axis=0).max() + moments.cancellation
    return is_above(matrix, weakest_sound(np.float64, largest) * matrix.diagonal())


def r_factor_of(moments: Moments) -> Floats:
    """Where no root was kept the cross-product is sound, and gives one."""
    if moments.r_factor is not None:
        return moments.r_factor
    matrix, lengths = _correlations(moments)
    np.fill_diagonal(matrix, 1)
    return np.linalg.cholesky(matrix).T * lengths
