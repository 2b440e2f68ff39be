"""What a solver is asked for, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eigenlens.data.storage import Array, Floats, Precision


class EigenRequest(NamedTuple):
    """The leading eigenpairs of a matrix whose trace is `total`, and rank at most `max_rank`."""

    max_rank: int
    total: float
    tol: float  # of |Cv - λv| / λ
    seed: int
    min_count: int = 1
    k: int | None = None
    rule: Callable[[Floats], int] | None = None
    """From the leading shares of the variance to a count. All of them, or more, means "go on"."""
    precision: Precision = np.float64  # of the input, which sets how exact eigenvalues must be
    input_rounding: Floats | None = None
    """For each coordinate, the variance that may be only the rounding of the input."""

    def generator(self) -> np.random.Generator:
        """A stream of its own: data simulated from the same seed would repeat the probes."""
        return np.random.default_rng(self.seed).spawn(1)[0]

    def count_kept(self, values: Floats) -> int:
        """How many to keep, given the leading eigenvalues."""
        if self.rule is None:
            count = self.k or self.max_rank
        else:
            count = self.rule(values[: self.max_rank] / self.total)
        return min(max(count, self.min_count), self.max_rank)


class SpectrumTail(NamedTuple):
    """Estimates of the eigenvalues that were not found, as shares of the trace."""

    total: float
    largest: float
    square_sum: float


class Projection(NamedTuple):
    """Of m standardised rows."""

    scores: Array  # (m, w)
    squared_lengths: Array  # (m,)


@dataclass(slots=True)
class Eigenpairs:
    values: Floats  # (k,), largest first
    vectors: Floats  # (size, k)
    spectrum: Floats | None = None
    tail: SpectrumTail | None = None  # where the spectrum is not known
    residual: float | None = None  # the largest |Cv - λv| / λ, where the solver measured it
