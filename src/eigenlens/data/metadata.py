"""A sample sheet, joined to the rows by their names."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import polars as pl

from eigenlens.data.adapters import Piece, as_piece, locator
from eigenlens.data.file_table import FileTable
from eigenlens.data.files import Files, is_path
from eigenlens.data.frames import NUMERIC, SAMPLE_ROWS, ColumnType, Frame, label_of
from eigenlens.data.inference import infer_schema
from eigenlens.data.label_names import FLOAT_DIGITS
from eigenlens.data.pandas_frames import PandasFrame
from eigenlens.data.polars_frames import PolarsFrame
from eigenlens.data.row_labels import Lookup, only_counts
from eigenlens.data.schema import Names, Schema
from eigenlens.data.type_hints import Purpose, TypeHints
from eigenlens.errors import InputError
from eigenlens.io.arrays import ArrayFile
from eigenlens.io.cells import whole_as_integers
from eigenlens.io.options import ReadOptions
from eigenlens.names import is_identifier
from eigenlens.options import Options

_INDEX = -1  # in place of a column's position
_FIRST_CELLS = 20  # that show whether a column could hold the names too
_MOST_KEYS = 50  # the sheet's first columns, among which its names are sought


@dataclass(frozen=True)
class MetadataJoin:
    """Adds the sheet's columns to any rows of one table."""

    key: Hashable | None  # the table's column to join by, or None for its index
    lookup: Lookup
    sheet: Frame  # without the column that was joined by
    names: Names  # of its columns, once joined

    def __call__(self, frame: Frame) -> Frame:
        positions = self.lookup.positions(self._labels_of(frame))
        if not self.names:
            return frame
        rows = self.sheet.rows(positions)
        types = rows.types()
        columns: dict[Hashable, Any] = {}
        for j, name in enumerate(self.names):
            if isinstance(rows, PolarsFrame) and isinstance(frame, PolarsFrame):
                columns[name] = rows.native.to_series(j)  # whole numbers and ordered levels stay so
            elif types[j] in NUMERIC:
                columns[name] = rows.columns([j]).to_numpy(float)[:, 0]
            elif isinstance(rows, PandasFrame) and frame.index() is not None:
                columns[name] = rows.native.iloc[:, j].array  # a categorical keeps its order
            else:
                columns[name] = rows.cells(j)
        return frame.with_columns(columns)

    def suits(self, top: Piece) -> bool:
        """Whether the first rows of another table are all in the sheet, and lack its columns."""
        if not isinstance(top, Frame) or not set(self.names).isdisjoint(top.names()):
            return False
        if self.key is None:
            # Any table has the rows 0, 1, 2, ..., so those alone do not show that it is the same.
            index = top.index()
            if index is None or (only_counts(index) and len(top) != len(self.sheet)):
                return False
        elif self.key not in top.names():
            return False
        return self.lookup.count_found(self._labels_of(top)) == len(top)

    def _labels_of(self, frame: Frame) -> list[Any]:
        return _labels(frame, _INDEX if self.key is None else frame.names().index(self.key))

    @classmethod
    def of(cls, top: Piece, metadata: Any, purpose: Purpose) -> "MetadataJoin | None":
        """The join that finds most of a table's first rows in the sheet, if there is a sheet."""
        if metadata is None:
            return None
        sheet = _open_sheet(metadata)
        if not isinstance(top, Frame) or not (keys := _keys(top, sheet, purpose)):
            raise InputError(
                "metadata-needs-names",
                "`metadata` is joined by the rows' names, and this table has none. Name the column "
                "that holds them with `id`.",
            )
        names, sheet_names = top.names(), sheet.names()
        key, at, lookup = _best_match(top.rows(slice(SAMPLE_ROWS)), keys, sheet)
        kept = [j for j in range(len(sheet_names)) if j != at]
        taken = set(map(str, names))
        joined = tuple(
            f"{name} (metadata)" if str(name := sheet_names[j]) in taken else sheet_names[j]
            for j in kept
        )
        return cls(None if key == _INDEX else names[key], lookup, sheet.columns(kept), joined)


