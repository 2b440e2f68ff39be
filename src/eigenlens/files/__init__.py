"""Users' files to typed batches of rows, and tables to files.

Each format's module gives a `Source`: named columns and blocks of cells, split but not yet
understood. `cells` says what a cell means, `survey` what a column is, `conversion` applies both,
and `table` joins the files.
Names are imported on first use, since Polars alone takes a tenth of a second to load.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from eigenlens.files.opening import open_table, read
from eigenlens.files.options import ReadOptions
from eigenlens.files.paths import atomic, check_output, expand
from eigenlens.files.source import Batch, Change

if TYPE_CHECKING:
    from eigenlens.files.arrays import ArrayFile
    from eigenlens.files.spreadsheet import write_workbook
    from eigenlens.files.table import FileTable
    from eigenlens.files.writing import write_rows

__all__ = [
    "ArrayFile",
    "Batch",
    "Change",
    "FileTable",
    "ReadOptions",
    "atomic",
    "check_output",
    "expand",
    "open_table",
    "read",
    "write_rows",
    "write_workbook",
]
_HOMES = {
    "ArrayFile": "arrays",
    "FileTable": "table",
    "write_rows": "writing",
    "write_workbook": "spreadsheet",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
