"""The first pass: the moments of one block, exact however far from zero its columns lie.

This is the shifted-data algorithm: sums are taken about a shift near the mean, so that taking off
the rest of the mean cancels few digits. NaN and infinity are looked for once they show in a sum.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from math import isfinite

import numpy as np

from eigenlens.data.source import Block, Source
from eigenlens.data.storage import (
    Array,
    Densified,
    Floats,
    Precision,
    is_sparse,
    namespace,
    precision,
    to_host,
)
from eigenlens.errors import InputError
from eigenlens.linalg import tiles as tiling
from eigenlens.linalg.moments import Moments, merge, power_of_two, totals_of
from eigenlens.linalg.pairwise import pair_moments_about, pilot_shift_with_gaps
from eigenlens.linalg.tiles import (
    accumulate,
    column_squares,
    column_sums,
    dense_tiles,
    mirror,
    rescaled,
    sample_rows,
    tiles,
    upper_cross_product,
)
from eigenlens.linalg.whole_numbers import whole_number_moments

_PILOT_ERROR = 3.0  # standard deviations by which a pilot estimate may miss the mean
# How many standard deviations from zero a mean may lie, and be taken off only after the summing.
_MAX_OFFSET_OF_SQUARES = {np.float32: 4.0, np.float64: 100.0}
_MAX_OFFSET_OF_PRODUCTS = {np.float32: 1.0, np.float64: 8.0}
_SAFE = {np.float32: 1e10, np.float64: 1e100}  # magnitudes whose squares are in range, with room


class GapError(InputError):
    """A gap turned up in a pass that has no way to treat it."""


def moments_of(source: Source, dtype: Precision, cross: bool, pairwise: bool = False) -> Moments:
    """The moments of a whole table, in one pass; without `cross`, of each column alone."""
    kernel = partial(measure, dtype=dtype, cross=cross, pairwise=pairwise)
    return source.fold(kernel, merge, source.n_columns if cross else 4)


def measure(block: Block, dtype: Precision, cross: bool, pairwise: bool) -> Moments:
    """The moments of a block, worked in `dtype`. Gaps raise GapError unless `pairwise`."""
    if is_sparse(block.values):
        if cross and tiling.is_dense_enough(block.values):
            block = replace(block, values=Densified(block.values))
        else:
            dtype = np.float64  # which is no slower here, and spares most columns a shift
    with np.errstate(all="ignore"):
        if (
            cross
            and _is_tiny(block)
            and _is_accurate(tiny := _two_pass(block), 1, _SAFE[np.float64])
        ):
            return tiny
        if cross and dtype is np.float64 and (exact := whole_number_moments(block)):
            return exact
        max_offset = _MAX_OFFSET_OF_PRODUCTS[dtype] if cross else _MAX_OFFSET_OF_SQUARES[dtype]
        sample = to_host(sample_rows(block.values))
        shift = _pilot_shift(block.values, sample, dtype, max_offset)
        if isfinite(shift @ shift):
            unit = _units_against_underflow(sample) if dtype is np.float32 else None
            moments = _moments_about(block, shift, dtype, cross, unit)
            if _is_accurate(moments, max_offset + _PILOT_ERROR, _SAFE[dtype]):
                if unit is None:
                    return moments
                return replace(moments.in_units(np.ones_like(unit)), unit=None)
        return _measure_in_float64(block, cross, pairwise)


def _is_tiny(block: Block) -> bool:
    values = block.values
    return type(values) is np.ndarray and values.size <= tiling.FEW_CELLS and block.weights is None


def _two_pass(block: Block) -> Moments:
    """The corrected two-pass algorithm, which takes the fewest calls on a tiny table."""
    n, totals = len(block), totals_of(block)
    ones = np.ones(n)
    shift = ones @ block.values.astype(np.float64, copy=False) / n
    tile = np.subtract(block.values, shift, dtype=np.float64)
    offset = ones @ tile / n
    cross = tile.T @ tile
    cross -= offset[:, None] * (n * offset)
    return Moments(totals, n, n, n, shift, offset, cross.diagonal().copy(), cross)


def _units_against_underflow(sample: Floats) -> Floats | None:
    """Powers of two that keep squares within float32. A network's dead units can be 1e-30."""
    sizes = np.abs(sample).max(axis=0).astype(np.float64)
    tiny = (sizes > 0) & (sizes < 100 / _SAFE[np.float32])
    return np.where(tiny, power_of_two(sizes), 1) if tiny.any() else None


