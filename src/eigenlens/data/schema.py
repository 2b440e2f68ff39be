"""What each column of a table is for. `inference` decides it once, and a model keeps it."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from functools import cached_property
from typing import Any, NamedTuple

Names = tuple[Hashable, ...]
AnswerScale = Mapping[str, int]
"""The score of each answer, in lower case."""


class Role(StrEnum):
    VARIABLE = auto()
    CATEGORY = auto()  # fitted by the indicators of its levels
    ROW_NAMES = auto()
    GROUP = auto()  # described by its levels, and not fitted
    SUPPLEMENTARY = auto()  # numbers that are described, and not fitted
    WEIGHTS = auto()
    EXCLUDED = auto()  # its values reach no report, figure or model
    UNUSED = auto()


class Reason(StrEnum):
    """Why a column has its role."""

    ASKED = auto()
    NUMBERS = auto()
    ANSWERS = auto()  # words on an ordered scale
    TEXT = auto()
    DATES = auto()
    IDENTIFIER = auto()
    EMPTY = auto()
    INDEX = auto()
    MARGIN = auto()  # jottings beside the table
    METADATA = auto()
    TOTAL = auto()  # the sum of the variables beside it
    UNCERTAINTY = auto()  # of another column's values
    REFERENCE = auto()  # a value measured beside a spectrum
    LONG_DIGITS = auto()  # more than a float holds, as barcodes have
    # Numbers that label a row, by their name or as a first column that counts or dates the rows:
    NUMBERING = auto()
    DATE_PART = auto()
    COORDINATE = auto()
    WAVELENGTH = auto()
    CODE = auto()


# What is said of one column and of several.
_ROLE_PHRASES = {
    Role.VARIABLE: ("is fitted", "are fitted"),
    Role.CATEGORY: ("is fitted as categories", "are fitted as categories"),
    Role.ROW_NAMES: ("names the rows", "name the rows"),
    Role.GROUP: ("groups the rows", "group the rows"),
    Role.SUPPLEMENTARY: ("is supplementary", "are supplementary"),
    Role.WEIGHTS: ("weighs the rows", "weigh the rows"),
    Role.EXCLUDED: ("is excluded", "are excluded"),
    Role.UNUSED: ("is not used", "are not used"),
}
_UNUSED_PHRASES = {
    Reason.TEXT: ("is text", "are text"),
    Reason.DATES: ("holds dates", "hold dates"),
    Reason.IDENTIFIER: ("is an identifier", "are identifiers"),
    Reason.LONG_DIGITS: ("is an identifier", "are identifiers"),
    Reason.EMPTY: ("is empty", "are empty"),
    Reason.INDEX: ("is a running index", "are running indices"),
    Reason.MARGIN: ("is mostly empty", "are mostly empty"),
}
_LABEL_NOUNS = {
    Reason.NUMBERING: ("an identifier", "identifiers"),
    Reason.DATE_PART: ("part of a date", "parts of dates"),
    Reason.COORDINATE: ("a coordinate", "coordinates"),
    Reason.WAVELENGTH: ("a wavelength", "wavelengths"),
    Reason.CODE: ("a code", "codes"),
}
LABEL_REASONS = frozenset(_LABEL_NOUNS)
_NOUNS = {
    **_LABEL_NOUNS,
    Reason.TOTAL: ("a total", "totals"),
    Reason.UNCERTAINTY: ("an uncertainty", "uncertainties"),
    Reason.REFERENCE: ("a reference value", "reference values"),
}


class Column(NamedTuple):
    name: Hashable
    role: Role
    reason: Reason

    def phrase(self, several: bool = False) -> str:
        """What follows its name in a sentence: "names the rows"."""
        form = 1 if several else 0
        if self.role is Role.UNUSED and self.reason in _UNUSED_PHRASES:
            return _UNUSED_PHRASES[self.reason][form]
        phrase = _ROLE_PHRASES[self.role][form]
        return f"{phrase}, as {_NOUNS[self.reason][form]}" if self.reason in _NOUNS else phrase


@dataclass(frozen=True)
class Reading:
    """How cells of text became numbers in the fit, so that new rows are read alike."""

    scales: Mapping[Hashable, AnswerScale] = field(default_factory=dict)
    decimal_commas: Names = ()  # of a frame's columns; a file shows its own
    censored: str | None = None
    detection_limits: Mapping[Hashable, float] = field(default_factory=dict)
    na: tuple[str, ...] = ()  # the user's codes for a missing value in the fitted file
    keep_totals: bool = False

    def to_record(self) -> dict[str, Any]:
        """Names need not be text, so they cannot be keys."""
        return {
            "scales": [{"name": name, "scores": dict(x)} for name, x in self.scales.items()],
            "decimal_commas": list(self.decimal_commas),
            "censored": self.censored,
            "na": list(self.na),
            "keep_totals": self.keep_totals,
            "detection_limits": [
                {"name": name, "limit": limit} for name, limit in self.detection_limits.items()
            ],
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Reading":
        return cls(
            {each["name"]: dict(each["scores"]) for each in record["scales"]},
            tuple(record["decimal_commas"]),
            record["censored"],
            {each["name"]: float(each["limit"]) for each in record["detection_limits"]},
            tuple(record.get("na", ())),
            bool(record.get("keep_totals")),
        )


_PLAIN_READING = Reading()


@dataclass(frozen=True)
class Schema:
    variables: Sequence[Any]  # the columns of numbers that go into the fit
    width: int | None = None  # of the table, where its columns have positions but no names
    row_names: Hashable = None  # a column, or the name of a frame's index
    unfitted: tuple[Column, ...] = ()
    categories: Names = ()  # the columns fitted by their levels, which are in a block's `others`
    reading: Reading = _PLAIN_READING
    has_totals: bool = False  # the fitted frame had rows of totals, which were left out
    new_rows: bool = False  # it reads rows that were not fitted, of which only variables matter

    def having(self, role: Role) -> Names:
        return tuple(column.name for column in self.unfitted if column.role is role)

    @cached_property
    def groups(self) -> Names:
        return self.having(Role.GROUP)

    @cached_property
    def supplementary(self) -> Names:
        """The columns of numbers that are described, and not fitted."""
        return self.having(Role.SUPPLEMENTARY)

    @cached_property
    def weights(self) -> Hashable:
        return next(iter(self.having(Role.WEIGHTS)), None)

    @cached_property
    def described(self) -> frozenset[Hashable]:
        """The columns beside the variables that a fit reads."""
        names = (self.row_names, self.weights, *self.supplementary, *self.groups, *self.categories)
        return frozenset(name for name in names if name is not None)

    @cached_property
    def required_numbers(self) -> Names:
        """The columns beside the variables in which a word is an error."""
        return tuple(
            column.name
            for column in self.unfitted
            if column.role in (Role.SUPPLEMENTARY, Role.WEIGHTS)
            and column.reason is Reason.ASKED
            and not self.new_rows
        )

    @property
    def ignored(self) -> Names:
        """The columns that are kept as typed, whatever they look like."""
        return (self.row_names, *self.having(Role.EXCLUDED))

    @cached_property
    def for_new_rows(self) -> "Schema":
        """New rows are not weighted, so they need not have that column."""
        unfitted = (
            column._replace(role=Role.UNUSED) if column.role is Role.WEIGHTS else column
            for column in self.unfitted
        )
        return replace(self, unfitted=tuple(unfitted), new_rows=True)

    def to_record(self) -> dict[str, Any]:
        """As a model file holds it."""
        return {
            "variables": list(self.variables),
            "width": self.width,
            "row_names": self.row_names,
            "unfitted": [column._asdict() for column in self.unfitted],
            "categories": list(self.categories),
            "reading": self.reading.to_record(),
            "has_totals": self.has_totals,
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Schema":
        """The last three keys may be absent, as they are from a model of format 1."""
        unfitted = (
            Column(each["name"], Role(each["role"]), Reason(each["reason"]))
            for each in record["unfitted"]
        )
        return cls(
            list(record["variables"]),
            record["width"],
            record["row_names"],
            tuple(unfitted),
            tuple(record.get("categories", ())),
            Reading.from_record(record["reading"]) if "reading" in record else _PLAIN_READING,
            bool(record.get("has_totals")),
        )
