"""The choice of route, by estimated cost in operations at the speed of a large float64 product."""

from math import inf
from typing import NamedTuple

import numpy as np

from eigenlens.data.machine import memory_limit
from eigenlens.data.source import Source
from eigenlens.data.storage import Precision
from eigenlens.errors import InputError
from eigenlens.linalg import eigen, fused, strips
from eigenlens.linalg.lanczos import FIRST_GOAL, Budget, capacity, min_passes, unlimited
from eigenlens.linalg.tiles import DENSE_ENOUGH

MAX_MATRIX = 1000  # up to this size, the whole spectrum and the matrix are part of the result
_SMALL = 2e7  # a job of fewer operations is worked in float64, with no weighing of routes
_COPIED_CELLS = 3e7  # a sparse table with fewer stored may be copied to be read by columns
_FLOPS = 1e11  # a second's operations, to set reading against arithmetic


class Plan(NamedTuple):
    method: str  # "eigen", "svd" or "lanczos"
    wide: bool  # solve the Gram matrix of the rows, ZZ', and not the covariances
    dtype: Precision  # of the products
    reason: str
    keep_matrix: bool = True  # and the spectrum, up to MAX_MATRIX
    spectrum: bool = False  # all eigenvalues must be found now
    small: bool = False
    block: int = eigen.BLOCK  # vectors in a step of Lanczos
    budget: Budget = unlimited
    compiled: bool = False  # use the kernel of `fused`
    forming_dtype: Precision = np.float64  # in case Lanczos hands over

    @property
    def route(self) -> str:
        return ("gram" if self.wide else "covariance") if self.method == "eigen" else self.method

    def in_float64(self) -> "Plan":
        return self._replace(dtype=np.float64, forming_dtype=np.float64)


class Job(NamedTuple):
    """What the plan is made from."""

    n: int
    p: int
    k: int  # for a rule, a first guess
    by_rule: bool
    wide: bool
    single: bool  # the products may be in float32
    single_forming: bool  # at least those that form the matrix may
    density: float | None
    rereadable: bool
    read_cost: float
    memory: float
    pairwise: bool

    @classmethod
    def of(cls, source: Source, k: int | None, single: bool, pairwise: bool = False) -> "Job":
        """`k` is None for a rule. `single` allows float32 where the promise of exactness does."""
        p = source.n_columns
        n = source.n_rows or max(10 * p, 100_000)
        wide = n < p and source.in_memory and not pairwise
        few = k is not None and 10 * k < n
        by_rule, k = k is None, min(k or FIRST_GOAL, n, p)
        stored = 0 if source.density is None else n * p * source.density
        if stored > max(_COPIED_CELLS, 400 * p) and n > MAX_MATRIX and k <= 100:
            wide = False  # a basis as long as its rows takes less memory than a copy by columns
        stored_single = source.precision is np.float32 and source.uniform
        # The pass that turns a Gram matrix's eigenvectors into axes also polishes its eigenvalues,
        # so one that is not kept can be formed in float32 whatever the input.
        polished = wide and few and n > MAX_MATRIX and source.density is None
        single = single and (stored_single or polished)
        memory = 0.8 * memory_limit()
        reading = (source.density, source.rereadable, source.pass_cost)
        throughout = single and stored_single
        return cls(n, p, k, by_rule, wide, throughout, single, *reading, memory, pairwise)

    @property
    def size(self) -> int:
        return self.n if self.wide else self.p

    @property
    def stored(self) -> float:
        return self.n * self.p * (1 if self.density is None else self.density)

    @property
    def compiled(self) -> bool:
        large = self.density is not None and self.stored > fused.WORTHWHILE_CELLS
        return large and fused.available()

    @property
    def block(self) -> int:
        """Narrow blocks need the fewest products in all, and wide ones the fewest passes."""
        if self.density is not None:
            return fused.WIDTH if self.compiled or self.k > 12 else 8
        return 32 if self.read_cost or self.k > 100 else 16 if self.k > 20 else 8

    def direct_cost(self, k: int) -> float:
        """Of forming the matrix and solving it. Infinite where that does not fit in memory."""
        size, matrices_held = self.size, 20 if self.pairwise else 5
        if 8.0 * (matrices_held * size**2 + 2 * self.p * k) > self.memory:
            return inf
        forming = self.n * self.p * (size + 100) * (0.5 if self.single_forming else 1)
        if self.density is not None and self.density < DENSE_ENOUGH:
            forming = 300 * size * (self.stored * self.density + size)
        return forming + 200 * size**2 + eigen.cost(size, k)

    def pass_cost(self, k: int) -> float:
        """Of one step of Lanczos. Infinite where its basis does not fit in memory."""
        block, width, basis = self.block, 0.5 if self.single else 1, 2 * k + 100
        held = min(capacity(k, block), self.size)
        needed = 8.0 * (1.5 * self.size * held + 4 * held**2 + 2 * self.p * k)
        if not self.rereadable or needed > self.memory:
            return inf
        per_cell = (4.4 * block + (20 if strips.available() else 50)) * width
        if self.density is not None:
            per_cell = (10 if self.compiled else 30) * (block * width + 4)
        upkeep = 20 * self.size * basis * block * width + eigen.full_cost(basis) / 4 + 5e7
        return self.stored * (per_cell + self.read_cost * _FLOPS) + upkeep

    def budget(self, k: int) -> float:
        """The steps of Lanczos that cost as much as the direct route."""
        direct, step = self.direct_cost(k), self.pass_cost(k)
        if direct == step == inf:  # a rule has come to want more than either has memory for
            raise self.refusal(k, "auto")
        return direct / step

    def refusal(self, k: int, solver: str) -> InputError:
        half = self._replace(memory=self.memory / 2)
        while k and half.pass_cost(k) == inf:
            k //= 2
        remedy: dict[str, object] = {}
        if self.pairwise:
            advice = "Fit fewer variables, fill the gaps, or use `missing=drop`."
        elif not self.rereadable:
            advice = "Pass a list of blocks, which can be read again, and a small `n_components`."
        elif not k:
            advice = "Fit fewer variables."
        elif solver in ("eigen", "svd"):
            advice = "Set `n_components` to {k:,} or fewer, and leave the solver to be chosen."
            remedy = {"n_components": k, "solver": "auto"}
        else:
            advice, remedy = "Set `n_components` to {k:,} or fewer.", {"n_components": k}
        return InputError(
            "out-of-memory",
            "This fit of {p:,} variables needs more than the {gib:,.1f} GiB of memory that it may "
            "use. " + advice,
            p=self.p,
            gib=self.memory / 2**30,
            k=k,
            remedy=remedy,
        )


