"""What the estimators are given, as a table of the core. Every column is a variable."""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.utils.validation import check_array

from eigenlens.data.adapters import as_frame
from eigenlens.data.frames import NUMERIC
from eigenlens.data.readers import is_dask
from eigenlens.data.schema import Schema
from eigenlens.data.source import RowKernel
from eigenlens.data.storage import is_sparse, on_device
from eigenlens.data.table import Table, open_table

_CPU = 1  # DLPack's type of device


def as_table(X: Any, fewest_columns: int = 1) -> Table:
    """With a schema of its own, so that no column's role is guessed from its name or values."""
    if isinstance(X, np.ma.MaskedArray):  # check_array would use what lies under the mask
        X = np.ma.filled(X.astype(np.result_type(X, np.float32)), np.nan)
    if not _is_taken_as_it_is(X):
        X = check_array(
            X,
            accept_sparse=True,
            dtype=[np.float64, np.float32],
            ensure_all_finite=False,  # the core names the cell, and needs no pass of its own
            ensure_min_features=fewest_columns,
        )
    names = getattr(X, "column_names", None) or getattr(X, "columns", None)
    variables = range(X.shape[1]) if names is None else list(names)
    return open_table(X, Schema(variables, len(variables)))


def _is_taken_as_it_is(X: Any) -> bool:
    """Whether X is a table of real numbers that the core reads without a copy."""
    if type(X) is np.ndarray or is_sparse(X):
        readable = X.dtype.kind in "fiub"
    elif is_dask(X):
        return True
    elif on_device(X):
        readable = get_config()["array_api_dispatch"] or X.__dlpack_device__()[0] != _CPU
    else:
        frame = as_frame(X)
        readable = frame is not None and set(frame.types()) <= set(NUMERIC)
    return bool(readable and len(X.shape) == 2 and all(X.shape))


def stand_in(X: Any, table: Table) -> Any:
    """Something with the columns of X, for scikit-learn to record or check them."""
    if not hasattr(X, "columns"):
        return np.empty((1, table.source.n_columns))
    return X._meta if is_dask(X) else X


def mapped_rows(table: Table, kernel: RowKernel, width: int) -> Any:
    """The kernel's results as an array, which is lazy for Dask."""
    source: Any = table.source
    if source.lazy:
        results = source.lazily(kernel, range(width), source.precision)
        return results.to_dask_array() if source.is_frame else results
    return source.map(kernel, width, source.precision, 2 * width)
