"""What may be wrong with a table's roles as a whole, as problems that stop a fit or as notes."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

from eigenlens.data.answers import answer_of, scale_of
from eigenlens.data.frames import Frame
from eigenlens.data.roles import FirstCells, could_be_category
from eigenlens.data.schema import LABEL_REASONS, AnswerScale, Reason, Schema
from eigenlens.errors import InputError
from eigenlens.names import quoted
from eigenlens.notes import Note
from eigenlens.options import Options

_FEATURE_COLUMN = re.compile(
    r"(?i)#?(ensembl.?)?(gene|transcript|probe(.?set)?|feature|protein|peptide|metabolite|otu|asv|"
    r"taxon|element|analyte|oxide)s?(.?(id|name|symbol)s?)?|id_ref"
)
_FEATURE_NAME = re.compile(r"ENS[A-Z]*[GT]\d{6,}.*|.+_at|(?i:otu|asv|gene)_?\d+")
_WARNED_OF = {
    "label-columns": LABEL_REASONS,
    "total-columns": {Reason.TOTAL},
    "uncertainty-columns": {Reason.UNCERTAINTY},
    "reference-columns": {Reason.REFERENCE},
    "long-digits": {Reason.LONG_DIGITS},
}
_AGGREGATES = ("World", "OECD members", "OECD - Total", "European Union", "Euro area")


def nothing_to_fit(schema: Schema, options: Options) -> list[InputError]:
    if schema.variables or schema.categories:
        return []
    could_mix = not options.variables and sum(map(could_be_category, schema.unfitted)) > 1
    advice = "PCA needs numbers in columns, with one row for each observation."
    if any(column.reason in LABEL_REASONS for column in schema.unfitted):
        advice = "Name the columns to fit with `variables`."
    if could_mix:
        advice = "Fit its categorical columns with `mixed=True`, or name some with `variables`."
    error = InputError(
        "no-variables",
        "No column of numbers is left to fit{roles}. " + advice,
        roles="".join(f"; {quoted(each.name)} {each.phrase()}" for each in schema.unfitted[:5]),
        remedy={"mixed": True} if could_mix else {},
    )
    return [error]


def mostly_categorical(categorical: list[Hashable], schema: Schema) -> list[InputError]:
    """To fit the few numbers among many categories would answer a question that nobody asked."""
    if len(categorical) < 3 * len(schema.variables):
        return []
    error = InputError(
        "mostly-categorical",
        "The table has {categorical:count categorical column} ({categorical:list 3}) and only "
        "{numbers:count column} of numbers ({numbers:list 3}). Fit them all with `mixed=True`, "
        "or say which to fit, as in `variables={numbers}`.",
        categorical=categorical,
        numbers=list(schema.variables),
        remedy={"mixed": True},
    )
    return [error]


def unused_levels(
    levels: Sequence[Sequence[Any]],
    scales: Mapping[Hashable, AnswerScale],
    columns: Mapping[Hashable, Counter[Any]],
) -> list[InputError]:
    """An error for each list of `levels` whose answers are on none of the columns' scales."""
    return [
        _levels_unused(each, columns)
        for each in levels
        if not any(scale_of(each).keys() <= scale.keys() for scale in scales.values())
    ]


def _levels_unused(levels: Sequence[Any], columns: Mapping[Hashable, Counter[Any]]) -> InputError:
    """The error where no column of text, given with the counts of its cells, has these levels."""
    wanted = scale_of(levels)
    found = {name: sum(answer_of(cell) in wanted for cell in columns[name]) for name in columns}
    nearest = max(found, key=found.__getitem__, default=None)
    advice = "List them all: {name:quoted} has {cells:list 9}." if found else "Leave it out."
    return InputError(
        "levels-unused",
        "No column holds the answers that `levels` lists, {levels:list 9}. " + advice,
        levels=list(levels),
        name=nearest,
        cells=list(map(str, columns.get(nearest, ()))),
    )


def not_plain(name: Hashable) -> InputError:
    return InputError(
        "not-plain-cells",
        "Column {name:quoted} holds lists, objects or complex numbers. Spread it over columns of "
        "real numbers, or leave it out with `exclude={name}`.",
        name=name,
        remedy={"exclude": [name]},
    )


def guessed_roles(schema: Schema, annotations: Collection[Hashable]) -> list[Note]:
    """The warnings of numbers that a guess kept out of the fit."""
    own = [column for column in schema.unfitted if column.name not in annotations]
    found = {code: [c.name for c in own if c.reason in _WARNED_OF[code]] for code in _WARNED_OF}
    return [Note(code, names=names) for code, names in found.items() if names]


def samples_in_columns(
    frame: Frame, schema: Schema, samples: Mapping[Hashable, FirstCells]
) -> list[Note]:
    """Rows that are wavelengths, or genes that outnumber the columns, are usually the variables."""
    first = frame.names()[:2]
    labels = [column for column in schema.unfitted[:2] if column.name in first]
    labels = [c for c in labels if c.name in samples and not samples[c.name].repeats]
    if any(column.reason is Reason.WAVELENGTH for column in labels):
        return [Note("rows-are-wavelengths")]
    if not 2 <= len(schema.variables) < len(frame):
        return []
    named = [(column.name, samples[column.name].cells[:5]) for column in labels]
    if (index := frame.index()) is not None and index.dtype.kind == "O":
        named.append((index.name, index[:5].tolist()))
    for name, cells in named:
        if _FEATURE_COLUMN.fullmatch(str(name)) or all(
            map(_FEATURE_NAME.fullmatch, map(str, cells))
        ):
            return [Note("rows-are-features")]
    return []


def aggregates_among_countries(samples: Mapping[Hashable, FirstCells]) -> list[Note]:
    """Regions and income groups overlap, so no arithmetic shows them to be totals."""
    for sample in samples.values():
        if not sample.repeats and (rows := [x for x in _AGGREGATES if x in sample.counts]):
            return [Note("aggregate-rows", rows=rows)]
    return []
