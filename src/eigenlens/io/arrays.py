"""Files that hold one array: .npy, Matrix Market, SciPy's .npz, and AnnData's .h5ad."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from eigenlens.errors import InputError, require
from eigenlens.io.options import ReadOptions
from eigenlens.io.raw import reading
from eigenlens.names import listing

if TYPE_CHECKING:
    import polars as pl

MAX_SIDE = 200_000_000  # a sparse file can declare any shape in one short line


@dataclass
class ArrayFile:
    """A file's array of shape (rows, columns), dense or sparse, and any labels that it has.

    `annotations` has a row for each row: its name, then what else the file says of it.
    """

    label: str
    values: Any
    columns: list[str] | None = None
    annotations: pl.DataFrame | None = None
    notes: list[str] = field(default_factory=list)


def open_array(path: Path, label: str, kind: str, options: ReadOptions) -> ArrayFile:
    """Read an array, or map it where the format allows. Nothing is ever unpickled."""
    with reading(label, f"a .{kind} file"):
        if kind == "h5ad":
            array = _h5ad(path, label, options.transpose)
        else:
            values = {"npy": _npy, "npz": _npz, "mtx": _mtx}[kind](path, label)
            array = ArrayFile(label, values.T if options.transpose else values)
    values = array.values
    if values.ndim != 2 or values.dtype.kind not in "biuf" or 0 in values.shape:
        raise InputError(
            f"{label} holds an array of shape {values.shape} and type {values.dtype}. "
            "Save real numbers in rows and columns."
        )
    if max(values.shape) > MAX_SIDE and not isinstance(values, np.ndarray):
        raise InputError(f"{label} has shape {values.shape}, past the limit of {MAX_SIDE:,}.")
    if options.na:
        array.values = _without_codes(values, options.na)
    return array


def _npy(path: Path, label: str) -> Any:
    return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))


def _npz(path: Path, label: str) -> Any:
    with np.load(path, allow_pickle=False) as archive:
        if len(archive.files) == 1:
            return archive[archive.files[0]]
        if "format" not in archive.files:
            raise InputError(
                f"{label} holds several arrays, {listing(archive.files)}. "
                "Save the one to use with numpy.save."
            )
    from scipy.sparse import load_npz

    return _checked(load_npz(path))


def _mtx(path: Path, label: str) -> Any:
    from scipy.io import mmread

    return mmread(path, spmatrix=False)


def _checked(values: Any) -> Any:
    """SciPy follows a compressed matrix's indices without testing their range."""
    if hasattr(values, "check_format"):
        values.check_format(full_check=True)
    return values


def _h5ad(path: Path, label: str, transpose: bool) -> ArrayFile:
    import polars as pl

    data = require("anndata", "h5ad").read_h5ad(path)
    if data.X is None:
        raise InputError(f"{label} has no matrix X. Put the layer to use there, and save it again.")
    values, obs, var = _checked(data.X), data.obs, data.var
    if transpose:
        values, obs, var = values.T, var, obs
    from eigenlens.io.layout import unique_names

    notes: list[str] = []
    names = unique_names(map(str, [*var.index, obs.index.name or "name", *obs.columns]), notes)
    described = [pl.Series(list(map(str, obs.index)))]
    for _, column in obs.items():
        if column.dtype.kind in "biuf":
            described.append(pl.Series(column.to_numpy(float, na_value=np.nan), nan_to_null=True))
        else:
            gaps = zip(column, column.isna(), strict=True)
            text = [None if gap else str(value) for value, gap in gaps]
            described.append(pl.Series(text, dtype=pl.String))
    annotations = pl.DataFrame(dict(zip(names[len(var) :], described, strict=True)))
    return ArrayFile(label, values, names[: len(var)], annotations, notes)


def _without_codes(values: Any, na: tuple[str, ...]) -> Any:
    """A copy with NaN in place of the user's codes for a gap."""
    import polars as pl

    codes = pl.Series(na).cast(pl.Float64, strict=False).drop_nulls().to_numpy()
    values = values.astype(np.promote_types(values.dtype, np.float32))
    stored = values if isinstance(values, np.ndarray) else values.data
    stored[np.isin(stored, codes.astype(stored.dtype))] = np.nan
    return values
