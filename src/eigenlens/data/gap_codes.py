"""Numbers that are probably codes for a missing value: -200, 9999, or -1 under a rating scale."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenlens.data.storage import Floats
from eigenlens.errors import InputError
from eigenlens.notes import Note

_USUAL = re.compile(r"-?9+(\.9+)?|-?9+[6-8]|-?(77+|88+)|-999\.25")
"""Nines such as -99.99, also 97, 998, 77 and 888, and the null of well logs."""
_FAR = 2  # a far value lies this many ranges of the other values away from them
_PILE = 3  # cells of one usual code, for which a single range is far enough
_MOST_CODES = 6  # at one end of a column
_MOST_COLUMNS = 300  # that are looked into in one block
_TOP_RATING = 11
_FEW_ROWS = 15  # these often miss a value of their scale by chance


class _Code(NamedTuple):
    value: float
    names: list[Hashable]
    cells: int
    sure: bool  # else it is only worth a warning


class GapCodes:
    """Watches the blocks of one table. Only a column whose extremes are suspect is looked into."""

    def __init__(self, names: Sequence[Hashable]) -> None:
        self._names = names
        self._low, self._high = np.full((2, len(names)), np.nan)  # of the values that are no codes
        self._found: dict[float, Counter[int]] = defaultdict(Counter)  # cells by code and column
        self._first_rows: dict[float, set[int]] = defaultdict(set)  # of a code, in each column
        self._under_ratings: set[float] = set()
        self._rows = 0  # the most in any block that was looked into

    def add(self, low: Floats, high: Floats, column: Callable[[int], Floats]) -> None:
        """Take in a block, given its columns' extremes and a way to get any one column."""
        ordinary_low, ordinary_high = np.fmin(self._low, low), np.fmax(self._high, high)
        below = (low < 0) & _is_round(low) & ~(low >= self._low)
        above = (high >= 8) & _is_round(high) & ~(high <= self._high)
        if below.any() or above.any():
            lows = [value for value in np.unique(low[below]).tolist() if _could_be_code(value)]
            likely = (below & np.isin(low, lows)) | (
                above & np.isin(high, _likely_highs(high, above))
            )
            for j in np.flatnonzero(likely)[:_MOST_COLUMNS].tolist():
                ordinary_low[j], ordinary_high[j] = self._look_into(j, column(j))
        self._low, self._high = ordinary_low, ordinary_high

    def _look_into(self, j: int, cells: Floats) -> tuple[float, float]:
        """Count a column's codes, and give the range of its other values."""
        values, counts = np.unique(cells[np.isfinite(cells)].astype(float), return_counts=True)
        if not len(values):
            return self._low[j], self._high[j]
        self._rows = max(self._rows, len(cells))
        earlier = self._low[j], self._high[j]
        first, last = _ordinary_range(values, counts, earlier)
        for at in (*range(first), *range(last + 1, len(values))):
            self._found[float(values[at])][j] += int(counts[at])
            self._first_rows[float(values[at])].add(int(np.argmax(cells == values[at])))
            if _is_rating_scale(values[first : last + 1]) and values[first] == 1 and at < first:
                self._under_ratings.add(float(values[at]))
        return np.fmin(earlier[0], values[first]), np.fmax(earlier[1], values[last])

    def codes(self) -> list[_Code]:
        codes = []
        for value, by_column in sorted(self._found.items(), key=lambda each: abs(each[0])):
            count = by_column.total()
            # In a wide table of counts, any value is far in some column, and ordinary in most.
            ordinary_in = int(np.count_nonzero((self._low <= value) & (value <= self._high)))
            if value in self._under_ratings:
                sure = worth_a_warning = self._ratings_start_at_one()
            elif _is_usual(value):
                telling = count > 1 or abs(value) >= 999 or value <= -99
                sure = (telling and count > ordinary_in) or value <= -999
                worth_a_warning = 10 * count > ordinary_in and value != 9
            else:
                # One large firm may have the same turnover and revenue.
                one_row = value > 0 and count <= 3 and len(self._first_rows[value]) == 1
                sure = worth_a_warning = len(by_column) > max(1, ordinary_in) and not one_row
            if sure or worth_a_warning:
                names = [self._names[j] for j in sorted(by_column)]
                codes.append(_Code(_as_typed(value), names, count, sure))
        return codes

    def _ratings_start_at_one(self) -> bool:
        """Or else these are small whole numbers, which in some columns skip zero by chance."""
        cells = sum(self._found[value].total() for value in self._under_ratings)
        through_zero = (self._low <= 0) & (self._high > 1) & (self._high <= _TOP_RATING)
        if self._rows <= _FEW_ROWS:
            return cells > 1 and not through_zero.any()
        lowest = min(self._under_ratings)
        beyond_chance = lowest <= -5 and not np.any(self._low[through_zero] <= lowest + 2)
        return beyond_chance or cells > 2 * int(np.count_nonzero(through_zero))

    def problems(self) -> list[InputError]:
        """The error for a file, which lists the doubtful codes too if any is sure."""
        codes = self.codes() if self._found else []
        if not any(code.sure for code in codes):
            return []
        values = [str(code.value) for code in codes]
        error = InputError(
            "gap-codes",
            "{values:list 9} {values:lies/lie} apart from the other values of {names:list}, in "
            "{count:count cell}, as {values:a code/codes} for a missing value would. If so, pass "
            "`na={na}`. If the values are real, pass `as_is=True`.",
            na=values,
            remedy={"na": values},
            **_fields(codes),
        )
        return [error]

    def notes(self) -> list[Note]:
        codes = self.codes() if self._found else []
        return [Note("gap-codes", **_fields(codes))] if codes else []


