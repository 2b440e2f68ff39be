"""What one column is for: a guess from its name and first cells, which the options overrule."""

from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import islice
from typing import Any

import numpy as np

from eigenlens.data.frames import ColumnType
from eigenlens.data.label_names import are_barcodes, label_reason
from eigenlens.data.schema import Column, Reason, Role, Schema
from eigenlens.data.selectors import Choices
from eigenlens.data.storage import Floats
from eigenlens.data.text_columns import DATE
from eigenlens.names import is_identifier, is_unnamed
from eigenlens.options import Options

_ASKED_ROLES = {
    "variables": Role.VARIABLE,
    "supplementary": Role.SUPPLEMENTARY,
    "exclude": Role.EXCLUDED,
    "weights": Role.WEIGHTS,
    "id": Role.ROW_NAMES,
}
_LONGEST_NAME = 60  # characters, on average: longer text is remarks
# What names the rows, best first.
_NAMING = (
    Reason.TEXT,
    Reason.IDENTIFIER,
    Reason.LONG_DIGITS,
    Reason.NUMBERING,
    Reason.CODE,
    Reason.DATES,
)
_NAMING_IF_ALONE = (Reason.DATE_PART, Reason.WAVELENGTH, Reason.INDEX)


class FirstCells:
    """A column's first cells."""

    def __init__(self, cells: Sequence[Any]) -> None:
        self.cells = cells
        self.counts = Counter(cells)  # of those that are no gaps
        for gap in (None, ""):
            self.counts.pop(gap, None)
        self.present = self.counts.total()

    @property
    def unique(self) -> bool:
        return len(self.counts) == self.present > len(self.cells) / 2

    @property
    def repeats(self) -> bool:
        """Whether its values come again and again, as those of a group do, and remarks do not."""
        if len(self.counts) == self.present:
            return self.present < 3 and not self.unique
        return self.present < 20 or len(self.counts) <= 0.8 * self.present

    @property
    def could_name_rows(self) -> bool:
        """A few names that come twice, as those of genes do, are no harm."""
        if len(self.counts) < 0.95 * self.present or self.present <= len(self.cells) / 2:
            return False
        first = list(islice(self.counts, 50))
        return sum(len(str(cell)) for cell in first) <= _LONGEST_NAME * len(first)

    def numbers(self) -> Floats:
        return np.array([cell for cell in self.cells if cell is not None], np.float64)


def role_of_numbers(
    name: Hashable, sample: FirstCells, named_like_label: bool, corner: bool
) -> Column:
    """`corner` says that it is the first column, where pandas and R save an index unnamed."""
    if is_identifier(name):
        return Column(name, Role.GROUP if sample.repeats else Role.UNUSED, Reason.IDENTIFIER)
    if is_unnamed(name):
        if sample.present < len(sample.cells) / 4:
            return Column(name, Role.UNUSED, Reason.MARGIN)
        whole = all(cell % 1 == 0 for cell in sample.counts)
        if (sample.unique and whole) or (corner and (sample.unique or whole)):
            return Column(name, Role.UNUSED, Reason.INDEX)
    reason = label_reason(name, sample.numbers()) if named_like_label else None
    if reason is None and are_barcodes(sample.cells):
        reason = Reason.LONG_DIGITS
    if reason is None:
        return Column(name, Role.VARIABLE, Reason.NUMBERS)
    return role_of_label(name, reason, sample)


def role_of_label(name: Hashable, reason: Reason, sample: FirstCells) -> Column:
    if reason in (Reason.NUMBERING, Reason.CODE, Reason.LONG_DIGITS):
        return Column(name, Role.GROUP if sample.repeats else Role.UNUSED, reason)
    return Column(name, Role.SUPPLEMENTARY, reason)


def role_of_text(name: Hashable, kind: ColumnType, sample: FirstCells) -> Column:
    if sample.cells and not sample.present:
        return Column(name, Role.UNUSED, Reason.EMPTY)
    reason = Reason.TEXT
    if is_identifier(name):
        reason = Reason.IDENTIFIER
    elif are_barcodes(islice(sample.counts, 50)):
        reason = Reason.LONG_DIGITS
    elif kind is ColumnType.DATE or all(DATE.match(str(c)) for c in islice(sample.counts, 20)):
        reason = Reason.DATES
    return Column(name, Role.GROUP if sample.repeats else Role.UNUSED, reason)


def naming_column(guessed: Sequence[Column], samples: dict[Hashable, FirstCells]) -> Hashable:
    """Of the columns that are neither fitted nor asked for, the best to name the rows, if any."""
    ranks = {reason: rank for rank, reason in enumerate((*_NAMING, *_NAMING_IF_ALONE))}
    able = [
        column
        for column in guessed
        if column.reason in ranks
        and column.role in (Role.UNUSED, Role.SUPPLEMENTARY)
        and samples[column.name].could_name_rows
    ]
    best = min(able, key=lambda c: (not samples[c.name].unique, ranks[c.reason]), default=None)
    return None if best is None else best.name


def could_be_category(column: Column) -> bool:
    """Whether `mixed` fits it. Dates and identifiers may repeat, and still measure nothing."""
    return column.role is Role.GROUP and column.reason in (Reason.TEXT, Reason.CODE)


def with_options(
    guess: Column, numeric: bool, choices: Choices, options: Options, annotation: bool = False
) -> Column:
    """A column's role, once the options have overruled the guess."""
    name, coded = guess.name, guess.name in choices.categorical
    mixed = options.mixed and not (options.variables or annotation)
    if (option := choices.option_of.get(name)) is not None:
        role = _ASKED_ROLES[option]
        if guess.reason is Reason.EMPTY and role in (Role.VARIABLE, Role.SUPPLEMENTARY):
            return guess
        if coded or not numeric:
            role = {Role.VARIABLE: Role.CATEGORY, Role.SUPPLEMENTARY: Role.GROUP}.get(role, role)
        return Column(name, role, Reason.ASKED)
    if coded:
        return Column(name, Role.CATEGORY if mixed else Role.GROUP, Reason.ASKED)
    if mixed and could_be_category(guess):
        return guess._replace(role=Role.CATEGORY)
    if options.variables and guess.role in (Role.VARIABLE, Role.SUPPLEMENTARY) and not annotation:
        return Column(name, Role.UNUSED, Reason.ASKED)
    return guess


def schema_of(names: Sequence[Hashable], columns: list[Column]) -> Schema:
    """A column that is not among `columns` is a variable."""
    others = {column.name for column in columns if column.role is not Role.VARIABLE}
    unfitted = tuple(c for c in columns if c.role not in (Role.VARIABLE, Role.CATEGORY))
    return Schema(
        [name for name in names if name not in others],
        row_names=next((column.name for column in unfitted if column.role is Role.ROW_NAMES), None),
        unfitted=unfitted,
        categories=tuple(column.name for column in columns if column.role is Role.CATEGORY),
    )
