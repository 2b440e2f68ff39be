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
from eigenlens.model.estimation import Estimation
from eigenlens.model.model import Model
from eigenlens.options import Options
from eigenlens.stats import missing

_ORDINARY, _DEFAULTS = Estimation(), Options()
_ROBUST_LIMIT = 3.0  # standard deviations: a robust fit predicts from no value beyond them


class _Regression(NamedTuple):
    """How gaps follow from the other cells of standardised rows."""

    model: missing.LowRank  # of the rows less `means`, in `units`
    means: Floats | None = None
    units: Floats | None = None
    limits: Floats | None = None

    def fill(self, z: Floats) -> Floats:
        known = z if self.means is None else z - self.means
        known = known if self.limits is None else np.clip(known, -self.limits, self.limits)
        if self.units is None:
            filled = missing.fill(known, *self.model)
        else:
            filled = missing.fill(known / self.units, *self.model) * self.units
        if known is z:
            return filled
        return np.where(np.isnan(z), filled if self.means is None else filled + self.means, z)


@dataclass(frozen=True)
class Imputer:
    """The part of a model that stands in for the cells that a row lacks."""

    scaling: Scaling
    axes: Floats
    eigenvalues: Floats
    noise: float
    n: float | None = None  # the effective number of rows fitted; None takes the model as exact
    estimation: Estimation = _ORDINARY
    options: Options = _DEFAULTS

    @classmethod
    def of(cls, model: Model) -> "Imputer":
        # Taken as exact, the model of an imputing fit gives back the very cells that it used.
        n = model.n_effective if model.estimation.imputation_noise is None else None
        components = model.axes, model.eigenvalues, model.noise
        return cls(model.scaling, *components, n, model.estimation, model.options)

    @cached_property
    def _regression(self) -> _Regression:
        """The model, with noise added for all that makes it less exact than it claims to be."""
        model = missing.LowRank(self.axes, self.eigenvalues, self.noise)
        if self.n is None:
            return _Regression(model)
        estimation, variances = self.estimation, self.scaling.variances
        means = units = None
        if estimation.column_means is not None:
            means = estimation.column_means * self.scaling.multipliers
            bessel = self.n / (self.n - self.options.ddof)
            model, variances = missing.centred(model, variances, means * np.sqrt(bessel))
        shared_rows = max(self.n * (1 - estimation.gap_share) ** 2, 2)
        model = model.plus(missing.ridge_against_overfitting(model, variances, shared_rows))
        ridge, information = estimation.ridge, estimation.information
        if ridge is not None or information is not None:
            # An item is its normal variable, which the model describes, and its levels' error.
            informative = np.ones(len(variances)) if information is None else information
            extra = 1 - informative if ridge is None else 1 - informative + ridge
            model, units = missing.with_unequal_noise(
                model, np.sqrt(informative), extra * variances
            )
        limits = _ROBUST_LIMIT * np.sqrt(variances) if self.options.robust else None
        return _Regression(model, means, units, limits)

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
                expected = to_host(z) * self.scaling.scales + self.scaling.means
                means = self.estimation.column_means
                means = self.scaling.means if means is None else means
                np.copyto(expected, means, where=np.isnan(expected))
                np.copyto(values, expected, where=to_host(gaps))
            yield in_precision(like(z, values), precision(block.values))
