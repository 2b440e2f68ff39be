"""Aitchison's centred log-ratios, for compositions."""

from dataclasses import dataclass

import numpy as np

from eigenlens.data.source import Block
from eigenlens.data.storage import Array
from eigenlens.errors import InputError
from eigenlens.prepare.step import Step, centre_rows, first_cell, least


@dataclass(frozen=True)
class CentredLogRatio(Step):
    pseudocount: float = 0

    forms = ("clr", "clr:PSEUDOCOUNT")
    needs_whole_row = True

    def __post_init__(self) -> None:
        if self.pseudocount < 0:
            raise self.refusal("the pseudocount cannot be negative")

    def apply(self, tile: Block) -> Array:
        values = tile.values
        if least(values) <= 0:
            self.refuse_negative(tile)
            if not self.pseudocount:
                raise InputError(
                    "log-of-zero",
                    "The step {step:quoted} cannot take the logarithm of the zero at {cell}. Give "
                    "it a pseudocount to add first, in `prepare`: clr:0.5 for counts, and for "
                    "other amounts about half the least that can be measured.",
                    step=self.text,
                    cell=tile.cell(*first_cell(values, lambda cells: cells == 0)),
                    replacement="clr:0.5",
                )
        if self.pseudocount:
            values += self.pseudocount
        return centre_rows(np.log(values, out=values))

    def describe(self) -> str:
        added = f", after adding {self.pseudocount:g}" if self.pseudocount else ""
        return f"each row was replaced by its centred log-ratios{added}"