def _pilot_shift(values: Array, sample: Floats, dtype: Precision, max_offset: float) -> Floats:
    """A shift near the mean of a few rows, or zero where that will do, which spares a copy."""
    steps = np.subtract(sample, sample[0], dtype=np.float64)
    mean_step = np.add.reduce(steps) / len(steps)
    mean = sample[0] + mean_step  # which is exact for a constant column
    # The mean absolute deviation, scaled to a normal standard deviation, cannot overflow.
    spread = np.add.reduce(np.abs(steps - mean_step)) * (1.25 / len(steps))
    near_zero = np.abs(mean) <= max_offset * spread
    if is_sparse(values):
        # A shift fills its column, and so is only for those that are filled already.
        mean *= sample.all(axis=0) & ~(np.abs(mean) <= max(max_offset, 1) * spread)
    elif sample.dtype == dtype and near_zero.all():
        return np.zeros_like(mean)
    if dtype is np.float32:
        # On a coarse grid, whole numbers stay whole, and their products exact.
        grid = power_of_two(spread / 2)
        mean = np.where(spread > 0, np.round(mean / grid) * grid, mean)
        return mean.astype(precision(values)).astype(np.float64)
    return np.asarray(mean, np.float64)


def _sums(
    block: Block, shift: Floats, dtype: Precision, cross: bool, unit: Floats | None
) -> tuple[Floats, Floats]:
    """Σw(x - shift) / unit, and its weighted squares or all its products."""
    p = len(shift)
    sums = squares = None
    roots = None if block.weights is None else np.sqrt(block.weights)
    shifted = bool(np.count_nonzero(shift))
    for rows, tile in tiles(block.values, shift if shifted else None, dtype, p if cross else 1):
        weights = None if roots is None else roots[rows]
        tile = rescaled(tile, weights, None if unit is None else 1 / unit, overwrite=shifted)
        sums = accumulate(sums, column_sums(tile, weights))
        squares = accumulate(squares, upper_cross_product(tile) if cross else column_squares(tile))
    assert sums is not None
    return sums, mirror(to_host(squares)) if cross else to_host(squares)


def _moments_about(
    block: Block, shift: Floats, dtype: Precision, cross: bool, unit: Floats | None = None
) -> Moments:
    sums, squares = _sums(block, shift, dtype, cross, unit)
    totals = totals_of(block)
    offset = sums / (totals.weight or 1)
    matrix = None
    if cross:
        matrix = squares
        for start in range(0, len(shift), 256):  # in strips, to spare a second matrix
            matrix[start : start + 256] -= sums[start : start + 256, None] * offset
        squares = matrix.diagonal().copy()
    else:
        squares -= sums * offset
    shift = shift if unit is None else shift / unit
    return Moments(totals, *totals[1:], shift, offset, squares, matrix, unit=unit)


def _is_accurate(moments: Moments, limit: float, safe: float) -> bool:
    """Whether the shift was within `limit` deviations, and no square left the range of floats."""
    squares = moments.squares
    lowest = squares.min()
    if lowest < 0:
        return False
    if not safe**-2 < lowest <= squares.max() < safe**2 and _out_of_range(moments, safe):
        return False
    moments.cancellation = moments.offset * moments.offset / (squares + 1e-300) * moments.weight
    return bool(moments.cancellation.max() <= limit**2)


