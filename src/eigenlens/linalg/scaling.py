"""How columns are standardised: z = (x - mean) * multiplier."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenlens.data.storage import Floats, Precision
from eigenlens.errors import InputError
from eigenlens.linalg.moments import Moments, ratio
from eigenlens.linalg.rounding import EPSILON
from eigenlens.options import Options


class Scaling(NamedTuple):
    means: Floats  # zero without centring
    deviations: Floats  # about `means`; zero for a constant column
    multipliers: Floats  # 1 / scale; zero for a constant column, which so takes no part

    @property
    def variances(self) -> Floats:
        """Of the standardised columns: the diagonal of the matrix analysed."""
        return (self.deviations * self.multipliers) ** 2

    @property
    def scales(self) -> Floats:
        return 1 / np.where(self.multipliers > 0, self.multipliers, 1)

    def rounding(self, precision: Precision) -> Floats:
        """The variance that rounding the input may have added to each standardised column."""
        blur = EPSILON[precision] * (np.abs(self.means) + 8 * self.deviations)
        return (blur * self.multipliers) ** 2

    def suits_float32(self) -> bool:
        """Whether the squares that matter, and their sums, stay within its range."""
        sizes = np.abs(self.means) + self.deviations
        tiny = (sizes < 1e-10) & (sizes > 0)
        # Beside larger columns, tiny ones may underflow unless they are scaled up.
        negligible = (self.multipliers <= 1) & (self.deviations.max() > 1e-5)
        return bool(sizes.max() < 1e10 and not np.any(tiny & ~negligible))

    def centring(
        self, max_offset: float, sparse: bool, single: bool
    ) -> tuple[Floats | None, Floats]:
        """The mean as a shift to take off the tiles, and an offset to take off their products.

        Means within `max_offset` deviations of zero need no shift, which spares copying the tiles.
        A sparse column is shifted only if it is mostly filled, as a mean past one deviation shows.
        `single` makes the shift a float32.
        """
        needed = (
            np.abs(self.means) > (max(max_offset, 1) if sparse else max_offset) * self.deviations
        )
        if not needed.any() or (sparse and self._hardly_cancel(needed, max_offset)):
            return None, self.means
        shift = self.means * needed if sparse else self.means
        shift = shift.astype(np.float32).astype(np.float64) if single else shift
        return shift, self.means - shift

    def _hardly_cancel(self, columns: NDArray[np.bool], max_offset: float) -> bool:
        """Whether these means are only a little too far, and small beside the total variance.

        Single-cell data always has a few such genes, and shifting a sparse tile costs as much as
        five products. "A little" is up to the limit squared, so that a limit of zero stays so.
        """
        means = np.abs(self.means[columns])
        near = np.all(means <= max_offset**2 * self.deviations[columns])
        return bool(
            near and np.sum((means * self.multipliers[columns]) ** 2) <= self.variances.sum()
        )


def standardise(moments: Moments, options: Options, precision: Precision) -> Scaling:
    """The scaling that the options ask for. `moments` are about zero if they do not centre."""
    own = moments.by_column()
    means = own.shift + own.offset
    deviations = np.sqrt(own.squares / own.divisor(options.ddof))
    deviations *= deviations > 2 * EPSILON[precision] * np.abs(means)
    if own.unit is not None:
        means, deviations = means * own.unit, deviations * own.unit
        if options.scale is False and not 1e-150 < deviations.max() < 1e150 and deviations.any():
            raise InputError(
                "variances-out-of-range",
                "The columns' variances lie outside the range of float64. "
                "Change their units, or standardise them with `scale=True`.",
                remedy={"scale": True},
            )
    return scaled(means, deviations, options.scale)


def scaled(means: Floats, deviations: Floats, scale: bool | str) -> Scaling:
    if scale is False:
        return Scaling(means, deviations, np.sign(deviations))
    scales = deviations if scale is True else np.sqrt(deviations)
    return Scaling(means, deviations, ratio(1.0, scales))


def matrix_of(moments: Moments, scaling: Scaling, options: Options) -> Floats:
    """The matrix analysed. It is written over `moments.cross`, which may be large."""
    matrix, moments.cross = moments.cross, None
    assert matrix is not None
    factors = scaling.multipliers if moments.unit is None else scaling.multipliers * moments.unit
    if not moments.pairwise:
        factors = factors / np.sqrt(moments.divisor(options.ddof))
    elif options.scale is True:  # each pair by its own deviations, where both of them vary there
        lengths = np.sqrt(np.maximum(moments.squares, 0))
        lengths *= moments.squares > 1e-12 * moments.weight * moments.offset**2
        matrix, factors = ratio(matrix, lengths * lengths.T), np.sign(factors)
    else:
        with np.errstate(invalid="ignore"):
            matrix = ratio(matrix, moments.divisor(options.ddof))
    matrix *= factors
    matrix *= factors[:, None]
    return matrix
