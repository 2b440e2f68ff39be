"""The square root of each cell."""

from dataclasses import dataclass

import numpy as np

from eigenlens.data.source import Block
from eigenlens.data.storage import Array, Floats
from eigenlens.prepare.step import Step, stored


@dataclass(frozen=True)
class Sqrt(Step):
    forms = ("sqrt",)
    keeps_zeros = True
    invertible = True

    def apply(self, tile: Block) -> Array:
        self.refuse_negative(tile)
        np.sqrt(stored(tile.values), out=stored(tile.values))
        return tile.values

    def invert(self, values: Floats) -> Floats:
        # A model may expect a root below zero, whose square would be a large value, not a small.
        return np.square(np.maximum(values, 0))  # type: ignore[no-any-return]

    def describe(self) -> str:
        return "square roots were taken"
