"""Notes on how a table's cells were read, and on the roles of its columns."""

_CENSORED = "{count:count value} under a detection limit in {names:list 3} {count:was/were} "
_LEAST = " Where none is stated, the limit is the column's least measured value."
_TRANSPOSE = (
    ", so the samples may be in the columns. If so, fit "
    "`the transpose, which read(..., transpose=True) gives//them with --transpose`."
)

WARNINGS = {
    "label-columns": (
        "{names:list} {names:was/were} not fitted, as the numbers seem to label the rows and not "
        "to measure them. `variables` overrides that guess, and naming a column in "
        "`supplementary`, `categorical` or `exclude` confirms it."
    ),
    "zero-padded": (
        "{names:list} {names:was/were} taken for codes and not fitted, as some digits start with a "
        "zero. `variables` overrides that guess."
    ),
    "gap-codes": (
        "{values:list 9} {values:lies/lie} far from the other values of {names:list}, and "
        "{values:was/were} fitted as {values:a number/numbers}. If that means a missing value, "
        "make it one: in a file, with `na={values}`. If it is real, `as_is=True` says so."
    ),
    "totals-skipped": (
        "Skipped {where} of {file}: totals or statistics of the other rows. `keep_totals=True` "
        "keeps them."
    ),
    "remarks-between-blocks": (
        "Skipped {where} of {file}, which divide the numbers into many blocks. Each line of "
        "numbers is taken as a sample. If each block is one, as with landmarks, put it on one line."
    ),
    "total-rows": (
        "Left out {count:count row} of totals or statistics of the others, {count:at/from} "
        "{first}. `keep_totals=True` keeps them."
    ),
    "aggregate-rows": (
        "The rows include {rows:list}, so groups of countries may be fitted beside their members. "
        "If so, remove those rows."
    ),
    "file-repeated": "Read {files:list} more than once, as often as it was named.",
    "second-decimal-mark": (
        "Read a second decimal mark in {names:list 3}: {cell:quoted} is {value:.15g} at {where}."
    ),
    "percent-and-fractions": (
        "Percentages and bare fractions are mixed in {names:list 3}: 12% is read as 12, and 0.12 "
        "as 0.12."
    ),
    "footnotes": "Read {names:list 3} without the footnote marks after some cells: 116 b is 116.",
    "words-as-gaps": "Read the words among the numbers of {names:list 3} as missing.",
}
NOTES = {
    "decimal-commas": "Read decimal commas in {file}: 1,5 is 1.5.",
    "thousands-marks": "Read {names:list 3} without thousands marks.",
    "signs-dropped": "Read {names:list 3} without percent or currency signs: 12% is 12.",
    "brackets-negative": "Read numbers in brackets as negative in {names:list 3}.",
    "numbers-as-text": "Read {names:list 3} as numbers, though stored as text.",
    "gap-spellings": "Read {spellings:list} as missing.",
    "empty-rows": "Skipped {count:,} empty {unit}{count:/s} of {file}.",
    "remarks-skipped": "Skipped {where} of {file}: only a remark.",
    "censored-half": _CENSORED + "set to half the limit." + _LEAST,
    "censored-limit": _CENSORED + "set to the limit." + _LEAST,
    "censored-missing": _CENSORED + "read as missing.",
    "answers-scored": (
        "Scored the answers in {names:list 3} from {low} to {high}: {answers:list 12}."
    ),
    "answers-unscored": (
        "{names:list 3} look like a questionnaire's items, but the order of their answers is not "
        "known, so they count as categories. To score them, list each scale from low to high in "
        "`levels`: {first:quoted} has {answers:list 11}."
    ),
    "rows-are-wavelengths": "The rows look like wavelengths" + _TRANSPOSE,
    "rows-are-features": "The rows look like genes or other features" + _TRANSPOSE,
}
