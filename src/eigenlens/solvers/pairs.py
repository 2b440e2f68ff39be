"""What a solver is asked for, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from eigenlens.sources.storage import Floats


class Wanted(NamedTuple):
    """The leading eigenpairs of a matrix whose trace is `total`, and rank at most `most`."""

    most: int
    total: float
    tol: float
    seed: int
    least: int = 1
    k: int | None = None
    rule: Callable[[Floats], int] | None = None
    """From the leading shares of the variance to a count. All of them, or more, means "go on"."""

    def among(self, values: Floats) -> int:
        """How many to keep, given the leading eigenvalues."""
        if self.rule is None:
            return min(max(self.k or self.most, self.least), self.most)
        return min(max(self.rule(values[: self.most] / self.total), self.least), self.most)


class Rest(NamedTuple):
    """Estimates of the eigenvalues that were not found, as shares of the trace."""

    total: float
    largest: float
    square_sum: float


@dataclass(slots=True)
class Eigenpairs:
    values: Floats  # (k,), largest first
    vectors: Floats  # (size, k)
    spectrum: Floats | None = None
    rest: Rest | None = None  # where the spectrum is not known
    residual: float | None = None  # the largest |Cv - λv| / λ, where the solver measured it
