"""Steps that divide a row of counts or amounts by its sum."""

from dataclasses import dataclass, replace
from operator import add
from typing import Self

import numpy as np

from eigenlens.data.source import Block
from eigenlens.data.storage import Array, Floats
from eigenlens.prepare.step import Fold, Step, row_sums, scale_rows, stored


@dataclass(frozen=True)
class Total(Step):
    """Library-size normalisation: every row is brought to the same sum."""

    target: float | None = None  # the fitted rows' mean sum, unless it is given

    forms = ("total", "total:SUM")
    keeps_zeros = True
    needs_whole_row = True

    def __post_init__(self) -> None:
        if self.target is not None and self.target <= 0:
            raise self.refusal("the sum must be positive")

    @property
    def learns(self) -> bool:
        return self.text == self.name

    def learn(self, fold: Fold) -> Self:
        total, weight = fold(self._total_and_weight, add)
        return replace(self, target=float(total / weight))

    def _total_and_weight(self, tile: Block) -> Floats:
        weights = np.ones(len(tile)) if tile.weights is None else tile.weights
        return np.array([_checked_sums(self, tile) @ weights, weights.sum()])

    def apply(self, tile: Block) -> Array:
        assert self.target is not None
        return scale_rows(tile.values, self.target / _checked_sums(self, tile))

    def describe(self) -> str:
        target = "the rows' mean sum" if self.learns else f"a sum of {self.target:,}"
        return f"each row was scaled to {target}"


@dataclass(frozen=True)
class Hellinger(Step):
    """Euclidean distances between the results are Hellinger distances between the rows."""

    forms = ("hellinger",)
    keeps_zeros = True
    needs_whole_row = True

    def apply(self, tile: Block) -> Array:
        shares = scale_rows(tile.values, 1 / _checked_sums(self, tile))
        np.sqrt(stored(shares), out=stored(shares))
        return shares

    def describe(self) -> str:
        return "each row was replaced by the square roots of its shares (Hellinger)"


def _checked_sums(step: Step, tile: Block) -> Floats:
    step.refuse_negative(tile)
    sums = row_sums(tile.values)
    step.refuse_zero_divisor(tile, sums == 0, "sums to zero")
    return sums
