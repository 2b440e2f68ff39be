"""A table with its gaps filled from a model, and all else as it was."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from eigenlens.data.adapters import as_piece, as_rows, bind, locator
from eigenlens.data.files import is_path
from eigenlens.data.frames import Frame
from eigenlens.data.memory import MemorySource
from eigenlens.data.readers import is_blocks, is_dask
from eigenlens.data.reading import read_for
from eigenlens.data.selectors import positions
from eigenlens.data.storage import dense_copy, is_sparse, like, on_device, select_columns, to_host
from eigenlens.linalg.complete_rows import complete_rows
from eigenlens.linalg.measure import refuse_infinity
from eigenlens.model.imputer import Imputer
from eigenlens.model.model import Model


def impute_table(model: Model, data: Any) -> Any:
    each, schema = partial(impute_table, model), model.schema
    if is_dask(data) and hasattr(data, "columns"):
        floats = {name: float for name in schema.variables if name in data.columns}
        return data.astype(floats).map_partitions(each, meta=data._meta.astype(floats))
    if is_dask(data):
        return data.rechunk({1: -1}).map_blocks(each, meta=data._meta)
    if is_blocks(data):
        return list(map(each, data)) if isinstance(data, list | tuple) else map(each, data)
    data, alone = as_rows(read_for(schema, data) if is_path(data) else data)
    whole = _filled(model, as_piece(data))
    return whole if not alone else whole.iloc[0] if hasattr(whole, "iloc") else whole[0, :]


def _filled(model: Model, piece: Any) -> Any:
    imputer, schema = Imputer.of(model), model.schema
    # No cell can be filled in under a step that needs the whole row, so that must be an error.
    preparation = model.preparation
    strict = replace(preparation, chain=replace(preparation.chain, passes_gaps=False))
    source: Any = replace(model, preparation=strict).open(piece).source
    block, named = source.block, isinstance(piece, Frame)
    rows, values = np.empty(0, np.intp), np.empty((0, source.n_columns))
    if len(block):
        refuse_infinity(block)
        rows = np.delete(np.arange(len(block)), complete_rows(block))
    if len(rows):
        gappy = MemorySource(block.only(rows))
        values = to_host(gappy.map(imputer, source.n_columns, source.precision, 200))
    names = piece.names() if named else range(piece.shape[1])
    variables = np.arange(len(schema.variables))
    if preparation.steps:
        variables = variables[preparation.chain.positions[-1]]
    columns = np.array(positions(schema, names, named), np.intp)[variables]
    values = preparation.restored(values)[:, : len(columns)]
    # Only the gaps are written, since a step and its inverse would round the other cells.
    gaps = np.isnan(dense_copy(block.only(rows).values))[:, : len(columns)]
    if named:  # columns without gaps keep their types
        changed = gaps.any(axis=0)
        given = bind(piece, schema.for_new_rows, locator(piece)).values
        numbers = dense_copy(select_columns(given, variables[changed].tolist()))
        numbers = numbers.astype(source.precision, copy=False)
        numbers[rows] = np.where(gaps[:, changed], values[:, changed], numbers[rows])
        return piece.with_numbers(columns[changed].tolist(), numbers)
    if is_sparse(piece):  # its gaps are stored cells
        cells = piece.tocoo(copy=True)
        empty = np.flatnonzero(np.isnan(cells.data) & np.isin(cells.col, columns))
        at = np.searchsorted(rows, cells.row[empty]), np.searchsorted(columns, cells.col[empty])
        cells.data[empty] = values[at]
        return cells.tocsr()
    whole = np.array(to_host(piece))
    filled = np.ix_(rows, columns)
    whole[filled] = np.where(gaps, values, whole[filled])
    return like(piece, whole) if on_device(piece) else whole
