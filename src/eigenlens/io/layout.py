"""Where the table is among the first rows of a text file or sheet, and its columns' names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.io import header
from eigenlens.io.cells import meanings
from eigenlens.io.options import ReadOptions
from eigenlens.io.raw import BATCH_CELLS, check_width
from eigenlens.names import counted, listing, quoted
from eigenlens.notes import Change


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


@dataclass(frozen=True)
class Layout:
    """The columns' names, and the number of the line or row at which the data start."""

    names: list[str]
    start: int
    notes: list[str]


def find_layout(rows: Sequence[Row], label: str, unit: str, options: ReadOptions) -> Layout:
    """Tell titles, header and units from data, by where the words are in columns of numbers."""
    top = _Top([row for row in rows if not row.is_blank()], label, unit, options)
    by_words = top.wordy and options.header is not False
    first, start = top.by_words() if by_words else top.by_numbers()
    if start == first:
        note = f"{label} has no header, so its columns are named V1 to V{top.width}."
        return Layout(default_names(top.width), top.rows[first].number, [*top.titles(first), note])
    notes: list[str] = []
    names, start = top.names(first, start, notes)
    if start == len(top.rows):
        raise no_rows(label)
    # An empty first row is still a row, where the others are matched by their place.
    begins = next(row.number for row in rows if row.number > top.rows[start - 1].number)
    return Layout(unique_names(names, notes), begins, notes)


