"""Where the table is among the first rows of a text file or sheet, and its columns' names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.files.cells import meanings
from eigenlens.files.options import ReadOptions
from eigenlens.files.source import BATCH_CELLS, Change, check_width
from eigenlens.names import counted, is_identifier, listing, quoted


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
    rows = [row for row in rows if not row.is_blank()]
    if not rows:
        raise InputError(f"{label} is empty. Check that it was saved in full.")
    lengths = Counter(len(row.fields) for row in rows[(len(rows) - 1) // 2 :])
    width = max(lengths, key=lambda length: lengths[length] * length)
    check_width(width, label)
    if len(rows) * width > 5 * BATCH_CELLS:  # many narrow rows, then a very wide one
        raise InputError(
            misfit(min(rows, key=lambda row: len(row.fields)), width, f"{label}, {unit}")
        )
    grid = [_aligned(row, width, rows[-1]) for row in rows]
    cells = meanings(pl.Series([cell for row in grid for cell in row], dtype=pl.String), options.na)
    values = cells["point"].fill_null(cells["comma"]).to_numpy().reshape(-1, width)
    words = cells["word"].to_numpy().reshape(-1, width)
    numbers = ~np.isnan(values)
    fits = np.array([abs(len(row.fields) - width) <= 1 for row in rows])
    lower = np.flatnonzero(fits)[fits.sum() // 2 :]
    numeric = numbers[lower].sum(axis=0) > words[lower].sum(axis=0)
    numbers_in, words_in = (mask[:, numeric].sum(axis=1) for mask in (numbers, words))

    # The header is among the rows of words above the first row that is mostly numbers.
    solid = np.flatnonzero(fits & (2 * numbers_in > numeric.sum()))
    above = solid[0] if len(solid) else len(rows)
    wordy = np.flatnonzero((fits & (2 * words_in > numeric.sum()))[:above]).tolist()
    if wordy and options.header is not False:
        run = wordy[-1:]
        while run[0] - 1 in wordy and rows[run[0] - 1].number == rows[run[0]].number - 1:
            run.insert(0, run[0] - 1)
        # Groups above the names, and units below them, repeat themselves or leave blanks.
        first = max(run, key=lambda at: len(set(grid[at]) - {""}))
        start, headed = first + 1, True
        units = (numbers.sum(axis=1) == 0) & (words_in == words.sum(axis=1)) & (words_in > 0)
        units[run] = numbers_in[run] == 0
        while (
            start < len(rows) and not options.transpose and (units[start] or _is_rule(rows[start]))
        ):
            start += 1
    else:
        titles = words.any(axis=1) & (numbers.sum(axis=1) <= 1)
        titles &= ~fits | (numbers_in == 0) & (2 * words.sum(axis=1) <= width)
        titles |= words[:, 0] & [row.fields[0].startswith("#") for row in rows] & (numbers_in < 2)
        first = int(np.argmin(titles))
        if options.header is None and numeric.any():
            place = f"{label}, {unit} {rows[first].number}"
            headed = _is_header(grid[first], values[first:], words[first:], numeric, place)
        else:
            headed = options.header is not False
        start = first + headed
        if first and not headed and options.header is None:
            _check_title(rows[first - 1], width, f"{label}, {unit}")

    notes: list[str] = []
    if skipped := [row.number for row in rows[:first] if not row.fields[0].startswith("sep=")]:
        notes.append(f"Skipped {spanned(unit, skipped)} of {label}, above the table.")
    if under := [row.number for row in rows[first + 1 : start]]:
        notes.append(
            Change(f"Skipped {spanned(unit, under)} of {label}: no values under the header.")
        )
    if not headed:
        notes.append(f"{label} has no header, so its columns are named V1 to V{width}.")
        return Layout(default_names(width), rows[first].number, notes)
    header = rows[first]
    if "".join(header.fields[width:]).strip() or len(header.fields) < width - 1:
        raise InputError(misfit(header, width, f"{label}, {unit}"))
    if numbers_in[first] > words_in[first] and options.header is None:
        notes.append(
            f"Took the numbers in {unit} {header.number} of {label} as column names; "
            "--no-header reads them as data."
        )
    if start == len(rows):
        raise no_rows(label)
    return Layout(unique_names(grid[first], notes), rows[start].number, notes)


def _aligned(row: Row, width: int, last: Row) -> list[str]:
    """The fields in `width` columns. R writes no name above its row names."""
    fields = row.fields
    if len(fields) == width - 1 and last.fields[-1].strip():
        return ["", *fields]
    return fields[:width] + [""] * (width - len(fields))


def _is_rule(row: Row) -> bool:
    return not "".join(row.fields).strip(" -–—=_:")


def _check_title(row: Row, width: int, place: str) -> None:
    """Refuse to pass over what may be a header with the wrong number of names."""
    if len(row.filled()) > max(1, width // 2) and not row.fields[0].startswith("#"):
        raise InputError(f"{misfit(row, width, place)} If it is a title, pass --no-header.")


def _is_header(
    fields: list[str], values: np.ndarray, words: np.ndarray, numeric: np.ndarray, place: str
) -> bool:
    """Whether a first row of numbers names the columns, as years and wavelengths do.

    Names run one way (`ordered`), often in `even` steps, where other rows do not (`alone`), and are
    `far` from their columns' values or `rounder`. Weak evidence is an error, and none means data.
    """
    named = numeric & ~np.isnan(values[0])
    first, rest = values[0, named], values[1:, named]
    if words[0, numeric].sum() >= max(1, named.sum()):
        return True
    if not rest.size or len(set(first)) < len(first):
        return False
    # A name, or the blank corner, where the other rows have something else.
    corner = not fields[0].strip() and (words[1:, 0] | ~np.isnan(values[1:, 0])).all()
    marked = corner or is_identifier(fields[0]) or (words[0, numeric].any() and len(first) > 2)
    whole = not any(re.search("[.,eE]", fields[at]) for at in np.flatnonzero(named))
    with np.errstate(all="ignore"):
        low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
        far = len(rest) > 2 and np.mean(abs(first - (low + high) / 2) > 1.5 * (high - low)) > 0.5
        rounder = whole and np.mean(rest % 1 > 0) > 0.5
        steps, steps_below = np.diff(first), np.diff(rest)
        ordered = len(first) > 1 and (all(steps > 0) or all(steps < 0))
        even = ordered and len(first) > 2 and np.ptp(steps) <= 0.02 * abs(steps[0])
        alone = ordered and np.mean((steps_below * steps > 0).all(axis=1)) < 0.5
        years = whole and all(abs(first - 1950) <= 150) and np.mean(abs(rest - 1950) <= 150) < 0.5
    unlike, long = far or rounder, len(first) >= 8
    if ordered and (marked or years or (far and rounder) or (unlike and (even or long))):
        return True
    if (alone and even and long) or (marked and whole and unlike):
        return True
    doubts = (
        whole and (corner or (alone and even) or (ordered and rounder)),
        far and len(rest) >= 8 and (whole or not numeric.all()),
        words[0, numeric].any(),
    )
    if any(doubts):
        raise InputError(
            f"{place}: the numbers {listing([fields[at] for at in np.flatnonzero(named)], 3)} "
            "could be column names or data. Pass --header or --no-header."
        )
    return False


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
    if not set_off or len(filled := row.filled()) > 1:
        return False
    return isinstance(filled[0], str) and re.search(r"[^\W\d]\S{0,40} \S", filled[0]) is not None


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
