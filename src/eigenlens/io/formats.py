"""From paths to a table: each file's format is told by its first bytes, or else by its name."""

from pathlib import Path
from zipfile import ZipFile

from eigenlens.errors import InputError
from eigenlens.io.columnar import open_columnar, open_statistical
from eigenlens.io.delimited import open_delimited
from eigenlens.io.options import ReadOptions
from eigenlens.io.paths import STDIN, rereadable
from eigenlens.io.raw import RawTable, empty_file, members, reading, refuse_after_fork
from eigenlens.io.workbook import open_workbook
from eigenlens.names import printable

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
        raise InputError(
            "unreadable", "Cannot read {file}: {reason}.", file=label, reason=error.strerror
        ) from error
    if not start:
        raise empty_file(label)
    kinds = [kind for suffix, kind in _SUFFIXES.items() if name.endswith(suffix)]
    kinds += [kind for signature, kind in _SIGNATURES.items() if start.startswith(signature)]
    kind = kinds[0] if kinds else "text"
    return path, label, _zipped_kind(path, label) if kind == "zip" else kind


def _zipped_kind(path: Path, label: str) -> str:
    """Most workbooks are zip archives, and so is a zipped text file."""
    with reading(label, "a workbook or a zip archive"), ZipFile(path) as archive:
        names = members(archive)
    if any(name.startswith("xl/") or name == "content.xml" for name in names):
        return "workbook"
    if len(names) == 1 and Path(names[0]).suffix.lower() in _TEXTS:
        return "text"
    if not names:
        raise empty_file(label)
    raise InputError(
        "zip-archive",
        "{file} is a zip archive of {names:list}, and only one that holds a single text file is "
        "read as it is. Unpack it, and name the table.",
        file=label,
        names=names,
    )


def open_raw(path: Path, label: str, kind: str, options: ReadOptions) -> RawTable:
    """The table in a file of any format but those of `ARRAYS`."""
    refuse_after_fork()
    options.check_suits(kind, label)
    if kind == "text":
        return open_delimited(path, label, options)
    if kind == "workbook":
        return open_workbook(path, label, options)
    if kind in _STATISTICAL:
        return open_statistical(path, label, kind, options)
    return open_columnar(path, label, kind)
