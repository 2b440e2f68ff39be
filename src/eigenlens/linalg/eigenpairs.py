"""What a solver is asked for, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from eigenlens.data.storage import Floats


class EigenRequest(NamedTuple):
    """The leading eigenpairs of a matrix whose trace is `total`, and rank at most `max_rank`."""

    max_rank: int
    total: float
    tol: float
    seed: int
    min_count: int = 1
    k: int | None = None
    rule: Callable[[Floats], int] | None = None
    """From the leading shares of the variance to a count. All of them, or more, means "go on"."""

    def count_kept(self, values: Floats) -> int:
        """How many to keep, given the leading eigenvalues."""
        if self.rule is None:
            return min(max(self.k or self.max_rank, self.min_count), self.max_rank)
        return min(
            max(self.rule(values[: self.max_rank] / self.total), self.min_count), self.max_rank
        )


class SpectrumTail(NamedTuple):
    """Estimates of the eigenvalues that were not found, as shares of the trace."""

    total: float
    largest: float
    square_sum: float


@dataclass(slots=True)
class Eigenpairs:
    values: Floats  # (k,), largest first
    vectors: Floats  # (size, k)
    spectrum: Floats | None = None
    tail: SpectrumTail | None = None  # where the spectrum is not known
    residual: float | None = None  # the largest |Cv - λv| / λ, where the solver measured it
