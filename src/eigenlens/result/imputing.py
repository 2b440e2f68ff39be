"""A table with its gaps filled from a model, and all else as it was."""

from functools import partial
from typing import Any

import numpy as np

from eigenlens import files
from eigenlens.result.scoring import Filler
from eigenlens.solvers.complete import complete_rows
from eigenlens.solvers.measure import refuse_infinity
from eigenlens.sources.binding import as_piece, as_rows
from eigenlens.sources.frames import Frame
from eigenlens.sources.memory import MemorySource
from eigenlens.sources.roles import Roles, positions
from eigenlens.sources.storage import dense_copy, is_sparse, like, on_device, to_host
from eigenlens.sources.table import is_blocks, is_dask, is_path, open_table


def imputed(filler: Filler, roles: Roles, data: Any) -> Any:
    each = partial(imputed, filler, roles)
    if is_dask(data) and hasattr(data, "columns"):
        floats = {name: float for name in roles.variables if name in data.columns}
        return data.astype(floats).map_partitions(each, meta=data._meta.astype(floats))
    if is_dask(data):
        return data.rechunk({1: -1}).map_blocks(each, meta=data._meta)
    if is_blocks(data):
        return list(map(each, data)) if isinstance(data, list | tuple) else map(each, data)
    data, alone = as_rows(files.read(data) if is_path(data) else data)
    whole = _filled(filler, roles, as_piece(data))
    return whole if not alone else whole.iloc[0] if hasattr(whole, "iloc") else whole[0, :]


def _filled(filler: Filler, roles: Roles, piece: Any) -> Any:
    source: Any = open_table(piece, roles).source
    block, named = source.block, isinstance(piece, Frame)
    rows, values = np.empty(0, np.intp), np.empty((0, source.n_columns))
    if len(block):
        refuse_infinity(block)
        rows = np.delete(np.arange(len(block)), complete_rows(block))
    if len(rows):
        gappy = MemorySource(block.only(rows))
        values = to_host(gappy.map(filler, source.n_columns, source.precision, 200))
    columns = np.array(positions(roles, piece.names() if named else range(piece.shape[1]), named))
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
