"""Notes on the limits of T2 and Q, and on the rows that were checked against them."""

WARNINGS = {
    "scored-with-gaps": (
        "{rows:,} of {total:count row} had gaps ({in_column:,} in {column:quoted}"
        "{columns:/, and more}), and were scored on their other values alone."
    ),
    "rows-not-prepared": (
        "{rows:count row} had gaps, and so no scores: the step {step:quoted} needs the whole row."
    ),
}
NOTES = {
    "no-q": (
        "Q is not defined: the kept components hold all the variance, so these rows have no "
        "residual."
    ),
    "normal-limits": (
        "The limits assume normal rows, as the fit never scored its own to learn their tails. "
        "Real data often has more rows beyond them. A new fit `with scores//saved by --save` "
        "learns them."
    ),
    "tails-not-learned": (
        "The limits assume normal rows, as the fit has too few beside its components to learn "
        "their tails from. Real data often has more rows beyond them."
    ),
    "autocorrelated": (
        "Consecutive fitted rows are strongly correlated (an autocorrelation of {lag_one:.2f}). "
        "If they are a series in time, they say less than as many independent rows, so the limits "
        "run narrow and false alarms come in runs. Fit a longer period."
    ),
    "not-checked": (
        "The rows were not checked: a fit of ranks or levels has no limits for their values."
    ),
    "empty-rows-not-scored": "{rows:count row} had no values, and so no scores.",
}
