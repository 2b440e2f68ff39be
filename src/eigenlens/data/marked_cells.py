"""Cells that are more than a number: one with a footnote, a limit of detection, or a range."""

import re
from collections.abc import Iterable

import polars as pl

from eigenlens.io.cells import numbers

# Statistical offices flag a value as a break, estimated, provisional and so on, in this order.
# The letters that more often are units or multiples (g, k, l, m, t) are not among them.
_FOOTNOTE = r"(\s*[*†‡]+|\s*\[[a-z]\]|\s*\([a-z]\)|\s+[bcdefinprsuz]{1,3})$"
_NOT_FOOTNOTE = r"\s(sec|pcs?|in|[npu]s|bn|pp|bps?|psi)$"
_BELOW = r"^\s*(<=?|≤)\s*"
_UNDETECTED = (
    r"(?i)^\s*((<=?|≤)\s*(m?d[./]?l\.?|l\.?o\.?[dqr]\.?|ll?oq|[lmp]?[dqr]l|ld|lq)|n\.? ?d\.?|"
    r"b\.?[dq]\.?l\.?|bl[dq]|lo[dq]|not detected|non-?detect|below (detection( limit)?|lo[dq]))\s*$"
)
_RANGE = re.compile(r"(\d+(?:\.\d+)?) ?(?:-|–|to) ?(\d+(?:\.\d+)?)")
_OPEN_RANGE = re.compile(r"(?i)\d+ ?(\+|(and|or) (over|more|above))|([<>≤≥]=?|under|over) ?\d+")


def without_footnotes(cells: pl.Series) -> pl.Series:
    """`116 b` and `116*` as `116`."""
    bare = cells.str.strip_chars().str.replace(_FOOTNOTE, "")
    return cells.zip_with(cells.str.contains(_NOT_FOOTNOTE).fill_null(True), bare)


def stated_limits(cells: pl.Series, decimal: str) -> pl.Series:
    """0.5 for `<0.5`, and null for a cell of any other kind."""
    below = cells.str.contains(_BELOW).fill_null(False)
    return numbers(cells.str.replace(_BELOW, "").set(~below, None), decimal)  # type: ignore[arg-type]


def is_undetected(cells: pl.Series) -> pl.Series:
    """Whether each cell is under a limit that it does not state: `<LOD`, `n.d.`, `BDL`."""
    return cells.str.contains(_UNDETECTED).fill_null(False)


def are_classes(words: Iterable[str], values: Iterable[float]) -> bool:
    """Whether a column's words and numbers cut a scale into classes: 18, 19, 20-24, 25+."""
    words = [word.strip() for word in words]
    closed = [match for match in map(_RANGE.fullmatch, words) if match]
    if len(words) < 2 or not closed:
        return False
    ranges = [(float(match[1]), float(match[2])) for match in closed]
    all_ranges = len(closed) + sum(bool(_OPEN_RANGE.fullmatch(w)) for w in words) == len(words)
    return all_ranges and not any(low < x < high for x in values for low, high in ranges)
