"""A model's estimates of the missing values in rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eigenlens.data.source import Block
from eigenlens.data.storage import Array, Floats, dense_copy, like, namespace, precision, to_host
from eigenlens.linalg.measure import refuse_infinity
from eigenlens.linalg.scaling import Scaling
from eigenlens.linalg.tiles import dense_tiles, in_precision
from eigenlens.model.model import Model
from eigenlens.stats import missing


class _Regression(NamedTuple):
    """A normal model of the standardised variables over `units`, as `missing.fill` takes it."""

    axes: Floats
    eigenvalues: Floats
    noise: float
    units: Floats | None = None

    def fill(self, z: Floats) -> Floats:
        if self.units is None:
            return missing.fill(z, self.axes, self.eigenvalues, self.noise)
        filled = missing.fill(z / self.units, self.axes, self.eigenvalues, self.noise)
        filled *= self.units
        return filled


@dataclass(frozen=True)
class Imputer:
    """The part of a model that stands in for the cells that a row lacks."""

    scaling: Scaling
    axes: Floats
    eigenvalues: Floats
    noise: float
    rows: float | None = None  # that a pair of variables rests on; None takes the model as exact
    ridge: Floats | None = None  # these two as in `Estimation`
    information: Floats | None = None

    @classmethod
    def of(cls, model: Model) -> "Imputer":
        estimation = model.estimation
        parts = model.scaling, model.axes, model.eigenvalues, model.noise
        if estimation.imputation_noise is not None or model.n_effective is None:
            return cls(*parts)  # which gives back the very cells that an imputing fit used
        rows = max(model.n_effective * (1 - estimation.gap_share) ** 2, 2)
        return cls(*parts, rows, estimation.ridge, estimation.information)

    @cached_property
    def _regression(self) -> _Regression:
        """The model, with noise added for all that makes it less exact than it claims to be."""
        axes, eigenvalues, noise = self.axes, self.eigenvalues, self.noise
        if self.rows is None:
            return _Regression(axes, eigenvalues, noise)
        variances = self.scaling.variances
        added = missing.ridge_against_overfitting(axes, eigenvalues, noise, variances, self.rows)
        eigenvalues, noise = eigenvalues + added, noise + added
        if self.ridge is None and self.information is None:
            return _Regression(axes, eigenvalues, noise)
        # An item is its normal variable, which the model describes, and the error of its levels.
        told = np.ones(len(axes)) if self.information is None else self.information
        extra = (1 - told + (0 if self.ridge is None else self.ridge)) * variances
        units, axes, eigenvalues = missing.with_unequal_noise(
            axes, eigenvalues, noise, np.sqrt(told), extra
        )
        return _Regression(axes, eigenvalues, 1.0, units)

    def standardised(
        self, block: Block, fill: bool = True
    ) -> Iterator[tuple[slice, Array, Array | None]]:
        """Dense tiles of standardised rows with their gaps filled, and where those were."""
        for rows, tile in dense_tiles(block.values, self.scaling.means):
            xp = namespace(tile)
            with np.errstate(all="ignore"):
                z = tile * like(tile, self.scaling.multipliers)
                finite = bool(xp.isfinite(xp.sum(z)))
            if finite:
                yield rows, z, None
                continue
            refuse_infinity(block.between(rows.start, rows.stop))
            gaps = xp.isnan(z)
            if fill:
                z = like(z, self._regression.fill(to_host(z)))
            yield rows, z, gaps

    def __call__(self, block: Block) -> Iterator[Array]:
        """The rows in their own units, with the gaps filled. An empty row gets the means."""
        for rows, z, gaps in self.standardised(block):
            values = dense_copy(block.between(rows.start, rows.stop).values)
            if gaps is not None:
                expected = np.nan_to_num(to_host(z)) * self.scaling.scales + self.scaling.means
                np.copyto(values, expected, where=to_host(gaps))
            yield in_precision(like(z, values), precision(block.values))
