"""Which columns are numbers, and how they are written: judged once, from a table's first rows.

A file's cells come here, and so does the text in a frame, so that both are read alike.
"""

from dataclasses import dataclass, field

import polars as pl

from eigenlens.data.answers import answer_of, numbered_scales
from eigenlens.data.decimal_marks import ambiguous
from eigenlens.data.label_names import (
    are_barcodes,
    has_long_digits,
    label_reason,
    named_like_labels,
)
from eigenlens.data.marked_cells import are_classes, is_undetected, stated_limits, without_footnotes
from eigenlens.data.total_rows import is_summary_label
from eigenlens.data.type_hints import TypeHints
from eigenlens.errors import InputError
from eigenlens.io.cells import bare_numbers, gaps, meanings, with_names
from eigenlens.io.options import ReadOptions
from eigenlens.io.raw import Plain, RawTable, rows_to_judge
from eigenlens.names import is_unnamed

_LATE_CELLS = 20  # how many cells decide a column that starts empty
_NO_HINTS = TypeHints()


@dataclass
class ColumnTypes:
    """What is known of a table's columns.

    Attributes
    ----------
    dtypes
        The type that each column is given.
    verbatim
        Columns of labels, taken as typed: as text, or as the integers that a format declares.
    optional
        Columns that are not needed, or that label the rows. No cell of theirs is an error.
    empty
        Columns with no value in the whole table.
    sparse
        Columns in which at most one value has been seen.
    padded
        Columns taken for codes only because some of their digits start with a zero.
    marks
        The decimal mark of each column, where its own cells or its neighbours' show one.
    """

    dtypes: dict[str, pl.DataType]
    verbatim: set[str]
    optional: set[str]
    empty: set[str] = field(default_factory=set)
    sparse: set[str] = field(default_factory=set)
    padded: list[str] = field(default_factory=list)
    marks: dict[str, str | None] = field(default_factory=dict)
    plain: Plain = field(default_factory=Plain)
    problems: list[InputError] = field(default_factory=list)


def infer_types(
    source: RawTable, options: ReadOptions, hints: TypeHints = _NO_HINTS
) -> ColumnTypes:
    """Judge each column. Reads on past the first rows only for columns that start empty."""
    head = source.head.frame.head(rows_to_judge(source.head.frame.width))
    stored = dict(zip(head.columns, head.dtypes, strict=True))
    first_row = dict(zip(stored, head.row(0) if head.height else (), strict=False))
    verbatim = {name for name, dtype in stored.items() if type(dtype) in (pl.Categorical, pl.Enum)}
    verbatim |= {name for name in filter(options.keeps, head.columns) if name not in hints.asked}
    verbatim |= {*options.text, *hints.verbatim}.intersection(head.columns)
    like_labels = list(map(str, named_like_labels([*stored])))
    labelling = {*filter(is_unnamed, head.columns[:1]), *like_labels}
    verbatim |= {name for name in labelling - hints.asked if _has_long_integers(head[name])}
    for name, first in first_row.items():
        if has_long_digits(first) and name not in hints.asked and are_barcodes(head[name]):
            verbatim.add(name)
    verbatim -= hints.numbers
    types = ColumnTypes(
        {name: (_kept_type if name in verbatim else _type)(each) for name, each in stored.items()},
        verbatim,
        set(hints.optional),
        sparse={
            name
            for name, first in first_row.items()
            if (first is None or first != first)
            and stored[name] != pl.String
            and _count(head[name]) < 2
        },
    )
    for name in like_labels:
        if name not in hints.asked and not options.matrix and _is_label(head[name], options):
            types.optional.add(name)
    if written := [
        n for n, each in stored.items() if type(each) is pl.String and n not in verbatim
    ]:
        _type_text(types, with_names(head[written].get_columns()), source, options, hints)
    return types


def _has_long_integers(column: pl.Series) -> bool:
    """Whether some are too long for a float to tell apart, as barcodes are."""
    exact = column.dtype == pl.String or column.dtype.is_integer()
    return exact and column.alias("").cast(pl.String).str.contains("^[0-9]{16,}$").any()


def _count(column: pl.Series) -> int:
    return (column.drop_nans() if column.dtype.is_float() else column).count()


def _type(stored: pl.DataType) -> pl.DataType:
    if type(stored) in (pl.String, pl.Float32, pl.Date, pl.Datetime):
        return stored
    return pl.Float64() if stored.is_numeric() or stored in (pl.Boolean, pl.Null) else pl.String()


def _kept_type(stored: pl.DataType) -> pl.DataType:
    return stored if stored.is_integer() or isinstance(stored, pl.Enum) else pl.String()


def _is_label(column: pl.Series, options: ReadOptions) -> bool:
    cells = column.alias("")
    if cells.dtype == pl.String:
        found = meanings(cells.filter(~gaps(cells, options.na)))
        cells = found["point"].fill_null(found["comma"])
    return cells.dtype.is_numeric() and bool(
        label_reason(column.name, cells.cast(pl.Float64).to_numpy())
    )


