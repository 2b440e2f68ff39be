"""Whether a cell such as "1,548" is a thousand, or a fraction typed with the wrong mark."""

import polars as pl

from eigenlens.errors import InputError
from eigenlens.io.cells import OTHER_MARK, numbers


def two_ways(decimal: str) -> str:
    """The pattern of a number whose only mark could set off either thousands or a fraction."""
    return f"^[^0-9.,]*[1-9][0-9]{{0,2}}[{OTHER_MARK[decimal]}][0-9]{{3}}[^0-9.,]*$"


def doubtful(sample: pl.DataFrame, decimal: str) -> list[str]:
    """Given each `cell` beside its `column`, the columns where such cells may not be thousands.

    These have fractions too, no cell such as "1,548.0" to show both marks at work, and one of:
    fractions with the other mark, fractions of three digits, thousands without a mark, or no
    value within a factor of ten of the supposed thousands.
    """
    has, size, group = pl.col("cell").str.contains, pl.col("size"), f"[{OTHER_MARK[decimal]}]"
    unsure, fraction = has(two_ways(decimal)), has(f"[{decimal}][0-9]")
    swapped = has(f"^[^.,]*[0-9]{group}([0-9]{{1,2}}|[0-9]{{4,}})[^0-9.,]*$").any()
    signs = (
        2 * has(f"[{decimal}][0-9]{{3}}([^0-9]|$)").sum() > fraction.sum(),
        has("^[^0-9.,]*[1-9][0-9]{3}").any(),
        size.filter(unsure).min() > 10 * size.filter(~unsure).max(),
    )
    proven = has(f"{group}[0-9]{{3}}[.,][0-9]").any()
    judged = (
        sample.with_columns(size=numbers(sample["cell"], decimal).abs())
        .group_by("column")
        .agg(doubt=swapped | (fraction.any() & ~proven & pl.any_horizontal(signs)))
    )
    return judged.filter("doubt")["column"].to_list()


def ambiguous(cell: str, name: str, where: str) -> InputError:
    """The error for a cell that can be read in both ways."""
    return InputError(
        "ambiguous-mark",
        "{where}: {cell:quoted} in the column {name:quoted} could have a decimal mark or a "
        "thousands mark. Name the decimal mark with `decimal=.` or `decimal=,`.",
        where=where,
        cell=cell,
        name=name,
        remedy={"decimal": "," if "," not in cell else "."},
    )


def mistyped_mark(cell: str, name: str, where: str, decimal: str) -> InputError:
    """The error for a cell of a column that `doubtful` names."""
    return InputError(
        "mistyped-mark",
        "{where}: {cell:quoted} in the column {name:quoted} could be a fraction typed with the "
        "wrong mark. Correct it, or pass `decimal={decimal}` if {other:quoted} sets off thousands.",
        where=where,
        cell=cell,
        name=name,
        decimal=decimal,
        other=OTHER_MARK[decimal],
        remedy={"decimal": decimal},
    )
