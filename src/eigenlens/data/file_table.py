"""One or more files as one table, read in batches that all have the same columns and types."""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import polars as pl

from eigenlens.data.cell_problems import CellProblems, raise_problems
from eigenlens.data.column_types import ColumnTypes, infer_types
from eigenlens.data.conversion import Conversion
from eigenlens.data.gap_codes import GapCodes
from eigenlens.data.row_filter import RowFilter
from eigenlens.data.storage import Floats
from eigenlens.data.total_rows import TotalRows
from eigenlens.data.type_hints import TypeHints
from eigenlens.errors import InputError
from eigenlens.io.options import ReadOptions
from eigenlens.io.raw import Batch, RawTable, batch_rows, empty_file, no_rows, refuse_after_fork
from eigenlens.names import counted, is_unnamed, spanned
from eigenlens.notes import Note

_MANY_BLOCKS = 15  # more than a table has sections
_KEPT_BYTES = 1 << 20  # a small table of one batch is not parsed again for its scores or report


T = TypeVar("T")


class FileTable:
    """A table in files, which can be read any number of times and sent to another process.

    With `watch_codes`, numbers that look like codes for a gap are a problem.

    Attributes
    ----------
    label : str
        The files' name in messages.
    size : int
        Their bytes.
    columns : tuple of str
        Unique names, in the order of the first file.
    row_names : str or None
        The column that the file itself says names its rows.
    notes : list of Note
        What was skipped, renamed or converted. Complete after any whole pass.
    problems : list of InputError
        What is wrong with the cells. Complete after any whole pass.
    """

    def __init__(
        self, sources: list[RawTable], options: ReadOptions, hints: TypeHints, watch_codes: bool
    ) -> None:
        self._options, self._hints, self._watch_codes = options, hints, watch_codes
        self._kept: list[Batch] = []
        self._parts = [(source, infer_types(source, options, hints)) for source in sources]
        others = f" and {counted(len(sources) - 1, 'more file')}" if sources[1:] else ""
        self.label = sources[0].label + others
        self.row_names = sources[0].row_names
        self.size = sum(source.size for source in sources)
        self.notes = _distinct(note for source in sources for note in source.notes)
        self.problems: list[InputError] = []
        self._cell_problems = CellProblems(hints, in_file=True)
        dtypes = _common_types(self._parts)
        for _, types in self._parts:
            types.dtypes = dtypes
        self._empty = set() if options.matrix else self._empty_columns(dtypes)
        self.columns = tuple(n for n in dtypes if not (n in self._empty and is_unnamed(n)))
        if not self.columns:
            raise empty_file(self.label)
        optional = self._empty.union(*(types.optional for _, types in self._parts))
        self._measured = [
            n for n, dtype in dtypes.items() if dtype.is_float() and n not in optional
        ]
        if options.censored and not hints.censored:
            limits = {} if options.censored == "missing" else self._least_measured()
            self._hints = replace(hints, censored=options.censored, detection_limits=limits)

    def batches(self) -> Iterator[Batch]:
        """Every row in order, or an error that lists all that is wrong with them."""
        return self.checked(self.scan())

    def checked(self, items: Iterator[T]) -> Iterator[T]:
        """What a scan gives, up to the first bad cell. The rest is read only for more problems."""
        for item in items:
            if not self._cell_problems:
                yield item
        raise_problems(self.problems)

    def scan(self, progress: Callable[[int], None] | None = None) -> Iterator[Batch]:
        """Every row in order, with gaps for bad cells. `progress` is told the bytes done."""
        refuse_after_fork()
        if self._kept:
            yield from self._kept
            return
        kept = []
        for at, batch in enumerate(self._scan(progress)):
            kept = [batch] if at == 0 and self.size < _KEPT_BYTES else []
            yield batch
        self._kept = kept

    def _scan(self, progress: Callable[[int], None] | None) -> Iterator[Batch]:
        notes: list[Note] = []
        self._cell_problems = CellProblems(self._hints, in_file=True)
        codes = GapCodes(self._measured)
        chosen = RowFilter(self._options.where or {}, self.columns)
        done = 0
        step = len(self.columns) if self._options.matrix else batch_rows(len(self.columns))
        for source, types in self._parts:
            for batch, read in self._read(source, types, self._cell_problems, notes, chosen):
                batch = self._tidied(batch)
                rows = batch.frame.height
                if self._watch_codes and rows and self._measured:
                    _add_columns(codes, batch.frame[self._measured])
                for start in range(0, rows, step):
                    yield batch if rows <= step else batch.slice(start, start + step)
                if progress:
                    progress(done + read)
            done += source.size
        notes += chosen.finish()
        labels = Counter(source.label for source, _ in self._parts)
        if again := [label for label, count in labels.items() if count > 1]:
            notes.append(Note("file-repeated", files=again))
        doubts = [] if codes.problems() else codes.notes()
        self.notes[:] = _distinct([*notes, *doubts])
        self.problems = [*self._cell_problems.errors(), *codes.problems()]
        self._watch_codes = bool(codes.notes())  # else another pass would find none either

    def _converted(
        self, source: RawTable, types: ColumnTypes, hints: TypeHints | None = None
    ) -> Iterator[Batch]:
        """A side pass over one file, of which nothing is noted."""
        hints = hints or self._hints
        convert = Conversion(source, types, self._options, hints, CellProblems(hints, in_file=True))
        return (convert(block) for block in source.blocks(convert.plain) if block.frame.height)

    def _empty_columns(self, dtypes: dict[str, pl.DataType]) -> set[str]:
        """Those with no value, but for codes for a gap and a row of totals. Reads on if need be."""
        parts = [types for _, types in self._parts]
        names = set(dtypes) - self._hints.numbers
        known = names.intersection(*(types.empty for types in parts))
        suspects = (names if self._options.na else parts[0].sparse & names) - known
        problems = CellProblems(self._hints, in_file=True)
        batches = (batch for part in self._parts for batch, _ in self._read(*part, problems, []))
        while suspects and (batch := next(batches, None)):
            suspects = {name for name in suspects if not batch.frame[name].count()}
        return known | (suspects - problems.words.keys() - problems.censored.keys())

    def _least_measured(self) -> dict[str, float]:
        hints = replace(self._hints, censored="missing")
        batches = (batch for part in self._parts for batch in self._converted(*part, hints))
        least = np.full(len(self._measured), np.nan)
        for batch in batches:
            least = np.fmin(least, _extremes(batch.frame[self._measured])[0])
        return {
            n: x for n, x in zip(self._measured, least.tolist(), strict=True) if not np.isnan(x)
        }

    def _tidied(self, batch: Batch) -> Batch:
        """An empty column is text, since nothing shows it to be numbers, or without a name gone."""
        if not self._empty:
            return batch
        nothing = pl.Series(dtype=pl.String).extend_constant(None, batch.frame.height)
        frame = batch.frame.with_columns(nothing.alias(name) for name in self._empty)
        return replace(batch, frame=frame[list(self.columns)])

    def _read(
        self,
        source: RawTable,
        types: ColumnTypes,
        problems: CellProblems,
        notes: list[Note],
        chosen: RowFilter | None = None,
    ) -> Iterator[tuple[Batch, int]]:
        """Totals are sought among the `chosen` rows, as a choice may be of the totals alone."""
        chosen = chosen or RowFilter({}, ())
        convert = Conversion(source, types, self._options, self._hints, problems)
        dtypes = types.dtypes.items()
        totals = TotalRows(
            [name for name, dtype in dtypes if dtype.is_float() and name not in types.optional],
            [name for name, dtype in dtypes if dtype == pl.String],
            lambda: map(chosen.anew(), self._converted(source, types)),
            convert.plain.decimal,
        )
        rows = blank = 0
        empty_rows = _EmptyRows()
        remarks: list[int] = []
        for block in source.blocks(convert.plain):
            blank += len(block.blank)
            remarks += block.remarks
            if self._options.keep_empty and not self._options.where:
                empty_rows.waiting += block.hollow
            if block.frame.height:
                rows += block.frame.height
                batch = chosen(convert(block))
                if not (self._options.matrix or self._options.keep_totals):
                    batch = totals(batch)
                yield empty_rows.put_back(batch), block.done
        if not rows:
            raise no_rows(source.label)
        notes += [*source.notes, *convert.finish()]
        unit, file = source.head.place.rpartition(" ")[2], source.label
        if totals.found:
            notes.append(Note("totals-skipped", where=spanned(unit, totals.found), file=file))
        if blank := blank - empty_rows.kept:
            notes.append(Note("empty-rows", count=blank, unit=unit, file=file))
        if remarks:
            blocks = np.count_nonzero(np.diff(remarks) > 1)
            code = "remarks-between-blocks" if blocks >= _MANY_BLOCKS else "remarks-skipped"
            notes.append(Note(code, where=spanned(unit, remarks), file=file))


