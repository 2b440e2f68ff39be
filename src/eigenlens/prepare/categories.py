"""Categorical columns as indicators: a variable for each level, 1 in the rows that have it."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eigenlens.data.adapters import category_codes
from eigenlens.data.source import Block
from eigenlens.data.storage import Array, Floats, Lazy, take_rows, to_host
from eigenlens.errors import InputError
from eigenlens.notes import Note

MOST_LEVELS = 200
_FEW_LEVELS = 20  # up to this many are no names of rows, however few the rows


class Codes(NamedTuple):
    """A block's categorical column."""

    name: Hashable
    codes: NDArray[np.intp]  # each row's place among `levels`, or -1 for a gap
    levels: list[str]


class LevelCounts(NamedTuple):
    """Of a categorical column in some rows."""

    name: Hashable
    weights: dict[str, float]  # of each level that has any
    rows: int
    gaps: int
    gap_weight: float


@dataclass(frozen=True)
class Category:
    """A categorical column, as the fitted rows had it."""

    name: Hashable
    levels: tuple[str, ...]
    shares: Floats  # of the weight of the rows that have a level
    answered: float  # the share of the weight that is in those rows
    gaps: int

    @classmethod
    def of(cls, found: LevelCounts) -> "Category":
        weights = found.weights
        if not weights:
            raise InputError(
                "no-levels",
                "Column {name:quoted} has no value in any row that is fitted. "
                "Leave it out with `exclude={names}`.",
                name=found.name,
                names=[found.name],
                remedy={"exclude": [found.name]},
            )
        if len(weights) > max(_FEW_LEVELS, (found.rows - found.gaps) / 2):
            raise _too_many_levels(found.name, len(weights), "half as many as it has rows")
        levels = sorted(weights)
        with suppress(ValueError):
            levels = sorted(levels, key=float)
        total = sum(weights.values())
        shares = np.array([weights[level] for level in levels]) / total
        return cls(
            found.name, tuple(levels), shares, total / (total + found.gap_weight), found.gaps
        )

    def places(self, labels: Sequence[str]) -> list[int | None]:
        """Where each label is among the levels, if anywhere.

        Formats differ in how they keep one value, so True is also TRUE and 1, and 01 is also 1.
        """
        exact = {level: j for j, level in enumerate(self.levels)}
        if all(label in exact for label in labels):
            return [exact[label] for label in labels]
        by_value = {_value_of(level): j for level, j in exact.items()}
        if len(by_value) < len(exact):  # the fit told such spellings apart
            by_value = {}
        return [exact.get(label, by_value.get(_value_of(label))) for label in labels]

    @property
    def labels(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels]


def _value_of(label: str) -> str:
    if label.isdigit():
        return label.lstrip("0") or "0"
    return {"true": "1", "false": "0"}.get(label.lower(), label)


def codes_of(block: Block, names: Sequence[Hashable]) -> list[Codes]:
    return [Codes(name, *category_codes(block, name)) for name in names]


def count_levels(column: Codes, weights: Floats | None) -> LevelCounts:
    """Rows of no weight are not fitted, and are not counted."""
    codes, size = column.codes + 1, len(column.levels) + 1
    sums = np.bincount(codes, weights, size).tolist()
    counts = sums if weights is None else np.bincount(codes[weights > 0], minlength=size).tolist()
    by_level = {level: w for level, w in zip(column.levels, sums[1:], strict=True) if w}
    return _checked(LevelCounts(column.name, by_level, sum(counts), counts[0], sums[0]))


def merge_counts(first: list[LevelCounts], second: list[LevelCounts]) -> list[LevelCounts]:
    merged = []
    for a, b in zip(first, second, strict=True):
        weights = a.weights | {level: a.weights.get(level, 0) + w for level, w in b.weights.items()}
        found = LevelCounts(
            a.name, weights, a.rows + b.rows, a.gaps + b.gaps, a.gap_weight + b.gap_weight
        )
        merged.append(_checked(found))
    return merged


def _checked(found: LevelCounts) -> LevelCounts:
    if len(found.weights) > MOST_LEVELS:
        raise _too_many_levels(found.name, len(found.weights), str(MOST_LEVELS))
    return found


def _too_many_levels(name: Hashable, count: int, limit: str) -> InputError:
    return InputError(
        "too-many-levels",
        "Column {name:quoted} has at least {count:,} levels, and a fitted category can have at "
        "most {limit}. Merge its levels, or leave it out with `exclude={names}`.",
        name=name,
        names=[name],
        count=count,
        limit=limit,
        remedy={"exclude": [name]},
    )


def unseen_level_notes(categories: Sequence[Category], columns: Sequence[Codes]) -> list[Note]:
    """Notes of what new rows have and the fitted ones did not: other levels, and gaps."""
    notes = []
    for category, column in zip(categories, columns, strict=True):
        places = zip(column.levels, category.places(column.levels), strict=True)
        if unseen := [level for level, place in places if place is None]:
            notes.append(Note("unseen-levels", column=category.name, levels=unseen))
        if not category.gaps and column.codes.min(initial=0) < 0:
            notes.append(Note("new-category-gaps", column=category.name))
    return notes


def with_indicators(
    block: Block, categories: Sequence[Category], columns: Sequence[Codes], passes_gaps: bool
) -> Block:
    """The block's numbers, followed by each category's indicators.

    A level that a category does not know gets the levels' shares, which are the indicators' means.
    So does a gap, unless it `passes_gaps` as NaN.
    """
    places = np.empty((len(columns), len(block)), np.int32)
    start = block.values.shape[1]
    stand_ins = []
    for own, category, column in zip(places, categories, columns, strict=True):
        span = slice(start, start + len(category.levels))
        lookup = [-1 if j is None else start + j for j in category.places(column.levels)]
        lookup.append(-2 if passes_gaps else -1)
        np.take(np.array(lookup, np.int32), column.codes, out=own, mode="wrap")
        stand_ins.append((span, category.shares))
        start = span.stop
    return replace(block, values=_Indicators(block.values, places, stand_ins))


class _Indicators(Lazy):
    """`places` is (categories, rows): the variable that is 1, or -1 for the means, -2 for NaN."""

    def __init__(
        self, numbers: Array, places: NDArray[np.int32], means: list[tuple[slice, Floats]]
    ) -> None:
        self._numbers, self._places, self._means = numbers, places, means
        self.shape, self.dtype = (places.shape[1], means[-1][0].stop), np.dtype(np.float64)

    def take(self, rows: slice | NDArray[np.intp]) -> NDArray[Any]:
        places = self._places[:, rows]
        n, p = places.shape[1], self.shape[1]
        values = np.zeros((n, p))
        ones = places + np.arange(0, n * p, p)
        if places.min(initial=0) >= 0:
            values.ravel()[ones] = 1
        else:
            values.ravel()[ones[places >= 0]] = 1
            for own, (span, means) in zip(places, self._means, strict=True):
                values[own == -1, span] = means
                values[own == -2, span] = np.nan
        if width := self._numbers.shape[1]:
            values[:, :width] = to_host(take_rows(self._numbers, rows))
        return values
