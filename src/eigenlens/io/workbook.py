"""A sheet of an xlsx, xlsb, xls or ods workbook."""

import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from itertools import takewhile
from pathlib import Path
from typing import Any

import polars as pl
from python_calamine import (
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from eigenlens.errors import InputError
from eigenlens.io.cells import meanings, typed_out
from eigenlens.io.layout import Row, data_rows, find_layout, no_rows
from eigenlens.io.options import ReadOptions
from eigenlens.io.raw import RawBatch, RawTable, reading, sample_rows
from eigenlens.io.triangle import open_matrix
from eigenlens.names import listing, quoted, suggestion

MAX_CELLS = 50_000_000
MAX_UNPACKED_BYTES = 2 << 30
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>/]*>')


def open_workbook(path: Path, label: str, options: ReadOptions) -> RawTable:
    """The table in a workbook's sheet."""
    label, rows, notes = _sheet(path, label, options.sheet)
    size = path.stat().st_size
    if options.matrix:
        matrix = open_matrix(list(map(_as_text, rows)), label, "row", size, options, spaced=False)
        return replace(matrix, notes=notes + matrix.notes)
    filled = (row for row in rows if not row.is_blank())
    wanted = range(sample_rows(len(rows[0].fields)) if rows else 0)
    last = max((row.number for _, row in zip(wanted, filled, strict=False)), default=0)
    head = [_as_text(row) for row in takewhile(lambda row: row.number <= last, rows)]
    layout = find_layout(head, label, "row", options)
    data, *passed = data_rows(row for row in rows if row.number >= layout.start)
    if not data:
        raise no_rows(label)
    columns = zip(layout.names, zip(*(row.fields for row in data), strict=True), strict=True)
    frame = pl.DataFrame([_column(name, values) for name, values in columns])
    block = RawBatch(frame, f"{label}, row", [row.number for row in data], size, *passed)
    return RawTable(label, size, block, notes + layout.notes)


def _sheet(path: Path, label: str, wanted: str | None) -> tuple[str, list[Row], list[str]]:
    """The label, rows and notes of the sheet named, or of the first that has a table of numbers."""
    # Given a path, calamine would go by its suffix, which may be wrong or absent.
    with reading(label, "a workbook"), path.open("rb") as file:
        _check_size(path, label)
        book = CalamineWorkbook.from_filelike(file)
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        names = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        if wanted is not None:
            names = [_named(wanted, [each.name for each in sheets], label)]
        name, rows = names[0], _rows(book, names[0])
        if names[1:] and not _has_numbers(rows):
            later = ((other, _rows(book, other)) for other in names[1:])
            name, rows = next((pair for pair in later if _has_numbers(pair[1])), (name, rows))
    notes = []
    if others := [other for other in names if other != name]:
        notes.append(
            f"Read the sheet {quoted(name)} of {label}, and not {listing(others)}; "
            "--sheet chooses another."
        )
    return f"{label}, sheet {quoted(name)}", rows, notes


def _named(wanted: str, names: list[str], label: str) -> str:
    known = {str(at): name for at, name in enumerate(names, 1)}
    known |= {name.strip().casefold(): name for name in names}
    if (name := known.get(str(wanted).strip().casefold())) is None:
        raise InputError(f"{label} has no sheet {quoted(wanted)}. {suggestion(wanted, names)}")
    return name


def _rows(book: CalamineWorkbook, name: str) -> list[Row]:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges or []
    except MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), []
    (top, left), cells = sheet.start or (0, 0), sheet.to_python()
    # A label merged down over several rows belongs to each, but is stored in the first.
    for (first, column), (last, last_column) in merged:
        if column == last_column and first >= top and 0 <= column - left < sheet.width:
            for fields in cells[first - top + 1 : last - top + 1]:
                fields[column - left] = cells[first - top][column - left]
    return [Row(number, fields) for number, fields in enumerate(cells, top + 1)]


def _has_numbers(rows: list[Row]) -> bool:
    """Whether the first rows hold at least two rows of two numbers."""
    head = [_as_text(row).fields for row in rows[:100]]
    if not head:
        return False
    cells = meanings(pl.Series([cell for row in head for cell in row], dtype=pl.String))
    number = cells["point"].fill_null(cells["comma"]).is_not_null().to_numpy()
    return bool((number.reshape(len(head), -1).sum(axis=1) > 1).sum() > 1)


def _as_text(row: Row) -> Row:
    """The row with text in every field."""
    return Row(row.number, [_text(value) for value in row.fields])


def _text(value: object) -> str:
    return typed_out(value) if isinstance(value, float) else str(value)


def _column(name: str, values: Sequence[Any]) -> pl.Series:
    """A column of one type if its cells share one, or else of text for the typing layer."""
    cells = [None if value == "" else value for value in values]
    kinds = set(map(type, cells)) - {type(None)}
    if kinds and kinds <= {float, int, bool}:
        return pl.Series(name, cells, pl.Float64, strict=False)
    if kinds and kinds <= {date, datetime}:
        return pl.Series(name, cells, pl.Datetime if datetime in kinds else pl.Date, strict=False)
    return pl.Series(name, list(map(_text, values)), pl.String)


def _check_size(path: Path, label: str) -> None:
    """A sheet is held as a full grid, so one far-off cell could take all memory."""
    if not zipfile.is_zipfile(path):
        return
    advice = "Delete what lies outside the table, or save it as CSV."
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{label} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GB. {advice}"
            )
        for name in archive.namelist():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                continue
            with archive.open(name) as sheet:
                text = sheet.read(1 << 16)
                stated = _DIMENSION.findall(text)
                # The stated range also covers cells that are only formatted.
                if stated and _area(stated) <= MAX_CELLS:
                    continue
                corners: list[tuple[bytes, bytes]] = []
                while text:
                    if cells := _FILLED_CELL.findall(text):
                        corners += [cells[-1], max(cells, key=lambda c: (len(c[0]), c[0]))]
                    if corners and _area(corners) > MAX_CELLS:
                        raise InputError(
                            f"{label} has a sheet that spans more than the limit of "
                            f"{MAX_CELLS:,} cells. {advice}"
                        )
                    more = sheet.read(1 << 22)
                    text = more and text[-200:] + more


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    """The cells from A1 to the furthest of these references, each a column's letters and a row."""
    columns = (sum((c - 64) * 26**at for at, c in enumerate(each[::-1])) for each, _ in cells)
    return max(columns) * max(int(row) for _, row in cells)
