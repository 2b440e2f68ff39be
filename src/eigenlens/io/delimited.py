"""CSV and its kin, as batches of cells.

Polars splits each chunk, and parses plain numbers as it goes. It pads short rows and keeps blank
ones without a word, so a chunk whose separators do not add up goes to the csv module, which is
ten times slower but knows every row's line and length.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import polars as pl

from eigenlens.io.cells import from_rows, stack
from eigenlens.io.decoding import Chunk, TextFile, count
from eigenlens.io.fields import detect_delimiter, split_rows
from eigenlens.io.layout import find_layout
from eigenlens.io.options import ReadOptions
from eigenlens.io.raw import BATCH_CELLS, Plain, RawBatch, RawTable, check_width, rows_to_judge
from eigenlens.io.rows import Body, Layout, Row, misfit
from eigenlens.io.triangle import check_shape, open_printed_matrix

HEAD_BYTES = 1 << 19
CHUNK_CELLS, CHUNK_ROWS = 2_000_000, 40_000
_COMMENT = re.compile("#+( (?!of )|$)")  # but "# of cases" is a name
_AHEAD = 3  # chunks being parsed while the caller works on another
_ZLIB_HEADERS = (b"x^", b"x\x01", b"x\xda")  # Polars would decompress text that starts so


def open_delimited(path: Path, label: str, options: ReadOptions) -> RawTable:
    """Find a text file's separator and layout from its first rows."""
    file, size = TextFile(path, label, options.encoding), path.stat().st_size
    delimiter, rows = _first_rows(file, options)
    if options.matrix:
        return open_printed_matrix(rows, label, "line", size, options, spaced=delimiter == " ")
    comments, rows = _leading_comments(rows, delimiter)
    if options.header_row and comments:
        comments, rows = [], [comments[0], *rows]
    layout = find_layout(rows, label, "line", options, comments)
    rows = [row for row in rows if row.number >= layout.start]
    head = _batch(rows, Body(layout), layout, label, done=0)
    width = len(layout.names)
    cell_bytes = sum(len(",".join(row.fields)) + 1 for row in rows) / (len(rows) * width)
    # Polars has a cost for each column of each chunk, so wide tables take larger chunks.
    cells = min(0.9 * BATCH_CELLS, max(CHUNK_CELLS, 200 * width), CHUNK_ROWS * width)
    return Delimited(
        label,
        size,
        head,
        file.notes + layout.notes,
        delimiter,
        file=file,
        layout=layout,
        chunk_bytes=max(1, int(cells * min(cell_bytes, 8))),
    )


def _first_rows(file: TextFile, options: ReadOptions) -> tuple[str, list[Row]]:
    """A file's separator and enough rows to judge it by, or all of a matrix."""
    chunks = file.chunks(HEAD_BYTES, options.header_row or 1)
    head: list[Chunk] = []
    for chunk in chunks:
        head.append(chunk)
        if chunk.lines.stop > head[0].lines.start + 3:
            break
    start = b"".join(chunk.data for chunk in head)
    delimiter = options.delimiter or detect_delimiter(start, file.label, ragged=options.matrix)
    check_width(count(start.partition(b"\n")[0], delimiter), file.label)
    rows: list[Row] = []
    width = filled = 0
    for chunk in chain(head, chunks):
        for row in split_rows(chunk, delimiter, file):
            rows.append(row)
            if len(row.fields) > 2 * width:  # all before was a preamble
                width, filled = len(row.fields), 0
            filled += not row.is_blank()
            if options.matrix:
                check_shape(filled, max(width, len(row.fields)), file.label)
            elif filled >= rows_to_judge(width):
                return delimiter, rows
    return delimiter, rows


def _leading_comments(rows: list[Row], delimiter: str) -> tuple[list[Row], list[Row]]:
    """The comments that open a file, without their marks, and the rows below them."""
    comments, below = [], 0
    for at, row in enumerate(rows):
        if row.is_blank():
            continue
        if not _COMMENT.match(delimiter.join(row.fields[:2])):
            break
        first, *others = row.fields
        first = first.lstrip("# ")
        is_mark_alone = not first and delimiter == " "
        comments.append(Row(row.number, others if is_mark_alone else [first, *others]))
        below = at + 1
    return comments, rows[below:]


def _batch(rows: Iterable[Row], body: Body, layout: Layout, label: str, done: int) -> RawBatch:
    data, blank, hollow, remarks = body.sort(rows)
    width, place = len(layout.names), f"{label}, line"
    for row in data:
        if len(row.fields) < width or "".join(row.fields[width:]).strip():
            raise misfit(row, width, place)
    cells = list(chain.from_iterable(row.fields[:width] for row in data))
    frame = from_rows(pl.Series(cells, dtype=pl.String), layout.names)
    return RawBatch(frame, place, [row.number for row in data], done, blank, hollow, remarks)


