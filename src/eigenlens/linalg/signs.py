"""The sign of each component, which every route and rotation sets by one rule."""

import numpy as np

from eigenlens.data.storage import Floats

_CELLS = 1 << 16  # at a time, so that no copy of many long axes is made


def signs(columns: Floats) -> Floats:
    """±1 for each column, to make its sum positive, or else its first entry of the largest size."""
    sums, step = np.add.reduce(columns), _CELLS // max(columns.shape[1], 1) + 1
    sizes = sum(np.add.reduce(np.abs(columns[i : i + step])) for i in range(0, len(columns), step))
    balanced = np.abs(sums) <= 1e-3 * sizes
    if np.count_nonzero(balanced):
        return np.where(balanced, signs_of_largest(columns, 1e-3), np.copysign(1.0, sums))
    return np.copysign(1.0, sums)


def signs_of_largest(columns: Floats, tolerance: float) -> Floats:
    """The sign of each column's first entry that is within `tolerance` of the largest in size."""
    high, low = columns.max(axis=0), columns.min(axis=0)
    result, large = np.copysign(1.0, high + low), (1 - tolerance) * np.maximum(high, -low)
    tied = np.flatnonzero(np.minimum(high, -low) >= large)
    if len(tied):
        first = np.argmax(np.abs(columns[:, tied]) >= large[tied], axis=0)
        result[tied] = np.copysign(1.0, columns[first, tied])
    return result
