"""Means and sums of squares and products, in a form that merges without loss."""

from dataclasses import dataclass, replace
from operator import add
from typing import Any, NamedTuple

import numpy as np

from eigenlens.data.source import Block
from eigenlens.data.storage import Floats


class Totals(NamedTuple):
    """Over all rows, with gaps or without."""

    rows: int
    counted: int  # rows of positive weight
    weight: float
    weight_square: float

    @property
    def effective(self) -> float:
        """The number of equally weighted rows that would be as informative."""
        return self.weight / self.weight_square * self.weight


def totals_of(block: Block) -> Totals:
    n, w = len(block), block.weights
    if w is None:
        return Totals(n, n, n, n)
    return Totals(n, int(np.count_nonzero(w)), float(w.sum()), float(w @ w))


@dataclass(slots=True)
class Moments:
    """Weighted moments of some rows about their mean, `shift + offset`.

    Two terms keep the digits by which far-off means differ. Where there are gaps, the fields from
    `counted` to `squares`, but for `shift`, are (p, p):
    entry i, j is that of column j over the rows shared with i.
    """

    totals: Totals
    counted: Any  # rows of positive weight
    weight: Any  # Σw
    weight_square: Any  # Σw²
    shift: Floats
    offset: Floats
    squares: Floats  # Σw(x - mean)²
    cross: Floats | None = None  # Σw(x - mean)(x - mean)'
    r_factor: Floats | None = None  # R'R = cross, where `cross` has lost digits that matter
    unit: Floats | None = None  # powers of two that the columns were divided by, if any
    cancellation: Any = 0.0  # each column's (offset / deviation)², in the block where it was worst
    gaps: Any = 0  # in each column

    @property
    def pairwise(self) -> bool:
        return self.offset.ndim == 2

    @property
    def mean(self) -> Floats:
        return self.shift + self.offset

    @property
    def own_mean(self) -> Floats:
        """`mean` in the columns' own units."""
        return self.mean if self.unit is None else self.mean * self.unit

    def correlations(self) -> tuple[Floats, Floats]:
        """The correlation matrix of complete rows, and the lengths of the centred columns."""
        assert self.cross is not None
        lengths = np.sqrt(self.squares)
        inverse = ratio(1.0, lengths)
        return self.cross * inverse * inverse[:, None], lengths

    def divisor(self, ddof: int) -> Any:
        """n - ddof, or its weighted form as in `numpy.cov`."""
        return self.weight - ddof * self.weight_square / self.weight

    def by_column(self) -> "Moments":
        """Each column's moments over the cells that it has."""
        if not self.pairwise:
            return self
        names = ("counted", "weight", "weight_square", "offset", "squares")
        own: dict[str, Any] = {name: np.diagonal(getattr(self, name)) for name in names}
        return replace(self, cross=None, **own)

    def about_zero(self) -> "Moments":
        """The moments of an analysis that does not centre."""
        mean, zero = self.shift + self.offset, np.zeros_like(self.shift)
        cross = None if self.cross is None else self.cross + _outer(mean, self.weight)
        r_factor = (
            None
            if self.r_factor is None
            else np.vstack([self.r_factor, np.sqrt(self.weight) * mean])
        )
        squares = self.squares + self.weight * mean**2
        return replace(
            self, shift=zero, offset=0 * mean, squares=squares, cross=cross, r_factor=r_factor
        )

    def in_units(self, unit: Floats) -> "Moments":
        factor = (1.0 if self.unit is None else self.unit) / unit
        return replace(
            self,
            shift=self.shift * factor,
            offset=self.offset * factor,
            squares=self.squares * factor * factor,
            cross=None if self.cross is None else self.cross * factor * factor[:, None],
            r_factor=None if self.r_factor is None else self.r_factor * factor,
            unit=unit,
        )

    def magnitude(self) -> Floats:
        """About how large each column's values are."""
        own = self.by_column()
        size = np.abs(own.shift + own.offset) + np.sqrt(ratio(own.squares, own.weight))
        return size if self.unit is None else size * self.unit


def ratio(top: Any, bottom: Any) -> Any:
    """top / bottom, and 0 where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.inf)


def is_above(matrix: Floats, floor: Floats) -> bool:
    """Whether matrix - diag(floor) is positive definite, apart from its rows of zeros."""
    lowered = matrix.copy()
    np.fill_diagonal(lowered, np.where(matrix.diagonal() > 0, matrix.diagonal() - floor, 1))
    try:
        np.linalg.cholesky(lowered)
    except np.linalg.LinAlgError:
        return False
    return True


def power_of_two(size: Floats) -> Floats:
    """The power of two at or below each size, so that dividing by it is exact."""
    return np.ldexp(0.5, np.frexp(size)[1])


def _outer(delta: Floats, weight: Any) -> Floats:
    return np.atleast_2d(delta).T * (delta * weight)


def aligned(a: Moments, b: Moments) -> tuple[Moments, Moments, Floats, Any]:
    """Both in the same units, the difference of their means, and its weight in the squares."""
    if a.unit is not None or b.unit is not None:
        unit = power_of_two(np.maximum(a.magnitude(), b.magnitude()))
        a, b = a.in_units(unit), b.in_units(unit)
    # A column that one part never saw has no shift there, and must not lend it to the whole.
    unseen = a.by_column().weight == 0
    if np.any(unseen):
        a = replace(a, shift=np.where(unseen, b.shift, a.shift))
    delta = (b.shift - a.shift) + (b.offset - a.offset)
    return a, b, delta, ratio(a.weight * b.weight, a.weight + b.weight)


def merge(a: Moments, b: Moments) -> Moments:
    """The moments of both sets of rows, by the formula of Chan, Golub and LeVeque."""
    a, b, delta, between = aligned(a, b)
    cross = None
    if a.cross is not None and b.cross is not None:
        cross = _outer(delta, between)
        cross += a.cross
        cross += b.cross
    weight = a.weight + b.weight
    return Moments(
        Totals(*map(add, a.totals, b.totals)),
        a.counted + b.counted,
        weight,
        a.weight_square + b.weight_square,
        a.shift,
        a.offset + delta * ratio(b.weight, weight),
        a.squares + b.squares + between * delta**2,
        cross,
        unit=a.unit,
        cancellation=np.maximum(a.cancellation, b.cancellation),
        gaps=a.gaps + b.gaps,
    )
