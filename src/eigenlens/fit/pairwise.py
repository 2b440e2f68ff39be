"""Pairwise deletion: each covariance from the rows that have both its columns."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.data.source import Source
from eigenlens.data.storage import Floats, Precision
from eigenlens.errors import InputError
from eigenlens.fit.estimate import Estimate, Specification, estimate_from
from eigenlens.linalg.measure import moments_of
from eigenlens.linalg.moments import Moments
from eigenlens.linalg.plan import Job, make_plan, matrix_plan
from eigenlens.linalg.scaling import Scaling, matrix_of
from eigenlens.linalg.solve import solve_matrix
from eigenlens.notes import Note
from eigenlens.stats.missing import repair


def pairwise(source: Source, moments: Moments | None, spec: Specification) -> Estimate:
    """`moments` are each pair's, or None if the first pass had no use for the matrix."""
    if moments is None:
        job = Job.of(source, 1, single=False, pairwise=True)
        plan = make_plan(job, "eigen", spec.keep_matrix)  # which refuses what memory cannot hold
        moments = moments_of(source, plan.dtype, cross=True, pairwise=True)

    def matrix(moments: Moments, scaling: Scaling) -> Floats:
        return matrix_of(moments, scaling, spec.options)

    return estimate_by_pairs(moments, source.precision, spec, "pairwise", matrix)


def estimate_by_pairs(
    moments: Moments,
    precision: Precision,
    spec: Specification,
    kind: str,
    matrix_from: Callable[[Moments, Scaling], Floats],
) -> Estimate:
    """The estimate whose matrix is found a pair at a time, and so may need repair."""
    if moments.pairwise:
        check_pairs(moments.counted, spec.variables)
    reason = "there are gaps" if moments.pairwise else f"the correlations are {kind}"
    plan = matrix_plan(len(spec.variables), spec.options.solver, reason, spec.keep_matrix)
    estimate = estimate_from(
        moments, precision, spec, lambda _, __, request: solve_matrix(matrix, plan, request)
    )
    about_origin = moments if spec.options.center else moments.about_zero()
    matrix, lowest = repair(matrix_from(about_origin, estimate.scaling))
    if lowest:
        repaired = Note("estimate-repaired", kind=kind, lowest=lowest)
        estimate = replace(estimate, notes=(*estimate.notes, repaired))
    if not moments.pairwise:
        return estimate
    note = gap_note("gaps-pairwise", moments.gaps, moments.totals.rows, spec.variables)
    return estimate.noting(note, missing="pairwise")


def check_cells(present: Any, names: Sequence[Any]) -> None:
    """`present` counts each column's values."""
    if empty := np.flatnonzero(present < 2).tolist():
        raise InputError(
            "too-few-values",
            "There are fewer than 2 values in {names:list}, so no variance. Fill the gaps, or "
            "exclude what is empty.",
            names=[names[j] for j in empty],
        )


def check_pairs(shared: Any, names: Sequence[Any]) -> None:
    """`shared` counts the rows that have both columns of each pair."""
    check_cells(shared.diagonal(), names)
    if (apart := np.argwhere(shared < 2)).size:
        raise InputError(
            "never-together",
            "Columns {names:list} are never seen together in 2 or more rows, so they have no "
            "correlation. Exclude one, or use `missing=impute`.",
            names=[names[j] for j in apart[0]],
        )


def gap_note(code: str, gaps: Any, rows: int, names: Sequence[Any], **more: Any) -> Note:
    """`gaps` counts each column's."""
    total, worst = int(np.sum(gaps)), int(np.argmax(gaps))
    share = total / rows / len(names)
    return Note(
        code, gaps=total, share=share, column=names[worst], in_column=int(gaps[worst]), **more
    )
