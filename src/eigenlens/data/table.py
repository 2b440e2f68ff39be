"""The one way in: any input as a source of blocks, with the schema of its columns."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from eigenlens.data.adapters import bind, length_of
from eigenlens.data.cell_problems import raise_problems
from eigenlens.data.dask import DaskSource
from eigenlens.data.files import Files, is_path
from eigenlens.data.frames import SAMPLE_ROWS, Frame
from eigenlens.data.inference import Inference, infer_schema
from eigenlens.data.memory import MemorySource
from eigenlens.data.metadata import MetadataJoin
from eigenlens.data.readers import Pieces, Reader, first_pieces, is_dask, reader_of
from eigenlens.data.schema import Role, Schema
from eigenlens.data.selectors import is_name
from eigenlens.data.source import Block, BlockStep, Source
from eigenlens.data.storage import Floats, dense_copy
from eigenlens.data.stream import StreamSource, first_rows, joined
from eigenlens.data.suspects import gap_code_notes, screen, without_totals
from eigenlens.data.type_hints import Purpose
from eigenlens.data.weights import WeightVector
from eigenlens.errors import InputError
from eigenlens.io.options import ReadOptions
from eigenlens.notes import Note
from eigenlens.options import Options

_SEARCHED_BYTES = 1 << 26  # a file up to this size is read through for more problems than the first


@dataclass(slots=True)
class Table:
    source: Source
    schema: Schema
    frame: Frame | None = None  # the user's, where it is one frame in memory
    top: Block | None = None  # the first rows or more of a table with named columns, unprepared
    one_shot: bool = False  # it came as an iterator, even if its rows are now held in memory
    vector: WeightVector | None = None
    reading_notes: Sequence[Note] = ()  # complete after one pass
    schema_notes: Sequence[Note] = ()
    sheet: MetadataJoin | None = None  # that was joined to its rows

    @property
    def notes(self) -> list[Note]:
        return [*self.reading_notes, *self.schema_notes]

    @property
    def weights(self) -> Floats | None:
        """The rows' weights in their order, where they came as a vector. Known after one pass."""
        return None if self.vector is None else self.vector.in_order

    def transformed(self, step: BlockStep, variables: Sequence[Any]) -> "Table":
        """The same rows, with the `variables` that `step` makes of each block.

        The schema still describes the input, and this table can still be read.
        """
        return replace(self, source=self.source.transformed(partial(_named, step, variables)))

    def load(self, option: str, value: Any = None) -> MemorySource:
        """Bring all the rows into memory, for an option that cannot do with less."""
        source = self.source
        if self.one_shot or source.lazy:
            raise InputError(
                "needs-all-rows",
                ("`{option}`" if value is None else "`{option}={value}`")
                + " does not combine with {kind}, as it needs all the rows in memory. "
                "Pass one array or frame, or leave it out.",
                option=option,
                value=value,
                kind="an iterator" if self.one_shot else "Dask",
            )
        block = source.block if source.in_memory else joined(list(source.each_block(lambda b: b)))
        self.source = loaded = MemorySource(block)
        loaded.progress, loaded.passes = source.progress, source.passes
        return loaded


def _named(step: BlockStep, variables: Sequence[Any], block: Block) -> Block:
    return replace(step(block), variables=variables)


def open_table(data: Any, purpose: Purpose, sheet: MetadataJoin | None = None) -> Table:
    """Open any kind of input, either to be fitted or with the schema of an earlier fit.

    That fit's sample `sheet` is joined too, if it has these rows.
    """
    if isinstance(data, Table):
        return data
    if isinstance(purpose, Schema):
        data = as_input(data, exclude=purpose.having(Role.EXCLUDED))
        return _open(data, purpose, None, sheet)
    data = as_input(
        data, variables=purpose.variables, exclude=purpose.exclude, keep_totals=purpose.keep_totals
    )
    if isinstance(data, Files) and not data.on_workers:
        purpose = data.remaining(purpose)
    if _attrs_of(data).get("keep_totals") is True:
        purpose = replace(purpose, keep_totals=True)
    table = _open(data, purpose, purpose)
    if table.schema.reading.censored in ("half", "limit"):
        table = _with_detection_limits(table, data, purpose)
    if (na := _gap_codes_of(data)) or purpose.keep_totals:
        reading = replace(table.schema.reading, na=na, keep_totals=purpose.keep_totals)
        table.schema = replace(table.schema, reading=reading)
    return table


def _gap_codes_of(data: Any) -> tuple[str, ...]:
    """The user's codes for a missing value in a file, or in the one that `read` made a frame of."""
    if isinstance(data, Files):
        return data.options.na
    codes = _attrs_of(data).get("na")
    return tuple(map(str, codes)) if isinstance(codes, list) else ()


def _attrs_of(data: Any) -> dict[Any, Any]:
    """A pandas frame's, in which `read` leaves word of its options."""
    attrs = getattr(data, "attrs", None) if hasattr(data, "iloc") else None
    return attrs if isinstance(attrs, dict) else {}


def as_input(data: Any, **reading: Any) -> Any:
    """Paths as `Files` with these `ReadOptions`, and anything else as it is."""
    return Files(data, ReadOptions(**reading)) if is_path(data) else data


