"""Results as a workbook that is ready to read."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from io import BytesIO
from numbers import Real
from pathlib import Path
from typing import Any

import polars as pl
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from eigenlens import lazy_pandas as pd
from eigenlens.errors import InputError
from eigenlens.io.paths import PathLike, atomic, check_output
from eigenlens.io.raw import batch_rows
from eigenlens.names import is_identifier, printable

MAX_ROWS, MAX_COLUMNS = 1_048_576, 16_384
_SAMPLE = 1000  # rows from which widths and formats are chosen
_WIDEST = 90  # characters in a column, beyond which text wraps
_DIGITS = 15  # that Excel keeps of a number
_PLAIN_NUMBER = rf"^\s*[-+]?(0|[1-9][0-9]{{0,{_DIGITS - 1}}})(\.[0-9]+)?([eE][-+][0-9]{{1,2}})?\s*$"
_HEADER = {"bold": True, "bottom": 1, "bg_color": "#EEF1F5"}


def write_workbook(path: PathLike, sheets: Mapping[str, pd.DataFrame]) -> None:
    """Write each table to its own sheet, under its ``attrs["caption"]`` if it has one."""
    for table in sheets.values():
        _check_fits(len(table) + 3, table.shape[1] + 1, printable(path))
    with atomic(check_output(path, suffixes=[".xlsx"])) as draft, _workbook(draft) as book:
        for name, table in sheets.items():
            header = [str(table.index.name or ""), *map(str, table.columns)]
            cells = table.astype(object).where(table.notna(), None).to_numpy().tolist()
            rows = [(str(label), *row) for label, row in zip(table.index, cells, strict=True)]
            _Sheet(book, name, header, rows[:_SAMPLE], table.attrs.get("caption")).append(rows)


def write_sheet(path: Path, rows: pl.LazyFrame, label: str) -> None:
    """Write a long table to one sheet, a part at a time."""
    height, width = rows.select(pl.len()).collect().item(), len(rows.collect_schema())
    _check_fits(height + 1, width, label)
    rows, step = _in_excel_types(rows), batch_rows(width)
    first = rows.head(_SAMPLE).collect()
    with _workbook(path) as book:
        sheet = _Sheet(book, "Scores", first.columns, first.rows())
        for start in range(0, height, step):
            sheet.append(rows.slice(start, step).collect().iter_rows())


def _in_excel_types(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Integers too long for Excel as text, and numbers that were carried as text as numbers.

    Text stays text where it labels the rows, or where a leading zero or a digit would be lost.
    """
    columns = []
    for at, (name, dtype) in enumerate(rows.collect_schema().items()):
        column = pl.nth(at)
        number = column.cast(pl.String).str.strip_chars().cast(pl.Float64, strict=False)
        if dtype.is_integer():
            if rows.select((number.abs() >= 10**_DIGITS).any()).collect().item():
                column = column.cast(pl.String)
        elif dtype == pl.String and not is_identifier(name):
            lossless = column.str.contains(_PLAIN_NUMBER).all() & (
                number.n_unique() == column.n_unique()
            )
            names_rows = column.is_unique().all() & (at == 0)
            if rows.select(lossless & ~names_rows).collect().item():
                column = number
        columns.append(column)
    return rows.select(columns)


def _check_fits(rows: int, columns: int, label: str) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise InputError(
            "too-large-for-sheet",
            "Cannot write {path}: a sheet holds at most {rows:,} rows and {columns:,} columns. "
            "Write .csv or .parquet instead.",
            path=label,
            rows=MAX_ROWS,
            columns=MAX_COLUMNS,
        )


@contextmanager
def _workbook(path: Path) -> Iterator[xlsxwriter.Workbook]:
    """A workbook that is saved unless its block fails. Its rows wait in temporary files."""
    # It is zipped in memory, since a zip file that fails on disk fails again when it is collected.
    zipped = BytesIO()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        settings = {"constant_memory": True, "tmpdir": folder, "remove_timezone": True}
        book = xlsxwriter.Workbook(zipped, settings | {"use_zip64": True})
        book.set_properties({"created": datetime(2000, 1, 1)})  # the same call, the same bits
        yield book
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError that it wraps
    path.write_bytes(zipped.getbuffer())


class _Sheet:
    """A sheet with a frozen header, and columns formatted to suit a sample of its rows."""

    def __init__(
        self,
        book: xlsxwriter.Workbook,
        name: str,
        header: Sequence[str],
        sample: Sequence[Sequence[Any]],
        caption: str | None = None,
    ) -> None:
        self.sheet, self.row = book.add_worksheet(name), 0
        if caption:
            self.sheet.write_string(0, 0, caption, book.add_format({"bold": True, "font_size": 12}))
            self.row = 2
        self.formats = []
        for at, title in enumerate(header):
            style, width = _column_format([row[at] for row in sample if row[at] is not None])
            self.formats.append(book.add_format(style | {"valign": "top"}))
            self.sheet.set_column(at, at, min(_WIDEST, max(width, len(title))) + 2)
            align = {"align": "right" if "num_format" in style else "left"}
            self.sheet.write_string(self.row, at, title, book.add_format(_HEADER | align))
        self.row += 1
        self.sheet.freeze_panes(self.row, 1)

    def append(self, rows: Iterable[Sequence[Any]]) -> None:
        """Text is written as text, so that no name becomes a formula or a link."""
        sheet = self.sheet
        for row in rows:
            for at, (value, style) in enumerate(zip(row, self.formats, strict=True)):
                if _is_number(value):
                    sheet.write_number(self.row, at, value, style)
                elif isinstance(value, bool):
                    sheet.write_boolean(self.row, at, value, style)
                elif _is_date(value):
                    sheet.write_datetime(self.row, at, value, style)
                elif value is not None:
                    text = str(value)
                    if text.startswith("<r>") and text.endswith("</r>"):
                        text += " "  # or XlsxWriter would take it for its own markup
                    sheet.write_string(self.row, at, text, style)
            self.row += 1


def _is_number(value: Any) -> bool:
    real = type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))
    return real and math.isfinite(value)


def _is_date(value: Any) -> bool:
    return isinstance(value, date) and value.year >= 1900


def _column_format(values: list[Any]) -> tuple[dict[str, Any], int]:
    """The format and the width for a column of these values."""
    numbers = [abs(value) for value in values if _is_number(value)]
    if values and all(map(_is_date, values)):
        timed = any(isinstance(value, datetime) for value in values)
        form = "yyyy-mm-dd hh:mm:ss" if timed else "yyyy-mm-dd"
        return {"num_format": form}, len(form)
    width = max((len(str(value)) for value in values if not _is_number(value)), default=0)
    if not numbers:
        return {"text_wrap": width > _WIDEST}, width
    largest = max(numbers)
    whole = all(number % 1 == 0 for number in numbers)
    if 0 < largest < 1e-3 or largest >= (10**_DIGITS if whole else 1e12):
        return {"num_format": "0.00E+00"}, max(width, 9)
    decimals = 0 if whole else 3 if largest >= 0.1 else 5
    style = {"num_format": f"{0:.{decimals}f}", "text_wrap": width > _WIDEST}
    return style, max(width, 6, len(f"-{largest:.{decimals}f}"))
