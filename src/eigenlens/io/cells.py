"""What a cell of text means: a number, a gap or a word.

Everything here takes one long series. Callers stack their columns into one, so that the cost
follows the number of cells and not the number of columns.
"""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import polars as pl

# Not "n.d." or "<LOD": a value below a limit of detection is small, not unknown.
GAPS = (
    *("", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", "none", "missing", "\\n"),
    *("-", "--", "---", "–", "—", "−", ".", "..", "...", "…", "?", ":"),
    *("#n/a", "#na", "#nv", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"),
)
NO_READING = r"(?i)[<>≤≥].*|n\.?d\.?|b\.?d\.?l\.?|blq|lo[dq]|err(or)?|fail(ed)?"
_SIGNS = ("R$", "US$", *"$€£¥₹₩₽₺₪₫₱฿%")
_SPELLINGS = {
    **dict.fromkeys("−–‐‑－", "-"),
    **dict.fromkeys("\u00a0\u202f\u2009'’", " "),
    **dict.fromkeys("\u200b\u200e\u200f\ufeff", ""),
    **dict(zip("０１２３４５６７８９．，％", "0123456789.,%", strict=True)),
}
SIGN = "|".join(sign.replace("$", r"\$") for sign in _SIGNS)
_THOUSAND = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"
OTHER_MARK = {".": ",", ",": "."}


def _pattern(decimal: str) -> str:
    group = OTHER_MARK[decimal]
    lakhs = "|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}" if group == "," else ""
    whole = f"[0-9]+|[1-9][0-9]{{0,2}}([{group} ][0-9]{{3}})+{lakhs}"
    digits = f"(({whole})([{decimal}][0-9]*)?|[{decimal}][0-9]+)([eE][-+]?[0-9]+)?"
    sign = f"( ?({SIGN}) ?)?"
    return rf"^([-+]?{sign}{digits}{sign}|{sign}-{digits}|{sign}\({sign}{digits}{sign}\))$"


def bare_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """The number in each cell that is written as a program would write it, or else null."""
    if decimal == ",":
        cells = cells.str.replace_many({",": ".", ".": ","})
    return cells.cast(pl.Float64, strict=False)


def numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """The number in each cell, however formatted, with this `decimal` mark, or else null."""
    values = bare_numbers(cells, decimal)
    rest = (values.is_null() & cells.is_not_null()).arg_true()
    if len(rest):
        text = pl.first().str.replace_many(_SPELLINGS).str.strip_chars()
        marks = dict.fromkeys([*_SIGNS, OTHER_MARK[decimal], " ", ")"], "")
        unformatted = pl.first().str.replace_many(marks | {"(": "-", decimal: "."})
        number = pl.when(pl.first().str.contains(_pattern(decimal))).then(unformatted)
        value = number.otherwise(pl.when(pl.first().str.contains("(?i)^[-+]?inf")).then(pl.first()))
        found = cells.gather(rest).to_frame().select(text).select(value).to_series()
        values = values.scatter(rest, found.cast(pl.Float64, strict=False))
    return values.fill_nan(None)


def gaps(cells: pl.Series, na: Iterable[str] = ()) -> pl.Series:
    """Whether each cell is empty, or one of the spellings of a missing value."""
    spellings = [*GAPS, *(each.strip().lower() for each in na)]
    return cells.str.strip_chars().str.to_lowercase().is_in(spellings).fill_null(True)


def meanings(cells: pl.Series, na: Iterable[str] = ()) -> pl.DataFrame:
    """For each cell: its value with a decimal `point`, with a `comma`, and whether it is a `word`.

    "1.5" has only the first value and "1,5" only the second. "1,234" has two that differ.
    """
    point = numbers(cells, ".")
    # Most cells are bare numbers that no thousands point could explain: spare them the search.
    doubtful = (point.is_null() | cells.str.contains(r",|\.[0-9]{3}([^0-9]|$)")).arg_true()
    comma = point.set(cells.str.contains(".", literal=True).fill_null(False), None)  # type: ignore[arg-type]
    word = pl.repeat(False, len(cells), eager=True)
    if len(doubtful):
        some = cells.gather(doubtful)
        other = numbers(some, ",")
        comma = comma.scatter(doubtful, other)
        word = word.scatter(doubtful, other.is_null() & ~gaps(some, na)) & point.is_null()
    return pl.DataFrame({"point": point, "comma": comma, "word": word})


def as_text(cells: pl.Series) -> pl.Series:
    """Stored values as text: 1001 and not 1001.0, 1.2340 where 1.234 could be read as 1234."""
    text = cells.alias("").cast(pl.String)
    if not cells.dtype.is_float():
        return text
    return text.str.strip_suffix(".0").str.replace(_THOUSAND, "${0}0")


def typed_out(value: float) -> str:
    """`as_text` for one number."""
    text = repr(value).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." and re.match(_THOUSAND, text) else text


def whole_as_integers(column: pl.Series, limit: float = 2.0**63) -> pl.Series:
    """A column of floats that are all whole as integers, so that batch 2 is not written 2.0."""
    if not column.dtype.is_float():
        return column
    cells = column.alias("")
    whole = ((cells % 1 == 0) & (cells.abs() < limit)).all()
    return cells.cast(pl.Int64).alias(column.name) if whole else column


def stack(columns: Sequence[pl.Series]) -> pl.Series:
    """Columns of one type, end to end, and without a name that Polars could take for a pattern."""
    return pl.concat(columns, rechunk=False).alias("")


def with_names(columns: Sequence[pl.Series]) -> pl.DataFrame:
    """Each `cell` beside the name of its `column`."""
    names = pl.Series([column.name for column in columns])
    owner = np.repeat(np.arange(len(columns)), len(columns[0]))
    return pl.DataFrame({"column": names.gather(owner), "cell": stack(columns).rechunk()})


def unstack(cells: pl.Series, names: Sequence[str]) -> list[pl.Series]:
    """The columns that `stack` joined."""
    cells, rows = cells.rechunk(), len(cells) // len(names)
    return [cells.slice(at * rows, rows).alias(name) for at, name in enumerate(names)]


def from_rows(cells: pl.Series, names: Sequence[str]) -> pl.DataFrame:
    """The frame whose rows, end to end, are these cells."""
    rows = cells.reshape((len(cells) // len(names), len(names)))
    return rows.arr.to_struct(names).struct.unnest()
