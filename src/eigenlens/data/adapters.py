"""Users' arrays and frames as blocks."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from numbers import Number
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from eigenlens import lazy_pandas as pd
from eigenlens.data.annotated import AnnotatedArray, from_anndata, is_anndata
from eigenlens.data.cell_problems import raise_problems
from eigenlens.data.frames import NUMERIC, ColumnType, Frame, label_of
from eigenlens.data.pandas_frames import PandasFrame
from eigenlens.data.polars_frames import PolarsFrame, from_arrow
from eigenlens.data.schema import Schema
from eigenlens.data.selectors import positions
from eigenlens.data.source import Block, Locator, row_number
from eigenlens.data.storage import (
    Array,
    Floats,
    dense_copy,
    is_sparse,
    namespace,
    on_device,
    select_columns,
    to_host,
)
from eigenlens.data.text_columns import as_numbers
from eigenlens.errors import InputError
from eigenlens.names import quoted

Piece = Frame | Array
"""A table, or some of its rows, with all its columns."""


def length_of(piece: Piece) -> int:
    return len(piece) if isinstance(piece, Frame) else int(piece.shape[0])


def as_piece(data: Any) -> Piece:
    """A frame, or a two-dimensional array of real numbers."""
    if type(data) is np.ndarray and data.ndim == 2 and data.dtype.kind in "fiub":
        return data if data.dtype.itemsize <= 8 else data.astype(np.float64)  # BLAS has no longer
    if isinstance(data, Frame):
        return data
    if is_anndata(data):
        return from_anndata(data, as_piece)
    if on_device(data):
        data = data.detach() if hasattr(data, "detach") else data
        real = not namespace(data).isdtype(data.dtype, "complex floating")
        if not str(getattr(data, "layout", "strided")).endswith("strided"):
            raise InputError(
                "sparse-tensor", "A sparse tensor cannot be fitted. Pass a SciPy sparse matrix."
            )
    elif is_sparse(data):
        data = data.tocsr()
        real = data.dtype.kind != "c"
    else:
        frame = as_frame(data)
        data = _as_array(data) if frame is None else frame
        if isinstance(data, Frame):
            return data
        real = data.dtype.kind in "fiub"
    if data.ndim != 2:
        raise InputError(
            "not-a-table",
            "The data has the shape {shape}, but PCA needs a table. "
            "Give it two dimensions: a row for each observation, a column for each variable.",
            shape=tuple(data.shape),
        )
    if not real:
        raise InputError(
            "not-real",
            "The data is of type {dtype}. PCA needs real numbers.",
            dtype=str(data.dtype),
        )
    return data.astype(np.float64) if not on_device(data) and data.dtype.itemsize > 8 else data


def as_frame(data: Any) -> Frame | None:
    """`data` as a Frame, if it is one. A lazy frame is computed.

    Narwhals turns every kind but pandas' into Polars, which shares Arrow's memory.
    """
    if nw.dependencies.is_pandas_dataframe(data):
        return PandasFrame(data)
    if isinstance(data, pl.DataFrame):
        return PolarsFrame(data)
    if hasattr(data, "__arrow_c_stream__") and hasattr(data, "column_names"):
        return PolarsFrame(from_arrow(data), nw.Implementation.PYARROW)
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return None
    library = frame.implementation
    return PolarsFrame(frame.to_polars(), None if library.is_polars() else library)


def _as_array(data: Any) -> Piece:
    """Plain Python data, with any names and masks that it carries."""
    first = data[0] if isinstance(data, list | tuple) and data else data
    rows_named = first is not data and any(hasattr(first, a) for a in ("keys", "_fields"))
    try:
        if not (rows_named or isinstance(data, Mapping)):
            masked = hasattr(first, "filled")
            data = np.ma.array(data, np.float64).filled(np.nan) if masked else np.asarray(data)
            if not (data.dtype.names or (data.ndim == 2 and data.dtype.kind in "OUS")):
                return data
        frame = pd.DataFrame(data)
    except ValueError:
        raise InputError(
            "ragged", "The rows or columns differ in length. Fill the short ones with NaN."
        ) from None
    if isinstance(data, np.ndarray) and not data.dtype.names:
        with suppress(TypeError, ValueError):  # numbers and None
            return data.astype(np.float64)
    return PandasFrame(frame)


def as_rows(data: Any) -> tuple[Any, bool]:
    """One row given alone as a table of it, and whether it was."""
    if isinstance(data, Mapping) and not is_sparse(data):
        alone = not any(map(np.ndim, data.values()))
        return [data] if alone else data, alone
    if isinstance(data, list | tuple):
        alone = bool(data) and (data[0] is None or isinstance(data[0], Number | np.bool))
        alone |= hasattr(data, "_fields")
        return [data] if alone else data, alone
    if getattr(data, "ndim", 2) != 1 or getattr(getattr(data, "dtype", None), "names", None):
        return data, False
    return data.to_frame().T.infer_objects() if hasattr(data, "iloc") else data[None, :], True


def locator(piece: Piece) -> Locator:
    """Rows go by their labels where they have some, and else by number."""
    index = piece.index() if isinstance(piece, Frame) else None
    return row_number if index is None else partial(_labelled_row, index)


def _labelled_row(index: Any, row: int) -> str:
    label = index[row : row + 1].tolist()[0]
    return row_number(row) if label == row else f"row {quoted(label)}"


def bind(piece: Piece, schema: Schema, locate: Locator, weights: Any = None) -> Block:
    """Split a piece into the variables' values, the rows' weights and the other columns."""
    if isinstance(piece, Frame):
        block = _frame_block(piece, schema, locate)
    elif piece.shape[1] == len(schema.variables):
        block = Block(piece, schema.variables, None, None, locate)
    else:
        block = _array_block(piece, schema, locate)
    return _weighed(block, schema, weights)


def _weighed(block: Block, schema: Schema, weights: Any) -> Block:
    if schema.weights is not None and block.others is not None:
        weights = other_numbers(block, [schema.weights])[:, 0]
    if weights is not None:
        block.weights = _checked_weights(weights, block)
    return block


def _frame_block(frame: Frame, schema: Schema, locate: Locator) -> Block:
    names, types = frame.names(), frame.types()
    same = names == schema.variables
    fitted = list(range(len(names))) if same else positions(schema, names, named=True)
    others = [] if same else sorted(set(range(len(names))).difference(fitted))
    if not set(types).issubset(NUMERIC):
        text = {
            j: n for j, n in zip(fitted, schema.variables, strict=True) if types[j] not in NUMERIC
        }
        if not (schema.new_rows or frame.from_file):
            described = {schema.weights, *schema.supplementary}
            text |= {
                j: names[j] for j in others if names[j] in described and types[j] not in NUMERIC
            }
        if text:
            frame, problems = as_numbers(frame, text, schema, locate)
            raise_problems(problems)
            types = frame.types()
    single = {types[j] for j in fitted} == {ColumnType.FLOAT32}
    values = frame.numbers(fitted, np.float32 if single else np.float64)
    if isinstance(frame, AnnotatedArray):  # its other columns would have to be made dense
        others = [j for j in others if j < frame.annotation_count or names[j] in schema.described]
    beside = frame.columns(others) if others or frame.index() is not None else None
    return Block(values, schema.variables, None, beside, locate)


def _array_block(array: Array, schema: Schema, locate: Locator) -> Block:
    fitted = positions(schema, range(array.shape[1]), named=False)
    described: list[Any] = [j for j in range(array.shape[1]) if j in schema.described]
    beside = None
    if described:
        columns = pd.DataFrame(dense_copy(select_columns(array, described)), columns=described)
        beside = PandasFrame(columns, indexed=False)
    return Block(select_columns(array, fitted), schema.variables, None, beside, locate)


def _lacking(names: Sequence[Hashable]) -> InputError:
    return InputError(
        "lacks-columns",
        "The data lacks {names:list}, which the fit was given. Add or rename {names:it/them}.",
        names=list(names),
    )


def other_numbers(block: Block, names: Sequence[Hashable]) -> Floats:
    """Some of the columns that are not fitted, as numbers."""
    others = block.others
    place = {str(name): j for j, name in enumerate([] if others is None else others.names())}
    if (absent := [name for name in names if str(name) not in place]) or others is None:
        raise _lacking(absent)
    chosen = others.columns([place[str(name)] for name in names])
    if text := {j: names[j] for j, kind in enumerate(chosen.types()) if kind not in NUMERIC}:
        chosen, problems = as_numbers(chosen, text, Schema(names), block.locate)
        raise_problems(problems)
    return chosen.to_numpy(np.float64)


def category_codes(block: Block, name: Hashable) -> tuple[NDArray[np.intp], list[str]]:
    """Each row's place among a column's levels, or -1 for a gap, and the levels in this block.

    Levels are text, so that 1, 1.0 and "1" are one level whether they come from a file or a frame.
    """
    names = [] if block.others is None else list(map(str, block.others.names()))
    if block.others is None or str(name) not in names:
        raise _lacking([name])
    codes, values = block.others.codes(names.index(str(name)))
    labels = [label_of(value) for value in values]
    place = {label: at for at, label in enumerate(dict.fromkeys(filter(None, labels)))}
    places = np.array([*(place.get(label or "", -1) for label in labels), -1], np.intp)
    return places[codes], list(place)


def as_weights(weights: Any) -> Floats:
    try:
        return np.asarray(to_host(weights) if on_device(weights) else weights, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(
            "weights-not-numbers", "`weights` must be a column's name, or a number for each row."
        ) from None


def _checked_weights(weights: Any, block: Block) -> Floats:
    vector = as_weights(weights)
    if vector.shape != (len(block),):
        raise InputError(
            "weights-shape",
            "`weights` has the shape {shape}, for {rows:count row}. Give one number for each row.",
            shape=vector.shape,
            rows=len(block),
        )
    if (bad := np.flatnonzero(~(np.isfinite(vector) & (vector >= 0)))).size:
        raise InputError(
            "bad-weight",
            "The weight of {where} is {weight:g}. "
            "Make it zero or a positive number; zero leaves the row out.",
            where=block.locate(bad[0]),
            weight=float(vector[bad[0]]),
        )
    return vector
