"""The two estimators. They keep scikit-learn's parameters, and fit and project with the core."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import decomposition
from sklearn.utils.validation import check_is_fitted

from eigenlens.data.schema import Schema
from eigenlens.data.source import Source
from eigenlens.data.storage import Floats, Precision, like, on_device
from eigenlens.data.stream import HELD_CELLS
from eigenlens.data.table import Table
from eigenlens.errors import InputError
from eigenlens.fit.checks import NoVarianceError
from eigenlens.fit.estimate import Specification
from eigenlens.fit.pearson import pearson
from eigenlens.fit.selection import solve_and_score
from eigenlens.linalg.measure import moments_of
from eigenlens.linalg.solve import ScoredRows
from eigenlens.linalg.tiles import tiles
from eigenlens.model.model import Model
from eigenlens.options import Options
from eigenlens.sklearn.attributes import (
    ARRAYS,
    OTHERS,
    attributes,
    like_components,
    minka_count,
    whitened,
    without_variance,
)
from eigenlens.sklearn.base import Projecting
from eigenlens.sklearn.batches import Batches


def _fitted_attributes(
    estimator: Any, rows: Source | Batches, p: int, precision: Precision, seed: int = 0
) -> tuple[dict[str, Any], Floats | None]:
    """The attributes, and the rows' scores if solving gave them."""
    count = estimator.n_components
    model, scored = _solved(rows, count, p, seed)
    n = int(model.n_rows or 0)
    _check_count(estimator, n, p)
    if count is None:
        k = min(n, p)
    elif count == "mle":
        k = minka_count(np.pad(model.eigenvalues, (0, p - model.k)), n)
    else:
        k = int(count) if isinstance(count, Integral) else model.k
    found = attributes(model, k, precision)
    if scored is None:
        return found, None
    return found, like_components(scored.projection.scores, model.axes, found["components_"])


def _solved(
    rows: Source | Batches, count: Any, p: int, seed: int
) -> tuple[Model, ScoredRows | None]:
    """A model with at least the components that scikit-learn's `n_components` asks for."""
    asked: float | None = None
    least = 1
    if isinstance(count, Integral):
        asked, least = 1, max(int(count), 1)  # as a minimum, it may exceed the rank
    elif isinstance(count, float | np.floating):
        # scikit-learn keeps components until they pass the share, and not just reach it.
        asked = min(float(count) + 1e-11, 1.0)
    options = Options(asked, scale=False, missing="raise", seed=seed)
    spec = Specification(options, Schema(range(p), p), least, keep_matrix=False)
    try:
        return solve_and_score(
            rows.estimate(spec) if isinstance(rows, Batches) else pearson(rows, spec), spec
        )
    except NoVarianceError:
        moments = (
            rows.column_moments()
            if isinstance(rows, Batches)
            else moments_of(rows, np.float64, cross=False)
        )
        return without_variance(moments, spec), None


def _check_count(estimator: Any, n: int | None, p: int) -> None:
    """In scikit-learn's words, which programs match."""
    count = estimator.n_components
    if n is not None and count == "mle" and n < p:
        raise InputError(
            "mle-of-wide-table", "n_components='mle' is only supported if n_samples >= n_features"
        )
    if isinstance(count, Integral) and int(count) > (most := min(n or p, p)):
        raise InputError(
            "count-over-shape",
            "n_components={count} must be between 0 and min(n_samples, n_features)={most} "
            "with svd_solver={solver:quoted}",
            count=count,
            most=most,
            solver=getattr(estimator, "svd_solver", "auto").replace("auto", "full"),
        )


