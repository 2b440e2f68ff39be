"""A table with its gaps filled from a model, and all else as it was."""

from functools import partial
from typing import Any

import numpy as np

from eigenlens.data.adapters import as_piece, as_rows
from eigenlens.data.frames import Frame
from eigenlens.data.inference import positions
from eigenlens.data.memory import MemorySource
from eigenlens.data.reading import read
from eigenlens.data.storage import dense_copy, is_sparse, like, on_device, to_host
from eigenlens.data.table import is_blocks, is_dask, is_path
from eigenlens.linalg.complete_rows import complete_rows
from eigenlens.linalg.measure import refuse_infinity
from eigenlens.model.imputer import Imputer
from eigenlens.model.model import Model


def imputed(model: Model, data: Any) -> Any:
    each, schema = partial(imputed, model), model.schema
    if is_dask(data) and hasattr(data, "columns"):
        floats = {name: float for name in schema.variables if name in data.columns}
        return data.astype(floats).map_partitions(each, meta=data._meta.astype(floats))
    if is_dask(data):
        return data.rechunk({1: -1}).map_blocks(each, meta=data._meta)
    if is_blocks(data):
        return list(map(each, data)) if isinstance(data, list | tuple) else map(each, data)
    data, alone = as_rows(read(data) if is_path(data) else data)
    whole = _filled(model, as_piece(data))
    return whole if not alone else whole.iloc[0] if hasattr(whole, "iloc") else whole[0, :]


def _filled(model: Model, piece: Any) -> Any:
    imputer, schema = Imputer.of(model), model.schema
    source: Any = model.open(piece).source
    block, named = source.block, isinstance(piece, Frame)
    rows, values = np.empty(0, np.intp), np.empty((0, source.n_columns))
    if len(block):
        refuse_infinity(block)
        rows = np.delete(np.arange(len(block)), complete_rows(block))
    if len(rows):
        gappy = MemorySource(block.only(rows))
        values = to_host(gappy.map(imputer, source.n_columns, source.precision, 200))
    columns = np.array(positions(schema, piece.names() if named else range(piece.shape[1]), named))
    if named:  # columns without gaps keep their types
        changed = np.isnan(dense_copy(block.only(rows).values)).any(axis=0)
        numbers = np.array(piece.columns(columns[changed].tolist()).to_numpy(source.precision))
        numbers = numbers.reshape(len(block), changed.sum())
        numbers[rows] = values[:, changed]
        return piece.with_numbers(columns[changed].tolist(), numbers)
    if is_sparse(piece):  # its gaps are stored cells
        cells = piece.tocoo(copy=True)
        gaps = np.flatnonzero(np.isnan(cells.data) & np.isin(cells.col, columns))
        at = np.searchsorted(rows, cells.row[gaps]), np.searchsorted(columns, cells.col[gaps])
        cells.data[gaps] = values[at]
        return cells.tocsr()
    whole = np.array(to_host(piece))
    whole[np.ix_(rows, columns)] = values
    return like(piece, whole) if on_device(piece) else whole
