"""Exact moments of small whole numbers, at the speed of float32.

Pixels, ratings, counts and dummies are such, whatever type stores them. float32 holds every whole
number up to 2²⁴, so their sums of products have no rounding error until they pass it.
"""

import numpy as np

from eigenlens.data.source import Block
from eigenlens.data.storage import Lazy
from eigenlens.linalg.moments import Moments, totals_of
from eigenlens.linalg.tiles import accumulate, column_sums, mirror, sample_rows, upper_cross_product

_EXACT = 2.0**24
_MIN_ROWS, _MAX_ROWS = 1024, 4096  # of a tile: 2²⁴ / 128², and more where values are smaller
# On fewer columns the product is too cheap to repay the conversion, and for floats the check.
_MIN_COLUMNS, _MIN_FLOAT_COLUMNS = 64, 100


def whole_number_moments(block: Block) -> Moments | None:
    """None if the block holds other values, or is too small to gain."""
    values, (n, p) = block.values, block.values.shape
    if not isinstance(values, np.ndarray | Lazy) or block.weights is not None or n < _MIN_ROWS:
        return None
    floats = values.dtype.kind == "f"
    if p < (_MIN_FLOAT_COLUMNS if floats else _MIN_COLUMNS):
        return None
    sample = sample_rows(values).astype(np.float64)
    low, high = sample.min(), sample.max()
    if not (high - low <= 256 and abs(high) < _EXACT / 2 and np.all(np.rint(sample) == sample)):
        return None
    shift = 0.0 if max(-low, high) <= 32 else float(np.ceil((low + high) / 2))
    rows = _MAX_ROWS if high - low <= 64 else _MIN_ROWS

    sums = cross = None
    for start in range(0, n, rows):
        span = slice(start, start + rows)
        part = values.take(span) if isinstance(values, Lazy) else values[span]
        tile = part.astype(np.float32)
        if floats and not np.array_equal(np.rint(tile, out=tile), part):
            return None
        if shift:
            tile -= shift
        products = upper_cross_product(tile)
        if products.diagonal().max() >= _EXACT:  # below it, so is every other partial sum
            return None
        sums, cross = accumulate(sums, column_sums(tile)), accumulate(cross, products)
    assert sums is not None and cross is not None
    mirror(cross)
    step = np.round(sums / n)  # whole numbers still, so moving the shift to the mean is exact too
    cross -= np.outer(sums, step)
    sums -= n * step
    cross -= np.outer(step, sums) + np.outer(sums / n, sums)
    squares, offset = cross.diagonal().copy(), sums / n
    return Moments(totals_of(block), n, n, n, shift + step, offset, squares, cross)
