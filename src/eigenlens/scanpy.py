"""A replacement for `scanpy.pp.pca`, which takes its parameters and writes what it writes."""

import warnings
from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from eigenlens.data.memory import MemorySource
from eigenlens.data.readers import is_dask
from eigenlens.data.source import Block
from eigenlens.data.storage import Array, Floats, csr_columns, is_sparse, precision, stacked
from eigenlens.errors import InputError, require
from eigenlens.fit.pipeline import pca as fit_pca
from eigenlens.linalg.measure import moments_of
from eigenlens.linalg.signs import signs_of_largest
from eigenlens.model.result import PCAResult

__all__ = ["pca"]

_N_COMPS = 50
_CELLS_READ = 1 << 22  # of a matrix on disk, at a time


class _Default(Enum):
    HIGHLY_VARIABLE = auto()  # if `var` has that column, and else all the genes


def pca(
    data: Any,
    n_comps: int | None = None,
    *,
    layer: str | None = None,
    zero_center: bool | None = True,
    svd_solver: str | None = None,
    chunked: bool = False,
    chunk_size: int | None = None,
    random_state: Any = 0,
    return_info: bool = False,
    mask_var: NDArray[np.bool] | str | _Default | None = _Default.HIGHLY_VARIABLE,
    use_highly_variable: bool | None = None,
    dtype: DTypeLike = "float32",
    key_added: str | None = None,
    copy: bool = False,
) -> Any:
    """Exact, unscaled PCA of an AnnData or a matrix (cells, genes), as `scanpy.pp.pca` stores it.

    For an AnnData it sets `obsm["X_pca"]`, `varm["PCs"]` and `uns["pca"]`, or all three under
    `key_added`, and returns None, or the new object if `copy`. For a matrix it returns the scores,
    and with `return_info` also the components, the variance ratios and the variances.

    The matrix may be dense, sparse, in Dask or backed by a file. `svd_solver` has no effect, as
    every solver here is exact, and `chunked` only implies `zero_center`.

    >>> import numpy as np
    >>> from eigenlens.scanpy import pca
    >>> pca(np.array([[1.0, 2], [2, 5], [3, 5], [4, 8]]), 1).ravel().round(2)
    array([-3.35, -0.23,  0.23,  3.35], dtype=float32)
    """
    annotated = hasattr(data, "obsm")
    adata = data if annotated else require("anndata", "h5ad").AnnData(data)
    if annotated and copy:
        adata = adata.to_memory() if adata.isbacked else adata.copy()
    mask_given = _mask_asked_for(adata, mask_var, use_highly_variable)
    mask = None if mask_given is None else _mask(adata, mask_given)
    matrix = _matrix(adata, layer)
    genes = adata.n_vars if mask is None else int(mask.sum())
    if n_comps is None:
        n_comps = min(_N_COMPS, min(genes, adata.n_obs) - 1)
    if not isinstance(n_comps, int | np.integer) or not 1 <= n_comps <= min(genes, adata.n_obs):
        raise InputError(
            "bad-n-comps",
            "n_comps must be a whole number from 1 to {most:,}, the lesser of the cells and the "
            "genes used, not {value:quoted}.",
            most=min(genes, adata.n_obs),
            value=n_comps,
        )

    centre = bool(zero_center) or chunked
    rows = _rows(matrix, mask, chunk_size)
    count = min(int(n_comps), adata.n_obs - centre)
    seed = int(random_state) if isinstance(random_state, int | np.integer) else 0
    fit = fit_pca(rows, count, center=centre, scale=False, missing="raise", seed=seed, scores=False)
    scores, axes, variance, ratio = _as_scikit_learn(fit, rows, int(n_comps))
    single = precision(matrix)
    scores, axes = scores.astype(dtype, copy=False), axes.astype(single)
    variance, ratio = variance.astype(single), ratio.astype(single)
    if not annotated:
        return (scores, axes.T, ratio, variance) if return_info else scores

    if mask is not None:
        axes, used = np.zeros((adata.n_vars, n_comps)), axes
        axes[mask] = used
    params = {
        "zero_center": zero_center,
        "use_highly_variable": isinstance(mask_given, str) and mask_given == "highly_variable",
        "mask_var": mask_given,
    }
    if layer is not None:
        params["layer"] = layer
    adata.obsm[key_added or "X_pca"] = scores
    adata.varm[key_added or "PCs"] = axes
    adata.uns[key_added or "pca"] = {
        "params": params,
        "variance": variance,
        "variance_ratio": ratio,
    }
    return adata if copy else None


