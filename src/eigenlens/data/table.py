"""Every kind of input as a source with roles, and results for its rows in the same kind."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, islice
from os import PathLike
from typing import Any

import numpy as np

from eigenlens.data.adapters import (
    Piece,
    annotated,
    as_piece,
    as_rows,
    as_weights,
    bind,
    locator,
    schema_of,
)
from eigenlens.data.file_table import FileTable, open_files
from eigenlens.data.frames import Frame, PolarsFrame
from eigenlens.data.inference import SAMPLE_ROWS, is_name
from eigenlens.data.memory import MemorySource
from eigenlens.data.row_labels import RowValues
from eigenlens.data.schema import Schema
from eigenlens.data.source import Block, BlockStep, Locator, Source, row_number, shifted
from eigenlens.data.storage import Floats, is_sparse, on_device
from eigenlens.data.stream import SMALL_CELLS, StreamSource, first_rows, joined
from eigenlens.errors import InputError
from eigenlens.io.arrays import ArrayFile
from eigenlens.io.options import ReadOptions
from eigenlens.names import listing
from eigenlens.options import Options

Pieces = Iterator[tuple[Piece, Locator]]

_PARSE_COST = 2e-8  # seconds a cell; keeps the plan from reading a file many times


@dataclass(slots=True)
class Table:
    source: Source
    schema: Schema
    frame: Frame | None = None  # the user's, where it is one frame in memory
    notes: Sequence[str] = ()  # the reader's; complete after one pass
    one_shot: bool = False
    top: Block | None = None  # the first rows of a frame or a file
    weights: Floats | None = None  # where they came as a vector

    def transformed(self, step: BlockStep, variables: Sequence[Any]) -> "Table":
        """The same rows, with the `variables` that `step` makes of each block.

        The schema still describes the input, and this table can still be read.
        """
        return replace(self, source=self.source.transformed(partial(_named, step, variables)))

    def in_memory(self, option: str, value: Any = None) -> MemorySource:
        """All the rows at once, for an option that cannot do with less."""
        source = self.source
        if self.one_shot or not isinstance(source, MemorySource | StreamSource):
            raise InputError(
                "needs-all-rows",
                ("`{option}`" if value is None else "`{option}={value}`")
                + " does not combine with {kind}, as it needs all the rows in memory. "
                "Pass one array or frame, or leave it out.",
                option=option,
                value=value,
                kind="an iterator" if self.one_shot else "Dask",
            )
        if isinstance(source, StreamSource):
            progress, source = source.progress, MemorySource(joined(list(source.blocks())))
            self.source, source.progress = source, progress
        return source


def _named(step: BlockStep, variables: Sequence[Any], block: Block) -> Block:
    return replace(step(block), variables=variables)


@dataclass
class Files:
    """One table in one or more files, and how to read them."""

    paths: Any
    options: ReadOptions
    on_workers: bool = False  # of Dask, which then read a file each

    @cached_property
    def opened(self) -> Any:
        return open_files(self.paths, self.options)

    def reopened(self, **options: Any) -> "Files":
        """The same files under other options. Standard input is not asked for again."""
        other = Files(self.paths, replace(self.options, **options))
        file = self.opened
        other.opened = file if isinstance(file, ArrayFile) else file.reopened(other.options)
        return other

    def columns(self) -> list[Any]:
        file = self.opened
        annotations = getattr(file, "annotations", None)
        return [*(() if annotations is None else annotations.columns), *(file.columns or ())]


def is_path(data: Any) -> bool:
    first = data[0] if isinstance(data, list | tuple) and data else data
    return isinstance(first, str | PathLike)


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "to_delayed")


def is_blocks(data: Any) -> bool:
    """Whether `data` is an iterable of blocks of rows, and not itself a table."""
    if isinstance(data, list | tuple):
        return bool(data) and len(getattr(data[0], "shape", None) or np.shape(data[0])) == 2
    table_like = ("shape", "__array__", "collect_schema")
    return (
        isinstance(data, Iterable)
        and not isinstance(data, Mapping | str | bytes)
        and not any(hasattr(data, name) for name in table_like)
    )


def open_table(data: Any, request: Options | Schema) -> Table:
    """Open any kind of input, either to be fitted or with the roles of an earlier fit."""
    if isinstance(data, Table):
        return data
    weights = request.weights if isinstance(request, Options) else None
    vector = None if weights is None or is_name(weights) else weights
    if type(data) is not np.ndarray:
        if is_path(data):
            unfitted = (
                (request.id, *request.exclude) if isinstance(request, Options) else request.ignored
            )
            data = Files(data, ReadOptions(text=tuple(map(str, unfitted))))
        if is_dask(data) or (isinstance(data, Files) and data.on_workers):
            from eigenlens.data.dask import DaskSource

            source = DaskSource(data, request, vector)
            return Table(source, source.schema, notes=source.notes)
        if isinstance(data, Files):
            return _file(data.opened, request, vector)
        if is_blocks(data):
            return _blocks(data, request, vector)
    piece = as_piece(data)
    locate = locator(piece)
    schema = schema_of(piece, request, locate)
    frame = piece if isinstance(piece, Frame) else None
    block = bind(
        piece,
        schema,
        locate,
        _weights_of(piece, None if vector is None else RowValues(vector, "weights"), schema, None),
    )
    weights = None if vector is None else block.weights
    if block.weights is not None and not 1e-30 < (largest := block.weights.max(initial=0)) < 1e30:
        block.weights = block.weights / (largest or 1)  # their squares would leave the range
    return Table(
        MemorySource(block), schema, frame, top=None if frame is None else block, weights=weights
    )


def _weights_of(piece: Piece, weights: RowValues | None, schema: Schema, start: int | None) -> Any:
    """The weights of a whole table, or of the piece of a stream that begins at row `start`."""
    if weights is None:
        return None
    frame = piece if isinstance(piece, Frame) else None
    length = len(piece) if isinstance(piece, Frame) else piece.shape[0]
    rows = range(start or 0, (start or 0) + length)
    if (matched := weights.by_label(frame, schema.row_names, rows)) is not None:
        return matched
    vector = as_weights(weights.values)
    return vector if start is None or not vector.ndim else vector[rows.start : rows.stop]


def file_pieces(file: "FileTable", progress: Callable[[int], None] | None = None) -> Pieces:
    for batch in file.batches(progress):
        yield PolarsFrame(batch.frame), batch.locate


def _file(file: Any, request: Options | Schema, weights: Any) -> Table:
    if isinstance(file, ArrayFile):
        schema, block = annotated(file, request, weights)
        return Table(MemorySource(block), schema, notes=file.notes)
    done = [0]
    pieces = partial(file_pieces, file, lambda size: done.__setitem__(0, size))
    table = _stream(pieces, request, weights, lambda: done[0] / max(file.size, 1))
    table.notes = file.notes
    if isinstance(table.source, StreamSource):
        table.source.pass_cost = _PARSE_COST
    return table


def _blocks(blocks: Iterable[Any], request: Options | Schema, weights: Any) -> Table:
    # Only a list is known to hold its blocks: anything else may refill one buffer again and again.
    lent = not isinstance(blocks, list | tuple)

    def pieces() -> Pieces:
        start = 0
        for each in blocks:
            piece = as_piece(as_rows(each)[0])
            piece = _own_copy(piece) if lent else piece
            length = len(piece) if isinstance(piece, Frame) else piece.shape[0]
            yield piece, partial(shifted, row_number, range(start, start + length))
            start += length

    one_shot = isinstance(blocks, Iterator)
    table = _stream(pieces, request, weights)
    table.one_shot = one_shot
    table.source.rereadable = not one_shot or isinstance(table.source, MemorySource)
    return table


def _own_copy(piece: Piece) -> Piece:
    if isinstance(piece, Frame):
        return piece.owned()
    if on_device(piece):
        return piece * 1
    return piece.copy() if is_sparse(piece) else np.array(piece)


def _stream(
    pieces: Callable[[], Pieces],
    request: Options | Schema,
    weights: Any,
    share_read: Callable[[], float | None] = lambda: None,
) -> Table:
    begun = pieces()
    schema, top = first_roles(begun, request)
    vector = None if weights is None else as_weights(weights)
    weights = weights if hasattr(weights, "reindex") else vector
    blocks = _bound(chain(top, begun), schema, weights)
    del top
    head, whole = first_rows(blocks)
    first = head[0].between(0, SAMPLE_ROWS) if schema.width is None else None
    if whole:
        return Table(MemorySource(joined(head)), schema, top=first, weights=vector)
    source = StreamSource(head, blocks, lambda: _bound(pieces(), schema, weights), share_read)
    return Table(source, schema, top=first, weights=vector)


def first_roles(pieces: Pieces, request: Options | Schema) -> tuple[Schema, Pieces]:
    """The roles that the first rows show, and the pieces that were read to find them."""
    top = list(islice(pieces, 1))
    if not top:
        raise InputError("The data has no rows. Check that the iterator is not already used up.")
    first, locate = top[0]
    if isinstance(first, Frame) and isinstance(request, Options):
        rows, width = len(first), max(first.native.shape[1], 1)
        while rows < min(SAMPLE_ROWS, SMALL_CELLS // width) and (more := next(pieces, None)):
            _check_alike(_form(first), more[0], rows)
            top.append(more)
            rows += len(more[0])
        first = first.followed_by([piece for piece, _ in top[1:]]) if len(top) > 1 else first
    return schema_of(first, request, locate), iter(top)


def _form(piece: Piece) -> tuple[str, Any]:
    """What must be the same in every block: its kind, and its columns."""
    if isinstance(piece, Frame):
        return "a frame of " + ("Polars" if piece.index() is None else "pandas"), set(piece.names())
    return "a tensor" if on_device(piece) else "an array", range(piece.shape[1])


def _check_alike(first: tuple[str, Any], piece: Piece, start: int) -> None:
    kind, columns = _form(piece)
    if (kind, columns) != first:
        differing = sorted(set(columns) ^ set(first[1]), key=str)
        raise InputError(
            f"The block at {row_number(start)} is {kind} with {len(columns):,} columns, and the "
            f"first is {first[0]} with {len(first[1]):,}. Give every block the same kind and "
            f"columns{f': only one has {listing(differing)}' * (kind == first[0])}."
        )


def _bound(pieces: Pieces, schema: Schema, weights: Any) -> Iterator[Block]:
    start, first = 0, None
    given = None if weights is None else RowValues(weights, "weights")
    for piece, locate in pieces:
        length = len(piece) if isinstance(piece, Frame) else piece.shape[0]
        _check_alike(first := first or _form(piece), piece, start)
        yield bind(piece, schema, locate, _weights_of(piece, given, schema, start))
        start += length
    if weights is not None and start != len(weights):
        raise InputError(f"weights has {len(weights):,} numbers, for {start:,} rows.")
