"""What every format gives `data`, which types the columns, and the limits that they share."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from zipfile import ZipFile

import numpy as np
import polars as pl
from numpy.typing import NDArray

from eigenlens.errors import EigenlensError, InputError, UnavailableError
from eigenlens.names import printable
from eigenlens.notes import Note

MAX_COLUMNS = 1_000_000
BATCH_CELLS = 4_000_000  # 32 MB of float64


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a table, and where in their file each came from."""

    frame: pl.DataFrame
    place: str
    positions: Sequence[int]

    def locate(self, row: int) -> str:
        """Where a row of `frame` is, in words: "data.csv, line 17"."""
        return f"{self.place} {self.positions[row]}"

    def slice(self, start: int, stop: int) -> "Batch":
        """The rows from `start` up to `stop`, without a copy."""
        return Batch(self.frame[start:stop], self.place, self.positions[start:stop])

    def only(self, kept: NDArray[np.bool_]) -> "Batch":
        """The rows that a mask marks."""
        return Batch(self.frame.filter(kept), self.place, np.asarray(self.positions)[kept].tolist())


@dataclass(frozen=True)
class RawBatch(Batch):
    """Rows as a format holds them, with the bytes read so far and the rows passed over.

    `blank` rows hold nothing, and the `hollow` ones among them have cells, all empty.
    """

    done: int = 0
    blank: Sequence[int] = ()
    hollow: Sequence[int] = ()
    remarks: Sequence[int] = ()


@dataclass(frozen=True)
class Plain:
    """Columns expected to hold bare numbers, which a format may parse at once where they do."""

    columns: frozenset[str] = frozenset()
    decimal: str = "."
    gap: str | None = None


@dataclass
class RawTable:
    """One file's cells, in named columns. This base class holds them in memory.

    Attributes
    ----------
    head
        The first rows, or all of them, from which the columns' types are judged.
    notes
        What was skipped or assumed. Complete after a whole pass.
    delimiter
        Of a text file, where it hints at the decimal mark.
    declared
        Whether the format declares each column's type, so that digits stored as text are codes.
    row_names
        The column that the file says names its rows, as a saved pandas index does.
    applied
        The selectors of `variables` and `exclude` that chose among the columns before transposing.
    """

    label: str
    size: int
    head: RawBatch
    notes: list[Note] = field(default_factory=list)
    delimiter: str | None = None
    declared: bool = False
    row_names: str | None = None
    applied: frozenset[str] = frozenset()

    def blocks(self, plain: Plain) -> Iterator[RawBatch]:
        """All rows, in order."""
        yield self.head


def batch_rows(width: int) -> int:
    """The most rows in a batch."""
    return max(1, BATCH_CELLS // max(1, width))


def rows_to_judge(width: int) -> int:
    """How many rows are looked at to judge a table's layout and types."""
    return min(1000, max(12, 50_000 // max(1, width)))


def check_width(width: int, label: str) -> None:
    """Refuse a table with more columns than the limit."""
    if width > MAX_COLUMNS:
        raise InputError(
            "too-many-columns",
            "{file} has {columns:,} columns, and the limit is {limit:,}. "
            "Save it as a .npy array instead.",
            file=label,
            columns=width,
            limit=MAX_COLUMNS,
        )


def empty_file(label: str) -> InputError:
    """The error for a file or sheet with nothing in it."""
    return InputError("empty-file", "{file} is empty. Check that it was saved in full.", file=label)


def no_rows(label: str) -> InputError:
    """The error for a table that is only a header."""
    return InputError(
        "no-rows", "{file} has a header but no rows. Check that it was saved in full.", file=label
    )


@cache
def _first_process() -> int:
    """The process that first used Polars. A forked child inherits its parent's answer."""
    return os.getpid()


def refuse_after_fork() -> None:
    """Call before using Polars, which in a forked child waits for its parent's threads for ever."""
    if _first_process() != os.getpid():
        raise UnavailableError(
            "forked",
            "This process was forked from one that had used Polars, which would now hang. "
            'Start processes with multiprocessing.get_context("spawn").',
        )


def members(archive: ZipFile) -> list[str]:
    """The files in a zip archive, without its folders and what macOS adds."""
    return [n for n in archive.namelist() if not (n.endswith("/") or n.startswith("__MACOSX/"))]


@contextmanager
def reading(label: str, kind: str) -> Iterator[None]:
    """Report whatever a library raises on a damaged file as bad input."""
    try:
        yield
    except (EigenlensError, MemoryError):
        raise
    except BaseException as error:
        # A panic in a library written in Rust is not an Exception.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        reason = printable(str(error).strip().partition("\n")[0] or type(error).__name__, 120)
        raise InputError(
            "damaged-file",
            "{file} cannot be read as {kind}: it is damaged, cut short or of another kind "
            "({reason}). Save or copy it again.",
            file=label,
            kind=kind,
            reason=reason,
        ) from error
