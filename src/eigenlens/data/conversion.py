"""One pass over a file: each block of cells to the types that the survey chose."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from eigenlens.data.column_types import ColumnTypes
from eigenlens.data.decimal_marks import ambiguous, doubtful, two_ways
from eigenlens.errors import InputError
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
from eigenlens.io.raw import Batch, RawTable, sample_rows
from eigenlens.names import listing, quoted
from eigenlens.notes import Change

_DRESS = {
    "Read {} without thousands marks.": r"[0-9]MARK[0-9]{3}|[0-9][\s'’][0-9]",
    "Read {} without percent or currency signs: 12% is 12.": SIGN,
    "Read numbers in brackets as negative in {}.": r"\(",
}
_STORED = "Read {} as numbers, though stored as text."
_MIXED = "Percentages and bare fractions are mixed in {}: 12% is read as 12, and 0.12 as 0.12."
_NUMBER = r"^[-+]?[0-9]*[.,]?[0-9]+([eE][-+]?[0-9]+)?$"


# A column's type as stored and as wanted, its decimal mark, and whether it is kept as typed.
_Treatment = tuple[pl.DataType, pl.DataType, str | None, bool]


class Conversion:
    """Types the blocks of one source, and remembers what it did to them."""

    def __init__(self, source: RawTable, survey: ColumnTypes, options: ReadOptions) -> None:
        self.source, self.survey, self.na = source, survey, options.na
        self.settled = options.decimal is not None
        self.swapped: dict[str, str] = {}  # by column, its first cell with the other decimal mark
        numeric = {name for name, dtype in survey.schema.items() if dtype.is_float()}
        self.plain = replace(survey.plain, columns=survey.plain.columns & numeric)
        codes = numbers(
            pl.Series([code.replace(",", ".") for code in self.na], dtype=pl.String), "."
        )
        self.codes = codes.drop_nulls()
        self.columns_by_note: dict[str, set[str]] = defaultdict(set)
        self.spellings = {self.plain.gap or ""}
        self.numbers_over_words = Counter[str]()
        self.first_word: dict[str, InputError] = {}
        self.dtypes: list[pl.DataType] = []
        self.groups: dict[_Treatment, list[str]] = {}

    def __call__(self, block: Batch) -> Batch:
        """The block with the survey's columns, in their order and of their types."""
        frame, changed = block.frame, dict[str, pl.Series]()
        for (stored, dtype, mark, verbatim), names in self._alike(frame).items():
            cells = typed = stack(frame[names].get_columns())
            if dtype == pl.String:
                typed = self._text(as_text(cells), names, block, verbatim)
            elif dtype.is_float():
                if stored == pl.String or stored.is_temporal():
                    typed = self._numbers(as_text(cells), names, block, mark)
                typed = self._without_codes(typed if typed.dtype == dtype else typed.cast(dtype))
            elif stored != dtype:
                typed = cells.cast(dtype)
            if typed is not cells:
                changed.update(zip(names, unstack(typed, names), strict=True))
        if changed:
            kept = [name for name in frame.columns if name not in changed]
            frame = frame[kept].hstack([*changed.values()]) if kept else pl.DataFrame(changed)
        return Batch(frame[list(self.survey.schema)], block.place, block.positions)

    def _alike(self, frame: pl.DataFrame) -> dict[_Treatment, list[str]]:
        """The columns, grouped by what they need. Most blocks need the same as the last."""
        if (dtypes := frame.dtypes) != self.dtypes:
            stored, survey = dict(zip(frame.columns, dtypes, strict=True)), self.survey
            self.dtypes, self.groups = dtypes, defaultdict(list)
            for name, dtype in survey.schema.items():
                treatment = stored[name], dtype, survey.marks.get(name), name in survey.verbatim
                self.groups[treatment].append(name)
        return self.groups

    def _text(self, cells: pl.Series, names: list[str], block: Batch, verbatim: bool) -> pl.Series:
        cells = cells.str.strip_chars()
        if verbatim:
            return cells.replace("", None)
        cells = cells.str.normalize("NFC").replace(["", *self.na], None)
        # A column can start with words and go on with numbers, which only its end will show.
        number = cells.str.contains(_NUMBER)
        lead = (2 * number.cast(pl.Int8) - 1).fill_null(0).to_numpy().reshape(len(names), -1)
        self.numbers_over_words.update(dict(zip(names, lead.sum(axis=1).tolist(), strict=True)))
        for at, name in enumerate(names):
            if name not in self.first_word and lead[at, row := int(lead[at].argmin())] < 0:
                self.first_word[name] = _stray(cells[at * lead.shape[1] + row], name, block, row)
        return cells

    def _numbers(
        self, cells: pl.Series, names: list[str], block: Batch, mark: str | None
    ) -> pl.Series:
        decimal, rows = mark or self.plain.decimal, block.frame.height
        if self.source.delimiter is None:
            self.columns_by_note[_STORED] |= set(names) - self.survey.empty
        values = bare_numbers(cells, decimal)
        at = (values.is_null() & cells.is_not_null()).arg_true()
        odd = cells.gather(at)
        gap = gaps(odd, self.na)
        self.spellings |= set(odd.filter(gap).str.strip_chars().unique())
        at, odd = at.filter(~gap), odd.filter(~gap)
        if not len(at):
            return values

        def first(faulty: pl.Series) -> tuple[str, str, Batch, int]:
            row, column = min(divmod(each, rows)[::-1] for each in at.filter(faulty))
            return cells[column * rows + row], names[column], block, row

        own = found = numbers(odd, decimal)
        unsettled = mark is None and self.source.delimiter != ","
        if own.has_nulls() or unsettled:
            other = numbers(odd, OTHER_MARK[decimal])
            found = own.fill_null(other)
            if found.has_nulls():
                raise _stray(*first(found.is_null()))
            if unsettled and (own != other).any():
                raise ambiguous(*first(own != other))
        if not self.settled and (unsure := odd.str.contains(two_ways(decimal))).any():
            owners = at // rows
            asked = [names[owner] for owner in owners.filter(unsure).unique()]
            if faulty := set(doubtful(self._sample(asked, block), decimal)):
                among = owners.is_in([j for j, name in enumerate(names) if name in faulty])
                raise _stray_mark(*first(unsure & among), decimal)
        swapped = pl.DataFrame({"at": at, "value": found}).filter(own.is_null())
        for place, value in swapped.filter((pl.col("at") // rows).is_first_distinct()).iter_rows():
            example = f"{quoted(cells[place])} is {value:.15g} at {block.locate(place % rows)}"
            self.swapped.setdefault(names[place // rows], example)
        for note, pattern in _DRESS.items():
            dressed = odd.str.contains(pattern.replace("MARK", f"[{OTHER_MARK[decimal]}]"))
            owners = (at.filter(dressed & own.is_not_null()) // rows).unique()
            self.columns_by_note[note] |= {names[owner] for owner in owners}
        for owner in (at.filter(odd.str.contains("%", literal=True)) // rows).unique():
            bare = values[owner * rows : (owner + 1) * rows].drop_nulls().abs()
            if (bare < 1).all() and (bare > 0).any():
                self.columns_by_note[_MIXED].add(names[owner])
        return values.scatter(at, found)

    def _sample(self, names: list[str], block: Batch) -> pl.DataFrame:
        """These columns' cells in the block and in the first rows, as a block may be short."""
        head = self.source.head.frame
        frames = head[names].head(sample_rows(head.width)), block.frame[names]
        return pl.concat(with_names([as_text(c).alias(c.name) for c in each]) for each in frames)

    def _without_codes(self, values: pl.Series) -> pl.Series:
        """Null in place of NaN and of the user's codes for a gap. The same object if none is."""
        if len(self.codes):
            values = values.replace(self.codes.cast(values.dtype), None)
        return values.fill_nan(None) if math.isnan(values.sum()) else values

    def finish(self) -> Iterator[str]:
        """The notes of the whole pass, unless a column taken for text proved to be numbers."""
        for name, lead in self.numbers_over_words.items():
            if lead > 0 and name in self.first_word:
                raise self.first_word[name]
        schema, marks = self.survey.schema, self.survey.marks
        if any(mark == "," and schema.get(name) == pl.Float64 for name, mark in marks.items()):
            yield f"Read decimal commas in {self.source.label}: 1,5 is 1.5."
        if self.swapped:
            example = next(iter(self.swapped.values()))
            yield Change(f"Read a second decimal mark in {listing([*self.swapped], 3)}: {example}.")
        for note in (*_DRESS, _STORED, _MIXED):
            if names := self.columns_by_note[note]:
                text = note.format(listing([name for name in schema if name in names], 3))
                yield Change(text) if note == _MIXED else text
        if odd := sorted(each for each in self.spellings if each.lower() not in ("", "na", "nan")):
            yield f"Read {listing(odd)} as missing."


def _stray(cell: str, name: str, block: Batch, row: int) -> InputError:
    if cell.strip() == name:
        return InputError(
            f"{block.locate(row)} repeats the header. Delete it or, if tables were joined there, "
            "name their files one after another."
        )
    return InputError(
        f"{block.locate(row)}: the column {quoted(name)} holds numbers, but this cell is "
        f"{quoted(cell)}. Correct it, pass --na {quoted(cell)} if it means a missing value, or "
        f"leave the column out with --exclude {quoted(name)}."
    )


def _stray_mark(cell: str, name: str, block: Batch, row: int, decimal: str) -> InputError:
    return InputError(
        f"{block.locate(row)}: {quoted(cell)} in the column {quoted(name)} could be a fraction "
        f"typed with the wrong mark. Correct it, or pass --decimal '{decimal}' if "
        f"'{OTHER_MARK[decimal]}' sets off thousands."
    )