def _mask_asked_for(adata: Any, mask_var: Any, use_highly_variable: bool | None) -> Any:
    """A column's name, a vector, or None."""
    if use_highly_variable is None:
        if mask_var is _Default.HIGHLY_VARIABLE:
            return "highly_variable" if "highly_variable" in adata.var else None
        return mask_var
    message = 'use_highly_variable is deprecated. Pass mask_var="highly_variable", or None.'
    warnings.warn(message, FutureWarning, stacklevel=3)
    if mask_var is not _Default.HIGHLY_VARIABLE:
        raise InputError(
            "two-masks", "mask_var and use_highly_variable are incompatible. Pass only mask_var."
        )
    return "highly_variable" if use_highly_variable else None


def _mask(adata: Any, given: Any) -> NDArray[np.bool]:
    if isinstance(given, str) and given not in adata.var:
        raise InputError(
            "no-such-mask",
            "adata.var has no column {name:quoted}. Add it, or pass another mask_var.",
            name=given,
        )
    mask = np.asarray(adata.var[given] if isinstance(given, str) else given)
    if mask.dtype != bool or mask.shape != (adata.n_vars,) or not mask.any():
        raise InputError(
            "bad-mask",
            "mask_var must be boolean, with a value for each of the {genes:count gene} and at "
            "least one True. It has the shape {shape} and the type {dtype}.",
            genes=adata.n_vars,
            shape=mask.shape,
            dtype=str(mask.dtype),
        )
    return mask


def _matrix(adata: Any, layer: str | None) -> Array:
    if adata.X is None if layer is None else layer not in adata.layers:
        raise InputError(
            "no-such-layer",
            "The AnnData has no {name:quoted}. Set layer to one of {layers:list}.",
            name=layer or "X",
            layers=list(adata.layers),
        )
    return adata.X if layer is None else adata.layers[layer]


def _rows(matrix: Array, mask: NDArray[np.bool] | None, chunk_size: int | None) -> Array:
    """The genes of the mask. Of a matrix on disk, only those are ever held."""
    if mask is not None and is_sparse(matrix) and matrix.format == "csr":
        kept, source = np.flatnonzero(mask), MemorySource(Block(matrix, ()))
        return stacked(list(source.each_block(lambda block: csr_columns(block.values, kept))))
    if isinstance(matrix, np.ndarray) or is_sparse(matrix) or is_dask(matrix):
        return matrix if mask is None else matrix[:, mask]
    n, p = matrix.shape
    step = chunk_size or max(_CELLS_READ // p, 1)
    return stacked([_rows(matrix[at : at + step], mask, None) for at in range(0, n, step)])


def _as_scikit_learn(
    fit: PCAResult, rows: Array, count: int
) -> tuple[Array, Floats, Floats, Floats]:
    """The scores, axes, variances and ratios of its PCA, or of its TruncatedSVD if not centred.

    Each axis has its largest entry positive, and components beyond the rank are zeros.
    """
    model = fit.model
    spare = (0, count - model.k)
    signs = signs_of_largest(model.axes, tolerance=0)
    axes = np.pad(model.axes * signs, ((0, 0), spare))
    scores = fit.transform(rows)
    scores *= signs.astype(scores.dtype)
    if count > model.k:
        scores = np.pad(scores, ((0, 0), spare))
    variance, total = np.pad(model.eigenvalues, spare), model.total
    if not model.options.center:  # variances about the mean all the same, with the divisor n
        n = rows.shape[0]
        means = moments_of(model.open(rows).source, np.float64, cross=False).mean
        variance = np.maximum(variance * (n - 1) / n - (means @ axes) ** 2, 0)
        total = total * (n - 1) / n - means @ means
    return scores, axes, variance, variance / total
