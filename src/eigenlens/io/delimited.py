"""CSV and its kin, split into fields.

Polars splits each chunk, and parses plain numbers as it goes. It pads short rows and keeps blank
ones without a word, so a chunk whose separators do not add up goes to the csv module, which is
ten times slower but knows every row's line and length.
"""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from pathlib import Path

import polars as pl

from eigenlens.errors import InputError
from eigenlens.io.cells import from_rows, stack
from eigenlens.io.decoding import Chunk, TextFile, count
from eigenlens.io.layout import Row, data_rows, find_layout, misfit
from eigenlens.io.options import ReadOptions
from eigenlens.io.raw import BATCH_CELLS, Plain, RawBatch, RawTable, check_width, sample_rows
from eigenlens.io.triangle import check_shape, open_matrix
from eigenlens.names import listing

HEAD_BYTES = 1 << 19
CHUNK_CELLS, CHUNK_ROWS = 2_000_000, 40_000
# A comma in a number that another separator sets apart is not a separator.
_DECIMAL = re.compile(
    r"(?<=[\t;| ])[-+−]?[\d.]+,\d+[^\s,;|]*(?!,|[^\s;|])|^[-+−]?[\d.]+,\d+(?=[\t;| ])"
)
_COMMENT = re.compile("#( (?!of )|$)")
_LINE_END = re.compile(rb"\r\n?|\n")
_AHEAD = 3  # chunks being parsed while the caller works on another


def open_delimited(path: Path, label: str, options: ReadOptions) -> RawTable:
    """Find a text file's separator and layout from its first rows."""
    file = TextFile(path, label, options.encoding)
    delimiter, rows = _first_rows(file, options)
    size = path.stat().st_size
    if options.matrix:
        return open_matrix(rows, label, "line", size, options, spaced=delimiter == " ")
    _uncomment(rows, delimiter)
    layout = find_layout(rows, label, "line", options)
    body = [row for row in rows if row.number >= layout.start]
    head = _block(body, layout.names, f"{label}, line")
    width = len(layout.names)
    cell_bytes = sum(len(",".join(row.fields)) + 1 for row in body) / (len(body) * width)
    # Polars has a cost for each column of each chunk, so wide tables take larger chunks.
    cells = min(0.9 * BATCH_CELLS, max(CHUNK_CELLS, 200 * width), CHUNK_ROWS * width)
    return Delimited(
        label,
        size,
        head,
        layout.notes,
        delimiter,
        file=file,
        start=layout.start,
        chunk_bytes=max(1, int(cells * min(cell_bytes, 8))),
    )


def _first_rows(file: TextFile, options: ReadOptions) -> tuple[str, list[Row]]:
    """A file's separator and enough rows to judge it by, or all of a matrix."""
    chunks = file.chunks(HEAD_BYTES)
    head: list[Chunk] = []
    for chunk in chunks:
        head.append(chunk)
        if chunk.lines.stop > 4:
            break
    delimiter = options.delimiter or _delimiter(b"".join(each.data for each in head), file.label)
    check_width(count(head[0].data.partition(b"\n")[0], delimiter) if head else 0, file.label)
    rows: list[Row] = []
    width = filled = 0
    for chunk in chain(head, chunks):
        for row in _rows(chunk, delimiter, file):
            rows.append(row)
            if len(row.fields) > 2 * width:  # all before was a preamble
                width, filled = len(row.fields), 0
            filled += not row.is_blank()
            if options.matrix:
                check_shape(filled, max(width, len(row.fields)), file.label)
            elif filled >= sample_rows(width):
                return delimiter, rows
    return delimiter, rows


def _uncomment(rows: list[Row], delimiter: str) -> None:
    """Make titles of leading comments, but for a last one that is numpy.savetxt's header."""
    for row, below in pairwise(rows):
        if not _COMMENT.match(delimiter.join(row.fields[:2])):
            break
        names = [row.fields[0][2:], *row.fields[1:]][row.fields[0] == "#" :]
        header = len(names) == len(below.fields) and not re.match("[#A-Za-z]", below.fields[-1])
        row.fields[:] = names if header and below.fields[0][:1] != "#" else ["#"]


