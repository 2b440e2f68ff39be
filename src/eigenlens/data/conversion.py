"""One pass over a table's cells: each block to the types that were inferred.

A cell that cannot be converted becomes a gap and is added to `problems`, so that a pass finds all.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from eigenlens.data.cell_problems import BadCells, CellProblems
from eigenlens.data.column_types import ColumnTypes
from eigenlens.data.decimal_marks import ambiguous, doubtful, mistyped_mark, two_ways
from eigenlens.data.marked_cells import is_undetected, stated_limits, without_footnotes
from eigenlens.data.total_rows import is_summary_label
from eigenlens.data.type_hints import TypeHints
from eigenlens.io.cells import (
    OTHER_MARK,
    SIGN,
    as_text,
    bare_numbers,
    gaps,
    numbers,
    stack,
    unstack,
    with_names,
)
from eigenlens.io.options import ReadOptions
from eigenlens.io.raw import Batch, RawTable, rows_to_judge
from eigenlens.names import is_unnamed
from eigenlens.notes import Note

# The notes on what was taken off a number, by the pattern that shows it.
_FORMATTING = {
    "thousands-marks": r"[0-9]MARK[0-9]{3}|[0-9][\s'’][0-9]",
    "signs-dropped": SIGN,
    "brackets-negative": r"\(",
}
_COLUMN_NOTES = (
    *_FORMATTING,
    "numbers-as-text",
    "percent-and-fractions",
    "footnotes",
    "words-as-gaps",
)
_NUMBER = r"^[-+]?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?$"


class _Treatment(NamedTuple):
    """What a column needs. Columns that need the same are converted together, end to end."""

    stored: pl.DataType
    wanted: pl.DataType
    mark: str | None
    verbatim: bool
    optional: bool


class _Stacked(NamedTuple):
    """Some cells of columns that lie end to end, and their positions `at` among all of those."""

    cells: pl.Series
    at: pl.Series
    names: list[str]
    block: Batch

    def where(self, chosen: pl.Series) -> "_Stacked":
        return self._replace(cells=self.cells.filter(chosen), at=self.at.filter(chosen))

    @property
    def columns(self) -> pl.Series:
        """For each cell, the number of its column among `names`."""
        return self.at // self.block.frame.height

    def column_names(self) -> list[str]:
        return [self.names[column] for column in self.columns.unique().sort()]

    def first(self) -> tuple[str, str, str]:
        """The text, column and place of the cell that is highest in the table."""
        rows = self.at % self.block.frame.height
        which = int(rows.arg_min() or 0)
        return self.cells[which], self.names[self.columns[which]], self.block.locate(rows[which])

    def by_column(self) -> Iterator[tuple[str, str, list[str], int]]:
        """Each column's name, the place of its first cell, its different cells, and their count."""
        rows = self.at % self.block.frame.height
        cells = pl.DataFrame({"column": self.columns, "row": rows, "cell": self.cells})
        found = cells.group_by("column").agg(
            pl.col("row").first(), pl.col("cell").unique(maintain_order=True).head(50), pl.len()
        )
        for column, row, words, count in found.sort("row", "column").iter_rows():
            yield self.names[column], self.block.locate(row), words, count