def _distinct(notes: Iterable[Note]) -> list[Note]:
    return list(dict.fromkeys(notes))


def _extremes(numbers: pl.DataFrame) -> tuple[Floats, Floats]:
    """Each column's least and greatest value."""
    if numbers.height < numbers.width:  # a copy then costs less than a call for each column
        cells = numbers.to_numpy()
        return np.fmin.reduce(cells, dtype=float), np.fmax.reduce(cells, dtype=float)
    low, high = np.array([(each.min(), each.max()) for each in numbers], float).reshape(-1, 2).T
    return low, high


def _add_columns(codes: GapCodes, numbers: pl.DataFrame) -> None:
    codes.add(*_extremes(numbers), lambda j: numbers.to_series(j).to_numpy())


class _EmptyRows:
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


def _common_types(parts: Sequence[tuple[RawTable, ColumnTypes]]) -> dict[str, pl.DataType]:
    """The type of each column that suits every file."""
    common: dict[str, pl.DataType] = {}
    empty: set[str] = set()
    for source, types in parts:
        # Separators at the end of each line, or a margin in a sheet, are not columns.
        margins = {name for name in types.empty if is_unnamed(name)}
        own = {name: dtype for name, dtype in types.dtypes.items() if name not in margins}
        if not common:
            common, empty = own, types.empty
            continue
        if differing := sorted(common.keys() ^ own.keys()):
            raise InputError(
                "files-differ",
                "{first} and {other} have different columns: only one has {names:list}. "
                "Files read as one table need the same columns.",
                first=parts[0][0].label,
                other=source.label,
                names=differing,
            )
        for name, dtype in own.items():
            if name in empty:
                common[name] = dtype
            elif dtype != common[name] and name not in types.empty:
                numeric = dtype.is_float() or common[name].is_float()
                common[name] = (
                    pl.Float64() if numeric and name not in types.optional else pl.String()
                )
        empty = empty & types.empty
    return common
