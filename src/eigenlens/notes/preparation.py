"""Notes on steps, on categories, and on data that seems to need a step."""

_PREPARED_UNITS = (
    " are in the units of the data after {steps:list 9}, which cannot be undone, and not in those "
    "of the input."
)

WARNINGS = {
    "category-gaps": (
        "{gaps:count missing value} in the categorical {columns:column/columns} {columns:list} "
        "{gaps:counts/count} as the column's average. If a blank is an answer, such as none, "
        "write it out as a level."
    ),
    "new-category-gaps": (
        "Column {column:quoted} has missing values, which count as the column's average."
    ),
    "unseen-levels": (
        "Column {column:quoted} has the {levels:level/levels} {levels:list}, which the fit never "
        "saw. {levels:It counts/They count} as the column's average."
    ),
    "rows-in-prepared-units": "These rows" + _PREPARED_UNITS,
    "causes-in-prepared-units": "The observed and expected values" + _PREPARED_UNITS,
}
# These come before every other note, since they put the whole fit in doubt.
ADVICE = ("follows-totals", "follows-intensity", "skewed")
NOTES = {
    "follows-totals": (
        "PC1 mostly follows the rows' totals (r = {correlation:.2f}), and so shows how much each "
        "row has, not of what. If the totals only reflect depth or effort, as with counts, try "
        "`prepare={steps}`."
    ),
    "follows-intensity": (
        "PC1 mostly follows the rows' totals (r = {correlation:.2f}), and so shows their overall "
        "size. If that is a nuisance, try `prepare={steps}`, or for spectra `prepare=snv`."
    ),
    "skewed": (
        "The columns are so skewed that {rows:.0%} of the rows hold {share:.0%} of PC1's "
        "variance. Try `prepare={steps}`."
    ),
    "rare-levels": (
        "{component} is mostly the rare {levels:level/levels} {levels:list} ({share:.0%} of it), "
        "and so describes only a few rows. Merge rare levels into others, or exclude their column."
    ),
}