class _Top:
    """The first rows that are not blank, as a grid of numbers, words and gaps."""

    def __init__(self, rows: list[Row], label: str, unit: str, options: ReadOptions) -> None:
        if not rows:
            raise InputError(f"{label} is empty. Check that it was saved in full.")
        self.rows, self.label, self.unit, self.options = rows, label, unit, options
        self.place = f"{label}, {unit}"
        lengths = Counter(len(row.fields) for row in rows[(len(rows) - 1) // 2 :])
        self.width = width = max(lengths, key=lambda length: lengths[length] * length)
        check_width(width, label)
        if len(rows) * width > 5 * BATCH_CELLS:  # many narrow rows, then a very wide one
            raise InputError(misfit(min(rows, key=lambda row: len(row.fields)), width, self.place))
        self.grid = [_aligned(row, width, rows[-1]) for row in rows]
        stacked = pl.Series([cell for row in self.grid for cell in row], dtype=pl.String)
        cells = meanings(stacked, options.na)
        self.values = cells["point"].fill_null(cells["comma"]).to_numpy().reshape(-1, width)
        self.words = words = cells["word"].to_numpy().reshape(-1, width)
        self.numbers = numbers = ~np.isnan(self.values)
        self.fits = fits = np.array([abs(len(row.fields) - width) <= 1 for row in rows])
        lower = np.flatnonzero(fits)[fits.sum() // 2 :]
        self.numeric = numeric = numbers[lower].sum(axis=0) > words[lower].sum(axis=0)
        self.numbers_in, self.words_in = (mask[:, numeric].sum(axis=1) for mask in (numbers, words))
        # The header is among the rows of words above the first row that is mostly numbers.
        solid = np.flatnonzero(fits & (2 * self.numbers_in > numeric.sum()))
        wordy = np.flatnonzero(fits & (2 * self.words_in > numeric.sum()))
        if len(wordy) and self._ends_preamble(wordy[0], solid):
            solid = solid[solid > wordy[0]]
        above = solid[0] if len(solid) else len(rows)
        self.wordy = wordy[wordy < above].tolist()
        self.sample = self.grid[min(above, len(rows) - 1)]

    def _ends_preamble(self, at: int, solid: np.ndarray) -> bool:
        """Whether a row is a header under an instrument's settings, some of which are numbers."""
        names, before = self.grid[at], np.count_nonzero(solid < at)
        set_off = not self.adjoins(at) and len(set(names)) == len(names)
        return bool(set_off and before <= min(5, len(solid) / 4) and not self.numbers[at].any())

    def adjoins(self, at: int) -> bool:
        """Whether a row comes right after the one before it."""
        return 0 < at < len(self.rows) and self.rows[at - 1].number == self.rows[at].number - 1

    def by_words(self) -> tuple[int, int]:
        """The header's row and the first of the data, where some rows are mostly words."""
        grid, words_in, run = self.grid, self.words_in, self.wordy[-1:]

        def describes(at: int) -> bool:
            return not header.is_sample(grid[at], self.sample, self.numeric)

        while run[0] - 1 in self.wordy and self.adjoins(run[0]):
            run.insert(0, run[0] - 1)
        run = [run[0], *takewhile(describes, run[1:])]
        first = run[header.naming_row([grid[at] for at in run], self.numeric)]
        units = ~self.numbers.any(axis=1) & (words_in == self.words.sum(axis=1)) & (words_in > 0)
        units[run] = self.numbers_in[run] == 0
        start = first + 1
        while start < len(grid) and not self.options.transpose:
            if not (header.is_aside(grid[start]) or (units[start] and describes(start))):
                break
            start += 1
        return first, start

    def by_numbers(self) -> tuple[int, int]:
        """The same where the header, if there is one, is mostly numbers. If not, they are equal."""
        rows, words, stated = self.rows, self.words, self.options.header
        comments = [row.fields[0].startswith("#") for row in rows]
        titles = words.any(axis=1) & (self.numbers.sum(axis=1) <= 1)
        titles &= ~self.fits | (self.numbers_in == 0) & (2 * words.sum(axis=1) <= self.width)
        titles |= words[:, 0] & comments & (self.numbers_in < 2)
        first, headed = int(np.argmin(titles)), stated is not False
        if stated is None and self.numeric.any():
            below = self.grid[first:], self.values[first:], words[first:]
            headed = header.is_header(*below, self.numeric, f"{self.place} {rows[first].number}")
        if first and not headed and stated is None:
            _check_title(rows[first - 1], self.width, self.place)
        return first, first + headed

    def names(self, first: int, start: int, notes: list[str]) -> tuple[list[str], int]:
        """The names, which may take two rows, and the row at which the data then start."""
        rows, grid, numeric = self.rows, self.grid, self.numeric
        names, grouped, guessed = grid[first], first - 1 in self.wordy, self.options.header is None
        below = guessed and start == first + 1 and self.adjoins(start)
        if below and header.under_groups(grid[first:], self.values[start:], numeric):
            names = np.where(numeric, grid[start], names).tolist()
            first, start, grouped = start, start + 1, True
            notes.append(Change(self._took(first, "--header")))
        elif guessed and self.numbers_in[first] > self.words_in[first]:
            notes.append(self._took(first, "--no-header"))
        fields, under, own = rows[first].fields, rows[first + 1 : start], names
        if "".join(fields[self.width :]).strip() or len(fields) < self.width - 1:
            raise InputError(misfit(rows[first], self.width, self.place))
        if self.adjoins(first) and self.fits[first - 1] and len(rows[first - 1].filled()) > 1:
            names = header.joined(grid[first - 1], names, numeric, grouped)
            # Under two rows of names, pandas gives the name of its index a row of its own.
            alone = self.adjoins(start) and rows[start].filled() == grid[start][:1]
            if grouped and alone and not names[0]:
                names[0], start = grid[start][0], start + 1
        notes[:0] = self.titles(first - (names != own))
        if under:
            where = f"{spanned(self.unit, [row.number for row in under])} of {self.label}"
            notes.append(
                Change(f"Skipped {where}, under the header: {listing(under[0].filled(), 3)}.")
            )
        return names, start

    def titles(self, count: int) -> list[str]:
        """The note of the rows above the table."""
        numbers = [row.number for row in self.rows[:count] if not row.fields[0].startswith("sep=")]
        if not numbers:
            return []
        return [f"Skipped {spanned(self.unit, numbers)} of {self.label}, above the table."]

    def _took(self, at: int, flag: str) -> str:
        place = f"{self.unit} {self.rows[at].number} of {self.label}"
        return f"Took the numbers in {place} as column names; {flag} reads them as data."


def _aligned(row: Row, width: int, last: Row) -> list[str]:
    """The fields in `width` columns. R writes no name above its row names."""
    fields = row.fields
    if len(fields) == width - 1 and last.fields[-1].strip():
        return ["", *fields]
    return fields[:width] + [""] * (width - len(fields))


def _check_title(row: Row, width: int, place: str) -> None:
    """Refuse to pass over what may be a header with the wrong number of names."""
    if len(row.filled()) > max(1, width // 2) and not row.fields[0].startswith("#"):
        raise InputError(f"{misfit(row, width, place)} If it is a title, pass --no-header.")


def default_names(count: int) -> list[str]:
    """The names that R gives to columns without any."""
    return [f"V{at + 1}" for at in range(count)]


def unique_names(fields: Iterable[str], notes: list[str]) -> list[str]:
    """Names without surrounding space. Blank and repeated ones get the names that pandas gives."""
    names = [
        unicodedata.normalize("NFC", field.strip()) or f"Unnamed: {at}"
        for at, field in enumerate(fields)
    ]
    taken, seen, renamed = set(names), Counter[str](), []
    for at, name in enumerate(names):
        if seen[name]:
            while (fresh := f"{name}.{seen[name]}") in taken:
                seen[name] += 1
            taken.add(fresh)
            names[at] = fresh
            renamed.append(fresh)
        seen[name] += 1
    if renamed:
        notes.append(f"Columns whose names repeat were renamed {listing(renamed)}.")
    return names


def data_rows(rows: Iterable[Row]) -> tuple[list[Row], list[int], list[int], list[int]]:
    """The data, and the numbers of blank rows, hollow ones and remarks such as "Source: ...".

    A remark is a comment, or a row with only a phrase that a blank row sets off from the data.
    """
    data, blank, hollow, remarks, set_off = [], [], [], [], False
    for row in rows:
        if row.is_blank():
            blank.append(row.number)
            if len(row.fields) > 1:
                hollow.append(row.number)
            set_off = True
        elif _is_remark(row, set_off):
            remarks.append(row.number)
        else:
            data.append(row)
            set_off = False
    return data, blank, hollow, remarks


def _is_remark(row: Row, set_off: bool) -> bool:
    if len(row.fields) == 1 and str(row.fields[0]).startswith(("# ", "```")):
        return True
    if not set_off or not isinstance((filled := row.filled())[0], str):
        return False
    if len(filled) == 1:
        return re.search(r"[^\W\d]\S{0,40}( \S|:$)", filled[0]) is not None
    figures = sum(not re.search(r"[^\W\d]{2}", str(cell)) for cell in filled)
    return (
        figures < 2 and re.match(r"(?i)(sources?|notes?|quelle|fuente) ?: ", filled[0]) is not None
    )


def misfit(row: Row, width: int, place: str) -> str:
    """The message for a row with too few or too many fields."""
    return (
        f"{place} {row.number} has {counted(len(row.fields), 'field')} and should have {width}. "
        f"It starts with {quoted(row.fields[0])}. Mend the line, or name the separator with "
        "--delimiter."
    )


def no_rows(label: str) -> InputError:
    """The error for a table that is only a header."""
    return InputError(f"{label} has a header but no rows. Check that it was saved in full.")


def spanned(unit: str, numbers: Sequence[int]) -> str:
    """Lines or rows in a sentence: line 4, lines 1 to 3, lines 2, 7 and 9."""
    if len(numbers) > 2 and all(b == a + 1 for a, b in pairwise(numbers)):
        return f"{unit}s {numbers[0]} to {numbers[-1]}"
    return f"{unit}{'s' * (len(numbers) > 1)} {listing(numbers)}"
