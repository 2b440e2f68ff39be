"""pca and pca_from_matrix."""

from collections.abc import Hashable
from typing import Any

from eigenlens import files
from eigenlens.errors import InputError
from eigenlens.fit.analysis import analyse, analyse_matrix
from eigenlens.fit.matrices import is_matrix
from eigenlens.options import as_names, checked, whole_number
from eigenlens.result.result import PCAResult
from eigenlens.sources.progress import progress_bar
from eigenlens.sources.roles import Request
from eigenlens.sources.source import Progress
from eigenlens.sources.table import is_path, open_table


def pca(
    data: Any,
    n_components: int | float | str | None = None,
    *,
    center: bool = True,
    scale: bool | str = True,
    ddof: int = 1,
    rotate: str | None = None,
    kaiser_normalize: bool = True,
    missing: str = "auto",
    correlation: str = "pearson",
    weights: Any = None,
    id: Hashable = None,
    supplementary: Any = None,
    exclude: Any = None,
    robust: bool = False,
    scores: bool = True,
    solver: str = "auto",
    tol: float | None = None,
    seed: int = 0,
    progress: bool | Progress = False,
) -> PCAResult:
    """Principal component analysis of a table, standardised unless told otherwise.

    Parameters
    ----------
    data : (n, p) table
        A NumPy array; a pandas, Polars or Arrow table; a SciPy sparse matrix; a path; an iterable
        of row blocks; a Dask array or frame; or a PyTorch or CuPy array. It is never changed.
        Text and date columns are not fitted: one with unique values names the rows, and the
        others become groups.
    n_components : None, int, float or str
        All that have variance, a count, a share of the variance, or a rule: "auto", "parallel",
        "kaiser", "broken-stick" or "map".
    center : bool
    scale : bool or "pareto"
        Divide each column by its deviation, by nothing, or by the root of its deviation.
    ddof : 1 or 0
        Variances divide by n - ddof.
    rotate : None, "varimax", "quartimax", "equamax", "promax", "oblimin" or "geomin"
    kaiser_normalize : bool
        Give each variable's loadings unit length while they rotate.
    missing : "auto", "pairwise", "impute", "drop" or "raise"
        "auto" is pairwise, or imputes where there are more variables than rows.
    correlation : "pearson", "spearman" or "polychoric"
    weights : (n,) vector or column name
        Relative weights of the rows, as `aweights` in `numpy.cov`.
    id : column name
        The column that names the rows, where it is not found by itself.
    supplementary, exclude : column names, or an array's column positions
        Columns to describe without fitting them, and columns to ignore.
    robust : bool
        Fit the rows that follow the majority, which a fifth being outliers cannot drag along.
    scores : bool
        False skips the pass that scores the fitted rows.
    solver : "auto", "eigen", "svd" or "lanczos"
    tol : float
        The most that |Cv - λv| / λ may be: by default 1e-6, or 1e-4 for float32.
    seed : int
        For Lanczos, parallel analysis, the starts of a rotation, and the robust search.
    progress : bool or callable
        Show a bar on standard error, or call this with the pass's number and its share done.

    Examples
    --------
    >>> import eigenlens as el
    >>> fit = el.pca("examples/decathlon.csv", "kaiser", supplementary=["Rank", "Points"])
    >>> fit.eigenvalues.round(4).tolist()
    [3.75, 1.7452, 1.5178, 1.0322]
    """
    options = checked(
        weights is not None,
        n_components=n_components,
        center=center,
        scale=scale,
        ddof=ddof,
        rotate=rotate,
        kaiser_normalize=kaiser_normalize,
        missing=missing,
        correlation=correlation,
        robust=robust,
        scores=scores,
        solver=solver,
        tol=tol,
        seed=seed,
    )
    table = open_table(data, Request(id, as_names(exclude), as_names(supplementary), weights))
    if is_matrix(table):
        raise InputError(
            "The table is symmetric, so it is a correlation or covariance matrix "
            "and not rows of data. Pass it to pca_from_matrix."
        )
    maps = isinstance(options.n_components, str)
    if progress is not True:
        table.source.progress = progress or None
        return analyse(table, options, maps)
    with progress_bar() as table.source.progress:
        return analyse(table, options, maps)


def pca_from_matrix(
    matrix: Any,
    n_components: int | float | str | None = None,
    *,
    n_obs: int | None = None,
    scale: bool = True,
    rotate: str | None = None,
    kaiser_normalize: bool = True,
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
    n_components, rotate, kaiser_normalize
        As for `pca`.

    Examples
    --------
    >>> import eigenlens as el
    >>> el.pca_from_matrix([[1, 0.6], [0.6, 1]]).eigenvalues.round(2).tolist()
    [1.6, 0.4]
    """
    options = checked(
        n_components=n_components, scale=scale, rotate=rotate, kaiser_normalize=kaiser_normalize
    )
    n = None if n_obs is None else whole_number("n_obs", n_obs, least=2)
    return analyse_matrix(
        files.read(matrix, matrix=True) if is_path(matrix) else matrix, options, n
    )
