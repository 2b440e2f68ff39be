"""Users' arrays and frames as blocks."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from eigenlens.data.frames import NUMERIC, Frame, PandasFrame, PolarsFrame, as_frame, label_of
from eigenlens.data.inference import assign, check_numbers, is_name, positions
from eigenlens.data.schema import Schema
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
from eigenlens.errors import InputError
from eigenlens.names import listing, quoted
from eigenlens.options import Options

Piece = Frame | Array
"""A table, or some of its rows, with all its columns."""


def as_piece(data: Any) -> Piece:
    """A frame, or a two-dimensional array of real numbers."""
    if type(data) is np.ndarray and data.ndim == 2 and data.dtype.kind in "fiub":
        return data
    if isinstance(data, Frame):
        return data
    if (frame := as_frame(data)) is not None:
        return frame
    if on_device(data):
        data = data.detach() if hasattr(data, "detach") else data
        real = not namespace(data).isdtype(data.dtype, "complex floating")
        if not str(getattr(data, "layout", "strided")).endswith("strided"):
            raise InputError("A sparse tensor cannot be fitted. Pass a SciPy sparse matrix.")
    elif hasattr(data, "tocsr"):
        data = data.tocsr()
        real = data.dtype.kind != "c"
    else:
        data = _as_array(data)
        if isinstance(data, Frame):
            return data
        real = data.dtype.kind in "fiub"
    if data.ndim != 2:
        raise InputError(
            f"The data has the shape {tuple(data.shape)}, but PCA needs a table. "
            "Give it two dimensions: a row for each observation, a column for each variable."
        )
    if not real:
        raise InputError(f"The data is of type {data.dtype}. PCA needs real numbers.")
    return data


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
        import pandas as pd

        frame = pd.DataFrame(data)
    except ValueError:
        raise InputError(
            "The rows or columns differ in length. Fill the short ones with NaN."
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


def schema_of(piece: Piece, request: Options | Schema, locate: Locator) -> Schema:
    """The roles of a table's columns: newly assigned, or those of an earlier fit."""
    if isinstance(request, Schema):
        return request
    if isinstance(piece, Frame):
        schema = assign(piece.names(), piece, request, locate)
        # What is the index here will be a column when the next rows come from a file.
        named = getattr(piece.index(), "name", None)
        return (
            replace(schema, row_names=named)
            if schema.row_names is None and named not in piece.names()
            else schema
        )
    width = piece.shape[1]
    if (
        width
        and request.id is None
        and not (
            request.exclude or request.supplementary or request.variables or request.categorical
        )
        and not is_name(request.weights)
    ):
        return Schema(range(width), width)
    return assign(range(width), None, request, locate)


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
    kinds = {types[j] for j in fitted}
    if not kinds.issubset(NUMERIC):
        for j in fitted:
            if types[j] not in NUMERIC:
                check_numbers(names[j], frame.cells(j), locate)
    values = frame.numbers(fitted, np.float32 if kinds == {"float32"} else np.float64)
    others = [] if same else sorted(set(range(len(names))).difference(fitted))
    side = frame.columns(others) if others or frame.index() is not None else None
    return Block(values, schema.variables, None, side, locate)


def _array_block(array: Array, schema: Schema, locate: Locator) -> Block:
    fitted = positions(schema, range(array.shape[1]), named=False)
    others: list[Any] = [c.name for c in schema.unfitted if c.name in _described(schema)]
    others += schema.categories
    side = None
    if others:
        import pandas as pd

        side = PandasFrame(
            pd.DataFrame(dense_copy(select_columns(array, others)), columns=others), indexed=False
        )
    return Block(select_columns(array, fitted), schema.variables, None, side, locate)


def _described(schema: Schema) -> tuple[Hashable, ...]:
    return (schema.row_names, schema.weights, *schema.numbers, *schema.groups)


def annotated(file: Any, request: Options | Schema, weights: Any) -> tuple[Schema, Block]:
    """The roles and the rows of an array file, whose annotations are never fitted."""
    values: Array = as_piece(file.values)
    if file.columns is None and file.annotations is None:
        schema = schema_of(values, request, row_number)
        return schema, bind(values, schema, row_number, weights)
    import polars as pl

    columns = file.columns or [f"V{j + 1}" for j in range(values.shape[1])]
    notes = PolarsFrame(pl.DataFrame() if file.annotations is None else file.annotations)
    if isinstance(request, Schema):
        schema = request
    else:
        given = (request.id, request.weights, *request.supplementary)
        kinds = zip(notes.names(), notes.types(), strict=True)
        spare = [name for name, kind in kinds if kind in NUMERIC and name not in given]
        request = replace(request, exclude=(*request.exclude, *spare))
        schema = assign([*notes.names(), *columns], notes, request, row_number)
    described = [j for j, name in enumerate(columns) if name in _described(schema)]
    side = notes.native.with_columns(
        pl.Series(columns[j], dense_copy(select_columns(values, [j]))[:, 0]) for j in described
    )
    values = select_columns(values, positions(schema, columns, named=True))
    block = Block(values, schema.variables, None, PolarsFrame(side) if side.width else None)
    return schema, _weighed(block, schema, weights)


def other_numbers(block: Block, names: Sequence[Hashable]) -> Floats:
    """Some of the columns that are not fitted, as numbers."""
    assert block.others is not None
    every, types = block.others.names(), block.others.types()
    place = {name: j for j, name in enumerate(every)}
    if absent := [name for name in names if name not in place]:
        raise InputError(f"The data lacks {listing(absent)}, which the fit was given. Add it.")
    columns = [place[name] for name in names]
    for j in columns:
        if types[j] not in NUMERIC:
            check_numbers(every[j], block.others.cells(j), block.locate)
    return block.others.columns(columns).to_numpy(np.float64)


def category_codes(block: Block, name: Hashable) -> tuple[NDArray[np.intp], list[str]]:
    """Each row's place among a column's levels, or -1 for a gap, and the levels in this block.

    Levels are text, so that 1, 1.0 and "1" are one level whether they come from a file or a frame.
    """
    names = [] if block.others is None else list(map(str, block.others.names()))
    if block.others is None or str(name) not in names:
        raise InputError(
            "lacks-columns",
            "The data lacks {names:list}, which the fit needs. Add or rename it.",
            names=[name],
        )
    codes, values = block.others.codes(names.index(str(name)))
    labels = [label_of(value) for value in values]
    place = {label: at for at, label in enumerate(dict.fromkeys(filter(None, labels)))}
    return np.array([*(place.get(label or "", -1) for label in labels), -1], np.intp)[codes], list(
        place
    )


def as_weights(weights: Any) -> Floats:
    try:
        return np.asarray(to_host(weights) if on_device(weights) else weights, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("weights must be a column's name, or a number for each row.") from None


def _checked_weights(weights: Any, block: Block) -> Floats:
    vector = as_weights(weights)
    if vector.shape != (len(block),):
        raise InputError(
            f"weights has the shape {vector.shape}, for {len(block):,} rows. "
            "Give one number for each row."
        )
    if (bad := np.flatnonzero(~(np.isfinite(vector) & (vector >= 0)))).size:
        raise InputError(
            f"The weight of {block.locate(bad[0])} is {vector[bad[0]]:g}. "
            "Make it zero or a positive number; zero leaves the row out."
        )
    return vector
