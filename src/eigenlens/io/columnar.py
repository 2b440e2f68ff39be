"""Formats that declare their columns' types: Parquet, Arrow, and those of SPSS, Stata and SAS."""

import base64
import json
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from eigenlens import lazy_pandas as pd
from eigenlens.errors import require
from eigenlens.io.categoricals import ordered_levels, scan_arrow
from eigenlens.io.cells import whole_as_integers
from eigenlens.io.column_names import unique_names
from eigenlens.io.options import ReadOptions
from eigenlens.io.raw import (
    Plain,
    RawBatch,
    RawTable,
    batch_rows,
    check_width,
    no_rows,
    reading,
    rows_to_judge,
)
from eigenlens.notes import Note

_WHOLE_BYTES = 400 << 20
_PART_HOUR_ZONE = re.compile(rb"[+-]\d\d:(?!00)\d\d\0")
_PERIOD = re.compile(r"period\[(.+)\]")


def open_columnar(path: Path, label: str, kind: str) -> RawTable:
    """A Parquet or Arrow file, of which only the first rows are read."""
    with reading(label, kind):
        scan, saved = _scan(path, kind)
        rows = scan.select(pl.len()).collect().item()
        if not rows:
            raise no_rows(label)
        check_width(width := len(scan.collect_schema()), label)
        levels = ordered_levels(path, kind, scan.collect_schema())
        head = scan.head(rows_to_judge(width)).collect()
        lengths = {
            column.name: length
            for column in head.get_columns()
            if column.dtype.is_nested() and (length := _vector_length(column))
        }
        flat = _flat(head.get_columns(), lengths, levels, saved)
    notes = [Note("lists-spread", names=list(lengths))] if lengths else []
    if lost := sorted(set(head.columns) - set(flat.columns) - set(lengths)):
        notes.append(Note("nested-skipped", names=lost))
    if unordered := [name for name in saved.ordered if flat.schema.get(name) == pl.Categorical]:
        notes.append(Note("order-not-read", names=unordered))
    names = dict(zip(flat.columns, unique_names(flat.columns, notes), strict=True))
    flat.columns = list(names.values())
    return Columnar(
        label,
        path.stat().st_size,
        RawBatch(flat, f"{label}, row", range(1, flat.height + 1)),
        notes,
        declared=True,
        row_names=names.get(saved.index[0]) if len(saved.index) == 1 else None,
        path=path,
        kind=kind,
        rows=rows,
        lengths=lengths,
        levels=levels,
    )


@dataclass(frozen=True)
class _SavedFrame:
    """What pandas noted in a file: the columns of its index, and each period's frequency."""

    index: list[str]
    frequencies: dict[str, str]
    ordered: list[str]  # categoricals, whose order only PyArrow reads


@dataclass(kw_only=True)
class Columnar(RawTable):
    """A file of `rows` rows, in which the columns in `lengths` hold vectors such as embeddings."""

    path: Path
    kind: str
    rows: int
    lengths: dict[str, int]
    levels: dict[str, list[str]]  # of the ordered categoricals

    def blocks(self, plain: Plain) -> Iterator[RawBatch]:
        """All rows, in order."""
        scan, saved = _scan(self.path, self.kind)
        step = batch_rows(self.head.frame.width)
        # Polars may hold a whole row group of the columns asked for, and one group can be the
        # whole file. So a large file's columns are asked for in parts.
        width = len(scan.collect_schema())
        share = math.ceil(width / min(8, math.ceil(self.size / _WHOLE_BYTES)))
        parts = [scan.select(pl.nth(range(at, width)[:share])) for at in range(0, width, share)]
        for start in range(0, self.rows, step):
            with reading(self.label, self.kind):
                columns = [c for part in parts for c in part.slice(start, step).collect()]
                frame = _flat(columns, self.lengths, self.levels, saved)
            frame.columns = self.head.frame.columns
            stop = start + frame.height
            done = self.size * stop // self.rows
            yield RawBatch(frame, self.head.place, range(start + 1, stop + 1), done)


def _scan(path: Path, kind: str) -> tuple[pl.LazyFrame, _SavedFrame]:
    schema = _arrow_schema(path, kind)
    if _PART_HOUR_ZONE.search(schema):
        # Polars panics on a time zone such as +05:30, and this variable is its only way out.
        os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    noted, index = _pandas_metadata(schema), []
    columns = {each.get("field_name", each["name"]): each for each in noted.get("columns", [])}
    if kind == "Parquet":
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    else:
        coded = [name for name, each in columns.items() if each.get("pandas_type") == "categorical"]
        scan = scan_arrow(path, kind, coded)

    for level in noted.get("index_columns", []):
        if isinstance(level, str):
            index.append(level)
        elif level["name"] or (level["start"], level["step"]) != (0, 1):
            # A RangeIndex is noted, and not stored. Rows may have been cut since it was.
            name = str(level["name"] or "")
            labels = range(*map(level.get, ("start", "stop", "step")))
            whole = len(labels) == scan.select(pl.len()).collect().item()
            if whole and name not in scan.collect_schema():
                position = pl.first().cast(pl.Int64)
                scan = scan.with_row_index(name).with_columns(position * labels.step + labels.start)
                index.append(name)
    frequencies = {
        name: period[1]
        for name, column in columns.items()
        if (period := _PERIOD.fullmatch(str(column.get("numpy_type"))))
    }
    ordered = [
        name for name, each in columns.items() if (each.get("metadata") or {}).get("ordered")
    ]
    return scan, _SavedFrame(index, frequencies, ordered)