def _out_of_range(moments: Moments, safe: float) -> bool:
    size = np.abs(moments.shift) + np.abs(moments.offset) + np.sqrt(np.abs(moments.squares))
    return not np.all((size < safe) & ((size > 1 / safe) | (size == 0)))


def first_cell(block: Block, test: str) -> tuple[int, int] | None:
    """The row and column of the first cell that passes the `test`: "isinf" or "isnan"."""
    for rows, tile in tiles(block.values, None, precision(block.values), 1):
        if is_sparse(tile):
            if getattr(np, test)(tile.data).any():
                cells = tile.tocoo()
                found = getattr(np, test)(cells.data)
                row, column = min(zip(cells.row[found], cells.col[found], strict=True))
                return rows.start + int(row), int(column)
        elif (xp := namespace(tile)).any(found := getattr(xp, test)(tile)):
            row, column = (int(index[0]) for index in xp.nonzero(found))
            return rows.start + row, column
    return None


def refuse_infinity(block: Block) -> None:
    if cell := first_cell(block, "isinf"):
        raise InputError(
            "infinite-cell",
            "The cell at {cell} is infinite. Correct it, or leave it empty as a gap.",
            cell=block.cell(*cell),
        )


def _measure_in_float64(block: Block, cross: bool, pairwise: bool) -> Moments:
    """The slow way, in float64, for gaps, extreme magnitudes, and a pilot that missed."""
    gap = first_cell(block, "isnan")
    if gap and not (pairwise and cross):
        refuse_infinity(block)
        raise GapError(
            "missing-value",
            "The cell at {cell} is empty (NaN). Fill it, or choose how to treat missing values: "
            "`missing=pairwise`, `missing=impute` or `missing=drop`.",
            cell=block.cell(*gap),
        )
    about = pair_moments_about if gap else _moments_about
    if gap:
        shift = pilot_shift_with_gaps(block)
    else:
        shift = _pilot_shift(block.values, to_host(sample_rows(block.values)), np.float64, 0.0)
    moments = about(block, np.nan_to_num(shift, posinf=0, neginf=0), np.float64, cross)
    for _ in range(8):
        own = moments.by_column()
        if _is_accurate(own, _PILOT_ERROR, _SAFE[np.float64]):
            moments.cancellation = own.cancellation
            return moments
        if _out_of_range(own, _SAFE[np.float64]):
            refuse_infinity(block)
            if 0 < moments.totals.counted < len(block):  # rows of no weight must not set the units
                counted = block.only(np.flatnonzero(np.asarray(block.weights)))
                return replace(_measure_in_float64(counted, cross, pairwise), totals=moments.totals)
            if ((unit := _units(block)) != 1).any():
                return reduce(merge, _in_units(block, unit, cross, pairwise))
        far = own.offset**2 * own.weight > own.squares  # so over half filled, if it is sparse
        shift = np.where(far, own.shift + own.offset, own.shift)
        if np.array_equal(shift, own.shift):
            break
        moments = about(block, shift, np.float64, cross)
    moments.squares = np.maximum(moments.squares, 0)
    return moments


def _units(block: Block) -> Floats:
    """A power of two near each column's largest magnitude."""
    size = np.zeros(len(block.variables))
    for _, tile in dense_tiles(block.values, None):
        xp = namespace(tile)
        cells = xp.where(xp.isnan(tile), xp.zeros_like(tile), xp.abs(tile))
        size = np.maximum(size, to_host(xp.max(cells, axis=0)))
    return np.where(size > 0, power_of_two(np.maximum(size, np.finfo(np.float64).tiny)), 1)


def _in_units(block: Block, unit: Floats, cross: bool, pairwise: bool) -> Iterator[Moments]:
    for rows, tile in tiles(block.values, None, np.float64, 1):
        part = replace(
            block.between(rows.start, rows.stop), values=rescaled(tile, columns=1 / unit)
        )
        moments = _measure_in_float64(part, cross, pairwise)
        yield replace(moments, unit=unit if moments.unit is None else unit * moments.unit)
