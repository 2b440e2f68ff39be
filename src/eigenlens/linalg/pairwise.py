"""The moments of a block with gaps: for each pair of columns, over the rows that have both."""

from typing import Any

import numpy as np

from eigenlens.data.source import Block
from eigenlens.data.storage import (
    Floats,
    Precision,
    like,
    namespace,
    to_host,
)
from eigenlens.linalg.moments import Moments, ratio, totals_of
from eigenlens.linalg.tiles import (
    accumulate,
    column_sums,
    dense_tiles,
    sample_rows,
)


def pilot_shift_with_gaps(block: Block) -> Floats:
    """The mean of the cells that a few rows have."""
    sample = sample_rows(block.values)
    xp = namespace(sample)
    present = ~xp.isnan(sample)
    sums = to_host(xp.sum(xp.where(present, sample, xp.zeros_like(sample)), axis=0))
    return np.asarray(
        ratio(sums, to_host(xp.sum(xp.astype(present, xp.int32), axis=0))), np.float64
    )


def pair_moments_about(block: Block, shift: Floats, dtype: Precision, cross: bool) -> Moments:
    """The moments of each pair of columns over the rows that have both."""
    totals: list[Any] = [None] * 6
    seen = None
    for rows, tile in dense_tiles(block.values, shift, len(shift)):
        xp = namespace(tile)
        absent = xp.isnan(tile)
        present = xp.astype(~absent, tile.dtype)
        tile = xp.where(absent, xp.zeros_like(tile[:1, :1]), tile)
        seen = accumulate(seen, column_sums(present))
        if block.weights is None:
            # float32 counts exactly in half the time, but a device may round it to three digits.
            ones = present.astype(np.float32) if isinstance(present, np.ndarray) else present
            terms = [
                ones.T @ ones,
                present.T @ tile,
                present.T @ (tile * tile),
                tile.T @ tile,
            ]
        else:
            w = like(tile, block.weights[rows, None])
            shares, counts = present * w, present * xp.sign(w)
            terms = [
                shares.T @ present,
                shares.T @ tile,
                shares.T @ (tile * tile),
                (tile * w).T @ tile,
            ]
            terms += [shares.T @ shares, counts.T @ counts]
        totals = [accumulate(total, term) for total, term in zip(totals, terms, strict=False)]
    totals = [to_host(total) for total in totals]
    weight, sums, squares, products = totals[:4]
    weight_square, counted = totals[4:] or (weight, weight)
    offset = ratio(sums, weight)
    squares -= sums * offset
    products -= sums.T * offset
    assert seen is not None
    gaps = len(block) - seen.astype(np.int64)
    return Moments(
        totals_of(block),
        counted,
        weight,
        weight_square,
        shift,
        offset,
        squares,
        products,
        gaps=gaps,
    )
