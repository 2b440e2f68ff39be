"""pca_from_matrix: the pipeline from `solve` on, since the matrix is given."""

from dataclasses import replace
from typing import Any

import numpy as np

from eigenlens.data.schema import Schema
from eigenlens.declarations import column_names, whole_number
from eigenlens.errors import InputError
from eigenlens.fit import checks
from eigenlens.fit.estimate import Estimate, Specification
from eigenlens.fit.matrices import open_matrix
from eigenlens.fit.rotation import rotate
from eigenlens.fit.selection import select, solve
from eigenlens.linalg.plan import matrix_plan
from eigenlens.linalg.scaling import scaled
from eigenlens.linalg.solve import solve_matrix
from eigenlens.model.estimation import Estimation
from eigenlens.model.result import PCAResult
from eigenlens.model.rows import NoRows
from eigenlens.notes import warn_of_changes
from eigenlens.options import Options


def pca_from_matrix(
    matrix: Any,
    n_components: int | float | str | None = None,
    *,
    n_obs: int | None = None,
    scale: bool | str = True,
    rotate: str | None = None,
    kaiser_normalize: bool = True,
    exclude: Any = None,
    seed: int = 0,
) -> PCAResult:
    """Principal component analysis of a correlation or covariance matrix. It has no scores.

    Parameters
    ----------
    matrix : (p, p) array, frame or path
        One triangle may be empty.
    n_obs : int
        The number of rows behind the matrix, which parallel analysis and the tests need.
    scale : bool
        Turn covariances into correlations.
    n_components, rotate, kaiser_normalize, exclude, seed
        As for `pca`.

    Examples
    --------
    >>> import eigenlens as el
    >>> el.pca_from_matrix([[1, 0.6], [0.6, 1]]).eigenvalues.round(2).tolist()
    [1.6, 0.4]
    """
    options = Options(
        n_components, scale=scale, rotate=rotate, kaiser_normalize=kaiser_normalize, seed=seed
    )
    if options.n_components == "cv":
        raise InputError(
            "cv-needs-rows",
            "`n_components=cv` needs the rows, and a matrix has none. Use `n_components=parallel`.",
        )
    n = None if n_obs is None else whole_number("n_obs", n_obs, least=2)
    return _fit(matrix, column_names("exclude", exclude), n, options)


def _fit(data: Any, exclude: tuple[Any, ...], n: int | None, options: Options) -> PCAResult:
    matrix, names, notes = open_matrix(data, exclude)
    spec = Specification(options, Schema(names), min_components=2)
    scaling = scaled(np.zeros(len(matrix)), np.sqrt(matrix.diagonal()), options.scale)
    notes += checks.constant_notes(scaling, names)
    checks.check_count(options, None, len(matrix))
    matrix = matrix * scaling.multipliers * scaling.multipliers[:, None]
    plan = matrix_plan(len(matrix), "auto", "a matrix was given")
    estimate = Estimate(
        scaling,
        n,
        n,
        int(np.count_nonzero(scaling.multipliers)),
        float(scaling.variances.sum()),
        np.float64,
        lambda request: solve_matrix(matrix, plan, request),
        Estimation(),
        notes,
    )
    solved = replace(solve(estimate, spec), from_matrix=True)
    model = rotate(select(solved))
    warn_of_changes(model.notes)
    plane = PCAResult(solved.leading(2), NoRows.MATRIX) if model.k == 1 < solved.k else None
    return PCAResult(model, NoRows.MATRIX, plane=plane)
