"""Which of the rows above the data names the columns: groups, names, units, or a first sample."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import NoReturn

import numpy as np

from eigenlens.errors import InputError
from eigenlens.io.cells import NO_READING
from eigenlens.names import is_identifier, listing

_CORNER = re.compile(
    r"(?i)(sample|name|label|subject|specimen|patient|participant|respondent|site|probe|row)s?"
    r"([ _.]?names?)?"
)
_LIMITS = re.compile(r"(?i)l?lo[dq]|mdl|(detection|reporting) limits?|limits? of detection")


def naming_row(rows: list[list[str]], numeric: np.ndarray) -> int:
    """Among consecutive rows of words. Groups above the names repeat themselves or leave blanks."""
    columns = [at for at in np.flatnonzero(numeric).tolist() if at]  # the corner may be anything
    best = 0
    for at, row in enumerate(rows):
        upper, lower = ([each[j].strip() for j in columns] for each in (rows[best], row))
        fills = any(below and not above for above, below in zip(upper, lower, strict=True))
        mine, theirs = (len(set(each) - {""}) for each in (lower, upper))
        divides = 3 * theirs <= 2 * len(columns) and _tell_apart(upper, lower)
        if (fills and mine >= theirs) or 2 * mine >= 3 * theirs or divides:
            best = at
    return best


def _groups(row: list[str]) -> Iterator[str]:
    """A group is written once, above its first column."""
    return accumulate(row, lambda group, cell: cell.strip() or group)


def _tell_apart(above: list[str], names: list[str]) -> bool:
    return len(set(zip(_groups(above), names, strict=True))) == len(names)


def is_sample(row: list[str], below: list[str], numeric: np.ndarray) -> bool:
    """Whether a row of words under a header is a sample without readings, and not units."""
    cells = [row[at].strip() for at in np.flatnonzero(numeric)]
    unread = all(re.fullmatch(NO_READING, cell) for cell in cells if cell)
    return unread or (not numeric[0] and _numbered_alike(row[0], below[0]))


def _numbered_alike(*labels: str) -> bool:
    shapes = set(map(_shape, labels))
    return len(shapes) == 1 and "0" in shapes.pop()


def _shape(label: str) -> str:
    """S12 and n1 are both a0."""
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", label.strip()))


def is_aside(row: list[str]) -> bool:
    """Whether a row under a header is a rule, limits of detection, or a count: (1), (2), (3)."""
    cells = [cell.strip() for cell in row if cell.strip()]
    counts = len(cells) > 1 and cells == [f"({at + 1})" for at in range(len(cells))]
    return counts or not "".join(row).strip(" -–—=_:") or bool(_LIMITS.fullmatch(row[0].strip()))


def under_groups(grid: list[list[str]], values: np.ndarray, numeric: np.ndarray) -> bool:
    """Whether the first row only groups the columns, and the second names them: by year, say.

    `values` start at the second row.
    """
    named = numeric & ~np.isnan(values[0])
    above, names = ([row[at].strip() for at in np.flatnonzero(numeric)] for row in grid[:2])
    if 3 * len(set(above) - {""}) > 2 * len(above) or len(values) < 4 or named.sum() < 2:
        return False
    if not _tell_apart(above, names) or (
        not numeric[0] and _numbered_alike(grid[1][0], grid[2][0])
    ):
        return False
    first = values[0, named]
    return any(_contrast(first, values[1:, named], whole=np.array_equal(first, first.round())))


def joined(above: list[str], names: list[str], numeric: np.ndarray, wordy: bool) -> list[str]:
    """Repeated names after their groups and, under a `wordy` row, blank ones replaced."""
    names, above = ([cell.strip() for cell in row] for row in (names, above))
    counts = Counter(names)
    grouped = [
        f"{group} {name}".strip() if name and counts[name] > 1 else name
        for group, name in zip(_groups(above), names, strict=True)
    ]
    names = grouped if len(set(grouped)) > len(counts) else names
    if numeric[0] and not is_identifier(above[0]):
        above[0] = ""  # a running index has no name
    return [name or cell * wordy for cell, name in zip(above, names, strict=True)]


def _contrast(first: np.ndarray, rest: np.ndarray, whole: bool) -> tuple[bool, bool, bool]:
    """Whether a row's numbers are far from those below, rounder than they, and years."""
    with np.errstate(all="ignore"):
        low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
        far = len(rest) > 2 and np.mean(abs(first - (low + high) / 2) > 1.5 * (high - low)) > 0.5
        rounder = whole and np.mean(rest % 1 > 0) > 0.5
        years = whole and all(abs(first - 1950) <= 150) and np.mean(abs(rest - 1950) <= 150) < 0.5
    return bool(far), bool(rounder), bool(years)


def is_header(
    grid: list[list[str]], values: np.ndarray, words: np.ndarray, numeric: np.ndarray, place: str
) -> bool:
    """Whether a first row of numbers names the columns, as years and wavelengths do.

    Names run one way (`ordered`), often in `even` steps, where other rows do not (`alone`), and are
    `far` from their columns' values or `rounder`. Weak evidence is an error, and none means data.
    """
    fields, labels = grid[0], [row[0] for row in grid[1:]]
    named = numeric & ~np.isnan(values[0])
    first, rest = values[0, named], values[1:, named]
    if words[0, numeric].sum() >= max(1, named.sum()):
        return True
    if _CORNER.fullmatch(fields[0].strip()) and words[1:, 0].all() and fields[0] not in labels:
        return len(set(labels)) > 2 or _ask(fields, named, place)
    if not rest.size or len(set(first)) < len(first):
        return False
    # A name, or the blank corner, where the other rows have something else.
    corner = not fields[0].strip() and (words[1:, 0] | ~np.isnan(values[1:, 0])).all()
    marked = corner or is_identifier(fields[0]) or (words[0, numeric].any() and len(first) > 2)
    whole = not any(re.search("[.,eE]", fields[at]) for at in np.flatnonzero(named))
    far, rounder, years = _contrast(first, rest, whole)
    with np.errstate(all="ignore"):
        steps, steps_below = np.diff(first), np.diff(rest)
        ordered = len(first) > 1 and (all(steps > 0) or all(steps < 0))
        even = ordered and len(first) > 2 and np.ptp(steps) <= 0.02 * abs(steps[0])
        alone = ordered and np.mean((steps_below * steps > 0).all(axis=1)) < 0.5
    unlike, long = far or rounder, len(first) >= 8
    if ordered and (marked or years or (far and rounder) or (unlike and (even or long))):
        return True
    if (alone and even and long) or (marked and whole and unlike):
        return True
    doubts = (
        whole and (corner or (alone and even) or (ordered and rounder)),
        far and len(rest) >= 8 and (whole or not numeric.all()),
        words[0, numeric].any(),
        words[0, 0] and len(rest) >= 8 and _numbered_alike(*labels) > _numbered_alike(fields[0]),
    )
    return any(doubts) and _ask(fields, named, place)


def _ask(fields: list[str], named: np.ndarray, place: str) -> NoReturn:
    raise InputError(
        f"{place}: the numbers {listing([fields[at] for at in np.flatnonzero(named)], 3)} "
        "could be column names or data. Pass --header or --no-header."
    )
