"""What every estimator is given, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from eigenlens.data.schema import Schema
from eigenlens.data.storage import Floats, Precision
from eigenlens.fit import checks
from eigenlens.linalg.eigenpairs import EigenRequest
from eigenlens.linalg.moments import Moments, ratio
from eigenlens.linalg.plan import Plan
from eigenlens.linalg.scaling import Scaling, matrix_of, standardise
from eigenlens.linalg.solve import Solution, solve_matrix
from eigenlens.model.cross_validation import CrossValidation
from eigenlens.model.estimation import Estimation
from eigenlens.notes import Note
from eigenlens.options import Options
from eigenlens.prepare.preparation import UNPREPARED, Preparation


class Specification(NamedTuple):
    """What is asked of one fit."""

    options: Options
    schema: Schema
    min_components: int = 1  # to solve for, though the options may keep fewer
    keep_matrix: bool = True  # and the spectrum, where they are small
    preparation: Preparation = UNPREPARED
    cross_validation: CrossValidation | None = None  # where that is the rule for the count

    @classmethod
    def of(
        cls, options: Options, schema: Schema, preparation: Preparation = UNPREPARED
    ) -> "Specification":
        second_axis = options.second_axis or isinstance(options.n_components, str)
        return cls(options.without_data(), schema, 2 if second_axis else 1, preparation=preparation)

    @property
    def variables(self) -> Sequence[Any]:
        """The names of the fitted variables."""
        return self.preparation.variables or self.schema.variables


@dataclass(frozen=True)
class Estimate:
    """The covariance matrix of the standardised variables, which need not have been formed."""

    scaling: Scaling
    n_rows: int | None
    n_effective: float | None
    max_rank: int
    total: float  # its trace
    precision: Precision  # of the input
    eigensolver: Callable[[EigenRequest], Solution]
    estimation: Estimation
    notes: tuple[Note, ...] = ()
    column_means: Floats | None = None  # where they were not taken off

    def noting(self, *notes: Note, **estimation: Any) -> "Estimate":
        """With these notes before its own, and these facts of how it was estimated."""
        return replace(
            self, notes=(*notes, *self.notes), estimation=self.estimation._replace(**estimation)
        )


def estimate_from(
    moments: Moments,
    precision: Precision,
    spec: Specification,
    eigensolver: Callable[[Moments, Scaling, EigenRequest], Solution],
) -> Estimate:
    """Check a table's moments and standardise its variables, as every estimator must."""
    options, preparation, totals = spec.options, spec.preparation, moments.totals
    checks.check_totals(totals, options)
    checks.check_count(options, totals.counted, len(spec.variables) - preparation.redundant)
    column_means = None
    if not options.center:
        column_means = moments.by_column().own_mean
        moments = moments.about_zero()
    scaling = standardise(moments, options, precision)
    notes = checks.constant_notes(scaling, spec.variables)
    dimensions = int(np.count_nonzero(scaling.multipliers))
    total = float(dimensions if options.scale is True else scaling.variances.sum())
    if preparation.weights is not None:
        scaling = _weighted(scaling, preparation, 1 - options.ddof / totals.effective)
        dimensions, total = dimensions - _redundant(scaling, preparation), scaling.variances.sum()
    # A matrix that is no product of rows can have a rank above their number.
    is_product = not moments.pairwise and options.correlation != "polychoric"
    return Estimate(
        scaling,
        totals.rows,
        totals.effective,
        min(totals.counted - options.center, dimensions) if is_product else dimensions,
        float(total),
        precision,
        lambda request: eigensolver(moments, scaling, request),
        Estimation(),
        notes,
        column_means,
    )


def estimate_by_matrix(
    moments: Moments, precision: Precision, spec: Specification, plan: Plan
) -> Estimate:
    """`estimate_from` moments that no rows stand behind, so that their matrix is all there is."""

    def eigensolver(moments: Moments, scaling: Scaling, request: EigenRequest) -> Solution:
        return solve_matrix(matrix_of(moments, scaling, spec.options), plan, request)

    return estimate_from(moments, precision, spec, eigensolver)


def _weighted(scaling: Scaling, preparation: Preparation, bessel: float) -> Scaling:
    """With the columns' weights, and each indicator divided by the root of its mean, as in FAMD.

    `bessel` is (n - ddof) / n. With it, an indicator's variance is 1 - mean whatever `ddof` is.
    """
    multipliers = scaling.multipliers.copy()
    if preparation.categories:
        levels = slice(preparation.n_numbers, None)
        varying = multipliers[levels] > 0
        multipliers[levels] = np.sqrt(ratio(bessel * varying, scaling.means[levels]))
    return scaling._replace(multipliers=multipliers * np.sqrt(preparation.given_weights))


def _redundant(scaling: Scaling, preparation: Preparation) -> int:
    """One dimension for each category that varies in these rows, which may be a resample."""
    varying = preparation.column_of[scaling.multipliers > 0]
    return len(np.unique(varying[varying >= preparation.n_numbers]))
