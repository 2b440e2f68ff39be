"""Formats that declare their columns' types: Parquet, Arrow, and those of SPSS, Stata and SAS."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from eigenlens.errors import require
from eigenlens.io.layout import no_rows, unique_names
from eigenlens.io.options import ReadOptions
from eigenlens.io.raw import (
    Plain,
    RawBatch,
    RawTable,
    batch_rows,
    check_width,
    reading,
    sample_rows,
)
from eigenlens.names import is_identifier, is_unnamed, listing

_WHOLE_BYTES = 400 << 20


def open_columnar(path: Path, label: str, kind: str) -> RawTable:
    """A Parquet or Arrow file, of which only the first rows are read."""
    with reading(label, kind):
        scan = _scan(path, kind)
        rows = scan.select(pl.len()).collect().item()
        if not rows:
            raise no_rows(label)
        check_width(width := len(scan.collect_schema()), label)
        head = scan.head(sample_rows(width)).collect()
        lengths = {
            column.name: length
            for column in head.get_columns()
            if column.dtype.is_nested() and (length := _vector_length(column))
        }
        flat = _flat(head.get_columns(), lengths)
    notes = [f"Read the lists in {listing(list(lengths))} as one column for each position."]
    notes = notes if lengths else []
    if lost := sorted(set(head.columns) - set(flat.columns) - set(lengths)):
        notes.append(f"Skipped {listing(lost)}, whose cells are neither numbers nor text.")
    flat.columns = unique_names(flat.columns, notes)
    first = RawBatch(flat, f"{label}, row", range(1, flat.height + 1))
    size = path.stat().st_size
    return Columnar(
        label, size, first, notes, declared=True, path=path, kind=kind, rows=rows, lengths=lengths
    )


@dataclass(kw_only=True)
class Columnar(RawTable):
    """A file of `rows` rows, in which the columns in `lengths` hold vectors such as embeddings."""

    path: Path
    kind: str
    rows: int
    lengths: dict[str, int]

    def blocks(self, plain: Plain) -> Iterator[RawBatch]:
        """All rows, in order."""
        scan, step = _scan(self.path, self.kind), batch_rows(self.head.frame.width)
        # Polars may hold a whole row group of the columns asked for, and one group can be the
        # whole file. So a large file's columns are asked for in parts.
        width = len(scan.collect_schema())
        share = math.ceil(width / min(8, math.ceil(self.size / _WHOLE_BYTES)))
        parts = [scan.select(pl.nth(range(at, width)[:share])) for at in range(0, width, share)]
        for start in range(0, self.rows, step):
            with reading(self.label, self.kind):
                columns = [c for part in parts for c in part.slice(start, step).collect()]
                frame = _flat(columns, self.lengths)
            frame.columns = self.head.frame.columns
            stop = start + frame.height
            done = self.size * stop // self.rows
            yield RawBatch(frame, self.head.place, range(start + 1, stop + 1), done)


def _scan(path: Path, kind: str) -> pl.LazyFrame:
    if kind == "an Arrow stream":
        return pl.read_ipc_stream(path.read_bytes()).lazy()
    if kind != "Parquet":
        return pl.scan_ipc(path.absolute(), glob=False, hive_partitioning=False)
    scan = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
    # What pandas saved as its index labels the rows, though it be numbers under any name.
    with path.open("rb") as file:
        index = json.loads(pl.read_parquet_metadata(file).get("pandas", "{}")).get("index_columns")
    labels = [
        name
        for name, dtype in scan.collect_schema().items()
        if name in (index or ())
        and dtype.is_integer()
        and not (is_unnamed(name) or is_identifier(name))
    ]
    return scan.cast(dict.fromkeys(labels, pl.String())) if labels else scan


def _vector_length(column: pl.Series) -> int | None:
    """The length that all of a column's lists of numbers share, if they do."""
    if not (isinstance(column.dtype, pl.List | pl.Array) and column.dtype.inner.is_numeric()):
        return None
    lengths = column.cast(pl.List(column.dtype.inner)).list.len().drop_nulls().unique()
    return lengths[0] if len(lengths) == 1 else None


def _flat(stored: list[pl.Series], lengths: dict[str, int]) -> pl.DataFrame:
    """The columns with each vector spread over several, and without cells of other shapes."""
    columns = []
    for column in stored:
        name, dtype = column.name, column.dtype
        if name in lengths and isinstance(dtype, pl.List | pl.Array):
            vectors = column.cast(pl.Array(dtype.inner, lengths[name]))
            names = [f"{name}[{at}]" for at in range(lengths[name])]
            columns += vectors.arr.to_struct(names).struct.unnest().get_columns()
        elif isinstance(dtype, pl.Duration):
            columns.append(column.dt.to_string("polars"))
        elif not (dtype.is_nested() or isinstance(dtype, pl.Binary)):
            columns.append(column)
    return pl.DataFrame(columns)


def open_statistical(path: Path, label: str, kind: str, options: ReadOptions) -> RawTable:
    """An SPSS, Stata or SAS file. Codes that it declares missing are gaps."""
    pyreadstat = require("pyreadstat", "stats-files")
    read = getattr(pyreadstat, f"read_{kind}")
    named = {"encoding": options.encoding} if options.encoding else {}
    with reading(label, f"a .{kind} file"):
        frame, about = read(str(path), output_format="polars", **named)
    if frame.is_empty():
        raise no_rows(label)
    # SPSS and SAS store every number as a float, identifiers too.
    labels = [c for c in frame.get_columns() if options.keeps(c.name) and c.dtype.is_float()]
    whole = [c.cast(pl.Int64) for c in labels if ((c % 1 == 0) & (c.abs() < 2.0**63)).all()]
    frame = frame.with_columns(whole)
    # SPSS calls any few-valued variable nominal by default, ratings too, so it is only a hint.
    notes = []
    if coded := [n for n in about.variable_value_labels if about.variable_measure[n] == "nominal"]:
        notes.append(
            f"Read the codes of {listing(coded)} as numbers, though {label} calls them nominal; "
            "--exclude leaves a column out."
        )
    size = path.stat().st_size
    rows = RawBatch(frame, f"{label}, row", range(1, frame.height + 1), size)
    return RawTable(label, size, rows, notes, declared=True)
