"""A sheet of an xlsx, xlsb, xls or ods workbook."""

import fnmatch
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from itertools import islice, takewhile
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
from eigenlens.io.layout import find_layout
from eigenlens.io.options import ReadOptions
from eigenlens.io.raw import RawBatch, RawTable, empty_file, no_rows, reading, rows_to_judge
from eigenlens.io.rows import Body, Row
from eigenlens.io.triangle import open_printed_matrix
from eigenlens.io.xlsx import check_size, uncalculated_cells
from eigenlens.names import quoted, suggestion
from eigenlens.notes import Note


def open_workbook(path: Path, label: str, options: ReadOptions) -> RawTable:
    """The table in a workbook's sheet."""
    label, rows, notes = _sheet(path, label, options)
    rows = [row for row in rows if row.number >= (options.header_row or 1)]
    size = path.stat().st_size
    if options.matrix:
        matrix = open_printed_matrix(
            list(map(_as_text, rows)), label, "row", size, options, spaced=False
        )
        return replace(matrix, notes=notes + matrix.notes)
    filled = (row.number for row in rows if not row.is_blank())
    last = max(islice(filled, rows_to_judge(len(rows[0].fields) if rows else 0)), default=0)
    head = [_as_text(row) for row in takewhile(lambda row: row.number <= last, rows)]
    layout = find_layout(head, label, "row", options)
    body = Body(layout)
    data, blank, hollow, remarks = body.sort(row for row in rows if row.number >= layout.start)
    if not data:
        raise no_rows(label)
    columns = zip(layout.names, zip(*(row.fields for row in data), strict=True), strict=True)
    frame = pl.DataFrame([_column(name, values) for name, values in columns])
    numbers = [row.number for row in data]
    batch = RawBatch(frame, f"{label}, row", numbers, size, blank, hollow, remarks)
    return RawTable(label, size, batch, notes + layout.notes + body.notes(label, "row"))


def _sheet(path: Path, label: str, options: ReadOptions) -> tuple[str, list[Row], list[Note]]:
    """The label, rows and notes of the sheet named, or of the first that has a table of numbers."""
    # Given a path, calamine would go by its suffix, which may be wrong or absent.
    with reading(label, "a workbook"), path.open("rb") as file:
        check_size(path, label)
        book = CalamineWorkbook.from_filelike(file)
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        names = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
        if options.sheet is not None:
            names = [_named(options.sheet, [each.name for each in sheets], label)]
        if not names:
            raise empty_file(label)

        def read(name: str) -> tuple[str, list[Row]]:
            rows, left = _rows(book, name)
            where = f"{label}, sheet {quoted(name)}"
            _check_formulas(uncalculated_cells(path, name), rows, left, where, options)
            return name, rows

        name, rows = read(names[0])
        if names[1:] and not _has_numbers(rows):
            later = (each for each in map(read, names[1:]) if _has_numbers(each[1]))
            name, rows = next(later, (name, rows))
    others = [other for other in names if other != name]
    notes = [Note("sheet-chosen", sheet=name, file=label, others=others)] if others else []
    return f"{label}, sheet {quoted(name)}", rows, notes


def _named(wanted: str, names: list[str], label: str) -> str:
    known = {str(at): name for at, name in enumerate(names, 1)}
    known |= {name.strip().casefold(): name for name in names}
    if (name := known.get(str(wanted).strip().casefold())) is None:
        raise InputError(
            "no-such-sheet",
            "{file} has no sheet {sheet:quoted}. {suggestion}",
            file=label,
            sheet=wanted,
            suggestion=suggestion(wanted, names),
        )
    return name


def _check_formulas(
    uncalculated: dict[int, str], rows: list[Row], left: int, label: str, options: ReadOptions
) -> None:
    """Refuse a formula that has no value, unless its column is not to be read as numbers."""
    for column, cell in uncalculated.items():
        at = column - left
        top = {_text(row.fields[at]) for row in rows[:100] if 0 <= at < len(row.fields)}
        if _may_be_wanted(top, options):
            raise InputError(
                "formulas-not-calculated",
                "{file}: the formula in {cell} has never been calculated, so the file does not "
                "hold its value. Open the workbook in a spreadsheet program, and save it.",
                file=label,
                cell=cell,
            )


def _may_be_wanted(top: set[str], options: ReadOptions) -> bool:
    """Judged by a column's first cells, as its name is among them. A range may hold any column."""

    def selected(selectors: Sequence[str]) -> bool:
        return any(each in top or fnmatch.filter(top, each) for each in selectors)

    if top.intersection(options.text) or selected(options.exclude):
        return False
    if options.transpose or any(":" in each or "," in each for each in options.variables):
        return True
    return not options.variables or selected(options.variables)


def _rows(book: CalamineWorkbook, name: str) -> tuple[list[Row], int]:
    """A sheet's rows, and the number of empty columns that they leave out on the left."""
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
    return [Row(number, fields) for number, fields in enumerate(cells, top + 1)], left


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
    """A column of one type if its cells share one, or else of text."""
    cells = [None if value == "" else value for value in values]
    kinds = set(map(type, cells)) - {type(None)}
    if kinds and kinds <= {float, int, bool}:
        return pl.Series(name, cells, pl.Float64, strict=False)
    if kinds and kinds <= {date, datetime}:
        return pl.Series(name, cells, pl.Datetime if datetime in kinds else pl.Date, strict=False)
    return pl.Series(name, list(map(_text, values)), pl.String)
