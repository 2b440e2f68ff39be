"""Rows of unit length."""

from dataclasses import dataclass

from eigenlens.data.source import Block
from eigenlens.data.storage import Array
from eigenlens.prepare.step import Step, row_lengths, scale_rows


@dataclass(frozen=True)
class Unit(Step):
    forms = ("unit",)
    keeps_zeros = True
    needs_whole_row = True

    def apply(self, tile: Block) -> Array:
        lengths = row_lengths(tile.values)
        self.refuse_zero_divisor(tile, lengths == 0, "is all zeros")
        return scale_rows(tile.values, 1 / lengths)

    def describe(self) -> str:
        return "each row was scaled to unit length"
