"""Where the table starts among the first rows of a text file or sheet, and its columns' names."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise, takewhile

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.io import header
from eigenlens.io.cells import meanings
from eigenlens.io.column_names import default_names, unique_names
from eigenlens.io.options import ReadOptions
from eigenlens.io.raw import BATCH_CELLS, check_width, empty_file, no_rows
from eigenlens.io.rows import Layout, Row, misfit
from eigenlens.notes import Note

_MOST_SETTINGS = 5  # rows of numbers above a header that are not yet a table of their own


def find_layout(
    rows: Sequence[Row], label: str, unit: str, options: ReadOptions, comments: Sequence[Row] = ()
) -> Layout:
    """Tell titles, header and units from data, by where the words are in columns of numbers.

    Under `header_row`, the rows start at that one. `comments` are the lines above them, without
    their comment marks, of which one may hold the names.
    """
    if options.header_row and (
        not rows or rows[0].number != options.header_row or rows[0].is_blank()
    ):
        raise InputError(
            "header-row-empty",
            "{file} has no names in {unit} {number}, which `header_row` gives. Count from 1, and "
            "count empty {unit}s too.",
            file=label,
            unit=unit,
            number=options.header_row,
        )
    top = _Top(_first_table(rows, options), label, unit, options, comments)
    if options.header_row:
        return top.with_header(0)
    if top.wordy and options.header is not False:
        return top.with_header(top.row_of_names())

    first = top.first_below_titles()
    headed = top.is_header(first) if options.header is None else options.header
    commented = top.commented_names() if options.header is not False else None
    if commented and (options.header or not headed):
        return top.without_header(first, commented)
    if headed is None:
        raise top.header_or_data(first)
    return top.with_header(first) if headed else top.without_header(first)


def _first_table(rows: Sequence[Row], options: ReadOptions) -> Sequence[Row]:
    """The rows, without any text that a blank row sets off from a table above it.

    A few rows of numbers above a far longer table are an instrument's settings, and end nothing.
    """
    counted = 0
    for at, (above, row) in enumerate(pairwise(rows), 1):
        counted += above.has_figures(2)
        enough = 1 if options.header_row else max(_MOST_SETTINGS, (len(rows) - at) / 4)
        if counted > enough and above.is_blank() and not (row.is_blank() or row.has_figures(2)):
            return rows[:at]
    return rows


class _Top:
    """The first rows that are not blank, as a grid of numbers, words and gaps.

    Attributes
    ----------
    fits
        For each row, whether it has about as many fields as the table.
    numeric
        For each column, whether it has more numbers than words in the lower half of the rows.
    numbers_in, words_in
        For each row, how many of those columns have a number, and how many a word.
    wordy
        The rows that are mostly words there, above the first that is mostly numbers.
    """

    def __init__(
        self,
        rows: Sequence[Row],
        label: str,
        unit: str,
        options: ReadOptions,
        comments: Sequence[Row],
    ) -> None:
        self.label, self.unit, self.options, self.comments = label, unit, options, comments
        self.place = f"{label}, {unit}"
        self.next_number = {above.number: row.number for above, row in pairwise(rows)}
        self.rows = rows = [row for row in rows if not row.is_blank()]
        if not rows:
            raise empty_file(label)
        self.width = width = usual_length(rows)
        check_width(width, label)
        if len(rows) * width > 5 * BATCH_CELLS:  # many narrow rows, then a very wide one
            raise misfit(min(rows, key=lambda row: len(row.fields)), width, self.place)

        self.grid = [self._aligned(row) for row in rows]
        stacked = pl.Series([cell for row in self.grid for cell in row], dtype=pl.String)
        cells = meanings(stacked, options.na)
        self.values = cells["point"].fill_null(cells["comma"]).to_numpy().reshape(-1, width)
        self.words = words = cells["word"].to_numpy().reshape(-1, width)
        self.numbers = numbers = ~np.isnan(self.values)
        self.fits = fits = np.array([abs(len(row.fields) - width) <= 1 for row in rows])
        lower = np.flatnonzero(fits)[fits.sum() // 2 :]
        self.numeric = numeric = numbers[lower].sum(axis=0) > words[lower].sum(axis=0)
        self.numbers_in, self.words_in = (mask[:, numeric].sum(axis=1) for mask in (numbers, words))

        samples = np.flatnonzero(fits & (2 * self.numbers_in > numeric.sum()))
        wordy = np.flatnonzero(fits & (2 * self.words_in > numeric.sum()))
        start = self._end_of_settings(wordy, samples)
        samples, wordy = samples[samples >= start], wordy[wordy >= start]
        first_sample = samples[0] if len(samples) else len(rows)
        self.wordy: list[int] = wordy[wordy < first_sample].tolist()
        self.first_sample = int(min(first_sample, len(rows) - 1))

    def _aligned(self, row: Row) -> list[str]:
        """The fields in the table's columns. R writes no name above its row names."""
        fields = row.fields
        if len(fields) == self.width - 1 and self.rows[-1].fields[-1].strip():
            return ["", *fields]
        return fields[: self.width] + [""] * (self.width - len(fields))

    def _end_of_settings(self, wordy: np.ndarray, samples: np.ndarray) -> int:
        """The row of a header under an instrument's settings, some of which are numbers, or 0.

        Either a blank row or a title sets the settings off, or they have their own header.
        """
        if not wordy.size:
            return 0
        most = min(_MOST_SETTINGS, len(samples) / 4)
        above = samples[samples < wordy[0]]
        titled = above.size and above[-1] + 1 < wordy[0]
        for at in wordy[np.searchsorted(samples, wordy) <= most].tolist():
            names = {self.grid[at][j] for j in np.flatnonzero(self.numeric)} - {""}
            if titled and len(names) > 2 and self.words_in[at] == self.numeric.sum():
                return int(wordy[0])
            if len(names) < self.numeric.sum() or self.numbers[at].any():
                continue
            if at == wordy[0]:
                if above.size and not self._adjoins(at):
                    return at
            elif len(names) > 2 and self.numbers[at - 1].sum() > 1:
                described = header.is_detection_limit(self.grid[at - 1][0])
                if self.grid[at] != self.grid[wordy[0]] and not described:
                    return at
        return 0

    def _adjoins(self, at: int) -> bool:
        """Whether no blank row comes between a row and the one before it."""
        if not 0 < at < len(self.rows):
            return False
        return self.next_number[self.rows[at - 1].number] == self.rows[at].number

    def _is_sample(self, at: int) -> bool:
        return header.is_sample(self.grid[at], self.grid[self.first_sample], self.numeric)

    def _is_units(self, at: int) -> bool:
        """Whether a row has words and no numbers in the numeric columns, and is no sample."""
        if self.numbers_in[at] or not self.words_in[at] or self._is_sample(at):
            return False
        words_elsewhere = self.words[at].sum() - self.words_in[at]
        labelled_units = self.grid[at][0].strip().lower().startswith("unit")
        return at in self.wordy or labelled_units or not (words_elsewhere or self.numbers[at].any())

    def row_of_names(self) -> int:
        """The header's row, among the last run of rows that are mostly words."""
        run, top = self.wordy[-1:], self.wordy[-1]
        while self._adjoins(top) and (top - 1 in self.wordy or self._is_units(top - 1)):
            top -= 1
            if top in self.wordy:
                run.insert(0, top)
        run = [run[0], *takewhile(lambda at: not self._is_sample(at), run[1:])]
        # A row that is a field short is R's header only if no whole row of words is beside it.
        run = [at for at in run if len(self.rows[at].fields) >= self.width] or run
        return run[header.naming_row([self.grid[at] for at in run], self.numeric)]

    def first_below_titles(self) -> int:
        """The first row of the table, where no row above its numbers is mostly words."""
        words, worded = self.words, self.words.any(axis=1)
        sparse = (self.numbers_in == 0) & (2 * words.sum(axis=1) <= self.width)
        few_numbers = self.numbers.sum(axis=1) <= 1
        comments = np.array([row.fields[0].startswith("#") for row in self.rows])
        titles = worded & (~self.fits | (sparse & few_numbers))
        titles |= comments & words[:, 0] & (self.numbers_in < 2)
        if self.options.header is False:
            titles[: self._below_misfits()] = True
        return int(np.argmin(titles))

    def _below_misfits(self) -> int:
        """The row after the last one, above the first sample, that has the wrong length."""
        above = range(self.first_sample)
        return max((at + 1 for at in above if len(self.rows[at].fields) != self.width), default=0)

    def is_header(self, at: int) -> bool | None:
        """Whether a row that is not mostly words holds names. None if it may."""
        if not self.numeric.any() or not self.fits[at]:
            return True
        return header.is_header(self.grid[at:], self.values[at:], self.words[at:], self.numeric)

    def commented_names(self) -> Row | None:
        """The last comment that has a field for each column."""
        lengths = {self.width}
        if not self.rows[-1].fields[-1].strip():  # the rows end in a separator
            lengths.add(self.width - 1)
        return next((row for row in reversed(self.comments) if len(row.fields) in lengths), None)

    def without_header(self, first: int, commented: Row | None = None) -> Layout:
        """The layout of data that start at this row, with any names from a comment."""
        if first and not commented and self.options.header is None:
            title = self.rows[first - 1]
            about_as_long = self.width // 2 < len(title.filled()) < 2 * self.width
            if about_as_long and len(title.filled()) > 1 and not title.fields[0].startswith("#"):
                raise self._title_or_header(title)
        notes = self._titles(first, commented)
        if commented:
            return self._layout(unique_names(self._aligned(commented), notes), first, notes)
        notes.append(Note("no-header", file=self.label, columns=self.width))
        return self._layout(default_names(self.width), first, notes)

    def with_header(self, first: int) -> Layout:
        """The layout of a table with names in this row, or in it and a neighbour."""
        rows, grid, numeric = self.rows, self.grid, self.numeric
        names, grouped, notes = grid[first], first - 1 in self.wordy, []
        guessed = self.options.header is None and not self.options.header_row
        below = guessed and self._adjoins(first + 1)
        if below and header.names_under_groups(grid[first:], self.values[first + 1 :], numeric):
            first, grouped = first + 1, True
            names = np.where(numeric, grid[first], names).tolist()
            notes.append(self._note("numbers-under-groups", number=rows[first].number))
        elif guessed and self.numbers_in[first] > self.words_in[first]:
            notes.append(self._note("header-of-numbers", number=rows[first].number))
        fields = rows[first].fields
        if "".join(fields[self.width :]).strip() or len(fields) < self.width - 1:
            raise self._title_or_header(rows[first])

        start = first + 1
        while start < len(rows) and self._describes_columns(start):
            start += 1
        under, top = rows[first + 1 : start], first
        if self._adjoins(first) and self.fits[first - 1] and len(rows[first - 1].filled()) > 1:
            joined = header.with_groups(grid[first - 1], names, numeric, grouped)
            if joined != names:
                names, top = joined, first - 1
            # Under two rows of names, pandas gives the name of its index a row of its own.
            alone = self._adjoins(start) and rows[start].filled() == grid[start][:1]
            if grouped and alone and not names[0]:
                names[0], start = grid[start][0], start + 1
        if start == len(rows):
            raise no_rows(self.label)
        notes = self._titles(top) + notes
        if under:
            numbers, cells = [row.number for row in under], under[0].filled()[:3]
            notes.append(self._note("skipped-under-header", numbers=numbers, cells=cells))
        return self._layout(unique_names(names, notes), start, notes, under_header=True)

    def _describes_columns(self, at: int) -> bool:
        """Whether a row under the header belongs to it: units, questions, limits or codes."""
        if self.options.transpose:  # such rows become columns that describe the samples
            return False
        grid = self.grid[at:]
        if header.is_ruling(grid[0]) or self._is_units(at):
            return True
        if header.describes_numbers(grid, self.values[at:], self.numeric):
            return True
        return not self.numbers[at].any() and header.describes_answers(grid, self.numeric)

    def _layout(
        self, names: list[str], first: int, notes: list[Note], under_header: bool = False
    ) -> Layout:
        # An empty first row is still a row, where the others are matched by their place.
        above = self.rows[first - 1].number
        start = self.next_number[above] if under_header else self.rows[first].number
        numeric = frozenset(np.flatnonzero(self.numeric).tolist())
        return Layout(names, start, numeric, self.grid[first][0], notes)

    def _titles(self, count: int, commented: Row | None = None) -> list[Note]:
        """The notes on the comments and the first `count` rows, which lie above the table."""
        titles = [row for row in self.rows[:count] if not row.fields[0].startswith("sep=")]
        if (numeric := sum(row.has_figures(3) for row in titles)) > _MOST_SETTINGS:
            return [self._note("skipped-table-above", number=self.rows[count].number, rows=numeric)]
        numbers = sorted(row.number for row in (*self.comments, *titles) if row is not commented)
        return [self._note("skipped-titles", numbers=numbers)] if numbers else []

    def _note(self, code: str, **fields: object) -> Note:
        return Note(code, file=self.label, unit=self.unit, **fields)

    def header_or_data(self, at: int) -> InputError:
        """The error for a first row of numbers that could be either."""
        columns = np.flatnonzero(self.numeric & self.numbers[at])[:3]
        return InputError(
            "header-or-data",
            "{place} {number}: numbers such as {cells:list} could be column names or data. Pass "
            "`header=True` or `header=False`.",
            place=self.place,
            number=self.rows[at].number,
            cells=[self.grid[at][column] for column in columns],
        )

    def _title_or_header(self, row: Row) -> InputError:
        """The error for what may be a header with the wrong number of names."""
        error = misfit(row, self.width, self.place)
        below = self.rows[self._below_misfits() :]
        regular = row not in below and all(len(each.fields) == self.width for each in below)
        if self.options.header_row or self.options.header or not regular:
            return error
        template = error.template + " If it is a title above columns without names, pass "
        return InputError(
            "header-length", template + "`header=False`.", **error.fields, remedy={"header": False}
        )


def usual_length(rows: Sequence[Row]) -> int:
    """The number of fields that accounts for most cells in the lower half of the rows."""
    lengths = Counter(len(row.fields) for row in rows[(len(rows) - 1) // 2 :])
    return max(lengths, key=lambda length: lengths[length] * length, default=0)
