"""The ordinary estimator: the covariances of complete rows."""

from dataclasses import replace

import numpy as np

from eigenlens.data.source import Source
from eigenlens.data.storage import Precision
from eigenlens.data.stream import HELD_CELLS
from eigenlens.errors import InputError
from eigenlens.fit import checks
from eigenlens.fit.estimate import Estimate, Specification, estimate_from
from eigenlens.fit.selection import planned_count
from eigenlens.linalg.eigenpairs import EigenRequest
from eigenlens.linalg.forecast import float32_may_do
from eigenlens.linalg.measure import GapError, moments_of
from eigenlens.linalg.moments import Moments
from eigenlens.linalg.one_pass import one_pass_moments, r_factor_of
from eigenlens.linalg.plan import MAX_MATRIX, Job, Plan, make_plan, matrix_plan
from eigenlens.linalg.scaling import Scaling
from eigenlens.linalg.solve import Solution, solve_r_factor, solve_rows


def pearson(source: Source, spec: Specification) -> Estimate:
    """The estimate from rows that must have no gaps."""
    plan = plan_for(source, spec)
    return pearson_from(source, _moments(source, plan, by_pairs=False), plan, spec)


def plan_for(source: Source, spec: Specification) -> Plan:
    """The cheapest route to the eigenpairs, which decides what the first pass must sum."""
    p = source.n_columns
    if source.n_rows is not None and source.n_rows > 1:
        checks.check_count(spec.options, source.n_rows, p)
    if not source.rereadable and p * p > HELD_CELLS:
        raise InputError(
            "iterator-too-wide",
            "An iterator of {p:,} variables must be held in memory, and this one is past the "
            "limit of {limit:,} cells. Pass a list of blocks or a memory-mapped array.",
            p=p,
            limit=HELD_CELLS,
        )
    count = planned_count(spec.options, p)
    count = count and max(count, spec.min_components)
    job = Job.of(source, count, single=True)
    if job.single_forming and not float32_may_do(source, job.k, spec.options.scale is True):
        job = Job.of(source, count, single=False)
    plan = make_plan(job, spec.options.solver, spec.keep_matrix)
    if plan.method == "lanczos" and _forms_matrix(plan, p):
        return plan.in_float64()  # for the result's matrix
    return plan


def _forms_matrix(plan: Plan, p: int) -> bool:
    return not plan.wide and (plan.method != "lanczos" or (plan.keep_matrix and p <= MAX_MATRIX))


def planned_moments(
    source: Source, plan: Plan, spec: Specification, by_pairs: bool
) -> Moments | None:
    """The moments that the plan needs, or None at the first gap that the pass cannot sum past.

    With `by_pairs`, a pass that forms the matrix gives each pair's moments where there are gaps.
    """
    try:
        return _moments(source, plan, by_pairs)
    except GapError:
        if spec.options.missing == "raise":
            raise
        return None


def _moments(source: Source, plan: Plan, by_pairs: bool) -> Moments:
    if not source.rereadable:
        return one_pass_moments(source, by_pairs)
    dtype = plan.dtype if source.precision is np.float32 else np.float64
    return moments_of(source, dtype, _forms_matrix(plan, source.n_columns), by_pairs)


def pearson_from(source: Source, moments: Moments, plan: Plan, spec: Specification) -> Estimate:
    """The estimate once the first pass is made. The solver may read the rows again."""
    if not source.rereadable:
        return pearson_without_rows(moments, source.precision, spec)

    def eigensolver(moments: Moments, scaling: Scaling, request: EigenRequest) -> Solution:
        return solve_rows(source, moments, scaling, spec.options, plan, request)

    return estimate_from(moments, source.precision, spec, eigensolver)


def pearson_without_rows(moments: Moments, precision: Precision, spec: Specification) -> Estimate:
    """The estimate from the moments of rows that cannot be read again."""
    reason = "the rows are read only once"
    plan = matrix_plan(len(spec.variables), spec.options.solver, reason, spec.keep_matrix)

    def eigensolver(moments: Moments, scaling: Scaling, request: EigenRequest) -> Solution:
        return solve_r_factor(moments, scaling, precision, spec.options, plan, request)

    return estimate_from(
        replace(moments, r_factor=r_factor_of(moments)), precision, spec, eigensolver
    )
