"""A correlation or covariance matrix: telling one from a table, checking it, and repairing it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenlens.data.adapters import as_piece
from eigenlens.data.files import Files, is_path
from eigenlens.data.frames import NUMERIC, Frame
from eigenlens.data.reading import to_pandas
from eigenlens.data.row_labels import row_names
from eigenlens.data.selectors import find
from eigenlens.data.storage import Floats, dense_copy
from eigenlens.data.table import Table
from eigenlens.errors import InputError
from eigenlens.io.arrays import ArrayFile
from eigenlens.io.options import ReadOptions
from eigenlens.notes import Note
from eigenlens.stats.missing import repair

Names = Sequence[Any]


def matrix_labels(data: Any) -> tuple[Floats, Names, Names | None]:
    """A table's numbers, its columns' names, and its rows' names if it has any."""
    piece = as_piece(data)
    if not isinstance(piece, Frame):
        return dense_copy(piece), range(piece.shape[1]), None
    names, types = piece.names(), piece.types()
    labelled = len(names) == len(piece) + 1 or (bool(types) and types[0] not in NUMERIC)
    first = 1 if labelled else 0
    columns = list(range(first, len(names)))
    if text := [names[j] for j in columns if types[j] not in NUMERIC]:
        raise InputError(
            "matrix-text",
            "A matrix holds numbers, but {names:list} holds text. Correct it.",
            names=text,
        )
    index = piece.index()
    rows = piece.cells(0) if labelled else None if index is None else index.tolist()
    return dense_copy(piece.numbers(columns)), names[first:], rows


def is_matrix(table: Table) -> bool:
    """Whether a table is symmetric, with the same labels on both sides or a diagonal of ones.

    Columns that are not fitted may be among those labels.
    """
    source, schema = table.source, table.schema
    p = len(schema.variables)
    if not source.in_memory or not 1 < p <= len(source.block) <= p + len(schema.unfitted):
        return False
    block, names = source.block, list(map(str, schema.variables))
    if names == list(map(str, range(p))):
        return False  # an array, in which nothing says that rows and columns are the same things
    rows = row_names(block.others, schema.row_names) or []
    labelled = set(names) <= set(rows)
    if not (labelled or source.n_rows == p > 2):
        return False
    square = dense_copy(block.values)[
        [rows.index(name) for name in names] if labelled else range(p)
    ]
    symmetric = _asymmetry(_mirrored(square)).max() <= 1e-6
    variances = square.diagonal()  # a table of distances has zeros there
    return bool(symmetric and variances.any() and (labelled or np.all(variances == 1)))


def _mirrored(matrix: Floats) -> Floats:
    return np.where(np.isnan(matrix), matrix.T, matrix)


def _asymmetry(matrix: Floats) -> Floats:
    deviations = np.sqrt(np.abs(matrix.diagonal()))
    deviations[deviations == 0] = 1
    with np.errstate(invalid="ignore"):
        return np.asarray(np.abs(matrix - matrix.T) / deviations / deviations[:, None])


def refuse_matrix(table: Table) -> None:
    if is_matrix(table):
        raise InputError(
            "table-is-matrix",
            "The table is symmetric, so it is a correlation or covariance matrix and not rows of "
            "data. `Pass it to pca_from_matrix//Add --matrix`.",
        )


def open_matrix(data: Any, exclude: Names = ()) -> tuple[Floats, Names, tuple[Note, ...]]:
    """A valid covariance matrix, its variables, and notes. One triangle is enough."""
    notes: tuple[Note, ...] = ()
    data = Files(data, ReadOptions(matrix=True)) if is_path(data) else data
    if isinstance(data, Files):
        file = data.opened
        notes = () if data.options.matrix else (Note("taken-as-matrix"),)
        data = file.values if isinstance(file, ArrayFile) else to_pandas(file, matrix=True)
        notes += tuple(file.notes)
    matrix, names = _square(*matrix_labels(data))
    if exclude:
        unwanted = {find(name, names, "exclude") for name in exclude}
        wanted = [j for j, name in enumerate(names) if name not in unwanted]
        matrix, names = matrix[np.ix_(wanted, wanted)], [names[j] for j in wanted]
    _check_cells(matrix, names)
    matrix, lowest = repair(matrix / 2 + matrix.T / 2)
    if lowest < -0.01 * len(matrix) ** 0.5:  # more than rounding to two decimals explains
        raise InputError(
            "matrix-invalid",
            "The matrix is not a valid covariance or correlation matrix: its correlations have "
            "the eigenvalue {lowest:.3g}, and none can be negative. Check its cells and signs.",
            lowest=lowest,
        )
    return matrix, names, (*notes, Note("matrix-repaired", lowest=lowest)) if lowest else notes


def _square(matrix: Floats, names: Names, rows: Names | None) -> tuple[Floats, Names]:
    """With its rows in the order of its columns, and an empty triangle filled."""
    if matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise InputError(
            "matrix-not-square",
            "The matrix has {rows:count row} and {columns:count column}, and must be square. "
            "Fit a table of rows as a table.",
            rows=matrix.shape[0],
            columns=matrix.shape[1],
        )
    if len(set(names)) < len(names):
        raise InputError(
            "matrix-names-repeat", "Some columns of the matrix have the same name. Rename them."
        )
    if rows is not None and sorted(map(str, rows)) == sorted(map(str, names)):
        place = {str(name): i for i, name in enumerate(rows)}
        matrix = matrix[[place[str(name)] for name in names]]
    return _mirrored(matrix), names


def _check_cells(matrix: Floats, names: Names) -> None:
    def refuse(bad: Any, what: str, remedy: str) -> None:
        for i, j in np.argwhere(bad)[:1]:
            raise InputError(
                "matrix-cell",
                "The matrix {what}: row {row:quoted}, column {column:quoted} is {value:g}" + remedy,
                what=what,
                row=names[i],
                column=names[j],
                value=matrix[i, j],
                mirror=matrix[j, i],
            )

    invalid = "is not a valid covariance or correlation matrix"
    refuse(~np.isfinite(matrix), "is incomplete", ". Give that cell a finite value.")
    asymmetric = _asymmetry(matrix) > 1e-6
    refuse(asymmetric, "is not symmetric", ", and its mirror is {mirror:g}. Correct one.")
    refuse(np.diag(matrix.diagonal() < 0), invalid, ", a negative variance. Correct it.")
    deviations = np.sqrt(matrix.diagonal())
    bound = np.outer(deviations, deviations) * (1 + 1e-6)
    refuse(np.abs(matrix) > bound, invalid, ", which means a correlation beyond ±1. Correct it.")
