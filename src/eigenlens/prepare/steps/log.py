"""Logarithms of each cell."""

from dataclasses import dataclass

import numpy as np

from eigenlens.data.source import Block
from eigenlens.data.storage import Array, Floats
from eigenlens.errors import InputError
from eigenlens.prepare.step import Step, first_cell, least, stored

_FUNCTIONS = {"log": np.log, "log2": np.log2, "log10": np.log10}
_BASES = {"log": np.e, "log2": 2.0, "log10": 10.0}


@dataclass(frozen=True)
class Log(Step):
    forms = ("log", "log2", "log10")
    invertible = True

    def apply(self, tile: Block) -> Array:
        if least(tile.values) <= 0:
            self.refuse_negative(tile)
            raise InputError(
                "log-of-zero",
                "The step {step:quoted} cannot take the logarithm of the zero at {cell}. "
                "Put log1p in its place in `prepare`: that adds 1 first.",
                step=self.text,
                cell=tile.cell(*first_cell(tile.values, lambda cells: cells == 0)),
                replacement="log1p",
            )
        return _FUNCTIONS[self.name](tile.values, out=tile.values)

    def invert(self, values: Floats) -> Floats:
        return _BASES[self.name] ** values

    def describe(self) -> str:
        if self.name == "log":
            return "natural logarithms were taken"
        return f"logarithms to base {_BASES[self.name]:g} were taken"


@dataclass(frozen=True)
class Log1p(Step):
    forms = ("log1p",)
    keeps_zeros = True
    invertible = True

    def apply(self, tile: Block) -> Array:
        self.refuse_negative(tile)
        np.log1p(stored(tile.values), out=stored(tile.values))
        return tile.values

    def invert(self, values: Floats) -> Floats:
        return np.expm1(values)  # type: ignore[no-any-return]

    def describe(self) -> str:
        return "each value x was replaced by ln(1 + x)"