def _best_match(top: Frame, keys: list[int], sheet: Frame) -> tuple[int, int, Lookup]:
    """The table's column and the sheet's that share most labels, and the lookup of the latter.

    Columns of one name are tried first, and the search ends where every row is found.
    """
    names, sheet_names = top.names(), sheet.names()
    candidates = list(range(min(len(sheet_names), _MOST_KEYS)))
    if (index := sheet.index()) is not None and (not only_counts(index) or keys == [_INDEX]):
        candidates.insert(0, _INDEX)
    pairs = [(key, at) for key in keys for at in candidates]
    alike = {
        (key, at)
        for key, at in pairs
        if _INDEX not in (key, at) and str(names[key]) == str(sheet_names[at])
    }
    labels = {key: _labels(top, key) for key in keys}
    lookups: dict[int, Lookup] = {}
    found: dict[tuple[int, int], int] = {}
    for key, at in sorted(pairs, key=lambda pair: pair not in alike):
        if at not in lookups:
            lookups[at] = Lookup(_labels(sheet, at), "metadata")
        found[key, at] = lookups[at].count_found(labels[key])
        if found[key, at] == len(top):
            break
    key, at = max(found, key=found.__getitem__)
    if at != _INDEX and (key, at) not in alike and found[key, at] == len(top):
        at = _among_rivals(sheet, at, labels[key])
    return key, at, lookups.get(at) or Lookup(_labels(sheet, at), "metadata")


def _among_rivals(sheet: Frame, first: int, labels: list[Any]) -> int:
    """Sample numbers and a run order may both hold 1 to n, and only one of them joins rightly."""
    names, own = sheet.names(), Lookup(_labels(sheet, first), "metadata")
    rivals, start = [first], sheet.rows(slice(_FIRST_CELLS))
    for at in range(first + 1, min(len(names), _MOST_KEYS)):
        if 2 * own.count_found(start.cells(at)) > len(start):
            cells = sheet.cells(at)
            same = list(map(label_of, cells)) == list(map(label_of, sheet.cells(first)))
            if not same and Lookup(cells, "metadata").count_found(labels) == len(labels):
                rivals.append(at)
    likely = [at for at in rivals if is_identifier(names[at])] or rivals
    if len(likely) > 1:
        raise InputError(
            "metadata-key-unclear",
            "In `metadata`, {names:list} each hold the rows' names, in different orders. Give the "
            "right one the name of the table's column of names, or call it id.",
            names=[names[at] for at in likely],
        )
    return likely[0]


def _labels(frame: Frame, column: int) -> list[Any]:
    return list(frame.index().tolist()) if column == _INDEX else frame.cells(column)


def _keys(top: Frame, sheet: Frame, purpose: Purpose) -> list[int]:
    """What the table could be joined by: its rows' names, or a label that the sheet has too."""
    names = top.names()
    if isinstance(purpose, Schema):
        schema = purpose
    else:
        own_id = purpose.id if str(purpose.id) in map(str, names) else None
        schema = infer_schema(top, Options(id=own_id), locator(top)).schema
    keys = [names.index(schema.row_names)] if schema.row_names in names else []
    shared = set(map(str, sheet.names())) - set(map(str, schema.variables))
    index = top.index()
    if index is not None and not only_counts(index):
        keys.append(_INDEX)
    keys += [j for j, name in enumerate(names) if str(name) in shared and j not in keys]
    return keys or ([] if index is None else [_INDEX])


def _open_sheet(metadata: Any) -> Frame:
    if is_path(metadata):
        raw = Files(metadata, ReadOptions()).raw
        if not isinstance(raw, ArrayFile):
            hints = TypeHints(optional=frozenset(raw[0].head.frame.columns))
            batches = FileTable(raw, ReadOptions(), hints, watch_codes=False).batches()
            cells = pl.concat(batch.frame for batch in batches)
            limit = 10.0**FLOAT_DIGITS  # longer integers would be taken for identifiers
            return PolarsFrame(pl.DataFrame([whole_as_integers(each, limit) for each in cells]))
    else:
        sheet = (
            metadata.to_frame() if hasattr(metadata, "iloc") and metadata.ndim == 1 else metadata
        )
        if isinstance(sheet := as_piece(sheet), Frame) and sheet.names():
            plain = [j for j, kind in enumerate(sheet.types()) if kind is not ColumnType.OTHER]
            return sheet.columns(plain)
    raise InputError(
        "metadata-not-a-table",
        "`metadata` must be a table with named columns and a row for each sample.",
    )
