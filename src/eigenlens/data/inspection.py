"""How each column of a table is read and what it is for, without a fit and whatever is wrong."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from eigenlens.data.adapters import Piece, bind, length_of
from eigenlens.data.files import Files
from eigenlens.data.frames import NUMERIC, ColumnType, Frame, label_of
from eigenlens.data.inference import Inference
from eigenlens.data.metadata import MetadataJoin
from eigenlens.data.readers import Reader, reader_of
from eigenlens.data.schema import Column, Reason, Role
from eigenlens.data.source import Block, Locator
from eigenlens.data.storage import Array, dense_copy, is_sparse, row_range
from eigenlens.data.stream import BLOCK_CELLS, SMALL_CELLS, joined
from eigenlens.data.suspects import screen
from eigenlens.data.table import as_input, start_reading
from eigenlens.data.text_columns import as_numbers
from eigenlens.errors import InputError
from eigenlens.notes import Note
from eigenlens.options import Options

MOST_COUNTED = 1000  # different values of a column of text
_EXPLANATIONS = {
    Reason.ASKED: "as asked",
    Reason.NUMBERS: "holds numbers",
    Reason.ANSWERS: "holds answers on an ordered scale",
    Reason.TEXT: "holds text",
    Reason.DATES: "holds dates",
    Reason.IDENTIFIER: "named like an identifier",
    Reason.EMPTY: "has no value",
    Reason.INDEX: "an index",
    Reason.MARGIN: "unnamed and mostly empty",
    Reason.METADATA: "describes the rows",
    Reason.TOTAL: "sums the columns beside it",
    Reason.UNCERTAINTY: "named as the error of another column",
    Reason.REFERENCE: "stands beside a spectrum",
    Reason.LONG_DIGITS: "too many digits for a measurement",
    Reason.NUMBERING: "named like an identifier",
    Reason.DATE_PART: "named like part of a date",
    Reason.COORDINATE: "named like a coordinate",
    Reason.WAVELENGTH: "named like a wavelength",
    Reason.CODE: "named like a code",
}


class ColumnReport(NamedTuple):
    name: Hashable
    type: str  # "number", "answers", "text", "category", "date", "empty" or "other"
    role: Role
    reason: Reason
    gaps: int  # a cell that is a problem counts as one
    minimum: float | None  # of numbers and scored answers
    maximum: float | None
    distinct: int | None  # of other columns, unless over MOST_COUNTED

    @property
    def explanation(self) -> str:
        """The reason in words."""
        return _EXPLANATIONS[self.reason]


@dataclass(frozen=True)
class Inspection:
    n_rows: int
    columns: list[ColumnReport]
    notes: list[Note]
    problems: list[InputError]  # that would stop a fit


def inspect_table(data: Any, options: Options | None = None) -> Inspection:
    """Read a table once, in flat memory, as `pca` would with these options.

    Only a file that cannot be split into a table at all is an error.
    """
    data, options = as_input(data), options or Options()
    if isinstance(data, Files):
        options = data.remaining(options)
    reader = reader_of(data, options, watch_codes=not options.as_is)
    problems: list[InputError] = []
    try:
        found, join, pieces = start_reading(reader, data, options, options)
    except InputError as error:
        if options.metadata is None:
            raise
        problems.append(error)  # of the sample sheet, unless it comes again without one
        options, data = replace(options, metadata=None), None
        found, join, pieces = start_reading(reader, data, options, options)
    tally = _Tally(found, join, reader)
    try:
        for piece, locate in pieces:
            tally.add(piece, locate)
    except InputError as error:  # a row that cannot be split, past which there is no table
        problems.append(error)
    notes = [*reader.notes, *found.notes]
    problems = [*found.problems, *problems, *tally.problems, *reader.problems()]
    schema = found.schema
    if tally.held and not problems:
        _, schema, more, problems = screen(joined(tally.held), schema, options, reader.from_file)
        notes += more
    roles = {column.name: column for column in schema.unfitted}
    for name in schema.categories:
        roles[name] = Column(name, Role.CATEGORY, Reason.ASKED)
    distinct = {error.text(): error for error in problems}
    return Inspection(tally.n_rows, tally.reports(roles), notes, list(distinct.values()))


class _Tally:
    """Each column's gaps, and its range or its different values."""

    def __init__(self, found: Inference, join: MetadataJoin | None, reader: Reader) -> None:
        self._found, self._join, self._single = found, join, reader.single
        top = found.typed
        self._names: list[Hashable] = (
            top.names() if isinstance(top, Frame) else [*range(top.shape[1])]
        )
        self._types = top.types() if isinstance(top, Frame) else [ColumnType.NUMBER] * top.shape[1]
        self._numeric = [j for j, kind in enumerate(self._types) if kind in NUMERIC]
        self._gaps = np.zeros(len(self._names), np.int64)
        self._low, self._high = np.full((2, len(self._names)), np.nan)
        self._values: dict[int, set[str | None]] = {}
        self._cells = 0
        self.n_rows = 0
        self.problems: list[InputError] = []
        self.held: list[Block] = []  # a small table, for the checks that need all of it

    def add(self, piece: Piece, locate: Locator) -> None:
        if self._single:
            piece = self._found.typed
        elif isinstance(piece, Frame):
            piece = self._typed(self._join(piece) if self._join else piece, locate)
        self.n_rows += length_of(piece)
        if isinstance(piece, Frame):
            self._add_numbers(piece.numbers(self._numeric))
            for j in set(range(len(self._names))).difference(self._numeric):
                self._add_text(piece, j)
        else:
            self._add_numbers(piece)
        self._cells += length_of(piece) * len(self._names)
        if self._cells > SMALL_CELLS and not self._single:
            self.held = []
        elif not (self._found.problems or self.problems):
            self.held.append(bind(piece, self._found.schema, locate))

    def _typed(self, frame: Frame, locate: Locator) -> Frame:
        """With the first rows' columns, and numbers in those where they had numbers."""
        place = {name: j for j, name in enumerate(frame.names())}
        frame = frame.columns([place[name] for name in self._names])
        types = frame.types()
        text = {j: self._names[j] for j in self._numeric if types[j] not in NUMERIC}
        if text:
            frame, problems = as_numbers(frame, text, self._found.schema, locate)
            self.problems = self.problems or problems
        return frame

    def _add_numbers(self, values: Array) -> None:
        n, p = values.shape
        if not (n and p):
            return
        if is_sparse(values):
            gaps = np.bincount(values.indices[np.isnan(values.data)], minlength=p)
            low, high = (dense_copy(x).ravel() for x in (values.nanmin(0), values.nanmax(0)))
            self._merge(gaps, low, high)
            return
        step = max(BLOCK_CELLS // p, 1)
        for start in range(0, n, step):
            rows = dense_copy(row_range(values, start, start + step))
            self._merge(np.isnan(rows).sum(axis=0), np.fmin.reduce(rows), np.fmax.reduce(rows))

    def _merge(self, gaps: Any, low: Any, high: Any) -> None:
        at = self._numeric
        self._gaps[at] += gaps
        self._low[at], self._high[at] = np.fmin(self._low[at], low), np.fmax(self._high[at], high)

    def _add_text(self, frame: Frame, j: int) -> None:
        cells = frame.cells(j)
        self._gaps[j] += cells.count(None)
        values = self._values.setdefault(j, set())
        if len(values) <= MOST_COUNTED and self._types[j] is not ColumnType.OTHER:
            values.update(filter(None, map(label_of, cells)))

    def reports(self, roles: dict[Hashable, Column]) -> list[ColumnReport]:
        reports = []
        for j, name in enumerate(self._names):
            answers = name in self._found.schema.reading.scales
            fitted = Column(name, Role.VARIABLE, Reason.ANSWERS if answers else Reason.NUMBERS)
            _, role, reason = roles.get(name, fitted)
            kind = "number" if self._types[j] in NUMERIC else str(self._types[j])
            if self._gaps[j] == self.n_rows:
                kind = "empty"
            low, high = (None if np.isnan(x) else float(x) for x in (self._low[j], self._high[j]))
            count = len(self._values.get(j, ()))
            distinct = count if 0 < count <= MOST_COUNTED else None
            kind = "answers" if answers else kind
            reports.append(
                ColumnReport(name, kind, role, reason, int(self._gaps[j]), low, high, distinct)
            )
        return reports
