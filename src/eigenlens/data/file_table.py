"""One or more files as one table, read in batches that all have the same columns and types."""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from eigenlens.data.column_types import ColumnTypes, survey
from eigenlens.data.conversion import Conversion
from eigenlens.data.total_rows import TotalRows
from eigenlens.data.transposing import transposed
from eigenlens.errors import InputError
from eigenlens.io.arrays import ArrayFile, open_array
from eigenlens.io.formats import ARRAYS, identify, open_raw
from eigenlens.io.layout import no_rows, spanned
from eigenlens.io.options import ReadOptions
from eigenlens.io.paths import Paths, expand
from eigenlens.io.raw import Batch, RawTable, batch_rows
from eigenlens.names import counted, is_unnamed, listing
from eigenlens.notes import Change

_KEPT_BYTES = 1 << 20  # a small table of one batch is not parsed again for its scores or report


class FileTable:
    """A table in files, which can be read any number of times and sent to another process.

    Attributes
    ----------
    label : str
        The files' name in messages.
    size : int
        Their bytes.
    columns : tuple of str
        Unique names, in the order of the first file.
    notes : list of str
        What was skipped, renamed or converted. Complete after any whole pass.
    """

    def __init__(
        self, opener: Callable[[ReadOptions], list[RawTable]], options: ReadOptions
    ) -> None:
        self._opener, self._options = opener, options
        self._kept: list[Batch] = []
        sources = opener(options)
        self._parts = [(source, survey(source, options)) for source in sources]
        others = f" and {counted(len(sources) - 1, 'more file')}" if sources[1:] else ""
        self.label = sources[0].label + others
        self.size = sum(source.size for source in sources)
        self.notes = list(dict.fromkeys(note for source in sources for note in source.notes))
        schema = _common_schema(self._parts)
        for _, each in self._parts:
            each.schema = schema
        self._empty = set() if options.matrix else self._empty_columns(schema)
        self.columns = tuple(n for n in schema if not (n in self._empty and is_unnamed(n)))
        if not self.columns:
            raise InputError(f"{self.label} is empty. Check that it was saved in full.")

    def reopened(self, options: ReadOptions) -> "FileTable":
        """The same files under other options. Standard input is not read again."""
        return FileTable(self._opener, options)

    def batches(self, progress: Callable[[int], None] | None = None) -> Iterator[Batch]:
        """Every row in order. `progress` is told how many bytes are done."""
        if self._kept:
            yield from self._kept
            return
        kept = []
        for at, batch in enumerate(self._batches(progress)):
            kept = [batch] if at == 0 and self.size < _KEPT_BYTES else []
            yield batch
        self._kept = kept

    def _batches(self, progress: Callable[[int], None] | None) -> Iterator[Batch]:
        notes: list[str] = []
        done = 0
        step = len(self.columns) if self._options.matrix else batch_rows(len(self.columns))
        for source, surveyed in self._parts:
            for batch, read in self._read(source, surveyed, notes):
                batch, rows = self._tidied(batch), batch.frame.height
                for start in range(0, rows, step):
                    yield batch if rows <= step else batch.slice(start, start + step)
                if progress:
                    progress(done + read)
            done += source.size
        labels = Counter(source.label for source, _ in self._parts)
        if again := [label for label, count in labels.items() if count > 1]:
            notes.append(Change(f"Read {listing(again)} more than once, as often as it was named."))
        self.notes[:] = dict.fromkeys(notes)

    def _empty_columns(self, schema: dict[str, pl.DataType]) -> set[str]:
        """Those with no value, but for codes for a gap and a row of totals. Reads on if need be."""
        surveys = [each for _, each in self._parts]
        known = set(schema).intersection(*(each.empty for each in surveys))
        suspects = (set(schema) if self._options.na else surveys[0].sparse & set(schema)) - known
        batches = (batch for part in self._parts for batch, _ in self._read(*part, []))
        while suspects and (batch := next(batches, None)):
            suspects = {name for name in suspects if not batch.frame[name].count()}
        return known | suspects

    def _tidied(self, batch: Batch) -> Batch:
        """An empty column is text, since nothing shows it to be numbers, or without a name gone."""
        if not self._empty:
            return batch
        nothing = pl.Series(dtype=pl.String).extend_constant(None, batch.frame.height)
        frame = batch.frame.with_columns(nothing.alias(name) for name in self._empty)
        return replace(batch, frame=frame[list(self.columns)])

    def _read(
        self, source: RawTable, surveyed: ColumnTypes, notes: list[str]
    ) -> Iterator[tuple[Batch, int]]:
        convert = Conversion(source, surveyed, self._options)
        unit = source.head.place.rpartition(" ")[2]
        totals = TotalRows(surveyed.schema, partial(self._typed, source, surveyed))
        rows = blank = 0
        gaps = _Gaps()
        remarks: list[int] = []
        for block in source.blocks(convert.plain):
            blank += len(block.blank)
            remarks += block.remarks
            if self._options.keep_empty:
                gaps.waiting += block.hollow
            if block.frame.height:
                batch = convert(block) if self._options.matrix else totals(convert(block))
                rows += batch.frame.height
                yield gaps.put_back(batch), block.done
        if not rows:
            raise no_rows(source.label)
        notes += [*source.notes, *convert.finish()]
        if totals.found:
            where = f"{spanned(unit, totals.found)} of {source.label}"
            notes.append(Change(f"Skipped {where}: totals or statistics of the other rows."))
        if blank := blank - gaps.kept:
            notes.append(f"Skipped {counted(blank, f'empty {unit}')} of {source.label}.")
        if remarks:
            notes.append(f"Skipped {spanned(unit, remarks)} of {source.label}: only a remark.")

    def _typed(self, source: RawTable, surveyed: ColumnTypes) -> Iterator[Batch]:
        convert = Conversion(source, surveyed, self._options)
        return (convert(block) for block in source.blocks(convert.plain) if block.frame.height)


