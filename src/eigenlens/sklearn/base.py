"""What both estimators do alike: take in rows, project them, and be stored."""

import warnings
from collections.abc import Callable
from copy import copy
from functools import cache
from typing import Any, Self

import numpy as np
import sklearn
from sklearn import decomposition
from sklearn.base import TransformerMixin
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from eigenlens.data.storage import like, on_device, to_host
from eigenlens.data.table import Table
from eigenlens.errors import InputError
from eigenlens.linalg.scaling import Scaling
from eigenlens.model.imputer import Imputer
from eigenlens.model.result import PCAResult
from eigenlens.model.rows import NoRows
from eigenlens.model.scoring import Projector, Reconstructor
from eigenlens.sklearn import onnx
from eigenlens.sklearn.attributes import model_from, score_deviations, score_weights
from eigenlens.sklearn.inputs import as_table, mapped_rows, stand_in


class Projecting(TransformerMixin):
    """The methods that need only the fitted attributes, which a user may have cut or set."""

    whiten: bool
    n_components_: int
    components_: Any
    explained_variance_: Any
    noise_variance_: Any
    mean_: Any
    _labels: Any = None  # of the fitted columns, where they are numbers

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        """scikit-learn reads them from the signature for every fit, a tenth of a small one."""
        return super()._get_param_names()

    def _open(self, X: Any, reset: bool) -> Table:
        X = self._in_fitted_order(X, reset)
        table = as_table(X)
        # scikit-learn's search for names takes longer than projecting a row.
        named = hasattr(X, "columns") or hasattr(self, "feature_names_in_")
        if reset and not named:
            self.n_features_in_ = table.source.n_columns
        elif named or table.source.n_columns != getattr(self, "n_features_in_", None):
            validate_data(self, stand_in(X, table), reset=reset, skip_check_array=True)
        return table

    def _in_fitted_order(self, X: Any, reset: bool) -> Any:
        """scikit-learn checks names only if they are text, and would misread reordered years."""
        labels: Any = getattr(X, "columns", None)
        numbered = getattr(labels, "inferred_type", "string") != "string" and labels.is_unique
        if reset:
            self._labels = labels if numbered else None
        elif numbered and self._labels is not None and set(labels) == set(self._labels):
            return X if labels.equals(self._labels) else X[self._labels]
        return X

    def _project(self, table: Table) -> Any:
        weights, means = score_weights(self), np.asarray(to_host(self.mean_), np.float64)
        (p, k), width = weights.shape, table.source.n_columns
        if width != p or means.shape != (p,):
            raise InputError(
                "attributes-disagree",
                "X has {width} features, components_ has {p} and mean_ has {means}. "
                "Make them agree, or fit again.",
                width=width,
                p=p,
                means=means.size,
            )
        # The deviations and variances only choose a precision, and without them it is a safe one.
        deviations = self._details.deviations if hasattr(self, "_details") else np.zeros(p)
        scaling = Scaling(means, deviations if len(deviations) == p else np.zeros(p), np.ones(p))
        variances = np.asarray(to_host(getattr(self, "explained_variance_", np.empty(0))), float)
        imputer = Imputer(scaling, weights, variances[variances > 0], 0)
        return mapped_rows(table, Projector(imputer, weights, gaps="raise"), k)

    def transform(self, X: Any) -> Any:
        """The scores (n_samples, n_components) of X (n_samples, n_features); lazy for Dask."""
        check_is_fitted(self)
        table = self._open(X, reset=False)
        if on_device(self.components_) and type(X) is not type(self.components_):
            raise InputError(
                "other-device",
                "Inputs passed to {name}.transform() must use the same namespace and device as "
                "those that were fitted. Convert X, or fit again.",
                name=type(self).__name__,
            )
        return self._project(table)

    def inverse_transform(self, X: Any) -> Any:
        """The rows (n_samples, n_features) that scores X (n_samples, n_components) stand for."""
        check_is_fitted(self)
        weights = to_host(self.components_) * (
            score_deviations(self)[:, None] if self.whiten else 1
        )
        alone = isinstance(X, list | np.ndarray) and np.ndim(X) == 1
        table = as_table(np.atleast_2d(X) if alone else X, fewest_columns=0)
        if table.source.n_columns != len(weights):
            raise InputError(
                "scores-of-other-width",
                "X has {width:count column}, for {k:count component}.",
                width=table.source.n_columns,
                k=len(weights),
            )
        rows = mapped_rows(table, Reconstructor(weights, to_host(self.mean_)), weights.shape[1])
        return rows[0] if alone else rows

    def get_covariance(self) -> Any:
        """The model's covariance (n_features, n_features) of the data, whitened or not."""
        return decomposition.PCA.get_covariance(self._unwhitened())

    def get_precision(self) -> Any:
        """The inverse of `get_covariance`, or its pseudo-inverse where it has none."""
        check_is_fitted(self)
        deviations = score_deviations(self)
        rank = np.count_nonzero(deviations)
        if self.noise_variance_ == 0 and rank:
            scaled = to_host(self.components_)[:rank] / deviations[:rank, None]
            return like(self.components_, scaled.T @ scaled)
        return decomposition.PCA.get_precision(self._unwhitened())

    def _unwhitened(self) -> Self:
        check_is_fitted(self)
        plain = copy(self)
        plain.whiten = False
        return plain

    def as_result(self) -> PCAResult:
        """The same fit as `eigenlens.pca` returns one, for its tables, figures and outliers.

        It is unscaled, holds no rows, and keeps this estimator's signs.
        """
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", self._labels)
        return PCAResult(model_from(self, None if names is None else list(names)), NoRows.NOT_ASKED)

    def onnx_shape_calculator(self) -> Callable[..., None]:
        """For skl2onnx."""
        return onnx.calculate_shape

    def onnx_converter(self) -> Callable[..., None]:
        """For skl2onnx."""
        return onnx.convert

    # scikit-learn records its version only in the pickles of its own classes.

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_sklearn_version": sklearn.__version__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        version = state.pop("_sklearn_version", "unknown")
        if version != sklearn.__version__:
            warning = InconsistentVersionWarning(
                estimator_name=type(self).__name__,
                current_sklearn_version=sklearn.__version__,
                original_sklearn_version=version,
            )
            warnings.warn(warning, stacklevel=2)
        super().__setstate__(state)