def _type_text(
    types: ColumnTypes,
    cells: pl.DataFrame,
    source: RawTable,
    options: ReadOptions,
    hints: TypeHints,
) -> None:
    """Decide the columns stored as text, given each `cell` beside the name of its `column`."""
    sample = _with_meanings(cells, options)
    judged = _judge(sample, types, source, options, hints)
    if late := judged.filter("empty")["column"].to_list():
        plain = _plain(sample, judged.filter(~pl.col("empty")), source, options)
        if (later := _first_values(source, late, plain, options)).height:
            sample = pl.concat([sample, _with_meanings(later, options)])
            judged = _judge(sample, types, source, options, hints)

    def names(*conditions: pl.Expr | str) -> list[str]:
        return judged.filter(*conditions)["column"].to_list()

    types.verbatim |= set(names("codes"))
    types.optional |= set(names("labels"))
    types.padded = [] if source.declared else names("codes")
    types.dtypes |= dict.fromkeys(names("numeric"), pl.Float64())
    types.empty = set(names("empty"))
    types.sparse |= set(names(pl.col("numbers") + pl.col("words") < 2))
    types.marks = dict(judged.select("column", "mark").iter_rows()) | dict(hints.marks)
    types.plain = _plain(sample, judged, source, options)
    unsure = judged.filter("numeric", "hundreds", pl.col("mark").is_null(), points=0, commas=0)
    for name, found in unsure.select("column", "thousand").drop_nulls().iter_rows():
        rows = (source.head.frame[name] == found).arg_true()
        if len(rows) and not (name in types.optional or name in hints.marks):
            types.problems = [ambiguous(found, name, source.head.locate(rows[0]))]
            break


def _with_meanings(cells: pl.DataFrame, options: ReadOptions) -> pl.DataFrame:
    """Each cell with its `meanings`, and whether a word is a number with a footnote or a limit."""
    sample = cells.hstack(meanings(cells["cell"], options.na))
    footnoted, censored = (pl.repeat(False, sample.height, eager=True) for _ in range(2))
    if len(at := sample["word"].arg_true()):
        words = sample["cell"].gather(at)
        stripped = without_footnotes(words)
        if len(changed := (stripped != words).arg_true()):
            still = meanings(stripped.gather(changed), options.na)["word"]
            footnoted = footnoted.scatter(
                at.gather(changed), ~still & (stripped.gather(changed) != "")
            )
        limit = words.str.contains(r"^\s*[<≤]")
        if limit.any():
            limit = stated_limits(words, ".").fill_null(stated_limits(words, ",")).is_not_null()
        censored = censored.scatter(at, limit | is_undetected(words))
    number = pl.col("point").is_not_null() | pl.col("comma").is_not_null()
    return sample.with_columns(number=number, footnoted=footnoted, censored=censored)


def _judge(
    sample: pl.DataFrame,
    types: ColumnTypes,
    source: RawTable,
    options: ReadOptions,
    hints: TypeHints,
) -> pl.DataFrame:
    """For each column: whether it is `numeric`, `empty`, `codes` or `labels`, and its `mark`."""
    cell, point, comma, number, word = map(pl.col, ("cell", "point", "comma", "number", "word"))
    judged = sample.group_by("column", maintain_order=True).agg(
        numbers=number.sum(),
        words=word.sum(),
        footnoted=pl.col("footnoted").sum(),
        censored=pl.col("censored").sum(),
        below=(pl.col("censored") & cell.str.contains("[<≤]")).any(),
        points=(point.is_not_null() & comma.is_null()).sum(),
        commas=(comma.is_not_null() & point.is_null()).sum(),
        # "1.273" among 928 and 857 is more likely a thousand than a fraction.
        thousand=cell.filter(point < comma).first(),
        hundreds=(point.filter(point == comma).abs().median() >= 100)
        & ((point == comma).sum() > 1),
        digits=(cell.str.contains("^[0-9]+$").sum() == (number | word).sum()) & number.any(),
        measured=_look_measured(cell.filter(number)),
        truths=cell.str.contains("(?i)^(true|false)$").sum(),
        spelt_gaps=(~number & ~word & (cell != "")).any(),
        bracketed=(cell.str.starts_with("(") & number).any(),
        padded=(cell.str.contains("^0[0-9]") & number).any(),
    )
    name, numbers, words, footnoted, censored = map(
        pl.col, ("column", "numbers", "words", "footnoted", "censored")
    )
    mixed = judged.filter(numbers > 0, words > footnoted)["column"].to_list()
    varied, labels = _among_words(sample, mixed, source.head.frame.columns[0], hints)
    if mixed:
        labels += _ratings(sample, [*mixed, *judged.filter("bracketed")["column"]])
    strays = words - footnoted - censored
    numeric = (
        (numbers >= words)
        | name.is_in(varied)
        | ((numbers > 0) & (numbers + censored >= strays))
        | ((strays == 0) & (pl.col("below") | (footnoted > 0)))
    )
    # A model's answers may come already scored.
    labelled = name.is_in(labels) | (name.is_in(hints.words) & ((words > 0) | pl.col("bracketed")))
    untidy = name.is_in(types.optional) & (words > footnoted)
    # Digits are codes where somebody took care to keep them as text, or to keep their zeros.
    kept_as_text = pl.lit(source.declared) & ~pl.col("spelt_gaps") & ~pl.col("measured")
    codes = pl.col("digits") & (kept_as_text | (pl.col("padded") & ~name.is_in(hints.asked)))
    codes &= ~name.is_in(hints.numbers | hints.words) & pl.lit(not options.matrix)
    # True and False are scored as answers are, also for a model that was fitted to booleans.
    required = name.is_in(hints.numbers) & ~((pl.col("truths") > 0) & (numbers == 0))
    shown = pl.when(points=0).then(pl.when(pl.col("commas") > 0).then(pl.lit(",")))
    judged = judged.with_columns(
        numeric=required | (numeric & ~labelled & ~untidy & ~codes),
        codes=codes,
        labels=labelled,
        empty=numbers + words == 0,
        mark=shown.when(commas=0).then(pl.lit(".")),
    )
    marks = set(judged.filter("numeric")["mark"].drop_nulls().unique())
    common = options.decimal or (marks.pop() if len(marks) == 1 else None)
    mark = pl.coalesce(pl.lit(options.decimal, pl.String), "mark", pl.lit(common, pl.String))
    return judged.with_columns(mark=mark, common=pl.lit(common, pl.String))


