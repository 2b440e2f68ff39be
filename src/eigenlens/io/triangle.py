"""A correlation or covariance matrix as papers print it, made square."""

import re
from itertools import takewhile

import numpy as np
import polars as pl

from eigenlens.errors import InputError
from eigenlens.io.cells import meanings
from eigenlens.io.column_names import default_names, unique_names
from eigenlens.io.options import ReadOptions
from eigenlens.io.raw import RawBatch, RawTable
from eigenlens.io.rows import Row
from eigenlens.notes import Note

MAX_VARIABLES = 5000
_STARS = "*∗†‡ \t"
_NUMBERING = re.compile(r"^\(?\d+[.)]\s+")
_FOOTNOTE = re.compile(r"\s*([*∗†‡]|Notes?[.:]|p ?<)")
_STATISTIC = re.compile(r"(?i)m|means?|s\.?d\.?|std\.?( ?dev\.?)?|alpha|α")


def open_printed_matrix(
    rows: list[Row], label: str, unit: str, size: int, options: ReadOptions, *, spaced: bool
) -> RawTable:
    """A column of labels, then the full square. With `spaced`, a label may be several fields."""
    filled = [row for row in rows if not row.is_blank()]
    check_shape(len(filled), max((len(row.fields) for row in filled), default=0), label)
    rows = list(takewhile(lambda row: not _FOOTNOTE.match(row.filled()[0]), filled))
    if not rows:
        raise _no_entries(label)
    text, values, words = _grid(rows, options)
    top = 1 if options.header_row else _header_rows(text, values, words, options.header)
    header = list(text[top - 1]) if top else []
    body = rows[top:]
    if spaced:
        body = [_with_one_label(row, word) for row, word in zip(body, words[top:], strict=True)]
    text, values, words = _grid(body, options)
    if np.isnan(values).all():
        raise _no_entries(label)

    margin = _label_columns(text, words, header)
    labels = [_NUMBERING.sub("", cell) for cell in text[:, margin - 1]] if margin else []
    width = (text != "").any(axis=0).nonzero()[0][-1] + 1 - margin
    names = _names(header, labels, margin, width)
    # Means and deviations often stand beside or below the correlations.
    beside = [at for at, name in enumerate(names) if _is_statistic(name, labels)]
    below = [at for at in range(len(names), len(labels)) if _is_statistic(labels[at], names)]
    aside = [names[at] for at in beside] + [labels[at] for at in below if names]
    keep_rows = [at for at in range(len(body)) if not (names and at in below)]
    keep = np.ix_(keep_rows, [margin + at for at in range(width) if at not in beside])
    text, values, words = text[keep], values[keep], words[keep]
    body, labels = [body[at] for at in keep_rows], [labels[at] for at in keep_rows if margin]
    names = [name for at, name in enumerate(names) if at not in beside]

    used = (~np.isnan(values) | (text != "") & ~words).any(axis=1).nonzero()[0]
    if not len(used):
        raise _no_entries(label)
    span = slice(used[0], used[-1] + 1)
    for row, column in np.argwhere(words[span])[:1]:
        row += span.start
        raise InputError(
            "word-in-matrix",
            "{file}, {unit} {number}: {cell:quoted} is not a number. "
            "A matrix has labels in its first column and numbers in the rest.",
            file=label,
            unit=unit,
            number=body[row].number,
            cell=text[row, column],
        )
    notes: list[Note] = []
    square, labels = _square(text[span], values[span], labels, span, names, label, notes)
    if aside:
        notes.append(Note("statistics-beside-matrix", names=aside, file=label))
    read = {row.number for row in [*rows[top - 1 : top], *body] if row.filled()}
    if skipped := [row.number for row in filled if row.number not in read]:
        notes.append(Note("skipped-outside-matrix", file=label, unit=unit, numbers=skipped))

    columns = names if sorted(names) == sorted(labels) else labels
    first, *columns = unique_names(["", *columns], notes)
    frame = pl.DataFrame(square, schema=columns, orient="row")
    frame.insert_column(0, pl.Series(first, unique_names(labels, []), pl.Categorical))
    block = RawBatch(frame, f"{label}, matrix row", range(1, len(square) + 1), size)
    return RawTable(label, size, block, notes)


def _no_entries(label: str) -> InputError:
    return InputError(
        "matrix-without-entries",
        "{file} has no numbers below its header, so it is not a matrix.",
        file=label,
    )


def check_shape(rows: int, fields: int, label: str) -> None:
    """Refuse, as soon as it shows, a file that is far from square or too large to lay out."""
    if rows > 2 * fields + 100:
        raise InputError(
            "matrix-far-from-square",
            "{file} has far more rows than columns, so it is not a matrix. "
            "For a table of samples, leave out `matrix`.",
            file=label,
        )
    if fields > MAX_VARIABLES + 1:
        raise InputError(
            "matrix-too-large",
            "{file} has more than {limit:,} columns, the limit for `matrix` in text or a workbook. "
            "Save it as a .npy array.",
            file=label,
            limit=MAX_VARIABLES,
        )


