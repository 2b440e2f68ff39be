"""Results for each row, in the kind of container that the rows came in."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from eigenlens import lazy_pandas as pd
from eigenlens.data.adapters import as_rows
from eigenlens.data.annotated import is_anndata
from eigenlens.data.files import is_path
from eigenlens.data.frames import Frame
from eigenlens.data.readers import is_blocks
from eigenlens.data.row_labels import row_index
from eigenlens.data.schema import Role, Schema
from eigenlens.data.source import (
    Block,
    RowKernel,
    RowsKernel,
    as_several,
    mapped_several,
)
from eigenlens.data.storage import Array, Floats, Precision, stacked, to_host
from eigenlens.data.table import Table

_MOST_UNUSED_COLUMNS = 30  # kept beside the scores, to colour a map or name its points


class Collected(NamedTuple):
    """A kernel's results for all the rows, and what else is known of each."""

    values: Array
    weights: Floats | None
    others: Frame | None


def collect(
    table: Table, kernel: RowKernel, width: int, dtype: Precision, work: float
) -> Collected:
    """Map a kernel over a table in memory or a stream. The result holds none of the user's data."""
    collected = collect_several(table, as_several(kernel), [(width,)], dtype, work)
    return collected._replace(values=collected.values[0])


def collect_several(
    table: Table,
    kernel: RowsKernel,
    shapes: Sequence[tuple[int, ...]],
    dtype: Precision,
    work: float,
) -> Collected:
    """`collect` for a kernel of several arrays, with a tuple of them as its `values`."""
    source, schema = table.source, table.schema
    if source.in_memory:
        return described(source.map_several(kernel, shapes, dtype, work), source.block, schema)
    parts = list(
        source.each_block(lambda block: described(mapped_several(kernel, block), block, schema))
    )
    values, weights, frames = zip(*parts, strict=True)
    return Collected(
        tuple(stacked(list(pieces)) for pieces in zip(*values, strict=True)),
        None if weights[0] is None else np.concatenate(weights),
        None if frames[0] is None else frames[0].followed_by(frames[1:]),
    )


def described(values: Array, block: Block, schema: Schema) -> Collected:
    """The results for a block, with copies of what names, groups and weights its rows."""
    others = block.others
    if others is not None:
        wanted = {schema.row_names, *schema.groups, *schema.supplementary, *schema.categories}
        excluded = set(map(str, schema.having(Role.EXCLUDED)))
        kept = [
            j
            for j, name in enumerate(others.names())
            if name in wanted or (j < _MOST_UNUSED_COLUMNS and str(name) not in excluded)
        ]
        others = others.columns(kept).owned() if kept or others.index() is not None else None
    return Collected(values, None if block.weights is None else block.weights.copy(), others)


def map_like(
    data: Any, opener: Callable[[Any], Table], kernel: RowKernel, names: Sequence[Hashable]
) -> Any:
    """The kernel's results, one column for each name, in the kind of `data`."""
    if type(data) is not np.ndarray and is_blocks(data):
        blocks = (map_like(block, opener, kernel, names) for block in data)
        return list(blocks) if isinstance(data, list | tuple) else blocks
    data, alone = as_rows(data)
    table = opener(data)
    source, frame = table.source, table.frame
    if source.lazy:
        return source.lazily(kernel, names, source.precision)
    work = 2 * len(names)
    if source.n_rows == 0:
        values, others = np.zeros((0, len(names)), source.precision), frame
    elif source.in_memory:
        values, others = source.map(kernel, len(names), source.precision, work), source.block.others
    else:
        values, _, others = collect(table, kernel, len(names), source.precision, work)
    if frame is None and not (is_path(data) or is_anndata(data)):
        return values[0, :] if alone else values
    if frame is not None and frame.index() is None:
        return frame.like(values, names)
    index = row_index(others, table.schema.row_names, values.shape[0])
    result = pd.DataFrame(to_host(values), index=index, columns=names, copy=False)
    return result.iloc[0] if alone else result
