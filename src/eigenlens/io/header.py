"""Rules that tell what a row at the top of a table is: groups, names, units, or a first sample.

A `grid` is rows of text of equal length, `values` are their numbers with NaN elsewhere, and
`numeric` marks the columns that hold numbers further down.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from eigenlens.io.cells import NO_READING
from eigenlens.names import is_identifier

Grid = list[list[str]]

_HEADS_LABELS = re.compile(
    r"(?i)(sample|name|label|subject|specimen|patient|participant|respondent|site|probe|row)s?"
    r"([ _.]?names?)?"
)
_DETECTION_LIMITS = re.compile(
    r"(?i)l?lo[dq]|mdl|(detection|reporting) limits?|limits? of detection"
)
_LETTER = re.compile(r"[^\W\d]")
_LONG_RUN = 8  # so many numbers are seldom in order by chance
_MOST_AXES = 3  # rows of numbers in one header, as of wavelengths and wavenumbers


def naming_row(grid: Grid, numeric: np.ndarray) -> int:
    """Which of consecutive rows of words has the names. Groups above them repeat or have blanks."""
    columns = [at for at in np.flatnonzero(numeric).tolist() if at]  # the corner may be anything
    best = 0
    for at, row in enumerate(grid):
        upper, lower = ([each[j].strip() for j in columns] for each in (grid[best], row))
        fills_blanks = any(below and not above for above, below in zip(upper, lower, strict=True))
        upper_count, lower_count = (len(set(each) - {""}) for each in (upper, lower))
        subdivides = 3 * upper_count <= 2 * len(columns) and _distinct_in_groups(upper, lower)
        far_more = 2 * lower_count >= 3 * upper_count
        if (fills_blanks and lower_count >= upper_count) or far_more or subdivides:
            best = at
    return best


def _groups(row: list[str]) -> Iterator[str]:
    """The group of each column. A group is written once, above its first column."""
    return accumulate(row, lambda group, cell: cell.strip() or group)


def _distinct_in_groups(above: list[str], names: list[str]) -> bool:
    return len(set(zip(_groups(above), names, strict=True))) == len(names)


def with_groups(above: list[str], names: list[str], numeric: np.ndarray, wordy: bool) -> list[str]:
    """The names, with repeated ones after their groups. A `wordy` row above also fills blanks."""
    names, above = ([cell.strip() for cell in row] for row in (names, above))
    counts = Counter(names)
    grouped = [
        f"{group} {name}".strip() if name and counts[name] > 1 else name
        for group, name in zip(_groups(above), names, strict=True)
    ]
    if len(set(grouped)) > len(counts):
        names = grouped
    if not wordy:
        return names
    if numeric[0] and not is_identifier(above[0]):
        above[0] = ""  # a running index has no name
    return [name or cell for cell, name in zip(above, names, strict=True)]


def numbered_alike(labels: Iterable[str]) -> bool:
    """Whether labels have numbers in them, and one pattern, as S12 and n1 do."""
    patterns = {re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", label.strip())) for label in labels}
    return len(patterns) == 1 and "0" in patterns.pop()


def is_sample(row: list[str], below: list[str], numeric: np.ndarray) -> bool:
    """Whether a row of words under a header is a sample without readings, and not units."""
    cells = [row[at].strip() for at in np.flatnonzero(numeric)]
    unread = all(re.fullmatch(NO_READING, cell) for cell in cells if cell)
    return unread or (not numeric[0] and numbered_alike([row[0], below[0]]))


def is_ruling(row: list[str]) -> bool:
    """Whether a row is a line of dashes, or numbers the columns: (1), (2), (3)."""
    cells = [cell.strip() for cell in row if cell.strip()]
    counts = len(cells) > 1 and cells == [f"({at + 1})" for at in range(len(cells))]
    return counts or not "".join(row).strip(" -–—=_:|")


def is_detection_limit(label: str) -> bool:
    return _DETECTION_LIMITS.fullmatch(label.strip()) is not None


def describes_answers(grid: Grid, numeric: np.ndarray) -> bool:
    """Whether the first row is not an answer in most columns whose few answers recur."""
    if len(grid) < 20:
        return False
    strangers = []
    for at in np.flatnonzero(~numeric):
        answers = [row[at] for row in grid[1:] if row[at]]
        if grid[0][at] and answers and len(set(answers)) <= len(answers) / 5:
            strangers.append(grid[0][at] not in answers)
    return sum(strangers) >= max(3, len(strangers) / 2)


class _Contrast(NamedTuple):
    """How a row of numbers differs from the rows below it."""

    whole: bool  # none has a fraction
    rounder: bool  # and most of those below do
    years: bool  # and those below are not
    far: bool  # most lie well outside their column's range
    ordered: bool  # they rise or fall all along the row
    even: bool  # in equal steps
    only_ordered: bool  # and most rows below do not


def _contrast(first: np.ndarray, rest: np.ndarray, whole: bool) -> _Contrast:
    with np.errstate(all="ignore"):
        # The next rows may belong to the header too, and would stretch the range.
        sure = rest[_MOST_AXES - 1 :] if len(rest) >= 2 * _MOST_AXES else rest
        low, high = np.fmin.reduce(sure), np.fmax.reduce(sure)
        far = len(rest) > 2 and np.mean(abs(first - (low + high) / 2) > 1.5 * (high - low)) > 0.5
        rounder = whole and np.mean(rest % 1 > 0) > 0.5
        years = whole and all(abs(first - 1950) <= 150) and np.mean(abs(rest - 1950) <= 150) < 0.5
        steps = np.diff(first)
        ordered = len(first) > 1 and (all(steps > 0) or all(steps < 0))
        even = ordered and len(first) > 2 and np.ptp(steps) <= 0.02 * abs(steps[0])
        only_ordered = ordered and np.mean((np.diff(rest) * steps > 0).all(axis=1)) < 0.5
    return _Contrast(*map(bool, (whole, rounder, years, far, ordered, even, only_ordered)))


def _first_row_contrast(values: np.ndarray, numeric: np.ndarray) -> _Contrast | None:
    """None if the first row has too few numbers, or too few rows below it, to tell."""
    filled = numeric & ~np.isnan(values[0])
    if len(values) < 4 or filled.sum() < 2:
        return None
    first = values[0, filled]
    return _contrast(first, values[1:, filled], whole=np.array_equal(first, first.round()))


def describes_numbers(grid: Grid, values: np.ndarray, numeric: np.ndarray) -> bool:
    """Whether a first row of numbers is about its columns: limits, codes, or a second axis."""
    label, labels = grid[0][0].strip(), [row[0].strip() for row in grid[_MOST_AXES:]]
    if is_detection_limit(label):
        return True
    contrast = _first_row_contrast(values, numeric)
    if contrast is None or (not numeric[0] and numbered_alike([label, labels[0]])):
        return False
    if label.endswith(":") and not any(each.endswith(":") for each in labels):
        return True
    # Whole numbers under a word, where samples have dates and fractions. Zeros are a baseline.
    among_dates = _LETTER.search(label) and all(re.match(r"\d+[-/.]\d+[-/.]", x) for x in labels)
    if among_dates and contrast.rounder and np.nansum(abs(values[0])):
        return True
    if _numbers_columns(values[:, numeric & ~np.isnan(values[0])]):
        return True
    long = int(np.count_nonzero(~np.isnan(values[0]))) >= _LONG_RUN
    return contrast.far and long and (contrast.even or contrast.only_ordered)


def _numbers_columns(values: np.ndarray) -> bool:
    """Whether the first row is 1, 2, 3, ..., above values that are no ranks or ratings."""
    first = values[0]
    counts = len(first) >= 5 and 1 <= first[0] <= 5 and np.all(np.diff(first) == 1)
    return bool(counts and np.mean(values[1:] > 5 * first[-1]) > 0.5)


def names_under_groups(grid: Grid, values: np.ndarray, numeric: np.ndarray) -> bool:
    """Whether the first row only groups the columns, and the second names them: by year, say.

    `values` start at the second row.
    """
    above, names = ([row[at].strip() for at in np.flatnonzero(numeric)] for row in grid[:2])
    if 3 * len(set(above) - {""}) > 2 * len(above) or not _distinct_in_groups(above, names):
        return False
    contrast = _first_row_contrast(values, numeric)
    if contrast is None or (not numeric[0] and numbered_alike([grid[1][0], grid[2][0]])):
        return False
    return contrast.far or contrast.rounder or contrast.years


def is_header(
    grid: Grid, values: np.ndarray, words: np.ndarray, numeric: np.ndarray
) -> bool | None:
    """Whether a first row of numbers names the columns, as years and wavelengths do.

    Strong evidence gives True, none gives False, and weak evidence None: the user must say.
    """
    fields, corner, labels = grid[0], grid[0][0].strip(), [row[0] for row in grid[1:]]
    filled = numeric & ~np.isnan(values[0])
    first, rest = values[0, filled], values[1:, filled]
    some_words = words[0, numeric].any()
    if words[0, numeric].sum() >= max(1, filled.sum()):
        return True
    blank_corner = not corner and (words[1:, 0] | ~np.isnan(values[1:, 0])).all()
    if blank_corner and not filled.any() and words[0, 1:].any():  # only row names are numbers
        return True
    if _HEADS_LABELS.fullmatch(corner) and words[1:, 0].all() and fields[0] not in labels:
        return len(set(labels)) > 2 or None
    if not rest.size or len(set(first)) < len(first):
        return False

    whole = not any(re.search("[.,eE]", fields[at]) for at in np.flatnonzero(filled))
    row = _contrast(first, rest, whole)
    marked = blank_corner or is_identifier(corner) or (some_words and len(first) > 2)
    unlike, long = row.far or row.rounder, len(first) >= _LONG_RUN
    proofs = (
        row.ordered and (marked or row.years or (row.far and row.rounder)),
        row.ordered and unlike and (row.even or long),
        row.only_ordered and row.even and long,
        marked and whole and unlike,
    )
    if any(proofs):
        return True
    many_rows = len(rest) >= _LONG_RUN
    doubts = (
        some_words,
        whole and (blank_corner or (row.only_ordered and row.even)),
        row.ordered and row.rounder,
        many_rows and row.far and (whole or not numeric.all()),
        many_rows and words[0, 0] and numbered_alike(labels) and not numbered_alike([corner]),
    )
    return None if any(doubts) else False
