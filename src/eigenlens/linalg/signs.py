"""The sign of each component, which every route and rotation sets by one rule."""

import numpy as np

from eigenlens.data.storage import Floats


def signs(columns: Floats) -> Floats:
    """±1 for each column, to make its sum positive, or else its first entry of the largest size."""
    sums, sizes = np.add.reduce(columns), np.abs(columns)
    balanced = np.abs(sums) <= 1e-3 * np.add.reduce(sizes)
    if np.count_nonzero(balanced):
        sizes = sizes[:, balanced]
        first = np.argmax(sizes >= (1 - 1e-3) * sizes.max(axis=0), axis=0)
        sums[balanced] = columns[first, balanced]
    return np.copysign(1.0, sums)


def orient_axes(axes: Floats, varying: Floats) -> Floats:
    """Signed axes, with exactly no weight on the columns where `varying` is zero."""
    axes = np.multiply(axes, signs(axes), order="C")
    if np.count_nonzero(varying) < len(varying):
        axes[varying == 0] = 0
    return axes
