"""What a report holds of individual rows, said at its top for whoever passes it on."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from eigenlens.names import counted, listing
from eigenlens.notes import Note
from eigenlens.present.document import sentences
from eigenlens.wording import Audience

NO_ROWS = "This page holds nothing of individual rows."

# The fields of a note that hold a row's name, its place or its cells. "text" may hold anything.
_ROW_FIELDS = frozenset(["row", "where", "first", "cell", "cells", "values", "text"])
_ROW_CODES = frozenset(["columns-not-transposed"])  # which would have become rows
_PLACE_FIELDS = frozenset(["file", "files", "where", "first"])  # as in "data/a.csv, line 17"
_FOLDERS = re.compile(r".*[/\\]")


class RowsHeld(NamedTuple):
    scored: int  # the rows whose scores are held
    total: int
    named: bool
    groups: Sequence[str]  # the columns whose level is held for each row
    binned: Sequence[str]  # the columns of numbers that are held as ranges
    shaded: str | None  # the column of numbers that a figure is coloured by, on a fine scale
    observed: int  # the flagged rows of which one value is listed


def disclosure(held: RowsHeld | None) -> str:
    if held is None:
        return NO_ROWS
    rows = f"all {counted(held.total, 'row')}"
    if held.scored < held.total:
        rows = f"{held.scored:,} of the {held.total:,} rows"
    clauses = [f"the {'names' if held.named else 'numbers'} and scores of {rows}"]
    if held.groups:
        clauses.append(f"their {listing(held.groups, 12)}")
    if held.binned:
        which = listing(held.binned) if len(held.binned) <= 3 else f"{len(held.binned)} columns"
        clauses.append(f"their values of {which}, only as wide ranges")
    if held.shaded is not None:
        clauses.append(f"their {listing([held.shaded])} as a colour")
    if held.observed:
        each = "" if held.observed == 1 else "each of "
        clauses.append(f"one exact value of {each}{counted(held.observed, 'flagged row')}")
    return sentences(
        f"This page holds data on individual rows: {'; '.join(clauses)}.",
        "A row's values can be estimated from its scores.",
    )


def notes_for_reader(notes: Sequence[Note], shows_rows: bool) -> list[str]:
    """For a reader. A note that points to a row is only counted, unless rows are shown."""
    kept = [note for note in notes if shows_rows or not _points_to_a_row(note)]
    texts = [_without_folders(note).text(Audience.READER) for note in kept]
    if withheld := len(notes) - len(kept):
        texts.append(f"This page leaves out {counted(withheld, 'note')} on individual rows.")
    return texts


def _points_to_a_row(note: Note) -> bool:
    return note.code in _ROW_CODES or not _ROW_FIELDS.isdisjoint(note.fields)


def _without_folders(note: Note) -> Note:
    def cut(place: object) -> object:
        if isinstance(place, list | tuple):
            return list(map(cut, place))
        return _FOLDERS.sub("", place) if isinstance(place, str) else place

    places = {name: cut(note.fields[name]) for name in _PLACE_FIELDS & note.fields.keys()}
    return Note(note.code, **note.fields | places)
