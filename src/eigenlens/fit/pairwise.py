"""Pairwise deletion: each covariance from the rows that have both its columns."""

from dataclasses import replace
from functools import partial

import numpy as np

from eigenlens.data.source import Source
from eigenlens.data.storage import Floats, Precision
from eigenlens.fit.estimate import Estimate, Specification, estimate_from
from eigenlens.fit.pairs import Pairs
from eigenlens.linalg.eigenpairs import EigenRequest
from eigenlens.linalg.measure import measure
from eigenlens.linalg.moments import Moments, merge
from eigenlens.linalg.plan import Job, make_plan, matrix_plan
from eigenlens.linalg.scaling import Scaling, matrix_of
from eigenlens.linalg.solve import Solution, solve_matrix
from eigenlens.model.estimation import Estimation
from eigenlens.notes import Note
from eigenlens.stats.missing import is_valid, repair


def pair_moments(source: Source, spec: Specification) -> Moments:
    """Each pair's moments, in one pass."""
    job = Job.of(source, 1, single=False, pairwise=True)
    plan = make_plan(job, "eigen", spec.keep_matrix)  # which refuses what memory cannot hold
    kernel = partial(measure, dtype=plan.dtype, cross=True, pairwise=True)
    # With so many matrices to hold, a wide table does better on the threads of BLAS than on ours.
    return source.fold(kernel, merge, 2 * source.n_columns)


class MatrixByPairs:
    """A matrix that was estimated a pair at a time, and so may be no valid covariance matrix.

    It is made from `correlations` if those are given, and otherwise from the pairs' `moments`.
    """

    def __init__(
        self,
        moments: Moments,
        precision: Precision,
        spec: Specification,
        kind: str,
        correlations: Floats | None,
    ) -> None:
        options, self._kind = spec.options, kind
        reason = "there are gaps" if moments.pairwise else f"the correlations are {kind}"
        self._plan = matrix_plan(len(spec.variables), options.solver, reason, spec.keep_matrix)
        self._estimate = estimate_from(moments, precision, spec, self._solve)
        scaling = self._estimate.scaling
        if correlations is None:
            moments = replace(moments) if options.center else moments.about_zero()
            self._matrix = matrix_of(moments, scaling, options)
        else:
            deviations = np.sqrt(scaling.variances)
            self._matrix = correlations * deviations * deviations[:, None]
        self.valid = is_valid(self._matrix)

    def estimate(self, estimation: Estimation) -> Estimate:
        """With the matrix repaired, if it needs that."""
        notes = self._estimate.notes
        if not self.valid:
            self._matrix, lowest = repair(self._matrix)
            notes = (*notes, Note("estimate-repaired", kind=self._kind, lowest=lowest))
            # The matrix was wrong by at least that much, which filling must allow for.
            ridge = np.zeros(len(self._matrix)) if estimation.ridge is None else estimation.ridge
            estimation = estimation._replace(ridge=np.maximum(ridge, -lowest))
        return replace(self._estimate, estimation=estimation, notes=notes)

    def _solve(self, _: Moments, __: Scaling, request: EigenRequest) -> Solution:
        return solve_matrix(self._matrix, self._plan, request)


def pairwise_matrix(pairs: Pairs, precision: Precision, spec: Specification) -> MatrixByPairs:
    correlations = pairs.correlations if spec.options.standardised else None
    return MatrixByPairs(pairs.moments, precision, spec, "pairwise", correlations)


def pairwise(
    matrix: MatrixByPairs, pairs: Pairs, spec: Specification, information: Floats | None = None
) -> Estimate:
    """The estimate from a matrix of `pairs`. `information` is that of polychoric items."""
    ridge = pairs.sampling_error(spec.options)
    estimation = pairs.estimation(information)
    return matrix.estimate(
        estimation._replace(missing="pairwise", ridge=ridge, information=information)
    )
