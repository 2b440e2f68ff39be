"""The rows of a text file or sheet, and which of those below the header are data.

Comments, section titles and footnotes are remarks, and are skipped. A remark that names columns,
with data under it, starts another table, and so ends the one being read.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from eigenlens.errors import InputError
from eigenlens.io.cells import GAPS, NO_READING
from eigenlens.io.header import numbered_alike
from eigenlens.names import is_unnamed
from eigenlens.notes import Note

# Looser than `cells.numbers`: a date or a time is as much a sign of data as a number is.
_FIGURE = re.compile(r"\W*\d[\d\W]*([eE][-+]?\d+)?\W*")
_PHRASE = re.compile(r"[^\W\d]\S{0,40}( \S|:$)")
_CREDIT = re.compile(
    r"(?i)\W*(data )?(sources?|(foot)?notes?|quelle|fuente|fonte|источник) ?: "
    r"|\W*(注|出典|資料|资料来源|数据来源)\d*[):\uff09\uff1a]"
)
_RULED_LINE = re.compile(r"[-_=]{5,}")
_SENTENCE_WORDS = 6  # more than in the name of nearly any sample


class Row(NamedTuple):
    """A row's fields, with its line in a text file or its number in a sheet."""

    number: int
    fields: list[Any]

    def filled(self) -> list[Any]:
        """The fields that are not blank."""
        return [field for field in self.fields if str(field).strip()]

    def is_blank(self) -> bool:
        """Whether nothing but separators and spaces is in it."""
        return not any(str(field).strip() for field in self.fields)

    def has_figures(self, count: int) -> bool:
        """Whether at least so many fields are numbers or dates."""
        return len(list(islice(filter(_is_figure, self.fields), count))) == count


def _is_figure(field: Any) -> bool:
    return not isinstance(field, str) or _FIGURE.fullmatch(field) is not None


def _is_word(field: Any) -> bool:
    if _is_figure(field):
        return False
    return field.strip().lower() not in GAPS and not re.fullmatch(NO_READING, field.strip())


@dataclass(frozen=True)
class Layout:
    """The top of a table, as `layout.find_layout` makes it out.

    Attributes
    ----------
    names
        Of the columns, all different.
    start
        The number of the line or row at which the data start.
    numeric
        The positions of the columns that hold numbers.
    first_label
        The first cell of the data.
    """

    names: list[str]
    start: int
    numeric: frozenset[int]
    first_label: str
    notes: list[Note]


class SortedRows(NamedTuple):
    """The rows of data, and the numbers of the others, as `RawBatch` describes them."""

    data: list[Row]
    blank: list[int]
    hollow: list[int]
    remarks: list[int]


class Body:
    """Sorts the rows below a header, in order, over one or more calls.

    Attributes
    ----------
    after_break
        Whether a blank row has come since the last row of data, which makes a remark likelier.
    last_remark
        The latest remark since then, which may prove to be another table's header.
    next_table
        The number of that header. No row is data once it is set.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout, self._width = layout, len(layout.names)
        self.after_break = False
        self.last_remark: Row | None = None
        self.next_table: int | None = None

    def sort(self, rows: Iterable[Row]) -> SortedRows:
        found = SortedRows([], [], [], [])
        for row in rows:
            if row.is_blank():
                found.blank.append(row.number)
                if len(row.fields) > 1:
                    found.hollow.append(row.number)
                self.after_break = True
            elif self.is_remark(row):
                found.remarks.append(row.number)
                if not (self.last_remark and self._is_header_of(self.last_remark, row)):
                    self.last_remark = row
            elif self.last_remark and self._is_header_of(self.last_remark, row):
                self.next_table = end = self.last_remark.number
                found.remarks[:] = [number for number in found.remarks if number < end]
                break
            else:
                found.data.append(row)
                self.after_break, self.last_remark = False, None
        return found

    def notes(self, label: str, unit: str) -> list[Note]:
        """The warning of a second table, if one was met."""
        if self.next_table is None:
            return []
        return [Note("second-table", file=label, unit=unit, number=self.next_table)]

    def is_remark(self, row: Row) -> bool:
        """Whether a row that is not blank is text about the table, and not a sample."""
        fields, set_off = row.fields, self.after_break or self.last_remark is not None
        first = str(fields[0])
        fits = len(fields) >= self._width and not "".join(map(str, fields[self._width :])).strip()
        if fits and row.has_figures(2):  # nearly every row
            return set_off and self._starts_like_header(row)
        filled = row.filled()
        if _CREDIT.match(str(filled[0])):
            return not row.has_figures(2)
        if first.startswith(("#", "```")) and _is_word(first) and (not fits or len(filled) == 1):
            return not fits or first.startswith(("# ", "##"))
        words = [at for at in self._layout.numeric if at < len(fields) and _is_word(fields[at])]
        if len(filled) == 1:
            return self._is_lone_remark(row, fits, among_numbers=bool(words))
        if fits:
            return set_off and (self._starts_like_header(row) or self._has_names(row, words))
        if self.after_break:
            figures = sum(map(_is_figure, filled))
            return figures < len(filled) / 2 or (figures == 1 and bool(_PHRASE.search(first)))
        return (set_off or bool(words)) and not row.has_figures(1)

    def _is_lone_remark(self, row: Row, fits: bool, among_numbers: bool) -> bool:
        """For a row with one cell, which could also be a sample that has only its name."""
        (cell,) = row.filled()
        if _is_figure(cell):
            return False
        if not fits or (cell == row.fields[0] and _RULED_LINE.fullmatch(cell.strip())):
            return True
        if self.after_break:
            return _PHRASE.search(cell) is not None or (among_numbers and self._width > 2)
        return len(str(row.fields[0]).split()) > (2 if among_numbers else _SENTENCE_WORDS)

    def _starts_like_header(self, row: Row) -> bool:
        """Whether a row has the table's own first name, or under a title its blank corner."""
        corner, name = str(row.fields[0]).strip(), self._layout.names[0]
        if corner or not is_unnamed(name):
            return corner == name and not _is_figure(name)
        cells = [str(field).strip().removesuffix(".0") for field in row.fields[1 : self._width]]
        titled = self.last_remark is not None and bool(self._layout.first_label)
        return titled or cells == self._layout.names[1:]

    def _has_names(self, row: Row, words: Sequence[int]) -> bool:
        """Whether a row has different words where numbers belong, and is not a sample."""
        if row.has_figures(1) or numbered_alike([row.fields[0], self._layout.first_label]):
            return False
        return len({row.fields[at] for at in words}) > 1

    def _is_header_of(self, remark: Row, row: Row) -> bool:
        """Whether a remark has a name for most cells of a row. R writes none above row names."""
        names = remark.filled()
        if len(names) < 2 or str(names[0]).startswith("#") or _CREDIT.match(str(names[0])):
            return False
        missing = len(row.fields) - len(remark.fields)
        may_lack_corner = len(row.fields) != self._width or is_unnamed(self._layout.names[0])
        aligned = missing == 0 or (missing == 1 and may_lack_corner)
        return aligned and 2 * len(names) >= len(row.filled()) > 1


def misfit(row: Row, width: int, place: str) -> InputError:
    """The error for a row with too few or too many fields."""
    return InputError(
        "row-length",
        "{place} {number} has {found:count field} and should have {width}. It starts with "
        "{start:quoted}. Mend that line, or name the right separator with `delimiter`.",
        place=place,
        number=row.number,
        found=len(row.fields),
        width=width,
        start=row.fields[0],
    )