class _Gaps:
    """Rows of empty cells, which wait to be kept until a row of data follows them."""

    def __init__(self) -> None:
        self.waiting: list[int] = []
        self.kept = 0

    def put_back(self, batch: Batch) -> Batch:
        """The batch with a row of gaps for each that waits above its last row."""
        rows = batch.frame.height
        if not rows or not (due := bisect(self.waiting, batch.positions[-1])):
            return batch
        positions = np.concatenate([batch.positions, self.waiting[:due]])
        del self.waiting[:due]
        self.kept += due
        order = positions.argsort()
        frame = pl.concat([batch.frame, batch.frame.clear(due)])
        return Batch(frame[order], batch.place, positions[order].tolist())


def _common_schema(parts: Sequence[tuple[RawTable, ColumnTypes]]) -> dict[str, pl.DataType]:
    """The type of each column that suits every file."""
    schema: dict[str, pl.DataType] = {}
    empty: set[str] = set()
    for source, each in parts:
        # Separators at the end of each line, or a margin in a sheet, are not columns.
        margins = {name for name in each.empty if is_unnamed(name)}
        own = {name: dtype for name, dtype in each.schema.items() if name not in margins}
        if not schema:
            schema, empty = own, each.empty
            continue
        if differing := sorted(schema.keys() ^ own.keys()):
            raise InputError(
                f"{parts[0][0].label} and {source.label} have different columns: only one has "
                f"{listing(differing)}. Files read as one table need the same columns."
            )
        for name, dtype in own.items():
            if name in empty:
                schema[name] = dtype
            elif dtype != schema[name] and name not in each.empty:
                numeric = dtype.is_float() or schema[name].is_float()
                schema[name] = pl.Float64() if numeric else pl.String()
        empty = empty & each.empty
    return schema


def open_files(paths: Paths, options: ReadOptions = ReadOptions()) -> FileTable | ArrayFile:  # noqa: B008
    """Open one file, or several with the same columns, reading no more of them than it must."""
    files = [identify(path) for path in expand(paths)]
    for path, label, kind in files:
        if options.sheet is not None and kind != "workbook":
            raise InputError(f"{label} is not a workbook, so it has no sheets. Leave out --sheet.")
        if kind in ARRAYS:
            if len(files) > 1:
                raise InputError(f"{label} is an array, which cannot be joined to other files.")
            return open_array(path, label, kind, options)

    if len(files) > 1 and options.matrix:
        raise InputError(f"--matrix takes one file, and {len(files)} were named.")
    return FileTable(partial(_sources, files), options)


def _sources(files: list[tuple[Path, str, str]], options: ReadOptions) -> list[RawTable]:
    tables = [open_raw(*file, options) for file in files]
    if options.transpose and not options.matrix:
        return [transposed(table, options) for table in tables]
    return tables