def _grid(rows: list[Row], options: ReadOptions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The text of each cell, its value or NaN, and whether it is a word, in equal rows."""
    shape = len(rows), max((len(row.fields) for row in rows), default=1)
    padded = [cell for row in rows for cell in row.fields + [""] * (shape[1] - len(row.fields))]
    text = pl.Series(padded, dtype=pl.String).str.strip_chars()
    cells = meanings(text.str.strip_chars_end(_STARS), options.na)
    commas = cells["comma"].null_count() < cells["point"].null_count()
    own, other = ("comma", "point") if options.decimal == "," or commas else ("point", "comma")
    grids = text, cells[own].fill_null(cells[other]), cells["word"]
    return tuple(each.to_numpy(writable=True).reshape(shape) for each in grids)  # type: ignore[return-value]


def _header_rows(text: np.ndarray, values: np.ndarray, words: np.ndarray, told: bool | None) -> int:
    """How many rows lie above the entries, the last of them the header. 0 if there is none."""
    if told is False:
        return 0
    counts = (~np.isnan(values)).sum(axis=1)
    for at in reversed(range(min(10, len(text) - 1))):
        found = values[at][~np.isnan(values[at])]
        named = len(found) == 0 and words[at].sum() >= max(2, counts.max())
        counting = 1 < len(found) < len(text) - at and all(found == np.arange(len(found)) + 1)
        repeated = np.isnan(values[at, 0]) and np.array_equal(found, values[at + 1 :, 0])
        if named or repeated or (counting and counts[at] >= counts[:at].max(initial=0)):
            return at + 1
    return 1 if told else 0


def _with_one_label(row: Row, words: np.ndarray) -> Row:
    end = words.nonzero()[0].max(initial=0) + 1
    return Row(row.number, [" ".join(row.fields[:end]), *row.fields[end:]])


def _label_columns(text: np.ndarray, words: np.ndarray, header: list[str]) -> int:
    """How many columns lie left of the entries, the last of them the labels."""
    if len(wordy := (2 * words[:, :3].sum(axis=0) > len(words)).nonzero()[0]):
        return wordy[-1] + 1
    first = [cell.rstrip(".") for cell in text[:, 0]]
    counting = first == [str(at + 1) for at in range(len(first))] and text[0, 0] == "1."
    return int(counting or (len(first) > 1 and first == header[1:]))


def _names(header: list[str], labels: list[str], margin: int, width: int) -> list[str]:
    """The header's names above the entries, whether or not it has any above the labels."""
    while header and not header[-1]:
        header = header[:-1]
    if not header or header[0] in (*labels, "1"):
        return header
    return header[margin:] if not header[0] or len(header) > width or "1" in header else header


def _is_statistic(name: str, variables: list[str]) -> bool:
    return bool(variables and _STATISTIC.fullmatch(name)) and name not in variables


def _square(
    text: np.ndarray,
    values: np.ndarray,
    labels: list[str],
    span: slice,
    names: list[str],
    label: str,
    notes: list[Note],
) -> tuple[np.ndarray, list[str]]:
    """The full matrix and its labels, from the rows in `span`, which are those with entries."""
    before, own, after = labels[: span.start][-1:], labels[span], labels[span.stop :][:1]
    marked = text != ""
    rows, width = len(text), marked.any(axis=0).nonzero()[0][-1] + 1
    size = max(rows, width)
    # Spaces as separators push an upper triangle's rows to the left.
    pushed = rows > 1 and all(marked.sum(axis=1) == width - np.arange(rows)) and marked[:, 0].all()
    square, bracketed = np.full((size, size), np.nan), np.zeros(size, bool)
    for at in range(rows):
        shift = at if pushed else 0
        square[at, shift:width] = values[at, : width - shift]
        bracketed[at] = at < width and text[at, at - shift].startswith("(")
    known = ~np.isnan(square)
    lower, upper = not np.triu(known, 1).any(), not np.tril(known, -1).any()
    allowed = 1 if lower or upper else 0  # a triangle may lack its diagonal
    if abs(rows - width) > allowed:
        raise InputError(
            "matrix-not-square",
            "{file} has {rows:count row} and {columns:count column} of numbers, so it is not a "
            "matrix. For a table of samples, leave out `matrix`.",
            file=label,
            rows=rows,
            columns=int(width),
        )

    diagonal = np.where(bracketed, np.nan, square.diagonal())
    correlations = not (abs(square) > 1).any()
    if (lower or upper) and correlations and not all(np.isnan(diagonal) | (diagonal == 1)):
        # The longest line of entries is either variances, or the first beside an absent diagonal.
        spare = bool(before if lower else after) or len(names) > size
        shifted = bool(own) and names != own and (names[1:] == own[:-1] or names[:-1] == own[1:])
        if spare or (shifted and size > 1) or (square**2 > np.outer(diagonal, diagonal)).any():
            pad = ((1, 0), (0, 1)) if lower else ((0, 1), (1, 0))
            square, size = np.pad(square, pad, constant_values=np.nan), size + 1
            diagonal = square.diagonal()
        elif not own:
            raise InputError(
                "diagonal-unclear",
                "{file} could be covariances, or correlations without their diagonal. "
                "Add the diagonal of ones, or a label to each row.",
                file=label,
            )
    if correlations and np.isnan(diagonal).any():
        np.fill_diagonal(square, np.nan_to_num(diagonal, nan=1))
        notes.append(Note("diagonal-replaced" if any(bracketed) else "diagonal-added", file=label))
    if lower or upper:
        notes.append(Note("triangle-mirrored", triangle="lower" if lower else "upper", file=label))
    square = np.where(np.isnan(square), square.T, square)

    if own and len(own) < size:
        own = [*(before or names[:1]), *own] if lower else [*own, *(after or names[-1:])]
    labels = next(each for each in (own, names, default_names(size)) if len(each) == size)
    for row, column in np.argwhere(np.isnan(square))[:1]:
        raise InputError(
            "matrix-entry-missing",
            "{file} has no entry for {first:quoted} with {second:quoted}. "
            "Fill it in; correlations lie between -1 and 1.",
            file=label,
            first=labels[row],
            second=labels[column],
        )
    return square, labels
