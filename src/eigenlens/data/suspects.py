"""What only the values of a table in memory can show: empty columns, totals, codes, distances."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from eigenlens.data.frames import SAMPLE_ROWS, ColumnType, label_of
from eigenlens.data.gap_codes import GapCodes
from eigenlens.data.row_labels import row_names
from eigenlens.data.schema import Column, Reason, Role, Schema
from eigenlens.data.sections import compared_columns, sections_at_top
from eigenlens.data.source import Block
from eigenlens.data.storage import (
    Floats,
    dense_copy,
    is_sparse,
    on_device,
    row_range,
    select_columns,
)
from eigenlens.data.stream import BLOCK_CELLS
from eigenlens.data.total_rows import LABEL_COLUMNS, TotalRows, is_summary_label, mentions_total
from eigenlens.errors import InputError
from eigenlens.io.raw import Batch, refuse_after_fork
from eigenlens.notes import Note
from eigenlens.options import Options

_SAMPLE_CELLS = 100_000
_LAST_ROWS = 8
_MOST_DISTANCES = 20_000  # rows of a square table that is compared with its transpose


class Screened(NamedTuple):
    block: Block
    schema: Schema
    notes: list[Note]
    problems: list[InputError]


def screen(block: Block, schema: Schema, options: Options, from_file: bool) -> Screened:
    """All the rows of a table to be fitted, less what their values show to be no data.

    A file's reader has dealt with its totals and codes already. An array has only empty columns.
    """
    block, schema = _without_empty_columns(block, schema)
    if schema.width is not None:
        return Screened(block, schema, [], [])
    notes: list[Note] = []
    if not from_file:
        if not options.keep_totals:
            block, notes = without_totals(block)
        schema = replace(schema, has_totals=True) if notes else schema
        notes += gap_code_notes(block, options)
    return Screened(
        block, schema, notes, [] if options.as_is else _distance_problems(block, schema)
    )


def _is_dense(block: Block) -> bool:
    values = block.values
    return bool(len(block) and values.shape[1]) and not (is_sparse(values) or on_device(values))


def _without_empty_columns(block: Block, schema: Schema) -> tuple[Block, Schema]:
    """Only a column that starts with a gap is searched."""
    values = block.values
    if not _is_dense(block) or values.dtype.kind != "f":
        return block, schema
    first = values[0] if isinstance(values, np.ndarray) else dense_copy(row_range(values, 0, 1))[0]
    empty = np.flatnonzero(np.isnan(first))
    start, step = 1, 16
    while len(empty) and start < len(block):
        rows = dense_copy(row_range(values, start, start + step))
        empty = empty[np.isnan(rows[:, empty]).all(axis=0)]
        start, step = start + step, min(4 * step, BLOCK_CELLS // values.shape[1] + 1)
    if not 0 < len(empty) < values.shape[1]:
        return block, schema
    kept = np.delete(np.arange(values.shape[1]), empty).tolist()
    variables = [schema.variables[j] for j in kept]
    gone = (Column(schema.variables[j], Role.UNUSED, Reason.EMPTY) for j in empty.tolist())
    schema = replace(schema, variables=variables, unfitted=(*schema.unfitted, *gone))
    return replace(block, values=select_columns(values, kept), variables=variables), schema


def _first_values(block: Block) -> Floats:
    """The first rows of a dense block, few enough to look through at no cost to a fit."""
    rows = min(SAMPLE_ROWS, _SAMPLE_CELLS // block.values.shape[1] + 10)
    return dense_copy(row_range(block.values, 0, rows))


def gap_code_notes(block: Block, options: Options) -> list[Note]:
    """In a frame, which its user can look into, a suspected code is only warned of."""
    if options.as_is or not _is_dense(block):
        return []
    top, codes = _first_values(block), GapCodes(block.variables)
    codes.add(np.fmin.reduce(top), np.fmax.reduce(top), lambda j: top[:, j])
    return codes.notes()


def without_totals(block: Block) -> tuple[Block, list[Note]]:
    """A frame's rows less those that sum up the others, by the rules for a file's."""
    if len(block) < 3 or not (_is_dense(block) and _might_have_totals(block)):
        return block, []
    refuse_after_fork()
    labels = [f"label {j}" for j in range(len(_labels(block.between(0, 1))))]
    numbers = list(map(str, range(block.values.shape[1])))
    batches = partial(_batches, block, numbers, labels)
    totals = TotalRows(numbers, labels, batches)
    for batch in batches():
        totals(batch)
        if totals.searched:
            break
    if not totals.found:
        return block, []
    rows = np.array(totals.found) - 1
    note = Note("total-rows", count=len(rows), first=block.locate(int(rows[0])))
    return block.only(np.delete(np.arange(len(block)), rows)), [note]


def _has_labels(block: Block) -> bool:
    """Subtotals need something beside the numbers, for a reader to know them by."""
    others = block.others
    return others is not None and (bool(others.names()) or others.index_names_rows())


def _labels(block: Block) -> list[list[object]]:
    """The cells of the index and the first columns of text."""
    if (others := block.others) is None:
        return []
    index, worded = others.index(), (ColumnType.TEXT, ColumnType.CATEGORY)
    labels = [index.tolist()] if index is not None and index.dtype.kind == "O" else []
    if others.names():
        columns = [j for j, kind in enumerate(others.types()) if kind in worded]
        labels += [others.cells(j) for j in columns[: LABEL_COLUMNS - len(labels)]]
    return labels


def _might_have_totals(block: Block) -> bool:
    """A quick look at the first and last rows, for a telling label, a sum or one very large row."""
    top = _first_values(block)
    if _has_labels(block) and sections_at_top(top[:, compared_columns(top.shape[1])]):
        return True
    n, ends = len(block), [block.between(0, len(top))]
    if n > len(top):
        ends.append(block.between(max(n - _LAST_ROWS, len(top)), n))
        top = np.vstack([top, dense_copy(ends[1].values)])
    sizes = np.fmax(np.abs(top[:, :8]), 0)
    votes = np.bincount(sizes.argmax(axis=0))
    if 2 * votes.max() > sizes.shape[1]:
        large = sizes[votes.argmax()] > 0.45 * np.abs(np.nansum(top[:, :8], axis=0))
        if 2 * large.sum() > sizes.shape[1]:
            return True
    for labels in (labels for end in ends for labels in _labels(end)):
        if mentions_total("\n".join(set(map(str, labels)))):
            return True
        if any(map(is_summary_label, set(map(str, labels[-3:])))):
            return True
    return False


def _batches(block: Block, numbers: list[str], labels: list[str]) -> Iterator[Batch]:
    step = max(BLOCK_CELLS // len(numbers), 100)
    for start in range(0, len(block), step):
        part = block.between(start, start + step)
        frame = pl.DataFrame(dense_copy(part.values), numbers, orient="row", nan_to_null=True)
        texts = zip(labels, _labels(part), strict=True)
        frame = frame.hstack(
            [pl.Series(n, list(map(label_of, cells)), pl.String) for n, cells in texts]
        )
        yield Batch(frame, "row", range(start + 1, start + 1 + len(part)))


def _distance_problems(block: Block, schema: Schema) -> list[InputError]:
    """A square table with zeros down its diagonal, no negative cell, and equal halves or one."""
    n = len(block)
    if not (_is_dense(block) and 3 <= n <= _MOST_DISTANCES and 0 <= n - block.values.shape[1] <= 1):
        return []
    rows, names = row_names(block.others, schema.row_names) or [], list(map(str, block.variables))
    labelled = set(names) <= set(rows)
    if not (labelled or n == len(names)):
        return []
    place = {name: at for at, name in enumerate(rows)}
    order = [place[name] for name in names] if labelled else list(range(n))
    if abs(dense_copy(row_range(block.values, order[0], order[0] + 1))[0, 0]) > 0:
        return []
    square = dense_copy(block.values)[order]
    halves_agree = np.isclose(square, square.T, rtol=1e-6) | np.isnan(square + square.T)
    off_diagonal = np.fmax(square, square.T)[np.triu_indices(len(order), 1)]
    apart = np.all(off_diagonal >= 0) and np.mean(off_diagonal > 0) > 0.5
    if not (apart and halves_agree.all() and not np.nan_to_num(square.diagonal()).any()):
        return []
    if np.isnan(square.diagonal()).all() and off_diagonal.max() <= 1:
        return []  # correlations, printed without their diagonal
    error = InputError(
        "table-of-distances",
        "The table is symmetric with zeros on its diagonal, so it holds distances, and not rows of "
        "measurements. PCA does not apply: use principal coordinates analysis (classical MDS), or "
        "fit the table that the distances came from. To fit it all the same, pass `as_is=True`.",
    )
    return [error]
