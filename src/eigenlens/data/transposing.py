"""Tables with a sample in each column, turned before they are typed."""

import polars as pl

from eigenlens.data.column_types import infer_types
from eigenlens.data.selectors import ColumnNames
from eigenlens.errors import InputError
from eigenlens.io.cells import NO_READING, as_text, from_rows, stack
from eigenlens.io.column_names import default_names, unique_names
from eigenlens.io.options import ReadOptions
from eigenlens.io.raw import Plain, RawBatch, RawTable
from eigenlens.names import is_unnamed
from eigenlens.notes import Note

MAX_CELLS = 100_000_000
_LIST_OF_NUMBERS = r"^[\d.]+([;|][\d.]+)+$"


def transposed(source: RawTable, options: ReadOptions) -> RawTable:
    """The source, in memory, with its header as first column and its first column as header."""
    types = infer_types(source, options)
    names = [name for name in types.dtypes if not (name in types.empty and is_unnamed(name))]
    numeric = {name for name in names if types.dtypes[name].is_float()}
    if not numeric:
        raise _nothing_to_transpose(source.label)
    frame, notes = _whole(source, names), list(source.notes)

    # A running index that was saved along says less than the labels beside it.
    if len(names) > 2 and is_unnamed(names[0]) and _is_running_index(frame[names[0]]):
        beside = as_text(frame[names[1]])
        if _is_axis(beside) if names[1] in numeric else beside.is_unique().all():
            names.pop(0)
    corner = str(source.row_names) if source.row_names in names else names[0]
    labels = as_text(frame[corner]).fill_null("")
    if corner in numeric and not is_unnamed(corner):
        if _is_axis(labels):
            notes.append(Note("axis-names-variables", name=corner))
        else:  # it is a sample like the others
            corner, labels = "", pl.Series(default_names(frame.height))
    candidates = [name for name in names if name != corner]
    chosen, applied = _chosen(candidates, labels.to_list(), options)
    if unwanted := [name for name in candidates if name not in chosen]:
        notes.append(Note("columns-not-transposed", names=unwanted))
    # What describes a variable, such as a gene's full name, is not a sample.
    text = [name for name in chosen if name not in numeric and not _unread(frame[name])]
    if text:
        notes.append(Note("text-not-transposed", names=text))
    samples = [name for name in chosen if name not in text]
    if not numeric.intersection(samples):
        raise _nothing_to_transpose(source.label)

    columns = frame[samples].get_columns()
    _refuse_lists(columns, source.label)
    if any(column.dtype == pl.String for column in columns):
        columns = [as_text(column) for column in columns]
    elif any(column.dtype != pl.Float32 for column in columns):
        columns = [column.cast(pl.Float64) for column in columns]
    first, *variables = unique_names([corner, *labels], notes)
    turned = from_rows(stack(columns), variables)
    turned.insert_column(0, pl.Series(first, samples, pl.Categorical))
    position = {name: at for at, name in enumerate(types.dtypes, 1)}
    batch = RawBatch(turned, f"{source.label}, column", [position[n] for n in samples], source.size)
    return RawTable(
        source.label, source.size, batch, notes, source.delimiter, source.declared, first, applied
    )


def _whole(source: RawTable, names: list[str]) -> pl.DataFrame:
    frames, cells = [], 0
    for batch in source.blocks(Plain()):
        frames.append(batch.frame[names])
        cells += batch.frame.height * len(names)
        if cells > MAX_CELLS:
            raise InputError(
                "too-large-to-transpose",
                "{file} has more than {limit:,} cells, the limit for `transpose`. "
                "Save it with a sample in each row, or as a .npy array.",
                file=source.label,
                limit=MAX_CELLS,
            )
    return pl.concat(frames)


def _chosen(
    columns: list[str], row_labels: list[str], options: ReadOptions
) -> tuple[dict[str, None], frozenset[str]]:
    """The file's columns that `variables` and `exclude` leave, and the selectors that named some.

    A selector that matches the file's rows, which are about to be the variables, is left for them.
    """
    if not (options.variables or options.exclude):
        return dict.fromkeys(columns), frozenset()
    in_columns, in_rows = ColumnNames(columns), ColumnNames(row_labels)
    matches = {
        selector: matched
        for selector in (*options.variables, *options.exclude)
        if (matched := in_columns.matching(selector)) and not in_rows.matching(selector)
    }
    picked, dropped = (
        {name for selector in selectors for name in matches.get(selector, ())}
        for selectors in (options.variables, options.exclude)
    )
    kept = (picked or set(columns)) - dropped
    return dict.fromkeys(name for name in columns if name in kept), frozenset(matches)


def _nothing_to_transpose(label: str) -> InputError:
    return InputError(
        "nothing-to-transpose", "{file} has no columns of numbers to transpose.", file=label
    )


def _refuse_lists(columns: list[pl.Series], label: str) -> None:
    """Once transposed, such cells would be blamed on the variables that they describe."""
    texts = (column for column in columns if column.dtype == pl.String)
    lists = (column.filter(column.str.contains(_LIST_OF_NUMBERS)) for column in texts)
    if found := [cells for cells in lists if len(cells) >= 3]:
        raise InputError(
            "not-all-samples",
            "Not all columns of {file} are samples: {names:list 3} {names:holds/hold} lists, such "
            "as {cell:quoted}. `Read it without transpose, and transpose the samples' columns alone"
            "//Name the samples' columns with --variables, by a pattern or a range`.",
            file=label,
            names=[cells.name for cells in found],
            cell=found[0][0],
        )


def _unread(column: pl.Series) -> bool:
    """Whether a column of text is a sample that has few readings or none."""
    return 2 * as_text(column).str.contains(f"^({NO_READING})$").sum() >= len(column)


def _is_running_index(column: pl.Series) -> bool:
    labels = as_text(column).to_list()
    return any(labels == [str(start + at) for at in range(len(labels))] for start in (0, 1))


def _is_axis(labels: pl.Series) -> bool:
    """Whether numbers run one way, as wavelengths do, for longer than a sample would by chance."""
    steps = labels.str.replace(",", ".").cast(pl.Float64, strict=False).diff()[1:]
    if len(steps) < 2 or steps.has_nulls() or not ((steps > 0).all() or (steps < 0).all()):
        return False
    return len(steps) >= 7 or steps.round(9).n_unique() == 1
