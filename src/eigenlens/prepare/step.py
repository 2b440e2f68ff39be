"""What every step of `prepare` can do, and the arithmetic on tiles that steps share.

A step sees a tile: a few rows whose values are floats, in a NumPy array or a canonical CSR matrix,
and are the step's to overwrite. The tile is dense unless the step keeps zeros.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from eigenlens.data.source import Block, T
from eigenlens.data.storage import Array, Floats, is_sparse
from eigenlens.errors import InputError


class Fold(Protocol):
    """Merges a kernel's results over tiles of the fitted rows, as the earlier steps leave them."""

    def __call__(self, kernel: Callable[[Block], T], merge: Callable[[T, T], T]) -> T: ...


@dataclass(frozen=True)
class Step:
    """A subclass's first fields are the numbers after its name, and the rest what it learns."""

    text: str  # as the user wrote it: "savgol:15:2:1"

    forms: ClassVar[tuple[str, ...]]  # how it may be written: "total", "total:SUM"
    keeps_zeros: ClassVar[bool] = False  # so a sparse table stays sparse
    needs_whole_row: ClassVar[bool] = False  # so it cannot work past a gap
    smooths: ClassVar[bool] = False  # so even independent noise comes out correlated
    invertible: ClassVar[bool] = False  # each cell's value can be recovered from it alone

    @property
    def name(self) -> str:
        return self.text.partition(":")[0]

    @property
    def learns(self) -> bool:
        """Whether what it does depends on the fitted rows."""
        return False

    def learn(self, fold: Fold) -> Self:
        """The step as it is for these rows. Called only if it `learns`."""
        return self

    def columns(self, width: int) -> NDArray[np.intp]:
        """The positions of the columns that it keeps, of so many. It may refuse that many."""
        return np.arange(width)

    @abstractmethod
    def apply(self, tile: Block) -> Array:
        """The tile's values after the step."""

    def invert(self, values: Floats) -> Floats:
        """Cells as they were before the step, if it is `invertible`."""
        return values

    @abstractmethod
    def describe(self) -> str:
        """What was done, as a clause for a methods paragraph."""

    def to_record(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def refusal(self, why: str) -> InputError:
        """The error for numbers after its name that it cannot take."""
        return InputError(
            "bad-step",
            "`prepare` cannot take {step:quoted}: {why}. Write {forms}.",
            step=self.text,
            why=why,
            forms=" or ".join(self.forms),
        )

    def check_whole(self, *numbers: float) -> None:
        if not all(isinstance(number, int) and number >= 0 for number in numbers):
            raise self.refusal("it needs whole numbers")

    def refuse_negative(self, tile: Block) -> None:
        if least(tile.values) < 0:
            row, column = first_cell(tile.values, lambda cells: cells < 0)
            raise InputError(
                "negative-cell",
                "The step {step:quoted} needs values of zero or more, and the cell at {cell} is "
                "{value:g} by then. Correct it, exclude the column, or leave the step out of "
                "`prepare`.",
                step=self.text,
                cell=tile.cell(row, column),
                value=float(tile.values[row, column]),
            )

    def refuse_zero_divisor(self, tile: Block, zero: NDArray[np.bool], fault: str) -> None:
        """`zero` marks the rows that cannot be divided, and `fault` says why: "sums to zero"."""
        if zero.any():
            raise InputError(
                "row-not-divisible",
                "The step {step:quoted} cannot divide {row}, which {fault}. Remove that row, or "
                "leave the step out of `prepare`.",
                step=self.text,
                row=tile.locate(int(zero.argmax())),
                fault=fault,
            )


def stored(values: Array) -> Floats:
    """The cells that are stored: all, unless the values are sparse. Not a copy."""
    return values.data if is_sparse(values) else values  # type: ignore[no-any-return]


def least(values: Array) -> float:
    """The least stored cell, apart from gaps."""
    return float(np.fmin.reduce(stored(values), axis=None, initial=np.inf))


def first_cell(values: Array, test: Callable[[Floats], NDArray[np.bool]]) -> tuple[int, int]:
    """The row and column of the first stored cell that passes the test."""
    at = int(np.argmax(test(stored(values))))
    if not is_sparse(values):
        return divmod(at, values.shape[1])
    return int(np.searchsorted(values.indptr, at, side="right")) - 1, int(values.indices[at])


def row_sums(values: Array) -> Floats:
    """In float64, which holds the sum of float32 counts exactly."""
    return _along_rows(np.add, values)


def row_lengths(values: Array) -> Floats:
    """Euclidean, in float64."""
    if not is_sparse(values):
        lengths = np.sqrt(np.einsum("ij,ij->i", values, values, dtype=np.float64))
        if lengths.min() > 1e-150 and lengths.max() < 1e150:
            return np.asarray(lengths)
    return np.abs(_along_rows(np.hypot, values))  # slower, but no square leaves the range of floats


def _along_rows(function: np.ufunc, values: Array) -> Floats:
    if not is_sparse(values):
        return np.asarray(function.reduce(values, axis=1, dtype=np.float64))
    results = np.zeros(values.shape[0])
    filled = np.flatnonzero(np.diff(values.indptr))
    results[filled] = function.reduceat(values.data, values.indptr[filled], dtype=np.float64)
    return results


def scale_rows(values: Array, factors: Floats) -> Array:
    """Multiply each row by its factor, in place."""
    factors = factors.astype(values.dtype)
    if is_sparse(values):
        values.data *= np.repeat(factors, np.diff(values.indptr))
    else:
        values *= factors[:, None]
    return values


def centre_rows(values: Floats) -> Floats:
    """Take off each row's mean, in place.

    Twice, because the rounding of a large mean would otherwise stay in every cell of the row, and
    show as a component of its own.
    """
    averaging = np.full(values.shape[1], 1 / values.shape[1], values.dtype)
    for _ in range(2):
        values -= (values @ averaging)[:, None]
    return values
