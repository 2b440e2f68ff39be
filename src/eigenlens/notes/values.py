"""Notes on columns that their values or their neighbours show to be no variables."""

_OVERRIDE = " `variables` overrides that guess, and `supplementary` or `exclude` confirms it."

WARNINGS = {
    "total-columns": (
        "{names:list} {names:was/were} not fitted, as {names:it is the sum/they are sums} of other "
        "columns." + _OVERRIDE
    ),
    "uncertainty-columns": (
        "{names:list} {names:was/were} not fitted, as {names:its name says/their names say} that "
        "{names:it is/they are} the uncertainty of other columns." + _OVERRIDE
    ),
    "reference-columns": (
        "{names:list} {names:was/were} not fitted, as the other columns are named by numbers and "
        "so form one spectrum or series." + _OVERRIDE
    ),
    "long-digits": (
        "{names:list} {names:was/were} not fitted, as numbers of over 15 digits label the rows. "
        "`variables` overrides that guess, and `id` or `exclude` confirms it."
    ),
}
