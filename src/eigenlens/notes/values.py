"""Notes on columns that their values show to be no measurements."""

WARNINGS = {
    "total-columns": (
        "{names:list} {names:was/were} not fitted, as {names:it is the sum/they are sums} of other "
        "columns. `variables` overrides that guess, and `supplementary` or `exclude` confirms it."
    ),
    "long-digits": (
        "{names:list} {names:was/were} not fitted, as numbers of over 15 digits label the rows. "
        "`variables` overrides that guess, and `id` or `exclude` confirms it."
    ),
}
