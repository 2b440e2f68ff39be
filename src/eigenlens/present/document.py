"""What every output is made of: sections of sentences, lists and tables, as plain data."""

from collections.abc import Sequence
from math import isfinite
from typing import NamedTuple


class Faint(str):
    """A cell of little weight: blank in plain text, and dimmed on a page."""


class Strong(str):
    """A salient cell, which a page sets in bold."""


class Grid(NamedTuple):
    """A table of formatted cells, whose first column labels the rows."""

    header: Sequence[str]
    body: Sequence[Sequence[str]]
    footer: Sequence[Sequence[str]] = ()
    title: str = ""  # where its section's does not say what it is
    note: str = ""


class Items(NamedTuple):
    items: Sequence[str]


Part = str | Grid | Items


class Section(NamedTuple):
    title: str
    parts: Sequence[Part]


def number(value: float, scale: float, decimals: int) -> str:
    """To fixed decimals among values of ordinary size, and else to as many significant digits."""
    if 0.1 <= scale < 1e6:
        return f"{value:z.{decimals}f}"
    return f"{value:z.{min(decimals, 2)}e}"


def significant(value: float) -> str:
    """Four digits, or all the whole ones. What is not finite is blank."""
    if not isfinite(value):
        return ""
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:z#.4g}".rstrip(".")


def sentences(*parts: str | None) -> str:
    """One paragraph of the sentences that are there."""
    return " ".join(filter(None, parts))
