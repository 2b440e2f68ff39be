"""The two estimators. They keep scikit-learn's parameters, and fit and project with the core."""

from copy import copy
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import decomposition, get_config
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from eigenlens.data.frames import as_frame
from eigenlens.data.memory import MemorySource
from eigenlens.data.schema import Schema
from eigenlens.data.source import RowKernel, Source
from eigenlens.data.storage import Precision, is_sparse, like, on_device, to_host
from eigenlens.data.stream import HELD_CELLS
from eigenlens.data.table import Table, is_dask, open_table
from eigenlens.errors import InputError
from eigenlens.fit.checks import NoVarianceError
from eigenlens.fit.estimate import Specification
from eigenlens.fit.pearson import pearson
from eigenlens.fit.selection import solve
from eigenlens.linalg.measure import moments_of
from eigenlens.linalg.scaling import Scaling
from eigenlens.linalg.tiles import tiles
from eigenlens.model.imputer import Imputer
from eigenlens.model.scoring import Projector, Reconstructor
from eigenlens.options import Options
from eigenlens.sklearn.attributes import attributes, minka_count, without_variance
from eigenlens.sklearn.batches import Batches

_PLAIN = frozenset([int, float, bool, str, type(None)])
_passed: set[tuple[Any, ...]] = set()


def _checked(X: Any, fewest_columns: int = 1) -> Any:
    """X as it is where the core takes it without a copy, and else through scikit-learn's checks."""
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "fiub" and X.size:
        return X
    if is_dask(X):
        return X
    device = on_device(X) and (get_config()["array_api_dispatch"] or X.__dlpack_device__()[0] != 1)
    sparse = is_sparse(X) and X.dtype.kind != "c"
    frame = as_frame(X)
    numeric = frame is not None and {"number", "float32"} >= set(frame.types())
    if (device or sparse or numeric) and len(X.shape) == 2 and all(X.shape):
        return X
    floats = [np.float64, np.float32]
    return check_array(
        X,
        accept_sparse=True,
        dtype=floats,
        ensure_all_finite=False,
        ensure_min_features=fewest_columns,
    )


def _opened(X: Any) -> Table:
    """Every column is a variable, whatever its name."""
    names = getattr(X, "column_names", None) or getattr(X, "columns", None)
    if names is None:
        return open_table(X, Schema(range(X.shape[1]), X.shape[1]))
    return open_table(X, Schema(list(names), len(names)))


def _mapped(table: Table, kernel: RowKernel, width: int) -> Any:
    source: Any = table.source
    if hasattr(source, "lazily"):
        results = source.lazily(kernel, range(width), source.precision)
        return results.to_dask_array() if source.is_frame else results
    return source.map(kernel, width, source.precision, 2 * width)