def _arrow_schema(path: Path, kind: str) -> bytes:
    """The file's schema as stored. Polars gives none of its metadata for an Arrow file."""
    with path.open("rb") as file:
        if kind == "Parquet":
            metadata = pl.read_parquet_metadata(file)
            stored = base64.b64decode(metadata.get("ARROW:schema", ""))
            return metadata.get("pandas", "").encode() + stored
        if kind == "Arrow":  # it is in the footer, before the footer's length and a signature
            file.seek(-10, os.SEEK_END)
            length = int.from_bytes(file.read(4), "little")
            file.seek(-10 - length, os.SEEK_END)
        else:  # it is the first message, after a marker and its length
            length = int.from_bytes(file.read(8)[4:], "little")
        return file.read(min(length, 1 << 28))


def _pandas_metadata(schema: bytes) -> dict[str, Any]:
    """The JSON that pandas puts in a schema, or nothing."""
    text = schema.decode(errors="replace")
    start = re.search(r'\{"(index_columns|column_indexes)"', text)
    return json.JSONDecoder().raw_decode(text, start.start())[0] if start else {}


def _vector_length(column: pl.Series) -> int | None:
    """The length that all of a column's lists of numbers share, if they do."""
    if not (isinstance(column.dtype, pl.List | pl.Array) and column.dtype.inner.is_numeric()):
        return None
    lengths = column.cast(pl.List(column.dtype.inner)).list.len().drop_nulls().unique()
    return lengths[0] if len(lengths) == 1 else None


def _flat(
    stored: list[pl.Series],
    lengths: dict[str, int],
    levels: dict[str, list[str]],
    saved: _SavedFrame,
) -> pl.DataFrame:
    """The columns with each vector spread over several, and without cells of other shapes."""
    columns = []
    for column in stored:
        name, dtype = column.name, column.dtype
        if name in lengths and isinstance(dtype, pl.List | pl.Array):
            vectors = column.cast(pl.Array(dtype.inner, lengths[name]))
            names = [f"{name}[{at}]" for at in range(lengths[name])]
            columns += vectors.arr.to_struct(names).struct.unnest().get_columns()
            continue
        column = _simplified(column, saved.frequencies.get(name))
        if name in levels and dtype == pl.Categorical:
            column = column.alias("").cast(pl.String).cast(pl.Enum(levels[name]))
        if name in saved.index and column.dtype.is_numeric():  # labels, to be kept as they are
            column = column.alias("").cast(pl.String).str.strip_suffix(".0").cast(pl.Categorical)
        if not (column.dtype.is_nested() or isinstance(column.dtype, pl.Binary)):
            columns.append(column.alias(name))
    return pl.DataFrame(columns)


def _simplified(column: pl.Series, frequency: str | None) -> pl.Series:
    """Durations, and pandas' periods and intervals, as text. Other extension types as stored."""
    if isinstance(column.dtype, getattr(pl, "BaseExtension", ())):  # Polars 1.35 has none
        column = column.alias("").ext.storage()
    dtype = column.dtype
    if frequency and dtype.is_integer():
        periods = pd.PeriodIndex.from_ordinals(column.fill_null(0).to_numpy(), freq=frequency)
        text = pl.Series(periods.astype(str).tolist()).set(column.is_null(), None)  # type: ignore[arg-type]
        return text.cast(pl.Categorical)
    if isinstance(dtype, pl.Struct) and [field.name for field in dtype.fields] == ["left", "right"]:
        ends = column.struct.unnest()
        return ends.select(pl.format("{} to {}", "left", "right")).to_series()
    if isinstance(dtype, pl.Duration):
        return column.alias("").dt.to_string("polars")
    if isinstance(dtype, pl.Datetime) and ":" in (dtype.time_zone or ""):
        return column.to_physical().cast(pl.Datetime(dtype.time_unit, "UTC"))
    return column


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
    frame = frame.with_columns(whole_as_integers(c) for c in frame if options.keeps(c.name))
    # SPSS calls any few-valued variable nominal by default, ratings too, so it is only a hint.
    notes = []
    if coded := [n for n in about.variable_value_labels if about.variable_measure[n] == "nominal"]:
        notes.append(Note("nominal-codes", names=coded, file=label))
    size = path.stat().st_size
    rows = RawBatch(frame, f"{label}, row", range(1, frame.height + 1), size)
    return RawTable(label, size, rows, notes, declared=True)
