"""What each column of a table is for. `inference` decides it once, and a model keeps it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from functools import cached_property
from typing import Any, NamedTuple

Names = tuple[Hashable, ...]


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
    TEXT = auto()
    DATES = auto()
    IDENTIFIER = auto()
    EMPTY = auto()
    INDEX = auto()
    MARGIN = auto()


# What is said of one column and of several: by its role, or for an unused one by the reason.
_PHRASES: dict[Role | Reason, tuple[str, str]] = {
    Role.ROW_NAMES: ("names the rows", "name the rows"),
    Role.GROUP: ("groups the rows", "group the rows"),
    Role.SUPPLEMENTARY: ("is supplementary", "are supplementary"),
    Role.WEIGHTS: ("weighs the rows", "weigh the rows"),
    Role.EXCLUDED: ("is excluded", "are excluded"),
    Reason.ASKED: ("is not used", "are not used"),
    Reason.TEXT: ("is text", "are text"),
    Reason.DATES: ("holds dates", "hold dates"),
    Reason.IDENTIFIER: ("is an identifier", "are identifiers"),
    Reason.EMPTY: ("is empty", "are empty"),
    Reason.INDEX: ("is a running index", "are running indices"),
    Reason.MARGIN: ("is mostly empty", "are mostly empty"),
}


class Column(NamedTuple):
    """A column that is not fitted."""

    name: Hashable
    role: Role
    reason: Reason

    def phrase(self, several: bool = False) -> str:
        """What follows its name in a sentence: "names the rows"."""
        return _PHRASES[self.reason if self.role is Role.UNUSED else self.role][several]


@dataclass(frozen=True)
class Schema:
    variables: Sequence[Any]  # the columns of numbers that go into the fit
    width: int | None = None  # of the table, where its columns have positions but no names
    row_names: Hashable = None  # a column, or the name of a frame's index
    unfitted: tuple[Column, ...] = ()
    categories: Names = ()  # the columns fitted by their levels, which are in a block's `others`

    def having(self, role: Role) -> Names:
        return tuple(column.name for column in self.unfitted if column.role is role)

    @cached_property
    def groups(self) -> Names:
        return self.having(Role.GROUP)

    @cached_property
    def numbers(self) -> Names:
        """The supplementary numbers."""
        return self.having(Role.SUPPLEMENTARY)

    @cached_property
    def weights(self) -> Hashable:
        return next(iter(self.having(Role.WEIGHTS)), None)

    @property
    def ignored(self) -> Names:
        """The columns that need not hold numbers, whatever they look like."""
        return (self.row_names, *self.having(Role.EXCLUDED))

    @cached_property
    def for_new_rows(self) -> "Schema":
        """New rows are not weighted, so they need not have that column."""
        unfitted = (
            column._replace(role=Role.UNUSED) if column.role is Role.WEIGHTS else column
            for column in self.unfitted
        )
        return replace(self, unfitted=tuple(unfitted))

    def to_record(self) -> dict[str, Any]:
        """As a model file holds it."""
        return {
            "variables": list(self.variables),
            "width": self.width,
            "row_names": self.row_names,
            "unfitted": [column._asdict() for column in self.unfitted],
            "categories": list(self.categories),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Schema":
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
        )