class _Core(TransformerMixin):
    """What both estimators do alike."""

    whiten: bool
    n_components_: int
    components_: Any
    explained_variance_: Any
    noise_variance_: Any
    mean_: Any
    _scaling: Scaling

    def _check_parameters(self) -> None:
        """scikit-learn's check takes as long as a small fit, so settings that passed are known."""
        settings = [vars(self).get(name) for name in self._parameter_constraints]
        plain = _PLAIN.issuperset(types := tuple(map(type, settings)))
        if not plain or (key := (type(self), *types, *settings)) not in _passed:
            self._validate_params()
            if plain and len(_passed) < 1000:
                _passed.add(key)

    def _open(self, X: Any, reset: bool) -> Table:
        plain = type(X) is np.ndarray and X.ndim == 2 and "feature_names_in_" not in vars(self)
        labels = None if plain else getattr(X, "columns", None)
        X = self._in_fitted_order(X, labels, reset)
        checked = _checked(X)
        if plain and reset:
            self.n_features_in_ = X.shape[1]
        elif not (plain and X.shape[1] == self.n_features_in_):
            like_it = checked if labels is None else X
            if is_dask(X):
                like_it = np.empty((1, X.shape[1])) if labels is None else X._meta
            validate_data(self, like_it, reset=reset, skip_check_array=True)
        return _opened(checked)

    def _in_fitted_order(self, X: Any, labels: Any, reset: bool) -> Any:
        """scikit-learn checks names only if they are text, and would misread reordered years."""
        numbered = getattr(labels, "inferred_type", "string") != "string" and labels.is_unique
        if reset:
            self._labels = labels if numbered else None
        elif numbered and self._labels is not None and set(labels) == set(self._labels):
            return X if labels.equals(self._labels) else X[self._labels]
        return X

    def _attributes(
        self,
        rows: Source | Batches,
        count: Any,
        p: int,
        precision: Precision,
        seed: int = 0,
    ) -> dict[str, Any]:
        share = isinstance(count, float | np.floating)
        # scikit-learn keeps components until they pass the share, and not just reach it.
        asked = min(float(count) + 1e-11, 1.0) if share else None if count in (None, "mle") else 1
        options = Options(asked, scale=False, missing="raise", seed=seed)
        least = max(int(count), 1) if isinstance(count, Integral) else 1
        spec = Specification(options, Schema(range(p), p), least, keep_matrix=False)
        try:
            model = solve(
                rows.estimate(spec) if isinstance(rows, Batches) else pearson(rows, spec), spec
            )
        except NoVarianceError:
            moments = (
                rows.column_moments()
                if isinstance(rows, Batches)
                else moments_of(rows, np.float64, cross=False)
            )
            model = without_variance(moments, spec)
        n = int(model.n_rows or 0)
        self._check_count(count, n, p)
        if count == "mle":
            count = minka_count(np.pad(model.eigenvalues, (0, p - model.k)), n)
        found = attributes(model, model.k if share else min(n, p) if count is None else int(count))
        if precision is np.float32:
            found = {
                name: x if name == "n_components_" else x.astype(precision)
                for name, x in found.items()
            }
        return found | {"_scaling": model.scaling, "_rows": n}

    def _check_count(self, count: Any, n: int | None, p: int) -> None:
        if n is not None and count == "mle" and n < p:
            raise InputError("n_components='mle' is only supported if n_samples >= n_features")
        if isinstance(count, Integral) and int(count) > (most := min(n or p, p)):
            raise InputError(
                f"n_components={count} must be between 0 and min(n_samples, n_features)={most} "
                f"with svd_solver={getattr(self, 'svd_solver', 'auto').replace('auto', 'full')!r}"
            )

    def _roots(self) -> Any:
        return np.sqrt(to_host(self.explained_variance_), dtype=np.float64)

    def _project(self, table: Table) -> Any:
        axes = to_host(self.components_).T.astype(np.float64)
        weights, roots = axes, self._roots()
        if self.whiten:
            weights = axes / np.where(roots > 0, roots, np.inf)
        scaling = Scaling(
            to_host(self.mean_).astype(np.float64), self._scaling.deviations, np.ones(len(axes))
        )
        imputer = Imputer(scaling, axes, roots[roots > 0] ** 2, 0)
        return _mapped(table, Projector(imputer, weights, gaps="raise"), len(roots))

    def transform(self, X: Any) -> Any:
        """The scores (n_samples, n_components) of X (n_samples, n_features); lazy for Dask."""
        if "n_features_in_" not in vars(self):
            check_is_fitted(self)
        table = self._open(X, reset=False)
        if on_device(self.components_) and type(X) is not type(self.components_):
            raise InputError(
                f"Inputs passed to {type(self).__name__}.transform() must use the same namespace "
                "and device as those that were fitted. Convert X, or fit again."
            )
        return self._project(table)

    def inverse_transform(self, X: Any) -> Any:
        """The rows (n_samples, n_features) that scores X (n_samples, n_components) stand for."""
        check_is_fitted(self)
        weights = to_host(self.components_) * (self._roots()[:, None] if self.whiten else 1)
        alone = np.ndim(X) == 1 if isinstance(X, list | np.ndarray) else False
        table = _opened(_checked(np.atleast_2d(X) if alone else X, fewest_columns=0))
        if table.source.n_columns != len(weights):
            raise InputError(
                f"X has {table.source.n_columns} columns, for {len(weights)} components."
            )
        rows = _mapped(table, Reconstructor(weights, to_host(self.mean_)), weights.shape[1])
        return rows[0] if alone else rows

    def get_covariance(self) -> Any:
        """The model's covariance (n_features, n_features) of the data, whitened or not."""
        return decomposition.PCA.get_covariance(self._unwhitened())

    def get_precision(self) -> Any:
        """The inverse of `get_covariance`, or its pseudo-inverse where it has none."""
        check_is_fitted(self)
        rank = np.count_nonzero(self._roots())
        if self.noise_variance_ == 0 and rank:
            scaled = to_host(self.components_)[:rank] / self._roots()[:rank, None]
            return like(self.components_, scaled.T @ scaled)
        return decomposition.PCA.get_precision(self._unwhitened())

    def _unwhitened(self) -> Self:
        check_is_fitted(self)
        plain = copy(self)
        plain.whiten = False
        return plain


