"""The choice of route, by estimated cost in operations at the speed of a large float64 product."""

import os
from functools import cache
from math import inf
from typing import NamedTuple

import numpy as np

from eigenlens.errors import InputError
from eigenlens.solvers import eigen, fused
from eigenlens.solvers.lanczos import FIRST_GOAL, capacity, least_passes
from eigenlens.sources.memory import MemorySource
from eigenlens.sources.source import Source
from eigenlens.sources.storage import Precision

COMPLETE = 1000  # up to this size, the whole spectrum and the matrix are part of the result
_SMALL = 2e7  # a job of fewer operations starts at the top of the ladder
_FLOPS = 1e11  # a second's operations, to set reading against arithmetic


class Job(NamedTuple):
    """What the plan is made from."""

    n: int
    p: int
    k: int | None  # None for a rule, whose count is not yet known
    single: bool = False  # float32 will do, at first
    density: float | None = None
    by_columns: bool = True
    rereadable: bool = True
    pass_cost: float = 0.0
    compiled: bool = False


class Plan(NamedTuple):
    method: str  # "eigen", "svd" or "lanczos"
    wide: bool  # on the rows' side, ZZ', and not the variables'
    dtype: Precision
    reason: str
    complete: bool = True  # keep the matrix and the spectrum, up to COMPLETE
    spectrum: bool = False  # all eigenvalues must be found now
    small: bool = False
    block: int = 0
    budget: float = inf  # the passes of Lanczos that cost as much as the direct route
    compiled: bool = False

    @property
    def route(self) -> str:
        return ("gram" if self.wide else "covariance") if self.method == "eigen" else self.method


def job_of(source: Source, k: int | None, single: bool, by_columns: bool) -> Job:
    p, density = source.n_columns, source.density
    n = source.n_rows or max(10 * p, 100_000)
    compiled = (
        density is not None and n * p * density > fused.WORTHWHILE_CELLS and fused.available()
    )
    by_columns = by_columns and isinstance(source, MemorySource)
    return Job(n, p, k, single, density, by_columns, source.rereadable, source.pass_cost, compiled)


@cache
def machine_memory() -> float:
    if not hasattr(os, "sysconf"):
        return 16 * 2.0**30
    return float(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))


def make_plan(job: Job, solver: str, complete: bool, memory: float | None = None) -> Plan:
    """The cheapest route that fits in memory. `complete` asks for the spectrum where it is due."""
    n, p = job.n, job.p
    wide = job.by_columns and n < p
    size = n if wide else p
    direct = "svd" if solver == "svd" else "eigen"
    if n * p * size < _SMALL and solver != "lanczos":
        return Plan(direct, wide, np.float64, "the table is small", complete, True, True)
    if solver == "lanczos" and not job.rereadable:
        raise InputError(
            "solver='lanczos' does not combine with an iterator, as it reads the rows many times. "
            "Pass a list of blocks, or leave the solver to be chosen."
        )
    single = job.single and solver != "svd" and n * p * size >= _SMALL
    dtype = np.float32 if single else np.float64
    goal = min(job.k or FIRST_GOAL, size)
    block = _block(job, goal)
    memory = 0.8 * (memory or machine_memory())
    direct_fits = _direct_bytes(size, p, goal) < memory
    lanczos_fits = job.rereadable and _lanczos_bytes(size, p, goal, block) < memory
    if not {"auto": direct_fits or lanczos_fits, "lanczos": lanczos_fits}.get(solver, direct_fits):
        raise _too_large(job, size, solver, memory)

    direct_cost = _direct_cost(job, size, goal, single) if direct_fits else inf
    pass_cost = _pass_cost(job, size, goal, block, single, wide)
    lanczos_cost = least_passes(goal, block) * pass_cost if lanczos_fits else inf
    if solver != "auto":
        reason = "it was asked for"
    elif complete and size <= COMPLETE:
        reason = f"with {size:,} {'rows' if wide else 'variables'}, the whole spectrum is cheap"
    elif 1.15 * lanczos_cost < direct_cost:  # its estimate is the less certain
        solver, reason = "lanczos", "a few passes cost less than forming the matrix"
    else:
        reason = "one pass to form the matrix costs least"
    # The spectrum of a covariance can wait, since that matrix is kept.
    plan = Plan(direct, wide, dtype, reason, complete, complete and wide and size <= COMPLETE)
    if solver != "lanczos":
        return plan
    budget = inf if reason == "it was asked for" else direct_cost / pass_cost
    compiled = job.compiled and not wide
    return plan._replace(method="lanczos", block=block, budget=budget, compiled=compiled)


def matrix_plan(size: int, solver: str, reason: str, complete: bool = True) -> Plan:
    """The plan where the matrix is all there is."""
    method, small = "eigen" if solver == "auto" else solver, size <= 100
    return Plan(method, False, np.float64, reason, complete, small, small)


def _block(job: Job, goal: int) -> int:
    if job.density is not None:
        return fused.WIDTH if job.compiled or goal > 12 else 8
    return 32 if job.pass_cost or goal > 100 else 16 if goal > 20 else 8


def _direct_cost(job: Job, size: int, goal: int, single: bool) -> float:
    cells = job.n * job.p
    forming = cells * (size + 100) * (0.5 if single else 1)
    if job.density is not None and job.density < 0.06:
        forming = 300 * cells * size * job.density**2 + 300 * size**2
    return forming + 200 * size**2 + eigen.cost(size, goal)


def _pass_cost(job: Job, size: int, goal: int, block: int, single: bool, wide: bool) -> float:
    cells, width = job.n * job.p, 0.5 if single else 1
    if job.density is None:
        product = cells * (4.4 * block + 50) * width
    else:
        each = 10 if job.compiled and not wide else 30
        product = cells * job.density * each * (block * width + 4)
    basis = 2 * goal + 100
    upkeep = 20 * size * basis * block * width + eigen.full_cost(basis) / 4 + 5e7
    return product + upkeep + cells * (job.density or 1) * job.pass_cost * _FLOPS


def _direct_bytes(size: int, p: int, k: int) -> float:
    return 8.0 * (5 * size**2 + 2 * p * k)


def _lanczos_bytes(size: int, p: int, k: int, block: int) -> float:
    basis = min(capacity(k, block), size)
    return 8.0 * (1.5 * size * basis + 4 * basis**2 + 2 * p * k)


def _too_large(job: Job, size: int, solver: str, memory: float) -> InputError:
    k = min(job.k or FIRST_GOAL, size)
    while k and _lanczos_bytes(size, job.p, k, 32) >= memory / 2:
        k //= 2
    if not job.rereadable:
        remedy = (
            "Pass a list of blocks or a file, which can be read again, and a small n_components."
        )
    elif not k:
        remedy = "Fit fewer variables."
    else:
        remedy = f"Set n_components to {k:,} or fewer"
        remedy += "." if solver in ("auto", "lanczos") else ", and leave the solver to be chosen."
    return InputError(
        f"This fit of {job.p:,} variables needs more than the {memory / 2**30:,.0f} GiB of memory "
        f"that it may use. {remedy}"
    )