def _look_measured(digits: pl.Expr) -> pl.Expr:
    """Whether whole numbers are too varied for codes, and neither a numbering nor of one width."""
    count, width = digits.n_unique(), digits.str.len_bytes()
    values = digits.cast(pl.Float64, strict=False)
    numbering = (count == digits.len()) & (values.max() - values.min() < 2 * count)
    one_width = (width.min() == width.max()) & (width.max() > 3)
    return ((count > 20) & ~numbering & ~one_width & (width.max() < 10)).fill_null(False)


def _among_words(
    sample: pl.DataFrame, mixed: list[str], first: str, hints: TypeHints
) -> tuple[list[str], list[str]]:
    """Of the columns with both numbers and words, those that are measurements or labels for sure.

    Many different numbers among few different words are measurements, however often a word
    repeats. Labels are classes such as 19 and 20-24, years above "Total", or the user's `levels`.
    """
    if not mixed:
        return [], []
    distinct = sample.filter(pl.col("column").is_in(mixed)).unique(["column", "cell"])
    kinds = distinct.group_by("column").agg(
        words=pl.col("cell").filter("word"),
        numbers=pl.col("cell").filter("number"),
        values=pl.coalesce("point", "comma").drop_nulls(),
    )
    varied, labels = [], []
    for name, words, numbers, values in kinds.iter_rows():
        if len(numbers) > 3 * len(words):
            varied.append(name)
        if (
            are_classes(words, values)
            or (name == first and all(map(is_summary_label, words)))
            or (hints.answers and hints.answers.issuperset(map(answer_of, words + numbers)))
        ):
            labels.append(name)
    return varied, labels


def _ratings(sample: pl.DataFrame, names: list[str]) -> list[str]:
    """Of these columns, those of ratings such as "(1) Poor" and "(2)", which is then not -2."""
    cells = sample.filter(pl.col("column").is_in(names), pl.col("number") | pl.col("word"))
    different = cells.group_by("column").agg(pl.col("cell").unique())
    return list(numbered_scales(dict(different.iter_rows())))


def _plain(
    sample: pl.DataFrame, judged: pl.DataFrame, source: RawTable, options: ReadOptions
) -> Plain:
    """The columns whose first cells are all bare numbers, or the most usual spelling of a gap."""
    cell, number, word = map(pl.col, ("cell", "number", "word"))
    common = judged["common"][0] if judged.height else options.decimal
    decimal = common or ("," if source.delimiter == ";" else ".")
    usual = judged.filter("numeric", pl.col("mark").fill_null(decimal) == decimal)
    odd = sample.filter(bare_numbers(sample["cell"], decimal).is_null() & (cell != ""))
    odd = odd.join(usual.select("column"), on="column", how="semi")
    spellings = odd.filter(~number & ~word, cell == cell.str.strip_chars())["cell"]
    gap = spellings.mode().sort()[0] if len(spellings) else None
    formatted = odd.filter(cell.ne_missing(gap))["column"].unique()
    return Plain(frozenset(usual["column"].to_list()) - set(formatted), decimal, gap)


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