@dataclass(kw_only=True)
class Delimited(RawTable):
    """A text file, of which only the first rows have been read."""

    file: TextFile
    layout: Layout
    chunk_bytes: int

    def blocks(self, plain: Plain) -> Iterator[RawBatch]:
        """All rows, in order."""
        body = Body(self.layout)
        for chunk, batch in self._parsed_ahead(plain):
            # What follows a blank row or a remark may be another table, and is read with care.
            if batch is None or body.after_break or body.last_remark:
                rows = split_rows(chunk, str(self.delimiter), self.file)
                batch = _batch(rows, body, self.layout, self.label, chunk.done)
            yield batch
            if body.next_table:
                break
        self.notes += [note for note in body.notes(self.label, "line") if note not in self.notes]

    def _parsed_ahead(self, plain: Plain) -> Iterator[tuple[Chunk, RawBatch | None]]:
        """Each chunk with its rows, if Polars can be trusted with it."""

        def parse(chunk: Chunk) -> tuple[Chunk, RawBatch | None]:
            batch = self._parsed(chunk, plain)
            if batch is None and plain.columns:  # some number is not plain: read all as text
                batch = self._parsed(chunk, Plain())
            return chunk, batch

        with ThreadPoolExecutor(_AHEAD) as pool:
            pending: deque[Future[tuple[Chunk, RawBatch | None]]] = deque()
            for chunk in self.file.chunks(self.chunk_bytes, self.layout.start):
                pending.append(pool.submit(parse, chunk))
                if len(pending) > _AHEAD:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def _parsed(self, chunk: Chunk, plain: Plain) -> RawBatch | None:
        """The chunk as Polars reads it, or None if the csv module might read it otherwise."""
        data, delimiter, quotes = chunk.data, str(self.delimiter), b'"' in chunk.data
        aligned_by_spaces = delimiter == " " and (b"\t" in data or b"  " in data)
        if aligned_by_spaces or data.startswith(_ZLIB_HEADERS):
            return None
        names = self.layout.names
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=delimiter,
                schema={name: pl.Float64 if name in plain.columns else pl.String for name in names},
                quote_char='"' if quotes else None,
                null_values=dict.fromkeys(plain.columns, plain.gap) if plain.gap else None,
                decimal_comma=plain.decimal == ",",
            )
        except pl.exceptions.PolarsError:
            return None
        texts = [frame[name] for name in names if name not in plain.columns]
        text = stack(texts) if texts else pl.Series(dtype=pl.String)

        def in_text(character: str) -> int:
            return int(text.str.count_matches(character, literal=True).sum())

        # Polars takes "1.234" for a decimal even among decimal commas.
        if plain.decimal == "," and (points := count(data, ".")) and points != in_text("."):
            return None
        if frame.to_series(-1).has_nulls():  # as a short row would leave it
            between = count(data, delimiter) - (in_text(delimiter) if quotes else 0)
            if between != frame.height * (frame.width - 1):
                return None
        if quotes and text.str.contains('^ +"').any():  # Polars keeps quotes that follow a space
            return None
        if self._has_blank_row_or_remark(frame):
            return None
        lines: range | list[int] = chunk.lines
        if frame.height != len(lines):  # cells with line breaks in them
            breaks = text.str.count_matches("\n").fill_null(0).to_numpy()
            spans = 1 + breaks.reshape(len(texts), frame.height).sum(axis=0, dtype=int)
            if spans.sum() != len(lines):
                return None
            lines = (spans.cumsum() - spans + chunk.lines.start).tolist()
        return RawBatch(frame, self.head.place, lines, chunk.done)

    def _has_blank_row_or_remark(self, frame: pl.DataFrame) -> bool:
        """Either has no parsed number and at most one cell of text, which few rows pass."""
        filled = pl.zeros(frame.height, pl.Int32, eager=True)
        for column in (each.alias("") for each in frame.iter_columns()):
            if column.dtype == pl.String:
                filled += (column.str.strip_chars() != "").fill_null(False).cast(pl.Int32)
            else:
                filled += 2 * column.is_not_null().cast(pl.Int32)
            if (filled > 1).all():
                return False
        body = Body(self.layout)
        for cells in frame.filter(filled < 2).iter_rows():
            row = Row(0, [cell or "" for cell in cells])
            if row.is_blank() or body.is_remark(row):
                return True
        return False
