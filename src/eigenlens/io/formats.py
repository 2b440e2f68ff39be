"""From paths to a table: each file's format is told by its first bytes, or else by its name."""

from __future__ import annotations

from pathlib import Path

from eigenlens.errors import InputError
from eigenlens.io.options import ReadOptions
from eigenlens.io.paths import STDIN, rereadable
from eigenlens.io.raw import RawTable, members, reading
from eigenlens.names import listing, printable

_SIGNATURES = {
    b"PAR1\x15": "Parquet",
    b"ARROW1\0": "Arrow",
    b"\xff\xff\xff\xff": "an Arrow stream",
    b"PK\x03\x04": "zip",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"\x93NUMPY": "npy",
    b"%%MatrixMarket": "mtx",
    b"$FL2": "sav",
    b"$FL3": "sav",
    b"<stata_dta>": "dta",
}
_SUFFIXES = {
    ".npz": "npz",
    ".h5ad": "h5ad",
    ".mtx.gz": "mtx",
    ".parquet": "Parquet",
    ".dta": "dta",
    ".por": "por",
    ".sas7bdat": "sas7bdat",
    ".xpt": "xport",
}
_TEXTS = ("", ".csv", ".tsv", ".txt", ".tab", ".dat", ".data")
ARRAYS = ("npy", "npz", "mtx", "h5ad")
_STATISTICAL = ("sav", "por", "dta", "sas7bdat", "xport")


def identify(path: Path) -> tuple[Path, str, str]:
    """A path that can be read twice, its name in messages, and its format."""
    label = "standard input" if path == STDIN else printable(path)
    name = path.name.lower()
    try:
        path = rereadable(path).absolute()
        with path.open("rb") as file:
            start = file.read(16)
    except OSError as error:
        raise InputError(f"Cannot read {label}: {error.strerror}.") from error
    if not start:
        raise InputError(f"{label} is empty. Check that it was saved in full.")
    kinds = [kind for suffix, kind in _SUFFIXES.items() if name.endswith(suffix)]
    kinds += [kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)]
    kind = kinds[0] if kinds else "text"
    return path, label, _zipped_kind(path, label) if kind == "zip" else kind


def _zipped_kind(path: Path, label: str) -> str:
    """Most workbooks are zip archives, and so is a zipped text file."""
    from zipfile import ZipFile

    with reading(label, "a workbook or a zip archive"), ZipFile(path) as archive:
        names = members(archive)
    if any(name.startswith("xl/") or name == "content.xml" for name in names):
        return "workbook"
    if len(names) == 1 and Path(names[0]).suffix.lower() in _TEXTS:
        return "text"
    raise InputError(
        f"{label} is a zip archive of {listing(names) or 'no files'}, and only one that holds a "
        "single text file is read as it is. Unpack it, and name the table."
    )


def open_raw(path: Path, label: str, kind: str, options: ReadOptions) -> RawTable:
    from eigenlens.io import columnar, delimited

    if kind == "text":
        source = delimited.open_delimited(path, label, options)
    elif kind == "workbook":
        from eigenlens.io.workbook import open_workbook

        source = open_workbook(path, label, options)
    elif kind in _STATISTICAL:
        source = columnar.open_statistical(path, label, kind, options)
    else:
        source = columnar.open_columnar(path, label, kind)
    return source
