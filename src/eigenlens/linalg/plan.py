"""The choice of route, by estimated cost in operations at the speed of a large float64 product."""

import os
from functools import cache
from math import inf
from typing import NamedTuple

import numpy as np

from eigenlens.data.memory import MemorySource
from eigenlens.data.source import Source
from eigenlens.data.storage import Precision
from eigenlens.errors import InputError
from eigenlens.linalg import eigen, fused, strips
from eigenlens.linalg.lanczos import FIRST_GOAL, Budget, capacity, min_passes, unlimited
from eigenlens.linalg.tiles import FILLED

MAX_MATRIX = 1000  # up to this size, the whole spectrum and the matrix are part of the result
_SMALL = 2e7  # a job of fewer operations starts at the top of the ladder
_FLOPS = 1e11  # a second's operations, to set reading against arithmetic


class Plan(NamedTuple):
    method: str  # "eigen", "svd" or "lanczos"
    wide: bool  # on the rows' operator, ZZ', and not the variables'
    dtype: Precision
    reason: str
    keep_matrix: bool = True  # keep the matrix and the spectrum, up to MAX_MATRIX
    spectrum: bool = False  # all eigenvalues must be found now
    small: bool = False
    block: int = eigen.BLOCK
    budget: Budget = unlimited
    compiled: bool = False

    @property
    def route(self) -> str:
        return ("gram" if self.wide else "covariance") if self.method == "eigen" else self.method


@cache
def _machine_memory() -> float:
    if not hasattr(os, "sysconf"):
        return 16 * 2.0**30
    return float(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))


class Job(NamedTuple):
    """What the plan is made from."""

    n: int
    p: int
    k: int  # for a rule, a first guess
    wide: bool
    single: bool  # float32 will do, at first
    density: float | None
    rereadable: bool
    read_cost: float
    memory: float
    matrices: int  # how many of the matrix's size the direct route holds at once

    @classmethod
    def of(cls, source: Source, k: int | None, single: bool, pairwise: bool = False) -> "Job":
        p = source.n_columns
        n = source.n_rows or max(10 * p, 100_000)
        wide = n < p and isinstance(source, MemorySource) and not pairwise
        k = min(k or FIRST_GOAL, n, p)
        if source.density is not None and n > MAX_MATRIX and k <= 100 and n * source.density > 400:
            wide = False  # a basis as long as its rows costs less than a copy of it by columns
        rest = (source.density, source.rereadable, source.pass_cost, 0.8 * _machine_memory())
        return cls(n, p, k, wide, single, *rest, 20 if pairwise else 5)

    @property
    def size(self) -> int:
        return self.n if self.wide else self.p

    @property
    def stored(self) -> float:
        return self.n * self.p * (1 if self.density is None else self.density)

    @property
    def compiled(self) -> bool:
        large = self.density is not None and self.stored > fused.WORTHWHILE_CELLS
        return large and not self.wide and fused.available()

    @property
    def block(self) -> int:
        """Narrow blocks need the fewest products in all, and wide ones the fewest passes."""
        if self.density is not None:
            return fused.WIDTH if self.compiled or self.k > 12 else 8
        return 32 if self.read_cost or self.k > 100 else 16 if self.k > 20 else 8

    def direct_cost(self, k: int) -> float:
        """Infinite where it does not fit in memory."""
        size = self.size
        if 8.0 * (self.matrices * size**2 + 2 * self.p * k) > self.memory:
            return inf
        forming = self.n * self.p * (size + 100) * (0.5 if self.single else 1)
        if self.density is not None and self.density < FILLED:
            forming = 300 * size * (self.stored * self.density + size)
        return forming + 200 * size**2 + eigen.cost(size, k)

    def pass_cost(self, k: int) -> float:
        """Of one step of Lanczos. Infinite where its basis does not fit in memory."""
        block, width, basis = self.block, 0.5 if self.single else 1, 2 * k + 100
        held = min(capacity(k, block), self.size)
        if (
            not self.rereadable
            or 8.0 * (1.5 * self.size * held + 4 * held**2 + 2 * self.p * k) > self.memory
        ):
            return inf
        each = (4.4 * block + (20 if strips.available() else 50)) * width
        if self.density is not None:
            each = (10 if self.compiled else 30) * (block * width + 4)
        upkeep = 20 * self.size * basis * block * width + eigen.full_cost(basis) / 4 + 5e7
        return self.stored * (each + self.read_cost * _FLOPS) + upkeep

    def budget(self, k: int) -> float:
        """A rule may come to want more components than either route has memory for."""
        direct, each = self.direct_cost(k), self.pass_cost(k)
        if direct == each == inf:
            raise self.refusal(k, "auto")
        return direct / each

    def refusal(self, k: int, solver: str) -> InputError:
        half = self._replace(memory=self.memory / 2)
        while k and half.pass_cost(k) == inf:
            k //= 2
        if self.matrices > 5:
            remedy = 'Fit fewer variables, fill the gaps, or use missing="drop".'
        elif not self.rereadable:
            remedy = "Pass a list of blocks, which can be read again, and a small n_components."
        elif not k:
            remedy = "Fit fewer variables."
        else:
            remedy = f"Set n_components to {k:,} or fewer"
            remedy += ", and leave the solver to be chosen." if solver in ("eigen", "svd") else "."
        return InputError(
            f"This fit of {self.p:,} variables needs more than the {self.memory / 2**30:,.0f} GiB "
            f"of memory that it may use. {remedy}"
        )


def make_plan(job: Job, solver: str, complete: bool) -> Plan:
    """The cheapest route that fits in memory. `complete` asks for the spectrum where it is due."""
    size, wide, k = job.size, job.wide, job.k
    direct, small = "svd" if solver == "svd" else "eigen", job.n * job.p * size < _SMALL
    if small and solver != "lanczos":
        return Plan(direct, wide, np.float64, "the table is small", complete, True, True)
    direct_cost, lanczos_cost = job.direct_cost(k), min_passes(k, job.block) * job.pass_cost(k)
    allowed = {"auto": min(direct_cost, lanczos_cost), "lanczos": lanczos_cost}
    if allowed.get(solver, direct_cost) == inf:
        raise job.refusal(k, solver)
    method, budget = direct, unlimited
    if solver != "auto":
        method, reason = solver, "it was asked for"
    elif complete and size <= MAX_MATRIX:
        reason = f"with {size:,} {'rows' if wide else 'variables'}, the whole spectrum is cheap"
    # The estimate of Lanczos is the less certain, and a moment saved is not worth its tolerance.
    elif 1.15 * lanczos_cost + 0.02 * _FLOPS < direct_cost:
        method, reason = "lanczos", "a few passes cost less than forming the matrix"
        budget = job.budget  # type: ignore[assignment]
    else:
        reason = "one pass to form the matrix costs least"
    dtype = np.float32 if job.single and not small and solver != "svd" else np.float64
    # The spectrum of a covariance can wait, since that matrix is kept.
    spectrum = complete and wide and size <= MAX_MATRIX
    return Plan(
        method, wide, dtype, reason, complete, spectrum, False, job.block, budget, job.compiled
    )


def matrix_plan(size: int, solver: str, reason: str, complete: bool = True) -> Plan:
    """The plan where the matrix is all there is."""
    method, small = "eigen" if solver == "auto" else solver, size <= 100
    return Plan(method, False, np.float64, reason, complete, small, small)
