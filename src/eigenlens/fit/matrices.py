"""A correlation or covariance matrix: telling one from a table, checking it, and repairing it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eigenlens.errors import InputError
from eigenlens.files import Change
from eigenlens.names import counted, listing, quoted
from eigenlens.solvers.moments import is_above
from eigenlens.sources.binding import as_piece
from eigenlens.sources.frames import NUMERIC, Frame
from eigenlens.sources.memory import MemorySource
from eigenlens.sources.outputs import row_index
from eigenlens.sources.storage import Floats, dense_copy
from eigenlens.sources.table import Table

Names = Sequence[Any]


def matrix_labels(data: Any) -> tuple[Floats, Names, Names | None]:
    """A table's numbers, its columns' names, and its rows' names if it has any."""
    piece = as_piece(data)
    if not isinstance(piece, Frame):
        return dense_copy(piece), range(piece.shape[1]), None
    names, types = piece.names(), piece.types()
    labelled = len(names) == len(piece) + 1 or (bool(types) and types[0] not in NUMERIC)
    columns = list(range(labelled, len(names)))
    if text := [names[j] for j in columns if types[j] not in NUMERIC]:
        raise InputError(f"A matrix holds numbers, but {listing(text)} holds text. Correct it.")
    index = piece.index()
    rows = piece.cells(0) if labelled else None if index is None else index.tolist()
    return dense_copy(piece.numbers(columns)), names[labelled:], rows


def is_matrix(table: Table) -> bool:
    """Whether a table is symmetric, with the same labels on both sides or a diagonal of ones.

    Columns that are not fitted may be among those labels.
    """
    source, roles = table.source, table.roles
    p = len(roles.variables)
    if not isinstance(source, MemorySource) or not 1 < p <= source.n_rows <= p + len(
        roles.unfitted
    ):
        return False
    block, names = source.block, list(map(str, roles.variables))
    if names == list(map(str, range(p))):
        return False  # an array, in which nothing says that rows and columns are the same things
    rows = list(map(str, row_index(block.side, roles.row_names, len(block))))
    labelled = set(names) <= set(rows)
    if not (labelled or source.n_rows == p > 2):
        return False
    square = dense_copy(block.values)[
        [rows.index(name) for name in names] if labelled else range(p)
    ]
    symmetric = _asymmetry(_mirrored(square)).max() <= 1e-6
    return bool(symmetric and (labelled or np.all(square.diagonal() == 1)))


def _mirrored(matrix: Floats) -> Floats:
    return np.where(np.isnan(matrix), matrix.T, matrix)


def _asymmetry(matrix: Floats) -> Floats:
    deviations = np.sqrt(np.abs(matrix.diagonal()))
    deviations[deviations == 0] = 1
    with np.errstate(invalid="ignore"):
        return np.asarray(np.abs(matrix - matrix.T) / deviations / deviations[:, None])


def checked_matrix(data: Any) -> tuple[Floats, Names, list[str]]:
    """A valid covariance matrix, its variables, and notes. One triangle is enough."""
    matrix, names, rows = matrix_labels(data)
    if matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise InputError(
            f"The matrix has {counted(matrix.shape[0], 'row')} and "
            f"{counted(matrix.shape[1], 'column')}, and must be square. "
            "Fit a table of rows as a table."
        )
    if len(set(names)) < len(names):
        raise InputError("Some columns of the matrix have the same name. Rename them.")
    if rows is not None and sorted(map(str, rows)) == sorted(map(str, names)):
        place = {str(name): i for i, name in enumerate(rows)}
        matrix = matrix[[place[str(name)] for name in names]]
    matrix = _mirrored(matrix)

    def refuse(bad: Any, what: str, remedy: str) -> None:
        if bad.any():
            i, j = np.argwhere(bad)[0]
            cell = f"row {quoted(names[i])}, column {quoted(names[j])} is {matrix[i, j]:g}"
            raise InputError(f"The matrix {what}: {cell}{remedy.format(matrix[j, i])}")

    invalid = "is not a valid covariance or correlation matrix"
    refuse(~np.isfinite(matrix), "is incomplete", ". Give that cell a finite value.")
    refuse(_asymmetry(matrix) > 1e-6, "is not symmetric", ", and its mirror is {:g}. Correct one.")
    refuse(np.diag(matrix.diagonal() < 0), invalid, ", a negative variance. Correct it.")
    bound = np.outer(*[np.sqrt(matrix.diagonal())] * 2) * (1 + 1e-6)
    refuse(np.abs(matrix) > bound, invalid, ", which means a correlation beyond ±1. Correct it.")
    matrix, notes = repaired(
        matrix / 2 + matrix.T / 2,
        "The matrix",
        "as its rounding can explain",
        0.01 * len(matrix) ** 0.5,
    )
    return matrix, names, notes


def repaired(
    matrix: Floats, subject: str, cause: str, most: float = np.inf
) -> tuple[Floats, list[str]]:
    """The matrix without negative eigenvalues. It is refused if one is below -`most`."""
    if is_above(matrix, -1e-12 * matrix.diagonal()):  # the usual case, and cheap to see
        return matrix, []
    from eigenlens.stats.missing import repair

    matrix, lowest = repair(matrix)
    if lowest < -most:
        raise InputError(
            f"{subject} is not a valid covariance or correlation matrix: its correlations have "
            f"the eigenvalue {lowest:.3g}, and none can be negative. Check its cells and signs."
        )
    note = (
        f"{subject} was not valid (not positive semidefinite: an eigenvalue of {lowest:.3g}), "
        f"{cause}. It was repaired to a nearby one that is."
    )
    return matrix, [Change(note)] if lowest else []
