"""What calamine does not tell of an xlsx file: a sheet's extent, and formulas without values."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree
from zipfile import ZipFile, is_zipfile

from eigenlens.errors import InputError

MAX_CELLS = 50_000_000
MAX_UNPACKED_BYTES = 2 << 30
_ADVICE = "Delete what lies outside the table, or save it as CSV."
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>/]*>')
_FORMULA = re.compile(rb"[<:]f[ >/]")
_FORMULA_CELL = re.compile(
    rb'<(?:\w+:)?c r="(?P<column>[A-Z]+)(?P<row>\d+)"(?P<attributes>[^>/]*)>\s*'
    rb"<(?:\w+:)?f\b[^>]*?(?:/>|>[^<]*</[\w:]+>)\s*(?:<(?:\w+:)?v>(?P<value>[^<]*))?"
)
_RECALCULATE = re.compile(rb'fullCalcOnLoad="(1|true)"')


def check_size(path: Path, label: str) -> None:
    """A sheet is held as a full grid, so one far-off cell could take all memory."""
    if not is_zipfile(path):
        return
    with ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                "workbook-too-large",
                "{file} unpacks to more than the limit of {gigabytes} GB. " + _ADVICE,
                file=label,
                gigabytes=MAX_UNPACKED_BYTES >> 30,
            )
        sheets = (n for n in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", n))
        if any(_spans_too_much(archive, sheet) for sheet in sheets):
            raise InputError(
                "sheet-too-large",
                "{file} has a sheet that spans more than the limit of {limit:,} cells. " + _ADVICE,
                file=label,
                limit=MAX_CELLS,
            )


def _spans_too_much(archive: ZipFile, sheet: str) -> bool:
    with archive.open(sheet) as file:
        stated = _DIMENSION.findall(file.read(1 << 16))
    if stated and _area(stated) <= MAX_CELLS:
        return False
    # The stated range also covers cells that are only formatted, so look at those with values.
    corners: list[tuple[bytes, bytes]] = []
    for text in _pieces(archive, sheet):
        if cells := _FILLED_CELL.findall(text):
            corners += [cells[-1], max(cells, key=lambda cell: (len(cell[0]), cell[0]))]
            if _area(corners) > MAX_CELLS:
                return True
    return False


def _pieces(archive: ZipFile, sheet: str) -> Iterator[bytes]:
    """A sheet's XML, cut after the end of a row."""
    with archive.open(sheet) as file:
        rest = b""
        while block := file.read(1 << 22):
            rows, end, partial = block.rpartition(b"row>")
            if end:
                yield rest + rows + end
            rest = partial if end else rest + block
        yield rest


def _area(cells: list[tuple[bytes, bytes]]) -> int:
    """The cells from A1 to the furthest of these references, each a column's letters and a row."""
    columns = max(_column_number(letters) for letters, _ in cells)
    return columns * max(int(row) for _, row in cells)


def _column_number(letters: bytes) -> int:
    """1 for A, and 27 for AA."""
    return sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(reversed(letters)))


def uncalculated_cells(path: Path, sheet: str) -> dict[int, str]:
    """For each column of a sheet, from 0, the first cell whose formula was never calculated.

    A library that writes formulas cannot calculate them. It stores no value, or else stores 0 for
    every one and asks for all to be calculated when the workbook is opened.
    """
    if not is_zipfile(path):
        return {}
    with ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return {}
        workbook = archive.read("xl/workbook.xml")
        empty: dict[bytes, bytes] = {}
        zero: dict[bytes, bytes] = {}
        some_calculated = not _RECALCULATE.search(workbook)
        pieces = _pieces(archive, _part(archive, workbook, sheet))
        # Rows of plain numbers have no "f" at all, which is far quicker to see.
        for text in (each for each in pieces if b"f" in each and _FORMULA.search(each)):
            for cell in _FORMULA_CELL.finditer(text):
                if cell["value"] == b"0":
                    zero.setdefault(cell["column"], cell["row"])
                elif cell["value"]:
                    some_calculated = True
                elif b't="str"' not in cell["attributes"]:  # which may rightly give empty text
                    empty.setdefault(cell["column"], cell["row"])
    found = empty if some_calculated else zero | empty
    return {_column_number(column) - 1: (column + row).decode() for column, row in found.items()}


def _part(archive: ZipFile, workbook: bytes, sheet: str) -> str:
    """The name in the archive of a sheet's XML."""
    listed = ElementTree.fromstring(workbook).iterfind(".//{*}sheet")
    entry = next(each for each in listed if each.get("name") == sheet)
    key = next(value for name, value in entry.items() if name.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") == key)
    # A target may be absolute, and its case need not be the archive's.
    wanted = str(PurePosixPath("/xl", target)).lstrip("/").lower()
    return next(name for name in archive.namelist() if name.lower() == wanted)
