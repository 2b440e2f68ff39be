"""Which columns are numbers, and how they are written, judged once from a file's first rows."""

from dataclasses import dataclass, replace

import polars as pl

from eigenlens.data.decimal_marks import ambiguous
from eigenlens.io.cells import bare_numbers, gaps, meanings, with_names
from eigenlens.io.options import ReadOptions
from eigenlens.io.raw import Plain, RawTable, sample_rows

_LATE_CELLS = 20  # how many cells decide a column that starts empty


@dataclass
class ColumnTypes:
    """What is known of a file's columns.

    Attributes
    ----------
    schema
        The type that each column is given.
    verbatim
        Columns of labels, taken as typed: as text, or as the integers that a format declares.
    empty
        Columns with no value in the whole file.
    sparse
        Columns in which at most one value has been seen.
    marks
        The decimal mark of each column, where its own cells or its neighbours' show one.
    """

    schema: dict[str, pl.DataType]
    verbatim: set[str]
    empty: set[str]
    sparse: set[str]
    marks: dict[str, str | None]
    plain: Plain


def survey(source: RawTable, options: ReadOptions) -> ColumnTypes:
    """Judge each column. Reads on past the first rows only for columns that start empty."""
    head = source.head.frame.head(sample_rows(source.head.frame.width))
    columns = head.get_columns()
    verbatim = {c.name for c in columns if isinstance(c.dtype, pl.Categorical | pl.Enum)}
    verbatim |= set(filter(options.keeps, head.columns))
    schema = {c.name: pl.String() if c.name in verbatim else _stored(c.dtype) for c in columns}
    schema |= {c.name: c.dtype for c in columns if c.name in verbatim and c.dtype.is_integer()}
    written = [c for c in columns if c.dtype == pl.String and c.name not in verbatim]
    sparse = {
        column.name
        for column, first in zip(columns, head.row(0) if head.height else (), strict=False)
        if (first is None or first != first) and column.dtype != pl.String and _count(column) < 2
    }
    if not written:
        return ColumnTypes(schema, verbatim, set(), sparse, {}, Plain())
    sample = with_names(written)
    judged, plain = _judge(sample, source, options)
    if late := judged.filter("empty")["column"].to_list():
        later = _first_values(
            source, late, replace(plain, columns=plain.columns - {*late}), options
        )
        if later.height:
            judged, plain = _judge(pl.concat([sample, later]), source, options)
    if source.declared:
        verbatim |= set(judged.filter("digits")["column"])
    numeric = judged.filter("numeric")["column"].to_list()
    schema |= dict.fromkeys(set(numeric) - verbatim, pl.Float64())
    marks = dict(judged.select("column", "mark").iter_rows())
    sparse |= set(judged.filter(pl.col("numbers") + pl.col("words") < 2)["column"])
    return ColumnTypes(
        schema, verbatim, set(judged.filter("empty")["column"]), sparse, marks, plain
    )


def _count(column: pl.Series) -> int:
    return (column.drop_nans() if column.dtype.is_float() else column).count()


def _stored(dtype: pl.DataType) -> pl.DataType:
    if isinstance(dtype, pl.String | pl.Float32 | pl.Date | pl.Datetime):
        return dtype
    return pl.Float64() if dtype.is_numeric() or dtype in (pl.Boolean, pl.Null) else pl.String()


def _judge(
    sample: pl.DataFrame, source: RawTable, options: ReadOptions
) -> tuple[pl.DataFrame, Plain]:
    """For each column: whether it is `numeric`, `empty` or all `digits`, and its decimal `mark`."""
    cell, point, comma, word = map(pl.col, ("cell", "point", "comma", "word"))
    sample = sample.hstack(meanings(sample["cell"], options.na)).with_columns(
        number=point.is_not_null() | comma.is_not_null()
    )
    number = pl.col("number")
    judged = sample.group_by("column", maintain_order=True).agg(
        numbers=number.sum(),
        words=word.sum(),
        points=(point.is_not_null() & comma.is_null()).sum(),
        commas=(comma.is_not_null() & point.is_null()).sum(),
        # "1.273" among 928 and 857 is more likely a thousand than a fraction.
        thousand=cell.filter(point < comma).first(),
        hundreds=(point.filter(point == comma).abs().median() >= 100)
        & ((point == comma).sum() > 1),
        digits=(cell.str.contains("^[0-9]+$").sum() == (number | word).sum()) & number.any(),
    )
    numeric = judged["numbers"] >= judged["words"]
    # Many different numbers among few different words, such as "<LOD", are still measurements.
    if (mixed := judged.filter(~numeric, pl.col("numbers") > 0)).height:
        kinds = sample.join(mixed, on="column", how="semi").unique(["column", "cell"])
        varied = kinds.group_by("column").agg(varied=number.sum() > 3 * word.sum()).filter("varied")
        numeric |= judged["column"].is_in(varied["column"].to_list())
    shown = pl.when(points=0).then(pl.when(pl.col("commas") > 0).then(pl.lit(",")))
    judged = judged.with_columns(
        numeric=numeric,
        empty=pl.col("numbers") + pl.col("words") == 0,
        mark=shown.when(commas=0).then(pl.lit(".")),
    )
    marks = set(judged.filter("numeric")["mark"].drop_nulls().unique())
    common = options.decimal or (marks.pop() if len(marks) == 1 else None)
    mark = pl.coalesce(pl.lit(options.decimal, pl.String), "mark", pl.lit(common, pl.String))
    judged = judged.with_columns(mark=mark)

    unsure = judged.filter(
        "numeric", "hundreds", pl.col("mark").ne_missing(","), points=0, commas=0
    )
    for name, found in unsure.select("column", "thousand").drop_nulls().iter_rows():
        rows = (source.head.frame[name] == found).arg_true()
        if len(rows) and not options.decimal:
            raise ambiguous(found, name, source.head, rows[0])

    decimal = common or ("," if source.delimiter == ";" else ".")
    usual = judged.filter("numeric", pl.col("mark").fill_null(decimal) == decimal)
    odd = sample.filter(bare_numbers(sample["cell"], decimal).is_null() & (cell != ""))
    odd = odd.join(usual, on="column", how="semi")
    spellings = odd.filter(~number & ~word, cell == cell.str.strip_chars())["cell"]
    gap = spellings.mode().sort()[0] if len(spellings) else None
    dressed = odd.filter(cell.ne_missing(gap))["column"].unique()
    return judged, Plain(frozenset(usual["column"].to_list()) - set(dressed), decimal, gap)


def _first_values(
    source: RawTable, names: list[str], plain: Plain, options: ReadOptions
) -> pl.DataFrame:
    """The first few cells that are not gaps in each of these columns."""
    found = pl.DataFrame(schema={"column": pl.String, "cell": pl.String})
    for block in source.blocks(plain):
        cells = with_names([block.frame[name] for name in names]).drop_nulls()
        found = pl.concat([found, cells.filter(~gaps(cells["cell"], options.na))])
        found = found.group_by("column", maintain_order=True).head(_LATE_CELLS)
        settled = set(found.group_by("column").len().filter(len=_LATE_CELLS)["column"])
        if not (names := [name for name in names if name not in settled]):
            break
    return found
