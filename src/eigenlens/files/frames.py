"""An opened file as a pandas frame, without the PyArrow that Polars would use to make one."""

import pandas as pd
import polars as pl

from eigenlens.files.arrays import ArrayFile
from eigenlens.files.layout import default_names
from eigenlens.files.table import FileTable


def to_pandas(table: FileTable | ArrayFile, matrix: bool) -> pd.DataFrame:
    """All rows and columns. A matrix gets its labels as the index."""
    if isinstance(table, FileTable):
        frame = _converted(pl.concat([batch.frame for batch in table.batches()], rechunk=False))
        first = frame.columns[0]
        if matrix and not pd.api.types.is_numeric_dtype(frame[first]):
            frame = frame.set_index(first).rename_axis(None)
    else:
        values = table.values.toarray() if hasattr(table.values, "toarray") else table.values
        columns = table.columns or default_names(values.shape[1])
        frame = pd.DataFrame(values, columns=columns, copy=True)
        if table.annotations is not None and not matrix:
            frame = pd.concat([_converted(table.annotations), frame], axis=1)
    if matrix and isinstance(frame.index, pd.RangeIndex) and len(frame) == frame.shape[1]:
        frame.index = frame.columns
    return frame


def _converted(frame: pl.DataFrame) -> pd.DataFrame:
    columns = frame.get_columns()
    floats = [column.name for column in columns if column.dtype == pl.Float64]
    # Integers are labels, and with a gap among them NumPy would round them to floats.
    columns = [c.cast(pl.String) if c.dtype.is_integer() else c for c in columns]
    rest = {c.name: c.to_numpy(writable=True) for c in columns if c.dtype != pl.Float64}
    # One block for the floats: pandas takes a long time over each column given alone.
    values = frame[floats].to_numpy(writable=True).reshape(frame.height, len(floats))
    both = [pd.DataFrame(values, columns=floats, copy=False), pd.DataFrame(rest)]
    return pd.concat(both, axis=1)[frame.columns] if rest else both[0]
