"""A model's estimates of the missing values in rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from eigenlens.data.source import Block
from eigenlens.data.storage import Array, Floats, dense_copy, like, namespace, precision, to_host
from eigenlens.linalg.measure import refuse_infinity
from eigenlens.linalg.scaling import Scaling
from eigenlens.linalg.tiles import dense_tiles, in_precision
from eigenlens.model.model import Model
from eigenlens.stats import missing


@dataclass(frozen=True)
class Imputer:
    """The part of a model that stands in for the cells that a row lacks."""

    scaling: Scaling
    axes: Floats
    eigenvalues: Floats
    noise: float

    @classmethod
    def of(cls, model: Model) -> "Imputer":
        return cls(model.scaling, model.axes, model.eigenvalues, model.noise)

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
                z = like(z, missing.fill(to_host(z), self.axes, self.eigenvalues, self.noise))
            yield rows, z, gaps

    def __call__(self, block: Block) -> Iterator[Array]:
        """The rows in their own units, with the gaps filled. An empty row gets the means."""
        for rows, z, gaps in self.standardised(block):
            values = dense_copy(block.between(rows.start, rows.stop).values)
            if gaps is not None:
                expected = np.nan_to_num(to_host(z)) * self.scaling.scales + self.scaling.means
                np.copyto(values, expected, where=to_host(gaps))
            yield in_precision(like(z, values), precision(block.values))
