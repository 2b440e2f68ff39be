"""A table with its gaps filled from a model, and all else as it was."""

from functools import partial
from typing import Any

import numpy as np

from eigenlens import files
from eigenlens.result.scoring import Filler
from eigenlens.sources.binding import as_rows
from eigenlens.sources.roles import Roles, positions
from eigenlens.sources.source import mapped
from eigenlens.sources.storage import dense_copy, like, materialised, on_device, to_host
from eigenlens.sources.table import is_blocks, is_dask, is_path, open_table


def imputed(filler: Filler, roles: Roles, data: Any) -> Any:
    each = partial(imputed, filler, roles)
    if is_dask(data) and hasattr(data, "columns"):
        floats = {name: float for name in roles.variables if name in data.columns}
        return data.astype(floats).map_partitions(each, meta=data._meta.astype(floats))
    if is_dask(data):
        return data.rechunk({1: -1}).map_blocks(
            each, meta=np.empty((0, 0), np.result_type(data.dtype, "f4"))
        )
    if is_blocks(data):
        return list(map(each, data)) if isinstance(data, list | tuple) else map(each, data)
    data, alone = as_rows(files.read(data) if is_path(data) else data)
    table = open_table(data, roles)
    block, frame = table.source.block, table.frame  # type: ignore[attr-defined]
    if not len(block):
        return data
    filled = mapped(filler, block)
    if frame is not None:
        gappy = np.flatnonzero(np.isnan(to_host(materialised(block.values))).any(axis=0))
        columns = positions(roles, frame.names(), named=True)
        result = frame.with_numbers([columns[j] for j in gappy], filled[:, gappy])
        return result.iloc[0] if alone else result
    if np.shape(data)[1] != len(roles.variables):
        whole = dense_copy(data)
        whole[:, list(roles.variables)] = dense_copy(filled)
        filled = like(filled, whole) if on_device(filled) else whole
    return filled[0, :] if alone else filled