def _open(
    data: Any, purpose: Purpose, options: Options | None, sheet: MetadataJoin | None = None
) -> Table:
    """`options` are those of the fit, if the rows are to be fitted, even with a known schema."""
    weights = None if options is None or is_name(options.weights) else options.weights
    if is_dask(data) or (isinstance(data, Files) and data.on_workers):
        lazy = DaskSource(data, purpose, options, weights)
        return Table(lazy, lazy.schema, schema_notes=lazy.notes)
    reader = reader_of(data, purpose, watch_codes=options is not None and not options.as_is)
    found, join, pieces = start_reading(reader, data, purpose, options, sheet)
    if found.problems:
        if reader.from_file and reader.size < _SEARCHED_BYTES:
            deque(pieces, 0)
        raise_problems([*found.problems, *reader.problems()])
    vector = None if weights is None else WeightVector(weights)
    schema, notes, frame = found.schema, found.notes, None
    fitting = purpose if isinstance(purpose, Options) else None

    def blocks(pieces: Pieces) -> Iterator[Block]:
        return _bound(reader.checked(pieces), found.schema, join, vector)

    if reader.single:
        piece, locate = found.typed, next(pieces)[1]
        frame = piece if isinstance(piece, Frame) and not reader.from_file else None
        weights = vector.of_table(piece, schema) if vector else None
        head, whole = [bind(piece, schema, locate, weights)], True
    else:
        head, whole = first_rows(begun := blocks(pieces))
    source: Source
    if whole:
        top, schema, more = _screened(joined(head), schema, fitting, reader.from_file)
        source = MemorySource(_with_moderate_weights(top))
        if vector and top.weights is not None:
            vector.in_order = top.weights
    else:
        top = head[0].between(0, SAMPLE_ROWS)
        is_frame = schema.width is None and not reader.from_file
        more = gap_code_notes(top, fitting) if fitting and is_frame else []
        source = StreamSource(head, begun, lambda: blocks(reader.pieces()), reader.share_read)
        source.rereadable, source.pass_cost = not reader.one_shot, reader.pass_cost
    named_top = top if schema.width is None else None
    return Table(
        source, schema, frame, named_top, reader.one_shot, vector, reader.notes, notes + more, join
    )


def start_reading(
    reader: Reader,
    data: Any,
    purpose: Purpose,
    options: Options | None,
    sheet: MetadataJoin | None = None,
) -> tuple[Inference, MetadataJoin | None, Pieces]:
    """The schema that a table's first rows show, the join of its metadata, and its first pass."""
    top, locate, pieces = first_pieces(reader.pieces())
    metadata = data.metadata if isinstance(data, Files) else None
    if options is not None and options.metadata is not None:
        metadata = options.metadata
    join = MetadataJoin.of(top, metadata, purpose)
    if join is None and sheet is not None and sheet.suits(top):
        join = sheet
    top = join(top) if join else top
    if isinstance(purpose, Schema):
        return Inference(purpose, top, [], []), join, pieces
    return infer_schema(top, purpose, locate, join.names if join else ()), join, pieces


def _screened(
    block: Block, schema: Schema, fitting: Options | None, from_file: bool
) -> tuple[Block, Schema, list[Note]]:
    """All the rows of a table, less what is no data. A model's new rows are left as they are."""
    if fitting is not None:
        block, schema, notes, problems = screen(block, schema, fitting, from_file)
        raise_problems(problems)
        return block, schema, notes
    if schema.has_totals and not (schema.new_rows or from_file):
        block, _ = without_totals(block)
    return block, schema, []


def _with_moderate_weights(block: Block) -> Block:
    """Weights are relative, so rescale those whose squares would leave the range of floats."""
    if block.weights is None or 1e-30 < (largest := block.weights.max(initial=0)) < 1e30:
        return block
    return replace(block, weights=block.weights / (largest or 1))


def _with_detection_limits(table: Table, data: Any, options: Options) -> Table:
    """The table anew, once a pass has found the least measured value of each variable."""
    if table.one_shot:
        raise InputError(
            "censored-iterator",
            "`censored={censored}` reads the rows twice, and an iterator gives them once. Pass a "
            "list of blocks, or `censored=missing`.",
            censored=options.censored,
        )
    schema = table.schema
    measured = replace(schema, reading=replace(schema.reading, censored="missing"))
    least = _open(data, measured, options).source.fold(_least, _lesser, 0)
    limits = {name: float(x) for name, x in zip(schema.variables, least, strict=True) if x == x}
    schema = replace(schema, reading=replace(schema.reading, detection_limits=limits))
    return replace(_open(data, schema, options), schema_notes=table.schema_notes)


def _least(block: Block) -> Floats:
    return np.asarray(np.fmin.reduce(dense_copy(block.values)))


def _lesser(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.fmin(a, b))


def _bound(
    pieces: Pieces, schema: Schema, join: MetadataJoin | None, vector: WeightVector | None
) -> Iterator[Block]:
    start = 0
    for piece, locate in pieces:
        piece = join(piece) if join else piece
        yield bind(piece, schema, locate, vector.of_piece(piece, schema, start) if vector else None)
        start += length_of(piece)
    if vector:
        vector.finish(start)