class Conversion:
    """Types the blocks of one source, and remembers what it did to them."""

    def __init__(
        self,
        source: RawTable,
        types: ColumnTypes,
        options: ReadOptions,
        hints: TypeHints,
        problems: CellProblems,
    ) -> None:
        self._source, self._types, self._options, self._hints = source, types, options, hints
        self._censored = hints.censored
        numeric = {name for name, dtype in types.dtypes.items() if dtype.is_float()}
        self.plain = replace(types.plain, columns=types.plain.columns & numeric)
        self.problems = problems
        self.problems.marks += types.problems
        codes = pl.Series([code.replace(",", ".") for code in options.na], dtype=pl.String)
        self._gap_codes = numbers(codes, ".").drop_nulls()
        self._gap_spellings = {self.plain.gap or ""}
        self._noted: dict[str, set[str]] = defaultdict(set)  # columns, by the code of a note
        self._second_marks: dict[str, dict[str, object]] = {}  # each column's first such cell
        self._censored_counts = Counter[str]()
        self._numbers_over_words = Counter[str]()
        self._words: dict[str, BadCells] = {}  # of the columns taken for text
        self._stored: list[pl.DataType] = []
        self._groups: dict[_Treatment, list[str]] = {}

    def __call__(self, block: Batch) -> Batch:
        """The block with the inferred columns, in their order and of their types."""
        frame, changed = block.frame, dict[str, pl.Series]()
        self.problems.rows += frame.height
        for treatment, names in self._alike(frame).items():
            stored, wanted = treatment.stored, treatment.wanted
            cells = typed = stack(frame[names].get_columns())
            if wanted == pl.String:
                typed = self._text(as_text(cells), names, block, treatment)
            elif wanted.is_float():
                if not (stored.is_numeric() or stored in (pl.Boolean, pl.Null)):
                    typed = self._numbers(as_text(cells), names, block, treatment)
                typed = self._without_codes(typed if typed.dtype == wanted else typed.cast(wanted))
            elif stored != wanted:
                typed = cells.cast(wanted)
            if typed is not cells:
                changed.update(zip(names, unstack(typed, names), strict=True))
        if changed:
            kept = [name for name in frame.columns if name not in changed]
            frame = frame[kept].hstack([*changed.values()]) if kept else pl.DataFrame(changed)
        return Batch(frame[list(self._types.dtypes)], block.place, block.positions)

    def _alike(self, frame: pl.DataFrame) -> dict[_Treatment, list[str]]:
        """The columns, grouped by what they need. Most blocks need the same as the last."""
        if (dtypes := frame.dtypes) != self._stored:
            stored, types = dict(zip(frame.columns, dtypes, strict=True)), self._types
            self._stored, self._groups = dtypes, defaultdict(list)
            for name, dtype in types.dtypes.items():
                kept, optional = name in types.verbatim, name in types.optional
                treatment = _Treatment(stored[name], dtype, types.marks.get(name), kept, optional)
                self._groups[treatment].append(name)
        return self._groups

    def _text(self, cells: pl.Series, names: list[str], block: Batch, how: _Treatment) -> pl.Series:
        cells = cells.str.strip_chars()
        if how.verbatim:
            return cells.replace("", None)
        cells = cells.str.normalize("NFC").replace(["", *self._options.na], None)
        if how.optional:
            return cells
        # A column can start with words and go on with numbers, which only its end will show.
        number = cells.str.contains(_NUMBER)
        lead = (2 * number.cast(pl.Int8) - 1).fill_null(0).to_numpy().reshape(len(names), -1)
        self._numbers_over_words.update(dict(zip(names, lead.sum(axis=1).tolist(), strict=True)))
        for at, name in enumerate(names):
            if name not in self._words and lead[at, row := int(lead[at].argmin())] < 0:
                own = cells.slice(at * lead.shape[1], lead.shape[1]).filter(lead[at] < 0)
                words = own.unique(maintain_order=True).head(50)
                CellProblems.add(self._words, name, block.locate(row), words, len(own))
        return cells

    def _numbers(
        self, cells: pl.Series, names: list[str], block: Batch, how: _Treatment
    ) -> pl.Series:
        decimal = how.mark or self.plain.decimal
        if self._source.delimiter is None:
            self._noted["numbers-as-text"] |= set(names) - self._types.empty
        values = bare_numbers(cells, decimal)
        at = (values.is_null() & cells.is_not_null()).arg_true()
        odd = self._without_gaps(_Stacked(cells.gather(at), at, names, block))
        if not len(odd.at):
            return values
        own = numbers(odd.cells, decimal)
        if own.has_nulls():
            odd = self._without_gaps(self._without_footnotes(odd, own.is_null(), decimal))
            own = numbers(odd.cells, decimal)
        two_readings = own.has_nulls() or (how.mark is None and self._source.delimiter != ",")
        other = numbers(odd.cells, OTHER_MARK[decimal]) if two_readings else own
        if (is_word := own.is_null() & other.is_null()).any():
            words = odd.where(is_word)
            values = values.scatter(words.at, self._censored_values(words, decimal, how))
            odd, own, other = odd.where(~is_word), own.filter(~is_word), other.filter(~is_word)
        if not how.optional:
            self._check_marks(odd, own, other, how)
        self._note_formatting(odd, own, other, values, decimal)
        return values.scatter(odd.at, own.fill_null(other))

    def _without_gaps(self, odd: _Stacked) -> _Stacked:
        gap = gaps(odd.cells, self._options.na)
        self._gap_spellings |= set(odd.cells.filter(gap).str.strip_chars().unique())
        return odd.where(~gap)

    def _without_footnotes(self, odd: _Stacked, unread: pl.Series, decimal: str) -> _Stacked:
        """With the footnote off each unread cell that is a number or a gap without it."""
        stripped = without_footnotes(odd.cells)
        mended = numbers(stripped, decimal).is_not_null() | gaps(stripped, self._options.na)
        mended &= unread & (stripped != "")
        self._noted["footnotes"].update(odd.where(mended).column_names())
        return odd._replace(cells=stripped.zip_with(mended, odd.cells))

    def _censored_values(self, words: _Stacked, decimal: str, how: _Treatment) -> pl.Series:
        """What each cell under a detection limit becomes. Any other word is a problem, and null."""
        limits = stated_limits(words.cells, decimal)
        limits = limits.fill_null(stated_limits(words.cells, OTHER_MARK[decimal]))
        undetected = is_undetected(words.cells)
        censored = limits.is_not_null() | undetected
        unread = ~censored if self._censored else pl.repeat(True, len(censored), eager=True)
        if how.optional:
            lost = words.where(unread).by_column()
            names = (name for name, _, cells, _ in lost if not all(map(is_summary_label, cells)))
            self._noted["words-as-gaps"].update(names)
        else:
            for found in words.where(~censored).by_column():
                self.problems.add(self.problems.words, *found)
            for found in words.where(censored & unread).by_column():
                self.problems.add(self.problems.censored, *found)
        if self._censored:
            for name, _, _, count in words.where(censored).by_column():
                self._censored_counts[name] += count
        if self._censored not in ("half", "limit"):
            return limits.clear(len(limits))
        known = [self._hints.detection_limits.get(name) for name in words.names]
        least = pl.Series(known, dtype=pl.Float64).gather(words.columns)
        limits = least.zip_with(undetected, limits)
        return limits / 2 if self._censored == "half" else limits

    def _check_marks(
        self, odd: _Stacked, own: pl.Series, other: pl.Series, how: _Treatment
    ) -> None:
        """Add the problem of a cell such as 1,548, if nothing shows which mark that is."""
        decimal = how.mark or self.plain.decimal
        if self.problems.marks or self._options.decimal:
            return
        if how.mark is None and self._source.delimiter != "," and (own != other).any():
            self.problems.marks.append(ambiguous(*odd.where(own != other).first()))
        elif len((unsure := odd.where(odd.cells.str.contains(two_ways(decimal)))).at):
            faulty = set(doubtful(self._sample(unsure.column_names(), odd.block), decimal))
            among = unsure.columns.is_in([j for j, name in enumerate(odd.names) if name in faulty])
            if among.any():
                self.problems.marks.append(mistyped_mark(*unsure.where(among).first(), decimal))

    def _note_formatting(
        self, odd: _Stacked, own: pl.Series, other: pl.Series, bare: pl.Series, decimal: str
    ) -> None:
        swapped = own.is_null() & other.is_not_null()
        for name, where, cells, _ in odd.where(swapped).by_column() if swapped.any() else ():
            value = numbers(pl.Series(cells[:1]), OTHER_MARK[decimal])[0]
            self._second_marks.setdefault(name, {"cell": cells[0], "value": value, "where": where})
        for code, pattern in _FORMATTING.items():
            formatted = odd.cells.str.contains(pattern.replace("MARK", f"[{OTHER_MARK[decimal]}]"))
            self._noted[code].update(odd.where(formatted & own.is_not_null()).column_names())
        rows = odd.block.frame.height
        for column in odd.where(odd.cells.str.contains("%", literal=True)).columns.unique():
            sizes = bare[column * rows : (column + 1) * rows].drop_nulls().abs()
            if (sizes < 1).all() and (sizes > 0).any():
                self._noted["percent-and-fractions"].add(odd.names[column])

    def _sample(self, names: list[str], block: Batch) -> pl.DataFrame:
        """These columns' cells in the block and in the first rows, as a block may be short."""
        head = self._source.head.frame
        frames = head[names].head(rows_to_judge(head.width)), block.frame[names]
        return pl.concat(with_names([as_text(c).alias(c.name) for c in each]) for each in frames)

    def _without_codes(self, values: pl.Series) -> pl.Series:
        """Null in place of NaN and of the user's codes for a gap. The same object if none is."""
        if len(self._gap_codes):
            values = values.replace(self._gap_codes.cast(values.dtype), None)
        return values.fill_nan(None) if math.isnan(values.sum()) else values

    def finish(self) -> list[Note]:
        """The notes of the whole pass. A column taken for text may prove to be a problem now."""
        for name, lead in self._numbers_over_words.items():
            if lead > 0 and name in self._words:
                self.problems.words[name] = self._words[name]
        types, notes = self._types, []
        if any(
            mark == "," and types.dtypes.get(n) == pl.Float64 for n, mark in types.marks.items()
        ):
            notes.append(Note("decimal-commas", file=self._source.label))
        if self._second_marks:
            first = next(iter(self._second_marks.values()))
            notes.append(Note("second-decimal-mark", names=list(self._second_marks), **first))
        for code in _COLUMN_NOTES:
            if noted := self._noted[code]:
                notes.append(Note(code, names=[name for name in types.dtypes if name in noted]))
        if padded := [
            name for name in types.padded if not (name in types.optional or is_unnamed(name))
        ]:
            notes.append(Note("zero-padded", names=padded))
        if counts := self._censored_counts:
            notes.append(
                Note(f"censored-{self._censored}", count=counts.total(), names=list(counts))
            )
        if odd := sorted(x for x in self._gap_spellings if x.lower() not in ("", "na", "nan")):
            notes.append(Note("gap-spellings", spellings=odd))
        return notes
