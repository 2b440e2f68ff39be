"""Files that hold one array: .npy, Matrix Market, SciPy's .npz, and AnnData's .h5ad."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import scipy  # which loads its subpackages when they are first used

from eigenlens.errors import InputError, require
from eigenlens.io.column_names import unique_names
from eigenlens.io.options import ReadOptions
from eigenlens.io.raw import reading, refuse_after_fork
from eigenlens.names import suggestion
from eigenlens.notes import Note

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
    notes: list[Note] = field(default_factory=list)


def open_array(path: Path, label: str, kind: str, options: ReadOptions) -> ArrayFile:
    """Read an array, or map it where the format allows. Nothing is ever unpickled."""
    options.check_suits(kind, label)
    if options.where:
        raise InputError(
            "option-not-for-format",
            "{file} is an array, whose rows cannot be chosen as it is read. Leave out `where`.",
            file=label,
        )
    with reading(label, f"a .{kind} file"):
        if kind == "h5ad":
            array = _h5ad(path, label, options)
        else:
            values = {"npy": _npy, "npz": _npz, "mtx": _mtx}[kind](path, label)
            array = ArrayFile(label, values.T if options.transpose else values)
    values = array.values
    if values.ndim != 2 or values.dtype.kind not in "biuf" or 0 in values.shape:
        raise InputError(
            "array-not-a-table",
            "{file} holds an array of shape {shape} and type {dtype}. "
            "Save real numbers in rows and columns.",
            file=label,
            shape=values.shape,
            dtype=str(values.dtype),
        )
    if max(values.shape) > MAX_SIDE and not isinstance(values, np.ndarray):
        raise InputError(
            "array-too-large",
            "{file} has shape {shape}, past the limit of {limit:,}.",
            file=label,
            shape=values.shape,
            limit=MAX_SIDE,
        )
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
                "several-arrays",
                "{file} holds several arrays, {names:list}. Save the one to use with numpy.save.",
                file=label,
                names=archive.files,
            )
    return _with_valid_indices(scipy.sparse.load_npz(path))


def _mtx(path: Path, label: str) -> Any:
    return scipy.io.mmread(path, spmatrix=False)


def _with_valid_indices(values: Any) -> Any:
    """SciPy follows a compressed matrix's indices without testing their range."""
    if hasattr(values, "check_format"):
        values.check_format(full_check=True)
    return values


def _h5ad(path: Path, label: str, options: ReadOptions) -> ArrayFile:
    refuse_after_fork()
    data = require("anndata", "h5ad").read_h5ad(path)
    values, var, notes = _layer(data, options.layer, label)
    values, obs = _with_valid_indices(values), data.obs
    if options.transpose:
        values, obs, var = values.T, var, obs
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


def _layer(data: Any, layer: str | None, label: str) -> tuple[Any, Any, list[Note]]:
    """An AnnData's matrix, the frame that describes its genes, and notes on which was read."""
    matrices = {} if data.X is None else {"X": (data.X, data.var)}
    if data.raw is not None:
        matrices["raw"] = data.raw.X, data.raw.var
    matrices |= {name: (values, data.var) for name, values in data.layers.items() if name}
    if not matrices:
        raise InputError("no-matrix", "{file} holds no matrix. Save it with one in X.", file=label)
    name = "X" if layer is None else layer
    if name not in matrices:
        raise InputError(
            "no-such-layer",
            "{file} has no matrix {name:quoted}, so name one with `layer`. {suggestion}",
            file=label,
            name=name,
            suggestion=suggestion(name, matrices),
            remedy={"layer": next(iter(matrices))} if len(matrices) == 1 else {},
        )
    values, var = matrices.pop(name)
    notes = [Note("layer-read", file=label, layer=name, genes=len(var))]
    if matrices and layer is None:
        notes.append(Note("other-layers", file=label, layers=list(matrices)))
    if "highly_variable" in var and (marked := int(var["highly_variable"].sum())) < len(var):
        notes.append(Note("variable-genes-marked", file=label, genes=marked))
    return values, var, notes


def _without_codes(values: Any, na: tuple[str, ...]) -> Any:
    """A copy with NaN in place of the user's codes for a gap."""
    codes = pl.Series(na).cast(pl.Float64, strict=False).drop_nulls().to_numpy()
    values = values.astype(np.promote_types(values.dtype, np.float32))
    stored = values if isinstance(values, np.ndarray) else values.data
    stored[np.isin(stored, codes.astype(stored.dtype))] = np.nan
    return values
