"""An opened file as a pandas frame, without the PyArrow that Polars would use to make one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from eigenlens import lazy_pandas as pd
from eigenlens.data.file_table import FileTable
from eigenlens.data.files import Files, open_files
from eigenlens.data.schema import Schema
from eigenlens.io.arrays import ArrayFile
from eigenlens.io.column_names import default_names
from eigenlens.io.options import ReadOptions
from eigenlens.io.paths import Paths
from eigenlens.notes import warn_of_changes


def read(
    path: Paths,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    na: str | float | Iterable[str | float] = (),
    where: Mapping[str, Any] | None = None,
    transpose: bool = False,
    matrix: bool = False,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    header_row: int | None = None,
    layer: str | None = None,
    censored: str | None = None,
    keep_totals: bool = False,
    text: str | Iterable[str] = (),
) -> pd.DataFrame:
    """Read a table as the command does: as it was saved, or with an error that says why not.

    Parameters
    ----------
    path : path, glob pattern or list of them
        Delimited text (also compressed), a workbook, Parquet, Arrow, an SPSS, Stata or SAS file,
        or an array. Several files with the same columns are one table. "-" is standard input.
    sheet : str, optional
        The sheet of a workbook. By default the first that holds a table of numbers.
    encoding : str, optional
        Of text that is not UTF-8, UTF-16 or Windows-1252.
    na : str, number or list of them
        More codes for a missing value, such as -99.
    where : mapping, optional
        For some columns, the value or values that a row must have to be read.
    transpose : bool
        Whether the file has a sample in each column and a variable in each row.
    matrix : bool
        Whether it is a correlation or covariance matrix, of which a triangle is enough.
    delimiter, decimal : str, optional
        The separator of fields and the decimal mark, where the file leaves them in doubt.
    header : bool, optional
        Whether the first row names the columns, where the file leaves it in doubt.
    header_row : int, optional
        The line, or a sheet's row, that holds the names, counted from 1.
    layer : str, optional
        The layer of an .h5ad file to read in place of X.
    censored : {"half", "limit", "missing"}, optional
        What a value under a detection limit, such as <0.5, becomes. For <LOD, n.d. and BDL the
        limit is the column's least measured value.
    keep_totals : bool
        Whether to keep the rows that look like totals or statistics of the others.
    text : str or list of str
        Columns to keep as text, whatever they hold.

    Returns
    -------
    pandas.DataFrame
        Every column: numbers as floats with NaN for gaps, and text as strings. A matrix has its
        labels as index and columns. ``.attrs["notes"]`` lists what was skipped or converted, and
        any of that which alters the answer is also an `EigenlensWarning`. ``.attrs`` also passes
        `na` and `keep_totals` on to a fit.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import eigenlens as el
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "towns.csv")
    ...     _ = path.write_text("Town;Area;Forest\\nAlt;1.204,5;31%\\nNeu;87,25;n/a\\n")
    ...     table = el.read(path)
    >>> table
      Town     Area  Forest
    0  Alt  1204.50    31.0
    1  Neu    87.25     NaN
    >>> table.attrs["notes"][-1]
    "Read 'n/a' as missing."
    """
    given: dict[str, Any] = {"na": na, "text": text}  # ReadOptions makes tuples of text of them
    options = ReadOptions(
        sheet=sheet,
        encoding=encoding,
        where=where,
        transpose=transpose,
        matrix=matrix,
        delimiter=delimiter,
        decimal=decimal,
        header=header,
        header_row=header_row,
        layer=layer,
        censored=censored,
        keep_totals=keep_totals,
        **given,
    )
    table = open_files(path, options)
    frame = to_pandas(table, matrix)
    frame.attrs["notes"] = [str(note) for note in table.notes]
    if options.na:
        frame.attrs["na"] = list(options.na)
    if keep_totals:
        frame.attrs["keep_totals"] = True
    warn_of_changes(table.notes)
    return frame


def read_for(schema: Schema, path: Paths) -> pd.DataFrame:
    """A file with its columns read as those of a fit were."""
    table = Files(path, ReadOptions()).open(schema.for_new_rows)
    frame = to_pandas(table, matrix=False)
    warn_of_changes(table.notes)
    return frame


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
