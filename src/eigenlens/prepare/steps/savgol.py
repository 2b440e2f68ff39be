"""The Savitzky-Golay filter along each row, which smooths a spectrum or takes its derivative."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from eigenlens.data.source import Block
from eigenlens.data.storage import Array, Floats
from eigenlens.errors import InputError
from eigenlens.prepare.step import Step

_STRIP = 32  # columns of the result to a matrix product
_LONGEST_WINDOW = 1001  # the strips cost its cube to make


@dataclass(frozen=True)
class SavitzkyGolay(Step):
    window: int
    degree: int
    derivative: int = 0

    forms = ("savgol:WINDOW:DEGREE", "savgol:WINDOW:DEGREE:DERIVATIVE")
    needs_whole_row = True
    smooths = True

    def __post_init__(self) -> None:
        self.check_whole(self.window, self.degree, self.derivative)
        if self.degree >= self.window:
            raise self.refusal("the degree must be less than the window")
        if self.derivative > self.degree:
            raise self.refusal("a derivative above the degree is zero")

    def columns(self, width: int) -> NDArray[np.intp]:
        if self.window > width:
            raise InputError(
                "window-too-long",
                "The step {step:quoted} has a window of {window:,}, and a row has only "
                "{width:count value}. Shorten the window in `prepare`, or check that each row is "
                "one spectrum.",
                step=self.text,
                window=self.window,
                width=width,
            )
        if self.window > _LONGEST_WINDOW:
            raise self.refusal(f"the window can be at most {_LONGEST_WINDOW:,}")
        return super().columns(width)

    def apply(self, tile: Block) -> Array:
        # The filter is a banded matrix. BLAS multiplies by strips of it several times faster
        # than SciPy convolves, though most of a strip is zeros.
        values, filtered = tile.values, np.empty_like(tile.values)
        for inputs, outputs, strip in _strips(self, values.shape[1], values.dtype):
            np.matmul(values[:, inputs], strip, out=filtered[:, outputs])
        return filtered

    def describe(self) -> str:
        window = f"window {self.window}, degree {self.degree}"
        derivative = f", derivative {self.derivative}" if self.derivative else ""
        return f"each row was passed through a Savitzky-Golay filter ({window}{derivative})"


@lru_cache(maxsize=4)
def _strips(
    step: SavitzkyGolay, width: int, dtype: np.dtype[np.floating]
) -> list[tuple[slice, slice, Floats]]:
    """Ranges of a row and of its result, and the matrix that gives the second from the first."""
    from scipy.signal import savgol_filter  # slow to import, which no other step should pay for

    @cache
    def matrix(size: int) -> Floats:
        filtered = savgol_filter(np.eye(size), step.window, step.degree, step.derivative, axis=1)
        return np.ascontiguousarray(filtered, dtype)

    strips, window = [], step.window
    for start in range(0, width, _STRIP):
        stop = min(start + _STRIP, width)
        # Half a window on each side, and at the row's ends the whole window that SciPy fits there.
        low = max(min(start - window // 2, width - window), 0)
        high = min(max(stop + window // 2, window), width)
        strip = matrix(high - low)[:, start - low : stop - low]
        strips.append((slice(low, high), slice(start, stop), strip))
    return strips