def _fields(codes: list[_Code]) -> dict[str, object]:
    return {
        "values": [code.value for code in codes],
        "names": list(dict.fromkeys(name for code in codes for name in code.names)),
        "count": sum(code.cells for code in codes),
    }


def _is_round(values: Floats) -> NDArray[np.bool_]:
    """Which have at most three decimals, as a code does, to the precision of float32."""
    fractions = np.modf(values)[0]
    return np.asarray(abs(fractions.round(3) - fractions) <= 1e-7 * abs(values))


def _as_typed(value: float) -> float:
    """-99.9, where float32 has made that -99.900002."""
    return int(value) if value.is_integer() else float(f"{value:.7g}")


def _is_usual(value: float) -> bool:
    return _USUAL.fullmatch(str(_as_typed(value))) is not None


def _could_be_code(value: float) -> bool:
    return value.is_integer() or _is_usual(value)


def _likely_highs(high: Floats, candidates: Floats) -> list[float]:
    """The usual codes, and large whole numbers that top more columns than exceed them."""
    values, counts = np.unique(high[candidates], return_counts=True)
    exceeded = np.count_nonzero(high > 0) - np.searchsorted(
        np.sort(high[high > 0]), values, "right"
    )
    shared = (values >= 100) & (counts > np.maximum(exceeded, 1))
    return [
        value
        for value, is_shared in zip(values.tolist(), shared, strict=True)
        if _is_usual(value) or (is_shared and value.is_integer())
    ]


def _is_rating_scale(values: Floats) -> bool:
    return (
        len(values) > 1 and values[0] >= 0 and values[-1] <= _TOP_RATING and not np.any(values % 1)
    )


def _ordinary_range(
    values: Floats, counts: Floats, earlier: tuple[float, float]
) -> tuple[int, int]:
    """The first and last of a column's sorted, distinct values that are no codes."""
    below = _codes_at_end(values[:_MOST_CODES], lambda value: value < 0)
    above = _codes_at_end(values[::-1][:_MOST_CODES], lambda value: value >= 8)
    # The narrowest range that leaves all the rest far from it.
    for first in range(below, -1, -1):
        for last in range(len(values) - 1 - above, len(values)):
            if first <= last and _stands_apart(values, counts, first, last, earlier):
                return first, last
    return 0, len(values) - 1


def _codes_at_end(values: Floats, possible: Callable[[float], bool]) -> int:
    """How many of these values, from the first on, have the look of a code."""
    looks = [possible(value) and _could_be_code(value) for value in values.tolist()]
    return [*looks, False].index(False)


def _stands_apart(
    values: Floats, counts: Floats, first: int, last: int, earlier: tuple[float, float]
) -> bool:
    low, high = np.fmin(earlier[0], values[first]), np.fmax(earlier[1], values[last])
    rows = counts[first : last + 1].sum()
    if low == high:
        return False
    is_new = np.isnan(earlier[0])
    ratings = (
        (rows >= 8 or not is_new)
        and low >= 0
        and _is_rating_scale(np.r_[low, values[first : last + 1], high])
    )
    if first > 0:
        code = values[first - 1]
        # A scale from -2 to 2 without a middle is no scale from 1 with codes under it.
        bipolar = values[0] == -high and first == last - first + 1
        few = counts[:first].sum() < rows
        under = ratings and few and not bipolar and (low == 1 or low - code >= 7)
        far = _is_far(code, counts[first - 1], (low - code) / (high - low), rows, is_new)
        if not (under or far):
            return False
    if last < len(values) - 1:
        code = values[last + 1]
        enough = rows >= _FEW_ROWS or not is_new
        over = ratings and enough and low == 1 and high <= 5 and values[-1] == 9
        plausible = all(_is_usual(value) or value >= 100 for value in values[last + 1 :].tolist())
        far = _is_far(code, counts[last + 1], (code - high) / (high - low), rows, is_new)
        if not (over or (plausible and far)):
            return False
    return True


def _is_far(code: float, cells: int, ranges_away: float, rows: int, is_new: bool) -> bool:
    """A few rows have a narrow range by chance, so they convict only a usual code."""
    enough = rows >= 8 or not is_new or (_is_usual(code) and abs(code) >= 99)
    piled_up = cells >= _PILE and _is_usual(code) and abs(code) >= 96 and rows >= 30
    return enough and abs(code) >= 9 and ranges_away > (1 if piled_up else _FAR)