def _delimiter(head: bytes, label: str) -> str:
    if stated := re.match(rb'"?sep=([ -~\t])', head):
        return stated[1].decode()
    # CleverCSV is slow to load and on long lines: it gets only the starts, and only in a dispute.
    text = re.sub('"[^"]*"', "x", head.decode(errors="ignore"))
    lines = [line[:1000] for line in text.splitlines()[:1000] if line.strip()]
    lines = lines[len(lines) // 3 :][-20:]
    bare = [_DECIMAL.sub("0", line) for line in lines]
    usual = [mark for mark in "\t;|," if 2 * sum(mark in line for line in bare) >= len(bare)]
    if len(usual) < 2 or not bare:
        return usual[0] if usual else " " if any(" " in line for line in bare) else ","
    from clevercsv import Detector

    starts = "".join(f"{line[:200]}\n" for line in lines)
    if (dialect := Detector().detect(starts, delimiters=usual)) and dialect.delimiter:
        return dialect.delimiter
    raise InputError(
        f"The fields of {label} could be separated by any of {listing(usual)}. "
        "Name the separator with --delimiter."
    )


def _rows(chunk: Chunk, delimiter: str, file: TextFile) -> Iterator[Row]:
    raw = chunk.data.splitlines(keepends=True)
    lines = (line.decode() for line in raw)
    if delimiter == " ":
        lines = (line.strip().replace("\t", " ") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    at = 0
    try:
        for fields in reader:
            if reader.line_num > at + 1 or (fields and fields[-1].endswith("\n")):
                # A stray quote would swallow the rows below it: hold this row to the standard.
                spanned = (line.decode() for line in raw[at : reader.line_num])
                list(csv.reader(spanned, reader.dialect, strict=True))
            yield Row(chunk.lines.start + at, fields)
            at = reader.line_num
    except UnicodeDecodeError:
        raise file.undecodable(f"{file.label}, line {chunk.lines.start + at}") from None
    except csv.Error:
        raise InputError(
            f"{file.label}, line {chunk.lines.start + at} opens a quote that is never closed, or "
            f"has a cell longer than the limit of {csv.field_size_limit():,} characters."
        ) from None


def _block(rows: Iterable[Row], names: list[str], place: str) -> RawBatch:
    data, *passed = data_rows(rows)
    width = len(names)
    for row in data:
        if len(row.fields) < width or "".join(row.fields[width:]).strip():
            raise InputError(misfit(row, width, place))
    cells = pl.Series(
        list(chain.from_iterable(row.fields[:width] for row in data)), dtype=pl.String
    )
    return RawBatch(from_rows(cells, names), place, [row.number for row in data], 0, *passed)


@dataclass(kw_only=True)
class Delimited(RawTable):
    """A text file whose data begin on line `start`."""

    file: TextFile
    start: int
    chunk_bytes: int

    def blocks(self, plain: Plain) -> Iterator[RawBatch]:
        """All rows, in order."""
        names = self.head.frame.columns
        schema = {name: pl.Float64() if name in plain.columns else pl.String() for name in names}
        with ThreadPoolExecutor(_AHEAD) as pool:
            pending: deque[Future[RawBatch]] = deque()
            for chunk in self._body():
                pending.append(pool.submit(self._split, chunk, schema, plain))
                if len(pending) > _AHEAD:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        encoding = self.file.encoding or "utf"
        note = f"Read {self.label} as {encoding} text; if names look wrong, pass --encoding."
        if encoding == "Windows-1252" and note not in self.notes:
            self.notes.append(note)

    def _body(self) -> Iterator[Chunk]:
        above = self.start - 1
        for chunk in self.file.chunks(self.chunk_bytes):
            if above:
                ends = [each.end() for each in islice(_LINE_END.finditer(chunk.data), above)]
                above -= len(ends)
                chunk = Chunk(chunk.data[ends[-1] :], chunk.lines[len(ends) :], chunk.done)
            if chunk.data:
                yield chunk

    def _split(self, chunk: Chunk, schema: Mapping[str, pl.DataType], plain: Plain) -> RawBatch:
        block = self._quickly(chunk, schema, plain)
        if block is None and plain.columns:
            block = self._quickly(chunk, dict.fromkeys(schema, pl.String()), Plain())
        if block is None:
            rows = _rows(chunk, str(self.delimiter), self.file)
            block = replace(_block(rows, list(schema), self.head.place), done=chunk.done)
        return block

    def _quickly(
        self, chunk: Chunk, schema: Mapping[str, pl.DataType], plain: Plain
    ) -> RawBatch | None:
        """The chunk as Polars reads it, or None if that might differ from a careful reading."""
        data, delimiter, quotes = chunk.data, str(self.delimiter), b'"' in chunk.data
        if delimiter == " " and (b"\t" in data or b"  " in data):
            return None
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=delimiter,
                schema=schema,
                quote_char='"' if quotes else None,
                null_values=dict.fromkeys(plain.columns, plain.gap) if plain.gap else None,
                decimal_comma=plain.decimal == ",",
            )
        except pl.exceptions.PolarsError:
            return None
        texts = [frame[name] for name in schema if name not in plain.columns]
        text = stack(texts) if texts else pl.Series(dtype=pl.String)

        def inside(character: str) -> int:
            return int(text.str.count_matches(character, literal=True).sum())

        # Polars takes "1.234" for a decimal even among decimal commas.
        if plain.decimal == "," and (points := count(data, ".")) and points != inside("."):
            return None
        if frame.to_series(-1).has_nulls():
            extra = count(data, delimiter) - frame.height * (frame.width - 1)
            if extra and (extra < 0 or extra != inside(delimiter)):
                return None
        if _has_blank_row(frame):
            return None
        if quotes and text.str.contains('^ +"').any():
            return None
        lines: range | list[int] = chunk.lines
        if frame.height != len(lines):
            breaks = text.str.count_matches("\n").fill_null(0).to_numpy()
            spans = 1 + breaks.reshape(len(texts), frame.height).sum(axis=0, dtype=int)
            if spans.sum() != len(lines):
                return None
            lines = (spans.cumsum() - spans + chunk.lines.start).tolist()
        return RawBatch(frame, self.head.place, lines, chunk.done)


def _has_blank_row(frame: pl.DataFrame) -> bool:
    blank = pl.repeat(True, frame.height, eager=True)
    for column in (each.alias("") for each in frame.iter_columns()):
        if column.dtype == pl.String:
            column = column.str.strip_chars().replace("", None)
        blank &= column.is_null()
        if not blank.any():
            return False
    return True
