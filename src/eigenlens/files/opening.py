"""From paths to a table: each file's format is told by its first bytes, or else by its name."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from eigenlens.errors import EigenlensWarning, InputError
from eigenlens.files.options import ReadOptions
from eigenlens.files.paths import STDIN, Paths, expand, rereadable
from eigenlens.files.source import Change, Source, members, reading
from eigenlens.names import listing, printable

if TYPE_CHECKING:
    import pandas as pd

    from eigenlens.files.arrays import ArrayFile
    from eigenlens.files.table import FileTable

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
_ARRAYS = ("npy", "npz", "mtx", "h5ad")
_STATISTICAL = ("sav", "por", "dta", "sas7bdat", "xport")


def open_table(paths: Paths, options: ReadOptions = ReadOptions()) -> FileTable | ArrayFile:  # noqa: B008
    """Open one file, or several with the same columns, reading no more of them than it must."""
    files = [_identify(path) for path in expand(paths)]
    for path, label, kind in files:
        if options.sheet is not None and kind != "workbook":
            raise InputError(f"{label} is not a workbook, so it has no sheets. Leave out --sheet.")
        if kind in _ARRAYS:
            from eigenlens.files.arrays import open_array

            if len(files) > 1:
                raise InputError(f"{label} is an array, which cannot be joined to other files.")
            return open_array(path, label, kind, options)

    from eigenlens.files.table import FileTable

    if len(files) > 1 and options.matrix:
        raise InputError(f"--matrix takes one file, and {len(files)} were named.")
    return FileTable(partial(_sources, files), options)


def _identify(path: Path) -> tuple[Path, str, str]:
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


def _sources(files: list[tuple[Path, str, str]], options: ReadOptions) -> list[Source]:
    return [_source(*file, options) for file in files]


def _source(path: Path, label: str, kind: str, options: ReadOptions) -> Source:
    from eigenlens.files import columnar, delimited

    if kind == "text":
        source = delimited.open_delimited(path, label, options)
    elif kind == "workbook":
        from eigenlens.files.workbook import open_workbook

        source = open_workbook(path, label, options)
    elif kind in _STATISTICAL:
        source = columnar.open_statistical(path, label, kind, options)
    else:
        source = columnar.open_columnar(path, label, kind)
    if options.transpose and not options.matrix:
        from eigenlens.files.transposing import transposed

        return transposed(source, options)
    return source


def read(
    path: Paths,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    na: str | float | Iterable[str | float] = (),
    transpose: bool = False,
    matrix: bool = False,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    text: str | Iterable[str] = (),
) -> pd.DataFrame:
    """Read a table as the command does: as it was saved, or with an error that says why not.

    Parameters
    ----------
    path : path, glob pattern or list of them
        Delimited text (also compressed), a workbook, Parquet, Arrow, an SPSS, Stata or SAS file,
        or an array. Several files with the same columns are one table. "-" is standard input.
    sheet : str, optional
        The sheet of a workbook. By default the first that holds a table of numbers.
    encoding : str, optional
        Of text that is not UTF-8, UTF-16 or Windows-1252.
    na : str, number or list of them
        More codes for a missing value, such as -99.
    transpose : bool
        Whether the file has a sample in each column and a variable in each row.
    matrix : bool
        Whether it is a correlation or covariance matrix, of which a triangle is enough.
    delimiter, decimal : str, optional
        The separator of fields and the decimal mark, where the file leaves them in doubt.
    header : bool, optional
        Whether the first row names the columns, where the file leaves it in doubt.
    text : str or list of str
        Columns to keep as text, whatever they hold.

    Returns
    -------
    pandas.DataFrame
        Every column: numbers as floats with NaN for gaps, and text as strings. A matrix has its
        labels as index and columns. ``.attrs["notes"]`` lists what was skipped or converted, and
        any of that which alters the answer is also an `EigenlensWarning`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import eigenlens as el
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "towns.csv")
    ...     _ = path.write_text("Town;Area;Forest\\nAlt;1.204,5;31%\\nNeu;87,25;n/a\\n")
    ...     table = el.read(path)
    >>> table
      Town     Area  Forest
    0  Alt  1204.50    31.0
    1  Neu    87.25     NaN
    >>> table.attrs["notes"][-1]
    "Read 'n/a' as missing."
    """
    from eigenlens.files.frames import to_pandas

    options = ReadOptions(
        sheet, encoding, _texts(na), transpose, matrix, delimiter, decimal, header, _texts(text)
    )
    table = open_table(path, options)
    frame = to_pandas(table, matrix)
    frame.attrs["notes"] = [str(note) for note in table.notes]
    for note in table.notes:
        if isinstance(note, Change):
            warnings.warn(note, EigenlensWarning, stacklevel=2)
    return frame


def _texts(values: object) -> tuple[str, ...]:
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(map(str, values if several else [values]))  # type: ignore[call-overload]