class PCA(_Core, decomposition.PCA):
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
        return self._project(self._fit_table(X))

    def score_samples(self, X: Any) -> Any:
        """The log-likelihood (n_samples,) of each row under probabilistic PCA."""
        check_is_fitted(self)
        return super().score_samples(self._in_fitted_order(X, getattr(X, "columns", None), False))

    def _fit_table(self, X: Any) -> Table:
        self._check_parameters()
        table = self._open(X, reset=True)
        source = table.source
        self._check_count(self.n_components, source.n_rows, source.n_columns)
        seed = int(self.random_state) if isinstance(self.random_state, Integral) else 0
        found = self._attributes(
            source,
            self.n_components,
            source.n_columns,
            source.precision,
            seed,
        )
        if isinstance(source, MemorySource) and on_device(values := source.block.values):
            floats = next(tiles(values[:1, :], None, source.precision, 1))[1]
            found |= {
                name: like(floats, np.asarray(x))
                for name, x in found.items()
                if name[0] != "_" and name != "n_components_"
            }
        self.__dict__.update(found, n_samples_=found["_rows"])
        return table

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.array_api_support = True
        return tags


class IncrementalPCA(_Core, decomposition.IncrementalPCA):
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
        self._check_parameters()
        source = self._open(X, reset=True).source
        p = source.n_columns
        self._check_count(self.n_components, source.n_rows, p)
        self.batch_size_ = self.batch_size or 5 * p
        batches = Batches(p, source.precision)
        if p * p > HELD_CELLS < (source.n_rows or p) * p * (source.density or 1):
            self._batches = None  # too wide to go on from, but not to fit
            found = self._found(source, batches)
        else:
            batches.add(source)
            self._batches, found = batches, self._found(batches, batches)
        self.__dict__.update(found, n_samples_seen_=found["_rows"])
        return self

    def partial_fit(self, X: Any, y: Any = None, check_input: bool = True) -> Self:
        """Add the rows X (n_samples, n_features). y and check_input are ignored."""
        first = "_batches" not in vars(self)
        if first:
            self._check_parameters()
        source = self._open(X, reset=first).source
        self._check_count(self.n_components, None, source.n_columns)
        batches = Batches(source.n_columns, source.precision) if first else self._batches
        if batches is None:
            raise InputError(
                "This fit is too wide for partial_fit to go on from. Fit all the rows."
            )
        batches.add(source)
        for name in _DEFERRED:
            self.__dict__.pop(name, None)
        self._batches, self.n_samples_seen_ = batches, batches.rows
        return self

    def _found(self, rows: Source | Batches, batches: Batches) -> dict[str, Any]:
        found = self._attributes(rows, self.n_components, batches.p, batches.precision)
        return found | {"var_": found["_scaling"].deviations ** 2 * (1 - 1 / found["_rows"])}

    def __getattr__(self, name: str) -> Any:
        batches = vars(self).get("_batches")
        if name not in _DEFERRED or batches is None:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        if batches.attributes is None:
            batches.attributes = self._found(batches, batches)
        return batches.attributes[name]


_DEFERRED = (
    *("n_components_", "components_", "explained_variance_", "explained_variance_ratio_"),
    *("singular_values_", "noise_variance_", "mean_", "var_", "_scaling"),
)
