"""Notes on missing values, and on matrices that are estimated a pair at a time."""

_GAPS = (
    "The table has {gaps:count gap} ({share:.1%} of its cells; most in {column:quoted}, "
    "{in_column:,}). "
)
_DEPENDENT = (
    "The gaps in {gappy:quoted} go with the values of {telling:quoted}, so the rows that a pair "
    "of columns shares are not typical, and the correlations, eigenvalues and means may be biased. "
)
WARNINGS = {
    "gaps-pairwise": _GAPS + "Each correlation uses the rows that have both its columns. "
    "The option `missing` changes this.",
    "gaps-pairwise-random": _GAPS + "They are few or look random, so each correlation uses the "
    "rows that have both its columns. The option `missing` changes this.",
    "gaps-em": _GAPS + "The matrix was estimated by maximum likelihood (EM).",
    "gaps-em-invalid": _GAPS + "Taken a pair of columns at a time they give no valid matrix, so it "
    "was estimated by maximum likelihood (EM). The option `missing` changes this.",
    "gaps-em-dependent": _GAPS + "Those in {gappy:quoted} go with the values of {telling:quoted}, "
    "which would bias pairwise correlations, so the matrix was estimated by maximum likelihood "
    "(EM). The option `missing` changes this.",
    "gaps-dependent": _DEPENDENT + "`missing=em` allows for that.",
    "gaps-dependent-iterator": _DEPENDENT + "EM allows for that, but reads the rows again: pass "
    "`a list of blocks or a path//a file, not a pipe`.",
    "gaps-dependent-large": _DEPENDENT + "EM allows for that, but would be slow with so many "
    "variables and gaps. Compare `missing=impute`, or up to 1,000 variables `missing=em`.",
    "gaps-dependent-ordinal": _DEPENDENT + "Compare Pearson's correlations with `missing=em`.",
    "thin-pairs": (
        "{pairs:count pair} of columns {pairs:shares/share} fewer than {limit:,} rows, and "
        "{names:list} only {rows:,}. Such correlations are very uncertain, and so are the "
        "loadings that rest on them."
    ),
    "em-unsettled": (
        "EM had not settled after {rounds:,} rounds, as the values present say little of some "
        "correlations. Exclude the emptiest columns, and compare."
    ),
    "gaps-imputed": _GAPS
    + "They were imputed from {components:count component}. The option `missing` changes this.",
    "gaps-means": _GAPS + "No component was found to impute them from, so they were given their "
    "columns' means. The option `missing` changes this.",
    "gaps-dropped": (
        "{dropped:count row} with gaps left out, and {fitted:,} fitted. "
        "`missing=auto` would keep them."
    ),
    "estimate-repaired": (
        "The {kind} matrix was not valid (not positive semidefinite: an eigenvalue of "
        "{lowest:.3g}), as can happen when each pair is estimated by itself. It was repaired to a "
        "nearby one that is."
    ),
}

_NO_SUFFICIENCY = "The test of sufficiency does not apply: "
NOTES = {
    "adequacy-uncentred": "KMO, Bartlett's test and the test of sufficiency do not apply: the "
    "columns were not centred, so the matrix holds no correlations.",
    "adequacy-one-variable": "KMO, Bartlett's test and the test of sufficiency do not apply: only "
    "one variable varies.",
    "adequacy-categories": "KMO, Bartlett's test and the test of sufficiency do not apply: the "
    "indicators of a column's levels correlate by construction.",
    "adequacy-singular": "KMO, Bartlett's test and the test of sufficiency do not apply: the "
    "matrix is singular. There are too few rows, or some variables are combinations of others.",
    "adequacy-singular-estimate": "KMO and the test of sufficiency do not apply: the matrix that "
    "was estimated is singular.",
    "adequacy-no-rows": "The tests do not apply, as the number of rows is unknown. Give `n_obs`.",
    "bartlett-by-squares": "Bartlett's own statistic would reject too often, because of {cause}. "
    "The sum of the squared correlations is tested in its place.",
    "bartlett-after-step": "Bartlett's test does not apply: the step {step:quoted} makes even "
    "independent variables correlate.",
    "bartlett-unknown": "Bartlett's test does not apply: with {cause} and so many variables, what "
    "chance would give is not known.",
    "sufficiency-no-df": _NO_SUFFICIENCY + "it has no degrees of freedom left.",
    "sufficiency-unknown": _NO_SUFFICIENCY + "it would reject too often, because of {cause}.",
}