def make_plan(job: Job, solver: str, keep_matrix: bool) -> Plan:
    """The cheapest route that fits in memory."""
    size, wide, k = job.size, job.wide, job.k
    direct, small = "svd" if solver == "svd" else "eigen", job.n * job.p * size < _SMALL
    if small and solver != "lanczos":
        at_once = wide or job.by_rule or size < eigen.MIN_REDUCED
        reason = "the table is small"
        return Plan(direct, wide, np.float64, reason, keep_matrix, spectrum=at_once, small=True)
    direct_cost, lanczos_cost = job.direct_cost(k), min_passes(k, job.block) * job.pass_cost(k)
    allowed = {"auto": min(direct_cost, lanczos_cost), "lanczos": lanczos_cost}
    if allowed.get(solver, direct_cost) == inf:
        raise job.refusal(k, solver)
    method = direct
    budget: Budget = unlimited
    if solver != "auto":
        method, reason = solver, "it was asked for"
    elif keep_matrix and size <= MAX_MATRIX and direct_cost < inf:
        reason = f"with {size:,} {'rows' if wide else 'variables'}, the whole spectrum is cheap"
    # The estimate of Lanczos is the less certain, and a moment saved is not worth its tolerance.
    elif 1.15 * lanczos_cost + 0.02 * _FLOPS < direct_cost:
        method = "lanczos"
        reason = "a few passes cost less than forming the matrix"
        budget = job.budget
    else:
        reason = "one pass to form the matrix costs least"
    may_be_single = not small and solver != "svd"
    forming_dtype = np.float32 if may_be_single and job.single_forming else np.float64
    lanczos_dtype = np.float32 if may_be_single and job.single else np.float64
    # A covariance matrix is kept, so its spectrum is put off where that saves a part of the time.
    spectrum_can_wait = not wide and eigen.full_cost(size) > direct_cost / 25
    return Plan(
        method,
        wide,
        lanczos_dtype if method == "lanczos" else forming_dtype,
        reason,
        keep_matrix,
        spectrum=keep_matrix and size <= MAX_MATRIX and not spectrum_can_wait,
        block=job.block,
        budget=budget,
        compiled=job.compiled,
        forming_dtype=forming_dtype,
    )


def matrix_plan(size: int, solver: str, reason: str, keep_matrix: bool = True) -> Plan:
    """The plan where the matrix is all there is."""
    method, small = "eigen" if solver == "auto" else solver, size <= 100
    return Plan(method, False, np.float64, reason, keep_matrix, spectrum=small, small=small)