class PCA(Projecting, decomposition.PCA):
    """`sklearn.decomposition.PCA`, exact whatever `svd_solver` says, on any kind of input.

    It has the same parameters and attributes. X is (n_samples, n_features): dense, sparse, a
    frame, a Dask collection or a tensor. `svd_solver`, `tol`, `iterated_power`, `n_oversamples`,
    `power_iteration_normalizer` and `copy` are accepted, and change nothing.

    >>> from eigenlens.sklearn import PCA
    >>> PCA(1).fit([[1, 2], [2, 5], [3, 5], [4, 8]]).explained_variance_.round(2)
    array([7.53])
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit X (n_samples, n_features). y is ignored."""
        self._fit_table(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit X, and return its scores (n_samples, n_components)."""
        table, scores = self._fit_table(X)
        if scores is None:
            return self._project(table)
        return whitened(self, scores).astype(table.source.precision, copy=False)

    def score_samples(self, X: Any) -> Any:
        """The log-likelihood (n_samples,) of each row under probabilistic PCA."""
        check_is_fitted(self)
        return super().score_samples(self._in_fitted_order(X, reset=False))

    def _fit_table(self, X: Any) -> tuple[Table, Floats | None]:
        self._validate_params()
        table = self._open(X, reset=True)
        source = table.source
        _check_count(self, source.n_rows, source.n_columns)
        seed = int(self.random_state) if isinstance(self.random_state, Integral) else 0
        found, scores = _fitted_attributes(self, source, source.n_columns, source.precision, seed)
        if source.in_memory and on_device(values := source.block.values):
            _, floats = next(tiles(values[:1, :], None, source.precision, 1))
            found |= {name: like(floats, np.asarray(found[name])) for name in ARRAYS}
        self.__dict__.update(found, n_samples_=found["_details"].n_rows)
        return table, scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.array_api_support = True
        return tags


class IncrementalPCA(Projecting, decomposition.IncrementalPCA):
    """`sklearn.decomposition.IncrementalPCA`, with the exact answer for any batches in any order.

    `partial_fit` only merges moments, and the components are found when next read. A batch
    (n_samples, n_features) may have any number of rows. `batch_size` and `copy` change nothing.

    >>> from eigenlens.sklearn import IncrementalPCA
    >>> model = IncrementalPCA(1).partial_fit([[1, 2], [2, 5]]).partial_fit([[3, 5], [4, 8]])
    >>> model.explained_variance_.round(2)
    array([7.53])
    """

    _batches: Batches | None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Forget any earlier rows, and fit X (n_samples, n_features). y is ignored."""
        self._validate_params()
        source = self._open(X, reset=True).source
        p = source.n_columns
        _check_count(self, source.n_rows, p)
        self.batch_size_ = self.batch_size or 5 * p
        batches = Batches(p, source.precision)
        if p * p > HELD_CELLS < (source.n_rows or p) * p * (source.density or 1):
            self._batches = None  # too wide to go on from, but not to fit
            found = self._found(source, batches)
        else:
            batches.add(source)
            self._batches, found = batches, self._found(batches, batches)
        self.__dict__.update(found, n_samples_seen_=found["_details"].n_rows)
        return self

    def partial_fit(self, X: Any, y: Any = None, check_input: bool = True) -> Self:
        """Add the rows X (n_samples, n_features). y and check_input are ignored."""
        first = "_batches" not in vars(self)
        if first:
            self._validate_params()
        source = self._open(X, reset=first).source
        _check_count(self, None, source.n_columns)
        batches = Batches(source.n_columns, source.precision) if first else self._batches
        if batches is None:
            raise InputError(
                "too-wide-to-continue",
                "This fit is too wide for partial_fit to go on from. Fit all the rows.",
            )
        batches.add(source)
        for name in _DEFERRED:
            self.__dict__.pop(name, None)
        self._batches, self.n_samples_seen_ = batches, batches.rows
        return self

    def _found(self, rows: Source | Batches, batches: Batches) -> dict[str, Any]:
        found, _ = _fitted_attributes(self, rows, batches.p, batches.precision)
        return found | {
            "var_": found["_details"].deviations ** 2 * (1 - 1 / found["_details"].n_rows)
        }

    def __getattr__(self, name: str) -> Any:
        batches = vars(self).get("_batches")
        if name not in _DEFERRED or batches is None:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        if batches.attributes is None:
            batches.attributes = self._found(batches, batches)
        return batches.attributes[name]


_DEFERRED = (*ARRAYS, *OTHERS, "var_")
