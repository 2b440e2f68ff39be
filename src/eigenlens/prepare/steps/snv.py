"""The standard normal variate, which removes a spectrum's offset and gain."""

from dataclasses import dataclass

import numpy as np

from eigenlens.data.source import Block
from eigenlens.data.storage import Array
from eigenlens.prepare.step import Step, centre_rows, row_lengths, scale_rows


@dataclass(frozen=True)
class StandardNormalVariate(Step):
    forms = ("snv",)
    needs_whole_row = True

    def apply(self, tile: Block) -> Array:
        values, width = tile.values, tile.values.shape[1]
        rounding = np.finfo(values.dtype).eps * np.abs(values[:, 0])
        deviations = row_lengths(centre_rows(values)) / np.sqrt(max(width - 1, 1))
        self.refuse_zero_divisor(tile, deviations <= rounding, "has the same value in every column")
        return scale_rows(values, 1 / deviations)

    def describe(self) -> str:
        return "each row was centred and divided by its standard deviation (SNV)"
