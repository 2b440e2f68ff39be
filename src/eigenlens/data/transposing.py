"""Tables with a sample in each column, turned before they are typed."""

import polars as pl

from eigenlens.data.column_types import survey
from eigenlens.errors import InputError
from eigenlens.io.cells import NO_READING, as_text, from_rows, stack
from eigenlens.io.layout import default_names, unique_names
from eigenlens.io.options import ReadOptions
from eigenlens.io.raw import Plain, RawBatch, RawTable
from eigenlens.names import is_unnamed, listing, quoted

MAX_CELLS = 100_000_000


def transposed(source: RawTable, options: ReadOptions) -> RawTable:
    """The source, in memory, with its header as first column and its first column as header."""
    known = survey(source, options)
    names = [name for name in known.schema if not (name in known.empty and is_unnamed(name))]
    frames, cells = [], 0
    for block in source.blocks(Plain()):
        frames.append(block.frame[names])
        cells += block.frame.height * len(names)
        if cells > MAX_CELLS:
            raise InputError(
                f"{source.label} has more than {MAX_CELLS:,} cells, the limit for --transpose. "
                "Save it with a sample in each row, or as a .npy array."
            )
    frame, notes, corner = pl.concat(frames), list(source.notes), names[0]

    labels = as_text(frame[corner]).fill_null("")
    if not known.schema[corner].is_float() or is_unnamed(corner):
        names.pop(0)
    elif _is_axis(labels):
        notes.append(f"Took the numbers in {quoted(names.pop(0))} as the names of the variables.")
    else:
        corner, labels = "", pl.Series(default_names(frame.height))
    if not any(known.schema[name].is_float() for name in names):
        raise InputError(f"{source.label} has no columns of numbers to transpose.")
    # What describes a variable, such as a gene's full name, is not a sample.
    skipped = [
        name for name in names if not known.schema[name].is_float() and not _unread(frame[name])
    ]
    if skipped:
        notes.append(f"Left out {listing(skipped)} before transposing, as text and not samples.")
    samples = [name for name in names if name not in skipped]

    columns = frame[samples].get_columns()
    if any(column.dtype == pl.String for column in columns):
        columns = [as_text(column) for column in columns]
    elif any(column.dtype != pl.Float32 for column in columns):
        columns = [column.cast(pl.Float64) for column in columns]
    first, *variables = unique_names([corner, *labels], notes)
    turned = from_rows(stack(columns), variables)
    turned.insert_column(0, pl.Series(first, samples, pl.Categorical))
    position = {name: at for at, name in enumerate(known.schema, 1)}
    block = RawBatch(turned, f"{source.label}, column", [position[n] for n in samples], source.size)
    return RawTable(source.label, source.size, block, notes, source.delimiter, source.declared)


def _unread(column: pl.Series) -> bool:
    """Whether a column of text is a sample that has few readings or none."""
    return 2 * as_text(column).str.contains(f"^({NO_READING})$").sum() >= len(column)


def _is_axis(labels: pl.Series) -> bool:
    """Whether numbers run one way, as wavelengths do, for longer than a sample would by chance."""
    steps = labels.str.replace(",", ".").cast(pl.Float64, strict=False).diff()[1:]
    if len(steps) < 2 or steps.has_nulls() or not ((steps > 0).all() or (steps < 0).all()):
        return False
    return len(steps) >= 7 or steps.round(9).n_unique() == 1
