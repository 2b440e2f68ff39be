"""The step that every route ends in: what holds no variance goes, and signs follow one rule."""

import numpy as np

from eigenlens.data.storage import Floats


def signs(columns: Floats) -> Floats:
    """±1 for each column, to make its sum positive, or else its first entry of the largest size."""
    sums, sizes = np.add.reduce(columns), np.abs(columns)
    balanced = np.abs(sums) <= 1e-3 * np.add.reduce(sizes)
    if np.count_nonzero(balanced):
        first = np.argmax(sizes >= (1 - 1e-3) * sizes.max(axis=0), axis=0)
        sums = np.where(balanced, columns[first, np.arange(len(first))], sums)
    return np.copysign(1.0, sums)


def above_rounding(values: Floats, axes: Floats, rounding: Floats) -> Floats | None:
    """Which components hold more variance than the input's rounding explains; None for all."""
    if values[-1] > rounding.max():
        return None
    real = values > rounding @ axes**2
    real[0] = True  # of columns that are not constant
    return None if real.all() else real


def finished(axes: Floats, multipliers: Floats) -> Floats:
    """Signed axes, on which constant columns have exactly no weight."""
    axes = np.multiply(axes, signs(axes), order="C")
    if np.count_nonzero(multipliers) < len(multipliers):
        axes[multipliers == 0] = 0
    return axes
